"""Playing a glTF's animation."""

import numpy as np
import pytest

import footcandle
from footcandle.renderer.formats.gltf.animation import Animation
from support.animated import add_channel, sliding_card
from support.gltf import SQUARE, Builder


def posed(gltf, folder, frame, name=None):
    path = gltf.save(folder / "scene.gltf")
    return Animation(path, name, 4).posed(footcandle.load(path).scene, frame)


def corners(scene):
    (item,) = scene.instances.values()
    return scene.meshes[item.mesh].primitives[0].positions @ item.matrices[0, :3, :3].T + item.matrices[0, :3, 3]


@pytest.mark.parametrize(
    ("interpolation", "xs", "expected"),
    [("LINEAR", [0, 8], 2), ("STEP", [0, 8], 0), ("CUBICSPLINE", [9, 0, 4, 2, 8, 9], 1.25 + 9 / 8 - 3 / 16)],
)
def test_children_follow_each_kind_of_curve(tmp_path, interpolation, xs, expected):
    gltf = Builder()
    parent = gltf.add("nodes", children=[gltf.add("nodes", mesh=gltf.square()), gltf.front_camera(), gltf.sun(1)])
    add_channel(gltf, parent, "translation", [1, 3], [[x, 0, 0] for x in xs], interpolation)
    for frame, x in ((0, 0), (6, expected), (12, 8), (99, 8)):
        scene = posed(gltf, tmp_path, frame)
        assert corners(scene) == pytest.approx(np.add(SQUARE, (x, 0, 0)))
        assert [own.pose[0, 3] for own in (*scene.cameras.values(), *scene.lights.values())] == pytest.approx([x, x])


def test_skin_turns_evenly_and_by_the_shorter_way(tmp_path):
    gltf = Builder()
    joint = gltf.add("nodes")
    weights = {"JOINTS_0": np.zeros((4, 4), "u1"), "WEIGHTS_0": np.float32([[1, 0, 0, 0]] * 4)}
    mesh = gltf.square({name: gltf.accessor(values) for name, values in weights.items()})
    gltf.add("nodes", mesh=mesh, skin=gltf.add("skins", joints=[joint]))
    add_channel(gltf, joint, "rotation", [0, 1], [[0, 0, 0, 1], [0, 0, -(0.75**0.5), -0.5]])
    x, y, _ = corners(posed(gltf, tmp_path, 1))[2]
    assert np.degrees(np.arctan2(y, x)) == pytest.approx(45 + 120 / 4, abs=1e-3)


def test_morphs_and_alternative_clips(tmp_path):
    gltf = Builder()
    node = gltf.add("nodes", mesh=gltf.square(targets=[{"POSITION": gltf.accessor(SQUARE * k)} for k in (1, 10)]))
    add_channel(gltf, node, "weights", [0, 1], [0, 0, 1, 0], name="Small")
    add_channel(gltf, node, "weights", [0, 1], [0, 0, 0, 1], name="Large")
    assert corners(posed(gltf, tmp_path, 2)) == pytest.approx(SQUARE * 1.5)
    assert corners(posed(gltf, tmp_path, 2, "Large")) == pytest.approx(SQUARE * 6)
    with pytest.raises(footcandle.FootcandleError, match="'Small', 'Large'"):
        posed(gltf, tmp_path, 2, "Walk")


@pytest.mark.parametrize(("times_s", "words"), [([1, 0], "backwards"), ([0, 1, 2], "do not fit")])
def test_broken_curve_names_the_file(tmp_path, times_s, words):
    gltf = Builder()
    add_channel(gltf, gltf.add("nodes"), "scale", times_s, np.ones((2, 3)))
    with pytest.raises(footcandle.FootcandleError, match=f"scene.gltf.*{words}"):
        posed(gltf, tmp_path, 0)


def test_bounced_light_comes_from_anchors_whatever_the_order(tmp_path, monkeypatch):
    path = sliding_card(tmp_path / "scene.glb")

    def frames(*numbers):
        monkeypatch.setenv("FOOTCANDLE_CACHE", str(cache := tmp_path / str(numbers)))
        stage, pictures = footcandle.load(path, "size_px=16,16", "quality=fast"), {}
        for stage.frame in numbers:
            pictures[stage.frame] = stage.render()
        assert len(list(cache.iterdir())) == 2
        return pictures

    alone, after_others = frames(7), frames(24, 15, 0, 7)
    assert np.array_equal(alone[7], after_others[7])
    assert not np.array_equal(after_others[15], after_others[7])
