"""Makes a lightmap safe to filter: at the rims of its charts, where things stand on it, and at thin walls.

Values have a row for each channel, and a column for each texel.
"""

import itertools

import numpy as np

from .texels import EMPTY, Texels

# Those that share an edge come first.
_AROUND = sorted(itertools.product((-1, 0, 1), repeat=2), key=lambda step: abs(step[0]) + abs(step[1]))[1:]
_DILATIONS = 2


def _rooms(rects_px: np.ndarray, side_px: int) -> np.ndarray:
    """Those rectangles, each with the gutter to its right and below it, on a page with a border."""
    steps = np.zeros((side_px + 3, side_px + 3), np.int8)
    low, high = rects_px[:, :2] + 1, rects_px[:, :2] + rects_px[:, 2:] + 2
    for (x, y), sign in (((low, low), 1), ((high, low), -1), ((low, high), -1), ((high, high), 1)):
        np.add.at(steps, (y[:, 1], x[:, 0]), sign)
    return steps.cumsum(axis=0, dtype=np.int8).cumsum(axis=1, dtype=np.int8)[:-1, :-1] > 0


def dilated(texels: Texels, rects_px: dict[int, np.ndarray]) -> np.ndarray:
    """As `Texels.numbers`, with each rim spread into the empty room of its charts, which are given by page."""
    sources = texels.numbers.copy()
    for page in texels.pages:
        side_px = int(texels.sides_px[page])
        own, room = texels.page_of(sources, page).reshape(-1), _rooms(rects_px[page], side_px)
        room[-1] = room[:, -1] = False
        empty = np.flatnonzero(room.ravel() & (own == EMPTY))
        for _ in range(_DILATIONS):
            found = np.full(len(empty), EMPTY, np.int32)
            for y, x in reversed(_AROUND):
                beside = own.take(empty + (y * (side_px + 2) + x))
                found = np.where(beside == EMPTY, found, beside)
            own[empty] = found
            empty = empty[found == EMPTY]
    return sources


def _around(texels: Texels, some: np.ndarray, steps: list[tuple[int, ...]]) -> np.ndarray:
    """A row for each step: the texels there, or a negative number."""
    slots, strides = texels.own_slots[some], texels.strides[some]
    return np.array([texels.numbers[slots + y * strides + x] for y, x in steps])


def keep_light_from_crossing(
    texels: Texels, parted: list[tuple[np.ndarray, np.ndarray]], values: np.ndarray, buried: np.ndarray
) -> None:
    """Filtering blends the two sides of a thin wall. The darker side wins, so that a dark room stays dark."""
    for_each = []
    for axis, (firsts, seconds) in enumerate(parted):
        turn = 1 if axis else -1
        both = ~buried[firsts] & ~buried[seconds]
        for here, way in ((firsts[both], 1), (seconds[both], -1)):
            # The texels diagonally across the wall share a filter's square too.
            for there in _around(texels, here, [(way, aside)[::turn] for aside in (-1, 0, 1)]):
                valid = (there >= 0) & ~buried[there]
                for_each += [(a[valid], values[:, b[valid]]) for a, b in ((here, there), (there, here))]
    for here, others in for_each:
        values[:, here] = np.minimum(values[:, here], others)


def fill_buried(texels: Texels, values: np.ndarray, brightness: np.ndarray, buried: np.ndarray) -> None:
    """Those beside open texels take the darkest one's values, as they may be under a wall."""
    around = _around(texels, hidden := np.flatnonzero(buried), _AROUND)
    levels = np.where((around >= 0) & ~buried[around], brightness[around], np.inf)
    rim = np.flatnonzero(levels.min(axis=0) < np.inf)
    values[:, hidden[rim]] = values[:, around[levels[:, rim].argmin(axis=0), rim]]
