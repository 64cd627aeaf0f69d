"""Takes the noise out of the light on patches, by letting it flow between neighbours.

Indirect light can change only as fast as the surfaces that it comes from are near (Ward et al. 1988), so it flows
freely across an open ceiling and hardly at all in a corner. Neighbours lie in one plane, and see each other's hubs.
"""

import numpy as np

from .patches import Patches
from .tracer import Tracer

_STEPS, _FASTEST_FLOW = 16, 0.22
# The blur's deviation, over the harmonic mean of the distances that rays went.
_BLUR_SHARE = 0.22


def _neighbours(tracer: Tracer, found: Patches, among: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Pairs of places in `among`."""
    cells, kinds = found.keys[among].astype(np.int64).T
    order = np.argsort(keys := kinds << 32 | cells, kind="stable")
    firsts, seconds, axes = [], [], kinds % 6 // 2
    for along in (1, 2):
        # A slope may step a cell up or down.
        for rise in (-1, 0, 1):
            wanted = keys + (1 << 10 * ((axes + along) % 3)) + rise * (1 << 10 * axes)
            starts, ends = (np.searchsorted(keys[order], wanted, side=side) for side in ("left", "right"))
            for extra in (0, 1):
                firsts.append(np.flatnonzero(starts + extra < ends))
                seconds.append(order[starts[firsts[-1]] + extra])
    a, b = np.concatenate(firsts), np.concatenate(seconds)
    middles, normals = found.middles[among, :3], found.normals[among]
    level = np.abs(np.einsum("ij,ij->i", middles[a] - middles[b], normals[a])) < 0.2 * found.cells_m[among[a]]
    alike = level & (np.einsum("ij,ij->i", normals[a], normals[b]) > 0.97)
    a, b = a[alike], b[alike]
    clear = tracer.are_clear(found.hubs[among[a]], found.hubs[among[b]])
    return a[clear], b[clear]


def smoothed(tracer: Tracer, found: Patches, among: np.ndarray, values: np.ndarray, nearness: np.ndarray) -> np.ndarray:
    """`values` and `nearness`, the mean of one over a ray's length, are for the patches numbered in `among`."""
    a, b = _neighbours(tracer, found, among)
    blur_cells = _BLUR_SHARE / (np.maximum(nearness[a], nearness[b]) * found.cells_m[among[a]] + 1e-6)
    crowds = np.bincount(np.concatenate([a, b]), minlength=len(among))
    flows = np.minimum(
        blur_cells**2 / (2 * _STEPS), _FASTEST_FLOW * 4 / np.maximum(np.maximum(crowds[a], crowds[b]), 4)
    )
    channels = np.array(values.T, float)
    for channel in channels:
        for _ in range(_STEPS):
            moved = (channel[b] - channel[a]) * flows
            channel += np.bincount(a, moved, len(among)) - np.bincount(b, moved, len(among))
    return channels.T
