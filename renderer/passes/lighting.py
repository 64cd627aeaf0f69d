"""Shades a G-buffer, a batch of lights at a time, and adds the result to the picture."""

import functools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import moderngl
import numpy as np

from ..gpu.device import Device
from ..gpu.drawing import Drawing
from ..scene.lights import is_baked
from . import tiles
from .gbuffer import GBuffer
from .light_table import BATCH_LIGHTS, LightBatch, LightTable
from .shadows.maps import Shadows
from .view import View

# Keeps each call short, for Windows' GPU watchdog, our own heartbeat and cancelling.
_MOST_LIGHT_PIXELS_A_CALL = 24_000_000


class Sample(NamedTuple):
    """What all the layers of one sample share."""

    picture: moderngl.Framebuffer
    tiles: tiles.Tiles
    view: View
    lights: LightTable
    defines: tuple[str, ...]
    number: int
    checkpoint: Callable[[], None]

    @staticmethod
    def veiling(inputs: dict[str, Any]) -> tuple[str, ...]:
        return ("VEILED",) * ("veil" in inputs)

    def strips(self, device: Device, cost: int) -> Iterator[None]:
        """Sets the picture's viewport to one strip after another. `cost` is a pixel's, in lights."""
        width, height = self.picture.size
        rows = max(_MOST_LIGHT_PIXELS_A_CALL // (width * cost), tiles.TILE_PX)
        for row in range(0, height, rows):
            if row:
                device.gl.finish()
            self.checkpoint()
            self.picture.viewport = 0, row, width, min(rows, height - row)
            yield


@functools.cache
def ggx_tables(device: Device) -> dict[str, moderngl.Texture]:
    textures, tables = {}, np.load(Path(__file__).with_name("ggx_tables.npy"))
    for name, table in zip(("ggx_albedo", "ggx_cosines"), tables, strict=True):
        texture = textures[name] = device.gl.texture(table.shape[:2], 4, table, dtype="f4")
        texture.repeat_x = texture.repeat_y = False
    return textures


class Lighting:
    def __init__(self, device: Device, drawing: Drawing, shadows: Shadows) -> None:
        self._device = device
        self._drawing = drawing
        self._shadows = shadows
        self._tables = ggx_tables(device)

    def shade(self, sample: Sample, gbuffer: GBuffer, receivers: tiles.Receivers, inputs: dict[str, Any]) -> None:
        """The sample's tiles have just measured `gbuffer`, and gave `receivers`."""
        picture, screen, table, view = sample.picture, sample.tiles, sample.lights, sample.view
        defines = (*tiles.DEFINES, *gbuffer.defines, *table.defines, *self._shadows.defines, *sample.defines)
        defines += sample.veiling(inputs) + ("LINKS",) * (len(self._drawing.items.receiver_classes) > 1)
        inputs = inputs | view.inputs | gbuffer.textures | self._tables | {"tile_lights": screen.masks}
        for number, batch in enumerate(table.batches):
            weights = self._shadows.weights[batch.numbers]
            inputs["light_weights"] = weights.astype(np.float32).tobytes().ljust(4 * BATCH_LIGHTS, b"\0")
            with self._device.timing("light culling"):
                reaching = screen.cull(batch, weights > 0, view)
            if number and not reaching:
                continue
            with self._device.timing("shadow maps"):
                own = batch.inputs | self._shadows.inputs(batch, reaching, receivers.box) | {"first_batch": not number}
            if "g_baked" in inputs:
                own["baked_lamps"] = self._baked_lamps(table, batch)
            if "LINKS" in defines:
                own["links"] = self._links(table, batch)
            self._device.state(blend=(moderngl.ONE, moderngl.ONE))
            for _ in sample.strips(self._device, len(reaching) + 4):
                self._device.cover(picture, "lighting", defines, **inputs, **own)

    @staticmethod
    def _baked_lamps(table: LightTable, batch: LightBatch) -> bytes:
        """The masks of the lights that baked light holds when its alpha is 1, and when it is 2."""
        lights = [table.lights[i] for i in batch.numbers]
        return b"".join(tiles.light_mask([is_baked(light, pools) for light in lights]) for pools in (False, True))

    def _links(self, table: LightTable, batch: LightBatch) -> moderngl.Texture:
        """A row for each class of receiver: the mask of the lights that light it, then whether it takes shadows."""
        sets = [table.lights[i].receiver_set for i in batch.numbers]
        classes = self._drawing.items.receiver_classes
        texture = self._device.texture((2, len(classes)), "u4")
        texture.write(
            b"".join(
                tiles.light_mask([name not in unlit_by for name in sets]) + tiles.light_mask([shadowed])
                for shadowed, unlit_by, _ in classes
            )
        )
        return texture
