"""The Blender side of Footcandle. Nothing here imports moderngl: the renderer runs in a process of its own."""

import bpy

from . import command, engine, panels, properties
from .export import operator
from .export.hooks import glTF2ExportUserExtension

__all__ = ["glTF2ExportUserExtension", "register", "unregister"]

# Each lists its CLASSES, and has `attach` and `detach` for the rest of what it adds to Blender.
_MODULES = (properties, engine, panels, operator, command)


def register() -> None:
    for module in _MODULES:
        for cls in module.CLASSES:
            bpy.utils.register_class(cls)
        module.attach()


def unregister() -> None:
    for module in reversed(_MODULES):
        module.detach()
        for cls in reversed(module.CLASSES):
            bpy.utils.unregister_class(cls)
