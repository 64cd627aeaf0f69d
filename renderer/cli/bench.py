"""Times frames from a moving camera."""

import statistics
import time
from collections.abc import Iterator
from typing import Any

import numpy as np
from msgspec.structs import replace

from ..core.errors import FootcandleError
from ..formats.render_setup import RenderSetup
from ..gpu.readback import PendingPicture
from ..scene.cameras import Camera
from ..scene.scene import Changes, Scene
from ..scene.settings import sample_count
from ..scene.stats import Stats
from ..session.session import Session

WARM_UP_FRAMES, TIMED_FRAMES = 8, 16
_STEP_M, _TURN_RAD = 0.05, 0.01
_SWAY_M = 0.25


def fly_through(setup: RenderSetup, moved_node: str | None) -> Iterator[tuple[Changes, Camera]]:
    """Each frame's changes and camera. The camera steps forward and turns about +Y; the node sways along X."""
    scene, pose = setup.scene, setup.camera.pose
    instances = {key: instance for key, instance in scene.instances.items() if moved_node in instance.lineage}
    lights = {key: light for key, light in scene.lights.items() if moved_node in light.lineage}
    if moved_node is not None and not instances and not lights:
        raise FootcandleError(f"There is no object or lamp named '{moved_node}'. Give --move the name of a node.")
    sin, cos = np.sin(_TURN_RAD), np.cos(_TURN_RAD)
    for frame in range(WARM_UP_FRAMES + TIMED_FRAMES):
        pose = pose.copy()
        pose[:3, 3] -= pose[:3, 2] * _STEP_M
        pose[:3, :3] = np.array([[cos, 0, sin], [0, 1, 0], [-sin, 0, cos]]) @ pose[:3, :3]
        shift = np.eye(4)
        shift[0, 3] = _SWAY_M * np.sin(frame * _STEP_M / _SWAY_M)
        moved = Scene(
            instances={key: replace(item, matrices=shift @ item.matrices) for key, item in instances.items()},
            lights={key: replace(light, pose=shift @ light.pose) for key, light in lights.items()},
        )
        yield Changes(moved if frame else scene), replace(setup.camera, pose=pose)


def run_bench(
    setup: RenderSetup, moved_node: str | None, timed_passes: bool
) -> tuple[dict[str, Any], np.ndarray, Stats]:
    """The figures, the last frame, and the stats of the median one. The first includes uploading and baking."""
    session = Session()
    renderer = session.renderer
    times_s: list[float] = []
    stats = []
    waiting: PendingPicture | None = None
    for changes, camera in fly_through(setup, moved_node):
        stats.append(renderer.device.start_stats(timed_passes))
        start_s = time.perf_counter()
        session.update(changes)
        if not times_s:
            # As in an animation, the bake of the first frame serves the rest.
            session.update(Changes(session.completed(setup.settings)))
        started = session.start_picture(camera, setup.settings, follows=True)
        # Each step starts a frame and takes the one before. The first has none before it, and is timed whole.
        (waiting or started)()
        waiting = started
        times_s.append(time.perf_counter() - start_s)
    figures = {
        "first_s": times_s[0],
        "median_s": statistics.median(times_s[WARM_UP_FRAMES:]),
        "frames_s": times_s[WARM_UP_FRAMES:],
        "size_px": setup.settings.size_px,
        "samples": sample_count(setup.settings),
        "lights": len(setup.scene.lights),
        "device": renderer.device.name,
    }
    return figures, started(), stats[times_s.index(statistics.median_high(times_s[WARM_UP_FRAMES:]))]
