"""Drafts: the first picture after an edit in a viewport, for which speed counts for more than soft shadows."""

from typing import Any

from .passes.shadows.maps import Shadows
from .studio import Studio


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
        self.shadows = _DraftShadows(renderer.device, renderer._drawing)
        renderer.shadows = renderer._lighting._shadows = self.shadows
