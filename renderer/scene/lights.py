"""Lamps. Each shines along the -Z of its pose. The emitter structs are also the sidecar's format."""

import math
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from .declarations import about
from .materials import Rgb

Length = Annotated[float, Meta(ge=0, le=1e9)]
Positive = Annotated[float, Meta(gt=0, le=1e9)]
Angle = Annotated[float, Meta(ge=0, le=3.1416)]


class _Emitter(Struct, frozen=True, tag_field="type", tag=str.lower, forbid_unknown_fields=True):
    pass


class Sun(_Emitter, frozen=True):
    """A distant disk."""

    angular_diameter_rad: Angle = 0.0


class Point(_Emitter, frozen=True):
    """A sphere or, with `soft_falloff`, a disk that faces whatever it lights."""

    radius_m: Length = 0.0
    soft_falloff: bool = False


class Spot(Point, frozen=True):
    """A point lamp masked by a cone. The angles are half angles, and `stretch` widens the cone along X and Y."""

    inner_rad: Angle = 0.0
    outer_rad: Angle = math.pi / 4
    edge: Literal["squared", "smoothstep"] = "squared"
    stretch: tuple[Positive, Positive] = (1.0, 1.0)


class Area(_Emitter, frozen=True):
    """A flat, one-sided lamp. A spread under pi gathers the same flux into a cone of that full angle."""

    size_m: tuple[Positive, Positive] = (1.0, 1.0)
    shape: Literal["rectangle", "ellipse"] = "rectangle"
    spread_rad: Angle = math.pi

    @property
    def area_m2(self) -> float:
        return math.prod(self.size_m) * (math.pi / 4 if self.shape == "ellipse" else 1)


Emitter = Sun | Point | Spot | Area


class Portal(Struct, frozen=True):
    """The sphere around an opening that the sky shines through. It only guides rays, and is not exported."""

    centre: tuple[float, float, float]
    radius_m: float


def half_spread_rad(area: Area) -> float:
    """Kept off zero, where the lamp would be infinitely bright."""
    return min(max(area.spread_rad / 2, math.radians(0.25)), math.pi / 2)


def _length(title: str, description: str) -> Meta:
    return about(title, description, ge=0, le=1e9)


class LightOptions(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What a lamp may have that Cycles' lamps do not. The defaults change nothing."""

    bake_mode: Annotated[
        Literal["mixed", "real_time", "baked"],
        about(
            "Bake Mode",
            "Mixed draws the lamp live and bakes its bounced light. Real Time has no bounced light. "
            "Baked puts all its light in lightmaps and vertex light, and is live only on other surfaces",
        ),
    ] = "mixed"
    cookie_strength: Annotated[float, about("Strength", "How much the cookie filters the light", ge=0, le=1)] = 1.0
    cookie_size_m: Annotated[float, about("Size", "Width of one repeat of a sun's cookie", ge=0.001, le=1e9)] = 10.0
    ignore_housing: Annotated[bool, about("Ignore Housing", "Stop the lamp's own fitting from blocking its light")] = (
        False
    )
    housing_size_m: Annotated[
        float, _length("Housing Size", "Objects inside a cube of this size around the lamp cast no shadow from it")
    ] = 0.5
    distance_fade: Annotated[bool, about("Distance Fade", "Fade the lamp out when the camera is far from it")] = False
    fade_begin_m: Annotated[
        float, _length("Light Begin", "The camera's distance at which the light starts to fade")
    ] = 40.0
    shadow_fade_begin_m: Annotated[
        float, _length("Shadow Begin", "The distance at which the shadow starts to fade")
    ] = 25.0
    fade_length_m: Annotated[float, _length("Length", "The distance over which the light and the shadow fade out")] = (
        10.0
    )
    diffuse_factor: Annotated[float, about("Diffuse", "Scales the diffuse light", "Diffuse", ge=0, le=1e9)] = 1.0
    specular_factor: Annotated[float, about("Specular", "Scales the highlights", "Specular", ge=0, le=1e9)] = 1.0
    ambient: Annotated[
        float, about("Ambient", "The share of the light that also arrives from all sides, with no shadow", ge=0, le=1)
    ] = 0.0
    custom_falloff: Annotated[
        bool,
        about("Custom Falloff", "Divide the light by constant + linear x distance + quadratic x distance squared"),
    ] = False
    falloff_constant: Annotated[float, about("Constant", "The falloff's constant term", ge=0, le=1e9)] = 1.0
    falloff_linear: Annotated[float, about("Linear", "The falloff's term for each metre", ge=0, le=1e9)] = 0.0
    falloff_quadratic: Annotated[
        float, about("Quadratic", "The falloff's term for each square metre", ge=0, le=1e9)
    ] = 1.0
    near_clamp_m: Annotated[
        float, _length("Near Clamp", "The custom falloff gets no brighter within this distance")
    ] = 0.0
    input_watts: Annotated[
        float,
        about(
            "Input Power (W)",
            "The lamp's electrical watts, for the lighting report. 0 uses those of the luminaire's file",
            ge=0,
            le=1e9,
        ),
    ] = 0.0


class ShadowOptions(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    shadow_mode: Annotated[
        Literal["auto", "always", "never"],
        about("Budget", "Under a shadow budget, Always gets a shadow before the lamps on Auto. Never casts none"),
    ] = "auto"
    shadow_priority: Annotated[
        int,
        about(
            "Priority", "Lamps with a higher priority get their shadows first, however dim they are", ge=-1000, le=1000
        ),
    ] = 0
    main_light: Annotated[
        bool,
        about("Main Light", "Give this lamp the first shadow of the budget. By default the strongest lamp gets it"),
    ] = False
    shadow_update: Annotated[
        Literal["on_change", "every_frame", "once"],
        about("Update", "When the shadow is redrawn. Once keeps the shadows of the scene's first frame"),
    ] = "on_change"
    shadow_strength: Annotated[float, about("Strength", "How dark the shadow is", ge=0, le=1)] = 1.0
    shadow_bias_texels: Annotated[
        float,
        about(
            "Bias",
            "In texels. Raise it if surfaces show stripes of their own shadow. "
            "Too much lifts shadows off their objects",
            ge=0,
            le=100,
        ),
    ] = 1.0
    shadow_filter: Annotated[
        Literal["soft", "pcf"],
        about(
            "Filter",
            "Soft widens the edge with the lamp's size and the distance from the object. PCF is narrow and faster",
        ),
    ] = "soft"
    penumbra_cap_texels: Annotated[
        float, about("Penumbra Cap", "The widest soft edge, in texels. 0 sets no cap", ge=0, le=1e4)
    ] = 0.0
    shadow_near_m: Annotated[
        float, _length("Near", "Objects nearer to the lamp than this cast no shadow. 0 is automatic")
    ] = 0.0
    shadow_far_m: Annotated[
        float, _length("Far", "The distance at which the lamp's shadows and its light end. 0 is automatic")
    ] = 0.0
    sun_layout: Annotated[
        Literal["auto", "cascades", "box"],
        about(
            "Layout", "Auto fits the sun's shadow maps to the picture. Cascades and Box lay them out as game engines do"
        ),
    ] = "auto"
    cascade_count: Annotated[
        int, about("Cascades", "The number of shadow maps. With Auto, the sun may use fewer", ge=1, le=4)
    ] = 4
    shadow_distance_m: Annotated[float, about("Max Distance", "Where the last cascade ends", ge=0.1, le=1e9)] = 100.0
    split_blend: Annotated[
        float, about("Split Blend", "0 spaces the cascades evenly, and 1 logarithmically", ge=0, le=1)
    ] = 0.8
    split_1_m: Annotated[
        float,
        _length(
            "Split 1",
            "Where the first cascade ends. Unless each split is farther than the last, Split Blend places them",
        ),
    ] = 0.0
    split_2_m: Annotated[float, _length("Split 2", "Where the second cascade ends")] = 0.0
    split_3_m: Annotated[float, _length("Split 3", "Where the third cascade ends")] = 0.0
    box_size_m: Annotated[float, _length("Box Size", "The side of the box. 0 fits it to the scene")] = 0.0
    box_ahead: Annotated[float, about("Ahead", "The share of the box that lies in front of the camera", ge=0, le=2)] = (
        0.875
    )
    box_pinned: Annotated[
        bool, about("Pinned", "Centre the box on the sun's object, rather than follow the camera")
    ] = False

    @property
    def sun_maps(self) -> int:
        return 1 if self.sun_layout == "box" else self.cascade_count


class Dimming(Struct, frozen=True):
    """What its light group does to a lamp."""

    group: str
    # The id of the group's layer among the bakes. It is empty if the group is not baked as one.
    layer: str
    dimmer: float
    tint: Rgb
    # The lamp's own, at a dimmer of 1 and with no tint.
    intensity: float
    color: Rgb


class Light(Struct, eq=False):
    emitter: Emitter
    pose: np.ndarray
    # Lux for a sun, otherwise candela. For an area lamp it is on the axis, at full spread.
    # With a profile it is what the profile's candela are multiplied by.
    intensity: float
    color: Rgb = (1.0, 1.0, 1.0)
    range_m: float | None = None
    casts_shadow: bool = True
    lineage: tuple[str, ...] = ()
    # The ids of a profile and of an sRGB image.
    profile: str | None = None
    cookie: str | None = None
    options: LightOptions = LightOptions()
    shadow: ShadowOptions = ShadowOptions()
    # It does not light objects that are `unlit_by` this set, and ignores casters `not_blocking` one of these.
    receiver_set: str | None = None
    blocker_sets: tuple[str, ...] = ()
    # A sun that was taken out of the world's panorama. It goes out with the world.
    of_world: bool = False
    # The channel of the lightmaps' shadow masks that holds its shadow.
    mask_channel: int | None = None
    dimming: Dimming | None = None

    @property
    def wants_shadow(self) -> bool:
        return self.casts_shadow and self.shadow.shadow_mode != "never"


def half_angle_rad(light: Light) -> float:
    """Of a cone about the lamp's axis that holds all its light."""
    emitter = light.emitter
    if isinstance(emitter, Spot):
        sine, cosine = math.sin(emitter.outer_rad), math.cos(emitter.outer_rad)
        return math.atan2(sine * (max if cosine > 0 else min)(emitter.stretch), cosine)
    return half_spread_rad(emitter) if isinstance(emitter, Area) and light.profile is None else math.pi


def hollow_m(light: Light, bulb_share: float = 1.0) -> float:
    """Half the side of the cube around a lamp in which nothing casts. As in Cycles, that is so inside a bulb."""
    bulb_m = 0.6 * bulb_share * light.emitter.radius_m if isinstance(light.emitter, Point) else 0.0
    return max(light.shadow.shadow_near_m or bulb_m, light.options.housing_size_m / 2 * light.options.ignore_housing)


def is_baked(light: Light, pools: bool = False) -> bool:
    """Whether its direct light is in lightmaps and vertex light; or with `pools`, in vertex light of that kind."""
    mode = light.options.bake_mode
    return mode == "baked" or (pools and mode == "mixed" and type(light.emitter) is Point)


def needs_cube(light: Light) -> bool:
    # A wider cone wastes so much of a single map that a cube is sharper.
    return not isinstance(light.emitter, Sun) and half_angle_rad(light) > math.radians(62)


def tilt_deg(pose: np.ndarray) -> float:
    """How far a lamp is turned from shining straight down."""
    return math.degrees(math.acos(min(max(pose[1, 2], -1), 1)))


def physical(light: Light) -> Light:
    """The lamp as a light meter finds it: with its profile and cookie, and no range, fade or other cheat."""
    kept = ("bake_mode", "cookie_strength", "cookie_size_m", "ignore_housing", "housing_size_m")
    return replace(
        light,
        range_m=None,
        shadow=ShadowOptions(),
        options=LightOptions(**{name: getattr(light.options, name) for name in kept}),
    )


def is_wide(emitter: Emitter) -> bool:
    """Whether a sun's or a bulb's shadows are plainly softer than a shadow map's own edge."""
    if isinstance(emitter, Sun):
        return emitter.angular_diameter_rad > 0.05
    return isinstance(emitter, Point) and emitter.radius_m > 0.15


def takes_soft_edge_from_mask(light: Light) -> bool:
    """A wide sun or an area lamp whose map is filtered evenly, as in an engine, has its true shadows in the mask."""
    is_first_sun = isinstance(light.emitter, Sun) and light.mask_channel == 0
    is_soft = isinstance(light.emitter, Area) or (is_first_sun and is_wide(light.emitter))
    return is_soft and light.shadow.shadow_filter == "pcf"
