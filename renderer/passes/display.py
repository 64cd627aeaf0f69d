"""Turns scene-linear pixels into a display image."""

import numpy as np

from ..gpu.device import gl_matrix, shared_device, texture_of
from ..gpu.pieces import pieces, rows_and_columns
from ..photometry.temperature import white_balance_matrix
from ..photometry.units import exposure_scale
from ..scene.settings import Settings


def to_display(pixels: np.ndarray, ev100: float, settings: Settings) -> np.ndarray:
    """8-bit sRGB with straight alpha, from premultiplied float RGBA."""
    device, shown = shared_device(), np.empty(pixels.shape, np.uint8)
    kelvin = settings.white_balance_k
    balance = np.eye(3) if kelvin is None else white_balance_matrix(kelvin, settings.white_balance_tint)
    device.state()
    for region, _ in pieces(device, (pixels.shape[1], pixels.shape[0])):
        part, target = rows_and_columns(region), device.target(region[2:], "f1")
        device.cover(
            target,
            "display",
            (f"VIEW_TRANSFORM {settings.view_transform}",),
            picture=device.texture_with(pixels[part]),
            exposure=gl_matrix(balance * exposure_scale(ev100)),
            corner_px=region[:2],
        )
        shown[part] = np.frombuffer(texture_of(target).read(), np.uint8).reshape(shown[part].shape)
    return shown
