"""The author's choices for an export that change no picture."""

from typing import Annotated, Literal

from msgspec import Struct

from ..scene.declarations import about
from ..scene.settings import Target


class ExportOptions(Struct, frozen=True):
    decals_as_meshes: Annotated[
        bool, about("Decals as Meshes", "Export decals as meshes cut from their receivers, which any engine draws")
    ] = False
    compression: Annotated[
        Literal["auto", "on", "off"],
        about(
            "Compression",
            "Compress geometry, textures and bakes. Auto does so for three.js. "
            "Exports for Godot and rayrai are never compressed",
        ),
    ] = "auto"
    size_budget_mb: Annotated[
        float,
        about("Size Budget", "Warn if an export for the web is larger than this. 0 sets no limit", ge=0, le=1e6),
    ] = 20.0

    def compresses(self, target: Target) -> bool:
        return target in {"auto": ("threejs",), "on": ("threejs", "generic"), "off": ()}[self.compression]

    def is_for_the_web(self, target: Target) -> bool:
        return target == "threejs" or self.compresses(target)
