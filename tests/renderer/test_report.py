"""Work planes and the lighting report."""

import csv
import itertools
import json
import math

import cie171
import numpy as np
import pytest
from hypothesis import given, settings, strategies
from msgspec.structs import replace

import footcandle as fc
from footcandle.renderer.cli import main
from footcandle.renderer.figures.report.isolux import contour, isolux_levels, resampled
from footcandle.renderer.photometry.temperature import blackbody_rgb, correlated_kelvin
from footcandle.renderer.scene.glare import candela, lumens, position_index
from footcandle.renderer.scene.lights import LightOptions
from footcandle.renderer.scene.panoramas import directions, total
from support.browser import browser
from support.scenes import CUBE, QUAD, add, camera, lamp
from support.states import day_and_night, write_states

TURN = np.array([[0.8, 0, 0.6, 30], [0, 1, 0, 3], [-0.6, 0, 0.8, -20], [0, 0, 0, 1]])
NAME = "=<script>alert(1)</script> Büro"


def box(scene, name, low, high, reflectance=0.0):
    add(scene, name, CUBE, np.add(low, high) / 2, np.subtract(high, low) / 2, cie171.matt(reflectance))


@pytest.fixture(scope="module")
def flat():
    """One floor, turned and far from the origin, under an L-shaped room of 6 by 5 m and a room in the L's corner."""
    scene = fc.Scene()
    box(scene, "floor", (-0.2, -0.2, -0.2), (6.2, 0, 5.2))
    box(scene, "roof", (-0.2, 2.7, -0.2), (6.2, 2.9, 5.2))
    walls = (-0.2, -0.2, 0, 5.2), (6, -0.2, 6.2, 5.2), (0, -0.2, 6, 0), (0, 5, 6, 5.2), (3.9, 3, 4, 5), (5, 2.9, 6, 3)
    for x0, z0, x1, z1 in (*walls, (3.9, 2.9, 4.1, 3)):
        box(scene, f"wall {x0} {z0} {x1}", (x0, 0, z0), (x1, 2.7, z1))
    box(scene, "lintel", (4.1, 2.1, 2.9), (5, 2.7, 3))
    box(scene, "cabinet", (0.6, 0, 0.6), (1.6, 1.4, 1.6))
    box(scene, "high table", (3.5, 0.9, 0.5), (4.5, 0.93, 1.5))
    box(scene, "desk", (2, 0.7, 3.5), (3.4, 0.74, 4.2))
    box(scene, "pendant", (2.5, 2.2, 1), (3.1, 2.4, 1.6))
    options = LightOptions(input_watts=20)
    for name, at in (("one", (2, 2.6, 3)), ("two", (5, 2.6, 1.5)), ("next door", (5, 2.6, 4)), ("above", (2, 4, 2))):
        scene.lights[name] = lamp(fc.Area((0.5, 0.5)), at, 1000, (at[0], 0, at[2]), options=options, lineage=(name,))
        scene.lights[name].color = tuple(blackbody_rgb(4000).tolist())
        scene.lights[name].pose = TURN @ scene.lights[name].pose
    for item in scene.instances.values():
        item.matrices = TURN @ item.matrices
    stage = fc.Stage(scene)
    stage.add_work_plane(NAME, "floor", target_lux=5000)
    stage.add_work_plane("Small", "floor", (TURN @ (5, 0, 4, 1))[:3], maintenance_factor=0.5)
    stage.add_work_plane("Desk", "desk", target_lux=10)
    return stage, stage.report("A & B")


def in_flat(stage, plane):
    points = np.array([(x, y, 0, 1) for x, y, *_ in plane.values])
    return (points @ (np.linalg.inv(TURN) @ stage.get(fc.Meter, plane.name).pose).T)[:, :3].T


def test_a_work_plane_finds_its_room_and_leaves_out_walls_and_furniture(flat):
    stage, report = flat
    large, desk, small = report.figures.states[0].planes
    sizes = [sorted((own.width_m, own.depth_m)) for own in (large, desk, small)]
    np.testing.assert_allclose(sizes, [(5, 6), (0.7, 1.4), (2, 2)], atol=0.02)
    assert [(own.height_m, own.margin_m) for own in (large, desk, small)] == [(0.75, 0.5), (0, 0), (0.75, 0.3)]
    x, y, z = in_flat(stage, large)
    assert y == pytest.approx(0.75)
    assert not ((x > 3.6) & (z > 2.6)).any()
    assert not ((abs(x - 1.1) < 0.5) & (abs(z - 1.1) < 0.5)).any()
    assert not ((abs(x - 4) < 0.5) & (abs(z - 1) < 0.5)).any()
    assert ((abs(x - 2.8) < 0.4) & (abs(z - 1.3) < 0.4)).any()
    assert 30 < large.points < 8 * 6
    assert large.area_m2 == pytest.approx(30 - 2.1**2, rel=0.03)
    assert large.watts_per_m2 == pytest.approx(40 / large.area_m2)
    assert (desk.watts_per_m2, large.mean_daylight_percent) == (None, 0)
    # In a black room there is only the lamp, which is small enough to count as a point.
    x, y, z = in_flat(stage, small)
    expected = 0.5 * 1000 * 1.85**2 / ((x - 5) ** 2 + 1.85**2 + (z - 4) ** 2) ** 2
    ratios = np.array([lux for *_, lux, _ in small.values]) / expected
    # A few points also see a lamp through the door.
    assert (ratios.min(), np.median(ratios)) == pytest.approx((1, 1), abs=0.04)
    assert stage.read_meters()["Small"].mean_lux == pytest.approx(small.mean_lux, rel=0.01)


def test_a_room_that_opens_onto_a_vast_ground_and_one_desk_of_a_joined_mesh_get_planes_of_their_own():
    scene = fc.Scene()
    box(scene, "ground", (-1500, -0.2, -1500), (1500, 0, 1500))
    box(scene, "roof", (-0.2, 3, -0.2), (6.2, 3.2, 5.2))
    for x0, z0, x1, z1 in (-0.2, 0, 0, 5), (6, 0, 6.2, 5), (0, -0.2, 6, 0):
        box(scene, f"wall {x0} {z0}", (x0, 0, z0), (x1, 3, z1))
    box(scene, "desks", (1, 0.7, 1), (2.2, 0.74, 1.6))
    first, moved = scene.instances["desks"].matrices[0], np.zeros((4, 4))
    moved[[0, 2], 3] = 3
    scene.instances["desks"].matrices = np.array([first, first + moved])
    stage = fc.Stage(scene)
    room = stage.add_work_plane("Room", "ground", (3, 0, 2.5))
    desk = stage.add_work_plane("Desk", "desks", (4.5, 0.74, 4.3))
    np.testing.assert_allclose([*room.size_m, *room.pose[:3, 3]], (6, 5.2, 3, 0.75, 2.6), atol=0.1)
    np.testing.assert_allclose([*desk.size_m, *desk.pose[:3, 3]], (1.2, 0.6, 4.6, 0.74, 4.3), atol=0.06)


def test_the_files_hold_the_figures_and_names_stay_text(flat, tmp_path):
    report = flat[1]
    report.save(tmp_path / "flat.html")
    figures = json.loads((tmp_path / "flat.json").read_text("utf-8"))
    (row,) = figures["states"][0]["luminaires"]
    assert (row["count"], row["lumens"], row["watts"], row["kelvin"]) == (4, pytest.approx(1000 * math.pi), 20, 4000)
    assert (figures["passed"], [own["passed"] for own in figures["states"][0]["planes"]]) == (
        False,
        [False, True, None],
    )
    assert len(report.failures) == 1
    rows, points = (
        list(csv.DictReader((tmp_path / name).read_text("utf-8-sig").splitlines()))
        for name in ("flat.csv", "flat.points.csv")
    )
    assert rows[0]["name"] == f"'{NAME}"
    assert np.mean([float(own["lux"]) for own in points if own["name"] == "Desk"]) == pytest.approx(
        float(rows[1]["mean_lux"])
    )
    with pytest.raises(fc.FootcandleError, match=r"End it in \.html"):
        report.save(tmp_path / "flat.json")

    with browser(tmp_path / "profile") as page:
        for width in (680, 375):
            page.open(tmp_path / "flat.html", width)
            assert page.value("document.documentElement.scrollWidth") <= width
        assert page.each("h1, .plane h2", "e.textContent") == ["A & B", NAME, "Desk", "Small"]
        assert page.each(".plan", "e.querySelectorAll('.mark').length") == [2, 0, 1]
        assert min(page.each(".plan", "e.querySelectorAll('.isolux').length")) > 1
        assert page.value("document.scripts.length") == 0
        assert "not a certified calculation" in page.value("document.body.innerText")
        # At the width of A4 within its margins, each plane fits one sheet.
        page.call("Emulation.setEmulatedMedia", media="print")
        page.open(tmp_path / "flat.html", 680)
        assert max(page.each(".plane", "e.offsetHeight")) < 1000
        asked = [own["params"]["request"]["url"] for own in page.events if own["method"] == "Network.requestWillBeSent"]
        assert all(url.startswith("data:") or url.endswith("flat.html") for url in asked)


def test_the_command_reports_every_state_and_fails_on_a_missed_target(tmp_path, capsys):
    def report(*options):
        code = main(["report", str(tmp_path / "room.glb"), "-o", str(tmp_path / "room.html"), *options])
        return code, json.loads((tmp_path / "room.json").read_text("utf-8"))["states"]

    unbaked = {
        name: replace(own, settings=replace(own.settings, indirect="off")) for name, own in day_and_night().items()
    }
    write_states(tmp_path / "room.glb", states=unbaked)
    code, (day, night) = report("--max-ugr", "1")
    assert (code, day["name"], night["name"]) == (3, "Day", "Night")
    assert "Night: 'Camera' has a UGR of" in capsys.readouterr().err
    assert [len(own["luminaires"]) for own in (day, night)] == [1, 2]
    assert day["planes"][0]["mean_lux"] > 4 * night["planes"][0]["mean_lux"]
    code, (dusk,) = report("--state", "Day=1,Night=1")
    assert (code, dusk["name"]) == (0, "Day=1,Night=1")
    assert 2 * dusk["planes"][0]["mean_lux"] == pytest.approx(
        sum(own["planes"][0]["mean_lux"] for own in (day, night)), rel=0.02
    )
    assert main(["report", str(tmp_path / "room.glb"), "-o", str(tmp_path / "x.html"), "--camera", "Lost"]) == 1


def test_glare_follows_the_formula_and_a_hidden_lamp_gives_none():
    """Under an even world of 50 nits, a panel 2 m above the eye and 4 m ahead has a position index of about 3.1."""
    scene = add(fc.Scene(), "screen", QUAD, (20, 1, -2), (1, 1, 1.5), cie171.matt(0))
    scene.lights["panel"] = lamp(fc.Area((0.6, 0.6)), (0, 2, -4), 1500, (0, 0, -4))
    scene.cameras = {"ahead": camera((0, 0, 0), (0, 0, -1)), "away": camera((0, 0, 0), (0, 0, 1))}
    scene.cameras["screened"] = camera((40, 0, 0), (0, 0, -4))
    scene.meters["meter"] = fc.Meter("meter", np.eye(4))
    report = fc.Stage(scene, fc.Settings(world_color=(50 / 683,) * 3)).report(cameras=scene.cameras, max_ugr=19)
    ahead, away, screened = report.figures.states[0].glare
    nits, solid_angle = 1500 / 0.36, 0.36 * (2 / 20**0.5) / 20
    index = math.exp(0.03398 * 26.565 + 0.00021 * 26.565**2)
    assert ahead.ugr == pytest.approx(8 * math.log10(0.25 / 50 * nits**2 * solid_angle / index**2), abs=0.1)
    assert (away.ugr, screened.ugr, away.passed) == (None, None, True)
    assert position_index(np.array([0, 0, -1.0])) == 1
    assert position_index(np.array([1, 0, -1.0])) < position_index(np.array([0, 1, -1.0]))


@pytest.mark.parametrize("case", cie171.CASES, ids=lambda case: case.__name__)
def test_analytic_case(case):
    """Where a case has several results, the first stands for the others."""
    for result in itertools.islice(case(), 1):
        assert np.abs(result.errors_percent).max() < 5, result


@pytest.mark.parametrize(("length_m", "points"), [(1, 5), (2, 6), (5, 8), (10, 10), (100, 20)])
def test_the_grid_has_the_standards_points(length_m, points):
    assert (
        fc.Meter("", np.eye(4), (length_m, length_m), fc.MeterOptions("plane", grid="standard")).grid()[0]
        == (points,) * 2
    )


@pytest.mark.parametrize(
    "emitter",
    [
        fc.Point(),
        fc.Area(),
        fc.Area(spread_rad=1.5),
        fc.Spot(inner_rad=0.3, outer_rad=0.9, edge="smoothstep", stretch=(1.5, 1)),
    ],
)
def test_a_polar_plot_adds_up_to_the_lamps_lumens(emitter):
    light, towards = fc.Light(emitter, np.eye(4), 100, (1, 0.5, 0.2)), directions(200, 400)
    flux = total(candela(light, None, towards.reshape(-1, 3)).reshape(200, 400, 1))
    assert flux[0] == pytest.approx(lumens(light, None), rel=0.005)


def test_kelvin_is_found_from_a_colour():
    assert [correlated_kelvin(3 * blackbody_rgb(kelvin)) for kelvin in (1850, 2700, 6500)] == [1850, 2700, 6500]
    assert (correlated_kelvin((1, 1, 1)), correlated_kelvin((0, 1, 0))) == (pytest.approx(6500, abs=50), None)


@settings(max_examples=50, derandomize=True, deadline=None)
@given(strategies.floats(0, 1e5), strategies.floats(1e-3, 1e5))
def test_isolux_lines_lie_where_their_levels_are(least, rise):
    levels = isolux_levels(least, least + rise)
    assert len(levels) <= 7
    assert levels or rise < 0.03 * least
    field = resampled(least + rise * np.tile(np.linspace(0, 1, 5)[:, None], (1, 3)), (51, 4))
    for level in levels:
        assert contour(field, level)[..., 0] == pytest.approx(0.1 + 0.8 * (level - least) / rise, abs=1e-3)
