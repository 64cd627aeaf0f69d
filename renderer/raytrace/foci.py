"""Finds where bounced light comes from, so that half of the rays can be aimed there (after Rath et al. 2023).

A focus is a sphere that many bright rays pass through, and few others: a small window, a patch of sun, the wall by a
lamp, or a bright part of the sky. Foci only guide rays, so a poor one costs noise and never changes the mean. They are
shared by all sensors, and know nothing of what hides them.
"""

from collections.abc import Iterable

import numpy as np

from ..gpu.layouts import FAR
from ..scene.lights import Portal
from .layouts import MAX_FOCI

_BRIGHT_RAYS, _CENTRES, _PLAIN_SENSORS = 1024, 192, 192
# A candidate's radius, over its distance from the sensor whose ray suggested it.
_SINES = np.array([0.025, 0.05, 0.1, 0.17, 0.28, 0.45], "f4")
# As in shaders/raytrace/foci.glsl: rays find anything wider by themselves.
_MAX_SINE = 0.8
# A focus must be this many times brighter than the mean, have this many rays, and bring this gain in nats.
_MIN_CONTRAST, _MIN_RAYS, _MIN_GAIN = 3.0, 5, 0.02
# All of them together. Below this, the other half of the rays would be missed more.
_MIN_TOTAL_GAIN = 0.1
_SKY_DISTANCE = 1e4


def _centres(origins: np.ndarray, directions: np.ndarray, distances_m: np.ndarray, rng: np.random.Generator) -> tuple:
    """Where rays ended; or where they pass nearest to another, as in a door or a window; or far away."""
    own, other = rng.integers(len(origins), size=(2, _CENTRES))
    if len(escaped := np.flatnonzero(distances_m >= FAR)):
        other = np.where(distances_m[own] < FAR, other, escaped[other % len(escaped)])
    gaps, cosines = origins[other] - origins[own], np.einsum("ij,ij->i", directions[own], directions[other])
    along = np.einsum("ij,ij->i", gaps, directions[own] - directions[other] * cosines[:, None])
    nearest_m = along / np.maximum(1 - cosines**2, 1e-6)
    sky_m = _SKY_DISTANCE * (np.linalg.norm(origins - origins[0], axis=1).max() + 1)
    crosses = (nearest_m > 0) & (nearest_m < distances_m[own]) & ((distances_m[own] >= FAR) | (own % 2 == 0))
    lengths_m = np.where(crosses, nearest_m, np.minimum(distances_m[own], sky_m))
    return origins[own] + directions[own] * lengths_m[:, None], lengths_m


def _sight_lines(centres: np.ndarray, origins: np.ndarray, axes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each centre and origin: the distance, and the cosine with that origin's axis."""
    offsets = (centres[:, None] - origins).astype("f4")
    lengths_m = np.sqrt(np.einsum("cij,cij->ci", offsets, offsets)) + 1e-12
    return lengths_m, np.einsum("cij,ij->ci", offsets, axes) / lengths_m


def find_foci(
    origins: np.ndarray,
    normals: np.ndarray,
    directions: np.ndarray,
    distances_m: np.ndarray,
    brightness: np.ndarray,
    min_total_gain: float = _MIN_TOTAL_GAIN,
) -> np.ndarray:
    """From rays that were not guided. For each focus: its centre and radius, then its contrast."""
    rng, ends, foci = np.random.default_rng(0), np.cumsum(brightness, dtype=float), list[tuple]()
    if not len(ends) or not ends[-1] > 0:
        return np.zeros((0, 5))
    picks = np.searchsorted(ends, (np.arange(_BRIGHT_RAYS) + 0.5) / _BRIGHT_RAYS * ends[-1])
    bright, counts = np.unique(picks, return_counts=True)
    centres, lengths_m = _centres(origins[picks], directions[picks], distances_m[picks], rng)
    radii_m = (lengths_m[:, None] * _SINES).astype("f4")

    apart_m, cosines = _sight_lines(centres, origins[bright], directions[bright])
    sines2 = np.minimum(radii_m[..., None] / apart_m[:, None], 1) ** 2
    passes = (cosines[:, None] > 0) & (1 - cosines[:, None] ** 2 < sines2) & (sines2 < _MAX_SINE**2)
    passes = passes.reshape(-1, len(bright)).astype("f4")
    plain = rng.integers(len(origins), size=_PLAIN_SENSORS)
    apart_m, cosines = _sight_lines(centres, origins[plain], normals[plain])
    sines = np.minimum(radii_m[..., None] / apart_m[:, None], 1)
    # The share of unguided rays that pass through each.
    chances = (sines**2 * np.maximum(cosines[:, None], 0.25 * (sines + cosines[:, None]).clip(0))).mean(
        axis=2
    ).ravel() + 1e-9

    left, total_gain = (counts / _BRIGHT_RAYS).astype("f4"), 0.0
    while len(foci) < MAX_FOCI:
        shares = passes @ left
        trusted = (passes @ (left > 0).astype("f4") >= _MIN_RAYS) & (shares > _MIN_CONTRAST * chances)
        gains = shares * np.log(shares / chances + 1e-30) * trusted
        if gains[best := int(gains.argmax())] < _MIN_GAIN:
            break
        foci.append((*centres[best // len(_SINES)], radii_m.flat[best], shares[best] / chances[best]))
        left, total_gain = left * (1 - passes[best]), total_gain + gains[best]
    return np.array(foci * bool(total_gain > min_total_gain)).reshape(-1, 5)


def with_portals(foci: np.ndarray, portals: Iterable[Portal], origins: np.ndarray) -> np.ndarray:
    """Those that look largest from the origins come first. They are taken to give half of the light."""
    spheres = np.array([(*portal.centre, portal.radius_m) for portal in portals]).reshape(-1, 4)
    if not (len(spheres) and len(origins)):
        return foci
    some = origins[:: len(origins) // _PLAIN_SENSORS + 1]
    sines = spheres[:, 3:] / (np.linalg.norm(spheres[:, None, :3] - some, axis=2) + 1e-12)
    chances = 0.25 * np.minimum(sines**2, 1).mean(axis=1) + 1e-12
    kept = np.argsort(-chances, kind="stable")[: MAX_FOCI // 2]
    return np.vstack([np.column_stack([spheres[kept], np.full(len(kept), 0.5 / chances[kept].sum())]), foci])[:MAX_FOCI]
