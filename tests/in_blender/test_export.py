import json

import bpy
import pytest

from support.stage import addon_module, assign, error, matt


@pytest.fixture
def lit(stage):
    stage.shape("plane", matt(), size=8)
    stage.shape("monkey", None, (0, 0, 1))
    stage.world((0.1, 0.2, 0.3))
    stage.lamp("AREA", (1, -1, 3), (0, 0, 0), energy=40, shape="RECTANGLE", size=1, size_y=0.5)
    stage.lamp("SPOT", (-2, -1, 3), (0, 0, 0), energy=80, spot_blend=0, color=(1, 0.5, 0.2))
    return stage


def contents(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_operator_writes_the_gltf_the_sidecar_and_its_folder(lit):
    lit.scene.view_settings.exposure = -2
    assert bpy.ops.footcandle.export(filepath=str(lit.folder / "scene.glb")) == {"FINISHED"}
    assert sorted(contents(lit.folder)) == ["scene.footcandle.json", "scene.footcandle/schema.json", "scene.glb"]
    sidecar = json.loads((lit.folder / "scene.footcandle.json").read_text())
    assert sidecar["settings"]["ev100"] == pytest.approx(11.15, abs=0.01)
    assert sidecar["settings"]["world_color"] == pytest.approx([0.1, 0.2, 0.3])
    assert sidecar["lights"]["Area"]["emitter"]["size_m"] == pytest.approx([1, 0.5])


def test_other_readers_get_valid_punctual_lights(lit):
    lit.export()
    area, spot = lit.document()["extensions"]["KHR_lights_punctual"]["lights"]
    assert area["intensity"] == pytest.approx(40 * 217.4, rel=1e-3)
    assert spot["intensity"] == pytest.approx(80 * 54.35, rel=1e-3)
    assert 0 <= spot["spot"]["innerConeAngle"] < spot["spot"]["outerConeAngle"]
    assert "KHR_lights_punctual" in lit.document()["extensionsUsed"]


@pytest.mark.parametrize("name", ["a.b c#%.gltf", "lämpe 灯.GLB"])
def test_both_wrappings_under_awkward_names(lit, name):
    assert error(lit.exported(name=name), lit.render()) < 0.5


def test_exporting_twice_gives_the_same_bytes(lit):
    lit.export()
    first = contents(lit.folder)
    lit.export()
    assert contents(lit.folder) == first


def test_a_moving_lamp_stays_on_its_animated_node(lit):
    lamp = bpy.data.objects["Spot"]
    for frame in (1, 10):
        lamp.location.x = -frame / 5
        lamp.keyframe_insert("location", frame=frame)
    lit.scene.frame_set(6)
    assert error(lit.exported(), lit.render()) < 0.5
    document = lit.document()
    animated = document["nodes"][document["animations"][0]["channels"][0]["target"]["node"]]
    assert "KHR_lights_punctual" in document["nodes"][animated["children"][0]]["extensions"]


def test_the_scene_is_left_as_it_was(lit):
    monkey, floor = bpy.data.objects["Suzanne"], bpy.data.objects["Plane"]
    subdivision = assign(monkey.modifiers.new("", "SUBSURF"), levels=0, render_levels=1)
    monkey.hide_render = True
    floor.hide_set(True)
    floor.keyframe_insert("location", frame=1)
    floor.keyframe_insert("location", frame=20)
    lit.scene.frame_set(7)
    floor.location.x = 3

    def state():
        objects = [
            (obj.name, obj.hide_viewport, obj.hide_get(), obj.select_get(), *obj.location) for obj in bpy.data.objects
        ]
        counts = [len(getattr(bpy.data, name)) for name in ("images", "materials", "meshes")]
        return objects, counts, subdivision.levels, lit.scene.frame_current, bpy.context.mode

    before = state()
    lit.export()
    assert state() == before


def test_edit_mode_is_exported_and_kept(lit):
    before = lit.render()
    bpy.ops.object.mode_set(mode="EDIT")
    bpy.ops.transform.translate(value=(1, 0, 0))
    exported = lit.exported()
    assert bpy.context.mode == "EDIT_MESH"
    assert error(exported, lit.render()) < 0.5 < error(exported, before)


def test_a_failed_export_leaves_the_last_one(lit):
    lit.export()
    (lit.folder / "scene.footcandle.json").unlink()
    (lit.folder / "scene.footcandle.json").mkdir()
    before = contents(lit.folder)
    lit.shape("cube")
    with pytest.raises(addon_module("renderer.errors").FootcandleError, match="cannot be written"):
        lit.export()
    assert contents(lit.folder) == before


def test_blenders_own_export_is_left_alone(lit):
    bpy.ops.export_scene.gltf(filepath=str(lit.folder / "scene.glb"))
    assert list(contents(lit.folder)) == ["scene.glb"]
    assert b"footcandle" not in contents(lit.folder)["scene.glb"]


def test_an_empty_scene_exports(stage):
    assert stage.export() == []
    assert "meshes" not in stage.document()
    assert stage.exported().shape == (96, 128, 4)
