"""Light on surfaces, against formulas."""

import math

import numpy as np
import pytest

from footcandle.renderer.scene.lights import Area, Point, Spot, Sun
from footcandle.renderer.scene.materials import Material
from footcandle.renderer.scene.scene import Scene
from support.scenes import CUBE, QUAD, add, camera, floor, from_above, grid, lamp, render, sphere

X, Z = grid(3, 64)


def irradiance(*lights):
    """On the floor, where a lamp of 683 cd gives 1 at a metre."""
    scene = floor()
    scene.lights = {str(i): light for i, light in enumerate(lights)}
    return render(scene, from_above(3))[..., 0] * math.pi


def from_bulb(at):
    return at[1] / ((X - at[0]) ** 2 + at[1] ** 2 + (Z - at[2]) ** 2) ** 1.5


def test_sun_follows_the_cosine():
    assert irradiance(lamp(Sun(), (3, 4, 0))) == pytest.approx(0.8, rel=1e-3)


def test_point_follows_the_inverse_square_within_its_range():
    window = np.clip(1 - ((X**2 + 4 + Z**2) / 3.5**2) ** 2, 0, 1)
    assert irradiance(lamp(Point(), (0, 2, 0), range_m=3.5)) == pytest.approx(from_bulb((0, 2, 0)) * window, abs=2e-4)


@pytest.mark.parametrize(("edge", "curve"), [("squared", np.square), ("smoothstep", lambda t: t * t * (3 - 2 * t))])
def test_spot_edge(edge, curve):
    ramp = np.clip((2 / np.sqrt(X**2 + 4 + Z**2) - math.cos(0.9)) / (math.cos(0.3) - math.cos(0.9)), 0, 1)
    spot = lamp(Spot(inner_rad=0.3, outer_rad=0.9, edge=edge), (0, 2, 0))
    assert irradiance(spot) == pytest.approx(from_bulb((0, 2, 0)) * curve(ramp), abs=2e-4)


@pytest.mark.parametrize("seed", range(12))
def test_area_lamp_equals_a_sum_over_its_surface(seed):
    rng = np.random.default_rng(seed)
    spread = [math.pi, math.pi, 2.4, 1.2][seed // 2 % 4]
    area = Area(tuple(rng.uniform(0.2, 2.5, 2)), ["rectangle", "ellipse"][seed % 2], spread)
    light = lamp(area, (0, rng.uniform(1.5, 2.5), 0), target=rng.uniform(-1, 1, 3), casts_shadow=False)
    u, v = (values.ravel() for values in grid(0.5, 60))
    inside = (area.shape == "rectangle") | (u * u + v * v < 0.25)
    points = light.pose[:3, 3] + (np.column_stack([u, v])[inside] * area.size_m) @ light.pose[:3, :2].T
    rays = points - np.stack([X, 0 * X, Z], -1)[::4, ::4, None]
    distances = np.linalg.norm(rays, axis=-1)
    emitted = np.clip(rays @ light.pose[:3, 2] / distances, 1e-9, 1)
    gain = np.maximum(math.tan(spread / 2) - np.tan(np.arccos(emitted)), 0) / (math.tan(spread / 2) - spread / 2)
    expected = (gain * emitted * rays[..., 1].clip(0) / distances**3).mean(axis=-1)
    assert irradiance(light)[::4, ::4] == pytest.approx(expected, abs=0.015 * expected.max())


def test_hundreds_of_lamps_add_up():
    places = np.random.default_rng(0).uniform((-4, 1, -4), (4, 2, 4), (300, 3))
    lights = [lamp(Point(), at) for at in places]
    assert irradiance(*lights) == pytest.approx(sum(map(from_bulb, places)), rel=2e-3)


@pytest.mark.parametrize("metallic", [0, 1])
@pytest.mark.parametrize("roughness", [0.3, 0.6, 1.0])
def test_white_surface_returns_all_the_light_of_an_even_sky_of_suns(metallic, roughness):
    """Energy conservation of the lobe that lamps use, rather than of the tables."""
    scene = add(Scene(), "floor", QUAD, material=Material(metallic=metallic, roughness=roughness))
    count = 2000
    heights, turns = (np.arange(count) + 0.5) / count, np.arange(count) * 2.39996323
    rings = np.sqrt(1 - heights**2)
    for i, at in enumerate(zip(rings * np.cos(turns), heights, rings * np.sin(turns), strict=True)):
        scene.lights[str(i)] = lamp(Sun(), at, 683 * 2 * math.pi / count, casts_shadow=False)
    for eye in ((0, 3, 0.1), (3, 2, 0), (3, 0.8, 0)):
        assert render(scene, camera(eye, degrees=1), size=4)[..., :3] == pytest.approx(1, rel=0.02)


def test_noon_sun_on_a_mirror_stays_finite():
    scene = add(Scene(), "ball", sphere(), material=Material(roughness=0))
    scene.lights = {"point": lamp(Sun(), (1, 1, 1), 1e5), "disk": lamp(Sun(0.1), (0, 0, 1), 1e5)}
    pixels = render(scene, camera((0, 0, 4)), size=129)
    assert np.isfinite(pixels).all()
    assert pixels[64, 64, 0] == pytest.approx(1e5 / 683 / (math.pi * 0.05**2), rel=0.02)


@pytest.mark.parametrize(("roughness", "limit"), [(0.2, 0.11), (0.3, 0.065), (0.5, 0.04)])
def test_a_large_lamps_highlight_keeps_its_tail(roughness, limit):
    """Against a sum of point lamps, whose highlights are GGX's own."""
    scene, view = add(Scene(), "floor", QUAD, scale=30, material=Material(roughness=roughness)), camera((0, 1.5, 6))
    scene.lights["panel"] = panel = lamp(Area((1.0, 1.0)), (0, 2, -3), target=(0, 0, -3), casts_shadow=False)
    shown = render(scene, view, 32, light_threshold=0.0)[..., 0]
    points = np.column_stack([values.ravel() for values in grid(0.5, 8)])
    scene.lights = {
        str(i): lamp(Area((1e-3, 1e-3)), (x, 2, z - 3), panel.intensity / 64, (x, 0, z - 3), casts_shadow=False)
        for i, (x, z) in enumerate(points)
    }
    expected = render(scene, view, 32, light_threshold=0.0)[..., 0]
    lit = expected > 1e-3 * expected.max()
    assert np.abs(shown[lit] / expected[lit] - 1).mean() < limit


def test_culling_loses_no_light_where_near_and_far_things_share_a_tile():
    """Posts stand before a floor that runs to the horizon. Each half of the lamps is too few to be culled by cells."""
    scene, random = floor(40), np.random.default_rng(2)
    for i, x in enumerate(np.linspace(-1.5, 1.5, 9)):
        add(scene, f"post {i}", CUBE, (x, 1, 3 - i % 3), (0.03, 1, 0.03))
    places = random.uniform((-4, 2, -20), (4, 3, 5), (24, 3))
    spots = [lamp(Spot(outer_rad=0.7), at, target=at * (1, 0, 1), casts_shadow=False) for at in places]

    def lit_by(lamps):
        scene.lights = {str(i): own for i, own in enumerate(lamps)}
        return render(scene, camera((0, 1.5, 7)), size=150, light_threshold=0.0)[..., :3]

    assert lit_by(spots) == pytest.approx(lit_by(spots[:12]) + lit_by(spots[12:]), rel=1e-4, abs=1e-7)
