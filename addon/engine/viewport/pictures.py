"""One viewport's latest picture, and which it needs next."""

import enum
import time
from typing import NamedTuple

import numpy as np

from ....renderer.scene.stats import Stats
from .framing import Framing

# A coarse picture is sized to take the first. A redraw waits up to the second for it, as another costs about as much.
COARSE_FRAME_S, MAX_WAIT_S = 0.04, 0.08
# For each coarseness, the share of a sharp picture's time that it takes. Drafts also have cheaper shadows.
_COSTS = {1: 1, 2: 1 / 10, 4: 1 / 40}
# A finer picture that starts between two steps of a drag would only hold the next one up.
_REST_S = 0.15


class Stage(enum.IntEnum):
    COARSE = 0
    SHARP = 1
    REFINED = 2


class Order(NamedTuple):
    stage: Stage
    framing: Framing
    # Of the session's scene, and of its indirect light.
    revision: int
    light_revision: int
    coarseness: int = 1


class Pictures:
    def __init__(self, region: int, framing: Framing) -> None:
        """`region` is the address of the region that shows them."""
        self.region, self.framing = region, framing
        self.last: Order | None = None
        self.stats = Stats()
        # Until the viewport has made a texture of them. They may lie in the memory that the renderer draws into.
        self.pixels: np.ndarray | None = None
        self.arrived_s = 0.0
        # Whether its last coarse picture came so soon that the next is worth waiting for.
        self.quick = False
        # The state that the viewport last showed.
        self.said = ""
        self._shown_s: float | None = None
        self._coarseness = max(_COSTS)

    def shows(self, revision: int) -> bool:
        return self.last is not None and (self.last.framing, self.last.revision) == (self.framing, revision)

    def wanted(self, revision: int, light_revision: int, refine: bool) -> Order | None:
        if not self.shows(revision):
            return Order(Stage.COARSE, self.framing, revision, light_revision, self._coarseness)
        if self.last.stage == Stage.COARSE or self.last.light_revision != light_revision:
            return Order(Stage.SHARP, self.framing, revision, light_revision)
        if refine and self.last.stage < Stage.REFINED:
            return Order(Stage.REFINED, self.framing, revision, light_revision)
        return None

    def rested(self) -> bool:
        """The pause counts from when Blender has shown the picture, which may itself take long."""
        if self.last.stage > Stage.COARSE:
            return True
        if self.pixels is not None or self._shown_s is None:
            self._shown_s = time.monotonic() if self.pixels is None else None
            return False
        return time.monotonic() - self._shown_s > _REST_S

    def take(self, order: Order, pixels: np.ndarray, stats: Stats) -> None:
        self.last, self.pixels, self.stats, self.arrived_s = order, pixels, stats, time.monotonic()
        self._shown_s = None
        if order.stage == Stage.COARSE:
            self.quick = stats.total_s < MAX_WAIT_S
        elif order.stage == Stage.SHARP:
            # Shadow maps cost the same at any size.
            frame_s = sum(seconds for name, seconds in stats.pass_s.items() if name != "shadow maps")
            quick = (step for step, cost in _COSTS.items() if frame_s * cost <= COARSE_FRAME_S)
            self._coarseness = next(quick, max(_COSTS))
            # The last coarse one may have been slow only because it compiled its shaders.
            self.quick |= frame_s * _COSTS[self._coarseness] < MAX_WAIT_S
