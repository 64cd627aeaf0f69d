"""The light that reaches texels from the world, from glowing meshes and by bouncing.

Every texel gets a few rays. Those that are still noisy once filtered get more, round by round, which are aimed at where
their own part of the scene gets its light from. The rays are kept with the surfels that they hit, so other lamps or
another world cost one pass over them, and new rays only where they make much more noise.
"""

from typing import Any, NamedTuple

import numpy as np

from ...gpu.tables import entries
from ...photometry.units import REC709_LUMINANCE
from ...raytrace.cache import Cache
from ...raytrace.lists import list_size_px, list_texture, read_list
from ...raytrace.tracer import Tracer
from ...scene.settings import Quality
from .denoising import Pyramid
from .finding import TexelFinder
from .texels import Texels

LUMINANCE = REC709_LUMINANCE.astype(np.float32)


class _Effort(NamedTuple):
    # For each round: a texel's rays, and the most texels that take part, as a share of all.
    rounds: tuple[tuple[int, float], ...]
    # The error, as a share of its light, at which a texel needs no more.
    tolerance: float
    # The rays for each texel that the cache is seeded for.
    seeded: float
    # Whether the filtered light always goes back into the surfels, and the rays are lit again by those.
    feeds_back: bool = True


_EFFORTS: dict[Quality, _Effort] = {
    "fast": _Effort(((2, 1), (8, 0.05)), 0.05, 1.5, feeds_back=False),
    "balanced": _Effort(((2, 1), (8, 0.5), (32, 0.02)), 0.025, 3),
    "high": _Effort(((2, 1), (12, 0.8), (48, 0.06)), 0.008, 8),
    "ultra": _Effort(((8, 1), (64, 0.8), (256, 0.1)), 0.005, 32),
}
# A room finds its light only by chance if one ray's variance is this many times the square of that light, and its level
# may then be off by half. If it has this share of the texels, any quality feeds back, and takes errors down to this.
_CHANCE_VARIANCE, _MIN_CHANCE_SHARE, _CHANCE_TOLERANCE = 12.0, 0.02, 0.04
# The cache is seeded again, with this share of the first rays, from so many texels of whose rays over this share stray.
_RESEEDED_SHARE, _RESEEDED_TEXELS, _MIN_STRAY_SHARE = 0.4, 30_000, 0.15
# A smaller bake may take as many rays as one of this many texels.
_MIN_BUDGET_TEXELS = 150_000
# Each takes 16 bytes on the GPU.
_MAX_KEPT_RAYS = 32_000_000
_TEXELS_AT_ONCE = 1 << 19
# Of random numbers. The cache's own gathers count from 0.
_FIRST_SERIES = 1000
_SUMS = "texel_glow", "texel_glow_tilt", "texel_spread", "texel_weights", "texel_glow_nearness"
# Kept rays were aimed for other light. A texel gets new ones if its error has grown by this factor.
_MAX_NOISE_GROWTH = 2.0
_MAX_FEEDBACKS, _MAX_DECAY, _SETTLED_CHANGE = 7, 0.7, 0.008
# Texels get more rays by patches of the first level of the pyramid. Those of the second keep their light in all.
_CHOSEN_LEVEL, _EVENED_LEVEL = 3, 5
# The texels of a round are split into neighbourhoods with foci of their own: of so many rays, or so many in all.
_NEIGHBOURHOOD_RAYS, _MAX_NEIGHBOURHOODS = 250_000, 32
# A dark hollow whose rays go less far than this is the inside of a wall or a crate, and not a room.
_MIN_ROOM_M = 0.6
# Nor is one that is far darker than the wall's other side and narrower than this, such as the gap above a ceiling.
_MIN_GAP_M = 0.4
# A texel is behind a moulding or under a foot if hardly any of its rays go this far. In a room's corner a quarter do.
_CREVICE_M, _MAX_CREVICE_SHARE = 0.15, 0.06
# Along the edge where two walls meet, at least half do.
_MAX_CRAMPED_SHARE = 0.4
# The rows of the sums, which shaders/bake/keep_rays.frag describes.
_GLOW, _GLOW_TILT, _SPREAD = slice(0, 3), slice(4, 7), slice(8, 11)
_FAR, _BACKS, _NEARNESS, _WEIGHT, _HITS, _KNOWN, _BEYOND_CREVICE = 3, 7, 11, 12, 13, 14, 15
_GLOW_NEARNESS, _SUM_ROWS = 16, 17
# What glows is small, so its light has this many times the detail of a wall's at the same distance.
_GLOW_DETAIL = 5.0


class _Kept(NamedTuple):
    texels: np.ndarray
    normals: Any
    # A texture for each pass.
    rays: list[Any]
    series: int


def _neighbourhoods(chosen: np.ndarray, positions: np.ndarray, max_count: int) -> list[np.ndarray]:
    if len(chosen) <= max_count:
        return [chosen] if len(chosen) else []
    along = positions[chosen, np.ptp(np.percentile(positions[chosen[::16]], [5, 95], axis=0), axis=0).argmax()]
    halves = np.array_split(chosen[np.argpartition(along, len(along) // 2)], 2)
    return [own for half in halves for own in _neighbourhoods(np.sort(half), positions, max_count)]


class IndirectLight:
    """Its arrays have a row for each channel, and a column for each texel."""

    def __init__(
        self, tracer: Tracer, texels: Texels, pyramid: Pyramid, quality: Quality, occlusion_radius_m: float
    ) -> None:
        self._tracer, self._texels, self._pyramid = tracer, texels, pyramid
        self._effort, self._occlusion_radius_m = _EFFORTS[quality], occlusion_radius_m
        self._start()

    def _start(self) -> None:
        count = len(self._texels)
        # None once there are too many.
        self._kept: list[_Kept] | None = []
        self._rounds, self._series, self._traced, self._is_relit = 0, 0, 0, False
        self._feeds_back = self._effort.feeds_back
        # For each texel: the first series of rays that counts, and its error when the last were added.
        self._first_series, self._last_errors = np.zeros(count, np.int32), np.zeros(count, np.float32)
        self._rays, self._sums = np.zeros(count, np.float32), np.zeros((_SUM_ROWS, count), np.float32)
        # What the rays bring from surfels and the world, and its tilt.
        self._light = np.zeros((6, count), np.float32)

    def relight(self, cache: Cache) -> None:
        """The cache has other light now."""
        if self._kept is None or self._rounds < len(self._effort.rounds):
            self._start()
            return
        self._light, self._is_relit = self._lit_again(cache, cache.radiance_inputs), True

    def trace(self, cache: Cache, direct: np.ndarray, done: float, max_rounds: int | None = None) -> None:
        """The rounds that are left, up to that many in all. `done` is the share of the work that will then be done.

        `direct` is the brightness that lamps add, beside which less of the noise shows.
        """
        progress, count, effort = self._tracer.progress, len(self._texels), self._effort
        rounds, budget = effort.rounds[:max_rounds], max(count, _MIN_BUDGET_TEXELS)
        shares = np.linspace(progress.done, done, len(rounds) + 2)[1:].tolist()
        if self._is_relit:
            (passes, share), errors, self._is_relit = effort.rounds[1], self._errors(direct), False
            grown = errors > _MAX_NOISE_GROWTH * np.maximum(self._last_errors, effort.tolerance)
            self._last_errors[grown] = errors[grown]
            self._refine(cache, errors * grown, passes, share * budget / 2, done)
        while self._rounds < len(rounds):
            passes, share = rounds[self._rounds]
            if self._rounds:
                errors = self._errors(direct)
                if self._rounds == 1 and self._lit_by_chance(direct).mean() > _MIN_CHANCE_SHARE:
                    share, self._feeds_back = max(share, (errors > _CHANCE_TOLERANCE).sum() / budget), True
                if self._rounds == 1 and self._feeds_back:
                    self._seed_for_strays(cache, _RESEEDED_SHARE * effort.seeded * budget)
                self._refine(cache, errors, passes, share * budget, shares[self._rounds + 1])
            else:
                progress.expect(shares[0], effort.seeded * budget / 2)
                cache.seed(self._texels.sensors(np.arange(0, count, count // 200_000 + 1)), effort.seeded * budget)
                progress.expect(shares[1], count * passes)
                self._add_rays(cache, np.arange(count), passes)
            self._rounds += 1
            if self._rounds == len(effort.rounds):
                self._last_errors = self._errors(direct)

    def _lit_by_chance(self, direct: np.ndarray) -> np.ndarray:
        """By the noise of one ray. A small face is noisy once filtered too, but only for want of neighbours."""
        brightness = LUMINANCE @ self._noisy(self._light)
        of_each = self._pyramid.variances(brightness) * self._rays, brightness + direct, self._sums[_BEYOND_CREVICE]
        variances, light, in_rooms = (self._pyramid.around(own, _EVENED_LEVEL) for own in of_each)
        return (variances > _CHANCE_VARIANCE * np.square(light)) & (in_rooms > self._rays / 2)

    def _seed_for_strays(self, cache: Cache, rays: float) -> None:
        """Short rays need small surfels, which a small part of a scene has had few seeds for.

        Bright parts come first. The sides of a window light each other, and then the whole room.
        """
        hits, known, brightness = self._pyramid.smoothed(
            self._pyramid.smoothed(np.vstack([self._sums[[_HITS, _KNOWN]], LUMINANCE @ self._noisy(self._light)]))
        )
        strays = (hits - known) / self._rays
        ends = np.cumsum(strays * (strays > _MIN_STRAY_SHARE) * np.sqrt(brightness.clip(0)), dtype=float)
        if ends[-1] > 0:
            chosen = np.searchsorted(ends, (np.arange(_RESEEDED_TEXELS) + 0.5) / _RESEEDED_TEXELS * ends[-1])
            cache.seed(self._texels.sensors(chosen), rays)

    def _refine(self, cache: Cache, errors: np.ndarray, passes: int, max_texels: float, done: float) -> None:
        """Gives more rays to the noisiest texels."""
        worst = np.partition(errors, -int(max_texels))[-int(max_texels)] if max_texels < len(errors) else 0
        chosen = np.flatnonzero(errors > max(self._effort.tolerance, worst))
        self._tracer.progress.expect(done, len(chosen) * passes)
        max_count = max(_NEIGHBOURHOOD_RAYS // passes, len(chosen) // _MAX_NEIGHBOURHOODS + 1)
        for some in _neighbourhoods(chosen, self._texels.positions, max_count):
            with cache.focused(self._texels.sensors(some[:: len(some) // 4000 + 1])) as has_foci:
                if has_foci:
                    # A few rays that found so small a light by chance would spoil the many that are aimed at it.
                    few = some[self._rays[some] < passes / 2]
                    self._rays[few], self._sums[:, few], self._light[:, few] = 0, 0, 0
                    self._first_series[few] = self._series
                self._add_rays(cache, some, passes)

    def _add_rays(self, cache: Cache, chosen: np.ndarray, passes: int) -> None:
        device = self._tracer.device
        self._traced += len(chosen) * passes
        if self._traced > _MAX_KEPT_RAYS:
            self._kept = None
        at_once = min(_TEXELS_AT_ONCE, _MAX_KEPT_RAYS // 4 // passes)
        for some in np.array_split(chosen, -(-len(chosen) // at_once)):
            sensors = self._texels.sensors(some, spread=passes >= 8)
            (target, sums), rays = self._tracer.targets(sensors.size_px, _SUMS), []
            target.clear()
            waves = cache.waves(
                sensors, passes, _FIRST_SERIES + self._series, occlusion_radius_m=self._occlusion_radius_m
            )
            for wave, found in waves:
                rays.append(device.texture(sensors.size_px, "u4"))
                device.state(blend=self._tracer.ADD)
                inputs = wave.inputs | found | {"crevice_m": _CREVICE_M}
                both = device.gl.framebuffer([*sums.values(), rays[-1]])
                self._tracer.cover(both, wave.area, "bake/keep_rays", cache.gatherer.defines, inputs)
            own = np.vstack([read_list(texture, len(some)).T for texture in sums.values()])[:_SUM_ROWS]
            self._sums[:, _index(some)] += own
            self._rays[some] += passes
            # A ray that strays counts as its texel's other hits do; or where those are too few, as those around it.
            gains = np.minimum(own[_HITS] / (own[_KNOWN] + 1e-9), 2)
            # With no other hit, in the open, it counts as the sky does.
            lone = (own[_KNOWN] == 0) & (own[_HITS] < 0.6 * own[_WEIGHT])
            hit, known = self._pyramid.on_patches(np.array([own[_HITS] * ~lone, own[_KNOWN] * gains]), some, 3)
            gains *= np.minimum(hit / (known + 1e-9), 3)
            gains[lone] = -(own[_WEIGHT, lone] / (own[_WEIGHT, lone] - own[_HITS, lone]))
            normals = list_texture(device, entries(self._texels.normals[some], gains))
            kept = _Kept(some, normals, rays, self._series)
            self._light[:, _index(some)] += self._light_of(kept, cache, cache.radiance_inputs)
            if self._kept is not None:
                self._kept.append(kept)
            self._series += 1
        device.check_memory()

    def _lit_again(self, cache: Cache, radiances: dict[str, Any]) -> np.ndarray:
        light = np.zeros_like(self._light)
        for kept in self._kept or ():
            if (counts := self._first_series[kept.texels] <= kept.series).any():
                light[:, _index(kept.texels)] += self._light_of(kept, cache, radiances) * counts
        return light

    def _light_of(self, kept: _Kept, cache: Cache, radiances: dict[str, Any]) -> np.ndarray:
        tracer, size_px = self._tracer, list_size_px(len(kept.texels))
        target, sums = tracer.targets(size_px, ("texel_light", "texel_tilt"))
        target.clear()
        tracer.device.state(blend=tracer.ADD)
        inputs = cache.gatherer.inputs | radiances | {"texel_normals": kept.normals}
        for rays in kept.rays:
            tracer.progress()
            tracer.cover(
                target, [(0, 0, *size_px)], "bake/light_rays", cache.gatherer.defines, inputs | {"kept_rays": rays}
            )
        return np.vstack([read_list(texture, len(kept.texels))[:, :3].T for texture in sums.values()])

    def _noisy(self, sums: np.ndarray) -> np.ndarray:
        return (sums[:3] + self._sums[_GLOW]) / self._rays

    def _per_weight(self, row: int) -> np.ndarray:
        """Of a row of the sums: the mean over the rays near each texel."""
        own, weights = self._pyramid.smoothed(self._sums[[row, _WEIGHT]] / self._rays)
        return own / np.maximum(weights, 1e-6)

    def _light_nearness(self) -> np.ndarray:
        """For the filter. Most rays from the wall behind a neon sign go far, but its light comes from close by."""
        nearness = self._per_weight(_NEARNESS)
        if not self._tracer.glows:
            return nearness
        of_each = self._sums[_GLOW_NEARNESS] / self._rays, LUMINANCE @ self._noisy(self._light)
        glow, light = (self._pyramid.around(own, 2) for own in of_each)
        return nearness + _GLOW_DETAIL * glow / (light + np.float32(1e-30))

    def _errors(self, direct: np.ndarray) -> np.ndarray:
        """As shares of each texel's light."""
        brightness = LUMINANCE @ self._noisy(self._light)
        variances = self._pyramid.variances(brightness)
        (light,), squares = self._pyramid.denoised(brightness[None], variances, self._light_nearness(), finest=1)
        light += direct
        # Each is judged by its own light, as a dim room may stand in the sun. A crevice shows little of its noise.
        shown = np.minimum(2 * self._per_weight(_BEYOND_CREVICE), 1)
        shares = (squares.clip(0) / (np.square(light) + 1e-30)).clip(max=1) * np.square(shown)
        # Of whole patches. Texels whose rays all missed a small light would otherwise seem sure, and stay dark.
        return np.sqrt(self._pyramid.around(shares, _CHOSEN_LEVEL))

    def _filtered(self, sums: np.ndarray, nearness: np.ndarray) -> np.ndarray:
        brightness = LUMINANCE @ (noisy := self._noisy(sums))
        # Green follows from the others.
        values = np.array([brightness, noisy[0], noisy[2]])
        brightness, red, blue = self._pyramid.denoised(values, self._pyramid.variances(brightness), nearness)[0]
        return np.array([red, (brightness - LUMINANCE[0] * red - LUMINANCE[2] * blue) / LUMINANCE[1], blue]).clip(0)

    def _fed_back(
        self, cache: Cache, finder: TexelFinder, light: np.ndarray, nearness: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """The light and its sums, once the surfels reflect what the texels have.

        A room behind a small window has few of the cache's rays, so its level there may be far off. Each pass takes one
        bounce's worth of that error out, and every other one leaps ahead along that geometric series.
        """
        if not (points := cache.vertex_points()):
            return light, self._light
        texels, last_change = finder.at(*points), 0.0
        # The filter loses a little of a bright stray ray, and each bounce would lose that again.
        raw, kept = (self._pyramid.around(LUMINANCE @ own, _EVENED_LEVEL) for own in (self._noisy(self._light), light))
        gains = (raw[texels] / (kept[texels] + np.float32(1e-30))).clip(0.9, 1.1)
        for number in range(_MAX_FEEDBACKS):
            known = np.where(texels[:, None] >= 0, (light[:, texels] * gains).T, np.nan)
            before, sums = light, self._lit_again(cache, cache.improved_inputs(known))
            light = self._filtered(sums, nearness)
            old, new = (LUMINANCE @ own[:, ::5] for own in (before, light))
            changes = np.abs(new - old) / (np.maximum(new, old) + 1e-30)
            if np.percentile(changes, 85) < _SETTLED_CHANGE or number == _MAX_FEEDBACKS - 1:
                break
            if number % 2:
                decay = min(float(changes.mean()) / last_change, _MAX_DECAY)
                light = np.maximum(light + (light - before) * (decay / (1 - decay)), light / 2)
            last_change = float(changes.mean())
        return light, sums

    def light(self, cache: Cache, finder: TexelFinder, with_tilt: bool) -> tuple[np.ndarray, np.ndarray]:
        """Irradiance over pi; and how its brightness grows as the normal turns."""
        sums, nearness = self._light, self._light_nearness()
        light = self._filtered(sums, nearness)
        if self._feeds_back and self._kept and self._rounds == len(self._effort.rounds):
            light, sums = self._fed_back(cache, finder, light, nearness)
        if not with_tilt:
            return light, np.zeros_like(light)
        brightness, noisy = LUMINANCE @ light, LUMINANCE @ self._noisy(sums)
        # Even light has no tilt, so what the rays' own tilt would make of it is noise.
        tilt = (sums[3:] + self._sums[_GLOW_TILT] - self._sums[_SPREAD] * brightness) / self._rays
        coarse = self._pyramid.denoised(np.vstack([noisy, tilt]), 9 * self._pyramid.variances(noisy), nearness, 2)[0]
        return light, coarse[1:] * (brightness / (coarse[0] + 1e-20))

    def openness(self) -> np.ndarray:
        shares = self._per_weight(_FAR)
        return self._pyramid.denoised(shares[None], 4 * self._pyramid.variances(shares), self._per_weight(_NEARNESS))[
            0
        ][0]

    def cramped(self) -> np.ndarray:
        """The texels that have something close in front of them."""
        return self._pyramid.smoothed(self._per_weight(_BEYOND_CREVICE)) < _MAX_CRAMPED_SHARE

    def buried(self, brightness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Under that light: the texels in hollows that are no rooms, and those just under the edge of something."""
        levels, backs, nearness, weights = map(
            self._pyramid.on_islands, (brightness, *self._sums[[_BACKS, _NEARNESS, _WEIGHT]] / self._rays)
        )
        dark = levels <= 1e-5 * np.percentile(levels[::7], 90)
        hollows = (dark | (backs > 0.8 * weights)) & (nearness > weights / _MIN_ROOM_M)
        for pair in self._texels.parted:
            for here, there in (pair, pair[::-1]):
                hollows[here] |= (4 * levels[here] < levels[there]) & (nearness[here] > weights[here] / _MIN_GAP_M)
        covered = self._pyramid.smoothed(self._per_weight(_BEYOND_CREVICE)) < _MAX_CREVICE_SHARE
        return hollows, (covered & self._texels.by_a_wall) | self._texels.covered


def _index(texels: np.ndarray) -> np.ndarray | slice:
    """A slice is far quicker, where one will do."""
    return slice(texels[0], texels[-1] + 1) if texels[-1] - texels[0] == len(texels) - 1 else texels
