"""Shades a G-buffer, a batch of lights at a time, and adds the result to the picture."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import moderngl
import numpy as np

from ..gpu.brdf_tables import ggx_tables
from ..gpu.device import Device
from ..gpu.drawing import Drawing
from ..gpu.layouts import BATCH_LIGHTS, NONE
from ..gpu.light_table import LightBatch, LightTable, light_mask
from ..gpu.slicing import Work
from ..scene.lightmap_texels import MASK_CHANNELS
from ..scene.lights import Sun, is_baked, takes_soft_edge_from_mask
from ..scene.settings import Region
from . import light_tiles as tiles
from .gbuffer import GBuffer
from .shadows.maps import Shadows
from .view import View

# Its unit is one light on one pixel.
_SHADING = Work("shading", 2e8)

# Some lamps of a batch, and what gives a texture of the share of their light that reaches each pixel.
TracedGroup = tuple[LightBatch, np.ndarray, Callable[[dict[str, Any]], moderngl.Texture]]


class Sample(NamedTuple):
    """What all the layers of one sample share."""

    picture: moderngl.Framebuffer
    tiles: tiles.Tiles
    view: View
    lights: LightTable
    defines: tuple[str, ...]
    number: int
    checkpoint: Callable[[], None]
    # The defines that change the light but not the G-buffer.
    style: tuple[str, ...] = ()
    # For a see-through layer: the part of the picture that it covers.
    layer_px: Region | None = None

    @property
    def area_px(self) -> Region:
        return self.layer_px or (0, 0, self.picture.width, self.picture.height)

    @staticmethod
    def attenuation(inputs: dict[str, Any]) -> tuple[str, ...]:
        return ("ATTENUATED",) * ("transmittance" in inputs)

    @staticmethod
    def light_weights(shadows: Shadows, batch: LightBatch) -> tuple[np.ndarray, dict[str, bytes]]:
        """What each of the batch's lights counts for in this sample, and that as an input."""
        weights = shadows.weights[batch.numbers]
        return weights, {"light_weights": weights.astype(np.float32).tobytes().ljust(4 * BATCH_LIGHTS, b"\0")}

    def strips(self, device: Device, cost: int) -> Iterator[None]:
        """Sets the picture's viewport to one strip after another. `cost` is a pixel's, in lights."""
        for strip in device.slicer.strips(_SHADING, self.area_px, cost):
            self.checkpoint()
            self.picture.viewport = strip
            yield


def surface_inputs(device: Device, gbuffer: GBuffer) -> dict[str, Any]:
    """What shaders/lib/gbuffer.glsl needs to read a surface."""
    return gbuffer.textures | ggx_tables(device, "SHEEN" in gbuffer.defines)


class Lighting:
    def __init__(self, device: Device, drawing: Drawing, shadows: Shadows) -> None:
        self._device = device
        self._drawing = drawing
        self._shadows = shadows

    def shade(
        self,
        sample: Sample,
        gbuffer: GBuffer,
        inputs: dict[str, Any],
        traced: Sequence[TracedGroup] = (),
    ) -> None:
        """The sample's tiles have just measured `gbuffer`. Other lamps than `traced` use maps."""
        picture, screen, table, view = sample.picture, sample.tiles, sample.lights, sample.view
        defines = (*gbuffer.defines, *table.defines, *sample.defines)
        defines += sample.attenuation(inputs) + ("LINKS",) * (len(self._drawing.items.receiver_classes) > 1)
        defines += sample.style
        inputs = inputs | view.inputs | surface_inputs(self._device, gbuffer)
        glows = "g_emission" in inputs and {"IRRADIANCE", "SHOW_PART"}.isdisjoint(defines)
        if glows and "LOBES" in defines:
            self._device.state(blend=(moderngl.ONE, moderngl.ONE))
            for _ in sample.strips(self._device, cost=1):
                self._device.cover(picture, "emission", gbuffer.defines + sample.attenuation(inputs), **inputs)
        elif glows:
            defines += ("ADDS_EMISSION",)
        channels = self._mask_channels(table, is_cel="CEL" in defines) if "g_baked" in inputs else {}
        defines += ("SHADOW_MASK",) * bool(channels)
        first = True
        for batch in table.batches:
            weights, weighting = sample.light_weights(self._shadows, batch)
            groups = [(members, visibility) for own_batch, members, visibility in traced if own_batch is batch]
            mapped = ~np.logical_or.reduce([np.zeros(len(weights), bool), *(members for members, _ in groups)])
            for members, visibility in (*groups, (mapped, None)):
                # The first call also adds the emission and the picture's alpha, so there must be one.
                needed = first and visibility is None and batch is table.batches[-1]
                if not (shining := members & (weights > 0)).any() and not needed:
                    continue
                with self._device.timing("light culling"):
                    screen.cull(batch, shining, view)
                    reaching = np.flatnonzero(shining).tolist() if self._shadows.all_ready else screen.reaching()
                if not reaching and not needed:
                    continue
                own, first = batch.inputs | weighting | {"first_batch": first}, False
                with self._device.timing("traced shadows" if visibility else "shadow maps"):
                    own |= (
                        {"traced_visibility": visibility(inputs)}
                        if visibility
                        else self._shadows.inputs(batch, reaching, lambda: screen.receivers.box)
                    )
                with self._device.timing("light culling"):
                    own |= screen.shading_inputs(batch, len(reaching))
                if "g_baked" in inputs:
                    own["baked_lamps"] = self._baked_lamps(table, batch)
                    own["masked_sun"] = NONE if visibility else self._masked_sun(table, batch)
                    own["masked_lamps"] = b"".join(
                        light_mask([channels.get(i) == channel for i in batch.numbers])
                        for channel in range(MASK_CHANNELS)
                    )
                if "LINKS" in defines:
                    own["links"] = self._links(table, batch)
                self._device.state(blend=(moderngl.ONE, moderngl.ONE))
                for _ in sample.strips(self._device, len(reaching) + 4):
                    self._device.cover(
                        picture,
                        "lighting",
                        defines + (("UNSHADOWED",) if visibility else self._shadows.defines),
                        **inputs,
                        **own,
                    )

    def _mask_channels(self, table: LightTable, is_cel: bool) -> dict[int, int]:
        """The lamps that take their shadow from the mask. Those of one channel all do, as it holds only their sum."""
        channels = {i: light.mask_channel for i, light in enumerate(table.lights) if light.mask_channel is not None}
        in_use = {
            channel
            for i, channel in channels.items()
            if not self._shadows.casts(i) or (takes_soft_edge_from_mask(table.lights[i]) and not is_cel)
        }
        return {i: channel for i, channel in channels.items() if channel in in_use}

    @staticmethod
    def _masked_sun(table: LightTable, batch: LightBatch) -> int:
        lights = (table.lights[i] for i in batch.numbers)
        return next((i for i, own in enumerate(lights) if own.mask_channel == 0 and isinstance(own.emitter, Sun)), NONE)

    @staticmethod
    def _baked_lamps(table: LightTable, batch: LightBatch) -> bytes:
        """The masks of the lights that baked light holds without pools of light, and with them."""
        lights = [table.lights[i] for i in batch.numbers]
        return b"".join(light_mask([is_baked(light, pools) for light in lights]) for pools in (False, True))

    def _links(self, table: LightTable, batch: LightBatch) -> moderngl.Texture:
        """A row for each class of receiver: the mask of the lights that light it, then whether it takes shadows."""
        sets = [table.lights[i].receiver_set for i in batch.numbers]
        classes = self._drawing.items.receiver_classes
        texture = self._device.texture((2, len(classes)), "u4")
        texture.write(
            b"".join(
                light_mask([name not in unlit_by for name in sets]) + light_mask([shadowed])
                for shadowed, unlit_by, *_ in classes
            )
        )
        return texture
