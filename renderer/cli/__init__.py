"""The `footcandle` command. Each module adds its subcommands, and gives them a `run` that returns the exit code."""

import os
import sys

from ..errors import FootcandleError
from . import bake, luminaire, measure, render, shadows
from .common import Parser, say


def main(argv: list[str] | None = None) -> int:
    parser = Parser(prog="footcandle", description="Render and measure the light in glTF files.")
    commands = parser.add_subparsers(required=True, metavar="COMMAND")
    for module in (render, bake, shadows, measure, luminaire):
        module.add_commands(commands)
    arguments = parser.parse_args(argv)
    try:
        return arguments.run(arguments)
    except FootcandleError as error:
        say(f"error: {error}")
    except MemoryError:
        say(f"error: {arguments.file}: there is not enough memory. Render smaller, or simplify the scene.")
    except BrokenPipeError:
        # What reads our output has had enough. Python would complain again when it flushes.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except KeyboardInterrupt:
        return 130
    return 1
