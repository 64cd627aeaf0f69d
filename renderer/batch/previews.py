"""Small display copies of the pictures, whatever their format. The sheet shows them, and `--compare` reads them."""

import hashlib
import io
from pathlib import Path

import numpy as np
import PIL.Image

MAX_SIDE_PX = 640
# Rounding, and Blender's dither, move a pixel by up to this many steps of 255.
_UNSEEN_STEPS = 2
# The difference that is shown in full colour.
_GLARING_STEPS = 64
_BRIGHTER, _DARKER, _OTHER_HUE = (255, 150, 40), (60, 150, 255), (90, 220, 110)


def picture_code(name: str) -> str:
    """Stands for the name in a path or a command, whatever characters that has."""
    return hashlib.sha256(name.encode()).hexdigest()[:16]


def preview_path(folder: Path, name: str) -> Path:
    return folder / "footcandle-previews" / f"{picture_code(name)}.png"


def encoded(image: PIL.Image.Image, kind: str = "PNG") -> bytes:
    stream = io.BytesIO()
    image.save(stream, kind, compress_level=1, quality=75)
    return stream.getvalue()


def make_preview(image: PIL.Image.Image) -> bytes:
    small = image.convert("RGBA").reduce(-(-max(image.size) // MAX_SIDE_PX))
    return encoded(PIL.Image.alpha_composite(PIL.Image.new("RGBA", small.size, "#404040"), small).convert("RGB"))


def read_preview(folder: Path, name: str) -> PIL.Image.Image | None:
    try:
        with PIL.Image.open(preview_path(folder, name), formats=("PNG",)) as image:
            return image.convert("RGB")
    except (OSError, SyntaxError, ValueError):
        return None


def change_percents(before: PIL.Image.Image | None, now: PIL.Image.Image | None) -> tuple[float, float]:
    """The share of pixels that have changed, and their mean difference as a share of white."""
    if not before or not now or before.size != now.size:
        return 100.0, 100.0
    steps = np.abs(np.asarray(before, np.int16) - np.asarray(now, np.int16)).max(axis=-1)
    return 100 * float((steps > _UNSEEN_STEPS).mean()), 100 * float(steps.mean()) / 255


def difference_image(before: PIL.Image.Image, now: PIL.Image.Image) -> PIL.Image.Image:
    """Over a dim grey copy. The colour says which way a pixel has changed, and its strength how far."""
    change = np.asarray(now, np.float32) - np.asarray(before, np.float32)
    steps, mean = np.abs(change).max(axis=-1, keepdims=True), change.mean(axis=-1, keepdims=True)
    color = np.where(np.abs(mean) < steps / 4, _OTHER_HUE, np.where(mean > 0, _BRIGHTER, _DARKER))
    strength = np.sqrt(np.minimum(steps / _GLARING_STEPS, 1)) * (steps > _UNSEEN_STEPS)
    grey = np.asarray(now.convert("L"), np.float32)[..., None] / 4
    return PIL.Image.fromarray((grey + (color - grey) * strength).astype(np.uint8))
