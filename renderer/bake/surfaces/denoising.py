"""Takes the noise out of values on texels, with a pyramid of ever larger patches of surface.

A patch is texels that can reach each other, face one way and lie in one cell of the world, whatever charts they are in.
From the top down, each level's detail is kept as far as it stands out from its noise (Wiener's filter). So an open
ceiling is blurred widely, a corner or a shadow's edge hardly at all, and nothing crosses a wall.

Values have a row for each channel. The first is the brightness, by which all are filtered.
"""

from typing import NamedTuple

import numpy as np

from ...scene.geometry import islands
from .finding import cell_keys
from .texels import Texels, dots

_LEVELS, _MAX_NEIGHBOURS = 6, 5
# What a node takes from all its neighbours in one step of smoothing.
_FLOW = 0.68
# The detail that light is expected to have, as a share of itself: for each patch's width over the harmonic mean of the
# distances to what lights it (Ward et al. 1988), and for each radian that its normals differ by.
_DETAIL_BY_NEARNESS, _DETAIL_BY_BEND = 0.24, 0.15
# Other detail is believed where its energy is this many times that of the noise. An edge shows at every level and a
# stray bright ray does not, so it takes the second factor where the level above had none.
_SIGNIFICANT, _SIGNIFICANT_ALONE = 2.5, 9.0
# Neighbours' rays are stratified together, so a patch's variance falls with its size to this power.
_STRATIFIED = 1.1
# The variance of indirect light is pooled over patches of at least this level.
_POOLED_LEVEL = 4


class _Level(NamedTuple):
    # A row for each neighbour of each node. Those that a node lacks have no weight.
    neighbours: np.ndarray
    weights: np.ndarray
    own_weights: np.ndarray
    # In texels.
    sizes: np.ndarray
    widths_m: np.ndarray
    bends_rad: np.ndarray

    def smoothed(self, values: np.ndarray) -> np.ndarray:
        result = values * self.own_weights
        for others, weights in zip(self.neighbours, self.weights, strict=True):
            taken = values.take(others, axis=-1)
            taken *= weights
            result += taken
        return result

    @property
    def noise_left(self) -> np.ndarray:
        """The share of a variance that one smoothing leaves."""
        return np.square(self.own_weights) + np.einsum("ij,ij->j", self.weights, self.weights)


def _sums(parents: np.ndarray, values: np.ndarray) -> np.ndarray:
    return np.array([np.bincount(parents, channel) for channel in values], np.float32)


def _level(
    neighbours: np.ndarray, shares: np.ndarray, normals: np.ndarray, sizes: np.ndarray, widths_m: np.ndarray
) -> _Level:
    """`shares` are of a node's rim. `normals` are the means of unit vectors."""
    lengths = np.sqrt(dots(normals, normals)) + np.float32(1e-9)
    units = normals / lengths[:, None]
    cosines = np.array([dots(units, units.take(others, axis=0)) for others in neighbours])
    weights = (_FLOW * shares * ((cosines - 0.7) / 0.3).clip(0, 1) ** 2).astype(np.float32)
    bends = np.sqrt(2 * (1 - lengths).clip(0) + 2 * (weights * (1 - cosines).clip(0)).sum(axis=0))
    return _Level(neighbours, weights, 1 - weights.sum(axis=0), sizes, widths_m, bends)


def _strongest(pairs: np.ndarray, lengths: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """For each node: the neighbours with which it has the longest borders, and those lengths."""
    order = np.argsort(pairs[0] + 1 / (1 + lengths), kind="stable")
    (nodes, others), lengths = pairs[:, order], lengths[order]
    degrees = np.bincount(nodes, minlength=count)
    ranks = np.arange(len(nodes)) - (np.cumsum(degrees) - degrees)[nodes]
    kept = ranks < _MAX_NEIGHBOURS
    neighbours = np.tile(np.arange(count, dtype=np.int32), (_MAX_NEIGHBOURS, 1))
    borders = np.zeros(neighbours.shape, np.float32)
    neighbours[ranks[kept], nodes[kept]], borders[ranks[kept], nodes[kept]] = others[kept], lengths[kept]
    return neighbours, borders


class Pyramid:
    def __init__(self, texels: Texels) -> None:
        count, positions, normals = len(texels), texels.positions, texels.normals
        linked, sizes = texels.neighbours != np.arange(count), np.ones(count, np.float32)
        self._levels = [_level(texels.neighbours, linked / np.float32(4), normals, sizes, texels.widths_m)]
        # For each level but the last, each node's patch in the next.
        self._parents: list[np.ndarray] = []
        # A link within a chart is there from both ends, and one across a join perhaps only from one.
        steps, nodes = np.nonzero(linked)
        others = texels.neighbours[steps, nodes]
        once = (nodes < others) | (texels.neighbours[steps ^ 1, others] != nodes)
        a, b, lengths, levels = nodes[once], others[once], np.ones(once.sum()), texels.levels
        for height in range(1, _LEVELS):
            cells_m = np.exp2(levels + height, dtype="f4") * texels.unit_m
            facings = np.rint(normals * 1.6 + 0.03).astype(int) @ (1, 5, 25)
            keys = cell_keys(positions, cells_m, 0.37 / 2**height, 128 * levels + facings)
            within = keys[a] == keys[b]
            roots = islands(np.column_stack([a[within], b[within]]), count)
            leaders = roots == np.arange(count)
            parents, count = (np.cumsum(leaders) - 1)[roots], int(leaders.sum())
            self._parents.append(parents)
            # The grids are nested, so any of its points will do.
            positions, levels = positions[leaders], levels[leaders]
            sizes, *sums = _sums(parents, np.vstack([sizes, normals.T * sizes]))
            normals = np.ascontiguousarray((sums / sizes).T)
            a, b = parents[a], parents[b]
            names, which = np.unique((np.minimum(a, b) * count + np.maximum(a, b))[a != b], return_inverse=True)
            (a, b), lengths = np.divmod(names, count), np.bincount(which, lengths[a != b])
            neighbours, borders = _strongest(np.array([np.append(a, b), np.append(b, a)]), np.tile(lengths, 2), count)
            shares = borders / np.maximum(borders.sum(axis=0), 4 * np.sqrt(sizes))
            self._levels.append(_level(neighbours, shares, normals, sizes, cells_m[leaders]))
        self.islands = islands(np.column_stack([a, b]), count)
        for parents in reversed(self._parents):
            self.islands = self.islands[parents]

    def smoothed(self, values: np.ndarray) -> np.ndarray:
        """By about half a texel."""
        return self._levels[0].smoothed(values)

    def on_islands(self, values: np.ndarray) -> np.ndarray:
        """For each texel, the mean over all that it can reach."""
        return (np.bincount(self.islands, values) / np.bincount(self.islands).clip(1))[self.islands]

    def on_patches(self, values: np.ndarray, texels: np.ndarray, height: int) -> np.ndarray:
        """For each of some texels, the sum of their values over its patch of that level."""
        for parents in self._parents[:height]:
            texels = parents[texels]
        return _sums(texels, values)[:, texels]

    def around(self, values: np.ndarray, height: int) -> np.ndarray:
        """For each texel, the mean over its patch of that level and those around that."""
        level = self._levels[height]
        values = level.smoothed(level.smoothed(self._means(values[None])[height][0]))
        for parents in reversed(self._parents[:height]):
            values = values[parents]
        return values

    def variances(self, brightness: np.ndarray) -> np.ndarray:
        """Of each texel, by how it differs from its neighbours. One that has none gets its own square."""
        level = self._levels[0]
        gains = level.noise_left + 1 - 2 * level.own_weights
        squares = np.square(brightness - level.smoothed(brightness))
        return np.where(gains > 0.01, squares / np.maximum(gains, 0.01), np.square(brightness) / 16)

    def denoised(
        self, values: np.ndarray, variances: np.ndarray, nearness: np.ndarray | None = None, finest: int = 0
    ) -> tuple[np.ndarray, np.ndarray]:
        """And the squared error that is left in each texel's brightness. Levels below `finest` add no detail.

        With `nearness`, the mean of one over the length of a texel's rays, the values are indirect light. Without, they
        may have sharp edges, and stay as they are where they have no variance.
        """
        extras = np.array([variances, np.zeros_like(variances) if nearness is None else nearness], np.float32)
        means, extra_means = self._means(values), self._means(extras)
        estimate = np.zeros(0)
        for height, level in reversed([*enumerate(self._levels)]):
            own, (noise, near) = means[height], extra_means[height]
            if height < _LEVELS - 1:
                estimate = level.smoothed(level.smoothed(estimate.take(self._parents[height], axis=1)))
            if height < finest:
                continue
            noise = level.smoothed(noise)
            if nearness is not None:
                # A few rays may agree by chance, and those of a larger patch seldom do.
                pooled = self._from_above(extra_means, height)
                if height < _LEVELS - 1:
                    # A dim corner of a bright patch has less noise than that, and keeps its shade.
                    levels, around = np.maximum(level.smoothed(own[0]), estimate[0]), self._from_above(means, height)
                    pooled *= np.square(np.minimum(levels, around) / (around + np.float32(1e-30)))
                noise = np.maximum(noise, pooled)
            noise = noise / level.sizes**_STRATIFIED * level.noise_left
            smooth = level.smoothed(own)
            if height == _LEVELS - 1:
                # The last two rows are the squared error, and how far the level's detail stood out.
                estimate = np.vstack([smooth, noise, np.ones_like(noise)])
                continue
            energy = level.smoothed(level.smoothed(np.square(smooth[0] - estimate[0])))
            expected = (
                _DETAIL_BY_NEARNESS * np.minimum(level.widths_m * level.smoothed(near), 3)
                + _DETAIL_BY_BEND * level.bends_rad
            )
            found = energy - (_SIGNIFICANT_ALONE + (_SIGNIFICANT - _SIGNIFICANT_ALONE) * estimate[-1]) * noise
            signal = np.maximum(found, np.square(expected * estimate[0]))
            if nearness is None and not height:
                # Each texel's own value is sharper than the smoothed one, and is kept where it is sure enough.
                detail = level.smoothed(np.square(own[0] - smooth[0]))
                smooth += (own - smooth) * _wiener(
                    np.maximum(detail - noise / level.noise_left, 0), noise / level.noise_left
                )
            trust = _wiener(signal, noise)
            estimate[:-2] += (smooth - estimate[:-2]) * trust
            estimate[-2] = trust * noise + (1 - trust) * estimate[-2]
            estimate[-1] = _wiener(found.clip(0), 4 * noise)
        return estimate[:-2], estimate[-2]

    def _means(self, values: np.ndarray) -> list[np.ndarray]:
        means = [values.astype(np.float32, copy=False)]
        for parents, below, above in zip(self._parents, self._levels, self._levels[1:], strict=False):
            means.append(_sums(parents, means[-1] * below.sizes) / above.sizes)
        return means

    def _from_above(self, means: list[np.ndarray], height: int) -> np.ndarray:
        top = min(max(height + 2, _POOLED_LEVEL), _LEVELS - 1)
        values = self._levels[top].smoothed(means[top][0])
        for parents in reversed(self._parents[height:top]):
            values = values[parents]
        return values


def _wiener(signal: np.ndarray, noise: np.ndarray) -> np.ndarray:
    """All is trusted where there is no noise."""
    return 1 - noise / (signal + noise + np.float32(1e-36))
