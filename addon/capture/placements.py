"""Where objects stand: on their own, or as copies that another object places."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy
import mathutils

# Curve objects, text and metaballs need no case: the depsgraph also lists them as meshes.
SURFACE_TYPES = ("MESH", "CURVES", "POINTCLOUD")
# Fills the rest of a persistent id.
_NO_LEVEL = 2**31 - 1


def instance_id(instance: bpy.types.DepsgraphObjectInstance) -> str:
    """The object's name with its library; for an instance, after that of the object that places it."""
    name = instance.object.name_full
    return f"{instance.parent.name_full}/{name}" if instance.is_instance else name


def levels_of(instance: Any) -> list[int]:
    """Which copy it is of what places it, and so on outwards."""
    return [number for number in instance.persistent_id if number != _NO_LEVEL] if instance.is_instance else []


class Placement(NamedTuple):
    """One that comes from a depsgraph's instance is valid only until the next instance is read."""

    # Different for each copy of an instanced object.
    id: str
    object: bpy.types.Object
    matrix_world: mathutils.Matrix
    # The object that places this copy.
    parent: bpy.types.Object | None = None

    @classmethod
    def of(cls, instance: bpy.types.DepsgraphObjectInstance) -> "Placement":
        key = instance_id(instance) + "".join(f"/{number}" for number in levels_of(instance))
        return cls(key, instance.object, instance.matrix_world, instance.parent)

    @classmethod
    def alone(cls, obj: bpy.types.Object) -> "Placement":
        return cls(obj.name_full, obj, obj.matrix_world)

    def lasting(self) -> "Placement":
        """Of the original objects, which outlast an instance."""
        return Placement(self.id, self.object.original, self.matrix_world.copy(), self.parent and self.parent.original)


def filtered_types(layer: bpy.types.ViewLayer) -> set[str]:
    """The types of object that the view layer's Filter panel leaves out."""
    included = {"MESH": layer.use_solid, "POINTCLOUD": layer.use_solid}
    included |= {"CURVES": layer.use_strand, "VOLUME": layer.use_volumes}
    return {kind for kind, wanted in included.items() if not wanted}


def collection_masks(layer: bpy.types.LayerCollection) -> Iterator[Any]:
    """The collections that the view layer has as Indirect Only or as holdouts."""
    yield from [(layer.name, layer.indirect_only, layer.holdout)] * (layer.indirect_only or layer.holdout)
    for child in layer.children:
        yield from collection_masks(child)


def rendered_objects(layer: bpy.types.LayerCollection) -> set[bpy.types.Object]:
    if layer.collection.hide_render:
        return set()
    own = set() if layer.exclude else {obj for obj in layer.collection.objects if not obj.hide_render}
    return own.union(*map(rendered_objects, layer.children))


def rendered_lamps(depsgraph: bpy.types.Depsgraph, layer: bpy.types.ViewLayer) -> Iterator[Placement]:
    """Those that F12 would draw, from a viewport's depsgraph, which lacks the lamps that are hidden there."""
    rendered = rendered_objects(layer.layer_collection)
    yield from (Placement.alone(obj) for obj in rendered if obj.type == "LIGHT")
    for instance in depsgraph.object_instances:
        if instance.is_instance and instance.object.type == "LIGHT" and instance.parent.original in rendered:
            yield Placement.of(instance)
