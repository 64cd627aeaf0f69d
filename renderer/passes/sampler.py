"""Decides what each sample of a frame looks at: the point in the pixel and on the lens, the time, and the lamps.

Pixel offsets follow Sobol's sequence, so every aligned run of 4, 8, 16... samples is stratified by itself. Light that
is smooth or faint takes part in only one such run, and counts for more there. The runs are drawn in turn, a sample from
each, so that all the light has its true weight after every round. Light that takes fewer samples has coarser edges.
"""

import functools
import math
from statistics import NormalDist
from typing import Any

import numpy as np

from ..scene.cameras import Camera
from ..scene.settings import Settings, sample_count

# Cycles' Blackman-Harris filter is very nearly a Gaussian with this deviation for each pixel of its width.
_DEVIATION_PER_WIDTH = 0.277
_MIN_RUN_SAMPLES = 4
_MIN_EVENED_SAMPLES, _MAX_SWAPPED_SAMPLES, _SLICES, _NUDGES = 16, 32, 48, 30
# In all the orders that are tried.
_SHUFFLED_SAMPLES = 1 << 16
# Discs that cover a lens must overlap.
_LENS_OVERLAP = 1.25
# Up to this radius, light that takes only a few samples shows no copies of an edge.
_MAX_SLIGHT_BLUR_PX = 2.0
# A lamp with less than each of these shares of the picture's light has its samples halved.
_HALVING_SHARES = np.array([0.5, 0.25])
# By the number of runs. With fewer lights, drawing the geometry takes most of the time anyway.
_MIN_LIGHTS = {1: 0, 2: 4, 4: 8}
# Edges are much of a picture this small, and it is quick anyway.
_MAX_THUMBNAIL_PIXELS, _MAX_SMALL_PIXELS = 100_000, 200_000


@functools.cache
def _normal_offsets(count: int) -> np.ndarray:
    if count == 1:
        return np.zeros((1, 2))
    bits = (count - 1).bit_length()
    points = np.zeros((count, 2), int)
    # Sobol's first two dimensions. The scrambling moves the first sample off the corner.
    directions = np.array([1, 1]) << bits - 1
    for bit in range(bits):
        points[np.arange(count) >> bit & 1 == 1] ^= directions
        directions = directions >> 1 ^ directions * [0, 1]
    points ^= np.array([0x6A09, 0xBB67]) >> 16 - bits
    offsets = np.vectorize(NormalDist().inv_cdf)((points + 0.5) / (1 << bits))
    offsets = _evened(offsets) if count >= _MIN_EVENED_SAMPLES else offsets
    return (offsets - offsets.mean(axis=0)) / offsets.std(axis=0)


def _evened(offsets: np.ndarray) -> np.ndarray:
    """Nudged until an edge at any angle meets them at even steps, by sliced optimal transport (Paulin et al. 2020)."""
    quantiles = np.vectorize(NormalDist().inv_cdf)((np.arange(len(offsets)) + 0.5) / len(offsets))
    angles = (np.arange(_SLICES) + 0.3) * math.pi / _SLICES
    axes = np.column_stack([np.cos(angles), np.sin(angles)])
    for _ in range(_NUDGES):
        along = offsets @ axes.T
        offsets = offsets + (quantiles[along.argsort(axis=0).argsort(axis=0)] - along) @ axes * (2 / _SLICES)
    # Level and upright edges are the commonest, and keep their exact steps.
    ranks, steps = offsets.argsort(axis=0).argsort(axis=0), np.arange(len(offsets))
    # Neighbours then swap places while that mends the worst edges. A logistic curve stands for the normal one.
    swapped = steps[:-1] if len(steps) <= _MAX_SWAPPED_SAMPLES else ()
    swaps = [steps + (steps == i) - (steps == i + 1) for i in swapped]
    for _ in range(_NUDGES):
        tried = np.array([ranks, *(np.where(axis, swap[ranks], ranks) for swap in swaps for axis in np.eye(2))])
        passed = len(steps) / (1 + np.exp(-1.7 * np.sort(quantiles[tried] @ axes.T, axis=1)))
        if not (best := ((passed - steps[:, None] - 0.5) ** 6).sum(axis=(1, 2)).argmin()):
            break
        ranks = tried[best]
    return quantiles[ranks]


@functools.cache
def _evenest_step(count: int) -> int:
    """The generator of the lattice of `count` points whose nearest two are farthest apart."""
    i = np.arange(1, count)

    def gap(step: int) -> float:
        return np.hypot(np.minimum(i, count - i), np.minimum(i * step % count, -i * step % count)).min()

    return max((step for step in range(1, count) if math.gcd(step, count) == 1), key=gap)


@functools.cache
def _vogel_disc(count: int) -> np.ndarray:
    """Even points on the unit disc, from the centre outwards."""
    angles = np.arange(count) * math.pi * (3 - math.sqrt(5))
    points = np.sqrt((np.arange(count) + 0.5) / count)[:, None] * np.column_stack([np.cos(angles), np.sin(angles)])
    return points - points.mean(axis=0)


@functools.cache
def _stratified_times(count: int) -> np.ndarray:
    """In the order of another irrational rotation than the lens's, so that the two are independent."""
    return (np.argsort(np.argsort((0.5 + np.arange(count) * math.sqrt(2)) % 1)) + 0.5) / count


@functools.cache
def _unrelated_offsets(count: int, defocused: bool, moving: bool) -> np.ndarray:
    """Reordered so as not to go with the points on the lens or the times, which would stretch or shrink their blur."""
    offsets = _normal_offsets(count)
    if not (defocused or moving):
        return offsets
    others = np.column_stack([_vogel_disc(count) * defocused, (_stratified_times(count) - 0.5) * moving])
    tried = offsets[np.random.default_rng(0).random((max(_SHUFFLED_SAMPLES // count, 1), count)).argsort(axis=1)]
    return tried[np.square((others / (others.std(axis=0) + 1e-9)).T @ tried).sum(axis=(1, 2)).argmin()]


class LightSchedule:
    """Which samples each light takes part in."""

    def __init__(self, runs: np.ndarray, samples: int) -> None:
        self._runs = runs
        self.counts: np.ndarray = samples // runs
        self._first = np.arange(len(runs)) % runs * self.counts

    def weights(self, number: int) -> np.ndarray:
        """For each light; 0 if it sits this sample out."""
        return self._runs * ((self._first <= number) & (number < self._first + self.counts))

    def lamp_point(self, light: int, number: int) -> tuple[float, float, int]:
        """A point of the unit square for one half of a lamp, and 1 for that half, -1 for the other or 0 for the centre.

        Samples 2k and 2k + 1 are opposite, on a rank-1 lattice. An odd last one is the centre.
        """
        count = int(self.counts[light])
        pairs, pair = count // 2, number % count // 2
        if pair == pairs:
            return 0.0, 0.0, 0
        return (pair + 0.5) / pairs, (pair + 0.5) * _evenest_step(2 * pairs) / (2 * pairs) % 1, (-1) ** (number % count)


class Sampler:
    def __init__(self, settings: Settings, defocused: bool = False, moving: bool = False) -> None:
        """A picture that the lens or motion blurs needs all its samples for all its light."""
        self.count = sample_count(settings)
        self._deviation_px = settings.filter_width_px * _DEVIATION_PER_WIDTH
        self._offsets = _unrelated_offsets(self.count, defocused, moving)
        self._thumbnail = math.prod(settings.size_px) <= _MAX_THUMBNAIL_PIXELS
        self._large = math.prod(settings.size_px) > _MAX_SMALL_PIXELS
        # The samples of a round.
        self.runs = (
            1
            if defocused or moving
            else max(runs for runs in _MIN_LIGHTS if runs == 1 or self.count % (runs * _MIN_RUN_SAMPLES) == 0)
        )

    @property
    def order(self) -> list[int]:
        """The samples' numbers, as they are drawn. The first is 0."""
        return np.arange(self.count).reshape(self.runs, -1).T.ravel().tolist()

    @property
    def smooth_count(self) -> int:
        """How many samples, from number 0 on, look up light that is smooth and slow to find."""
        return self.count if self._thumbnail else self.count // self.runs

    @property
    def traced_count(self) -> int:
        """The same for traced light, which is often most of the picture's."""
        return self.count // min(self.runs, 2) if self._large else self.count

    def pixel_offset_px(self, number: int) -> np.ndarray:
        return self._offsets[number] * self._deviation_px

    @property
    def lens_share(self) -> float:
        """The radius of the part of the lens that one sample stands for, over the lens's own."""
        return min(_LENS_OVERLAP / math.sqrt(self.count), 1.0)

    def lens_point(self, number: int) -> np.ndarray:
        """On the unit disc. The points keep clear of its rim, so that their parts together are as wide as it is."""
        run, within = divmod(number, self.count // self.runs)
        return _vogel_disc(self.count)[within * self.runs + run] * math.sqrt(1 - self.lens_share**2)

    def lamp_stratum(self, number: int) -> int:
        """The part of a lamp that a sample's shadow rays go to. Each run of samples covers the whole lamp."""
        return int(f"{number:0{self.count.bit_length() - 1}b}"[::-1], 2) if self.count.bit_count() == 1 else number

    def time(self, number: int) -> float:
        """From 0 as the shutter opens to 1 as it closes. The first sample is near the middle."""
        return float(_stratified_times(self.count)[number])

    def inputs(self, number: int) -> dict[str, Any]:
        """What the shaders know of a sample."""
        return {
            "mip_bias": 0.0 if self.count < 4 else -1.0 if self.count < 16 else -1.5,
            "sample_weight": 1 / self.count,
            "noise_shift": (number * 0.6180340 % 1, number * 0.4142136 % 1),
        }

    def light_schedule(self, shares: np.ndarray) -> LightSchedule:
        """`shares` are the lights', of all the light in the picture."""
        max_runs = max(runs for runs, lights in _MIN_LIGHTS.items() if runs <= self.runs and len(shares) >= lights)
        return LightSchedule(np.minimum(2 ** (shares[:, None] < _HALVING_SHARES).sum(axis=1), max_runs), self.count)


def sampler_for(camera: Camera, settings: Settings) -> Sampler:
    defocused = False
    if aperture := camera.film.aperture:
        # The circle of confusion of what is twice as far as the focus. A nearer or farther thing may have any.
        width = aperture.radius_m * (1 if camera.orthographic else 0.5 / aperture.focus_m)
        defocused = bool(width / camera.half_extent * max(settings.size_px) / 2 > _MAX_SLIGHT_BLUR_PX)
    return Sampler(settings, defocused, camera.motion is not None)
