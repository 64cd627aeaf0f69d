"""What surrounds the scene. With no `World`, it is the plain `world_color` of the settings."""

import numpy as np
from msgspec import Struct

# A scene's `worlds` holds at most one, under this id.
WORLD_ID = "world"


class Panorama(Struct, eq=False):
    """Linear float32 RGB, top row first. Direction (x, y, z) is at u = 0.5 + atan2(z, x) / 2 pi, v = acos(y) / pi."""

    pixels: np.ndarray


class World(Struct, eq=False):
    """Both panoramas are multiplied by `world_color`."""

    # The id of the panorama that lights the scene. A sun that was found in it is a lamp, and is not in here.
    lighting: str
    # The id of the one that the camera sees.
    background: str
    # 3x3. It turns a direction of the panoramas into one of the scene.
    rotation: np.ndarray
