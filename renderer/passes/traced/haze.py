"""The fog and the media along the rays that mirrors and glass send on.

How much they hide is exact for each ray. Their light is found at a few points, which neighbouring rays share, and is
scattered evenly in all directions.
"""

from collections.abc import Callable

import numpy as np

from ...gpu.light_table import LightTable
from ...gpu.tables import entries
from ...raytrace.cache import Cache
from ...raytrace.grouping import cell_numbers, group_sums, shifted_sums
from ...raytrace.lamps import lamp_light
from ...raytrace.lists import list_size_px, list_texture, read_list
from ...raytrace.sensors import PointSensors, sensor_points
from ...raytrace.tracer import Tracer
from ..fog import FogStretches
from .rays import Rays

# Haze is lit along rays of which it hides this much; at one point for so many rays; in cells of so many footprints.
_MIN_HIDDEN, _RAYS_A_POINT, _CELL_FOOTPRINTS = 1e-3, 3, 10.0
_GATHER_PASSES = 4

# For some of the rays: a point on each, and the albedo and the glow there.
Scatter = Callable[[np.ndarray], tuple[np.ndarray, np.ndarray, np.ndarray]]


class Haze:
    def __init__(
        self, tracer: Tracer, cache: Cache, lamps: LightTable, fog: FogStretches, eye: np.ndarray, min_cell_px: float
    ) -> None:
        """`min_cell_px` is the finest surfel's side."""
        self._tracer, self._cache, self._lamps, self._eye, self._min_cell_px = tracer, cache, lamps, eye, min_cell_px
        self._fog, self._rng = fog, np.random.default_rng(0)

    def along(self, rays: Rays, lengths_m: np.ndarray, tints: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The light that is added on the way, and the `tints` with the fog's. They have the media's already."""
        light = np.zeros_like(tints)
        if self._tracer.scatters:
            opacities = 1 - tints.max(axis=1)

            def in_media(some: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
                own = rays.origins[some], rays.directions[some], lengths_m[some], opacities[some]
                return self._tracer.cast_into_media(*own, int(self._rng.integers(1 << 16)))

            light += self._lit(rays, opacities, in_media, self._cache.media_bounces)
        if not self._fog.kinds:
            return light, tints
        points, hidden, albedos = self._cast_into_fog(rays, lengths_m)
        light += self._lit(rays, hidden, lambda some: (points[some], albedos[some], np.zeros(3)), True)
        return light, tints * (1 - hidden[:, None])

    def _cast_into_fog(self, rays: Rays, lengths_m: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A point where the fog scatters each ray, how much it hides of the ray's end, and its albedo at the point."""
        device, fog, count = self._tracer.device, self._fog, len(lengths_m)
        inputs = fog.inputs | {
            "path_starts": list_texture(
                device, entries(rays.origins, np.linalg.norm(rays.origins - self._eye, axis=1))
            ),
            "path_ways": list_texture(device, entries(rays.directions, lengths_m)),
            "seed": int(self._rng.integers(1 << 16)),
        }
        target, textures = self._tracer.targets(list_size_px(count), ("fog point", "fog albedo"))
        device.state()
        device.cover(target, "passes/traced/path_fog", (*fog.kinds, f"STRETCHES {fog.room}"), **inputs)
        points, albedos = (read_list(texture, count) for texture in textures.values())
        return points[:, :3], points[:, 3], albedos[:, :3]

    def _lit(self, rays: Rays, opacities: np.ndarray, scatter: Scatter, bounced: bool) -> np.ndarray:
        light = np.zeros((len(opacities), 3), np.float32)
        if not len(hazy := np.flatnonzero(opacities * rays.importances > _MIN_HIDDEN)):
            return light
        rays, opacities = rays.some(hazy), opacities[hazy, None]
        cells_m, headings = _CELL_FOOTPRINTS * rays.footprints_m, 4 * rays.directions
        numbers = cell_numbers(rays.origins, cells_m, headings)
        chosen = np.union1d(np.unique(numbers, return_index=True)[1], np.arange(0, len(hazy), _RAYS_A_POINT))
        positions, albedos, glows = scatter(hazy[chosen])
        points = sensor_points(positions, 0.0, self._min_cell_px * rays.footprints_m[chosen])
        sensors = PointSensors(self._tracer.device, points)
        around = self._cache.gather_list(sensors, _GATHER_PASSES, has_surfels=bounced).total
        around += lamp_light(self._tracer, self._lamps, sensors, 1, 2)
        weighted = np.zeros((len(hazy), 4))
        weighted[chosen] = np.column_stack([albedos * around + glows, np.ones(len(chosen))]) * opacities[chosen]
        total = group_sums(numbers, weighted)[numbers] + shifted_sums(rays.origins, cells_m, headings, weighted)
        light[hazy] = total[:, :3] / total[:, 3:] * opacities
        return light
