"""Local fog. The fog that fills the whole scene is in the settings."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Struct

from .declarations import about
from .materials import Tint


class FogOptions(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    fog_shape: Annotated[Literal["box", "sphere"], about("Shape", "What it fills")] = "box"
    density_per_m: Annotated[float, about("Density", "It lets exp(-density x metres) through", ge=0, le=1000)] = 0.5
    color: Annotated[Tint, about("Colour", "The share of the light it stops that it scatters")] = (0.9, 0.9, 0.9)
    softness: Annotated[
        float, about("Softness", "The outer share of its size, over which it thins to nothing", ge=0, le=1)
    ] = 0.3


class FogVolume(Struct, eq=False):
    name: str
    # Takes the unit sphere, or the cube from -1 to 1, to its place.
    matrix: np.ndarray
    options: FogOptions = FogOptions()
