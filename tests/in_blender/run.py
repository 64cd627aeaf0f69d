"""Runs the tests in this folder, as a script for Blender or for a Python that has the bpy wheel."""

import os
import subprocess
import sys
from pathlib import Path

import bpy

finder = [os.environ["FOOTCANDLE_TEST_PYTHON"], "-c", "import sysconfig; print(sysconfig.get_path('purelib'))"]
sys.path.append(subprocess.check_output(finder, text=True).strip())
bpy.ops.preferences.addon_enable(module="bl_ext.user_default.footcandle")

import pytest  # noqa: E402

code = pytest.main([str(Path(__file__).parent), *sys.argv[sys.argv.index("--") + 1 :]])
sys.stdout.flush()
# The bpy wheel can crash while the interpreter shuts down, which would hide the result.
os._exit(code)
