"""Long passes are cut by their measured time, and give the same pixels however they are cut."""

import types

import numpy as np
import pytest
from msgspec.structs import replace

from footcandle.renderer.gpu import slicing
from footcandle.renderer.gpu.device import shared_device
from footcandle.renderer.scene.cameras import Aperture, Film
from footcandle.renderer.scene.lights import Area, Sun
from footcandle.renderer.scene.settings import Settings
from support.scenes import CUBE, add, camera, floor, lamp, session_for

WORK = slicing.Work("test", 1e6)


@pytest.mark.parametrize("units_per_s", [1e5, 1e6, 2e7, 1e10])
def test_strips_come_to_take_a_slice_of_time_on_any_gpu(monkeypatch, units_per_s):
    now_s = 0.0
    monkeypatch.setattr(slicing, "time", types.SimpleNamespace(perf_counter=lambda: now_s))
    strips = []
    for strip in slicing.Slicer(shared_device().gl).strips(WORK, (3, 5, 100, 1_000_000)):
        now_s += strip[2] * strip[3] / units_per_s
        strips.append(strip)
    lefts, bottoms, widths, heights = np.array(strips).T
    assert ({*lefts}, {*widths}, bottoms[0], heights.sum()) == ({3}, {100}, 5, 1_000_000)
    assert np.array_equal(np.diff(bottoms), heights[:-1])
    assert 100 * heights[-2] == pytest.approx(min(units_per_s * slicing.SLICE_S, 3e6), rel=0.05)


def test_a_picture_does_not_depend_on_its_slices(monkeypatch):
    scene = add(floor(), "box", CUBE, (0, 0.5, 0), 0.5)
    scene.lights = {"sun": lamp(Sun(0.02), (2, 5, 1)), "panel": lamp(Area((1, 1)), (0, 3, 2), 2000)}
    view = replace(camera((0, 2, 4)), film=Film(aperture=Aperture(radius_m=0.05, focus_m=3)))
    settings = Settings(quality="balanced", size_px=(40, 70), world_color=(1, 1, 1), fog_density_per_m=0.05)
    device, pictures, calls = shared_device(), [], []
    for slice_s in (1e-9, 1e9):
        monkeypatch.setattr(device, "slicer", slicing.Slicer(device.gl))
        device.slicer.slice_s, stats = slice_s, device.start_stats(timed=False)
        pictures.append(session_for(scene).picture(view, settings))
        calls.append(stats.draw_calls)
    assert calls[0] > calls[1]
    assert np.array_equal(*pictures)
