"""Writing files whole or not at all."""

import contextlib
import os
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ..errors import FootcandleError


@contextlib.contextmanager
def staged(destination: Path) -> Iterator[Path]:
    """Yields a stand-in for `destination` in an empty folder.

    If the block succeeds, all that it wrote in that folder moves beside `destination`, which itself arrives last.
    """
    folder = destination.parent
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".footcandle-", dir=folder) as stage:
            stand_in = Path(stage, destination.name)
            yield stand_in
            written = sorted((path for path in Path(stage).rglob("*") if path.is_file()), key=stand_in.__eq__)
            moves = {path: folder / path.relative_to(stage) for path in written}
            # All that can fail comes before the first move.
            for path, target in moves.items():
                target.parent.mkdir(parents=True, exist_ok=True)
                if target.is_dir():
                    raise IsADirectoryError(0, f"{target.name} is a folder")
                with path.open("r+b") as file:
                    os.fsync(file.fileno())
            for path, target in moves.items():
                path.replace(target)
    except OSError as error:
        raise FootcandleError(
            f"{destination}: cannot be written ({error.strerror or error}). Choose another place or make room."
        ) from error
