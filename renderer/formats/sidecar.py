"""`scene.footcandle.json`: what standard glTF cannot hold. Entries are keyed by the ids in the nodes' extras."""

import contextlib
import difflib
import functools
import hashlib
import math
import os
import re
from pathlib import Path
from typing import Annotated, Any, Final, Literal, TypeVar

import msgspec
import numpy as np
from msgspec import Meta, Struct, field

from ..core import limits
from ..core.errors import FootcandleError
from ..photometry.units import LUMENS_PER_WATT
from ..scene.budget import Slot
from ..scene.cameras import Film
from ..scene.decals import DecalMap, DecalOptions
from ..scene.fog import FogOptions
from ..scene.geometry import Visibility
from ..scene.lights import Emitter, Length, LightOptions, Positive, ShadowOptions
from ..scene.materials import MaterialOptions, Share
from ..scene.meters import MeterOptions
from ..scene.probes import ProbeOptions, Shape
from ..scene.settings import Settings
from ..scene.state_choice import MAX_GAIN
from ..scene.volumes import MAX_SAMPLES, Samples, VolumeOptions
from ..scene.world import Direction, SunDisc
from .links import LinkError, beside, linked_path, read_plain

VERSION: Final = 2
ID_KEY = "footcandle_id"
# Of a file in the sidecar's folder.
FileName = Annotated[str, Meta(pattern=r"^[^/\\:\x00]+$")]
Coordinate = Annotated[float, Meta(ge=-1e12, le=1e12)]
Gain = Annotated[float, Meta(ge=0, le=MAX_GAIN)]
_Row = tuple[Coordinate, Coordinate, Coordinate, Coordinate]
# The top three of a matrix.
Rows = tuple[_Row, _Row, _Row]


class UnitEntry(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The unit in which the author gave a lamp's power. It has no effect on the light."""

    name: Literal["lumens", "candela", "lux", "footcandles", "nits"]
    distance_m: Positive = 1.0
    area_m2: Annotated[float, Meta(gt=0, le=1e12)] = 1.0


class LightChange(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """A lamp's settings from a time of the animation on."""

    time_s: Coordinate
    emitter: Emitter
    casts_shadow: bool = True
    options: LightOptions = LightOptions()
    shadow: ShadowOptions = ShadowOptions()
    range_m: Positive | None = None
    axis_gain: Positive = 1.0


class ProfileEntry(Struct, forbid_unknown_fields=True):
    """A luminaire's candela, as shares of its punctual light's, for readers that do not parse EXT_lights_ies."""

    # Little-endian float32, with gamma running fastest.
    table: FileName
    # How many gamma angles there are from 0 to 180 degrees, and C angles from 0 to 360. Both ends are included.
    size: tuple[Annotated[int, Meta(ge=2, le=4096)], Annotated[int, Meta(ge=2, le=4096)]]
    # The punctual light's intensity when the luminaire's multiplier is 1.
    candela: Annotated[float, Meta(ge=0, le=1e30)] = 1.0


class LightEntry(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Replaces the shape of the node's KHR_lights_punctual light, which still gives colour and intensity."""

    emitter: Emitter
    casts_shadow: bool = True
    # A PNG file.
    cookie: FileName | None = None
    options: LightOptions = LightOptions()
    shadow: ShadowOptions = ShadowOptions()
    receiver_set: str | None = None
    blocker_sets: tuple[str, ...] = ()
    # The channel of the lightmaps' shadow masks that holds its shadow: red, green, blue or alpha.
    mask_channel: Annotated[int, Meta(ge=0, le=3)] | None = None
    unit: UnitEntry | None = None
    # How many times the lamp's own intensity its punctual light has: more than 1 for an area lamp with a narrow spread.
    axis_gain: Positive = 1.0
    # In order of time.
    changes: list[LightChange] = []
    profile: ProfileEntry | None = None


class MeterEntry(Struct, forbid_unknown_fields=True):
    """A light meter that faces the +Z of its node."""

    size_m: tuple[Length, Length] = (1.0, 1.0)
    options: MeterOptions = MeterOptions()


class WorldEntry(Struct, forbid_unknown_fields=True):
    """Equirectangular Radiance pictures, which the settings' `world_color` multiplies."""

    lighting: FileName
    # With none, the camera sees `lighting`.
    background: FileName | None = None
    # The rows of the matrix that turns a direction of the pictures into one of the scene.
    rotation: tuple[Direction, Direction, Direction] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
    # What was taken out of `lighting`. It replaces the glTF's light with the id "<world sun>".
    sun: SunDisc | None = None

    def __post_init__(self) -> None:
        if not np.allclose(np.array(self.rotation) @ np.transpose(self.rotation), np.eye(3), atol=0.01):
            raise ValueError("The rows of `rotation` are not unit vectors at right angles")


def _invertible(rows: Rows) -> None:
    if not np.linalg.cond(np.array(rows)[:, :3]) < 1e9:
        raise ValueError("A matrix squashes its shape flat")


class VolumeEntry(Struct, omit_defaults=True, forbid_unknown_fields=True):
    name: str
    # Takes the cube from -1 to 1 to its box.
    matrix: Rows
    samples: Samples = (2, 2, 2)
    options: VolumeOptions = VolumeOptions()
    automatic: bool = False
    grid: FileName | None = None

    def __post_init__(self) -> None:
        _invertible(self.matrix)
        if math.prod(self.samples) > MAX_SAMPLES:
            raise ValueError(f"A volume may have {MAX_SAMPLES:,} samples")


class ProbeEntry(Struct, omit_defaults=True, forbid_unknown_fields=True):
    name: str
    shape: Shape
    # Takes the unit sphere or cube to its influence.
    matrix: Rows
    position: tuple[Coordinate, Coordinate, Coordinate]
    near_m: Positive = 0.01
    falloff: Annotated[float, Meta(ge=0, le=1)] = 0.2
    parallax: tuple[Shape, Rows] | None = None
    options: ProbeOptions = ProbeOptions()
    automatic: bool = False
    reach_out_m: Length = 0.0
    given: bool = False
    # Equirectangular Radiance pictures: all that it sees; the same with the world left out, and how much of the world
    # shows; and what gives the diffuse ambient light.
    picture: FileName | None = None
    surfaces: tuple[FileName, FileName] | None = None
    ambient: FileName | None = None

    def __post_init__(self) -> None:
        _invertible(self.matrix)
        _invertible(self.parallax[1] if self.parallax else self.matrix)


class DecalEntry(Struct, omit_defaults=True, forbid_unknown_fields=True):
    name: str
    # Takes the cube from -1 to 1 to its box. It projects along -Z, with the maps' top at +Y.
    matrix: Rows
    options: DecalOptions = DecalOptions()
    # PNG files.
    maps: dict[DecalMap, FileName] = {}
    receiver_set: str | None = None

    def __post_init__(self) -> None:
        _invertible(self.matrix)


class FogEntry(Struct, omit_defaults=True, forbid_unknown_fields=True):
    name: str
    # Takes the unit sphere or cube to its place.
    matrix: Rows
    options: FogOptions = FogOptions()

    def __post_init__(self) -> None:
        _invertible(self.matrix)


class LightmapEntry(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """Replaces the 8-bit image and the intensity of a material's MOZ_lightmap."""

    picture: FileName
    strength: Length = 1.0
    # A PNG of the ambient occlusion.
    occlusion: FileName | None = None
    # Lossless RGBA images of the picture's size: where its light comes from, and the visibility of Mixed lamps.
    direction: FileName | None = None
    shadow_mask: FileName | None = None
    # The extension's `texCoord`, for a file from which an optimiser has dropped it.
    uv_set: Annotated[int, Meta(ge=0)] = 1

    @property
    def files(self) -> tuple[str | None, ...]:
        return self.picture, self.occlusion, self.direction, self.shadow_mask


def _check_bake_counts(volumes: dict[str, VolumeEntry], probes: dict[str, ProbeEntry]) -> None:
    limits.PROBES.check(len(probes))
    limits.VOLUMES.check(len(volumes))
    limits.ALL_GRID_SAMPLES.check(sum(math.prod(volume.samples) for volume in volumes.values()))


class BakedEntry(Struct, omit_defaults=True, forbid_unknown_fields=True):
    """The baked light of a state or a layer. It has the ids, places and sizes of the sidecar's own."""

    volumes: dict[str, VolumeEntry] = {}
    probes: dict[str, ProbeEntry] = {}
    lightmaps: dict[str, LightmapEntry] = {}
    # The attribute of the glTF's meshes that stands for _LIGHT.
    vertex_light: Annotated[str, Meta(pattern=r"^_LIGHT_[1-9][0-9]*$")] | None = None

    def __post_init__(self) -> None:
        _check_bake_counts(self.volumes, self.probes)


class LampEntry(Struct, frozen=True, forbid_unknown_fields=True):
    """A lamp in one state, before its group's dimmer and tint."""

    # Lux for a sun, the multiplier of a profile, and otherwise candela.
    intensity: Annotated[float, Meta(ge=0, le=1e30)]
    color: tuple[Share, Share, Share] = (1.0, 1.0, 1.0)


class GroupEntry(Struct, omit_defaults=True, forbid_unknown_fields=True):
    lamps: list[str]
    dimmer: Gain = 1.0
    tint: tuple[Gain, Gain, Gain] = (1.0, 1.0, 1.0)
    # What its lamps add at a dimmer of 1 and with no tint, if the group was baked as a layer.
    layer: BakedEntry | None = None


class StateEntry(Struct, omit_defaults=True, forbid_unknown_fields=True):
    settings: Settings
    world: WorldEntry | None = None
    # A lamp that is not listed is the same in all states.
    lamps: dict[str, LampEntry] = {}
    groups: dict[str, GroupEntry] = {}
    # Without the layers.
    baked: BakedEntry = field(default_factory=BakedEntry)
    shadow_slots: list[Slot] = []

    def all_baked(self) -> list[BakedEntry]:
        return [self.baked, *(group.layer for group in self.groups.values() if group.layer)]


_Triple = tuple[Coordinate, Coordinate, Coordinate]
_Stop = Annotated[float, Meta(ge=-32, le=32)]


class DisplayEntry(Struct, forbid_unknown_fields=True):
    """How exposed light becomes the colours on a screen."""

    # The view transform: `size` cubed sRGB colours as little-endian float16, with red running fastest.
    table: FileName | None = None
    size: Annotated[int, Meta(ge=2, le=129)] = 33
    # Light x lies at log2(1 + x / 2^low) / log2(1 + 2^high / 2^low) along each axis.
    stops: tuple[_Stop, _Stop] = (-8.0, 6.0)
    # The rows of the matrix that comes first.
    white_balance: tuple[_Triple, _Triple, _Triple] = ((1.0, 0.0, 0.0), (0.0, 1.0, 0.0), (0.0, 0.0, 1.0))
    # Blender's names for the view transform and the look that the table holds.
    blender_view: tuple[str, str] | None = None


class Sidecar(Struct, forbid_unknown_fields=True, kw_only=True):
    """Lighting for the glTF file of the same name, in glTF's axes and metres."""

    schema: str = field(default="", name="$schema")
    version: Annotated[int, Meta(ge=1, le=VERSION)]
    lumens_per_watt: Annotated[float, Meta(ge=1e-6, le=1e12)] = LUMENS_PER_WATT
    # The glTF that was written with this sidecar has the same in its asset's extras.
    export_id: str = ""
    # Whether the glTF's emission and MOZ_lightmap are in nits, as its lamps are. Otherwise 1 is 683 nits.
    emission_in_nits: bool = False
    # The glTF's. The sidecar's own is always Y.
    up_axis: Literal["y", "z"] = "y"
    settings: Settings = Settings()
    display: DisplayEntry | None = None
    active_camera: str | None = None
    world: WorldEntry | None = None
    cameras: dict[str, Film] = {}
    lights: dict[str, LightEntry] = {}
    meters: dict[str, MeterEntry] = {}
    objects: dict[str, Visibility] = {}
    materials: dict[str, MaterialOptions] = {}
    volumes: dict[str, VolumeEntry] = {}
    probes: dict[str, ProbeEntry] = {}
    decals: dict[str, DecalEntry] = {}
    fog_volumes: dict[str, FogEntry] = {}
    # By material.
    lightmaps: dict[str, LightmapEntry] = {}
    # The lighting states, by name. All else in the sidecar is the active one, with its layers added in.
    states: dict[str, StateEntry] = {}
    active_state: str | None = None
    # Whether the files of the folder are made small for the web; and for each picture that is a WebP file, the light
    # that every fifth byte value stands for.
    compressed: bool = False
    levels: dict[
        FileName, Annotated[list[Annotated[float, Meta(ge=0, le=1e30)]], Meta(min_length=52, max_length=52)]
    ] = {}
    # Sums over the lamps and the world that the bakes were made under, which tell when those have been changed.
    baked_under: list[float] = []
    # The automatic grids and probes came from a Bake, and so count as the author's.
    baked_on_request: bool = False
    # What the budget in the settings gives each light, for readers that do not rank lights themselves.
    shadow_slots: list[Slot] = []
    # Digests of the glTF and the other JSON files, by name, and of this one. They tell what was edited since.
    written: dict[str, str] = {}
    checksum: str = ""

    def __post_init__(self) -> None:
        _check_bake_counts(self.volumes, self.probes)
        limits.STATES.check(len(self.states))
        limits.DECALS.check(len(self.decals))
        limits.FOG_VOLUMES.check(len(self.fog_volumes))
        if self.states and self.active_state not in (None, *self.states):
            raise ValueError("`active_state` is not one of `states`")


class _Header(Struct):
    version: int


_Content = TypeVar("_Content")


def sidecar_path(gltf_path: Path) -> Path:
    return gltf_path.with_suffix(".footcandle.json")


def sidecar_folder(gltf_path: Path) -> Path:
    return gltf_path.with_suffix(".footcandle")


def schema_path(gltf_path: Path) -> Path:
    return sidecar_folder(gltf_path) / "schema.json"


def json_bytes(value: Any) -> bytes:
    return msgspec.json.format(msgspec.json.encode(value)) + b"\n"


@functools.cache
def schema_json() -> bytes:
    return json_bytes({"$schema": "https://json-schema.org/draft/2020-12/schema"} | msgspec.json.schema(Sidecar))


def json_digest(content: bytes) -> str:
    """Of an object, less its own `checksum`. Spaces and line ends, which version control may change, have no say."""
    with contextlib.suppress(ValueError, msgspec.DecodeError, RecursionError):
        content = msgspec.json.encode(msgspec.json.decode(content, type=dict) | {"checksum": ""})
    return hashlib.sha256(content).hexdigest()[:16]


def content_name(kind: str, content: bytes, suffix: str) -> str:
    """Named by content, so that an export never overwrites a file that the last one's sidecar still means."""
    return f"{kind}-{hashlib.sha256(content).hexdigest()[:12]}{suffix}"


def folder_file(gltf_path: Path, name: str) -> Path:
    """If it may be read. Here and below, the message of an error is a clause."""
    return linked_path(beside(sidecar_folder(gltf_path)), name)


def read_folder_file(gltf_path: Path, name: str) -> bytes:
    return read_plain(folder_file(gltf_path, name))


def read_sidecar(gltf_path: Path) -> Sidecar | None:
    path = sidecar_path(gltf_path)
    if not os.path.lexists(path):
        return None
    if (version := read_json(path, _Header).version) > VERSION:
        raise FootcandleError(f"{path}: is version {version}, and this Footcandle reads {VERSION}. Upgrade it.")
    return read_json(path, Sidecar)


def _with_suggestion(cause: str, kind: type) -> str:
    if not (unknown := re.search(r"unknown field `(.*?)`", cause)):
        return cause
    known = {key for part in msgspec.json.schema(kind)["$defs"].values() for key in part.get("properties", ())}
    close = difflib.get_close_matches(unknown[1], sorted(known - {unknown[1]}), 1, 0.75)
    return f"{cause} (is `{close[0]}` meant?)" if close else cause


def read_json(path: Path, kind: type[_Content]) -> _Content:
    try:
        text = read_plain(beside(path), limits.SIDECAR_BYTES).decode("utf-8-sig")
        return msgspec.json.decode(text, type=kind, strict=False)
    except UnicodeDecodeError as error:
        raise FootcandleError(f"{path}: is not UTF-8 text. Save it as UTF-8.") from error
    except (LinkError, limits.LimitError) as error:
        raise FootcandleError(f"{path}: {error}. Remove it, or export the scene again.") from error
    except (msgspec.DecodeError, RecursionError) as error:
        cause = re.sub(
            r"\(byte (\d+)\)", lambda at: f"(line {len(text.encode()[: int(at[1]) + 1].splitlines())})", str(error)
        )
        raise FootcandleError(
            f"{path}: {_with_suggestion(cause, kind)}. Correct that, or export the scene again."
        ) from error


def write_sidecar(
    gltf_path: Path, sidecar: Sidecar, files: dict[str, bytes], companions: dict[Path, bytes] | None = None
) -> None:
    """Writes the sidecar, other engines' `companions`, and into its folder `files` and the schema, for editors."""
    folder, listed = (
        sidecar_folder(gltf_path),
        {schema_path(gltf_path): msgspec.json.format(schema_json(), indent=-1)} | (companions or {}),
    )
    folder.mkdir(exist_ok=True)
    for path, content in ({folder / name: content for name, content in files.items()} | listed).items():
        path.write_bytes(content)
    listed |= {gltf_path: gltf_path.read_bytes()} if gltf_path.exists() else {}
    sealed = msgspec.structs.replace(
        sidecar,
        schema=schema_path(gltf_path).relative_to(gltf_path.parent).as_posix(),
        written={path.name: json_digest(content) for path, content in listed.items()},
    )
    sealed.checksum = json_digest(json_bytes(sealed))
    sidecar_path(gltf_path).write_bytes(json_bytes(sealed))
