"""Prints the errors of pictures as JSON, and writes a sheet with a row for each: ours, Cycles' and the difference.

python -m yardstick.real_sheet SHEET.png PICTURES REFERENCES NAME...
"""

import json
import sys
from pathlib import Path

import numpy as np
import PIL.Image
import PIL.ImageDraw

from .measure import error_percent, read_exr

_TILE_PX = (480, 270)
_CAPTION_PX = 24
# The relative difference that is shown in full colour.
_FULL_DIFFERENCE = 0.5


def _tile(shown: np.ndarray) -> PIL.Image.Image:
    return PIL.Image.fromarray((255 * np.clip(np.nan_to_num(shown), 0, 1)).astype(np.uint8)).resize(_TILE_PX)


def _developed(pixels: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """At the exposure that suits the reference, with Reinhard's curve."""
    exposed = np.maximum(pixels, 0) * 0.2 / np.exp(np.log(reference + 0.05 * reference.mean()).mean())
    return (exposed / (1 + exposed)) ** (1 / 2.2)


def _difference(pixels: np.ndarray, reference: np.ndarray) -> np.ndarray:
    """The error measure at each pixel: red where ours is brighter, and blue where it is darker."""
    rows, columns = reference.shape[:2]
    reduced = pixels.reshape(rows, len(pixels) // rows, columns, -1, 3).mean(axis=(1, 3))
    relative = (reduced - reference) / (reference + 0.05 * reference.mean())
    size = np.abs(relative).mean(axis=-1, keepdims=True) / _FULL_DIFFERENCE
    return size * np.where(relative.mean(axis=-1, keepdims=True) > 0, (1, 0.25, 0.15), (0.2, 0.5, 1))


def main(sheet_path: str, pictures: str, references: str, *names: str) -> None:
    (width, height), errors = _TILE_PX, {}
    sheet = PIL.Image.new("RGB", (3 * width, len(names) * (height + _CAPTION_PX)))
    for row, name in enumerate(names):
        ours, reference = read_exr(Path(pictures, f"{name}.exr")), read_exr(Path(references, f"{name}.exr"))
        columns = ours.shape[1] if ours.shape == reference.shape else 120
        errors[name] = {"footcandle": error_percent(ours, reference, columns)}
        if (cycles := Path(pictures, f"{name}-cycles.exr")).exists():
            errors[name]["cycles"] = error_percent(read_exr(cycles), reference, columns)
        tiles = {
            f"{name}: Footcandle, error {errors[name]['footcandle']:.1f}%": _developed(ours, reference),
            "Cycles": _developed(reference, reference),
            f"Red is too bright and blue too dark, in full at {_FULL_DIFFERENCE:.0%}": _difference(ours, reference),
        }
        for column, (caption, shown) in enumerate(tiles.items()):
            left, top = column * width, row * (height + _CAPTION_PX)
            PIL.ImageDraw.Draw(sheet).text((left + 4, top + 4), caption, font_size=14)
            sheet.paste(_tile(shown), (left, top + _CAPTION_PX))
    sheet.save(sheet_path)
    print(json.dumps(errors))


if __name__ == "__main__":
    main(*sys.argv[1:])
