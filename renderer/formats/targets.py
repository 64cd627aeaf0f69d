"""The features that an engine may lack. Taking them out of a scene gives both the preview and the list of losses."""

from collections.abc import Callable
from typing import Any, NamedTuple

from msgspec import Struct, field
from msgspec.structs import replace

from ..scene.bakes import shallow_copy, wants_surface_light
from ..scene.cameras import Film
from ..scene.geometry import Visibility
from ..scene.lights import Area, Light, LightOptions, is_baked, is_wide
from ..scene.materials import Material
from ..scene.scene import TABLES, Scene
from ..scene.settings import Settings
from .engines import PROFILES
from .gltf.lights import as_punctual, without_profile


class Preview(Scene, eq=False):
    """A scene as its target draws it. Bakes are made from the whole one, and held against it, as an export's are."""

    whole: Scene = field(default_factory=Scene)
    whole_settings: Settings = Settings()


class _Draft(Struct):
    scene: Scene
    settings: Settings


# Removes a feature from the draft; true if it was in use.
_Strip = Callable[[_Draft], bool]


def _defaults(thing: Any, plain: Struct, names: tuple[str, ...]) -> Any:
    """`thing` with those fields reset. If none changes, the same object comes back."""
    values = {name: getattr(plain, name) for name in names if getattr(thing, name) != getattr(plain, name)}
    return replace(thing, **values) if values else thing


def _settings(*names: str) -> _Strip:
    def strip(draft: _Draft) -> bool:
        before, draft.settings = draft.settings, _defaults(draft.settings, Settings(), names)
        return draft.settings is not before

    return strip


def _each(table: str, change: Callable[[Any, Scene], Any]) -> _Strip:
    """`change` gives back the same thing to keep it, and None to drop it."""

    def strip(draft: _Draft) -> bool:
        old = getattr(draft.scene, table)
        new = {key: changed for key, thing in old.items() if (changed := change(thing, draft.scene)) is not None}
        setattr(draft.scene, table, new)
        return any(new.get(key) is not thing for key, thing in old.items())

    return strip


def _dropped(table: str, unwanted: Callable[[Any], bool] = bool) -> _Strip:
    return _each(table, lambda thing, _: None if unwanted(thing) else thing)


def _within(table: str, part: str, plain: Struct, *names: str) -> _Strip:
    def change(thing: Any, _: Scene) -> Any:
        old = getattr(thing, part)
        return thing if old == plain or (new := _defaults(old, plain, names)) is old else replace(thing, **{part: new})

    return _each(table, change)


def _lamps(used: Callable[[Light], Any], change: Callable[[Light, Scene], Light]) -> _Strip:
    return _each("lights", lambda light, scene: change(light, scene) if used(light) else light)


def _materials(*names: str) -> _Strip:
    plain = Material()
    return _each("materials", lambda material, _: _defaults(material, plain, names))


def _has_narrow_spread(light: Light) -> bool:
    return isinstance(light.emitter, Area) and light.emitter.spread_rad <= 3 and not light.profile


def _has_soft_shadow(light: Light) -> bool:
    is_live_area = isinstance(light.emitter, Area) and not is_baked(light)
    return light.casts_shadow and (is_live_area or is_wide(light.emitter)) and light.shadow.shadow_filter == "soft"


def _any(*strips: _Strip) -> _Strip:
    return lambda draft: sum(strip(draft) for strip in strips) > 0


def _indirect_light(draft: _Draft) -> bool:
    scene, settings = draft.scene, draft.settings
    lit = scene.lights or scene.worlds or scene.lightmaps or any(settings.world_color)
    used = settings.indirect != "off" and bool(lit or wants_surface_light(scene, settings))
    # The world's sun is in the glTF as a lamp like any other.
    _lamps(lambda light: light.of_world, lambda light, _: replace(light, of_world=False))(draft)
    _materials("lightmap")(draft)
    draft.settings = replace(settings, indirect="off")
    return used


def _has_fog(draft: _Draft) -> bool:
    return bool(draft.scene.fog_volumes or draft.settings.fog_density_per_m or draft.settings.height_fog_density_per_m)


def _light_shafts(draft: _Draft) -> bool:
    if used := _has_fog(draft) and draft.settings.light_shafts:
        draft.settings = replace(draft.settings, light_shafts=False)
    return used


def _options(*names: str) -> _Strip:
    return _within("lights", "options", LightOptions(), *names)


def _objects(*names: str) -> _Strip:
    return _within("instances", "visibility", Visibility(), *names)


class Feature(NamedTuple):
    name: str
    strip: _Strip


# By the keys that engines' profiles use, in the order in which they are taken out.
FEATURES = {
    "luminaires": Feature(
        "luminaire profiles",
        _lamps(
            lambda light: light.profile,
            lambda light, scene: replace(without_profile(light, scene.profiles[light.profile or ""]), profile=None),
        ),
    ),
    "areas": Feature(
        "live area lamps' shapes",
        _lamps(lambda light: isinstance(light.emitter, Area), lambda light, _: as_punctual(light)),
    ),
    "spreads": Feature(
        "the shapes of live area lamps with a narrow spread",
        _lamps(_has_narrow_spread, lambda light, _: as_punctual(light)),
    ),
    "soft_shadows": Feature(
        "the soft edges of wide lamps' live shadows",
        _lamps(_has_soft_shadow, lambda light, _: replace(light, shadow=replace(light.shadow, shadow_filter="pcf"))),
    ),
    "cookies": Feature("cookies", _lamps(lambda light: light.cookie, lambda light, _: replace(light, cookie=None))),
    "linking": Feature(
        "light and shadow linking",
        _lamps(
            lambda light: light.receiver_set or light.blocker_sets,
            lambda light, _: replace(light, receiver_set=None, blocker_sets=()),
        ),
    ),
    "falloffs": Feature("lamps' falloffs and ambient shares", _options("custom_falloff", "ambient")),
    "diffuse_factors": Feature("lamps' diffuse factors", _options("diffuse_factor")),
    "housings": Feature("lamps' housings", _options("ignore_housing")),
    "lamp_fades": Feature("lamps' distance fades", _options("distance_fade")),
    "lamp_factors": Feature("lamps' specular factors", _options("specular_factor")),
    "indirect": Feature("the world, and bounced and baked light", _indirect_light),
    "probes": Feature("reflection probes", _dropped("probes", lambda probe: not probe.automatic)),
    "fill_volumes": Feature(
        "sky visibility and fill volumes", _dropped("volumes", lambda volume: volume.options.kind != "irradiance")
    ),
    "mirrors": Feature("mirror planes", _dropped("probes", lambda probe: probe.shape == "plane")),
    "decals": Feature("decals", _dropped("decals")),
    "fog": Feature("fog", _any(_dropped("fog_volumes"), _settings("fog_density_per_m", "height_fog_density_per_m"))),
    "shafts": Feature("shadows in fog", _light_shafts),
    "weather": Feature("weather and clouds", _settings("weather", "cloud_cover")),
    "lenses": Feature(
        "depth of field and panoramas", _within("cameras", "film", Film(), "aperture", "equirectangular")
    ),
    "holdouts": Feature("holdouts and shadow catchers", _objects("holdout", "shadow_catcher")),
    "bloom": Feature("bloom", _settings("bloom")),
    "cel": Feature("the cel look", _settings("cel")),
    "wind": Feature("wind and objects' opacity", _objects("wind_sway", "opacity")),
    "ray_visibility": Feature("objects' ray visibility", _objects("camera", "shadow")),
    "blending": Feature("additive, volumetric and translucent materials", _materials("blend_mode", "translucency")),
    "diffuse_roughness": Feature("materials' diffuse roughness", _materials("diffuse_roughness")),
    "glass": Feature("glass", _materials("transmission", "thickness")),
    "coats": Feature("coats", _materials("coat")),
    "sheen": Feature("sheen", _materials("sheen")),
    "iridescence": Feature("iridescence and anisotropy", _materials("iridescence", "anisotropy", "dispersion")),
}


def _stripped(scene: Scene, settings: Settings) -> tuple[_Draft, list[str]]:
    draft, profile = _Draft(shallow_copy(scene), settings), PROFILES[settings.target]
    return draft, [item.name for key, item in FEATURES.items() if not profile.has(key) and item.strip(draft)]


def as_previewed(scene: Scene, settings: Settings) -> tuple[Scene, Settings]:
    """With `preview_target`, only what the target draws. What it draws unchanged stays the very same object."""
    if not settings.preview_target:
        return scene, settings
    draft, _ = _stripped(scene, settings)
    tables = {name: getattr(draft.scene, name) for name in TABLES}
    return Preview(**tables, whole=scene, whole_settings=settings), draft.settings


def unpreviewed(scene: Scene, settings: Settings) -> tuple[Scene, Settings]:
    return (scene.whole, scene.whole_settings) if isinstance(scene, Preview) else (scene, settings)


def losses(scene: Scene, settings: Settings) -> list[str]:
    """What the scene uses and its target does not draw."""
    return _stripped(scene, settings)[1]


def would_count_lamps_twice(scene: Scene, settings: Settings) -> bool:
    """Whether the target, if it drew the lightmaps, would add lamps to them that they hold already."""
    return not PROFILES[settings.target].has("indirect") and any(map(is_baked, scene.lights.values()))
