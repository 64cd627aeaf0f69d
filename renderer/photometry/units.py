"""Conversions between Blender's watts, photometric units and scene-linear pixel values."""

import math

import numpy as np

# The figure that Blender's glTF exporter uses. A scene-linear pixel is nits divided by this.
LUMENS_PER_WATT = 683.0
REC709_LUMINANCE = np.array([0.2126, 0.7152, 0.0722])

LUX_PER_SUN_WATT = LUMENS_PER_WATT
CANDELA_PER_POINT_WATT = LUMENS_PER_WATT / (4 * math.pi)
CANDELA_PER_AREA_WATT = LUMENS_PER_WATT / math.pi

# A sensor saturates at 1.2 x 2^EV100 nits (ISO 12232), and Blender's exposure 0 puts that at pixel value 1.
BLENDER_EV100 = math.log2(LUMENS_PER_WATT / 1.2)
MIDDLE_GREY = 0.18
LUX_PER_FOOTCANDLE = 1 / 0.3048**2


def exposure_scale(ev100: float) -> float:
    """What a scene-linear pixel is multiplied by before the view transform."""
    return 2.0 ** (BLENDER_EV100 - ev100)


def metered_ev100(pixels: np.ndarray) -> float:
    """The exposure that puts the lit part of a scene-linear picture at middle grey."""
    luminance = (pixels[..., :3] @ REC709_LUMINANCE).ravel()
    lit = np.sort(luminance[luminance > 0])
    if not lit.size:
        return BLENDER_EV100
    # Deep shadows and highlights say little about how bright a picture looks.
    typical = lit[lit.size // 2 : math.ceil(0.95 * lit.size)]
    return BLENDER_EV100 + float(np.log2(typical / MIDDLE_GREY).mean())


def camera_ev100(f_number: float, shutter_s: float, iso: float) -> float:
    return math.log2(f_number**2 / shutter_s * 100 / iso)
