"""`footcandle measure`, `footcandle luminaire` and `--view`."""

import csv
import json

import numpy as np
import PIL.Image
import pytest

from support.gltf import Builder, wall
from support.luminaires import ies_text, lopsided, zonal_lumens
from yardstick.measure import read_exr


@pytest.fixture
def metered(tmp_path):
    gltf = Builder()
    gltf.sun(300)
    gltf.add("nodes", name="=Desk", extras={"footcandle_id": "desk"})
    meters = {"desk": {"options": {"shape": "plane", "target_lux": 500}}}
    (tmp_path / "scene.footcandle.json").write_text(json.dumps({"version": 1, "meters": meters}))
    return gltf.save(tmp_path / "scene.gltf")


def test_readings_as_a_table_json_and_csv(run, metered):
    assert run("measure", metered)[1].splitlines()[1].split() == ["=Desk", "300", "300", "300", "1.00", "500", "FAIL"]
    (reading,) = json.loads(run("measure", metered, "--json")[1])["meters"]
    assert (reading["mean_lux"], reading["points"], reading["passed"]) == (pytest.approx(300, rel=1e-3), 16, False)
    (row,) = csv.DictReader(run("measure", metered, "--csv")[1].splitlines())
    assert (row["name"], float(row["min_lux"])) == ("'=Desk", pytest.approx(300, rel=1e-3))
    assert (run("measure", metered)[0], run("measure", metered, "--strict")[0]) == (0, 3)


def test_studio_light_never_reaches_a_meter(run, tmp_path):
    scene = wall(tmp_path / "scene.glb", lux=0)
    assert "no light meter" in run("measure", scene)[2]
    assert json.loads(run("measure", scene, "--at", "0,5,1", "--json")[1])["meters"][0]["max_lux"] == 0


def test_profile_in_a_plain_gltf_lights_a_meter(run, tmp_path):
    gltf = Builder()
    (tmp_path / "a.ies").write_text(ies_text())
    gltf.json["extensions"] = {"EXT_lights_ies": {"lights": [{"uri": "a.ies"}]}}
    gltf.add("nodes", translation=[0, 3, 0], extensions={"EXT_lights_ies": {"light": 0, "multiplier": 2}})
    printed = run("measure", gltf.save(tmp_path / "scene.gltf"), "--at", "0,0,0", "--json")[1]
    assert json.loads(printed)["meters"][0]["mean_lux"] == pytest.approx(2 * lopsided(270, 90) / 9, rel=0.01)


@pytest.mark.parametrize(("view", "value"), [("illuminance", 500), ("luminance", 500 / np.pi)])
def test_view_is_numbers_in_an_exr_and_the_legends_colour_in_a_png(run, tmp_path, view, value):
    options = [wall(tmp_path / "scene.glb", 500), "--view", view, "--size", "400x200", "--quality", "fast"]
    run("render", *options, "-o", "out.exr")
    assert read_exr("out.exr") == pytest.approx(value, rel=2e-3)
    run(
        "render", *options, "-o", "out.png", "--set", f"legend_least={value / 10}", "--set", f"legend_most={value * 10}"
    )
    pixels = np.asarray(PIL.Image.open("out.png")).astype(int)
    bar = pixels[181, 22:355]
    assert np.abs(bar - pixels[50, 200]).sum(axis=1).argmin() == pytest.approx(len(bar) / 2, abs=2)


def test_luminaire_facts_and_plot(run, tmp_path):
    (tmp_path / "a.ies").write_text(ies_text())
    known = json.loads(run("luminaire", "a.ies", "--json", "--plot", "plot.png")[1])
    c_deg, gamma_deg = np.arange(0, 361, 15), np.arange(0, 181, 5)
    candela = lopsided(*np.meshgrid(c_deg, gamma_deg, indexing="ij"))
    assert known["lumens"] == pytest.approx(zonal_lumens(c_deg, gamma_deg, candela), rel=0.01)
    assert known["peak_candela"] == pytest.approx(candela.max(), rel=1e-4)
    assert np.asarray(PIL.Image.open("plot.png")).std() > 10
    assert "Example Lighting" in run("luminaire", "a.ies")[1]
    code, _, said = run("luminaire", "plot.png")
    assert (code, len(said.splitlines())) == (1, 1)


@pytest.mark.parametrize("lux", [0.1, 100_000])
def test_moonlight_and_noon_give_the_same_smooth_picture(run, tmp_path, lux):
    def ramp(name, scale):
        gltf = Builder()
        normals = np.float32([[-0.8, 0, 0.6], [0.6, 0, 0.8], [0.6, 0, 0.8], [-0.8, 0, 0.6]])
        glossy = gltf.add("materials", pbrMetallicRoughness={"roughnessFactor": 0.3})
        gltf.add("nodes", mesh=gltf.square({"NORMAL": gltf.accessor(normals)}, material=glossy))
        gltf.front_camera()
        gltf.sun(scale)
        run(
            "render",
            gltf.save(tmp_path / "scene.glb"),
            "-o",
            name,
            "--size",
            "1024x1024",
            "--quality",
            "fast",
            "--set",
            "indirect=off",
        )
        return np.asarray(PIL.Image.open(name)).astype(int)

    picture = ramp("out.png", lux)
    assert np.abs(picture - ramp("office.png", 500)).max() <= 1
    # A band would be a flat run and then a jump of a whole step.
    assert np.abs(np.diff(picture.mean(axis=0), 2, axis=0)).max() < 0.5
    assert np.ptp(picture) > 150
