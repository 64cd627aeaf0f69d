"""What only the package for three.js has, and its other releases and renderers. test_readers.py has the rest."""

import functools
import json
import re
import shutil

import numpy as np
import pytest
from msgspec.structs import replace

import footcandle as fc
from devtools.manual import page_examples
from devtools.node import node_modules
from devtools.system import CHECKOUT, run
from devtools.three import ThreeSetup, check_in_three, draw_in_three, reader_tarball
from devtools.vectors import failures, make_vectors
from footcandle.renderer.formats.luminaires.reader import parse_luminaire
from footcandle.renderer.passes.display import to_display
from footcandle.renderer.photometry.units import exposure_scale, metered_ev100
from footcandle.renderer.scene.cameras import Film
from footcandle.renderer.scene.fog import FogOptions, FogVolume
from footcandle.renderer.scene.lights import Area, Point, Spot
from footcandle.renderer.scene.materials import Image, Material
from footcandle.renderer.scene.settings import Settings
from support.luminaires import ies_text, lopsided
from support.previews import HEIGHT, WIDTH, preview_error, target_preview
from support.releases import RELEASES, former_examples
from support.scenes import CUBE, add, camera, floor, lamp
from yardstick.measure import error_percent

preview, error = functools.partial(target_preview, "threejs"), functools.partial(preview_error, "threejs")
OTHERS = [("r180", "webgl"), ("newest", "nodes"), ("r180", "nodes")]
BLEND = {"state": {"Day": 1, "Night": 3}, "groups": {"Bar": 0.5, "Porch": 2}}
# The export goes into a scene of the program's own, turned and moved, with its camera.
AS_PLUG_IN = """
const { GLTFLoader } = await import('three/addons/loaders/GLTFLoader.js');
const loader = new GLTFLoader().register((parser) => new reader.FootcandlePlugin(parser, { renderer }));
const gltf = await loader.loadAsync(url);
gltf.scene.rotateY(1).rotateX(0.3).position.set(5, -2, 1);
return Object.assign(gltf.lighting, { scene: new THREE.Scene().add(gltf.scene) });
"""
DISPOSING = """
const count = () => JSON.stringify([renderer.info.memory, renderer.info.programs.length]);
const ball = new THREE.Mesh(new THREE.SphereGeometry(), new THREE.MeshStandardMaterial());
const { material } = ball, counts = [];
for (const again of [1, 2, 3]) {
  const other = await reader.loadFootcandle(url, renderer);
  other.scene.add(other.adopt(ball));
  renderer.render(other.scene, other.camera);
  other.dispose();
  if (ball.material !== material || other.scene.children.length !== 1) throw new Error('It is still in the scene');
  counts.push(count());
}
if (new Set(counts).size > 1) throw new Error(`Memory grows: ${counts}`);
"""
# A block hides a part of the floor from the sun only once the first picture has been drawn.
MOVING_A_CASTER = """
const block = lighting.scene.getObjectByName('none');
block.position.y += 50;
renderer.render(lighting.scene, lighting.camera);
block.position.y -= 50;
"""
# The shaders are written for the lights in their order. Here a dark one of the program's own then moves to the front.
REORDERING_LIGHTS = """
const { scene, camera, gltf } = lighting;
scene.add(Object.assign(new THREE.PointLight(0xffffff, 0), { castShadow: true }));
renderer.setRenderTarget(new THREE.WebGLRenderTarget(8, 8));
renderer.render(scene, camera);
scene.add(gltf.scene);
"""
# As Vite's server does, for a file that it lacks.
GETTING_THE_FRONT_PAGE = """
const { GLTFLoader } = await import('three/addons/loaders/GLTFLoader.js');
const manager = new THREE.LoadingManager().setURLModifier((own) => (own.endsWith('.json') ? '/index.html' : own));
await reader.loadFootcandle(url, renderer, { loader: new GLTFLoader(manager) });
"""


@pytest.fixture(scope="module")
def effects(tmp_path_factory):
    """A luminaire, a cookie and an area lamp over a floor, seen through fog and glass with a shifted lens."""
    scene = floor(4.0)
    add(
        scene,
        "pane",
        CUBE,
        (0, 1, 2),
        (0.5, 0.5, 0.01),
        Material((0.5, 1, 0.5), metallic=0, roughness=0, transmission=1),
    )
    scene.profiles["fitting"] = parse_luminaire(ies_text(lopsided), "fitting.ies")
    scene.images["stripes"] = Image(np.uint8([[[255, 0, 0, 255]] * 8 + [[0, 0, 255, 255]] * 8] * 16))
    scene.lights = {
        "Fitting": lamp(Point(), (-2, 1, 0), 0.5, profile="fitting"),
        "Gobo": lamp(Spot(inner_rad=0.3, outer_rad=0.5, edge="smoothstep"), (2, 2, 0), 1500.0, cookie="stripes"),
        "Panel": lamp(Area((2, 0.5)), (0, 0.6, -2), 200.0, color=(0.5, 1, 0.5)),
    }
    for key, light in scene.lights.items():
        x, y, z = light.pose[:3, 3]
        scene.lights[key] = replace(light, pose=fc.look_at((x, y, z), (x + 0.1, 0, z)), casts_shadow=False)
    scene.fog_volumes["Mist"] = FogVolume("Mist", fc.look_at((-2, 0.5, 2), (-2, 0.5, 0)), FogOptions("sphere"))
    scene.cameras["Camera"] = replace(camera((0, 3, 6), (0, 0, 0)), film=Film("auto", (0.05, -0.1)))
    fog = {"height_fog_density_per_m": 0.05, "fog_density_per_m": 0.01, "fog_end_m": 20}
    settings = Settings(target="threejs", view_transform="neutral", white_balance_k=4500, indirect="baked", **fog)
    stage = fc.Stage(scene, replace(settings, size_px=(64, 64), world_color=(0.02, 0.02, 0.03)))
    fc.Document.of(stage).save(path := tmp_path_factory.mktemp("effects") / "effects.glb")
    return path


@pytest.fixture(scope="module")
def shots(showroom, two_states, effects):
    return {
        "blend": ThreeSetup(two_states, **BLEND),
        "effects": ThreeSetup(effects, script="lighting.ev100 = 7"),
        "shown": ThreeSetup(showroom.with_stem("threejs"), shown=True),
        "night": ThreeSetup(two_states, state="Night"),
        "plug-in": ThreeSetup(two_states, script=AS_PLUG_IN),
        "moved": ThreeSetup(two_states, script=MOVING_A_CASTER),
        "reordered": ThreeSetup(two_states, script=REORDERING_LIGHTS),
        "lux": ThreeSetup(two_states, script="lighting.view = 'illuminance'"),
        "metered": ThreeSetup(effects, shown=True),
        "0.1.0": ThreeSetup(RELEASES[0] / "scene.glb"),
        "no such state": ThreeSetup(two_states, state="Noon"),
        "front page": ThreeSetup(effects, script=GETTING_THE_FRONT_PAGE),
        "disposed": ThreeSetup(two_states, script=DISPOSING),
    }


@pytest.fixture(scope="module")
def outcome(shots):
    """The other releases and renderers draw only the first shots."""

    @functools.cache
    def outcomes(*kind):
        names = list(shots)[: 3 if kind in OTHERS else None]
        return dict(
            zip(names, draw_in_three([shots[name] for name in names], 2 * WIDTH, 2 * HEIGHT, *kind), strict=True)
        )

    return lambda name, kind=("newest", "webgl"): outcomes(*kind)[name]


@pytest.fixture(scope="module")
def drawn(outcome):
    return lambda *shot: (
        np.frombuffer(outcome(*shot).pixels, "f4").reshape(HEIGHT, 2, WIDTH, 2, 4).mean(axis=(1, 3))[..., :3]
    )


@pytest.mark.parametrize("kind", [("newest", "webgl"), *OTHERS[1:]], ids=str)
def test_the_shared_shading_gives_the_renderers_numbers(kind):
    vectors = make_vectors()
    assert failures(vectors, np.frombuffer(check_in_three(vectors, *kind).pixels, "f4")) == []


@pytest.mark.parametrize("kind", [("newest", "webgl"), *OTHERS], ids=str)
class TestEachReleaseAndRenderer:
    def test_states_blend_and_groups_dim(self, drawn, kind, two_states):
        asked = "state=Day=1,Night=3", "group=Bar=0.5", "group=Porch=2"
        assert error(drawn("blend", kind), two_states, *asked) < 4 < error(drawn("blend", kind), two_states) / 3

    def test_lamps_fog_glass_and_lens_shift_arrive(self, drawn, kind, effects):
        assert error(drawn("effects", kind), effects, "ev100=7") < 4

    def test_the_canvas_shows_the_view_transform(self, drawn, kind, showroom):
        stage, pixels = preview(showroom.with_stem("threejs"))
        shown = to_display(pixels, stage.settings.ev100, stage.settings)[..., :3] / 255
        assert np.median(np.abs(drawn("shown", kind) - shown)) < 2 / 255


def test_a_state_is_switched_to(drawn, two_states):
    assert error(drawn("night"), two_states, "state=Night") < 4


@pytest.mark.parametrize("shot", ["plug-in", "moved", "reordered", "disposed"])
def test_the_picture_is_the_same_after(drawn, two_states, shot):
    assert error(drawn(shot), two_states) < 4
    assert error_percent(drawn(shot), drawn("disposed"), columns=24) < 0.5


def test_illuminance_is_what_a_meter_reads(drawn, two_states):
    stage, pixels = preview(two_states, "view=illuminance")
    lux = drawn("lux") @ (0.2126, 0.7152, 0.0722) * 683 / exposure_scale(stage.settings.ev100)
    assert error_percent(np.dstack([lux] * 3), np.dstack([pixels[..., 0]] * 3), columns=24) < 4


def test_an_export_with_no_exposure_is_metered_and_has_its_white_balance(drawn, effects):
    stage, pixels = preview(effects, "ev100=7")
    shown = to_display(pixels, metered_ev100(preview(effects, "size_px=64,64")[1]), stage.settings)[..., :3] / 255
    assert drawn("metered").mean(axis=(0, 1)) == pytest.approx(shown.mean(axis=(0, 1)), rel=0.1)


def test_the_first_releases_export_is_drawn(drawn):
    # It has no table for its luminaire, so that lamp is the glTF's plain one.
    assert error(drawn("0.1.0"), RELEASES[0] / "scene.glb") < 10


def test_a_wrong_name_gets_the_right_ones(outcome):
    assert "There is no state 'Noon'. The export has: Day, Night." in outcome("no such state").complaint


def test_a_web_page_in_place_of_a_file_is_called_missing(outcome):
    assert "effects.footcandle.json: is missing (the server sent a web page" in outcome("front page").complaint


def test_the_manuals_programs_fit_the_packages_types(tmp_path):
    modules = tmp_path / "node_modules"
    shutil.copytree(reader_tarball().with_name("package"), modules / "footcandle-three")
    for name in ("three", "@types"):
        (modules / name).symlink_to(node_modules() / name, target_is_directory=True)
    programs = page_examples(CHECKOUT / "docs/three.md", "js")
    # A program with no imports goes on from the first.
    whole = [text if re.match("import ", text) else programs[0] + text for text in programs]
    # 0.1.0's program, after the changelog's upgrade step.
    (former,) = former_examples("js")["0.1.0", "engines"]
    given = "declare const renderer: import('three').WebGLRenderer, robot: import('three').Mesh;\n"
    whole.append(former.replace("./footcandle.js", "footcandle-three") + given)
    for number, text in enumerate(whole):
        (tmp_path / f"{number}.mts").write_text(text, "utf-8")
    options = {"strict": True, "noEmit": True, "skipLibCheck": True, "module": "esnext", "target": "esnext"}
    (tmp_path / "tsconfig.json").write_text(
        json.dumps({"compilerOptions": options | {"moduleResolution": "bundler", "types": []}})
    )
    assert len(whole) > 3 and not run("node", node_modules() / "typescript/lib/tsc.js", "--project", tmp_path)
