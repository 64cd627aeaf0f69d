"""Turns scene-linear pixels into a display image."""

import numpy as np

from ..formats.display import ViewTable, white_balance_rows
from ..gpu.device import gl_matrix, shared_device, texture_of
from ..gpu.pieces import pieces, rows_and_columns
from ..photometry.units import exposure_scale
from ..scene.settings import Settings


def to_display(pixels: np.ndarray, ev100: float, settings: Settings, table: ViewTable | None = None) -> np.ndarray:
    """8-bit sRGB with straight alpha, from premultiplied float RGBA. A table replaces the settings' view transform."""
    device, shown = shared_device(), np.empty(pixels.shape, np.uint8)
    balance, lookup = np.array(white_balance_rows(settings)), {}
    if table:
        colors = np.ascontiguousarray(table.colors, np.float32)
        lookup = {"view_table": device.gl.texture3d(colors.shape[:3], 3, colors, dtype="f4"), "stops": table.stops}
    device.state()
    for region, _ in pieces(device, (pixels.shape[1], pixels.shape[0])):
        part, target = rows_and_columns(region), device.target(region[2:], "f1")
        device.cover(
            target,
            "display",
            (f"VIEW_TRANSFORM {'from_table' if table else settings.view_transform}",),
            picture=device.texture_with(pixels[part]),
            exposure=gl_matrix(balance * exposure_scale(ev100)),
            corner_px=region[:2],
            **lookup,
        )
        shown[part] = np.frombuffer(texture_of(target).read(), np.uint8).reshape(shown[part].shape)
    return shown
