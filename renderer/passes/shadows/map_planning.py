"""Decides, from the surfaces in the picture, how fine each lamp's shadow maps must be.

Every lamp has maps that show all that it lights. The most important lamps get finer ones on top, fitted to where
the picture needs them: a sun's cascades, or a close-up of a small thing far from its lamp. Sizes and windows are
rounded coarsely, so that they depend on the camera alone and yet rarely change as it moves.
"""

import math
from typing import NamedTuple

import numpy as np

from ...gpu.layouts import SUN
from ...gpu.light_table import LightTable
from ...photometry.units import LUMENS_PER_WATT
from ...scene.settings import Preset
from ..light_tiles import Receivers
from .projectors import FACE_FRAMES, Projector, Window

MIN_MAP_PX = 32
MAX_FOCUSED_LIGHTS = 14
_MIN_WANTED_PX = 128
_MAX_LIGHT_RECEIVER_PAIRS = 200_000
# Shadows of a lamp with a size need no texel finer than this share of its radius.
_FINEST_USEFUL_SHARE = 0.06
# A finer map must halve the texels under this share of the picture, or do as much good; more, for a minor lamp.
_MIN_GAIN = 0.02
# A map that is drawn anyway closes in on its receivers, until its texels are this share of the finest that they want.
_FINEST_SHARE = 0.25
_CANDIDATE_SHARES = np.array([1.0, 0.8, 0.6, 0.4, 0.25, 0.12, 0.05])


class Needs(NamedTuple):
    """For each light."""

    wanted_px: np.ndarray
    # Its radius, as what it lights sees it.
    sizes_rad: np.ndarray
    # Its share of the light in the picture, with shadows ignored.
    shares: np.ndarray
    # Light numbers, most important first.
    focused: list[int]
    # Not for each light: what the local lamps put on a typical surface in the picture, in pixel values.
    typical_irradiance: float


def map_needs(table: LightTable, projectors: list[Projector | None], receivers: Receivers, preset: Preset) -> Needs:
    rows = table.rows
    faces, half_size, radius = (
        np.array([(len(p.faces), p.window.half_size, p.radius) if p else (0, 1, 0) for p in projectors])
        .reshape(-1, 3)
        .T
    )
    suns = rows["kind"] == SUN
    stride = max(len(receivers.positions) * len(rows) // _MAX_LIGHT_RECEIVER_PAIRS, 1) | 1
    centre = receivers.box[0]
    points, lamps = (receivers.positions[::stride] - centre).astype("f4"), (rows["position"] - centre).astype("f4")
    squares = (lamps**2).sum(axis=1)[:, None] - 2 * lamps @ points.T + (points**2).sum(axis=1)
    distances_m = np.sqrt(np.maximum(squares, 1e-6))
    along_m = (lamps * rows["z"]).sum(axis=1)[:, None] - rows["z"] @ points.T
    lit = (along_m >= distances_m * (rows["bound_cos"][:, None] - 1e-3)) & (distances_m < table.ranges_m[:, None])
    weights = lit / (distances_m**2 + rows["radius"][:, None] ** 2)
    # Each receiver has one vote, shared among the lamps by how much they light it.
    local = (table.brightness * ~suns / LUMENS_PER_WATT) @ weights
    weights[suns] = 1
    weights *= (table.brightness / table.brightness.max(initial=1e-30)).astype("f4")[:, None]
    weights /= weights.sum(axis=0) + 1e-30
    importance = weights.sum(axis=1)
    weighted_m = weights * distances_m
    throw_m = weighted_m.sum(axis=1) / (importance + 1e-30) + 1e-9

    texels_per_tangent = (
        weighted_m @ (1 / receivers.footprints_m[::stride]) / (importance + 1e-30) / preset.shadow_texel_px
    )
    useful = throw_m / (radius * _FINEST_USEFUL_SHARE + 1e-12)
    wanted_px = np.clip(2 * half_size * np.minimum(texels_per_tangent, useful), _MIN_WANTED_PX, 1 << 16)
    wanted_px = np.where(suns, 1 << 16, 2 ** np.ceil(np.log2(wanted_px))).astype(int)

    ranked = np.argsort(-importance * (faces > 0), kind="stable")[:MAX_FOCUSED_LIGHTS]
    focused = [i for i in ranked.tolist() if faces[i] and importance[i] > 0]
    sizes_rad = radius / np.where(suns, 1, throw_m)
    typical = float(np.median(local[local > 0])) if local.any() else 0.0
    return Needs(wanted_px, sizes_rad, importance / max(len(points), 1), focused, typical)


def fitted_sizes_px(sizes_px: np.ndarray, maps: np.ndarray, room_px: int) -> list[int]:
    """Halves the largest until that many maps of each size fit."""
    while maps @ sizes_px**2 > room_px and sizes_px.max() > MIN_MAP_PX:
        sizes_px = np.minimum(sizes_px, sizes_px.max() // 2)
    return sizes_px.tolist()


def finer_windows(
    projector: Projector,
    sizes_px: tuple[int, int],
    levels: int,
    receivers: Receivers,
    texel_px: float,
    lamp_radius_m: float,
    share: float,
) -> dict[int, list[Window]]:
    """For each face that gains from them, windows to go over the base map, coarsest first. `sizes_px` are of both."""
    base_px, fine_px = sizes_px
    local = projector.frame[:3, :3] @ receivers.positions.T + projector.frame[:3, 3:]
    wanted = receivers.footprints_m * texel_px
    base_texel = 2 * projector.window.half_size / base_px
    least_gain = _MIN_GAIN * len(wanted) / math.sqrt(share)
    if projector.far_m is not None:
        depths, inside = np.ones(len(wanted)), True
    else:
        wanted = np.maximum(wanted, lamp_radius_m * _FINEST_USEFUL_SHARE)
        aside = np.maximum(np.abs(local[0]), np.abs(local[1]))
        cube = projector.face_count > 1
        depths = np.maximum(np.maximum(aside, np.abs(local[2])) if cube else local[2], 1e-9)
        inside = cube or aside < projector.window.half_size * depths
    texels = wanted / depths
    needy = np.flatnonzero((texels < base_texel) & inside)
    gains = np.log2(base_texel / texels[needy])
    if gains.sum() <= least_gain:
        return {}
    local, depths, texels, found = local.take(needy, axis=1), depths[needy], texels[needy], {}
    for face in projector.faces:
        turn = FACE_FRAMES[face, :3, :3]
        own = np.flatnonzero(turn[2] @ local == depths) if projector.face_count > 1 else np.arange(len(needy))
        if gains[own].sum() > least_gain:
            own = own[np.argsort(texels[own], kind="stable")]
            at = turn[:2] @ local.take(own, axis=1) / depths[own]
            found[face] = _best_windows(at, texels[own], base_texel, fine_px, least_gain, levels - 1)
    return found


def _best_windows(
    at: np.ndarray, wanted: np.ndarray, base_texel: float, size_px: int, least_gain: float, maximum: int
) -> list[Window]:
    """Tries squares around the neediest receivers, keeps the one that does most good, and goes on with the rest.

    `at` has a column for each receiver, the neediest first.
    """
    # Each halving of a texel is as good as any other.
    least, have = np.log2(wanted), np.full(len(wanted), math.log2(base_texel))
    windows: list[Window] = []
    while len(windows) < maximum and (have - least).sum() > least_gain:
        last = np.ceil(_CANDIDATE_SHARES * len(least)).astype(int) - 1
        low, high = np.minimum.accumulate(at, axis=1)[:, last], np.maximum.accumulate(at, axis=1)[:, last]
        # The margin covers the gaps between receivers, and the rounding of the centre.
        narrowest = _FINEST_SHARE * 2 ** least[0] * size_px / 2
        half_size = np.maximum(0.58 * np.maximum(*high - low) + 12 * 2 ** least[last], narrowest)
        half_size = 2 ** (np.ceil(2 * np.log2(half_size)) / 2)
        step = half_size / 4
        centre = np.round((low + high) / 2 / step) * step
        inside = np.maximum(*np.abs(at[:, None] - centre[:, :, None])) < half_size[:, None]
        halvings = np.maximum(have - np.maximum(np.log2(2 * half_size / size_px)[:, None], least), 0) * inside
        gains = halvings.sum(axis=1)
        best = int(gains.argmax())
        if gains[best] <= least_gain:
            break
        windows.append(Window(float(centre[0, best]), float(centre[1, best]), float(half_size[best])))
        have = have - halvings[best]
        still = np.flatnonzero(have > least + 0.5)
        at, least, have = at.take(still, axis=1), least[still], have[still]
    return sorted(windows, key=lambda window: -window.half_size)
