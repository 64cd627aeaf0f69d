"""Makes lights of the meshes that glow: points spread over them, densest where they are brightest.

A sensor tries a few of the points, and sends a shadow ray to one. In a level with very many glowing things, few of
those that it tries are near it, and it is left with the rays that hit them by chance.
"""

import math
from typing import NamedTuple

import numpy as np

from ..gpu.materials import is_clear
from ..photometry.units import REC709_LUMINANCE
from .layouts import BOUNCES, GLOW_POINT, IS_REFLECTED, ONE_SIDED, ONLY_SAMPLED
from .micromaps import Micromaps, cell_weights, is_glowing
from .parts import Part, front_normals

_POINTS, _MIN_POINTS_A_PART = 32768, 32


def _pick(weights: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """What each share of the total weight falls on."""
    ends = np.cumsum(weights, dtype=float)
    return np.searchsorted(ends, shares * ends[-1], side="right").clip(max=np.flatnonzero(weights)[-1])


class _Source(NamedTuple):
    """One part that glows."""

    part: Part
    # Along a triangle's side.
    steps: int
    # By side and by copy, where those differ: the glow and the coverage of each cell, and its power in all the
    # copies that share it.
    values: np.ndarray
    powers: np.ndarray
    # The area of each copy, over the largest one's.
    scales: np.ndarray


def _source(part: Part, maps: Micromaps, number: int) -> _Source:
    a, b, c = part.corners().astype(float).transpose(1, 0, 2)
    first, own_steps, copy_stride, back_stride = maps.layouts[number].tolist()
    linear, steps = part.matrices[:, :3, :3], max(own_steps, 1)
    cofactors = np.cross(np.roll(linear, -1, axis=1), np.roll(linear, -2, axis=1))
    scales = np.linalg.norm(cofactors, axis=(1, 2))
    areas_m2 = np.linalg.norm(np.cross(b - a, c - a) @ cofactors[scales.argmax()].T, axis=1) / 2
    cells = first + np.arange(steps**2 * part.triangle_count) * bool(own_steps)
    copies = np.unique(copy_stride * np.arange(len(linear)))
    values = maps.values[np.unique([0, back_stride])[:, None, None] + copies[:, None] + cells]
    powers = np.repeat(areas_m2, steps**2) * (values[..., :3].clip(0) @ REC709_LUMINANCE) / steps**2
    scales /= scales.max()
    return _Source(part, steps, values, powers * (scales[:, None] if copy_stride else scales.sum()), scales)


def _points(source: _Source, count: int, density: float) -> np.ndarray:
    (part, steps, values, powers, scales), ranks = source, np.arange(count)
    are_alike = powers.shape[1] < len(scales)
    shares = ranks * (math.sqrt(2) - 1) % 1 if are_alike else (ranks + 0.5) / count
    sides, copies, cells = picked = np.unravel_index(_pick(powers.ravel(), shares), powers.shape)
    matrices, glows = part.matrices[_pick(scales, (ranks + 0.5) / count) if are_alike else copies], values[picked]
    flags = {
        BOUNCES: True,
        IS_REFLECTED: part.visibility.glossy,
        ONLY_SAMPLED: is_clear(part.material),
        ONE_SIDED: len(values) > 1,
    }
    within = (ranks[:, None] + 0.5) * (0.7548777, 0.5698403) % 1
    weights = cell_weights(cells % steps**2, steps, np.where(within.sum(axis=1, keepdims=True) > 1, 1 - within, within))
    corners = part.corners()[cells // steps**2]
    a, b, c = (corners @ matrices[:, :3, :3].transpose(0, 2, 1) + matrices[:, None, :3, 3]).transpose(1, 0, 2)
    return GLOW_POINT.rows(
        count,
        position=a + (b - a) * weights[:, :1] + (c - a) * weights[:, 1:],
        density=density * (glows[:, :3].clip(0) @ REC709_LUMINANCE),
        normal=front_normals(corners, matrices) * (1 - 2 * sides[:, None]),
        flags=sum(filter(flags.get, flags)),
        glow=glows[:, :3] * glows[:, 3:],
    )


def glow_points(parts: list[Part], maps: Micromaps) -> tuple[np.ndarray, np.ndarray]:
    """The points, and each part's `glow_density`."""
    lights = [number for number, part in enumerate(parts) if is_glowing(part) and part.visibility.diffuse]
    sources = {number: _source(parts[number], maps, number) for number in lights}
    sources = {number: own for number, own in sources.items() if (own.powers * own.values[..., 3]).sum() > 0}
    totals = np.array([own.powers.sum() for own in sources.values()])
    # By the root of their power, so that a vast, bright backdrop leaves some for a small lamp close by.
    counts = np.maximum(np.rint(_POINTS * np.sqrt(totals) / np.sqrt(totals).sum()), _MIN_POINTS_A_PART).astype(int)
    densities = np.zeros(len(parts))
    densities[list(sources)] = counts / counts.sum() / totals
    points = [_points(own, count, densities[i]) for (i, own), count in zip(sources.items(), counts, strict=True)]
    return GLOW_POINT.joined(points), densities
