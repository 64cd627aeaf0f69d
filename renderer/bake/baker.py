"""What the bakes of one scene share, and the order of their steps."""

import functools
from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from ..core.progress import Progress
from ..formats.bakes.digests import light_settings, own_source
from ..formats.encoding import encode
from ..gpu.light_table import LightTable
from ..passes.frame import Renderer
from ..passes.frame_request import shining
from ..raytrace.cache import Cache
from ..raytrace.progress import RayProgress
from ..scene.bake_orders import SURFACES, BakeOrder
from ..scene.bakes import Bakes, SurfaceLight
from ..scene.cameras import Camera
from ..scene.lights import Light, Sun, is_baked
from ..scene.materials import Material
from ..scene.probes import Probe, ProbeOptions
from ..scene.settings import Settings
from ..scene.transforms import UNIT_BOX, normalized, overlap, transform_boxes, union_box
from ..scene.volumes import Volume
from . import grids
from .layout import AutomaticVolumes, automatic_volumes, effort_for
from .memory import BakeMemory
from .rooms import find_probes
from .surfaces.copies import copies_with
from .surfaces.direct import mask_channels
from .surfaces.layout import Viewpoints, blank_page, lay_out, same_layout
from .surfaces.lightmaps import Batch, Lighting, in_batches
from .surfaces.vertex_light import bake_vertices

_MAX_SUGGESTED_PROBES = 24
# As in shaders/lib/ambient.glsl.
_ROUGHEST_WITH_PROBES = 0.6
# A smoother surface shows the texels of an automatic probe.
_ROUGHEST_MIRROR = 0.25
# Each automatic probe draws the scene once more.
_MAX_PROBE_TRIANGLES = 8_000_000


def _is_glossy(material: Material, max_roughness: float = _ROUGHEST_WITH_PROBES) -> bool:
    smooth = material.roughness < max_roughness or "metallic_roughness" in material.textures
    return smooth and bool(material.metallic or material.specular) and not material.unlit


def _positions(things: Iterable[Light | Camera]) -> np.ndarray:
    return np.array([thing.pose[:3, 3] for thing in things]).reshape(-1, 3)


class Baker:
    """For the renderer's scene as it stands. The same scene always gives the same numbers.

    With a `region`, only that is baked. With the `memory` of an earlier bake it builds on that, and the numbers differ
    from a fresh bake's by their noise.
    """

    def __init__(
        self,
        renderer: Renderer,
        settings: Settings,
        progress: Progress,
        region: np.ndarray | None = None,
        memory: BakeMemory | None = None,
        beside_surfaces: bool = False,
    ) -> None:
        self._renderer, self._scene, self._settings, self._region = renderer, renderer.scene, settings, region
        self._lights = shining(self._scene.lights, settings)
        renderer.tracer.progress = RayProgress(progress)
        self.tracer = renderer.tracer.prepare()
        self._effort = effort_for(settings.quality, self.tracer, beside_surfaces)
        # With Cycles' own default, glossy bounces make fewer sparks in texels, and as much light as they do there.
        self._filter_glossy = 1.0 if beside_surfaces else 0.0
        self._beside_surfaces = beside_surfaces
        self._memory = memory or BakeMemory()
        made_for = renderer.revision, settings.quality, settings.bounces, own_source(SURFACES, settings)
        if self._memory.made_for != made_for or region is not None:
            self._memory.forget()
            self._memory.made_for = made_for if region is None else ()

    def _table(self, lights: dict[str, Light]) -> LightTable:
        return self._renderer.traced_lamps(lights, self._settings)

    @functools.cached_property
    def _automatic(self) -> AutomaticVolumes:
        return automatic_volumes(self.tracer, self._effort)

    @property
    def automatic(self) -> list[Volume]:
        return [*self._automatic.nested, *self._automatic.interiors]

    @functools.cached_property
    def cache(self) -> Cache:
        memory, settings = self._memory, replace(self._settings, media_bounces=True, filter_glossy=self._filter_glossy)
        lit_by = encode((self._lights, self._scene.worlds, light_settings(settings)))
        if memory.cache is None:
            memory.cache = self._renderer.new_cache(settings)
        elif lit_by != memory.lit_by:
            memory.cache.relight(*self._renderer.cache_light(settings))
            if memory.batch:
                memory.batch.indirect.relight(memory.cache)
        memory.lit_by = lit_by
        return memory.cache

    def grids(self, volumes: dict[str, Volume], done: float) -> Bakes:
        """`done` is the share of all the work that will then be done."""
        kept = {k: v for k, v in volumes.items() if v.grid and self._region is not None}
        parts = {
            k: near
            for k, v in kept.items()
            if self._region is not None and (near := grids.probes_near(v, self._region))
        }
        traced = {k: v.part(*parts[k]) if k in parts else v for k, v in volumes.items() if k in parts or k not in kept}
        baked = (
            grids.bake_grids(
                self.tracer,
                self.cache,
                traced,
                self._effort,
                self._renderer.world.mean(self._settings),
                done,
            )
            if traced
            else {}
        )
        for key, volume in kept.items():
            old = self._scene.grids[volume.grid or ""]
            baked[key] = grids.pasted(volume, old, baked[key], *parts[key]) if key in parts else old
        return grids.as_bakes(volumes, baked)

    def rooms(self, automatic: bool) -> dict[str, Probe]:
        if not self.automatic or (automatic and not any(map(_is_glossy, self._scene.materials.values()))):
            return {}
        (nested, interiors), bounds = self._automatic, self.tracer.geometry.bounds
        boxes = [overlap(transform_boxes(volume.matrix, UNIT_BOX), bounds) for volume in interiors or nested[-1:]]
        if len(nested) > 1 and not interiors and boxes[0] is not None:
            # Rooms reach beyond the small things in them.
            boxes = [overlap(boxes[0] * [[1], [2]], bounds)]
        maximum, options = _MAX_SUGGESTED_PROBES, ProbeOptions()
        if automatic:
            maximum, options = (
                self._effort.reflection_probes,
                ProbeOptions(resolution_px=self._effort.reflection_px, filter_quality="low"),
            )
            maximum = min(maximum, max(_MAX_PROBE_TRIANGLES // max(self.tracer.geometry.triangle_count, 1), 1))
        each = -(-maximum // len(boxes))
        found = (find_probes(self.tracer, box, each, options, automatic) for box in boxes if box is not None)
        probes = [probe for own in found for probe in own.values()][:maximum]
        if self._beside_surfaces and any(_is_glossy(own, _ROUGHEST_MIRROR) for own in self._scene.materials.values()):
            for probe in (probe for probe in probes if probe.options.priority >= 0):
                probe.options = replace(probe.options, resolution_px=2 * probe.options.resolution_px)
        names = [f"{probe.name.rpartition(' ')[0]} {number}" for number, probe in enumerate(probes, start=1)]
        return {name: replace(probe, name=name) for name, probe in zip(names, probes, strict=True)}

    def surfaces(self, order: BakeOrder, done: float) -> Bakes:
        scene, settings, tracer, region = self._scene, self._settings, self.tracer, self._region
        last, painted = order.last_surfaces, copies_with("vertex", scene, settings)
        light = self._lightmaps(order, (tracer.progress.done + done) / 2 if painted else done)
        if last and region is not None:
            light.vertex_light = {c.place: last.vertex_light[c.place] for c in painted if c.place in last.vertex_light}
        if painted and order.rounds is None:
            new = [copy.box for copy in painted if copy.place not in light.vertex_light]
            if region is not None and new:
                region = union_box(np.array([region, *new]))
                region[1] += 1e-5 * (np.abs(region[0]) + region[1]).max()
            pools = settings.vertex_light == "pools"
            lamps = self._table({key: lamp for key, lamp in self._lights.items() if is_baked(lamp, pools)})
            cache = (
                self.cache
                if settings.vertex_light == "full"
                else self._renderer.new_cache(replace(settings, bounces=0))
            )
            tracer.progress.expect(done)
            bake_vertices(tracer, cache, lamps, painted, light, settings, self._sunward(), region)
        return Bakes(surfaces=light, messages=self._memory.messages)

    def _layout(self, order: BakeOrder) -> SurfaceLight:
        memory, last, keep = self._memory, order.last_surfaces, order.keep_layout or self._region is not None
        if memory.layout is None or (keep and last and not same_layout(last, memory.layout)):
            lamps = [light for light in self._lights.values() if not isinstance(light.emitter, Sun)]
            baked = [light for light in lamps if is_baked(light)]
            viewpoints = Viewpoints(_positions(self._scene.cameras.values()), _positions(lamps), _positions(baked))
            memory.copies, memory.batch = copies_with("lightmap", self._scene, self._settings), None
            memory.layout, memory.messages = lay_out(self.tracer, memory.copies, last, self._settings, viewpoints, keep)
        return memory.layout

    def _lightmaps(self, order: BakeOrder, done: float) -> SurfaceLight:
        memory, settings, region, last = self._memory, self._settings, self._region, order.last_surfaces
        light, lamps = replace(self._layout(order), vertex_light={}), list(self._lights.values())
        light.pages = [page if region is not None else blank_page(len(page.pixels)) for page in light.pages]
        if order.is_layer:
            light.mask_channels = {}
        elif last and last.pages and (region is not None or order.keep_layout):
            light.mask_channels = last.mask_channels
        elif settings.shadow_mask and light.pages:
            light.mask_channels = mask_channels(lamps)
        if order.rounds == 0 or not light.pages:
            return light
        new = {place for place in light.regions if not last or place not in last.regions}
        batches = in_batches([copy for copy in memory.copies if copy.touches(region) or copy.place in new], light)
        lighting = Lighting(self.cache, lamps, self._table, _positions(self._scene.cameras.values()))
        for copies, share in zip(
            batches, np.linspace(self.tracer.progress.done, done, len(batches) + 1)[1:], strict=True
        ):
            if batch := memory.batch or Batch.of(self.tracer, copies, light, settings, region, new):
                batch.bake(lighting, light, settings, float(share), order.rounds)
                memory.batch = batch if len(batches) == 1 else None
        return light

    def _sunward(self) -> np.ndarray:
        suns = [light for light in self._lights.values() if isinstance(light.emitter, Sun)]
        return max(suns, key=lambda sun: sun.intensity).pose[:3, 2] if suns else normalized(np.array([0.4, 1, 0.25]))
