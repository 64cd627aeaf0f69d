"""Files that are not part of the project, found through environment variables."""

import os
from pathlib import Path

import pytest

# For slow tests of the renderer, which does not care what Blender it serves.
in_one_blender = pytest.mark.parametrize("blender", [5], indirect=True, ids=["blender5"])


def outside_files(variable, pattern):
    """Parameters for a test: the matching files, or one skip that says why there are none."""
    folder = os.environ.get(variable)
    files = sorted(Path(folder).glob(pattern)) if folder else []
    absent = pytest.param(None, marks=pytest.mark.skip(reason=f"${variable} does not name a folder with {pattern}"))
    return [pytest.param(path, id=path.relative_to(folder).as_posix()) for path in files] or [absent]


def samples(pattern):
    return outside_files("FOOTCANDLE_SAMPLES", pattern)
