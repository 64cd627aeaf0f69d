#!/usr/bin/env python3
"""Exports scenes at default settings, draws them in three.js and Godot, and prints their errors.

Each reference is one row: SCENE.exr, or SCENE.STATE.CAMERA.exr for a scene with lighting states or several cameras.
"""

import argparse
import itertools
import os
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))

from devtools.blenders import debian_blender
from devtools.engines import RenderSetup
from devtools.environment import development_python
from devtools.packaging import profile_environment
from devtools.readers import ENGINES, RACES, TARGETS
from devtools.system import run

YARDSTICK = Path(__file__).resolve().parent
# The engines and Preview Target both take one sample a pixel, so that their edges are alike.
WIDTH, HEIGHT = 960, 540
SHEET_WIDTH = 240
EXPORT = """
import bpy
scene = bpy.context.scene
scene.render.resolution_x, scene.render.resolution_y, scene.render.resolution_percentage = {width}, {height}, 100
scene.footcandle.target = {target!r}
bpy.ops.footcandle.export(filepath={path!r})
"""


def blender(*options: str | Path) -> None:
    sid = debian_blender("sid")
    run(*sid.command, "-b", "--python-exit-code", "1", *options, env=profile_environment(sid))


def exported(blend: Path, target: str, folder: Path) -> Path:
    if not (path := folder / f"{blend.stem}-{target}.glb").exists():
        blender(blend, "--python-expr", EXPORT.format(width=WIDTH, height=HEIGHT, target=target, path=str(path)))
    return path


def compare(blend: Path, engine: str, references: list[Path], folder: Path) -> None:
    # Not at the top: only the development environment has these.
    import numpy as np
    import PIL.Image

    import footcandle
    from footcandle.renderer.photometry.units import exposure_scale
    from yardstick.measure import error_percent, read_exr

    def reduced(pixels: np.ndarray) -> np.ndarray:
        block = pixels.shape[1] // SHEET_WIDTH
        return pixels[..., :3].reshape(-1, block, SHEET_WIDTH, block, 3).mean(axis=(1, 3))

    path, rows = exported(blend, TARGETS[engine], folder), []
    choices = [[*reference.stem.split(".")[1:], None, None][:2] for reference in references]
    shots = [RenderSetup(path, state=state, camera=camera) for state, camera in choices]
    for reference, shot, outcome in zip(references, shots, ENGINES[engine](shots, WIDTH, HEIGHT), strict=True):
        settings = "preview_target=true", f"size_px={WIDTH},{HEIGHT}", *[f"state={shot.state}"] * bool(shot.state)
        stage = footcandle.load(path, *settings, "samples=1", camera=shot.camera)
        drawn = np.frombuffer(outcome.pixels, "f4").reshape(HEIGHT, WIDTH, 4) / exposure_scale(stage.settings.ev100)
        picture, preview, cycles = map(reduced, (drawn, stage.render(), read_exr(reference)))
        errors = error_percent(picture, cycles), error_percent(picture, preview), error_percent(preview, cycles)
        print(
            f"| {reference.stem.replace('.', ', ')} | {engine} | {' | '.join(f'{e:.1f}%' for e in errors)} |",
            flush=True,
        )
        rows.append(np.hstack([picture, preview, cycles]) * 0.25 / np.median(cycles[cycles > 0]))
    sheet = np.vstack(rows).clip(0)
    PIL.Image.fromarray(np.uint8(255 * (sheet / (1 + sheet)) ** (1 / 2.2))).save(path.with_suffix(".png"))


def time_frames(blend: Path, engine: str, folder: Path) -> None:
    """With the animations playing, so that both draw their shadow maps in every frame."""
    if not (stock := folder / f"{blend.stem}-stock.glb").exists():
        blender(blend, "-P", YARDSTICK / "peer.py", "--", "gltf", stock)
    for camera, times_s in RACES[engine](exported(blend, TARGETS[engine], folder), stock, WIDTH, HEIGHT).items():
        print(f"| {blend.stem}, {camera} | {engine} | {' | '.join(f'{seconds:.2f} s' for seconds in times_s)} |")


def race(arguments: argparse.Namespace, folder: Path) -> None:
    blends = [
        Path(name).absolute() if name.endswith(".blend") else folder / f"{name}.blend" for name in arguments.scenes
    ]
    if unbuilt := [blend.stem for blend in blends if not blend.exists()]:
        blender("-P", YARDSTICK / "scenes.py", "--", folder, *unbuilt)
    if arguments.frames:
        print("| processor time a frame | engine | ours | Blender's own export |\n|---|---|---|---|")
        for blend, engine in itertools.product(blends, arguments.engine or ENGINES):
            time_frames(blend, engine, folder)
        return
    print("| scene | engine | against Cycles | against Preview Target | Preview Target against Cycles |")
    print("|---" * 5 + "|")
    for blend in blends:
        source = arguments.references or folder
        if not (references := sorted([*source.glob(f"{blend.stem}.exr"), *source.glob(f"{blend.stem}.*.exr")])):
            references = [folder / f"{blend.stem}.exr"]
            blender(blend, "-P", YARDSTICK / "peer.py", "--", "cycles", references[0], "--samples", "512")
        for engine in arguments.engine or ENGINES:
            compare(blend, engine, references, folder)


parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument(
    "scenes", nargs="*", default=["cornell", "courtyard", "office"], help="yardstick scenes or .blend files"
)
parser.add_argument("--engine", action="append", choices=ENGINES, help="default: both")
parser.add_argument("--frames", action="store_true", help="time the frames, beside the stock export's")
parser.add_argument("--references", type=Path, help="a folder with Cycles' pictures; rendering those takes minutes")
parser.add_argument("--keep", type=Path, help="a folder for the exports, which are used again, and for the pictures")
arguments = parser.parse_args()
if Path(sys.executable).parent.resolve() != (python := development_python()).parent.resolve():
    os.execv(python, [str(python), *sys.argv])
with tempfile.TemporaryDirectory() as temporary:
    work = Path(arguments.keep or temporary).absolute()
    work.mkdir(parents=True, exist_ok=True)
    race(arguments, work)
