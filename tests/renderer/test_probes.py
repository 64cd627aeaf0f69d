"""Reflection probes and planar reflections, against where geometry puts a reflection."""

import numpy as np
import pytest
from msgspec.structs import replace

from footcandle.renderer.scene.bake_orders import BakeOrder
from footcandle.renderer.scene.geometry import Visibility
from footcandle.renderer.scene.lights import Point
from footcandle.renderer.scene.materials import Material
from footcandle.renderer.scene.probes import Probe, ProbeOptions, Reflection
from footcandle.renderer.scene.scene import Scene
from footcandle.renderer.scene.transforms import transform_points
from support.rooms import grey, picture, settings_for, walled
from support.scenes import CUBE, QUAD, add, camera, floor, from_above, lamp, placed, session_for, sphere

MIRROR = Material(roughness=0, double_sided=True)
ROOM = placed((0, 2, 0), 2)[0]
VIEW = camera((0.6, 1.2, 1.8), (0, 0, -0.4), 70)


def glow(*color):
    return grey(0, emissive=color)


def mirror_room():
    """A red square on the far wall, over a mirror floor."""
    scene = add(walled(Scene(), glow(0, 0, 0.2)), "floor", QUAD, (0, 0.001, 0), 2, MIRROR)
    return add(scene, "square", CUBE, (0.3, 1, -2), (0.4, 0.4, 0.005), glow(1, 0, 0))


def where_red_is_mirrored(pixels):
    """Its middle in the lower part of the picture, beside where the mirror image of the square's is."""
    x, y, z = transform_points(np.linalg.inv(VIEW.pose), np.array([0.3, -1, -2]))
    rows, columns = np.nonzero(pixels[36:, :, 0] > 0.5)
    return np.array([columns.mean(), rows.mean() + 36]) + 0.5, 48 * (1 + np.array([x, -y]) / -z / VIEW.half_extent)


def with_probes_baked(scene, **settings):
    session_for(scene).bake(
        BakeOrder(probes=list(scene.probes)), settings_for(**{"indirect": "baked"} | settings)
    ).put_into(scene)
    return scene


def room_probe(**options):
    own = ProbeOptions(resolution_px=64, **options)
    return Probe("room", "box", ROOM, np.array([-0.7, 2.3, 0.5]), falloff=0, parallax=("box", ROOM), options=own)


@pytest.mark.parametrize("kind", ["box", "plane", "automatic"])
def test_reflection_is_where_geometry_puts_it(kind):
    scene = mirror_room()
    if kind == "box":
        scene.probes["probe"] = room_probe()
        with_probes_baked(scene)
    elif kind == "plane":
        scene.probes["probe"] = floor_plane()
    found, expected = where_red_is_mirrored(
        picture(scene, VIEW, size=96, indirect="auto" if kind == "automatic" else "baked")
    )
    assert found == pytest.approx(expected, abs=2 if kind == "automatic" else 1)


def test_a_rough_floor_at_a_slant_draws_a_streak_as_wide_as_the_traced_one():
    scene = mirror_room()
    scene.materials["floor"], scene.probes["probe"] = replace(MIRROR, roughness=0.35), room_probe()
    scene.instances["square"].matrices = placed((0, 0.9, -2), (0.1, 0.4, 0.005))
    view = camera((0, 0.5, 1.9), (0, 0.2, -2), 50)

    def width_px(**settings):
        red = picture(scene, view, size=96, **settings)[42:, :, 0].sum(axis=0)
        return red.sum() / red.max()

    traced = width_px(indirect="auto", quality="balanced")
    with_probes_baked(scene)
    assert width_px(indirect="baked") == pytest.approx(traced, rel=0.35)


def floor_plane():
    return Probe(
        "plane",
        "plane",
        np.array([[2.0, 0, 0, 0], [0, 0, 0.1, 0.001], [0, -2, 0, 0], [0, 0, 0, 1]]),
        np.zeros(3),
        0.001,
    )


def test_nothing_below_a_mirror_floor_shows_in_it():
    scene = add(add(Scene(), "floor", QUAD, scale=2, material=MIRROR), "below", CUBE, (0, -0.5, 0), 0.4, glow(0, 1, 0))
    add(scene, "through", CUBE, (0, 0, -0.5), (0.2, 0.3, 0.2), glow(1, 0, 0)).probes["plane"] = floor_plane()
    plain = picture(replace(scene, probes={}), VIEW, indirect="baked")
    pixels = picture(scene, VIEW, indirect="baked")
    assert pixels[..., 1].max() < 0.02
    assert 1.4 < pixels[..., 0].sum() / plain[..., 0].sum() < 2


def test_roughness_blurs_a_mirror_and_keeps_its_light():
    def red(roughness):
        scene = mirror_room()
        scene.materials["floor"], scene.probes["plane"] = replace(MIRROR, roughness=roughness), floor_plane()
        return picture(scene, VIEW, size=96, indirect="baked")[36:, :, 0]

    sharp, blurred = red(0), red(0.3)
    assert blurred.sum() == pytest.approx(sharp.sum(), rel=0.2)
    assert (blurred > 0.02).sum() > 2 * (sharp > 0.02).sum()


def test_a_bright_window_is_not_smeared_over_a_mirror():
    scene = add(mirror_room(), "square", CUBE, (0.3, 1, -2), (0.4, 0.4, 0.005), glow(1000, 0, 0))
    scene.probes["probe"] = room_probe()
    on_floor = picture(with_probes_baked(scene), VIEW, size=96, indirect="baked")[48:, :, 0]
    assert ((on_floor > 0.5) & (on_floor < 100)).sum() < 1.5 * (on_floor > 100).sum()


def given(scene, key, color, at, radius=2.0, falloff=0.01, **options):
    scene.reflections[key] = Reflection(np.tile(np.float32(color), (8, 16, 1)))
    matrix = placed(at, radius)[0]
    scene.probes[key] = Probe(
        key, "sphere", matrix, matrix[:3, 3], 0.01, falloff, None, ProbeOptions(**options), reflection=key, given=True
    )
    return scene


def along_a_mirror(scene):
    scene.materials["floor"] = MIRROR
    return picture(scene, from_above(4), size=80, indirect="baked", world_color=(0, 0, 1))[40]


def test_probes_blend_smoothly_into_each_other_and_the_world():
    seen = along_a_mirror(
        given(given(floor(), "a", (1, 0, 0), (-1, 0.5, 0), falloff=0.5), "b", (0, 1, 0), (1, 0.5, 0), falloff=0.5)
    )
    assert seen.sum(axis=1) == pytest.approx(1, abs=0.01)
    assert seen[[0, 28, 52]] == pytest.approx(np.eye(3)[[2, 0, 1]], abs=0.01)
    assert np.abs(np.diff(seen, axis=0)).max() < 0.2


def test_priority_strength_and_ties():
    scene = given(given(floor(), "a", (1, 0, 0), (-1, 0, 0), strength=2), "b", (0, 1, 0), (0.5, 0, 0), priority=1)
    assert along_a_mirror(scene)[[15, 30]] == pytest.approx(np.array([[2, 0, 0], [0, 1, 0]]), abs=0.01)
    scene.instances["floor"].visibility = Visibility(probe=("a",))
    assert along_a_mirror(scene) == pytest.approx(np.tile([2, 0, 0], (80, 1)), abs=0.01)


def test_more_probes_than_fit_in_a_block():
    scene = floor()
    for i in range(160):
        given(scene, f"{i:03}", (i % 2, 1, 0), ((i % 80 + 0.5) / 10 - 4, 0, 0.05 + 3 * (i // 80)), 0.04)
        scene.probes[f"{i:03}"].reflection = f"{i % 2:03}"
    assert along_a_mirror(scene) == pytest.approx(np.array([(i % 2, 1, 0) for i in range(80)]), abs=0.01)


def shell():
    scene = add(Scene(), "shell", sphere(32), (0, 2, 0), 1.9, grey(0.5))
    scene.lights["lamp"] = lamp(Point(), (0, 2, 0), 100)
    return scene


def test_irradiance_and_bounce():
    def mean_lux(**options):
        scene.probes["probe"] = replace(
            scene.probes.get("probe") or room_probe(), options=ProbeOptions(resolution_px=8, **options)
        )
        return picture(
            with_probes_baked(scene), camera((0, 2, 0.5), (1, 2, 0)), view="illuminance", indirect="baked"
        ).mean() / (100 / 1.9**2)

    scene = shell()
    assert mean_lux() == pytest.approx(1, rel=0.01)
    assert [mean_lux(irradiance=True) for _ in range(2)] == pytest.approx([1.5, 1.5], rel=0.01)
    assert [mean_lux(irradiance=True, bounce=True) for _ in range(2)] == pytest.approx([1.75, 1.875], rel=0.01)
    assert mean_lux() == pytest.approx(1.875, rel=0.01)


def test_faces_over_several_calls_equal_one_call():
    scene = mirror_room()
    scene.probes["probe"] = room_probe()
    session, settings = session_for(scene), settings_for(indirect="baked")
    (whole,) = session.bake(BakeOrder(probes=["probe"]), settings).reflections.values()
    capture = session.capture("probe", settings)
    assert capture.draw(4, 2) is None
    session.picture(VIEW, settings)
    assert capture.draw(0, 1) is None
    assert np.array_equal(capture.draw(1, 3).picture, whole.picture)


def test_a_probe_is_suggested_for_each_room_with_its_box():
    scene = walled(Scene(), grey(0.5), half_size=4)
    add(add(scene, "partition", CUBE, (1, 4, 0), (0.05, 4, 4)), "table", CUBE, (-2, 0.7, 0), (0.8, 0.03, 0.5))
    turn = np.array([[0.8, 0, 0.6, 0], [0, 1, 0, 0], [-0.6, 0, 0.8, 0], [0, 0, 0, 1]])
    for item in scene.instances.values():
        item.matrices = turn @ item.matrices
    probes = session_for(scene).suggest_probes(settings_for()).probes.values()
    boxes = [np.linalg.inv(turn) @ probe.parallax[1] for probe in probes]
    assert np.array([(*box[:3, 3], *np.abs(box[:3, :3]).sum(axis=1)) for box in boxes]) == pytest.approx(
        np.array([(-1.525, 4, 0, 2.475, 4, 4), (2.525, 4, 0, 1.475, 4, 4)]), abs=0.06
    )


def test_a_rooms_probe_ends_at_its_window_wall_and_not_at_the_yards():
    scene = walled(floor(9), grey(0.5))
    del scene.instances["wall 0 1"]
    add(add(scene, "sill", CUBE, (2.05, 0.6, 0), (0.05, 0.6, 2)), "lintel", CUBE, (2.05, 3.7, 0), (0.05, 0.3, 2))
    add(add(scene, "pier", CUBE, (2.05, 2, 0), (0.05, 2, 0.3)), "yard wall", CUBE, (7, 4, 0), (0.1, 4, 9))
    probes = session_for(scene).suggest_probes(settings_for()).probes
    box = next(probe.parallax[1] for name, probe in probes.items() if "Room" in name)
    assert box[0, 3] + np.abs(box[0, :3]).sum() == pytest.approx(2, abs=0.2)


def test_rooms_with_a_wide_opening_between_them_each_get_a_probe():
    scene = Scene()
    for side in (-1, 1):
        add(scene, f"end {side}", CUBE, (4.35 * side, 1.5, 0), (0.05, 1.6, 2.1))
        add(scene, f"wall {side}", CUBE, (0, 1.5, 2.05 * side), (4.3, 1.6, 0.05))
        add(scene, f"slab {side}", CUBE, (0, 1.5 + 1.55 * side, 0), (4.3, 0.05, 2))
        add(scene, f"pier {side}", CUBE, (0, 1.5, 1.4 * side), (0.3, 1.5, 0.6))
    probes = session_for(scene).suggest_probes(settings_for()).probes.values()
    assert sorted(np.sign(probe.parallax[1][0, 3]) for probe in probes) == [-1, 1]
