"""What surrounds the scene. With no `World`, it is the plain `world_color` of the settings."""

from typing import Annotated

import numpy as np
from msgspec import Meta, Struct

from .lights import Angle

# A scene's `worlds` holds at most one, under this id.
WORLD_ID = "world"
# The id of the lamp that its sun becomes.
WORLD_SUN_ID = "<world sun>"

Cosine = Annotated[float, Meta(ge=-1.001, le=1.001)]
Direction = tuple[Cosine, Cosine, Cosine]
_Irradiance = Annotated[float, Meta(ge=0, le=1e15)]


class Panorama(Struct, eq=False):
    """Linear float32 RGB, top row first. Direction (x, y, z) is at u = 0.5 + atan2(z, x) / 2 pi, v = acos(y) / pi."""

    pixels: np.ndarray


class SunDisc(Struct, frozen=True, forbid_unknown_fields=True):
    """A sun as a panorama holds it: before the world's rotation and colour."""

    # Towards the sun.
    direction: Direction
    # On a surface that faces it, as linear RGB where 1 is 683 lux.
    irradiance: tuple[_Irradiance, _Irradiance, _Irradiance]
    angular_diameter_rad: Angle


class World(Struct, eq=False):
    """Both panoramas are multiplied by `world_color`."""

    # The id of the panorama that lights the scene. A sun that was found in it is a lamp, and is not in here.
    lighting: str
    # The id of the one that the camera sees.
    background: str
    # 3x3. It turns a direction of the panoramas into one of the scene.
    rotation: np.ndarray
    # What `lighting` lacks. The scene's lights hold it too, so a renderer has no need of this.
    sun: SunDisc | None = None
