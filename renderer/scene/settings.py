"""Every setting, declared once.

Blender's properties, the sidecar's validation and schema, `--set` and the reference page all come from `Settings`.
"""

import contextlib
import difflib
from collections.abc import Iterable
from typing import Annotated, Any, Literal, NamedTuple

import msgspec
from msgspec import Meta, Struct

from ..core.errors import FootcandleError
from ..core.limits import PICTURE_SIDE_PX
from ..photometry.temperature import MAX_KELVIN, MIN_KELVIN
from .declarations import about, allowed_values, declarations
from .materials import Share, Tint

# Left, bottom, width and height of a part of the picture.
Region = tuple[int, int, int, int]
Quality = Literal["fast", "balanced", "high", "ultra"]
ViewTransform = Literal["agx", "aces", "neutral", "standard"]
ViewKind = Literal[
    "lit",
    "illuminance",
    "luminance",
    "lighting",
    "direct",
    "indirect",
    "light_count",
    "cascades",
    "probes",
    "lightmap_density",
]
# These hold numbers, which display images show in false colour; and these colours that no exposure should change.
MEASURED_VIEWS = ("illuminance", "luminance", "light_count")
# These show surfaces as the eye would, and so glass as glass.
SHADED_VIEWS = ("lit", "luminance", "lighting", "direct", "indirect")
_TRACED_VIEWS = ("lit", "illuminance", "luminance", "lighting", "indirect")
DIAGRAM_VIEWS = ("cascades", "probes", "lightmap_density")
Side = Annotated[int, Meta(ge=1, le=PICTURE_SIDE_PX.maximum)]
Radiance = Annotated[float, Meta(ge=0, le=1e12)]
Target = Literal["generic", "threejs", "godot", "rayrai"]
WeatherName = Literal["none", "clear", "overcast", "fog", "dusk", "night"]


def _cap(title: str, what: str) -> Meta:
    return about(title, f"The largest number of {what}. -1 uses the budget's own limit", ge=-1, le=1_000_000)


def _scale(title: str, what: str) -> Meta:
    return about(title, f"Scales the side of {what} shadow maps, to the nearest power of two", ge=0.03, le=4)


class Settings(Struct, frozen=True, forbid_unknown_fields=True):
    quality: Annotated[
        Quality,
        about(
            "Quality",
            "Fast draws in real time, like a game engine. "
            "Balanced, High and Ultra trace rays, with 4, 16 or 64 samples per pixel",
        ),
    ] = "high"
    samples: Annotated[
        int, about("Samples", "Samples per pixel. 0 uses the number that Quality gives", ge=0, le=4096)
    ] = 0
    indirect: Annotated[
        Literal["auto", "off", "baked"],
        about(
            "Indirect Light",
            "Auto traces bounced light and reflections, or at Fast quality bakes what is missing. "
            "Baked uses only your own bakes. "
            "Off draws lamps and emission only, with no world",
        ),
    ] = "auto"
    bounces: Annotated[int, about("Bounces", "How many times light bounces. -1 sets no limit", ge=-1, le=1024)] = -1
    media_bounces: Annotated[
        bool,
        about(
            "Media Bounces",
            "In a final picture, a volumetric material scatters bounced light too",
            "Cycles' Volume bounces",
        ),
    ] = True
    filter_glossy: Annotated[
        float,
        about(
            "Filter Glossy",
            "Dims the light that glossy surfaces bounce in a final picture, as Cycles does. 0 is physically correct",
            "Cycles' Filter Glossy",
            ge=0,
            le=10,
        ),
    ] = 0.0
    bake_quality: Annotated[
        Quality,
        about("Bake Quality", "How many rays a bake uses. The automatic grids follow the picture's Quality instead"),
    ] = "high"
    baked_light: Annotated[
        Literal["none", "lightmap", "vertex", "auto"],
        about(
            "Surfaces",
            "How light is baked onto objects that do not move. Auto bakes lightmaps if the target is three.js or Godot",
        ),
    ] = "auto"
    lightmap_size_px: Annotated[
        int, about("Atlas Size", "The largest width of one lightmap image, in pixels", ge=32, le=4096)
    ] = 1024
    lightmap_texels_per_m: Annotated[
        float,
        about("Texels a Metre", "How sharp the lightmaps are. 0 chooses a density that suits the scene", ge=0, le=1e5),
    ] = 0.0
    lightmap_uvs: Annotated[
        Literal["automatic", "second"], about("UVs", "Unwrap for the lightmap, or use each mesh's second UV map")
    ] = "automatic"
    lightmap_directions: Annotated[
        bool, about("Directional", "Bake where the light comes from, for normal maps and Baked lamps' highlights")
    ] = True
    shadow_mask: Annotated[
        bool,
        about("Shadow Mask", "Also bake the shadows of Mixed lamps. They are used where a lamp has no live shadow"),
    ] = True
    vertex_light: Annotated[
        Literal["full", "directional", "occlusion", "pools"],
        about(
            "Vertex Light",
            "Full is what a lightmap holds. The others shade the ambient light: by the sun's direction, by occlusion, "
            "or by occlusion with pools of light from point lamps and glowing surfaces",
        ),
    ] = "full"
    occlusion_radius_m: Annotated[
        float,
        about(
            "Occlusion Radius",
            "The distance within which objects darken each other in baked occlusion",
            ge=1e-4,
            le=1e6,
        ),
    ] = 1.0
    occlusion_strength: Annotated[
        float, about("Occlusion Strength", "How much occlusion darkens the vertex light", ge=0, le=1)
    ] = 1.0
    contact_occlusion: Annotated[
        float, about("Contact Occlusion", "Darkens indirect light in gaps too small for the grids", ge=0, le=1)
    ] = 1.0
    background: Annotated[
        Literal["world", "blurred", "color", "hidden"],
        about("Background", "What the camera sees of the world. The light is the same"),
    ] = "world"
    background_blur: Annotated[float, about("Blur", "How much the background is blurred", ge=0, le=1)] = 0.3
    background_color: Annotated[
        tuple[Radiance, Radiance, Radiance], about("Colour", "A plain background, as linear RGB where 1 is 683 nits")
    ] = (0.05, 0.05, 0.05)
    world_sun: Annotated[
        bool, about("Sun as Lamp", "Find the sun in the world's image, and turn it into a lamp with sharp shadows")
    ] = True
    world_capture_px: Annotated[
        int, about("Capture Width", "Width of the picture that Cycles makes of a world's nodes", ge=64, le=8192)
    ] = 2048
    sky: Annotated[bool, about("Daylight Sky", "A clear sky and its sun, in place of the world")] = False
    sky_year: Annotated[int, about("Year", "The year of the sky's date", ge=1800, le=2200)] = 2025
    sky_month: Annotated[int, about("Month", "The month of the sky's date", ge=1, le=12)] = 6
    sky_day: Annotated[
        int,
        about("Day", "The day of the month. One past the month's end counts as a day of the next month", ge=1, le=31),
    ] = 21
    sky_hour: Annotated[float, about("Hour", "The time on the clock: 14.5 is half past two", ge=0, le=24)] = 10.0
    sky_utc_offset_h: Annotated[
        float, about("UTC Offset", "How many hours the clock is ahead of UTC, summer time included", ge=-14, le=14)
    ] = 0.0
    sky_latitude_deg: Annotated[float, about("Latitude", "Degrees north of the equator", ge=-90, le=90)] = 45.0
    sky_longitude_deg: Annotated[float, about("Longitude", "Degrees east of Greenwich", ge=-180, le=180)] = 0.0
    sky_north_deg: Annotated[
        float,
        about(
            "North",
            "Where north is, in degrees anticlockwise from Blender's +Y (glTF's -Z) as seen from above",
            ge=-360,
            le=360,
        ),
    ] = 0.0
    sky_turbidity: Annotated[
        float, about("Turbidity", "How hazy the air is, from 2 for very clear to 10", ge=2, le=10)
    ] = 2.5
    sky_strength: Annotated[float, about("Strength", "Scales sky and sun. 1 is real daylight", ge=0, le=1000)] = 1.0
    sky_tint: Annotated[tuple[Share, Share, Share], about("Tint", "Tints the whole sky, but not the sun")] = (
        1.0,
        1.0,
        1.0,
    )
    sky_horizon_tint: Annotated[tuple[Share, Share, Share], about("Horizon Tint", "Tints the sky near the horizon")] = (
        1.0,
        1.0,
        1.0,
    )
    sky_ground_color: Annotated[
        tuple[Share, Share, Share], about("Ground", "The colour of the ground below the horizon")
    ] = (0.2, 0.2, 0.2)
    filter_width_px: Annotated[
        float, about("Filter Width", "Width of the anti-aliasing filter, in pixels", ge=0, le=10)
    ] = 1.5
    size_px: Annotated[
        tuple[Side, Side], about("Size", "Width and height of the picture, in pixels", "Output > Format")
    ] = (1920, 1080)
    pixel_aspect: Annotated[
        float, about("Pixel Aspect", "A pixel's width over its height", "Output > Format", ge=0.005, le=200)
    ] = 1.0
    transparent_film: Annotated[
        bool, about("Transparent", "Leave the background out of the picture", "Render > Film")
    ] = False
    world_color: Annotated[
        tuple[Radiance, Radiance, Radiance],
        about(
            "World Colour",
            "A plain world's radiance as linear RGB, where 1 is 683 nits. It multiplies a panorama and its sun",
            "World > Surface",
        ),
    ] = (0.0, 0.0, 0.0)
    ev100: Annotated[
        Annotated[float, Meta(ge=-32, le=48)] | None,
        about(
            "Exposure",
            "Exposure of display images as EV100; Blender's exposure 0 is 9.15. Unset, the picture is metered",
            "Render > Color Management",
        ),
    ] = None
    view_transform: Annotated[
        ViewTransform,
        about(
            "View Transform",
            "How display images are tone mapped: AgX, ACES, Khronos PBR Neutral or Standard (plain sRGB)",
            "Render > Color Management",
        ),
    ] = "agx"
    white_balance_k: Annotated[
        Annotated[float, Meta(ge=MIN_KELVIN, le=MAX_KELVIN)] | None,
        about("White Balance", "The colour temperature that display images show as white", "Render > Exposure"),
    ] = None
    white_balance_tint: Annotated[
        float, about("Tint", "How green the white point is. Daylight is 10", "Render > Exposure", ge=-500, le=500)
    ] = 10.0
    ambient_floor_lux: Annotated[
        float, about("Ambient Floor", "The least ambient light on any surface, in lux. Meters ignore it", ge=0, le=1e9)
    ] = 0.0
    view: Annotated[
        ViewKind,
        about(
            "View",
            "What to show: the lit picture, its lux or nits in false colour, or one part of the lighting",
        ),
    ] = "lit"
    legend_least: Annotated[
        float, about("Legend Minimum", "Where the false-colour scale starts. 0 fits it to the picture", ge=0, le=1e12)
    ] = 0.0
    legend_most: Annotated[
        float, about("Legend Maximum", "Where the false-colour scale ends. 0 fits it to the picture", ge=0, le=1e12)
    ] = 0.0
    target: Annotated[
        Target, about("Target", "The engine that you export for. It sets the shadow budget, and what is baked")
    ] = "generic"
    preview_target: Annotated[bool, about("Preview Target", "Show only what the target will draw")] = False
    texture_budget_mb: Annotated[
        int,
        about(
            "Texture Budget",
            "Megabytes of GPU memory for the textures that an export bakes. 0 uses the target's own budget",
            ge=0,
            le=16384,
        ),
    ] = 0
    shadow_budget: Annotated[
        Literal["none", "mobile", "web", "desktop", "rayrai"],
        about("Budget", "Limit the shadows to what this kind of device or engine can afford"),
    ] = "none"
    max_shadowed_lights: Annotated[int, _cap("Shadowed Lights", "lights with a shadow")] = -1
    max_2d_maps: Annotated[int, _cap("2D Maps", "suns and spots with a shadow")] = -1
    max_cube_maps: Annotated[int, _cap("Cube Maps", "point, area and very wide spot lamps with a shadow")] = -1
    max_lights: Annotated[int, _cap("Lights", "lights that shine at all")] = -1
    max_shadow_memory_mb: Annotated[int, _cap("Memory", "megabytes of shadow maps")] = -1
    budget_cameras: Annotated[
        Literal["all", "active"],
        about(
            "Cameras",
            "Share the shadow budget among all the scene's cameras, or rank the lamps for the active one alone",
        ),
    ] = "all"
    sun_shadow_scale: Annotated[float, _scale("Sun", "suns'")] = 1.0
    spot_shadow_scale: Annotated[float, _scale("Spot", "spots' 2D")] = 1.0
    cube_shadow_scale: Annotated[float, _scale("Cube", "cube")] = 1.0
    light_threshold: Annotated[
        float,
        about(
            "Light Threshold",
            "How much of a typical pixel's light may be lost by skipping distant lamps. "
            "Higher is faster, and 0 skips none",
            ge=0,
            le=1,
        ),
    ] = 0.002
    wind_direction_deg: Annotated[
        float,
        about(
            "Direction", "Where the wind blows to, in degrees anticlockwise from +X as seen from above", ge=-360, le=360
        ),
    ] = 0.0
    wind_frequency_hz: Annotated[float, about("Frequency", "The number of gusts per second", ge=0, le=100)] = 0.5
    weather: Annotated[
        WeatherName, about("Weather", "Changes the suns, the sky, the fog and the clouds, and no other light")
    ] = "none"
    cloud_cover: Annotated[
        float, about("Cloud Cover", "The share of the ground in the shadow of clouds", ge=0, le=1)
    ] = 0.0
    cloud_size_m: Annotated[float, about("Cloud Size", "The width of a cloud's shadow", ge=0.01, le=1e6)] = 30.0
    cloud_speed_mps: Annotated[
        float, about("Cloud Speed", "How fast the shadows drift with the wind", ge=0, le=1e4)
    ] = 2.0
    fog_density_per_m: Annotated[
        float, about("Density", "How thick the fog is. You can see about 3 / density metres", ge=0, le=1000)
    ] = 0.0
    fog_start_m: Annotated[
        float, about("Start", "The distance from the camera at which even fog starts", ge=0, le=1e9)
    ] = 0.0
    fog_end_m: Annotated[
        float,
        about(
            "End", "The distance at which even fog and height fog end. A longer one hides more of the sky", ge=0, le=1e6
        ),
    ] = 1000.0
    height_fog_density_per_m: Annotated[
        float, about("Density", "How thick the height fog is at its base. It thins out above that", ge=0, le=1000)
    ] = 0.0
    height_fog_base_m: Annotated[
        float, about("Base", "The height at which the fog has that density", ge=-1e6, le=1e6)
    ] = 0.0
    height_fog_falloff_m: Annotated[
        float, about("Falloff", "The height over which the fog thins to 37%", ge=0.01, le=1e6)
    ] = 3.0
    fog_color: Annotated[Tint, about("Colour", "The colour of the fog. A darker one absorbs more light")] = (
        0.9,
        0.9,
        0.9,
    )
    fog_anisotropy: Annotated[
        float, about("Anisotropy", "Above 0, fog looks brighter when you face a light", ge=-0.95, le=0.95)
    ] = 0.3
    light_shafts: Annotated[
        bool, about("Light Shafts", "Let shadows fall through the fog, which makes shafts of light")
    ] = True
    bloom: Annotated[float, about("Strength", "The share of the light that spreads into a glow", ge=0, le=1)] = 0.0
    bloom_size: Annotated[
        float, about("Size", "How far the glow reaches, as a share of the picture's width", ge=0, le=1)
    ] = 0.1
    bloom_threshold_nits: Annotated[
        float, about("Threshold", "Only light that is brighter than this glows", ge=0, le=1e12)
    ] = 0.0
    cel: Annotated[bool, about("Cel Look", "Diffuse light in bands, with hard, tinted shadows")] = False
    cel_bands: Annotated[int, about("Bands", "Steps from shadow to full light. 0 is smooth", ge=0, le=64)] = 4
    cel_shadow_tint: Annotated[
        Tint, about("Shadow Tint", "The colour of a sun's shadows, relative to its brightness")
    ] = (0.06, 0.08, 0.16)
    cel_ambient_tint: Annotated[Tint, about("Ambient Tint", "Multiplies baked and ambient light")] = (1.0, 1.0, 1.0)
    time_s: Annotated[
        float,
        about("Time", "The time at which the wind and the clouds are drawn", "The current frame", ge=-1e9, le=1e9),
    ] = 0.0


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


def is_traced(settings: Settings) -> bool:
    """Whether it is a final picture, whose indirect light rays find, or a real-time one, which looks it up in bakes."""
    final = settings.quality != "fast" and not settings.preview_target
    return final and settings.indirect == "auto" and settings.view in _TRACED_VIEWS


def needs_automatic_bakes(settings: Settings) -> bool:
    return settings.indirect == "auto" and not is_traced(settings)


def sample_count(settings: Settings) -> int:
    return settings.samples or PRESETS[settings.quality].samples


def picture_aspect(settings: Settings) -> float:
    return settings.size_px[0] * settings.pixel_aspect / settings.size_px[1]


def with_assignments(settings: Settings, assignments: Iterable[str]) -> Settings:
    """Apply texts of the form `key=value`. A value with commas is a list."""
    known = {declaration.name: declaration for declaration in declarations(Settings)}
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
