"""A scene's triangles as two levels of trees, which shaders/raytrace/traversal.glsl walks.

A mesh has a tree of its own, and the top tree holds a box for each copy. Small meshes that stand still share a tree
with their neighbours, which is quicker to trace. A tree is kept until what it holds changes, so a move rebuilds only
the top. Media have a top tree of their own. Tracing slows down where many boxes overlap, as in a dense forest.
"""

import itertools
from typing import Any, NamedTuple

import numpy as np

from ..gpu.device import Device
from ..gpu.materials import has_holes, is_medium
from ..gpu.tables import table
from ..scene.transforms import box_around, is_mirrored, transform_boxes, union_box
from .bvh import STEPS, Tree, build_trees
from .layouts import INSTANCE, TRIANGLE
from .parts import Part
from .splitting import split_boxes

# The triangles of a part that shares a tree, of one of its copies if it has many, and of a shared tree.
_MAX_PART_TRIANGLES, _MAX_REPEATED_TRIANGLES, _MAX_SHARED_TRIANGLES = 150_000, 1000, 400_000
# A shared tree's step must be this much finer than its members' triangles.
_MIN_STEPS_A_TRIANGLE = 4
# A scene with more instances and more triangles than these is traced as a forest.
_CROWD = 1000, 3_000_000


class _Shape(NamedTuple):
    """A tree and its triangles. It keeps the parts that it was made of alive, as its key holds their addresses."""

    tree: Tree
    triangles: np.ndarray
    parts: list[Part]


class _Placed(NamedTuple):
    """Parts in one tree. Shared ones stand in the world, about `centre`; a lone one is in its own space."""

    parts: list[Part]
    centre: np.ndarray | None

    @property
    def key(self) -> tuple:
        if self.centre is None:
            return id(self.parts[0].primitive), self.opaque.tobytes()
        return *((id(part.primitive), part.matrices.tobytes()) for part in self.parts), self.opaque.tobytes()

    @property
    def opaque(self) -> np.ndarray:
        return np.array([not has_holes(part.material) and part.visibility.opacity == 1 for part in self.parts])

    @property
    def matrices(self) -> np.ndarray:
        if self.centre is None:
            return self.parts[0].matrices
        return np.block([[np.eye(3), self.centre[:, None]], [np.zeros(3), 1]])[None]

    def triangles(self) -> np.ndarray:
        pieces, first_copy = [], 0
        for number, part in enumerate(self.parts):
            corners, copies = part.corners(), np.zeros(1, int)
            if self.centre is not None:
                linear, shifts = part.matrices[:, :3, :3], part.matrices[:, None, :3, 3] - self.centre
                corners = (corners.reshape(-1, 3) @ linear.transpose(0, 2, 1) + shifts).astype("f4").reshape(-1, 3, 3)
                copies = 2 * (first_copy + np.arange(len(linear))) + is_mirrored(part.matrices)
            a, b, c = corners.transpose(1, 0, 2)
            numbers = np.tile(np.arange(part.triangle_count), len(copies))
            copies = np.repeat(copies, part.triangle_count)
            pieces.append(
                TRIANGLE.rows(len(a), corner=a, part=number, edge1=b - a, copy=copies, edge2=c - a, number=numbers)
            )
            first_copy += len(part.matrices)
        return TRIANGLE.joined(pieces)


def _is_flat(matrices: np.ndarray) -> bool:
    """Whether a copy is squashed so flat that its matrix has no inverse."""
    linear = matrices[:, :3, :3]
    return bool((np.abs(np.linalg.det(linear)) < 1e-9 * np.abs(linear).max(axis=(1, 2)) ** 3).any())


def _shares_a_tree(part: Part) -> bool:
    repeated = len(part.matrices) > 2 and part.triangle_count > _MAX_REPEATED_TRIANGLES
    small = part.triangle_count * len(part.matrices) <= _MAX_PART_TRIANGLES
    return (small and not repeated and not part.moves and not is_medium(part.material)) or _is_flat(part.matrices)


def _neighbourhoods(numbers: np.ndarray, boxes: np.ndarray, details_m: np.ndarray, counts: np.ndarray) -> list:
    """Splits parts until each group is small enough, in its triangles and beside their size."""
    if len(numbers) < 2:
        return [numbers][: len(numbers)]
    half_size = union_box(boxes[numbers])[1]
    fine = details_m[numbers] < _MIN_STEPS_A_TRIANGLE * 2 * half_size.max() / STEPS
    if fine.any() and not fine.all():
        halves = [numbers[~fine], numbers[fine]]
    elif fine.all() or counts[numbers].sum() > _MAX_SHARED_TRIANGLES:
        along = boxes[numbers, 0, np.ptp(boxes[numbers, 0], axis=0).argmax()]
        split = np.clip((along < (along.min() + along.max()) / 2).sum(), 1, len(numbers) - 1)
        halves = np.split(numbers[np.argsort(along, kind="stable")], [split if np.ptp(along) else len(numbers) // 2])
    else:
        return [numbers]
    return [group for half in halves for group in _neighbourhoods(half, boxes, details_m, counts)]


def _placements(parts: list[Part], boxes: list[np.ndarray]) -> list[_Placed]:
    shared = np.array([*map(_shares_a_tree, parts)], bool)
    wholes = np.array([*map(union_box, boxes)]).reshape(-1, 2, 3)
    counts = np.array([part.triangle_count for part in parts])
    details_m = np.array([2 * own[:, 1].max() for own in boxes]) / np.sqrt(counts)
    groups = _neighbourhoods(np.flatnonzero(shared), wholes, details_m, counts * [len(own) for own in boxes])
    placed = [_Placed([parts[i] for i in group], union_box(wholes[group])[0].astype("f4")) for group in groups]
    return placed + [_Placed([parts[i]], None) for i in np.flatnonzero(~shared)]


def _leaves(placed: _Placed) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """A triangle for each, and their boxes' low and high corners. Only an opaque triangle may be met twice."""
    rows = placed.triangles()
    corners = rows["corner"] + np.array([np.zeros_like(rows["edge1"]), rows["edge1"], rows["edge2"]])
    owners, lows, highs = split_boxes(corners, placed.opaque[rows["part"]])
    return rows.view("u4").reshape(len(rows), -1)[owners].ravel().view(rows.dtype), lows, highs


def _build_shapes(placed: list[_Placed]) -> list[_Shape]:
    if not placed:
        return []
    pieces, lows, highs = zip(*map(_leaves, placed), strict=True)
    trees = build_trees(np.concatenate(lows).T, np.concatenate(highs).T, np.array([*map(len, pieces)]))
    return [_Shape(tree, rows, own.parts) for tree, rows, own in zip(trees, pieces, placed, strict=True)]


class Geometry:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._shapes: dict[tuple, _Shape] = {}
        self.inputs: dict[str, Any] = {}

    def update(self, parts: list[Part]) -> None:
        """Afterwards `parts` and their copies are in the order in which the shaders number them."""
        boxes = {id(part): transform_boxes(part.matrices, box_around(part.primitive.positions)) for part in parts}
        placed = _placements(parts, [*boxes.values()])
        self.parts = [part for own in placed for part in own.parts]
        self.copy_counts = np.array([len(part.matrices) for part in self.parts], int)
        # Of every copy of every part that blocks light.
        self.boxes = np.concatenate([np.zeros((0, 2, 3)), *(boxes[id(own)] for own in self.parts if own.blocks_light)])
        self.bounds = union_box(self.boxes)
        self.triangle_count = sum(part.triangle_count * len(part.matrices) for part in parts)

        keys = [own.key for own in placed]
        wanted = dict(zip(keys, placed, strict=True))
        missing = [key for key in wanted if key not in self._shapes]
        shapes = self._shapes | dict(zip(missing, _build_shapes([wanted[key] for key in missing]), strict=True))
        if list(wanted) != list(self._shapes) or not self.inputs:
            self.inputs["triangles"] = table(self._device, TRIANGLE.joined([shapes[key].triangles for key in wanted]))
        self._shapes = {key: shapes[key] for key in wanted}
        self._upload(placed, keys, boxes)

    def _upload(self, placed: list[_Placed], keys: list[tuple], boxes: dict[int, np.ndarray]) -> None:
        nodes = [np.zeros((0, 4), np.uint32), *(shape.tree.nodes for shape in self._shapes.values())]
        first_nodes = dict(zip(self._shapes, itertools.accumulate(map(len, nodes)), strict=False))
        counts = (len(shape.triangles) for shape in self._shapes.values())
        first_triangles = dict(zip(self._shapes, itertools.accumulate(counts, initial=0), strict=False))
        tops: dict[str, list[tuple[np.ndarray, np.ndarray]]] = {"surface": [], "media": []}
        first_part = first_copy = 0
        for own, key in zip(placed, keys, strict=True):
            tree, matrices, material = self._shapes[key].tree, own.matrices, own.parts[0].material
            rows = INSTANCE.rows(
                len(matrices),
                local_from_world=np.dstack([np.linalg.inv(matrices[:, :3, :3]), matrices[:, :3, 3]]),
                frame=(*tree.origin, tree.step),
                first_node=first_nodes[key],
                end_node=first_nodes[key] + len(tree.nodes),
                first_triangle=first_triangles[key],
                first_part=first_part,
                first_copy=first_copy + np.arange(len(matrices)),
            )
            around = np.concatenate([boxes[id(part)] for part in own.parts])
            lone = own.centre is None
            if lone and is_medium(material):
                tops["media"].append((rows, around))
            if not lone or material.blend_mode != "volumetric":
                tops["surface"].append((rows, around if lone else union_box(around)[None]))
            first_part, first_copy = first_part + len(own.parts), first_copy + len(around)

        instances: list[np.ndarray] = []
        for name, members in tops.items():
            first_node, first_instance = sum(map(len, nodes)), sum(map(len, instances))
            frame: tuple[float, ...] = 0.0, 0.0, 0.0, 1.0
            if members:
                centres, half_sizes = np.concatenate([around for _, around in members]).transpose(1, 2, 0)
                (top,) = build_trees(centres - half_sizes, centres + half_sizes, np.array([centres.shape[1]]))
                nodes, frame = [*nodes, top.nodes], (*top.origin, top.step)
                instances += [rows for rows, _ in members]
            self.inputs[f"{name}_tree"] = first_node, sum(map(len, nodes)), first_instance
            self.inputs[f"{name}_frame"] = frame
        self.inputs["nodes"] = table(self._device, np.concatenate(nodes))
        self.inputs["instances"] = table(self._device, INSTANCE.joined(instances))
        crowded = sum(map(len, instances)) > _CROWD[0] and self.triangle_count > _CROWD[1]
        self.defines = ("MEDIA",) * bool(tops["media"]) + ("CROWDED",) * crowded
