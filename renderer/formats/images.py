"""Textures and cookies, to and from the bytes of image files."""

import io

import numpy as np
import PIL.Image

from ..errors import FootcandleError
from ..scene.materials import Image

MAX_TEXTURE_PIXELS = 16384**2
PIL.Image.MAX_IMAGE_PIXELS = None  # Pillow's own limit is below a 16k texture; ours is checked before decoding.


def decode_texture(encoded: bytes | memoryview) -> Image:
    try:
        image: PIL.Image.Image = PIL.Image.open(io.BytesIO(encoded), formats=("PNG", "JPEG", "WEBP"))
        if image.width * image.height > MAX_TEXTURE_PIXELS:
            raise FootcandleError(f"it is {image.width}x{image.height}, above the limit of 16384x16384")
        if image.mode.startswith("I"):  # Pillow would clip 16-bit grey rather than scale it.
            image = PIL.Image.fromarray((np.asarray(image) >> 8).astype(np.uint8))
        return Image(np.asarray(image.convert("RGBA")))
    except (OSError, SyntaxError, ValueError) as error:
        raise FootcandleError("it is not a whole PNG, JPEG or WebP image") from error


def encode_png(image: Image) -> bytes:
    stream = io.BytesIO()
    opaque = image.pixels[..., 3].min() == 255
    PIL.Image.fromarray(image.pixels).convert("RGB" if opaque else "RGBA").save(stream, "PNG", compress_level=2)
    return stream.getvalue()
