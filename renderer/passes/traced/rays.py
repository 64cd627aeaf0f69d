"""The rays of paths that are followed through mirrors and glass."""

from typing import NamedTuple

import numpy as np


class Rays(NamedTuple):
    """Each array has a row for each."""

    origins: np.ndarray
    directions: np.ndarray
    # The share of its light that reaches the camera.
    importances: np.ndarray
    # At the origin, and how much that grows in each metre.
    footprints_m: np.ndarray
    spreads_rad: np.ndarray
    # Whether it has come through glass, and was not reflected last.
    transmitted: np.ndarray

    def some(self, chosen: np.ndarray) -> "Rays":
        return Rays(*(values[chosen] for values in self))
