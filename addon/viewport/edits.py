"""What Blender has reported since the scene was last read. Only names are kept: the things may be gone by then."""

import dataclasses
from typing import Any

import bpy

# What uses these is reported too, or nothing drawn does.
_PASSED_ON = (bpy.types.Mesh, bpy.types.NodeTree, bpy.types.Action, bpy.types.Key, bpy.types.Camera)
_UNDRAWN = (bpy.types.Brush, bpy.types.Screen, bpy.types.WorkSpace, bpy.types.WindowManager)

# What `bpy.data`'s collections find a thing by: its name, and its library's path.
Address = tuple[str, str | None]


def _address(block: Any) -> Address:
    return block.name, block.library.filepath if block.library else None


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
    # Something for which all objects must be visited; and something after which no mesh or material can be trusted.
    other: bool = False
    everything: bool = False

    def __bool__(self) -> bool:
        return any(vars(self).values())

    def note(self, depsgraph: bpy.types.Depsgraph) -> None:
        by_material, lamp_data, lamp_objects = depsgraph.id_type_updated("MATERIAL"), False, False
        for update in depsgraph.updates:
            match block := update.id.original:
                case bpy.types.Object():
                    lamp_objects |= block.type == "LIGHT"
                    if update.is_updated_geometry:
                        self.reshaped.add(block.name_full)
                    # Each user of an edited material is reported, though nothing of its own has changed.
                    if update.is_updated_geometry or update.is_updated_transform or not by_material:
                        self.objects[block.name_full] = _address(block)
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
