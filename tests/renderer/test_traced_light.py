"""Final pictures, whose light is traced, against formulas."""

import math

import numpy as np
import pytest

from footcandle import look_at
from footcandle.renderer.raytrace import refining
from footcandle.renderer.raytrace.sensors import PointSensors, sensor_points
from footcandle.renderer.scene.fog import FogOptions, FogVolume
from footcandle.renderer.scene.geometry import Visibility
from footcandle.renderer.scene.lights import Area, Point, Portal, Spot, Sun
from footcandle.renderer.scene.materials import Material
from footcandle.renderer.scene.scene import Changes, Scene
from footcandle.renderer.scene.transforms import normalized
from support.rooms import grey, picture, sealed_box, settings_for
from support.scenes import CUBE, QUAD, add, camera, floor, from_above, grid, lamp, session_for, sphere

FINAL = {"quality": "balanced", "size": 32}


def test_white_things_vanish_under_a_white_sky():
    scene = floor(3)
    for i, roughness in enumerate((0, 0.3, 0.8)):
        add(scene, f"ball {i}", sphere(24), (2.1 * i - 2.1, 1, 0), material=Material(roughness=roughness))
    pixels = picture(scene, camera((0, 3, 7), (0, 1, 0)), world_color=(1, 1, 1), **FINAL)
    assert pixels.mean() == pytest.approx(1, abs=0.005)
    assert np.percentile(pixels, [1, 99]) == pytest.approx(1, abs=0.05)


@pytest.mark.parametrize("at", [(0, 0, 0), (3000, 0, 3000)])
def test_a_lit_sphere_beside_a_sea_and_a_stray_object(at):
    scene = add(Scene(), "shell", sphere(32), at, 2, grey(0.7))
    add(add(scene, "sea", QUAD, (0, -3, 0), 50_000), "stray", CUBE, (20_000, 0, 0))
    scene.lights["lamp"] = lamp(Point(), at, 100, target=np.add(at, (0, -1, 0)))
    seen = picture(scene, camera(np.add(at, (0, 0, 0.5)), np.add(at, (1, 0, 0)), 90), view="illuminance", **FINAL)
    assert seen == pytest.approx(100 / 2**2 / (1 - 0.7), rel=0.03)


@pytest.mark.parametrize("kind", ["thick", "thin and turned"])
def test_no_light_enters_a_sealed_box(kind):
    scene = sealed_box(kind)
    scene.lights["sun"] = lamp(Sun(), (1, 2, 0.7), 100_000)
    session, settings = session_for(scene), settings_for(world_color=(10, 10, 10), **FINAL)
    outside = session.picture(camera((9, 5, 9), (0, 2, 0)), settings)[..., :3].mean()
    for target in ((2, 0, 2), (-2, 4, -2)):
        assert session.picture(camera((0, 2, 0), target, 100), settings)[..., :3].mean() < 1e-4 * outside


def test_the_floor_under_a_low_black_roof_gets_the_sky_that_it_sees():
    scene = add(add(Scene(), "floor", QUAD, scale=500, material=grey(0.5)), "roof", QUAD, (0, 0.2, 0), 0.3, grey(0))
    # The form factor from a point to the square above it.
    side = 0.3 / math.hypot(0.3, 0.2)
    hidden = 4 / math.pi * side * math.atan(side)
    pixels = picture(scene, from_above(0.01, 0.1), world_color=(1, 1, 1), **FINAL)
    assert pixels.mean() == pytest.approx(0.5 * (1 - hidden), rel=0.03)


def test_a_mirror_shows_what_is_behind_the_camera():
    scene = add(Scene(), "mirror", QUAD, material=Material(base_color=(0.8,) * 3, roughness=0))
    add(scene, "sign", QUAD, (0.5, 2, 0), (0.5, 1, 1), grey(0, emissive=(1, 0.5, 0)))
    pixels, (x, _) = picture(scene, from_above(0.9), **FINAL), grid(0.9, 32)
    assert pixels[x > 0.1] == pytest.approx(np.tile([0.8, 0.4, 0], ((x > 0.1).sum(), 1)), abs=0.01)
    assert pixels[x < -0.1].max() < 0.001


def test_a_glass_ball_turns_over_what_is_off_screen():
    glass = Material(metallic=0, roughness=0, transmission=1, thickness=1)
    scene = add(Scene(), "ball", sphere(48), material=glass)
    add(scene, "sign", QUAD, (51, -20, 0), 50, grey(0, emissive=(1, 1, 1)))
    pixels, (x, z) = picture(scene, from_above(0.6, 2), **FINAL)[..., 0], grid(0.6, 32)
    # Each of the two faces reflects 4%.
    assert pixels[np.hypot(x + 0.35, z) < 0.15] == pytest.approx(0.96**2, abs=0.02)
    assert pixels[np.hypot(x - 0.35, z) < 0.15].max() < 0.02


def test_a_shadow_takes_the_colour_of_a_gel():
    gel = Material(base_color=(1, 0.5, 0.1), metallic=0, roughness=0, transmission=1, ior=1, double_sided=True)
    scene = add(floor(), "gel", QUAD, (0, 2, 0), material=gel)
    scene.lights["sun"] = lamp(Sun(), (0, 1, 0), 683 * math.pi)
    assert picture(scene, from_above(0.5), **FINAL).mean(axis=(0, 1)) == pytest.approx([1, 0.5, 0.1], abs=0.02)


def test_a_picture_does_not_depend_on_those_before_it():
    scene = add(floor(3), "ball", sphere(16), (0, 1, 0), material=Material(roughness=0.4))
    view, settings = camera((0, 3, 5)), settings_for(world_color=(1, 1, 1), **FINAL)
    session = session_for(add(floor(3), "ball", CUBE, (1, 1, 0)))
    session.picture(camera((4, 2, 0)), settings)
    session.update(Changes(scene))
    session.picture(camera((0, 2, -4)), settings)
    assert np.array_equal(session.picture(view, settings), session_for(scene).picture(view, settings))


def test_a_highlight_has_the_shadow_of_the_part_of_the_lamp_that_it_shows():
    scene = add(Scene(), "floor", QUAD, scale=3, material=Material((0.5, 0.0, 0.0), metallic=0, roughness=0.2))
    scene.lights["ceiling"] = lamp(Area((12.0, 12.0)), (0, 3, 0))
    view = camera((0, 1, 1.5), degrees=8)
    bare = picture(scene, view, bounces=0, world_color=(0, 0, 0), **FINAL).mean(axis=(0, 1))
    # It hides what the floor mirrors, and little of the rest.
    add(scene, "flag", QUAD, (0, 2, -3), 1.2, Material((0, 0, 0), metallic=0, specular=0, double_sided=True))
    hidden = picture(scene, view, bounces=0, world_color=(0, 0, 0), **FINAL).mean(axis=(0, 1))
    assert hidden[1] < 0.25 * bare[1]
    assert hidden[0] - hidden[1] == pytest.approx(bare[0] - bare[1], rel=0.08)


def test_a_portal_finds_a_skylight_that_is_too_small_for_rays_to_stumble_on():
    scene = add(Scene(), "floor", QUAD, scale=11, material=grey(0.01))
    for i, at in enumerate([(6.01, 2, 0), (-6.01, 2, 0), (0, 2, 6.01), (0, 2, -6.01)]):
        add(scene, f"roof {i}", QUAD, at, 6, grey(0))
    scene.portals["skylight"] = Portal((0, 2, 0), 0.015)
    for i, at in enumerate([(5, 1, 0), (-5, 1, 0), (0, 1, 5), (0, 1, -5)]):
        add(scene, f"wall {i}", CUBE, at, (0.1, 1.5, 11) if at[0] else (11, 1.5, 0.1), grey(0))
    lux = picture(scene, from_above(0.1), view="illuminance", world_color=(1, 1, 1), **FINAL)
    assert np.percentile(lux, [5, 95]) == pytest.approx(683 * 0.02**2 / 2**2, rel=0.12)


def haze(density_per_m, **fields):
    return Material(blend_mode="volumetric", density_per_m=density_per_m, double_sided=True, **fields)


@pytest.mark.parametrize("gap_m", [0.13, 0.17, 0.23])
def test_a_large_medium_dims_what_is_in_it_when_the_camera_is_just_outside(gap_m):
    scene = add(Scene(), "haze", CUBE, (-30.4, 0, -37.9), (39.2, 20, 37.9), haze(0.05, base_color=(0, 0, 0)))
    add(scene, "sign", sphere(32), (-7, 0, -7), 1, Material(unlit=True))
    eye = np.array([0.98, 0.3, gap_m])
    way_m = np.linalg.norm(eye - (-7, 0, -7))
    pixels = picture(scene, camera(eye, (-7, 0, -7), 2), world_color=(0, 0, 0), size=16, quality="fast")
    assert pixels == pytest.approx(math.exp(-0.05 * (way_m - 1 - way_m * gap_m / (7 + gap_m))), rel=0.01)


def test_a_mirror_shows_the_sunlight_that_haze_scatters():
    scene = add(Scene(), "mirror", QUAD, scale=0.5, material=Material(roughness=0))
    add(scene, "haze", CUBE, (0, 4, 0), (1, 2, 1), haze(0.2, base_color=(1, 1, 1)))
    scene.lights["sun"] = lamp(Sun(), (1, 0, 0), 683 * 4 * math.pi)
    pixels = picture(scene, from_above(0.05), world_color=(0, 0, 0), bounces=0, **FINAL)
    # Single scattering: the sun crosses 1 m of haze, and the mirrored ray 4 m.
    assert pixels.mean() == pytest.approx(math.exp(-0.2) * (1 - math.exp(-0.8)), rel=0.03)


def test_a_bright_hidden_lamp_adds_no_noise_to_a_dim_one():
    scene = add(floor(), "roof", QUAD, (0, 3, 0), 10, grey(0))
    scene.lights["dim"] = lamp(Point(0.3), (0, 2, 0), 100)
    alone = picture(scene, from_above(1), view="illuminance", bounces=0, world_color=(0, 0, 0), **FINAL)
    scene.lights["hidden"] = lamp(Point(0.5), (0, 5, 0), 100_000)
    both = picture(scene, from_above(1), view="illuminance", bounces=0, world_color=(0, 0, 0), **FINAL)
    assert both == pytest.approx(alone, rel=0.01)


def test_a_penumbra_from_four_rays_a_pixel_is_smooth():
    scene = add(floor(), "eave", QUAD, (-5, 10, 0), 5, grey(0))
    scene.lights["sun"] = lamp(Sun(0.04), (0, 1, 0), 1000)
    lux = picture(scene, from_above(0.25), view="illuminance", bounces=0, world_color=(0, 0, 0), **FINAL)[..., 0]
    # The share of a disk that lies beyond a straight edge.
    past = (grid(0.25, 32)[0] / 0.2).clip(-1, 1)
    expected = 1000 * (0.5 + (past * np.sqrt(1 - past**2) + np.arcsin(past)) / math.pi)
    assert np.abs(lux - expected).mean() < 30


def test_the_rays_to_an_area_lamp_are_stratified():
    """The lamp is twice as high as the eave, so the penumbra is a ramp as wide as the lamp."""
    scene = add(floor(), "eave", QUAD, (-2, 3, 0), 2, grey(0))
    scene.lights["panel"] = lamp(Area((0.3, 0.3)), (0, 6, 0), 36_000)
    asked = {"view": "illuminance", "quality": "high", "size": 32, "bounces": 0, "world_color": (0, 0, 0)}
    lux = picture(scene, from_above(0.2), **asked)[..., 0]
    expected = lux[:, -1:] * (0.5 + grid(0.2, 32)[0] / 0.3).clip(0, 1)
    # Sixteen rays at random would be off by 6%.
    assert np.abs(lux - expected).mean() < 0.046 * lux.max()


def test_no_wire_that_is_thinner_than_a_pixel_vanishes_at_high_quality():
    """Four samples would miss some, so a part of the picture that looks smooth by then must still get the rest."""
    scene, places = floor(3), -0.9 + 0.1913 * np.arange(10)
    for x in places:
        add(scene, f"wire {x}", QUAD, (x, 0.01, 0), (0.15 / 64, 1, 2), grey(0))
    row = picture(scene, from_above(1), world_color=(1, 1, 1), quality="high", size=64)[32, :, 0]
    widths_px = [(1 - row[int(32 * (1 + x)) - 2 :][:5]).sum() for x in places]
    assert widths_px == pytest.approx([0.15] * 10, abs=0.1)


def test_a_room_that_is_lit_from_one_patch_is_as_bright_in_every_frame():
    scene = add(Scene(), "shell", sphere(32), scale=2, material=grey(0.8))
    scene.lights["spot"] = lamp(Point(), (0, -1.8, 0), 100)
    session, settings = session_for(scene), settings_for(view="illuminance", **FINAL)
    # In a sphere, bounced light is even: the lamp's flux over the area, times albedo / (1 - albedo).
    views = [camera((0.01 * frame, 0, 0), (0, 2, 0.1), 10) for frame in range(4)]
    lux = [session.picture(view, settings)[..., :3].mean() for view in views]
    assert lux == pytest.approx([100 / 3.8**2 + 100 / 2**2 * 0.8 / 0.2] * 4, rel=0.04)


@pytest.mark.parametrize(
    ("fog", "depth"),
    [
        ({"fog_density_per_m": 0.1}, 0.1 * 10),
        ({"height_fog_density_per_m": 0.2, "height_fog_falloff_m": 2.0}, 0.4 * (2 - math.exp(-2) - math.exp(-3))),
    ],
)
def test_a_mirror_shows_the_fog_on_the_whole_way(fog, depth):
    scene = add(Scene(), "mirror", QUAD, scale=5, material=Material(roughness=0))
    add(scene, "sign", QUAD, (0, 6, 0), 5, Material(unlit=True, double_sided=True))
    pixels = picture(scene, camera((0, 4, 0), degrees=2), fog_color=(0, 0, 0), **fog, **FINAL)
    assert pixels == pytest.approx(math.exp(-depth), rel=0.02)


def test_a_mirror_shows_a_fog_volume_that_is_behind_the_camera():
    scene = add(Scene(), "mirror", QUAD, scale=5, material=Material(roughness=0))
    add(scene, "sign", QUAD, (0, 8, 0), 5, Material(unlit=True, double_sided=True))
    options = FogOptions("box", density_per_m=0.3, color=(0, 0, 0), softness=0)
    scene.fog_volumes["smoke"] = FogVolume("smoke", look_at((0, 6, 0), (0, 6, -1)), options)
    assert picture(scene, camera((0, 4, 0), degrees=2), **FINAL) == pytest.approx(math.exp(-0.3 * 2), rel=0.02)


def test_a_mirror_is_as_sharp_beside_rough_metal():
    scene = add(Scene(), "mirror", QUAD, material=Material(roughness=0))
    add(scene, "sign", QUAD, (-5, 6, 0), 5, Material(unlit=True, double_sided=True))
    view, asked = from_above(2), FINAL | {"world_color": (0.5, 0.5, 0.5), "size": 96}
    alone = picture(scene, view, **asked)[30:66, 30:66]
    add(scene, "rough", QUAD, (1.6, 0, 1.6), 0.3, Material(roughness=0.14))
    assert np.ptp(alone) > 0.4
    assert picture(scene, view, **asked)[30:66, 30:66] == pytest.approx(alone, abs=0.01)


@pytest.mark.parametrize("kind", ["diffuse", "glossy", "transmission"])
def test_each_kind_of_ray_meets_only_what_is_visible_to_it(kind):
    """A glowing roof over a matt tile, a mirror and rough metal, and a glowing floor under a block of glass."""
    scene, glow = Scene(), Material((0, 0, 0), metallic=0, specular=0, emissive=(1, 1, 1))
    for x, material in zip((-3, -1, 1), (grey(1), Material(roughness=0), Material(roughness=0.4)), strict=True):
        add(scene, f"tile {x}", QUAD, (x, 0, 0), 0.9, material)
    add(
        scene,
        "block",
        CUBE,
        (3, -1, 0),
        (0.9, 4, 0.9),
        Material(metallic=0, roughness=0, transmission=1, thickness=1, specular=0),
    )
    for name, at, scale in ("roof", (0, 11, 0), 500), ("floor", (3, -6, 0), 0.9):
        add(scene, name, QUAD, at, scale, glow).instances[name].visibility = Visibility(**{kind: False})
    pixels = picture(scene, from_above(4, 10), world_color=(0, 0, 0), bounces=0, **FINAL | {"size": 64})
    lit = (pixels[32, 8::16, 0] > 0.5).tolist()
    assert lit == [kind != "diffuse", kind != "glossy", kind != "glossy", kind != "transmission"]


def test_a_flame_that_stops_no_light_lights_the_floor():
    """A ball of radius r that glows by e a metre has an intensity of e times its volume."""
    glow_per_m, density_per_m = 3.0, 1e-4
    flame = Material(
        (0, 0, 0), emissive=(glow_per_m / density_per_m,) * 3, blend_mode="volumetric", density_per_m=density_per_m
    )
    scene = add(floor(), "flame", sphere(32), (0, 2, 0), 1, flame)
    lux = picture(scene, from_above(0.2), view="illuminance", bounces=0, world_color=(0, 0, 0), **FINAL)
    assert lux.mean() == pytest.approx(683 * glow_per_m * 4 / 3 * math.pi / 2**2, rel=0.05)


def test_polished_metal_shows_an_evenly_lit_wall_with_fewer_blotches_once_refined(monkeypatch):
    """Inside a sphere, the light that a patch bounces is the same everywhere."""
    scene = add(Scene(), "shell", sphere(32), scale=2, material=grey(0.5))
    add(scene, "metal", QUAD, (0, 1, 0), 0.4, Material(roughness=0.16))
    scene.lights["spot"] = lamp(Spot(inner_rad=0.399, outer_rad=0.4), (0, 0, 0), 683, target=(2, 0, 0))
    view, asked = camera((0, 1.3, 0), (0, 1, 0.01), 60), {"world_color": (0, 0, 0), "quality": "high", "size": 64}
    refined = picture(scene, view, **asked)
    monkeypatch.setattr(refining, "REFINING_RAYS", ())
    rough = picture(scene, view, **asked)
    assert refined.std() < 0.92 * rough.std()
    assert refined.mean() == pytest.approx(rough.mean(), rel=0.03)


def test_a_mirror_vanishes_in_white_fog_under_an_even_world():
    scene = add(Scene(), "mirror", QUAD, material=Material(roughness=0))
    fog = {"fog_density_per_m": 0.1, "fog_color": (1, 1, 1), "world_color": (1, 1, 1)}
    assert picture(scene, camera((0, 2, 2), degrees=10), **fog, **FINAL) == pytest.approx(1, rel=0.04)


def test_a_spot_on_a_wall_lights_a_room_alike_whichever_rays_seed_the_cache():
    scene = add(Scene(), "shell", sphere(32), scale=2, material=grey(0.7))
    scene.lights["spot"] = lamp(Spot(inner_rad=0.399, outer_rad=0.4), (0, -1.4, 0), 683, target=(0, -2, 0))
    renderer, found = session_for(scene).renderer, []
    for seed in (0, 1):
        outwards = normalized(np.random.default_rng(seed).normal((0, 1, 0), 0.3, (2000, 3)))
        sensors = PointSensors(renderer.device, sensor_points(1.98 * outwards, -outwards, 0.1))
        (cache := renderer.new_cache(settings_for(world_color=(0, 0, 0)))).seed(sensors, 4e6)
        found.append(math.pi * cache.gather_list(sensors, 16).total.mean())
    assert found[0] == pytest.approx(found[1], rel=0.04)
    # The flux over the sphere's area, bounced. Short rays that stray count some of the spot's patch again.
    assert found == pytest.approx([2 * math.pi * (1 - math.cos(0.4)) / (16 * math.pi) * 0.7 / 0.3] * 2, rel=0.09)
