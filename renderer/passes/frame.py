"""The steps of a frame, in order.

For each sample: draw the opaque surfaces; peel the see-through ones in front of them, nearest first; and shade each
layer, and last the opaque one, with the same code, dimmed by the veil of what lies in front of it.
"""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import moderngl
import numpy as np

from ..errors import FootcandleError
from ..gpu.device import shared_device, texture_of
from ..gpu.drawing import Drawing
from ..gpu.light_maps import LightMaps
from ..gpu.world import WorldLight
from ..scene.budget import Scores, Slot, allocate, has_budget, slots_for
from ..scene.cameras import Camera
from ..scene.lights import Light
from ..scene.scene import Changes, Scene
from ..scene.settings import Region, Settings, sample_count
from .ambient import Ambient
from .gbuffer import NOTHING, GBuffer, optional_targets
from .light_table import LightTable
from .lighting import Lighting, Sample
from .shadows.maps import Shadows
from .tiles import Tiles
from .view import View, pixel_jitters

Progress = Callable[[float], None]
MOST_LAYERS = 32


def shining(lights: dict[str, Light], settings: Settings) -> dict[str, Light]:
    return {key: light for key, light in lights.items() if not (light.of_world and settings.indirect == "off")}


class _Targets:
    def __init__(self, size_px: tuple[int, int], optional: tuple[str, ...]) -> None:
        device = shared_device()
        if max(size_px) > device.max_texture_px:
            raise FootcandleError(f"This GPU draws at most {device.max_texture_px} pixels a side. Render smaller.")
        self.key = size_px, optional
        self.picture = device.target(size_px, "f4")
        self.opaque = GBuffer(device, size_px, optional)
        self.tiles = Tiles(device, size_px)

    @functools.cached_property
    def layer(self) -> GBuffer:
        return GBuffer(shared_device(), *self.key)

    @functools.cached_property
    def veil(self) -> moderngl.Framebuffer:
        """What the layers shaded so far let through, and the depth of the last."""
        return shared_device().target(self.picture.size, "f4")


class Take(NamedTuple):
    """What to draw."""

    camera: Camera
    settings: Settings
    region_px: Region
    # The volumes to use, and their grids.
    baked: Scene
    # Empty if there is no budget.
    slots: dict[str, Slot] = {}


class Renderer:
    """Holds a scene and draws it. A picture depends on the scene as it stands, never on how it came to be so."""

    def __init__(self) -> None:
        self.device = shared_device()
        self.scene = Scene()
        self._drawing = Drawing(self.device, self.scene)
        self._light_maps = LightMaps(self.device)
        self.shadows = Shadows(self.device, self._drawing)
        self._lighting = Lighting(self.device, self._drawing, self.shadows)
        self.world = WorldLight(self.device, self.scene)
        self._ambient = Ambient(self.device, self.world)
        # By whether the world, and so its sun, is off.
        self._lights: dict[bool, LightTable] = {}
        self._optional_targets: tuple[str, ...] = ()
        self._targets: _Targets | None = None

    def update(self, changes: Changes) -> None:
        self.scene.apply(changes)
        self.shadows.atlas.invalidate(self._drawing.update(changes))
        if any(map(changes.ids, ("lights", "profiles", "images"))):
            self._lights.clear()
        if changes.ids("materials"):
            self._optional_targets = optional_targets(self.scene.materials.values())

    def render(
        self,
        camera: Camera,
        settings: Settings,
        region_px: Region | None = None,
        progress: Progress = lambda _: None,
        scores: Scores | None = None,
        baked: Scene | None = None,
    ) -> np.ndarray:
        """Scene-linear, premultiplied float RGBA, top row first. It bakes nothing.

        `progress` may raise to stop the frame. `scores` rank the lights under a budget, in place of this frame's own.
        `baked` has volumes and grids to use in place of the scene's.
        """
        slots = []
        if has_budget(settings):
            slots = allocate(self.scene, settings, scores) if scores else slots_for(self.scene, camera, settings)
        if (off := settings.indirect == "off") not in self._lights:
            self._lights[off] = self.light_table(shining(self.scene.lights, settings))
        region_px = region_px or (0, 0, *settings.size_px)
        take = Take(camera, settings, region_px, baked or self.scene, {slot.id: slot for slot in slots})
        return self._accumulate(take, self._lights[off], (), progress)

    def irradiance(self, take: Take, lights: dict[str, Light], progress: Progress) -> np.ndarray:
        """What lands on the surfaces, with these lights in place of the scene's. In pixel values: 1 is 683 lux."""
        return self._accumulate(take, self.light_table(lights), ("IRRADIANCE",), progress)

    def light_table(self, lights: dict[str, Light]) -> LightTable:
        return LightTable(self.device, self._light_maps, self.scene, lights)

    def _accumulate(self, take: Take, lights: LightTable, defines: tuple[str, ...], progress: Progress) -> np.ndarray:
        size_px, samples = take.region_px[2:], sample_count(take.settings)
        key = size_px, self._optional_targets
        if not self._targets or self._targets.key != key:
            self._targets = _Targets(*key)
        targets = self._targets
        targets.picture.clear()
        # A measurement finds every caster, however far from the camera.
        self.shadows.atlas.invalidate(
            self._drawing.start_frame(None if defines else take.camera.pose[:3, 3], take.settings)
        )
        with self.device.timing("indirect light"):
            self._ambient.plan(take.settings, take.baked)
        for number, jitter in enumerate(pixel_jitters(samples)):
            inputs = {
                "background_alpha": float(not take.settings.transparent_film),
                "mip_bias": 0.0 if samples < 4 else -1.0 if samples < 16 else -1.5,
                "sample_weight": 1 / samples,
                "noise_shift": (number * 0.6180340 % 1, number * 0.4142136 % 1),
                "noise_corner": take.region_px[:2],
            }
            view = View(take.camera, take.settings, take.region_px, jitter)
            checkpoint = functools.partial(progress, number / samples)
            self._add_sample(
                take, targets, Sample(targets.picture, targets.tiles, view, lights, defines, number, checkpoint), inputs
            )
        pixels = np.empty((size_px[1], size_px[0], 4), np.float32)
        with self.device.timing("readback"):
            texture_of(targets.picture).read_into(pixels)
        self.device.check_memory()
        return pixels[::-1]

    def _add_sample(self, take: Take, targets: _Targets, sample: Sample, inputs: dict[str, Any]) -> None:
        drawing, tiles, view = self._drawing, targets.tiles, sample.view
        timing = self.device.timing
        with timing("surfaces"):
            seen = drawing.visible(view.eye.clip_from_world, drawing.items.seen)
            targets.opaque.draw_opaque(drawing, seen, view, inputs)
        with timing("light culling"):
            receivers = tiles.measure(targets.opaque, view)
        with timing("shadow maps"):
            if not sample.number:
                self.shadows.plan(sample.lights, receivers, take.camera, take.settings, take.slots)
            self.shadows.start_sample(sample.number)
        if len(blended := seen[drawing.items.veils[seen]]):
            inputs = inputs | {"veil": texture_of(targets.veil)}
            with timing("see-through layers"):
                self._add_layers(targets, blended, sample, inputs)
                tiles.measure(targets.opaque, view)
        with timing("lighting"):
            self._lighting.shade(sample, targets.opaque, receivers, inputs)
        with timing("indirect light"):
            self._ambient.shade(sample, targets.opaque, inputs, opaque=True)

    def _add_layers(self, targets: _Targets, items: np.ndarray, sample: Sample, inputs: dict[str, Any]) -> None:
        targets.veil.clear(1, 1, 1, -NOTHING)
        inputs = inputs | {"background_alpha": 0.0, "opaque_depth": targets.opaque.textures["g_depth"]}
        for _ in range(MOST_LAYERS):
            targets.layer.draw_layer(self._drawing, items, sample.view, inputs)
            if (receivers := targets.tiles.measure(targets.layer, sample.view)).empty:
                break
            self._lighting.shade(sample, targets.layer, receivers, inputs)
            self._ambient.shade(sample, targets.layer, inputs, opaque=False)
            self.device.state(blend=(moderngl.ZERO, moderngl.SRC_COLOR, moderngl.ONE, moderngl.ZERO))
            self.device.cover(targets.veil, "veil", **targets.layer.textures)
