"""What a sidecar has baked, as the stored bakes of the scene that was just imported."""

from typing import Any

import bpy
import numpy as np
from mathutils.kdtree import KDTree
from msgspec.structs import replace

from ...renderer.formats.gltf.state_reader import States
from ...renderer.scene.bake_orders import AUTOMATIC, SURFACES
from ...renderer.scene.bakes import Bakes, SurfaceLight, place_id, shape_id
from ...renderer.scene.geometry import Primitive
from ...renderer.scene.scene import Scene
from ...renderer.scene.transforms import normalized, transform_points
from ..bakes.baking import Baking
from ..bakes.states import StateBakings
from ..bakes.store import mark_edited, store_bakes
from ..capture.quiet import unwatched
from ..capture.states import every_state
from ..capture.sync import SceneSync
from .lightmaps import lightmap_layout
from .markers import Markers

_OFFSET_M = 1e-3


def _offset_vertices(part: Primitive, matrix: np.ndarray) -> list[list[float]]:
    """Its vertices, a little off the surface, which tells apart those that meet at a sharp edge."""
    offset = 0 if part.normals is None else _OFFSET_M * normalized(part.normals @ np.linalg.pinv(matrix[:3, :3]))
    return (transform_points(matrix, part.positions) + offset).tolist()


def _vertex_light(
    old: Scene, by_mesh: dict[str, list[Any]], new: Scene, objects: dict[str, Any]
) -> dict[str, list[np.ndarray]]:
    """Blender orders and splits vertices its own way, so each takes the light of the nearest in the file."""
    by_place = {}
    for key, item in old.instances.items():
        lit = zip(old.meshes[item.mesh].primitives, by_mesh.get(item.mesh, ()), strict=False)
        parts = [replace(part, light=light) for part, light in lit if light is not None]
        if not parts or key not in objects or not (twin := new.instances.get(objects[key].name_full)):
            continue
        light = np.concatenate([part.light for part in parts])
        tree, mesh, matrix = KDTree(len(light)), new.meshes[twin.mesh], twin.matrices[0]
        for number, point in enumerate(point for part in parts for point in _offset_vertices(part, item.matrices[0])):
            tree.insert(point, number)
        tree.balance()
        by_place[place_id(shape_id(mesh), matrix)] = [
            light[[tree.find(point)[1] for point in _offset_vertices(part, matrix)]] for part in mesh.primitives
        ]
    return by_place


def _in_file(scene: Scene) -> Bakes:
    lights = {key: [part.light for part in mesh.primitives] for key, mesh in scene.meshes.items()}
    vertex_light: Any = {key: own for key, own in lights.items() if any(light is not None for light in own)}
    return Bakes(scene.volumes, scene.grids, scene.probes, scene.reflections, SurfaceLight(vertex_light=vertex_light))


def _renamed(file: Bakes, baking: Baking, markers: Markers, alone: bool) -> tuple[Bakes, list[str]]:
    """Its grids and reflections under the names of their new objects, and their keys."""
    bakes, keys = Bakes(grids=file.grids, reflections=file.reflections), []
    for table in ("volumes", "probes"):
        for key, thing in getattr(file, table).items():
            name = AUTOMATIC if thing.automatic else getattr(markers[table].get(key), "name_full", "")
            if name in baking.all and not thing.needs_bake and (alone or name != AUTOMATIC):
                getattr(bakes, table)[key if thing.automatic else name] = thing
                keys.append(name)
    return bakes, keys


def restore_bakes(
    context: bpy.types.Context,
    file: States,
    layers: dict[str, str],
    objects: dict[str, Any],
    markers: Markers,
    alone: bool,
) -> None:
    """They are current only if the import is `alone` in the scene, because they know nothing of the rest.

    `layers` has the id of each group's layer.
    """
    old = file.loaded.scene
    pages = file.own_pages
    if not ((whole := _in_file(old)).grids or whole.reflections or whole.surfaces.vertex_light or pages):
        return
    with every_state(context) as states:
        new, settings = SceneSync(whole=True).read_outside_a_render(context)
    by_state = {name: file.lighting(name).bakes for name in file.names}
    if len(by_state) <= 1:
        by_state = {states.active: next(iter(by_state.values()), whole)}
    used, layout = sorted(set(pages.values())), SurfaceLight()
    if pages:
        sides_px = [max(len(own.surfaces.pages[page].pixels) for own in by_state.values()) for page in used]
        layout = lightmap_layout(old, new, objects, {key: used.index(page) for key, page in pages.items()}, sides_px)

    def restored(source: Bakes, baking: Baking) -> tuple[Bakes, list[str]]:
        bakes, keys = _renamed(source, baking, markers, alone)
        if (source.surfaces.vertex_light or pages) and SURFACES in baking.all and SURFACES not in baking.review.found:
            vertex_light = _vertex_light(old, source.surfaces.vertex_light, new, objects)
            own_pages = [source.surfaces.pages[page] for page in used]
            bakes.surfaces = replace(layout, pages=own_pages, vertex_light=vertex_light)
            keys.append(SURFACES)
        return bakes, keys

    for name, baking in StateBakings(context.scene, new, states.of(new, settings)).bakings.items():
        if name not in by_state:
            continue
        bakes, keys = restored(by_state[name], baking)
        if not keys:
            continue
        bakes.layers = {
            layers[group]: restored(own, baking)[0].as_layer()
            for group, own in by_state[name].layers.items()
            if group in layers
        }
        stored = baking.merged(keys, bakes)
        unsure = [] if alone else keys
        stored.sources |= {key: replace(stored.sources[key], scene="") for key in unsure}
        with unwatched():
            store_bakes(context.scene, stored, baking.state)
        mark_edited(context.scene, bool(unsure), baking.state)
