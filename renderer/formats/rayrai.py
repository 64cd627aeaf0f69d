"""rayrai's two sidecars: reflection probes and area lamps, beside a glTF with +Z up."""

from pathlib import Path
from typing import Annotated, Any, Literal, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct

from ..photometry.units import CANDELA_PER_AREA_WATT
from ..scene.lights import Area, Length, Light, Positive
from ..scene.probes import Probe, ProbeOptions, Shape
from ..scene.scene import Scene
from ..scene.transforms import UNIT_BOX, Y_UP_FROM_Z_UP, aimed, transform_boxes
from .sidecar import Coordinate, Sidecar, json_bytes, read_json

# Starts the id of a lamp that only rayrai's file holds.
LIGHT_ID = "rayrai light "
_TURN = Y_UP_FROM_Z_UP[:3, :3]
_Vector = tuple[Coordinate, Coordinate, Coordinate]


class _Capture(Struct):
    resolution: Annotated[int, Meta(ge=16, le=512)] = 64
    shadows: bool = False
    environment_background: bool = False
    environment_exposure: float = 1.0


class _Probe(Struct, kw_only=True):
    name: str = "Probe"
    position: _Vector
    radius: Positive = 5.0
    strength: Annotated[float, Meta(ge=0, le=1000)] = 1.0
    capture: _Capture = msgspec.field(default_factory=_Capture)
    box_projection: bool = False
    box_min: _Vector | msgspec.UnsetType = msgspec.UNSET
    box_max: _Vector | msgspec.UnsetType = msgspec.UNSET

    def __post_init__(self) -> None:
        if self.box_projection and not (self.box_min and self.box_max and np.less(self.box_min, self.box_max).all()):
            raise ValueError("`box_projection` needs a `box_min` that is below its `box_max`")
        sides = np.ptp(np.array([self.box_min, self.box_max]), axis=0) if self.box_projection else np.ones(3)
        if sides.max() >= 1e9 * sides.min():
            raise ValueError("The box from `box_min` to `box_max` is flat")


class _Light(Struct, kw_only=True):
    name: str = "Area"
    type: Literal["area"] = "area"
    position: _Vector
    direction: _Vector
    right: _Vector = (0.0, 0.0, 0.0)
    up: _Vector
    size: tuple[Positive, Positive]
    energy: Length
    color: tuple[Length, Length, Length] = (1.0, 1.0, 1.0)
    shape: Literal["SQUARE", "RECTANGLE", "DISK", "ELLIPSE"] = "RECTANGLE"

    def __post_init__(self) -> None:
        if not any(self.direction):
            raise ValueError("`direction` has no length")


class _File(Struct, kw_only=True):
    version: Literal[1] = 1
    coordinate_system: Literal["z_up"] = "z_up"


class _Probes(_File):
    probes: list[_Probe]


class _Lights(_File):
    lights: list[_Light]


_Kind = TypeVar("_Kind", bound=_File)


def _names(gltf_path: Path, kind: str) -> list[Path]:
    """In the order in which rayrai looks for them."""
    return [gltf_path.with_name(f"{start}.rayrai_{kind}.json") for start in (gltf_path.name, gltf_path.stem)]


def rayrai_paths(gltf_path: Path) -> list[Path]:
    """Those that we write."""
    return [_names(gltf_path, kind)[0] for kind in ("probes", "lights")]


def is_z_up(gltf_path: Path, sidecar: Sidecar | None) -> bool:
    if sidecar:
        return sidecar.up_axis == "z"
    return any(path.exists() for kind in ("probes", "lights") for path in _names(gltf_path, kind))


def is_rayrai_light(light: Light) -> bool:
    return isinstance(light.emitter, Area) and light.profile is None


def _z_up(vector: np.ndarray) -> Any:
    return (_TURN.T @ vector + 0.0).tolist()


def _probe_entry(probe: Probe) -> _Probe:
    half_sides = np.linalg.norm(probe.matrix[:3, :3], axis=0)
    reach_m = np.linalg.norm(half_sides) if probe.shape == "box" else half_sides.max()
    entry = _Probe(
        name=probe.name,
        position=_z_up(probe.position),
        radius=float(reach_m + np.linalg.norm(probe.position - probe.matrix[:3, 3])),
        strength=probe.options.strength,
        capture=_Capture(min(max(probe.options.resolution_px, 16), 512), shadows=True, environment_background=True),
    )
    if probe.parallax and probe.parallax[0] == "box":
        centre, half_size = transform_boxes(Y_UP_FROM_Z_UP.T @ probe.parallax[1], UNIT_BOX)
        entry.box_projection = True
        entry.box_min, entry.box_max = (centre - half_size).tolist(), (centre + half_size).tolist()
    return entry


def _light_entry(light: Light, area: Area) -> _Light:
    right, up, back, position = light.pose[:3].T
    even, elliptical = area.size_m[0] == area.size_m[1], area.shape == "ellipse"
    return _Light(
        name=light.lineage[0],
        position=_z_up(position),
        direction=_z_up(-back),
        right=_z_up(right),
        up=_z_up(up),
        size=area.size_m,
        energy=light.intensity / CANDELA_PER_AREA_WATT,
        color=light.color,
        shape=("DISK" if even else "ELLIPSE") if elliptical else ("SQUARE" if even else "RECTANGLE"),
    )


def rayrai_files(gltf_path: Path, scene: Scene) -> dict[Path, bytes]:
    probes = [_probe_entry(probe) for probe in scene.probes.values() if probe.shape != "plane"]
    lights = [
        _light_entry(light, light.emitter)
        for light in scene.lights.values()
        if isinstance(light.emitter, Area) and is_rayrai_light(light)
    ]
    return dict(
        zip(rayrai_paths(gltf_path), map(json_bytes, (_Probes(probes=probes), _Lights(lights=lights))), strict=True)
    )


def _placed(centre: np.ndarray, half_size: Any) -> np.ndarray:
    matrix = np.diag([*np.broadcast_to(half_size, 3), 1.0])
    matrix[:3, 3] = centre
    return Y_UP_FROM_Z_UP @ matrix


def _read(gltf_path: Path, kind: str, empty: _Kind) -> _Kind:
    path = next((path for path in _names(gltf_path, kind) if path.exists()), None)
    return read_json(path, type(empty)) if path else empty


def read_rayrai(gltf_path: Path, scene: Scene) -> None:
    """A lamp replaces the glTF's of the same name. Probes arrive unbaked, as rayrai captures them itself."""
    for number, probe in enumerate(_read(gltf_path, "probes", _Probes(probes=[])).probes):
        parallax: tuple[Shape, np.ndarray] | None = None
        if probe.box_projection:
            low, high = np.array([probe.box_min, probe.box_max])
            parallax = "box", _placed((low + high) / 2, (high - low) / 2)
        scene.probes[f"rayrai probe {number}"] = Probe(
            probe.name,
            "sphere",
            _placed(np.array(probe.position), probe.radius),
            _TURN @ probe.position,
            parallax=parallax,
            options=ProbeOptions(strength=probe.strength, resolution_px=probe.capture.resolution),
        )
    namesakes: dict[str, list[str]] = {}
    for key, known in scene.lights.items():
        namesakes.setdefault(known.lineage[0], []).append(key)
    for number, light in enumerate(_read(gltf_path, "lights", _Lights(lights=[])).lights):
        key = keys.pop(0) if (keys := namesakes.get(light.name)) else f"{LIGHT_ID}{number}"
        scene.lights[key] = Light(
            Area(light.size, "ellipse" if light.shape in ("DISK", "ELLIPSE") else "rectangle"),
            aimed(_TURN @ light.position, _TURN @ light.direction, _TURN @ light.up),
            light.energy * CANDELA_PER_AREA_WATT,
            light.color,
            lineage=(light.name,),
        )
