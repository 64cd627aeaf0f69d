"""Light meters: points and work planes that report lux."""

import math
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from .declarations import about

MAX_POINTS_A_SIDE = 512
_Half = Annotated[float, Meta(ge=-0.5, le=0.5)]


def standard_spacing_m(size_m: np.ndarray) -> float:
    """By EN 12464-1. It follows the longer side, unless that is at least twice the shorter."""
    side_m = max(size_m) if max(size_m) < 2 * min(size_m) else min(size_m)
    return min(0.2 * 5 ** math.log10(side_m), 10.0)


class MeterOptions(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    shape: Annotated[Literal["point", "plane"], about("Shape", "One reading, or a grid of them over a rectangle")] = (
        "point"
    )
    spacing_m: Annotated[float, about("Spacing", "Greatest distance between a plane's readings", ge=0.001, le=1000)] = (
        0.25
    )
    target_lux: Annotated[float, about("Target", "The lowest mean lux that passes. 0 sets no target", ge=0, le=1e9)] = (
        0.0
    )
    target_uniformity: Annotated[
        float,
        about(
            "Target Uniformity", "The lowest ratio of the minimum to the mean that passes. 0 sets no target", ge=0, le=1
        ),
    ] = 0.0
    target_daylight_percent: Annotated[
        float,
        about(
            "Target Daylight (%)",
            "The lowest mean daylight factor that passes in a report. 0 sets no target",
            ge=0,
            le=100,
        ),
    ] = 0.0
    maintenance_factor: Annotated[
        float,
        about(
            "Maintenance",
            "The share of the light that is left after dirt and ageing. It multiplies the readings",
            ge=0.01,
            le=1,
        ),
    ] = 1.0
    grid: Annotated[
        Literal["spacing", "standard"],
        about("Grid", "Space the plane's points by its Spacing, or by the standard EN 12464-1"),
    ] = "spacing"
    margin_m: Annotated[
        float, about("Margin", "The band along a plane's edges and walls that is not read", ge=0, le=1000)
    ] = 0.0
    height_m: Annotated[
        float, about("Height", "How far a plane is above its floor. On a desk it is 0", ge=0, le=100)
    ] = 0.0
    follows_surface: Annotated[
        bool, about("Follow Surface", "Read only the part of a plane that is over its floor or desk, and in one room")
    ] = False
    anchor: Annotated[
        tuple[_Half, _Half],
        about(
            "Anchor", "A point in the room that Follow Surface reads, as shares of the plane's sides from its middle"
        ),
    ] = (0.0, 0.0)


class Meter(Struct, eq=False):
    """Faces the +Z of its pose."""

    name: str
    pose: np.ndarray
    size_m: tuple[float, float] = (1.0, 1.0)
    options: MeterOptions = MeterOptions()

    def grid(self) -> tuple[tuple[int, int], np.ndarray]:
        """The columns and rows of readings, which stand in the middles of equal cells, and the size that they cover."""
        if self.options.shape == "point":
            return (1, 1), np.full(2, 1e-3)
        size_m = np.maximum(np.subtract(self.size_m, 2 * self.options.margin_m), 1e-3)
        if self.options.grid == "standard":
            counts = np.rint(size_m / standard_spacing_m(size_m))
        else:
            counts = np.ceil(size_m / self.options.spacing_m - 1e-4)
        columns, rows = counts.clip(1, MAX_POINTS_A_SIDE).astype(int).tolist()
        return (columns, rows), size_m

    def points(self) -> np.ndarray:
        """Columns x rows x 2: the X and Y of each reading, in the meter's frame."""
        counts, size_m = self.grid()
        return ((np.moveaxis(np.indices(counts), 0, -1) + 0.5) / counts - 0.5) * size_m


class Reading(Struct):
    name: str
    points: int
    min_lux: float
    mean_lux: float
    max_lux: float
    # The minimum over the mean.
    uniformity: float
    target_lux: float
    target_uniformity: float
    # None if there is no target.
    passed: bool | None


def reading(meter: Meter, lux: np.ndarray) -> Reading:
    """Of those of the lux that are not NaN."""
    lux = lux[~np.isnan(lux)] * meter.options.maintenance_factor
    least, mean, targets = (
        float(lux.min()),
        float(lux.mean()),
        (meter.options.target_lux, meter.options.target_uniformity),
    )
    uniformity = least / mean if mean else 0.0
    passed = mean >= targets[0] and uniformity >= targets[1] if any(targets) else None
    return Reading(meter.name, lux.size, least, mean, float(lux.max()), uniformity, *targets, passed)
