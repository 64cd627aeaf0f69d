"""Other frames than the one that is being rendered."""

from collections.abc import Callable
from typing import TypeVar

import bpy

from .context import Capture
from .images import Images

Found = TypeVar("Found")


def at_frame(
    engine: bpy.types.RenderEngine,
    depsgraph: bpy.types.Depsgraph,
    images: Images,
    frame: int,
    read: Callable[[Capture], Found],
) -> Found:
    """Every earlier `Capture` is out of date afterwards."""
    now = depsgraph.scene.frame_current, depsgraph.scene.frame_subframe
    engine.frame_set(frame, 0.0)
    try:
        return read(Capture(depsgraph, images))
    finally:
        engine.frame_set(*now)
