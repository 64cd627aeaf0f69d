"""A file made ready to render: its scene, a camera and the settings, with what it lacks filled in."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ..core.diagnostics import Diagnostic
from ..core.errors import FootcandleError
from ..photometry.units import BLENDER_EV100
from ..scene.bakes import Bakes
from ..scene.cameras import Camera
from ..scene.daylight import daylight_environment
from ..scene.environment import environment_of, from_pictures, set_world, with_sun_as_lamp
from ..scene.scene import Scene
from ..scene.settings import Settings, picture_aspect, with_assignments
from ..scene.staging import STUDIO_WORLD_COLOR, framing_camera, studio_lights
from ..scene.state_choice import Choice, split_choice
from ..scene.world import WORLD_SUN_ID
from .bakes.digests import light_settings
from .display import ViewTable, read_view_table, white_balance_rows
from .engines import with_target_defaults
from .gltf.reader import Loaded, read_gltf
from .gltf.state_reader import States, forget_surface_light
from .indirect import is_lit_as_baked
from .pictures import read_panorama
from .targets import as_previewed

_WHITE = (1.0, 1.0, 1.0)


class RenderSetup(NamedTuple):
    scene: Scene
    camera: Camera
    settings: Settings
    messages: list[Diagnostic]
    # The names of the file's lighting states.
    states: tuple[str, ...] = ()
    # Blender's own view transform, in place of the settings'.
    view_table: ViewTable | None = None


def load_scene(
    path: Path, assignments: Sequence[str] = (), panorama: Path | None = None, variant: str | None = None
) -> tuple[Loaded, Settings]:
    """`assignments`, such as "quality=fast", override the sidecar's settings. `panorama` replaces the world.

    "state=Night" chooses a lighting state, and "group=Bar=0.5" dims a light group.
    """
    choice, assignments = split_choice(assignments)
    loaded = read_gltf(path, variant=variant)
    if choice != Choice():
        loaded = States(path, loaded).chosen(choice)
    return loaded, light_as_asked(loaded, assignments, panorama, variant)


def light_as_asked(loaded: Loaded, assignments: Sequence[str], panorama: Path | None, variant: str | None) -> Settings:
    """Gives the scene the world that is asked for, and takes out the bakes that then no longer fit."""
    stored = loaded.sidecar.settings if loaded.sidecar else Settings()
    asked = with_assignments(replace(stored, sky=stored.sky and not panorama), assignments)
    environment, world_color = environment_of(loaded.scene), stored.world_color
    if panorama and asked.sky:
        raise FootcandleError("--environment and sky=true both replace the world. Leave one of them out.")
    if panorama:
        environment, world_color = from_pictures(read_panorama(panorama), None, asked.world_sun), _WHITE
    elif asked.sky:
        environment, world_color = daylight_environment(asked), world_color if stored.sky and environment else _WHITE
    elif stored.sky:
        environment, world_color = None, (0.0, 0.0, 0.0)
    elif environment and asked.world_sun != stored.world_sun:
        environment = with_sun_as_lamp(environment, asked.world_sun)
    # Real daylight is so bright that no exposure suits both it and another world.
    ev100 = stored.ev100 if asked.sky == stored.sky else None
    settings = with_assignments(replace(stored, sky=asked.sky, world_color=world_color, ev100=ev100), assignments)
    # A blend of states has a sun from each, which its world does not hold.
    suns = {key: own for key, own in loaded.scene.lights.items() if own.of_world and key != WORLD_SUN_ID}
    set_world(loaded.scene, environment, settings.world_color)
    for key, sun in suns.items() if not (panorama or asked.sky) else ():
        loaded.scene.lights[key] = replace(sun, color=tuple(np.multiply(sun.color, settings.world_color).tolist()))
    if loaded.sidecar and (display := loaded.sidecar.display):
        display.white_balance = white_balance_rows(settings)
        if "view_transform" in (assignment.partition("=")[0].strip() for assignment in assignments):
            display.table = display.blender_view = None
    if loaded.sidecar:
        # The world's colour is in the sums that `is_lit_as_baked` compares.
        same = light_settings(replace(settings, world_color=stored.world_color)) == light_settings(stored)
        lit_as_baked = (same or not loaded.sidecar.baked_under) and is_lit_as_baked(
            loaded.scene, settings, loaded.sidecar
        )
        _forget_stale_bakes(loaded, settings, lit_as_baked and variant is None)
    return with_target_defaults(settings)


def _forget_stale_bakes(loaded: Loaded, settings: Settings, lit_as_baked: bool) -> None:
    """With `indirect=auto` they are then baked again. `indirect=baked` has only those that were asked for."""
    scene = loaded.scene
    damaged = any(volume.automatic and volume.needs_bake for volume in scene.volumes.values())
    unwanted = settings.indirect == "baked" and not (loaded.sidecar and loaded.sidecar.baked_on_request)
    if unwanted or damaged or (settings.indirect == "auto" and not lit_as_baked):
        scene.volumes = {key: volume for key, volume in scene.volumes.items() if not volume.automatic}
        scene.probes = {key: probe for key, probe in scene.probes.items() if not probe.automatic}
    if not lit_as_baked and settings.indirect == "auto":
        scene.volumes = {key: replace(volume, grid=None) for key, volume in scene.volumes.items()}
        scene.probes = {key: replace(p, reflection=None) if p.bakes else p for key, p in scene.probes.items()}
        if forget_surface_light(loaded):
            loaded.messages.append(
                Diagnostic(
                    "stale_bake", "", "The lighting differs from the bake's, so grids stand in for the surfaces' light."
                )
            )
    elif not lit_as_baked and settings.indirect == "baked":
        loaded.messages.append(
            Diagnostic("stale_bake", "", "The lighting differs from the bake's. Bake again, or use indirect=auto.")
        )
    Bakes().put_into(scene)


def load_setup(
    path: Path,
    camera_name: str | None = None,
    assignments: Sequence[str] = (),
    panorama: Path | None = None,
    variant: str | None = None,
) -> RenderSetup:
    (scene, sidecar, messages, *_), settings = load_scene(path, assignments, panorama, variant)

    cameras = list(scene.cameras.values())
    if camera_name is not None:
        # A node's name wins over a camera's, which several nodes may share.
        named = [camera for depth in (1, 2) for camera in cameras if camera_name in camera.names[:depth]]
        if not named:
            choices = ", ".join(f"'{camera.names[0]}'" for camera in cameras if camera.names)
            remedy = f"Use one of {choices}" if choices else "Leave out --camera"
            raise FootcandleError(f"{path}: has no camera named '{camera_name}'. {remedy}.")
        camera = named[0]
    elif cameras:
        camera = scene.cameras.get((sidecar and sidecar.active_camera) or "", cameras[0])
    else:
        camera = framing_camera(scene, picture_aspect(settings))
        messages.append(Diagnostic("default_used", "", "There is no camera, so the whole scene is framed."))

    # A scene that was exported with emission as its only light is meant to look so.
    glowing = sidecar is not None and (
        any(any(material.emissive) or material.unlit for material in scene.materials.values())
        or any(decal.options.emission_nits for decal in scene.decals.values())
    )
    if (
        not (scene.lights or scene.worlds or scene.lightmaps or any(settings.world_color) or glowing)
        and settings.view == "lit"
    ):
        scene.lights = studio_lights(camera)
        ev100 = BLENDER_EV100 if settings.ev100 is None else settings.ev100
        settings = replace(settings, world_color=STUDIO_WORLD_COLOR, ev100=ev100)
        messages.append(Diagnostic("default_used", "", "There is no light, so a neutral studio light is used."))
    if not scene.instances:
        messages.append(Diagnostic("note", "", "There is nothing to draw."))
    scene, settings = as_previewed(scene, settings)
    table = read_view_table(path, sidecar.display, messages.append) if sidecar and sidecar.display else None
    return RenderSetup(scene, camera, settings, messages, tuple(sidecar.states) if sidecar else (), table)
