"""Where a frame's samples add up."""

from typing import Any

import numpy as np

from ..gpu.device import Device
from ..gpu.readback import PictureReader, read_now
from ..scene.settings import Settings
from .bloom import with_bloom
from .defocus import Defocus
from .view import View


class Film:
    """Scene-linear, premultiplied float RGBA. Each pass adds its light, weighted by its sample's share of the frame."""

    def __init__(self, device: Device, size_px: tuple[int, int]) -> None:
        self._device = device
        self.target = device.target(size_px, "f4")
        self.defocus: Defocus | None = None

    def start(self) -> None:
        """Call it as late as can be, as the last picture may still be in it."""
        with self._device.timing("readback"):
            self._device.send_pictures()
        self.target.viewport = 0, 0, *self.target.size
        self.target.clear()

    def add_depths(self, view: View, textures: dict[str, Any]) -> None:
        """Notes how far out of focus a sample is, from its G-buffer and, if it has one, its transmittance."""
        if self.defocus:
            self.defocus.add_sample(view, textures["g_depth"], textures.get("transmittance"))

    def mean(self, bloom: Settings | None = None, read: PictureReader | None = None) -> np.ndarray:
        """Top row first."""
        picture = self.defocus.filtered(self.target) if self.defocus else self.target
        picture = with_bloom(self._device, picture, bloom) if bloom else picture
        with self._device.timing("readback"):
            pixels = (read or read_now)(picture)
        self._device.slicer.note_idle()
        self._device.check_memory()
        return pixels[::-1]
