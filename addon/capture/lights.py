"""Blender's lamps in photometric units, as bright as Cycles makes them."""

import math
from typing import Any

import bpy
import numpy as np

from ...renderer.photometry import units
from ...renderer.scene.lights import Area, Emitter, Light, Point, Spot, Sun
from ...renderer.scene.transforms import rigid
from .context import Capture, instance_id
from .materials import rgb
from .plugs import surface_plug
from .surfaces import read_surface
from .values import Values

_LEAST_SIZE_M = 1e-6
# Fills the rest of a persistent id.
_NO_LEVEL = 2**31 - 1


def node_radiance(capture: Capture, owner: Any, kind: str) -> np.ndarray | None:
    """What the node tree of a lamp or world emits, as one colour. None if it has no tree."""
    if (plug := surface_plug(owner)) is None:
        return None
    values = Values(capture)
    emission = read_surface(values, plug).emission
    if not emission.constant:
        values.simplify("its texture")
    values.report(kind, owner.name_full)
    return values.flattened(emission).factor


def capture_light(capture: Capture, instance: bpy.types.DepsgraphObjectInstance) -> tuple[str, Light] | None:
    """The id and the light, or None for one that gives no light."""
    obj, matrix = instance.object, capture.placed(instance.matrix_world)
    lamp: Any = obj.data
    scale_m = np.linalg.norm(matrix[:3, :3], axis=0).tolist()
    if not np.isfinite(matrix).all() or not all(scale_m[:2] if lamp.type == "AREA" else scale_m):
        return None
    emitter = _emitter(lamp, scale_m, capture.metres_per_unit)
    tint = node_radiance(capture, lamp, "Lamp")
    color = np.array(lamp.color) * (1 if tint is None else tint)
    watts = lamp.energy
    if bpy.app.version >= (4, 5):
        color *= lamp.temperature_color if lamp.use_temperature else 1
        watts *= 2**lamp.exposure * (1 if lamp.normalize else lamp.area(matrix_world=instance.matrix_world))
    if watts < 0:
        capture.say(f"Lamp '{obj.name}' has a negative power, which glTF cannot hold, and is left out.")
    if watts <= 0 or color.max() <= 0:
        return None
    # Cycles ignores the unit scale, so a lamp must light the scaled scene as it does the unscaled one.
    per_watt = {
        "SUN": units.LUX_PER_SUN_WATT,
        "AREA": units.CANDELA_PER_AREA_WATT * capture.metres_per_unit**2,
    }.get(lamp.type, units.CANDELA_PER_POINT_WATT * capture.metres_per_unit**2)
    key = instance_id(instance)
    if instance.is_instance:
        key += "".join(f"/{number}" for number in np.array(instance.persistent_id) if number != _NO_LEVEL)
    lineage = tuple(owner.name_full for owner in (obj, instance.parent) if owner)
    return key, Light(emitter, rigid(matrix), watts * per_watt, rgb(color), None, lamp.use_shadow, lineage)


def _emitter(lamp: Any, scale_m: list[float], metres_per_unit: float) -> Emitter:
    if lamp.type == "SUN":
        return Sun(min(lamp.angle, math.pi))
    if lamp.type == "AREA":
        size_y = lamp.size_y if lamp.shape in ("RECTANGLE", "ELLIPSE") else lamp.size
        size_m = max(lamp.size * scale_m[0], _LEAST_SIZE_M), max(size_y * scale_m[1], _LEAST_SIZE_M)
        return Area(size_m, "ellipse" if lamp.shape in ("DISK", "ELLIPSE") else "rectangle", min(lamp.spread, math.pi))
    radius_m = lamp.shadow_soft_size * metres_per_unit
    if lamp.type == "POINT":
        return Point(radius_m, lamp.use_soft_falloff)
    outer_rad = lamp.spot_size / 2
    inner_rad = math.acos(min(math.cos(outer_rad) + (1 - math.cos(outer_rad)) * lamp.spot_blend, 1))
    stretch = scale_m[0] / scale_m[2], scale_m[1] / scale_m[2]
    return Spot(radius_m, lamp.use_soft_falloff, inner_rad, outer_rad, "smoothstep", stretch)
