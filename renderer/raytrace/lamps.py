"""The light that comes straight from lamps, with traced shadows.

Each pass works out every lamp's unshadowed light exactly, and sends one shadow ray, to a lamp that is picked by its
share of that. So there is noise only where the lamps are not all seen or all hidden.
"""

import functools
import math
from collections.abc import Callable, Iterable
from typing import Any

import moderngl
import numpy as np

from ..gpu.brdf_tables import ggx_tables
from ..gpu.device import texture_of
from ..gpu.items import ReceiverClass
from ..gpu.layouts import BATCH_LIGHTS, SUN
from ..gpu.light_table import LightBatch, LightTable, light_mask
from ..gpu.tables import entries, table
from ..scene.geometry import Visibility
from ..scene.lights import Light, hollow_m
from ..scene.settings import Region
from .lists import read_list
from .sensors import Sensors
from .tracer import RAY_NAMES, Tracer

# The dimmest lamp of the bright tier has this many times the share of the next.
_TIER_GAP = 3.0
_VOTERS = 128


def _hollow_m(light: Light) -> float:
    """A lamp with Soft Falloff is a disk through its centre, so things within its radius do cast."""
    return hollow_m(light, bulb_share=not getattr(light.emitter, "soft_falloff", False))


def lamp_tiers(members: np.ndarray, shares: np.ndarray) -> list[np.ndarray]:
    """Splits off those of some lamps that far outshine the rest, by their `shares` of the unshadowed light.

    If they are hidden, as a spot outside a window mostly is, they would take nearly all the rays from the others.
    """
    ranked = np.sort(shares[members])[::-1]
    held = np.cumsum(ranked) / (ranked.sum() + 1e-30)
    gaps = (ranked[:-1] > _TIER_GAP * ranked[1:]) & (held[:-1] > 0.6) & (np.append(0, held)[:-2] < 0.9)
    if not gaps.any():
        return [members] * bool(members.any())
    bright = shares >= ranked[gaps.argmax()]
    return [members & bright, members & ~bright]


def _rough_shares(lamps: LightTable, batch: LightBatch, positions: np.ndarray) -> np.ndarray:
    """By brightness and distance alone. Each of a few of the positions has one vote."""
    rows, some = lamps.rows[batch.numbers], positions[:: len(positions) // _VOTERS + 1]
    squares_m2 = ((rows["position"][:, None] - some) ** 2).sum(axis=2) + rows["radius"][:, None] ** 2 + 1e-12
    votes = (lamps.brightness[batch.numbers] * (rows["kind"] != SUN))[:, None] / squares_m2
    return (votes / (votes.sum(axis=0) + 1e-30)).sum(axis=1)


def lamp_inputs(
    tracer: Tracer,
    lamps: LightTable,
    batch: LightBatch,
    members: np.ndarray,
    receivers: Iterable[Visibility | ReceiverClass],
) -> dict[str, Any]:
    """Those of shaders/raytrace/lamp_sampling.glsl for some lamps of a batch, and the links of their shadow rays."""
    lights = [lamps.lights[i] for i in batch.numbers]

    def row(*columns: list[bool]) -> np.ndarray:
        return np.pad(entries(*map(np.array, columns)), ((0, BATCH_LIGHTS - len(lights)), (0, 0)))

    @functools.cache
    def receiving(unlit_by: tuple[str, ...], shadowed: bool) -> np.ndarray:
        return row([light.receiver_set not in unlit_by for light in lights], [shadowed] * len(lights))

    @functools.cache
    def blocking(exempt: tuple[str, ...]) -> np.ndarray:
        return row([set(exempt).isdisjoint(light.blocker_sets) for light in lights])

    shadows = np.array([(light.shadow.shadow_strength * light.wants_shadow, _hollow_m(light)) for light in lights])
    tables = {
        "lamp_shadows": entries(shadows),
        "receiver_links": np.array([receiving(kind.unlit_by, kind.receives_shadows) for kind in receivers]),
        "blocker_links": np.array([blocking(kind.not_blocking) for kind in tracer.classes]),
    }
    inputs = {name: table(tracer.device, values) for name, values in tables.items()}
    return batch.inputs | inputs | {"lamp_mask": light_mask(members), "minor_irradiance": 0.0}


def add_lamp_light(
    tracer: Tracer,
    target: moderngl.Framebuffer,
    area: list[Region],
    lamps: LightTable,
    rays: tuple[int, int],
    positions: np.ndarray,
    receivers: Callable[[int], dict[str, Any]],
    program: tuple[str, tuple[str, ...]] = ("lamp_rays", ()),
) -> None:
    """`rays` are for each sun and for each tier of the other lamps. `positions` are some of the receivers'.

    `receivers` gives what the program reads in each pass. Each sun has its own rays, as it is hidden indoors.
    """
    ray_target, ray_textures = tracer.targets(target.size, RAY_NAMES)
    for batch in lamps.batches if lamps.lights else ():
        suns = lamps.rows["kind"][batch.numbers] == SUN
        shared = lamp_inputs(tracer, lamps, batch, suns, tracer.classes) | {"noise_corner": (0.0, 0.0)}
        shared |= ggx_tables(tracer.device)
        runs = [(np.arange(len(suns)) == i, rays[0]) for i in np.flatnonzero(suns)]
        runs += [(tier, rays[1]) for tier in lamp_tiers(~suns, _rough_shares(lamps, batch, positions))]
        for members, passes in runs:
            for number in range(passes):
                own = {
                    "lamp_mask": light_mask(members),
                    "pass_number": number,
                    "pass_count": passes,
                    "seed": 977 + number,
                }
                own = shared | receivers(number) | own
                tracer.device.state()
                tracer.cover(ray_target, area, program[0], lamps.defines + program[1], own)
                tracer.add_unoccluded(target, area, ray_textures, shared["blocker_links"])


def lamp_light(tracer: Tracer, lamps: LightTable, sensors: Sensors, sun_rays: int, lamp_rays: int) -> np.ndarray:
    """For each of a list of sensors, the mean radiance under its lobe. For a diffuse one that is irradiance over pi."""
    target, _ = tracer.targets(sensors.size_px, ("lamp_light",))
    target.clear()
    positions = sensors.picked(np.arange(_VOTERS) / _VOTERS)[:, 0, :3] if sensors.weight else np.zeros((0, 3))
    add_lamp_light(tracer, target, sensors.area(0), lamps, (sun_rays, lamp_rays), positions, sensors.textures)
    return read_list(texture_of(target), round(sensors.weight))[:, :3] / math.pi
