"""Lights as rows of the table in shaders/lib/lights.glsl, in batches of near neighbours."""

import math
from typing import Any, NamedTuple

import numpy as np

from ..photometry.units import LUMENS_PER_WATT, REC709_LUMINANCE, exposure_scale
from ..scene.lights import Area, Light, Point, Spot, Sun, half_angle_rad, half_spread_rad
from ..scene.quantities import per_intensity
from ..scene.scene import Scene
from ..scene.settings import Settings
from .device import Device
from .layouts import AREA, BATCH_LIGHTS, BULB, LIGHT, LIGHT_OPTIONS, NO_CONE, NONE, SUN
from .light_maps import LightMaps

_GROUP_LIGHTS = 8
# The largest uniform block that GL promises.
_BLOCK_BYTES = 16384
_WIDEST_COOKIE_RAD = math.radians(80)
# Of the light on a typical surface; see `is_minor` in the shader.
_MINOR_SHARE, _MIN_WITH_MINOR_LIGHTS = 0.08, 6


def _option_fields(light: Light, profiles: dict[str, int], cookies: dict[str, int]) -> dict[str, Any]:
    options, emitter = light.options, light.emitter
    # The cookie's half size at the lamp, and how it grows: it fills a spot's cone, and widens from an area's outline.
    match emitter:
        case Sun():
            slide = [options.cookie_size_m / 2] * 2 + [0.0]
        case Area():
            slide = [side_m / 2 for side_m in emitter.size_m] + [math.tan(min(half_spread_rad(emitter), math.pi / 4))]
        case _:
            slide = [0.0, 0.0, math.tan(min(getattr(emitter, "outer_rad", math.pi), _WIDEST_COOKIE_RAD))]
    custom = options.custom_falloff and not isinstance(emitter, Sun)
    return {
        "profile": NONE if light.profile is None else profiles[light.profile],
        "cookie": NONE if light.cookie is None else cookies[light.cookie],
        "cookie_half_size": slide[:2],
        "cookie_growth": slide[2],
        "cookie_strength": options.cookie_strength,
        "diffuse": options.diffuse_factor,
        "specular": options.specular_factor,
        "falloff": np.multiply((options.falloff_constant, options.falloff_linear, options.falloff_quadratic), custom),
        "near_clamp_m": options.near_clamp_m * custom,
        "ambient": options.ambient,
    }


def _peak_gain(light: Light, scene: Scene) -> float:
    """Its greatest candela, for each unit of its intensity."""
    profile = None if light.profile is None else scene.profiles[light.profile]
    return (
        1.0
        if profile is None and not isinstance(light.emitter, Area)
        else per_intensity("candela", light.emitter, profile, 1, 1)
    )


def _range_m(light: Light) -> float:
    """A lamp never shines past its shadows."""
    limits = light.range_m, light.shadow.shadow_far_m * light.wants_shadow
    return math.inf if isinstance(light.emitter, Sun) else min(filter(None, limits), default=math.inf)


def _fade(light: Light) -> tuple[float, float, float]:
    """Where the light and the shadow start to fade, and over what distance."""
    options = light.options
    if not options.distance_fade or isinstance(light.emitter, Sun):
        return math.inf, math.inf, 1.0
    return options.fade_begin_m, options.shadow_fade_begin_m, max(options.fade_length_m, 1e-6)


def _row(light: Light) -> tuple:
    emitter, bound_rad = light.emitter, half_angle_rad(light)
    x, y, z, position = light.pose[:3].T
    color = np.array(light.color) * (light.intensity / LUMENS_PER_WATT)
    fields: dict[str, Any] = {"edge_cos": NO_CONE, "edge_half_width": 1.0}
    match emitter:
        case Sun():
            fields |= {"kind": SUN, "radius": math.sin(emitter.angular_diameter_rad / 2)}
        case Point():
            fields |= {"kind": BULB, "radius": emitter.radius_m, "soft_falloff": emitter.soft_falloff}
        case Area(size_m=(width_m, height_m)):
            ellipse = emitter.shape == "ellipse"
            color /= emitter.area_m2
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
    return tuple(fields.get(name, 0.0) for name in LIGHT.dtype.names or ())


def _neighbour_order(positions: np.ndarray, numbers: np.ndarray) -> list[int]:
    """Halves the lights along their longest axis, again and again, so that a tile can skip whole groups."""
    if len(numbers) <= _GROUP_LIGHTS:
        return numbers.tolist()
    own = positions[numbers]
    numbers = numbers[np.argsort(own[:, np.ptp(own, axis=0).argmax()], kind="stable")]
    split = 1 << (len(numbers) - 1).bit_length() - 1
    return _neighbour_order(positions, numbers[:split]) + _neighbour_order(positions, numbers[split:])


def light_mask(flags: np.ndarray | list[bool]) -> bytes:
    """A bit for each light of a batch."""
    return np.packbits(np.array(flags, bool), bitorder="little").tobytes().ljust(BATCH_LIGHTS // 8, b"\0")


class LampRecord(NamedTuple):
    """What a table works out from one lamp. It serves the next table too, unless that lamp or its profile is edited."""

    light: Light
    layers: tuple[int | None, int | None]
    row: bytes
    options: bytes
    range_m: float
    brightness: float
    # With a custom falloff, a lamp may be bright at any distance.
    inverse_square: bool
    fade_m: tuple[float, float, float]


def _records(scene: Scene, lights: dict[str, Light], maps: LightMaps, known: dict[str, LampRecord]) -> list[LampRecord]:
    profiles, cookies = maps.layers(scene, list(lights.values()))
    layers = {key: (profiles.get(own.profile or ""), cookies.get(own.cookie or "")) for key, own in lights.items()}
    new = {
        key: light
        for key, light in lights.items()
        if key not in known or known[key].light is not light or known[key].layers != layers[key]
    }
    rows = np.array([_row(light) for light in new.values()], LIGHT.dtype)
    options = LIGHT_OPTIONS.from_dicts([_option_fields(light, profiles, cookies) for light in new.values()])
    for i, (key, light) in enumerate(new.items()):
        known[key] = LampRecord(
            light,
            layers[key],
            rows[i : i + 1].tobytes(),
            options[i : i + 1].tobytes(),
            _range_m(light),
            light.intensity * (REC709_LUMINANCE @ light.color) * _peak_gain(light, scene),
            not isinstance(light.emitter, Sun) and not light.options.custom_falloff,
            _fade(light),
        )
    return [known[key] for key in lights]


class LightBatch(NamedTuple):
    numbers: range
    inputs: dict[str, Any]


class LightTable:
    def __init__(
        self,
        device: Device,
        maps: LightMaps,
        scene: Scene,
        lights: dict[str, Light],
        known: dict[str, LampRecord] | None = None,
    ) -> None:
        """`known` gains the records that it lacks."""
        lit = [key for key, light in sorted(lights.items()) if light.intensity > 0 and any(light.color)]
        positions = np.array([lights[key].pose[:3, 3] for key in lit])
        self.ids = [lit[i] for i in _neighbour_order(positions, np.arange(len(lit)))]
        self.lights = [lights[key] for key in self.ids]
        records = _records(scene, dict(zip(self.ids, self.lights, strict=True)), maps, {} if known is None else known)
        self.ranges_m = np.array([own.range_m for own in records])
        self._inverse_square = np.array([own.inverse_square for own in records], bool)
        self._least_irradiance: float | None = None
        self.rows = np.frombuffer(bytearray().join(own.row for own in records), LIGHT.dtype)
        self.brightness = np.array([own.brightness for own in records])
        self._fades_m = np.array([own.fade_m for own in records]).reshape(-1, 3)
        options = np.frombuffer(b"".join(own.options for own in records), LIGHT_OPTIONS.dtype)
        self.batches = []
        # Even with no lights there is a batch, which draws the emission and the world.
        for start in range(0, max(len(lit), 1), BATCH_LIGHTS):
            numbers = range(start, min(start + BATCH_LIGHTS, len(lit)))
            blocks = {
                "Lights": self.rows[numbers.start : numbers.stop],
                "LightOptions": options[numbers.start : numbers.stop],
            }
            inputs = {
                name: device.gl.buffer(rows.tobytes().ljust(_BLOCK_BYTES, b"\0")) for name, rows in blocks.items()
            }
            self.batches.append(LightBatch(numbers, {**inputs, **maps.inputs, "light_count": len(numbers)}))
        kinds = self.rows["kind"]
        features = {
            "SUNS": kinds == SUN,
            "BULBS": kinds == BULB,
            "AREAS": kinds == AREA,
            "SPREADS": self.rows["tan_spread"],
            "SIZED_LAMPS": self.rows["radius"],
            "PROFILES": options["profile"] != NONE,
            "COOKIES": options["cookie"] != NONE,
            "CHEATS": np.column_stack(
                [options["diffuse"] - 1, options["specular"] - 1, options["falloff"], options["ambient"]]
            ),
        }
        self.defines = tuple(name for name, users in features.items() if users.any())

    def limit_reach(self, settings: Settings, typical_irradiance: float) -> None:
        """Gives each lamp the range at which its light falls to its share of the threshold.

        The window that fades a lamp out never takes more than its light at that range, so the threshold bounds what
        all of them lose. It is a share of white at the exposure or, in a dimmer picture, of a typical pixel.
        """
        white = math.inf if settings.ev100 is None else math.pi / exposure_scale(settings.ev100)
        # Rounded, so that the ranges seldom change as the camera moves.
        typical = 4.0 ** math.floor(math.log(typical_irradiance, 4)) if typical_irradiance > 0 else 0.0
        least = settings.light_threshold * min(white, typical) / max(self._inverse_square.sum(), 1)
        many = settings.light_threshold and self._inverse_square.sum() >= _MIN_WITH_MINOR_LIGHTS
        for batch in self.batches:
            batch.inputs["minor_irradiance"] = _MINOR_SHARE * min(white, typical_irradiance) if many else 0.0
        if least == self._least_irradiance:
            return
        self._least_irradiance, ranges_m = least, self.ranges_m
        if least:
            reach_m = np.sqrt(self.brightness / LUMENS_PER_WATT / least) + self.rows["radius"]
            ranges_m = np.where(self._inverse_square, np.minimum(ranges_m, reach_m), ranges_m)
        self.rows["inverse_range"] = 1 / ranges_m
        # For leaving out casters, with room for the lamp's size and for a beam's viewpoint behind it.
        self.reaches_m: list[float] = (
            2
            ** np.ceil(
                np.log2(
                    ranges_m
                    + self.rows["radius"]
                    * (2 + 1 / np.maximum(self.rows["bound_sin"], 4e-3) * (self.rows["kind"] == AREA))
                )
            )
        ).tolist()
        for batch in self.batches:
            batch.inputs["Lights"].write(self.rows[batch.numbers.start : batch.numbers.stop].tobytes())

    def fades(self, eye: np.ndarray) -> np.ndarray:
        """Two rows: how much of each light is left at its distance from the camera, and how much of its shadow."""
        distances_m = np.linalg.norm(self.rows["position"] - eye, axis=1)
        left = np.clip(1 - (distances_m - self._fades_m[:, :2].T) / self._fades_m[:, 2], 0, 1)
        return left * left * (3 - 2 * left)
