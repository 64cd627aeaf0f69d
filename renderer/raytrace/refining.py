"""Gathers again for the surfels that have few vertices. In a picture, their noise would blotch corners and metal."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .bounces import Vertices
from .gather import Gathered
from .links import LINK_RAYS

# A surfel that has had at most half of these rays gets about that many more: the most that all of them can have.
REFINING_RAYS = 32, 16, 8


class Refinement(NamedTuple):
    surfels: np.ndarray
    # Of the light that leaves each.
    changes: np.ndarray


def refinement(
    vertices: Vertices,
    sensors: np.ndarray,
    lamp_light: np.ndarray,
    radiances: np.ndarray,
    gather: Callable[[np.ndarray, int], Gathered],
    max_rays: float,
) -> Refinement:
    """`sensors` are the vertices' texels, some of which `gather` is given with its number of passes."""
    counts, on_surfaces = np.bincount(vertices.surfels)[vertices.surfels], sensors[:, 1, :3].any(axis=1)
    for rays in REFINING_RAYS:
        few = np.flatnonzero(on_surfaces & (counts * LINK_RAYS <= rays // 2))
        if 0 < rays * (1 / counts[few]).sum() <= max_rays:
            break
    else:
        return Refinement(counts[:0], radiances[:0])
    # Those with the most passes come first, so that later passes are short.
    few = few[np.argsort(counts[few], kind="stable")]
    texels, shares = sensors[few], np.exp2(-np.ceil(np.log2(counts[few])))
    texels[:, 3, 3] = shares
    found, linked = gather(texels, rays), (radiances[vertices.links[:, few]] * vertices.weights[:, few]).sum(axis=0)
    old = vertices.direct[few] - lamp_light[few] + linked
    new_share = found.known * shares / (shares + LINK_RAYS / rays)
    return Refinement(vertices.surfels[few], vertices.albedos[few] * (found.total - old) * new_share[:, None])
