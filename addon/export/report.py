"""What the target loses of an export, and how large that is."""

from collections import Counter
from pathlib import Path
from typing import Any, NamedTuple

import bpy

from ...renderer.core.diagnostics import Diagnostic
from ...renderer.formats.engines import PROFILES
from ...renderer.formats.sidecar import Sidecar
from ...renderer.formats.targets import losses
from ...renderer.scene.scene import Scene
from ..properties.declared import ours

_LISTED_ITEMS = 5


def in_words(size_bytes: float) -> str:
    return f"{max(size_bytes / 1e3, 1):.0f} kB" if size_bytes < 1e6 else f"{size_bytes / 1e6:.1f} MB"


class Report(NamedTuple):
    engine: str
    lost: list[str]
    size_bytes: int
    # The names and sizes of the largest items, and the budget that it was held against, if not 0.
    largest: list[tuple[str, int]]
    budget_mb: float
    # Sentences about the materials that glTF only comes near to.
    approximations: list[str]

    @property
    def size(self) -> str:
        return in_words(self.size_bytes)

    def losses(self) -> list[str]:
        return [f"Lost in {self.engine}: {what}." for what in self.lost]

    def excess(self) -> list[str]:
        if not self.budget_mb or self.size_bytes <= 1e6 * self.budget_mb:
            return []
        items = "; ".join(f"{name}, {in_words(size)}" for name, size in self.largest)
        return [
            f"The export is {self.size}, over its budget of {in_words(1e6 * self.budget_mb)}. The largest: {items}."
        ]


# By a scene's name and target. They are not saved, because an export leaves the .blend as it is.
_reports: dict[tuple[str, str], Report] = {}


def _over_budget(names: list[str]) -> str:
    listed = ", ".join(names[:_LISTED_ITEMS]) + " and others" * (len(names) > _LISTED_ITEMS)
    return f"{len(names)} lamp(s) over the shadow budget ({listed})"


def make_report(
    source: bpy.types.Scene,
    scene: Scene,
    sidecar: Sidecar,
    folder: Path,
    sizes: Counter[str],
    budget_mb: float,
    notes: list[Diagnostic],
) -> Report:
    """Of the export that is alone in `folder`."""
    lost, slots = losses(scene, sidecar.settings), sidecar.shadow_slots
    if unlit := [slot.name for slot in slots if not slot.lit]:
        lost.append(_over_budget(unlit))
    if demoted := [slot.name for slot in slots if slot.lit and slot.reason]:
        lost.append(f"the live shadows of {_over_budget(demoted)}")
    size_bytes = sum(path.stat().st_size for path in folder.rglob("*") if path.is_file())
    approximations = [note.text for note in notes if note.code == "simplified_material"]
    report = Report(
        PROFILES[sidecar.settings.target].name,
        lost,
        size_bytes,
        sizes.most_common(_LISTED_ITEMS),
        budget_mb,
        approximations,
    )
    _reports[source.name_full, sidecar.settings.target] = report
    return report


def last_report(source: bpy.types.Scene) -> Report | None:
    return _reports.get((source.name_full, ours(source).target))


def forget_reports(*_: Any) -> None:
    _reports.clear()
