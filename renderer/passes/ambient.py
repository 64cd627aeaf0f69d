"""Adds the indirect light that an engine has: the world, irradiance volumes, baked light, probes and mirrors.

Screen-space ambient occlusion adds the detail that is too fine for a grid. All of it is as coarse as what was baked.
"""

import math
from typing import Any

import moderngl

from ..gpu import volumes
from ..gpu.device import Device, texture_of
from ..gpu.drawing import Drawing
from ..gpu.records import with_records
from ..gpu.reflections import Reflections
from ..gpu.weather import WeatheredWorld
from ..photometry.units import LUMENS_PER_WATT
from ..scene.scene import Scene
from ..scene.settings import Settings
from .gbuffer import GBuffer
from .lighting import Sample, surface_inputs
from .sampler import Sampler

# A grid holds what is larger than this share of its spacing, and contact occlusion adds the rest.
_CONTACT_SHARE = 0.5
_VIEWS_WITHOUT = ("direct", "light_count", "cascades")


class Ambient:
    def __init__(self, device: Device, drawing: Drawing, world: WeatheredWorld) -> None:
        self._device = device
        self._drawing = drawing
        self._world = world
        self._volumes = volumes.Volumes(device)
        self._reflections = Reflections(device)
        self._openness = device.target((1, 1), "f1", 1)

    def plan(
        self, settings: Settings, sampler: Sampler, baked: Scene, mirrors: dict[str, Any], for_probe: bool
    ) -> None:
        """Once a frame. `baked` has the volumes, the probes and their data."""
        self._idle = settings.indirect == "off" or settings.view in _VIEWS_WITHOUT
        if self._idle:
            return
        defines, inputs = self._world.lighting(settings)
        spacings_m = [volume.spacing_m for volume in baked.volumes.values() if volume.grid]
        probes = self._reflections.inputs(baked.probes, baked.reflections, self._drawing.items.receiver_classes)
        inputs |= probes | mirrors
        inputs |= self._volumes.inputs(baked.volumes.values(), baked.grids) if baked.volumes else {}
        inputs |= {
            "floor_light": settings.ambient_floor_lux / (math.pi * LUMENS_PER_WATT) * (settings.view != "illuminance"),
            "occlusion_strength": settings.contact_occlusion,
            "for_probe": float(for_probe),
            "has_grids": float(bool(spacings_m)),
            "automatic_probes": float(all(probe.automatic for probe in baked.probes.values() if probe.reflection)),
        }
        features = {"VOLUMES": baked.volumes, "REFLECTIONS": probes, "MIRRORS": mirrors}
        listing, self._inputs = with_records(self._device, inputs)
        self._defines = (*defines, *volumes.DEFINES, *listing, *filter(features.get, features))
        self._radius_m = _CONTACT_SHARE * min(spacings_m) if spacings_m and settings.contact_occlusion else 0.0
        self._samples, self._own_samples = sampler.count, sampler.smooth_count if baked.volumes else sampler.count

    def for_fog(self) -> tuple[tuple[str, ...], dict[str, Any]]:
        """The defines and inputs of shaders/passes/fog_ambient.frag."""
        return ((), {}) if self._idle else ((*self._defines, "AMBIENT"), self._inputs)

    def shade(self, sample: Sample, gbuffer: GBuffer, inputs: dict[str, Any], opaque: bool) -> None:
        """Only the opaque layer has contact occlusion."""
        if self._idle or sample.number >= self._own_samples:
            return
        device, picture = self._device, sample.picture
        defines = (*self._defines, *gbuffer.defines, *sample.defines, *sample.style, *sample.attenuation(inputs))
        inputs = self._inputs | inputs | sample.view.inputs | surface_inputs(device, gbuffer)
        inputs["sample_weight"] *= self._samples / self._own_samples
        if opaque and self._radius_m:
            if self._openness.size != picture.size:
                self._openness = device.target(picture.size, "f1", 1)
            device.state()
            taps = 12 if self._own_samples < 4 else 4
            baked = ("BAKED_TARGET",) * ("g_baked" in inputs)
            device.cover(self._openness, "occlusion", baked, radius_m=self._radius_m, taps=taps, **inputs)
            defines += ("OCCLUSION",)
            inputs["openness"] = texture_of(self._openness)
        device.state(blend=(moderngl.ONE, moderngl.ONE))
        for _ in sample.strips(device, cost=8):
            device.cover(picture, "ambient", defines, **inputs)
