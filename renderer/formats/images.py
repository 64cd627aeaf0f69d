"""Decoding textures and writing pictures. The extension does not bundle these libraries: Blender does both there."""

import io
from pathlib import Path

import numpy as np
import OpenEXR
import PIL.Image

from ..errors import FootcandleError
from ..scene.materials import Image
from .files import staged

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".exr")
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


def write_exr(path: Path, pixels: np.ndarray) -> None:
    """Scene-linear float RGBA with premultiplied alpha, top row first."""
    header = {"compression": OpenEXR.ZIP_COMPRESSION, "type": OpenEXR.scanlineimage}
    with staged(path) as stand_in:
        try:
            OpenEXR.File(header, {"RGBA": np.ascontiguousarray(pixels)}).write(str(stand_in))
        except RuntimeError as error:
            raise OSError(str(error)) from error


def write_display_image(path: Path, pixels: np.ndarray, with_alpha: bool) -> None:
    """8-bit sRGB RGBA, top row first, as PNG or JPEG by the suffix."""
    image = PIL.Image.fromarray(np.ascontiguousarray(pixels))
    with staged(path) as stand_in:
        (image if with_alpha else image.convert("RGB")).save(stand_in, quality=95, compress_level=2)
