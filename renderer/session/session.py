"""A renderer that bakes what its pictures lack. The command line and Blender's subprocess both work through it."""

import functools
from collections.abc import Mapping, Sequence

import moderngl
import numpy as np
from msgspec.structs import replace

from ..bake.memory import BakeMemory
from ..bake.meters import Photometer
from ..bake.reflections import ProbeCapture
from ..bake.work_planes import fit_plane, level_triangles
from ..core.diagnostics import Diagnostic
from ..core.progress import Progress, no_progress, progress_between
from ..gpu.pieces import fits
from ..gpu.readback import LateReading, PendingPicture
from ..gpu.reduction import reduction_messages
from ..passes.bloom import add_bloom_in_pieces
from ..passes.equirectangular import CubeFaces
from ..passes.frame import Renderer
from ..passes.tiled_rendering import check_picture_size, render_any_size
from ..photometry.units import LUMENS_PER_WATT, REC709_LUMINANCE
from ..raytrace.progress import RayProgress
from ..scene.bake_orders import BakeOrder
from ..scene.bakes import Bakes
from ..scene.budget import Scores, budget_cameras, has_budget, score_lights
from ..scene.cameras import Camera
from ..scene.meters import Meter, Reading, reading
from ..scene.scene import TABLES, Changes, Scene
from ..scene.settings import DIAGRAM_VIEWS, MEASURED_VIEWS, Region, Settings, is_traced
from ..scene.states import Lighting
from ..scene.surveys import Survey
from .baking import run_lasting_bake, start_capture, suggest_probes
from .dispersion import prisms_of, with_dispersion
from .lightings import bake_lightings
from .missing_bakes import MissingBakes
from .relighting import Relighting
from .shadow_catchers import has_shadow_catchers, with_shadow_catchers
from .surveying import survey

# Of a picture's progress, if it needs a bake.
_BAKE_SHARE = 0.4
_VIEWS_WITH_NO_BAKE = ("direct", "light_count", "cascades", "lightmap_density")


class Session:
    def __init__(self) -> None:
        self.renderer = Renderer()
        self.scene = self.renderer.scene
        self._missing_bakes = MissingBakes(self.renderer)
        self._bake_memory = BakeMemory()
        self._relighting = Relighting(self.renderer)
        self._spare_buffers: list[moderngl.Buffer] = []
        self._has_shadow_catchers = False
        self._reductions: list[Diagnostic] = []

    @property
    def messages(self) -> list[Diagnostic]:
        """What this GPU cannot hold of the scene."""
        return self._reductions + self.renderer.tracer.densities.messages

    def update(self, changes: Changes) -> None:
        self.renderer.update(changes)
        self._relighting.follow(changes)
        if changes.ids("images"):
            self._reductions = reduction_messages(self.renderer.device, self.scene.images)
        if changes.ids("instances"):
            self._has_shadow_catchers = has_shadow_catchers(self.scene)
        if any(map(changes.ids, TABLES)):
            self._missing_bakes.scene_changed()

    def picture(
        self,
        camera: Camera,
        settings: Settings,
        region_px: Region | None = None,
        progress: Progress = no_progress,
        scores: Scores | None = None,
        follows: bool = False,
    ) -> np.ndarray:
        """As `Renderer.render`. A measured view has its numbers in red, green and blue alike."""
        region_px = region_px or (0, 0, *settings.size_px)
        check_picture_size(region_px[2:])
        # Engines draw no blur, and it would falsify a measurement.
        if settings.preview_target or settings.view in MEASURED_VIEWS + DIAGRAM_VIEWS:
            camera = replace(camera, film=replace(camera.film, aperture=None), motion=None)
        if settings.view == "illuminance":
            scales = dict.fromkeys(("sun_shadow_scale", "spot_shadow_scale", "cube_shadow_scale"), 1.0)
            caps = dict.fromkeys(
                ("max_shadowed_lights", "max_2d_maps", "max_cube_maps", "max_lights", "max_shadow_memory_mb"), -1
            )
            settings = replace(settings, light_threshold=0.0, shadow_budget="none", **scales, **caps)
        draw = functools.partial(self._draw, camera, region_px, scores, follows)
        if settings.view == "lit" and self._has_shadow_catchers:
            pixels = with_shadow_catchers(self.scene, self.update, draw, replace(settings, bloom=0.0), progress)
            return self._with_bloom(pixels, settings)
        if self._relighting.serves(settings):
            return self._relighting.picture(camera, settings, region_px, lambda own: draw(own, progress))
        pixels = draw(settings, progress)
        if settings.view not in MEASURED_VIEWS:
            return pixels
        scale = 1 if settings.view == "light_count" else LUMENS_PER_WATT
        # A row at a time, as a very large picture leaves no room for a copy.
        for row in pixels:
            row[:, :3], row[:, 3] = (row[:, :3] @ REC709_LUMINANCE * scale)[:, None], 1
        return pixels

    def start_picture(self, camera: Camera, settings: Settings, follows: bool = False) -> PendingPicture:
        """As `picture`, without waiting. The scene may change, and others start, before its pixels are taken."""
        reading = LateReading(self.renderer.device, self._spare_buffers)
        self.renderer.next_picture_reader = reading.start if self._is_one_plain_frame(camera, settings) else None
        try:
            pixels = self.picture(camera, settings, follows=follows)
        finally:
            self.renderer.next_picture_reader = None

        def finished() -> np.ndarray:
            reading.finish()
            return pixels

        return finished

    def _is_one_plain_frame(self, camera: Camera, settings: Settings) -> bool:
        """Whether `picture` hands on a frame's pixels unseen. The host joins or works on any others."""
        joined = self._has_shadow_catchers or prisms_of(self.scene) or camera.film.equirectangular
        may_be_tiled = is_traced(settings) or not fits(self.renderer.device, settings.size_px)
        return not (joined or may_be_tiled or settings.view in MEASURED_VIEWS or self.renderer.shadows.draft)

    def _draw(
        self,
        camera: Camera,
        region_px: Region,
        scores: Scores | None,
        follows: bool,
        settings: Settings,
        progress: Progress,
    ) -> np.ndarray:
        before = self._missing_bakes.key
        with self.renderer.device.timing("baking"):
            baked = (
                None
                if settings.view in _VIEWS_WITH_NO_BAKE or is_traced(settings)
                else self.completed(settings, progress_between(progress, 0, _BAKE_SHARE))
            )
        progress = progress if self._missing_bakes.key == before else progress_between(progress, _BAKE_SHARE, 1)

        def render(camera: Camera, settings: Settings, region_px: Region, progress: Progress) -> np.ndarray:
            def draw(own: Settings, part: Progress) -> np.ndarray:
                return render_any_size(self.renderer, camera, own, region_px, part, scores, baked, follows)

            return with_dispersion(self.renderer, draw, settings, progress)

        if not camera.film.equirectangular:
            return render(camera, settings, region_px, progress)
        if has_budget(settings) and not scores:
            # All faces must give shadows to the same lamps.
            scores = score_lights(self.scene, budget_cameras(self.scene, camera, settings), settings)
        panorama, pixels = CubeFaces(camera, settings, region_px), np.empty((region_px[3], region_px[2], 4), np.float32)
        for done, face in enumerate(panorama.faces):
            part = progress_between(progress, done / len(panorama.faces), (done + 1) / len(panorama.faces))
            whole = 0, 0, *face.settings.size_px
            panorama.fill(pixels, face, render(face.camera, face.settings, whole, part))
        return self._with_bloom(pixels, settings)

    def _with_bloom(self, pixels: np.ndarray, settings: Settings) -> np.ndarray:
        """For a picture that was put together from several."""
        if settings.bloom and settings.view == "lit":
            add_bloom_in_pieces(self.renderer.device, pixels[::-1], settings)
        return pixels

    def read_meters(self, settings: Settings, progress: Progress = no_progress) -> dict[str, Reading]:
        lux = Photometer(self.renderer, settings, progress).read_all(self.scene.meters)
        return {key: reading(self.scene.meters[key], values) for key, values in lux.items()}

    def survey(
        self, lightings: Sequence[Lighting], eyes: Mapping[str, np.ndarray], progress: Progress = no_progress
    ) -> Survey:
        return survey(self.renderer, self.update, lightings, eyes, progress)

    def fit_work_plane(self, instances: Sequence[str], near: np.ndarray | None = None) -> Meter:
        """On the floor or desk that those instances make. Of several rooms, it takes the one at `near`."""
        self.renderer.tracer.progress = RayProgress(no_progress)
        return fit_plane(self.renderer.tracer.prepare(), level_triangles(self.scene, instances), near)

    def completed(self, settings: Settings, progress: Progress = no_progress) -> Scene:
        """The scene's volumes and probes. With `indirect=auto`, those that it lacks are baked, or found in a cache."""
        return self._missing_bakes.completed(settings, progress)

    def complete_bakes(self, settings: Settings, progress: Progress = no_progress) -> Bakes:
        """`completed`, in the form that can be put into another scene."""
        made = self.completed(settings, progress)
        return Bakes(made.volumes, made.grids, made.probes, made.reflections)

    def bake(self, order: BakeOrder, settings: Settings, progress: Progress = no_progress) -> Bakes:
        return run_lasting_bake(self.renderer, order, _at_bake_quality(settings), progress, self._bake_memory)

    def bake_lightings(
        self, order: BakeOrder, lightings: Sequence[Lighting], progress: Progress = no_progress
    ) -> list[Bakes]:
        return bake_lightings(self.renderer, self.update, order, lightings, progress, self._bake_memory)

    def suggest_probes(self, settings: Settings, progress: Progress = no_progress) -> Bakes:
        return suggest_probes(self.renderer, _at_bake_quality(settings), progress)

    def capture(self, probe: str, settings: Settings) -> ProbeCapture:
        """For baking one of the scene's probes a few faces at a time."""
        return start_capture(self.renderer, probe, _at_bake_quality(settings))


def _at_bake_quality(settings: Settings) -> Settings:
    return replace(settings, quality=settings.bake_quality)
