"""`light.footcandle`."""

from typing import Any

import bpy
from bpy import props

from ....renderer.photometry.temperature import MAX_KELVIN, MIN_KELVIN
from ....renderer.scene.lights import LightOptions, ShadowOptions
from ...capture.power import DIMMER, WATTS, Power
from ...properties.declared import attach_group, declared_properties, detach_group, property_group, tag_changed
from ...properties.overrides import carrier, view
from ...properties.states import BY_STATE
from . import color

# A .blend stores a choice by its place in this list, so new choices go last.
UNITS = [
    (WATTS, "Watts", "Blender's own power"),
    ("LUMENS", "Lumens", "All the light that the lamp gives, as on a bulb's box"),
    ("CANDELA", "Candela", "The intensity along the lamp's axis"),
    ("LUX", "Lux", "What a meter reads on the axis, at a distance"),
    ("FOOTCANDLES", "Footcandles", "The same in lumens a square foot"),
    ("NITS", "Nits", "How bright the lamp's surface is, in candela a square metre"),
]


def _sync(group: Any, _context: Any) -> None:
    Power(group.id_data).sync()


def _input(name: str, description: str, **options: Any) -> Any:
    """A number that the watts depend on. It takes no keyframes, because nothing would turn them into watts."""
    return props.FloatProperty(name=name, description=description, update=_sync, options=set(), **options)


def _view_of_watts(name: str, description: str, quantity: Any, **options: Any) -> Any:
    return props.FloatProperty(
        name=name,
        description=description,
        soft_min=0,
        **view(
            lambda group: Power(group.id_data).read(quantity(group)),
            lambda group, value: Power(group.id_data).write(quantity(group), value),
        ),
        **options,
    )


_PROPERTIES = {
    "unit": props.EnumProperty(
        name="Unit",
        description="The unit of the intensity. Changing it converts the number and keeps the light",
        items=UNITS,
        update=_sync,
        options=set(),
    ),
    "intensity": _view_of_watts(
        "Intensity", "The lamp's output in the chosen unit. Zero is off", lambda group: group.unit, step=1000
    ),
    "distance_m": _input(
        "Distance (m)",
        "The distance at which the lux are measured. For a sun, the distance that its candela are given for",
        default=1,
        min=0.001,
        max=1e9,
    ),
    "area_m2": _input(
        "Area (m²)",
        "The glowing area that the nits are given for. For a sun's lumens, the area that they fall on",
        default=1,
        min=1e-9,
        max=1e12,
        precision=4,
    ),
    "color_mode": props.EnumProperty(
        name="Color",
        description="How the lamp's colour is given",
        items=[
            ("RGB", "RGB", "Any colour", color.RGB),
            ("KELVIN", "Kelvin", "The colour of a black body", color.KELVIN),
        ],
        **view(color.color_mode, color.set_color_mode),
        options=set(),
    ),
    "kelvin": props.FloatProperty(
        name="Temperature (K)",
        description="1,850 for a candle, 2,700 for a warm bulb, 6,500 for daylight",
        default=6500,
        min=MIN_KELVIN,
        max=MAX_KELVIN,
        precision=0,
        step=5000,
        update=color.apply_kelvin,
    ),
    "color": props.FloatVectorProperty(
        name="Tint",
        description="The lamp's colour. It does not change the brightness",
        subtype="COLOR",
        soft_min=0,
        soft_max=1,
        **view(color.picked_color, color.set_color),
        options=set(),
    ),
    "profile": props.PointerProperty(
        name="Luminaire", description="The content of an IES or EULUMDAT file", type=bpy.types.Text, update=tag_changed
    ),
    "profile_path": props.StringProperty(description="Where Reload looks for the luminaire file", options={"HIDDEN"}),
    "dimmer": _view_of_watts(
        "Dimmer", "1 is the luminaire's full output", lambda _: DIMMER, soft_max=1, subtype="FACTOR"
    ),
    "maintenance_factor": _input(
        "Maintenance",
        "The share of the light that is left after dirt and ageing",
        default=1,
        min=0.01,
        max=1,
        subtype="FACTOR",
    ),
    "lumens_override": _input(
        "Override (lm)",
        "The luminaire's full output. 0 uses the file's own",
        min=0,
        max=1e12,
        precision=0,
        step=10000,
    ),
    "cookie": props.PointerProperty(
        name="Cookie", description="An image that the lamp projects", type=bpy.types.Image, update=tag_changed
    ),
    "group": props.StringProperty(
        name="Group",
        description="The light group whose dimmer it follows",
        options=set(),
    ),
    "undimmed_watts": props.FloatProperty(description="What it returns to from a dimmer at zero", options={"HIDDEN"}),
    "untinted_color": props.FloatVectorProperty(
        description="What it returns to from its group's tint", default=(1, 1, 1), options={"HIDDEN"}
    ),
    "uses_kelvin": props.BoolProperty(options={"HIDDEN"}),
    "held_quantity": props.StringProperty(options={"HIDDEN"}),
    "held_value": props.FloatProperty(options={"HIDDEN"}),
    "held_watts": props.FloatProperty(default=-1, options={"HIDDEN"}),
    "held_metres_per_unit": props.FloatProperty(description="The unit scale that it was set in", options={"HIDDEN"}),
    "problem": props.StringProperty(description="Why the last change was refused", options={"HIDDEN"}),
}
# In some versions of Blender an override cannot hold a lamp's own settings.
if not bpy.types.Light.bl_rna.properties["color"].is_overridable:
    _PROPERTIES |= {f"carried_{name}": carrier(name) for name in ("energy", "spot_size", "spot_blend")}
    _PROPERTIES["carried_color"] = carrier("color", size=3)
CLASSES = (
    property_group(
        "FootcandleLight",
        _PROPERTIES | BY_STATE | declared_properties(LightOptions) | declared_properties(ShadowOptions),
    ),
)


def attach() -> None:
    attach_group(bpy.types.Light, CLASSES[0])


def detach() -> None:
    detach_group(bpy.types.Light)
