"""The cel look and the shadows of clouds, which change how every lamp shades."""

import math
from typing import Any

from msgspec.structs import replace

from ..scene.lights import Light
from ..scene.settings import Settings


def has_cel_look(settings: Settings) -> bool:
    return settings.cel and settings.view in ("lit", "lighting", "direct", "indirect")


def with_hard_shadow(light: Light) -> Light:
    return replace(light, shadow=replace(light.shadow, shadow_filter="pcf"))


def style_of(settings: Settings) -> tuple[tuple[str, ...], dict[str, Any]]:
    """The defines and inputs."""
    defines: list[str] = []
    inputs: dict[str, Any] = {}
    if has_cel_look(settings):
        defines.append("CEL")
        inputs |= {name: getattr(settings, name) for name in ("cel_bands", "cel_shadow_tint", "cel_ambient_tint")}
    # Meters know no clouds, and a picture of lux must agree with them.
    if settings.cloud_cover and settings.view != "illuminance":
        defines.append("CLOUDS")
        turn, drift = math.radians(settings.wind_direction_deg), settings.time_s * settings.cloud_speed_mps
        frame = (value / settings.cloud_size_m for value in (1, drift * math.cos(turn), -drift * math.sin(turn)))
        inputs |= {"cloud_frame": tuple(frame), "cloud_cover": settings.cloud_cover}
    return tuple(defines), inputs
