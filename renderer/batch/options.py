"""The options that the two `render` commands share."""

import argparse
import math
import os
import re
from pathlib import Path
from typing import Any, get_args

from ..scene.passes import PASS_NAMES
from ..scene.settings import Quality, ViewKind
from ..scene.state_choice import GROUP_KEY, STATE_KEY

SUFFIXES = (".png", ".jpg", ".jpeg", ".exr")
MAX_PICTURES = 1_000_000
_MAX_JOBS = 64
_NUMBER = r"-?\d+(?:\.\d+)?"
_SPAN = re.compile(rf"({_NUMBER})(?:\.\.|-)({_NUMBER})(?:x(\d+(?:\.\d+)?))?")


def _size(text: str) -> str:
    if not (match := re.fullmatch(r"(\d+)[xX](\d+)", text)):
        raise argparse.ArgumentTypeError(f"'{text}' is not a size such as 960x540")
    return f"{int(match[1])},{int(match[2])}"


def _output(text: str) -> str:
    if Path(text).suffix.lower() in SUFFIXES and not text.endswith(("/", os.sep)):
        return text
    if Path(text).suffix and not text.endswith(("/", os.sep)) and not Path(text).is_dir():
        raise argparse.ArgumentTypeError(f"'{text}' should end in one of {', '.join(SUFFIXES)}, or in / for a folder")
    return text.rstrip("/") + "/"


def _expanded(item: str) -> list[str]:
    """`6..18x3` is every third number from 6 to 18. Anything else is itself."""
    if not (match := _SPAN.fullmatch(item)):
        return [item]
    first, last, step = float(match[1]), float(match[2]), float(match[3] or 1)
    if not step or not 0 <= (last - first) / step < MAX_PICTURES:
        raise argparse.ArgumentTypeError(f"'{item}' should rise, in fewer than {MAX_PICTURES:,} steps")
    return [f"{round(first + i * step, 9):.12g}" for i in range(int((last - first) / step + 1e-9) + 1)]


def _frames(text: str) -> list[int] | str:
    if text == "all":
        return text
    try:
        return list(dict.fromkeys(int(frame) for item in text.split(",") for frame in _expanded(item.strip())))
    except ValueError:
        raise argparse.ArgumentTypeError(f"'{text}' is not frames such as all, 1..48, 1..48x2 or 1,10,20") from None


def _sweep(text: str) -> tuple[str, list[str]]:
    key, _, listed = text.partition("=")
    items = [item.strip() for item in listed.split(";" if ";" in listed else ",") if item.strip()]
    if not items:
        raise argparse.ArgumentTypeError(f"'{text}' is not a sweep such as sky_hour=6,12,18")
    if key.strip() in (STATE_KEY, GROUP_KEY):
        return key.strip(), list(dict.fromkeys(items))
    return key.strip(), list(dict.fromkeys(value for item in items for value in _expanded(item)))


def _passes(text: str) -> tuple[str, ...]:
    names = PASS_NAMES if text == "all" else tuple(dict.fromkeys(text.split(",")))
    if not set(names) <= set(PASS_NAMES):
        raise argparse.ArgumentTypeError(f"'{text}' should be all, or some of {','.join(PASS_NAMES)}")
    return names


def _shard(text: str) -> tuple[int, int]:
    if not (match := re.fullmatch(r"(\d+)/(\d+)", text)) or not 1 <= int(match[1]) <= int(match[2]):
        raise argparse.ArgumentTypeError(f"'{text}' is not a shard such as 3/8, counted from 1")
    return int(match[1]), int(match[2])


def _jobs(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= _MAX_JOBS:
        raise argparse.ArgumentTypeError(f"'{text}' should be from 1 to {_MAX_JOBS}")
    return int(text)


def _steps(text: str) -> int:
    if not text.isdecimal() or not 1 <= int(text) <= MAX_PICTURES:
        raise argparse.ArgumentTypeError(f"'{text}' is not a number of pictures such as 36")
    return int(text)


def percentage(text: str) -> float:
    if not 0 <= float(text) <= 100:
        raise argparse.ArgumentTypeError(f"'{text}' should be from 0 to 100")
    return float(text)


def positive(text: str) -> float:
    if not 0 < float(text) < math.inf:
        raise argparse.ArgumentTypeError(f"'{text}' should be above 0")
    return float(text)


def add_state_arguments(command: argparse.ArgumentParser, default: str = "the active one") -> None:
    """Short for `--set state=...` and `--set group=...`."""
    for key, metavar, text in (
        (STATE_KEY, "NAME", f"a lighting state, or a blend such as Day=0.3,Night=0.7; default: {default}"),
        (GROUP_KEY, "NAME=DIMMER[,R,G,B]", "dims a light group, and may tint it"),
    ):
        command.add_argument(
            f"--{key}", dest="set", action="append", type=f"{key}={{}}".format, metavar=metavar, help=text
        )


def add_picture_arguments(command: argparse.ArgumentParser) -> None:
    add_state_arguments(command)
    command.add_argument("--size", dest="size_px", type=_size, metavar="WxH", help="default: the file's, or 1920x1080")
    command.add_argument("--quality", choices=get_args(Quality), help="default: the file's, or high")
    command.add_argument("--view", choices=get_args(ViewKind), help="lux or nits in false colour; numbers in an .exr")


def picture_assignments(arguments: argparse.Namespace) -> list[str]:
    shorthands = [f"{key}={value}" for key in ("size_px", "quality", "view") if (value := getattr(arguments, key))]
    return [*shorthands, *arguments.set]


def add_batch_arguments(command: argparse.ArgumentParser) -> None:
    add: Any = command.add_argument
    add("files", nargs="+", metavar="FILE", help="files, folders or globs")
    add("-o", "--output", type=_output, required=True, help="a .png, .jpg or .exr; a folder; or out/{name}-{frame}.png")
    cameras: Any = command.add_mutually_exclusive_group().add_argument
    cameras("--camera", dest="cameras", action="append", default=[], metavar="NAME", help="default: the active one")
    cameras("--all-cameras", action="store_true", help="a picture from each camera")
    add("--frames", type=_frames, help="all, 1..48, 1..48x2 or 1,10,20")
    add("--turntable", type=_steps, metavar="N", help="take the camera round the scene in N pictures")
    add("--sweep", type=_sweep, action="append", default=[], metavar="KEY=A,B", help="a picture for each value")
    add("--passes", type=_passes, default=(), help=f"also write these as EXR: all, or {','.join(PASS_NAMES)}")
    add("--timeout", dest="timeout_s", type=positive, metavar="SECONDS", help="the most for a file or a picture")
    add("--jobs", type=_jobs, metavar="N", help="files at a time; default: 1, or up to 4 for many thumbnails")
    add("--strict", action="store_true", help="fail on missing textures and libraries")
    add("--force", action="store_true", help="also render what is up to date")
    add("--overwrite", action="store_true", help="also replace files that no earlier run wrote")
    add("--trust-scripts", action="store_true", help="let .blend files run their scripts and drivers")
    add("--shard", type=_shard, metavar="I/N", help="render only this share of the pictures")
    add("--compare", type=Path, metavar="DIR", help="hold the pictures against that earlier run's")
    add("--threshold", type=percentage, default=0.1, metavar="PERCENT", help="of pixels that may change; default: 0.1")


def add_accept_arguments(command: argparse.ArgumentParser) -> None:
    command.add_argument("folder", type=Path, metavar="RUN", help="the folder of a run that was made with --compare")
    command.add_argument("approved", type=Path, metavar="APPROVED", help="the folder that it was compared with")
    command.add_argument(
        "names", nargs="*", metavar="PICTURE", help="names, or the sheet's codes; default: every change"
    )


def options_in_words(arguments: argparse.Namespace) -> list[str]:
    """Those that shape the pictures, for a reader of the report."""
    given, frames = arguments, arguments.frames
    if isinstance(frames, list):
        frames = ",".join(map(str, frames)) if len(frames) <= 8 else f"{frames[0]},{frames[1]},…,{frames[-1]}"
    pairs = [("set", assignment) for assignment in picture_assignments(given)]
    pairs += [("sweep", f"{key}={';'.join(values)}") for key, values in given.sweep]
    pairs += [("camera", name) for name in given.cameras] + [("frames", frames), ("passes", ",".join(given.passes))]
    pairs += [(name, getattr(given, name)) for name in ("turntable", "environment", "variant", "animation")]
    flags = [f"--{name.replace('_', '-')}" for name in ("all_cameras", "strict") if getattr(given, name)]
    return [f"--{name} {value}" for name, value in pairs if value] + flags


def is_glob(text: str) -> bool:
    return bool(re.search(r"[*?[]", text)) and not Path(text).exists()


def is_batch(arguments: argparse.Namespace) -> bool:
    """Otherwise it is one file and one picture, which needs no worker and no report."""
    first, output = arguments.files[0], arguments.output
    many = len(arguments.files) > 1 or len(arguments.cameras) > 1 or Path(first).is_dir() or is_glob(first)
    options = ("all_cameras", "frames", "turntable", "sweep", "timeout_s", "strict", "shard", "compare")
    fields = "|".join(("name", "folder", "camera", "frame", "turn"))
    patterned = output.endswith("/") or bool(re.search(rf"{{({fields})\b", output))
    return many or patterned or any(getattr(arguments, option) for option in options)
