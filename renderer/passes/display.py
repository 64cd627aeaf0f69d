"""Turns scene-linear pixels into a display image."""

import numpy as np

from ..gpu.device import gl_matrix, shared_device, texture_of
from ..photometry.temperature import white_balance_matrix
from ..photometry.units import exposure_scale
from ..scene.settings import Settings


def to_display(pixels: np.ndarray, ev100: float, settings: Settings) -> np.ndarray:
    """8-bit sRGB with straight alpha, from premultiplied float RGBA."""
    device, size_px = shared_device(), (pixels.shape[1], pixels.shape[0])
    picture, target = device.texture(size_px, "f4"), device.target(size_px, "f1")
    picture.write(np.ascontiguousarray(pixels, np.float32))
    kelvin = settings.white_balance_k
    balance = np.eye(3) if kelvin is None else white_balance_matrix(kelvin, settings.white_balance_tint)
    device.state()
    device.cover(
        target,
        "display",
        (f"VIEW_TRANSFORM {settings.view_transform}",),
        picture=picture,
        exposure=gl_matrix(balance * exposure_scale(ev100)),
    )
    return np.frombuffer(texture_of(target).read(), np.uint8).reshape(pixels.shape)
