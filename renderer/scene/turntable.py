"""A turntable takes the camera round the scene, so that lamps, shadows and bakes stay as they are."""

import math

import numpy as np
from msgspec.structs import replace

from .cameras import Camera
from .scene import Scene
from .staging import framing_camera

_MARGIN = 1.03


def turned(camera: Camera, centre: np.ndarray, turn_deg: float) -> Camera:
    """Anticlockwise as seen from above, about the vertical through `centre`."""
    sin, cos = math.sin(math.radians(turn_deg)), math.cos(math.radians(turn_deg))
    turn = np.eye(4)
    turn[:3, :3] = np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]])
    turn[:3, 3] = centre - turn[:3, :3] @ centre
    return replace(camera, pose=turn @ camera.pose)


def all_round_camera(scene: Scene, aspect: float) -> Camera:
    """Sees all the geometry, however far it is turned."""
    camera, (centre, half_size) = framing_camera(scene, aspect), scene.bounds()
    radius_m = float(np.linalg.norm(half_size)) or 1.0
    distance_m = _MARGIN * radius_m / math.sin(math.atan(camera.window(aspect)[1].min()))
    camera.pose[:3, 3] = centre + camera.pose[:3, 2] * distance_m
    return replace(camera, near_m=(distance_m - radius_m) / 2)
