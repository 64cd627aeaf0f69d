"""Finds the rooms and open areas of a scene, and fits a reflection probe to each.

From points all through the air, rays measure the box around each. The point whose box holds most of the others, and
that has room around it, gets a probe; then the same again for the points that it leaves.
"""

import itertools
import math

import numpy as np
from msgspec.structs import replace

from ..gpu.layouts import FAR
from ..raytrace.tracer import Tracer
from ..scene.probes import Probe, ProbeOptions
from ..scene.transforms import box_around, overlap

_POINTS = 1000
# Along each axis, a fan of rays. Walls are what the longer ones meet, and furniture what the others do.
_FAN = np.array([(1, a, b) for a, b in itertools.product((-0.35, 0.02, 0.37), repeat=2)])
_WALL_PERCENTILE, _ROOF_STEPS = 65, 6
# A room has at least this share of the points.
_MIN_SHARE = 0.015
_MARGIN_SHARE = 0.12


def _wall_frame(tracer: Tracer, points: np.ndarray) -> np.ndarray:
    """Three rows: the axes along which most walls run."""
    turns = np.arange(len(points)) * 2.39996
    hits = tracer.cast(points, np.column_stack([np.cos(turns), 0 * turns, np.sin(turns)]), FAR)
    normals = hits.normals[hits.distances < FAR / 2]
    angle = np.angle(((normals[:, 0] + 1j * normals[:, 2]) ** 4).sum() + 1e-9) / 4
    return np.array([[math.cos(angle), 0, math.sin(angle)], [0, 1, 0], [-math.sin(angle), 0, math.cos(angle)]])


def _lattice(box: np.ndarray) -> np.ndarray:
    sides = np.maximum(2 * box[1], 0.02 * box[1].max())
    counts = np.maximum(np.rint(sides / (sides.prod() / _POINTS) ** (1 / 3)), 1).astype(int)
    return (
        box[0] + ((np.indices(counts.tolist()).reshape(3, -1).T + np.array([0.53, 0.47, 0.51])) / counts - 0.5) * sides
    )


def _under_the_roof(
    tracer: Tracer, points: np.ndarray, frame: np.ndarray, reaches: np.ndarray, distances: np.ndarray
) -> np.ndarray:
    """Rays through a large window find the yard's wall. The room ends at the last wall that has a roof before it."""
    steps = np.where(reaches < FAR / 2, reaches, 0)[..., None] * (np.arange(_ROOF_STEPS) + 0.5) / _ROOF_STEPS
    ways = frame[::2, None] * np.array([-1, 1])[:, None]
    starts = (points[:, None, None, None] + ways[:, :, None] * steps[..., None]).reshape(-1, 3)
    in_the_open = tracer.cast(starts, np.broadcast_to(frame[1], starts.shape), FAR).distances > FAR / 2
    # A skylight has roof beyond it again.
    outside = np.logical_and.accumulate(in_the_open.reshape(steps.shape)[..., ::-1], axis=-1)[..., ::-1]
    limits = np.where(outside, steps, FAR).min(axis=-1, keepdims=True)
    walls = np.where(distances < limits, distances, 0).max(axis=-1)
    return np.where(outside.any(axis=-1) & (walls > 0), walls, reaches)


def _measured(tracer: Tracer, points: np.ndarray, frame: np.ndarray) -> tuple[np.ndarray, ...]:
    """For each point: how far its walls are, its nearest surface, which walls are there, and whether it sees backs."""
    fans = np.array([[np.roll(_FAN * (side, 1, 1), axis, axis=1) for side in (-1, 1)] for axis in range(3)]) @ frame
    hits = tracer.cast(np.repeat(points, fans.size // 3, axis=0), np.tile(fans.reshape(-1, 3), (len(points), 1)), FAR)
    # Points x axes x sides x rays. A ray's direction is 1 long on its axis, so these are distances along that.
    distances = hits.distances.reshape(len(points), *fans.shape[:3]).astype(float)
    reaches = np.percentile(distances, _WALL_PERCENTILE, axis=-1, method="higher")
    # Under the sky a wall is what the level rays meet, though the rising ones pass over it.
    walls = np.percentile(np.where(distances < FAR / 2, distances, 0), 90, axis=-1, method="higher")
    reaches = np.where((reaches > FAR / 2) & ((distances < FAR / 2).mean(axis=-1) > 0.5), walls, reaches)
    roofed = np.flatnonzero(reaches[:, 1, 1] < FAR / 2)
    reaches[roofed, ::2] = _under_the_roof(tracer, points[roofed], frame, reaches[roofed, ::2], distances[roofed, ::2])
    from_behind = hits.from_behind.reshape(len(points), -1).mean(axis=1) > 0.6
    return reaches, distances.reshape(len(points), -1).min(axis=1), reaches < FAR / 2, from_behind


def find_probes(
    tracer: Tracer, box: np.ndarray, maximum: int, options: ProbeOptions, automatic: bool
) -> dict[str, Probe]:
    """Within the box, largest first."""
    points = _lattice(box)
    frame = _wall_frame(tracer, points)
    *_, closed, from_behind = _measured(tracer, points, frame)
    if 0 < (inside := closed.all(axis=(1, 2)) & ~from_behind).sum() < len(points) / 4:
        # A house on a plain gets points of its own, or its rooms would have too few to count.
        step_m = (8 * box[1].prod() / _POINTS) ** (1 / 3)
        house = overlap(box_around(points[inside]) + np.array([[0], [step_m]]), box)
        points = points if house is None else np.vstack([points[::3], _lattice(house)])
    reaches, clearances, closed, from_behind = _measured(tracer, points, frame)
    local, far_m = points @ frame.T, 2 * float(np.linalg.norm(box[1]))
    reaches = np.where(closed, reaches, far_m)
    lows, highs = local - reaches[..., 0], local + reaches[..., 1]
    # A plain cube is a room if someone could stand in it.
    free = closed[:, 1, 0] & ~(from_behind & ((highs - lows).min(axis=1) < 1.8))
    holds = ((local >= lows[:, None]) & (local <= highs[:, None])).all(axis=-1) & free
    indoors = closed[:, ::2].sum(axis=(1, 2)) >= 3
    # A box that only its own point finds was measured through a door. Neighbours in one room find nearly the same.
    agreed = holds & holds.T & (indoors == indoors[:, None])

    probes: dict[str, Probe] = {}
    left, in_rooms = free.copy(), np.zeros_like(free)
    while len(probes) < maximum and left.any():
        off_centre = np.linalg.norm(((reaches[..., 1] - reaches[..., 0]) / (highs - lows + 1e-9)), axis=1)
        counts = (agreed & left).sum(axis=1)
        # The void around a game level is seen from behind, and one probe does for all that is outdoors.
        worth = np.where(from_behind, 0.1, 1) * np.where(
            indoors, 3, not any("Open" in name for name in probes) or not automatic
        )
        if automatic and any("Open" in name for name in probes):
            # Nor does each corner outside a house need its own.
            worth = worth * (closed[:, 1, 1] | closed[:, ::2].all(axis=(1, 2)))
        scores = left * worth * counts * np.sqrt(np.minimum(clearances, far_m)) * np.exp(-(off_centre**2))
        if counts[best := int(scores.argmax())] < _MIN_SHARE * free.sum() or not scores[best]:
            break
        peers = agreed[best] & left
        low, high = np.median(lows[peers], axis=0), np.median(highs[peers], axis=0)
        low, high = np.minimum(low, local[best] - 1e-3 * far_m), np.maximum(high, local[best] + 1e-3 * far_m)
        within = ((local >= low) & (local <= high)).all(axis=1)
        left &= ~(peers | (within & (indoors == indoors[best])))
        # A box that was measured from an alcove, or from under a lintel or the eaves, would spoil a room's probe.
        from_alcove = in_rooms[np.square(local - (low + high) / 2).sum(axis=1).argmin()]
        from_eaves = closed[best, 1, 1] and closed[peers, 1, 1].mean() < 0.5
        if indoors[best] and (from_alcove or from_eaves):
            continue
        in_rooms |= within & indoors[best]
        name = f"{'Room' if indoors[best] else 'Open Area'} {len(probes) + 1}"
        # What is open to the sky gives way to what has a roof.
        own = replace(options, priority=0 if indoors[best] and closed[best, 1, 1] else -1)
        probes[name] = _fitted(name, frame, low, high, points[best], indoors[best], own, automatic)
    return probes


def _fitted(
    name: str,
    frame: np.ndarray,
    low: np.ndarray,
    high: np.ndarray,
    position: np.ndarray,
    indoors: bool,
    options: ProbeOptions,
    automatic: bool,
) -> Probe:
    def box(margin_m: float) -> np.ndarray:
        matrix = np.eye(4)
        matrix[:3, :3], matrix[:3, 3] = frame.T * ((high - low) / 2 + margin_m), (low + high) / 2 @ frame
        return matrix

    margin_m = _MARGIN_SHARE * float((high - low).min())
    return Probe(
        name,
        "box",
        box(margin_m),
        position,
        near_m=margin_m / 20,
        # Within a room's walls it holds in full, or a glossy floor would show the sky along them.
        falloff=margin_m / float((high - low).max() / 2 + margin_m) * (0.8 if indoors and automatic else 2),
        parallax=("box", box(0)),
        options=options,
        automatic=automatic,
        reach_out_m=1.3 * margin_m * automatic,
    )
