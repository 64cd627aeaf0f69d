import itertools

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

from footcandle.renderer.scene.budget import caps, slots_for
from footcandle.renderer.scene.lights import Area, Point, ShadowOptions, Spot, Sun
from footcandle.renderer.scene.scene import Scene
from footcandle.renderer.scene.settings import Settings
from support.scenes import QUAD, add, camera, floor, from_above, lamp, render

VIEW = camera((0, 3, 6))


def bulbs(**intensities):
    return Scene(lights={name: lamp(Point(), (0, 1, 0), value) for name, value in intensities.items()})


def casting(scene, view=VIEW, incumbents=(), **options):
    return [slot.id for slot in slots_for(scene, view, Settings(**options), incumbents) if slot.casts]


@pytest.mark.parametrize(
    ("limit", "lit", "shadowed"), [({}, 40, 40), ({"max_shadowed_lights": 4}, 40, 4), ({"max_lights": 7}, 7, 7)]
)
def test_forty_lights_all_shine_and_the_reported_ones_cast(limit, lit, shadowed):
    scene, cells = floor(), list(itertools.product(range(8), range(5)))
    for i, (x, z) in enumerate(cells):
        scene.lights[f"{i:02}"] = lamp(
            Spot(inner_rad=0.2, outer_rad=0.2), (x - 3.5, 2, z - 3.5), 683 + 9 * i, (x - 3.5, 0, z - 3.5)
        )
        add(scene, f"card {i}", QUAD, (x - 3.5, 1, z - 3.5), 0.06)
    picture = render(scene, from_above(4), size=128, **limit)[..., 0]
    slots = sorted(slots_for(scene, from_above(4), Settings(size_px=(128, 128), **limit)), key=lambda slot: slot.id)
    shining = [bool(picture[16 * z + 8, 16 * x + 12] > 0) for x, z in cells]
    dark_middle = [bool(picture[16 * z + 8, 16 * x + 8] == 0) for x, z in cells]
    assert shining == [slot.lit for slot in slots]
    assert [a and b for a, b in zip(shining, dark_middle, strict=True)] == [slot.casts for slot in slots]
    assert (sum(shining), sum(slot.casts for slot in slots), sum(bool(slot.reason) for slot in slots)) == (
        lit,
        shadowed,
        40 - shadowed,
    )


def test_brighter_nearer_and_in_view_come_first():
    assert casting(bulbs(dim=100, bright=200)) == ["bright", "dim"]
    scene = Scene(
        lights={
            "behind": lamp(Point(), (0, 6, 14)),
            "far": lamp(Point(), (0, -6, -12)),
            "near": lamp(Point(), (0, 1, 2)),
        }
    )
    assert casting(scene)[0] == "near"


def test_main_light_then_always_then_priority_and_never_never():
    scene = bulbs(main=1, always=2, favoured=3, bright=900, dim=4, never=9000)
    chosen = {
        "main": {"main_light": True},
        "always": {"shadow_mode": "always"},
        "favoured": {"shadow_priority": 1},
        "never": {"shadow_mode": "never"},
    }
    for name, options in chosen.items():
        scene.lights[name].shadow = ShadowOptions(**options)
    assert casting(scene, max_shadowed_lights=4) == ["main", "always", "favoured", "bright"]


def test_each_camera_gets_its_best_light_before_any_gets_a_second():
    scene = Scene(
        lights={
            name: lamp(Point(), (x, 1, 0), cd)
            for name, x, cd in (("a1", 0, 900), ("a2", 1, 800), ("b1", 500, 9), ("b2", 501, 8))
        }
    )
    scene.cameras["other"] = replace(camera((500, 3, 6), (500, 0, 0)), names=("other",))
    assert casting(scene, max_shadowed_lights=3) == ["a1", "b1", "a2"]
    assert casting(scene, max_shadowed_lights=2, budget_cameras="active") == ["a1", "a2"]


def test_hysteresis_keeps_a_shadow_until_another_light_is_clearly_better():
    assert casting(bulbs(old=100, new=110), incumbents={"old"}, max_shadowed_lights=1) == ["old"]
    assert casting(bulbs(old=100, new=200), incumbents={"old"}, max_shadowed_lights=1) == ["new"]


def test_a_fly_past_hands_each_shadow_on_once():
    scene = Scene(lights={f"{i}": lamp(Point(), (2 * (-1) ** i, 2, -6 * i), 2000) for i in range(6)})
    holders = [
        casting(scene, camera((0, 1.5, z), (0, 1.5, z - 1)), max_shadowed_lights=1)[0] for z in np.arange(6, -28, -0.1)
    ]
    assert [key for key, _ in itertools.groupby(holders)] == sorted(scene.lights)


@settings(max_examples=60, derandomize=True, deadline=None, database=None)
@given(
    st.integers(0, 2**32).map(np.random.default_rng),
    st.sampled_from(["none", "mobile", "web", "desktop", "rayrai"]),
    st.fixed_dictionaries(
        {},
        optional=dict.fromkeys(
            ("max_shadowed_lights", "max_2d_maps", "max_cube_maps", "max_lights", "max_shadow_memory_mb"),
            st.integers(0, 30),
        ),
    ),
)
def test_no_cap_is_ever_passed_and_every_loss_has_a_reason(rng, preset, own):
    emitters = [Sun(), Point(), Spot(), Area()]
    scene = Scene(
        lights={str(i): lamp(emitters[rng.integers(4)], rng.normal(size=3) * 5, rng.uniform(1, 999)) for i in range(25)}
    )
    options = Settings(shadow_budget=preset, **own)
    slots, limits = slots_for(scene, VIEW, options), caps(options)
    kinds = [slot.kind for slot in slots if slot.casts]
    used = (
        len(kinds),
        kinds.count("2d"),
        kinds.count("cube"),
        sum(slot.lit for slot in slots),
        sum(slot.maps * slot.size_px**2 * 4 for slot in slots) / 2**20,
    )
    assert all(amount <= limit for amount, limit in zip(used, limits, strict=False))
    assert [slot.rank for slot in slots] == list(range(1, 26))
    assert all(slot.casts != bool(slot.reason) for slot in slots)


def test_resolution_scales_by_kind():
    scene = Scene(
        lights={"sun": lamp(Sun(), (0, 1, 0)), "spot": lamp(Spot(), (0, 1, 0)), "cube": lamp(Point(), (0, 1, 0))}
    )
    slots = slots_for(scene, VIEW, Settings(sun_shadow_scale=2, spot_shadow_scale=0.5, cube_shadow_scale=0.25))
    assert {slot.id: slot.size_px for slot in slots} == {"sun": 4096, "spot": 512, "cube": 256}


def test_a_sun_does_not_take_all_the_memory_from_the_next_lamp():
    scene = floor()
    scene.lights = {"sun": lamp(Sun(), (1, 5, 0)), "bulb": lamp(Point(), (0, 2, 0))}
    slots = slots_for(scene, camera((0, 3, 5)), Settings(shadow_budget="web"))
    assert [(slot.casts, slot.size_px) for slot in slots] == [(True, 1024)] * 2
