"""Adds the background and the indirect light to the picture: the world, the volumes, and contact occlusion."""

import math
from typing import Any

import moderngl
import numpy as np

from ..gpu import volumes
from ..gpu.device import Device, texture_of
from ..gpu.world import WorldLight
from ..photometry.units import LUMENS_PER_WATT
from ..scene.scene import Scene
from ..scene.settings import Settings, sample_count
from .gbuffer import GBuffer
from .lighting import Sample, ggx_tables

# A grid holds what is larger than this share of its spacing, and contact occlusion adds the rest.
_CONTACT_SHARE = 0.5
_FEWEST_SAMPLES = 4


class Ambient:
    def __init__(self, device: Device, world: WorldLight) -> None:
        self._device = device
        self._world = world
        self._volumes = volumes.Volumes(device)
        self._openness = device.target((1, 1), "f1", 1)

    def plan(self, settings: Settings, baked: Scene) -> None:
        """Once a frame. `baked` has the volumes and their grids."""
        floor_light = settings.ambient_floor_lux / (math.pi * LUMENS_PER_WATT)
        shown = {"hidden": (0.0,) * 3, "color": settings.background_color}.get(
            settings.background, settings.world_color
        )
        self._idle = settings.indirect == "off" or not (
            baked.volumes or floor_light or any(settings.world_color + shown)
        )
        if self._idle:
            return
        self._defines, self._inputs = self._world.lighting(settings)
        self._inputs |= ggx_tables(self._device) | {
            "background_color": shown if not settings.transparent_film else (0.0,) * 3,
            "background_blur": settings.background_blur,
            "floor_light": floor_light,
            "occlusion_strength": settings.contact_occlusion,
        }
        if "PANORAMA" in self._defines and settings.background == "world":
            self._defines += ("SHARP_BACKGROUND",)
            self._inputs |= self._world.background()
        self._defines += ("BLURRED_BACKGROUND",) * ("PANORAMA" in self._defines and settings.background == "blurred")
        spacings_m = [volume.spacing_m for volume in baked.volumes.values() if volume.grid]
        self._radius_m = (
            _CONTACT_SHARE * float(np.min(spacings_m)) if spacings_m and settings.contact_occlusion else 0.0
        )
        self._samples = self._own_samples = sample_count(settings)
        self._defines += volumes.DEFINES
        if baked.volumes:
            self._defines += ("VOLUMES",)
            self._inputs |= self._volumes.inputs(baked.volumes.values(), baked.grids)
            # Indirect light is smooth and slow to look up, so it takes the first run of samples, as a minor lamp does.
            self._own_samples //= 2 if self._samples % (2 * _FEWEST_SAMPLES) == 0 else 1

    def shade(self, sample: Sample, gbuffer: GBuffer, inputs: dict[str, Any], opaque: bool) -> None:
        """Only the opaque layer has a background and contact occlusion."""
        if self._idle:
            return
        device, picture = self._device, sample.picture
        weight = self._samples / self._own_samples * (sample.number < self._own_samples)
        defines = (*self._defines, *gbuffer.defines, *sample.defines) + ("VEILED",) * ("veil" in inputs)
        inputs = self._inputs | inputs | sample.view.inputs | gbuffer.textures | {"surface_weight": weight}
        if not opaque or "IRRADIANCE" in defines:
            inputs["background_color"] = (0.0,) * 3
        elif self._radius_m:
            if self._openness.size != picture.size:
                self._openness = device.target(picture.size, "f1", 1)
            if weight:
                device.state()
                taps = 12 if self._own_samples < _FEWEST_SAMPLES else 4
                device.cover(self._openness, "occlusion", radius_m=self._radius_m, taps=taps, **inputs)
            defines += ("OCCLUSION",)
            inputs["openness"] = texture_of(self._openness)
        device.state(blend=(moderngl.ONE, moderngl.ONE))
        for _ in sample.strips(device, cost=8):
            device.cover(picture, "ambient", defines, **inputs)
