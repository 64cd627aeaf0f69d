"""Every setting, declared once.

Blender's properties, the sidecar's validation and schema, `--set` and the reference page all come from `Settings`.
"""

import contextlib
import difflib
from collections.abc import Iterable
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_type_hints

import msgspec
from msgspec import Meta, Struct, inspect

from ..errors import FootcandleError

MAX_PICTURE_SIDE_PX = 16384

# Left, bottom, width and height of a part of the picture.
Region = tuple[int, int, int, int]
Quality = Literal["fast", "balanced", "high", "ultra"]
ViewTransform = Literal["agx", "aces", "neutral", "standard"]
Side = Annotated[int, Meta(ge=1, le=MAX_PICTURE_SIDE_PX)]
Radiance = Annotated[float, Meta(ge=0, le=1e12)]


def _about(title: str, description: str, blender: str = "", **limits: Any) -> Meta:
    """`blender` names Blender's own control, for a setting that needs no property of ours."""
    return Meta(title=title, description=description, extra={"blender": blender}, **limits)


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    quality: Annotated[Quality, _about("Quality", "Samples a pixel (1, 4, 16 or 64), and how fine the shadows are")] = (
        "high"
    )
    samples: Annotated[
        int, _about("Samples", "Samples a pixel. 0 takes the number from the quality", ge=0, le=4096)
    ] = 0
    indirect: Annotated[
        Literal["auto", "off"],
        _about("Indirect Light", "Auto adds the world's light and background. Off draws lamps and emission only"),
    ] = "auto"
    filter_width_px: Annotated[
        float, _about("Filter Width", "Width of the anti-aliasing filter, in pixels", ge=0, le=10)
    ] = 1.5
    size_px: Annotated[
        tuple[Side, Side], _about("Size", "Width and height of the picture, in pixels", "Output > Format")
    ] = (1920, 1080)
    pixel_aspect: Annotated[
        float, _about("Pixel Aspect", "A pixel's width over its height", "Output > Format", ge=0.005, le=200)
    ] = 1.0
    transparent_film: Annotated[
        bool, _about("Transparent", "Leave the background out of the picture", "Render > Film")
    ] = False
    world_color: Annotated[
        tuple[Radiance, Radiance, Radiance],
        _about("World Colour", "The world's radiance as linear RGB, where 1 is 683 nits", "World > Surface"),
    ] = (0.0, 0.0, 0.0)
    ev100: Annotated[
        Annotated[float, Meta(ge=-32, le=48)] | None,
        _about(
            "Exposure",
            "Exposure of display images as EV100; Blender's exposure 0 is 9.15. Unset, the picture is metered",
            "Render > Color Management",
        ),
    ] = None
    view_transform: Annotated[
        ViewTransform,
        _about(
            "View Transform",
            "How display images are tone mapped: AgX, ACES, Khronos PBR Neutral or Standard (plain sRGB)",
            "Render > Color Management",
        ),
    ] = "agx"


class Preset(NamedTuple):
    samples: int
    shadow_map_px: int
    # A finer map is added where a shadow texel would cover more pixels than this.
    shadow_texel_px: float


PRESETS: dict[Quality, Preset] = {
    "fast": Preset(1, 512, 4.0),
    "balanced": Preset(4, 512, 2.0),
    "high": Preset(16, 1024, 1.5),
    "ultra": Preset(64, 1024, 1.0),
}


def sample_count(settings: Settings) -> int:
    return settings.samples or PRESETS[settings.quality].samples


def picture_aspect(settings: Settings) -> float:
    return settings.size_px[0] * settings.pixel_aspect / settings.size_px[1]


class Declaration(NamedTuple):
    name: str
    type: inspect.Type
    default: Any
    title: str
    description: str
    blender_control: str
    # In the order declared; msgspec sorts them.
    choices: tuple[str, ...]


def declarations() -> list[Declaration]:
    struct: Any = inspect.type_info(Settings)
    hints = get_type_hints(Settings)
    return [
        Declaration(
            field.name,
            field.type.type,
            field.default,
            field.type.extra_json_schema["title"],
            field.type.extra_json_schema["description"],
            field.type.extra["blender"],
            get_args(hints[field.name]) if isinstance(field.type.type, inspect.LiteralType) else (),
        )
        for field in struct.fields
    ]


def allowed_values(declaration: Declaration) -> str:
    return ", ".join(declaration.choices) or _in_words(declaration.type)


def _in_words(kind: Any) -> str:
    match kind:
        case inspect.BoolType():
            return "true, false"
        case inspect.TupleType():
            return f"{len(kind.item_types)} numbers, each {_in_words(kind.item_types[0])}"
        case inspect.UnionType():
            return f"{_in_words(kind.types[0])}, or null"
    return f"{kind.ge:g} to {kind.le:g}"


def with_assignments(settings: Settings, assignments: Iterable[str]) -> Settings:
    """Apply texts of the form `key=value`. A value with commas is a list."""
    known = {declaration.name: declaration for declaration in declarations()}
    for assignment in assignments:
        key, _, text = (part.strip() for part in assignment.partition("="))
        if key not in known:
            choices = difflib.get_close_matches(key, known) or known
            raise FootcandleError(f"There is no setting '{key}'. Use {' or '.join(choices)}.")
        value: Any = text.lower()
        with contextlib.suppress(msgspec.DecodeError):
            value = msgspec.json.decode(f"[{value}]" if "," in value else value)
        try:
            settings = msgspec.convert(msgspec.structs.asdict(settings) | {key: value}, Settings, strict=False)
        except msgspec.ValidationError:
            raise FootcandleError(f"{key} cannot be '{text}'. It takes {allowed_values(known[key])}.") from None
    return settings
