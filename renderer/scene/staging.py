"""A camera and lights for files that bring none."""

import itertools
import math

import numpy as np

from ..photometry.units import LUX_PER_SUN_WATT
from .cameras import Camera
from .lights import Light, Sun
from .scene import Scene
from .transforms import aimed, transform_points

STUDIO_WORLD_COLOR = (0.12, 0.12, 0.12)
_HALF_EXTENT = math.tan(math.radians(17))
_FROM_FRONT_RIGHT = np.array([-0.45, -0.35, -1.0])
_MARGIN = 1.08


def framing_camera(scene: Scene, aspect: float) -> Camera:
    """Sees all the geometry, from the front and a little above."""
    centre, half_size = scene.bounds()
    radius_m = float(np.linalg.norm(half_size)) or 1.0
    pose = aimed(np.zeros(3), _FROM_FRONT_RIGHT)
    corners = transform_points(pose.T, np.array(list(itertools.product((-1, 1), repeat=3))) * half_size)
    fitting_m = np.abs(corners[:, :2]) * _MARGIN / (_HALF_EXTENT * np.array([aspect, 1])) + corners[:, 2:]
    distance_m = max(float(fitting_m.max()), 1.1 * radius_m)
    pose[:3, 3] = centre + pose[:3, 2] * distance_m
    return Camera(pose, _HALF_EXTENT, near_m=(distance_m - radius_m) / 2)


def studio_lights(camera: Camera) -> dict[str, Light]:
    """A white key over the camera's left shoulder, and a shadowless fill from its right."""

    def sun(forward: tuple[float, ...], watts: float, casts_shadow: bool) -> Light:
        pose = camera.pose @ aimed(np.zeros(3), np.array(forward))
        return Light(Sun(math.radians(3)), pose, watts * LUX_PER_SUN_WATT, casts_shadow=casts_shadow)

    return {"studio key": sun((0.55, -0.7, -0.6), 4.0, True), "studio fill": sun((-0.7, 0.0, -0.6), 0.7, False)}
