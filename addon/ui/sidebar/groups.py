"""Named groups of lamps, with a dimmer and a tint that set the lamps' own values, so every engine follows."""

import collections
import contextlib
import uuid
from typing import Any

import bpy

from ...capture.groups import WHITE, full_color, full_watts, scene_lamp_objects, takes_power, tinted
from ...capture.power import Power
from ...capture.quiet import unwatched
from ...properties.declared import ours, property_group
from ...properties.states import BY_STATE, groups_of, unique_name
from ..layout import SidebarPanel
from .lamps import FOOTCANDLE_OT_select_lamps, draw_solo_and_mute, lamp_objects, selected_lamps


def _lamps(group: Any) -> set[Any]:
    lamps = (obj.data for obj in scene_lamp_objects(group.id_data))
    return {lamp for lamp in lamps if ours(lamp).group == group.name and not lamp.library}


def _dim(lamp: Any, old: float, new: float) -> None:
    if takes_power(lamp):
        full = ours(lamp).undimmed_watts = full_watts(lamp, old)
        lamp.energy = full * new
        lamp.update_tag()


def _tint(lamp: Any, old: Any, new: Any) -> None:
    if takes_power(lamp):
        ours(lamp).untinted_color = full_color(lamp, old)
        lamp.color = tinted(ours(lamp).untinted_color, new)
        # A tint takes light away, so the watts must not rise to keep the lumens that were typed.
        if ours(lamp).held_quantity:
            Power(lamp).hold()


def _mixing(group: Any) -> contextlib.AbstractContextManager:
    """A layer's dimmer and tint outdate no bake."""
    return unwatched() if group.is_layer else contextlib.nullcontext()


def _set_dimmer(group: Any, dimmer: float) -> None:
    with _mixing(group):
        for lamp in _lamps(group):
            _dim(lamp, group.level, dimmer)
        group.level = dimmer


def _set_tint(group: Any, tint: Any) -> None:
    with _mixing(group):
        for lamp in _lamps(group):
            _tint(lamp, group.stored_tint, tint)
        group.stored_tint = tint


def _layer_toggled(group: Any, _context: Any) -> None:
    group.uid = group.uid or uuid.uuid4().hex[:12]
    for lamp in _lamps(group):
        lamp.update_tag()


def _rename(group: Any, wanted: str) -> None:
    name = unique_name(wanted, "Group", (other.name for other in groups_of(group.id_data) if other != group))
    for lamp in _lamps(group) if group.name else ():
        ours(lamp).group = name
        lamp.update_tag()
    group.name = name


def _assign(scene: Any, lamp: Any, name: str) -> None:
    """A lamp keeps its power, unless it would be left at a zero that no dimmer undoes. It takes the group's tint."""
    old, new = (groups_of(scene).get(key) for key in (ours(lamp).group, name))
    if old and old != new and not old.level:
        _dim(lamp, 0, 1)
    tints = [tuple(group.stored_tint) if group else WHITE for group in (old, new)]
    if tints[0] != tints[1]:
        _tint(lamp, *tints)
    ours(lamp).group = name
    lamp.update_tag()


FootcandleGroup = property_group(
    "FootcandleGroup",
    {
        "title": bpy.props.StringProperty(
            name="Name", description="The group's name", get=lambda group: group.name, set=_rename, options=set()
        ),
        "level": bpy.props.FloatProperty(default=1, options={"HIDDEN"}),
        "dimmer": bpy.props.FloatProperty(
            name="Dimmer",
            description="Scales the power of all its lamps, except those that are linked or animated",
            default=1,
            min=0,
            max=1000,
            soft_max=1,
            subtype="FACTOR",
            get=lambda group: group.level,
            set=_set_dimmer,
            options=set(),
        ),
        "stored_tint": bpy.props.FloatVectorProperty(default=WHITE, options={"HIDDEN"}),
        "tint": bpy.props.FloatVectorProperty(
            name="Tint",
            description="Filters the colour of all its lamps, as a gel does",
            default=WHITE,
            min=0,
            max=1000,
            soft_max=1,
            subtype="COLOR",
            get=lambda group: group.stored_tint[:],
            set=_set_tint,
            options=set(),
        ),
        "is_layer": bpy.props.BoolProperty(
            name="Bake as Layer",
            description="Bake this group's light separately, so that it can be dimmed and tinted without baking again",
            update=_layer_toggled,
            options=set(),
        ),
        "uid": bpy.props.StringProperty(description="What bakes know its layer by", options={"HIDDEN"}),
        **BY_STATE,
    },
)


class FOOTCANDLE_OT_light_group(bpy.types.Operator):
    """Change the scene's light groups"""

    bl_idname = "footcandle.light_group"
    bl_label = "Light Group"
    bl_options = {"UNDO", "INTERNAL"}
    _ACTIONS = [
        ("ADD", "New Group", "Make a group of the selected lamps"),
        ("ASSIGN", "Assign", "Put the selected lamps in this group"),
        ("LEAVE", "Ungroup", "Take the selected lamps out of their groups"),
        ("REMOVE", "Remove", "Remove the group. Its lamps stay"),
    ]
    __annotations__ = {
        "action": bpy.props.EnumProperty(name="Action", description="What to do", items=_ACTIONS),
        "group": bpy.props.StringProperty(name="Group", description="The group's name", options={"SKIP_SAVE"}),
    }

    @classmethod
    def description(cls, _context: Any, properties: Any) -> str:
        return next(text for key, _, text in cls._ACTIONS if key == properties.action)

    @classmethod
    def poll(cls, context: Any) -> bool:
        return context.scene.library is None

    def execute(self: Any, context: Any) -> set[Any]:
        groups, name = context.scene.footcandle_groups, self.group
        lamps = {lamp for lamp in selected_lamps(context) if not lamp.library}
        if self.action == "ADD":
            (group := groups.add()).title = name
            name = group.name
        elif self.action != "LEAVE" and name not in groups:
            self.report({"ERROR"}, f"There is no light group '{name}'")
            return {"CANCELLED"}
        for lamp in _lamps(groups[name]) if self.action == "REMOVE" else lamps:
            _assign(context.scene, lamp, name if self.action in ("ADD", "ASSIGN") else "")
        if self.action == "REMOVE":
            groups.remove(groups.find(name))
        return {"FINISHED"}


def _button(layout: Any, action: str, group: str = "", **look: Any) -> None:
    button = layout.operator(FOOTCANDLE_OT_light_group.bl_idname, **look)
    button.action, button.group = action, group


class FOOTCANDLE_PT_groups(SidebarPanel):
    bl_label = "Groups"
    bl_parent_id = "FOOTCANDLE_PT_mixer"

    def draw(self, context: Any) -> None:
        by_group = collections.defaultdict(list)
        for obj in lamp_objects(context.scene) if groups_of(context.scene) else ():
            by_group[ours(obj.data).group].append(obj)
        for group in groups_of(context.scene):
            members, column = by_group[group.name], self.layout.column(align=True)
            row = column.row(align=True)
            row.operator(FOOTCANDLE_OT_select_lamps.bl_idname, text="", icon="RESTRICT_SELECT_OFF").group = group.name
            row.prop(group, "title", text="")
            draw_solo_and_mute(row, members, group=group.name)
            row = column.row(align=True)
            row.prop(group, "dimmer", text=f"{len(members)} lamp{'s' * (len(members) != 1)}")
            swatch = row.row(align=True)
            swatch.ui_units_x = 1.5
            swatch.prop(group, "tint", text="")
            row.prop(group, "is_layer", text="", icon="RENDERLAYERS")
            _button(row, "ASSIGN", group.name, text="", icon="ADD")
            _button(row, "REMOVE", group.name, text="", icon="X")
        row = self.layout.row(align=True)
        _button(row, "ADD", text="New Group")
        _button(row, "LEAVE", text="Ungroup")


CLASSES = (FootcandleGroup, FOOTCANDLE_OT_light_group, FOOTCANDLE_PT_groups)


def attach() -> None:
    scene: Any = bpy.types.Scene
    scene.footcandle_groups = bpy.props.CollectionProperty(type=FootcandleGroup)


def detach() -> None:
    delattr(bpy.types.Scene, "footcandle_groups")
