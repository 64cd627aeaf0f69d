"""What drawing an export in three.js and in Godot have in common."""

import contextlib
import json
import os
import signal
import subprocess
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from .system import CHECKOUT

YARDSTICK, READERS = CHECKOUT / "scripts/yardstick", CHECKOUT / "readers"
_TIMEOUT_S = 900
# Compiling shaders is nearly all the work of a few small pictures, and LLVM's optimiser is much of that.
MESA_VARIABLES = {"GALLIVM_PERF": "nopt", "EGL_PLATFORM": "surfaceless"}
# The renderer sets this once it has drawn, and all that share Mesa's cache of shaders should agree on it.
MESA_VARIABLES["LP_NATIVE_VECTOR_WIDTH"] = "256"


class EngineError(Exception):
    """What the engine or the reader complained of."""


@dataclass(frozen=True)
class RenderSetup:
    path: Path
    # The centre and radius of a matt ball of albedo 0.8, which is adopted and then moved there.
    ball: tuple[float, float, float, float] | None = None
    # The moment of the file's animations; with none they are not played.
    time_s: float | None = None
    # The id of a camera, a state's name or the states' weights, and each group's dimmer.
    camera: str | None = None
    state: str | dict[str, float] | None = None
    groups: dict[str, float] | None = None


@dataclass(frozen=True)
class Outcome:
    """Of one shot. Starting an engine is slow, so a shot that fails does not stop the others."""

    content: bytes = b""
    complaint: str = ""

    @property
    def pixels(self) -> bytes:
        """Exposed scene-linear RGBA as float32, top row first."""
        if self.complaint:
            raise EngineError(self.complaint)
        return self.content


def job_json(shots: Sequence[RenderSetup], width: int, height: int) -> str:
    described = [vars(shot) | {"path": str(shot.path.absolute()), "name": shot.path.name} for shot in shots]
    return json.dumps({"width": width, "height": height, "shots": described})


def engine_processor_s() -> float:
    """The processor time of the engine that is running, with all its helpers, as Linux counts it."""
    rows = {}
    for path in Path("/proc").glob("[0-9]*/stat"):
        with contextlib.suppress(OSError):
            rows[path.parent.name] = path.read_text().rpartition(")")[2].split()
    # A row has the parent at 1, the session at 3, and the user's and the system's ticks at 11 and 12.
    sessions = {pid for pid, row in rows.items() if row[1] == str(os.getpid())}
    return sum(int(row[11]) + int(row[12]) for row in rows.values() if row[3] in sessions) / os.sysconf("SC_CLK_TCK")


def run_engine(
    command: Sequence[str], home: str, is_done: Callable[[], bool] = lambda: False, optimised: bool = False
) -> str:
    """Until it ends or `is_done`. Returns what it printed. Its shaders run at full speed only if `optimised`."""
    log, deadline_s = Path(home, "log.txt"), time.monotonic() + _TIMEOUT_S
    environment = os.environ | MESA_VARIABLES | {"XDG_DATA_HOME": home, "XDG_CONFIG_HOME": home}
    if optimised:
        del environment["GALLIVM_PERF"]
    with log.open("w") as output:
        streams: dict[str, Any] = {"stdin": subprocess.DEVNULL, "stdout": output, "stderr": output}
        process = subprocess.Popen(command, env=environment, start_new_session=True, **streams)
    try:
        while process.poll() is None and not is_done() and time.monotonic() < deadline_s:
            time.sleep(0.05)
    finally:
        # Both engines start helpers, which must end with them.
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()
    return log.read_text(errors="replace")
