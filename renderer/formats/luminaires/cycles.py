"""What Cycles' IES Texture node makes of a file, and the file that makes it show a given profile.

The node puts C0 at -Y and turns the other way from LM-63, so its plane h is our plane 270 - h. It interpolates
cubically, reads types A and B as if they were type C, and takes 177.83 lm/W where lamps take 683.
"""

import functools
import math

import numpy as np
from msgspec.structs import replace

from ...photometry.profiles import Profile, full_circle
from .ies import TYPE_A, TYPE_B, mirrors_deg, read_table, unfolded, write_ies

# The node's output for each candela in the file.
FACTOR_PER_CANDELA = 4 * math.pi / 177.83
_C_DEG, _GAMMA_DEG = np.linspace(0, 360, 289), np.linspace(0, 180, 361)


def _catmull_rom(axis: np.ndarray, values: np.ndarray, wraps: bool) -> np.ndarray:
    """The matrix that takes samples on `axis` to `values`."""
    place = np.interp(values, axis, np.arange(len(axis)))
    first = np.minimum(place.astype(int), len(axis) - 2)
    t = place - first
    weights = [t * ((2 - t) * t - 1), t * t * (3 * t - 5) + 2, t * ((4 - 3 * t) * t + 1), t * t * (t - 1)]
    matrix = np.zeros((len(values), len(axis)))
    for step, weight in enumerate(weights, start=-1):
        index = (first + step) % (len(axis) - 1) if wraps else np.clip(first + step, 0, len(axis) - 1)
        np.add.at(matrix, (np.arange(len(values)), index), weight / 2)
    return matrix * ((values >= axis[0]) & (values <= axis[-1]))[:, None]


@functools.lru_cache(maxsize=64)
def as_cycles_shows(text: str, flat: bool) -> Profile:
    """In the file's candela. On a `flat` lamp the node scales the radiance, so the cosine comes on top."""
    table = read_table(text)
    h_deg, v_deg, candela = table.horizontal_deg, table.vertical_deg, table.candela * table.second_factor
    if table.kind == TYPE_B:
        h_deg, candela = unfolded(h_deg, candela)
        v_deg, candela = unfolded(v_deg, candela.T)
        h_deg, v_deg = v_deg + 90, h_deg + 90
    elif table.kind == TYPE_A:
        h_deg, candela = unfolded(h_deg, candela)
        h_deg, v_deg, candela = 180 - h_deg[::-1], v_deg + 90, candela[::-1]
    else:
        h_deg = h_deg - 90 * (h_deg[0] == 90)
        h_deg, candela = full_circle(h_deg, candela, mirrors_deg(h_deg))
    around = _catmull_rom(h_deg, (270 - _C_DEG) % 360, wraps=np.ptp(h_deg) == 360)
    if np.ptp(h_deg) < 360:
        # Where the light stops short, half of it on the boundary keeps the total right.
        around[np.isin((270 - _C_DEG) % 360, h_deg[[0, -1]])] /= 2
    candela = np.maximum(around @ candela @ _catmull_rom(v_deg, _GAMMA_DEG, wraps=False).T, 0)
    return Profile(_C_DEG, _GAMMA_DEG, candela * (np.maximum(np.cos(np.radians(_GAMMA_DEG)), 0) if flat else 1))


def text_for_cycles(profile: Profile, flat: bool) -> str:
    """The inverse of `as_cycles_shows`, sampled so finely that the node's interpolation changes nothing."""
    # Blender 4.3 overshoots between the first two planes and between the last two, so those are a hair apart.
    h_deg = np.union1d(_C_DEG[::2], (0.01, 359.99))
    candela = profile.resampled(270 - h_deg, _GAMMA_DEG)
    if flat:
        candela /= np.maximum(np.cos(np.radians(_GAMMA_DEG)), 0.02)
    return write_ies(replace(profile, c_deg=h_deg, gamma_deg=_GAMMA_DEG, candela=candela)).replace("\r", "")
