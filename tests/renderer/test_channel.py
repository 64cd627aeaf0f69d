"""The memory that Blender and the renderer share."""

import tempfile

import numpy as np
import pytest

from footcandle.renderer.protocol.channel import STATUS_BYTES, Channel


@pytest.fixture
def ends():
    with tempfile.TemporaryFile(buffering=0) as file:
        file.write(bytes(STATUS_BYTES))
        yield Channel(file), Channel(file)


@pytest.mark.parametrize("drawn", ["elsewhere", "in place", "in place, and then flipped"])
def test_pictures_of_changing_sizes_arrive_with_their_messages(ends, drawn):
    (renderer, blender), rng = ends, np.random.default_rng(0)
    for shape in ((2, 3, 4), (70, 50, 4), (1, 1, 4), (90, 80, 4)):
        blender.write(request := rng.bytes(500))
        assert (renderer.read(bytes), renderer.read_picture(shared=False)) == (request, None)
        picture = np.empty(shape, np.float32) if drawn == "elsewhere" else renderer.shared_picture(shape)
        picture[:] = rng.random(shape)
        picture = picture[::-1] if "flipped" in drawn else picture
        sent = picture.copy()
        renderer.write(b"reply", picture)
        assert blender.read(bytes) == b"reply"
        copied, shared = blender.read_picture(shared=False), blender.read_picture(shared=True)
        assert np.array_equal(shared, sent)
        renderer.shared_picture(shape)[:] = 2
        assert (np.array_equal(copied, sent), shared.min()) == (True, 2)
