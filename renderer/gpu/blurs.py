"""Prefilters a panorama into one layer of shaders/lib/blurs.glsl."""

import moderngl
import numpy as np

from .device import Device, texture_of

LEVELS = 10
DEFINES = (f"BLUR_LEVELS {LEVELS}",)


def _tile(level: int) -> tuple[float, float, float]:
    """As `blur_tile` in the shader."""
    if level < 3:
        return (1, (level - 1) / 2, 1 / 2) if level else (0, 0, 1)
    return 1.5 + (level - 3) // 4 / 4, (level - 3) % 4 / 4, 1 / 4


def _mipmapped(device: Device, pixels: np.ndarray) -> dict[str, moderngl.Texture]:
    areas = np.sin((np.arange(len(pixels)) + 0.5) * np.pi / len(pixels))[:, None, None].astype("f4")
    rgba = np.pad(pixels, ((0, 0), (0, 0), (0, 4 - pixels.shape[2])))
    textures = {"panorama": device.picture(rgba * areas), "areas": device.picture(areas)}
    for texture in textures.values():
        texture.build_mipmaps()
    return textures


def blur_layer(
    device: Device, pixels: np.ndarray, side_px: int, samples: int, diffuse: np.ndarray | None = None
) -> np.ndarray:
    """`side_px` tall and twice as wide. `samples` is for the sharper maps; the widest lobes take more.

    `diffuse` is another panorama, for the last map.
    """
    source = _mipmapped(device, pixels)
    layer = np.zeros((side_px, 2 * side_px, 4), np.float32)
    device.state()
    for level in range(LEVELS + 1):
        x, y, side = (round(share * side_px) for share in _tile(level))
        alpha = -1.0 if level == LEVELS else (level / (LEVELS - 1)) ** 2
        # A wide lobe needs few texels, and the rest are filled in.
        drawn_px = side if level < 4 else min(side, 65 if level < 5 else 33)
        target = device.target((drawn_px, drawn_px), "f4")
        count = 1 if not level else samples * (1 if level < 3 else 4 if level < 5 else 16)
        if level == LEVELS and diffuse is not None:
            source = _mipmapped(device, diffuse)
        device.cover(target, "blur", **source, side_px=drawn_px, sample_count=count, alpha=alpha)
        drawn = np.frombuffer(texture_of(target).read(), "f4").reshape(drawn_px, drawn_px, 4)
        layer[y : y + side, x : x + side] = drawn if drawn_px == side else _stretched(drawn, side)
    return layer


def _stretched(texels: np.ndarray, side_px: int) -> np.ndarray:
    spots = np.linspace(0, len(texels) - 1, side_px)
    tents = np.maximum(1 - np.abs(spots[:, None] - np.arange(len(texels))), 0)
    return (tents @ texels.transpose(2, 0, 1) @ tents.T).transpose(1, 2, 0)
