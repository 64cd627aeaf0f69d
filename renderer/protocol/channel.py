"""The memory that Blender and the renderer share: a status block, then one message at a time, after its picture.

It is a nameless temporary file that the renderer inherits, so nothing stays on disk however either side ends.
Blender announces a request with one byte on the renderer's input pipe, a write that can never block, and watches the
status block for the reply. So it needs neither a thread nor a non-blocking pipe, which Python 3.11 lacks on Windows.
"""

import ctypes
import math
import mmap
import os
from collections.abc import Callable
from typing import IO, TypeVar

import numpy as np

Message = TypeVar("Message")


class Status(ctypes.Structure):
    _fields_ = [
        ("message_bytes", ctypes.c_uint64),
        ("picture_shape", ctypes.c_uint64 * 3),
        ("replies", ctypes.c_uint64),
        ("pid", ctypes.c_uint64),
        ("progress", ctypes.c_double),
        ("cancel", ctypes.c_bool),
    ]


STATUS_BYTES = ctypes.sizeof(Status)
# On Linux: the number of a pipe that nothing is written to, and that closes when Blender ends.
LIFELINE_VARIABLE = "FOOTCANDLE_LIFELINE"


class Channel:
    def __init__(self, file: IO[bytes]) -> None:
        """`file` already holds a status block. It has no buffer, which would keep what a full disk refused."""
        self._file = file
        self.status = Status.from_buffer(mmap.mmap(file.fileno(), STATUS_BYTES))
        self._shared = np.zeros(0, np.float32)

    def shared_picture(self, shape: tuple[int, ...]) -> np.ndarray:
        """The very memory that a picture of floats travels in. The next message overwrites it."""
        if (count := math.prod(shape)) > len(self._shared):
            end = STATUS_BYTES + 4 * count
            self._write(bytes(max(end - self._file.seek(0, os.SEEK_END), 0)))
            self._shared = np.frombuffer(mmap.mmap(self._file.fileno(), end), np.float32, offset=STATUS_BYTES)
        return self._shared[:count].reshape(shape)

    def write(self, message: bytes, picture: np.ndarray | None = None) -> None:
        picture = np.zeros((0, 0, 0), np.float32) if picture is None else picture
        in_place = picture.flags.c_contiguous and picture.ctypes.data == self._shared.ctypes.data
        self._file.seek(STATUS_BYTES + picture.nbytes * in_place)
        if not in_place:
            self._write(np.ascontiguousarray(picture, np.float32).reshape(-1).view(np.uint8).data)
        self._write(message)
        self.status.message_bytes, self.status.picture_shape[:] = len(message), picture.shape

    def read(self, decode: Callable[[memoryview], Message]) -> Message:
        start = STATUS_BYTES + 4 * math.prod(self.status.picture_shape)
        with (
            mmap.mmap(self._file.fileno(), start + self.status.message_bytes) as mapped,
            memoryview(mapped)[start:] as message,
        ):
            return decode(message)

    def read_picture(self, shared: bool) -> np.ndarray | None:
        """The last message's, if it has one. One that is `shared` is not copied."""
        if not all(shape := tuple(self.status.picture_shape)):
            return None
        if shared:
            return self.shared_picture(shape)
        with mmap.mmap(self._file.fileno(), STATUS_BYTES + 4 * math.prod(shape)) as mapped:
            return np.frombuffer(mapped, np.float32, offset=STATUS_BYTES).reshape(shape).copy()

    def _write(self, content: bytes | memoryview) -> None:
        # On a full disk a write raises an error, where a store into a map of what is not yet there kills the process.
        rest = memoryview(content)
        while rest:
            rest = rest[self._file.write(rest) :]
