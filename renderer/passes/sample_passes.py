"""The steps of one sample, in order.

Draw the opaque surfaces and their decals into a G-buffer, and depth-peel the see-through ones in front of them, nearest
first. For each layer, and last for the opaque one, add the air up to it and shade it, dimmed by the transmittance of
what lies in front. Layers past `MAX_LAYERS` are left out.
"""

import functools
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..gpu.device import Device
from ..gpu.drawing import Drawing
from ..gpu.weather import WeatheredWorld
from ..raytrace.lists import read_texels
from ..raytrace.tracer import Tracer
from ..scene.scene import Scene
from .ambient import Ambient
from .background import add_background
from .decals import Decals
from .fog import Fog
from .frame_request import FrameRequest
from .gbuffer import GBuffer
from .lighting import Lighting, Sample
from .sampler import Sampler
from .shadows.maps import ShadowJob, Shadows
from .subsurface import add_subsurface, scatters
from .targets import Targets
from .traced.light import TracedLight
from .traced.shadows import TracedShadows, shadow_groups

MAX_LAYERS = 32


class Passes(NamedTuple):
    """What a renderer keeps from frame to frame."""

    device: Device
    scene: Scene
    drawing: Drawing
    decals: Decals
    shadows: Shadows
    lighting: Lighting
    ambient: Ambient
    fog: Fog
    world: WeatheredWorld


class SamplePasses:
    """For one frame."""

    def __init__(self, passes: Passes, request: FrameRequest, targets: Targets, sampler: Sampler) -> None:
        self._passes, self._request, self._targets, self._sampler = passes, request, targets, sampler
        self._timing = passes.device.timing
        self._traced: TracedLight | None = None
        self._traced_shadows: TracedShadows | None = None
        self._samples_done = 0

    def draw_surfaces(self, sample: Sample, inputs: dict[str, Any]) -> tuple[np.ndarray, np.ndarray]:
        """Fills the opaque G-buffer. Returns the see-through items in view, and those that are glass or media."""
        drawing, targets, view = self._passes.drawing, self._targets, sample.view
        with self._timing("surfaces"):
            seen = drawing.visible(view.eye.clip_from_world, drawing.items.seen)
            clear = drawing.items.clear[seen] & ("CLEAR_LAYERS" in targets.opaque.defines)
            shown = drawing.revision, view.eye.clip_from_world.tobytes(), sample.defines, inputs["mip_bias"]
            if targets.drawn != shown:
                targets.opaque.draw_opaque(drawing, seen[~clear], view, sample.defines, inputs)
                self._passes.decals.project(targets.opaque, view, sample.defines, inputs)
                targets.drawn = shown
        return seen[drawing.items.see_through[seen]], seen[clear]

    def trace(self, tracer: Tracer, traced: TracedLight, sample: Sample, inputs: dict[str, Any]) -> None:
        """Before the samples, with a view through the middles of the pixels."""
        passes, targets, self._traced = self._passes, self._targets, traced
        blended, clear = self.draw_surfaces(sample, inputs)
        targets.tiles.measure(targets.opaque, sample.view)
        self._plan(sample)
        needs = passes.shadows.needs
        groups = shadow_groups(sample.lights, needs.sizes_rad, needs.shares) * self._rays_see_the_casters(sample)
        samples = self._sampler, passes.shadows.schedule.counts
        shadows = self._traced_shadows = TracedShadows(
            tracer, passes.drawing, sample.lights, groups, traced.passes // 2, *samples, traced.inputs
        )

        def add_layer(gbuffer: GBuffer) -> None:
            traced.add_layer(gbuffer, sample.defines)
            with self._timing("traced shadows"):
                shadows.add_layer(gbuffer, sample, self._request.region_px[:2])

        with self._timing("traced light"):
            add_layer(targets.opaque)
            if passes.fog.kinds or passes.drawing.items.media[clear].any():
                traced.add_air(read_texels(targets.opaque.textures["g_depth"])[..., 0], bool(passes.fog.kinds))
            if len(blended):
                targets.transmittance.start(passes.drawing, sample, clear)
                for number, _ in enumerate(self._peeled(blended, sample, inputs), start=1):
                    add_layer(targets.layer)
                    if number >= traced.effort.layers:
                        break

    def _rays_see_the_casters(self, sample: Sample) -> bool:
        """As the maps would: rays know nothing of budgets, the wind, a cast distance or an open shutter."""
        items, request = self._passes.drawing.items, self._request
        unlike = request.slots or items.sways.any() or items.limits_casting.any() or request.camera.motion is not None
        return not (unlike or {"CEL", "SHOW_PART"} & {*sample.style, *sample.defines})

    def _plan(self, sample: Sample) -> None:
        passes, request = self._passes, self._request
        with self._timing("shadow maps"):
            job = ShadowJob(sample.lights, request.camera, request.settings, request.slots, self._sampler)
            if request.follows and self._sampler.count == 1 and not request.cache:
                passes.shadows.follow(job, sample.tiles, sample.view)
            else:
                passes.shadows.plan(job, request.receivers or sample.tiles.receivers)
        passes.fog.plan(request.settings, self._sampler, passes.scene.fog_volumes, sample.view, wanted=request.styled)

    def _add_lamps(self, sample: Sample, gbuffer: GBuffer, inputs: dict[str, Any], layer: int) -> None:
        traced = [
            (group.batch, group.members, functools.partial(shadows.visibility, number, sample, gbuffer, layer))
            for shadows in filter(None, [self._traced_shadows])
            for number, group in enumerate(shadows.groups)
        ]
        self._passes.lighting.shade(sample, gbuffer, inputs, traced)

    @property
    def share_done(self) -> float:
        return self._samples_done / self._sampler.count

    def add(self, sample: Sample, inputs: dict[str, Any]) -> None:
        self._draw(sample, inputs)
        self._samples_done += 1

    def _draw(self, sample: Sample, inputs: dict[str, Any]) -> None:
        passes, request, targets, view = self._passes, self._request, self._targets, sample.view
        blended, clear = self.draw_surfaces(sample, inputs)
        with self._timing("light culling"):
            targets.tiles.measure(targets.opaque, view)
        if request.depths_only:
            return
        if not sample.number and not self._traced:
            self._plan(sample)
        with self._timing("shadow maps"):
            passes.shadows.start_sample(sample.number)
        if not self._samples_done:
            targets.film.start()
        if not len(blended) and not passes.fog.kinds:
            self._add_opaque(sample, inputs)
            targets.film.add_depths(view, targets.opaque.textures)
            return
        transmittance = targets.transmittance
        transmittance.start(passes.drawing, sample, clear)
        if len(blended):
            with self._timing("see-through layers"):
                for number, within in enumerate(self._peeled(blended, sample, inputs), start=1):
                    self._add_air(within, targets.layer, inputs)
                    self._add_lamps(within, targets.layer, inputs | transmittance.inputs, number)
                    self._add_indirect(within, targets.layer, inputs | transmittance.inputs, number)
                targets.tiles.measure(targets.opaque, view)
        targets.film.add_depths(view, targets.opaque.textures | transmittance.inputs)
        self._add_air(sample, targets.opaque, inputs)
        if transmittance.bends:
            self._add_opaque(sample._replace(picture=transmittance.behind), inputs)
            transmittance.refract(sample, targets.opaque, inputs)
        else:
            self._add_opaque(sample, inputs | transmittance.inputs)

    def _peeled(self, items: np.ndarray, sample: Sample, inputs: dict[str, Any]) -> Iterator[Sample]:
        """Draws one layer after another. Each is added to the transmittance once the caller has shaded it."""
        drawing, targets = self._passes.drawing, self._targets
        layer, transmittance = targets.layer, targets.transmittance
        inputs = inputs | {"opaque_depth": targets.opaque.textures["g_depth"]}
        for number in range(1, MAX_LAYERS + 1):
            # A layer lies wholly behind the one before, and deep ones cover little.
            layer.draw_layer(drawing, items, sample.view, sample.defines, inputs | transmittance.inputs, sample.area_px)
            targets.tiles.measure(layer, sample.view, sample.area_px)
            if targets.tiles.empty:
                return
            sample = sample._replace(layer_px=targets.tiles.filled_px)
            yield sample
            transmittance.pass_layer(drawing, sample, layer)
            if self._traced:
                self._traced.hide_behind_glass(transmittance.target, sample, layer, number)

    def _add_air(self, sample: Sample, gbuffer: GBuffer, inputs: dict[str, Any]) -> None:
        indirect = self._traced.for_fog() if self._traced else self._passes.ambient.for_fog()
        self._passes.fog.cross(sample, self._targets.transmittance, gbuffer, inputs, indirect)

    def _add_indirect(self, sample: Sample, gbuffer: GBuffer, inputs: dict[str, Any], layer: int) -> None:
        if not self._traced:
            self._passes.ambient.shade(sample, gbuffer, inputs, opaque=not layer)
        elif sample.number < (count := self._sampler.traced_count):
            self._traced.shade(sample, gbuffer, inputs | {"sample_weight": 1 / count}, layer)

    def _add_opaque(self, sample: Sample, inputs: dict[str, Any]) -> None:
        passes, opaque = self._passes, self._targets.opaque
        with self._timing("lighting"):
            self._add_lamps(sample, opaque, inputs, 0)
            if scatters(sample, opaque):
                add_lamps = functools.partial(self._add_lamps, gbuffer=opaque, layer=0)
                add_subsurface(passes.device, sample, self._targets, inputs, add_lamps)
        with self._timing("indirect light"):
            self._add_indirect(sample, opaque, inputs, 0)
            add_background(passes.device, *passes.world.shown(self._request.settings), sample, opaque, inputs)
