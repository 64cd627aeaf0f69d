"""Prints what a job would cost on a GPU that took no time. Run it with a Python that has Footcandle installed.

    python host_time.py frames|picture|bake SCENE.glb [SETTING...]

The job is done once while all that it reads from the GPU is recorded, and again with every draw skipped and those
readings replayed. What is left is the host's own processor time, less the reading of pictures. A stall is a wait for
the GPU, or a reading, that follows a draw.
"""

import collections
import json
import math
import os
import statistics
import sys
import time
from collections.abc import Callable, Iterator
from typing import Any

os.environ |= {"OPENBLAS_NUM_THREADS": "1", "FOOTCANDLE_CACHE_MB": "0", "FOOTCANDLE_CACHE": os.devnull}

import moderngl
import numpy as np
from msgspec.structs import replace

import footcandle
from footcandle.renderer.passes.film import Film

FRAMES, WARM_UP_FRAMES, STEP_M, TURN_RAD = 26, 2, 0.05, 0.01
_DRAWS = {
    moderngl.VertexArray: ("render", "render_indirect"),
    moderngl.Framebuffer: ("clear",),
    moderngl.Texture: ("build_mipmaps",),
}


class Tape:
    def __init__(self) -> None:
        self.recording, self.stalls = True, 0
        self._readings: collections.deque[bytes] = collections.deque()
        self._drawn = self._in_film = False
        for kind, names in _DRAWS.items():
            for name in names:
                self._wrap(kind, name, self._draw)
        for readable in (moderngl.Texture, moderngl.Framebuffer, moderngl.Buffer):
            self._wrap(readable, "read", self._read)
            self._wrap(readable, "read_into", self._read_into)
        self._wrap(moderngl.Context, "finish", self._wait)
        self._wrap(Film, "mean", self._develop)

    @staticmethod
    def _wrap(kind: type, name: str, wrapper: Callable[..., Any]) -> None:
        real = getattr(kind, name)
        setattr(kind, name, lambda *arguments, **options: wrapper(lambda: real(*arguments, **options), *arguments))

    def _draw(self, real: Callable[[], None], *_: Any) -> None:
        self._drawn = True
        if self.recording:
            real()

    def _wait(self, real: Callable[[], Any], *_: Any) -> Any:
        self.stalls, self._drawn = self.stalls + self._drawn, False
        return real() if self.recording else None

    def _read(self, real: Callable[[], bytes], *_: Any) -> bytes:
        content = self._wait(real)
        if not self.recording:
            return self._readings.popleft()
        self._readings.append(content)
        return content

    def _read_into(self, real: Callable[[], None], _: Any, target: Any, *__: Any) -> None:
        self._wait(real)
        if self._in_film:
            return
        if self.recording:
            self._readings.append(bytes(target))
        else:
            memoryview(target).cast("B")[:] = self._readings.popleft()

    def _develop(self, real: Callable[[], np.ndarray], *_: Any) -> np.ndarray:
        # A bake goes on to use its probes' pictures.
        self._in_film = JOB != "bake"
        pixels, self._in_film = real(), False
        return pixels


def frames() -> Iterator[None]:
    """Real-time 1080p frames from a camera that steps forward and turns."""
    stage = footcandle.load(SCENE, "size_px=1920,1080", "quality=fast", "indirect=baked", *SETTINGS)
    camera, sin, cos = stage.camera(), math.sin(TURN_RAD), math.cos(TURN_RAD)
    for number in range(FRAMES):
        pose = camera.pose.copy()
        pose[:3, 3] -= pose[:3, 2] * STEP_M
        pose[:3, :3] = np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]]) @ pose[:3, :3]
        if number >= WARM_UP_FRAMES:
            yield
        stage.render(camera := replace(camera, pose=pose))
    yield


def picture() -> Iterator[None]:
    stage = footcandle.load(SCENE, "size_px=960,540", "quality=high", "indirect=auto", *SETTINGS)
    yield
    stage.render()
    yield


def bake() -> Iterator[None]:
    stage = footcandle.load(SCENE, "indirect=auto", *SETTINGS)
    yield
    stage.bake()
    yield


JOB, SCENE, *SETTINGS = sys.argv[1:]
tape = Tape()
for tape.recording in (True, False):
    marks = [
        (1000 * time.process_time(), tape.stalls) for _ in {"frames": frames, "picture": picture, "bake": bake}[JOB]()
    ]
times_ms, stalls = np.diff(marks, axis=0).T.tolist()
summaries = {"median": statistics.median, "mean": statistics.mean, "most": max}
print(
    json.dumps(
        {name: {"host_ms": round(of(times_ms), 1), "stalls": round(of(stalls), 2)} for name, of in summaries.items()}
    )
)
