"""The light that reaches texels straight from lamps: that of Baked lamps, and the shadow mask of Mixed ones.

A group of lamps is worked out exactly with nothing in the way, and only its visibility is sampled. Each texel gets a
ray, and those that disagree with their neighbours get more. A group is traced again only once its lamps have changed,
other than in the power that they have in common.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...formats.encoding import encode
from ...gpu.light_table import LightTable
from ...raytrace.lamps import lamp_inputs
from ...raytrace.lists import read_list
from ...raytrace.sensors import PointSensors
from ...raytrace.tracer import RAY_NAMES, Tracer
from ...scene.bakes import lamp_id
from ...scene.lightmap_texels import MASK_CHANNELS
from ...scene.lights import Area, Light, Sun
from ...scene.settings import Quality
from ...scene.states import undimmed
from .denoising import Pyramid
from .indirect import LUMINANCE
from .texels import Texels

# The rays of each round, for Baked lamps and area lamps, and for the mask of others.
_ROUNDS: dict[Quality, tuple[tuple[int, ...], tuple[int, ...]]] = {
    "fast": ((1, 4), (1, 4)),
    "balanced": ((1, 4, 8), (1, 4)),
    "high": ((2, 8, 24), (1, 8)),
    "ultra": ((8, 32, 128), (4, 32)),
}
# A texel gets more rays if its visibility differs by this much from its neighbours'.
_MIN_CONTRAST = 0.02
# Of the pyramid, for the noise in a wide penumbra.
_POOLED_LEVEL = 2
_TEXELS_AT_ONCE = 1 << 19
_EXTRAS = "lamp_total", "lamp_total_way", "lamp_way"
_SUMS = "sum_light", "sum_way", "sum_light_miss", "sum_way_miss"


class LampLight(NamedTuple):
    """A row for each channel, and a column for each texel."""

    # Irradiance over pi; and the sum of the directions to the lamps, each times its brightness.
    light: np.ndarray
    way: np.ndarray


def mask_channels(lights: list[Light]) -> dict[str, int]:
    """By `lamp_id`, for the Mixed lamps with shadows. Their power has no say, so that all states agree.

    The first sun has a channel to itself, and area lamps are kept apart from the others: a channel's lamps must all use
    it if one does. Each lamp goes where it is farthest from those that are there already.
    """
    lamps = {lamp_id(light): light for light in lights if light.options.bake_mode == "mixed" and light.wants_shadow}
    order = sorted(lamps, key=lambda key: (lamps[key].of_world, key))
    channels = dict.fromkeys([key for key in order if isinstance(lamps[key].emitter, Sun)][:1], 0)
    free = list(range(len(channels), MASK_CHANNELS))
    areas = [key for key in order if isinstance(lamps[key].emitter, Area)]
    others = [key for key in order if key not in channels and not isinstance(lamps[key].emitter, Area)]
    split = (
        len(free)
        if not areas
        else min(max(round(len(free) * len(others) / len(areas + others)), bool(others)), len(free) - 1)
    )
    for keys, own in ((others, free[:split]), (areas, free[split:])):
        positions = np.array([lamps[key].pose[:3, 3] for key in keys])
        crowding = np.zeros((len(own), len(keys)))
        for number, key in enumerate(keys):
            channels[key] = own[best := int(crowding[:, number].argmin())]
            crowding[best] += 1 / (np.square(positions - positions[number]).sum(axis=1) + 1e-6)
    return channels


def _normalized(lights: list[Light]) -> tuple[list[Light], np.ndarray]:
    """The lamps without the power, or for one lamp the colour too, that they have in common; and that as RGB."""
    peak = max(light.intensity for light in lights)
    if len(lights) == 1:
        return [replace(lights[0], intensity=1.0, color=(1.0, 1.0, 1.0))], np.multiply(lights[0].color, peak)
    return [replace(light, intensity=round(light.intensity / peak, 9) if peak else 1.0) for light in lights], np.full(
        3, peak
    )


class DirectLight:
    def __init__(self, tracer: Tracer, texels: Texels, pyramid: Pyramid, quality: Quality) -> None:
        self._tracer, self._texels, self._pyramid, self._rounds = tracer, texels, pyramid, _ROUNDS[quality]
        # By their lamps: the groups of this bake, and of the last.
        self._groups: dict[bytes, np.ndarray] = {}
        self._earlier: dict[bytes, np.ndarray] = {}

    def start(self, table_of: Callable[[dict[str, Light]], LightTable]) -> None:
        """Before each bake."""
        self._table_of, self._earlier, self._groups = table_of, self._groups, {}

    def baked(self, lights: list[Light]) -> LampLight:
        """Each sun has its own rays: indoors it is hidden, and would take nearly all of them from the lamps."""
        total = LampLight(*np.zeros((2, 3, len(self._texels)), np.float32))
        lights = [light for light in lights if light.intensity > 0 and any(light.color)]
        groups = [[light] for light in lights if isinstance(light.emitter, Sun)]
        for group in filter(None, [*groups, [light for light in lights if not isinstance(light.emitter, Sun)]]):
            plain, color = _normalized(group)
            values = self._group(plain, colored=True)
            light = values[:3] * (color / np.pi).astype(np.float32)[:, None]
            total.light[:] += light
            total.way[:] += values[3:] * (LUMINANCE @ light / (LUMINANCE @ values[:3] + np.float32(1e-30)))
        return total

    def shadow_mask(self, lights: list[Light], channels: dict[str, int]) -> tuple[np.ndarray, np.ndarray]:
        """A lamp that is dimmed, or in a layer, counts in full. Also the irradiance over pi of those that are not."""
        mask, brightness = np.ones((MASK_CHANNELS, len(self._texels)), np.float32), np.zeros(len(self._texels), "f4")
        for channel in range(MASK_CHANNELS):
            if group := [light for light in lights if channels.get(lamp_id(light)) == channel]:
                plain, color = _normalized([*map(undimmed, group)])
                mask[channel], irradiance = self._group(plain, colored=False)
                if all(light.intensity >= undimmed(light).intensity / 2 for light in group):
                    brightness += irradiance * float(LUMINANCE @ color / np.pi)
        return mask, brightness

    def _group(self, lights: list[Light], colored: bool) -> np.ndarray:
        """If `colored`, its irradiance and its way. Otherwise its visibility, and the brightness that passes."""
        lights = sorted((replace(light, lineage=(), dimming=None, mask_channel=None) for light in lights), key=lamp_id)
        key = encode((lights, colored))
        if key not in self._groups:
            table = None if key in self._earlier else self._table_of({f"{i:06}": own for i, own in enumerate(lights)})
            is_soft = any(isinstance(light.emitter, Area) for light in lights)
            self._groups[key] = self._traced(table, colored, is_soft) if table else self._earlier[key]
        return self._groups[key]

    def _traced(self, lamps: LightTable, colored: bool, is_soft: bool) -> np.ndarray:
        count, pyramid, (first, *later) = len(self._texels), self._pyramid, self._rounds[not (colored or is_soft)]
        sums, rays = self._sums(lamps, np.arange(count), first, colored), np.full(count, first, np.float32)
        for number, passes in enumerate(later):
            visible, lit = _visibility(sums), (sums[3] > 0).astype(np.float32)
            if number:
                # Neighbours that agree on a share between 0 and 1 do so behind a gel, and need no more.
                doubt = np.sqrt(pyramid.smoothed(pyramid.variances(visible)) * (visible * (1 - visible) > 0.01))
            else:
                around, weights = pyramid.smoothed(pyramid.smoothed(np.array([visible, lit])))
                doubt = np.abs(around / np.maximum(weights, 1e-6) - visible)
            chosen = np.flatnonzero((doubt > _MIN_CONTRAST) & (lit > 0))
            # The first ray chose the texel, and would bias it.
            kept = rays[chosen] * bool(number)
            sums[:, chosen] = (sums[:, chosen] * kept + self._sums(lamps, chosen, passes, colored) * passes) / (
                kept + passes
            )
            rays[chosen] = kept + passes

        total, visible = sums[3], _visibility(sums)
        lit = (total > 0).astype(np.float32)
        around, weights = pyramid.smoothed(np.array([visible, lit]))
        # Where the lamps give nothing, filtering must still find their visibility next door.
        visible = np.where(total > 0, visible, around / np.maximum(weights, 1e-6))
        # The rays are stratified, so their variance falls faster than their number grows.
        variances = (visible * (1 - visible)).clip(0) / rays**1.5 * (rays > first)
        if is_soft:
            # In a wide penumbra a texel's few rays often agree by chance, and would be kept as a spot. Neighbours'
            # rays are stratified together, and so differ by about twice the variance that filtering leaves.
            variances = np.maximum(variances, pyramid.around(pyramid.variances(visible), _POOLED_LEVEL) / 2)
        values = visible[None]
        if colored:
            # Picking a lamp adds noise to the colour and the direction, which is known where all the lamps are seen.
            rest = sums[[0, 1, 2, 4, 5, 6]] + sums[[8, 9, 10, 12, 13, 14]] * visible
            values = np.vstack([values, rest / np.maximum(total, 1e-30)])
        if variances.any():
            values = pyramid.denoised(values, variances)[0]
        if not colored:
            return np.vstack([values.clip(0, 1), values.clip(0, 1) * total])
        return np.vstack([values[1:4].clip(0), values[4:]]) * total

    def _sums(self, lamps: LightTable, chosen: np.ndarray, passes: int, colored: bool) -> np.ndarray:
        """The means of what shaders/bake/lamp_sums.frag gives."""
        names = _SUMS if colored else _SUMS[:1]
        means = np.zeros((4 * len(names), len(chosen)), np.float32)
        for start in range(0, len(chosen), _TEXELS_AT_ONCE):
            sensors = self._texels.sensors(chosen[start : start + _TEXELS_AT_ONCE], spread=passes >= 4)
            for number, texture in enumerate(self._passes(lamps, sensors, passes, names)):
                means[4 * number : 4 * number + 4, start : start + len(sensors)] = read_list(texture, len(sensors)).T
        return means / passes

    def _passes(self, lamps: LightTable, sensors: PointSensors, passes: int, names: tuple[str, ...]) -> list:
        tracer, area, defines = self._tracer, sensors.area(0), ("COLORED",) * (len(names) > 1)
        (target, sums), (ray_target, rays), (passed_target, passed) = (
            tracer.targets(sensors.size_px, own) for own in (names, RAY_NAMES + _EXTRAS, ("lamp_passed",))
        )
        target.clear()
        for batch in lamps.batches if lamps.lights else ():
            inputs = lamp_inputs(tracer, lamps, batch, np.ones(len(batch.numbers), bool), tracer.classes)
            for number in range(passes):
                own = {
                    "pass_number": number,
                    "pass_count": passes,
                    "seed": 977 + passes + number,
                    "noise_corner": (0, 0),
                }
                own = inputs | sensors.textures(number) | own
                tracer.device.state()
                tracer.cover(ray_target, area, "bake/lamp_rays", lamps.defines + defines, own)
                passed_target.clear()
                tracer.add_unoccluded(passed_target, area, rays, inputs["blocker_links"])
                tracer.cover(target, area, "bake/lamp_sums", defines, rays | passed)
        return list(sums.values())


def _visibility(sums: np.ndarray) -> np.ndarray:
    return LUMINANCE @ sums[:3] / np.maximum(sums[3], 1e-30)
