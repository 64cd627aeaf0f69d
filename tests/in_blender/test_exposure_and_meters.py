import json
import os
import subprocess

import bpy
import numpy as np
import pytest

from support.stage import assign, matt


@pytest.fixture
def sunlit(stage):
    stage.shape("plane", matt((0.5, 0.5, 0.5)), size=100)
    assign(stage.lamp("SUN", angle=0).data.footcandle, unit="LUX", intensity=20_000)
    stage.scene.view_settings.view_transform = "Standard"
    return stage


def test_sunny_sixteen_drives_blenders_exposure(stage):
    group = assign(stage.scene.footcandle, iso=100, f_number=16, shutter_per_s=128)
    assert (group.ev100, group.iso, stage.scene.view_settings.exposure) == pytest.approx(
        (15, 100, 9.153 - 15), abs=1e-3
    )
    stage.scene.view_settings.exposure += 1
    assert (group.ev100, group.iso, group.f_number) == pytest.approx((14, 200, 16), abs=1e-2)


def test_meter_button_makes_the_view_middle_grey(sunlit):
    bpy.ops.footcandle.meter_exposure()
    for picture in (sunlit.render(suffix=".png"), sunlit.exported(suffix=".png")):
        assert picture[..., :3].mean() * 255 == pytest.approx(118, abs=1.5)


@pytest.mark.skipif(bpy.app.version < (4, 3), reason="Blender has white balance from 4.3")
@pytest.mark.parametrize(("kelvin", "tint"), [(2700, 0), (4500, 40), (12000, -20)])
def test_white_balance_travels(sunlit, kelvin, tint):
    sunlit.scene.footcandle.ev100 = 13
    assign(
        sunlit.scene.view_settings, use_white_balance=True, white_balance_temperature=kelvin, white_balance_tint=tint
    )
    ours, blenders = (
        picture.mean(axis=(0, 1)) * 255 for picture in (sunlit.exported(suffix=".png"), sunlit.render(suffix=".png"))
    )
    assert ours == pytest.approx(blenders, abs=1.5)


def test_false_colour_in_f12_is_that_of_the_command_line_at_any_exposure(sunlit):
    assign(sunlit.scene.footcandle, view="illuminance", ev100=14, quality="fast")
    sunlit.size(400, 200)
    assert sunlit.render()[..., :3] == pytest.approx(20_000, rel=1e-3)
    assert np.abs(sunlit.render(suffix=".png") - sunlit.exported(suffix=".png")).mean() < 1 / 255


def test_meters_read_the_same_in_the_panel_and_from_the_export(stage):
    assign(stage.lamp("POINT", (0, 0, 2)).data.footcandle, unit="CANDELA", intensity=2000)
    stage.shape("cube", matt((0, 0, 0)), (0.5, 0, 1), size=0.3)
    for shape in ("point", "plane"):
        bpy.ops.footcandle.add_meter(shape=shape)
        bpy.context.object.footcandle.target_lux = 450
    bpy.ops.footcandle.measure()
    point, plane = (json.loads(bpy.data.objects[name].footcandle.reading) for name in ("Light Meter", "Work Plane"))
    assert (point["mean_lux"], point["passed"]) == (pytest.approx(500, rel=2e-3), True)
    assert (plane["points"], plane["min_lux"], plane["passed"]) == (32, 0, False)
    stage.export()
    command = [
        os.environ["FOOTCANDLE_TEST_PYTHON"],
        "-m",
        "footcandle.renderer.cli",
        "measure",
        stage.folder / "scene.glb",
        "--json",
    ]
    assert json.loads(subprocess.check_output(command))["meters"] == [
        pytest.approx(point, abs=0.01),
        pytest.approx(plane, abs=0.01),
    ]


def test_a_meter_looks_like_its_shape(stage):
    bpy.ops.footcandle.add_meter(shape="point")
    meter = bpy.context.object
    for shape, look, height in (("plane", "CUBE", 0.001), ("point", "SINGLE_ARROW", 1)):
        meter.footcandle.shape = shape
        assert (meter.empty_display_type, meter.scale.z) == (look, pytest.approx(height))
