"""The one way from Blender's depsgraph to a `Scene`, for F12, the viewport, bakes, the shadow budget and export."""

from collections.abc import Callable, Generator
from typing import Any, NamedTuple, TypeVar

import bpy

from ...renderer.scene.scene import Scene
from ...renderer.scene.settings import Settings
from ...renderer.scene.world import WORLD_SUN_ID
from .cameras import capture_cameras
from .context import Capture
from .images import Images
from .instances import Reuse
from .lights import add_light
from .linking import LinkSets
from .placements import rendered_lamps
from .power import sync_lamps
from .render_depsgraph import read_as_rendered
from .scene import Walk
from .settings import capture_settings
from .world import WorldPlan

Found = TypeVar("Found")


class Snapshot(NamedTuple):
    """Plain data, which outlasts the depsgraph that it was read from."""

    scene: Scene
    settings: Settings


class SceneSync:
    """Keeps the images that it reads, so one serves a whole render job, export or viewport."""

    def __init__(self, whole: bool = False, images: Images | None = None) -> None:
        """With `whole`, nothing is left out for the sake of previewing the target."""
        self._whole, self._images = whole, images or Images()

    def capture(self, depsgraph: bpy.types.Depsgraph) -> Capture:
        """Reads nothing yet. It is valid until the depsgraph is evaluated again."""
        return Capture(depsgraph, self._images, self._whole)

    def at_frame(
        self,
        engine: bpy.types.RenderEngine,
        depsgraph: bpy.types.Depsgraph,
        frame: float,
        read: Callable[[Capture], Found],
    ) -> Found:
        """Visits another moment during a render. Every earlier `Capture` is out of date afterwards."""
        now = depsgraph.scene.frame_current, depsgraph.scene.frame_subframe
        engine.frame_set(int(frame // 1), frame % 1)
        try:
            return read(self.capture(depsgraph))
        finally:
            engine.frame_set(*now)

    def as_rendered(self, context: bpy.types.Context, read: Callable[[Capture], Found]) -> Found:
        """Outside a render, captures what F12 would. The capture is valid only while `read` runs."""
        sync_lamps()
        return read_as_rendered(context, lambda lent: read(self.capture(lent.depsgraph)))

    def read_outside_a_render(self, context: bpy.types.Context) -> Snapshot:
        return self.as_rendered(context, self.read)

    @staticmethod
    def read(capture: Capture, cancelled: Callable[[], bool] = bool) -> Snapshot:
        return Snapshot(Walk(capture, cancelled).scene, capture_settings(capture))

    @staticmethod
    def walk(capture: Capture, reuse: Reuse | None = None, only: Callable[[Any], bool] | None = None) -> Walk:
        """For a caller that needs more than the `Scene`, or `only` some of the depsgraph's instances."""
        return Walk(capture, reuse=reuse, only=only)

    @staticmethod
    def read_lamps(capture: Capture) -> Scene:
        """Only the lamps, the cameras and the world."""
        return Walk(capture, meshes=False).scene

    @staticmethod
    def read_lamps_in_steps(capture: Capture, layer: bpy.types.ViewLayer) -> Generator[None, None, Scene]:
        """What `read_lamps` would give in a render, from a viewport's depsgraph. Only frames may change meanwhile."""
        scene, links = Scene(cameras=capture_cameras(capture)), LinkSets()
        for placement in [own.lasting() for own in rendered_lamps(capture.depsgraph, layer)]:
            yield
            add_light(capture, placement, scene, links)
        if sun := WorldPlan(capture).known_sun():
            scene.lights[WORLD_SUN_ID] = sun
        return scene
