"""`footcandle render` and `footcandle bench`."""

import argparse
import json
import re
from pathlib import Path
from typing import Any, get_args

import msgspec
import numpy as np

from ..bench import run_bench
from ..figures.false_color import false_color
from ..formats.pictures import PICTURE_SUFFIXES, write_display_image, write_exr
from ..formats.shot import Shot, load_shot
from ..passes.display import to_display
from ..photometry.units import BLENDER_EV100, metered_ev100
from ..scene.budget import has_budget, slots_for
from ..scene.scene import Changes
from ..scene.settings import DIAGRAM_VIEWS, MEASURED_VIEWS, Quality, Settings, ViewKind
from ..studio import Studio
from .common import add_scene_arguments, path_ending_in, print_table, say


def _size(text: str) -> str:
    if not (match := re.fullmatch(r"(\d+)[xX](\d+)", text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a size such as 960x540")
    return f"{int(match[1])},{int(match[2])}"


def add_commands(commands: Any) -> None:
    render = commands.add_parser("render", help="render one picture")
    bench = commands.add_parser("bench", help="time frames from a moving camera")
    for command, run in ((render, _render), (bench, _bench)):
        command.set_defaults(run=run)
        add_scene_arguments(command)
        picture = path_ending_in(PICTURE_SUFFIXES)
        command.add_argument("-o", "--output", type=picture, required=command is render, help="a .png, .jpg or .exr")
        command.add_argument(
            "--size", dest="size_px", type=_size, metavar="WxH", help="default: the sidecar's, or 1920x1080"
        )
        command.add_argument("--camera", metavar="NAME", help="default: the active camera, or the first")
        command.add_argument("--quality", choices=get_args(Quality), help="default: the sidecar's, or high")
        command.add_argument(
            "--view", choices=get_args(ViewKind), help="lux or nits in false colour; numbers in an .exr"
        )
        command.add_argument(
            "--stats", action="store_true", help="print the time of each pass, draw calls and maps redrawn"
        )
    bench.add_argument("--json", action="store_true", help="print the figures as JSON")
    bench.add_argument("--move", metavar="NODE", help="also move this node on every frame")


def _load(arguments: argparse.Namespace) -> Shot:
    shorthands = [f"{key}={value}" for key in ("size_px", "quality", "view") if (value := getattr(arguments, key))]
    shot = load_shot(arguments.file, arguments.camera, [*shorthands, *arguments.set], arguments.environment)
    for message in shot.messages:
        say(f"{arguments.file}: {message}")
    if has_budget(shot.settings):
        slots = slots_for(shot.scene, shot.camera, shot.settings)
        casting, demoted = sum(slot.casts for slot in slots), sum(bool(slot.reason) for slot in slots)
        say(f"{arguments.file}: {casting} of {len(slots)} lights cast shadows and {demoted} are demoted.")
    return shot


def _save(path: Path, pixels: np.ndarray, settings: Settings) -> None:
    suffix, ev100 = path.suffix.lower(), settings.ev100
    if suffix == ".exr":
        write_exr(path, pixels)
    elif settings.view in MEASURED_VIEWS:
        write_display_image(path, false_color(pixels[..., 0], settings), with_alpha=False)
    else:
        if settings.view in DIAGRAM_VIEWS:
            ev100, settings = BLENDER_EV100, Settings(view_transform="standard")
        if ev100 is None:
            ev100 = metered_ev100(pixels[::4, ::4])
            say(f"Exposure is metered at EV100 {ev100:.2f}; --set ev100=N fixes it.")
        with_alpha = settings.transparent_film and suffix == ".png"
        if not with_alpha:
            pixels[..., 3] = 1
        write_display_image(path, to_display(pixels, ev100, settings), with_alpha)


def _render(arguments: argparse.Namespace) -> int:
    shot, studio = _load(arguments), Studio()
    studio.update(Changes(shot.scene))
    stats = studio.renderer.device.start_stats(timed=arguments.stats)
    _save(arguments.output, studio.picture(shot.camera, shot.settings), shot.settings)
    if arguments.stats:
        print_table(stats.in_words().items())
    return 0


def _bench(arguments: argparse.Namespace) -> int:
    shot = _load(arguments)
    figures, pixels, stats = run_bench(shot, arguments.move, timed_passes=arguments.stats)
    if arguments.output:
        _save(arguments.output, pixels, shot.settings)
    if arguments.stats:
        figures["stats"] = msgspec.to_builtins(stats)
    summary = "first_s {first_s:.3f}, median_s {median_s:.4f}, on {device}"
    print(json.dumps(figures) if arguments.json else summary.format(**figures))
    if arguments.stats and not arguments.json:
        print_table(stats.in_words().items())
    return 0
