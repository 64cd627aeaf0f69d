"""The modules of the viewport, the sidebar and the preferences."""

from typing import Any

MODULES: tuple[Any, ...] = ()
