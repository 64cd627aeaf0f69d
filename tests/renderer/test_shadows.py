import math

import numpy as np
import pytest

from footcandle.renderer.scene.lights import Area, Point, Spot, Sun
from footcandle.renderer.scene.materials import Image, Material, Texture
from footcandle.renderer.scene.scene import Scene
from support.gltf import SQUARE_UVS
from support.scenes import CUBE, QUAD, add, camera, floor, from_above, grid, lamp, render, sphere, visibility

EMITTERS = [Sun(), Sun(0.05), Point(), Point(0.1), Spot(outer_rad=0.9), Spot(outer_rad=1.55), Area((0.5, 0.5))]


def sealed_room():
    """Four metres each way, with walls of 10 cm."""
    scene = floor(20)
    for axis in range(3):
        for side in (-1, 1):
            add(scene, f"wall {axis} {side}", CUBE, np.eye(3)[axis] * 2 * side + (0, 2, 0), 2.05 - 2 * np.eye(3)[axis])
    return scene


@pytest.mark.parametrize("scale", [0.01, 1, 100])
@pytest.mark.parametrize("emitter", [Sun(), Point(), Spot(outer_rad=0.9)], ids=repr)
def test_hard_shadow_falls_where_geometry_puts_it(emitter, scale):
    scene = add(floor(10 * scale), "roof", QUAD, (0, 2 * scale, 0), scale * 0.5)
    scene.lights["lamp"] = lamp(emitter, (0, 4 * scale, 0))
    seen = visibility(scene, from_above(2 * scale, scale))
    edge = np.abs(grid(2, 64)).max(axis=0) - (0.5 if isinstance(emitter, Sun) else 1)
    assert seen[edge < -0.08].max() == 0
    assert seen[edge > 0.08].min() > 0.999


@pytest.mark.parametrize("quality", ["fast", "high"])
@pytest.mark.parametrize("emitter", EMITTERS, ids=repr)
def test_no_acne_on_a_floor_in_grazing_light_or_on_a_ball(emitter, quality):
    plain, ball = floor(), add(Scene(), "ball", sphere())
    plain.lights["lamp"], ball.lights["lamp"] = lamp(emitter, (9, 0.8, 2)), lamp(emitter, (3, 4, 2))
    assert visibility(plain, camera((0, 3, 5)), quality=quality).min() > 0.98
    assert np.percentile(visibility(ball, camera((1, 1, 3)), quality=quality), 2) > 0.97


@pytest.mark.parametrize("emitter", EMITTERS, ids=repr)
def test_no_light_leaks_into_a_sealed_room(emitter):
    scene = sealed_room()
    scene.lights["lamp"] = lamp(emitter, (5, 6, 3))
    for target in ((2, 0, 2), (2, 4, 2), (-2, 0, -2)):
        assert render(scene, camera((0, 2, 0), target, 100))[..., :3].max() == 0


@pytest.mark.parametrize("quality", ["fast", "high"])
def test_huge_lamp_just_above_a_sealed_room_leaks_no_more_than_the_manual_says(quality):
    """A shadow map cannot tell a roof on walls from one that floats, under which some of this lamp would show."""
    scene = sealed_room()
    scene.lights["lamp"] = lamp(Area((4, 4)), (0.3, 5, 0.2), target=(0.3, 0, 0.2))
    outside = render(scene, camera((0, 9, 0.1), (0, 4, 0), 10), quality=quality)[..., :3].mean()
    for target in ((2, 0, 2), (2, 4, 2)):
        assert render(scene, camera((0, 2, 0), target, 100), quality=quality)[..., :3].mean() < 0.002 * outside


@pytest.mark.parametrize("half_size_m", [5, 500])
def test_a_tiny_shade_blocks_its_lamp_on_a_floor_of_any_size(half_size_m):
    scene = add(floor(half_size_m), "shade", CUBE, (0, 1, 0), 0.005)
    scene.lights["lamp"] = lamp(Point(), (0, 1, 0))
    assert render(scene, from_above(3, 0.4))[..., :3].max() == 0


def test_see_through_casters_multiply_and_leave_no_pattern():
    scene = floor()
    for height, alpha in ((1, 0.5), (2, 0.2)):
        add(scene, str(height), QUAD, (0, height, 0), 3, Material(alpha=alpha, alpha_mode="BLEND"))
    scene.lights["sun"] = lamp(Sun(), (0.2, 1, 0))
    assert visibility(scene, from_above(1)) == pytest.approx(0.4, abs=1e-3)


def test_small_thing_on_a_vast_floor_has_a_sharp_shadow():
    scene = add(floor(500), "roof", QUAD, (0, 0.1, 0), 0.05)
    scene.lights["sun"] = lamp(Sun(), (0, 1, 0))
    edge = np.abs(grid(0.1, 128)).max(axis=0) - 0.05
    seen = visibility(scene, from_above(0.1, 0.05), size=128, quality="high")
    assert seen[edge < -0.006].max() < 0.01
    assert seen[edge > 0.006].min() > 0.99


@pytest.mark.parametrize(("quality", "tolerance"), [("fast", 0.12), ("high", 0.04)])
def test_penumbra_of_a_disk_lamp(quality, tolerance):
    """Behind a straight edge halfway up, the part of the disk that shows is a circular segment."""
    scene = add(floor(), "roof", QUAD, (-5, 4, 0), 5)
    scene.lights["lamp"] = lamp(Area((0.8, 0.8), "ellipse"), (0, 8, 0))
    across = np.clip(grid(0.6, 64)[0][0] / 0.4, -1, 1)
    expected = 0.5 + (np.arcsin(across) + across * np.sqrt(1 - across**2)) / math.pi
    assert visibility(scene, from_above(0.6), quality=quality).mean(axis=0) == pytest.approx(expected, abs=tolerance)


def test_masked_texels_cast_no_shadow():
    leaf = Material(alpha_mode="MASK", textures={"base_color": Texture("leaf", nearest=True)})
    scene = add(
        floor(), "card", type(QUAD)(QUAD.positions, QUAD.indices, uv_sets=[SQUARE_UVS]), (0, 1, 0), material=leaf
    )
    scene.images["leaf"] = Image(np.uint8([[[255, 255, 255, 255], [255, 255, 255, 0]]]))
    scene.lights["sun"] = lamp(Sun(), (0, 1, 0))
    seen = visibility(scene, from_above(0.9))
    assert seen[:, 4:28].max() == 0
    assert seen[:, 36:60].min() == pytest.approx(1)


def test_every_one_of_many_lamps_casts_a_shadow():
    scene = add(floor(), "roof", QUAD, (0, 0.6, 0), 3)
    for i, at in enumerate(np.random.default_rng(1).uniform((-2, 1, -2), (2, 3, 2), (200, 3))):
        scene.lights[str(i)] = lamp(Point(), at)
    assert render(scene, from_above(2))[..., :3].max() == 0


def test_little_sun_gets_in_where_walls_of_no_thickness_meet():
    """The yard is wide, so the sun's first map is coarse, and a finer one must close in on the room."""
    scene = add(floor(20), "room", CUBE, (0, 1, 0), 2)
    scene.lights["sun"] = lamp(Sun(), (-2, 2, 3))
    wall = render(scene, camera((0, 1, 6), (0, 1, 0), 10), size=8)[..., :3].mean()
    leak = render(scene, camera((-1.5, 1.6, 1.5), (2, 2, -2), 60), size=640)[..., :3].mean()
    assert leak < 0.001 * wall
