"""Holds the meshes and materials that Blender's glTF exporter wrote against what the depsgraph draws.

Where the two agree the exporter's node stays, with its skin, morph targets and animation. Where they do not, as
with geometry-node instances, collection offsets and shear, its mesh is taken off and the captured one goes in.
"""

import collections

import msgspec
import numpy as np

from ...renderer.formats.gltf.editor import Editor, Json, json_id, with_id
from ...renderer.scene.geometry import Instance
from ...renderer.scene.transforms import Y_UP_FROM_Z_UP
from ..capture.images import Images
from ..capture.materials import DEFAULT_ID
from ..capture.scene import Walk

# Matching is quadratic. So many copies of one object are scatter, which has no animation of its own to keep.
_MOST_MATCHED_COPIES = 1000


def _merge(into: Json, fields: Json) -> None:
    for name, value in fields.items():
        if isinstance(value, dict):
            _merge(into.setdefault(name, {}), value)
        else:
            into[name] = value


class Reconciler:
    def __init__(self, editor: Editor, walk: Walk, images: Images) -> None:
        self._editor = editor
        self._scene = walk.scene
        self._looks = walk.looks
        self._images = images
        self._own_materials: dict[str, int] = {}
        self._own_meshes: dict[tuple[str, ...], int] = {}
        self._written = {key: np.zeros(len(item.matrices), bool) for key, item in self._scene.instances.items()}

    def run(self) -> None:
        self._correct_materials()
        by_object = collections.defaultdict(list)
        for key, item in self._scene.instances.items():
            by_object[item.lineage[0]].append(key)
        for node, world in zip(self._editor.nodes, self._editor.world, strict=True):
            candidates = by_object[json_id(node)]
            # An id belongs to the node that holds the thing, which for lamps and cameras is one of ours.
            node.pop("extras", None)
            if "mesh" in node and (key := self._claim(node, world, candidates)):
                node |= with_id(key, node["name"])
            elif "mesh" in node:
                self._editor.take_mesh_off(node)
        for key, item in self._scene.instances.items():
            if item.materials and len(missing := item.matrices[~self._written[key]]):
                self._editor.place(
                    missing, item.lineage[-1], with_id(key, item.lineage[0]) | {"mesh": self._own_mesh(item)}
                )

    def _claim(self, node: Json, world: np.ndarray, candidates: list[str]) -> str | None:
        """Marks the place that the node stands for as written, and returns its instance's id."""
        if len(candidates) > _MOST_MATCHED_COPIES:
            return None
        for key in candidates:
            item, free = self._scene.instances[key], ~self._written[key]
            # A skinned mesh is placed by its joints, and is worth keeping at any price.
            if "skin" not in node:
                if len(free) > _MOST_MATCHED_COPIES or not self._same_surface(node["mesh"], item):
                    continue
                # The exporter turns the vertices to +Y up, where the capture turns the matrix.
                errors = np.abs(item.matrices - world @ Y_UP_FROM_Z_UP)[:, :3].max(axis=1)
                free &= (errors <= 1e-4 * np.abs(world[:3, :3]).max() + 1e-5 * np.abs(world[:3]).max(axis=0)).all(
                    axis=1
                )
            if free.any():
                self._written[key][free.argmax()] = True
                return key
        return None

    def _same_surface(self, mesh: int, item: Instance) -> bool:
        document, parts = self._editor.document, self._scene.meshes[item.mesh].primitives
        stock = document["meshes"][mesh]["primitives"]
        keys = [json_id(document["materials"][part["material"]]) for part in stock]
        if keys != item.materials or self._editor.triangle_count(mesh) * 3 != sum(len(part.indices) for part in parts):
            return False
        for key, theirs, ours in zip(keys, stock, parts, strict=True):
            attributes, look = theirs["attributes"], self._looks[key]
            if ours.colors is not None and ("COLOR_0" not in attributes or not look.standard):
                return False
            # Our materials number a mesh's UV maps in their own way.
            if (
                look.uv_maps
                and not look.standard
                and (len(look.uv_maps) > 1 or "TEXCOORD_1" in attributes or "TEXCOORD_0" not in attributes)
            ):
                return False
        return True

    def _correct_materials(self) -> None:
        editor = self._editor
        materials = editor.document.setdefault("materials", [])
        for index, stock in enumerate(materials):
            key = json_id(stock)
            if key is None or key not in self._looks:
                continue
            if (look := self._looks[key]).standard:
                # The exporter leaves some numbers out, such as the index of refraction of an opaque material.
                _merge(stock, editor.material(msgspec.structs.replace(look.material, textures={}), self._images.png))
            else:
                materials[index], self._own_materials[key] = self._material_json(key), index
        for part in (part for mesh in editor.document.get("meshes", ()) for part in mesh["primitives"]):
            # glTF's default material is a white metal, where Blender's is grey and matt.
            if "material" not in part:
                part["material"] = self._own_material(DEFAULT_ID)
            used = self._looks.get(json_id(materials[part["material"]]) or DEFAULT_ID)
            if used and used.color_attribute is None:
                part["attributes"].pop("COLOR_0", None)

    def _material_json(self, key: str) -> Json:
        return self._editor.material(self._looks[key].material, self._images.png) | with_id(key, key or "Default")

    def _own_material(self, key: str) -> int:
        if key not in self._own_materials:
            self._own_materials[key] = self._editor.append("materials", self._material_json(key))
        return self._own_materials[key]

    def _own_mesh(self, item: Instance) -> int:
        key = item.mesh, *item.materials
        if key not in self._own_meshes:
            parts = zip(self._scene.meshes[item.mesh].primitives, item.materials, strict=True)
            primitives = [self._editor.primitive(part, self._own_material(material)) for part, material in parts]
            self._own_meshes[key] = self._editor.append("meshes", {"name": item.lineage[0], "primitives": primitives})
        return self._own_meshes[key]
