"""The scene's settings: ours, and those that Blender has its own controls for."""

import math
from typing import Any

import bpy
import msgspec
import numpy as np

from ...renderer.core.errors import FootcandleError
from ...renderer.core.limits import PICTURE_SIDE_PX
from ...renderer.formats.engines import with_target_defaults
from ...renderer.formats.targets import as_previewed
from ...renderer.photometry.temperature import MAX_KELVIN, MIN_KELVIN
from ...renderer.photometry.units import BLENDER_EV100
from ...renderer.scene.scene import Scene
from ...renderer.scene.settings import Settings, ViewTransform
from ..properties.declared import declared_values, ours
from ..properties.exposure import film_exposure
from .color_space import working_from_rec709
from .context import Capture
from .media import world_fog
from .world import WorldPlan, seen_by

VIEW_TRANSFORMS: dict[str, ViewTransform] = {
    "AgX": "agx",
    "Standard": "standard",
    "Khronos PBR Neutral": "neutral",
    "ACES 1.3": "aces",
}


def capture_settings(capture: Capture) -> Settings:
    return as_previewed(Scene(), _whole_settings(capture))[1]


def for_preview(capture: Capture, scene: Scene) -> Scene:
    """The scene that goes with `capture_settings`."""
    return as_previewed(scene, _whole_settings(capture))[0] if ours(capture.scene).preview_target else scene


def film_matrix(scene: bpy.types.Scene) -> np.ndarray:
    """For rows of RGBA: from the renderer's pixels to Blender's, with its Film Exposure and in its working space."""
    matrix = np.eye(4, dtype=np.float32)
    matrix[:3, :3] = working_from_rec709() * film_exposure(scene)
    return matrix


def on_film(pixels: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    return pixels if np.array_equal(matrix, np.eye(4)) else pixels @ matrix


def _whole_settings(capture: Capture) -> Settings:
    scene, render = capture.scene, capture.scene.render
    width, height = (
        max(side * render.resolution_percentage // 100, 1) for side in (render.resolution_x, render.resolution_y)
    )
    if max(width, height) > PICTURE_SIDE_PX.maximum:
        raise FootcandleError(
            f"The picture is {width}x{height}. Keep each side within {PICTURE_SIDE_PX.maximum} pixels."
        )
    view: Any = scene.view_settings
    settings = declared_values(Settings, ours(scene)) | {
        "preview_target": ours(scene).preview_target and not capture.whole,
        "size_px": (width, height),
        "time_s": scene.frame_current_final * render.fps_base / render.fps,
        "pixel_aspect": render.pixel_aspect_x / render.pixel_aspect_y,
        "transparent_film": render.film_transparent,
        "world_color": WorldPlan(capture).color,
        "ev100": BLENDER_EV100 - view.exposure - math.log2(film_exposure(scene)),
        "media_bounces": getattr(getattr(scene, "cycles", None), "volume_bounces", 1) > 0,
        "filter_glossy": getattr(getattr(scene, "cycles", None), "blur_glossy", 0.0),
        "view_transform": VIEW_TRANSFORMS.get(view.view_transform, "agx"),
    }
    if not settings["fog_density_per_m"]:
        settings |= world_fog(capture)
    settings["sky"] = settings["sky"] and capture.depsgraph.view_layer.use_sky
    if settings["background"] != "color" and not settings["sky"] and not seen_by(capture.world, "camera"):
        settings["background"] = "hidden"
    if getattr(view, "use_white_balance", False):
        kelvin = min(max(view.white_balance_temperature, MIN_KELVIN), MAX_KELVIN)
        settings |= {"white_balance_k": kelvin, "white_balance_tint": view.white_balance_tint}
    return with_target_defaults(msgspec.convert(settings, Settings))
