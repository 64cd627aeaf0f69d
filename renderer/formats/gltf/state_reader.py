"""A loaded glTF in another of its lighting states, or in a blend of them. Each state is read when first needed."""

from pathlib import Path

import numpy as np
from msgspec.structs import replace

from ...core import limits
from ...core.diagnostics import Diagnostic
from ...core.errors import FootcandleError
from ...scene.bakes import Bakes, SurfaceLight
from ...scene.environment import Environment, set_world
from ...scene.geometry import Mesh
from ...scene.lights import Dimming
from ...scene.materials import Lightmap
from ...scene.mixing import blended_lighting, summed, terms_of
from ...scene.scene import Scene
from ...scene.state_choice import Choice, Dimmer, check_names
from ...scene.states import Lighting, with_state_settings
from ...scene.world import WORLD_SUN_ID
from ..indirect import is_lit_as_baked, lighting_sums, read_indirect
from ..sidecar import VERSION, BakedEntry, Sidecar, StateEntry
from ..worlds import read_world
from .builder import light_attribute
from .container import naming_the_file
from .lightmaps import read_lightmap
from .reader import Loaded
from .sizes import decoded_bytes

_NO_PAGE = Lightmap(np.zeros((1, 1, 3), np.float32))


class States:
    def __init__(self, path: Path, loaded: Loaded) -> None:
        """`loaded` is as the reader gave it, and is never changed."""
        self._path, self.loaded, self._sidecar = path, loaded, loaded.sidecar or Sidecar(version=VERSION)
        self._entries = self._sidecar.states
        self.names = list(self._entries)
        self.active = self._sidecar.active_state or next(iter(self.names), "")
        self.groups = list(dict.fromkeys(name for entry in self._entries.values() for name in entry.groups))
        # The ids of those that differ from state to state, or are in a group.
        self.lamps = {key for entry in self._entries.values() for key in entry.lamps}
        self._bakes: dict[str, Bakes] = {}
        self._worlds: dict[str, Environment | None] = {}
        self._messages: list[Diagnostic] = []
        self._decoded_bytes = 0
        # Materials share a page if they share a picture in every state and layer.
        everything = [baked for entry in self._entries.values() for baked in entry.all_baked()]
        pages: dict[tuple, list[str]] = {}
        for key, name in loaded.lightmap_ids.items():
            entries = (baked.lightmaps.get(name) for baked in everything)
            pages.setdefault(tuple(own and (own.picture, own.strength) for own in entries), []).append(key)
        self._pages = [keys for pictures, keys in pages.items() if any(pictures)]

    @property
    def own_pages(self) -> dict[str, int]:
        """For each material whose lightmap a bake of ours made: the number of its page in each state's bakes."""
        materials, ours = self.loaded.scene.materials, self.loaded.own_lightmaps
        return {
            key: number
            for number, keys in enumerate(self._pages)
            for key in keys
            if (use := materials[key].lightmap) and use.lightmap in ours
        }

    def lighting(self, name: str, choice: Choice | None = None) -> Lighting:
        """That state with its bakes, under the choice's dimmers."""
        entry, dimmers = self._entries[name], choice.dimmers if choice else {}
        scene = Scene(lights={key: light for key, light in self.loaded.scene.lights.items() if key != WORLD_SUN_ID})
        for key in entry.lamps.keys() & scene.lights.keys():
            lamp = entry.lamps[key]
            scene.lights[key] = replace(scene.lights[key], intensity=lamp.intensity, color=lamp.color)
        for group, own in entry.groups.items():
            level, tint = dimmers.get(group, Dimmer(own.dimmer))
            for key in scene.lights.keys() & own.lamps:
                full = scene.lights[key]
                dimming = Dimming(
                    group, group if own.layer else "", level, tint or own.tint, full.intensity, full.color
                )
                color = tuple(np.multiply(full.color, dimming.tint).tolist())
                scene.lights[key] = replace(full, intensity=full.intensity * level, color=color, dimming=dimming)
        if name not in self._bakes:
            with naming_the_file(self._path):
                self._read(name, entry)
        set_world(scene, self._worlds[name], entry.settings.world_color)
        return Lighting.of(scene, with_state_settings(self._sidecar.settings, entry.settings), self._bakes[name])

    def chosen(self, choice: Choice) -> Loaded:
        """As if the file had been exported so. Its bakes are stale if a group that is no layer was dimmed."""
        try:
            check_names(choice.dimmers, self.groups, "light group")
            weights = choice._replace(state=self.active if choice.state is None else choice.state).weights(self.names)
        except FootcandleError as error:
            raise FootcandleError(f"{self._path}: {error}") from None
        loaded, sidecar = self.loaded, self._sidecar
        states = [(self.lighting(name, choice), weight) for name, weight in weights.items()]
        blend = blended_lighting(states)
        scene, settings = blend.on(loaded.scene), blend.settings
        bakes = summed([term for own, weight in states for term in terms_of(own.bakes, own.lights, weight)])
        own_lightmaps = self._put(bakes, scene)
        sums = lighting_sums(scene, settings) if sidecar.baked_under else []
        if not (is_lit_as_baked(loaded.scene, sidecar.settings, sidecar) and self._are_baked_for(choice, weights)):
            sums = [np.inf] * len(sums)
        return loaded._replace(
            scene=scene,
            sidecar=replace(sidecar, settings=settings, baked_under=sums),
            messages=[*loaded.messages, *self._messages],
            own_lightmaps=own_lightmaps,
        )

    def _are_baked_for(self, choice: Choice, weights: dict[str, float]) -> bool:
        lights = self.loaded.scene.lights
        for name in weights:
            for group, (level, tint) in choice.dimmers.items():
                own = self._entries[name].groups.get(group)
                if own is None or own.layer or (level, tint or own.tint) == (own.dimmer, own.tint):
                    continue
                if any(lights[key].options.bake_mode != "real_time" for key in own.lamps if key in lights):
                    return False
        return True

    def _put(self, bakes: Bakes, scene: Scene) -> set[str]:
        """Returns the ids of the lightmaps that a bake of ours made."""
        bakes.put_into(scene)
        assert bakes.surfaces
        ours = set(self.loaded.own_lightmaps)
        for number, (keys, page) in enumerate(zip(self._pages, bakes.surfaces.pages, strict=True)):
            scene.lightmaps[name := f"state's lightmap {number}"] = page
            for key in keys:
                if use := scene.materials[key].lightmap:
                    ours |= {name} if use.lightmap in ours else set()
                    own = replace(use, lightmap=name, strength=1.0)
                    scene.materials[key] = replace(scene.materials[key], lightmap=own)
        used = {material.lightmap.lightmap for material in scene.materials.values() if material.lightmap}
        scene.lightmaps = {name: page for name, page in scene.lightmaps.items() if name in used}
        for key, lights in bakes.surfaces.vertex_light.items():
            parts = zip(scene.meshes[key].primitives, lights, strict=True)
            scene.meshes[key] = Mesh([replace(part, light=light) for part, light in parts])
        return ours

    def _read(self, name: str, entry: StateEntry) -> None:
        say = self._messages.append
        self._worlds[name] = read_world(self._path, self._sidecar, entry.world, say) if entry.world else None
        bakes = self._read_baked(entry.baked)
        bakes.layers = {group: self._read_baked(own.layer) for group, own in entry.groups.items() if own.layer}
        self._bakes[name] = bakes

    def _read_baked(self, baked: BakedEntry) -> Bakes:
        sidecar = replace(self._sidecar, volumes=baked.volumes, probes=baked.probes, lightmaps=baked.lightmaps)
        self._decoded_bytes += decoded_bytes(self._path, replace(sidecar, lights={}, decals={}))
        limits.IMAGE_BYTES.check(self._decoded_bytes)
        read_indirect(self._path, sidecar, tables := Scene(), self._messages.append)
        surfaces = SurfaceLight(pages=[self._read_page(baked, keys[0]) for keys in self._pages])
        for key, mesh in self.loaded.scene.meshes.items():
            named = [{light_attribute(i): own for i, own in enumerate(part.other_lights)} for part in mesh.primitives]
            if named and all(baked.vertex_light in lights for lights in named):
                surfaces.vertex_light[key] = [lights[baked.vertex_light or ""] for lights in named]
        return Bakes(tables.volumes, tables.grids, tables.probes, tables.reflections, surfaces)

    def _read_page(self, baked: BakedEntry, material: str) -> Lightmap:
        if (entry := baked.lightmaps.get(self.loaded.lightmap_ids[material])) is None:
            return _NO_PAGE
        try:
            page = read_lightmap(self._path, self._sidecar, entry, self._messages.append)
        except FootcandleError as error:
            text = f"A state's lightmap '{entry.picture}' is left black: {error}. Export or bake again."
            self._messages.append(Diagnostic("unreadable_file", entry.picture, text))
            return _NO_PAGE
        return replace(page, pixels=page.pixels * np.float32(entry.strength))


def forget_surface_light(loaded: Loaded) -> bool:
    """Takes out the lightmaps and vertex light that we baked, and says whether there were any."""
    scene = loaded.scene
    materials = {
        key: replace(own, lightmap=None)
        for key, own in scene.materials.items()
        if own.lightmap and own.lightmap.lightmap in loaded.own_lightmaps
    }
    meshes = {
        key: Mesh([replace(part, light=None, other_lights=[]) for part in mesh.primitives])
        for key, mesh in scene.meshes.items()
        if any(part.light is not None for part in mesh.primitives)
    }
    scene.materials |= materials
    scene.meshes |= meshes
    return bool(materials or meshes)
