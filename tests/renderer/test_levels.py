"""Lightmaps on scenes that are built as levels are: of kits, sheets and vast grounds, and baked again after edits."""

import math

import numpy as np
import pytest
from msgspec.structs import replace

from footcandle.renderer.bake.surfaces import unwrapping
from footcandle.renderer.formats.bakes.stored import StoredBakes, pack_bakes, unpack_bakes
from footcandle.renderer.formats.encoding import encode
from footcandle.renderer.scene.bake_orders import BakeOrder
from footcandle.renderer.scene.bakes import Bakes, place_id, shape_id, with_surface_light
from footcandle.renderer.scene.geometry import Mesh, Primitive, Visibility
from footcandle.renderer.scene.lightmap_texels import BURIED, STARVED
from footcandle.renderer.scene.lights import Area, LightOptions, Point, Sun
from footcandle.renderer.scene.materials import Image, Material, Texture
from footcandle.renderer.scene.scene import Changes, Scene
from support.rooms import grey, picture, settings_for
from support.scenes import CUBE, QUAD, add, camera, floor, from_above, grid, lamp, placed, session_for, sphere

MAPPED = {"baked_light": "lightmap", "lightmap_size_px": 256, "indirect": "baked"}
SKY = (1.0, 1.0, 1.0)
BAKED = LightOptions(bake_mode="baked")
# In the XY plane, facing +Z.
WALL = Primitive(np.float32([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]]), QUAD.indices)


def bake(scene, last=None, session=None, rounds=None, **settings):
    order = BakeOrder(surfaces=True, last_surfaces=last, rounds=rounds)
    return (session or session_for(scene)).bake(order, settings_for(**MAPPED | settings)).surfaces


def drawn(scene, light, eye, **settings):
    return picture(with_surface_light(scene, light, settings_for(**MAPPED)), eye, **MAPPED | settings)


def regions_of(scene, light, name):
    return light.regions[place_id(shape_id(scene.meshes[name]), scene.instances[name].matrices[0])]


def unbaked(scene, *names):
    for name in names:
        scene.instances[name].visibility = Visibility(baked_light="none")
    return scene


def test_pieces_that_touch_overlap_or_are_mirrored_show_no_step():
    scene = add(Scene(), "left", CUBE, (-1, -0.1, 0), (0.5, 0.1, 1.5))
    add(scene, "mirrored", CUBE, (0, -0.1, 0), (-0.5, 0.1, 1.5))
    add(scene, "overlapping", CUBE, (0.9, -0.101, 0), (0.6, 0.1, 1.5))
    scene.instances["mirrored"].visibility = Visibility(lightmap_scale=2)
    unbaked(add(scene, "ball", sphere(24), (0, 1.5, 0), 1, grey(0)), "ball")
    light = bake(scene, world_color=SKY, lightmap_texels_per_m=12)
    seen = drawn(scene, light, from_above(1, 0.2), size=100, world_color=SKY)[..., 0]
    shares = seen / (1 - 1.5 / np.hypot(np.hypot(*grid(1, 100)), 1.5) ** 3)
    assert np.abs(shares - 1).mean() < 0.05
    assert np.abs(np.diff(shares)[:, [24, 74]]).mean(axis=0).max() < 0.008


def test_a_vast_ground_keeps_its_texels_for_what_stands_on_it():
    scene = add(floor(1000), "table", CUBE, (3, 1, 0), (1, 0.05, 1), grey(0))
    scene.lights["sun"] = lamp(Sun(), (0, 1, 0), 683 * math.pi, options=BAKED)
    light = bake(scene, lightmap_size_px=512)
    assert light.texels_per_m >= 8
    assert len(light.pages) == 1
    x, z = grid(2, 48)
    away = np.abs(np.maximum(np.abs(x), np.abs(z)) - 1) > 0.15
    seen = drawn(scene, light, from_above(2, 0.2, (3, 0)))[..., 0]
    assert seen[away] == pytest.approx((np.maximum(np.abs(x), np.abs(z)) > 1)[away] * 1.0, abs=0.02)
    assert drawn(scene, light, from_above(990, 0.2, (0, 9))) == pytest.approx(1, abs=0.02)

    # The cut leaves no crack, and is stored whole.
    stored = unpack_bakes(pack_bakes(StoredBakes(bakes=Bakes(surfaces=light)))).bakes.surfaces
    (part,) = with_surface_light(scene, stored, settings_for(**MAPPED)).meshes["floor|0"].primitives
    corners = part.positions[part.indices].reshape(-1, 3, 3)
    middles, uses = np.unique((corners + np.roll(corners, 1, axis=1)).reshape(-1, 3) / 2, axis=0, return_counts=True)
    assert np.array_equal(uses == 1, np.abs(middles).max(axis=1) == 1)


def test_buried_faces_take_no_room_and_the_view_marks_texels():
    scene = add(add(Scene(), "wall", CUBE, scale=(1, 1, 0.2)), "pillar", CUBE, (1, 0, 0), (0.3, 1.1, 0.3))
    add(scene, "sliver", CUBE, (-1, 0, 0), (0.3, 0.98, 0.3))
    add(scene, "hall", QUAD, (0, -2, 0), 7)
    light = bake(scene, world_color=SKY, lightmap_texels_per_m=20, lightmap_size_px=104)
    sizes = sorted(sorted(size) for size in regions_of(scene, light, "wall").rects_px[:, 2:].tolist())
    assert sizes == [[2, 2], [9, 41], [9, 41], [9, 41], [41, 41], [41, 41]]
    assert {0, BURIED, STARVED} == {mark for page in light.pages for mark in np.unique(page.marks).tolist()}
    seen = drawn(scene, light, camera((4, 0, 4), (4, -2, 4.1)), view="lightmap_density").mean(axis=(0, 1))
    assert seen[0] > seen[1] > seen[2]


@pytest.mark.parametrize("side", [1, -1])
def test_a_wall_of_no_thickness_is_lit_on_each_side(side):
    scene = add(floor(3), "wall", WALL, (0, 1, 0), (1, 1, side))
    scene.materials["floor"] = grey(0)
    scene.lights["red"] = lamp(Sun(), (0, 0, 1), 683 * math.pi, color=(1, 0, 0), options=BAKED)
    scene.lights["blue"] = lamp(Sun(), (0, 0, -1), 683 * math.pi, color=(0, 0, 1), options=BAKED)
    lit = with_surface_light(scene, bake(scene), settings_for(**MAPPED))
    lit.lights = {}
    for z, color in ((2, [1, 0, 0]), (-2, [0, 0, 1])):
        assert picture(lit, camera((0, 1, z), (0, 1, 0), 30), **MAPPED).mean(axis=(0, 1)) == pytest.approx(
            color, abs=0.01
        )
    # Nobody sees the ground from below.
    assert len(lit.meshes["floor|0"].primitives[0].indices) == 6


@pytest.mark.parametrize(
    "material",
    [grey(0.8, textures={"normal": Texture("tilt")}), Material(roughness=0.6)],
    ids=["normal map", "metal"],
)
def test_a_baked_lamp_shades_as_a_live_one(material):
    uvs = np.float32([[0, 1], [1, 1], [1, 0], [0, 0]])
    scene = add(Scene(), "floor", replace(QUAD, uv_sets=[uvs]), material=material)
    scene.images["tilt"] = Image(np.full((1, 1, 4), (190, 128, 238, 255), np.uint8))
    scene.lights["lamp"] = lamp(Point(), (1, 1.5, -1), options=BAKED)
    view = camera((-1, 1.5, 1), degrees=20)
    assert drawn(scene, bake(scene), view) == pytest.approx(picture(scene, view, **MAPPED), rel=0.05)


def test_the_mask_holds_the_shadows_of_more_lamps_than_it_has_channels():
    scene = unbaked(add(floor(2), "table", CUBE, (0, 1, 0), (0.6, 0.02, 0.6), grey(0)), "table")
    scene.lights["sun"] = lamp(Sun(0.2), (1, 2, 0), 500)
    scene.lights["panel"] = lamp(Area((0.5, 0.5)), (0, 3, 1), 4000)
    for number in range(5):
        scene.lights[f"bulb {number}"] = lamp(Point(0.1), (math.cos(number), 2.5, math.sin(number)), 300 * (1 + number))
    light, view = bake(scene, bake_quality="balanced", lightmap_texels_per_m=24, bounces=0), from_above(1.9, 0.3)
    assert sorted(light.mask_channels.values()) in ([0, 1, 1, 1, 2, 2, 3], [0, 1, 1, 2, 2, 2, 3])
    masked, traced = (
        drawn(scene, light, view, max_shadowed_lights=0),
        picture(scene, view, quality="balanced", bounces=0),
    )
    assert np.abs(masked - traced).mean() < 0.025 * traced.mean()


def test_what_moves_leaves_no_ghost_and_takes_the_light_around_it():
    scene = add(add(floor(2), "wall", CUBE, (0, 1, -1.5), (2, 1, 0.1)), "box", CUBE, (0, 0.3, 0), 0.3)
    scene.instances["box"].moves = True
    scene.lights["lamp"] = lamp(Point(), (-1, 2, 1), 4000, options=BAKED)
    settings = settings_for(**MAPPED, world_color=(0.1, 0.1, 0.1), lightmap_texels_per_m=12)
    bakes = session_for(scene).bake(BakeOrder(automatic=True, surfaces=True), settings)
    del scene.instances["box"]
    assert encode(session_for(scene).bake(BakeOrder(automatic=True, surfaces=True), settings)) == encode(bakes)

    bakes.put_into(lit := with_surface_light(scene, bakes.surfaces, settings))
    bare = session_for(lit).picture(from_above(0.2), settings)[..., :3].mean()
    add(lit, "tile", QUAD, (0, 0.01, 0), 0.3)
    assert session_for(lit).picture(from_above(0.2), settings)[..., :3].mean() == pytest.approx(bare, rel=0.05)


def test_an_edit_moves_no_other_objects_texels():
    scene = floor(3)
    for number in range(4):
        add(scene, f"crate {number}", CUBE, (number - 1.5, 0.5, 0), 0.2 + number / 20)
    before, kept = bake(scene, rounds=0), ("floor", "crate 2", "crate 3")
    regions = {name: regions_of(scene, before, name) for name in (*kept, "crate 0")}
    scene.instances["crate 0"].matrices = placed((0, 0.5, 2), 0.2)
    add(add(scene, "crate 1", sphere(8), (0, 1, -2), 0.5), "new", CUBE, (2, 1, 2), 0.4)
    after = bake(scene, before, rounds=0)
    assert encode({name: regions_of(scene, after, name) for name in regions}) == encode(regions)
    uses = np.zeros((len(after.pages), 256, 256), int)
    for own in after.regions.values():
        for left, top, width, height in own.rects_px:
            uses[own.page, top : top + height, left : left + width] += 1
    assert (len(after.regions), uses.max()) == (6, 1)


def test_other_light_is_baked_from_the_kept_rays():
    scene = add(add(floor(2), "wall", CUBE, (0, 1, -1.5), (2, 1, 0.1), grey(0.8)), "roof", CUBE, (0, 2, 0), (2, 0.1, 1))
    scene.lights["lamp"] = lamp(Point(), (-1, 1, 0), 2000)
    session, settings, traced = session_for(scene), {"lightmap_texels_per_m": 12, "bake_quality": "balanced"}, []
    closest = session.renderer.tracer.closest
    session.renderer.tracer.closest = lambda rays, area, *rest, **named: (
        traced.append(sum(width * height for *_, width, height in area)) or closest(rays, area, *rest, **named)
    )
    for rounds in (0, 1, None):
        first = bake(scene, session=session, rounds=rounds, world_color=SKY, **settings)
    # Looking at it on the way changes nothing.
    assert encode(first) == encode(bake(scene, world_color=SKY, **settings))

    at_first, scene.lights["lamp"] = sum(traced), lamp(Point(), (1, 1, 0.5), 3000, color=(1, 0.5, 0.2))
    session.update(Changes(Scene(lights=scene.lights)))
    again, afresh = (bake(scene, first, own, world_color=(0.2, 0.3, 0.6), **settings) for own in (session, None))
    assert sum(traced) - at_first < at_first / 3
    (pixels, wanted) = (own.pages[0].pixels for own in (again, afresh))
    assert np.abs(pixels - wanted).sum() < 0.05 * wanted.sum()


def test_large_meshes_are_unwrapped_once(tmp_path, monkeypatch):
    monkeypatch.setenv("FOOTCANDLE_CACHE", str(tmp_path))
    meshes, calls = {"ball": Mesh([sphere(24)]), "box": Mesh([CUBE])}, []
    first = unwrapping.all_automatically(meshes, lambda: calls.append(1))
    assert encode(unwrapping.all_automatically({"ball": meshes["ball"]}, calls.clear)["ball"]) == encode(first["ball"])
    assert calls == [1]
    (path,) = tmp_path.glob("*.bake")
    path.write_bytes(path.read_bytes()[:-9] + b"different")
    assert encode(unwrapping.all_automatically(meshes, calls.clear)) == encode(first)


def slabs(*boxes):
    scene = Scene()
    for number, (low, high) in enumerate(np.array(boxes)):
        add(scene, f"slab {number}", CUBE, (low + high) / 2, (high - low) / 2, grey(0.7))
    return scene


def test_a_fast_bake_behind_a_small_window_holds_the_light_that_comes_in():
    scene = slabs(
        *[((-2.1, y, -2.1), (2.1, y + 0.1, 2.1)) for y in (-0.1, 3)],
        *[((-2, 0, z), (2, 3, z + 0.1)) for z in (-2.1, 2)],
        ((-2.1, 0, -2.1), (-2, 3, 2.1)),
        *[((2, low, -2.1), (2.1, high, 2.1)) for low, high in ((0, 1.4), (1.8, 3))],
        *[((2, 1.4, z), (2.1, 1.8, z + 1.9)) for z in (-2.1, 0.2)],
    )
    light = bake(scene, world_color=SKY, bake_quality="fast", lightmap_size_px=512, lightmap_texels_per_m=20)
    # Each of the six walls, face on and filling the view.
    lux = 0
    for axis, area_m2 in enumerate((12, 16, 12)):
        for side in (-1, 1):
            eye = camera((0, 1.5, 0), np.array([1e-3, 1.5, 0]) + side * np.eye(3)[axis])
            eye = replace(eye, orthographic=True, half_extent=1.99, far_m=2.05)
            seen = drawn(scene, light, eye, world_color=(0, 0, 0), view="illuminance")
            lux += np.mean(seen[(seen > 0) & (seen < 100)]) * area_m2 / 80
    # The view factor through the reveal is 0.632, and its sides pass on more. The walls absorb what comes in.
    passed = 0.632 + 0.368**2 * 0.7 / (1 - 0.264 * 0.7)
    assert lux == pytest.approx(683 * math.pi * 0.16 * passed / (0.3 * 80), rel=0.08)


def test_no_light_is_filtered_through_a_slit():
    # The roof misses the wall by 2 mm, and the wall goes on up into the daylight.
    scene = slabs(((-2, 0, -1.1), (2, 3, -1)), ((-2, 1.5, -0.998), (2, 1.52, 3)), ((-2, -0.1, -1), (2, 0, 3)))
    light = bake(scene, world_color=SKY, lightmap_texels_per_m=10)
    eye = replace(camera((0, 1.25, 0), (0, 1.25, -1)), orthographic=True, half_extent=0.24, far_m=2)
    wall = drawn(scene, light, eye, world_color=SKY).mean(axis=(1, 2))
    assert wall[:6].max() < wall[-6:].mean()


@pytest.mark.parametrize("back", [-0.985, -0.96])
def test_a_picture_that_hangs_just_off_a_wall_has_no_dark_halo(back):
    scene = slabs(((-1, 0, -1.1), (1, 2, -1)), ((-0.43, 0.57, back), (0.47, 1.44, back + 0.01)))
    light = bake(scene, world_color=SKY, lightmap_texels_per_m=10)
    eye = replace(camera((0, 1, 0), (0, 1, -1)), orthographic=True, half_extent=0.9, far_m=2)
    assert drawn(scene, light, eye, world_color=SKY).min() > 0.8 * 0.7


def test_the_mask_of_a_wide_lamp_has_no_spots():
    scene = unbaked(add(floor(1), "lid", CUBE, (-10, 1, 0), (10, 0.01, 10), grey(0)), "lid")
    scene.lights["panel"] = lamp(Area((6, 6)), (0, 2, 0), 10_000)
    light = bake(scene, lightmap_texels_per_m=32, bake_quality="fast")
    left, top, width, height = regions_of(scene, light, "floor").rects_px[0]
    (channel,) = light.mask_channels.values()
    mask = light.pages[0].shadow_mask[top : top + height, left : left + width, channel] / 255
    assert mask.mean() == pytest.approx(0.5, abs=0.05)
    # The penumbra is an even slope, so a texel is the mean of those on both sides of it.
    assert np.abs(np.diff(mask, 2, axis=0)).max() < 0.06


def test_the_wall_behind_a_small_glowing_thing_keeps_its_bright_spot():
    radius_m, height_m = 0.03, 0.15
    ball = Material(base_color=(0, 0, 0), specular=0.0, emissive=(100.0, 100.0, 100.0))
    scene = unbaked(add(floor(1), "ball", sphere(24), (0, height_m, 0), radius_m, ball), "ball")
    seen = drawn(scene, bake(scene, lightmap_texels_per_m=24, bake_quality="high"), from_above(0.4, 0.05))[..., 0]
    expected = 100 * radius_m**2 * height_m / np.hypot(np.hypot(*grid(0.4, 48)), height_m) ** 3
    assert np.abs(seen / expected - 1).mean() < 0.065
