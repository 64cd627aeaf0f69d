"""Numbers that the readers' shared shading must reproduce. The renderer's own shaders make them, from seeded inputs."""

import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from footcandle.renderer.gpu import blurs, volumes
from footcandle.renderer.gpu.device import Device, shared_device, texture_of
from footcandle.renderer.gpu.layouts import BATCH_LIGHTS, GENERATED, LIGHT, LIGHT_OPTIONS
from footcandle.renderer.gpu.light_maps import LightMaps
from footcandle.renderer.gpu.light_table import LightTable
from footcandle.renderer.gpu.records import with_records
from footcandle.renderer.gpu.tables import table
from footcandle.renderer.photometry.units import LUMENS_PER_WATT
from footcandle.renderer.scene.lightmap_texels import decode_direction, encode_direction
from footcandle.renderer.scene.lights import Area, Emitter, Light, Spot
from footcandle.renderer.scene.scene import Scene
from footcandle.renderer.scene.volumes import Grid, Volume, VolumeOptions

KINDS = ("grid", "spot", "area", "luminaire and cookie", "decal", "probe", "fog", "lobes", "lightmap")
_CASES_A_KIND, _CASE_RECORDS = 12, 8
_HEIGHT_FOG = 0.2, -0.5, 2.0
_RAMP_PX = 1024
# The renderer holds a grid's gradients and fences in ten bits.
_TOLERANCES = {"grid": 0.02}


class _Case(NamedTuple):
    kind: str
    # Each is a record, filled up with zeros. A matrix's three rows come last.
    inputs: list[Any]
    rows: np.ndarray = np.eye(4)[:3]
    emitter: Emitter | None = None
    range_m: float | None = None


def _units(dice: np.random.Generator, *shape: int) -> np.ndarray:
    vectors = dice.normal(size=(*shape, 3))
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


def _box(dice: np.random.Generator, half_m: float) -> np.ndarray:
    """Turned, stretched and moved."""
    matrix = np.eye(4)
    matrix[:3, :3] = np.linalg.qr(dice.normal(size=(3, 3)))[0] * half_m * dice.uniform(0.8, 1.3, 3)
    matrix[:3, 3] = dice.uniform(-0.3, 0.3, 3)
    return matrix


def _volumes(dice: np.random.Generator) -> tuple[list[Volume], dict[str, Grid]]:
    """Of each kind, in the order in which they claim a point."""
    kinds: list[tuple[Any, float]] = [("irradiance", 1), ("sky_visibility", 1.5), ("irradiance", 2.2), ("constant", 4)]
    made, grids = [], {}
    for number, (kind, half_m) in enumerate(kinds):
        options = VolumeOptions(kind=kind, strength=0.8, edge_fade_m=0.5)
        made.append(Volume(str(number), _box(dice, half_m), (3, 4, 3), options, grid=str(number)))
        light = dice.uniform(0.3, 1, (36, 4, 1)) * np.dstack([np.ones((36, 4)), dice.uniform(-0.4, 0.4, (36, 4, 3))])
        fences = np.dstack([_units(dice, 36, 4), dice.uniform(0.4, 2, (36, 4))])
        fences[::9, 0, 3] *= -1
        grids[str(number)] = Grid(light.astype("f4"), fences.astype("f2"))
    return sorted(made, key=lambda volume: volume.spacing_m), grids


def _volume_records(made: list[Volume], grids: dict[str, Grid]) -> np.ndarray:
    """As readers/common/grids.glsl reads them."""
    heads, probes = [], []
    for number, volume in enumerate(made):
        options, grid = volume.options, grids[volume.grid or ""]
        kind = ("irradiance", "sky_visibility", "constant").index(options.kind)
        strength = options.strength * (options.fill_lux / math.pi / LUMENS_PER_WATT if kind == 2 else 1)
        heads += [*np.linalg.inv(volume.world_from_cells())[:3], (*volume.samples, 6 * len(made) + 8 * 36 * number)]
        heads += [(*volume.cell_m / options.edge_fade_m, kind), (strength, strength, strength, 0)]
        probes.append(np.hstack([grid.light, grid.fences]).reshape(-1, 4))
    return np.vstack([heads, *probes])


def _cases(dice: np.random.Generator, volume_count: int) -> Iterator[_Case]:
    """One of each kind."""
    point, (face, view, normal), flag = dice.uniform(-1, 1, 3), _units(dice, 3), dice.integers(2)
    view *= np.sign(view @ face)
    below = np.array([*dice.uniform(-1, 1, 2), -dice.uniform(1, 3)])
    yield _Case("grid", [(*1.3 * point, volume_count), face, 3 * view, normal])
    inner, outer, radius_m, stretch = 0.2, dice.uniform(0.5, 0.9), dice.uniform(0, 0.3), (1.0, dice.uniform(0.8, 1.5))
    spot = Spot(radius_m, bool(dice.integers(2)), inner, outer, "smoothstep" if flag else "squared", stretch)
    bulb = radius_m, spot.soft_falloff, 1 / 5, flag
    yield _Case("spot", [below, bulb, (math.cos(inner), math.cos(outer), *stretch)], emitter=spot, range_m=5)
    width_m, height_m = dice.uniform(0.1, 3, 2) * (1 if flag else 0.05)
    # A wall's horizon cuts through a large lamp.
    wall = face * (1, 1, 0.1) / np.linalg.norm(face * (1, 1, 0.1))
    yield _Case("area", [below, (width_m, height_m), wall if flag else (0, 0, 1)], emitter=Area((width_m, height_m)))
    yield _Case("luminaire and cookie", [below if flag else normal, dice.uniform(0.3, 1, 3)])
    yield _Case("decal", [(*1.05 * point, dice.uniform(0, 1)), (0.1, 0.6, dice.uniform(0.1, 1))])
    eye, shape = dice.uniform(-0.5, 0.5, 3), np.linalg.inv(_box(dice, 3))[:3]
    yield _Case("probe", [(*point, flag), (*face, dice.uniform(0, 0.9)), eye, view], shape)
    yield _Case("fog", [(*2 * point, 6), view, _HEIGHT_FOG, (flag, 0.7, dice.uniform(0.1, 1))], shape)
    yield _Case("lobes", [(*face, abs(point[0])), view, (1, 2, 3)])
    share = dice.uniform(0.1, 0.9, (1, 1))
    gradient = 0.3 * np.cross(face, normal) + face * (1 + share.item()) / 2
    yield _Case("lightmap", [encode_direction(gradient[None, None], share)[0, 0] / 255, face, (face + 0.4 * normal)])


def _lightmap_answer(case: _Case) -> list[float]:
    """The renderer's own decoding, with the formulas of docs/sidecar.md."""
    texel, face, normal = case.inputs
    gradient, share = decode_direction(np.rint(255 * texel))
    to_lamp = face * share + gradient - face * (gradient @ face)
    return [max(1 + gradient @ (normal - face), 0), *to_lamp / np.linalg.norm(to_lamp)]


def _lamp_inputs(device: Device, cases: list[_Case], records: np.ndarray) -> dict[str, Any]:
    """Notes each case's lamp in its first record. A luminaire's case takes two."""
    rows, options, count = np.zeros(BATCH_LIGHTS, LIGHT.dtype), np.zeros(BATCH_LIGHTS, LIGHT_OPTIONS.dtype), 0
    for case, (head, *_) in zip(cases, records, strict=True):
        head[1] = count
        if case.emitter:
            lamp = Light(case.emitter, np.eye(4), LUMENS_PER_WATT, range_m=case.range_m)
            rows[count] = LightTable(device, LightMaps(device), Scene(), {"": lamp}).rows[0]
            rows[count]["inverse_range"] = 1 / (case.range_m or math.inf)
            count += 1
        elif case.kind == "luminaire and cookie":
            options[count]["cookie_half_size"], options[count]["cookie_growth"] = case.inputs[1][:2], case.inputs[1][2]
            options[count]["cookie_strength"], options[count + 1]["profile"] = 1, 1
            count += 2
    v, u = np.mgrid[0:1:2j, 0:1:2j]
    middles = (np.indices((_RAMP_PX, _RAMP_PX))[::-1].transpose(1, 2, 0) + 0.5) / _RAMP_PX
    return {
        "Lights": device.gl.buffer(rows.tobytes().ljust(2**14, b"\0")),
        "LightOptions": device.gl.buffer(options.tobytes().ljust(2**14, b"\0")),
        "profiles": device.gl.texture_array((2, 2, 2), 1, np.array([u, v], "f4"), dtype="f4"),
        "cookies": device.gl.texture_array((_RAMP_PX, _RAMP_PX, 1), 2, middles.astype("f4", order="C"), dtype="f4"),
    }


def make_vectors() -> dict[str, Any]:
    """The `records` to upload, four numbers each; and the `cases`, each with the record to give to `fc_check`."""
    dice, device = np.random.default_rng(18), shared_device()
    made, grids = _volumes(dice)
    cases = [case for _ in range(_CASES_A_KIND) for case in _cases(dice, len(made))]
    records = np.zeros((len(cases), _CASE_RECORDS, 4), np.float32)
    for case, own in zip(cases, records, strict=True):
        own[0, 0], own[5:] = KINDS.index(case.kind), case.rows
        for record, numbers in zip(own[1:], case.inputs, strict=False):
            record[: len(numbers)] = numbers
    listing, inputs = with_records(device, volumes.Volumes(device).inputs(made, grids))
    inputs |= _lamp_inputs(device, cases, records) | {"cases": table(device, records), "height_fog": _HEIGHT_FOG}
    inputs |= {"fog_anisotropy": 0.0, "fog_color": (1, 1, 1), "minor_irradiance": 0.0}
    GENERATED["checks/vectors.frag"] = Path(__file__).with_suffix(".glsl").read_text("utf-8")
    defines = (*volumes.DEFINES, *blurs.DEFINES, *listing, "BULBS", "AREAS", "SIZED_LAMPS", "STRETCHES 2")
    device.state()
    try:
        device.cover(target := device.target((len(cases), 1), "f4"), "checks/vectors", defines, **inputs)
    finally:
        del GENERATED["checks/vectors.frag"]
    answers = np.frombuffer(texture_of(target).read(), "f4").reshape(-1, 4).tolist()
    shared = _volume_records(made, grids)
    return {
        "records": np.vstack([shared, records.reshape(-1, 4)]).ravel().tolist(),
        "cases": [
            {
                "name": f"{case.kind} {number // len(KINDS)}",
                "first": len(shared) + _CASE_RECORDS * number,
                "expected": list(map(float, _lightmap_answer(case))) if case.kind == "lightmap" else answer,
                "tolerance": _TOLERANCES.get(case.kind, 0.005),
            }
            for number, (case, answer) in enumerate(zip(cases, answers, strict=True))
        ],
    }


def failures(vectors: dict[str, Any], pixels: Any) -> list[str]:
    """`pixels` are the engine's four floats for each case. A tolerance is a share of the largest of those expected."""
    found = np.reshape(pixels, (-1, 4))
    return [
        f"{case['name']}: {own.tolist()}, and not {case['expected']}"
        for case, own in zip(vectors["cases"], found, strict=True)
        if not np.abs(own - case["expected"]).max() <= case["tolerance"] * max(*np.abs(case["expected"]), 0.05)
    ]
