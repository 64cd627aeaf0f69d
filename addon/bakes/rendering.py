"""Gives a captured frame its bakes: the stored ones, and in an animation those of the anchor frames around it."""

from collections.abc import Callable
from typing import Any, NamedTuple

import bpy
import numpy as np
from msgspec.structs import replace

from ...renderer.formats.bakes import AUTOMATIC, SURFACES, SceneDigests
from ...renderer.photometry.units import REC709_LUMINANCE
from ...renderer.scene.bakes import Bakes, shallow_copy, with_surface_light
from ...renderer.scene.lights import Sun
from ...renderer.scene.scene import Scene
from ...renderer.scene.settings import Settings
from .staleness import Review
from .store import stored_bakes

ANCHOR_FRAMES = 24
# When a frame's lamps differ from the anchors' blend by more than this share, nearer anchors are taken.
_MOST_LAMP_ERROR = 0.2
_MOST_KEPT_FRAMES = 8
# Captures the scene and its settings at a frame; and bakes for a scene what a picture of it would.
Visit = Callable[[int], tuple[Scene, Settings]]
Bake = Callable[[Scene, Settings], Bakes]


class _Frame(NamedTuple):
    scene: Scene
    settings: Settings
    digest: str


def _brightness(frame: _Frame) -> list[dict[str, float]]:
    """Of each source of light, in groups that share a unit."""
    suns: dict[str, float] = {}
    lamps: dict[str, float] = {}
    for key, light in frame.scene.lights.items():
        (suns if isinstance(light.emitter, Sun) else lamps)[key] = light.intensity * float(
            REC709_LUMINANCE @ light.color
        )
    glows = {key: float(REC709_LUMINANCE @ material.emissive) for key, material in frame.scene.materials.items()}
    return [suns, lamps, glows, {"": float(REC709_LUMINANCE @ frame.settings.world_color)}]


def _blend_fits(before: _Frame, now: _Frame, after: _Frame, share: float) -> bool:
    for groups in zip(*map(_brightness, (before, now, after)), strict=True):
        keys = set().union(*groups)
        first, own, last = (np.array([group.get(key, 0.0) for key in keys]) for group in groups)
        blend = first + (last - first) * share
        if np.abs(blend - own).sum() > _MOST_LAMP_ERROR * max(blend.sum(), own.sum()):
            return False
    return True


class FrameBakes:
    """Keeps what it captures and bakes for the rest of a render job, or for one export or measurement."""

    def __init__(self) -> None:
        self._digests = SceneDigests()
        self._frames: dict[tuple[str, int], _Frame] = {}
        self._digests_by_frame: dict[tuple[str, int], str] = {}
        self._baked: dict[tuple[str, int], Bakes] = {}

    def light(
        self,
        depsgraph: bpy.types.Depsgraph,
        scene: Scene,
        settings: Settings,
        say: Callable[[str], None],
        visit: Visit | None = None,
        bake: Bake | None = None,
    ) -> Scene:
        """With no `visit`, a bake is held against this frame, and not the one at which it was made.

        `bake` is given in animations. Without it, the renderer bakes what is missing for this very frame.
        """
        source, layer = depsgraph.scene, depsgraph.view_layer.name
        stored, number = stored_bakes(source), source.frame_current
        anchored = bake is not None and settings.indirect == "auto" and (number - source.frame_start) % ANCHOR_FRAMES
        if settings.indirect == "off" or not (stored.sources or anchored):
            return scene
        now = _Frame(scene, settings, self._digests.of(scene, settings))

        def at(frame: int) -> _Frame:
            if frame == number or visit is None:
                return now
            if (layer, frame) not in self._frames:
                found = visit(frame)
                self._frames = dict(list(self._frames.items())[1 - _MOST_KEPT_FRAMES :])
                self._frames[layer, frame] = _Frame(*found, self._digests.of(*found))
            return self._frames[layer, frame]

        def digest_at(frame: int) -> str:
            if frame != number and (layer, frame) not in self._digests_by_frame:
                self._digests_by_frame[layer, frame] = at(frame).digest
            return now.digest if frame == number else self._digests_by_frame[layer, frame]

        def with_stored(frame: _Frame) -> tuple[Scene, Bakes]:
            review, lit = Review(frame.scene, frame.settings, stored, digest_at), shallow_copy(frame.scene)
            usable = set(review.found) if settings.indirect == "baked" else set(review.current)
            # Automatic grids follow the animation, where the author's hold still as they will in an engine.
            if settings.indirect == "auto" and AUTOMATIC in usable and stored.sources[AUTOMATIC].scene != frame.digest:
                usable.remove(AUTOMATIC)
            for key in review.stale:
                if settings.indirect == "baked":
                    say(f"The bake of {review.name(key)} is stale. Bake again, or set Indirect Light to Auto.")
                elif key == SURFACES:
                    say("The bake of the surfaces is stale, so grids stand in for it. Bake again.")
            (bakes := review.bakes(usable)).put_into(lit)
            return lit, bakes

        lit, bakes = with_stored(now)
        if anchored and bake:
            first, last, share = self._anchors(source, at, now)
            if not at(first).digest == now.digest == at(last).digest:
                for frame in (first, last):
                    if (layer, frame) not in self._baked:
                        self._baked = dict(list(self._baked.items())[1 - _MOST_KEPT_FRAMES :])
                        self._baked[layer, frame] = bake(with_stored(at(frame))[0], at(frame).settings)
                lit = _blended(lit, [self._baked[layer, frame] for frame in (first, last)], share)
        return with_surface_light(lit, bakes.surfaces, settings) if bakes.surfaces else lit

    @staticmethod
    def _anchors(source: Any, at: Callable[[int], _Frame], now: _Frame) -> tuple[int, int, float]:
        number = source.frame_current
        first = number - (number - source.frame_start) % ANCHOR_FRAMES
        last = max(min(first + ANCHOR_FRAMES, source.frame_end), number)
        while not _blend_fits(at(first), now, at(last), share := (number - first) / max(last - first, 1)):
            middle = (first + last) // 2
            first, last = (
                (first, middle) if number < middle else (middle, last) if number > middle else (number, number)
            )
        return first, last, share


def _blended(scene: Scene, anchors: list[Bakes], share: float) -> Scene:
    """Each anchor brings its own set of volumes and probes. What needs no bake is this frame's in both."""
    lit, both = shallow_copy(scene), Bakes()
    lit.volumes = {}
    lit.probes = {key: probe for key, probe in scene.probes.items() if not probe.needs_bake and not probe.automatic}
    for number, (bakes, own_share) in enumerate(zip(anchors, (1 - share, share), strict=True)):
        volumes = bakes.volumes | {key: v for key, v in scene.volumes.items() if not v.needs_bake and not v.automatic}
        probes = {key: probe for key, probe in bakes.probes.items() if key not in lit.probes}
        both.volumes |= {f"{k}|{number}": replace(v, anchor=number, share=own_share) for k, v in volumes.items()}
        both.probes |= {f"{k}|{number}": replace(p, anchor=number, share=own_share) for k, p in probes.items()}
        both.grids, both.reflections = both.grids | bakes.grids, both.reflections | bakes.reflections
    both.put_into(lit)
    return lit
