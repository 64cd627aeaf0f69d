"""What objects hold of decals, fog volumes and colour tables."""

from typing import Any

import bpy

from ...renderer.scene.decals import DecalOptions
from ...renderer.scene.fog import FogOptions
from .declared import declared_properties, ours, pointer_property, property_group, tag_changed

DECAL_MAPS = {
    "albedo": ("Albedo", "The colour. Its alpha cuts out all the maps"),
    "emission": ("Emission", "What glows"),
    "normal": ("Normal", "A tangent-space normal map, with green up"),
    "orm": ("ORM", "Occlusion in red, roughness in green and metal in blue"),
}
_FOG = declared_properties(FogOptions)


def _show_shape(group: Any, context: Any) -> None:
    if group.id_data.type == "EMPTY":
        group.id_data.empty_display_type = "CUBE" if group.fog_shape == "box" else "SPHERE"
    tag_changed(group, context)


def _switch(name: str) -> Any:
    return bpy.props.BoolProperty(name=name, description=f"This empty is a {name.lower()}", update=tag_changed)


_DecalGroup = property_group(
    "FootcandleDecal",
    declared_properties(DecalOptions)
    | {key: pointer_property(bpy.types.Image, *words) for key, words in DECAL_MAPS.items()}
    | {
        "receivers": pointer_property(
            bpy.types.Collection, "Receivers", "Project the decal only on the objects in this collection"
        )
    }
    | {"enabled": _switch("Decal")},
)
_FogGroup = property_group(
    "FootcandleFog",
    _FOG
    | {"fog_shape": bpy.props.EnumProperty(**_FOG["fog_shape"].keywords | {"update": _show_shape})}
    | {"enabled": _switch("Fog Volume")},
)
_ColorRow = property_group(
    "FootcandleColorRow",
    {
        "color": bpy.props.FloatVectorProperty(
            name="Colour",
            description="The vertex colour to look for",
            subtype="COLOR",
            min=0,
            max=1,
            update=tag_changed,
        ),
        "material": pointer_property(bpy.types.Material, "Material", "What faces of that colour are made of"),
    },
)
_OVERRIDABLE: dict[str, Any] = {"override": {"LIBRARY_OVERRIDABLE"}}
OBJECT = {
    "decal": bpy.props.PointerProperty(type=_DecalGroup, **_OVERRIDABLE),
    "fog": bpy.props.PointerProperty(type=_FogGroup, **_OVERRIDABLE),
    "color_table": bpy.props.CollectionProperty(type=_ColorRow),
}
CLASSES = (_DecalGroup, _FogGroup, _ColorRow)


def is_decal(obj: bpy.types.Object | None) -> bool:
    return obj is not None and obj.type == "EMPTY" and ours(obj).decal.enabled


def is_fog_volume(obj: bpy.types.Object | None) -> bool:
    return obj is not None and obj.type == "EMPTY" and ours(obj).fog.enabled
