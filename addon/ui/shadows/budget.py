"""The Shadow Budget panel: every light, what it gets, and why."""

import math
import time
from collections.abc import Iterator
from typing import Any

import bpy

from ....renderer.core.errors import FootcandleError
from ....renderer.formats.engines import PROFILES
from ....renderer.scene.budget import BUDGETS, Slot, allocate, budget_cameras, has_budget, score_lights
from ...capture.cameras import active_camera
from ...capture.settings import capture_settings
from ...capture.sync import SceneSync
from ...properties.declared import attach_group, detach_group, ours, property_group
from ..layout import PropertiesPanel, draw_wrapped, redraw_all, split_column

_MAX_RANKED_AT_ONCE, _PAUSE_S, _STEP_S = 8, 0.5, 0.004


class _Report:
    """Made when the panel is drawn, and kept until something changes."""

    slots: list[Slot] = []
    owners: list[str] = []
    budgeted = False
    made_for: Any = None
    asked_for: Any = None
    error = ""
    edited_s = 0.0
    # The ranking that is under way.
    steps: Iterator[None] | None = None


def current_slots(context: Any) -> list[Slot]:
    """What F12 would give each light at this frame, whatever the viewport hides. A window serves as `context` too."""
    if _Report.made_for != (context.scene.name_full, context.view_layer.name):
        for _ in _ranking(context):
            pass
    return _Report.slots


def _ranking(context: Any) -> Iterator[None]:
    made_for = context.scene.name_full, context.view_layer.name
    playing = context.screen and context.screen.is_animation_playing
    capture = SceneSync().capture(context.view_layer.depsgraph)
    camera, settings = active_camera(capture), capture_settings(capture)
    scene = yield from SceneSync.read_lamps_in_steps(capture, context.view_layer)
    yield
    scores = score_lights(scene, budget_cameras(scene, camera, settings), settings)
    yield
    # During playback a light keeps its place until another is clearly better, so that the list does not flicker.
    incumbents = {slot.id for slot in _Report.slots if slot.casts and playing}
    _Report.slots, _Report.budgeted = allocate(scene, settings, scores, incumbents), has_budget(settings)
    _Report.owners, _Report.made_for = [scene.lights[slot.id].lineage[-1] for slot in _Report.slots], made_for


def _outdate(*_: Any) -> None:
    _Report.made_for, _Report.edited_s = None, time.monotonic()


def _forget(*_: Any) -> None:
    """The things that a ranking was reading may be gone."""
    _outdate()
    _Report.steps = None


def slots_to_show(context: Any) -> list[Slot]:
    """Ranking many lights takes too long for a redraw. A timer does it in steps; till then the last list shows."""
    if max(len(_Report.slots), len(bpy.data.lights)) <= _MAX_RANKED_AT_ONCE:
        return current_slots(context)
    if _Report.asked_for != (asked_for := (context.scene.name_full, context.view_layer.name)):
        _Report.asked_for, _Report.steps = asked_for, None
    if _Report.made_for != _Report.asked_for and not bpy.app.timers.is_registered(_rank_in_a_pause):
        bpy.app.timers.register(_rank_in_a_pause, first_interval=_PAUSE_S * bool(_Report.slots))
    if _Report.error:
        raise FootcandleError(_Report.error)
    return _Report.slots


def _rank_in_a_pause() -> float | None:
    windows = bpy.context.window_manager.windows
    window = next((own for own in windows if (own.scene.name_full, own.view_layer.name) == _Report.asked_for), None)
    if window is None:
        _Report.steps = None
        return None
    window.view_layer.update()
    if (wait_s := _Report.edited_s + _PAUSE_S - time.monotonic()) > 0 and not window.screen.is_animation_playing:
        _Report.steps = None
        return wait_s
    steps, _Report.steps, end_s = _Report.steps or _ranking(window), None, time.monotonic() + _STEP_S
    try:
        for _ in steps:
            if time.monotonic() > end_s:
                _Report.steps = steps
                return 0.0
        _Report.error = ""
    except ReferenceError:
        # A lamp was deleted just as the frame changed.
        return 0.0
    except FootcandleError as error:
        _Report.error, _Report.made_for = str(error), _Report.asked_for
    redraw_all()
    return None


def _active_row(_group: Any) -> int:
    active = bpy.context.view_layer.objects.active
    return _Report.owners.index(active.name_full) if active and active.name_full in _Report.owners else -1


def _select_row(_group: Any, row: int) -> None:
    objects = bpy.context.view_layer.objects
    if not 0 <= row < len(_Report.owners) or bpy.context.mode != "OBJECT":
        return
    for obj in objects:
        obj.select_set(chosen := obj.name_full == _Report.owners[row])
        if chosen:
            objects.active = obj


FootcandleRow = property_group("FootcandleRow", {})
FootcandleWindow = property_group(
    "FootcandleWindow",
    {
        "budget_rows": bpy.props.CollectionProperty(type=FootcandleRow),
        "budget_row": bpy.props.IntProperty(
            name="Light", description="Click to select it", get=_active_row, set=_select_row
        ),
    },
)


class FOOTCANDLE_UL_budget(bpy.types.UIList):
    # Blender counts these arguments.
    def draw_item(  # type: ignore[override]
        self, _context: Any, layout: Any, _data: Any, _item: Any, _icon: Any, _active: Any, _name: Any, index: int
    ) -> None:
        slot = _Report.slots[index]
        row = layout.split(factor=0.42, align=True)
        icon = "ERROR" if slot.reason else "OUTLINER_OB_LIGHT" if slot.casts else "LIGHT"
        row.label(text=f"{slot.rank}  {slot.name}", icon=icon, translate=False)
        row.label(text=slot.reason or ", ".join(filter(None, slot.in_words())))


class FOOTCANDLE_PT_budget(PropertiesPanel):
    bl_label = "Shadow Budget"

    def draw(self, context: Any) -> None:
        split_column(self).prop(ours(context.scene), "shadow_budget")
        try:
            slots = slots_to_show(context)
        except FootcandleError as error:
            draw_wrapped(self.layout, str(error))
            return
        group = ours(context.window_manager)
        if [row.name for row in group.budget_rows] != [slot.name for slot in slots]:
            group.budget_rows.clear()
            for slot in slots:
                group.budget_rows.add().name = slot.name
        self.layout.template_list("FOOTCANDLE_UL_budget", "", group, "budget_rows", group, "budget_row", rows=6)
        if 0 <= (row := group.budget_row) < len(slots) and slots[row].reason:
            draw_wrapped(self.layout, f"{slots[row].name}: {slots[row].reason}", "ERROR")
        casting, demoted = sum(slot.casts for slot in slots), sum(bool(slot.reason) for slot in slots)
        memory = f"{'up to ' * (not _Report.budgeted)}{sum(slot.memory_mb for slot in slots):,.0f} MB"
        self.layout.label(text=f"{casting} cast, {demoted} demoted, {memory}")


class FOOTCANDLE_PT_budget_limits(PropertiesPanel):
    bl_label = "Limits"
    bl_parent_id = "FOOTCANDLE_PT_budget"
    bl_options = {"DEFAULT_CLOSED"}

    def draw(self, context: Any) -> None:
        group, column = ours(context.scene), split_column(self)
        preset = BUDGETS[PROFILES[group.target].shadow_budget if group.shadow_budget == "none" else group.shadow_budget]
        caps = {
            "max_shadowed_lights": preset.shadowed_lights,
            "max_2d_maps": preset.maps_2d,
            "max_cube_maps": preset.cube_maps,
            "max_lights": preset.lights,
            "max_shadow_memory_mb": preset.memory_mb,
        }
        for name, cap in caps.items():
            row = column.row()
            row.prop(group, name)
            if getattr(group, name) < 0:
                row.label(text="= no limit" if cap == math.inf else f"= {cap:g}")
        self.draw_fields(context, ("budget_cameras", "light_threshold"))


class FOOTCANDLE_PT_budget_resolution(PropertiesPanel):
    bl_label = "Resolution Scale"
    bl_parent_id = "FOOTCANDLE_PT_budget"
    bl_options = {"DEFAULT_CLOSED"}
    fields = ("sun_shadow_scale", "spot_shadow_scale", "cube_shadow_scale")


CLASSES = (
    FootcandleRow,
    FootcandleWindow,
    FOOTCANDLE_UL_budget,
    FOOTCANDLE_PT_budget,
    FOOTCANDLE_PT_budget_limits,
    FOOTCANDLE_PT_budget_resolution,
)
HANDLERS = dict.fromkeys(("depsgraph_update_post", "load_post", "undo_post", "redo_post"), _forget)
# Playback would otherwise never let a ranking end.
HANDLERS["frame_change_post"] = _outdate


def attach() -> None:
    attach_group(bpy.types.WindowManager, FootcandleWindow)


def detach() -> None:
    _forget()
    if bpy.app.timers.is_registered(_rank_in_a_pause):
        bpy.app.timers.unregister(_rank_in_a_pause)
    detach_group(bpy.types.WindowManager)
