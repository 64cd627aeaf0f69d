"""The sidecar's `display`: the white balance as a matrix, and the view transform as a lookup table."""

import math
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ..core.diagnostics import Diagnostic, Say
from ..core.errors import FootcandleError
from ..photometry.temperature import white_balance_matrix
from ..scene.settings import Settings
from .folder import FolderFiles
from .grid_files import gunzipped
from .sidecar import DisplayEntry, read_folder_file, sidecar_folder

TABLE_SIZE = 33
_LOW_STOP = -8.0
# Entry 18 is exactly white, where the Standard view has its corner.
_STOPS_PER_ENTRY = math.log2(1 + 2**-_LOW_STOP) / 18
_LEVELS = 2**_LOW_STOP * (2 ** (_STOPS_PER_ENTRY * np.arange(TABLE_SIZE)) - 1)
STOPS = _LOW_STOP, round(math.log2(_LEVELS[-1]), 6)


class ViewTable(NamedTuple):
    """A view transform as the sRGB colour that it shows for each point of a lattice, indexed by blue, green and red."""

    colors: np.ndarray
    stops: tuple[float, float] = STOPS
    # Blender's names for the view transform and the look.
    blender_view: tuple[str, str] | None = None


def table_colors() -> np.ndarray:
    """The exposed linear colour of each entry, with red running fastest."""
    return _LEVELS[np.indices((TABLE_SIZE,) * 3).reshape(3, -1)[::-1].T]


def display_entry(settings: Settings, table: ViewTable | None, folder: FolderFiles) -> DisplayEntry:
    entry = DisplayEntry(None, TABLE_SIZE, STOPS, white_balance_rows(settings))
    if table:
        # Half of an 8-bit step is fine enough, and compresses far better.
        entry.table = folder.add_table("view", (np.rint(table.colors * 510) / 510).astype("<f2"))
        entry.size, entry.stops, entry.blender_view = len(table.colors), table.stops, table.blender_view
    return entry


def white_balance_rows(settings: Settings) -> Any:
    kelvin = settings.white_balance_k
    balance = np.eye(3) if kelvin is None else white_balance_matrix(kelvin, settings.white_balance_tint)
    return tuple(map(tuple, balance.round(6).tolist()))


def read_view_table(gltf_path: Path, entry: DisplayEntry, say: Say) -> ViewTable | None:
    if not entry.table:
        return None
    try:
        colors = _decoded(read_folder_file(gltf_path, entry.table), entry.size, entry.table.endswith(".gzip"))
    except FootcandleError as error:
        path = sidecar_folder(gltf_path) / entry.table
        text = f"The view transform '{path}' is replaced by a plain one: {error}. Export the scene again."
        say(Diagnostic("unreadable_file", entry.table, text))
        return None
    return ViewTable(colors, entry.stops, entry.blender_view)


def _decoded(content: bytes, size: int, compressed: bool) -> np.ndarray:
    """The message of an error is a clause."""
    size_bytes = size**3 * 3 * 2
    content = gunzipped(content, size_bytes + 1) if compressed else content
    if len(content) != size_bytes or not np.isfinite(colors := np.frombuffer(content, "<f2")).all():
        raise FootcandleError(f"it does not hold {size} x {size} x {size} colours")
    return colors.astype(np.float32).reshape(size, size, size, 3)
