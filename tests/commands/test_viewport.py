"""The viewport and the panels, in a real window. Starting one is slow, so tests/in_window has one long session."""

import sys

import pytest

from devtools.blender_tests import real_blender
from devtools.system import CHECKOUT, SetupError
from devtools.window import run_in_window


@pytest.mark.skipif(sys.platform != "linux", reason="Needs Xvfb")
def test_a_lighting_session_in_a_window(tmp_path):
    try:
        blender = real_blender(5)
    except SetupError as error:
        pytest.skip(f"BLENDER 5.X COULD NOT BE INSTALLED: {error}")
    result = run_in_window(blender, CHECKOUT / "tests/in_window/session.py", [tmp_path])
    assert result.returncode == 0, result.stdout
    assert "Traceback" not in result.stdout
