"""What a frame is asked to draw, and which lamps shine in it."""

from typing import NamedTuple

import numpy as np

from ..raytrace.cache import Cache
from ..scene.budget import Slot
from ..scene.cameras import Camera
from ..scene.lights import Light, physical
from ..scene.scene import Scene
from ..scene.settings import Region, Settings
from ..scene.weather import weathered_light
from .light_tiles import Receivers
from .style import has_cel_look, with_hard_shadow


def shining(lights: dict[str, Light], settings: Settings, measured: bool = False) -> dict[str, Light]:
    on = {key: light for key, light in lights.items() if not (light.of_world and settings.indirect == "off")}
    on = {key: weathered_light(light, settings.weather) for key, light in on.items()}
    if has_cel_look(settings):
        on = {key: with_hard_shadow(light) for key, light in on.items()}
    return {key: physical(light) for key, light in on.items()} if measured else on


class FrameRequest(NamedTuple):
    """What to draw."""

    camera: Camera
    settings: Settings
    region_px: Region
    # The volumes and probes to use, and their data.
    baked: Scene
    # Empty if there is no budget.
    slots: dict[str, Slot] = {}
    # As a `View` takes them.
    clip_plane: np.ndarray | None = None
    coarse: bool = False
    # It is a camera's picture, or a mirror's part of one. A probe's capture outlasts the fog, the clouds and the cel
    # look, and so has none of them.
    styled: bool = False
    # The surfaces of the whole image, so that every tile of a large one plans the same shadow maps.
    receivers: Receivers | None = None
    # Stop once the tiles' depths are known.
    depths_only: bool = False
    # It is the next of a moving camera's frames, and may share their planning.
    follows: bool = False
    # For a final picture, whose indirect light is traced.
    cache: Cache | None = None
    # Stop once that has been seeded from the surfaces in view.
    seeds_only: bool = False
