"""A report on this machine to paste into a bug: its GL device, and whether each pass draws a known answer."""

import importlib.metadata
import math
import platform
import re
import tomllib
import traceback
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from msgspec.structs import replace

from ..core.errors import CancelledError
from ..core.progress import Progress, no_progress
from ..core.software import is_software
from ..gpu.device import Device, shared_device
from ..passes.display import to_display
from ..photometry.units import BLENDER_EV100, LUMENS_PER_WATT
from ..protocol.messages import Examination
from ..scene.bake_orders import BakeOrder
from ..scene.bakes import with_surface_light
from ..scene.cameras import Camera
from ..scene.decals import Decal, DecalOptions
from ..scene.geometry import Instance, Mesh, Primitive
from ..scene.graphs import Graph, Node
from ..scene.lights import Area, Light, Point, Spot, Sun
from ..scene.materials import Image, Material, Texture
from ..scene.scene import Changes, Scene, changes_between
from ..scene.settings import Settings
from ..scene.transforms import aimed
from .render_passes import render_passes
from .session import Session

_LIMITS = """TEXTURE_SIZE ARRAY_TEXTURE_LAYERS TEXTURE_IMAGE_UNITS DRAW_BUFFERS UNIFORM_BLOCK_SIZE
    FRAGMENT_UNIFORM_COMPONENTS VERTEX_ATTRIBS VERTEX_OUTPUT_COMPONENTS"""
_LIBRARIES = ("numpy", "moderngl", "glcontext", "msgspec", "pillow", "xatlas")
_SIDE_PX, _ALBEDO, _TOLERANCE = 16, 0.5, 0.04
# What makes the floor's pixels equal to its albedo.
_LUX = math.pi * LUMENS_PER_WATT
_CORNERS = np.array([[x, y, z] for x in (-1, 1) for y in (-1, 1) for z in (-1, 1)], np.float32)
_SQUARE = Primitive(_CORNERS[[0, 1, 5, 4]] * np.array([1, 0, 1], np.float32), np.array([0, 1, 2, 0, 2, 3], np.uint32))
_SQUARE.uv_sets = [np.zeros((4, 2), np.float32)]
_FACES = [[0, 1, 3, 2], [4, 6, 7, 5], [0, 4, 5, 1], [2, 3, 7, 6], [0, 2, 6, 4], [1, 5, 7, 3]]
# It faces inwards.
_ROOM = Primitive(_CORNERS, np.array(_FACES, np.uint32)[:, [0, 2, 1, 0, 3, 2]].ravel())


def _matt(**fields: Any) -> Material:
    return Material(base_color=(_ALBEDO,) * 3, metallic=0, specular=0, double_sided=True, **fields)


def _from_above(height_m: float) -> np.ndarray:
    return aimed(np.array([0, height_m, 0.0]), np.array([0, -1.0, 0]), up=(0, 0, -1))


def _with(scene: Scene, name: str, shape: Primitive, material: Material, height_m: float = 0.0) -> Scene:
    matrix = np.eye(4)
    matrix[1, 3] = height_m
    scene.meshes[name], scene.materials[name] = Mesh([shape]), material
    scene.instances[name] = Instance(name, [name], matrix[None], lineage=(name,))
    return scene


def _floor(emitter: Any = None, material: Material | None = None, **lamp: Any) -> Scene:
    """Under a lamp that is 2 m up and gives its middle `_LUX`."""
    scene = _with(Scene(), "floor", _SQUARE, material or _matt())
    scene.lights["lamp"] = Light(emitter or Sun(), _from_above(2), _LUX * (4 if emitter else 1), **lamp)
    scene.images["white"] = Image(np.full((2, 2, 4), 255, np.uint8))
    return scene


def _glowing_room() -> Scene:
    """Its walls glow by 1, and reflect half of all that again and again, so they show 2."""
    return _with(Scene(), "room", _ROOM, _matt(emissive=(1, 1, 1)), height_m=1)


def _session(scene: Scene) -> Session:
    (session := Session()).update(Changes(scene))
    return session


_CAMERA = Camera(_from_above(1), 0.02, near_m=0.01)


def _settings(**fields: Any) -> Settings:
    return replace(Settings(size_px=(_SIDE_PX,) * 2, quality="fast", indirect="off"), **fields)


def _drawn(scene: Scene, **settings: Any) -> float:
    return float(_session(scene).picture(_CAMERA, _settings(**settings))[..., :3].mean())


def _decal() -> float:
    (scene := _floor()).decals["decal"] = Decal("decal", _from_above(0), DecalOptions(tint=(0.2, 0.2, 0.2)))
    return _drawn(scene)


def _many_lamps() -> float:
    """They are far above a step, whose edge makes the tile deep."""
    scene, count = _with(_floor(), "step", _SQUARE, _matt(), 0.5), 40
    scene.instances["step"].matrices[0, 0, 3] = 1
    lamp = Light(Point(), _from_above(100), _LUX * 100**2 / count, casts_shadow=False)
    scene.lights = dict.fromkeys(map(str, range(count)), lamp)
    return _drawn(scene)


def _graph() -> float:
    nodes = Node("number", (), (1,)), Node("math_sqrt", (0,)), Node("smooth_normal"), Node("bsdf_diffuse", (1, 2))
    return _drawn(_floor(material=Material(graph=Graph((*nodes, Node("fit_material", (3,), (0,))), (1.0, 0.09)))))


def _baked(order: BakeOrder, **fields: Any) -> float:
    settings = _settings(indirect="baked", bake_quality="fast", **fields)
    session = _session(scene := _glowing_room())
    bakes = session.bake(order, settings)
    bakes.put_into(lit := with_surface_light(scene, bakes.surfaces, settings) if bakes.surfaces else scene)
    session.update(changes_between(session.scene, lit))
    return float(session.picture(_CAMERA, settings)[..., :3].mean())


def _display() -> float:
    settings = _settings(view_transform="standard")
    return float(to_display(np.full((4, 4, 4), (0.5, 0.5, 0.5, 1), np.float32), BLENDER_EV100, settings)[..., 0].mean())


# Each draws something, and has the right answer beside it.
CHECKS: dict[str, tuple[Callable[[], float], float]] = {
    "sun": (lambda: _drawn(_floor()), _ALBEDO),
    "point lamp": (lambda: _drawn(_floor(Point(0.05))), _ALBEDO),
    "spot lamp with a cookie": (lambda: _drawn(_floor(Spot(inner_rad=0.5), cookie="white")), _ALBEDO),
    "area lamp": (lambda: _drawn(_floor(Area((0.1, 0.1)))), _ALBEDO),
    "many lamps": (_many_lamps, _ALBEDO),
    "shadow map": (lambda: _drawn(_with(_floor(), "roof", _SQUARE, _matt(), 1.5)), 0),
    "texture": (lambda: _drawn(_floor(material=_matt(textures={"base_color": Texture("white")}))), _ALBEDO),
    "node material": (_graph, 0.3),
    # Half of the floor shows, in half of the light, under half of the veil.
    "see-through layer": (
        lambda: _drawn(_with(_floor(), "veil", _SQUARE, _matt(alpha=0.5, alpha_mode="BLEND"), 0.5)),
        0.375,
    ),
    "decal": (_decal, 0.2),
    "fog": (
        lambda: _drawn(_floor(material=_matt(unlit=True)), fog_density_per_m=1, fog_color=(0, 0, 0)),
        _ALBEDO / math.e,
    ),
    "bloom": (lambda: _drawn(_floor(), bloom=0.5), _ALBEDO),
    "world": (lambda: _drawn(_floor(), indirect="baked", world_color=(1, 1, 1)), 2 * _ALBEDO),
    "grids and probes": (lambda: _baked(BakeOrder(automatic=True)), 2),
    "lightmap": (lambda: _baked(BakeOrder(surfaces=True), baked_light="lightmap", lightmap_size_px=32), 2),
    "traced light": (lambda: _drawn(_glowing_room(), indirect="auto", quality="balanced"), 2),
    "depth pass": (
        lambda: float(render_passes(_session(_floor()), ["depth"], _CAMERA, _settings())["depth"].mean()),
        1,
    ),
    "pixel buffer": (lambda: float(_session(_floor()).start_picture(_CAMERA, _settings())()[..., :3].mean()), _ALBEDO),
    "view transform": (_display, 187.5),
}


def _version_of(name: str) -> str:
    try:
        return f"{name} {importlib.metadata.version(name)}"
    except importlib.metadata.PackageNotFoundError:
        return f"{name} of no known version"


def _own_version() -> str:
    """An extension has its manifest, and pip keeps the version instead."""
    manifest = Path(__file__).parents[2] / "blender_manifest.toml"
    return (
        f"footcandle {tomllib.loads(manifest.read_text('utf-8'))['version']}"
        if manifest.exists()
        else _version_of("footcandle")
    )


def _device_lines(device: Device) -> list[str]:
    info = device.gl.info
    limits = (f"{name} {info.get(f'GL_MAX_{name}', '?')}" for name in _LIMITS.split())
    return [
        f"Device: {device.name}, by {info['GL_VENDOR']}" + ", in software" * is_software(device.name),
        f"OpenGL: {info['GL_VERSION']}",
        f"Limits: {', '.join(limits)}",
    ]


def _failure(error: Exception) -> str:
    frame = traceback.extract_tb(error.__traceback__)[-1]
    # A path may hold the user's name, so only its last part is kept.
    text = re.sub(r"(?:[A-Za-z]:)?[\\/](?:[^\\/:'\"]*[\\/])+", "", " ".join(str(error).split()))
    return f"FAILED with {type(error).__name__} at {Path(frame.filename).name}:{frame.lineno}: {text}"


def _verdict(draw: Callable[[], float], right: float) -> str:
    try:
        found = draw()
    except CancelledError:
        raise
    except Exception as error:
        return _failure(error)
    return "ok" if abs(found - right) <= _TOLERANCE * right + 1e-3 else f"FAILED with {found:.4g} for {right:.4g}"


def examine(progress: Progress = no_progress) -> Examination:
    lines = [
        f"{_own_version()} on {platform.system()} {platform.release()}, {platform.machine()}",
        f"Python {platform.python_version()}, {', '.join(map(_version_of, _LIBRARIES))}",
    ]
    try:
        lines += _device_lines(shared_device())
    except Exception as error:
        return Examination("\n".join([*lines, f"Device: {_failure(error)}"]), False)
    verdicts: dict[str, str] = {}
    for name, check in CHECKS.items():
        progress(len(verdicts) / len(CHECKS))
        verdicts[name] = _verdict(*check)
    lines += [f"{name}: {verdict}" for name, verdict in verdicts.items()]
    return Examination("\n".join(lines), set(verdicts.values()) == {"ok"})
