"""Meshes and the places where they stand."""

from typing import Literal

import numpy as np
from msgspec import Struct

Topology = Literal["triangles", "lines", "points"]


class Primitive(Struct, eq=False):
    """Vertices that share a material. Attributes are float32 with a row a vertex; indices are flat uint32."""

    positions: np.ndarray
    indices: np.ndarray
    normals: np.ndarray | None = None
    tangents: np.ndarray | None = None
    colors: np.ndarray | None = None
    uv_sets: list[np.ndarray] = []
    topology: Topology = "triangles"


class Mesh(Struct, eq=False):
    primitives: list[Primitive]


class Visibility(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What an object takes part in."""

    camera: bool = True
    shadow: bool = True


class Instance(Struct, eq=False):
    """A mesh with a material id for each primitive, drawn once for each of `matrices` (n x 4 x 4)."""

    mesh: str
    materials: list[str]
    matrices: np.ndarray
    visibility: Visibility = Visibility()
    # The node's name, then those of its ancestors.
    lineage: tuple[str, ...] = ()
