"""The Blender side of Footcandle. Nothing here imports moderngl: the renderer runs in a process of its own."""

import bpy

from . import command, engine, exposure, meters, panels, passes, properties, workspace
from .bakes import operators as bake_operators
from .bakes import panels as bake_panels
from .bakes import spheres, vertex_colors, watch
from .effects import atmosphere, decals, surfaces
from .export import operator, panel, stock
from .export.hooks import glTF2ExportUserExtension
from .export.stock import glTF2_pre_export_callback
from .lights import cycles_nodes, emission, importing, luminaires, presets, upkeep, web
from .lights import panels as light_panels
from .lights import properties as light_properties
from .restore import operator as import_operator
from .shadows import budget
from .shadows import panels as shadow_panels
from .world import operators as world_operators
from .world import panels as world_panels

__all__ = ["glTF2ExportUserExtension", "glTF2_pre_export_callback", "register", "unregister"]

# Each may have CLASSES, MENU_ENTRIES by menu, HANDLERS by event, and `attach` and `detach` for anything else.
_MODULES = (
    *(properties, light_properties, engine, panels, exposure, meters, operator, command),
    *(presets, luminaires, cycles_nodes, importing, emission, upkeep, web, light_panels, budget, shadow_panels),
    *(world_operators, world_panels, bake_operators, vertex_colors, watch, spheres, bake_panels),
    *(decals, atmosphere, surfaces, panel, stock, import_operator),
    *workspace.MODULES,
    passes,
)


def register() -> None:
    for module in _MODULES:
        for cls in getattr(module, "CLASSES", ()):
            bpy.utils.register_class(cls)
        for menu, draw in getattr(module, "MENU_ENTRIES", {}).items():
            getattr(bpy.types, menu).append(draw)
        for event, handler in getattr(module, "HANDLERS", {}).items():
            getattr(bpy.app.handlers, event).append(bpy.app.handlers.persistent(handler))
        if hasattr(module, "attach"):
            module.attach()


def unregister() -> None:
    for module in reversed(_MODULES):
        if hasattr(module, "detach"):
            module.detach()
        for event, handler in getattr(module, "HANDLERS", {}).items():
            getattr(bpy.app.handlers, event).remove(handler)
        for menu, draw in getattr(module, "MENU_ENTRIES", {}).items():
            getattr(bpy.types, menu).remove(draw)
        for cls in reversed(getattr(module, "CLASSES", ())):
            bpy.utils.unregister_class(cls)
