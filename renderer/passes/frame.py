"""Draws a frame: plans it, traces a final picture's indirect light, adds up its samples, and spreads the bloom.

`sample_passes` has the steps of each sample.
"""

import contextlib
import functools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace

from ..core.lru import LruCache
from ..core.progress import Progress, no_progress, progress_between
from ..gpu.device import shared_device
from ..gpu.drawing import Drawing
from ..gpu.light_maps import LightMaps
from ..gpu.light_table import LampRecord, LightTable
from ..gpu.readback import PictureReader
from ..gpu.slicing import LIVE_SLICE_S
from ..gpu.surface_layout import surface_features
from ..gpu.weather import WeatheredWorld
from ..raytrace.cache import Cache
from ..raytrace.node_rays import NodeRays
from ..raytrace.progress import RayProgress
from ..raytrace.tracer import Tracer
from ..scene.budget import Scores, allocate, has_budget, slots_for
from ..scene.cameras import Camera
from ..scene.lights import Light
from ..scene.scene import Changes, Scene, changes_between
from ..scene.settings import SHADED_VIEWS, Region, Settings, sample_count
from ..scene.weather import weathered_settings
from .ambient import Ambient
from .decals import Decals
from .defocus import Defocus
from .fog import Fog
from .frame_request import FrameRequest, shining
from .light_tiles import Receivers
from .lighting import Lighting, Sample
from .mirrors import mirror_inputs
from .sample_passes import Passes, SamplePasses
from .sampler import sampler_for
from .shadows.maps import Shadows
from .shutter import Shutter, camera_at
from .style import style_of
from .targets import Targets
from .traced.light import TracedLight
from .view import View

# Of a final picture's progress.
_TRACING_SHARE = 0.55
_MAX_MIRROR_SAMPLES = 4
_MAX_SPARE_PIXELS = 6_000_000
_GEOMETRY_TABLES = "images", "materials", "meshes", "instances", "decals", "profiles"
_NO_LAMPS = "SHOW_PART", "SHOWN_LIGHT no_light"
_VIEW_DEFINES: dict[str, tuple[str, ...]] = {
    "illuminance": ("IRRADIANCE",),
    "lighting": ("SHOW_LIGHTING",),
    "direct": ("SHOW_PART",),
    "indirect": _NO_LAMPS,
    "light_count": ("SHOW_PART", "SHOWN_LIGHT counted_light"),
    "cascades": ("SHOW_PART", "SHOWN_LIGHT cascade_color"),
    "probes": (*_NO_LAMPS, "SHOW_PROBES"),
    "lightmap_density": (*_NO_LAMPS, "SHOW_LIGHTMAP_DENSITY"),
}


class Renderer:
    """Holds a scene and draws it. A picture depends on the scene as it stands, never on how it came to be so."""

    def __init__(self) -> None:
        self.device = shared_device()
        self.scene = Scene()
        # Goes up whenever what rays find may have changed. Lamps and the world do not count.
        self.revision = 0
        self._drawing = Drawing(self.device, self.scene)
        self._node_rays = NodeRays(self.device, self.scene)
        self._drawing.materials.graphs.ray_inputs = self._node_rays.inputs
        self.tracer = Tracer(self.device, self.scene, self._drawing.materials)
        self._light_maps = LightMaps(self.device)
        self.shadows = Shadows(self.device, self._drawing, self.tracer.densities)
        self.world = WeatheredWorld(self.device, self.scene)
        self._ambient = Ambient(self.device, self._drawing, self.world)
        self._decals = Decals(self.device, self._drawing)
        self._shutter = Shutter(self.scene, self._move)
        lighting, fog = Lighting(self.device, self._drawing, self.shadows), Fog(self.device, self.shadows)
        self._passes = Passes(
            self.device, self.scene, self._drawing, self._decals, self.shadows, lighting, self._ambient, fog, self.world
        )
        # By all that `shining` depends on.
        self._lights: dict[tuple, LightTable] = {}
        self._lamp_records: dict[str, LampRecord] = {}
        self._features: tuple[str, ...] = ()
        # Reads the next picture, in place of waiting for it and giving it new memory.
        self.next_picture_reader: PictureReader | None = None
        # Frames of one sample have their own, which refining a picture then leaves as they are.
        self._targets = LruCache[Targets](
            4, lambda spare: sum(math.prod(own.opaque.size_px) for own in spare) <= _MAX_SPARE_PIXELS
        )

    def set_draft(self, draft: bool) -> None:
        """Drafts have hard shadows. Only a viewport asks for one, and an edit must stop its other frames quickly."""
        self.shadows.draft = draft
        if draft:
            self.device.slicer.slice_s = LIVE_SLICE_S

    def _move(self, changes: Changes) -> None:
        self.scene.apply(changes)
        self._node_rays.follow(changes)
        self.shadows.atlas.invalidate(self._drawing.update(changes))

    def update(self, changes: Changes) -> None:
        self.revision += any(map(changes.ids, _GEOMETRY_TABLES))
        self._follow(changes)

    @contextlib.contextmanager
    def showing(self, scene: Scene) -> Iterator[None]:
        """Holds another scene for a while, and then its own again. The revision stays."""
        there, back = changes_between(self.scene, scene), changes_between(scene, self.scene)
        self._follow(there)
        try:
            yield
        finally:
            self._follow(back)

    def _follow(self, changes: Changes) -> None:
        self._move(changes)
        self.tracer.follow(changes)
        if any(map(changes.ids, ("lights", "profiles", "images"))):
            self._lights.clear()
            self.shadows.forget_lamps(changes.ids("lights"))
            for key in list(self._lamp_records) if changes.ids("profiles") else changes.ids("lights"):
                self._lamp_records.pop(key, None)
        if changes.ids("decals"):
            self._decals.update(self.scene.decals)
        if changes.ids("materials") or changes.ids("decals"):
            self._features = surface_features(self.scene)

    def render(
        self,
        camera: Camera,
        settings: Settings,
        region_px: Region | None = None,
        progress: Progress = no_progress,
        scores: Scores | None = None,
        baked: Scene | None = None,
        receivers: Receivers | None = None,
        cache: Cache | None = None,
        follows: bool = False,
    ) -> np.ndarray:
        """Scene-linear, premultiplied float RGBA, top row first. It bakes nothing.

        `progress` may raise to stop the frame. `scores` rank the lights under a budget, in place of this frame's own.
        `baked` has volumes and probes to use in place of the scene's. With a `cache` from `new_cache`, indirect light
        is traced instead. The illuminance view holds irradiance. A frame that `follows` others from a moving camera may
        share their planning of shadows, and is the one kind that depends on what was drawn before.
        """
        slots = []
        if has_budget(settings):
            slots = allocate(self.scene, settings, scores) if scores else slots_for(self.scene, camera, settings)
        region_px = region_px or (0, 0, *settings.size_px)
        request = FrameRequest(
            camera, settings, region_px, baked or self.scene, {slot.id: slot for slot in slots}, styled=True
        )
        mirrors = {}
        if settings.indirect != "off" and settings.view != "illuminance" and not cache:
            draw = functools.partial(self._mirrored, request, lambda _: progress(0))
            mirrors = mirror_inputs(self.device, request.baked.probes.values(), camera, settings, region_px, draw)
        return self.draw(request._replace(receivers=receivers, cache=cache, follows=follows), progress, mirrors)

    def new_cache(self, settings: Settings, measured: bool = False) -> Cache:
        """An empty radiance cache for the scene as it stands. With `measured`, all lamps are physical and bounce."""
        return Cache(self.tracer.prepare(), *self.cache_light(settings, measured), settings)

    def cache_light(
        self, settings: Settings, measured: bool = False
    ) -> tuple[LightTable, tuple[tuple[str, ...], dict[str, Any]]]:
        """The lamps that bounce, and the world."""
        lights = shining(self.scene.lights, settings, measured)
        bouncing = {key: light for key, light in lights.items() if measured or light.options.bake_mode != "real_time"}
        return self.traced_lamps(bouncing, settings), self.world.lighting(settings)

    def traced_lamps(self, lights: dict[str, Light], settings: Settings) -> LightTable:
        """With no limit to their reach but their own."""
        table = self._light_table(lights)
        table.limit_reach(settings, 0.0)
        return table

    def _light_table(self, lights: dict[str, Light]) -> LightTable:
        return LightTable(self.device, self._light_maps, self.scene, lights, self._lamp_records)

    def _mirrored(
        self, request: FrameRequest, progress: Progress, camera: Camera, region: Region, plane: np.ndarray
    ) -> np.ndarray:
        # The world is seen as it lights, without its sun, which is a lamp and has its own highlight.
        seen = replace(request.settings, view="lit", background="blurred", background_blur=0.0, transparent_film=False)
        seen = replace(seen, samples=min(sample_count(seen), _MAX_MIRROR_SAMPLES))
        pixels = self.draw(
            request._replace(camera=camera, settings=seen, region_px=region, clip_plane=plane), progress
        )[::-1]
        depths_m = np.frombuffer(self._targets.latest().opaque.textures["g_depth"].read(), "f4").reshape(
            pixels.shape[:2]
        )
        pixels[..., 3] = 1 / np.maximum(depths_m, 1e-9)
        return pixels

    def draw(self, request: FrameRequest, progress: Progress, mirrors: dict[str, Any] | None = None) -> np.ndarray:
        styled = (
            weathered_settings(request.settings)
            if request.styled
            else replace(request.settings, cel=False, cloud_cover=0.0)
        )
        request, (style, style_inputs) = request._replace(settings=styled), style_of(styled)
        settings, size_px, sampler = (
            request.settings,
            request.region_px[2:],
            sampler_for(request.camera, request.settings),
        )
        measured = settings.view == "illuminance"
        if (kind := (settings.indirect == "off", measured, settings.weather, "CEL" in style)) not in self._lights:
            self._lights[kind] = self._light_table(shining(self.scene.lights, settings, measured))
        baked = settings.indirect != "off" and self._drawing.has_baked_light
        features = tuple(name for name in self._features if name != "CLEAR_LAYERS" or settings.view in SHADED_VIEWS)
        optional = features + ("baked",) * baked
        targets = self._targets.get((size_px, optional, sampler.count == 1), lambda: Targets(size_px, optional))
        film = targets.film
        self._drawing.follow_lens(request.camera, settings)
        # A measurement finds every caster, however far from the camera.
        self.shadows.atlas.invalidate(
            self._drawing.start_frame(None if measured else request.camera.pose[:3, 3], settings)
        )
        if not request.cache:
            with self.device.timing("indirect light"):
                self._ambient.plan(settings, sampler, request.baked, mirrors or {}, for_probe=not request.styled)
        inputs = style_inputs | {
            "background_alpha": float(not settings.transparent_film),
            "noise_corner": request.region_px[:2],
        }
        aperture = request.camera.film.aperture
        film.defocus = Defocus(self.device, size_px, aperture, sampler) if aperture else None
        passes, defines = SamplePasses(self._passes, request, targets, sampler), _VIEW_DEFINES.get(settings.view, ())

        def sample_of(view: View, number: int, share: float) -> Sample:
            checkpoint, lights = functools.partial(progress, share), self._lights[kind]
            return Sample(film.target, targets.tiles, view, lights, defines, number, checkpoint, style)

        if request.cache:
            view = View(request.camera, settings, request.region_px, np.zeros(2))
            self.tracer.progress = RayProgress(progress_between(progress, 0, _TRACING_SHARE))
            lamps = self.traced_lamps(shining(self.scene.lights, settings, measured), settings)
            traced = TracedLight(self.tracer, request.cache, lamps, self.scene, settings, view, request.region_px)
            if request.seeds_only:
                passes.draw_surfaces(sample_of(view, 0, 0), inputs | sampler.inputs(0))
                traced.seed(targets.opaque)
                return np.zeros(0)
            passes.trace(self.tracer, traced, sample_of(view, 0, 0), inputs | sampler.inputs(0))
            self.tracer.forget_scratch()
            self.tracer.progress = RayProgress(lambda _: progress(passes.share_done))
            progress = progress_between(progress, _TRACING_SHARE, 1)
        for number in self._shutter.moments(request.camera, sampler):
            camera, offset_px = camera_at(request.camera, sampler.time(number)), sampler.pixel_offset_px(number)
            lens_point = sampler.lens_point(number)
            view = View(camera, settings, request.region_px, offset_px, request.clip_plane, request.coarse, lens_point)
            passes.add(sample_of(view, number, passes.share_done), inputs | sampler.inputs(number))
            if request.depths_only:
                return targets.tiles.depths_m
        blooms = settings.bloom and settings.view == "lit" and request.styled and request.clip_plane is None
        read = None
        # A probe's or a mirror's picture is only a step towards the camera's.
        if request.styled and request.clip_plane is None:
            read, self.next_picture_reader = self.next_picture_reader, None
        return film.mean(settings if blooms else None, read)
