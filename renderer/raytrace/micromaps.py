"""What a ray must know of a material while it travels: what passes each point of a triangle, and how that glows.

`evaluate_material` is baked into micromaps, which cut every triangle of a part into the same number of smaller ones.
They blur what is finer than they are. A part's copies share those of its first, and its faces' backs those of their
fronts, unless its nodes tell them apart.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ..gpu.materials import glows, has_holes, has_two_looks, is_glass, varies
from ..scene.graphs import upstream
from ..scene.transforms import normalized
from .hits import HitShader, Optics, Spots
from .layouts import DIFFUSE_RAY, SHADOW_RAY
from .parts import Part, front_normals

# The cells of one part's micromap, unless it has more triangles; and of all of one kind, for the sake of memory.
_PASSAGE_CELLS, _GLOW_CELLS, _ALL_CELLS = 1 << 15, 1 << 17, 1 << 20
_SPOTS_AT_ONCE = 1 << 19
# Past this many triangles in all, a part's copies share one micromap even if they differ.
_MAX_DISTINCT_TRIANGLES = 1 << 21
_OF_THE_COPY = {"object_value", "object_location", "world_position", "from_object"}
# By shader, its inputs that decide what passes it, and how it glows.
_Inputs = dict[str, tuple[int, ...]]
_PASSAGE_INPUTS: _Inputs = {"mix_shader": (0,), "with_alpha": (1,), "bsdf_transparent": (0,), "bsdf_glass": (0,)}
_GLOW_INPUTS: _Inputs = {"mix_shader": (0,), "with_alpha": (1,), "emission": (0, 1), "principled": (8, 9)}


class Micromaps(NamedTuple):
    # For each part: its first cell; the steps along a triangle's side, or 0 if one cell stands for all of it; and how
    # far on the cells of the next copy are, and those of the backs. Those are 0 where the cells are shared.
    layouts: np.ndarray
    # Four numbers a cell.
    values: np.ndarray


def cell_weights(cells: np.ndarray, steps: np.ndarray | int, within: np.ndarray | float = 1 / 3) -> np.ndarray:
    """The weights of a triangle's corners at a point of each of its cells. `micromap_entry` in GLSL is the inverse.

    The squares of a grid are cut in two. An upper half is numbered as the square across the grid's middle from it.
    """
    steps = np.reshape(steps, (-1, 1))
    corners = np.column_stack(np.divmod(cells, steps[:, 0]))
    weights = (corners + within) / steps
    return np.where(corners.sum(axis=1, keepdims=True) >= steps, 1 - weights, weights)


def _distinct_copies(part: Part, inputs: _Inputs) -> int:
    """How many micromaps its copies need for what is plugged into those inputs."""
    graph, count = part.material.graph, len(part.matrices)
    if not graph or count == 1 or count * part.triangle_count > _MAX_DISTINCT_TRIANGLES:
        return 1
    inputs = inputs | {"principled": (0, *inputs.get("principled", ()))} if is_glass(part.material) else inputs
    ends = [node.inputs[i] for node in graph.nodes for i in inputs.get(node.op, ())]
    return count if any(graph.nodes[i].op in _OF_THE_COPY for i in upstream(graph.nodes, ends)) else 1


def _directions(part: Part, copies: np.ndarray, triangles: np.ndarray, on_back: np.ndarray, spread: bool) -> np.ndarray:
    """Of rays that meet those faces: head-on, or if they `spread`, from all around as diffuse light does."""
    normals = front_normals(part.corners()[triangles], part.matrices[copies]) * (1 - 2 * on_back[:, None])
    return -normalized(normals + 0.999 * spread * normalized(np.random.default_rng(0).normal(size=normals.shape)))


def _baked(
    shader: HitShader,
    parts: list[Part],
    wanted: list[bool],
    max_cells: int,
    ray_type: int,
    pick: Callable[[Optics], np.ndarray],
) -> Micromaps:
    # A glow is filtered, so that a tiny one is not missed. A cut-out is sampled, unevenly so as to miss no pattern.
    is_glow = ray_type != SHADOW_RAY
    varied = [w and (varies(p.material) or p.primitive.colors is not None) for p, w in zip(parts, wanted, strict=True)]
    max_cells, inputs = min(max_cells, _ALL_CELLS // max(sum(varied), 1)), _GLOW_INPUTS if is_glow else _PASSAGE_INPUTS
    copy_counts = np.array(
        [_distinct_copies(p, inputs) if own else 1 for p, own in zip(parts, varied, strict=True)], np.int64
    )
    triangle_counts = np.array([part.triangle_count for part in parts], np.int64)
    steps = np.sqrt(max_cells // (triangle_counts * copy_counts)).astype(int).clip(1) * np.array(varied, bool)
    copy_cells = np.where(varied, steps**2 * triangle_counts, wanted).astype(int)
    side_cells = copy_cells * copy_counts
    back_cells = side_cells * np.array([has_two_looks(part.material) for part in parts], int)
    ends = np.cumsum(side_cells + back_cells)
    firsts, values = ends - side_cells - back_cells, np.zeros((ends.max(initial=0), 4), np.float32)
    first_copies = np.cumsum([0, *(len(part.matrices) for part in parts)])
    # The side of a typical triangle.
    sides_m = np.array([_typical_side_m(part) if own else 0.0 for part, own in zip(parts, varied, strict=True)])
    for start in range(0, len(values), _SPOTS_AT_ONCE):
        numbers = np.arange(start, min(start + _SPOTS_AT_ONCE, len(values)))
        owners = np.searchsorted(ends, numbers, side="right")
        own_steps = np.maximum(steps[owners], 1)
        on_back, places = np.divmod(numbers - firsts[owners], side_cells[owners])
        copies, places = np.divmod(places, copy_cells[owners])
        triangles, cells = np.divmod(places, own_steps**2)
        directions = np.zeros((len(cells), 3))
        for owner, first, count in zip(*np.unique(owners, return_index=True, return_counts=True), strict=True):
            if parts[owner].material.graph and (is_glow or back_cells[owner]):
                own = slice(first, first + count)
                directions[own] = _directions(parts[owner], copies[own], triangles[own], on_back[own], is_glow)
        within = 1 / 3 if is_glow else numbers[:, None] * (0.7548777, 0.5698403) % 1 / 2 + 1 / 12
        weights, footprints_m = cell_weights(cells, own_steps, within), sides_m[owners] / own_steps * is_glow
        spots = Spots(first_copies[owners] + copies, triangles, weights, directions, footprints_m)
        values[numbers] = pick(shader.optics(spots, ray_type))
    return Micromaps(np.column_stack([firsts, steps, copy_cells * (copy_counts > 1), back_cells]), values)


def _typical_side_m(part: Part) -> float:
    a, b, c = (part.corners() @ part.matrices[0, :3, :3].T).transpose(1, 0, 2)
    return math.sqrt(np.linalg.norm(np.cross(b - a, c - a), axis=1).mean())


def is_passable(part: Part) -> bool:
    return has_holes(part.material) or part.visibility.opacity < 1


def is_glowing(part: Part) -> bool:
    is_met = part.visibility.diffuse or part.visibility.glossy
    return is_met and glows(part.material) and part.material.blend_mode != "volumetric"


def passage_maps(shader: HitShader, parts: list[Part]) -> Micromaps:
    return _baked(shader, parts, [*map(is_passable, parts)], _PASSAGE_CELLS, SHADOW_RAY, lambda optics: optics.passages)


def glow_maps(shader: HitShader, parts: list[Part]) -> Micromaps:
    """Alpha is the coverage."""

    def glow_and_coverage(optics: Optics) -> np.ndarray:
        return np.hstack([optics.glows[:, :3], optics.passages[:, 3:]])

    return _baked(shader, parts, [*map(is_glowing, parts)], _GLOW_CELLS, DIFFUSE_RAY, glow_and_coverage)
