import numpy as np
import pytest
from msgspec.structs import replace

from footcandle.renderer.passes.shadows.cascades import split_distances_m
from footcandle.renderer.scene.geometry import Visibility
from footcandle.renderer.scene.lights import Point, ShadowOptions, Spot, Sun
from footcandle.renderer.scene.scene import Changes
from footcandle.renderer.scene.settings import Settings
from support.scenes import (
    CUBE,
    QUAD,
    add,
    camera,
    floor,
    from_above,
    grid,
    lamp,
    placed,
    render,
    renderer_for,
    visibility,
)


def roofed(emitter=None, size=0.5, **options):
    scene = add(floor(300), "roof", QUAD, (0, 2, 0), size)
    scene.lights["lamp"] = lamp(emitter or Sun(), (0, 4, 0), shadow=ShadowOptions(**options))
    return scene


def soft_share(seen):
    return np.mean((seen > 0.05) & (seen < 0.95))


def test_strength():
    assert visibility(roofed(shadow_strength=0.7), from_above(0.3)) == pytest.approx(0.3, abs=1e-3)


def test_a_large_bias_lifts_the_shadow_of_a_low_thing():
    def middle(bias):
        scene = roofed(Spot(), shadow_bias_texels=bias)
        scene.instances["roof"].matrices = placed((0, 0.1, 0), 0.5)
        return visibility(scene, from_above(2, 0.05))[32, 32]

    assert (middle(1), middle(100)) == (0, 1)


def test_pcf_and_the_cap_narrow_a_suns_penumbra():
    soft, capped, pcf = (
        soft_share(visibility(roofed(Sun(0.2), **options), from_above(1), size=128, quality="balanced"))
        for options in ({}, {"penumbra_cap_texels": 8}, {"shadow_filter": "pcf"})
    )
    assert soft > 2 * capped > 2 * pcf > 0


def test_near_and_far_set_by_hand():
    assert visibility(roofed(Point(), shadow_near_m=2.5), from_above(0.5)).min() == pytest.approx(1)
    picture = render(roofed(Point(), 0.01, shadow_far_m=5), from_above(4))[..., 0]
    distance = np.hypot(np.hypot(*grid(4, 64)), 4)
    assert not picture[distance > 5].any()
    assert picture[(distance > 4.2) & (distance < 4.9)].all()


def test_a_cone_wider_than_a_hemisphere_casts_behind_itself():
    scene = roofed(Spot(inner_rad=3, outer_rad=3))
    scene.lights["lamp"] = lamp(scene.lights["lamp"].emitter, (0, 4, 0), target=(3, 7, 0))
    assert visibility(scene, from_above(2))[[32, 2], 32].tolist() == [0, 1]


def test_splits():
    options = ShadowOptions(cascade_count=2, shadow_distance_m=100)
    assert [split_distances_m(replace(options, split_blend=blend), 1)[0] for blend in (0, 1)] == pytest.approx(
        [50.5, 10]
    )
    assert split_distances_m(replace(options, split_1_m=7), 1) == [7, 100]
    assert split_distances_m(replace(options, split_1_m=700, split_blend=1), 1) == pytest.approx([10, 100])


def avenue(**options):
    """A long roof that the camera does not see, whose shadow runs away down the middle of the picture."""
    scene = roofed(**options)
    scene.instances["roof"] = replace(
        scene.instances["roof"], matrices=placed((0, 3, -100), (0.5, 1, 110)), visibility=Visibility(camera=False)
    )
    return scene


ROAD = camera((0, 2, 0), (0, 0, -6), 50)


def middle_of_road(seen, distance_m):
    tangent = np.tan(np.arctan(2 / distance_m) - np.arctan(2 / 6))
    return seen[round(128 * (1 + tangent / ROAD.half_extent)), 128]


@pytest.mark.parametrize("count", [1, 2, 3, 4])
def test_cascades_shadow_without_a_gap_up_to_their_distance(count):
    seen = visibility(avenue(sun_layout="cascades", cascade_count=count, shadow_distance_m=30), ROAD, size=256)
    assert [middle_of_road(seen, distance_m) for distance_m in np.arange(3, 26, 0.5)] == [0] * 46
    assert middle_of_road(seen, 36) == 1
    assert seen[200:, :60].min() > 0.999


def test_more_cascades_are_sharper_near_the_camera():
    one, four = (
        soft_share(visibility(avenue(sun_layout="cascades", cascade_count=n), ROAD, size=256)[200:]) for n in (1, 4)
    )
    assert four < one / 3


@pytest.mark.parametrize(
    "layout", [{"sun_layout": "cascades", "cascade_count": 1}, {"sun_layout": "box", "box_size_m": 200}], ids=str
)
def test_texels_stay_put_as_the_camera_moves(layout):
    scene = roofed(size=3, shadow_distance_m=100, **layout)
    scene.instances["roof"].matrices[0, :3, :3] @= [[0.8, 0, 0.6], [0, 1, 0], [-0.6, 0, 0.8]]
    still, moved = (render(scene, from_above(64, at=(x, 0)), size=512, sun_shadow_scale=0.25)[..., 0] for x in (0, 30))
    assert soft_share(still / still.max()) > 0
    assert moved[:, :-120] == pytest.approx(still[:, 120:], abs=1e-3)


@pytest.mark.parametrize(
    ("options", "near", "far"),
    [
        ({}, 0, 0),
        ({"box_size_m": 12}, 0, 1),
        ({"box_size_m": 12, "box_pinned": True}, 1, 0),
        ({"box_size_m": 12, "box_ahead": 2}, 1, 0),
    ],
)
def test_one_box_fitted_following_or_pinned(options, near, far):
    scene = avenue(sun_layout="box", **options)
    scene.lights["lamp"].pose[2, 3] = -20
    seen = visibility(scene, ROAD, size=256)
    assert (middle_of_road(seen, 4), middle_of_road(seen, 20)) == pytest.approx((near, far), abs=0.2)


def test_an_object_can_take_no_shadows():
    scene = add(roofed(size=9), "rug", QUAD, (1, 0.1, 0))
    scene.instances["rug"].visibility = Visibility(receives_shadows=False)
    assert visibility(scene, from_above(1))[32, [8, 56]].tolist() == [0, 1]


def test_wind_moves_a_thing_and_its_shadow_together():
    scene = add(floor(), "pole", CUBE, (0, 0, 0), (0.2, 2, 0.2))
    scene.instances["pole"].visibility = Visibility(wind_sway=0.5)
    scene.lights["sun"] = lamp(Sun(), (0, 1, 1))
    renderer, tips = renderer_for(scene), []
    for time_s in (0.0, 0.6, 1.3):
        settings = Settings(quality="fast", size_px=(128, 128), time_s=time_s, transparent_film=True)
        picture = renderer.render(from_above(3, 3), settings)
        assert np.array_equal(picture, renderer_for(scene).render(from_above(3, 3), settings))
        scene.instances["floor"].visibility = Visibility(camera=False)
        pole = renderer_for(scene).render(from_above(3, 3), settings)[64, :, 3]
        scene.instances["floor"].visibility = Visibility()
        tips.append((np.flatnonzero(pole).max(), np.flatnonzero(picture[21, :, 0] < 0.1).max()))
    assert all(abs(tip - shadow) <= 1 for tip, shadow in tips)
    assert len(set(tips)) == 3


def test_copies_stop_casting_beyond_their_distance_whatever_came_before():
    scene = roofed()
    copies = np.concatenate([placed((x, 2, 0), 0.4) for x in (-3, 0, 3)])
    scene.instances["roof"] = replace(
        scene.instances["roof"], matrices=copies, visibility=Visibility(cast_distance_m=3.5)
    )
    renderer, settings = renderer_for(scene), Settings(quality="fast", size_px=(64, 64))
    for x, expected in ((-3, [True, True, False]), (3, [False, True, True]), (0, [True] * 3)):
        row = renderer.render(from_above(8, at=(x, 0)), settings)[32, :, 0]
        assert [row[32 + 4 * (at - x)] == 0 for at in (-3, 0, 3)] == expected
        renderer.update(Changes(replace(scene, instances={}, lights={})))


def test_every_frame_redraws_what_on_change_keeps():
    for mode, redraws in (("on_change", False), ("every_frame", True)):
        renderer = renderer_for(roofed(shadow_update=mode))
        for _ in range(2):
            stats = renderer.device.start_stats(timed=True)
            renderer.render(from_above(1), Settings(quality="fast", size_px=(64, 64)))
        assert (stats.maps_redrawn > 0, stats.maps_reused > 0) == (redraws, not redraws)
        assert stats.draw_calls > 0 < stats.pass_s["lighting"]


@pytest.mark.parametrize("intensity", [0.01, 683, 1e7])
def test_reach_takes_no_more_than_the_threshold_at_any_brightness(intensity):
    scene = floor(400)
    places = np.random.default_rng(0).uniform((-300, 1, -300), (300, 2, 300), (60, 3))
    scene.lights = {
        str(i): lamp(Point(), at, intensity, casts_shadow=False) for i, at in enumerate([(0, 1, 0), *places])
    }
    exact, default, coarse = (
        render(scene, from_above(3), ev100=9, **t)[..., 0] for t in ({"light_threshold": 0}, {}, {"light_threshold": 1})
    )
    assert (exact - default).max() <= 0.002 * np.median(exact)
    assert coarse.sum() < default.sum() <= exact.sum()
