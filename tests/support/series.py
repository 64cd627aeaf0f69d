"""Marks for the tests that run inside Blender."""

import bpy
import pytest

# For slow tests of the renderer's light, where other tests cover how each Blender's scene is read.
in_one_series = pytest.mark.skipif(bpy.app.version < (5, 0), reason="The renderer is the same in both series")
