"""The colour of a black body."""

import numpy as np

_WAVELENGTHS_NM = np.arange(380.0, 781.0, 5.0)
_SECOND_RADIATION_CONSTANT_NM_K = 1.4388e7
_REC709_FROM_XYZ = np.array([[3.24097, -1.53738, -0.49861], [-0.96924, 1.87597, 0.04156], [0.05563, -0.20398, 1.05697]])


def _lobe(weight: float, peak_nm: float, below_nm: float, above_nm: float) -> np.ndarray:
    offset_nm = _WAVELENGTHS_NM - peak_nm
    return weight * np.exp(-0.5 * (offset_nm / np.where(offset_nm < 0, below_nm, above_nm)) ** 2)


# The CIE 1931 observer, as fitted by Wyman, Sloan and Shirley (2013).
_OBSERVER = np.array(
    [
        _lobe(1.056, 599.8, 37.9, 31.0) + _lobe(0.362, 442.0, 16.0, 26.7) - _lobe(0.065, 501.1, 20.4, 26.2),
        _lobe(0.821, 568.8, 46.9, 40.5) + _lobe(0.286, 530.9, 16.3, 31.1),
        _lobe(1.217, 437.0, 11.8, 36.0) + _lobe(0.681, 459.0, 26.0, 13.8),
    ]
)


def blackbody_rgb(kelvin: float) -> np.ndarray:
    """Linear Rec. 709 at unit luminance, with what lies outside the gamut clipped."""
    spectrum = _WAVELENGTHS_NM**-5 / np.expm1(_SECOND_RADIATION_CONSTANT_NM_K / (_WAVELENGTHS_NM * kelvin))
    xyz = _OBSERVER @ spectrum
    return np.maximum(_REC709_FROM_XYZ @ (xyz / xyz[1]), 0)
