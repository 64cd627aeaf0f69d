"""The camera as one sample of one picture sees it."""

import functools
from statistics import NormalDist
from typing import Any

import numpy as np

from ..scene.cameras import Camera, projection
from ..scene.settings import Region, Settings, picture_aspect

# Cycles' Blackman-Harris filter is very nearly a Gaussian with this deviation for each pixel of its width.
_DEVIATION_PER_WIDTH = 0.277


@functools.cache
def pixel_jitters(count: int) -> np.ndarray:
    """Offsets with unit deviation and no mean, one a sample. Each axis has one in every stratum."""
    if count == 1:
        return np.zeros((1, 2))
    quantiles = np.array([NormalDist().inv_cdf((i + 0.5) / count) for i in range(count)])
    quantiles /= quantiles.std()
    # Neither axis follows the sample number, which also places the large lamps.
    x = np.argsort(np.arange(count) * 0.7548777 % 1)
    y = np.argsort(np.argsort((np.arange(count) + 1) * 0.6180340 % 1))[x]
    return np.column_stack([quantiles[x], quantiles[y]])


class View:
    def __init__(self, camera: Camera, settings: Settings, region_px: Region, jitter: np.ndarray) -> None:
        size_px = np.array(settings.size_px)
        centre, half_size = camera.window(picture_aspect(settings))
        step = 2 * half_size / size_px
        corner = centre - half_size + step * (region_px[:2] + jitter * settings.filter_width_px * _DEVIATION_PER_WIDTH)
        half_region = step * region_px[2:] / 2
        window = np.array([corner + half_region, half_region])
        rotation, eye = camera.pose[:3, :3], camera.pose[:3, 3]

        across = rotation[:, :2] @ np.column_stack([np.diag(step), corner])
        origins, directions = np.outer(eye, [0, 0, 1]), np.outer(-rotation[:, 2], [0, 0, 1])
        self._origins = origins + across * camera.orthographic
        self._directions = directions + across * (not camera.orthographic)
        self._orthographic = camera.orthographic
        self._pixel_size = float(step.mean())

        clip_from_view = projection(window, camera.near_m, camera.far_m, camera.orthographic)
        self.clip_from_world = clip_from_view @ np.linalg.inv(camera.pose)
        self.inputs: dict[str, Any] = mesh_inputs(self.clip_from_world, eye) | {
            "forward": tuple(-rotation[:, 2]),
            "orthographic": camera.orthographic,
            "ray_origins": gl_matrix(self._origins),
            "ray_directions": gl_matrix(self._directions),
        }

    def positions(self, pixels: np.ndarray, depths_m: np.ndarray) -> np.ndarray:
        homogeneous = np.column_stack([pixels, np.ones(len(pixels))])
        return homogeneous @ self._origins.T + homogeneous @ self._directions.T * depths_m[:, None]

    def footprints_m(self, depths_m: np.ndarray) -> np.ndarray:
        """The width of a pixel at each depth."""
        return self._pixel_size * (np.ones_like(depths_m) if self._orthographic else depths_m)


def gl_matrix(matrix: np.ndarray) -> bytes:
    return matrix.T.astype(np.float32).tobytes()


def mesh_inputs(clip_from_world: np.ndarray, eye: np.ndarray) -> dict[str, Any]:
    """The uniforms of shaders/passes/mesh.vert."""
    eye = eye.astype(np.float32)
    clip_from_offset = clip_from_world.copy()
    clip_from_offset[:, 3] += clip_from_world[:, :3] @ eye
    return {"eye": eye.tobytes(), "clip_from_offset": gl_matrix(clip_from_offset)}
