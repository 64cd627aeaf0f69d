"""EULUMDAT: one field a line, and intensities in candela for each 1,000 lumens of the lamps."""

import re

import numpy as np

from ...photometry.profiles import Profile, full_circle
from .numbers import LuminaireError, Numbers

# The maker, then six lines of one number each.
EULUMDAT_START = re.compile(r".*\n([ \t]*[\d.,]+[ \t\r]*\n){6}")
_HEADER_LINES, _LAMP_SET_LINES, _DIRECT_RATIOS = 26, 6, 10
_MIRRORS_DEG: dict[float, tuple[float, ...]] = {0: (), 1: (), 2: (0,), 3: (90,), 4: (90, 0)}


def read_eulumdat(text: str) -> Profile:
    lines = [line.strip() for line in text.split("\n")]

    def line(number: int) -> Numbers:
        return Numbers(lines[number - 1 : number])

    def value(number: int, what: str) -> float:
        return float(line(number).take(1, f"{what} (line {number})")[0])

    def optional(number: int) -> float:
        """What only describes the luminaire may be blank, or words."""
        try:
            return value(number, "")
        except LuminaireError:
            return 0.0

    symmetry = value(3, "symmetry")
    if symmetry not in _MIRRORS_DEG:
        raise LuminaireError(f"its symmetry (line 3) is {symmetry:g}, not 0 to 4")
    planes, verticals = line(4).count("number of C planes (line 4)"), line(6).count("number of angles (line 6)")
    lamp_sets = line(_HEADER_LINES).count("number of lamp sets (line 26)")
    numbers = Numbers(" ".join(lines[_HEADER_LINES + lamp_sets * _LAMP_SET_LINES + _DIRECT_RATIOS :]).split())
    c_deg, gamma_deg = numbers.angles(planes, "C angles", 0, 360), numbers.angles(verticals, "gamma angles", 0, 180)
    # Only the planes that symmetry does not give are stored. With symmetry 3 they run from C270 through C0 to C90.
    stored_deg = {
        1: c_deg[:1],
        2: c_deg[c_deg <= 180],
        3: np.concatenate([c_deg[(c_deg >= 270) & (c_deg < 360)], c_deg[c_deg <= 90]]),
        4: c_deg[c_deg <= 90],
    }.get(int(symmetry), c_deg)
    if not len(stored_deg):
        raise LuminaireError("its C angles do not fit its symmetry")
    # The lamp sets are alternatives, and the first is the standard one.
    scale = value(29, "lamp flux") / 1000 * value(24, "conversion factor")
    c_deg, candela = full_circle(stored_deg, numbers.table(len(stored_deg), verticals) * scale, _MIRRORS_DEG[symmetry])
    size_m = max(optional(16), optional(17), 0) / 1000
    return Profile(c_deg, gamma_deg, candela, lines[0], lines[8], optional(32), size_m)
