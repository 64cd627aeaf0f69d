"""The lightmap UVs of a file, as the layout of a stored bake for the meshes that Blender made of it."""

from typing import Any

import numpy as np
from mathutils.kdtree import KDTree

from ...renderer.formats.encoding import digest
from ...renderer.scene.bakes import Regions, SurfaceLight, Unwrap, lamp_id, place_id, shape_id
from ...renderer.scene.geometry import Instance, Primitive, islands
from ...renderer.scene.scene import Scene
from ...renderer.scene.transforms import normalized, transform_points

_OFFSET_M = 1e-3


def _corners(part: Primitive, matrix: np.ndarray) -> np.ndarray:
    return transform_points(matrix, part.positions)[part.indices.reshape(-1, 3)]


def _faces(corners: np.ndarray) -> np.ndarray:
    return np.cross(corners[:, 1] - corners[:, 0], corners[:, 2] - corners[:, 0])


def _area(corners: np.ndarray) -> float:
    return float(np.linalg.norm(_faces(corners), axis=1).sum() / 2)


def _landmarks(corners: np.ndarray) -> list[list[float]]:
    """A point just in front of each triangle, which tells it from a twin for its back."""
    return (corners.mean(axis=1) + _OFFSET_M * normalized(_faces(corners))).tolist()


class _FileTriangles:
    """Blender orders triangles and vertices its own way, so they are found by where they lie."""

    def __init__(self, scene: Scene, item: Instance) -> None:
        uses = (scene.materials[key].lightmap for key in item.materials)
        pairs = zip(scene.meshes[item.mesh].primitives, uses, strict=True)
        parts = [
            (part, part.uv_sets[use.uv_set])
            for part, use in pairs
            if use and use.uv_set < len(part.uv_sets) and part.topology == "triangles"
        ]
        empty = np.zeros((0, 3, 3))
        self._corners = np.concatenate([empty, *(_corners(part, item.matrices[0]) for part, _ in parts)])
        self._uvs = np.concatenate([empty[..., :2], *(uvs[part.indices.reshape(-1, 3)] for part, uvs in parts)])
        self._tree = KDTree(len(self._corners))
        for number, point in enumerate(_landmarks(self._corners)):
            self._tree.insert(point, number)
        self._tree.balance()
        self.area_m2, self.uv_area = map(_area, (self._corners, np.pad(self._uvs, ((0, 0), (0, 0), (0, 1)))))

    def __len__(self) -> int:
        return len(self._corners)

    def uvs_at(self, corners: np.ndarray) -> np.ndarray:
        """A row for each corner of those triangles."""
        found = np.array([self._tree.find(point)[1] for point in _landmarks(corners)], int)
        nearest = np.square(corners[:, :, None] - self._corners[found, None]).sum(axis=-1).argmin(axis=-1)
        return self._uvs[found[:, None], nearest].reshape(-1, 2).clip(0, 1)


def _unwrapped(
    file: _FileTriangles, parts: list[Primitive], matrix: np.ndarray, side_px: int
) -> tuple[Unwrap, np.ndarray]:
    """And the rectangles of its charts."""
    unwrap, rects_px = Unwrap([], [], [], []), []
    for part in parts:
        has_faces = part.topology == "triangles"
        uvs = file.uvs_at(_corners(part, matrix)) if has_faces else np.zeros((len(part.indices), 2))
        vertices, indices = np.unique(np.column_stack([part.indices, uvs]), axis=0, return_inverse=True)
        indices, texels = indices.ravel(), vertices[:, 1:] * side_px - 0.5
        roots = islands(indices.reshape(-1, 3 if has_faces else 1), len(vertices))
        leaders, charts = np.unique(roots, return_inverse=True)
        low, high = texels[leaders], texels[leaders]
        np.minimum.at(low, charts, texels)
        np.maximum.at(high, charts, texels)
        # An export rounds UVs, by far less than this margin.
        low = np.floor(low + 0.25).clip(0, side_px - 2)
        spans = np.ceil(high - 0.25).clip(low + 1, side_px - 1) - low
        unwrap.sources.append(vertices[:, 0].astype(np.uint32))
        unwrap.charts.append((charts + unwrap.chart_count).astype(np.uint32))
        unwrap.uvs.append(((texels - low[charts]) / spans[charts]).astype(np.float32))
        unwrap.indices.append(indices.astype(np.uint32))
        rects_px.append(np.hstack([low, spans + 1]))
    return unwrap, np.concatenate(rects_px).astype(np.int32)


def _mask_channels(old: Scene, new: Scene) -> dict[str, int]:
    channels = {}
    for lamp in old.lights.values():
        alike = [own for own in new.lights.values() if type(own.emitter) is type(lamp.emitter)]
        if lamp.mask_channel is not None and alike:
            gaps = [np.abs(own.pose - lamp.pose).sum() for own in alike]
            channels[lamp_id(alike[int(np.argmin(gaps))])] = lamp.mask_channel
    return channels


def lightmap_layout(
    old: Scene, new: Scene, objects: dict[str, Any], pages: dict[str, int], sides_px: list[int]
) -> SurfaceLight:
    """With no pages yet. `pages` has the number of each material's page, by its id in the file's scene, `old`."""
    layout, area_m2, area_px = SurfaceLight(mask_channels=_mask_channels(old, new)), 0.0, 0.0
    for key, item in old.instances.items():
        page = next((pages[name] for name in item.materials if name in pages), None)
        if page is None or key not in objects or not (twin := new.instances.get(objects[key].name_full)):
            continue
        if sides_px[page] < 2 or not len(file := _FileTriangles(old, item)):
            continue
        mesh, matrix = new.meshes[twin.mesh], twin.matrices[0]
        unwrap, rects_px = _unwrapped(file, mesh.primitives, matrix, sides_px[page])
        name = f"{(shape := shape_id(mesh))} {digest(unwrap).hex()[:16]}"
        layout.unwraps[name], layout.regions[place_id(shape, matrix)] = unwrap, Regions(name, page, rects_px)
        area_m2 += file.area_m2 * item.visibility.lightmap_scale**2
        area_px += file.uv_area * sides_px[page] ** 2
    layout.texels_per_m = float(np.sqrt(area_px / (area_m2 + 1e-30))) or 1.0
    return layout
