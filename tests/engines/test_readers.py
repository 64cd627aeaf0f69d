"""The showroom in three.js and in Godot, beside Footcandle's own picture of it."""

import numpy as np
import PIL.Image
import pytest

from devtools.engines import ENGINES, EngineError, Shot
from yardstick.measure import error_percent

WIDTH, HEIGHT = 120, 80
# The showroom's exposure is -1.
EXPOSURE = 0.5
PATCHES = {
    "ball in the grid": np.s_[35:48, 27:39],
    "crate with vertex light": np.s_[33:43, 62:73],
    "lightmap under a baked lamp": np.s_[12:24, 46:58],
    "pool of the spot": np.s_[66:72, 54:70],
    "shadow of the sun": np.s_[57:60, 15:27],
    "sky on the left": np.s_[0:5, 0:15],
    "sky on the right": np.s_[10:50, 110:120],
}
# The ball stands between two probes, and a mesh has one. This is the side that faces into its own.
MIRROR = np.s_[46:51, 83:89]
DECAL = np.s_[8:34, 74:102]


def without_sun_shadow_or_probes(sidecar):
    sidecar["lights"]["Sun"]["casts_shadow"] = False
    sidecar["probes"] = {}


def without_ball_too(sidecar):
    without_sun_shadow_or_probes(sidecar)
    sidecar["objects"]["Ball"] = {"camera": False, "shadow": False}


def with_authors_probes(sidecar):
    for probe in sidecar["probes"].values():
        probe["automatic"] = False


def with_slots_a_decal_and_unknown_keys(sidecar):
    slot = {"kind": "2d", "maps": 0, "size_px": 0, "memory_mb": 0, "casts": False}
    sidecar["shadow_slots"] = [
        slot | {"id": "Sun", "name": "Sun", "rank": 1, "lit": True},
        slot | {"id": "Spot", "name": "Spot", "rank": 2, "lit": False},
    ]
    on_back_wall = [[0.5, 0, 0, 1.3], [0, 0.5, 0, 1.3], [0, 0, 0.2, -2]]
    sidecar["decals"] = {"Sign": {"name": "Sign", "matrix": on_back_wall, "maps": {"albedo": "sign.png"}, "new": 1}}
    sidecar["new"] = sidecar["settings"]["new"] = sidecar["lights"]["Sun"]["new"] = {"a": 1}


@pytest.fixture(scope="module", params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture(scope="module")
def drawn(engine, showroom, variant):
    """One run of the engine draws all the shots. Their exposure is taken out again."""
    extras = variant(showroom, with_slots_a_decal_and_unknown_keys)
    sign = np.full((16, 16, 3), (0, 0, 255), np.uint8)
    sign[:8, :8] = (255, 0, 0)
    PIL.Image.fromarray(sign).save(extras.with_suffix(".footcandle") / "sign.png")
    shots = {
        "export": Shot(showroom),
        # Godot reads no compressed meshes.
        "optimised": Shot(variant(showroom, transform="reorder" if engine == "Godot" else "meshopt")),
        "edited": Shot(variant(showroom, without_ball_too), ball=(-1.1, 0.7, 0.4, 0.5)),
        "extras": Shot(extras),
    }
    pictures = ENGINES[engine](list(shots.values()), 2 * WIDTH, 2 * HEIGHT)
    return {
        name: np.frombuffer(pixels, "f4").reshape(HEIGHT, 2, WIDTH, 2, 4).mean(axis=(1, 3))[..., :3] / EXPOSURE
        for name, pixels in zip(shots, pictures, strict=True)
    }


@pytest.fixture(scope="module")
def edited_reference(showroom, variant, own_picture):
    return own_picture(variant(showroom, without_sun_shadow_or_probes))


def color(picture, patch):
    return picture[PATCHES[patch] if isinstance(patch, str) else patch].mean(axis=(0, 1))


def test_whole_picture_is_footcandles(drawn, reference):
    assert error_percent(drawn["export"], reference, columns=30) < 5


@pytest.mark.parametrize("patch", PATCHES)
def test_each_kind_of_light_arrives_once(drawn, reference, patch):
    assert color(drawn["export"], patch) == pytest.approx(color(reference, patch), rel=0.1)


def test_entries_are_found_after_an_optimiser(drawn):
    assert error_percent(drawn["optimised"], drawn["export"], columns=30) < 1


def test_adopted_object_takes_the_grids_light_where_it_is_moved(drawn, edited_reference):
    patch = "ball in the grid"
    assert color(drawn["edited"], patch) == pytest.approx(color(edited_reference, patch), rel=0.1)


def test_metal_reflects_its_probe_or_else_the_world(drawn, edited_reference, showroom, variant, own_picture):
    with_probe = color(own_picture(variant(showroom, with_authors_probes)), MIRROR)
    assert with_probe != pytest.approx(color(edited_reference, MIRROR), rel=0.2)
    assert color(drawn["export"], MIRROR) == pytest.approx(with_probe, rel=0.2)
    assert color(drawn["edited"], MIRROR) == pytest.approx(color(edited_reference, MIRROR), rel=0.2)


@pytest.mark.parametrize("shot", ["edited", "extras"], ids=["casts_shadow", "shadow_slots"])
def test_shadow_can_be_taken_away(drawn, reference, edited_reference, shot):
    unshaded = color(edited_reference, "shadow of the sun")
    assert unshaded.sum() > 1.3 * color(reference, "shadow of the sun").sum()
    assert color(drawn[shot], "shadow of the sun") == pytest.approx(unshaded, rel=0.1)


def test_lamp_that_the_budget_leaves_unlit_is_dark(drawn):
    assert (color(drawn["extras"], "pool of the spot") < 0.8 * color(drawn["export"], "pool of the spot")).all()


def test_decal_lands_upright(drawn):
    strongest = drawn["extras"][DECAL].argmax(axis=-1)
    red, blue = np.argwhere(strongest == 0), np.argwhere(strongest == 2)
    assert len(red) > 30
    assert len(blue) == pytest.approx(3 * len(red), rel=0.3)
    assert (red.mean(axis=0) < blue.mean(axis=0) - 3).all()


def test_grid_of_the_wrong_size_is_named(engine, showroom, variant):
    path = variant(showroom)
    for grid in path.with_suffix(".footcandle").glob("grid-*"):
        grid.write_bytes(b"short")
    with pytest.raises(EngineError, match=r"grid-\w+\.bin: .*size does not fit"):
        ENGINES[engine]([Shot(path)], 8, 8)
