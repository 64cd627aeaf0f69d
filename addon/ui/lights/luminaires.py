"""Loading, swapping, reloading and removing luminaire files. Their content is kept in the .blend, as text."""

import math
from pathlib import Path
from typing import Any

import bpy

from ....renderer.core.errors import FootcandleError
from ....renderer.formats.luminaires.reader import luminaire_text, parse_luminaire
from ...capture.lamp_usage import Usage
from ...capture.power import DIMMER, Power
from ...properties.declared import ours
from ...properties.texts import stored_text
from . import cycles_nodes
from .presets import LampOperator, active_lamp

_CONE_MARGIN_DEG = 2


def _load(path: Path, lamps: list[Any]) -> None:
    """Changes no lamp if the file is bad, except to show why."""
    try:
        content = luminaire_text(path)
        profile = parse_luminaire(content, str(path))
    except FootcandleError as error:
        for lamp in lamps:
            ours(lamp).problem = str(error).replace(str(path), path.name)
        raise
    text, usage = stored_text(path.name, content), Usage()
    for lamp in lamps:
        group, before = ours(lamp), Power(lamp, usage=usage)
        dimmer = before.read(DIMMER) if before.has_luminaire else 1.0
        if not before.has_luminaire and profile.size_m:
            group.housing_size_m = 1.5 * profile.size_m
        group.profile, group.profile_path = text, str(path)
        if lamp.type == "SPOT":
            lamp.spot_size, lamp.spot_blend = math.radians(min(2 * (profile.reach_deg() + _CONE_MARGIN_DEG), 180)), 0
        power = Power(lamp, usage=usage)
        power.write(DIMMER, dimmer)
        if cycles_nodes.own_node(lamp):
            cycles_nodes.add_nodes(power)


def _reported(operator: bpy.types.Operator, path: str, lamps: list[Any]) -> set[Any]:
    try:
        _load(Path(bpy.path.abspath(path)).absolute(), lamps)
    except FootcandleError as error:
        operator.report({"ERROR"}, str(error))
        return {"CANCELLED"}
    return {"FINISHED"}


class FOOTCANDLE_OT_load_luminaire(LampOperator):
    """Give this lamp, and all the selected ones, the light of an IES or EULUMDAT file"""

    bl_idname = "footcandle.load_luminaire"
    bl_label = "Load Luminaire"
    __annotations__ = {
        "filepath": bpy.props.StringProperty(name="File Path", subtype="FILE_PATH"),
        "filter_glob": bpy.props.StringProperty(default="*.ies;*.ldt", options={"HIDDEN"}),
        "selected": bpy.props.BoolProperty(
            name="All Selected Lamps",
            description="Load it on every selected lamp, and not only on the active one",
            default=True,
        ),
    }

    def invoke(self, context: bpy.types.Context, _event: bpy.types.Event) -> set[Any]:
        # The file browser has no pinned lamp in its context.
        self._lamp_name = active_lamp(context).name
        context.window_manager.fileselect_add(self)
        return {"RUNNING_MODAL"}

    def execute(self: Any, context: bpy.types.Context) -> set[Any]:
        first = bpy.data.lights.get((getattr(self, "_lamp_name", ""), None)) or active_lamp(context)
        others = [obj.data for obj in context.view_layer.objects.selected if obj.type == "LIGHT"] * self.selected
        if not (lamps := [lamp for lamp in dict.fromkeys([first, *others]) if lamp.type != "SUN" and not lamp.library]):
            self.report({"ERROR"}, "A sun takes no luminaire. Select a point, spot or area lamp.")
            return {"CANCELLED"}
        return _reported(self, self.filepath, lamps)


class FOOTCANDLE_OT_reload_luminaire(LampOperator):
    """Read the luminaire's file again, for every lamp that has it"""

    bl_idname = "footcandle.reload_luminaire"
    bl_label = "Reload Luminaire"

    def execute(self, context: bpy.types.Context) -> set[Any]:
        group = ours(active_lamp(context))
        if not group.profile or not group.profile_path:
            self.report({"ERROR"}, "This lamp's luminaire did not come from a file. Use Load.")
            return {"CANCELLED"}
        lamps = [lamp for lamp in bpy.data.lights if ours(lamp).profile == group.profile and not lamp.library]
        return _reported(self, group.profile_path, lamps)


class FOOTCANDLE_OT_remove_luminaire(LampOperator):
    """Make this a plain lamp with the same lumens"""

    bl_idname = "footcandle.remove_luminaire"
    bl_label = "Remove Luminaire"

    def execute(self, context: bpy.types.Context) -> set[Any]:
        lamp = active_lamp(context)
        cycles_nodes.remove_nodes(lamp)
        ours(lamp).profile, ours(lamp).profile_path, ours(lamp).problem = None, "", ""
        Power(lamp).hold()
        return {"FINISHED"}


CLASSES = (FOOTCANDLE_OT_load_luminaire, FOOTCANDLE_OT_reload_luminaire, FOOTCANDLE_OT_remove_luminaire)
