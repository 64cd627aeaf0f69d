"""The scene's settings: ours, and those that Blender has its own controls for."""

import msgspec
import numpy as np

from ...renderer.errors import FootcandleError
from ...renderer.photometry.units import BLENDER_EV100
from ...renderer.scene.settings import MAX_PICTURE_SIDE_PX, Settings, ViewTransform
from ..properties import OWN_SETTINGS, ours
from .context import Capture
from .lights import node_radiance
from .materials import rgb

VIEW_TRANSFORMS: dict[str, ViewTransform] = {
    "AgX": "agx",
    "Standard": "standard",
    "Khronos PBR Neutral": "neutral",
    "ACES 1.3": "aces",
}


def capture_settings(capture: Capture) -> Settings:
    scene, render = capture.scene, capture.scene.render
    width, height = (
        max(side * render.resolution_percentage // 100, 1) for side in (render.resolution_x, render.resolution_y)
    )
    if max(width, height) > MAX_PICTURE_SIDE_PX:
        raise FootcandleError(f"The picture is {width}x{height}. Keep each side within {MAX_PICTURE_SIDE_PX} pixels.")
    world = np.zeros(3)
    if scene.world:
        radiance = node_radiance(capture, scene.world, "World")
        world = np.array(scene.world.color) if radiance is None else radiance
    settings = {declaration.name: getattr(ours(scene), declaration.name) for declaration in OWN_SETTINGS} | {
        "size_px": (width, height),
        "pixel_aspect": render.pixel_aspect_x / render.pixel_aspect_y,
        "transparent_film": render.film_transparent,
        "world_color": rgb(world, 1e12),
        "ev100": BLENDER_EV100 - scene.view_settings.exposure,
        "view_transform": VIEW_TRANSFORMS.get(scene.view_settings.view_transform, "agx"),
    }
    return msgspec.convert(settings, Settings)
