"""A world of nodes takes Cycles seconds to capture. Meanwhile the viewport keeps the world that it had.

The same goes for a Sky Texture in a material.
"""

import contextlib
from collections.abc import Callable, Hashable

import numpy as np

from ....renderer.core.errors import FootcandleError
from ....renderer.core.lru import LruCache
from ....renderer.scene.environment import Environment, from_pictures
from ...capture import world_render
from ...capture.context import Capture
from ...capture.images import KEPT_WORLDS
from ...capture.world import WorldPlan
from ...capture.world_graph import Graph
from ...capture.world_sources import CAMERA_RAY, LIGHT_RAY


class Environments(LruCache[Environment]):
    def __init__(self) -> None:
        super().__init__(KEPT_WORLDS)
        self.run: world_render.CyclesRun | None = None
        self._shown: Environment | None = None
        self._failed = ""
        # Whether a material lacks its sky.
        self.awaits_sky = False

    def prepare(self, capture: Capture) -> None:
        """Before a walk. Starts Cycles if the world needs it, unless it is at work already."""
        plan = WorldPlan(capture)
        for source, ray in ((plan.lighting, LIGHT_RAY), (plan.background, CAMERA_RAY)):
            if source.nodes and not self.run and not plan.plain:
                self._start(Graph(capture, source.nodes, ray, plan.settings.world_capture_px), "the world")

    def is_awaited(self, sky: Graph) -> bool:
        """Of a material's sky. Starts Cycles on it, unless it is at work already."""
        self._start(sky, "a material's Sky Texture")
        awaited = sky.text not in world_render.panoramas
        self.awaits_sky |= awaited
        return awaited

    def _start(self, graph: Graph, subject: str) -> None:
        if graph.text == self._failed:
            raise FootcandleError(f"Cycles could not capture {subject}. Press F12 to see why.")
        if not self.run and graph.text not in world_render.panoramas:
            self.run = world_render.CyclesRun(graph)

    def arrived(self) -> bool:
        """True once, when Cycles has ended."""
        if not (run := self.run) or not run.ended():
            return False
        self._failed = run.text
        with contextlib.suppress(FootcandleError):
            world_render.panoramas.get(run.text, run.panorama)
            self._failed = ""
        self.close()
        return True

    def get(self, key: Hashable, make: Callable[[], Environment]) -> Environment:
        if not self.run:
            self._shown = super().get(key, make)
        self._shown = self._shown or from_pictures(np.full((2, 4, 3), 0.2, np.float32), None, False)
        return self._shown

    def close(self) -> None:
        run, self.run = self.run, None
        if run:
            run.close()
