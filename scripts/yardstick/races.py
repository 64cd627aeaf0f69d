"""What scripts/bench measures. Debian's newest suite has Blender, Godot and the Mesa that all three then share."""

import functools
import json
import os
import re
import shutil
import sys
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from devtools.blenders import debian_blender
from devtools.environment import FOOTCANDLE_COMMAND, blender_python
from devtools.packaging import profile_environment
from devtools.system import SetupError, run, say

HERE = Path(__file__).parent
FAST = "--size", "960x540", "--quality", "fast", "--set", "indirect=off"
FLY_THROUGH_FRAMES, PEER_FRAMES = 48, 2
_MAX_GODOT_S = 600
_Figure = TypeVar("_Figure")
# Linux gives the peak of the largest process that has ended, in KiB.
_WITH_PEAK = """import resource, subprocess, sys
code = subprocess.call(sys.argv[1:])
print("PEAK", resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)
sys.exit(code)"""
_ERROR = """import sys
from yardstick.measure import error_percent, read_exr
print(error_percent(*map(read_exr, sys.argv[1:])))"""

sid = debian_blender("sid")
# With no room in the cache, every run bakes.
_ENVIRONMENT = profile_environment(sid) | {"FOOTCANDLE_CACHE_MB": "0", "FOOTCANDLE_CACHE": os.devnull, "BLENDER": "sid"}


@dataclass
class Result:
    label: str
    ours: float
    peers: float | None = None
    unit: str = "s"

    def __str__(self) -> str:
        ours = f"{float(f'{self.ours:.3g}'):g}"
        if self.peers is None:
            return f"{ours} {self.unit}"
        return f"{ours} / {float(f'{self.peers:.3g}'):g} {self.unit} ({self.peers / self.ours:.1f}x)"


def run_blender(*options: str | Path) -> str:
    return run(*sid.command, "--python-exit-code", "1", *options, env=_ENVIRONMENT)


def children_cpu_s() -> float:
    return os.times().children_user + os.times().children_system


def run_footcandle(*options: str | Path) -> str:
    return _with_peak(blender_python(sid), *FOOTCANDLE_COMMAND, *options)


def _with_peak(*command: str | Path) -> str:
    return run(sys.executable, "-c", _WITH_PEAK, *sid.prefix, *command, env=_ENVIRONMENT)


def after_mark(mark: str, printed: str) -> str:
    return printed.rpartition(mark)[2].splitlines()[0]


def _run_s(action: Callable[[], object], warm_up: Callable[[], object] | None = None) -> float:
    """An earlier run fills Mesa's shader cache."""
    (warm_up or action)()
    start_s = time.perf_counter()
    action()
    return time.perf_counter() - start_s


def build_scenes(folder: Path, names: list[str], seed: str) -> list[Path]:
    run_blender("-b", "-P", HERE / "scenes.py", "--", folder, *names, "--seed", seed)
    return [folder / f"{name}.blend" for name in names]


@dataclass
class Track:
    """One scene, and the files that are made of it."""

    blend: Path
    with_peers: bool
    references: Path | None

    def file(self, suffix: str) -> Path:
        return self.blend.with_name(self.blend.stem + suffix)

    def peer(self, measure: Callable[[], _Figure]) -> _Figure | None:
        """A peer that fails leaves our figure standing alone."""
        try:
            return measure() if self.with_peers else None
        except SetupError as failure:
            say(f"{self.blend.stem}: the peer failed or ran out of time: {failure}")
            return None

    def script(self, name: str, *options: str | Path, before: tuple[str | Path, ...] = ()) -> str:
        return run_blender("-b", self.blend, *before, "-P", HERE / name, "--", *options)

    def godot(self, *options: str) -> str:
        folder = self.blend.parent
        (folder / "project.godot").write_text("config_version=5\n")
        script = Path(shutil.copy(HERE / "godot_frames.gd", folder)).name
        godot = "godot", "--path", folder, "--audio-driver", "Dummy", "--rendering-method", "forward_plus", "-s", script
        limited = "xvfb-run", "-a", "timeout", str(_MAX_GODOT_S)
        return _with_peak(*limited, *godot, "--", self.stock, self.file(".png"), *options)

    @functools.cached_property
    def stock(self) -> Path:
        self.script("peer.py", "gltf", path := self.file("-stock.glb"))
        return path

    @functools.cached_property
    def own(self) -> Path:
        """With no bakes."""
        path = self.file(".glb")
        export = f"bpy.context.scene.footcandle.indirect = 'baked'; bpy.ops.footcandle.export(filepath={str(path)!r})"
        run_blender("-b", self.blend, "--python-expr", f"import bpy; {export}")
        return path

    def error_percent(self, picture: Path, suffix: str = "") -> float:
        reference = (self.references or self.blend.parent) / f"{self.blend.stem}{suffix}.exr"
        if not reference.exists() and not (reference := self.file(f"{suffix}.exr")).exists():
            self.script("peer.py", "cycles", reference, "--samples", "256", *["--lamps-only"] * bool(suffix))
        return float(run(*sid.prefix, blender_python(sid), "-c", _ERROR, picture, reference, cwd=HERE.parent))


def frame(track: Track) -> Iterator[Result]:
    ours = run_footcandle("bench", track.stock, "--json", *FAST)
    godots = track.peer(track.godot)
    ours_s = json.loads(ours.partition("PEAK")[0])["median_s"]
    yield Result("Frame / Godot", ours_s, float(after_mark("median ", godots).removesuffix(" s")) if godots else None)
    ours_mb, peers_mb = (float(after_mark("PEAK", printed)) / 1024 if printed else None for printed in (ours, godots))
    yield Result("Peak memory / Godot", ours_mb or 0, peers_mb, "MB")


def cold(track: Track) -> Iterator[Result]:
    stock = track.stock
    ours_s = _run_s(lambda: run_footcandle("render", stock, "-o", track.file(".png"), *FAST))
    yield Result("Cold start to a PNG / Godot", ours_s, track.peer(lambda: _run_s(lambda: track.godot("once"))))


def still(track: Track) -> Iterator[Result]:
    def render(engine: str, *before: str) -> Callable[[], str]:
        return lambda: run_blender("-b", track.blend, "-E", engine, *before, "-o", track.file(""), "-f", "1")

    small = "--python-expr", "import bpy; bpy.context.scene.render.resolution_percentage = 10"
    peers_s = track.peer(lambda: _run_s(render("BLENDER_EEVEE"), render("BLENDER_EEVEE", *small)))
    yield Result("`blender -b -f 1`, bake included / EEVEE", _run_s(render("FOOTCANDLE")), peers_s)


def batch(track: Track) -> Iterator[Result]:
    def frames_s(engine: str, count: int) -> list[float]:
        printed = track.script("fly_through.py", str(count), before=("-E", engine, "-o", track.file("-")))
        return json.loads(after_mark("FRAMES", printed))

    peers_s = track.peer(lambda: min(frames_s("BLENDER_EEVEE", PEER_FRAMES)) * FLY_THROUGH_FRAMES)
    yield Result(f"{FLY_THROUGH_FRAMES} frames / EEVEE", sum(frames_s("FOOTCANDLE", FLY_THROUGH_FRAMES)), peers_s)


def edit(track: Track) -> Iterator[Result]:
    engines = ["footcandle", "eevee"][: 1 + track.with_peers]
    printed = run(sys.executable, HERE / "viewport.py", track.blend, "--engines", *engines, env=_ENVIRONMENT)
    figures = json.loads(printed)[track.blend.stem]
    for key, label in (("lamp_s", "Viewport, a lamp's power"), ("lamp_move_s", "Viewport, a lamp moved")):
        yield Result(f"{label} / EEVEE", figures["footcandle"][key], figures.get("eevee", {}).get(key))
    yield Result("Viewport, main thread for a lamp edit", figures["footcandle"]["main_thread_ms"]["lamp"], unit="ms")


def bakes(track: Track) -> Iterator[Result]:
    def bake_s(*options: str) -> float:
        own, baked = track.own, track.file("-baked.glb")
        return _run_s(
            lambda: run_footcandle("bake", own, "-o", baked, "--set", "indirect=auto", *options), lambda: None
        )

    def eevee_s() -> float:
        printed = track.script("peer.py", "eevee-tuned", track.file("-eevee.exr"), "--samples", "1", "--width", "64")
        return float(re.findall(r"probe bake: ([\d.]+)", printed)[0])

    bake_s()
    yield Result("Bake grids and probes / EEVEE's volume", bake_s(), track.peer(eevee_s))
    yield Result("Bake those and lightmaps", bake_s("--lightmaps"))
    yield Result("Bake those and vertex light", bake_s("--vertex-light"))


def lightmap(track: Track) -> Iterator[Result]:
    figures = json.loads(after_mark("RACE", track.script("lightmap_race.py", "--reference-samples", "512")))
    ours, cycles = figures["fast"], figures["cycles"]
    yield Result("512x512 lightmap / Cycles, 64 samples", ours["s"], cycles["s"])
    masks = {"clear_": "clear of solids", "open_": "outside solids", "": "on all texels"}
    for key, texels in ((f"{prefix}error_percent", words) for prefix, words in masks.items()):
        yield Result(f"Its error {texels} / Cycles", ours[key], cycles[key], "%")


def export(track: Track) -> Iterator[Result]:
    figures = json.loads(after_mark("RACE", track.script("export_race.py", "3")))
    yield Result("Export, bakes aside / Blender's exporter", figures["footcandle_s"], figures["stock_s"])


def error(track: Track) -> Iterator[Result]:
    def eevee_percent(suffix: str) -> float:
        track.script("peer.py", "eevee-tuned", picture, *["--lamps-only"] * bool(suffix))
        return track.error_percent(picture, suffix)

    picture = track.file("-picture.exr")
    for label, indirect, suffix in (("lamps only", "off", "-lamps"), ("all light", "auto", "")):
        run_footcandle("render", track.own, "-o", picture, "--size", "480x270", "--set", f"indirect={indirect}")
        ours = track.error_percent(picture, suffix)
        yield Result(f"Error, {label} / EEVEE, tuned", ours, track.peer(functools.partial(eevee_percent, suffix)), "%")


RACES = {race.__name__: race for race in (frame, cold, still, batch, edit, bakes, lightmap, export, error)}
