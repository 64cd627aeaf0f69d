"""Whatever the world shows, as panoramas, a rotation and a colour."""

from collections.abc import Callable, Hashable
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import replace

from ...renderer.core.diagnostics import Diagnostic
from ...renderer.core.errors import FootcandleError
from ...renderer.scene.daylight import daylight_environment, daylight_sun
from ...renderer.scene.environment import Environment, from_pictures, set_world, sun_lamp
from ...renderer.scene.lights import Light
from ...renderer.scene.panoramas import check_size, warped
from ...renderer.scene.scene import Scene
from ...renderer.scene.settings import Settings
from ...renderer.scene.transforms import Y_UP_FROM_Z_UP
from ...renderer.scene.world import SunDisc
from ..properties.declared import declared_values, ours
from .color_space import to_rec709
from .context import Capture
from .materials import rgb
from .sockets import surface_socket
from .world_graph import Graph
from .world_render import rendered_panorama
from .world_sources import CAMERA_RAY, LIGHT_RAY, Ray, Source, read_source

# By what a world was made of, the sun that it had when its pixels were last read. Panels cannot wait for that.
found_suns: dict[Hashable, SunDisc | None] = {}


class _Picture(NamedTuple):
    # Equal keys mean equal pixels.
    key: Hashable
    pixels: Callable[[], np.ndarray]


def seen_by(world: Any, ray: str) -> bool:
    """The switches belong to the Cycles add-on, which may be off."""
    return getattr(getattr(world, "cycles_visibility", None), ray, True)


class WorldPlan:
    """What can be told about the world at once. Only `environment` reads pixels or runs Cycles."""

    def __init__(self, capture: Capture) -> None:
        self._capture = capture
        self.settings = Settings(**declared_values(Settings, ours(capture.scene)))
        self.settings = replace(self.settings, sky=self.settings.sky and capture.depsgraph.view_layer.use_sky)
        self.lighting, self.background = (Source(np.ones(3)),) * 2 if self.settings.sky else self._sources()
        self.color = rgb(np.maximum(self.lighting.factor, self.background.factor), 1e12)
        turn, axes = (self.background if self.lighting.plain else self.lighting).rotation, Y_UP_FROM_Z_UP[:3, :3]
        self.rotation = axes @ turn @ axes.T
        image = self.lighting.image
        self.origin = capture.world and capture.world.name_full, image and image.name_full

    def _sources(self) -> tuple[Source, Source]:
        world: Any = self._capture.world
        if world is None or (resolved := surface_socket(world)) is None:
            lighting = background = Source(to_rec709(np.array(world.color)) if world else np.zeros(3))
        else:
            if hasattr(world, "inline_shader_nodes"):
                # From 5.0 Blender can unroll zones, closures and bundles. The copy lasts as long as this object.
                self._inlined = world.inline_shader_nodes()
                resolved = surface_socket(self._inlined) or resolved
            rays, say = (LIGHT_RAY, CAMERA_RAY), self._capture.say
            lighting, background = (read_source(resolved, ray, say) for ray in rays)
            # A world has one rotation.
            if not (lighting.plain or background.plain or np.allclose(lighting.rotation, background.rotation)):
                lighting, background = (read_source(resolved, ray, say, images_as_they_are=False) for ray in rays)
        if seen_by(world, "diffuse") != seen_by(world, "glossy"):
            self._capture.say(
                Diagnostic(
                    "unsupported",
                    world.name,
                    f"World '{world.name}' lights both diffuse and glossy surfaces: it cannot light just one.",
                )
            )
        lights = seen_by(world, "diffuse") or seen_by(world, "glossy")
        return lighting if lights else Source(np.zeros(3)), background

    @property
    def plain(self) -> bool:
        """Whether `color` says it all."""
        same = np.array_equal(self.lighting.factor, self.background.factor)
        return not self.settings.sky and (
            not any(self.color) or (self.lighting.plain and self.background.plain and same)
        )

    def known_sun(self) -> Light | None:
        """The sky's, or the one that the last capture of this world found."""
        if self.plain or not self.settings.world_sun:
            return None
        sun = daylight_sun(self.settings) if self.settings.sky else found_suns.get(self.origin)
        return sun_lamp(sun, self.rotation, self.color)

    def environment(self, cancelled: Callable[[], bool]) -> Environment | None:
        if self.settings.sky:
            return daylight_environment(self.settings)
        if self.plain:
            return None
        lighting = self._picture(self.lighting, LIGHT_RAY, cancelled)
        background = self._picture(self.background, CAMERA_RAY, cancelled)
        environment = self._capture.images.environments.get(
            (lighting.key, background.key, self.settings.world_sun),
            lambda: from_pictures(
                lighting.pixels(),
                None if background.key == lighting.key else background.pixels(),
                self.settings.world_sun,
            ),
        )
        if self.settings.world_sun:
            found_suns[self.origin] = environment.world.sun
        return environment.turned(self.rotation)

    def _picture(self, source: Source, ray: Ray, cancelled: Callable[[], bool]) -> _Picture:
        # What `color` leaves of the factor. It is 1 unless the camera sees something else than what lights the scene.
        scale = np.divide(rgb(source.factor, 1e12), self.color, out=np.ones(3), where=np.array(self.color) > 0)
        graph = source.nodes and Graph(self._capture, source.nodes, ray, self.settings.world_capture_px)
        for image in graph.images if graph else filter(None, [source.image]):
            try:
                check_size(*np.array(image.size).tolist())
            except FootcandleError as error:
                raise FootcandleError(f"Image '{image.name}' cannot be the world: {error}. Scale it down.") from error

        def pixels() -> np.ndarray:
            if graph:
                unscaled = rendered_panorama(graph, cancelled)
            else:
                unscaled = self._capture.images.panorama(source.image) if source.image else np.ones((2, 4, 3), "f4")
            if source.warp:
                axes = Y_UP_FROM_Z_UP[:3, :3]
                matrix = axes @ np.reshape(source.warp, (3, 4)) @ Y_UP_FROM_Z_UP.T
                unscaled = warped(unscaled, matrix, source.nearest, self.settings.world_capture_px)
            return unscaled if (scale == 1).all() else unscaled * scale.astype(np.float32)

        warp = source.warp and (source.warp, source.nearest, self.settings.world_capture_px)
        return _Picture((graph and graph.text, source.image and source.image.name_full, warp, *scale.round(6)), pixels)


def add_world(capture: Capture, scene: Scene, cancelled: Callable[[], bool]) -> None:
    plan = WorldPlan(capture)
    set_world(scene, plan.environment(cancelled), plan.color)
