"""Bounding volume hierarchies, built many at once and a level at a time.

Boxes are sorted along a Morton curve, and those that are each other's best neighbours merge, until each tree is one
box (Meister and Bittner 2018). The trees are then laid out depth first, so that a shader needs no stack: from a box
that it hits it goes to the next node, and from one that it misses, to the node that this names.
"""

from typing import NamedTuple

import numpy as np

LEAF = 1 << 31
STEPS = 65535
_SEARCH_RADIUS = 6


class Forest(NamedTuple):
    # A row each. For X, Y and Z: the low and high side in 16 bits each. Then LEAF + an item, or where to skip.
    nodes: np.ndarray
    # For each tree: its first node and the one past its last; and where step 0 is, and how long a step is.
    ranges: np.ndarray
    origins: np.ndarray
    steps: np.ndarray


def morton_codes(cells: np.ndarray) -> np.ndarray:
    """Of three rows of coordinates, each below 2^21."""
    bits = cells.astype(np.uint64)
    for shift, mask in ((32, 0x1F00000000FFFF), (16, 0x1F0000FF0000FF), (8, 0x100F00F00F00F00F)):
        bits = (bits | bits << np.uint64(shift)) & np.uint64(mask)
    for shift, mask in ((4, 0x10C30C30C30C30C3), (2, 0x1249249249249249)):
        bits = (bits | bits << np.uint64(shift)) & np.uint64(mask)
    return bits[0] | bits[1] << np.uint64(1) | bits[2] << np.uint64(2)


def _best_neighbours(boxes: np.ndarray, trees: np.ndarray) -> np.ndarray:
    count = len(trees)
    # A cost's low bits say which neighbour it is. They also break ties, the same way from both sides.
    best = np.full(count, np.iinfo(np.int32).max, np.int32)
    for gap in range(1, min(_SEARCH_RADIUS, count - 1) + 1):
        merged = np.maximum(boxes[:, :-gap], boxes[:, gap:])
        x, y, z = merged[:3] + merged[3:]
        odd = (np.arange(count - gap, dtype=np.int32) // gap & 1) << 1
        costs = np.abs(x * (y + z) + y * z).view(np.int32) & ~31 | gap << 2 | odd
        costs[trees[:-gap] != trees[gap:]] = np.iinfo(np.int32).max - 1
        np.minimum(best[:-gap], costs, out=best[:-gap])
        np.minimum(best[gap:], costs | 1, out=best[gap:])
    gaps = np.where(best >= np.iinfo(np.int32).max - 1, 0, best >> 2 & 7)
    return np.arange(count) + np.where(best & 1, -gaps, gaps)


def build_forest(lows: np.ndarray, highs: np.ndarray, counts: np.ndarray) -> Forest:
    """The boxes are three rows each, tree after tree. `counts` says how many each tree has; none may have none."""
    total, firsts = lows.shape[1], np.cumsum(counts) - counts
    trees = np.repeat(np.arange(len(counts), dtype=np.int32), counts)
    origins = np.minimum.reduceat(lows, firsts, axis=1)
    extents = np.maximum.reduceat(highs, firsts, axis=1) - origins
    sides = np.maximum(extents.max(axis=0), np.abs(origins).max(axis=0) * 1e-3 + 1e-20)
    # Negated lows, then highs, in a unit cube.
    boxes = np.empty((6, 2 * total - len(counts)), np.float32)
    boxes[:3, :total], boxes[3:, :total] = (origins[:, trees] - lows), (highs - origins[:, trees])
    boxes[:, :total] /= sides[trees]
    ids = np.lexsort((morton_codes((boxes[3:, :total] - boxes[:3, :total]) * 1e6), trees))

    sizes, rounds, open_boxes, made = np.ones(boxes.shape[1], np.int32), [], boxes[:, ids], total
    while len(ids) > len(counts):
        partners = _best_neighbours(open_boxes, trees)
        left = np.flatnonzero((partners > np.arange(len(ids))) & (partners[partners] == np.arange(len(ids))))
        right, parents = partners[left], slice(made, made + len(left))
        open_boxes[:, left] = boxes[:, parents] = np.maximum(open_boxes[:, left], open_boxes[:, right])
        sizes[parents] = sizes[ids[left]] + sizes[ids[right]] + 1
        rounds.append((parents, ids[left], ids[right]))
        ids[left], made = np.arange(made, parents.stop), parents.stop
        kept = np.ones(len(ids), bool)
        kept[right] = False
        ids, trees, open_boxes = ids[kept], trees[kept], open_boxes.compress(kept, axis=1)

    ends = np.cumsum(sizes[ids])
    places = np.empty(len(sizes), np.int32)
    places[ids] = ends - sizes[ids]
    for parents, left, right in reversed(rounds):
        places[left] = places[parents] + 1
        places[right] = places[left] + sizes[left]
    # A step of margin on each side covers the rounding of rays.
    sides_in_steps = np.ceil(boxes * (STEPS - 8)).astype(np.int32) + np.repeat([[-3], [5]], 3, axis=0)
    nodes = np.empty((len(sizes), 4), np.uint32)
    nodes[places, :3] = (-sides_in_steps[:3] | sides_in_steps[3:] << 16).T
    nodes[places[:total], 3] = LEAF + np.arange(total)
    nodes[places[total:], 3] = places[total:] + sizes[total:]
    steps = sides.astype(float) / (STEPS - 8)
    return Forest(nodes, np.column_stack([ends - sizes[ids], ends]), (origins - 4 * steps).T, steps)
