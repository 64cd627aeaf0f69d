"""Lux, for light meters and the illuminance view: the physical light, with none of a preview's cheats.

The world is taken as many suns, so that it is shadowed. Bounced light is not counted.
"""

import math
from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from ..photometry.units import LUMENS_PER_WATT, REC709_LUMINANCE
from ..scene.budget import Scores
from ..scene.cameras import Camera, Film
from ..scene.lights import Light, Sun, physical
from ..scene.meters import Meter, Reading, reading
from ..scene.settings import Region, Settings, sample_count
from ..scene.transforms import aimed
from .frame import Progress, Renderer, Take

_SUNS_AT_ONCE = 8
_METER_SAMPLES, _METER_SKY_SUNS = 64, 128


def _sky_suns(settings: Settings, count: int, up: np.ndarray | None) -> Iterator[dict[str, Light]]:
    """Groups of suns that add up to the world: over the whole sphere, or the half above the pose `up`."""
    if settings.indirect == "off" or not any(settings.world_color):
        return
    middles = (np.arange(count) + 0.5) / count
    heights, turns = 1 - middles * (2 if up is None else 1), np.arange(count) * math.pi * (3 - math.sqrt(5))
    rings = np.sqrt(1 - heights**2)
    directions = np.column_stack([rings * np.cos(turns), rings * np.sin(turns), heights])
    lux = LUMENS_PER_WATT * (4 if up is None else 2) * math.pi / count
    suns = [
        Light(Sun(), aimed(np.zeros(3), -(towards if up is None else up[:3, :3] @ towards)), lux, settings.world_color)
        for towards in directions
    ]
    for start in range(0, count, _SUNS_AT_ONCE):
        yield {f"{i:03}": sun for i, sun in enumerate(suns[start : start + _SUNS_AT_ONCE])}


def _lux(renderer: Renderer, take: Take, sky: list[dict[str, Light]], progress: Progress) -> np.ndarray:
    lamps = {key: physical(light) for key, light in renderer.scene.lights.items()}
    scales = dict.fromkeys(("sun_shadow_scale", "spot_shadow_scale", "cube_shadow_scale"), 1.0)
    take = take._replace(settings=replace(take.settings, light_threshold=0.0, shadow_budget="none", **scales))
    once = take._replace(settings=replace(take.settings, quality="fast", samples=1))
    steps = [(lamps, take), *((suns, once) for suns in sky)]
    total = np.zeros(())
    for done, (lights, how) in enumerate(steps):
        pixels = renderer.irradiance(how, lights, _part(progress, done, len(steps)))
        total = total + pixels[..., :3] @ REC709_LUMINANCE
    return total * LUMENS_PER_WATT


def _part(progress: Progress, done: int, count: int) -> Progress:
    return lambda share: progress((done + share) / count)


def read_meters(renderer: Renderer, settings: Settings, progress: Progress = lambda _: None) -> dict[str, Reading]:
    meters = sorted(renderer.scene.meters.items())
    return {
        key: _read(renderer, meter, settings, _part(progress, i, len(meters))) for i, (key, meter) in enumerate(meters)
    }


def _read(renderer: Renderer, meter: Meter, settings: Settings, progress: Progress) -> Reading:
    (columns, rows), (width_m, height_m) = meter.grid()
    camera = Camera(meter.pose, height_m / 2, -1.0, 1.0, orthographic=True, film=Film("vertical"))
    own = replace(
        settings,
        quality="high",
        samples=_METER_SAMPLES,
        filter_width_px=0,
        size_px=(columns, rows),
        pixel_aspect=width_m * rows / (height_m * columns),
    )
    take = Take(camera, own, (0, 0, columns, rows), work_plane=True)
    return reading(meter, _lux(renderer, take, list(_sky_suns(settings, _METER_SKY_SUNS, meter.pose)), progress))


def render_view(
    renderer: Renderer,
    camera: Camera,
    settings: Settings,
    region_px: Region | None = None,
    progress: Progress = lambda _: None,
    scores: Scores | None = None,
) -> np.ndarray:
    """`Renderer.render` for any `view`. A measured view has its lux or nits in red, green and blue alike."""
    if settings.view == "lit":
        return renderer.render(camera, settings, region_px, progress, scores)
    if settings.view == "luminance":
        values = (
            renderer.render(camera, settings, region_px, progress, scores)[..., :3] @ REC709_LUMINANCE * LUMENS_PER_WATT
        )
    else:
        sky = list(_sky_suns(settings, min(64 * math.isqrt(sample_count(settings)), 512), None))
        values = _lux(renderer, Take(camera, settings, region_px or (0, 0, *settings.size_px)), sky, progress)
    return np.dstack([values, values, values, np.ones_like(values)]).astype(np.float32)
