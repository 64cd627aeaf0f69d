"""The showroom in three.js and in Godot, beside Footcandle's own picture of it."""

import numpy as np
import pytest
from msgspec.structs import replace

import footcandle
from devtools.engines import EngineError, RenderSetup
from devtools.readers import ENGINES, TARGETS
from footcandle.renderer.scene.lights import Area, Sun
from footcandle.renderer.scene.materials import Lightmap, LightmapUse, Material
from footcandle.renderer.scene.scene import Scene
from footcandle.renderer.scene.settings import Settings
from support.scenes import QUAD, add, camera, lamp
from yardstick.measure import error_percent

WIDTH, HEIGHT = 120, 80
# The showroom's exposure is -1.
EXPOSURE = 0.5
BALL = "ball in the grid"
PATCHES = {
    BALL: np.s_[35:48, 27:39],
    "crate with vertex light": np.s_[33:43, 62:73],
    "lightmap under a baked lamp": np.s_[12:24, 46:58],
    "pool of the spot": np.s_[66:72, 54:70],
    "shadow of the sun": np.s_[57:60, 15:27],
    "sky on the left": np.s_[0:5, 0:15],
    "sky on the right": np.s_[10:50, 110:120],
}
# The side that shows the red wall.
MIRROR = np.s_[46:51, 83:89]
MOVED_BALL = np.s_[19:28, 35:44]
DECAL = np.s_[8:34, 74:102]


def without_sun_shadow_or_probes(sidecar):
    sidecar["lights"]["Sun"]["casts_shadow"] = False
    sidecar["probes"] = {}


def without_ball_too(sidecar):
    without_sun_shadow_or_probes(sidecar)
    sidecar["objects"]["Ball"] = {"camera": False, "shadow": False}


def with_slots_nulls_and_unknown_keys(sidecar):
    slot = {"kind": "2d", "maps": 0, "size_px": 0, "memory_mb": 0, "casts": False}
    sidecar["shadow_slots"] = [
        slot | {"id": "Sun", "name": "Sun", "rank": 1, "lit": True},
        slot | {"id": "Spot", "name": "Spot", "rank": 2, "lit": False},
    ]
    sidecar["new"] = sidecar["settings"]["new"] = sidecar["lights"]["Sun"]["new"] = {"a": 1}
    sidecar["decals"] = sidecar["settings"]["fog_color"] = None


def with_more_samples_than_the_grid_has(sidecar):
    for volume in sidecar["volumes"].values():
        volume["samples"][0] += 1


def with_a_missing_world(sidecar):
    sidecar["world"]["lighting"] = "gone.hdr"


def from_the_future(sidecar):
    sidecar["version"] += 1


def with_text_for_a_number(sidecar):
    sidecar["settings"]["ev100"] = "9,5"


def with_a_misspelt_choice(sidecar):
    sidecar["lights"]["Sun"]["options"] = {"bake_mode": "Baked"}


def with_a_short_row(sidecar):
    next(iter(sidecar["volumes"].values()))["matrix"][1].pop()


def with_a_fifth_mask_channel(sidecar):
    sidecar["lights"]["Sun"]["mask_channel"] = 4


def with_no_emitter(sidecar):
    sidecar["lights"]["Sun"]["emitter"] = None


def with_a_table_of_another_size(sidecar):
    sidecar["display"]["size"] -= 1


SIDECAR = r"generic\.footcandle\.json: .*\$\."
FAULTS = {
    with_text_for_a_number: SIDECAR + r'settings\.ev100 must be a number.*, but is "9,5".* Correct that',
    with_a_misspelt_choice: SIDECAR + r"lights\.Sun\.options\.bake_mode must be one of baked, mixed, ",
    with_a_short_row: SIDECAR + r"volumes\..*\.matrix\[1\] must be a list of 4",
    with_a_fifth_mask_channel: SIDECAR + r"lights\.Sun\.mask_channel must be a whole number .* at most 3",
    with_no_emitter: SIDECAR + r"lights\.Sun\.emitter is missing",
    with_a_table_of_another_size: r"view-\w+\.bin: .*size does not fit",
    with_more_samples_than_the_grid_has: r"grid-\w+\.bin: .*size does not fit",
    with_a_missing_world: r"gone\.hdr: ",
    from_the_future: r"generic\.footcandle\.json: .*version",
}


@pytest.fixture(scope="module", params=ENGINES)
def engine(request):
    return request.param


@pytest.fixture(scope="module")
def wide_sun(tmp_path_factory):
    """From above, a white floor whose mask has a penumbra of 0.4 at the top. A roof shades its right half."""
    uvs, mask = np.float32([[0, 1], [1, 1], [1, 0], [0, 0]]), np.full((32, 32, 4), 255, np.uint8)
    mask[:16] = 102
    ground = replace(QUAD, uv_sets=[uvs, uvs], normals=np.float32([[0, 1, 0]] * 4))
    white = Material(metallic=0, specular=0, lightmap=LightmapUse("page", 1))
    scene = add(add(Scene(), "floor", ground, material=white), "roof", QUAD, (1, 1, 0), (1, 1, 2))
    scene.lightmaps["page"] = Lightmap(np.zeros((32, 32, 3), "f4"), shadow_mask=mask)
    scene.lights["sun"] = lamp(Sun(0.2), (0, 1, 0), EXPOSURE * 683 * np.pi, mask_channel=0)
    scene.cameras["Camera"] = camera((0, 0.5, 0.001), degrees=60)
    settings = Settings(target="godot", indirect="baked", ev100=float(np.log2(683 / 1.2)), size_px=(WIDTH, HEIGHT))
    footcandle.Document.of(footcandle.Stage(scene, settings)).save(path := tmp_path_factory.mktemp("sun") / "sun.glb")
    return path


@pytest.fixture(scope="module")
def panel(wide_sun):
    """The same, but a huge area lamp stands upright through the floor, so that half of it is below the horizon."""
    stage = footcandle.load(wide_sun)
    upright = footcandle.look_at((0, 0, -2), (0, 0, 0))
    stage.scene.lights = {"panel": replace(lamp(Area((8, 8)), (0, 1, 0), 1e5, mask_channel=1), pose=upright)}
    footcandle.Document.of(footcandle.Stage(stage.scene, stage.settings)).save(path := wide_sun.with_stem("panel"))
    return path


@pytest.fixture(scope="module")
def outcomes(engine, showroom, variant, wide_sun, panel):
    """One run of the engine draws all the shots."""
    # Godot reads neither compressed nor quantised meshes.
    transform, pack = ("reorder", "-noq") if engine == "Godot" else ("meshopt", "-cc")
    shots = {
        "generic": RenderSetup(showroom),
        "target": RenderSetup(showroom.with_stem(TARGETS[engine])),
        "z up": RenderSetup(showroom.with_stem("z_up")),
        "later": RenderSetup(showroom, time_s=0.5),
        "glTF-Transform": RenderSetup(variant(transform=transform)),
        "gltfpack": RenderSetup(variant(pack=f"{pack} -kv -vtf")),
        "no lightmap UVs": RenderSetup(variant(pack=pack)),
        "edited": RenderSetup(variant(without_ball_too), ball=(-1.1, 0.7, 0.4, 0.5)),
        "wide sun": RenderSetup(wide_sun),
        "panel": RenderSetup(panel),
        "slots": RenderSetup(variant(with_slots_nulls_and_unknown_keys)),
    } | {fault: RenderSetup(variant(fault)) for fault in FAULTS}
    return dict(zip(shots, ENGINES[engine](list(shots.values()), 2 * WIDTH, 2 * HEIGHT), strict=True))


@pytest.fixture(scope="module")
def drawn(outcomes):
    """A shot's picture, with its exposure taken out again."""

    def picture(shot):
        pixels = np.frombuffer(outcomes[shot].pixels, "f4").reshape(HEIGHT, 2, WIDTH, 2, 4)
        return pixels.mean(axis=(1, 3))[..., :3] / EXPOSURE

    return picture


@pytest.fixture(scope="module")
def reference(showroom, own_picture):
    return own_picture(showroom)


@pytest.fixture(scope="module")
def edited_reference(variant, own_picture):
    return own_picture(variant(without_sun_shadow_or_probes))


@pytest.fixture(scope="module")
def later_reference(showroom):
    stage = footcandle.load(showroom, "quality=balanced", "indirect=baked")
    stage.animate(fps=24)
    stage.frame = 12
    return stage.render()[..., :3]


def color(picture, patch):
    return picture[PATCHES[patch] if isinstance(patch, str) else patch].mean(axis=(0, 1))


def assert_alike(picture, reference, patch):
    assert color(picture, patch) == pytest.approx(color(reference, patch), rel=0.1)


@pytest.mark.parametrize("shot", ["generic", "target", "z up"])
def test_whole_picture_is_footcandles(drawn, reference, shot):
    assert error_percent(drawn(shot), reference, columns=30) < 5


@pytest.mark.parametrize("patch", PATCHES)
@pytest.mark.parametrize("shot", ["generic", "target"])
def test_each_kind_of_light_arrives_once(drawn, reference, shot, patch):
    assert_alike(drawn(shot), reference, patch)


@pytest.mark.parametrize("shot", ["glTF-Transform", "gltfpack"])
def test_entries_are_found_after_an_optimiser(drawn, shot):
    assert error_percent(drawn(shot), drawn("generic"), columns=30) < 1


def test_grids_and_live_lamps_stand_in_for_a_lightmap_that_lost_its_uvs(drawn, variant, own_picture):
    reference = own_picture(variant(pack="-noq"))
    assert error_percent(drawn("no lightmap UVs"), reference, columns=30) < 5
    assert_alike(drawn("no lightmap UVs"), reference, "lightmap under a baked lamp")


def test_adopted_object_takes_the_grids_light_where_it_is_moved(drawn, edited_reference):
    assert_alike(drawn("edited"), edited_reference, BALL)


@pytest.mark.parametrize("patch", [MOVED_BALL, "pool of the spot"], ids=["object", "lamp"])
def test_animation_keeps_its_light(drawn, reference, later_reference, patch):
    assert color(later_reference, patch) != pytest.approx(color(reference, patch), rel=0.2)
    assert_alike(drawn("later"), later_reference, patch)


def test_metal_reflects_its_probe_or_else_the_world(drawn, reference, edited_reference):
    assert color(reference, MIRROR) != pytest.approx(color(edited_reference, MIRROR), rel=0.2)
    assert_alike(drawn("generic"), reference, MIRROR)
    assert_alike(drawn("edited"), edited_reference, MIRROR)


@pytest.mark.parametrize("shot", ["edited", "slots"], ids=["casts_shadow", "shadow_slots"])
def test_shadow_can_be_taken_away(drawn, reference, edited_reference, shot):
    assert color(edited_reference, "shadow of the sun").sum() > 1.3 * color(reference, "shadow of the sun").sum()
    assert_alike(drawn(shot), edited_reference, "shadow of the sun")


def test_wide_sun_has_the_masks_penumbra_and_the_live_shadows_of_what_moves(drawn):
    corners = drawn("wide sun")[10::60, 15::90, 1]
    assert corners == pytest.approx(np.array([[0.4, 0.4], [1, 0]]), abs=0.03)


def test_area_lamp_lights_from_above_the_horizon_and_has_the_masks_shadow(drawn, panel, engine):
    preview = footcandle.load(panel, f"target={TARGETS[engine]}", "preview_target=true").render()[..., :3]
    assert error_percent(drawn("panel") * EXPOSURE, preview, columns=30) < 4
    # Lambert's formula, for the upper half of the lamp from 2 m: its foot's angle, less its top edge's times a cosine.
    form_factor = (np.arctan(4 / 2) - np.arctan(4 / np.hypot(2, 4)) * 2 / np.hypot(2, 4)) / np.pi
    assert preview[HEIGHT // 2 + 6, WIDTH // 2, 1] == pytest.approx(form_factor * 1e5 / 64 / 683, rel=0.05)


def test_lamp_that_the_budget_leaves_unlit_is_dark(drawn):
    assert (color(drawn("slots"), "pool of the spot") < 0.8 * color(drawn("generic"), "pool of the spot")).all()


@pytest.mark.parametrize("shot", ["generic", "z up"])
def test_decal_lands_upright(drawn, shot):
    strongest = drawn(shot)[DECAL].argmax(axis=-1)
    red, blue = np.argwhere(strongest == 0), np.argwhere(strongest == 2)
    assert len(red) > 30
    assert len(blue) == pytest.approx(3 * len(red), rel=0.3)
    assert (red.mean(axis=0) < blue.mean(axis=0) - 3).all()


@pytest.mark.parametrize("fault", FAULTS)
def test_file_at_fault_is_named(outcomes, fault):
    with pytest.raises(EngineError, match=FAULTS[fault]):
        _ = outcomes[fault].pixels
