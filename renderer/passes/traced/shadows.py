"""Traced shadows, for the lamps whose shadow maps would be wrong. The light itself stays exact and free of noise.

A sun, or one of very few small lamps, gets a ray from each pixel in each sample. Large lamps share a few rays from each
sensor, and the share of their light that arrives is filtered (Heitz et al. 2018). All other lamps keep their maps, as
does any lamp whose shadow the artist has tuned or put on a budget.
"""

import math
from typing import Any, NamedTuple

import moderngl
import numpy as np
from msgspec.structs import replace

from ...gpu.device import texture_of
from ...gpu.drawing import Drawing
from ...gpu.layouts import SUN
from ...gpu.light_table import LightBatch, LightTable
from ...raytrace.lamps import lamp_inputs, lamp_tiers
from ...raytrace.tracer import RAY_NAMES, Tracer
from ...scene.lights import Light, ShadowOptions
from ..gbuffer import GBuffer
from ..lighting import Sample, surface_inputs
from ..sampler import Sampler
from .denoise import FILTER_NAMES, denoised

# The most lamps that get a ray from every pixel: suns, and the others if there are no more of them than this.
_MAX_SHARP_SUNS, _MAX_SHARP_LAMPS = 2, 2
# Seen from what it lights, a lamp with a larger radius is large. A sun is so with less, as its penumbrae are long.
_LARGE_RAD = 0.04
_FILTER_STEPS, _FEW_LAMPS = 4, 4
# With fewer rays a pixel, a penumbra is grainy.
_SMOOTH_SAMPLES = 16
_LOBES = "diffuse", "gloss"


class ShadowGroup(NamedTuple):
    """Lamps of one batch that share their rays."""

    batch: LightBatch
    # For each lamp of the batch.
    members: np.ndarray
    # Their typical radius, as what they light sees it.
    size_rad: float

    @property
    def soft(self) -> bool:
        return self.size_rad > _LARGE_RAD


def _is_plain(light: Light) -> bool:
    shadow = light.shadow
    kept = ShadowOptions(shadow_strength=shadow.shadow_strength, shadow_near_m=shadow.shadow_near_m)
    ranked = replace(shadow, shadow_mode="auto", shadow_priority=0, main_light=False)
    return light.wants_shadow and ranked == kept and not (light.options.distance_fade or light.options.ambient)


def shadow_groups(table: LightTable, sizes_rad: np.ndarray, shares: np.ndarray) -> list[ShadowGroup]:
    """`shares` are the lamps', of the picture's unshadowed light."""
    plain, suns = np.array([*map(_is_plain, table.lights)], bool), table.rows["kind"] == SUN
    large = sizes_rad > _LARGE_RAD
    lone = plain & suns & (np.cumsum(plain & suns) <= _MAX_SHARP_SUNS)
    lone |= plain & ~suns & ~large & ((~suns & ~large).sum() <= _MAX_SHARP_LAMPS)
    groups = []
    for batch in table.batches:
        numbers = np.array(batch.numbers, int)
        groups += [ShadowGroup(batch, numbers == i, float(sizes_rad[i])) for i in numbers[lone[numbers]]]
        for members in lamp_tiers((plain & large & ~suns)[numbers], shares[numbers]):
            groups.append(ShadowGroup(batch, members, float(np.median(sizes_rad[numbers[members]]))))
    return groups


class TracedShadows:
    """For one frame. `inputs` say where its sensors are."""

    def __init__(
        self,
        tracer: Tracer,
        drawing: Drawing,
        table: LightTable,
        groups: list[ShadowGroup],
        passes: int,
        sampler: Sampler,
        sample_counts: np.ndarray,
        inputs: dict[str, Any],
    ) -> None:
        """`sample_counts` say how many of the samples each lamp takes part in."""
        self._tracer, self._table, self.groups, self._inputs = tracer, table, groups, inputs
        self._passes, self._sampler, self._sample_counts = passes, sampler, sample_counts
        self._lamp_inputs = [
            lamp_inputs(tracer, table, group.batch, group.members, drawing.items.receiver_classes) for group in groups
        ]
        self._layers: list[dict[int, dict[str, Any]]] = []

    def add_layer(self, gbuffer: GBuffer, sample: Sample, corner_px: tuple[int, int]) -> None:
        """As `TracedLight.add_layer`."""
        stride_px = self._inputs["stride_px"]
        inputs = self._inputs | surface_inputs(self._tracer.device, gbuffer) | sample.view.inputs
        inputs |= {"noise_corner": tuple(side // stride_px for side in corner_px)}
        width, height = (math.ceil(side / stride_px) for side in gbuffer.size_px)
        defines = (*gbuffer.defines, *self._table.defines, *[name for name in sample.defines if name == "IRRADIANCE"])
        soft = [number for number, group in enumerate(self.groups) if group.soft]
        self._layers.append({number: self._soft(number, (width, height), defines, inputs) for number in soft})

    def _soft(
        self, number: int, size_px: tuple[int, int], defines: tuple[str, ...], inputs: dict[str, Any]
    ) -> dict[str, Any]:
        group = self.groups[number]
        inputs = inputs | self._lamp_inputs[number] | {"lamp_size_rad": min(group.size_rad, 1.0)}
        tracer, device, area = self._tracer, self._tracer.device, [(0, 0, *size_px)]
        rays = [tracer.targets(size_px, tuple(f"{lobe} {name}" for name in RAY_NAMES))[1] for lobe in _LOBES]
        shares = [tracer.targets(size_px, (f"{lobe} shares",))[0] for lobe in _LOBES]
        guides = device.texture(size_px, "u4")
        ray_target = device.gl.framebuffer([*rays[0].values(), *rays[1].values(), guides])
        for target in shares:
            target.clear()
        # Among a few lamps, each one's shadow shows more, and a pass costs less.
        few = sum(own.members.sum() for own in self.groups if own.soft) <= _FEW_LAMPS
        passes = self._passes * (2 if few else 1) // (2 if self._layers else 1)
        for done in range(passes):
            device.state()
            own = inputs | {"pass_number": done, "pass_count": passes, "seed": 311 + done}
            device.cover(ray_target, "passes/traced/soft_shadow_rays", defines, **own)
            for target, textures in zip(shares, rays, strict=True):
                named = dict(zip(RAY_NAMES, textures.values(), strict=True))
                tracer.add_unoccluded(target, area, named, inputs["blocker_links"])

        def filtered(own: moderngl.Framebuffer, other: moderngl.Framebuffer) -> Any:
            target, noisy = tracer.targets(size_px, FILTER_NAMES[:2])
            found = {"shares": texture_of(own), "other_shares": texture_of(other), "guides": guides}
            device.state()
            device.cover(target, "passes/traced/soft_shadows", **inputs, **found, pass_count=passes)
            return denoised(tracer, noisy | {"guides": guides}, area, _FILTER_STEPS, ("MATT", "PENUMBRAE"))["lights"]

        return {"guides": guides, "lights": filtered(*shares), "leans": filtered(*shares[::-1])}

    def visibility(self, number: int, sample: Sample, gbuffer: GBuffer, layer: int, inputs: dict[str, Any]) -> Any:
        """A texture of the share of that group's light that reaches each pixel, given the lighting pass's inputs."""
        tracer, device, group, area = self._tracer, self._tracer.device, self.groups[number], [sample.area_px]
        target, _ = tracer.targets(gbuffer.size_px, ("shares",))
        device.state()
        if group.soft:
            traced = self._layers[min(layer, len(self._layers) - 1)][number]
            device.cover_area(target, area, "passes/traced/visibility", ("MATT",), inputs | self._inputs | traced)
            return texture_of(target)
        ray_target, rays = tracer.targets(gbuffer.size_px, RAY_NAMES)
        own = {
            "lamp": int(group.members.argmax()),
            "pass_number": self._sampler.lamp_stratum(sample.number),
            "pass_count": self._sampler.count,
            "seed": 613 + sample.number,
        }
        device.cover_area(
            ray_target,
            area,
            "passes/traced/sharp_shadow_rays",
            (*gbuffer.defines, *self._table.defines),
            inputs | self._lamp_inputs[number] | own,
        )
        is_grainy = group.size_rad > 0 and self._sample_counts[group.batch.numbers][group.members][0] < _SMOOTH_SAMPLES
        tracer.find_visibility(target, area, rays, self._lamp_inputs[number]["blocker_links"], bool(is_grainy))
        if not is_grainy:
            return texture_of(target)
        smoothed, _ = tracer.targets(gbuffer.size_px, ("smoothed shares",))
        found = {"shares": texture_of(target), "lamp_size_rad": group.size_rad}
        device.cover_area(smoothed, area, "passes/traced/penumbrae", (), inputs | found)
        return texture_of(smoothed)
