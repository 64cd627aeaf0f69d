"""Writing the command line's pictures. The extension leaves that to Blender, and does not bundle OpenEXR."""

from pathlib import Path

import numpy as np
import OpenEXR
import PIL.Image

from .files import staged

PICTURE_SUFFIXES = (".png", ".jpg", ".jpeg", ".exr")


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
