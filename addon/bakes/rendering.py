"""Gives a captured frame its bakes: the stored ones, and in an animation those of the anchor frames around it."""

import collections
from collections.abc import Callable

import bpy

from ...renderer.core.diagnostics import Diagnostic, Say
from ...renderer.formats.bakes.review import Evidence, Review, Status
from ...renderer.scene.bake_orders import SURFACES, bakeables
from ...renderer.scene.bakes import Bakes, shallow_copy, with_surface_light
from ...renderer.scene.mixing import with_layers_added
from ...renderer.scene.scene import Scene
from ...renderer.scene.settings import Settings, needs_automatic_bakes
from ...renderer.session.anchoring import Anchoring, Frame, is_between_anchors
from .store import stored_bakes, was_edited
from .watch import Period, current_period

# Captures the scene and its settings at a frame.
Visit = Callable[[int], tuple[Scene, Settings]]
# Makes the automatic bakes of a scene.
Bake = Callable[[Scene, Settings], Bakes]


class FrameBakes:
    """Keeps what it captures and bakes for the rest of a render job, or for one export or measurement."""

    def __init__(self) -> None:
        self._digests_by_frame: dict[tuple[str, int], str] = {}
        self._periods: dict[str, Period] = {}
        self._by_layer: dict[str, Anchoring] = collections.defaultdict(Anchoring)

    def light(
        self,
        depsgraph: bpy.types.Depsgraph,
        scene: Scene,
        settings: Settings,
        say: Say,
        visit: Visit | None = None,
        bake: Bake | None = None,
    ) -> Scene:
        """With no `visit`, a bake that was made at another frame is trusted until the scene is edited.

        `bake` is given in animations. Without it, the renderer bakes what is missing for this very frame.
        """
        source, layer = depsgraph.scene, depsgraph.view_layer.name
        stored, number = stored_bakes(source), source.frame_current
        frames, anchoring = range(source.frame_start, source.frame_end + 1), self._by_layer[layer]
        anchored = bake is not None and needs_automatic_bakes(settings) and is_between_anchors(number, frames)
        if settings.indirect == "off" or not (stored.sources or anchored):
            return scene
        now, period = (
            anchoring.frame(scene, settings),
            self._periods.setdefault(source.name_full, current_period(source)),
        )

        def at(frame: int) -> Frame:
            return now if frame == number or visit is None else anchoring.visited(frame, visit)

        def digest_at(frame: int) -> str | None:
            if frame != number and visit is None:
                return None
            if frame == number or (layer, frame) not in self._digests_by_frame:
                self._digests_by_frame[layer, frame] = period.digests[layer, frame] = at(frame).digest
            return self._digests_by_frame[layer, frame]

        def with_stored(frame: Frame) -> tuple[Scene, Bakes]:
            evidence = Evidence(number, digest_at, not was_edited(source))
            review = Review(bakeables(frame.scene, frame.settings), frame.settings, stored.sources, evidence)
            for key in review.keys(Status.STALE):
                if settings.indirect == "baked":
                    text = f"The bake of {review.name(key)} is stale. Bake again, or set Indirect Light to Auto."
                    say(Diagnostic("stale_bake", key, text))
                elif key == SURFACES:
                    text = "The lightmaps or vertex light are stale, so they are not used. Bake again."
                    say(Diagnostic("stale_bake", key, text))
            bakes = review.bakes(stored.bakes, review.drawn(settings.indirect, lambda: frame.digest))
            bakes = with_layers_added(bakes, frame.scene.lights)
            bakes.put_into(lit := shallow_copy(frame.scene))
            return lit, bakes

        lit, bakes = with_stored(now)
        if anchored and bake:
            lit = anchoring.light(lit, number, frames, at, lambda then: bake(with_stored(then)[0], then.settings))
        return with_surface_light(lit, bakes.surfaces, settings) if bakes.surfaces else lit
