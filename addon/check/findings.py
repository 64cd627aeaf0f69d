"""What the scene check looks for. Fixes hold only names, because the things may be gone when one is chosen."""

import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, Literal, NamedTuple

import bpy
import numpy as np

from ...renderer.core.diagnostics import Diagnostic
from ...renderer.core.errors import FootcandleError
from ...renderer.figures.luminaire import amount
from ...renderer.formats.bakes.review import Status
from ...renderer.photometry.units import metered_ev100
from ...renderer.protocol.messages import Reply
from ...renderer.scene.bake_orders import AUTOMATIC
from ...renderer.scene.budget import has_budget, slots_for
from ...renderer.scene.scene import Scene
from ...renderer.scene.settings import Settings
from ..bakes.baking import Baking
from ..bakes.lowering import ask_for_lowering, has_graphs
from ..capture.cameras import active_camera
from ..capture.context import Capture
from ..capture.sync import SceneSync
from ..client.client import Client, Exchange
from ..properties.declared import ours
from .metering import ask_for_metering

Kind = Literal["export", "bake", "shadow", "file", "scale", "exposure"]

_EXPOSURE_SLACK_STOPS = 2.5
# Of the whole scene, and of its typical object.
_MIN_SIZE_M, _MAX_TYPICAL_SIZE_M = 0.05, 150.0
_operators: Any = bpy.ops


class Fix(NamedTuple):
    label: str
    description: str
    # It is given the context, and may return what an operator does.
    apply: Callable[[Any], Any]


class Finding(NamedTuple):
    kind: Kind
    # An error means that the picture or the export is wrong. A warning may be what the author wants.
    severity: Literal["error", "warning"]
    message: str
    fixes: tuple[Fix, ...] = ()


def named(blocks: Any, name_full: str) -> Any:
    if (block := next((block for block in blocks if block.name_full == name_full), None)) is None:
        raise FootcandleError(f"'{name_full}' is gone. Check the scene again.")
    return block


def _setting(label: str, description: str, owner: Callable[[Any], Any], **values: Any) -> Fix:
    def apply(context: Any) -> None:
        if (target := owner(context)).id_data.library:
            raise FootcandleError(f"'{target.id_data.name}' is linked. Fix it in its own file.")
        for name, value in values.items():
            setattr(target, name, value)

    return Fix(label, description, apply)


def _missing_files() -> dict[str, Finding]:
    """By the path as Blender has it."""
    images = (i for i in bpy.data.images if i.source == "FILE" and i.users > i.use_fake_user and not i.packed_file)
    blocks: list[Any] = [*images, *(library for library in bpy.data.libraries if not library.packed_file)]
    fix = Fix(
        "Find Files",
        "Choose a folder to search for all missing files",
        lambda _: _operators.file.find_missing_files("INVOKE_DEFAULT"),
    )
    return {
        block.filepath: Finding("file", "error", f"'{block.name}' is missing: {block.filepath}", (fix,))
        for block in blocks
        if not Path(bpy.path.abspath(block.filepath, library=block.library)).is_file()
    }


def _losses(capture: Capture, missing: dict[str, Finding]) -> Iterator[Finding]:
    for message in capture.messages:
        if message.code != "unreadable_file":
            yield Finding("export", "warning", message.text)
        elif message.subject not in missing:
            yield Finding("file", "error", message.text)


def _stale_bakes(source: bpy.types.Scene, scene: Scene, settings: Settings) -> Iterator[Finding]:
    fix = Fix("Bake", "Bake all that is stale", lambda _: _operators.footcandle.bake("INVOKE_DEFAULT"))
    try:
        baking = Baking(source, scene, settings)
    except FootcandleError as error:
        clear = Fix("Clear", "Take the bakes out of the file", lambda _: _operators.footcandle.clear_bakes())
        yield Finding("bake", "error", str(error), (clear,))
        return
    for key in baking.lacking if settings.indirect != "off" else ():
        name, severity = baking.review.name(key), "error" if settings.indirect == "baked" else "warning"
        if baking.review.status[key] == Status.STALE:
            yield Finding("bake", severity, f"The bake of {name} is stale.", (fix,))  # type: ignore[arg-type]
        elif (
            baking.review.status[key] == Status.MISSING
            and key != AUTOMATIC
            and (settings.indirect == "baked" or key not in scene.volumes | scene.probes)
        ):
            yield Finding("bake", "warning", f"There is no bake of {name}.", (fix,))


def _shadow_fixes(name: str, shadow_mode: str) -> tuple[Fix, ...]:
    def lamp(_: Any) -> Any:
        return ours(named(bpy.data.objects, name).data)

    keep = _setting("Keep It", "Put it before the lamps that compete. Another may lose out", lamp, shadow_mode="always")
    return *[keep] * (shadow_mode == "auto"), _setting("Give It Up", "Never cast a shadow", lamp, shadow_mode="never")


def _demoted(capture: Capture, scene: Scene, settings: Settings) -> Iterator[Finding]:
    for slot in slots_for(scene, active_camera(capture), settings) if has_budget(settings) else ():
        if slot.reason:
            light = scene.lights[slot.id]
            fixes = _shadow_fixes(slot.name, light.shadow.shadow_mode) if slot.lit and not light.of_world else ()
            yield Finding(
                "shadow", "warning", f"'{slot.name}' {'loses its shadow:' if slot.lit else 'is'} {slot.reason}.", fixes
            )


def _wrong_scale(capture: Capture, scene: Scene) -> Iterator[Finding]:
    sides = {
        key: max((np.ptp(p.positions, axis=0).max() for p in m.primitives), default=0)
        for key, m in scene.meshes.items()
    }
    sizes_m = [
        sides[item.mesh] * np.linalg.norm(item.matrices[0, :3, :3], axis=0).max()
        for item in scene.instances.values()
        if len(item.matrices) and sides[item.mesh]
    ]
    if not sizes_m:
        return
    typical_m, whole_m = float(np.quantile(sizes_m, 0.5, method="lower")), 2 * float(scene.bounds()[1].max())
    if typical_m > _MAX_TYPICAL_SIZE_M:
        factor, message = 0.01 if typical_m < 2000 else 0.001, f"A typical object is {amount(typical_m)} m across."
    elif 0 < whole_m < _MIN_SIZE_M:
        factor, message = 100 if whole_m > 0.005 else 1000, f"The whole scene is {amount(whole_m)} m across."
    else:
        return
    scale = capture.metres_per_unit * factor
    fix = _setting(
        f"Set Unit Scale to {scale:g}",
        "Change what a Blender unit stands for. No object is moved or scaled",
        lambda context: context.scene.unit_settings,
        system="METRIC",
        scale_length=scale,
    )
    yield Finding("scale", "warning", f"{message} Lumens and exports depend on real sizes.", (fix,))


def _wrong_exposure(pixels: np.ndarray, ev100: float) -> Iterator[Finding]:
    if not pixels[..., :3].any():
        yield Finding("exposure", "warning", "The camera sees no light.")
    elif math.fabs(stops := (metered := metered_ev100(pixels)) - ev100) > _EXPOSURE_SLACK_STOPS:
        fix = _setting(f"Set EV100 {metered:.1f}", "Use the metered exposure", lambda c: ours(c.scene), ev100=metered)
        message = f"The picture is {abs(stops):.1f} stops too {'bright' if stops > 0 else 'dark'}."
        yield Finding("exposure", "warning", message, (fix,))


def check(capture: Capture, client: Client, found: list[Finding]) -> Exchange:
    """Reads the scene at once. `found` is complete when the exchange, which meters the picture, has ended."""
    missing, metering, lowering = _missing_files(), None, None
    found += missing.values()

    def note_loss(message: Diagnostic) -> None:
        found.append(Finding("export", "warning", message.text))

    try:
        scene, settings = SceneSync.read(capture)
        found += [*_losses(capture, missing), *_stale_bakes(capture.scene.original, scene, settings)]
        found += _wrong_scale(capture, scene)
        found += _demoted(capture, scene, settings)
        if has_graphs(scene):
            lowering = ask_for_lowering(scene, settings, client, note_loss, measure_only=True)
        metering = ask_for_metering(capture, scene, client, lambda _: None)
    except FootcandleError as error:
        found += [Finding("export", "error", str(error))] * all(str(error) != other.message for other in found)

    def finish(ev100: float) -> Exchange:
        try:
            if lowering:
                yield from lowering
            if metering:
                found.extend(_wrong_exposure((yield from metering).pixels, ev100))
        except FootcandleError as error:
            found.append(Finding("exposure", "warning", f"The exposure could not be metered. {error}"))
        found.sort(key=lambda finding: finding.severity)
        return Reply()

    return finish(ours(capture.scene).ev100)
