"""Media whose density comes from nodes. Each copy's graph is sampled on a grid over its mesh's box.

The grids are stacked in one 3D texture, which shaders/lib/media_boxes.glsl marches through. They blur what is finer
than they are. A mesh's attributes, such as its generated coordinates, are taken to vary linearly within it.
"""

from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from ..core.diagnostics import Diagnostic
from ..gpu.device import Device
from ..gpu.layouts import MAX_MEDIA_BOXES, MEDIUM_BOX, NONE
from ..gpu.materials import Materials
from ..gpu.solids import fills_its_box
from ..gpu.vertices import object_values
from ..scene.geometry import Primitive, Visibility
from ..scene.graphs import Graph
from ..scene.materials import Material
from ..scene.scene import Changes, Scene
from .hits import HitShader, Spots
from .layouts import DIFFUSE_RAY
from .parts import Part

# Of all the grids together, and along a side of one.
_ALL_VOXELS, _MAX_SIDE = 1 << 19, 64


class _Grids(NamedTuple):
    """The lists and `boxes` have an entry for each copy."""

    materials: list[Material]
    # Within the mesh.
    means_per_m: list[float]
    boxes: np.ndarray
    texture: Any


def _copies(scene: Scene) -> list[Part]:
    """A part for each."""
    varying = {key for key, material in scene.materials.items() if material.has_density_graph}
    return [
        Part(primitive, scene.materials[key], item.visibility, matrix[None], values[None], item.moves)
        for _, item in (sorted(scene.instances.items()) if varying else ())
        for primitive, key in zip(scene.meshes[item.mesh].primitives, item.materials, strict=True)
        if key in varying and primitive.topology == "triangles" and np.ptp(primitive.positions, axis=0).all()
        for matrix, values in zip(item.matrices, object_values(item, scene.materials[key]), strict=True)
        if np.linalg.det(matrix)
    ]


def _slices(primitive: Primitive, side: int) -> Primitive:
    """A triangle through each layer of the box's voxels. Weights up to 1 each reach all of that layer."""
    low, size = primitive.positions.min(axis=0), np.ptp(primitive.positions, axis=0)
    shares = np.array([(x, y, (z + 0.5) / side) for z in range(side) for x, y in ((0, 0), (1, 0), (0, 1))])
    known = np.column_stack([(primitive.positions - low) / size, np.ones(len(primitive.positions))])
    wanted = np.column_stack([shares, np.ones(len(shares))])

    def fitted(values: np.ndarray) -> np.ndarray:
        return (wanted @ np.linalg.lstsq(known, values, rcond=None)[0]).astype(np.float32)

    return Primitive(
        fitted(primitive.positions),
        np.arange(3 * side, dtype=np.uint32),
        uv_sets=[*map(fitted, primitive.uv_sets)],
        attributes=[*map(fitted, primitive.attributes)],
    )


def inside_voxels(primitive: Primitive, side: int) -> np.ndarray:
    """For Z, Y and X of the mesh's box: whether the voxel's middle is in the mesh, by the faces that lie below it."""
    places = (primitive.positions - primitive.positions.min(axis=0)) / np.ptp(primitive.positions, axis=0)
    # The columns stand a little askew, so that none runs along an edge.
    a, b, c = (places.astype(float) * side - (0.50013, 0.50029, 0.5))[primitive.indices.reshape(-1, 3).T]
    firsts = np.ceil(np.minimum(a, np.minimum(b, c))[:, :2]).astype(np.int64)
    spans = np.floor(np.maximum(a, np.maximum(b, c))[:, :2]).astype(np.int64) + 1 - firsts
    counts = spans.prod(axis=1)
    faces = np.repeat(np.arange(len(a)), counts)
    ranks = np.arange(len(faces)) - (np.cumsum(counts) - counts)[faces]
    columns = firsts[faces] + np.column_stack(np.divmod(ranks, spans[faces, 1]))
    first, second, offset = (b - a)[faces], (c - a)[faces], columns - a[faces, :2]

    def cross(u: np.ndarray, v: np.ndarray) -> np.ndarray:
        return u[:, 0] * v[:, 1] - u[:, 1] * v[:, 0]

    areas = cross(first, second)
    u, v = (own / (areas + 1e-30) for own in (cross(offset, second), cross(first, offset)))
    met = (u >= 0) & (v >= 0) & (u + v <= 1) & (areas != 0)
    layers = np.ceil((a[faces, 2] + u * first[:, 2] + v * second[:, 2])[met]).astype(int).clip(0, side)
    windings = np.zeros((side + 1, side, side))
    np.add.at(windings, (layers, columns[met, 1], columns[met, 0]), np.sign(areas[met]))
    return windings.cumsum(axis=0)[:side] != 0


def _box(part: Part, number: int, densities_per_m: np.ndarray) -> dict[str, Any]:
    positions, material, frame = part.primitive.positions, part.material, np.eye(4)
    frame[:3, :3], frame[:3, 3] = np.diag(np.ptp(positions, axis=0) / 2), (positions.min(0) + positions.max(0)) / 2
    return {
        "box_from_world": np.linalg.inv(part.matrices[0] @ frame)[:3],
        "density_per_m": densities_per_m.mean(),
        "grid": number,
        "albedo": material.base_color,
        "anisotropy": material.phase_anisotropy,
        "glow": material.emissive,
        "seen": part.visibility.camera,
        "casts": part.visibility.shadow,
        "copy": NONE,
    }


class DensityGrids:
    def __init__(self, device: Device, scene: Scene, materials: Materials) -> None:
        self._device, self._scene, self._shader = device, scene, HitShader(device, materials)
        self._built: _Grids | None = None
        self._sources: list[tuple] = []

    def follow(self, changes: Changes) -> None:
        """Nothing is sampled until it is wanted."""
        if any(map(changes.ids, ("materials", "meshes", "instances", "images"))):
            sources = [
                (own.primitive, own.material, own.visibility, own.matrices.tobytes(), own.values.tobytes())
                for own in _copies(self._scene)
            ]
            if sources != self._sources or changes.ids("images"):
                self._built, self._sources = None, sources

    @property
    def messages(self) -> list[Diagnostic]:
        if (count := len(self._sources)) <= MAX_MEDIA_BOXES:
            return []
        text = f"{count} objects have a volume with a density from nodes. Only {MAX_MEDIA_BOXES} are drawn. Join some."
        return [Diagnostic("unsupported", "", text)]

    @property
    def grids(self) -> _Grids:
        self._built = self._built or self._build(_copies(self._scene)[:MAX_MEDIA_BOXES])
        return self._built

    def inputs(self, boxes: np.ndarray) -> dict[str, Any]:
        """Those of shaders/lib/media_boxes.glsl, for some rows of MEDIUM_BOX."""
        padded = boxes.tobytes().ljust(MAX_MEDIA_BOXES * MEDIUM_BOX.dtype.itemsize, b"\0")
        inputs = {"MediaBoxes": self._device.gl.buffer(padded), "media_box_count": len(boxes)}
        return inputs | ({"density_grids": self.grids.texture} if self.grids.texture else {})

    def _build(self, copies: list[Part]) -> _Grids:
        if not copies:
            return _Grids([], [], MEDIUM_BOX.joined([]), None)
        side = min(int((_ALL_VOXELS / len(copies)) ** (1 / 3)), _MAX_SIDE)
        slices = [
            own._replace(
                primitive=_slices(own.primitive, side),
                material=Material(graph=replace(own.material.graph or Graph(), lobes=("emission",)), double_sided=True),
                visibility=Visibility(),
            )
            for own in copies
        ]
        self._shader.update(self._scene, slices, [0] * len(slices))
        numbers, z, y, x = np.indices((len(copies), side, side, side)).reshape(4, -1)
        sizes_m = [np.linalg.norm(own.matrices[0, :3, :3] * np.ptp(own.primitive.positions, 0)) for own in copies]
        footprints_m = np.array(sizes_m)[numbers] / (2 * side)
        spots = Spots(numbers, z, (np.column_stack([x, y]) + 0.5) / side, np.zeros((len(z), 3)), footprints_m)
        densities = self._shader.optics(spots, DIFFUSE_RAY).glows[:, 0].clip(0).reshape(-1, side, side, side)
        means_per_m = []
        for own, grid in zip(copies, densities, strict=True):
            inside = np.broadcast_to(fills_its_box(own.primitive) or inside_voxels(own.primitive, side), grid.shape)
            means_per_m.append(float(grid[inside].sum() / max(inside.sum(), 1)))
            grid *= own.visibility.opacity * inside
        texture = self._device.gl.texture3d((side, side, side * len(copies)), 1, densities, dtype="f4")
        texture.repeat_x = texture.repeat_y = texture.repeat_z = False
        boxes = MEDIUM_BOX.from_dicts([_box(own, i, densities[i]) for i, own in enumerate(copies)])
        return _Grids([own.material for own in copies], means_per_m, boxes, texture)
