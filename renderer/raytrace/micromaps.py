"""What a ray must know of a material while it travels: what passes each point of a triangle, and how that glows.

`evaluate_material` is baked into micromaps, which cut every triangle of a part into the same number of smaller ones.
They blur what is finer than they are. A part's copies share those of its first, and its faces' backs those of their
fronts, unless its nodes tell them apart.
"""

import itertools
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

# The cells of all micromaps of one kind, unless they have more triangles, for the sake of memory.
_ALL_CELLS = 1 << 20
_SPOTS_AT_ONCE = 1 << 19
_OF_THE_COPY = {"object_value", "object_location", "world_position", "from_object"}


class _Kind(NamedTuple):
    cells_a_part: int
    # Of all the copies that get micromaps of their own. A forest's share theirs, and so keep their leaves sharp.
    max_distinct_triangles: int
    # By shader, the inputs that decide it.
    inputs: dict[str, tuple[int, ...]]


_COVERAGE_INPUTS: dict[str, tuple[int, ...]] = {"mix_shader": (0,), "with_alpha": (1,)}
_PASSAGE = _Kind(1 << 15, 1 << 13, _COVERAGE_INPUTS | {"bsdf_transparent": (0,), "bsdf_glass": (0,)})
_GLOW = _Kind(1 << 17, 1 << 21, _COVERAGE_INPUTS | {"emission": (0, 1), "principled": (8, 9)})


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


def _distinct_copies(part: Part, inputs: dict[str, tuple[int, ...]]) -> int:
    """How many micromaps its copies need for what is plugged into those inputs."""
    graph, count = part.material.graph, len(part.matrices)
    if not graph or count == 1:
        return 1
    inputs = inputs | {"principled": (0, *inputs.get("principled", ()))} if is_glass(part.material) else inputs
    ends = [node.inputs[i] for node in graph.nodes for i in inputs.get(node.op, ())]
    return count if any(graph.nodes[i].op in _OF_THE_COPY for i in upstream(graph.nodes, ends)) else 1


def _directions(part: Part, copies: np.ndarray, triangles: np.ndarray, on_back: np.ndarray, spread: bool) -> np.ndarray:
    """Of rays that meet those faces: head-on, or if they `spread`, from all around as diffuse light does."""
    normals = front_normals(part.corners()[triangles], part.matrices[copies]) * (1 - 2 * on_back[:, None])
    return -normalized(normals + 0.999 * spread * normalized(np.random.default_rng(0).normal(size=normals.shape)))


class _Cells(NamedTuple):
    """For each part."""

    steps: np.ndarray
    # Of one copy, of one side of all the copies that differ, and of their backs.
    per_copy: np.ndarray
    per_side: np.ndarray
    of_backs: np.ndarray

    @property
    def ends(self) -> np.ndarray:
        return np.cumsum(self.per_side + self.of_backs)

    @property
    def firsts(self) -> np.ndarray:
        return self.ends - self.per_side - self.of_backs


def _cells(parts: list[Part], wanted: list[bool], kind: _Kind) -> _Cells:
    varied = [w and (varies(p.material) or p.primitive.colors is not None) for p, w in zip(parts, wanted, strict=True)]
    max_cells = min(kind.cells_a_part, _ALL_CELLS // max(sum(varied), 1))
    triangles, copies = np.array([part.triangle_count for part in parts], np.int64), np.ones(len(parts), np.int64)
    copies[np.flatnonzero(wanted)] = [_distinct_copies(part, kind.inputs) for part in itertools.compress(parts, wanted)]
    smallest_first = np.argsort(distinct := triangles * copies * (copies > 1), kind="stable")
    copies[smallest_first[np.cumsum(distinct[smallest_first]) > kind.max_distinct_triangles]] = 1
    steps = np.sqrt(max_cells // (triangles * copies)).astype(int).clip(1) * np.array(varied, bool)
    per_copy = np.where(varied, steps**2 * triangles, wanted).astype(np.int64)
    two_sided = np.array([has_two_looks(part.material) for part in parts], bool)
    return _Cells(steps, per_copy, per_copy * copies, per_copy * copies * two_sided)


def _spots(parts: list[Part], all_cells: _Cells, numbers: np.ndarray, is_glow: bool) -> Spots:
    """A glow is filtered, so that a tiny one is not missed. A cut-out is sampled, unevenly so as to miss no pattern."""
    owners = np.searchsorted(all_cells.ends, numbers, side="right")
    steps = np.maximum(all_cells.steps[owners], 1)
    on_back, places = np.divmod(numbers - all_cells.firsts[owners], all_cells.per_side[owners])
    copies, places = np.divmod(places, all_cells.per_copy[owners])
    triangles, cells = np.divmod(places, steps**2)
    directions, footprints_m = np.zeros((len(cells), 3)), np.zeros(len(cells))
    for owner, first, count in zip(*np.unique(owners, return_index=True, return_counts=True), strict=True):
        part, own = parts[owner], slice(first, first + count)
        if part.material.graph and (is_glow or all_cells.of_backs[owner]):
            directions[own] = _directions(part, copies[own], triangles[own], on_back[own], is_glow)
        if is_glow and all_cells.steps[owner]:
            footprints_m[own] = _typical_side_m(part) / all_cells.steps[owner]
    within = 1 / 3 if is_glow else numbers[:, None] * (0.7548777, 0.5698403) % 1 / 2 + 1 / 12
    first_copies = np.cumsum([0, *(len(part.matrices) for part in parts)])
    return Spots(first_copies[owners] + copies, triangles, cell_weights(cells, steps, within), directions, footprints_m)


def _baked(
    shader: HitShader, parts: list[Part], cells: _Cells, ray_type: int, pick: Callable[[Optics], np.ndarray]
) -> Micromaps:
    values = np.zeros((cells.ends.max(initial=0), 4), np.float32)
    for start in range(0, len(values), _SPOTS_AT_ONCE):
        numbers = np.arange(start, min(start + _SPOTS_AT_ONCE, len(values)))
        values[numbers] = pick(shader.optics(_spots(parts, cells, numbers, ray_type != SHADOW_RAY), ray_type))
    copy_strides = cells.per_copy * (cells.per_side > cells.per_copy)
    return Micromaps(np.column_stack([cells.firsts, cells.steps, copy_strides, cells.of_backs]), values)


def _typical_side_m(part: Part) -> float:
    a, b, c = (part.corners() @ part.matrices[0, :3, :3].T).transpose(1, 0, 2)
    return math.sqrt(np.linalg.norm(np.cross(b - a, c - a), axis=1).mean())


def is_passable(part: Part) -> bool:
    return has_holes(part.material) or part.visibility.opacity < 1


def is_glowing(part: Part) -> bool:
    is_met = part.visibility.diffuse or part.visibility.glossy
    return is_met and glows(part.material) and part.material.blend_mode != "volumetric"


def passage_maps(shader: HitShader, parts: list[Part]) -> Micromaps:
    cells = _cells(parts, [*map(is_passable, parts)], _PASSAGE)
    return _baked(shader, parts, cells, SHADOW_RAY, lambda optics: optics.passages)


def glow_maps(shader: HitShader, parts: list[Part]) -> Micromaps:
    """Alpha is the coverage."""

    def glow_and_coverage(optics: Optics) -> np.ndarray:
        return np.hstack([optics.glows[:, :3], optics.passages[:, 3:]])

    cells = _cells(parts, [*map(is_glowing, parts)], _GLOW)
    return _baked(shader, parts, cells, DIFFUSE_RAY, glow_and_coverage)
