"""A scene's triangles, gathered by what they are made of and where they stand."""

from typing import NamedTuple

import numpy as np

from ..gpu.vertices import object_values
from ..scene.geometry import Primitive, Visibility
from ..scene.materials import Material
from ..scene.scene import Scene


class Part(NamedTuple):
    """One primitive with one material, and all its copies."""

    primitive: Primitive
    material: Material
    visibility: Visibility
    matrices: np.ndarray
    # What the material reads of each copy's object.
    values: np.ndarray
    moves: bool

    @property
    def triangle_count(self) -> int:
        return len(self.primitive.indices) // 3

    @property
    def blocks_light(self) -> bool:
        """The others show only in mirrors or through glass."""
        return self.visibility.diffuse or self.visibility.shadow

    def corners(self) -> np.ndarray:
        """Triangles x 3 x 3, in the mesh's own space."""
        return self.primitive.positions[self.primitive.indices].reshape(-1, 3, 3)


def front_normals(corners: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """Of triangles, each placed by its matrix or all by one."""
    linear = matrices[..., :3, :3]
    a, b, c = (corners @ linear.swapaxes(-1, -2)).transpose(1, 0, 2)
    normals = np.cross(b - a, c - a) * np.where(np.linalg.det(linear) < 0, -1, 1).reshape(-1, 1)
    return normals / (np.linalg.norm(normals, axis=1, keepdims=True) + 1e-300)


def traced_parts(scene: Scene) -> list[Part]:
    """In an order that follows the ids alone."""
    found: dict[tuple, list] = {}
    for _, instance in sorted(scene.instances.items()):
        shown = instance.visibility
        is_traced = shown.diffuse or shown.shadow or shown.glossy or shown.transmission
        for slot, primitive in enumerate(scene.meshes[instance.mesh].primitives):
            if is_traced and primitive.topology == "triangles" and len(primitive.indices):
                key = instance.mesh, slot, instance.materials[slot], shown, instance.moves
                found.setdefault(key, []).append(instance)
    parts = []
    for (mesh, slot, name, visibility, moves), instances in found.items():
        material, matrices = scene.materials[name], np.concatenate([instance.matrices for instance in instances])
        values = np.concatenate([object_values(instance, material) for instance in instances])
        if (kept := matrices[:, :3, :3].any(axis=(1, 2))).any():
            parts.append(
                Part(scene.meshes[mesh].primitives[slot], material, visibility, matrices[kept], values[kept], moves)
            )
    return parts
