"""Boxes of indirect light, and the grids that are baked for them."""

import math
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import replace

from ..core.limits import GRID_SAMPLES, GRID_SIDE
from .declarations import about

MIN_SAMPLES, MAX_SAMPLES_A_SIDE, MAX_SAMPLES = 2, GRID_SIDE.maximum, GRID_SAMPLES.maximum
# How many planes fence a probe in.
FENCES = 4
_Share = Annotated[float, Meta(ge=0, le=1)]
_Count = Annotated[int, Meta(ge=MIN_SAMPLES, le=MAX_SAMPLES_A_SIDE)]
Samples = tuple[_Count, _Count, _Count]
# Keeps probes off the walls that a box was snapped to, so that each is on one side or the other.
NUDGE_CELLS = np.array([0.0113, 0.0171, 0.0139])


class VolumeOptions(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    kind: Annotated[
        Literal["irradiance", "sky_visibility", "constant"],
        about(
            "Kind",
            "Irradiance holds all indirect light. Sky Visibility holds only how much of the world shows. "
            "Constant is a plain fill that needs no bake",
        ),
    ] = "irradiance"
    strength: Annotated[
        float,
        about(
            "Strength",
            "Scales the volume's light. For Sky Visibility, a value under 1 weakens the effect",
            "Intensity",
            ge=0,
            le=1e6,
        ),
    ] = 1.0
    edge_fade_m: Annotated[
        float, about("Edge Fade", "The distance inside the box over which the volume blends in", ge=0, le=1e6)
    ] = 0.0
    fill_color: Annotated[tuple[_Share, _Share, _Share], about("Colour", "The tint of a constant fill")] = (
        1.0,
        1.0,
        1.0,
    )
    fill_lux: Annotated[
        float, about("Fill", "The lux that a constant fill adds to every surface, before its tint", ge=0, le=1e9)
    ] = 100.0


class Volume(Struct, eq=False):
    name: str
    # Takes the cube from -1 to 1 to the box. Along an axis of n samples, they divide it into n + 1 equal cells.
    matrix: np.ndarray
    samples: Samples = (2, 2, 2)
    options: VolumeOptions = VolumeOptions()
    automatic: bool = False
    # The id of its grid, once it is baked.
    grid: str | None = None
    # A frame of an animation may blend the bakes of two other frames. This is 0 or 1, and that frame's share.
    anchor: int = 0
    share: float = 1.0

    @property
    def needs_bake(self) -> bool:
        return self.grid is None and self.options.kind != "constant"

    @property
    def cell_m(self) -> np.ndarray:
        return 2 * np.linalg.norm(self.matrix[:3, :3], axis=0) / np.add(self.samples, 1)

    @property
    def spacing_m(self) -> float:
        return math.prod(self.cell_m.tolist()) ** (1 / 3)

    def world_from_cells(self) -> np.ndarray:
        """Probe (i, j, k) stands at those coordinates."""
        return self.matrix @ _cube_from_cells(self.samples)

    def part(self, first: np.ndarray, samples: np.ndarray) -> "Volume":
        """The volume that has just those of its probes."""
        shift = np.eye(4)
        shift[:3, 3] = first
        x, y, z = samples.tolist()
        matrix = self.world_from_cells() @ shift @ np.linalg.inv(_cube_from_cells((x, y, z)))
        return replace(self, matrix=matrix, samples=(x, y, z), grid=None)


def _cube_from_cells(samples: Samples) -> np.ndarray:
    steps = 2 / np.add(samples, 1)
    matrix = np.diag([*steps, 1])
    matrix[:3, 3] = steps * (1 + NUDGE_CELLS) - 1
    return matrix


class Grid(Struct, eq=False):
    """A row for each probe; X runs fastest, then Y, then Z."""

    # n x 4 x 4 floats. For red, green, blue and the share of the world that shows: a constant, and what the normal's
    # X, Y and Z add to it. Colours are irradiance over pi, in pixel values, and leave out the world's own light.
    light: np.ndarray
    # n x FENCES x 4 floats: planes beyond which the probe must not be used, in cells, from the probe. Each has its
    # unit normal, which faces the probe, and its distance. A probe whose first distance is negative is inside a solid.
    fences: np.ndarray
