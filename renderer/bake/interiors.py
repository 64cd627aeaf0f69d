"""Finds the indoor parts of a level, however far apart they lie, so that each may get a grid of its own.

Points are scattered near the meshes' vertices, a few in each cell of a lattice. Those with a floor, a roof and walls
around them are indoors. Boxes are then laid over these, the fullest first.
"""

import math

import numpy as np

from ..gpu.layouts import FAR
from ..raytrace.tracer import Tracer
from ..scene.transforms import box_around

_VERTICES_A_PART, _CELL_M, _POINTS_A_CELL, _MAX_POINTS, _MAX_INDOOR_POINTS = 20_000, 4.0, 6, 40_000, 1500
# A point is moved up to this far from its vertex.
_SCATTER_M = 1.5
# A room is at least this high and wide. The inside of a plain solid must be more, to count as one.
_MIN_ROOM_M, _MIN_HOLLOW_M = 1.8, 2.4
# Half the side of the largest box. No wall or roof is looked for farther away.
_REACH_M = 18.0
_AROUND = [(math.cos(turn), 0, math.sin(turn)) for turn in np.arange(6) * math.pi / 3 + 0.1]
_MIN_WALLS = 5


def _scattered(tracer: Tracer, rng: np.random.Generator) -> np.ndarray:
    pieces = [np.zeros((0, 3))]
    for part in (part for part in tracer.geometry.parts if part.blocks_light):
        positions = part.primitive.positions
        count = min(_POINTS_A_CELL * len(positions) * len(part.matrices), _VERTICES_A_PART)
        matrices, own = (values[rng.integers(len(values), size=count)] for values in (part.matrices, positions))
        pieces.append(np.einsum("nij,nj->ni", matrices[:, :3, :3], own) + matrices[:, :3, 3])
    points = np.concatenate(pieces)
    # Each cell has a few places, and keeps one point for each.
    keys = np.floor(points / _CELL_M).astype(np.int64) @ np.array([1, 1 << 20, 1 << 40]) * _POINTS_A_CELL
    kept = np.unique(keys + rng.integers(_POINTS_A_CELL, size=len(keys)), return_index=True)[1]
    points = points[rng.permutation(kept)[:_MAX_POINTS]]
    return points + rng.uniform(-_SCATTER_M, _SCATTER_M, points.shape)


def _distances_m(tracer: Tracer, points: np.ndarray, directions: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """For each point and direction; and for each point, whether most of what it sees is backs."""
    hits = tracer.cast(np.repeat(points, len(directions), axis=0), np.tile(directions, (len(points), 1)), _REACH_M)
    shape = len(points), len(directions)
    return hits.distances.reshape(shape).astype(float), hits.from_behind.reshape(shape).mean(axis=1) > 0.6


def interior_boxes(tracer: Tracer, maximum: int) -> list[np.ndarray]:
    points, upright, around = (
        _scattered(tracer, np.random.default_rng(0)),
        np.outer([1, -1], [0, 1, 0]),
        np.array(_AROUND),
    )
    heights_m, _ = _distances_m(tracer, points, upright)
    roofed = np.flatnonzero((heights_m < FAR).all(axis=1) & (heights_m.sum(axis=1) > _MIN_ROOM_M))[
        : 4 * _MAX_INDOOR_POINTS
    ]
    if not len(roofed):
        return []
    points, heights_m = points[roofed], heights_m[roofed]
    widths_m, hollow = _distances_m(tracer, points, around)
    least_m = np.minimum(heights_m.sum(axis=1), (widths_m[:, :3] + widths_m[:, 3:]).max(axis=1))
    walled = ((widths_m < FAR).sum(axis=1) >= _MIN_WALLS) & (least_m > np.where(hollow, _MIN_HOLLOW_M, _MIN_ROOM_M))
    indoors = np.flatnonzero(walled)[:_MAX_INDOOR_POINTS]
    reaches_m, points = np.hstack([heights_m, widths_m])[indoors], points[indoors]
    ends = points[:, None] + np.vstack([upright, around]) * np.where(reaches_m < FAR, reaches_m, 0)[..., None]
    near, left, boxes = (
        (np.abs(points[:, None] - points) < _REACH_M).all(axis=2),
        np.ones(len(points), bool),
        list[np.ndarray](),
    )
    while left.any() and len(boxes) < maximum:
        members = near[int(((near & left).sum(axis=1) * left).argmax())] & left
        boxes.append(box_around(ends[members].reshape(-1, 3)))
        left &= ~members
    return boxes
