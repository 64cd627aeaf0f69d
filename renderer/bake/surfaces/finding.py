"""Finds the texel at a point of a surface, by a spatial hash with cells about as large as the texels."""

import numpy as np

from ...scene.transforms import normalized
from .texels import Texels, dots

_PRIMES = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64).view(np.int64)
# Two grids, as a cell's border may part a point from its texel: the shift in cells, and the bias of the normal.
_GRIDS = ((0.37, 0.0), (0.87, 0.25))
_CELL_TEXELS, _CANDIDATES = 1.5, 4
_MIN_COSINE = 0.8


def cell_keys(positions: np.ndarray, cells_m: np.ndarray, shift: float, kinds: np.ndarray) -> np.ndarray:
    """Hashes that are the same for points of one kind in one cell."""
    return np.floor(positions / cells_m[:, None] + np.float32(shift)).astype(np.int64) @ _PRIMES + kinds


def _facings(normals: np.ndarray, bias: float) -> np.ndarray:
    """The nearest of the six axes."""
    axes = (np.abs(normals) * np.array([1, 1.013 + bias, 1.029 + 2 * bias], np.float32)).argmax(axis=1)
    return 2 * axes + (normals[np.arange(len(axes)), axes] < 0)


class TexelFinder:
    def __init__(self, texels: Texels) -> None:
        self._texels, self._tables = texels, []
        self._levels = np.flatnonzero(np.bincount(texels.levels - texels.levels.min())) + texels.levels.min()
        for shift, bias in _GRIDS:
            keys = self._keys(texels.positions, _facings(texels.normals, bias), texels.levels, shift)
            keys = keys[order := np.argsort(keys, kind="stable")]
            starts = np.flatnonzero(np.append(True, keys[1:] != keys[:-1]))
            self._tables.append((keys[starts], starts, np.diff(starts, append=len(keys)), order))

    def nearest(
        self, points: np.ndarray, normals: np.ndarray, levels: list[np.ndarray], rims: np.ndarray | None = None
    ) -> np.ndarray:
        """For each point a texel or -1, of the first of its `levels` that has one.

        If the points lie beyond the texels `rims`, those and their neighbours in the chart do not count.
        """
        found = np.full(len(points), -1)
        for (shift, bias), (keys, starts, counts, order) in zip(_GRIDS, self._tables, strict=True):
            facings = _facings(normals, bias)
            for own in levels:
                asking = np.flatnonzero((found < 0) & np.isin(own, self._levels))
                wanted = self._keys(points.take(asking, axis=0), facings[asking], own[asking], shift)
                cells = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
                asking, cells = asking[hit := keys[cells] == wanted], cells[hit]
                least = np.full(len(asking), np.inf, np.float32)
                for k in range(_CANDIDATES):
                    some = np.flatnonzero(counts[cells] > k)
                    ranks = k * np.maximum(counts[cells[some]], _CANDIDATES) // _CANDIDATES
                    who, texels = asking[some], order[starts[cells[some]] + ranks]
                    squares = self._squares(points.take(who, axis=0), normals.take(who, axis=0), texels)
                    better = np.flatnonzero(squares < least[some])
                    if rims is not None:
                        better = better[self._are_apart(rims[who[better]], texels[better])]
                    found[who[better]], least[some[better]] = texels[better], squares[better]
        return found

    def at(self, points: np.ndarray, normals: np.ndarray) -> np.ndarray:
        """For each point just off a surface, a texel that it can see, or -1."""
        found = self._seen_near(points, normals, points)
        # In a corner, the nearest texel may lie within the other wall.
        lost = np.flatnonzero(found < 0)
        across = normalized(np.cross(normals[lost], np.eye(3, dtype="f4")[np.abs(normals[lost]).argmin(axis=1)]))
        along = np.cross(normals[lost], across)
        for step in (across + along, -across - along, across - along, along - across):
            some = lost[left := found[lost] < 0]
            found[some] = self._seen_near(points[some], normals[some], points[some] + step[left] * self._texels.unit_m)
        return found

    def _seen_near(self, points: np.ndarray, normals: np.ndarray, spots: np.ndarray) -> np.ndarray:
        found = self.nearest(spots, normals, [np.full(len(points), level) for level in self._levels])
        if len(some := np.flatnonzero(found >= 0)):
            found[some[~self._texels.are_seen(found[some], points[some], normals[some], across_charts=True)]] = -1
        return found

    def _keys(self, points: np.ndarray, facings: np.ndarray, levels: np.ndarray, shift: float) -> np.ndarray:
        cells_m = _CELL_TEXELS * self._texels.unit_m * np.exp2(levels, dtype="f4")
        return cell_keys(points, cells_m, shift, 8 * levels + facings)

    def _squares(self, points: np.ndarray, normals: np.ndarray, others: np.ndarray) -> np.ndarray:
        """Of the distances to those texels; or infinite, unless they lie close by on the points' own surfaces."""
        offsets, widths_m = self._texels.positions.take(others, axis=0) - points, self._texels.widths_m[others]
        squares = dots(offsets, offsets)
        close = (squares < np.square(1.5 * widths_m)) & (np.abs(dots(offsets, normals)) < 0.5 * widths_m)
        alike = dots(normals, self._texels.normals.take(others, axis=0)) > _MIN_COSINE
        return np.where(close & alike, squares, np.inf)

    def _are_apart(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        texels = self._texels
        rows, columns = np.divmod(
            texels.own_slots[b] - texels.own_slots[a] + 2 * texels.strides[a] + 2, texels.strides[a]
        )
        return (rows < 0) | (rows > 4) | (columns > 4) | (texels.charts[a] != texels.charts[b])
