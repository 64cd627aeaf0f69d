"""Runs tasks in a process that stays warm, and that may crash or hang with no harm to the batch.

A task is a line on the worker's standard input. Its reply is a file in a folder that the two share, because Blender
prints what it likes on standard output.
"""

import collections
import contextlib
import os
import shutil
import signal
import subprocess
import sys
import tempfile
import time
import traceback
from collections.abc import Callable, Generator, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

import msgspec

from ..core.crashes import internal_error
from ..core.errors import NO_MEMORY, FootcandleError
from ..core.software import software_notice
from .jobs import Facts, Job, Reply, Source, Task

POLL_S = 0.005
_EXIT_LIMIT_S = 3.0
# One frame may be at fault. After this many, it is the file.
_MAX_DEATHS = 2

# Yields while it waits, and never blocks.
Asking = Generator[None, None, Reply]


class Programs(NamedTuple):
    blender: str | None
    timeout_s: float | None


class Workers(Protocol):
    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[int, Reply]]:
        """Each task's number with its reply, in any order."""

    def close(self) -> None: ...


def file_of(task: Task) -> str:
    return (task if isinstance(task, Source) else task.source).file


def serve(folder: Path, inspect: Callable[[Source], Facts], render: Callable[[Job], Reply]) -> None:
    """The worker's side. It ends when its input closes, which it does however the batch ends."""
    try:
        for line in sys.stdin.buffer:
            task, start_s = msgspec.json.decode(line, type=Task), time.perf_counter()
            try:
                reply = Reply(facts=inspect(task)) if isinstance(task, Source) else render(task)
            except FootcandleError as error:
                reply = Reply(error=str(error))
            except MemoryError:
                reply = Reply(error=NO_MEMORY)
            except Exception:
                reply = Reply(traceback=traceback.format_exc().encode(errors="replace").decode())
            reply.render_s, reply.notice = round(time.perf_counter() - start_s, 3), software_notice()
            try:
                (folder / "draft").write_bytes(msgspec.msgpack.encode(reply))
            except OSError as error:
                failure = Reply(error=f"It cannot be handed over ({error.strerror}). Free some temporary space.")
                (folder / "draft").write_bytes(msgspec.msgpack.encode(failure))
            (folder / "draft").replace(folder / "reply")
    finally:
        shutil.rmtree(folder, ignore_errors=True)


class _Process:
    def __init__(self, command: list[str]) -> None:
        try:
            self._log = tempfile.TemporaryFile()  # noqa: SIM115
            self._folder = Path(tempfile.mkdtemp(prefix="footcandle-"))
        except OSError as error:
            raise FootcandleError(f"No worker can start ({error.strerror}). Free some temporary space.") from error
        try:
            # In a session or, on Windows, a group of its own, Ctrl-C does not reach it and pass for a crash.
            self._popen = subprocess.Popen(
                [*command, str(self._folder)],
                stdin=subprocess.PIPE,
                stdout=self._log,
                stderr=self._log,
                bufsize=0,
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NEW_PROCESS_GROUP", 0),
                # What a killed Blender leaves in its temporary folder then goes with ours.
                env=os.environ | {"OPENBLAS_NUM_THREADS": "1"} | dict.fromkeys(("TMPDIR", "TEMP"), str(self._folder)),
            )
        except OSError as error:
            self._clean_up()
            raise FootcandleError(f"{command[0]} cannot be started ({error.strerror}). Check the path.") from error
        self._busy = False

    def ask(self, task: Task, timeout_s: float | None) -> Asking:
        assert self._popen.stdin
        self._busy, path, start_s = True, self._folder / "reply", time.monotonic()
        log_start = os.fstat(self._log.fileno()).st_size
        with contextlib.suppress(OSError):  # A closed pipe means that it died, which the loop reports.
            self._popen.stdin.write(msgspec.json.encode(task) + b"\n")
        while not path.exists():
            if self._popen.poll() is not None:
                cause = self._last_words(log_start)
                raise FootcandleError(f"The process that worked on it stopped ({cause}). Try the file by itself.")
            if timeout_s and time.monotonic() - start_s > timeout_s:
                raise FootcandleError(f"It took over {timeout_s:g} s and was stopped. Raise --timeout, or simplify it.")
            yield
        reply = msgspec.msgpack.decode(path.read_bytes(), type=Reply)
        path.unlink()
        self._busy = False
        return reply

    def stop(self) -> None:
        assert self._popen.stdin
        self._popen.stdin.close()
        try:
            # An idle Blender removes its temporary files as it ends.
            self._popen.wait(0 if self._busy else _EXIT_LIMIT_S)
        except subprocess.TimeoutExpired:
            if sys.platform == "win32":
                self._popen.kill()
            else:
                # The program may be a script that started Blender.
                os.killpg(self._popen.pid, signal.SIGKILL)
            self._popen.wait()
        self._clean_up()

    def _clean_up(self) -> None:
        self._log.close()
        shutil.rmtree(self._folder, ignore_errors=True)

    def _last_words(self, start: int) -> str:
        self._log.seek(start)
        lines = self._log.read().decode(errors="replace").splitlines()
        causes = [line for line in lines if "error" in line.lower() and not line.startswith(" ")]
        return ": ".join([f"exit code {self._popen.returncode}", *causes[-1:]])


class Local:
    """One worker for glTF files and one for .blend files, each started when it is first needed."""

    def __init__(self, programs: Programs) -> None:
        self._programs = programs
        self._processes: dict[bool, _Process] = {}
        self._deaths: collections.Counter[str] = collections.Counter()

    def ask(self, task: Task) -> Reply:
        asking = self.asking(task)
        try:
            while True:
                next(asking)
                time.sleep(POLL_S)
        except StopIteration as finished:
            return finished.value

    def asking(self, task: Task) -> Asking:
        file, blender = file_of(task), self._programs.blender
        is_blend = file.lower().endswith(".blend")
        if is_blend and not blender:
            return Reply(error="A .blend needs Blender. Add --blender PROGRAM, or use blender -c footcandle render.")
        if not is_blend and __name__.partition(".")[0] != "footcandle":
            return Reply(error="It is not a .blend file. For a glTF, use footcandle render.")
        if self._deaths[file] >= _MAX_DEATHS:
            return Reply(error=f"It crashed or hung {_MAX_DEATHS} times, so the rest of it is left. Try it by itself.")
        if is_blend not in self._processes:
            python = [sys.executable, "-P", "-m", f"{__package__}.gltf_worker"]
            self._processes[is_blend] = _Process(
                [blender, "-c", "footcandle", "work"] if is_blend and blender else python
            )
        try:
            reply = yield from self._processes[is_blend].ask(task, self._programs.timeout_s)
            if reply.traceback:
                raise FootcandleError(internal_error(reply.traceback))
        except FootcandleError as error:
            # What the process now holds is unknown, so the next task gets a new one.
            self._deaths[file] += 1
            self._processes.pop(is_blend).stop()
            return Reply(error=str(error))
        return reply

    def close(self) -> None:
        while self._processes:
            self._processes.popitem()[1].stop()
