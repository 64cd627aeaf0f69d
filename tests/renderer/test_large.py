"""Pictures and textures that are larger than the GPU takes."""

import weakref

import numpy as np
import pytest
from msgspec.structs import replace

from footcandle.renderer.formats import encoding
from footcandle.renderer.formats.images import decode_texture, encode_png
from footcandle.renderer.gpu.device import shared_device
from footcandle.renderer.gpu.pieces import pieces
from footcandle.renderer.passes.display import to_display
from footcandle.renderer.protocol import messages
from footcandle.renderer.scene.geometry import Primitive
from footcandle.renderer.scene.lights import Point, Sun
from footcandle.renderer.scene.materials import Image, Material, Texture
from footcandle.renderer.scene.scene import Changes, Scene
from footcandle.renderer.scene.settings import Settings
from footcandle.renderer.session.render_passes import render_passes
from support.gltf import SQUARE_UVS
from support.scenes import CUBE, QUAD, add, camera, floor, from_above, lamp, render, session_for

EYE = camera((0, 3, 6))


def yard():
    scene = add(floor(40), "cube", CUBE, (0, 0.7, 0), 0.7)
    scene.lights = {"sun": lamp(Sun(0.02), (4, 3, 1)), "bulb": lamp(Point(0.3), (-2, 2, 1), 4000)}
    return scene


def in_pieces(monkeypatch, side_px):
    """As if the GPU could draw no more than that at once."""
    monkeypatch.setattr("footcandle.renderer.gpu.pieces._MAX_WHOLE_PIXELS", side_px**2)
    monkeypatch.setattr("footcandle.renderer.gpu.pieces._MAX_SIDE_PX", side_px)


@pytest.mark.parametrize("region", [None, (21, 7, 170, 135)], ids=["whole", "border"])
def test_pieces_join_into_the_very_picture(monkeypatch, region):
    session = session_for(yard())
    settings = Settings(quality="fast", samples=2, size_px=(211, 150), bloom=0.3, world_color=(0.2, 0.2, 0.3))

    def outputs():
        pixels = session.picture(EYE, settings, region)
        passes = render_passes(session, ("depth", "normal"), EYE, settings, region)
        return pixels, to_display(pixels, 9, settings).astype(int), *passes.values()

    whole = outputs()
    in_pieces(monkeypatch, 128)
    assert len(pieces(shared_device(), (170, 135), 32)) == 9
    for joined, expected, tolerance in zip(outputs(), whole, (2e-3, 1, 1e-3, 1e-3), strict=True):
        # Rounding may give a pixel on an edge to the other side.
        assert np.isclose(joined, expected, rtol=2e-3, atol=tolerance).mean() > 0.999


def test_a_picture_wider_than_the_gpu_takes():
    width = shared_device().max_texture_px + 100
    scene = floor()
    scene.lights["bulb"] = lamp(Point(), (0, 1, 0), 683 * np.pi, casts_shadow=False)
    view = replace(from_above(2 * 2 / width), far_m=9.0)
    row = session_for(scene).picture(view, Settings(quality="fast", indirect="off", size_px=(width, 2)))[0, :, 0]
    x = (np.arange(width) + 0.5) / width * 4 - 2
    assert row == pytest.approx((1 + x**2) ** -1.5, rel=0.01)


def test_an_array_too_long_for_one_run_of_bytes_travels(monkeypatch):
    monkeypatch.setattr(encoding, "_MAX_PART_BYTES", 100)
    pixels = np.arange(120, dtype=np.float32).reshape(5, 6, 4)
    assert np.array_equal(messages.decode_reply(encoding.encode(messages.Reply(pixels))).pixels, pixels)


def stripes(height, width):
    pixels = np.full((height, width, 4), 255, np.uint8)
    pixels[:, ::2, :3] = 0
    return Image(pixels)


def poster(image):
    quad = Primitive(QUAD.positions, QUAD.indices, uv_sets=[QUAD.positions[:, ::2] / 2 + 0.5])
    material = Material(unlit=True, textures={"base_color": Texture("stripes", nearest=True)})
    return session_for(add(Scene(images={"stripes": image}), "poster", quad, material=material))


def close_up(session):
    return session.picture(from_above(0.004), Settings(quality="fast", indirect="off", size_px=(16, 16)))[..., 0]


def test_a_texture_wider_than_the_gpu_takes_keeps_its_light():
    session = poster(stripes(3, shared_device().max_texture_px + 2))
    assert close_up(session) == pytest.approx(0.5, abs=0.01)
    assert ["1 texture" in message.text and "this GPU" in message.text for message in session.messages] == [True]


def test_textures_share_the_room_and_get_it_back(monkeypatch):
    monkeypatch.setenv("FOOTCANDLE_TEXTURE_MB", "2")
    session = poster(stripes(512, 512))
    assert (np.ptp(sharp := close_up(session)), session.messages) == (1, [])
    session.update(Changes(Scene(images={"other": stripes(512, 512)})))
    assert close_up(session) == pytest.approx(0.5, abs=0.01)
    assert "2 texture(s) are drawn reduced to at most 256" in session.messages[0].text
    session.update(Changes(removed={"images": ["other"]}))
    assert (np.array_equal(close_up(session), sharp), session.messages) == (True, [])


def test_a_large_texture_of_a_file_is_held_once_and_still_reads_as_an_array():
    pixels = np.tile(np.random.default_rng(0).integers(0, 256, (8, 8, 4), np.uint8), (128, 128, 1))
    image = decode_texture(encode_png(Image(pixels)))
    card = replace(QUAD, uv_sets=[SQUARE_UVS])
    scene = add(Scene(), "card", card, material=Material(unlit=True, textures={"base_color": Texture("skin")}))
    scene.images["skin"], held = image, weakref.ref(image.pixels)
    first = render(scene, from_above(0.01))
    assert held() is None
    assert np.array_equal(image.pixels, pixels)
    assert (image.pixels.max(), image.pixels[3, 4, 1], (image.pixels // 2)[1, 1, 0]) == (
        pixels.max(),
        pixels[3, 4, 1],
        pixels[1, 1, 0] // 2,
    )
    assert (encoding.digest(image), encode_png(image)) == (encoding.digest(Image(pixels)), encode_png(Image(pixels)))
    assert np.array_equal(render(scene, from_above(0.01)), first)
    with pytest.raises(ValueError, match="read-only"):
        image.pixels[0][:] = 0
