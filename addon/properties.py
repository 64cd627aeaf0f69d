"""`scene.footcandle`: a Blender property for each setting that Blender has no control of its own for."""

from typing import Any

import bpy
from msgspec import inspect

from ..renderer.scene.settings import Declaration, declarations

OWN_SETTINGS = [declaration for declaration in declarations() if not declaration.blender_control]


def _property(declaration: Declaration) -> Any:
    kind = declaration.type
    common = {"name": declaration.title, "description": declaration.description, "default": declaration.default}
    match kind:
        case inspect.LiteralType():
            # A .blend stores a choice by its place in this list, so new choices go last.
            items = [(choice, choice.title(), "") for choice in declaration.choices]
            return bpy.props.EnumProperty(items=items, **common)
        case inspect.IntType():
            return bpy.props.IntProperty(min=kind.ge, max=kind.le, **common)
        case inspect.FloatType():
            subtype: Any = "PIXEL" if declaration.name.endswith("_px") else "NONE"
            return bpy.props.FloatProperty(min=kind.ge, max=kind.le, subtype=subtype, **common)
    raise TypeError(f"No Blender property fits {declaration.name}")


class FootcandleScene(bpy.types.PropertyGroup):
    pass


FootcandleScene.__annotations__ = {declaration.name: _property(declaration) for declaration in OWN_SETTINGS}
CLASSES = (FootcandleScene,)


def ours(owner: Any) -> Any:
    """Our properties on a data-block."""
    return owner.footcandle


def attach() -> None:
    bpy.types.Scene.footcandle = bpy.props.PointerProperty(type=FootcandleScene)  # type: ignore[attr-defined]


def detach() -> None:
    del bpy.types.Scene.footcandle  # type: ignore[attr-defined]
