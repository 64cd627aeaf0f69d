"""A scene that can be edited, baked and rendered."""

import functools
import math
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import asdict, replace

from ..core.diagnostics import Diagnostic
from ..core.errors import FootcandleError
from ..core.progress import Progress
from ..figures.report.contents import Report, check_reportable
from ..formats.display import ViewTable
from ..formats.encoding import digest
from ..formats.gltf.animation import Animation
from ..formats.pictures import PICTURE_SUFFIXES, write_display_image, write_exr
from ..formats.render_setup import load_setup
from ..gpu.readback import PendingPicture, one_behind
from ..scene.bake_orders import bake_order, forget_automatic, requested_keys
from ..scene.bakes import Bakes, shallow_copy, with_surface_light
from ..scene.cameras import Camera
from ..scene.geometry import Instance
from ..scene.meters import Meter, MeterOptions, Reading
from ..scene.passes import PassName, pass_path
from ..scene.probes import Probe, Reflection
from ..scene.scene import TABLES, Scene, changes_between
from ..scene.settings import DIAGRAM_VIEWS, MEASURED_VIEWS, Settings, needs_automatic_bakes, picture_aspect
from ..scene.staging import framing_camera, studio_lights
from ..scene.state_choice import Choice, State, checked_dimmer
from ..scene.states import Lighting
from ..scene.transforms import aimed
from ..scene.volumes import FENCES, Grid, Volume
from ..session.anchoring import Anchoring, Frame, is_between_anchors
from ..session.render_passes import render_passes
from ..session.session import Session
from .developing import developed, exposure_of
from .reports import LightingReport
from .states import StateSwitch
from .tables import check_references, find, table_of

Thing = TypeVar("Thing", bound=Struct)
_NO_FENCE = np.array([0, 1, 0, 2], np.float32)


def look_at(position: Sequence[float], target: Sequence[float]) -> np.ndarray:
    """The pose of a camera or lamp at `position` that faces `target`, in metres with +Y up."""
    return aimed(np.array(position, float), np.subtract(target, position, dtype=float))


def load(
    path: str | Path,
    *assignments: str,
    camera: str | None = None,
    environment: str | Path | None = None,
    variant: str | None = None,
) -> "Stage":
    """A glTF with its sidecar. `assignments` are as `--set` takes them, and `environment` replaces the world.

    `variant` names one of the file's material variants.
    """
    panorama = Path(environment) if environment else None
    setup = load_setup(Path(path), camera, assignments, panorama, variant)
    stage = Stage(setup.scene, setup.settings)
    stage.path, stage.variant, stage.diagnostics = Path(path), variant, setup.messages
    stage.view_table = setup.view_table
    stage.states, stage._switch = setup.states, StateSwitch(Path(path), assignments, panorama, variant)
    stage.active_camera = next((key for key, own in setup.scene.cameras.items() if own is setup.camera), None)
    return stage


class Stage:
    """Read `scene` and `settings` freely, but change them through the methods. Use all stages from one thread."""

    def __init__(self, scene: Scene | None = None, settings: Settings | None = None) -> None:
        self.scene = shallow_copy(scene or Scene())
        self.settings = settings or Settings()
        self.path: Path | None = None
        self.variant: str | None = None
        self.diagnostics: list[Diagnostic] = []
        self.active_camera: str | None = None
        # An export's own view transform. It is used until `view_transform` is set.
        self.view_table: ViewTable | None = None
        # The frame of the animation that is shown. With none, the scene stands in its stored pose.
        self.frame: int | None = None
        # The names of the file's lighting states.
        self.states: tuple[str, ...] = ()
        self._switch: StateSwitch | None = None
        self._animation: Animation | None = None
        self._anchoring = Anchoring()

    @property
    def messages(self) -> list[str]:
        return [diagnostic.text for diagnostic in self.diagnostics]

    @functools.cached_property
    def session(self) -> Session:
        """All stages share one GL context and its compiled shaders."""
        return Session()

    def set(self, **settings: Any) -> None:
        """Changes settings. Those that make the world, such as the sky's, are given to `load`."""
        if made := [key for key in settings if key.startswith("sky") or key == "world_sun"]:
            raise FootcandleError(f"{made[0]} makes the world when a file is loaded. Give it to load().")
        try:
            self.settings = msgspec.convert(asdict(self.settings) | settings, Settings)
        except msgspec.ValidationError as error:
            raise FootcandleError(f"A setting is wrong: {error}. See docs/settings.md.") from None
        if "view_transform" in settings:
            self.view_table = None
        self._anchoring = Anchoring()

    def set_state(self, state: State) -> None:
        """Shows one of `states`, or a blend such as {"Day": 0.3, "Night": 0.7}.

        It sets the lamps' power and colour, the world, the exposure and the bakes. Other edits stay.
        """
        self._relight(lambda switch: switch.choice._replace(state=state))

    def set_group(self, name: str, dimmer: float, tint: Sequence[float] | None = None) -> None:
        """Dims a light group in every state. The bakes still fit if it was baked as a layer."""
        dimmers = {name: checked_dimmer(name, dimmer, None if tint is None else list(tint))}
        self._relight(lambda switch: switch.choice._replace(dimmers={**switch.choice.dimmers, **dimmers}))

    def _relight(self, choose: Callable[[StateSwitch], Choice]) -> None:
        if self._switch is None:
            raise FootcandleError("Only a file has lighting states, and bake() replaces them. Use load().")
        choice = choose(self._switch)
        self.scene, self.settings, messages = self._switch.relit(self.scene, self.settings, choice)
        self._switch.choice = choice
        self.diagnostics += [message for message in messages if message not in self.diagnostics]
        self._anchoring = Anchoring()

    def get(self, kind: type[Thing], name: str) -> Thing:
        """Here and below, `name` is an id or else a name."""
        table, key = self._find(kind, name)
        return table[key]

    def add(self, key: str, thing: Struct) -> None:
        """Into the table of its kind, under an id that is new there."""
        if key in (table := table_of(self.scene, type(thing))):
            raise FootcandleError(f"The {type(thing).__name__} '{key}' exists. Change it, or use another id.")
        table[key], self._anchoring = thing, Anchoring()

    def change(self, kind: type[Struct], name: str, /, **fields: Any) -> None:
        table, key = self._find(kind, name)
        if unknown := [field for field in fields if field not in kind.__struct_fields__]:
            known = ", ".join(kind.__struct_fields__)
            raise FootcandleError(f"A {kind.__name__} has no field '{unknown[0]}'. Use one of {known}.")
        table[key], self._anchoring = replace(table[key], **fields), Anchoring()

    def remove(self, kind: type[Struct], name: str) -> None:
        table, key = self._find(kind, name)
        del table[key]
        self._anchoring = Anchoring()

    def add_grid(self, key: str, volume: Volume, light: np.ndarray, fences: np.ndarray | None = None) -> None:
        """A grid that was baked elsewhere. The arrays are a `Grid`'s; with no fences, nothing is fenced."""
        count = math.prod(volume.samples)
        fences = np.tile(_NO_FENCE, (count, FENCES, 1)) if fences is None else fences
        grid = Grid(np.array(light, np.float32), np.array(fences, np.float32))
        if (grid.light.shape, grid.fences.shape) != ((count, 4, 4), (count, FENCES, 4)):
            raise FootcandleError(f"The grid '{key}' does not fit its volume. Give it {count} x 4 x 4 numbers.")
        if not (np.isfinite(grid.light).all() and np.isfinite(grid.fences).all()):
            raise FootcandleError(f"The grid '{key}' holds numbers that are not finite. Replace them.")
        self.add(key, replace(volume, grid=(name := digest(grid).hex()[:16])))
        self.scene.grids[name] = grid

    def animate(self, name: str | None = None, fps: float = 24.0) -> range:
        """Readies the file's animation for `frame`, and returns its frames."""
        if self.path is None:
            raise FootcandleError("Only a file has animations. Use load().")
        self._animation, self._anchoring = Animation(self.path, name, fps, self.variant), Anchoring()
        self.diagnostics += [message for message in self._animation.messages if message not in self.diagnostics]
        return self._animation.frames

    def camera(self, name: str | None = None) -> Camera:
        """As it stands at `frame`. By default the active one, else the first, else one that frames the scene."""
        if name is None and not self.scene.cameras:
            return framing_camera(self.scene, picture_aspect(self.settings))
        if name is None:
            name = self.active_camera if self.active_camera in self.scene.cameras else next(iter(self.scene.cameras))
        scene = self.scene if self.frame is None else self._now()[0]
        return scene.cameras[self._find(Camera, name or "")[1]]

    def render(
        self, camera: str | Camera | None = None, progress: Progress = lambda _: None, exact: bool = False
    ) -> np.ndarray:
        """Height x width x 4 floats, top row first: scene-linear, premultiplied RGBA, in which 1 is 683 nits.

        At one sample, a `Camera` that has moved a little since the last picture shares that one's planning of shadows,
        unless the picture is to be `exact`.
        """
        follows = self._follows(camera, exact)
        return self.session.picture(self._camera(camera), self._show(), progress=progress, follows=follows)

    def render_sequence(self, cameras: Iterable[str | Camera | None], exact: bool = False) -> Iterator[np.ndarray]:
        """What `render` gives for each. A picture comes once the next has been started, so the GPU need not wait.

        `cameras` may be a generator that edits the stage before each.
        """
        return one_behind(self._start(camera, exact) for camera in cameras)

    def render_frames(self, frames: Iterable[int], camera: str | Camera | None = None) -> Iterator[np.ndarray]:
        """As `render_sequence`, for those frames of the animation. `frame` stays as it is."""

        def start(frame: int) -> PendingPicture:
            shown, self.frame = self.frame, frame
            try:
                return self._start(camera, exact=True)
            finally:
                self.frame = shown

        return one_behind(map(start, frames))

    def render_cameras(self, names: Iterable[str] | None = None) -> dict[str, np.ndarray]:
        """By default from all, by id."""
        names = list(self.scene.cameras if names is None else names)
        return dict(zip(names, self.render_sequence(names), strict=True))

    def passes(self, *names: PassName, camera: str | Camera | None = None) -> dict[PassName, np.ndarray]:
        return render_passes(self.session, names, self._camera(camera), self._show())

    def exposure(self, pixels: np.ndarray) -> float | None:
        """As EV100: the one that is set, or else metered. Views of numbers and diagrams have none."""
        return exposure_of(pixels, self.settings)

    def display(self, pixels: np.ndarray, ev100: float | None = None) -> np.ndarray:
        """8-bit sRGB RGBA, after exposure and the view transform."""
        ev100 = self.exposure(pixels) if ev100 is None else ev100
        return developed(pixels, self.settings, ev100, self.settings.transparent_film, self.view_table)

    def save(self, path: str | Path, pixels: np.ndarray, ev100: float | None = None) -> float | None:
        """As PNG, JPEG or EXR. Returns the exposure, if one was applied."""
        if (suffix := Path(path).suffix.lower()) not in PICTURE_SUFFIXES:
            raise FootcandleError(f"{path}: should end in one of {', '.join(PICTURE_SUFFIXES)}. Give it such a name.")
        if suffix == ".exr":
            write_exr(Path(path), pixels)
            return None
        ev100 = self.exposure(pixels) if ev100 is None else ev100
        of_light = self.settings.view not in MEASURED_VIEWS + DIAGRAM_VIEWS
        with_alpha = self.settings.transparent_film and suffix == ".png" and of_light
        shown = developed(pixels, self.settings, ev100, with_alpha, self.view_table)
        write_display_image(Path(path), shown, with_alpha)
        return ev100

    @staticmethod
    def save_passes(picture: str | Path, passes: dict[PassName, np.ndarray]) -> None:
        """Beside the picture: the depth of `a.png` is `a.depth.exr`."""
        for name, values in passes.items():
            write_exr(pass_path(Path(picture), name), values)

    def read_meters(self) -> dict[str, Reading]:
        return self.session.read_meters(self._show())

    def add_work_plane(self, key: str, on: str, near: Sequence[float] | None = None, **options: Any) -> Meter:
        """On the floor or desk that the instance `on` is. Of several rooms, it takes the one at `near`.

        `options` are a meter's, such as `target_lux`.
        """
        self._show_unblended()
        point = None if near is None else np.array(near, float)
        plane = self.session.fit_work_plane([self._find(Instance, on)[1]], point)
        try:
            own = msgspec.convert(asdict(plane.options) | options, MeterOptions)
        except msgspec.ValidationError as error:
            raise FootcandleError(f"An option of '{key}' is wrong: {error}. See docs/settings.md.") from None
        plane.pose[:3, 3] += plane.pose[:3, 2] * (own.height_m - plane.options.height_m)
        self.add(key, plane := replace(plane, name=key, options=own))
        return plane

    def report(
        self, title: str | None = None, cameras: Iterable[str] | None = None, max_ugr: float = 0.0
    ) -> LightingReport:
        """Of every lighting state, unless one was chosen. Glare is rated from those cameras, or the active one."""
        scene, settings = self._now()
        check_reportable(scene)
        if cameras is None:
            eyes = {next(iter(own.names), "Camera"): own.pose for own in [self.camera()] if scene.cameras}
        else:
            eyes = {name: self.camera(name).pose for name in cameras}
        if any(key in scene.lights for key in studio_lights(self.camera())):
            lights = {key: own for key, own in scene.lights.items() if key not in studio_lights(self.camera())}
            scene, settings = replace(scene, lights=lights), replace(settings, world_color=(0.0, 0.0, 0.0))
        lightings = self._switch.lightings(scene, settings, self.states) if self._switch else {}
        lightings = lightings or {"": Lighting.of(scene, settings)}
        self._hold(scene)
        survey = self.session.survey(list(lightings.values()), eyes)
        title = title or (self.path.stem if self.path else "Scene")
        return LightingReport(Report(title, scene, lightings, survey, max_ugr))

    def bake(self, progress: Progress = lambda _: None) -> Bakes:
        """Bakes what has no bake yet, in the stored pose, and keeps it. Automatic grids and probes are made anew."""
        check_references(scene := shallow_copy(self.scene))
        forget_automatic(scene)
        order = bake_order(scene, requested_keys(scene, self.settings, rebake=False))
        self._hold(scene)
        bakes = self.session.bake(order, self.settings, progress)
        self.scene = with_surface_light(scene, bakes.surfaces, self.settings) if bakes.surfaces else scene
        bakes.put_into(self.scene)
        self._anchoring, self._switch, self.states = Anchoring(), None, ()
        return bakes

    def capture(self, probe: str) -> Callable[[int, int], Reflection | None]:
        """Returns `draw(first, count)`, which draws some of the probe's six faces. After the last, the probe has it."""
        key = self._find(Probe, probe)[1]
        faces = self.session.capture(key, self._show_unblended())

        def draw(first: int, count: int) -> Reflection | None:
            self._show_unblended()
            if reflection := faces.draw(first, count):
                self.change(Probe, key, reflection=(name := digest(reflection).hex()[:16]))
                Bakes(reflections={name: reflection}).put_into(self.scene)
            return reflection

        return draw

    def _find(self, kind: type[Struct], name: str) -> tuple[dict[str, Any], str]:
        table = table_of(self.scene, kind)
        return table, find(table, name, kind.__name__.lower())

    def _camera(self, camera: str | Camera | None) -> Camera:
        return camera if isinstance(camera, Camera) else self.camera(camera)

    def _follows(self, camera: str | Camera | None, exact: bool) -> bool:
        return isinstance(camera, Camera) and self.frame is None and not exact

    def _start(self, camera: str | Camera | None, exact: bool) -> PendingPicture:
        return self.session.start_picture(self._camera(camera), self._show(), self._follows(camera, exact))

    def _now(self) -> tuple[Scene, Settings]:
        check_references(self.scene)
        return (self.scene, self.settings) if self.frame is None else self._at(self.frame)[:2]

    def _at(self, frame: int) -> Frame:
        if self._animation is None:
            self.animate()
        return self._anchoring.visited(frame, self._posed)

    def _posed(self, frame: int) -> tuple[Scene, Settings]:
        assert self._animation
        posed = self._animation.posed(self.scene, frame)
        # Automatic grids follow the animation, where the author's hold still as they will in an engine.
        if self.settings.indirect == "auto" and self._animation.changes_light(self.scene):
            forget_automatic(posed)
        return posed, replace(self.settings, time_s=frame / self._animation.fps)

    def _show_unblended(self) -> Settings:
        scene, settings = self._now()
        self._hold(scene)
        return settings

    def _show(self) -> Settings:
        """Gives the renderer the scene as it is to be drawn."""
        if self.frame is None and not any(map(changes_between(self.session.scene, self.scene).ids, TABLES)):
            return self.settings
        scene, settings = self._now()
        number, frames = self.frame, self._animation.frames if self._animation else range(0)
        if number is not None and needs_automatic_bakes(settings) and is_between_anchors(number, frames):

            def bake(frame: Frame) -> Bakes:
                self._hold(frame.scene)
                return self.session.complete_bakes(frame.settings)

            scene = self._anchoring.light(scene, number, frames, self._at, bake)
        self._hold(scene)
        return settings

    def _hold(self, scene: Scene) -> None:
        self.session.update(changes_between(self.session.scene, scene))
        self.diagnostics += [message for message in self.session.messages if message not in self.diagnostics]
