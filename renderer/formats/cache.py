"""A folder of results that took long to make and can be made again. The least recently used go first."""

import contextlib
import os
import sys
from pathlib import Path

from ..errors import FootcandleError
from .files import staged

DEFAULT_LIMIT_MB = 1024
_SUFFIX = ".bake"


def cache_folder() -> Path:
    if chosen := os.environ.get("FOOTCANDLE_CACHE"):
        return Path(chosen)
    usual = {"win32": "AppData/Local", "darwin": "Library/Caches"}.get(sys.platform, ".cache")
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / usual, "footcandle")


def cached_files() -> list[Path]:
    """Only ours, whatever else the folder holds."""
    return list(cache_folder().glob(f"*{_SUFFIX}"))


def read_cached(key: str) -> bytes | None:
    with contextlib.suppress(OSError):
        content = (path := cache_folder() / f"{key}{_SUFFIX}").read_bytes()
        os.utime(path)
        return content
    return None


def write_cached(key: str, content: bytes) -> None:
    """A cache that cannot be written only costs time."""
    with contextlib.suppress(FootcandleError, OSError, ValueError):
        room = float(os.environ.get("FOOTCANDLE_CACHE_MB", DEFAULT_LIMIT_MB)) * 2**20
        if len(content) > room:
            return
        with staged(cache_folder() / f"{key}{_SUFFIX}") as stand_in:
            stand_in.write_bytes(content)
        for status, path in sorted(
            ((path.stat(), path) for path in cached_files()), key=lambda item: -item[0].st_mtime
        ):
            if (room := room - status.st_size) < 0:
                path.unlink()
