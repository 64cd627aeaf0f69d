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


def half_spread_rad(area: Area) -> float:
    """Kept off zero, where the lamp would be infinitely bright."""
    return min(max(area.spread_rad / 2, math.radians(0.25)), math.pi / 2)


def _length(title: str, description: str) -> Meta:
    return about(title, description, ge=0, le=1e9)


class LightOptions(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What a lamp may have that Cycles' lamps do not. The defaults change nothing."""

    cookie_strength: Annotated[float, about("Strength", "How much the cookie filters the light", ge=0, le=1)] = 1.0
    cookie_size_m: Annotated[float, about("Size", "Width of one repeat of a sun's cookie", ge=0.001, le=1e9)] = 10.0
    ignore_housing: Annotated[bool, about("Ignore Housing", "What is close to the lamp casts no shadow from it")] = (
        False
    )
    housing_size_m: Annotated[
        float, _length("Housing Size", "Side of the cube around the lamp that casts no shadow")
    ] = 0.5
    distance_fade: Annotated[bool, about("Distance Fade", "Fade the lamp out when the camera is far from it")] = False
    fade_begin_m: Annotated[
        float, _length("Light Begin", "The camera's distance at which the light starts to fade")
    ] = 40.0
    shadow_fade_begin_m: Annotated[
        float, _length("Shadow Begin", "The distance at which the shadow starts to fade")
    ] = 25.0
    fade_length_m: Annotated[float, _length("Length", "The distance over which each fades to nothing")] = 10.0
    diffuse_factor: Annotated[float, about("Diffuse", "Scales the diffuse light", "Diffuse", ge=0, le=1e9)] = 1.0
    specular_factor: Annotated[float, about("Specular", "Scales the highlights", "Specular", ge=0, le=1e9)] = 1.0
    ambient: Annotated[
        float, about("Ambient", "The share of the light that also arrives from all sides, with no shadow", ge=0, le=1)
    ] = 0.0
    custom_falloff: Annotated[
        bool,
        about("Custom Falloff", "Divide by constant + linear x d + quadratic x d x d, not by the squared distance"),
    ] = False
    falloff_constant: Annotated[float, about("Constant", "The falloff's constant term", ge=0, le=1e9)] = 1.0
    falloff_linear: Annotated[float, about("Linear", "The falloff's term for each metre", ge=0, le=1e9)] = 0.0
    falloff_quadratic: Annotated[
        float, about("Quadratic", "The falloff's term for each square metre", ge=0, le=1e9)
    ] = 1.0
    near_clamp_m: Annotated[
        float, _length("Near Clamp", "The custom falloff gets no brighter within this distance")
    ] = 0.0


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


def tilt_deg(pose: np.ndarray) -> float:
    """How far a lamp is turned from shining straight down."""
    return math.degrees(math.acos(min(max(pose[1, 2], -1), 1)))


def physical(light: Light) -> Light:
    """The lamp as a light meter finds it: with its profile and cookie, and no range, fade or other cheat."""
    kept = ("cookie_strength", "cookie_size_m", "ignore_housing", "housing_size_m")
    return replace(light, range_m=None, options=LightOptions(**{name: getattr(light.options, name) for name in kept}))
