"""Packs the reader for three.js, and draws exports through it in headless Chromium."""

import json
import shutil
import tarfile
import tempfile
import threading
from collections.abc import Sequence
from dataclasses import dataclass
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from mimetypes import guess_type
from pathlib import Path
from typing import Any, Literal
from urllib.parse import unquote

from .engines import READERS, YARDSTICK, EngineError, Outcome, RenderSetup, engine_processor_s, job_json, run_engine
from .node import chromium_command, node_modules, run_javascript
from .system import CHECKOUT, WORKSPACE, once, run
from .viewer import reader_sources

# By release, its folder among the npm packages.
RELEASES = {"newest": "three", "r180": "three-r180"}
# WebGLRenderer; and WebGPURenderer on its WebGL 2 fallback, and on WebGPU itself.
RendererKind = Literal["webgl", "nodes", "webgpu"]
CHROMIUM_GPU_OPTIONS = (
    # Mesa compiles faster than Chromium's own SwiftShader.
    *("--headless", "--enable-gpu", "--use-gl=angle", "--use-angle=gl-egl", "--ignore-gpu-blocklist"),
    *("--enable-unsafe-swiftshader", "--disable-gpu-watchdog", "--disable-dev-shm-usage"),
    *("--no-first-run", "--disable-quic", "--disable-sync", "--disable-component-update", "--no-proxy-server"),
    *("--disable-background-networking", "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
)
# On Arm, llvmpipe's multisampled shaders reach a table by an offset of at most 4 GB. Chromium's memory is spread wider
# than that, so they crash now and then, by where they happen to be loaded. Pages that are not timed run this first.
WITHOUT_MULTISAMPLING = """{
  const gl = WebGL2RenderingContext.prototype, canvas = HTMLCanvasElement.prototype, { getContext } = canvas;
  gl.renderbufferStorageMultisample = function (target, _, ...rest) { this.renderbufferStorage(target, ...rest); };
  canvas.getContext = function (kind, asked) { return getContext.call(this, kind, { ...asked, antialias: false }); };
}"""
_WEBGPU_OPTIONS = "--enable-unsafe-webgpu", "--use-webgpu-adapter=swiftshader"
_BUILDS = {"": ".module", "/webgpu": ".webgpu", "/tsl": ".tsl"}
_TO_NODES = """
import { readFileSync } from 'node:fs';
const { toNodes } = await import(process.argv[1]);
console.log(toNodes(readFileSync(process.argv[2], 'utf8')));
"""


@dataclass(frozen=True)
class ThreeSetup(RenderSetup):
    """What only this engine's harness can do."""

    # The body of an async function of THREE, reader, lighting, renderer and url, which runs before the picture is
    # drawn. It may return another lighting to draw.
    script: str = ""
    # The canvas's sRGB colours, from 0 to 1, in place of the scene-linear light.
    shown: bool = False
    # The name of a plain glTF beside it. The outcome is then JSON: by camera, each one's processor seconds a frame.
    stock: str = ""


def reader_tarball() -> Path:
    """What `npm pack` makes of the checkout as it is now. It is unpacked beside itself, as `package`."""
    folder, sources = WORKSPACE / "three-reader", reader_sources("common", "three")

    def make() -> None:
        node_modules()
        copy = shutil.copytree(READERS, folder / "readers")
        run(shutil.which("npm") or "npm", "pack", "--pack-destination", folder, cwd=copy / "three")
        with tarfile.open(next(folder.glob("*.tgz"))) as archive:
            archive.extractall(folder, filter="data")

    return next(once(folder, [path.read_bytes() for path in sources], make).glob("*.tgz"))


def _run_page(
    page: str,
    count: int,
    texts: dict[str, str],
    folders: dict[str, Path],
    release: str,
    renderer: RendererKind,
    is_timed: bool = False,
) -> list[Outcome]:
    """Serves `texts` and `folders` by name, and waits for the page's module to post that many outcomes."""
    folders = folders | {"three": node_modules() / RELEASES[release], "page": YARDSTICK}
    folders["reader"] = reader_tarball().with_name("package")
    imports = {f"three{part}": f"/three/build/three{name}.js" for part, name in _BUILDS.items()}
    imports |= {"three/addons/": "/three/examples/jsm/"}
    texts = texts | {
        "index.html": f'<!doctype html><link rel="icon" href="data:,"><body data-renderer="{renderer}">'
        f"<script>{'' if is_timed else WITHOUT_MULTISAMPLING}</script>"
        f'<script type="importmap">{json.dumps({"imports": imports})}</script>'
        f'<script type="module" src="/page/{page}"></script>'
    }
    outcomes, lost = list[Outcome](), threading.Event()

    class Handler(BaseHTTPRequestHandler):
        def reply(self, status: int, content: bytes = b"") -> None:
            self.send_response(status)
            self.send_header("Content-Type", guess_type(self.path)[0] or "application/octet-stream")
            self.send_header("Content-Length", str(len(content)))
            self.end_headers()
            self.wfile.write(content)

        def do_GET(self) -> None:
            top, *rest = unquote(self.path).split("/")[1:]
            if top == "processor_s":
                self.reply(200, str(engine_processor_s()).encode())
            elif top in texts:
                self.reply(200, texts[top].encode())
            elif top in folders and ".." not in rest and (file := folders[top].joinpath(*rest)).is_file():
                self.reply(200, file.read_bytes())
            else:
                self.reply(404)

        def do_POST(self) -> None:
            body = self.rfile.read(int(self.headers["Content-Length"]))
            if self.path == "/lost":
                lost.set()
            elif not lost.is_set():
                outcomes.append(Outcome(body) if self.path == "/outcome" else Outcome(complaint=body.decode()))
            self.reply(200)

        def log_message(self, format: str, *args: Any) -> None:
            """Requests are not worth printing."""

    class Server(ThreadingHTTPServer):
        # The browser opens more connections at once than the default of five.
        request_queue_size = 64

    with Server(("127.0.0.1", 0), Handler) as server, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        command = [*chromium_command(), *CHROMIUM_GPU_OPTIONS, *_WEBGPU_OPTIONS * (renderer == "webgpu")]
        command += [f"--user-data-dir={home}", f"http://127.0.0.1:{server.server_port}/index.html"]
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            printed = run_engine(command, home, lambda: len(outcomes) == count or lost.is_set(), optimised=is_timed)
        finally:
            server.shutdown()
    if len(outcomes) < count:
        raise EngineError(f"Chromium drew {len(outcomes)} of {count} pictures.\n{printed}")
    return outcomes


def draw_in_three(
    shots: Sequence[RenderSetup], width: int, height: int, release: str = "newest", renderer: RendererKind = "webgl"
) -> list[Outcome]:
    folders = {str(number): shot.path.parent for number, shot in enumerate(shots)}
    texts = {"job.json": job_json(shots, width, height)}
    is_race = any(isinstance(shot, ThreeSetup) and shot.stock for shot in shots)
    return _run_page("three_picture.js", len(shots), texts, folders, release, renderer, is_timed=is_race)


def race_in_three(path: Path, stock: Path, width: int, height: int) -> dict[str, list[float]]:
    """By camera, the processor seconds of a frame of the export, and of Blender's own, which stands beside it."""
    return dict(json.loads(draw_in_three([ThreeSetup(path, stock=stock.name)], width, height)[0].pixels))


def check_in_three(vectors: dict[str, Any], release: str = "newest", renderer: RendererKind = "webgl") -> Outcome:
    """Runs vectors.py's cases through readers/common, as GLSL or as the nodes that the package's build makes of it."""
    common = sorted(reader_sources("common"), key=lambda path: path.stem != "math")
    paths = [
        *(path for path in common if path.suffix == ".glsl" and path.stem != "ambient"),
        CHECKOUT / "tests/engines/checks.glsl",
    ]
    glsl = "\n".join(path.read_text("utf-8") for path in paths)
    with tempfile.TemporaryDirectory() as folder:
        (source := Path(folder, "checks.glsl")).write_text(glsl, "utf-8")
        nodes = run_javascript(_TO_NODES, (READERS / "three/build/to-nodes.js").as_uri(), source)
    texts = {"job.json": json.dumps(vectors | {"glsl": glsl}), "checks.js": nodes}
    return _run_page("three_vectors.js", 1, texts, {}, release, renderer)[0]
