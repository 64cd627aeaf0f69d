"""Export, import into an empty file, and export again."""

import bpy
import numpy as np
import pytest

from bl_ext.user_default.footcandle.addon.bakes.store import stored_bakes
from bl_ext.user_default.footcandle.addon.export.report import last_report
from bl_ext.user_default.footcandle.renderer.formats.gltf.reader import read_gltf
from support.releases import RELEASES
from support.stage import Stage, assign, error, feed, image, matt, node, principled


@pytest.fixture
def yard(stage):
    stage.size(64, 48)
    assign(stage.scene.footcandle, quality="fast", bake_quality="fast", lightmap_size_px=64)
    stage.shape("plane", matt((0.6, 0.6, 0.6)), size=8)
    stage.crate = stage.shape("cube", matt((0.7, 0.1, 0.1)), (-1, 0, 0.5), size=1)
    stage.world((0.1, 0.2, 0.3))
    stage.spot = stage.lamp("SPOT", (-2, -1, 3), (0, 0, 0), energy=200, spot_size=1.4, color=(1, 0.5, 0.2))
    return stage


def again(stage):
    """A new file into which the export has been imported."""
    stage.export()
    fresh = Stage(stage.folder)
    bpy.data.objects.remove(fresh.camera)
    assert bpy.ops.footcandle.import_scene(filepath=str(stage.folder / "scene.glb")) == {"FINISHED"}
    return fresh


def read(stage, name):
    return read_gltf(stage.folder / name)


def test_all_that_the_sidecar_holds_comes_back(yard):
    yard.shape("uv_sphere", principled({"Metallic": 1, "Roughness": 0.1}), (1, 0, 0.6), radius=0.6, segments=12)
    panel = yard.lamp("AREA", (1, -1, 3), (0, 0, 0), shape="ELLIPSE", size=1, size_y=0.5)
    assign(panel.data.footcandle, unit="LUMENS", intensity=20000, shadow_priority=3)
    panel.light_linking.receiver_collection = bpy.data.collections.new("Receivers")
    panel.light_linking.receiver_collection.objects.link(bpy.data.objects["Plane"])
    sky = image(np.random.default_rng(1).random((8, 16, 4)) * (1, 1, 1, 0) + (0, 0, 0, 1))
    world = yard.scene.world
    turn = node(world, "Mapping", {"Vector": node(world, "TexCoord"), "Rotation": (0.3, 0, 1)})
    feed(world.node_tree.nodes["Background"], {"Color": node(world, "TexEnvironment", {"Vector": turn}, image=sky)})
    volume = assign(bpy.data.lightprobes.new("Volume", "VOLUME"), resolution_x=4, resolution_y=4, resolution_z=3)
    yard.add(volume, (0, 0, 1), scale=(4, 4, 1.2))
    probe = yard.add(assign(bpy.data.lightprobes.new("Probe", "SPHERE"), influence_distance=3), (1, 0, 1.5))
    probe.data.footcandle.resolution_px = 16
    bpy.ops.footcandle.add_decal(image=sky.name, width_m=2)
    bpy.ops.footcandle.add_fog_volume(fog_shape="sphere")
    bpy.context.object.footcandle.fog.density_per_m = 0.1
    bpy.ops.footcandle.add_meter(shape="plane")
    assign(yard.camera.data, shift_x=0.1, lens=40)
    assign(yard.scene.footcandle, ev100=11, bloom=0.1, target="godot")
    bpy.ops.footcandle.bake()
    before = yard.render()

    fresh = again(yard)
    assert error(fresh.render(), before) < 1
    lamp = bpy.data.objects["Area"].data.footcandle
    assert (lamp.unit, lamp.intensity) == ("LUMENS", pytest.approx(20000, rel=1e-4))
    fresh.export("second.glb")
    first, second = (read(fresh, name).sidecar for name in ("scene.glb", "second.glb"))
    assert second.settings.ev100 == pytest.approx(11)
    assert (second.settings.target, fresh.scene.footcandle.shadow_budget) == ("godot", "none")
    assert second.meters["Work Plane"].size_m == pytest.approx((2, 1))
    # Named by content, so these were not baked again.
    assert second.volumes["Volume"].grid == first.volumes["Volume"].grid
    assert second.probes["Probe"].picture == first.probes["Probe"].picture
    assert second.decals["Decal"].maps == first.decals["Decal"].maps


@pytest.mark.parametrize("kind", ["lightmap", "vertex"])
def test_baked_surfaces_come_back_with_their_lamp_counted_once(yard, kind):
    yard.scene.footcandle.baked_light, yard.spot.data.footcandle.bake_mode = kind, "baked"
    bpy.ops.footcandle.bake()
    before = yard.render()
    assert error(again(yard).exported(name="second.glb"), before) < 1
    assert sorted(obj.name for obj in bpy.data.objects if obj.type == "MESH") == ["Cube", "Plane"]
    if kind == "lightmap":
        # A viewer that knows no sidecar draws the lamp itself.
        uses = [material.get("extensions", {}).get("MOZ_lightmap") for material in yard.document()["materials"]]
        assert {use["intensity"] for use in uses if use} == {0}


def test_an_export_for_the_web_is_small_and_comes_back(yard):
    noise = np.random.default_rng(0).random((12, 12, 4)).repeat(16, 0).repeat(16, 1) / 2 + (0, 0, 0, 1)
    paint = yard.crate.active_material
    feed(paint.node_tree.nodes["Principled BSDF"], {"Base Color": node(paint, "TexImage", image=image(noise))})
    yard.shape("uv_sphere", principled({"Metallic": 1, "Roughness": 0.2}), (1, 0, 0.6), radius=0.6)
    group = assign(yard.scene.footcandle, baked_light="lightmap", target="threejs", compression="off")
    bpy.ops.footcandle.bake()
    before, sizes = yard.render(), []
    for group.compression, group.size_budget_mb in (("off", 20), ("auto", 0.01)):
        warnings = [message for message in yard.export() if "over its budget of 10 kB" in message]
        sizes.append((report := last_report(yard.scene)).size_bytes)
    # The schema is for text editors. It is the same in both, and no reader downloads it.
    schema_bytes = (yard.folder / "scene.footcandle/schema.json").stat().st_size
    assert sizes[1] - schema_bytes < (sizes[0] - schema_bytes) / 3
    assert sum(size for _, size in report.largest) < sizes[1]
    assert len(warnings) == 1 and "Mesh of 'Sphere'" in warnings[0]
    assert {"EXT_meshopt_compression", "EXT_texture_webp"} < set(yard.document()["extensionsRequired"])
    assert error(yard.exported(), before) < 1 > error(again(yard).render(), before)


def test_animated_lamps_come_back_from_a_file_with_z_up(yard):
    yard.scene.footcandle.target, yard.scene.frame_end = "rayrai", 5
    for frame in (1, 5):
        yard.spot.location.x, yard.spot.data.energy = frame - 3, 100 * frame
        yard.spot.keyframe_insert("location", frame=frame)
        yard.spot.data.keyframe_insert("energy", frame=frame)
    yard.scene.frame_set(5)
    before = yard.render()
    yard.scene.frame_set(2)
    fresh = again(yard)
    assert fresh.scene.frame_current == 2
    fresh.scene.frame_set(5)
    assert error(fresh.render(), before) < 0.5


def test_an_import_adds_its_bakes_to_those_of_the_file(stage):
    bpy.ops.wm.open_mainfile(filepath=str(RELEASES[0] / "scene.blend"))
    bpy.ops.footcandle.import_scene(filepath=str(RELEASES[0] / "scene.glb"))
    stored = stored_bakes(stage.scene)
    assert sorted(stored.bakes.volumes) == ["Volume", "Volume.001"]
    assert stored.sources["Volume.001"].scene != stored.sources["Volume"].scene


def test_a_broken_sidecar_changes_nothing(yard):
    yard.export()
    (yard.folder / "scene.footcandle.json").write_text('{"version": 1, "lihgts": {}}')
    count = len(bpy.data.objects)
    with pytest.raises(RuntimeError, match=r"scene\.footcandle\.json: .*lihgts"):
        bpy.ops.footcandle.import_scene(filepath=str(yard.folder / "scene.glb"))
    assert len(bpy.data.objects) == count
