"""The modules of the viewport, the sidebar and the preferences."""

from typing import Any

from .check import stand_ins
from .viewport import session

MODULES: tuple[Any, ...] = (stand_ins, session)
