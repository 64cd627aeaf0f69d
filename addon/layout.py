"""What our panels share."""

import textwrap
from collections.abc import Iterable
from typing import Any

import bpy

from .declared import ours


class PropertiesPanel(bpy.types.Panel):
    """In the Render tab unless a subclass says otherwise. By default it draws those `fields` of its `owner`."""

    bl_space_type = "PROPERTIES"
    bl_region_type = "WINDOW"
    bl_context = "render"
    owner = "scene"
    fields: tuple[str, ...] = ()

    def draw(self, context: Any) -> None:
        self.draw_fields(context, self.fields)

    def draw_fields(self, context: Any, names: Iterable[str]) -> bpy.types.UILayout:
        column = split_column(self, decorate=self.owner != "scene")
        for name in names:
            column.prop(ours(getattr(context, self.owner)), name)
        return column


def split_column(panel: bpy.types.Panel, decorate: bool = False) -> bpy.types.UILayout:
    panel.layout.use_property_split = True
    panel.layout.use_property_decorate = decorate
    return panel.layout.column()


def draw_wrapped(layout: bpy.types.UILayout, text: str, icon: Any = "INFO") -> None:
    """Blender cuts a label that is too long, and never wraps it."""
    context = bpy.context
    column = layout.column(align=True)
    column.alert = icon == "ERROR"
    for number, line in enumerate(
        textwrap.wrap(text, max(int(context.region.width / context.preferences.system.ui_scale - 70) // 6, 12))
    ):
        column.label(text=line, icon="BLANK1" if number else icon)


def draw_facts(layout: bpy.types.UILayout, facts: Iterable[tuple[str, str]]) -> None:
    column = layout.column(align=True)
    for label, text in facts:
        row = column.split(factor=0.4)
        left = row.row()
        left.alignment = "RIGHT"
        left.label(text=label)
        row.label(text=text, translate=False)
