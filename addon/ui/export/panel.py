"""The Export Target panel."""

import tempfile
from pathlib import Path
from typing import Any

import bpy

from ....renderer.core.errors import FootcandleError
from ....renderer.formats.engines import PROFILES
from ...export.report import forget_reports, in_words, last_report
from ...export.scene import export_options, export_scene
from ...properties.declared import ours
from ..layout import PropertiesPanel, draw_facts, draw_wrapped, split_column


def draw_options(layout: bpy.types.UILayout, scene: bpy.types.Scene) -> None:
    layout.use_property_split, layout.use_property_decorate = True, False
    group = ours(scene)
    layout.prop(group, "target")
    for name, applies in (
        ("compression", group.target in ("generic", "threejs")),
        ("size_budget_mb", export_options(scene).is_for_the_web(group.target)),
        ("texture_budget_mb", True),
        ("decals_as_meshes", True),
    ):
        row = layout.row()
        row.active = applies
        # With its unit, that label is cut off at the usual width.
        row.prop(group, name, text="Texture Budget" if name == "texture_budget_mb" else None)


class FOOTCANDLE_OT_check_export(bpy.types.Operator):
    """List what the target cannot draw and the size of the download, without keeping any files"""

    bl_idname = "footcandle.check_export"
    bl_label = "Check Export"

    def execute(self, context: bpy.types.Context) -> set[Any]:
        try:
            with tempfile.TemporaryDirectory() as folder:
                export_scene(context, Path(folder, "scene.glb"))
        except FootcandleError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        return {"FINISHED"}


class FOOTCANDLE_PT_target(PropertiesPanel):
    bl_label = "Export Target"

    def draw(self, context: Any) -> None:
        group, column = ours(context.scene), split_column(self)
        draw_options(column, context.scene)
        column.prop(group, "preview_target")
        budget = PROFILES[group.target].shadow_budget if group.shadow_budget == "none" else group.shadow_budget
        draw_facts(self.layout, [("Shadow Budget", bpy.types.UILayout.enum_item_name(group, "shadow_budget", budget))])
        self.layout.operator(FOOTCANDLE_OT_check_export.bl_idname)
        row = self.layout.row(align=True)
        row.operator("footcandle.export", text="Export...", icon="EXPORT")
        row.operator("footcandle.view_export", icon="URL")
        if report := last_report(context.scene):
            box = self.layout.box()
            budget = f" of {in_words(1e6 * report.budget_mb)}" if report.budget_mb else ""
            draw_wrapped(box, f"The last export was {report.size}{budget}", "ERROR" if report.excess() else "INFO")
            for name, size_bytes in report.largest:
                row = box.split(factor=0.75)
                row.label(text=name, icon="BLANK1")
                row.label(text=in_words(size_bytes))
            if report.lost or not report.approximations:
                draw_wrapped(box, f"Lost in {report.engine}:" if report.lost else "Nothing was lost", "BLANK1")
            for what in report.lost:
                draw_wrapped(box, what[0].upper() + what[1:], "X")
            for text in report.approximations:
                draw_wrapped(box, text, "MATERIAL")


CLASSES = (FOOTCANDLE_OT_check_export, FOOTCANDLE_PT_target)
HANDLERS = {"load_post": forget_reports}
