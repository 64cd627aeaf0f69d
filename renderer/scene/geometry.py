"""Meshes and the places where they stand."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Struct

from .declarations import about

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

    camera: Annotated[bool, about("Camera", "It is seen", "Ray Visibility")] = True
    shadow: Annotated[bool, about("Shadow", "It casts shadows", "Ray Visibility")] = True
    receives_shadows: Annotated[bool, about("Receive Shadows", "Shadows fall on it")] = True
    cast_distance_m: Annotated[
        float, about("Cast Distance", "Copies farther from the camera cast no shadow. 0 sets no limit", ge=0, le=1e9)
    ] = 0.0
    wind_sway: Annotated[
        float, about("Wind Sway", "How far the wind leans it and its shadow, as a share of its height", ge=0, le=1)
    ] = 0.0
    unlit_by: Annotated[tuple[str, ...], about("Unlit By", "The receiver sets that leave it out", "Light Linking")] = ()
    not_blocking: Annotated[
        tuple[str, ...], about("Not Blocking", "The blocker sets that leave it out", "Shadow Linking")
    ] = ()


class Instance(Struct, eq=False):
    """A mesh with a material id for each primitive, drawn once for each of `matrices` (n x 4 x 4)."""

    mesh: str
    materials: list[str]
    matrices: np.ndarray
    visibility: Visibility = Visibility()
    # The node's name, then those of its ancestors.
    lineage: tuple[str, ...] = ()
