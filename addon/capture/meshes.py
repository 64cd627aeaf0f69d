"""Evaluated meshes as primitives, one for each material slot in use."""

from typing import Any

import bpy
import numpy as np

from ...renderer.scene.geometry import Mesh, Primitive
from .materials import SECOND_UV_MAP, Look


def _read(collection: Any, name: str, width: int, dtype: type = np.float32) -> np.ndarray:
    values: np.ndarray = np.empty((len(collection), width), dtype)
    collection.foreach_get(name, values.ravel())
    return values


def _uv_map_index(mesh: bpy.types.Mesh, name: str) -> int:
    """Of the named UV map or else the one for rendering; -1 if there is none."""
    index = min(len(mesh.uv_layers) - 1, 1) if name == SECOND_UV_MAP else mesh.uv_layers.find(name) if name else -1
    return index if index >= 0 else next((i for i, layer in enumerate(mesh.uv_layers) if layer.active_render), -1)


def _corner_uvs(mesh: bpy.types.Mesh, name: str) -> np.ndarray:
    if (index := _uv_map_index(mesh, name)) < 0:
        return np.zeros((len(mesh.loops), 2), np.float32)
    uvs = _read(mesh.uv_layers[index].uv, "vector", 2)
    uvs[:, 1] = 1 - uvs[:, 1]
    return uvs


def _corner_colors(mesh: bpy.types.Mesh, look: Look, corner_vertices: np.ndarray) -> np.ndarray | None:
    if look.color_attribute is None:
        return None
    attribute: Any = mesh.color_attributes.get(look.color_attribute or mesh.color_attributes.default_color_name)
    if attribute is None:
        return None
    colors = _read(attribute.data, "color", 4)
    tints, fades = look.attribute_uses
    colors[:, [not tints] * 3 + [not fades]] = 1
    return colors[corner_vertices] if attribute.domain == "POINT" else colors


def capture_mesh(mesh: Any, looks: list[Look], second_uvs: bool) -> tuple[Mesh, list[int], list[list[int]]]:
    """The mesh; and for each of its primitives the material slot, and the places of its UV sets among the UV maps."""
    triangles = _read(mesh.loop_triangles, "loops", 3, np.int32)
    if not len(triangles):
        return Mesh([]), [], []
    positions = np.nan_to_num(_read(mesh.attributes["position"].data, "vector", 3), posinf=0, neginf=0)
    corner_vertices = _read(mesh.attributes[".corner_vert"].data, "value", 1, np.int32).ravel()
    normals = _read(mesh.corner_normals, "vector", 3)
    slots = np.zeros(len(triangles), np.int32)
    if len(looks) > 1 and (indices := mesh.attributes.get("material_index")):
        faces = _read(mesh.loop_triangle_polygons, "value", 1, np.int32).ravel()
        slots = np.clip(_read(indices.data, "value", 1, np.int32).ravel(), 0, len(looks) - 1)[faces]

    used = np.flatnonzero(np.bincount(slots)).tolist()
    uvs = {name: _corner_uvs(mesh, name) for name in {name for slot in used for name in looks[slot].uv_maps}}
    second = [_corner_uvs(mesh, mesh.uv_layers[1].name)] if second_uvs and len(mesh.uv_layers) > 1 else []
    primitives = []
    for slot in used:
        look = looks[slot]
        colors, uv_sets = _corner_colors(mesh, look, corner_vertices), [uvs[name] for name in look.uv_maps]
        attributes = [normals, *uv_sets, *second] + ([] if colors is None else [colors])
        kept, indices = _welded(triangles[slots == slot].ravel(), corner_vertices, attributes)
        primitives.append(
            Primitive(
                positions[corner_vertices[kept]],
                indices,
                normals[kept],
                colors=None if colors is None else colors[kept],
                uv_sets=[values[kept] for values in uv_sets],
                second_uvs=second[0][kept] if second else None,
            )
        )
    return Mesh(primitives), used, [[_uv_map_index(mesh, name) for name in looks[slot].uv_maps] for slot in used]


def _welded(
    corners: np.ndarray, corner_vertices: np.ndarray, attributes: list[np.ndarray]
) -> tuple[np.ndarray, np.ndarray]:
    """The corners that become vertices, and the indices into those.

    A corner is merged with its vertex's last corner if the two are alike. That finds all there is to share on a
    smooth surface, without the sort that a full search needs.
    """
    in_use = np.zeros(len(corner_vertices), bool)
    in_use[corners] = True
    own = np.flatnonzero(in_use)
    last = np.empty(corner_vertices.max() + 1, np.int64)
    last[corner_vertices[own]] = own
    twins = last[corner_vertices[own]]
    alike = np.logical_and.reduce([(values[own] == values[twins]).all(axis=1) for values in attributes])
    kept = own[~alike | (own == twins)]
    numbers = np.empty(len(corner_vertices), np.uint32)
    numbers[kept] = np.arange(len(kept))
    numbers[own[alike]] = numbers[twins[alike]]
    return kept, numbers[corners]
