"""A long list as the texels of a texture, for a shader that runs once for each item. shaders/raytrace/lists.glsl."""

import moderngl
import numpy as np

from ..gpu.device import Device
from ..gpu.tables import uneven_count
from .layouts import BLOCK_PX


def list_size_px(count: int) -> tuple[int, int]:
    width = 64 if count < 1 << 12 else 256 if count < 1 << 19 else 2048
    return width, uneven_count(-(-int(count) // (width * BLOCK_PX))) * BLOCK_PX


def list_texture(device: Device, values: np.ndarray) -> moderngl.Texture:
    """`values` has four floats an item. The texels past its end are zero."""
    width, height = size_px = list_size_px(len(values))
    padded = np.zeros((width * height, 4), np.float32)
    padded[: len(values)] = values
    texture = device.texture(size_px, "f4")
    texture.write(np.ascontiguousarray(padded.reshape(-1, width // BLOCK_PX, BLOCK_PX, 4 * BLOCK_PX).swapaxes(1, 2)))
    return texture


def read_texels(texture: moderngl.Texture) -> np.ndarray:
    """Rows x columns x components, bottom row first."""
    texels = np.empty((texture.height, texture.width, texture.components), texture.dtype)
    texture.read_into(texels)
    return texels


def read_list(texture: moderngl.Texture, count: int) -> np.ndarray:
    blocks = read_texels(texture).reshape(-1, BLOCK_PX, texture.width // BLOCK_PX, 4 * BLOCK_PX)
    return blocks.swapaxes(1, 2).reshape(-1, 4)[:count]


def list_rows(first: int, end: int, width: int) -> tuple[int, int, int, int]:
    """A viewport that holds those items."""
    (low, left), (high, right) = (divmod(number // BLOCK_PX**2, width // BLOCK_PX) for number in (first, end - 1))
    left, right = (left, right + 1) if low == high else (0, width // BLOCK_PX)
    return left * BLOCK_PX, low * BLOCK_PX, (right - left) * BLOCK_PX, (high + 1 - low) * BLOCK_PX
