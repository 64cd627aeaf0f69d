"""`scene.footcandle`."""

import bpy

from ..renderer.scene.settings import Settings
from . import exposure
from .declared import attach_group, declared_properties, detach_group, property_group

CLASSES = (property_group("FootcandleScene", declared_properties(Settings) | exposure.PROPERTIES),)


def attach() -> None:
    attach_group(bpy.types.Scene, CLASSES[0])


def detach() -> None:
    detach_group(bpy.types.Scene)
