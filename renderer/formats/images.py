"""Textures and cookies, to and from the bytes of image files."""

import contextlib
import functools
import io
import math
import mmap
from collections.abc import Iterator

import numpy as np
import PIL.Image

from ..core.errors import FootcandleError
from ..core.limits import IMAGE_SIDE_PX, TEXTURE_PIXELS
from ..scene.materials import Image

PIL.Image.MAX_IMAGE_PIXELS = None  # Pillow's own limit is below a 16k texture; ours is checked before decoding.
WEBP_MAX_SIDE_PX = 16383
_PIXELS_AT_ONCE = 2**16
_MIN_PACKED_BYTES = 2**22


@contextlib.contextmanager
def _opened(encoded: bytes | memoryview) -> Iterator[PIL.Image.Image]:
    """Only its header is read yet. The message of an error is a clause."""
    if bytes(encoded[:4]) in (b"\xabKTX", b"DDS "):
        raise FootcandleError("it is a KTX2 or DDS image, which Footcandle cannot unpack")
    try:
        image = PIL.Image.open(io.BytesIO(encoded), formats=("PNG", "JPEG", "WEBP", "AVIF"))
        TEXTURE_PIXELS.check(image.width * image.height)
        IMAGE_SIDE_PX.check(max(image.size))
        yield image
    except (OSError, SyntaxError, ValueError, EOFError, RuntimeError) as error:
        raise FootcandleError("it is not a whole PNG, JPEG, WebP or AVIF image") from error


def declared_size_px(encoded: bytes | memoryview) -> tuple[int, int]:
    with _opened(encoded) as image:
        return image.size


def decode_texture(encoded: bytes | memoryview) -> Image:
    image = Image(_decoded(encoded))
    if image.pixels.nbytes >= _MIN_PACKED_BYTES:
        image.keep_source(functools.partial(_decoded, bytes(encoded)))
    return image


def _new_pixels(shape: tuple[int, ...]) -> np.ndarray:
    """Large ones get memory of their own, which goes back to the system when they are packed. A heap would keep it."""
    size = math.prod(shape)
    return np.ndarray(shape, np.uint8, mmap.mmap(-1, size) if size >= _MIN_PACKED_BYTES else None)


def _decoded(encoded: bytes | memoryview) -> np.ndarray:
    with _opened(encoded) as image:
        if image.mode.startswith("I"):  # Pillow would clip 16-bit grey rather than scale it.
            image = PIL.Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        # Converting it whole would make three more copies, and each thread's heap would keep their room.
        pixels = _new_pixels((image.height, image.width, 4))
        rows = max(_PIXELS_AT_ONCE // image.width, 1)
        for top in range(0, image.height, rows):
            strip = image.crop((0, top, image.width, min(top + rows, image.height)))
            pixels[top : top + rows] = np.asarray(strip.convert("RGBA"))
        return pixels


def encode_png(image: Image) -> bytes:
    stream = io.BytesIO()
    opaque = image.pixels[..., 3].min() == 255
    PIL.Image.fromarray(image.pixels).convert("RGB" if opaque else "RGBA").save(stream, "PNG", compress_level=2)
    return stream.getvalue()
