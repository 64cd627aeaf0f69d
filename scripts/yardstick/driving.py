"""For scripts that drive a Blender window. Each is a generator, and Blender runs its event loop at every `yield`."""

import os
import struct
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np

from bl_ext.user_default.footcandle.addon.engine.viewport import session as viewport_session

PACKAGE = "bl_ext.user_default.footcandle"
Steps = Iterator[None]


def arguments() -> list[str]:
    return sys.argv[sys.argv.index("--") + 1 :]


def drive(steps: Steps) -> None:
    """Blender exits when they end, with 1 if they fail."""

    def tick() -> float:
        try:
            next(steps)
            return 0.001
        except StopIteration:
            code = 0
        except BaseException:
            traceback.print_exc()
            code = 1
        sys.stdout.flush()
        os._exit(code)

    bpy.context.preferences.view.smooth_view = 0
    bpy.context.preferences.filepaths.use_load_ui = False
    # After two minutes it would stall a race, and leave a file behind.
    bpy.context.preferences.filepaths.use_auto_save_temporary_files = False
    bpy.app.timers.register(tick, first_interval=0.1, persistent=True)


def window() -> Any:
    return bpy.context.window_manager.windows[0]


def area(kind: str = "VIEW_3D") -> Any:
    return max((area for area in window().screen.areas if area.type == kind), key=lambda area: area.width * area.height)


def region(kind: str = "WINDOW", owner: Any = None) -> Any:
    return [region for region in (owner or area()).regions if region.type == kind][-1]


def inside(owner: Any = None) -> Any:
    """The context for an operator."""
    return bpy.context.temp_override(window=window(), area=owner or area(), region=region(owner=owner))


def until(done: Callable[[], Any], limit_s: float = 200) -> Steps:
    deadline_s = time.monotonic() + limit_s
    while not done():
        if time.monotonic() > deadline_s:
            raise TimeoutError
        yield


def turns(count: int = 3) -> Steps:
    for _ in range(count):
        yield


def sessions() -> list[Any]:
    return list(viewport_session.sessions.values())


def settle() -> Steps:
    """Until the viewports show their last picture."""
    yield from turns()
    yield from until(lambda: sessions() and not any(session.busy or session.live.edits for session in sessions()))
    if errors := [error for session in sessions() if (error := session.error or session.indirect.error)]:
        raise RuntimeError(errors)
    yield from turns()


def fill_window() -> Steps:
    """Leaves only the 3D viewport."""
    with inside():
        bpy.ops.screen.screen_full_area(use_hide_panels=True)
    yield from turns()
    yield from clear_view()


def clear_view() -> Steps:
    """Leaves nothing over the viewport's picture."""
    space = area().spaces.active
    space.show_region_tool_header = False
    space.show_gizmo = space.overlay.show_overlays = space.show_region_header = space.show_region_toolbar = False
    yield from turns()


def screen(part: Any = None) -> np.ndarray:
    """The 8-bit RGB of the screen, or of an area or a region, top row first."""
    content = Path(os.environ["FOOTCANDLE_SCREEN"]).read_bytes()
    width, height = struct.unpack(">2I", content[16:24])
    pixels = np.frombuffer(content[-4 * width * height :], np.uint8).reshape(height, width, 4)[..., 2::-1]
    if part is None:
        return pixels
    bottom = window().height - part.y
    return pixels[bottom - part.height : bottom, part.x : part.x + part.width]


def resident_mb(pid: int) -> float:
    return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * os.sysconf("SC_PAGE_SIZE") / 2**20
