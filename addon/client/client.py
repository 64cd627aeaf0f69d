"""Starts the renderer's process, keeps it warm, sends it what changed, and notices when it dies or hangs."""

import contextlib
import importlib.util
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Generator
from pathlib import Path

import bpy

from ...renderer.core.diagnostics import Diagnostic, Say
from ...renderer.core.errors import NO_MEMORY, CancelledError, FootcandleError
from ...renderer.core.software import drawn_by, software_notice
from ...renderer.core.terminal import say
from ...renderer.formats.encoding import encode
from ...renderer.protocol.changes import ChangeTracker
from ...renderer.protocol.channel import LIFELINE_VARIABLE, STATUS_BYTES, Channel
from ...renderer.protocol.commands import Command, Render
from ...renderer.protocol.messages import Reply, Request, decode_reply
from ...renderer.scene.scene import Scene
from ...renderer.scene.settings import Settings
from .watchdog import Watchdog

MAX_RESTARTS = 2
SILENCE_LIMIT_S = 10.0
_CANCEL_LIMIT_S = 1.0
# A viewport's renderer gets longer to stop: nobody waits for it, and a new one would need the whole scene again.
_LIVE_CANCEL_LIMIT_S = 30.0
_POLL_S = 0.002
# A background renderer's priority, and how many times longer it may stay silent because of that.
_BACKGROUND_NICENESS, _BACKGROUND_PATIENCE = 6, 5
# Idle BLAS threads spin, on the cores that a software renderer needs.
_ONE_BLAS_THREAD = {"OPENBLAS_NUM_THREADS": "1"}
# On a Windows laptop, NVIDIA's driver gives a program that it does not know the slow GPU, unless it starts with this.
_FAST_GPU = {"SHIM_MCCOMPAT": "0x800000001"} if sys.platform == "win32" else {}
_LIBRARIES = ("numpy", "msgspec", "moderngl", "glcontext", "PIL", "xatlas")

# Yields the share that is done while it waits, and is sent whether to stop. It never blocks.
Exchange = Generator[float, bool | None, Reply]


class RendererDiedError(FootcandleError):
    pass


def _library_folders() -> list[str]:
    """Blender unpacks an extension's wheels where a child process would not look."""
    specs = {name: importlib.util.find_spec(name) for name in _LIBRARIES}
    if missing := [name for name, spec in specs.items() if spec is None]:
        raise FootcandleError(
            f"This Footcandle has no {missing[0]} for this Blender. Install the zip for your platform."
        )
    return list(
        dict.fromkeys(
            str(Path(spec.origin).parents[bool(spec.submodule_search_locations)])
            for spec in specs.values()
            if spec and spec.origin
        )
    )


class _Process:
    def __init__(self, live: bool, background: bool) -> None:
        command = [
            sys.executable,
            # Blender 4.2 does not say, and isolates its Python as later ones do.
            *getattr(bpy.app, "python_args", ["-I"]),
            str(Path(__file__).with_name("bootstrap.py")),
            *_library_folders(),
        ]
        self._files = contextlib.ExitStack()
        shared, self._log = (self._files.enter_context(tempfile.TemporaryFile(buffering=0)) for _ in range(2))  # noqa: SIM115
        shared.write(bytes(STATUS_BYTES))
        self._channel = Channel(shared)
        self._cancel_limit_s = _LIVE_CANCEL_LIMIT_S if live else _CANCEL_LIMIT_S
        self._patience = _BACKGROUND_PATIENCE if background else 1
        self.tracker = ChangeTracker(frozen=live)
        lifeline = os.pipe() if sys.platform == "linux" else ()
        for end in lifeline:
            self._files.callback(os.close, end)
        self.popen = subprocess.Popen(
            command,
            stdin=subprocess.PIPE,
            stdout=shared,
            stderr=self._log,
            bufsize=0,
            pass_fds=lifeline[:1],
            env=_FAST_GPU | os.environ | _ONE_BLAS_THREAD | {LIFELINE_VARIABLE: "".join(map(str, lifeline[:1]))},
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0)
            | getattr(subprocess, "BELOW_NORMAL_PRIORITY_CLASS", 0) * background,
        )
        if background and sys.platform != "win32":
            with contextlib.suppress(OSError):
                os.setpriority(os.PRIO_PROCESS, self.popen.pid, _BACKGROUND_NICENESS)

    def ask(self, request: Request) -> Exchange:
        status = self._channel.status
        replies, status.cancel, status.progress = status.replies, False, 0.0
        self._channel.write(encode(request))
        assert self.popen.stdin
        with contextlib.suppress(OSError):  # A closed pipe means that it died, which the loop reports.
            self.popen.stdin.write(b"!")
        watchdog, cancelling_s = Watchdog(SILENCE_LIMIT_S * self._patience), 0.0
        while status.replies == replies:
            if self.popen.poll() is not None:
                raise RendererDiedError(f"The renderer stopped ({self._cause_of_death()})")
            start_s = time.monotonic()
            status.cancel = (yield status.progress) or status.cancel
            # A long gap means that Blender itself was suspended, which is not the renderer's fault.
            waited_s = min(time.monotonic() - start_s, 0.1)
            cancelling_s += waited_s * status.cancel
            if cancelling_s > self._cancel_limit_s:
                raise CancelledError
            # On Windows, what we started may only be a launcher of the renderer.
            if watchdog.is_hung(status.pid or self.popen.pid, waited_s):
                raise FootcandleError(
                    f"The renderer gave no sign of life for {watchdog.idle_s:.0f} seconds and was stopped. "
                    "Render again; if it happens again, update your GPU's driver."
                )
        reply = self._channel.read(decode_reply)
        reply.pixels = self._channel.read_picture(isinstance(request.command, Render) and request.command.shared)
        return reply

    def stop(self) -> None:
        with self._files, self.popen:
            self.popen.kill()

    def _cause_of_death(self) -> str:
        self._log.seek(0)
        lines = self._log.read().decode(errors="replace").splitlines()
        # The rest of a traceback is of use to developers, in the console.
        print(*lines[-40:], sep="\n", file=sys.stderr)
        causes = [line for line in lines if "error" in line.lower() and not line.startswith(" ")]
        return causes[-1] if causes else f"exit code {self.popen.returncode}"


def _note_device(name: str) -> None:
    if name and name != drawn_by.name:
        drawn_by.name = name
        if notice := software_notice():
            say(notice)


class Client:
    def __init__(self, live: bool = False, background: bool = False) -> None:
        """A `live` client serves a viewport, which replaces things and never alters them.

        A `background` client's process runs at a low priority.
        """
        self._live, self._background = live, background
        self._process: _Process | None = None

    def start(self) -> _Process:
        """Returns at once, so that the renderer starts up while the scene is captured."""
        if self._process and self._process.popen.poll() is not None:
            self.stop()
        try:
            self._process = self._process or _Process(self._live, self._background)
        except OSError as error:
            raise FootcandleError(f"The renderer cannot start: {error}. Check the temporary folder's space.") from error
        return self._process

    def stop(self) -> None:
        process, self._process = self._process, None
        if process:
            process.stop()

    def exchange(self, scene: Scene, settings: Settings, command: Command, warn: Say) -> Exchange:
        """Sends what has changed in the scene, and the command. A renderer that dies is started again."""
        restarts = 0
        while True:
            process = self.start()
            try:
                reply = yield from process.ask(Request(process.tracker.changes_to(scene), settings, command))
                if reply.error:
                    raise FootcandleError(reply.error)
                break
            except BaseException as error:
                # What it now holds is unknown, so the next frame gets a new one.
                self.stop()
                if isinstance(error, OSError):
                    raise FootcandleError(f"The scene cannot be sent: {error}. Free some temporary space.") from error
                if isinstance(error, MemoryError):
                    raise FootcandleError(NO_MEMORY) from error
                if not isinstance(error, RendererDiedError):
                    raise
                if (restarts := restarts + 1) > MAX_RESTARTS:
                    raise FootcandleError(
                        f"{error}, {restarts} times in a row. Render smaller, or update your GPU's driver."
                    ) from error
                warn(Diagnostic("renderer_restarted", "", f"{error}. Restarting it."))
        _note_device(reply.device)
        for message in reply.messages:
            warn(message)
        if reply.cancelled:
            raise CancelledError
        return reply


def answered(reply: Reply) -> Exchange:
    """An exchange that is already over, for work that needs no renderer."""
    yield from ()
    return reply


def wait_for(exchange: Exchange, watcher: Callable[[float], bool | None] = lambda _: False) -> Reply:
    """`watcher` is told the share that is done, and returns whether to stop."""
    with contextlib.closing(exchange):
        try:
            done = next(exchange)
            while True:
                time.sleep(_POLL_S)
                done = exchange.send(watcher(done))
        except StopIteration as finished:
            return finished.value
