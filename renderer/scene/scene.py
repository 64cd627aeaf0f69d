"""A scene is tables of things by stable id, and it changes by adding, updating and removing them."""

import operator

import numpy as np
from msgspec import Struct, field

from ..photometry.profiles import Profile
from .cameras import Camera
from .decals import Decal
from .fog import FogVolume
from .geometry import Instance, Mesh
from .lights import Light, Portal
from .materials import Image, Lightmap, Material
from .meters import Meter
from .probes import Probe, Reflection
from .transforms import box_around, transform_boxes, union_box
from .volumes import Grid, Volume
from .world import Panorama, World


class Scene(Struct, eq=False):
    images: dict[str, Image] = {}
    materials: dict[str, Material] = {}
    meshes: dict[str, Mesh] = {}
    instances: dict[str, Instance] = {}
    lights: dict[str, Light] = {}
    profiles: dict[str, Profile] = {}
    cameras: dict[str, Camera] = {}
    meters: dict[str, Meter] = {}
    panoramas: dict[str, Panorama] = {}
    worlds: dict[str, World] = {}
    volumes: dict[str, Volume] = {}
    grids: dict[str, Grid] = {}
    probes: dict[str, Probe] = {}
    reflections: dict[str, Reflection] = {}
    lightmaps: dict[str, Lightmap] = {}
    decals: dict[str, Decal] = {}
    fog_volumes: dict[str, FogVolume] = {}
    portals: dict[str, Portal] = {}

    def apply(self, changes: "Changes") -> None:
        for name in TABLES:
            table = getattr(self, name)
            for key in changes.removed.get(name, ()):
                del table[key]
            table.update(getattr(changes.put, name))

    def bounds(self) -> np.ndarray:
        """The centre and half size of the box around all geometry."""
        boxes = {key: [box_around(part.positions) for part in mesh.primitives] for key, mesh in self.meshes.items()}
        placed = [transform_boxes(item.matrices, box) for item in self.instances.values() for box in boxes[item.mesh]]
        return union_box(np.concatenate([np.zeros((0, 2, 3)), *placed]))


TABLES: tuple[str, ...] = Scene.__struct_fields__


class Changes(Struct, eq=False):
    """`put` adds an id that is new and updates one that is not. `removed` lists ids by table."""

    put: Scene = field(default_factory=Scene)
    removed: dict[str, list[str]] = {}

    def ids(self, table: str) -> list[str]:
        return [*getattr(self.put, table), *self.removed.get(table, ())]


def hold_the_same(old: dict, new: dict) -> bool:
    """Whether two tables have the very same things, in the same order. It is several times as quick as a loop."""
    return len(old) == len(new) and all(map(operator.is_, old.values(), new.values())) and list(old) == list(new)


def changes_between(held: Scene, wanted: Scene) -> Changes:
    """By identity, which is enough where things are replaced and never edited."""
    changes = Changes()
    for name in TABLES:
        old, new = getattr(held, name), getattr(wanted, name)
        if hold_the_same(old, new):
            continue
        setattr(changes.put, name, {key: item for key, item in new.items() if old.get(key) is not item})
        if gone := [key for key in old if key not in new]:
            changes.removed[name] = gone
    return changes
