"""The add-on for Godot: its zip, and projects in which Debian's Godot imports and draws exports."""

import json
import re
import shutil
import tempfile
import zipfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from .blenders import debian_blender
from .engines import READERS, YARDSTICK, EngineError, Outcome, RenderSetup, job_json, run_engine
from .environment import MANIFEST

# A script that fails does not end Godot.
_FRAMES_A_SHOT = 200
_EXPORT_PRESET = """[preset.0]
name="Game"
platform="Linux"
runnable=true
export_filter="all_resources"
include_filter=""
exclude_filter=""
[preset.0.options]
binary_format/embed_pck=false
"""


@dataclass(frozen=True)
class GodotSetup(RenderSetup):
    # A ball like `ball`, which nobody adopts.
    visitor: tuple[float, float, float, float] | None = None
    # Through the view transform, and still linear.
    as_displayed: bool = False
    # Whether the export is turned and moved first.
    moved: bool = False


def write_addon(folder: Path) -> Path:
    """The zip that a project's AssetLib tab installs, or that is unpacked into the project."""
    own = READERS / "godot"
    files = {file.relative_to(own).as_posix(): file for file in own.rglob("*") if file.is_file()}
    # Godot would take a .glsl file for a compute shader.
    files |= {f"common/{file.stem}.gdshaderinc": file for file in (READERS / "common").glob("*.glsl")}
    files["common/sidecar_rules.json"] = READERS / "common/sidecar_rules.json"
    contents = {name: file.read_bytes() for name, file in (files | {"LICENSE": READERS / "LICENSE"}).items()}
    contents["plugin.cfg"] += f'version="{MANIFEST["version"]}"\n'.encode()
    path = folder / f"footcandle-{MANIFEST['version']}-godot.zip"
    with zipfile.ZipFile(unfinished := path.with_suffix(".part"), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in sorted(contents.items()):
            archive.writestr(f"addons/footcandle/{name}", content)
    return unfinished.replace(path)


def new_project(folder: Path, renderer: str = "forward_plus") -> Path:
    """With the add-on installed from its zip, and enabled."""
    project = folder / "project"
    with zipfile.ZipFile(write_addon(folder)) as archive:
        archive.extractall(project)
    (project / "project.godot").write_text(
        'config_version=5\n[editor_plugins]\nenabled=PackedStringArray("res://addons/footcandle/plugin.cfg")\n'
        # With only two workers, Godot 4.6 can deadlock while it compiles shaders.
        "[threading]\nworker_pool/max_threads=8\nworker_pool/low_priority_thread_ratio=0.15\n"
        f'[rendering]\nrenderer/rendering_method="{renderer}"\n'
    )
    return project


def copy_export(path: Path, folder: Path) -> Path:
    """As a user drops it into a project."""
    folder.mkdir(parents=True, exist_ok=True)
    shutil.copy(path.with_suffix(".footcandle.json"), folder)
    if (own := path.with_suffix(".footcandle")).exists():
        shutil.copytree(own, folder / own.name, dirs_exist_ok=True)
    return Path(shutil.copy(path, folder))


def run_godot(home: Path, *options: str | Path, optimised: bool = False) -> str:
    """Returns what it printed. It gets a display unless it is --headless.

    A script ends it by making the file `done`, since Godot would first finish compiling shaders that nothing needs.
    """
    (home / "done").unlink(missing_ok=True)
    display = () if "--headless" in options else ("xvfb-run", "-a")
    command = [*debian_blender("sid").prefix, *display, "godot", "--audio-driver", "Dummy", *map(str, options)]
    return run_engine(command, str(home), (home / "done").exists, optimised)


def import_exports(project: Path, *paths: Path) -> str:
    """Into the project's folder `levels`, as the editor does when they are dropped there. Returns what it printed."""
    for path in paths:
        copy_export(path, project / "levels")
    return run_godot(project.parent, "--headless", "--path", project, "--import")


def pack_game(project: Path) -> Path:
    """As Project > Export does, with its default options."""
    (project / "export_presets.cfg").write_text(_EXPORT_PRESET)
    printed = run_godot(
        project.parent, "--headless", "--path", project, "--export-pack", "Game", pack := project.parent / "game.pck"
    )
    if not pack.exists():
        raise EngineError(printed)
    return pack


def race_in_godot(path: Path, stock: Path, width: int, height: int) -> dict[str, list[float]]:
    """By camera, the processor seconds of a frame of the export, and of Blender's own."""
    with tempfile.TemporaryDirectory() as folder:
        project = new_project(home := Path(folder))
        shutil.copy(YARDSTICK / "godot_race.gd", project)
        (project / "levels").mkdir()
        shutil.copy(stock, project / "levels/stock.glb")
        import_exports(project, path)
        options = "-s", "godot_race.gd", "--", str(home / "done"), path.name, str(width), str(height)
        printed = run_godot(home, "--path", project, "--resolution", "64x64", *options, optimised=True)
    if not (found := re.search(r"^FRAMES (.*)", printed, re.MULTILINE)):
        raise EngineError(printed)
    return dict(json.loads(found[1]))


def draw_with(
    home: Path, options: Sequence[str | Path], shots: Sequence[RenderSetup], width: int, height: int
) -> list[Outcome]:
    """`options` name the project, or a packed game. It must hold godot_picture.gd."""
    (job := home / "job.json").write_text(job_json(shots, width, height))
    frames = str(_FRAMES_A_SHOT * len(shots))
    printed = run_godot(
        home, *options, "--resolution", "64x64", "--quit-after", frames, "-s", "godot_picture.gd", "--", job
    )
    # What Godot says of the machine as it starts and ends is no shot's fault.
    logs = re.split(r"^NEXT SHOT$", printed, flags=re.MULTILINE)[1:-1]
    if len(logs) < len(shots):
        raise EngineError(f"Godot drew {len(logs)} of {len(shots)} pictures.\n{printed}")
    return [
        Outcome(complaint=log) if "ERROR" in log else Outcome((home / f"{number}.bin").read_bytes())
        for number, log in enumerate(logs)
    ]


def draw_in_godot(
    shots: Sequence[RenderSetup], width: int, height: int, renderer: str = "forward_plus"
) -> list[Outcome]:
    """Through `load_export`, from the plain files."""
    with tempfile.TemporaryDirectory() as home:
        project = new_project(Path(home), renderer)
        shutil.copy(YARDSTICK / "godot_picture.gd", project)
        return draw_with(Path(home), ("--path", project), shots, width, height)
