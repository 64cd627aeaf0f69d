"""Runs a script in a Blender window on a screen of its own, whose pixels the script can read."""

import os
import subprocess
import tempfile
from collections.abc import Sequence
from pathlib import Path

from .blenders import Blender
from .packaging import profile_environment
from .system import CACHE, CHECKOUT


def run_in_window(
    blender: Blender,
    script: Path,
    arguments: Sequence[object] = (),
    size_px: tuple[int, int] = (640, 480),
    limit_s: float = 600,
) -> subprocess.CompletedProcess[str]:
    """The script drives Blender with `yardstick.driving`. Its temporary files go to a folder of their own."""
    width, height = size_px
    (CACHE / "shaders").mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as screen, tempfile.TemporaryDirectory() as temporary:
        reading, writing = os.pipe()
        # Blender's own screenshots are black under Xvfb, so the screen is kept in a file.
        options = ["-displayfd", str(writing), "-screen", "0", f"{width}x{height}x24", "-fbdir", screen]
        command = [*blender.prefix, "Xvfb", *options, "-nolisten", "tcp"]
        with subprocess.Popen(command, pass_fds=[writing], stderr=subprocess.DEVNULL) as server:
            try:
                os.close(writing)
                with os.fdopen(reading) as announced:
                    display = announced.readline().strip()
                variables = {"DISPLAY": f":{display}", "WAYLAND_DISPLAY": "", "TMPDIR": temporary}
                variables["FOOTCANDLE_SCREEN"] = str(Path(screen, "Xvfb_screen0"))
                # Two releases of Mesa that share a shader cache resize its index under each other, and crash.
                variables["MESA_SHADER_CACHE_DIR"] = str(CACHE / "shaders" / blender.key)
                setup = f"import sys, bpy; sys.path.append({str(CHECKOUT / 'scripts')!r}); "
                setup += "bpy.context.preferences.view.show_splash = False"
                window = ["-noaudio", "--enable-event-simulate", "-p", "0", "0", str(width), str(height)]
                scripts = ["--python-exit-code", "1", "--python-expr", setup, "-P", str(script)]
                return subprocess.run(
                    [*blender.command, *window, *scripts, "--", *map(str, arguments)],
                    env=profile_environment(blender) | variables,
                    stdout=subprocess.PIPE,
                    stderr=subprocess.STDOUT,
                    text=True,
                    timeout=limit_s,
                )
            finally:
                server.terminate()
