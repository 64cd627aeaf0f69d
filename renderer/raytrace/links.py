"""The rays that seed the radiance cache, and how those of its vertices become links between surfels."""

from typing import NamedTuple

import numpy as np

from ..gpu.layouts import FAR, NONE
from .bounces import Vertices
from .gather import Wave
from .grouping import cell_numbers
from .lists import read_list
from .surfels import hit_points
from .tracer import Hits, hits_of

# For each vertex.
LINK_RAYS = 4
# Of those, the share that may count as finding the vertex's own surfel.
_MAX_LOOP_SHARE = 0.5
# The side of the cells whose sensors count as one place, in those sensors' finest surfels.
_PLACE_CELLS = 12


class SeedRays(NamedTuple):
    """Traced rays. Each array has a row for each."""

    sensors: np.ndarray
    directions: np.ndarray
    weights: np.ndarray
    # For each steradian, under the sensor's lobe: the least along the ray's path.
    densities: np.ndarray
    # Multiplied by the colours of what the ray passed.
    tinted: np.ndarray
    hits: Hits
    # As `Surfels` takes them.
    points: np.ndarray


class KeptHits(NamedTuple):
    """The hits that become vertices."""

    rays: np.ndarray
    # Of its surfel; and the flow of rays that it stands for.
    shares: np.ndarray
    flows: np.ndarray


def kept_hits(
    surfels: np.ndarray, fresh: np.ndarray, weights: np.ndarray, flows: np.ndarray, budget: float
) -> KeptHits:
    """Chooses among the `fresh` rays, which are in no order. The other arrays have an entry for every ray.

    A surfel's hits are stratified by weight. Those aimed at a focus are many, light and bright, and the surfel's light
    would otherwise hang on how many of the few heavy ones were kept.
    """
    classes = np.floor(np.log2(3 * weights[fresh] + 1e-9) / 3).clip(-3, 0).astype(np.int64)
    order = np.argsort(keys := 4 * surfels[fresh].astype(np.int64) + classes, kind="stable")
    fresh, strata = fresh[order], np.cumsum(np.diff(keys[order], prepend=keys[order[0]]) > 0)
    counts, totals, own = np.bincount(strata), np.bincount(strata, flows[fresh]), weights[fresh] + 1e-9
    quotas = np.ceil(totals * budget).clip(1, counts)
    kept = np.arange(len(fresh)) - (np.cumsum(counts) - counts)[strata] < quotas[strata]
    stands_for = (own * (np.bincount(strata, own) / np.bincount(strata, own * kept))[strata])[kept]
    shares = stands_for / np.bincount(surfels[fresh], own)[surfels[fresh[kept]]]
    return KeptHits(fresh[kept], shares, (totals / quotas)[strata[kept]])


def read_rays(waves: list[list[np.ndarray]], sensors: np.ndarray) -> SeedRays:
    directions, weights, tints, *texels = (np.concatenate(own) for own in zip(*waves, strict=True))
    sensors, hits = np.tile(sensors[:, :2], (len(waves), 1, 1)), hits_of(*texels)
    points = hit_points(hits, sensors[:, 0, 3], tints[:, 3], sensors[:, 1, 3])
    # On so few links, the Fresnel term of each one's direction would be mostly noise.
    factors = np.where(hits.distances[:, None] < FAR, weights[:, 3:] > 0, weights[:, 3:])
    return SeedRays(
        sensors,
        directions[:, :3],
        weights[:, 0],
        weights[:, 1],
        tints[:, :3] * weights[:, :1] * factors,
        hits,
        points,
    )


def read_wave(wave: Wave, count: int) -> list[np.ndarray]:
    names = "ray_direction", "ray_weight", "hit_tint", "hit_ids", "hit_place", "hit_normal"
    return [read_list(wave.inputs.get(name, wave.hit_ids), count) for name in names]


def relative_brightness(brightness: list[np.ndarray], waves: list[SeedRays]) -> list[np.ndarray]:
    """Over the mean for the rays from the same place, unless that is much darker than the first wave's sensors are."""
    floor, relative = 0.1 * float(brightness[0].mean()) + 1e-30, []
    for own, rays in zip(brightness, waves, strict=True):
        sizes_m = _PLACE_CELLS * rays.sensors[:, 0, 3]
        places = cell_numbers(rays.sensors[:, 0, :3], sizes_m, 1.5 * rays.sensors[:, 1, :3], 0.5)
        # A place with few rays is taken to be like the rest.
        means = (np.bincount(places, own) + 8 * own.mean()) / (np.bincount(places) + 8)
        relative.append(own / np.maximum(means[places], floor))
    return relative


def link_gains(rays: SeedRays) -> np.ndarray:
    """The share of each ray's light that its vertex gets. Shares of more than 1 in all could feed a loop without end.

    The rays of most weight make up the difference. To scale all would favour the bright ones that were aimed at foci.
    """
    weights = rays.weights.reshape(LINK_RAYS, -1) / LINK_RAYS
    heavy = (weights / (weights.max(axis=0) + 1e-20)) ** 4
    shares = (weights + (1 - weights.sum(axis=0)) * heavy / (heavy.sum(axis=0) + 1e-20)).clip(0)
    shares /= np.maximum(shares.sum(axis=0), 1)
    return rays.tinted * (shares.ravel() / (rays.weights + 1e-20))[:, None]


def linked(vertices: Vertices, rays: SeedRays, numbers: np.ndarray, media_bounces: bool) -> Vertices:
    """A ray that strays is taken to find the light of its own surfel or, if all do, of its vertex's source."""
    links, hit = numbers.reshape(LINK_RAYS, -1), (rays.hits.distances < FAR).reshape(LINK_RAYS, -1)
    counts = hit.ravel() & (media_bounces or rays.sensors[:, 1, :3].any(axis=1))
    weights = (link_gains(rays) * counts[:, None]).reshape(LINK_RAYS, -1, 3)
    loops = (links == NONE) | (links == vertices.surfels)
    links = np.where(loops, np.where((loops & hit).all(axis=0), vertices.links, vertices.surfels), links)
    # A pale surfel whose few rays all came back to it would feed on itself. Its other rays take over the excess.
    loops, sizes = links == vertices.surfels, weights.max(axis=2)
    looped, others = (sizes * loops).sum(axis=0), (sizes * ~loops).sum(axis=0)
    # With none to do so, the excess is dropped only if no ray got away either.
    excess = (looped - _MAX_LOOP_SHARE).clip(0) * ((others > 0) | (looped > 0.99))
    factors = np.where(loops, 1 - excess / (looped + 1e-20), 1 + excess / (others + 1e-3))
    return vertices._replace(links=links, weights=weights * factors[..., None])
