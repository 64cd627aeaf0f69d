"""Switches a scene between its lighting states, and reads them all for a bake, an export or a report."""

import contextlib
import json
import uuid
from collections.abc import Iterator
from typing import Any, NamedTuple

import bpy
from msgspec.structs import replace

from ...renderer.core.errors import FootcandleError
from ...renderer.core.limits import STATES
from ...renderer.scene.scene import Scene
from ...renderer.scene.settings import Settings
from ...renderer.scene.state_choice import check_names
from ...renderer.scene.states import DEFAULT_STATE, STATE_SETTINGS, Lighting, with_every_lamp
from ..properties.declared import ours
from ..properties.states import active_state, groups_of, states_of
from .context import Capture
from .groups import scene_lamp_objects
from .power import sync_lamps
from .quiet import unwatched
from .settings import capture_settings
from .sync import SceneSync

# Paths of properties, in the order in which they are set. Kelvin comes first, because it sets the colour.
_LAMP = (
    *("footcandle.kelvin", "color", "use_temperature", "temperature", "exposure", "energy"),
    *(f"footcandle.{name}" for name in ("uses_kelvin", "undimmed_watts", "untinted_color")),
    *(f"footcandle.held_{name}" for name in ("quantity", "value", "watts")),
)
_OBJECT = ("hide_render", "hide_viewport")
_GROUP = ("level", "stored_tint")
_SCENE = ("view_settings.exposure", *(f"footcandle.{name}" for name in STATE_SETTINGS if name != "ev100"))
Values = dict[str, Any]


def _place(owner: Any, path: str) -> tuple[Any, str]:
    part, _, name = path.rpartition(".")
    return getattr(owner, part) if part else owner, name


def _read(owner: Any, paths: tuple[str, ...]) -> Values:
    """Those that this Blender has."""
    found = {path: getattr(*_place(owner, path), None) for path in paths}
    plain = (bool, int, float, str)
    return {path: own if isinstance(own, plain) else list(own) for path, own in found.items() if own is not None}


def _write(owner: Any, paths: tuple[str, ...], values: Values) -> None:
    for path in filter(values.__contains__, paths):
        if _read(owner, (path,)).get(path, values[path]) != values[path]:
            # A file from a later Blender, or a damaged one, may hold what this one cannot take.
            with contextlib.suppress(TypeError, ValueError, AttributeError):
                setattr(*_place(owner, path), values[path])


def _decoded(text: str) -> dict[str, Any]:
    with contextlib.suppress(ValueError):
        if isinstance(found := json.loads(text), dict):
            return found
    return {}


class _Member(NamedTuple):
    """Something whose values differ from state to state."""

    owner: Any
    paths: tuple[str, ...]
    # What has its `by_state`.
    memory: Any

    def remembered(self, uid: str) -> Values:
        return values if isinstance(values := _decoded(self.memory.by_state).get(uid), dict) else {}


def _members(scene: Any) -> list[_Member]:
    objects = scene_lamp_objects(scene)
    lamps = dict.fromkeys(obj.data for obj in objects)
    return [
        *(_Member(lamp, _LAMP, ours(lamp)) for lamp in lamps if not lamp.library),
        *(_Member(obj, _OBJECT, ours(obj)) for obj in objects if not obj.library),
        *(_Member(group, _GROUP, group) for group in groups_of(scene)),
    ]


def _remember(scene: Any) -> None:
    """The scene as it is becomes the active state. What is new to the other states starts out the same in them."""
    sync_lamps()
    state, uids = active_state(scene), {own.uid for other in bpy.data.scenes for own in states_of(other)}
    state.world, state.settings = scene.world, json.dumps(_read(scene, _SCENE))
    for owner, paths, memory in _members(scene):
        now, known = _read(owner, paths), _decoded(memory.by_state)
        known = {own.uid: now for own in states_of(scene)} | known | {state.uid: now}
        memory.by_state = json.dumps({uid: values for uid, values in known.items() if uid in uids})


def _recall(scene: Any, state: Any) -> None:
    scene.footcandle_active_state = state.uid
    if scene.world != state.world:
        scene.world = state.world
    _write(scene, _SCENE, _decoded(state.settings))
    for member in _members(scene):
        _write(member.owner, member.paths, member.remembered(state.uid))
        if member.paths is _LAMP and ours(member.owner).group:
            member.owner.update_tag()
    scene.update_tag()


def find_state(scene: Any, name: str) -> Any:
    check_names([name], states_of(scene).keys(), "lighting state")
    return states_of(scene)[name]


def switch_state(scene: Any, name: str) -> None:
    """Edits stay with the state that they were made in."""
    if (state := find_state(scene, name)) != (old := active_state(scene)):
        if old:
            _remember(scene)
        _recall(scene, state)
        # The scene holds it now, and may be given another.
        state.world = None


def add_state(scene: Any, name: str) -> Any:
    """The new state is the scene as it is, and is active. It gets its own world, and shares the last one's bakes."""
    if len(states_of(scene)) >= STATES.maximum:
        raise FootcandleError(f"A scene may have {STATES.maximum} lighting states. Remove one.")
    last = active_state(scene)
    if last:
        _remember(scene)
    source, group = last or ours(scene), ours(scene)
    bakes = source.bakes if source.is_property_set("bakes") else None
    state = states_of(scene).add()
    state.uid, state.title, state.bakes = uuid.uuid4().hex[:12], name, bakes
    scene.footcandle_active_state = state.uid
    if not last:
        group.bakes = None
        group.property_unset("bakes")
    elif scene.world:
        scene.world = scene.world.copy()
        scene.world.name, scene.world.use_fake_user = state.name, False
    return state


def remove_state(scene: Any, name: str) -> None:
    """Without its last state, the scene stays as it is."""
    states = states_of(scene)
    if find_state(scene, name) == active_state(scene) and len(states) > 1:
        switch_state(scene, next(other.name for other in states if other.name != name))
    if len(states) == 1 and states[0].bakes:
        ours(scene).bakes = states[0].bakes
    states.remove(states.find(name))


@contextlib.contextmanager
def _restoring(scene: Any) -> Iterator[None]:
    sync_lamps()
    things = [(scene, _SCENE), *(member[:2] for member in _members(scene))]
    before, world, uid = [_read(*thing) for thing in things], scene.world, scene.footcandle_active_state
    with unwatched():
        try:
            yield
        finally:
            scene.footcandle_active_state = uid
            if scene.world != world:
                scene.world = world
            for thing, values in zip(things, before, strict=True):
                _write(*thing, values)
            scene.update_tag()


class States(NamedTuple):
    """The lamps, the world and the settings of each state, by name. It is empty for a scene with no states."""

    lightings: dict[str, Lighting] = {}
    active: str = DEFAULT_STATE

    def of(self, scene: Scene, settings: Settings) -> dict[str, Lighting]:
        """For a scene that was captured within `every_state`. With no states, that is the only one."""
        if not self.lightings:
            return {self.active: Lighting.of(scene, settings)}
        lightings = with_every_lamp(self.lightings.values(), scene.lights)
        return {name: _with_cookies_of(scene, own) for name, own in zip(self.lightings, lightings, strict=True)}

    def named(self, scene: Scene, settings: Settings) -> dict[str, Lighting]:
        """The same for people to read, where a scene with no states has one with no name."""
        return self.of(scene, settings) if self.lightings else {"": Lighting.of(scene, settings)}


def _with_cookies_of(scene: Scene, lighting: Lighting) -> Lighting:
    """The states were read apart from the scene, whose images may have other ids."""
    lights = {
        key: replace(light, cookie=scene.lights[key].cookie) if light.cookie else light
        for key, light in lighting.lights.items()
    }
    return replace(lighting, lights=lights)


def _read_lighting(capture: Capture) -> Lighting:
    return Lighting.of(SceneSync.read_lamps(capture), capture_settings(capture))


@contextlib.contextmanager
def every_state(context: bpy.types.Context) -> Iterator[States]:
    """Within it, a capture of the scene has every lamp that shines in any state. Take their light from `States.of`."""
    scene: Any = context.scene
    if (active := active_state(scene)) is None or scene.library:
        yield States()
        return
    sync, lightings = SceneSync(whole=True), {}
    for state in states_of(scene):
        with contextlib.nullcontext() if state == active else _restoring(scene):
            if state != active:
                _recall(scene, state)
            lightings[state.name] = sync.as_rendered(context, _read_lighting)
    lit = {name: {light.lineage[0] for light in own.lights.values()} for name, own in lightings.items()}
    lacking = set().union(*lit.values()) - lit[active.name]
    with _restoring(scene) if lacking else contextlib.nullcontext():
        for obj in (obj for obj in scene_lamp_objects(scene) if obj.name_full in lacking):
            obj.hide_render = False
            _write(obj.data, _LAMP, {"energy": max(obj.data.energy, 1.0), "color": [1.0, 1.0, 1.0]})
        yield States(lightings, active.name)
