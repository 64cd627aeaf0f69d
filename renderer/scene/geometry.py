"""Meshes and the places where they stand."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Struct
from msgspec.structs import replace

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
    # Vertex light, which stands in for a lightmap. Alpha is 1, or 2 if it holds the point lamps' light too.
    light: np.ndarray | None = None
    # The author's own second UV map, where that is not `uv_sets[1]`, if it is wanted for a lightmap.
    second_uvs: np.ndarray | None = None
    # What its material's graph reads of the mesh, four numbers a vertex each.
    attributes: list[np.ndarray] = []
    # If it deforms while the shutter is open: its positions as that opens, half-way and as it closes.
    motion: np.ndarray | None = None
    # For a file: the vertex light of each lighting state and layer.
    other_lights: list[np.ndarray] = []

    def reindexed(self, sources: np.ndarray, indices: np.ndarray) -> "Primitive":
        """With a vertex for each of the old ones in `sources`."""
        names = ("positions", "normals", "tangents", "colors", "light")
        picked = {name: values[sources] for name in names if (values := getattr(self, name)) is not None}
        lists = ("uv_sets", "attributes", "other_lights")
        picked |= {name: [values[sources] for values in getattr(self, name)] for name in lists}
        return Primitive(indices=indices, **picked)


class Mesh(Struct, eq=False):
    primitives: list[Primitive]
    # For one that Blender never evaluates the same twice: what stands for it in the digests of bakes.
    signature: str = ""


class Visibility(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """What an object takes part in."""

    camera: Annotated[bool, about("Camera", "The camera sees the object", "Ray Visibility")] = True
    shadow: Annotated[bool, about("Shadow", "The object casts shadows", "Ray Visibility")] = True
    diffuse: Annotated[bool, about("Diffuse", "The object bounces and blocks indirect light", "Ray Visibility")] = True
    receives_shadows: Annotated[bool, about("Receive Shadows", "Let shadows fall on the object")] = True
    cast_distance_m: Annotated[
        float, about("Cast Distance", "Copies farther from the camera cast no shadow. 0 sets no limit", ge=0, le=1e9)
    ] = 0.0
    wind_sway: Annotated[
        float, about("Wind Sway", "How far the wind leans the object, as a share of its height", ge=0, le=1)
    ] = 0.0
    opacity: Annotated[
        float, about("Opacity", "Fades the object and its shadow, whatever its materials", ge=0, le=1)
    ] = 1.0
    receives_decals: Annotated[bool, about("Receive Decals", "Let decals fall on the object")] = True
    baked_light: Annotated[
        Literal["scene", "lightmap", "vertex", "none"],
        about(
            "Baked Light",
            "How light is baked onto the object. Scene follows the scene's Surfaces setting, unless the object moves",
        ),
    ] = "scene"
    lightmap_scale: Annotated[
        float, about("Lightmap Scale", "Makes the object's lightmap sharper or coarser", ge=0.01, le=100)
    ] = 1.0
    probe: Annotated[
        tuple[str, ...], about("Probe", "The id of the probe that the object is tied to, if any", "Probe")
    ] = ()
    unlit_by: Annotated[
        tuple[str, ...],
        about("Unlit By", "The light linking sets whose lamps do not light the object", "Light Linking"),
    ] = ()
    not_blocking: Annotated[
        tuple[str, ...],
        about("Not Blocking", "The shadow linking sets whose lamps the object does not block", "Shadow Linking"),
    ] = ()
    holdout: Annotated[bool, about("Holdout", "The camera sees a transparent hole in its place", "Mask")] = False
    shadow_catcher: Annotated[bool, about("Shadow Catcher", "The camera sees only the shadows on it", "Mask")] = False
    glossy: Annotated[bool, about("Glossy", "The object shows in traced reflections", "Ray Visibility")] = True
    transmission: Annotated[
        bool, about("Transmission", "The object shows through traced, solid glass", "Ray Visibility")
    ] = True


class Instance(Struct, eq=False):
    """A mesh with a material id for each primitive, drawn once for each of `matrices` (n x 4 x 4)."""

    mesh: str
    materials: list[str]
    matrices: np.ndarray
    visibility: Visibility = Visibility()
    # The node's name, then those of its ancestors.
    lineage: tuple[str, ...] = ()
    # It is animated or skinned.
    moves: bool = False
    # What its materials' graphs read of the object: four numbers for each of the matrices.
    values: dict[str, np.ndarray] = {}
    # If it moves while the shutter is open: its matrices as that opens, half-way and as it closes.
    motion: np.ndarray | None = None
    # Its mesh was made from hair or points, and is not the object's own.
    strands: bool = False

    def only(self, copies: list[int]) -> "Instance":
        values = {name: rows[copies] for name, rows in self.values.items()}
        return replace(self, matrices=self.matrices[copies], values=values)


def islands(joins: np.ndarray, count: int) -> np.ndarray:
    """For each of `count` things, the least of all that are connected to it. Each row of `joins` connects some."""
    roots = np.arange(count)
    while True:
        corners = roots[joins]
        least = corners.min(axis=1, keepdims=True)
        if not (apart := corners != least).any():
            return roots
        roots[corners[apart]] = np.broadcast_to(least, corners.shape)[apart]
        while not np.array_equal(jumped := roots[roots], roots):
            roots = jumped
        joins = joins[apart.any(axis=1)]
