"""A sun's maps as an engine lays them out: cascades along the view, or one box."""

import math

import numpy as np

from ...scene.cameras import Camera
from ...scene.lights import Light, ShadowOptions
from ...scene.transforms import transform_points
from .projectors import Projector, Window

# A map moves in steps of this share of its size. That is a whole number of texels, so shadows do not crawl, and
# coarse enough that the cached map serves many frames.
_STEP_SHARE = 1 / 16
# Room for that step, and for blending into the next cascade.
_MARGIN = 1.2


def _snapped(projector: Projector, centre: np.ndarray, half_size_m: float) -> Window:
    step_m = 2 * half_size_m * _STEP_SHARE
    x, y = (np.round(transform_points(projector.frame, centre)[:2] / step_m) * step_m).tolist()
    return Window(x, y, half_size_m)


def split_distances_m(options: ShadowOptions, near_m: float) -> list[float]:
    """Where each cascade ends. Explicit splits count if they rise and lie within the shadowed distance."""
    count, near_m, far_m = options.cascade_count, max(near_m, 0.01), options.shadow_distance_m
    explicit = [*(options.split_1_m, options.split_2_m, options.split_3_m)[: count - 1], far_m]
    if (np.diff([near_m, *explicit]) > 0).all():
        return explicit
    shares = np.arange(1, count + 1) / count
    even, logarithmic = near_m + (far_m - near_m) * shares, near_m * (far_m / near_m) ** shares
    return (even + (logarithmic - even) * options.split_blend).tolist()


def sun_windows(light: Light, projector: Projector, camera: Camera, aspect: float) -> list[Window]:
    """Coarsest first."""
    options = light.shadow
    if options.sun_layout == "box":
        half_size_m = options.box_size_m / 2
        if not half_size_m:
            return [projector.window]
        if options.box_pinned:
            return [Window(*transform_points(projector.frame, light.pose[:3, 3])[:2].tolist(), half_size_m)]  # type: ignore[call-arg]
        ahead_m = options.box_size_m * (options.box_ahead - 0.5)
        return [_snapped(projector, camera.pose[:3, 3] - camera.pose[:3, 2] * ahead_m, half_size_m)]
    centre, half_size = camera.window(aspect)
    diagonal, windows, start_m = math.hypot(*half_size), [], camera.near_m
    for end_m in split_distances_m(options, camera.near_m):
        # The sphere around a slice of the view is the same whichever way the camera turns, so the texels are too.
        middle_m = (
            (start_m + end_m) / 2 if camera.orthographic else min((start_m + end_m) / 2 * (1 + diagonal**2), end_m)
        )
        scale = 1 if camera.orthographic else middle_m
        rim_m = diagonal if camera.orthographic else diagonal * end_m + math.hypot(*centre) * (end_m - start_m)
        radius_m = math.hypot(end_m - middle_m, rim_m)
        windows.append(
            _snapped(
                projector, transform_points(camera.pose, np.array([*centre * scale, -middle_m])), radius_m * _MARGIN
            )
        )
        start_m = end_m
    return windows[::-1]
