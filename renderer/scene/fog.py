"""Local fog. The fog that fills the whole scene is in the settings."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Struct

from .declarations import about
from .materials import Tint


class FogOptions(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    fog_shape: Annotated[Literal["box", "sphere"], about("Shape", "The shape that the fog fills")] = "box"
    density_per_m: Annotated[
        float, about("Density", "How thick the fog is. You can see about 3 / density metres", ge=0, le=1000)
    ] = 0.5
    color: Annotated[Tint, about("Colour", "The colour of the fog. A darker one absorbs more light")] = (0.9, 0.9, 0.9)
    softness: Annotated[
        float, about("Softness", "The share of the volume's size that thins out towards its edge", ge=0, le=1)
    ] = 0.3


class FogVolume(Struct, eq=False):
    name: str
    # Takes the unit sphere, or the cube from -1 to 1, to its place.
    matrix: np.ndarray
    options: FogOptions = FogOptions()
