"""The light of a cloudless day, in lux and nits.

The sun is dimmed and reddened by the air on its path. The sky has the gradients and colours of Preetham, Shirley and
Smits, "A Practical Analytic Model for Daylight" (1999). Its level comes from what the sun's beam loses, so that it
goes on through twilight, where that model stops. There is no moon and there are no stars.
"""

import math

import numpy as np

from .almanac import SunPlace
from .temperature import REC709_FROM_XYZ, blackbody_rgb

SUN_DIAMETER_RAD = math.radians(0.533)
_LUX_IN_SPACE, _SUN_KELVIN = 133_000.0, 5800.0
_WAVELENGTHS_UM = np.array([0.61, 0.55, 0.465])
_OZONE_DEPTHS = np.array([0.036, 0.027, 0.003])
_SCATTERED_DOWN = 0.45
_SUNSET_LUX, _CIVIL_DUSK_LUX, _NIGHT_LUX = 600.0, 3.4, 0.002
# Perez's A to E, for Y, x and y: what each gains with turbidity, and what it starts from.
_PEREZ = np.array(
    [
        [[0.1787, -0.3554, -0.0227, 0.1206, -0.0670], [-1.4630, 0.4275, 5.3251, -2.5771, 0.3703]],
        [[-0.0193, -0.0665, -0.0004, -0.0641, -0.0033], [-0.2592, 0.0008, 0.2125, -0.8989, 0.0452]],
        [[-0.0167, -0.0950, -0.0079, -0.0441, -0.0109], [-0.2608, 0.0092, 0.2102, -1.6537, 0.0529]],
    ]
)
# The zenith's x and y, in falling powers of turbidity and of the sun's angle from it.
_ZENITH = np.array(
    [
        [
            [0.00166, -0.00375, 0.00209, 0],
            [-0.02903, 0.06377, -0.03202, 0.00394],
            [0.11693, -0.21196, 0.06052, 0.25886],
        ],
        [[0.00275, -0.0061, 0.00317, 0], [-0.04214, 0.0897, -0.04153, 0.00516], [0.15346, -0.26756, 0.0667, 0.26688]],
    ]
)


def _beam_lux(place: SunPlace, turbidity: float) -> tuple[np.ndarray, np.ndarray]:
    """Above the air and below it."""
    elevation_deg = max(place.elevation_deg, 0)
    # Kasten and Young's air mass.
    air_mass = 1 / (math.sin(math.radians(elevation_deg)) + 0.50572 * (elevation_deg + 6.07995) ** -1.6364)
    depths = 0.008735 * _WAVELENGTHS_UM**-4.08 + (0.04608 * turbidity - 0.04586) * _WAVELENGTHS_UM**-1.3 + _OZONE_DEPTHS
    above = blackbody_rgb(_SUN_KELVIN) * _LUX_IN_SPACE / place.distance_au**2
    return above, above * np.exp(-air_mass * depths)


def sun_lux(place: SunPlace, turbidity: float) -> np.ndarray:
    """Linear RGB, on a surface that faces the sun."""
    risen = min(max(0.5 + math.radians(place.elevation_deg) / SUN_DIAMETER_RAD, 0), 1)
    return _beam_lux(place, turbidity)[1] * risen


def sky_lux(place: SunPlace, turbidity: float) -> float:
    """On level ground, without the sun."""
    above, below = _beam_lux(place, turbidity)
    scattered = _SCATTERED_DOWN * float(above[1] - below[1]) * max(math.sin(math.radians(place.elevation_deg)), 0)
    # Civil twilight ends with the sun 6 degrees down.
    twilight = _SUNSET_LUX * (_CIVIL_DUSK_LUX / _SUNSET_LUX) ** (max(-place.elevation_deg, 0) / 6)
    return scattered + twilight + _NIGHT_LUX


def sky_colors(heights: np.ndarray, sun_cosines: np.ndarray, sun_height: float, turbidity: float) -> np.ndarray:
    """Linear RGB, with a luminance of 1 at the zenith. A height is the sine of an elevation."""

    def perez(terms: np.ndarray, height: np.ndarray | float, cosine: np.ndarray | float) -> np.ndarray:
        a, b, c, d, e = terms.tolist()
        return (1 + a * np.exp(b / height)) * (1 + c * np.exp(d * np.arccos(cosine)) + e * np.square(cosine))

    heights, sun_cosines = np.maximum(heights, 0.01), sun_cosines.clip(-1, 1)
    zenith = _ZENITH @ math.acos(sun_height) ** np.arange(3, -1, -1) @ [turbidity**2, turbidity, 1]
    luminance, x, y = (
        at_zenith * perez(terms, heights, sun_cosines) / perez(terms, 1.0, sun_height)
        for at_zenith, terms in zip((1, *zenith), _PEREZ[:, 0] * turbidity + _PEREZ[:, 1], strict=True)
    )
    return np.maximum(np.stack([x, y, 1 - x - y], axis=-1) * (luminance / y)[..., None] @ REC709_FROM_XYZ.T, 0)
