"""Joins charts by position and normal, whichever objects they belong to, and stitches the light across the joins.

A texel at a chart's rim looks one step beyond it, in a spatial hash of all texels, for a surface that goes on there.
That finds seams within a mesh, and pieces that touch, overlap or are mirrored. It misses a piece that has over four
times as many texels a metre, or under a quarter.
"""

import numpy as np

from .finding import TexelFinder
from .texels import STEPS_PX, Texels, dots

_STITCHES = 3


def join(texels: Texels, finder: TexelFinder) -> tuple[np.ndarray, np.ndarray]:
    """Fills in the `neighbours` beyond rims. Returns those pairs of texels."""
    steps, rims = np.nonzero(texels.neighbours == np.arange(len(texels)))
    ways = texels.jacobians.reshape(-1, 3).take(2 * texels.owners[rims] + steps // 2, axis=0)
    points = texels.positions.take(rims, axis=0) + ways * (0.6 * STEPS_PX.sum(axis=1)).astype("f4")[steps, None]
    levels = [texels.levels[rims] + change for change in (0, 1, -1, 2, -2)]
    found = finder.nearest(points, texels.normals.take(rims, axis=0), levels, rims)
    linked = np.flatnonzero((found >= 0) & (texels.covered[rims] == texels.covered[found]))
    linked = linked[texels.are_clear(rims[linked], found[linked], across_charts=True)]
    texels.neighbours[steps[linked], rims[linked]] = found[linked]
    return rims[linked], found[linked]


class Stitches:
    """For each pair of texels, a point of the join as each chart's filter reads it."""

    def __init__(self, texels: Texels, pairs: tuple[np.ndarray, np.ndarray], sources: np.ndarray) -> None:
        """`sources` gives the texel that each place of the pages shows."""
        rims, others = pairs
        places_px, points = self._nearest_places(texels, others, texels.positions.take(rims, axis=0))
        own_places_px, own_points = self._nearest_places(texels, rims, points)
        (taps, weights), (own_taps, own_weights) = (
            self._taps(texels, sources, *own) for own in ((others, places_px), (rims, own_places_px))
        )
        gaps = points - own_points
        kept = (dots(gaps, gaps) < np.square(0.5 * texels.widths_m[rims])) & (np.vstack([taps, own_taps]) >= 0).all(
            axis=0
        )
        self._taps_of = np.vstack([taps, own_taps])[:, kept]
        self._weights = np.vstack([weights, -own_weights])[:, kept]
        self._rims, self._others = rims[kept], others[kept]
        # Where the texels differ in size, the finer follow the coarser.
        widths_m = np.square(texels.widths_m[self._others]), np.square(texels.widths_m[self._rims])
        self._eases = widths_m[0] / sum(widths_m) / np.bincount(self._rims)[self._rims].astype("f4")

    @staticmethod
    def _nearest_places(texels: Texels, near: np.ndarray, points: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """In the charts of the texels `near`, taken to be flat: the places nearest the points, and their points."""
        owners, origins = texels.owners[near], texels.positions.take(near, axis=0)
        ways, rects = texels.jacobians.take(owners, axis=0), texels.triangles.rects_px.take(owners, axis=0)
        steps_px = np.einsum("ijk,ik->ij", ways, points - origins) / (np.einsum("ijk,ijk->ij", ways, ways) + 1e-20)
        own_px = texels.places_px.take(near, axis=0)
        places_px = (own_px + steps_px.clip(-1, 1)).clip(rects[:, :2], rects[:, :2] + rects[:, 2:] - 1).astype("f4")
        return places_px, origins + np.einsum("ijk,ij->ik", ways, places_px - own_px)

    @staticmethod
    def _taps(
        texels: Texels, sources: np.ndarray, near: np.ndarray, places_px: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        low, strides = np.floor(places_px), texels.strides[near]
        (x, y), slots = (places_px - low).T, texels.slots(texels.owners[near], low.astype(int))
        taps = sources[np.array([slots, slots + 1, slots + strides, slots + strides + 1])]
        return taps, np.array([(1 - x) * (1 - y), x * (1 - y), (1 - x) * y, x * y])

    def close(self, values: np.ndarray, buried: np.ndarray) -> None:
        """Nudges the rims until filtering gives the same on both sides. `values` has a row for each channel."""
        eases = self._eases * ~(buried[self._rims] | buried[self._others])
        rims, owners = np.unique(self._rims, return_inverse=True)
        for channel in values:
            # Light may be moved about, but none is made where a side of the join has none.
            own = channel[rims]
            low, high = np.where(channel.min() < 0, -np.inf, own / 2), np.where(channel.min() < 0, np.inf, own * 2)
            for _ in range(_STITCHES):
                gaps = np.einsum("ij,ij->j", channel.take(self._taps_of), self._weights)
                channel[rims] = (channel[rims] + np.bincount(owners, gaps * eases, len(rims))).clip(low, high)
