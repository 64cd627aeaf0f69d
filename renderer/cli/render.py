"""`footcandle render`, `footcandle accept` and `footcandle bench`."""

import argparse
import json
from pathlib import Path
from typing import Any

import msgspec

from ..api.stage import Stage, load
from ..batch.options import (
    add_accept_arguments,
    add_batch_arguments,
    add_picture_arguments,
    is_batch,
    picture_assignments,
    positive,
)
from ..core.errors import FootcandleError
from ..core.terminal import say
from ..formats.files import check_writable
from ..formats.pictures import PICTURE_SUFFIXES
from ..formats.render_setup import RenderSetup
from ..scene.budget import has_budget, slots_for
from .bench import run_bench
from .common import add_scene_arguments, add_setting_arguments, path_ending_in, print_table


def add_commands(commands: Any) -> None:
    render = commands.add_parser("render", help="render one picture, or many")
    bench = commands.add_parser("bench", help="time frames from a moving camera")
    add_setting_arguments(render)
    add_scene_arguments(bench)
    for command, run in ((render, _render), (bench, _bench)):
        command.set_defaults(run=run)
        add_picture_arguments(command)
        command.add_argument("--variant", metavar="NAME", help="one of a glTF's material variants")
        command.add_argument(
            "--stats", action="store_true", help="print the time of each pass, draw calls and maps redrawn"
        )
    add_batch_arguments(render)
    render.set_defaults(program="footcandle")
    accept = commands.add_parser("accept", help="make a compared run's changes the approved pictures")
    accept.set_defaults(run=_accept)
    add_accept_arguments(accept)
    render.add_argument("--animation", metavar="NAME", help="default: all that do not contend for a node")
    render.add_argument("--fps", type=positive, default=24.0, help="frames a second of a glTF's animation; default: 24")
    render.add_argument("--blender", metavar="PROGRAM", help="a Blender that has Footcandle, for .blend files")
    render.add_argument("--scheduler", metavar="ADDRESS", help="run on this Dask cluster")
    bench.add_argument("-o", "--output", type=path_ending_in(PICTURE_SUFFIXES), help="a .png, .jpg or .exr")
    bench.add_argument("--camera", metavar="NAME", help="default: the active camera, or the first")
    bench.add_argument("--json", action="store_true", help="print the figures as JSON")
    bench.add_argument("--move", metavar="NODE", help="also move this node on every frame")


def _load(arguments: argparse.Namespace, camera: str | None) -> Stage:
    stage = load(
        arguments.file,
        *picture_assignments(arguments),
        camera=camera,
        environment=arguments.environment,
        variant=arguments.variant,
    )
    for message in stage.messages:
        say(f"{arguments.file}: {message}")
    if has_budget(stage.settings):
        slots = slots_for(stage.scene, stage.camera(), stage.settings)
        casting, demoted = sum(slot.casts for slot in slots), sum(bool(slot.reason) for slot in slots)
        say(f"{arguments.file}: {casting} of {len(slots)} lights cast shadows and {demoted} are demoted.")
    return stage


def _say_if_metered(stage: Stage, ev100: float | None) -> None:
    if ev100 is not None and stage.settings.ev100 is None:
        say(f"Exposure is metered at EV100 {ev100:.2f}; --set ev100=N fixes it.")


def _render(arguments: argparse.Namespace) -> int:
    arguments.file = Path(arguments.files[0])
    if is_batch(arguments) or arguments.scheduler or arguments.blender or arguments.animation:
        return _render_many(arguments)
    stage = _load(arguments, next(iter(arguments.cameras), None))
    check_writable(Path(arguments.output))
    stats = stage.session.renderer.device.start_stats(timed=arguments.stats)
    _say_if_metered(stage, stage.save(arguments.output, stage.render()))
    for message in stage.session.messages:
        say(f"{arguments.file}: {message}")
    if arguments.stats:
        print_table(stats.in_words().items())
    stage.save_passes(arguments.output, stage.passes(*arguments.passes) if arguments.passes else {})
    return 0


def _render_many(arguments: argparse.Namespace) -> int:
    # Not at the top, so that one picture starts as quickly as it can.
    from ..batch.cluster import Cluster
    from ..batch.pool import Pool
    from ..batch.run import run_batch
    from ..batch.workers import Programs

    if arguments.stats:
        raise FootcandleError("--stats is for one picture. Leave it out; the report has each picture's time.")
    programs = Programs(arguments.blender, arguments.timeout_s)
    workers = Cluster(programs, arguments.scheduler) if arguments.scheduler else Pool(programs, arguments)
    return run_batch(arguments, (".glb", ".gltf", *[".blend"] * bool(arguments.blender)), workers)


def _accept(arguments: argparse.Namespace) -> int:
    from ..batch.accepting import accept

    return accept(arguments)


def _bench(arguments: argparse.Namespace) -> int:
    stage = _load(arguments, arguments.camera)
    setup = RenderSetup(stage.scene, stage.camera(), stage.settings, stage.diagnostics)
    figures, pixels, stats = run_bench(setup, arguments.move, timed_passes=arguments.stats)
    if arguments.output:
        _say_if_metered(stage, stage.save(arguments.output, pixels))
    if arguments.stats:
        figures["stats"] = msgspec.to_builtins(stats)
    summary = "first_s {first_s:.3f}, median_s {median_s:.4f}, on {device}"
    print(json.dumps(figures) if arguments.json else summary.format(**figures))
    if arguments.stats and not arguments.json:
        print_table(stats.in_words().items())
    return 0
