"""`footcandle luminaire`."""

import argparse
import json
from pathlib import Path
from typing import Any

from ..figures.luminaire import facts, facts_in_words, polar_plot
from ..formats.luminaires.reader import read_luminaire
from ..formats.pictures import write_display_image
from .common import path_ending_in, print_table

_PLOT_PX = 720


def add_commands(commands: Any) -> None:
    command = commands.add_parser("luminaire", help="print the facts of an IES or EULUMDAT file")
    command.set_defaults(run=_describe)
    command.add_argument("file", type=Path, help="an .ies or .ldt file")
    command.add_argument("--json", action="store_true", help="print them as JSON")
    command.add_argument(
        "--plot", type=path_ending_in((".png", ".jpg")), metavar="OUT.png", help="draw the polar curve"
    )


def _describe(arguments: argparse.Namespace) -> int:
    profile = read_luminaire(arguments.file)
    if arguments.plot:
        write_display_image(arguments.plot, polar_plot(profile, _PLOT_PX), with_alpha=False)
    if arguments.json:
        print(json.dumps(facts(profile), indent=2))
    else:
        print_table(facts_in_words(profile).items())
    return 0
