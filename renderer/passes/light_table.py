"""Lights as rows of the table in shaders/lib/lights.glsl, in batches of near neighbours."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..gpu.device import Device
from ..photometry.units import LUMENS_PER_WATT, REC709_LUMINANCE
from ..scene.lights import Area, Emitter, Light, Point, Spot, Sun

# A tile's mask has this many bits. A scene may have any number of batches.
BATCH_LIGHTS = 128
_GROUP_LIGHTS = 8
_LEAST_HALF_SPREAD_RAD = math.radians(0.25)
SUN, BULB, AREA = range(3)

ROW = np.dtype(
    [
        (name, "f4", 3) if name in ("position", "color", "x", "y", "z") else (name, "f4")
        for name in (
            *("position", "kind", "color", "inverse_range", "x", "half_width", "y", "half_height", "z", "radius"),
            *("edge_cos", "edge_half_width", "smooth_edge", "soft_falloff", "ellipse", "tan_spread"),
            *("bound_cos", "bound_sin"),
        )
    ]
)


def half_angle_rad(emitter: Emitter) -> float:
    """Of the narrowest cone about the lamp's axis that holds all its light."""
    if isinstance(emitter, Spot):
        sine, cosine = math.sin(emitter.outer_rad), math.cos(emitter.outer_rad)
        return math.atan2(sine * (max if cosine > 0 else min)(emitter.stretch), cosine)
    if isinstance(emitter, Area):
        return min(max(emitter.spread_rad / 2, _LEAST_HALF_SPREAD_RAD), math.pi / 2)
    return math.pi


def _row(light: Light) -> tuple:
    emitter, bound_rad = light.emitter, half_angle_rad(light.emitter)
    x, y, z, position = light.pose[:3].T
    color = np.array(light.color) * (light.intensity / LUMENS_PER_WATT)
    # With no cone, every direction lies well inside this edge.
    fields: dict[str, Any] = {"edge_cos": -100.0, "edge_half_width": 1.0}
    match emitter:
        case Sun():
            fields |= {"kind": SUN, "radius": math.sin(emitter.angular_diameter_rad / 2)}
        case Point():
            fields |= {"kind": BULB, "radius": emitter.radius_m, "soft_falloff": emitter.soft_falloff}
        case Area(size_m=(width_m, height_m)):
            ellipse = emitter.shape == "ellipse"
            color /= width_m * height_m * (math.pi / 4 if ellipse else 1)
            radius_m = (max(width_m, height_m) if ellipse else math.hypot(width_m, height_m)) / 2
            fields |= {"kind": AREA, "half_width": width_m / 2, "half_height": height_m / 2, "radius": radius_m}
            fields["ellipse"] = ellipse
            if bound_rad < math.pi / 2 - 1e-3:
                fields["tan_spread"] = math.tan(bound_rad)
                color /= math.tan(bound_rad) - bound_rad
    if isinstance(emitter, Spot):
        inner, outer = math.cos(emitter.inner_rad), math.cos(emitter.outer_rad)
        x, y = x / emitter.stretch[0], y / emitter.stretch[1]
        fields |= {"edge_cos": (inner + outer) / 2, "edge_half_width": max((inner - outer) / 2, 1e-7)}
        fields["smooth_edge"] = emitter.edge == "smoothstep"
    fields |= {"position": position, "color": color, "x": x, "y": y, "z": z}
    fields |= {"bound_cos": math.cos(bound_rad), "bound_sin": math.sin(bound_rad)}
    if light.range_m and not isinstance(emitter, Sun):
        fields["inverse_range"] = 1 / light.range_m
    return tuple(fields.get(name, 0.0) for name in ROW.names or ())


def _neighbour_order(positions: np.ndarray, numbers: np.ndarray) -> list[int]:
    """Halves the lights along their longest axis, again and again, so that a tile can skip whole groups."""
    if len(numbers) <= _GROUP_LIGHTS:
        return numbers.tolist()
    own = positions[numbers]
    numbers = numbers[np.argsort(own[:, np.ptp(own, axis=0).argmax()], kind="stable")]
    split = 1 << (len(numbers) - 1).bit_length() - 1
    return _neighbour_order(positions, numbers[:split]) + _neighbour_order(positions, numbers[split:])


class LightBatch(NamedTuple):
    numbers: range
    inputs: dict[str, Any]


class LightTable:
    def __init__(self, device: Device, lights: dict[str, Light]) -> None:
        lit = [light for _, light in sorted(lights.items()) if light.intensity > 0 and any(light.color)]
        positions = np.array([light.pose[:3, 3] for light in lit])
        self.lights = [lit[i] for i in _neighbour_order(positions, np.arange(len(lit)))]
        self.rows = np.array([_row(light) for light in self.lights], ROW)
        self.brightness = np.array([light.intensity * (REC709_LUMINANCE @ light.color) for light in self.lights])
        self.batches = []
        # Even with no lights there is a batch, which draws the emission and the world.
        for start in range(0, max(len(lit), 1), BATCH_LIGHTS):
            rows = self.rows[start : start + BATCH_LIGHTS]
            buffer = device.gl.buffer(rows.tobytes().ljust(BATCH_LIGHTS * ROW.itemsize, b"\0"))
            self.batches.append(
                LightBatch(range(start, start + len(rows)), {"Lights": buffer, "light_count": len(rows)})
            )
        kinds = self.rows["kind"]
        features = {
            "SUNS": kinds == SUN,
            "BULBS": kinds == BULB,
            "AREAS": kinds == AREA,
            "SPREADS": self.rows["tan_spread"],
            "SIZED_LAMPS": self.rows["radius"],
        }
        self.defines = tuple(name for name, users in features.items() if users.any())
