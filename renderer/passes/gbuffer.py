"""The surface that each pixel shows. `gpu.surface_layout` lists the targets."""

from typing import Any

import moderngl
import numpy as np

from ..gpu.device import Device
from ..gpu.drawing import Drawing
from ..gpu.layouts import FAR
from ..gpu.surface_layout import target_defines, target_formats
from ..scene.settings import Region
from .view import View

_MIN_OCCLUDER_RADIUS_PX = 100


class GBuffer:
    def __init__(self, device: Device, size_px: tuple[int, int], features: tuple[str, ...]) -> None:
        """`features` are optional targets and defines. With LAYER among them, it is for see-through surfaces."""
        self._device, self.size_px = device, size_px
        self._drawn = {name: device.texture(size_px, *layout) for name, layout in target_formats(features).items()}
        self.textures = self._drawn
        self._replacements: dict[tuple[str, ...], moderngl.Framebuffer] = {}
        self.defines = target_defines(features)
        depth_buffer = device.gl.depth_renderbuffer(size_px)
        self._target = device.gl.framebuffer(list(self.textures.values()), depth_buffer)
        self._depth_buffer = device.gl.framebuffer(depth_attachment=depth_buffer)
        # The other targets are read only where there is a depth, so they need no clearing.
        self._depths = device.gl.framebuffer([self.textures["g_depth"]], depth_buffer)
        self._whole_px: Region = 0, 0, *size_px
        # Outside it, the last drawing left the depths clear.
        self._drawn_px = self._whole_px

    def draw_opaque(
        self, drawing: Drawing, items: np.ndarray, view: View, shown: tuple[str, ...], inputs: dict[str, Any]
    ) -> None:
        self._clear(self._whole_px)
        # Large, simple things go into the depth buffer first, so that little is shaded only to be covered.
        centres, half_sizes = drawing.items.boxes[items].transpose(1, 0, 2)
        depths_m = view.depths_m(centres)
        large = half_sizes.max(axis=1) > _MIN_OCCLUDER_RADIUS_PX * view.footprints_m(depths_m)
        self._depth_buffer.use()
        drawing.draw_depths(items[large & drawing.items.simple[items]], view.eye, as_seen=True)
        self._target.use()
        nearest_first = items[np.lexsort((depths_m, drawing.items.batch[items]))]
        drawing.draw_surfaces(nearest_first, view.eye, self.defines + shown, inputs | view.inputs)

    def draw_layer(
        self,
        drawing: Drawing,
        items: np.ndarray,
        view: View,
        shown: tuple[str, ...],
        inputs: dict[str, Any],
        area_px: Region,
    ) -> None:
        """Outside `area_px` there is then no surface."""
        self._clear(area_px)
        self._target.scissor = area_px
        self._target.use()
        drawing.draw_surfaces(items, view.eye, self.defines + shown, inputs | view.inputs)

    def replace(self, names: list[str]) -> moderngl.Framebuffer:
        """Fresh targets that stand for these until the next drawing, so that a pass can read the old ones."""
        if (key := tuple(names)) not in self._replacements:
            textures = [self._device.texture(self.size_px, self._drawn[name].dtype) for name in names]
            self._replacements = {key: self._device.gl.framebuffer(textures)}
        fresh: dict[str, Any] = dict(zip(names, self._replacements[key].color_attachments, strict=True))
        self.textures = self._drawn | fresh
        return self._replacements[key]

    def _clear(self, next_px: Region) -> None:
        self.textures = self._drawn
        self._depths.clear(FAR, viewport=self._drawn_px)
        self._drawn_px = next_px
        self._device.state(depth_test=True)
