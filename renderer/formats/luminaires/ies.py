"""IES LM-63, from the 1986 edition to the 2019 one."""

import re
import textwrap
from typing import Any, NamedTuple

import numpy as np

from ...photometry.profiles import Profile, directions, full_circle, interpolated
from .numbers import LuminaireError, Numbers

TILT_LINE = re.compile(r"(?im)^[ \t]*TILT[ \t]*=[ \t]*+(INCLUDE|NONE|.*\S)")
TYPE_C, TYPE_B, TYPE_A = 1, 2, 3
_METRES_PER_FOOT = 0.3048


class IesTable(NamedTuple):
    """A file as it is written, in its own angles."""

    header: str
    kind: int
    horizontal_deg: np.ndarray
    vertical_deg: np.ndarray
    # With the multiplier and the ballast factor applied.
    candela: np.ndarray
    # A second ballast factor until 1991; later editions put other things in that field.
    second_factor: float
    watts: float
    size_m: float
    tilts: np.ndarray | None


def read_table(text: str) -> IesTable:
    if not (tilt := TILT_LINE.search(text)):
        raise LuminaireError("it has no TILT= line")
    if (tilt_kind := tilt[1].upper()) not in ("NONE", "INCLUDE"):
        raise LuminaireError(f"its tilt data is in another file, '{tilt[1]}', which is not beside it")
    # The standard lets commas part numbers. Alone between digits, in a file with no points, they are decimal marks.
    body = text[tilt.end() :]
    decimal_commas = "." not in body and not re.search(r",\d*,|,\s|\s,", body)
    numbers = Numbers((body if decimal_commas else body.replace(",", " ")).split())
    tilts = None
    if tilt_kind == "INCLUDE":
        numbers.take(1, "tilt data")
        count = numbers.count("number of tilt angles")
        tilts = np.column_stack(
            [numbers.angles(count, "tilt angles", 0, 180), np.maximum(numbers.take(count, "tilt factors"), 0)]
        )
    multiplier = numbers.take(3, "lamp data")[2]
    verticals, horizontals = numbers.count("number of vertical angles"), numbers.count("number of horizontal angles")
    kind, unit, *sizes, ballast, second_factor, watts = numbers.take(8, "luminaire data").tolist()
    if kind not in (TYPE_C, TYPE_B, TYPE_A):
        raise LuminaireError(f"its photometric type is {kind:g}, not 1, 2 or 3")
    vertical_deg = numbers.angles(verticals, "vertical angles", *((0, 180) if kind == TYPE_C else (-180, 180)))
    horizontal_deg = numbers.angles(horizontals, "horizontal angles", -180, 360)
    candela = numbers.table(horizontals, verticals) * multiplier * ballast
    size_m = max(map(abs, sizes)) * (_METRES_PER_FOOT if unit == 1 else 1)
    return IesTable(
        text[: tilt.start()], int(kind), horizontal_deg, vertical_deg, candela, second_factor, watts, size_m, tilts
    )


def read_ies(text: str) -> Profile:
    table = read_table(text)
    old = not re.match(r"\s*IES(NA)?\W*(LM-63-)?(1995|95|20\d\d)", table.header, re.IGNORECASE)
    candela = table.candela * (table.second_factor if old and table.second_factor > 0 else 1)
    if table.kind == TYPE_C:
        c_deg, candela = full_circle(table.horizontal_deg, candela, mirrors_deg(table.horizontal_deg))
        gamma_deg = table.vertical_deg
    else:
        c_deg, gamma_deg, candela = _from_floodlight_angles(table, candela)

    def keyword(*names: str) -> str:
        found = (re.search(rf"(?im)^[^\S\n]*\[{name}\](.*(\n\[MORE\].*)*)", table.header) for name in names)
        texts = (" ".join(re.sub(r"(?i)\[MORE\]", "", match[1]).split()) for match in found if match)
        return next(filter(None, texts), "")

    # The 1986 edition has no keywords, only lines of free text.
    labels = [" ".join(line.split()) for line in table.header.splitlines() if not re.match(r"\s*(IES|\[|$)", line)]
    name = keyword("LUMINAIRE", "LUMCAT") or "".join(labels[:1])
    return Profile(c_deg, gamma_deg, candela, keyword("MANUFAC"), name, table.watts, table.size_m, table.tilts)


def mirrors_deg(horizontal_deg: np.ndarray) -> tuple[float, ...]:
    """The planes of symmetry that a type C file implies by where its angles end."""
    ends = round(horizontal_deg[0]), round(horizontal_deg[-1])
    return {(0, 90): (90, 0), (0, 180): (0,), (90, 270): (90,), (-90, 90): (90,)}.get(ends, ())


def unfolded(angles_deg: np.ndarray, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """In types A and B, angles that start at 0 stand for both sides."""
    if angles_deg[0] != 0:
        return angles_deg, rows
    return np.concatenate([-angles_deg[:0:-1], angles_deg]), np.concatenate([rows[:0:-1], rows])


def _from_floodlight_angles(table: IesTable, candela: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Types A and B aim (0, 0) along -Z. Vertical angles rise towards +X, and horizontal ones towards -Y."""
    horizontal_deg, candela = unfolded(table.horizontal_deg, candela)
    vertical_deg, transposed = unfolded(table.vertical_deg, candela.T)
    if len(horizontal_deg) < 2:
        raise LuminaireError("it is of type A or B but has only one horizontal angle")
    finest_deg = min(np.diff(horizontal_deg).min(), np.diff(vertical_deg).min())
    c_deg, gamma_deg = np.linspace(0, 360, 145), np.linspace(0, 180, 721 if finest_deg < 2 else 181)
    up, side, back = np.moveaxis(directions(c_deg, gamma_deg), -1, 0)
    # Type A turns about the vertical axis first, and type B about the horizontal one.
    if table.kind == TYPE_A:
        angles = np.arctan2(-side, -back), np.arcsin(up)
    else:
        angles = np.arcsin(-side), np.arctan2(up, -back)
    return c_deg, gamma_deg, interpolated(horizontal_deg, vertical_deg, transposed.T, *np.degrees(angles))


def write_ies(profile: Profile) -> str:
    """LM-63-2002, type C, with absolute photometry."""
    candela, c_deg = profile.candela, profile.c_deg
    if not np.ptp(candela, axis=0).any():
        candela, c_deg = candela[:1], c_deg[:1]
    maker, name = (
        " ".join(text.encode("ascii", "replace").decode().split())[:200] for text in (profile.maker, profile.name)
    )
    lines = [
        "IESNA:LM-63-2002",
        "[TEST]",
        "[TESTLAB]",
        "[ISSUEDATE]",
        f"[MANUFAC] {maker}",
        f"[LUMINAIRE] {name}",
        "TILT=NONE",
    ]
    size = -profile.size_m
    rows: list[Any] = [
        [1, -1, 1, len(profile.gamma_deg), len(c_deg), TYPE_C, 2, size, size, 0],
        [1, 1, profile.watts],
        profile.gamma_deg,
        c_deg,
        *candela,
    ]
    for row in rows:
        lines += textwrap.wrap(" ".join(f"{value:.7g}" for value in row), 120, break_on_hyphens=False)
    return "\r\n".join([*lines, ""])
