"""The `footcandle` command."""

import argparse
import json
import re
import sys
from pathlib import Path
from typing import NoReturn, get_args

import numpy as np

from .bench import run_bench
from .errors import FootcandleError
from .formats.images import PICTURE_SUFFIXES, write_display_image, write_exr
from .formats.shot import Shot, load_shot
from .passes.display import to_display
from .passes.frame import Renderer
from .photometry.units import metered_ev100
from .scene.scene import Changes
from .scene.settings import Quality, Settings, declarations


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        self.exit(2, f"{self.prog}: error: {message}. See {self.prog} --help.\n")


def _size(text: str) -> str:
    if not (match := re.fullmatch(r"(\d+)[xX](\d+)", text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a size such as 960x540")
    return f"size_px={int(match[1])},{int(match[2])}"


def _picture_path(text: str) -> Path:
    if Path(text).suffix.lower() not in PICTURE_SUFFIXES:
        raise argparse.ArgumentTypeError(f"'{text}' should end in one of {', '.join(PICTURE_SUFFIXES)}")
    return Path(text)


def _parser() -> argparse.ArgumentParser:
    parser = _Parser(prog="footcandle", description="Render glTF files with Cycles' lamp light.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    render = commands.add_parser("render", help="render one picture")
    bench = commands.add_parser("bench", help="time frames from a moving camera")
    keys = ", ".join(declaration.name for declaration in declarations())
    for command, run in ((render, _render), (bench, _bench)):
        command.set_defaults(run=run)
        command.add_argument("scene", type=Path, help="a .glb or .gltf file; its sidecar is read if there is one")
        command.add_argument(
            "-o", "--output", type=_picture_path, required=command is render, help="a .png, .jpg or scene-linear .exr"
        )
        command.add_argument("--size", type=_size, metavar="WxH", help="default: the sidecar's, or 1920x1080")
        command.add_argument("--camera", metavar="NAME", help="default: the active camera, or the first")
        command.add_argument("--quality", choices=get_args(Quality), help="default: the sidecar's, or high")
        command.add_argument("--set", action="append", default=[], metavar="KEY=VALUE", help=f"a setting: {keys}")
    bench.add_argument("--json", action="store_true", help="print the figures as JSON")
    bench.add_argument("--move", metavar="NODE", help="also move this node on every frame")
    return parser


def _say(message: str) -> None:
    print("footcandle:", " ".join(message.splitlines()), file=sys.stderr)


def _save(path: Path, pixels: np.ndarray, settings: Settings) -> None:
    suffix, ev100 = path.suffix.lower(), settings.ev100
    if suffix == ".exr":
        write_exr(path, pixels)
        return
    if ev100 is None:
        ev100 = metered_ev100(pixels[::4, ::4])
        _say(f"Exposure is metered at EV100 {ev100:.2f}; --set ev100=N fixes it.")
    with_alpha = settings.transparent_film and suffix == ".png"
    if not with_alpha:
        pixels[..., 3] = 1
    write_display_image(path, to_display(pixels, ev100, settings.view_transform), with_alpha)


def _render(arguments: argparse.Namespace, shot: Shot) -> None:
    renderer = Renderer()
    renderer.update(Changes(shot.scene))
    _save(arguments.output, renderer.render(shot.camera, shot.settings), shot.settings)


def _bench(arguments: argparse.Namespace, shot: Shot) -> None:
    figures, pixels = run_bench(shot, arguments.move)
    if arguments.output:
        _save(arguments.output, pixels, shot.settings)
    summary = "first_s {first_s:.3f}, median_s {median_s:.4f}, on {device}"
    print(json.dumps(figures) if arguments.json else summary.format(**figures))


def main(argv: list[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    shorthands = [arguments.size, arguments.quality and f"quality={arguments.quality}"]
    try:
        shot = load_shot(arguments.scene, arguments.camera, [*filter(None, shorthands), *arguments.set])
        for message in shot.messages:
            _say(f"{arguments.scene}: {message}")
        arguments.run(arguments, shot)
    except FootcandleError as error:
        _say(f"error: {error}")
        return 1
    except MemoryError:
        _say(f"error: {arguments.scene}: there is not enough memory. Render smaller, or simplify the scene.")
        return 1
    except KeyboardInterrupt:
        return 130
    return 0


if __name__ == "__main__":
    sys.exit(main())
