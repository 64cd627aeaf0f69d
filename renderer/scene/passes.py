"""The passes that a picture may come with."""

import zlib
from pathlib import Path
from typing import Literal, get_args

PassName = Literal["depth", "normal", "albedo", "object_id", "illuminance"]
PASS_NAMES: tuple[PassName, ...] = get_args(PassName)
# The depth where there is no surface, as in Blender.
NO_DEPTH_M = 1e10


def object_id(name: str) -> int:
    """From the name alone, so that it is the same in every frame and file. A float holds it exactly; 0 is nothing."""
    return zlib.crc32(name.encode()) % (2**24 - 1) + 1


def pass_path(picture: Path, name: str) -> Path:
    return picture.with_suffix(f".{name}.exr")
