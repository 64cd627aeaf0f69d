"""Halves textures until the GPU can hold them, the largest first. The scene keeps them as they are."""

import math
import os

import numpy as np

from ..core.diagnostics import Diagnostic
from ..core.errors import FootcandleError
from ..scene.materials import Image, linear_to_srgb, srgb_to_linear
from .device import Device

ROOM_VARIABLE, DEFAULT_ROOM_MB = "FOOTCANDLE_TEXTURE_MB", 4096
# With mip levels.
_BYTES_A_PIXEL = 4 * 4 / 3
_PIXELS_AT_ONCE = 2**22


def side_px(image: Image) -> int:
    return max(image.pixels.shape[:2])


def _room_bytes() -> int:
    """GL has no way to ask how much memory there is."""
    if not (text := os.environ.get(ROOM_VARIABLE, str(DEFAULT_ROOM_MB))).isdecimal():
        raise FootcandleError(f"{ROOM_VARIABLE} is '{text}'. Make it a whole number of megabytes.")
    return int(text) * 2**20


def _step(image: Image, max_px: int) -> int:
    return 1 << (math.ceil(side_px(image) / max_px) - 1).bit_length()


def _shape(image: Image, max_px: int) -> list[int]:
    return [math.ceil(side / _step(image, max_px)) for side in image.pixels.shape[:2]]


def max_side_px(device: Device, images: dict[str, Image]) -> int:
    max_px, room_px = device.max_texture_px, _room_bytes() / _BYTES_A_PIXEL
    while max_px > 1 and sum(math.prod(_shape(image, max_px)) for image in images.values()) > room_px:
        max_px //= 2
    return max_px


def reduction_messages(device: Device, images: dict[str, Image]) -> list[Diagnostic]:
    max_px = max_side_px(device, images)
    if not (count := sum(side_px(image) > max_px for image in images.values())):
        return []
    reason = "the most that this GPU takes" if max_px == device.max_texture_px else f"to fit in {ROOM_VARIABLE}"
    text = f"{count} texture(s) are drawn reduced to at most {max_px} pixels a side, {reason}."
    return [Diagnostic("reduced", "", text)]


def reduced(image: Image, max_px: int, srgb: bool) -> np.ndarray:
    """Each pixel is the mean of the light in those that it stands for."""
    pixels = np.ascontiguousarray(image.pixels)
    if (step := _step(image, max_px)) == 1:
        return pixels
    levels = np.arange(256, dtype=np.float32) / 255
    colors, strips, bytewise = srgb_to_linear(levels) if srgb else levels, [], pixels.dtype == np.uint8
    rows = step * max(_PIXELS_AT_ONCE // (step * pixels.shape[1]), 1)
    for start in range(0, len(pixels), rows):
        strip = pixels[start : start + rows]
        means = np.dstack([colors[strip[..., :3]], levels[strip[..., 3]]]) if bytewise else strip.astype(np.float32)
        for axis in (0, 1):
            firsts = np.arange(0, means.shape[axis], step)
            counts = np.diff(firsts, append=means.shape[axis]).astype(np.float32)
            means = np.add.reduceat(means, firsts, axis) / counts.reshape(-1, *[1] * (2 - axis))
        if srgb:
            means[..., :3] = linear_to_srgb(means[..., :3])
        strips.append((means * 255 + 0.5).astype(np.uint8) if bytewise else means.astype(np.float16))
    return np.concatenate(strips)
