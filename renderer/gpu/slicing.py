"""Cuts long passes into strips that each take the GPU about the same short time, for its watchdog and for Esc.

How fast each kind of work goes is measured as it is done. So a fast GPU gets a few large strips and is seldom waited
for, and a slow one gets many small ones. A pass gives the same pixels however it is cut.
"""

import collections
import time
from collections.abc import Hashable, Iterator
from typing import NamedTuple

import moderngl

from ..scene.settings import Region

# In a viewport, the next edit waits for the strip that is being drawn.
SLICE_S, LIVE_SLICE_S = 0.1, 0.02
_STEP_ROWS = 16
# The sky is far quicker than the ground below it, so the slowest of the last few strips counts.
_REMEMBERED_STRIPS = 4
# One strip that had to wait for a shader's compiling, or that had nothing to do, says little.
_MAX_CHANGE = 4
# However fast it has gone, no strip is larger than what takes this long at the assumed speed.
_MAX_ASSUMED_S = 3.0


class Work(NamedTuple):
    kind: Hashable
    # Until it has been measured. It suits a slow GPU.
    assumed_units_per_s: float


class Slicer:
    def __init__(self, gl: moderngl.Context) -> None:
        self._gl = gl
        self.slice_s = SLICE_S
        self._units_per_s: dict[Work, collections.deque[float]] = {}
        # What the GPU has been given since it was last waited for.
        self._queued_s = 0.0

    def note_idle(self) -> None:
        """A picture has been read, so the GPU has done all its work."""
        self._queued_s = 0.0

    def strips(self, work: Work, area_px: Region, units_a_pixel: int = 1) -> Iterator[Region]:
        """Draw each before asking for the next."""
        left, row, width, height = area_px
        end, units_a_row = row + height, max(width * units_a_pixel, 1)
        speeds = self._units_per_s.setdefault(work, collections.deque([work.assumed_units_per_s], _REMEMBERED_STRIPS))
        while row < end:
            speed = min(speeds)
            room = min(speed * self.slice_s, work.assumed_units_per_s * _MAX_ASSUMED_S)
            rows = min(max(int(room / units_a_row / _STEP_ROWS), 1) * _STEP_ROWS, end - row)
            strip, units = (left, row, width, rows), rows * units_a_row
            row += rows
            if self._queued_s + units / speed < self.slice_s / 2:
                self._queued_s += units / speed
                yield strip
                continue
            if self._queued_s:
                self._gl.finish()
            self._queued_s, start_s = 0.0, time.perf_counter()
            yield strip
            self._gl.finish()
            taken_s = time.perf_counter() - start_s + 1e-9
            # A short strip's time is mostly the wait itself, so it can show only that the GPU is faster.
            slowest = speed if taken_s < self.slice_s / 4 else speed / _MAX_CHANGE
            speeds.append(min(max(units / taken_s, slowest), speed * _MAX_CHANGE))
