"""Footcandle. This folder is the package, both as a Blender extension and when installed by pip.

Blender looks for its entry points here, and Python for the API that docs/python.md describes. Both are forwarded
lazily, because outside Blender there is no bpy, and inside it no GL may be loaded.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .renderer.api.names import *  # noqa: F403


def __getattr__(name: str) -> Any:
    if name in ("register", "unregister", "glTF2ExportUserExtension", "glTF2_pre_export_callback"):
        return getattr(import_module(".addon", __name__), name)
    # Blender probes an extension for attributes, under another name than pip's.
    if __name__ == "footcandle" and name not in ("addon", "renderer") and (name == "__all__" or name[0] != "_"):
        names = import_module(".renderer.api.names", __name__)
        if name in ("__all__", *names.__all__):
            return getattr(names, name)
    raise AttributeError(f"module '{__name__}' has no attribute '{name}'")
