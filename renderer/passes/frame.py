"""The steps of a frame, in order.

For each sample: draw the opaque surfaces; peel the see-through ones in front of them, nearest first; and shade each
layer, and last the opaque one, with the same code, dimmed by the veil of what lies in front of it.
"""

import functools
from collections.abc import Callable
from typing import Any

import moderngl
import numpy as np

from ..errors import FootcandleError
from ..gpu.device import shared_device, texture_of
from ..gpu.drawing import Drawing
from ..scene.cameras import Camera
from ..scene.scene import Changes, Scene
from ..scene.settings import PRESETS, Region, Settings, sample_count
from .gbuffer import NOTHING, GBuffer, optional_targets
from .light_table import LightTable
from .lighting import Lighting
from .shadows import Shadows
from .tiles import Tiles
from .view import View, pixel_jitters

MOST_LAYERS = 32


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


class Renderer:
    """Holds a scene and draws it. A picture depends on the scene as it stands, never on how it came to be so."""

    def __init__(self) -> None:
        self.device = shared_device()
        self.scene = Scene()
        self._drawing = Drawing(self.device, self.scene)
        self._lights = LightTable(self.device, {})
        self.shadows = Shadows(self.device, self._drawing)
        self._lighting = Lighting(self.device, self.shadows)
        self._optional_targets: tuple[str, ...] = ()
        self._targets: _Targets | None = None

    def update(self, changes: Changes) -> None:
        self.scene.apply(changes)
        self.shadows.atlas.invalidate(self._drawing.update(changes))
        if changes.ids("lights"):
            self._lights = LightTable(self.device, self.scene.lights)
        if changes.ids("materials"):
            self._optional_targets = optional_targets(self.scene.materials.values())

    def render(
        self,
        camera: Camera,
        settings: Settings,
        region_px: Region | None = None,
        progress: Callable[[float], None] = lambda _: None,
    ) -> np.ndarray:
        """Scene-linear, premultiplied float RGBA, top row first. `progress` may raise to stop the frame."""
        region_px = region_px or (0, 0, *settings.size_px)
        if not self._targets or self._targets.key != (region_px[2:], self._optional_targets):
            self._targets = _Targets(region_px[2:], self._optional_targets)
        picture, samples = self._targets.picture, sample_count(settings)
        picture.clear()
        world = settings.world_color if settings.indirect != "off" else (0.0, 0.0, 0.0)
        for sample, jitter in enumerate(pixel_jitters(samples)):
            inputs = {
                "mip_bias": 0.0 if samples < 4 else -1.0 if samples < 16 else -1.5,
                "world_color": world,
                "background": (0.0,) * 4 if settings.transparent_film else (*world, 1.0),
                "sample_weight": 1 / samples,
                "noise_shift": (sample * 0.6180340 % 1, sample * 0.4142136 % 1),
                "noise_corner": region_px[:2],
            }
            view = View(camera, settings, region_px, jitter)
            self._add_sample(
                self._targets, view, settings, sample, inputs, functools.partial(progress, sample / samples)
            )
        pixels = np.empty((region_px[3], region_px[2], 4), np.float32)
        texture_of(picture).read_into(pixels)
        if self.device.gl.error == "GL_OUT_OF_MEMORY":
            raise FootcandleError("The GPU ran out of memory. Render smaller, or use smaller textures.")
        return pixels[::-1]

    def _add_sample(
        self,
        targets: _Targets,
        view: View,
        settings: Settings,
        sample: int,
        inputs: dict[str, Any],
        checkpoint: Callable[[], None],
    ) -> None:
        drawing, tiles = self._drawing, targets.tiles
        seen = drawing.visible(view.eye.clip_from_world, drawing.items.seen)
        targets.opaque.draw_opaque(drawing, seen, view, inputs)
        receivers = tiles.measure(targets.opaque, view)
        if not sample:
            self.shadows.plan(self._lights, receivers, PRESETS[settings.quality], sample_count(settings))
        self.shadows.start_sample(sample)

        if len(blended := seen[drawing.items.blended[seen]]):
            targets.veil.clear(1, 1, 1, -NOTHING)
            inputs = inputs | {"veil": texture_of(targets.veil)}
            layer_inputs = inputs | {"background": (0.0,) * 4, "opaque_depth": targets.opaque.textures["g_depth"]}
            for _ in range(MOST_LAYERS):
                targets.layer.draw_layer(drawing, blended, view, layer_inputs)
                if (layer := tiles.measure(targets.layer, view)).empty:
                    break
                self._lighting.shade(
                    targets.picture, targets.layer, tiles, layer, self._lights, view, layer_inputs, checkpoint
                )
                self.device.state(blend=(moderngl.ZERO, moderngl.SRC_COLOR, moderngl.ONE, moderngl.ZERO))
                self.device.cover(targets.veil, "veil", **targets.layer.textures)
            tiles.measure(targets.opaque, view)
        self._lighting.shade(targets.picture, targets.opaque, tiles, receivers, self._lights, view, inputs, checkpoint)
