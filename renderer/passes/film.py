"""Where a frame's samples add up."""

from collections.abc import Callable
from typing import Any

import numpy as np

from ..gpu.device import Device, texture_of
from ..scene.settings import Settings
from .bloom import with_bloom
from .defocus import Defocus
from .view import View

# Gives an array of floats of that shape, for a picture to be read into.
PictureMemory = Callable[[tuple[int, ...]], np.ndarray]


class Film:
    """Scene-linear, premultiplied float RGBA. Each pass adds its light, weighted by its sample's share of the frame."""

    def __init__(self, device: Device, size_px: tuple[int, int]) -> None:
        self._device = device
        self.target = device.target(size_px, "f4")
        self.defocus: Defocus | None = None

    def start(self) -> None:
        self.target.viewport = 0, 0, *self.target.size
        self.target.clear()

    def add_depths(self, view: View, textures: dict[str, Any]) -> None:
        """Notes how far out of focus a sample is, from its G-buffer and, if it has one, its transmittance."""
        if self.defocus:
            self.defocus.add_sample(view, textures["g_depth"], textures.get("transmittance"))

    def mean(self, bloom: Settings | None = None, memory: PictureMemory | None = None) -> np.ndarray:
        """Top row first."""
        picture = self.defocus.filtered(self.target) if self.defocus else self.target
        picture = with_bloom(self._device, picture, bloom) if bloom else picture
        shape = *self.target.size[::-1], 4
        pixels = memory(shape) if memory else np.empty(shape, np.float32)
        with self._device.timing("readback"):
            texture_of(picture).read_into(pixels)
        self._device.slicer.note_idle()
        self._device.check_memory()
        return pixels[::-1]
