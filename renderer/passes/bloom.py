"""Spreads a share of the picture's light into a glow. It moves light, and adds none.

The glow is the mean of blurs that each are twice as wide as the last, which falls off as glare in a lens does.
"""

import math
from typing import Any, NamedTuple

import moderngl
import numpy as np

from ..gpu.device import Device, texture_of
from ..gpu.pieces import pieces, rows_and_columns
from ..photometry.units import LUMENS_PER_WATT
from ..scene.settings import Settings

# How far a step's taps reach beyond its target, in pixels of its source.
_REACH_PX = 4


class _Step(NamedTuple):
    """From one level to another. Level 0 is the picture."""

    source: int
    target: int
    share: float = 0.0


class _Pyramid:
    def __init__(self, device: Device, size_px: tuple[int, int], settings: Settings) -> None:
        self._device, self._threshold = device, settings.bloom_threshold_nits / LUMENS_PER_WATT
        octaves = max(math.log2(max(settings.bloom_size * settings.size_px[0], 1)), 1)
        count = math.ceil(octaves)
        self.sizes_px = [(math.ceil(size_px[0] / 2**i), math.ceil(size_px[1] / 2**i)) for i in range(count + 1)]
        # The widest counts in part, so that the glow grows smoothly with its size.
        weights = [min(octaves - i, 1) for i in range(count)]
        self.steps = [_Step(i, i + 1) for i in range(count)]
        self.steps += [_Step(i + 1, i, sum(weights[i:]) / sum(weights[i - 1 :])) for i in range(count - 1, 0, -1)]
        self.steps.append(_Step(1, 0, settings.bloom))

    def draw(
        self,
        step: _Step,
        source: moderngl.Texture,
        target: moderngl.Framebuffer,
        picture: moderngl.Texture,
        corners_px: tuple[Any, Any] = (0, 0),
    ) -> None:
        """The source and the target may be parts of their levels, with those corners."""
        source_px, target_px = np.array(self.sizes_px[step.source]), np.array(self.sizes_px[step.target])
        scale = source_px / target_px
        mapping = np.array([scale, corners_px[1] * scale - corners_px[0]]) / source.size
        source.filter = moderngl.LINEAR, moderngl.LINEAR
        blends = 0 < step.target < step.source
        self._device.state(blend=(moderngl.SRC_ALPHA, moderngl.ONE_MINUS_SRC_ALPHA) * blends)
        self._device.cover(
            target,
            "bloom",
            ("FIRST",) * (step.source == 0) + ("LAST",) * (step.target == 0),
            source=source,
            picture=picture,
            mapping=tuple(mapping.ravel()),
            texel=tuple(np.maximum(scale, 1) / source.size),
            threshold=self._threshold,
            share=step.share,
        )


def with_bloom(device: Device, picture: moderngl.Framebuffer, settings: Settings) -> moderngl.Framebuffer:
    pyramid = _Pyramid(device, picture.size, settings)
    targets = [device.target(size_px, "f4") for size_px in pyramid.sizes_px]
    sources = [texture_of(level) for level in (picture, *targets[1:])]
    for step in pyramid.steps:
        pyramid.draw(step, sources[step.source], targets[step.target], sources[0])
    return targets[0]


def add_bloom_in_pieces(device: Device, pixels: np.ndarray, settings: Settings) -> None:
    """The same, with the levels in the processor's memory. `pixels` have the bottom row first."""
    pyramid = _Pyramid(device, (pixels.shape[1], pixels.shape[0]), settings)
    levels = [pixels, *(np.zeros((height, width, 4), np.float32) for width, height in pyramid.sizes_px[1:])]
    for step in pyramid.steps:
        scale = np.divide(pyramid.sizes_px[step.source], pyramid.sizes_px[step.target])
        for (left, bottom, width, height), _ in pieces(device, pyramid.sizes_px[step.target], share=0.4):
            part = levels[step.target][rows_and_columns((left, bottom, width, height))]
            low = np.maximum(scale * (left, bottom) - _REACH_PX, 0).astype(int)
            high = (scale * (left + width, bottom + height) + _REACH_PX).astype(int)
            source = device.texture_with(levels[step.source][low[1] : high[1], low[0] : high[0]])
            target = device.gl.framebuffer([device.texture_with(part)])
            pyramid.draw(step, source, target, device.texture_with(part), (low, np.array([left, bottom])))
            part[:] = np.frombuffer(texture_of(target).read(), np.float32).reshape(part.shape)
