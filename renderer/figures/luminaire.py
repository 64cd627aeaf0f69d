"""A luminaire's facts and its polar plot, for the panel and the command line alike."""

import math
from typing import Any

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from ..photometry.profiles import Profile

_PLANES = {0: ("C0-C180", (255, 176, 59)), 90: ("C90-C270", (86, 180, 255))}
_PAPER, _GRID, _TEXT = (30, 30, 32), (72, 72, 76), (215, 215, 215)
_OVERSAMPLING = 3


def facts(profile: Profile) -> dict[str, Any]:
    return {
        "name": profile.name,
        "maker": profile.maker,
        "lumens": profile.lumens(),
        "peak_candela": profile.peak_candela(),
        "beam_angle_deg": [profile.beam_angle_deg(c_deg) for c_deg in _PLANES],
        "watts": profile.watts,
        "size_m": profile.size_m,
    }


def amount(value: float) -> str:
    """Three or four significant digits, with no exponent."""
    digits = 3 - math.floor(math.log10(value)) if 0 < value < math.inf else 0
    return f"{value:,.{max(digits, 0)}f}".rstrip("0" * (digits > 0)).rstrip(".")


def facts_in_words(profile: Profile) -> dict[str, str]:
    known = facts(profile)
    words = {
        "Luminaire": profile.name,
        "Maker": profile.maker,
        "Flux": f"{amount(known['lumens'])} lm",
        "Peak": f"{amount(known['peak_candela'])} cd",
        "Beam angle": " x ".join(dict.fromkeys(f"{angle:.0f}°" for angle in known["beam_angle_deg"])),
        "Input": f"{amount(profile.watts)} W" * (profile.watts > 0),
    }
    return {label: text for label, text in words.items() if text}


def polar_plot(profile: Profile, side_px: int) -> np.ndarray:
    """8-bit RGBA, top row first. The lamp's axis points down."""
    side = side_px * _OVERSAMPLING
    image = Image.new("RGBA", (side, side), _PAPER)
    draw, font = ImageDraw.Draw(image), ImageFont.load_default(side / 22)
    cuts = {c_deg: profile.cut(c_deg) for c_deg in _PLANES}
    peak = max(candela.max() for _, candela in cuts.values()) or profile.peak_candela()
    decade = 10 ** math.floor(math.log10(peak / 4))
    step = decade * next(k for k in (1, 2, 2.5, 5, 10) if 4 * k * decade >= peak)
    rings = math.ceil(peak / step)
    radius, centre = 0.42 * side, np.array([0.5, 0.54]) * side

    def points(angles_deg: np.ndarray, candela: np.ndarray | float) -> list[float]:
        angles = np.radians(angles_deg)
        return (
            (centre + (np.array([np.sin(angles), np.cos(angles)]) * candela * radius / (rings * step)).T)
            .ravel()
            .tolist()
        )

    for spoke_deg in range(0, 180, 30):
        draw.line(points(np.array([spoke_deg, spoke_deg + 180]), rings * step), _GRID, side // 300)
    for ring in range(1, rings + 1):
        draw.line(points(np.arange(0, 361, 3), ring * step), _GRID, side // 300)
    for c_deg, (label, color) in reversed(_PLANES.items()):
        draw.line(points(*cuts[c_deg]), color, side // (260 if c_deg == 0 else 120), "curve")
        draw.text((side * (0.97 if c_deg else 0.03), side * 0.02), label, color, font, "ra" if c_deg else "la")
    for ring in range(1, rings + 1):
        x, y = points(np.array([180]), ring * step)
        draw.text((x, y), amount(ring * step) + " cd" * (ring == rings), _TEXT, font, "mm")
    return np.asarray(image.reduce(_OVERSAMPLING))
