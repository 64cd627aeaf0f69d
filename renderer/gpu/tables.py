"""Long lists of vectors, held in textures because GL 4.1 has no storage buffers. shaders/lib/tables.glsl reads them."""

import moderngl
import numpy as np

from ..core.errors import FootcandleError
from .device import Device
from .layouts import TABLE_WIDTH as WIDTH


def uneven_count(count: int) -> int:
    """The least from there on that is no power of two.

    llvmpipe compiles a program again for each way in which its textures' sides are powers of two or not. So the width
    of a table or a list always is one, and its height never is.
    """
    return max(count + (count.bit_count() == 1), 3)


def table(device: Device, values: np.ndarray) -> moderngl.Texture:
    """Every four numbers are one entry: unsigned if they are uint32 or a `GpuStruct`'s rows, and floats otherwise."""
    values = np.ascontiguousarray(values).view(np.uint32) if values.dtype.names else values
    dtype = "u4" if values.dtype == np.uint32 else "f4"
    entries = np.ascontiguousarray(values, dtype).reshape(-1, 4)
    rows, rest = divmod(len(entries), WIDTH)
    if (height := uneven_count(rows + 1)) > device.max_texture_px:
        raise FootcandleError("The scene is too large for this GPU to bake. Use instances, or fewer probes.")
    texture = device.texture((WIDTH if rows else 1 << max(rest - 1, 0).bit_length(), height), dtype)
    if rows:
        texture.write(entries[: rows * WIDTH], (0, 0, WIDTH, rows))
    if rest:
        texture.write(entries[rows * WIDTH :], (0, rows, rest, 1))
    return texture


def entries(*columns: np.ndarray | float) -> np.ndarray:
    """Side by side as float32, and padded with zeros to whole entries. A number stands for a column of it."""
    count = max(len(column) for column in columns if isinstance(column, np.ndarray))
    widths = [np.shape(column)[1] if np.ndim(column) == 2 else 1 for column in columns]
    joined, start = np.zeros((count, -(-sum(widths) // 4) * 4), np.float32), 0
    for column, width in zip(columns, widths, strict=True):
        joined[:, start : start + width] = column if np.ndim(column) == 2 else np.reshape(column, (-1, 1))
        start += width
    return joined
