"""Objects as instances, with their meshes and materials."""

import collections
import math
from collections.abc import Callable, Collection
from typing import Any, NamedTuple

import bpy
import numpy as np
from msgspec.structs import replace

from ...renderer.core.errors import CancelledError
from ...renderer.formats.encoding import digest
from ...renderer.scene.geometry import Instance, Mesh, Visibility
from ..properties.declared import ours
from ..properties.stand_ins import stand_in_for
from .color_space import to_rec709
from .context import Capture
from .materials import DEFAULT_ID, DEFAULT_LOOK, Look, capture_material
from .meshes import capture_mesh
from .signatures import mesh_signature
from .strands import capture_strands

_MOVING_MODIFIERS = {"ARMATURE", "CLOTH", "MESH_CACHE", "MESH_SEQUENCE_CACHE", "OCEAN", "SOFT_BODY", "WAVE"}


def moves(obj: bpy.types.Object | None) -> bool:
    if obj is None:
        return False
    keys = getattr(obj.original.data, "shape_keys", None)
    animated = (owner and owner.animation_data for owner in (obj.original, keys))
    rigged = (obj.rigid_body and obj.rigid_body.type == "ACTIVE") or any(
        m.type in _MOVING_MODIFIERS for m in obj.modifiers
    )
    return bool(rigged or any(data and (data.action or data.nla_tracks) for data in animated)) or moves(obj.parent)


class UniqueNames:
    def __init__(self) -> None:
        self._counts: collections.Counter[str] = collections.Counter()

    def take(self, name: str) -> str:
        self._counts[name] += 1
        return name if self._counts[name] == 1 else f"{name}#{self._counts[name]}"


class Shape(NamedTuple):
    """A mesh, read for one set of materials."""

    id: str
    mesh: Mesh
    # Each primitive's material slot.
    slots: list[int]
    # The address of the evaluated mesh, and what the materials need of it.
    needs: tuple


# By an instance's name and the address of its evaluated mesh.
ReadInstances = dict[tuple[str, int], tuple[Instance, Shape]]


class Reuse(NamedTuple):
    """What an earlier read found, and the names of the objects that have changed since."""

    instances: ReadInstances
    looks: dict[str, Look]
    edited: Collection[str]
    reshaped: Collection[str]


class InstanceReader:
    """Reads each mesh and material once.

    With `reuse`, the ids of meshes are digests, so that they do not depend on the order of edits.
    """

    def __init__(self, capture: Capture, cancelled: Callable[[], bool] = bool, reuse: Reuse | None = None) -> None:
        self._capture, self._cancelled, self._reuse = capture, cancelled, reuse
        self._layer = capture.depsgraph.view_layer
        self._names = UniqueNames()
        self._by_needs: dict[tuple, Shape] = {}
        self.instances: ReadInstances = {}
        self.looks: dict[str, Look] = {DEFAULT_ID: DEFAULT_LOOK}

    def read(
        self, name: str, obj: bpy.types.Object, placer: bpy.types.Object | None, hair: Any = None
    ) -> tuple[Instance, Shape]:
        """The object, or the strands of its particle modifier `hair`. The caller gives it its matrices and values."""
        key, reuse = (name, obj.data.as_pointer()), self._reuse
        # Blender reuses addresses, so a mesh is trusted only while the same object still has it.
        if reuse and key in reuse.instances:
            old, shape = reuse.instances[key]
            if not any(owner in reuse.reshaped for owner in old.lineage):
                self._by_needs.setdefault(shape.needs, shape)
                edited = any(owner in reuse.edited for owner in old.lineage)
                if not edited and all(material in reuse.looks for material in old.materials):
                    self.looks |= {material: reuse.looks[material] for material in old.materials}
                    self.instances[key] = replace(old), shape
                    return self.instances[key]
        self.instances[key] = self._read_afresh(obj, placer, hair)
        return self.instances[key]

    def value_names(self, instance: Instance) -> list[str]:
        """The keys that its materials read of its `values`."""
        graphs = filter(None, (self.looks[key].material.graph for key in instance.materials))
        return sorted({name for graph in graphs for name in graph.object_values})

    def _read_afresh(self, obj: bpy.types.Object, placer: bpy.types.Object | None, hair: Any) -> tuple[Instance, Shape]:
        slots_hold = [slot.material for slot in obj.material_slots] or [None]
        strands = bool(hair) or obj.type != "MESH"
        # The colour table's materials count as further slots.
        rows = [row for row in ours(obj).color_table if row.material and not strands]
        slots_hold, colors = (
            slots_hold + [row.material for row in rows],
            tuple(tuple(to_rec709(np.array(row.color))) for row in rows),
        )
        materials = [self._material(self._layer.material_override or material, obj) for material in slots_hold]
        looks = [self.looks[key] for key in materials]
        shape, owners = self._shape(obj, hair, looks, colors), [obj, placer] if placer else [obj]
        instance = Instance(
            shape.id,
            [materials[slot] for slot in shape.slots],
            np.empty(0),
            self._visibility(owners, [looks[slot] for slot in shape.slots]),
            tuple(owner.name_full for owner in owners),
            any(map(moves, owners)),
            strands=strands,
        )
        return instance, shape

    def _shape(self, obj: bpy.types.Object, hair: Any, looks: list[Look], colors: tuple) -> Shape:
        needs = (
            obj.data.as_pointer(),
            hair and (obj.name_full, hair.name),
            colors,
            *((look.uv_maps, look.color_attribute, look.attribute_uses, look.attributes) for look in looks),
        )
        if needs not in self._by_needs:
            if self._cancelled():
                raise CancelledError
            if hair or obj.type != "MESH":
                mesh, slots = capture_strands(self._capture, obj, hair, looks)
            else:
                # In Edit Mode, `obj.data` is only a wrapper with no faces to read.
                mesh, slots = capture_mesh(
                    obj.to_mesh(), looks, ours(self._capture.scene).lightmap_uvs == "second", colors
                )
                obj.to_mesh_clear()
                mesh.signature = mesh_signature(obj, mesh)
            key = digest(mesh).hex()[:24] if self._reuse else self._names.take(f"mesh {obj.data.name_full}")
            self._by_needs[needs] = Shape(key, mesh, slots, needs)
        return self._by_needs[needs]

    def _visibility(self, owners: list[bpy.types.Object], looks: list[Look]) -> Visibility:
        """Of an object together with what places it."""
        obj, top = owners[0], owners[-1]
        groups = [ours(owner) for owner in owners]
        holdout = obj.is_holdout or top.is_holdout or top.original.holdout_get(view_layer=self._layer)
        seen = Visibility(
            camera=all(owner.visible_camera for owner in owners)
            and (holdout or not top.original.indirect_only_get(view_layer=self._layer)),
            shadow=all(owner.visible_shadow for owner in owners) and any(look.casts_shadow for look in looks),
            diffuse=all(owner.visible_diffuse for owner in owners),
            glossy=all(owner.visible_glossy for owner in owners),
            transmission=all(owner.visible_transmission for owner in owners),
            holdout=holdout,
            shadow_catcher=any(owner.is_shadow_catcher for owner in owners),
        )
        # Few objects have any of our properties set, and reading them all takes a third of a walk.
        if not any(set(group.keys()) - {"color_table"} for group in groups):
            return seen
        return replace(
            seen,
            baked_light=next((group.baked_light for group in groups if group.baked_light != "scene"), "scene"),
            lightmap_scale=min(max(math.prod(group.lightmap_scale for group in groups), 0.01), 100),
            probe=tuple(group.probe.name_full for group in groups if group.probe)[:1],
            receives_shadows=all(group.receives_shadows for group in groups),
            cast_distance_m=min(filter(None, (group.cast_distance_m for group in groups)), default=0.0),
            wind_sway=max(group.wind_sway for group in groups),
            opacity=math.prod(group.opacity for group in groups),
            receives_decals=all(group.receives_decals for group in groups),
        )

    def _material(self, material: bpy.types.Material | None, obj: bpy.types.Object) -> str:
        key, stand_in = stand_in_for(self._capture.scene, material, obj) if material else (DEFAULT_ID, None)
        if key not in self.looks and self._reuse and key in self._reuse.looks:
            self.looks[key] = self._reuse.looks[key]
        if key not in self.looks:
            self.looks[key] = capture_material(self._capture, stand_in or material)
        return key
