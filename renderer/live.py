"""Drafts: the first picture after an edit in a viewport, for which speed counts for more than soft shadows."""

from typing import Any

from .passes import lighting
from .passes.shadows.maps import Shadows
from .studio import Studio

# A frame can be stopped only between calls, and a software renderer takes seconds over one that suits a GPU.
_SOFTWARE_LIGHT_PIXELS_A_CALL = 500_000


class _DraftShadows(Shadows):
    """A penumbra takes most of a frame's time. A draft reads the same cached maps, with one tap."""

    draft = False

    def plan(self, *arguments: Any) -> None:
        super().plan(*arguments)
        self.defines = tuple(name for name in self.defines if not (self.draft and name == "SOFT_SHADOWS"))


class LiveStudio(Studio):
    def __init__(self) -> None:
        super().__init__()
        renderer = self.renderer
        self._shadows = _DraftShadows(renderer.device, renderer._drawing)
        renderer.shadows = renderer._lighting._shadows = self._shadows

    def set_draft(self, draft: bool) -> None:
        """Only a viewport asks for drafts, and an edit must be able to stop its other frames quickly."""
        self._shadows.draft = draft
        if draft and "llvmpipe" in self.renderer.device.name:
            lighting._MOST_LIGHT_PIXELS_A_CALL = _SOFTWARE_LIGHT_PIXELS_A_CALL
