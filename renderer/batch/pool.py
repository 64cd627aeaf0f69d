"""Shares a batch's files among several workers on this machine.

Much of a thumbnail's time goes to Python and to Blender, on one core, so several at once finish sooner. A file's tasks
stay with one worker, which opens it once.
"""

import argparse
import collections
import math
import os
import time
from collections.abc import Iterator, Sequence

from .jobs import Reply, Task
from .workers import POLL_S, Local, Programs, file_of

# Each worker holds a scene and a picture's targets, so more than one is the default only where both are small.
_MAX_THUMBNAIL_PIXELS, _MAX_SMALL_FILE_BYTES = 512 * 512, 16 * 2**20
# A worker takes a few thumbnails' time to start.
_MIN_FILES_A_WORKER, _MAX_DEFAULT_WORKERS = 8, 4


def _is_small(paths: Sequence[str]) -> bool:
    return sum(map(os.path.getsize, filter(os.path.isfile, paths))) <= _MAX_SMALL_FILE_BYTES


def default_workers(files: Sequence[Sequence[str]], size_px: str | None, timeout_s: float | None) -> int:
    """Each file is given with those that it links. A time limit would be reached sooner on a shared GPU."""
    is_thumbnail = size_px and math.prod(map(int, size_px.split(","))) <= _MAX_THUMBNAIL_PIXELS
    if timeout_s or not is_thumbnail or not all(map(_is_small, files)):
        return 1
    return max(min(len(files) // _MIN_FILES_A_WORKER, os.cpu_count() or 1, _MAX_DEFAULT_WORKERS), 1)


class Pool:
    def __init__(self, programs: Programs, arguments: argparse.Namespace) -> None:
        self._programs, self._arguments = programs, arguments
        self._workers: list[Local] = []
        self._links: dict[str, list[str]] = {}

    def run(self, tasks: Sequence[Task]) -> Iterator[tuple[int, Reply]]:
        numbers = collections.defaultdict[str, list[int]](list)
        for number, task in enumerate(tasks):
            numbers[file_of(task)].append(number)
        given, waiting = self._arguments, iter(numbers.values())
        files = [[file, *self._links.get(file, ())] for file in numbers]
        count = min(given.jobs or default_workers(files, given.size_px, given.timeout_s), len(numbers))
        self._workers += [Local(self._programs) for _ in range(count - len(self._workers))]

        def work(worker: Local) -> Iterator[tuple[int, Reply] | None]:
            for own in waiting:
                for number in own:
                    reply = yield from worker.asking(tasks[number])
                    if reply.facts:
                        self._links[file_of(tasks[number])] = reply.facts.links
                    yield number, reply

        running = [work(worker) for worker in self._workers[:count]]
        while running:
            for steps in list(running):
                for answer in steps:
                    if answer is None:
                        break
                    yield answer
                else:
                    running.remove(steps)
            time.sleep(POLL_S)

    def close(self) -> None:
        while self._workers:
            self._workers.pop().close()
