"""`blender -c footcandle ...`"""

import argparse
import sys
from pathlib import Path
from typing import Any

import bpy

from ..renderer.errors import FootcandleError
from .export.scene import export_scene

_handles: list[Any] = []


def _open_blend(path: Path) -> None:
    if not path.is_file():
        raise FootcandleError(f"{path}: there is no such file. Check the path.")
    try:
        bpy.ops.wm.open_mainfile(filepath=str(path.resolve()), load_ui=False)
    except RuntimeError as error:
        cause = " ".join(str(error).removeprefix("Error: ").split())
        raise FootcandleError(f"{path}: Blender cannot open it ({cause}). Restore it from a backup.") from error


def run(argv: list[str]) -> int:
    parser = argparse.ArgumentParser(prog="blender -c footcandle")
    export = parser.add_subparsers(required=True, metavar="COMMAND").add_parser("export", help="write glTF and sidecar")
    export.add_argument("blend", type=Path, help="the .blend file; it is not changed")
    export.add_argument("-o", "--output", type=Path, required=True, help="a .glb or .gltf file")
    try:
        arguments = parser.parse_args(argv)
        _open_blend(arguments.blend)
        for message in export_scene(bpy.context, arguments.output.absolute()):
            print(f"footcandle: {arguments.blend}: {message}", file=sys.stderr)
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
