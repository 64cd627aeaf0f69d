"""Bounces light between surfels: Jacobi iteration over their vertices' links, with the series' tail extrapolated."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

_MAX_SWEEPS = 256
# Sweeps end when the guess at all the rest changes by less than this share, for nearly every surfel.
_TOLERANCE = 0.002
# A closed room that is perfectly white would never stop getting brighter.
_SLOWEST_DECAY = 0.99
# A factor has settled when one sweep changes the tail that it gives by less than this share.
_SETTLED = 0.05


class Vertices(NamedTuple):
    """Points that stand for their surfels."""

    surfels: np.ndarray
    # Times its share of its surfel.
    albedos: np.ndarray
    # What comes from lamps, glowing meshes and the world, as irradiance over pi.
    direct: np.ndarray
    # Rays x vertices: the surfel that each met, and the share of its light that arrives.
    links: np.ndarray
    weights: np.ndarray


def bounced(waves: list[Vertices], count: int, bounces: int, checkpoint: Callable[[int], None]) -> np.ndarray:
    """The radiance that leaves each surfel after up to `bounces` reflections, or with -1 after any number."""
    if not waves:
        return np.zeros((count, 3), np.float32)
    surfels, albedos, direct = (np.concatenate([wave[i] for wave in waves]) for i in range(3))
    links, weights = (np.concatenate([wave[i] for wave in waves], axis=1) for i in (3, 4))
    # A row for each colour, and only the links that carry light.
    gains = (weights * albedos).reshape(-1, 3)
    live = np.flatnonzero(gains.any(axis=1))
    sources, sinks, gains = links.ravel()[live], np.tile(surfels, len(links))[live], np.ascontiguousarray(gains[live].T)
    step = np.array([np.bincount(surfels, own, count) for own in (albedos * direct).T])
    total, guess, uses = step, step, np.bincount(sources, minlength=count)
    ratios = np.zeros_like(step)
    for _ in range(_MAX_SWEEPS if bounces < 0 else bounces - 1):
        checkpoint(0)
        before = step
        step = np.array(
            [np.bincount(sinks, own.take(sources) * gain, count) for own, gain in zip(step, gains, strict=True)]
        )
        total = total + step
        if bounces >= 0:
            guess = total
            continue
        # Each later bounce is weaker by the same factor, so the rest is a geometric series. Each room has its own
        # factor. Until a surfel's has settled, it is held to that of them all.
        decay = (step @ uses / (before @ uses + 1e-30)).clip(0, _SLOWEST_DECAY)[:, None]
        last_ratios, ratios = ratios, step / (before + 1e-30)
        own_decays = ratios.clip(0, _SLOWEST_DECAY)
        decays = np.where(np.abs(ratios - last_ratios) < _SETTLED * (1 - own_decays), own_decays, decay)
        last, guess = guess, total + step * (decays / (1 - decays))
        moving = np.abs(guess - last).sum(axis=0) > 4 * _TOLERANCE * (1 - decay.max()) * np.abs(guess).sum(axis=0)
        if uses @ moving <= 0.01 * uses.sum():
            break
    return guess.T.astype(np.float32)
