"""Footcandle. This folder is the package, both as a Blender extension and when installed by pip.

Blender looks for its entry points here. They are forwarded lazily, because outside Blender there is no bpy.
"""

from importlib import import_module
from typing import Any


def __getattr__(name: str) -> Any:
    if name in ("register", "unregister", "glTF2ExportUserExtension"):
        return getattr(import_module(".addon", __name__), name)
    raise AttributeError(name)
