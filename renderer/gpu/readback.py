"""Reads pictures back: at once, or through pixel buffers, so that the host can start on the next meanwhile."""

from collections.abc import Callable, Iterable, Iterator

import moderngl
import numpy as np

from .device import texture_of

# Gives float RGBA, bottom row first.
PictureReader = Callable[[moderngl.Framebuffer], np.ndarray]
# Waits for the GPU, and gives the pixels.
PendingPicture = Callable[[], np.ndarray]


def _new_memory(shape: tuple[int, ...]) -> np.ndarray:
    return np.empty(shape, np.float32)


def read_now(
    picture: moderngl.Framebuffer, memory: Callable[[tuple[int, ...]], np.ndarray] = _new_memory
) -> np.ndarray:
    pixels = memory((picture.height, picture.width, 4))
    texture_of(picture).read_into(pixels)
    return pixels


class LateReading:
    """One picture on its way through a pixel buffer. `spares` are the buffers that earlier ones have finished with."""

    def __init__(self, gl: moderngl.Context, spares: list[moderngl.Buffer]) -> None:
        self._gl, self._spares = gl, spares
        self._buffer: moderngl.Buffer | None = None

    def start(self, picture: moderngl.Framebuffer) -> np.ndarray:
        """The picture may be drawn over at once. The array is filled by `finish`."""
        self._pixels = _new_memory((picture.height, picture.width, 4))
        self._spares[:] = [spare for spare in self._spares if spare.size == self._pixels.nbytes]
        self._buffer = (
            self._spares.pop() if self._spares else self._gl.buffer(reserve=self._pixels.nbytes, dynamic=True)
        )
        picture.read_into(self._buffer, (0, 0, *picture.size), components=4, dtype="f4")
        return self._pixels

    def finish(self) -> None:
        if self._buffer:
            self._buffer.read_into(self._pixels)
            self._spares.append(self._buffer)
            self._buffer = None


def one_behind(pictures: Iterable[PendingPicture]) -> Iterator[np.ndarray]:
    """Waits for each only once the next has been started, or has failed to start."""
    started = iter(pictures)
    waiting = next(started, None)
    while waiting:
        try:
            following = next(started, None)
        except Exception:
            yield waiting()
            raise
        yield waiting()
        waiting = following
