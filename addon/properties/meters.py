"""What an empty holds as a light meter."""

import math
from typing import Any

import bpy
from mathutils import Matrix

from ...renderer.scene.meters import MeterOptions
from .declared import declared_properties, tag_changed

_DECLARED = declared_properties(MeterOptions)
_FLAT_SCALE = 0.001


def _show_shape(group: Any, context: Any) -> None:
    """A plane is drawn as a flattened cube, and a point as an arrow."""
    meter, plane = group.id_data, group.shape == "plane"
    if meter.type == "EMPTY" and group.is_meter:
        meter.empty_display_type = "CUBE" if plane else "SINGLE_ARROW"
        if not meter.children:
            meter.scale.z = math.copysign(_FLAT_SCALE if plane else 1, meter.scale.z)
    tag_changed(group, context)


def _lift(group: Any, height_m: float) -> None:
    """Moves the plane along its own Z, so that its floor stays where it is."""
    meter, units = group.id_data, bpy.context.scene.unit_settings
    rise = (height_m - group.height_m) / (1.0 if units.system == "NONE" else units.scale_length)
    bpy.context.view_layer.update()
    meter.matrix_world = Matrix.Translation(meter.matrix_world.col[2].xyz.normalized() * rise) @ meter.matrix_world
    group.height_m = height_m


REPORT = {
    "report_title": bpy.props.StringProperty(
        name="Title", description="The report's heading. With none, the file's name", options=set()
    ),
    "report_path": bpy.props.StringProperty(
        name="File",
        description="The report's .html file. Its JSON and CSV files go beside it",
        default="//lighting-report.html",
        subtype="FILE_PATH",
        options={"PATH_SUPPORTS_BLEND_RELATIVE"} if bpy.app.version >= (4, 5) else set(),
    ),
    "report_max_ugr": bpy.props.FloatProperty(
        name="UGR Limit",
        description="The highest glare rating that passes, from the scene's camera. Offices use 19. 0 sets no limit",
        min=0,
        max=100,
        precision=0,
        step=100,
        options=set(),
    ),
    "report_all_states": bpy.props.BoolProperty(
        name="All States",
        description="Report on every lighting state, and not only the active one",
        default=True,
        options=set(),
    ),
}
PROPERTIES = _DECLARED | {
    "lift_m": bpy.props.FloatProperty(
        name="Height (m)",
        description="How far the plane is above its floor. Changing it moves the plane",
        min=0,
        max=100,
        get=lambda group: group.height_m,
        set=_lift,
        options=set(),
    ),
    "shape": bpy.props.EnumProperty(**_DECLARED["shape"].keywords | {"update": _show_shape}),
    "is_meter": bpy.props.BoolProperty(
        name="Light Meter",
        description="Report the lux that arrives along its Z axis",
        update=tag_changed,
        options=set(),
    ),
    "reading": bpy.props.StringProperty(description="The last reading, as JSON", options={"HIDDEN"}),
}
