"""The race on artists' scenes: a folder of NAME.blend, each with Cycles' converged picture as NAME.exr."""

import json
import os
import statistics
import time
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from devtools.environment import blender_python
from devtools.system import SetupError, run, say

from .races import HERE, after_mark, children_cpu_s, run_blender, sid

# The references' own width. At that, errors are of single pixels, and Cycles gets as much time as Footcandle took.
_FULL_SIZE_PX = 240


class Render(NamedTuple):
    """Of a whole `blender -b` process."""

    wall_s: float
    cpu_s: float
    stand_ins: list[str]


def real_scenes(names: list[str]) -> list[Path]:
    folder = Path(os.environ.get("FOOTCANDLE_SAMPLES", ""), "real").absolute()
    known = {path.stem: path for path in sorted(folder.glob("*.blend")) if path.with_suffix(".exr").is_file()}
    if not known:
        raise SetupError("Set FOOTCANDLE_SAMPLES to a folder whose real/ has NAME.blend and Cycles' NAME.exr.")
    if unknown := [name for name in names if name not in known]:
        raise SetupError(f"{folder} has no scene {', '.join(unknown)}. Choose from {', '.join(known)}.")
    return [known[name] for name in names or known]


def _render(blend: Path, engine: str, picture: Path, width_px: int, limit_s: float) -> Render | None:
    picture.unlink(missing_ok=True)
    start_s, start_cpu_s = time.perf_counter(), children_cpu_s()
    try:
        options = engine, picture, str(width_px), str(limit_s * (width_px == _FULL_SIZE_PX))
        printed = run_blender("-b", blend, "-P", HERE / "real_render.py", "--", *options)
    except SetupError as failure:
        say(f"{blend.stem}: {engine} failed: {failure}")
        return None
    messages = json.loads(after_mark("MESSAGES", printed))
    stand_ins = sorted({subject for code, subject, _ in messages if code == "simplified_material"})
    render = Render(time.perf_counter() - start_s, children_cpu_s() - start_cpu_s, stand_ins)
    say("\n  ".join([f"{blend.stem}: {engine}: {render.wall_s:.1f} s", *(text for *_, text in messages)]))
    return render


def _cell(figure: float | None, unit: str) -> str:
    return "" if figure is None else f"{figure:.1f}{unit}"


def _median(figures: Iterable[float | None]) -> float | None:
    known = [figure for figure in figures if figure is not None]
    return statistics.median(known) if known else None


def race(blends: list[Path], with_cycles: bool, folder: Path, width_px: int) -> bool:
    """Prints the table, and leaves the pictures and the sheet in `folder`. Returns whether every scene rendered."""
    folder.mkdir(parents=True, exist_ok=True)
    renders = {}
    for blend in blends:
        (peers_picture := folder / f"{blend.stem}-cycles.exr").unlink(missing_ok=True)
        if ours := _render(blend, "footcandle", folder / f"{blend.stem}.exr", width_px, 1):
            peer = _render(blend, "cycles", peers_picture, width_px, ours.wall_s) if with_cycles else None
            renders[blend.stem] = ours, peer
    if not renders:
        return False
    sheet = folder / "real.png"
    measure = blender_python(sid), "-m", "yardstick.real_sheet", sheet, folder, blends[0].parent, *renders
    errors = json.loads(run(*sid.prefix, *measure, cwd=HERE.parent))
    columns = {"error": "%", "time": " s", "processor time": " s"}
    peers_columns = {"Cycles' error": "%", "Cycles' time": " s", "Cycles' time / ours": "x"}
    columns |= peers_columns if with_cycles else {}
    rows: dict[str, list[float | None]] = {}
    for name, (ours, peer) in renders.items():
        peers = [errors[name]["cycles"], peer.wall_s, peer.wall_s / ours.wall_s] if peer else [None] * 3
        rows[name] = [errors[name]["footcandle"], ours.wall_s, ours.cpu_s, *peers][: len(columns)]
    print(f"| scene | {' | '.join(columns)} | stand-in materials |\n|{'---|' * (len(columns) + 2)}")
    for blend in blends:
        if (name := blend.stem) in rows:
            cells = " | ".join(map(_cell, rows[name], columns.values()))
            print(f"| {name} | {cells} | {', '.join(renders[name][0].stand_ins) or 'none'} |")
        else:
            print(f"| {name} | failed |{' |' * len(columns)}")
    medians = " | ".join(map(_cell, map(_median, zip(*rows.values(), strict=True)), columns.values()))
    print(f"| median of {len(rows)} | {medians} | |")
    say(f"The sheet is {sheet}")
    return len(rows) == len(blends)
