"""Spreads a share of the picture's light into a glow. It moves light, and adds none."""

import itertools
import math

import moderngl

from ..gpu.device import Device, texture_of
from ..photometry.units import LUMENS_PER_WATT
from ..scene.settings import Settings


def _filtered(target: moderngl.Framebuffer) -> moderngl.Texture:
    texture = texture_of(target)
    texture.filter = moderngl.LINEAR, moderngl.LINEAR
    return texture


def with_bloom(device: Device, picture: moderngl.Framebuffer, settings: Settings) -> moderngl.Framebuffer:
    """The mean of blurs that each are twice as wide as the last, which falls off as glare in a lens does."""
    octaves = max(math.log2(max(settings.bloom_size * settings.size_px[0], 1)), 1)
    sizes = [[math.ceil(side / (2 << i)) for side in picture.size] for i in range(math.ceil(octaves))]
    levels = [device.target((width, height), "f4") for width, height in sizes]
    # The widest counts in part, so that the glow grows smoothly with its size.
    weights = [min(octaves - i, 1) for i in range(len(levels))]

    def draw(source: moderngl.Framebuffer, target: moderngl.Framebuffer, *defines: str, share: float = 0.0) -> None:
        inputs = {"source": _filtered(source), "picture": texture_of(picture), "size_px": target.size, "share": share}
        device.cover(target, "bloom", defines, threshold=settings.bloom_threshold_nits / LUMENS_PER_WATT, **inputs)

    device.state()
    draw(picture, levels[0], "FIRST")
    for finer, coarser in itertools.pairwise(levels):
        draw(finer, coarser)
    device.state(blend=(moderngl.SRC_ALPHA, moderngl.ONE_MINUS_SRC_ALPHA))
    for i in reversed(range(len(levels) - 1)):
        draw(levels[i + 1], levels[i], share=sum(weights[i + 1 :]) / sum(weights[i:]))
    device.state()
    draw(levels[0], result := device.target(picture.size, "f4"), "LAST", share=settings.bloom)
    return result
