"""A scene's triangles, gathered by what they are made of and where they stand."""

from typing import NamedTuple

import numpy as np

from ..scene.geometry import Primitive, Visibility
from ..scene.materials import Material
from ..scene.scene import Scene


class Part(NamedTuple):
    primitive: Primitive
    material: Material
    visibility: Visibility
    matrices: np.ndarray

    @property
    def triangle_count(self) -> int:
        return len(self.primitive.indices) // 3

    def corners(self) -> np.ndarray:
        """Triangles x 3 x 3, in the mesh's own space."""
        return self.primitive.positions[self.primitive.indices].reshape(-1, 3, 3)


def traced_parts(scene: Scene) -> list[Part]:
    """In an order that follows the ids alone."""
    found: dict[tuple, tuple[Primitive, list[np.ndarray]]] = {}
    for _, instance in sorted(scene.instances.items()):
        for slot, primitive in enumerate(scene.meshes[instance.mesh].primitives):
            shown = instance.visibility
            if (shown.diffuse or shown.shadow) and primitive.topology == "triangles" and len(primitive.indices):
                key = instance.mesh, slot, instance.materials[slot], shown
                found.setdefault(key, (primitive, []))[1].append(instance.matrices)
    parts = []
    for (_, _, material, visibility), (primitive, places) in found.items():
        matrices = np.concatenate(places)
        if len(matrices := matrices[matrices[:, :3, :3].any(axis=(1, 2))]):
            parts.append(Part(primitive, scene.materials[material], visibility, matrices))
    return parts


def placed_corners(corners: np.ndarray, matrices: np.ndarray) -> np.ndarray:
    """All the triangles at the first matrix, then at the second..."""
    points = corners.reshape(-1, 3) @ matrices[:, :3, :3].transpose(0, 2, 1) + matrices[:, None, :3, 3]
    return points.astype(np.float32).reshape(-1, 3, 3)
