"""File > Import > Footcandle glTF with Lighting."""

from pathlib import Path
from typing import Any

import bpy
from bpy_extras.io_utils import ImportHelper

from ....renderer.core.errors import FootcandleError
from ....renderer.formats.gltf.animation import Animation
from ....renderer.formats.gltf.reader import read_gltf
from ....renderer.formats.gltf.state_reader import States, forget_surface_light
from ....renderer.scene.bakes import shallow_copy
from ....renderer.scene.state_choice import Choice
from ...importer.bakes import restore_bakes
from ...importer.markers import add_markers
from ...importer.objects import restore_objects
from ...importer.settings import restore_settings, restore_world
from ...importer.states import restore_states
from ...importer.stock import import_stock
from ..lights.importing import FILTER


def import_scene(context: bpy.types.Context, path: Path) -> list[str]:
    """Returns messages for the user. A file that cannot be read changes nothing."""
    loaded, render = read_gltf(path), context.scene.render
    animation = Animation(path, None, render.fps / render.fps_base)
    states = States(path, loaded)
    messages = [
        *loaded.messages,
        *(message for name in states.names for message in states.chosen(Choice(name)).messages),
    ]
    alone = not any(obj.type in ("MESH", "LIGHT") for obj in context.scene.objects)
    objects, materials = import_stock(context, path, loaded)
    if loaded.sidecar:
        restore_settings(context.scene, loaded.sidecar.settings, loaded.sidecar.display)
        restore_world(context.scene, loaded.scene, loaded.sidecar.settings)
    markers = add_markers(context, loaded.scene)
    # A material can hold one lightmap only, so those of states become their stored bakes.
    shown = loaded._replace(scene=shallow_copy(loaded.scene))
    if states.names and loaded.own_lightmaps and forget_surface_light(shown):
        shown.scene.lightmaps = {k: v for k, v in shown.scene.lightmaps.items() if k not in loaded.own_lightmaps}
    lamps = restore_objects(context, shown, animation, objects, materials, markers)
    layers = restore_states(context, states, lamps) if states.names else {}
    restore_bakes(context, states, layers, objects, markers, alone)
    return list(dict.fromkeys(message.text for message in messages))


class FOOTCANDLE_OT_import_scene(bpy.types.Operator, ImportHelper):  # type: ignore[misc]
    """Add a glTF to the scene, with the lamps, probes, decals, bakes, world and settings of its sidecar"""

    bl_idname = "footcandle.import_scene"
    bl_label = "Import glTF with Lighting"
    bl_options = {"UNDO"}
    __annotations__ = FILTER

    @classmethod
    def poll(cls, context: bpy.types.Context) -> bool:
        return context.mode == "OBJECT" and context.scene.library is None

    def execute(self: Any, context: bpy.types.Context) -> set[Any]:
        try:
            for message in import_scene(context, Path(bpy.path.abspath(self.filepath)).absolute()):
                self.report({"WARNING"}, message)
        except FootcandleError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


def _menu_entry(menu: Any, _context: Any) -> None:
    menu.layout.operator(FOOTCANDLE_OT_import_scene.bl_idname, text="Footcandle glTF with Lighting (.glb/.gltf)")


CLASSES = (FOOTCANDLE_OT_import_scene,)
MENU_ENTRIES = {"TOPBAR_MT_file_import": _menu_entry}
