"""From a rendered picture to what a screen shows."""

import numpy as np

from ..figures.false_color import false_color
from ..formats.display import ViewTable
from ..passes.display import to_display
from ..photometry.units import BLENDER_EV100, metered_ev100
from ..scene.settings import DIAGRAM_VIEWS, MEASURED_VIEWS, Settings


def exposure_of(pixels: np.ndarray, settings: Settings) -> float | None:
    """As EV100: the one that is set, or else metered. Numbers and diagrams have none."""
    if settings.view in MEASURED_VIEWS + DIAGRAM_VIEWS:
        return None
    return metered_ev100(pixels[::4, ::4]) if settings.ev100 is None else settings.ev100


def developed(
    pixels: np.ndarray, settings: Settings, ev100: float | None, with_alpha: bool, table: ViewTable | None
) -> np.ndarray:
    if settings.view in MEASURED_VIEWS:
        return false_color(pixels[..., 0], settings)
    if not with_alpha:
        pixels = pixels.copy()
        pixels[..., 3] = 1
    if ev100 is None or settings.view in DIAGRAM_VIEWS:
        return to_display(pixels, BLENDER_EV100, Settings(view_transform="standard"))
    return to_display(pixels, ev100, settings, table)
