"""What is captured of a world, against Cycles' own panorama of it."""

import json
import math
import os
import subprocess

import bpy
import numpy as np
import pytest

from bl_ext.user_default.footcandle.addon.capture import world_render
from bl_ext.user_default.footcandle.addon.capture.context import Capture
from bl_ext.user_default.footcandle.addon.capture.images import Images
from bl_ext.user_default.footcandle.addon.capture.scene import Walk
from bl_ext.user_default.footcandle.addon.capture.settings import capture_settings
from bl_ext.user_default.footcandle.addon.engine import engine
from bl_ext.user_default.footcandle.renderer.core import errors
from bl_ext.user_default.footcandle.renderer.protocol.changes import ChangeTracker
from bl_ext.user_default.footcandle.renderer.scene import panoramas
from support.stage import assign, feed, image, matt, node, set_surface

WIDTH = 64


@pytest.fixture
def world(stage):
    stage.world((1, 1, 1))
    stage.scene.footcandle.world_capture_px = 256
    return stage.scene.world


@pytest.fixture
def children(monkeypatch):
    """Lists the runs of the second Blender."""
    module, runs = world_render, []
    run = module._render
    monkeypatch.setattr(module, "_render", lambda *arguments: runs.append(arguments) or run(*arguments))
    module.panoramas.clear()
    return runs


def show(world, color, strength=1.0):
    return feed(world.node_tree.nodes["Background"], {"Color": color, "Strength": strength})


def new_images():
    return Images()


def captured(images=None, cancelled=bool):
    """The scene, the settings and the messages."""
    capture = Capture(bpy.context.evaluated_depsgraph_get(), images or new_images())
    scene = Walk(capture, cancelled).scene
    return scene, capture_settings(capture), list(capture.messages)


def swirl(float_buffer=True, sun=0.0):
    """Smooth, and different in every direction."""
    pixels = np.dstack([0.5 + 0.4 * panoramas.directions(128, 256), np.ones((128, 256))]).astype("f4")
    pixels[30:32, 100:102, :3] += sun
    if not float_buffer:
        return image(pixels[::-1])
    picture = bpy.data.images.new("Swirl", 256, 128, float_buffer=True)
    picture.pixels.foreach_set(pixels[::-1].ravel())
    return picture


def turned(world, euler_rad, kind="POINT"):
    coordinates = node(world, "TexCoord").outputs["Generated"]
    return node(world, "Mapping", {"Vector": coordinates, "Rotation": euler_rad}, vector_type=kind)


def our_panorama(which="background"):
    scene, settings, _ = captured()
    entry = scene.worlds["world"]
    pixels = scene.panoramas[getattr(entry, which)].pixels
    x, y, z = np.moveaxis(panoramas.directions(WIDTH * 2, WIDTH * 4) @ entry.rotation, -1, 0)
    rows = np.minimum(np.arccos(y.clip(-1, 1)) / math.pi * len(pixels), len(pixels) - 1).astype(int)
    columns = ((0.5 + np.arctan2(z, x) / math.tau) * pixels.shape[1]).astype(int) % pixels.shape[1]
    return panoramas.reduced(pixels[rows, columns], WIDTH) * settings.world_color


def assert_like_cycles(stage):
    assign(stage.camera, rotation_euler=(math.pi / 2, 0, -math.pi / 2))
    assign(stage.camera.data, type="PANO", panorama_type="EQUIRECTANGULAR")
    stage.size(WIDTH, WIDTH // 2)
    stage.scene.cycles.pixel_filter_type = "BOX"
    stage.scene.world.cycles.sampling_method = "NONE"
    # A colour outside the gamut has a negative channel, which a panorama may not.
    theirs = stage.cycles(16)[..., :3].clip(0)
    stage.camera.data.type = "PERSP"
    assert np.abs(our_panorama() - theirs).mean() < 0.01 * theirs.mean()


def lux_on_the_floor(scene, settings):
    """In pixel values, and the part of it that lamps give."""
    entry = scene.worlds["world"]
    pixels = scene.panoramas[entry.lighting].pixels
    cosines = np.maximum(panoramas.directions(*pixels.shape[:2]) @ entry.rotation[1], 0)
    suns = sum(light.intensity / 683 * light.pose[1, 2] * np.array(light.color) for light in scene.lights.values())
    return panoramas.total(pixels * cosines[..., None]) * settings.world_color + suns, suns


def assert_lights_like_cycles(stage, scene, settings):
    """The light on open ground, and in the shadow of a high ball where our sun would put it."""
    stage.shape("plane", matt(), size=4)
    stage.look_down(0.01)
    stage.size(8, 8)
    whole, sun = lux_on_the_floor(scene, settings)
    assert stage.cycles(256)[..., :3].mean(axis=(0, 1)) * math.pi == pytest.approx(whole, rel=0.02)
    x, y, z = next(iter(scene.lights.values())).pose[:3, 2] * 100
    stage.shape("uv_sphere", matt(), (x, -z, y), radius=5)
    assert stage.cycles(256)[..., :3].mean(axis=(0, 1)) * math.pi == pytest.approx(whole - sun, abs=0.02 * whole.max())


def test_plain_colour_has_no_panorama(world):
    show(world, node(world, "RGB"), 3).inputs["Color"].links[0].from_socket.default_value = (0.1, 0.2, 0.3, 1)
    scene, settings, messages = captured()
    assert (scene.worlds, scene.panoramas, messages) == ({}, {}, [])
    assert settings.world_color == pytest.approx((0.3, 0.6, 0.9))


@pytest.mark.parametrize(("float_buffer", "kind"), [(True, "POINT"), (False, "TEXTURE")])
def test_image_is_read_with_its_rotation_strength_and_tint(stage, world, children, float_buffer, kind):
    texture = node(world, "TexEnvironment", {"Vector": turned(world, (0.3, -0.5, 2), kind)}, image=swirl(float_buffer))
    texture.texture_mapping.rotation = (0.4, 0, 1)
    tint = node(world, "Mix", data_type="RGBA", blend_type="MULTIPLY")
    show(world, feed(tint, {0: 1, 1: texture, 2: (1, 0.5, 0.25, 1)}), 2)
    assert_like_cycles(stage)
    assert captured()[1].world_color == pytest.approx((2, 1, 0.5))
    assert not children


@pytest.mark.parametrize(("kind", "interpolation"), [("POINT", "Closest"), ("TEXTURE", "Linear")])
def test_image_that_is_stretched_and_shifted_needs_no_second_blender(stage, world, children, kind, interpolation):
    mapping = feed(turned(world, (0.3, -0.5, 2), kind), {"Location": (0.1, 0, 0.3), "Scale": (1, -1.2, 0.5)})
    texture = node(world, "TexEnvironment", {"Vector": mapping}, image=swirl(), interpolation=interpolation)
    texture.texture_mapping.rotation = (0.4, 0, 1)
    show(world, texture)
    assert_like_cycles(stage)
    assert not children


def test_sun_of_an_image_shades_where_cycles_does(stage, world):
    show(world, node(world, "TexEnvironment", {"Vector": turned(world, (0.2, 0, 1))}, image=swirl(sun=3000)), 0.5)
    scene, settings, _ = captured()
    assert [light.of_world for light in scene.lights.values()] == [True]
    assert_lights_like_cycles(stage, scene, settings)
    stage.scene.footcandle.world_sun = False
    assert not captured()[0].lights


def test_sky_texture_has_its_suns_energy_and_is_captured_once(stage, world, children):
    background = show(world, node(world, "TexSky", sun_elevation=0.6, sun_rotation=2.0), 0.1)
    scene, settings, _ = captured()
    assert_lights_like_cycles(stage, scene, settings)
    feed(background, {"Strength": 0.2})
    assert captured()[0].lights["<world sun>"].intensity == pytest.approx(2 * scene.lights["<world sun>"].intensity)
    assert len(children) == 1


def test_any_nodes_are_captured_as_they_are_on_this_frame(stage, world):
    group = bpy.data.node_groups.new("Group", "ShaderNodeTree")
    for name, side, kind in (("Turn", "INPUT", "Vector"), ("Out", "OUTPUT", "Color")):
        group.interface.new_socket(name, in_out=side, socket_type=f"NodeSocket{kind}")
    gradient = node(group, "TexGradient", {0: turned(group, node(group, "NodeGroupInput"))}, gradient_type="EASING")
    ramp = node(group, "ValToRGB", {0: gradient.outputs[1]})
    for position, color in ((0.2, (1, 0, 0, 1)), (0.6, (0, 0.5, 2, 1))):
        ramp.color_ramp.elements.new(position).color = color
    ramp.color_ramp.elements[-1].position = 0.8
    curves = node(group, "RGBCurve", {"Color": ramp})
    for point in ((0.2, 0.6), (0.7, 0.3)):
        curves.mapping.curves[1].points.new(*point)
    curves.mapping.update()
    node(group, "NodeGroupOutput", {0: curves})
    used = node(world, "Group", node_tree=group)
    for frame in (1, 11):
        assign(used.inputs[0], default_value=(0, frame / 5, 0)).keyframe_insert("default_value", frame=frame)
    ball = node(world, "TexEnvironment", image=swirl(float_buffer=False), projection="MIRROR_BALL")
    wide = node(world, "TexEnvironment", image=swirl())
    shaders = [node(world, "Background", {"Color": color}) for color in (used, ball, wide)]
    set_surface(
        world, node(world, "AddShader", {0: shaders[0], 1: node(world, "MixShader", {1: shaders[1], 2: shaders[2]})})
    )
    stage.scene.frame_set(6)
    assert_like_cycles(stage)


def test_other_colour_spaces_and_a_groups_conversions_are_honoured(stage, world):
    group = bpy.data.node_groups.new("Group", "ShaderNodeTree")
    for name, side, kind in (("In", "INPUT", "Float"), ("Out", "OUTPUT", "Color")):
        group.interface.new_socket(name, in_out=side, socket_type=f"NodeSocket{kind}")
    node(group, "NodeGroupOutput", {0: node(group, "NodeGroupInput")})
    texture = node(world, "TexEnvironment", image=swirl(float_buffer=False))
    show(world, feed(node(world, "Group", node_tree=group), {0: texture}))
    assert_like_cycles(stage)
    show(world, texture)
    texture.image.colorspace_settings.name = "Display P3"
    assert_like_cycles(stage)


def test_each_frame_of_an_image_sequence_is_shown(stage, world):
    for frame, grey in ((1, 0.0), (2, 1.0)):
        image(np.full((4, 8, 4), (grey, 1, grey, 1))).save(filepath=str(stage.folder / f"sky{frame}.png"))
    texture = node(world, "TexEnvironment", image=bpy.data.images.load(str(stage.folder / "sky1.png")))
    texture.image.source, texture.image_user.frame_duration = "SEQUENCE", 2
    show(world, texture)
    stage.scene.frame_set(2)
    assert our_panorama() == pytest.approx(1, abs=0.01)


def test_camera_rays_get_their_own_background(stage, world, children):
    lighting = show(world, node(world, "TexEnvironment", {"Vector": turned(world, (0, 0, 1))}, image=swirl()), 2)
    expected = our_panorama()
    backdrop = node(world, "Background", {"Color": (3, 0.2, 0, 1)})
    set_surface(world, node(world, "MixShader", {0: node(world, "LightPath"), 1: lighting, 2: backdrop}))
    assert_like_cycles(stage)
    assert our_panorama("lighting") == pytest.approx(expected, rel=1e-4)
    assert not children


def test_ray_visibility_hides_the_background(world):
    world.cycles_visibility.camera = False
    assert captured()[1].background == "hidden"


def test_turning_world_sends_its_pixels_once(stage, world):
    mapping = turned(world, (0, 0, 0))
    show(world, node(world, "TexEnvironment", {"Vector": mapping}, image=swirl(sun=3000)))
    images, tracker = new_images(), ChangeTracker()
    first = captured(images)[0]
    tracker.changes_to(first)
    feed(mapping, {"Rotation": (0, 0, 1)})
    second = captured(images)[0]
    changed = tracker.changes_to(second).put
    assert (list(changed.worlds), list(changed.lights), changed.panoramas) == (["world"], ["<world sun>"], {})
    assert all(second.panoramas[key] is panorama for key, panorama in first.panoramas.items())


def test_animation_sends_each_frames_world(stage, world, monkeypatch):
    mapping = turned(world, (0, 0, 0))
    background = show(world, node(world, "TexEnvironment", {"Vector": mapping}, image=swirl()))
    for frame in (1, 2):
        for socket, value in ((mapping.inputs["Rotation"], (0, 0, frame)), (background.inputs["Strength"], frame)):
            assign(socket, default_value=value).keyframe_insert("default_value", frame=frame)
    client, sent = engine.client, []
    exchange = client.exchange
    monkeypatch.setattr(client, "exchange", lambda *given, **named: (sent.append(given), exchange(*given, **named))[1])
    stage.size(8, 8)
    assign(stage.scene, frame_end=2).footcandle.quality = "fast"
    assign(stage.scene.render, engine="FOOTCANDLE", filepath=str(stage.folder / "frame"))
    bpy.ops.render.render(animation=True)
    assert [settings.world_color[0] for _, settings, *_ in sent] == [1, 2]
    assert [scene.worlds["world"].rotation[0, 0] for scene, *_ in sent] == pytest.approx(np.cos([1, 2]))


def test_missing_image_is_named(stage, world):
    show(world, node(world, "TexEnvironment", image=assign(swirl(), source="FILE", filepath="/nowhere/sky.hdr")))
    _, settings, messages = captured()
    assert settings.world_color == (0.5, 0.5, 0.5)
    assert ["/nowhere/sky.hdr" in message.text for message in messages] == [True]


def test_capture_can_be_cancelled_and_times_out(world, monkeypatch):
    show(world, node(world, "TexNoise"))
    with pytest.raises(errors.CancelledError):
        captured(cancelled=lambda: True)
    monkeypatch.setattr(world_render, "TIME_LIMIT_S", 0)
    with pytest.raises(errors.FootcandleError, match="took over 0 s"):
        captured()


def test_converted_sky_lights_cycles_the_same(stage, world):
    assign(stage.scene.footcandle, sky=True, sky_hour=15.5, sky_north_deg=30)
    scene, settings, _ = captured()
    assert stage.scene.world == world
    bpy.ops.footcandle.convert_sky()
    assert world.use_fake_user
    assert lux_on_the_floor(*captured()[:2])[0] == pytest.approx(lux_on_the_floor(scene, settings)[0], rel=0.005)
    assert_lights_like_cycles(stage, scene, settings)


def test_export_holds_the_world_its_sun_and_the_materials_factors(stage, world):
    show(world, node(world, "TexEnvironment", {"Vector": turned(world, (0, 0, 1))}, image=swirl(sun=3000)), 2)
    assign(stage.shape("cube", matt()).data.materials[0].footcandle, world_factor=0.5, world_specular_factor=2)
    files = []
    for _ in range(2):
        assert stage.export() == []
        files.append({path: path.read_bytes() for path in stage.folder.rglob("*") if path.is_file()})
    assert files[0] == files[1]
    sun = captured()[0].lights["<world sun>"]
    (plain,) = stage.document()["extensions"]["KHR_lights_punctual"]["lights"]
    assert (plain["type"], plain["intensity"]) == ("directional", pytest.approx(sun.intensity))
    reader = (
        "import json, pathlib, sys; from footcandle.renderer.formats.render_setup import load_setup;"
        "s = load_setup(pathlib.Path(sys.argv[1])).scene;"
        "print(json.dumps([[[x.intensity, *x.pose[:3, 2]] for x in s.lights.values()], len(s.panoramas),"
        "[[x.world_factor, x.world_specular_factor] for x in s.materials.values()]]))"
    )
    output = subprocess.check_output([os.environ["FOOTCANDLE_TEST_PYTHON"], "-c", reader, stage.folder / "scene.glb"])
    assert json.loads(output) == [[pytest.approx([sun.intensity, *sun.pose[:3, 2]])], 2, [[0.5, 2]]]


def test_a_worlds_volume_hides_what_is_far_as_in_cycles(stage, world):
    feed(world.node_tree.get_output_node("ALL"), {"Volume": node(world, "VolumeAbsorption", {0: (0, 0, 0, 1), 1: 0.3})})
    sign = matt()
    stage.shape("plane", set_surface(sign, node(sign, "Emission")), size=40)
    stage.scene.unit_settings.scale_length = 0.5
    stage.size(32, 24)
    stage.assert_like_cycles(4)
