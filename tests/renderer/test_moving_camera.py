"""A moving camera's frames share their planning, and so leave the GPU nothing to wait for but the picture."""

import moderngl
import numpy as np
import pytest
from msgspec.structs import replace

import footcandle as fc
from footcandle.renderer.scene.cameras import Equirectangular, Film
from footcandle.renderer.scene.geometry import Instance, Visibility
from footcandle.renderer.scene.lights import Light, LightOptions, Point, ShadowOptions, Spot, Sun
from footcandle.renderer.scene.materials import Material
from footcandle.renderer.scene.settings import Settings
from support.scenes import CUBE, QUAD, add, camera, floor, lamp, placed, sphere

SETTINGS = Settings(quality="fast", size_px=(160, 120), indirect="off")


def yard():
    scene = add(add(floor(), "box", CUBE, (-1, 0.5, 0), 0.5), "ball", sphere(12), (1, 0.6, 0), 0.6)
    scene.lights = {"sun": lamp(Sun(0.01), (2, 5, 1)), "bulb": lamp(Point(0.05), (0, 2, 2), 2000)}
    return scene


def walk(count):
    return [camera((0.03 * i, 4, 7 - 0.03 * i), (0.08 * i, 0, 0)) for i in range(count)]


def error(picture, exact):
    return np.abs(picture - exact)[..., :3].mean() / exact[..., :3].mean()


@pytest.fixture
def readbacks(monkeypatch):
    made = []
    for kind in (moderngl.Texture, moderngl.Framebuffer, moderngl.Buffer):
        for name in ("read", "read_into"):
            real = getattr(kind, name)
            monkeypatch.setattr(kind, name, lambda *args, real=real, **more: made.append(1) or real(*args, **more))
    return made


def test_most_frames_read_only_their_picture_and_look_like_exact_ones(readbacks):
    moving, fresh, counts = fc.Stage(yard(), SETTINGS), fc.Stage(yard(), SETTINGS), []
    for view in walk(24):
        readbacks.clear()
        picture = moving.render(view)
        counts.append(len(readbacks))
        assert error(picture, fresh.render(view, exact=True)) < 0.003
    assert set(counts[1:]) == {1, 2}
    assert counts.count(1) >= 18


@pytest.mark.parametrize("then", ["stops", "jumps", "asks", "a thing moves", "a lamp moves", "a setting changes"])
def test_a_frame_is_exact_again_after_anything_but_a_small_step(then):
    stage, (*views, view) = fc.Stage(yard(), SETTINGS), walk(5)
    for before in views:
        stage.render(before)
    view = {"stops": views[-1], "jumps": camera((-5, 2, -3))}.get(then, view)
    if then == "a thing moves":
        stage.change(Instance, "box", matrices=placed((0, 0.5, 1), 0.5))
    elif then == "a lamp moves":
        stage.change(Light, "bulb", pose=lamp(Point(), (1, 2, 2)).pose)
    elif then == "a setting changes":
        stage.set(sun_shadow_scale=0.5)
    picture = stage.render(view, exact=then == "asks")
    assert np.array_equal(picture, fc.Stage(stage.scene, stage.settings).render(view))


def test_a_lamp_that_comes_into_view_has_its_shadow_at_once(readbacks):
    """The camera looks along the floor, below the shade that hides a spot's whole beam from it."""
    scene = add(floor(), "shade", QUAD, (3.5, 2, 0), 0.6)
    scene.lights = {"sun": lamp(Sun(), (-1, 1, 0), 1), "spot": lamp(Spot(outer_rad=0.2), (3.5, 3, 0), 1e6, (3.5, 0, 0))}
    stage, counts = fc.Stage(scene, SETTINGS), []
    for step in range(40):
        readbacks.clear()
        assert stage.render(camera((0.06 * step, 1, 3), (0.06 * step, 0, 0), 40))[..., :3].max() < 0.01
        counts.append(len(readbacks))
    assert counts.count(1) > 25
    stage.change(Light, "spot", casts_shadow=False)
    assert stage.render(camera((2.34, 1, 3), (2.34, 0, 0), 40))[..., :3].max() > 1


def test_fades_and_cascades_keep_up_with_the_camera():
    scene = yard()
    cascades = ShadowOptions(sun_layout="cascades", shadow_distance_m=12, cascade_count=2)
    fade = LightOptions(distance_fade=True, fade_begin_m=4, fade_length_m=1.2)
    scene.lights = {"sun": replace(scene.lights["sun"], shadow=cascades)} | {
        "bulb": replace(scene.lights["bulb"], options=fade, casts_shadow=False)
    }
    moving, fresh = fc.Stage(scene, SETTINGS), fc.Stage(scene, SETTINGS)
    for view in walk(24)[::2]:
        assert np.array_equal(moving.render(view), fresh.render(view, exact=True))


def test_a_sequence_is_read_one_frame_behind_and_has_the_same_pictures(monkeypatch):
    stage, alone, events = fc.Stage(yard(), SETTINGS), fc.Stage(yard(), SETTINGS), []
    take = moderngl.Buffer.read_into
    monkeypatch.setattr(moderngl.Buffer, "read_into", lambda *args: events.append("read") or take(*args))

    def cameras(own):
        for step, view in enumerate(walk(6)):
            if step == 4:
                own.set(size_px=(50, 30), bloom=0.2)
            events.append("drawn")
            yield view

    pictures = list(stage.render_sequence(cameras(stage)))
    assert events == ["drawn", *["drawn", "read"] * 5, "read"]
    for picture, view in zip(pictures, cameras(alone), strict=True):
        assert np.array_equal(picture, alone.render(view))


@pytest.mark.parametrize("kind", ["measured", "panorama", "shadow catcher", "prism", "in pieces"])
def test_pictures_that_the_host_works_on_are_the_same_in_a_sequence(kind, monkeypatch):
    stage, view = fc.Stage(yard(), replace(SETTINGS, size_px=(48, 32))), walk(1)[0]
    if kind == "measured":
        stage.set(view="luminance")
    elif kind == "panorama":
        view = replace(view, film=Film(equirectangular=Equirectangular()))
    elif kind == "shadow catcher":
        stage.change(Instance, "floor", visibility=Visibility(shadow_catcher=True))
    elif kind == "prism":
        stage.change(Material, "ball", transmission=1.0, thickness=1.0, dispersion=5.0)
    else:
        monkeypatch.setattr(stage.session.renderer.device, "max_texture_px", 32)
    (picture,) = stage.render_sequence([view], exact=True)
    assert np.array_equal(picture, stage.render(view, exact=True))


def test_a_sequence_gives_its_finished_pictures_before_an_error():
    pictures = fc.Stage(yard(), SETTINGS).render_sequence([*walk(1), "absent"])
    assert next(pictures)[..., :3].any()
    with pytest.raises(fc.FootcandleError, match="absent"):
        next(pictures)
