"""Adds the light of the air between one surface and the next, and dims the transmittance by it.

It is single scattering, with exact optical depths and a few stratified points along each ray. Only media that fill a
box, or whose density comes from nodes, dim a lamp's light on its way there.
"""

from typing import Any, NamedTuple

import moderngl
import numpy as np

from ..gpu.device import Device
from ..gpu.layouts import BOX, FOG_VOLUME, SPHERE, SUN
from ..gpu.tables import table
from ..scene.fog import FogVolume
from ..scene.settings import Settings
from ..scene.transforms import UNIT_BOX, boxes_in_frustum, transform_boxes
from .gbuffer import GBuffer
from .lighting import Sample
from .sampler import Sampler
from .shadows.maps import Shadows
from .transmittance import Transmittance
from .view import View

# Along a ray, in all the samples of a pixel together: for a sun or one lamp, and for all the lamps.
_STEPS, _ALL_LAMP_STEPS = 24, 40
# A medium with a grid of densities is cut into this many even stretches, or half as many where there are several.
_GRID_STRETCHES, _MAX_GRIDS_A_RAY = 6, 8
_VIEWS_WITH_FOG = ("lit", "luminance")


def _fields(volume: FogVolume) -> dict[str, Any]:
    options = volume.options
    return {
        "shape_from_world": np.linalg.inv(volume.matrix)[:3],
        "color": options.color,
        "density_per_m": options.density_per_m,
        "softness": max(options.softness, 1e-6),
        "shape": BOX if options.fog_shape == "box" else SPHERE,
    }


class FogStretches(NamedTuple):
    """What shaders/lib/stretches.glsl needs."""

    kinds: tuple[str, ...]
    # The most that one ray can have.
    room: int
    inputs: dict[str, Any]


def fog_stretches(device: Device, settings: Settings, volumes: list[FogVolume]) -> FogStretches:
    kinds = {
        "EVEN_FOG": settings.fog_density_per_m,
        "HEIGHT_FOG": settings.height_fog_density_per_m,
        "FOG_VOLUMES": volumes,
    }
    inputs: dict[str, Any] = {
        "fog_color": settings.fog_color,
        "even_fog": (settings.fog_density_per_m, settings.fog_start_m, settings.fog_end_m),
        "height_fog": (settings.height_fog_density_per_m, settings.height_fog_base_m, settings.height_fog_falloff_m),
        "fog_anisotropy": settings.fog_anisotropy,
    }
    if volumes:
        inputs["fog_volumes"] = table(device, FOG_VOLUME.from_dicts([*map(_fields, volumes)]))
        inputs["fog_volume_count"] = len(volumes)
    # Rounded up, so that few numbers of volumes need a program of their own.
    room = 2 + (1 << (len(volumes) - 1).bit_length() if volumes else 0)
    return FogStretches(tuple(filter(kinds.get, kinds)) * (settings.view in _VIEWS_WITH_FOG), room, inputs)


class Fog:
    def __init__(self, device: Device, shadows: Shadows) -> None:
        self._device = device
        self._shadows = shadows

    def plan(
        self, settings: Settings, sampler: Sampler, volumes: dict[str, FogVolume], view: View, wanted: bool
    ) -> None:
        """Once a frame. Where fog is not `wanted`, there still are the media within meshes."""
        seen = [
            volume
            for _, volume in sorted(volumes.items())
            if wanted and boxes_in_frustum(view.eye.clip_from_world, transform_boxes(volume.matrix, UNIT_BOX)[None])[0]
        ]
        fog = fog_stretches(self._device, settings, seen)
        self.kinds = fog.kinds if wanted else ()
        grids = min(self._shadows.grid_count, _MAX_GRIDS_A_RAY)
        per_grid = _GRID_STRETCHES // (1 + (grids > 2))
        # The media that fill meshes evenly share one stretch.
        room = fog.room + 1 + grids * per_grid
        self._room = (f"STRETCHES {room}", *("DENSITY_GRIDS", f"GRID_STRETCHES {per_grid}") * bool(grids))
        self._shafts, self._lit = settings.light_shafts, settings.view != "indirect"
        self._samples = sampler.count
        self._steps = max(_STEPS // self._samples, 2)
        self._inputs = fog.inputs | {"clip_plane": view.clip_plane}

    def cross(
        self,
        sample: Sample,
        transmittance: Transmittance,
        gbuffer: GBuffer,
        inputs: dict[str, Any],
        indirect: tuple[tuple[str, ...], dict[str, Any]],
    ) -> None:
        """From the transmittance's last layer to the surfaces of `gbuffer`. `indirect` is the air's indirect light."""
        if not (kinds := self.kinds + ("MEDIA",) * bool(transmittance.media)):
            return
        device = self._device
        defines = (*kinds, *self._room, "ATTENUATED", *("LAYER",) * ("LAYER" in gbuffer.defines))
        inputs = (
            inputs
            | self._inputs
            | self._shadows.media_inputs
            | transmittance.inputs
            | sample.view.inputs
            | gbuffer.textures
        )
        with device.timing("fog"):
            own_defines, own = indirect
            device.state(blend=(moderngl.ONE, moderngl.ONE))
            # This light is smooth, and slow to look up.
            steps = max(self._steps // 6, 1)
            for _ in sample.strips(device, cost=8 * steps):
                device.cover(sample.picture, "fog_ambient", defines + own_defines, fog_steps=steps, **own | inputs)
            if self._lit:
                self._add_lamps(sample, defines, inputs)
            device.state()
            device.cover(transmittance.swap(), "fog_transmittance", defines, **inputs)

    def _add_lamps(self, sample: Sample, defines: tuple[str, ...], inputs: dict[str, Any]) -> None:
        device, shadows = self._device, self._shadows
        defines += (*sample.lights.defines, *shadows.defines, *sample.style, *["SHAFTS"] * self._shafts)
        lamp_count = max(int((sample.lights.rows["kind"] != SUN).sum()), 1)
        steps = {"fog_steps": self._steps}
        steps["lamp_steps"] = min(max(_ALL_LAMP_STEPS // (lamp_count * self._samples), 1), self._steps)
        for batch in sample.lights.batches:
            weights, own = sample.light_weights(shadows, batch)
            if not (shining := np.flatnonzero(weights).tolist()):
                continue
            # A lamp that reaches no surface in the picture may still light the air in it.
            own |= batch.inputs | shadows.inputs(batch, shining if self._shafts else [])
            device.state(blend=(moderngl.ONE, moderngl.ONE))
            for _ in sample.strips(device, cost=len(shining) * steps["lamp_steps"] + self._steps):
                device.cover(sample.picture, "fog_lamps", defines, **steps, **inputs | own)
