"""Luminaire files written from a formula, and a zonal integration that shares no code with the product's."""

import numpy as np


def lopsided(c_deg, gamma_deg):
    """Candela that differ on each of the four main planes."""
    c, gamma = np.radians(c_deg), np.radians(gamma_deg)
    return 1000 * np.cos(gamma / 2) ** 6 * (1 + np.sin(gamma) * (0.5 * np.cos(c) + 0.25 * np.sin(c)))


def words(values):
    return " ".join(f"{value:.6g}" for value in np.ravel(values))


def ies_text(formula=lopsided, c_deg=range(0, 361, 15), gamma_deg=range(0, 181, 5), **fields):
    field = {
        "edition": "IESNA:LM-63-2002",
        "tilt": "NONE",
        "multiplier": 1,
        "kind": 1,
        "unit": 2,
        "ballast": "1 1",
    } | fields
    c, gamma = np.meshgrid(c_deg, gamma_deg, indexing="ij")
    lines = [
        *(field["edition"], "[MANUFAC] Example Lighting", "[LUMINAIRE] Lopsided", f"TILT={field['tilt']}"),
        f"1 -1 {field['multiplier']} {len(gamma_deg)} {len(c_deg)} {field['kind']} {field['unit']} 0.3 0.2 0",
        *(f"{field['ballast']} 20.5", words(gamma_deg), words(c_deg), *map(words, formula(c, gamma))),
    ]
    return "\n".join(lines) + "\n"


def eulumdat_text(formula, symmetry, stored_deg, lumens=2000):
    c_deg, gamma_deg = range(0, 360, 15), range(0, 181, 5)
    header = [
        "Example Lighting",
        3,
        symmetry,
        24,
        15,
        37,
        5,
        "",
        "Lopsided",
        "",
        "",
        "",
        *[100] * 9,
        100,
        100,
        1.0,
        0,
        1,
    ]
    lamps = [1, "LED", lumens, "3000", "80", 20.5, *[0.5] * 10]
    table = [formula(c, gamma) * 1000 / lumens for c in stored_deg for gamma in gamma_deg]
    return "".join(f"{value}\n" for value in (*header, *lamps, *c_deg, *gamma_deg, *table))


def zonal_lumens(c_deg, gamma_deg, candela):
    """The mean intensity of each zone between two vertical angles, times the zone's solid angle."""
    total = 0.0
    widths = np.diff(c_deg) if len(c_deg) > 1 else None
    for j in range(len(gamma_deg) - 1):
        zone = (candela[:, j] + candela[:, j + 1]) / 2
        mean = zone[0] if widths is None else np.average((zone[1:] + zone[:-1]) / 2, weights=widths)
        total += mean * 2 * np.pi * (np.cos(np.radians(gamma_deg[j])) - np.cos(np.radians(gamma_deg[j + 1])))
    return total
