"""What Blender has reported since the scene was last read. Only names are kept: the things may be gone by then."""

import dataclasses
from typing import Any

import bpy
import numpy as np

# Edits of these can be ignored: Blender also reports the objects and materials that use them.
_PASSED_ON = (bpy.types.Mesh, bpy.types.NodeTree, bpy.types.Action, bpy.types.Key, bpy.types.Camera)
_UNDRAWN = (bpy.types.Brush, bpy.types.Screen, bpy.types.WorkSpace, bpy.types.WindowManager)
_RAYS = ("camera", "shadow", "diffuse", "glossy", "transmission")

# What `bpy.data`'s collections find a thing by: its name, and its library's path.
Address = tuple[str, str | None]


def _address(block: Any) -> Address:
    return block.name, block.library.filepath if block.library else None


def _is_linked(lamp: Any) -> bool:
    return bool(lamp.light_linking.receiver_collection or lamp.light_linking.blocker_collection)


def ray_visibility() -> bytes:
    """Of all objects, read in bulk. It is the same after an ordinary object is added or removed."""
    objects = bpy.data.objects
    ids, shown = np.empty(len(objects), np.int32), np.empty((len(_RAYS), len(objects)), bool)
    objects.foreach_get("session_uid", ids)
    for ray, row in zip(_RAYS, shown, strict=True):
        objects.foreach_get(f"visible_{ray}", row)
    return b"|".join(ids[~row].tobytes() for row in shown)


@dataclasses.dataclass
class Edits:
    # By their names with libraries.
    objects: dict[str, Address] = dataclasses.field(default_factory=dict)
    materials: dict[str, Address] = dataclasses.field(default_factory=dict)
    reshaped: set[str] = dataclasses.field(default_factory=set)
    images: set[str] = dataclasses.field(default_factory=set)
    # Settings, visibility or merely the selection.
    scene: bool = False
    collections: bool = False
    # Updates that looked like shading only were ignored. A change of `ray_visibility` looks the same.
    skipped: bool = False
    # All objects must be visited again, but their meshes and materials can be reused.
    other: bool = False
    # Nothing can be reused.
    everything: bool = False

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def note(self, depsgraph: bpy.types.Depsgraph) -> None:
        # Editing a material or the scene reports the shading of all objects, though nothing of their own has changed.
        wholesale = depsgraph.id_type_updated("MATERIAL") or depsgraph.id_type_updated("SCENE")
        lamp_data = lamp_objects = False
        for update in depsgraph.updates:
            match block := update.id.original:
                case bpy.types.Object():
                    lamp_objects |= (is_lamp := block.type == "LIGHT")
                    if reshaped := update.is_updated_geometry:
                        self.reshaped.add(block.name_full)
                    own = reshaped or update.is_updated_transform or not (wholesale and update.is_updated_shading)
                    if own or (is_lamp and _is_linked(block)):
                        self.objects[block.name_full] = _address(block)
                    else:
                        self.skipped = True
                case bpy.types.Material():
                    self.materials[block.name_full] = _address(block)
                case bpy.types.Image():
                    self.images.add(block.name_full)
                case bpy.types.Scene():
                    self.scene = True
                case bpy.types.Collection():
                    self.scene = self.collections = True
                case bpy.types.Light():
                    lamp_data = True
                case _:
                    self.other |= not isinstance(block, _PASSED_ON + _UNDRAWN)
        self.other |= lamp_data and not lamp_objects
