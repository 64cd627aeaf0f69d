"""Says when a moving camera may go on with the shadows that were planned a few frames ago.

Planning waits for the GPU to say where the surfaces are, and takes most of the host's time. While only the camera
moves, every lamp's maps are kept ready, and the plan serves until the picture has slid a little. No shadow can be
missing meanwhile: what has come into view is only drawn from a coarser map.
"""

import enum

import numpy as np

# Of the picture's width or height, for all but this share of its surfaces.
_MAX_SLIDE, _MAX_STRAYS = 0.12, 0.1
# A near thing may come in front of far ones that hardly slide.
_MAX_FRAMES = 16
_LANDMARKS = 61


class Step(enum.Enum):
    # The plan is made for this frame alone.
    EXACT = enum.auto()
    # It is made for the next few too.
    LASTING = enum.auto()
    REUSED = enum.auto()


class PlanReuse:
    def __init__(self) -> None:
        self.note_plan((), np.eye(4), np.zeros((0, 3)), None)

    def note_plan(
        self, scene: tuple, clip_from_world: np.ndarray, positions: np.ndarray, lasting_for: tuple | None
    ) -> None:
        """`positions` are on the surfaces in view. A plan that lasts comes with its `by_camera`."""
        self._landmarks = positions[np.linspace(0, len(positions), min(len(positions), _LANDMARKS), False).astype(int)]
        self._scene, self._lasting_for, self._age = scene, lasting_for, 0
        self._last_view, self._planned_places = clip_from_world, self._places(clip_from_world)

    def forget(self) -> None:
        self._scene = ()

    def step(self, scene: tuple, clip_from_world: np.ndarray, by_camera: tuple) -> Step:
        """`scene` is all that a plan depends on but the view. `by_camera` is what must never lag behind the view."""
        if scene != self._scene or np.array_equal(clip_from_world, self._last_view):
            return Step.EXACT
        last, self._last_view, self._age = self._last_view, clip_from_world, self._age + 1
        places = self._places(clip_from_world)
        if by_camera == self._lasting_for and self._age < _MAX_FRAMES and _are_near(places, self._planned_places):
            return Step.REUSED
        return Step.LASTING if _are_near(places, self._places(last)) else Step.EXACT

    def _places(self, clip_from_world: np.ndarray) -> np.ndarray:
        clip = self._landmarks @ clip_from_world[:, :3].T + clip_from_world[:, 3]
        return clip[:, :2] / np.maximum(2 * clip[:, 3:], 1e-9)


def _are_near(places: np.ndarray, others: np.ndarray) -> bool:
    return int((np.abs(places - others) > _MAX_SLIDE).any(axis=1).sum()) < _MAX_STRAYS * len(places)
