"""Reads pictures back: at once, or through pixel buffers, so that the host can start on the next meanwhile."""

import functools
from collections.abc import Callable, Iterable, Iterator

import moderngl
import numpy as np

from .device import Device, texture_of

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
    """One picture on its way through a pixel buffer. `spares` are the buffers that earlier ones have finished with.

    Some drivers wait for the picture even to copy it there. So the copy is put off until the next frame has handed over
    its geometry and needs the film.
    """

    def __init__(self, device: Device, spares: list[moderngl.Buffer]) -> None:
        self._device, self._spares = device, spares
        self._buffer: moderngl.Buffer | None = None
        self._sent = False

    def start(self, picture: moderngl.Framebuffer) -> np.ndarray:
        """The array is filled by `finish`."""
        self._pixels = _new_memory((picture.height, picture.width, 4))
        size_bytes = self._pixels.nbytes
        self._spares[:] = [spare for spare in self._spares if spare.size == size_bytes]
        self._buffer = self._spares.pop() if self._spares else self._device.gl.buffer(reserve=size_bytes, dynamic=True)
        self._device.unsent_pictures.append(functools.partial(self._send, picture, self._buffer))
        return self._pixels

    def _send(self, picture: moderngl.Framebuffer, buffer: moderngl.Buffer) -> None:
        picture.read_into(buffer, (0, 0, *picture.size), components=4, dtype="f4")
        self._sent = True

    def finish(self) -> None:
        if not self._buffer:
            return
        if not self._sent:
            self._device.send_pictures()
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
