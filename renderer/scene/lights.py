"""Lamps. Each shines along the -Z of its pose. The emitter structs are also the sidecar's format."""

import math
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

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


Emitter = Sun | Point | Spot | Area


class Light(Struct, eq=False):
    emitter: Emitter
    pose: np.ndarray
    # Lux for a sun, otherwise candela. For an area lamp it is on the axis, at full spread.
    intensity: float
    color: Rgb = (1.0, 1.0, 1.0)
    range_m: float | None = None
    casts_shadow: bool = True
    lineage: tuple[str, ...] = ()
