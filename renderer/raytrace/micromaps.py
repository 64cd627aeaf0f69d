"""What a ray must know of a material while it travels: what passes each point of a triangle, and how that glows.

`evaluate_material` is baked into micromaps, which cut every triangle of a part into the same number of smaller ones.
They blur what is finer than they are, and all copies of a part share those of its first.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..gpu.materials import glows, has_holes, has_two_looks, varies
from .hits import HitShader, Optics, Spots
from .layouts import DIFFUSE_RAY, SHADOW_RAY
from .parts import Part, front_normals

# The cells of one part's micromap, unless it has more triangles; and of all of one kind, for the sake of memory.
_PASSAGE_CELLS, _GLOW_CELLS, _ALL_CELLS = 1 << 15, 1 << 17, 1 << 20
_SPOTS_AT_ONCE = 1 << 19


class Micromaps(NamedTuple):
    # For each part: where its cells start, and the steps along a triangle's side; 0 if one cell stands for all of it.
    firsts: np.ndarray
    steps: np.ndarray
    # Where those of its faces' backs start. They follow the fronts', or are the same cells.
    back_firsts: np.ndarray
    # Four numbers a cell.
    values: np.ndarray


def cell_weights(cells: np.ndarray, steps: np.ndarray | int, within: np.ndarray | float = 1 / 3) -> np.ndarray:
    """The weights of a triangle's corners at a point of each of its cells. `micromap_cell` in GLSL is the inverse.

    The squares of a grid are cut in two. An upper half is numbered as the square across the grid's middle from it.
    """
    steps = np.reshape(steps, (-1, 1))
    corners = np.column_stack(np.divmod(cells, steps[:, 0]))
    weights = (corners + within) / steps
    return np.where(corners.sum(axis=1, keepdims=True) >= steps, 1 - weights, weights)


def _baked(
    shader: HitShader,
    parts: list[Part],
    wanted: list[bool],
    max_cells: int,
    ray_type: int,
    pick: Callable[[Optics], np.ndarray],
) -> Micromaps:
    varied = [w and (varies(p.material) or p.primitive.colors is not None) for p, w in zip(parts, wanted, strict=True)]
    max_cells = min(max_cells, _ALL_CELLS // max(sum(varied), 1))
    steps = np.array([max(math.isqrt(max_cells // p.triangle_count), 1) for p in parts], int) * varied
    counts = np.where(varied, steps**2 * [part.triangle_count for part in parts], wanted).astype(int)
    back_counts = counts * np.array([has_two_looks(part.material) for part in parts], int)
    ends = np.cumsum(counts + back_counts)
    firsts, values = ends - counts - back_counts, np.zeros(((counts + back_counts).sum(), 4), np.float32)
    first_copies = np.cumsum([0, *(len(part.matrices) for part in parts)])
    # The side of a typical triangle.
    sides_m = np.array([_typical_side_m(part) if own else 0.0 for part, own in zip(parts, varied, strict=True)])
    for start in range(0, len(values), _SPOTS_AT_ONCE):
        numbers = np.arange(start, min(start + _SPOTS_AT_ONCE, len(values)))
        owners = np.searchsorted(ends, numbers, side="right")
        own_steps = np.maximum(steps[owners], 1)
        on_back, places = np.divmod(numbers - firsts[owners], counts[owners])
        triangles, cells = np.divmod(places, own_steps**2)
        directions = np.zeros((len(cells), 3))
        for owner in np.unique(owners[on_back > 0]):
            own, part = (owners == owner) & (on_back > 0), parts[owner]
            directions[own] = front_normals(part.corners()[triangles[own]], part.matrices[0])
        # A glow is filtered, so that a tiny one is not missed. A cut-out is sampled, unevenly so as to miss no pattern.
        filtered = ray_type != SHADOW_RAY
        within = 1 / 3 if filtered else numbers[:, None] * (0.7548777, 0.5698403) % 1 / 2 + 1 / 12
        footprints_m = sides_m[owners] / own_steps * filtered
        spots = Spots(first_copies[owners], triangles, cell_weights(cells, own_steps, within), directions, footprints_m)
        values[numbers] = pick(shader.optics(spots, ray_type))
    return Micromaps(firsts, steps, firsts + back_counts, values)


def _typical_side_m(part: Part) -> float:
    a, b, c = (part.corners() @ part.matrices[0, :3, :3].T).transpose(1, 0, 2)
    return math.sqrt(np.linalg.norm(np.cross(b - a, c - a), axis=1).mean())


def is_passable(part: Part) -> bool:
    return has_holes(part.material) or part.visibility.opacity < 1


def is_glowing(part: Part) -> bool:
    return glows(part.material) and part.material.blend_mode != "volumetric" and part.visibility.diffuse


def passage_maps(shader: HitShader, parts: list[Part]) -> Micromaps:
    return _baked(shader, parts, [*map(is_passable, parts)], _PASSAGE_CELLS, SHADOW_RAY, lambda optics: optics.passages)


def glow_maps(shader: HitShader, parts: list[Part]) -> Micromaps:
    """Alpha is the coverage."""

    def glow_and_coverage(optics: Optics) -> np.ndarray:
        return np.hstack([optics.glows[:, :3], optics.passages[:, 3:]])

    return _baked(shader, parts, [*map(is_glowing, parts)], _GLOW_CELLS, DIFFUSE_RAY, glow_and_coverage)
