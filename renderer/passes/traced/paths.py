"""Follows rays through mirrors and solid glass, and shades all that they hit with its true material and the lamps.

Each path follows one lobe at each vertex. The other lobes gather from the radiance cache. Vertices that lie close
together share those rays, by path-space filtering (Binder et al. 2019): their light is averaged over cells of a hash
grid, as large as the nearest geometry allows. `haze` adds the fog and the media on the way.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ...gpu.layouts import FAR
from ...gpu.light_table import LightTable
from ...gpu.tables import entries
from ...raytrace.cache import Cache
from ...raytrace.gather import read_gathered
from ...raytrace.grouping import cell_numbers, group_sums, shifted_sums
from ...raytrace.lamps import add_lamp_light
from ...raytrace.layouts import DIFFUSE, IS_REFLECTED, IS_TRANSMITTED
from ...raytrace.lists import list_size_px, list_texture, read_list
from ...raytrace.sensors import TextureSensors
from ...raytrace.tracer import Hits, Tracer
from .haze import Haze
from .rays import Rays

_MAX_VERTICES = 10
# A lobe is followed on while this share of its light reaches the camera.
_MIN_IMPORTANCE = 0.08
_OUTPUTS = "light", "normal", "front", "back", "gloss", "direction", "weight"
# The side of the cells whose vertices share a sensor, in footprints.
_CELL_FOOTPRINTS = 3.0
# Diffuse light is averaged over cells that are at most this many times as large.
_MAX_BLUR = 12
# Such a cell's side, over the harmonic mean of the distances that rays went.
_BLUR_SHARE = 0.4


class _Askers(NamedTuple):
    """Vertices that want light from the cache."""

    paths: np.ndarray
    # What multiplies that light on its way to the path's start.
    weights: np.ndarray
    importances: np.ndarray
    footprints_m: np.ndarray
    # As `TextureSensors.listing` takes them.
    texels: np.ndarray


class Paths:
    def __init__(
        self, tracer: Tracer, cache: Cache, lamps: LightTable, haze: Haze, passes: int, min_cell_px: float
    ) -> None:
        """`passes` is the rays for each four pixels of a mirror, and `min_cell_px` the finest surfel's side."""
        self._tracer, self._cache, self._lamps, self._haze = tracer, cache, lamps, haze
        self._passes, self._min_cell_px = passes, min_cell_px
        self._series = 1 << 10

    def first_hits(self, rays: Rays) -> tuple[Hits, np.ndarray]:
        """And what the way there does to the light's colour."""
        self._series += 1
        flags = np.where(rays.transmitted, IS_TRANSMITTED, IS_REFLECTED)
        return self._tracer.cast_tinted(rays.origins, rays.directions, flags, self._series)

    def radiances(self, rays: Rays, hits: Hits, tints: np.ndarray, ray_type: int) -> np.ndarray:
        """The light that comes back along each ray."""
        light, askers = np.zeros((len(tints), 3), np.float32), list[_Askers]()
        paths, weights = np.arange(len(tints)), np.ones((len(tints), 3), np.float32)
        for depth in range(_MAX_VERTICES):
            added, tints = self._haze.along(rays, hits.distances, tints)
            light[paths] += weights * added
            weights, escaped = weights * tints, hits.distances >= FAR
            if escaped.any():
                world = self._cache.gatherer.world_radiance(rays.directions[escaped], rays.spreads_rad[escaped] * 4)
                light[paths[escaped]] += weights[escaped] * world
            if escaped.all():
                break
            hit = np.flatnonzero(~escaped)
            footprints_m = rays.footprints_m[hit] + hits.distances[hit] * rays.spreads_rad[hit]
            shaded = self._tracer.shader.shade(hits.some(hit).spots(rays.directions[hit], footprints_m), ray_type)
            # From here on, everything is in the shaded list's order.
            hit, footprints_m = hit[shaded.order], footprints_m[shaded.order]
            paths, weights, hits = paths[hit], weights[hit], hits.some(hit)
            rays = rays.some(hit)._replace(
                importances=rays.importances[hit] * tints[hit].max(axis=1) + 1e-9, footprints_m=footprints_m
            )
            found = self._vertices(shaded.textures, rays, hits, last=depth == _MAX_VERTICES - 1)
            light[paths] += weights * found["light"][:, :3]
            askers += self._askers(found, paths, weights, rays, hits)
            if not len(going := np.flatnonzero((gains := found["weight"][:, :3]).any(axis=1))):
                break
            directions, spreads_rad = found["direction"][:, :3], rays.spreads_rad + found["direction"][:, 3] / 4
            crosses = found["weight"][:, 3] > 0
            origins = np.where(crosses[:, None], hits.behind, hits.positions)
            importances = rays.importances * gains.max(axis=1)
            rays = Rays(origins, directions, importances, footprints_m, spreads_rad, crosses).some(going)
            paths, weights, (hits, tints) = paths[going], (weights * gains)[going], self.first_hits(rays)
        if askers := [own for own in askers if len(own.paths)]:
            joined = _Askers(*map(np.concatenate, zip(*askers, strict=True)))
            light += group_sums(joined.paths, joined.weights * self._gathered(joined), len(light))
        return light

    def _vertices(self, surfaces: dict[str, Any], rays: Rays, hits: Hits, last: bool) -> dict[str, np.ndarray]:
        tracer, device, count = self._tracer, self._tracer.device, len(rays.origins)
        inputs = surfaces | {
            "path_place": list_texture(device, entries(hits.positions, hits.offsets_m)),
            "path_view": list_texture(device, entries(-rays.directions, rays.importances)),
            "noise_corner": (0.0, 0.0),
        }
        target, textures = tracer.targets(size_px := list_size_px(count), _OUTPUTS)
        sampling = {"pass_number": 0, "pass_count": 1, "seed": 4096 * self._series}
        device.state()
        threshold = FAR if last else _MIN_IMPORTANCE
        device.cover(
            target,
            "passes/traced/path_vertices",
            tracer.shader.defines,
            **inputs,
            **sampling,
            min_followed_importance=threshold,
        )
        lamp_rays = max(self._passes // 2, 2) if rays.importances.mean() > 0.15 else 2
        program = "passes/traced/path_lamp_rays", tracer.shader.defines
        add_lamp_light(
            tracer,
            device.gl.framebuffer([textures["light"]]),
            [(0, 0, *size_px)],
            self._lamps,
            (lamp_rays // 2, lamp_rays),
            hits.positions,
            lambda _: inputs,
            program,
        )
        return {name: read_list(texture, count) for name, texture in textures.items()}

    def _askers(
        self, found: dict[str, np.ndarray], paths: np.ndarray, weights: np.ndarray, rays: Rays, hits: Hits
    ) -> Sequence[_Askers]:
        askers = []
        for name, positions, side in (
            ("front", hits.positions, 1),
            ("back", hits.behind, -1),
            ("gloss", hits.positions, 1),
        ):
            importances = rays.importances * found[name][:, :3].max(axis=1)
            own = np.flatnonzero(importances > 2e-4)
            normals, alphas = found["normal"][own, :3] * side, found["normal"][own, 3] if name == "gloss" else DIFFUSE
            min_cells_m = self._min_cell_px * rays.footprints_m[own]
            texels = entries(
                positions[own], min_cells_m, normals, alphas, hits.normals[own] * side, 0.0, -rays.directions[own], 0.0
            )
            askers.append(
                _Askers(
                    paths[own],
                    (weights * found[name][:, :3])[own],
                    rays.importances[own],
                    rays.footprints_m[own],
                    texels.reshape(-1, 4, 4),
                )
            )
        return askers

    def _gathered(self, askers: _Askers) -> np.ndarray:
        texels, matt = askers.texels, askers.texels[:, 1, 3] == DIFFUSE
        # What is faint shares its rays more widely. Gloss is shared only with vertices that reflect the same way.
        cells_m = _CELL_FOOTPRINTS * askers.footprints_m / np.sqrt(askers.importances).clip(0.3, 1)
        headings = np.hstack(
            [
                texels[:, 1, :3] * np.where(matt, 2, 8)[:, None],
                texels[:, 3, :3] * 8 * ~matt[:, None] + 20 * ~matt[:, None],
            ]
        )
        numbers = cell_numbers(texels[:, 0, :3], cells_m, headings, 0.5)
        leaders = np.zeros(numbers.max() + 1, int)
        leaders[numbers] = np.arange(len(numbers))
        # The most passes are for sixteen pixels. Sensors with the most come first, so that later passes are short.
        shares = np.exp2(np.rint(np.log2(np.bincount(numbers, np.sqrt(askers.importances)) / 16))).clip(1 / 32, 1)
        order = np.argsort(-shares, kind="stable")
        leaders, shares, numbers = leaders[order], shares[order], np.argsort(order)[numbers]
        sensors = texels[leaders]
        sensors[:, 3, 3] = shares
        self._series += 1
        means = self._cache.gather(
            TextureSensors.listing(self._tracer.device, sensors), 4 * self._passes, series=self._series
        )
        found = read_gathered(means, len(sensors))

        weighted = (
            np.column_stack([found.total, found.nearness, np.ones(len(shares))])
            * (shares * found.known + 1e-9)[:, None]
        )
        positions, headings, cells_m = sensors[:, 0, :3], headings[leaders], cells_m[leaders]
        near = cell_numbers(positions, 3 * cells_m, headings)
        nearness = (sums := group_sums(near, weighted[:, 3:])[near])[:, 0] / sums[:, 1]
        blurs_m = np.clip(
            _BLUR_SHARE / (nearness + 1e-20), 2 * cells_m, np.where(matt[leaders], _MAX_BLUR, 2) * cells_m
        )
        # Where all the rays strayed, whatever is known farther around is better than nothing.
        around = cell_numbers(positions, 8 * _MAX_BLUR * cells_m, 0 * headings)
        total = 1e-5 * group_sums(around, weighted)[around] / np.bincount(around)[around, None]
        total += shifted_sums(positions, blurs_m, headings, weighted)
        return (total[:, :3] / total[:, 4:])[numbers]
