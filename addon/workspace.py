"""The modules of the viewport, the sidebar and the preferences."""

from typing import Any

from . import preferences
from .check import operators, panels, stand_ins
from .sidebar import groups, lamps, mixer, preview
from .viewport import session

MODULES: tuple[Any, ...] = (stand_ins, session, preferences, preview, lamps, mixer, groups, operators, panels)
