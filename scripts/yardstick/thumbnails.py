"""The race to render a thumbnail of each file of an asset library, which props.py builds."""

import functools
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

from devtools.environment import blender_python
from devtools.system import run, say

from .races import HERE, children_cpu_s, run_blender, run_footcandle, sid

_SIDE_PX, _PEER_SAMPLES = 256, 64
_CYCLES = "Cycles"
# Of the PNGs as they are shown, on grey.
_DIFFERENCE = """import pathlib, sys, numpy as np, PIL.Image
from yardstick.measure import error_percent
def read(path):
    pixels = np.array(PIL.Image.open(path).convert("RGBA")) / 255
    return (0.5 + (pixels[..., :3] - 0.5) * pixels[..., 3:]) ** 2.2
ours, theirs = map(pathlib.Path, sys.argv[1:])
names = [path.name for path in ours.glob("*.png")]
print(np.mean([error_percent(read(ours / path.name), read(path), 64) for path in map(theirs.joinpath, names)]))"""


def _times_s(action: Callable[[], object]) -> tuple[float, float]:
    """By the clock, and of the processor."""
    start_s, start_cpu_s = time.perf_counter(), children_cpu_s()
    action()
    return time.perf_counter() - start_s, children_cpu_s() - start_cpu_s


def race(count: int, with_peers: bool, eevee_count: int, seed: str) -> None:
    """Prints the table. EEVEE renders the first `eevee_count` files, and its times are scaled up."""
    with tempfile.TemporaryDirectory() as name:
        (props := Path(name, "props")).mkdir()
        script = functools.partial(run_blender, "-b", "-P", HERE / "props.py", "--")
        script("build", props, str(count), seed)
        peers = {_CYCLES: ("CYCLES", count), "EEVEE": ("BLENDER_EEVEE", min(eevee_count, count))} if with_peers else {}
        commands = {
            "`footcandle render`": functools.partial(run_footcandle, "render", "--set", "indirect=auto"),
            "`blender -c footcandle render`": functools.partial(run_blender, "-c", "footcandle", "render"),
        }
        folders, times = dict[str, Path](), dict[str, tuple[float, ...]]()
        for label, (engine, peer_count) in peers.items():
            folders[label] = Path(name, engine)
            options = folders[label], *map(str, (peer_count, _SIDE_PX, _PEER_SAMPLES))
            measured = _times_s(functools.partial(script, engine, props, *options))
            times[label] = tuple(time_s * count / peer_count for time_s in measured)
            say(f"{label}: {times[label][0]:.0f} s")
        for command, start in commands.items():
            for quality in ("high", "balanced"):
                folders[label := f"{command}, {quality}"] = Path(name, str(len(folders)))
                options = "-o", folders[label], "--size", f"{_SIDE_PX}x{_SIDE_PX}", "--quality", quality
                times[label] = _times_s(functools.partial(start, props, *options))
                say(f"{label}: {times[label][0]:.0f} s")
        print(f"| {count} thumbnails | time | processor time | difference from Cycles |\n|---|---|---|---|")
        for label, own in times.items():
            cells = [
                f"{time_s:.0f} s" + (f" ({min(times[peer][i] for peer in peers) / time_s:.1f}x)" if peers else "")
                for i, time_s in enumerate(own)
            ]
            measure = blender_python(sid), "-c", _DIFFERENCE, folders[label], folders.get(_CYCLES, name)
            difference = f"{float(run(*sid.prefix, *measure, cwd=HERE.parent)):.1f}%" if peers else ""
            print(f"| {label} | {' | '.join(cells)} | {difference} |")
