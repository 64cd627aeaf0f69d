"""Writes a scene as a glTF, its sidecar and the sidecar's folder."""

from collections.abc import Callable
from pathlib import Path

import addon_utils
import bpy

from ...renderer.errors import FootcandleError
from ...renderer.formats.files import staged
from ...renderer.formats.gltf.editor import Editor
from ...renderer.formats.gltf.lighting import add_lighting
from ...renderer.formats.gltf.lightmaps import LightmapWriter
from ...renderer.formats.sidecar import VERSION, Sidecar, write_sidecar
from ...renderer.scene.decal_meshes import with_decals_as_meshes
from ...renderer.scene.scene import Scene
from ..animation import keeping_the_pose
from ..as_rendered import as_rendered
from ..bakes.baking import Baking
from ..capture.context import Capture
from ..capture.images import Images
from ..capture.scene import Walk
from ..capture.settings import VIEW_TRANSFORMS, capture_settings
from ..client import Client
from ..declared import ours
from ..lights.power import sync_lamps
from .hooks import marking_ids
from .reconcile import Reconciler

SUFFIXES = (".glb", ".gltf")


def export_scene(context: bpy.types.Context, path: Path) -> list[str]:
    """Returns messages for the user. If it fails, files from an earlier export are as they were."""
    if path.suffix.lower() not in SUFFIXES:
        raise FootcandleError(f"{path}: is not the name of a glTF file. End it in .glb or .gltf.")
    sync_lamps(context.scene)
    with staged(path) as stand_in:
        with as_rendered(context):
            capture = Capture(context.evaluated_depsgraph_get(), Images())
            sidecar, walk = _new_sidecar(capture), Walk(capture)
            editor = Editor(_stock_glb(stand_in.with_name("stock.glb")), capture.metres_per_unit)
        walk.scene = _with_bakes(context.scene, walk.scene, sidecar, capture.say)
        if ours(context.scene).decals_as_meshes:
            walk.scene = with_decals_as_meshes(walk.scene)
        lightmaps = LightmapWriter(editor, walk.scene, sidecar)
        Reconciler(editor, walk, capture, lightmaps).run()
        files = add_lighting(editor, walk.scene, sidecar) | lightmaps.files
        editor.write(stand_in)
        write_sidecar(stand_in, sidecar, files)
    return list(capture.messages)


def _with_bakes(source: bpy.types.Scene, scene: Scene, sidecar: Sidecar, say: Callable[[str], None]) -> Scene:
    baking, client = Baking(source, scene, sidecar.settings), Client()
    try:
        scene, sidecar.baked_on_request = baking.for_export(client, say)
    finally:
        client.stop()
    return scene


def _stock_glb(path: Path) -> bytes:
    if not addon_utils.check("io_scene_gltf2")[1]:
        raise FootcandleError("Blender's glTF 2.0 add-on is off. Turn it on in Preferences > Add-ons.")
    try:
        with marking_ids(), keeping_the_pose(bpy.context.scene):
            bpy.ops.export_scene.gltf(
                filepath=str(path),
                export_format="GLB",
                use_active_scene=True,
                use_visible=True,
                use_renderable=True,
                export_apply=True,
                export_current_frame=True,
                export_rest_position_armature=False,
                export_all_vertex_colors=False,
                export_active_vertex_color_when_no_material=False,
            )
    except RuntimeError as error:
        cause = [line for line in str(error).splitlines() if line and not line.startswith("Location")][-1]
        raise FootcandleError(
            f"Blender's glTF exporter failed ({cause}). Blender's console has the details."
        ) from error
    content = path.read_bytes()
    path.unlink()
    return content


def _new_sidecar(capture: Capture) -> Sidecar:
    settings, view, camera = capture_settings(capture), capture.scene.view_settings, capture.scene.camera
    if view.view_transform not in VIEW_TRANSFORMS or view.look != "None":
        capture.say(
            f"The view transform '{view.view_transform}', look '{view.look}', is exported as {settings.view_transform}."
        )
    if not (layer := capture.depsgraph.view_layer).use:
        capture.say(f"The active view layer, '{layer.name}', is exported although F12 does not render it.")
    return Sidecar(version=VERSION, settings=settings, active_camera=camera.name_full if camera else None)
