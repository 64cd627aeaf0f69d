"""A file made ready to render: its scene, a camera and the settings, with what it lacks filled in."""

from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

import msgspec

from ..errors import FootcandleError
from ..photometry.units import BLENDER_EV100
from ..scene.cameras import Camera
from ..scene.scene import Scene
from ..scene.settings import Settings, picture_aspect, with_assignments
from ..scene.staging import STUDIO_WORLD_COLOR, framing_camera, studio_lights
from .gltf.reader import read_gltf


class Shot(NamedTuple):
    scene: Scene
    camera: Camera
    settings: Settings
    messages: list[str]


def load_shot(path: Path, camera_name: str | None = None, assignments: Iterable[str] = ()) -> Shot:
    """`assignments`, such as "quality=fast", override the sidecar's settings."""
    scene, sidecar, messages = read_gltf(path)
    settings = with_assignments(sidecar.settings if sidecar else Settings(), assignments)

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
        messages.append("There is no camera, so the whole scene is framed.")

    # A scene that was exported with emission as its only light is meant to look so.
    glowing = sidecar is not None and any(
        any(material.emissive) or material.unlit for material in scene.materials.values()
    )
    if not scene.lights and not any(settings.world_color) and not glowing and settings.view == "lit":
        scene.lights = studio_lights(camera)
        ev100 = BLENDER_EV100 if settings.ev100 is None else settings.ev100
        settings = msgspec.structs.replace(settings, world_color=STUDIO_WORLD_COLOR, ev100=ev100)
        messages.append("There is no light, so a neutral studio light is used.")
    if not scene.instances:
        messages.append("There is nothing to draw.")
    return Shot(scene, camera, settings, messages)
