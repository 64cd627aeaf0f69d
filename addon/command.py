"""`blender -c footcandle ...`"""

import argparse
import sys
from pathlib import Path
from typing import Any

import bpy

from ..renderer.baking_options import add_bake_arguments, bake_assignments, bake_output
from ..renderer.errors import FootcandleError
from ..renderer.scene.settings import Settings, with_assignments
from .declared import ours
from .export.scene import export_scene

_handles: list[Any] = []


def _open_blend(path: Path) -> None:
    if not path.is_file():
        raise FootcandleError(f"{path}: there is no such file. Check the path.")
    try:
        bpy.ops.wm.open_mainfile(filepath=str(path.resolve()), load_ui=True)
    except RuntimeError as error:
        cause = " ".join(str(error).removeprefix("Error: ").split())
        raise FootcandleError(f"{path}: Blender cannot open it ({cause}). Restore it from a backup.") from error


def _export(arguments: argparse.Namespace) -> None:
    _open_blend(arguments.file)
    for message in export_scene(bpy.context, arguments.output.absolute()):
        print(f"footcandle: {arguments.file}: {message}", file=sys.stderr)


def _bake(arguments: argparse.Namespace) -> None:
    output, assignments = bake_output(arguments, (".blend",)).absolute(), bake_assignments(arguments)
    settings = with_assignments(Settings(), assignments)
    _open_blend(arguments.file)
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


def run(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="blender -c footcandle")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    export = commands.add_parser("export", help="write glTF and sidecar")
    export.add_argument("-o", "--output", type=Path, required=True, help="a .glb or .gltf file")
    bake = commands.add_parser("bake", help="bake all that is stale, and save it in a .blend")
    add_bake_arguments(bake)
    bake.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help="a setting, which is saved too")
    for command, action in ((export, _export), (bake, _bake)):
        command.add_argument("file", type=Path, help="a .blend file")
        command.set_defaults(run=action)
    try:
        arguments = parser.parse_args(argv)
        arguments.run(arguments)
    except SystemExit as usage:
        return int(usage.code or 0)
    except FootcandleError as error:
        print(f"footcandle: error: {error}", file=sys.stderr)
        return 1
    return 0


def attach() -> None:
    _handles.append(bpy.utils.register_cli_command("footcandle", run))


def detach() -> None:
    bpy.utils.unregister_cli_command(_handles.pop())
