"""Irradiance grids as files: plain, or rounded and compressed for the web. An error's message is a clause."""

import gzip
import zlib

import numpy as np

from ..core.errors import FootcandleError
from ..scene.volumes import FENCES, Grid

_LIGHT_BYTES, _FENCE_BYTES = 16 * 4, FENCES * 4 * 2
# Light is kept to within 1 part in 2 ** this of its own probe's, and fences to that share of a cell.
_LIGHT_BITS, _FENCE_BITS = 7, 6
_GZIP_WINDOW = 16 + zlib.MAX_WBITS


def _rows(light: np.ndarray, fences: np.ndarray) -> list[np.ndarray]:
    """The bytes of each, with a row a probe."""
    return [own.reshape(len(own), -1).view(np.uint8) for own in (light.astype("<f4"), fences.astype("<f2"))]


def encode_grid(grid: Grid) -> bytes:
    return b"".join(rows.tobytes() for rows in _rows(grid.light, grid.fences))


def compress_grid(grid: Grid) -> bytes:
    """Each byte of a probe is stored together with the same byte of all the others, which gzip packs far better."""
    steps = np.ldexp(1.0, np.maximum(np.frexp(np.abs(grid.light).max(axis=-1, keepdims=True))[1], -100) - _LIGHT_BITS)
    fences = np.rint(grid.fences * 2**_FENCE_BITS) / 2**_FENCE_BITS
    # The sign of the first distance says whether the probe is inside a solid.
    fences[:, 0, 3] = np.where(
        grid.fences[:, 0, 3] < 0, np.minimum(fences[:, 0, 3], -(2.0**-_FENCE_BITS)), fences[:, 0, 3]
    )
    rows = _rows(np.rint(grid.light / steps) * steps + 0.0, fences + 0.0)
    return gzip.compress(b"".join(own.T.tobytes() for own in rows), 6, mtime=0)


def gunzipped(content: bytes, max_bytes: int) -> bytes:
    try:
        return zlib.decompressobj(_GZIP_WINDOW).decompress(content, max_bytes)
    except zlib.error:
        raise FootcandleError("it is damaged") from None


def _expanded(content: bytes, count: int) -> bytes:
    size = count * (_LIGHT_BYTES + _FENCE_BYTES)
    planes = np.frombuffer(gunzipped(content, size + 1), np.uint8)
    if len(planes) != size:
        return planes.tobytes()
    return b"".join(own.T.tobytes() for own in np.split(planes.reshape(-1, count), [_LIGHT_BYTES]))


@np.errstate(invalid="ignore")
def decode_grid(content: bytes, count: int, compressed: bool) -> Grid:
    content = _expanded(content, count) if compressed else content
    if len(content) != count * (_LIGHT_BYTES + _FENCE_BYTES):
        raise FootcandleError(f"its size does not fit {count:,} samples")
    light = np.frombuffer(content, "<f4", 16 * count).reshape(-1, 4, 4)
    fences = np.frombuffer(content, "<f2", offset=count * _LIGHT_BYTES).reshape(-1, FENCES, 4)
    if not (np.abs(light).max() < 1e30 and np.isfinite(fences).all() and light[..., 0].min() >= 0):
        raise FootcandleError("it holds numbers that are not light")
    return Grid(light, fences.astype(np.float32))
