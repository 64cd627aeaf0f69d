"""The world, as shaders/lib/world.glsl reads it."""

from typing import Any

import numpy as np

from ..scene.scene import Scene
from ..scene.settings import Quality, Settings
from ..scene.world import WORLD_ID, Panorama
from . import blurs
from .device import Device, gl_matrix

# The side of the sharpest map, and the samples of a texel.
_BLURRING: dict[Quality, tuple[int, int]] = {
    "fast": (256, 32),
    "balanced": (256, 48),
    "high": (512, 48),
    "ultra": (1024, 64),
}


class WorldLight:
    """Keeps what it made for as long as the panorama is the same. A panorama's id is a hash of its content."""

    def __init__(self, device: Device, scene: Scene) -> None:
        self._device = device
        self._scene = scene
        self._blurred: tuple[Panorama, Quality] | None = None
        self._shown: Panorama | None = None

    def lighting(self, settings: Settings) -> tuple[tuple[str, ...], dict[str, Any]]:
        """The defines and inputs."""
        inputs: dict[str, Any] = {"world_color": settings.world_color}
        if not (world := self._scene.worlds.get(WORLD_ID)):
            return blurs.DEFINES, inputs
        if self._blurred != (wanted := (self._scene.panoramas[world.lighting], settings.quality)):
            layer = blurs.blur_layer(self._device, wanted[0].pixels, *_BLURRING[settings.quality])
            self._blurs = self._device.gl.texture_array((layer.shape[1], len(layer), 1), 4, layer, dtype="f4")
            self._blurred = wanted
        inputs |= {"world_blurs": self._blurs, "panorama_from_world": gl_matrix(np.linalg.inv(world.rotation))}
        return (*blurs.DEFINES, "PANORAMA"), inputs

    def background(self) -> dict[str, Any]:
        if not (world := self._scene.worlds.get(WORLD_ID)):
            return {}
        if self._shown is not (panorama := self._scene.panoramas[world.background]):
            self._shown, self._background = panorama, self._device.picture(panorama.pixels)
        return {"background_panorama": self._background}
