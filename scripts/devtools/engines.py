"""Draws exports through the readers, in headless Chromium and in Debian's Godot."""

import contextlib
import json
import os
import queue
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from mimetypes import guess_type
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from .blenders import debian_blender
from .node import chromium, node_modules
from .system import CHECKOUT

_YARDSTICK, _READERS = CHECKOUT / "scripts/yardstick", CHECKOUT / "readers"
_TIMEOUT_S = 300
_CHROMIUM_OPTIONS = (
    *("--headless", "--use-angle=swiftshader", "--enable-unsafe-swiftshader", "--disable-gpu-watchdog"),
    *("--no-first-run", "--disable-quic", "--disable-sync", "--disable-component-update", "--no-proxy-server"),
    *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
)


class EngineError(Exception):
    """What the engine or the reader complained of."""


@dataclass(frozen=True)
class Shot:
    path: Path
    # The centre and radius of a matt ball of albedo 0.8, which is adopted and then moved there.
    ball: tuple[float, float, float, float] | None = None


def _job(shots: Sequence[Shot], width: int, height: int) -> str:
    described = [{"path": str(shot.path.absolute()), "name": shot.path.name, "ball": shot.ball} for shot in shots]
    return json.dumps({"width": width, "height": height, "shots": described})


@contextlib.contextmanager
def _process_group(command: Sequence[str | Path], **options: Any) -> Iterator[subprocess.Popen[str]]:
    """Both engines start helpers, which must end with them."""
    with subprocess.Popen(command, stdin=subprocess.DEVNULL, text=True, start_new_session=True, **options) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def draw_in_three(shots: Sequence[Shot], width: int, height: int) -> list[bytes]:
    """Exposed scene-linear RGBA as float32, top row first."""
    folders = {"three": node_modules() / "three", "reader": _READERS / "three", "page": _YARDSTICK}
    folders |= {str(number): shot.path.parent for number, shot in enumerate(shots)}
    pictures: list[bytes] = []
    outcome: queue.Queue[str] = queue.Queue()

    class Handler(BaseHTTPRequestHandler):
        def reply(self, status: int, content: bytes = b"") -> None:
            self.send_response(status)
            self.send_header("Content-Type", guess_type(self.path)[0] or "application/octet-stream")
            self.end_headers()
            self.wfile.write(content)

        def do_GET(self) -> None:
            top, *rest = unquote(self.path).split("/")[1:]
            if top == "job":
                self.reply(200, _job(shots, width, height).encode())
            elif top in folders and ".." not in rest and (file := folders[top].joinpath(*rest)).is_file():
                self.reply(200, file.read_bytes())
            else:
                self.reply(404)

        def do_POST(self) -> None:
            body, row = self.rfile.read(int(self.headers["Content-Length"])), 16 * width
            if self.path == "/picture":
                pictures.append(b"".join(body[y * row : (y + 1) * row] for y in reversed(range(height))))
            self.reply(200)
            if self.path == "/done":
                outcome.put(body.decode())

        def log_message(self, format: str, *args: Any) -> None:
            """Requests are not worth printing."""

    with (
        ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server,
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as profile,
    ):
        command = [chromium(), *_CHROMIUM_OPTIONS, *["--no-sandbox"] * (os.geteuid() == 0)]
        command += [f"--user-data-dir={profile}", f"http://127.0.0.1:{server.server_port}/page/three_picture.html"]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            with _process_group(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL):
                errors = outcome.get(timeout=_TIMEOUT_S)
        except queue.Empty:
            errors = f"Chromium drew nothing in {_TIMEOUT_S} s."
        finally:
            server.shutdown()
    if errors:
        raise EngineError(errors)
    return pictures


def draw_in_godot(shots: Sequence[Shot], width: int, height: int) -> list[bytes]:
    """As `draw_in_three`, with the Forward+ renderer."""
    prefix = debian_blender("sid").prefix
    with tempfile.TemporaryDirectory() as name:
        project = Path(name)
        (project / "project.godot").write_text("config_version=5\n")
        (project / "job.json").write_text(_job(shots, width, height))
        for script in (_READERS / "godot/footcandle.gd", _YARDSTICK / "godot_picture.gd"):
            shutil.copy(script, project)
        command = [*prefix, "xvfb-run", "-a", "godot", "--path", name, "--audio-driver", "Dummy"]
        # A script that fails does not end Godot.
        command += ["--resolution", "64x64", "--quit-after", str(10 * len(shots) + 10)]
        command += ["--rendering-method", "forward_plus", "-s", "godot_picture.gd"]
        with _process_group(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as process:
            printed = process.communicate(timeout=_TIMEOUT_S)[0]
        files = [project / f"{number}.bin" for number in range(len(shots))]
        if "ERROR" in printed or not all(file.exists() for file in files):
            raise EngineError(printed)
        return [file.read_bytes() for file in files]


ENGINES = {"three.js": draw_in_three, "Godot": draw_in_godot}
