"""Groups points by the cells of a hash grid, and adds up values by group."""

import numpy as np

_SHIFTS = 4
_ODD = np.array(
    [0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9, 0x27D4EB2F165667C5, 0xD6E8FEB86659FD93], "u8"
)


def cell_numbers(positions: np.ndarray, sizes_m: np.ndarray, headings: np.ndarray, shift: float = 0.0) -> np.ndarray:
    """The same for points that share a cell and a heading. Sizes are rounded to powers of two."""
    levels = np.floor(np.log2(sizes_m + 1e-30) + shift)
    offset = shift * np.array([1, 3, 7], "f4") % 1 + 0.37
    cells = np.floor(positions * np.exp2(-levels)[:, None] + offset).astype(np.int64)
    bins = np.floor(headings + shift).astype(np.int64) @ 64 ** np.arange(headings.shape[1], dtype=np.int64)
    keys = np.column_stack([cells, levels.astype(np.int64), bins]).view("u8") @ _ODD
    return np.unique(keys, return_inverse=True)[1]


def group_sums(numbers: np.ndarray, values: np.ndarray, count: int = 0) -> np.ndarray:
    """A row for each group, of at least `count`: the sum of its rows of `values`."""
    return np.column_stack([np.bincount(numbers, column, count) for column in values.T])


def shifted_sums(positions: np.ndarray, sizes_m: np.ndarray, headings: np.ndarray, values: np.ndarray) -> np.ndarray:
    """For each point, the sum of the values in its cell of each of several grids."""
    grids = (cell_numbers(positions, sizes_m, headings, shift) for shift in (np.arange(_SHIFTS) + 0.5) / _SHIFTS)
    return sum((group_sums(cells, values)[cells] for cells in grids), np.zeros(values.shape))
