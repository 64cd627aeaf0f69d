"""Drafts for a viewport while the power or the colour of some lamps is dragged. They need no drawing.

Light adds up, so a picture is what those lamps give plus all the rest. The first edit is drawn as usual. The second
draws that picture again with the lamps muted, which parts the two. From then on, their part is only scaled.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ..formats.encoding import encode
from ..gpu.readback import read_now
from ..passes.bloom import with_bloom
from ..passes.frame import Renderer
from ..passes.style import has_cel_look
from ..scene.budget import has_budget
from ..scene.cameras import Camera
from ..scene.lights import Light
from ..scene.scene import TABLES, Changes, Scene
from ..scene.settings import Region, Settings, sample_count

# A lamp was drawn only as far as its light mattered then.
_MAX_GAIN = 16


class _Draft(NamedTuple):
    view: bytes
    lights: dict[str, Light]
    pixels: np.ndarray


def _gain(old: Light, new: Light) -> np.ndarray | None:
    """In red, green and blue, if that is all that differs."""
    before, after = (np.multiply(light.color, light.intensity) for light in (old, new))
    alike = encode(replace(new, intensity=old.intensity, color=old.color, dimming=old.dimming)) == encode(old)
    return after / np.where(before > 0, before, 1) if alike and (after <= _MAX_GAIN * before).all() else None


class Relighting:
    def __init__(self, renderer: Renderer) -> None:
        self._renderer = renderer
        self._draft: _Draft | None = None
        # The lamps that have changed since that was drawn, and what it is without their light and from them alone.
        self._edited: set[str] = set()
        self._parts: tuple[np.ndarray, np.ndarray] | None = None

    def follow(self, changes: Changes) -> None:
        if changes.removed or any(changes.ids(table) for table in TABLES if table != "lights"):
            self._draft, self._edited = None, set()
        elif not self._edited.issuperset(changes.put.lights):
            self._edited, self._parts = self._edited | changes.put.lights.keys(), None

    def serves(self, settings: Settings) -> bool:
        """The picture must be in proportion to each lamp's light. A budget ranks lamps by it, and Auto bakes again."""
        linear = not (has_budget(settings) or has_cel_look(settings) or settings.indirect == "auto")
        is_draft = self._renderer.shadows.draft and settings.view == "lit" and sample_count(settings) == 1
        return linear and is_draft and bool(self._edited)

    def picture(
        self, camera: Camera, settings: Settings, region_px: Region, draw: Callable[[Settings], np.ndarray]
    ) -> np.ndarray:
        """Bloom has a threshold, so it is added afterwards."""
        plain, device = replace(settings, bloom=0.0), self._renderer.device
        pixels = self._relit(encode((camera, plain, region_px)), lambda: draw(plain))
        if not settings.bloom:
            return pixels
        return read_now(with_bloom(device, device.gl.framebuffer([device.texture_with(pixels[::-1])]), settings))[::-1]

    def _relit(self, view: bytes, draw: Callable[[], np.ndarray]) -> np.ndarray:
        draft = self._draft
        if draft and draft.view == view and (gain := self._common_gain(draft)) is not None:
            rest, own = self._parts = self._parts or self._parted(draft, draw)
            return rest + own * np.array([*gain, 1], np.float32)
        pixels = draw()
        self._draft = _Draft(view, dict(self._renderer.scene.lights), pixels.copy())
        self._edited, self._parts = set(), None
        return pixels

    def _common_gain(self, draft: _Draft) -> np.ndarray | None:
        lights, gains = self._renderer.scene.lights, []
        for key in self._edited:
            if key not in draft.lights or (gain := _gain(draft.lights[key], lights[key])) is None:
                return None
            gains.append(gain)
        return gains[0] if np.allclose(gains, gains[0], rtol=1e-4, atol=0) else None

    def _parted(self, draft: _Draft, draw: Callable[[], np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """The lamps go back to their old light for this, so that shadows and reaches are planned as they were."""
        renderer = self._renderer
        old, new = ({key: lights[key] for key in self._edited} for lights in (draft.lights, renderer.scene.lights))
        renderer.update(Changes(Scene(lights=old)))
        renderer.shadows.muted = self._edited
        try:
            rest = draw().copy()
        finally:
            renderer.shadows.muted = set()
            renderer.update(Changes(Scene(lights=new)))
        return rest, draft.pixels - rest
