"""Reads pictures through pixel buffers, so that the host goes on to the next frame while the GPU finishes this one."""

from collections.abc import Callable, Iterable, Iterator

import moderngl
import numpy as np

# Waits for the GPU, and gives the pixels.
PendingPicture = Callable[[], np.ndarray]


class PixelBuffers:
    def __init__(self, gl: moderngl.Context) -> None:
        self._gl = gl
        self._spare: moderngl.Buffer | None = None

    def start_reading(self, picture: moderngl.Framebuffer, pixels: np.ndarray) -> Callable[[], None]:
        """The picture may be drawn over at once. Call the result, once, to fill `pixels`."""
        buffer, self._spare = self._spare, None
        if buffer is None or buffer.size != pixels.nbytes:
            buffer = self._gl.buffer(reserve=pixels.nbytes, dynamic=True)
        picture.read_into(buffer, (0, 0, *picture.size), components=4, dtype="f4")

        def finish() -> None:
            buffer.read_into(pixels)
            self._spare = buffer

        return finish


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
