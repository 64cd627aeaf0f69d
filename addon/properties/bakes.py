"""Our properties that have to do with bakes and hold other data-blocks."""

from typing import Any

import bpy

from ...renderer.scene.probes import ProbeOptions
from ...renderer.scene.volumes import VolumeOptions
from .declared import declared_properties, tag_changed

_COMMON: dict[str, Any] = {"update": tag_changed, "override": {"LIBRARY_OVERRIDABLE"}}


def _is_reflection_probe(_: Any, obj: Any) -> bool:
    return obj.type == "LIGHT_PROBE" and obj.data.type == "SPHERE"


SCENE = {"bakes": bpy.props.PointerProperty(type=bpy.types.Text, options={"HIDDEN"})}
OBJECT = {
    "probe": bpy.props.PointerProperty(
        name="Probe",
        description="Reflect only this probe, wherever the object is",
        type=bpy.types.Object,
        poll=_is_reflection_probe,
        **_COMMON,
    )
}
MATERIAL = {
    "lightmap": bpy.props.PointerProperty(
        name="Lightmap",
        description="A lightmap that was baked in another tool, without the surface's colour",
        type=bpy.types.Image,
        **_COMMON,
    ),
    "lightmap_strength": bpy.props.FloatProperty(
        name="Strength", description="Scales the lightmap", default=1, min=0, max=1e6, **_COMMON
    ),
    "lightmap_uv_map": bpy.props.StringProperty(
        name="UV Map", description="The lightmap's UV map. With none, the mesh's second", **_COMMON
    ),
}
LIGHT_PROBE = {
    **declared_properties(VolumeOptions),
    **declared_properties(ProbeOptions),
    "image": bpy.props.PointerProperty(
        name="Image",
        description="An equirectangular picture to reflect, in place of a bake",
        type=bpy.types.Image,
        **_COMMON,
    ),
    "capture_offset": bpy.props.FloatVectorProperty(
        name="Capture Offset",
        description="Moves the point that the probe looks from, along its own axes",
        subtype="XYZ",
        **_COMMON,
    ),
}
