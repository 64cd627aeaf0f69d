"""What the viewports of one scene share: its capture, its renderers, and the timer that looks after them.

At most one picture is on its way. The next is chosen when that arrives, so requests never queue up.
"""

import atexit
import contextlib
import time
from collections.abc import Callable, Iterator
from typing import Any

import bpy
from msgspec.structs import replace

from ....renderer.core.crashes import current_internal_error
from ....renderer.core.errors import CancelledError, FootcandleError
from ....renderer.protocol.commands import Render
from ....renderer.scene.budget import has_budget
from ....renderer.scene.settings import is_traced, sample_count
from ...capture.settings import on_film
from ...client.client import Client
from ...client.exchange import PendingReply
from .indirect import IndirectLight
from .pictures import MAX_WAIT_S, Order, Pictures, Stage
from .scene import LiveScene

# The polling interval is a share of the time that the work has taken so far, within these bounds.
_MIN_TICK_S, _MAX_TICK_S, _TICK_SHARE = 0.002, 0.03, 0.02
_WAIT_TICK_S = 0.0005
sessions: dict[tuple, "Session"] = {}


class Session:
    def __init__(self) -> None:
        self.live = LiveScene()
        self.indirect = IndirectLight(self.live)
        self.client = Client(live=True)
        self.viewers: list[Pictures] = []
        self.revision = 0
        self.error = ""
        self.sent_s = 0.0
        self._flight: tuple[PendingReply, Pictures, Order] | None = None

    def read(self, context: Any, depsgraph: bpy.types.Depsgraph) -> None:
        """Takes up the edits. Each one also gives a session that has failed another try."""
        if self.error and not self.live.edits:
            return
        with self._guarded():
            changed = set()
            if self.live.edits:
                self.revision += bool(self.error)
                self.error = ""
                self.client.start()
                changed = self.live.read(context, depsgraph)
            self.revision += bool(changed - {"meters"} - (set() if has_budget(self.live.settings) else {"cameras"}))
            self.indirect.follow(context.scene, changed)

    @property
    def busy(self) -> bool:
        working = self._flight or self._wanted() or not self.indirect.settled or self.live.environments.run
        return bool(working) and not self.error

    def state(self, pictures: Pictures) -> str:
        if self.error:
            return self.error
        if self.live.environments.run:
            return "Capturing the world"
        if pictures.last is None:
            return "Starting"
        if not self.indirect.settled or self.indirect.error:
            return f"Indirect light: {self.indirect.state}"
        return "Refining" if any(viewer is pictures for viewer, _ in self._wanted()) else "Done"

    def step(self) -> None:
        if self.error:
            return
        with self._guarded():
            if self.live.environments.arrived():
                self.live.edits.other = True
            self._collect()
            self.indirect.step(
                all(v.last and v.last.light_revision == self.indirect.revision for v in self.viewers),
                # The first bake cannot wait for a pause, which playback never gives.
                self.indirect.revision == 0 or not any(order.stage < Stage.REFINED for _, order in self._wanted()),
            )
            if not self._flight and (wanted := self._wanted()):
                self._send(*min(wanted, key=lambda pair: (pair[1].stage, pair[0].arrived_s)))

    def step_for(self, viewer: Pictures, show: Callable[[], None]) -> None:
        """While that viewer is drawn. `show` takes its pixels, before the next picture can overwrite them.

        A quick picture is waited for, so that an edit shows in this redraw of the window rather than in a second one.
        """
        deadline_s = time.monotonic() + MAX_WAIT_S * viewer.quick
        self._collect_for(viewer, show)
        self.step()
        while self._flight and not viewer.shows(self.revision) and time.monotonic() < deadline_s:
            time.sleep(_WAIT_TICK_S)
            if self._collect_for(viewer, show):
                self.step()
        show()

    def _collect_for(self, viewer: Pictures, show: Callable[[], None]) -> bool:
        """Says whether the renderer is free."""
        if not self.error:
            with self._guarded():
                self._collect(viewer)
        show()
        return not self._flight

    def needs_redraw(self, pictures: Pictures) -> bool:
        # A picture that is on its way brings the new state with it.
        waiting = self._flight is not None and self._flight[2].stage < Stage.REFINED
        return (self.state(pictures) != pictures.said and not waiting) or bool(self.live.edits)

    def close(self) -> None:
        self._flight = None
        self.client.stop()
        self.indirect.close()
        self.live.environments.close()

    def _wanted(self) -> list[tuple[Pictures, Order]]:
        refine = self.indirect.settled and sample_count(self.live.settings) > 1
        orders = ((viewer, viewer.wanted(self.revision, self.indirect.revision, refine)) for viewer in self.viewers)
        return [(viewer, order) for viewer, order in orders if order]

    def _send(self, viewer: Pictures, order: Order) -> None:
        if order.stage > Stage.COARSE and not viewer.rested():
            return
        camera, settings = order.framing.camera_and_settings(self.live.settings, order.coarseness)
        if order.stage != Stage.REFINED:
            settings = replace(settings, samples=1)
        if settings.indirect == "auto" and not (order.stage == Stage.REFINED and is_traced(settings)):
            # What Auto would bake comes with the scene.
            settings = replace(settings, indirect="baked")
        coarse = order.stage == Stage.COARSE
        command = Render(camera, for_display=True, draft=order.coarseness > 1, follows=coarse, shared=True)
        for other in self.viewers:
            other.pixels = None if other.pixels is None else other.pixels.copy()
        exchange = self.client.exchange(self.indirect.lit(), settings, command, print)
        self._flight, self.sent_s = (PendingReply(exchange), viewer, order), time.monotonic()

    def _collect(self, being_drawn: Pictures | None = None) -> None:
        if not self._flight:
            return
        pending, viewer, order = self._flight
        # A coarse picture is always finished, or a long drag would show nothing.
        overtaken = order.stage > Stage.COARSE and not all(other.shows(self.revision) for other in self.viewers)
        with contextlib.suppress(CancelledError):
            if not (reply := pending.poll(cancel=overtaken)):
                return
            viewer.take(order, on_film(reply.pixels, self.live.film), reply.stats)
            if viewer is not being_drawn or order.stage > Stage.COARSE:
                _redraw(viewer.region, sidebar=order.stage > Stage.COARSE)
        self._flight = None

    @contextlib.contextmanager
    def _guarded(self) -> Iterator[None]:
        try:
            yield
        except FootcandleError as error:
            self.error = str(error)
        except Exception:
            self.error = current_internal_error()
        if self.error:
            self.close()


def _redraw(address: int, sidebar: bool = False) -> None:
    """A region may be freed at any time, so it is looked up afresh."""
    for window in bpy.context.window_manager.windows:
        for area in window.screen.areas:
            regions = area.regions if area.type == "VIEW_3D" else ()
            if any(region.as_pointer() == address for region in regions):
                for region in regions:
                    if region.as_pointer() == address or (sidebar and region.type == "UI"):
                        region.tag_redraw()


def _tick() -> float | None:
    for key, session in list(sessions.items()):
        if not session.viewers:
            sessions.pop(key).close()
            continue
        session.step()
        for viewer in filter(session.needs_redraw, session.viewers):
            _redraw(viewer.region, sidebar=True)
    ages_s = [time.monotonic() - session.sent_s for session in sessions.values() if session.busy]
    return min(max(min(ages_s) * _TICK_SHARE, _MIN_TICK_S), _MAX_TICK_S) if ages_s else None


def wake() -> None:
    """The timer runs only while there is work."""
    if sessions and not bpy.app.timers.is_registered(_tick):
        bpy.app.timers.register(_tick, persistent=True)


def read_again(everything: bool = False) -> None:
    """For changes that the depsgraph does not report."""
    for session in sessions.values():
        session.live.edits.scene = True
        session.live.edits.everything |= everything
    wake()


def close_all(*_: Any) -> None:
    while sessions:
        sessions.popitem()[1].close()


def _after_undo(*_: Any) -> None:
    painted = {image.name_full for image in bpy.data.images if image.is_dirty}
    for session in sessions.values():
        session.live.edits.images |= painted
    read_again(everything=True)


HANDLERS = {"load_pre": close_all, "undo_post": _after_undo, "redo_post": _after_undo}


def attach() -> None:
    atexit.register(close_all)


def detach() -> None:
    atexit.unregister(close_all)
    close_all()
    if bpy.app.timers.is_registered(_tick):
        bpy.app.timers.unregister(_tick)
