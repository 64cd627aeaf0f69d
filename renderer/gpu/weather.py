"""The world as the weather leaves it."""

from typing import Any

import numpy as np
from msgspec.structs import replace

from ..scene.environment import from_parts, mean_radiance, set_world
from ..scene.lights import Sun
from ..scene.scene import Scene
from ..scene.settings import Settings
from ..scene.weather import WEATHERS, sky_picture
from .device import Device
from .world import WorldLight

_WHITE = (1.0, 1.0, 1.0)


class WeatheredWorld:
    """Stands in for a `WorldLight`, and hands on to the author's world or to the weather's sky."""

    def __init__(self, device: Device, scene: Scene) -> None:
        self._scene, self._sky_scene = scene, Scene()
        self._own, self._sky = WorldLight(device, scene), WorldLight(device, self._sky_scene)
        self._made_from: tuple = ()

    def shown(self, settings: Settings) -> tuple[WorldLight, Settings]:
        """The world to draw, and the settings to draw it with."""
        if not (weather := WEATHERS.get(settings.weather)) or not weather.sky:
            return self._own, settings
        suns = [light for _, light in sorted(self._scene.lights.items()) if isinstance(light.emitter, Sun)]
        if self._made_from != (
            sources := (settings.weather, settings.world_color, suns, [*self._scene.worlds.values()])
        ):
            pixels = sky_picture(settings.weather, suns, np.asarray(mean_radiance(self._scene, settings.world_color)))
            set_world(self._sky_scene, from_parts(pixels, pixels, None), _WHITE)
            self._made_from = sources
        # It is so smooth that the quickest blur is as good as any.
        return self._sky, replace(settings, world_color=_WHITE, quality="fast")

    def mean(self, settings: Settings) -> np.ndarray:
        world, settings = self.shown(settings)
        return mean_radiance(self._scene if world is self._own else self._sky_scene, settings.world_color)

    def lighting(self, settings: Settings) -> tuple[tuple[str, ...], dict[str, Any]]:
        world, settings = self.shown(settings)
        return world.lighting(settings)
