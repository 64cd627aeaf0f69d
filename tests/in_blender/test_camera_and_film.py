import bpy
import numpy as np
import pytest

from support.stage import aim, assign, error, matt, principled


@pytest.fixture
def props(stage):
    stage.still_life()
    stage.shape("monkey", matt((0.8, 0.3, 0.1)), (0.5, 0, 0.9))
    return stage


@pytest.mark.parametrize(
    ("size", "lens"),
    [
        ((128, 96), {"shift_x": 0.2, "shift_y": -0.1}),
        ((96, 128), {"shift_x": 0.1, "shift_y": 0.15}),
        ((128, 96), {"sensor_fit": "VERTICAL", "shift_x": -0.2}),
        ((96, 128), {"sensor_fit": "HORIZONTAL", "shift_y": 0.2, "sensor_width": 24}),
        ((128, 96), {"type": "ORTHO", "ortho_scale": 5, "shift_x": 0.1}),
        ((96, 128), {"type": "ORTHO", "ortho_scale": 5, "shift_y": 0.1}),
        ((128, 96), {"clip_start": 6.2, "clip_end": 9}),
    ],
    ids=str,
)
def test_framing_matches_cycles(props, size, lens):
    props.size(*size)
    assign(props.camera.data, **lens)
    props.assert_like_cycles(3)


def test_pixel_aspect_and_percentage(props):
    props.size(256, 192)
    assign(props.scene.render, pixel_aspect_y=1.6, resolution_percentage=50)
    props.assert_like_cycles(3)


def test_export_at_another_size_frames_as_blender_would(props):
    props.camera.data.shift_x = 0.1
    exported = props.exported("--size", "96x128")
    props.size(96, 128)
    assert error(exported, props.render()) < 0.5


def test_export_has_every_camera_and_knows_the_active_one(props):
    side = aim(props.add(bpy.data.cameras.new("A side"), (6, 0, 2)), (0, 0, 0))
    assert error(props.exported(), props.render()) < 0.5
    from_side = props.exported("--camera", "A side")
    props.scene.camera = side
    assert error(from_side, props.render()) < 0.5


def test_transparent_film(stage):
    stage.world((0.3, 0.3, 0.3))
    stage.shape("uv_sphere", matt(), (-1, 0, 0))
    stage.shape("plane", principled({"Alpha": 0.4}), (1.2, 0, 0))
    stage.scene.render.film_transparent = True
    ours, reference = stage.render(), stage.cycles()
    assert not ours[0, 0].any()
    assert np.abs(ours - reference)[..., 3].mean() < 0.005
    assert np.abs(stage.exported() - ours).max() < 0.01


@pytest.mark.parametrize("crop", [False, True])
def test_border_is_that_part_of_the_whole_picture(props, crop):
    assign(props.scene.render, use_border=True, use_crop_to_border=crop)
    assign(props.scene.render, border_min_x=0.31, border_max_x=0.83, border_min_y=0.22, border_max_y=0.9)
    ours, reference = props.render(), props.cycles()
    assert ours.shape == reference.shape
    assert np.abs(ours - reference).mean() < 0.006


@pytest.mark.parametrize(
    ("view", "look", "formula", "most_steps"),
    [
        ("Standard", "None", "standard", 1),
        ("Khronos PBR Neutral", "None", "neutral", 1.5),
        ("AgX", "None", "agx", 3),
        ("Filmic", "High Contrast", None, None),
    ],
)
def test_command_line_shows_what_blender_shows(stage, view, look, formula, most_steps):
    """The same exposure and view transform, on colours from near black to far past white."""
    colours = np.random.default_rng(0).uniform(0.02, 1, (48, 3)) ** 2
    for i, colour in enumerate(colours):
        glow = {"Base Color": (0, 0, 0, 1), "Emission Color": (*colour, 1), "Emission Strength": 2 ** (i / 5 - 6)}
        stage.shape("plane", principled(glow), (i % 8 - 3.5, i // 8 - 2.5, 0), size=1)
    stage.look_down(8)
    stage.scene.footcandle.quality = "fast"
    assign(stage.scene.view_settings, view_transform=view, look=look, exposure=0.7)
    shown = stage.render(suffix=".png")
    assert np.abs(stage.exported(suffix=".png") - shown)[..., :3].mean() * 255 < 1.5
    if formula:
        picture = stage.rendered_export("--set", f"view_transform={formula}", suffix=".png")
        assert np.abs(picture - shown)[..., :3].mean() * 255 < most_steps
    else:
        assign(stage.scene.view_settings, view_transform="Standard", look="None")
        bpy.ops.footcandle.import_scene(filepath=str(stage.folder / "scene.glb"))
        assert (stage.scene.view_settings.view_transform, stage.scene.view_settings.look) == (view, look)
