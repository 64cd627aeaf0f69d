"""`blender -c footcandle ...`"""

import argparse
import sys
from pathlib import Path
from typing import Any, get_args

import bpy

from ...renderer.batch.baking_options import add_bake_arguments, bake_assignments, bake_output
from ...renderer.batch.options import add_accept_arguments, add_batch_arguments, add_picture_arguments
from ...renderer.batch.report_options import add_report_arguments
from ...renderer.core.crashes import current_internal_error
from ...renderer.core.errors import FootcandleError
from ...renderer.core.terminal import say
from ...renderer.scene.settings import Settings, Target, with_assignments
from ..client.client import Client, wait_for
from ..client.doctor import ask_for_examination, report_text
from ..export.report import last_report
from ..export.scene import export_scene
from ..properties.declared import ours
from .batch.settings import apply_assignments
from .check import add_check_arguments, print_check
from .opening import open_blend

_handles: list[Any] = []


def _export(arguments: argparse.Namespace) -> None:
    assignments = [f"target={arguments.target}"] * bool(arguments.target) + arguments.set
    open_blend(arguments.file)
    apply_assignments(bpy.context.scene, assignments)
    for message in export_scene(bpy.context, arguments.output.absolute()):
        say(f"{arguments.file}: {message}")
    say(f"{arguments.output}: exported {last_report(bpy.context.scene).size}.")


def _bake(arguments: argparse.Namespace) -> None:
    output, assignments = bake_output(arguments, (".blend",)).absolute(), bake_assignments(arguments)
    settings = with_assignments(Settings(), assignments)
    open_blend(arguments.file)
    for key in (assignment.partition("=")[0].strip() for assignment in assignments):
        if not hasattr(ours(bpy.context.scene), key):
            raise FootcandleError(f"{key} is one of Blender's own settings. Change it in the file.")
        setattr(ours(bpy.context.scene), key, getattr(settings, key))
    operators: Any = bpy.ops
    try:
        operators.footcandle.bake()
        # Blender writes beside the file and then renames, so it is saved whole or not at all.
        output.parent.mkdir(parents=True, exist_ok=True)
        bpy.ops.wm.save_as_mainfile(filepath=str(output))
    except (RuntimeError, OSError) as error:
        raise FootcandleError(f"{arguments.file}: {' '.join(str(error).removeprefix('Error: ').split())}") from error
    say(f"{output}: baked and saved.")


def _render(arguments: argparse.Namespace) -> int:
    # These are not imported at the top, where every start of Blender would pay for them.
    from ...renderer.batch.pool import Pool
    from ...renderer.batch.run import run_batch
    from ...renderer.batch.workers import Programs

    return run_batch(arguments, (".blend",), Pool(Programs(bpy.app.binary_path, arguments.timeout_s), arguments))


def _accept(arguments: argparse.Namespace) -> int:
    from ...renderer.batch.accepting import accept

    return accept(arguments)


def _work(arguments: argparse.Namespace) -> None:
    from .batch.worker import work

    work(arguments.folder)


def _report(arguments: argparse.Namespace) -> int:
    from .report import write_report_of_file

    return write_report_of_file(arguments)


def _check(arguments: argparse.Namespace) -> int:
    open_blend(arguments.file)
    return print_check(arguments)


def _doctor(_arguments: argparse.Namespace) -> int:
    client = Client()
    try:
        reply = wait_for(ask_for_examination(client))
    finally:
        client.stop()
    print(report_text(reply))
    return int(not (reply.examination and reply.examination.passed))


def run(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="blender -c footcandle")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    export = commands.add_parser("export", help="write glTF and sidecar")
    export.add_argument("-o", "--output", type=Path, required=True, help="a .glb or .gltf file")
    export.add_argument("--target", choices=get_args(Target), help="the engine; default: the file's")
    export.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting, for this export")
    bake = commands.add_parser("bake", help="bake all that is stale, and save it in a .blend")
    add_bake_arguments(bake)
    bake.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting, which is saved too")
    check = commands.add_parser("check", help="list what is wrong with a scene")
    add_check_arguments(check)
    report = commands.add_parser("report", help="write a lighting report of the scene's work planes")
    report.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting")
    add_report_arguments(report)
    for command, action in ((export, _export), (bake, _bake), (check, _check), (report, _report)):
        command.add_argument("file", type=Path, help="a .blend file")
        command.set_defaults(run=action)
    render = commands.add_parser("render", help="render many .blend files")
    render.set_defaults(
        run=_render, program="blender -c footcandle", environment=None, animation=None, variant=None, fps=0.0
    )
    render.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting")
    add_picture_arguments(render)
    add_batch_arguments(render)
    accept = commands.add_parser("accept", help="make a compared run's changes the approved pictures")
    accept.set_defaults(run=_accept)
    add_accept_arguments(accept)
    commands.add_parser("doctor", help="test this machine's GPU, and print a report for a bug").set_defaults(
        run=_doctor
    )
    # What `render` runs in the Blender that it watches over.
    work = commands.add_parser("work")
    work.add_argument("folder", type=Path)
    work.set_defaults(run=_work)
    try:
        arguments = parser.parse_args(argv)
        return arguments.run(arguments) or 0
    except SystemExit as usage:
        return int(usage.code or 0)
    except Exception as error:
        cause = error if isinstance(error, FootcandleError) else current_internal_error()
        print(f"footcandle: error: {cause}", file=sys.stderr)
        return 1


def attach() -> None:
    _handles.append(bpy.utils.register_cli_command("footcandle", run))


def detach() -> None:
    bpy.utils.unregister_cli_command(_handles.pop())
