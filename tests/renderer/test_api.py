"""`import footcandle`."""

import numpy as np
import pytest

import footcandle as fc
from support.animated import sliding_card
from support.gltf import wall
from support.releases import versions_of
from support.scenes import QUAD, add, floor, placed, sphere

SMALL = "size_px=16,16", "quality=fast", "indirect=off"


@pytest.fixture
def stage(tmp_path):
    return fc.load(sliding_card(tmp_path / "scene.glb"), *SMALL)


def test_adding_changing_and_removing(stage):
    first = stage.render()
    stage.change(fc.Light, "Sun", intensity=4000)
    assert stage.render()[..., :3] == pytest.approx(2 * first[..., :3], rel=1e-4)
    stage.change(fc.Light, "Sun", intensity=2000)
    card = stage.get(fc.Instance, "Card")
    stage.remove(fc.Instance, "Card")
    assert stage.render()[8, 8, 1] > 4 * first[8, 8, 1]
    stage.add("card", card)
    stage.add("side", fc.Camera(fc.look_at((2, 0, 2), (0, 0, 0)), 0.5, 0.1))
    front, side = stage.render_cameras().values()
    assert np.array_equal(front, first)
    assert not np.array_equal(side, first)


@pytest.mark.parametrize(
    ("mistake", "words"),
    [
        (lambda stage: stage.render("Back"), "'Front'"),
        (lambda stage: stage.add("x", fc.Settings()), "holds no Settings"),
        (lambda stage: stage.add("material 0", fc.Material()), "exists"),
        (lambda stage: stage.change(fc.Light, "Sun", power=1), "no field 'power'.*intensity"),
        (lambda stage: stage.set(samples=-1), "samples"),
        (lambda stage: stage.set(sky=True), "load"),
        (lambda stage: stage.passes("mist"), "albedo"),
        (lambda stage: stage.add_grid("g", fc.Volume("g", np.eye(4)), np.zeros((7, 4, 4))), "8 x 4 x 4"),
        (lambda stage: stage.remove(fc.Material, "material 0") or stage.render(), "'material 0'"),
    ],
)
def test_mistake_is_explained(stage, mistake, words):
    with pytest.raises(fc.FootcandleError, match=words):
        mistake(stage)


def test_passes_hold_true_values():
    scene = add(floor(2), "ball", sphere(), (0, 1, 0), 0.5, fc.Material(base_color=(0.2, 0.4, 0.6)))
    add(scene, "haze", QUAD, (0, 3, 0), material=fc.Material(alpha=0.2, alpha_mode="BLEND"))
    scene.instances["haze"].visibility = fc.Visibility(shadow=False)
    stage = fc.Stage(scene, fc.Settings(size_px=(33, 33), quality="fast", indirect="off"))
    stage.add("sun", fc.Light(fc.Sun(), fc.look_at((0, 1, 0), (0, 0, 0)), 500))
    above = fc.Camera(fc.look_at((0, 5, 0), (0, 0, 0)), 3, 0.1, 10, orthographic=True)
    before = stage.render(above)
    passes = stage.passes("depth", "normal", "albedo", "object_id", "illuminance", camera=above)
    ball, ground, nothing = (16, 16), (8, 8), (0, 0)
    assert [passes["depth"][at] for at in (ball, ground, nothing)] == pytest.approx([3.5, 5, 1e10], rel=1e-3)
    assert [passes["object_id"][at] for at in (ball, ground, nothing)] == [*map(fc.object_id, ("ball", "floor")), 0]
    assert passes["normal"][ground] == pytest.approx([0, 1, 0], abs=1e-4)
    # The haze is white.
    assert passes["albedo"][ball] == pytest.approx(0.2 + 0.8 * np.array([0.2, 0.4, 0.6]))
    assert passes["albedo"][nothing] == pytest.approx([0, 0, 0])
    assert passes["illuminance"][ground] == pytest.approx(500, rel=0.01)
    assert np.array_equal(stage.render(above), before)


def test_grid_from_elsewhere_lights_the_scene(tmp_path):
    stage = fc.load(wall(tmp_path / "wall.glb"), *SMALL, "indirect=baked")
    stage.remove(fc.Light, "Sun")
    light = np.zeros((8, 4, 4))
    light[:, :3, 0] = 0.1, 0.2, 0.3
    stage.add_grid("mine", fc.Volume("mine", placed(scale=4)[0]), light)
    assert stage.render()[8, 8, :3] == pytest.approx([0.1, 0.2, 0.3], rel=0.02)


def test_probe_captured_over_several_calls_is_the_baked_one(stage):
    stage.set(indirect="baked", bake_quality="fast")
    stage.add_grid("dark", fc.Volume("dark", placed(scale=4)[0]), np.zeros((8, 4, 4)))
    options = fc.ProbeOptions(resolution_px=16)
    stage.add("probe", fc.Probe("probe", "sphere", placed(scale=3)[0], np.array([0, 0, 1.0]), options=options))
    draw = stage.capture("probe")
    assert draw(0, 4) is None
    stage.render()
    in_parts = draw(4, 2)
    assert stage.scene.reflections[stage.get(fc.Probe, "probe").reflection] is in_parts
    stage.change(fc.Probe, "probe", reflection=None)
    (whole,) = stage.bake().reflections.values()
    assert in_parts.picture.max() > 0.1
    assert np.array_equal(in_parts.picture, whole.picture)


@pytest.mark.parametrize("blocks", versions_of("python", "python").values(), ids=versions_of("python", "python"))
def test_the_manuals_examples_run(tmp_path, monkeypatch, blocks):
    monkeypatch.chdir(tmp_path)
    sliding_card(tmp_path / "scene.glb")
    code = "\n".join(blocks)
    exec(code.replace("960,540", "8,8").replace('"quality=fast"', '"quality=fast", "indirect=off"'), {})
    assert {"front.png", "front.depth.exr", "frame-0024.png"} <= {path.name for path in tmp_path.iterdir()}


def test_frames_in_a_sequence_are_those_drawn_one_by_one(tmp_path):
    stage = fc.load(sliding_card(tmp_path / "scene.glb"), *SMALL, "indirect=off")
    frames = stage.animate()[::12]
    pictures = list(stage.render_frames(frames))
    assert stage.frame is None
    assert not np.array_equal(pictures[0], pictures[-1])
    for stage.frame, picture in zip(frames, pictures, strict=True):
        assert np.array_equal(picture, stage.render())
