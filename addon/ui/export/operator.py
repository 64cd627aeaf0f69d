"""File > Export > Footcandle."""

from pathlib import Path
from typing import Any

import bpy
from bpy_extras.io_utils import ExportHelper

from ....renderer.core.errors import FootcandleError
from ...export.report import last_report
from ...export.scene import SUFFIXES, export_scene
from .panel import draw_options


class ExportOperator(bpy.types.Operator, ExportHelper):  # type: ignore[misc]
    """Export the scene as glTF with all its lighting. Whatever is not baked yet is baked first"""

    bl_idname = "footcandle.export"
    bl_label = "Export glTF with Lighting"
    filter_glob: bpy.props.StringProperty(default="*.glb;*.gltf", options={"HIDDEN"})  # type: ignore[valid-type]
    filepath: bpy.props.StringProperty(name="File Path", subtype="FILE_PATH")  # type: ignore[valid-type]

    @property
    def filename_ext(self) -> str:
        typed = Path(self.filepath).suffix
        return typed if typed.lower() in SUFFIXES else ".glb"

    def draw(self, context: bpy.types.Context) -> None:
        draw_options(self.layout, context.scene)

    def execute(self, context: bpy.types.Context) -> set[Any]:
        try:
            messages = export_scene(context, Path(bpy.path.abspath(self.filepath)).absolute())
        except FootcandleError as error:
            self.report({"ERROR"}, str(error))
            return {"CANCELLED"}
        for message in messages:
            self.report({"WARNING"}, message)
        self.report({"INFO"}, f"Exported {self.filepath}, {last_report(context.scene).size}")
        return {"FINISHED"}


CLASSES = (ExportOperator,)


def _menu_entry(menu: Any, _context: Any) -> None:
    menu.layout.operator(ExportOperator.bl_idname, text="Footcandle glTF with Lighting (.glb/.gltf)")


MENU_ENTRIES = {"TOPBAR_MT_file_export": _menu_entry}
