"""The add-on for Godot: the editor's import, a packed game and the other renderers. test_readers.py has the rest."""

import functools
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from msgspec.structs import replace

import footcandle as fc
from devtools.engines import READERS, YARDSTICK
from devtools.godot import GodotSetup, draw_with, import_exports, new_project, pack_game, run_godot
from devtools.manual import page_examples
from devtools.system import CHECKOUT
from devtools.vectors import failures, make_vectors
from footcandle.renderer.formats.luminaires.reader import parse_luminaire
from footcandle.renderer.passes.display import to_display
from footcandle.renderer.photometry.units import BLENDER_EV100, exposure_scale, metered_ev100
from footcandle.renderer.scene.cameras import Film
from footcandle.renderer.scene.fog import FogOptions, FogVolume
from footcandle.renderer.scene.geometry import Visibility
from footcandle.renderer.scene.lights import Area, Point, Spot, Sun
from footcandle.renderer.scene.materials import Image, Material, linear_to_srgb
from footcandle.renderer.scene.scene import Scene
from footcandle.renderer.scene.settings import Settings
from footcandle.renderer.scene.states import Lighting
from support.luminaires import ies_text, lopsided
from support.previews import HEIGHT, WIDTH, preview_error, target_preview
from support.releases import RELEASES, former_examples
from support.scenes import CUBE, QUAD, add, camera, floor, lamp, sphere
from support.states import SETTINGS, room, write_states
from yardstick.measure import error_percent

HERE = Path(__file__).parent
preview, error = functools.partial(target_preview, "godot"), functools.partial(preview_error, "godot")
BLEND = {"state": {"Day": 1, "Night": 3}, "groups": {"Bar": 0.5, "Porch": 2}}
BLEND_SETTINGS = "state=Day=1,Night=3", "group=Bar=0.5", "group=Porch=2"
STOPS = -8, 6
BALL, BALL_PIXELS = (0.0, 0.6, 1.0, 0.35), np.s_[32:40, 44:52]
# The pool is the glowing ball's light on the floor.
AROUND_BALL, POOL = np.s_[26:46, 38:58], np.s_[43:48, 26:35]


@pytest.fixture(scope="module")
def plain_states(tmp_path_factory):
    return write_states(tmp_path_factory.mktemp("states") / "two states.glb")


@pytest.fixture(scope="module")
def yard(tmp_path_factory):
    """A glowing ball on a floor under the sky, which Godot's own materials can light."""
    scene = add(Scene(), "floor", replace(QUAD, normals=np.float32([[0, 1, 0]] * 4)), scale=2.0)
    add(scene, "glow", sphere(12), (-1, 0.6, 0.5), 0.5, Material(metallic=0, specular=0, emissive=(2, 0.5, 0)))
    scene.materials["floor"] = Material(base_color=(0.2, 0.7, 0.2), metallic=0, specular=0)
    scene.cameras = room().cameras
    noon = Lighting(replace(SETTINGS, world_color=(0.2, 0.3, 0.5), ev100=10), {})
    return write_states(tmp_path_factory.mktemp("yard") / "yard.glb", scene, {"Noon": noon})


@pytest.fixture(scope="module")
def effects(tmp_path_factory):
    """A luminaire, a cookie, an area lamp and glass, through a shifted lens. foggy.glb beside it has fog too."""
    scene, green_glass = floor(4.0), Material((0.5, 1, 0.5), metallic=0, roughness=0, transmission=1)
    add(
        scene,
        "pane",
        replace(CUBE, positions=CUBE.positions[[1, 5, 7, 3]], indices=np.uint32([0, 1, 2, 0, 2, 3])),
        (0, 1, 2),
        (0.5, 0.5, 0.01),
        green_glass,
    )
    scene.profiles["fitting"] = parse_luminaire(ies_text(lopsided), "fitting.ies")
    quarters = np.full((16, 16, 4), (0, 0, 255, 255), np.uint8)
    quarters[:8, :8] = 255, 0, 0, 255
    scene.images["quarters"] = Image(quarters)
    for key, light in {
        "Fitting": lamp(Point(), (-2, 1, 0), 0.5, profile="fitting"),
        "Gobo": lamp(Spot(inner_rad=0.3, outer_rad=0.5, edge="smoothstep"), (2, 2, 0), 1500.0, cookie="quarters"),
        "Panel": lamp(Area((2, 0.5)), (0, 0.8, -2), 200.0, color=(0.5, 1, 0.5)),
    }.items():
        x, y, z = light.pose[:3, 3]
        scene.lights[key] = replace(light, pose=fc.look_at((x, y, z), (x + 0.1, 0, z)), casts_shadow=False)
    scene.cameras["Camera"] = replace(camera((0, 3, 6), (0, 0, 0)), film=Film("auto", (0.05, -0.1)))
    settings = Settings(target="godot", view_transform="neutral", white_balance_k=4500, indirect="baked", ev100=7)
    settings = replace(settings, size_px=(WIDTH, HEIGHT), world_color=(0.02, 0.02, 0.03))
    fc.Document.of(fc.Stage(scene, settings)).save(path := tmp_path_factory.mktemp("effects") / "effects.glb")
    scene.fog_volumes["Mist"] = FogVolume("Mist", fc.look_at((-2, 0.5, 2), (-2, 0.5, 0)), FogOptions("sphere"))
    foggy = replace(settings, height_fog_density_per_m=0.05, fog_density_per_m=0.01, fog_end_m=20)
    fc.Document.of(fc.Stage(scene, foggy)).save(path.with_stem("foggy"))
    return path


@pytest.fixture(scope="module")
def graded(effects):
    """The same with a view table, in which each channel shows the next one's coordinate."""
    path = effects.with_stem("graded")
    fc.Document.of(fc.load(effects, "white_balance_k=6500", "white_balance_tint=0")).save(path)
    sidecar = json.loads((file := path.with_suffix(".footcandle.json")).read_text("utf-8"))
    sidecar["display"] = {"table": "view.bin", "size": 33, "stops": STOPS}
    file.write_text(json.dumps(sidecar), "utf-8")
    blue, green, red = np.mgrid[0:1:33j, 0:1:33j, 0:1:33j]
    np.stack([green, blue, red], axis=-1).astype("<f2").tofile(path.with_suffix(".footcandle") / "view.bin")
    return path


@pytest.fixture(scope="module")
def linked(tmp_path_factory):
    """Three strips of floor: one that the sun leaves out, one under a roof that it passes, and a dark one with a coat.

    Beside it are files that each lack one of those.
    """
    folder, matt = tmp_path_factory.mktemp("linked"), Material(metallic=0, specular=0)
    for lacks in ("nothing", "light linking", "shadow linking", "coat"):
        scene = add(Scene(), "roof", QUAD, (0, 4, 0), (0.9, 1, 4), matt)
        coated = replace(matt, base_color=(0.02, 0.02, 0.02), coat=float(lacks != "coat"), coat_roughness=0.3)
        for x, name, material in ((-2, "left out", matt), (0, "passed", matt), (2, "coated", coated)):
            add(scene, name, QUAD, (x, 0, 0), (1, 1, 4), material)
        scene.instances["left out"].visibility = Visibility(unlit_by=("lit",) * (lacks != "light linking"))
        scene.instances["roof"].visibility = Visibility(not_blocking=("blocking",) * (lacks != "shadow linking"))
        scene.lights["Sun"] = lamp(Sun(), (0, 1, -0.1), 200.0, receiver_set="lit", blocker_sets=("blocking",))
        scene.cameras["Camera"] = camera((0, 3, 3.5), (0, 0, 1), degrees=55)
        settings = Settings(target="godot", indirect="baked", ev100=7, world_color=(0.03, 0.03, 0.05))
        fc.Document.of(fc.Stage(scene, replace(settings, size_px=(WIDTH, HEIGHT)))).save(folder / f"{lacks}.glb")
    return folder / "nothing.glb"


@pytest.fixture(scope="module")
def glossy(tmp_path_factory):
    """A black, glossy floor under a bright sky, seen at a slant. It has no exposure."""
    scene = add(Scene(), "floor", QUAD, scale=20.0, material=Material((0, 0, 0), metallic=0, roughness=0.4))
    scene.cameras["Camera"] = camera((0, 1, 2), degrees=35)
    settings = Settings(target="godot", indirect="baked", world_color=(200, 200, 200), size_px=(WIDTH, HEIGHT))
    fc.Document.of(fc.Stage(scene, settings)).save(path := tmp_path_factory.mktemp("glossy") / "glossy.glb")
    return path


@pytest.fixture(scope="module")
def project(tmp_path_factory, showroom, plain_states, yard, effects, graded, linked, glossy):
    """The editor has imported the exports. Then one's sidecar was edited, and the editor ran again."""
    project = new_project(tmp_path_factory.mktemp("godot"))
    shutil.copy(YARDSTICK / "godot_picture.gd", project)
    printed = import_exports(
        project,
        showroom.with_stem("godot"),
        plain_states,
        yard,
        effects,
        effects.with_stem("foggy"),
        graded,
        linked,
        glossy,
        RELEASES[0] / "scene.glb",
    )
    assert not re.search("ERROR|WARNING", printed), printed
    sidecar = json.loads((path := project / "levels/scene.footcandle.json").read_text("utf-8"))
    sidecar["settings"]["ev100"] = 9.0
    path.write_text(json.dumps(sidecar), "utf-8")
    printed = import_exports(project)
    assert not re.search("ERROR|WARNING", printed), printed
    return project


@pytest.fixture(scope="module")
def game(project):
    """The options that run it. It has none of the exports' own files."""
    return "--main-pack", pack_game(project)


@pytest.fixture(scope="module")
def facts(project):
    """And all that was printed. The game's script is the manual's."""
    (project / "manual.gd").write_text(page_examples(CHECKOUT / "docs/godot.md", "gdscript")[0], "utf-8")
    # 0.1.0's script, after the changelog's upgrade step.
    (former,) = former_examples("gdscript")["0.1.0", "engines"]
    former = "extends Node3D\n" + former.replace("res://", "res://addons/footcandle/")
    (project / "former_manual.gd").write_text(former, "utf-8")
    shutil.copy(HERE / "godot_facts.gd", project)
    printed = run_godot(project.parent, "--headless", "--path", project, "--quit-after", "20", "-s", "godot_facts.gd")
    found = re.search(r"^FACTS (.*)", printed, re.MULTILINE)
    assert found, printed
    return json.loads(found[1]) | {"printed": printed}


@pytest.fixture(scope="module")
def web_project(tmp_path_factory, showroom, plain_states, yard, glossy):
    """For the Compatibility renderer, whose shaders are the quickest to compile; and what its import printed."""
    project = new_project(tmp_path_factory.mktemp("compatibility"), "gl_compatibility")
    shutil.copy(YARDSTICK / "godot_picture.gd", project)
    return project, import_exports(project, plain_states, yard, glossy, RELEASES[0] / "scene.glb")


@pytest.fixture(scope="module")
def drawn(project, game, web_project):
    """The shots name only what was imported, so no plain file is read."""
    visitor, states, effects = GodotSetup(Path("yard.glb"), visitor=BALL), Path("two states.glb"), Path("effects.glb")
    glossy = GodotSetup(Path("glossy.glb"))
    shots = {
        "forward_plus": {
            "effects": GodotSetup(effects),
            "displayed": GodotSetup(effects, as_displayed=True),
            "graded": GodotSetup(Path("graded.glb"), as_displayed=True),
            "linked": GodotSetup(Path("nothing.glb")),
            "foggy": GodotSetup(Path("foggy.glb")),
            "visitor": visitor,
            "glossy": glossy,
        },
        "mobile": {"visitor": visitor, "glossy": glossy},
        "gl_compatibility": {
            "blend": GodotSetup(states, **BLEND),
            "moved": GodotSetup(states, moved=True, **BLEND),
            "visitor": visitor,
            "adopted": GodotSetup(visitor.path, ball=BALL),
            "glossy": glossy,
        },
    }

    @functools.cache
    def outcomes(renderer):
        options = (
            ("--path", web_project[0]) if renderer == "gl_compatibility" else (*game, "--rendering-method", renderer)
        )
        made = draw_with(project.parent, options, list(shots[renderer].values()), 2 * WIDTH, 2 * HEIGHT)
        return dict(zip(shots[renderer], made, strict=True))

    def picture(name, renderer="forward_plus"):
        pixels = np.frombuffer(outcomes(renderer)[name].pixels, "f4")
        return pixels.reshape(HEIGHT, 2, WIDTH, 2, 4).mean(axis=(1, 3))[..., :3]

    return picture


def test_the_shared_shading_gives_the_renderers_numbers(showroom, tmp_path):
    project, vectors = new_project(tmp_path, "gl_compatibility"), make_vectors()
    (tmp_path / "vectors.json").write_text(json.dumps(vectors))
    shutil.copy(HERE / "checks.glsl", tmp_path)
    shutil.copy(HERE / "godot_vectors.gd", project)
    printed = run_godot(tmp_path, "--path", project, "--quit-after", "200", "-s", "godot_vectors.gd", "--", tmp_path)
    assert failures(vectors, np.fromfile(tmp_path / "pixels.bin", "f4")) == [], printed


def test_the_import_makes_godots_own_nodes(facts):
    lamps = {"DirectionalLight3D", "OmniLight3D", "SpotLight3D"}
    assert lamps | {"ReflectionProbe", "Decal", "WorldEnvironment"} <= set(facts["godot.glb"]["types"])
    assert {"LightmapGI", "FogVolume"} <= set(facts["scene.glb"]["types"])
    assert set(facts["yard.glb"]["materials"].values()) == {"StandardMaterial3D"}
    assert set(facts["scene.glb"]["materials"].values()) == {"StandardMaterial3D", "ShaderMaterial"}


def test_an_export_is_imported_again_when_its_sidecar_changes(facts):
    assert facts["scene.glb"]["ev100"] == 9


def test_the_games_own_camera_and_environment_stay_in_charge(facts):
    assert facts["keeps_camera"] and facts["keeps_environment"] and facts["takes_over"]


def test_the_manuals_script_sets_the_state_of_one_copy(facts):
    assert (facts["state"], facts["names"]) == ("Night", [["Day", "Night"], ["Bar", "Porch"]])
    assert facts["copies_are_apart"]
    assert re.findall("ERROR: (.*)", facts["printed"]) == [
        "Footcandle: cannot show 'Noon' with the weight 1.0. The states are: Day, Night."
    ]


def test_the_first_releases_script_loads_an_export_and_lights_its_robot(facts):
    assert facts["former_robot"] == "ShaderMaterial"


def test_states_blend_and_groups_dim(drawn, plain_states):
    blend = drawn("blend", "gl_compatibility")
    assert error(blend, plain_states, *BLEND_SETTINGS) < 10 < error(blend, plain_states)


def test_a_level_takes_its_light_along_when_it_is_moved(drawn):
    assert error_percent(*(drawn(name, "gl_compatibility") for name in ("moved", "blend")), columns=24) < 2


@pytest.mark.parametrize("renderer", ["forward_plus", "mobile", "gl_compatibility"])
class TestEachRenderer:
    def test_the_lightmap_and_the_sky_arrive(self, drawn, yard, renderer):
        stage, pixels = preview(yard)
        expected, picture = pixels[..., :3] * exposure_scale(stage.settings.ev100), drawn("visitor", renderer).copy()
        picture[AROUND_BALL] = expected[AROUND_BALL]
        assert error_percent(picture.clip(0, 1), expected.clip(0, 1), columns=24) < 5
        assert picture[POOL].mean(axis=(0, 1)) == pytest.approx(expected[POOL].mean(axis=(0, 1)), rel=0.15)

    def test_a_moving_object_takes_the_grids_with_no_call(self, drawn, renderer):
        ball, adopted = drawn("visitor", renderer)[BALL_PIXELS], drawn("adopted", "gl_compatibility")[BALL_PIXELS]
        assert ball[..., 1:].mean(axis=(0, 1)) == pytest.approx(adopted[..., 1:].mean(axis=(0, 1)), rel=0.15)
        # The red glow is on its left.
        assert ball[:, 0, 0].mean() > 1.4 * ball[:, -1, 0].mean()

    def test_an_export_with_no_exposure_is_metered(self, drawn, renderer):
        assert metered_ev100(drawn("glossy", renderer)) == pytest.approx(BLENDER_EV100, abs=0.2)


def test_gloss_at_a_slant_reflects_as_much_as_in_footcandle(drawn, glossy):
    own = preview(glossy)[1]
    ratios = drawn("glossy")[..., 1].mean(axis=1) / own[..., 1].mean(axis=1)
    assert ratios == pytest.approx(np.full(HEIGHT, exposure_scale(metered_ev100(own))), rel=0.08)


def test_lamps_glass_and_lens_shift_arrive(drawn, effects):
    assert error(drawn("effects"), effects) < 6


def test_fog_arrives(drawn, effects):
    foggy = effects.with_stem("foggy")
    assert error(drawn("foggy"), foggy) < 5 < error(drawn("effects"), foggy)


def test_the_screen_shows_the_view_transform_and_the_white_balance(drawn, effects):
    settings = preview(effects)[0].settings
    light = np.dstack([drawn("effects") / exposure_scale(settings.ev100), np.ones((HEIGHT, WIDTH))]).astype("f4")
    shown = to_display(light, settings.ev100, settings)[..., :3] / 255
    assert np.percentile(np.abs(linear_to_srgb(drawn("displayed")) - shown), 90) < 3 / 255


def test_the_screen_shows_the_exports_view_table(drawn):
    least, most = np.exp2(STOPS)
    coordinates = np.log2(1 + drawn("effects") / least) / np.log2(1 + most / least)
    assert np.percentile(np.abs(linear_to_srgb(drawn("graded")) - np.roll(coordinates, -1, axis=-1)), 90) < 3 / 255


@pytest.mark.parametrize("feature", ["light linking", "shadow linking", "coat"])
def test_linking_and_coats_arrive(drawn, linked, feature):
    assert error(drawn("linked"), linked) < 4 < error(drawn("linked"), linked.with_stem(feature)) / 2


def test_a_project_for_the_compatibility_renderer_is_told_its_losses(web_project):
    printed = web_project[1]
    assert re.search("levels/scene: the Compatibility renderer loses: .*cookies.*decals", printed)
    assert not re.search("two states: .*decals", printed)


def test_no_variable_has_the_name_of_a_uniform():
    # Forward+ and Mobile would silently read the uniform in its place.
    paths = [*(READERS / "common").glob("*.glsl"), *(READERS / "godot/shaders").glob("*.gdshaderinc")]
    source = re.sub("//.*", "", "\n".join(path.read_text("utf-8") for path in paths))
    uniforms = set(re.findall(r"^uniform (?:highp )?\w+ (\w+)", source, re.MULTILINE))
    variables = set(re.findall(r"[(,\t ] *(?:bool|int|float|vec\d|mat\d) (\w+)", re.sub("uniform .*", "", source)))
    assert len(uniforms) > 30 and "lobes" in variables and not uniforms & variables
