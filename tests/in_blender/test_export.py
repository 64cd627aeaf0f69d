import http.client
import json

import bpy
import numpy as np
import PIL.Image
import PIL.ImageFilter
import pytest

from bl_ext.user_default.footcandle import addon
from bl_ext.user_default.footcandle.addon.bakes.store import stored_sources
from bl_ext.user_default.footcandle.addon.export import capturing, selection
from bl_ext.user_default.footcandle.addon.ui.export import viewing
from bl_ext.user_default.footcandle.renderer.core.errors import FootcandleError
from bl_ext.user_default.footcandle.renderer.formats.gltf.animation import Animation
from bl_ext.user_default.footcandle.renderer.formats.gltf.reader import read_gltf
from bl_ext.user_default.footcandle.renderer.formats.render_setup import load_scene
from support.stage import assign, error, feed, image, matt, node, principled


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
    sidecar = json.loads((lit.folder / "scene.footcandle.json").read_text())
    in_folder = [f"scene.footcandle/{name}" for name in ("schema.json", sidecar["display"]["table"])]
    assert sorted(contents(lit.folder)) == ["scene.footcandle.json", *in_folder, "scene.glb"]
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


def test_a_glowing_panel_and_an_area_lamp_have_the_same_nits(stage):
    glow = principled({"Base Color": (0, 0, 0, 1), "Emission Color": (1, 1, 1, 1), "Emission Strength": 300 / 683})
    stage.shape("plane", glow)
    assign(stage.lamp("AREA", size=2).data.footcandle, unit="NITS", intensity=300)
    before = stage.render()
    assert error(stage.exported(), before) < 0.5
    (material,), (lamp,) = stage.document()["materials"], stage.document()["extensions"]["EXT_lights_area"]["lights"]
    strength = material["extensions"]["KHR_materials_emissive_strength"]["emissiveStrength"]
    assert (material["emissiveFactor"][0] * strength, lamp["intensity"]) == pytest.approx((300, 300), rel=1e-4)
    (stage.folder / "scene.footcandle.json").unlink()
    bpy.ops.footcandle.import_scene(filepath=str(stage.folder / "scene.glb"))
    inputs = bpy.data.materials["Material.001"].node_tree.nodes["Principled BSDF"].inputs
    assert inputs["Emission Strength"].default_value == pytest.approx(300 / 683, rel=1e-4)


def test_a_texture_is_copied_and_written_once(stage):
    noise = np.random.default_rng(0).integers(0, 255, (32, 32, 3), np.uint8)
    PIL.Image.fromarray(noise).save(path := stage.folder / "photo.jpg")
    for kind, x in (("plane", 0), ("cube", 3)):
        paint = principled()
        photo = node(paint, "TexImage", image=bpy.data.images.load(str(path)))
        feed(paint.node_tree.nodes["Principled BSDF"], {"Base Color": photo})
        stage.shape(kind, paint, (x, 0, 0))
    stage.lamp("POINT", energy=100)
    assign(stage.scene.footcandle, baked_light="lightmap", lightmap_size_px=32, bake_quality="fast")
    bpy.ops.footcandle.bake()
    assert error(stage.exported(), stage.render()) < 0.5
    pages = {entry.picture for entry in read(stage.folder / "scene.glb").sidecar.lightmaps.values()}
    assert [image["mimeType"] for image in stage.document()["images"]] == ["image/jpeg", *["image/png"] * len(pages)]
    assert path.read_bytes()[-200:] in (stage.folder / "scene.glb").read_bytes()


@pytest.mark.parametrize("name", ["a.b c#%.gltf", "lämpe 灯.GLB"])
def test_both_wrappings_under_awkward_names(lit, name):
    assert error(lit.exported(name=name), lit.render()) < 0.5


def test_exporting_twice_gives_the_same_bytes(lit):
    lit.export()
    first = contents(lit.folder)
    lit.export()
    assert contents(lit.folder) == first


def objects():
    return bpy.data.objects


def paint_over(stage):
    bpy.data.images["Image"].pixels[0] = 0.5
    bpy.data.images["Image"].pack()


EDITS = {
    "power": (True, lambda _: assign(objects()["Spot"].data, energy=9, spot_size=0.3)),
    "place": (True, lambda _: assign(objects()["Area"], location=(0, 1, 2), scale=(2, 1, 1))),
    "our setting": (True, lambda _: assign(objects()["Spot"].data.footcandle, bake_mode="baked", unit="LUMENS")),
    "switched off": (False, lambda _: assign(objects()["Spot"].data, energy=0)),
    "hidden lamp": (False, lambda _: assign(objects()["Spot"], hide_render=True)),
    "renamed lamp": (False, lambda _: assign(objects()["Spot"], name="Torch")),
    "keyed lamp": (False, lambda _: [objects()["Spot"].keyframe_insert("location", frame=f) for f in (1, 2)]),
    "parent": (False, lambda _: assign(objects()["Spot"], parent=objects()["Plane"])),
    "hidden mesh": (False, lambda _: assign(objects()["Suzanne"], hide_render=True)),
    "renamed mesh": (False, lambda _: assign(objects()["Suzanne"], name="Ape")),
    "material": (False, lambda _: assign(objects()["Plane"].active_material, use_backface_culling=True)),
    "exposure": (False, lambda stage: assign(stage.scene.view_settings, exposure=1)),
    "frame": (False, lambda stage: stage.scene.frame_set(3)),
    "texture": (False, paint_over),
}


@pytest.mark.parametrize("edit", EDITS)
def test_only_edited_lamps_are_read_again_and_the_export_is_the_same(lit, edit, monkeypatch):
    paint = objects()["Plane"].active_material
    feed(
        paint.node_tree.nodes["Principled BSDF"], {"Base Color": node(paint, "TexImage", image=image(np.eye(4)[None]))}
    )
    lit.export()
    objects()["Area"].data.energy = 41
    quick, change = EDITS[edit]
    change(lit)
    reads, read_all = [], capturing.read_as_rendered
    monkeypatch.setattr(capturing, "read_as_rendered", lambda *given: reads.append(1) or read_all(*given))
    lit.export()
    first = contents(lit.folder)
    lit.export()
    assert (contents(lit.folder), len(reads)) == (first, 1 if quick else 2)


def test_what_only_the_render_evaluates_is_always_read_again(lit):
    objects()["Suzanne"].hide_viewport = True
    lit.export()
    objects()["Area"].data.energy, objects()["Suzanne"].location.x = 41, 2
    lit.export()
    assert read(lit.folder / "scene.glb").scene.instances["Suzanne"].matrices[0, 0, 3] == 2


def test_a_hidden_cutter_that_only_the_render_uses_is_watched_too(lit):
    cutter = assign(lit.shape("cube", size=9), hide_viewport=True, hide_render=True)
    assign(objects()["Plane"].modifiers.new("", "SHRINKWRAP"), target=cutter, show_viewport=False)
    lit.export()
    objects()["Area"].data.energy, cutter.scale = 41, (2, 2, 2)
    lit.export()
    assert read(lit.folder / "scene.glb").scene.bounds()[1].max() > 4.5


def test_a_moving_lamp_stays_on_its_animated_node(lit):
    lamp = bpy.data.objects["Spot"]
    for frame in (1, 10):
        lamp.location.x = -frame / 5
        lamp.keyframe_insert("location", frame=frame)
    lit.scene.frame_set(6)
    assert error(lit.exported(), lit.render()) < 0.5
    document = lit.document()
    animated = document["nodes"][document["animations"][0]["channels"][0]["target"]["node"]]
    assert "KHR_lights_punctual" in animated["extensions"]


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


def test_a_linked_scene_is_exported(lit):
    lit.scene.name, before = "Linked", lit.render()
    bpy.data.libraries.write(path := str(lit.folder / "library.blend"), {lit.scene})
    bpy.ops.wm.read_homefile(use_empty=True)
    with bpy.data.libraries.load(path, link=True) as (_, linked):
        linked.scenes = ["Linked"]
    with bpy.context.temp_override(scene=linked.scenes[0], view_layer=linked.scenes[0].view_layers[0]):
        assert error(lit.exported(), before) < 0.5
    assert len(bpy.data.scenes) == 2


def test_a_failed_export_leaves_the_last_one(lit):
    lit.export()
    (lit.folder / "scene.footcandle.json").unlink()
    (lit.folder / "scene.footcandle.json").mkdir()
    before = contents(lit.folder)
    lit.shape("cube")
    with pytest.raises(FootcandleError, match="cannot be written"):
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


def stock_export(stage, name="scene.glb", **options):
    stage.scene.footcandle.with_gltf_export = True
    assert bpy.ops.export_scene.gltf(filepath=str(stage.folder / name), **options) == {"FINISHED"}
    return read(stage.folder / name)


def read(path):
    return read_gltf(path)


def test_the_section_that_is_off_changes_no_byte(lit, monkeypatch):
    bpy.ops.export_scene.gltf(filepath=str(lit.folder / "with.glb"), export_lights=True)
    monkeypatch.delattr(addon, "glTF2ExportUserExtension")
    monkeypatch.delattr(addon, "glTF2_pre_export_callback")
    bpy.ops.export_scene.gltf(filepath=str(lit.folder / "without.glb"), export_lights=True)
    assert contents(lit.folder)["with.glb"] == contents(lit.folder)["without.glb"]


def test_the_section_writes_what_our_operator_does(lit):
    lit.scene.frame_set(5)
    lit.shape("cube").hide_render = True
    stock_export(lit)
    first = contents(lit.folder)
    lit.export()
    assert (contents(lit.folder), lit.scene.frame_current) == (first, 5)


def test_the_section_follows_the_options_that_it_can_and_names_the_others(lit, capfd):
    monkey = bpy.data.objects["Suzanne"]
    monkey["loot"], monkey["owner"] = {"coins": [1, 2], "map": monkey.data}, "Ann"
    for frame in (1, 2):
        assign(monkey, location=(frame, 0, 1)).keyframe_insert("location", frame=frame)
    stock_export(lit, export_extras=True, export_copyright="Ours", export_animations=False, export_tangents=True)
    (extras,) = (own["extras"] for own in lit.document()["nodes"] if own["name"] == "Suzanne")
    assert extras == {"footcandle_id": "Suzanne", "loot": {"coins": [1, 2]}, "owner": "Ann"}
    assert lit.document()["asset"]["copyright"] == "Ours" and "animations" not in lit.document()
    assert "'Tangents' is off" in "".join(capfd.readouterr())


def test_a_selection_with_z_up_as_gltf(lit):
    for obj in lit.scene.objects:
        obj.select_set(obj.name in ("Suzanne", "Area"))
    options = {"export_format": "GLTF_SEPARATE", "export_yup": False, "use_selection": True}
    scene, sidecar, messages, *_ = stock_export(lit, "scene.gltf", **options)
    assert (list(scene.instances), list(sidecar.lights), sidecar.cameras, messages) == (["Suzanne"], ["Area"], {}, [])
    assert scene.lights["Area"].pose[:3, 3] == pytest.approx([1, 3, 1], abs=1e-5)
    assert sorted(path.name for path in lit.folder.iterdir()) == [
        "scene.footcandle",
        "scene.footcandle.json",
        "scene.gltf",
    ]
    (lit.folder / "scene.footcandle.json").unlink()
    lamp = read(lit.folder / "scene.gltf").scene.lights["Area"]
    assert lamp.pose[:3, 3] == pytest.approx([1, -1, 3], abs=1e-5)
    # With no sidecar, the shape comes from EXT_lights_area.
    assert (*lamp.emitter.size_m, lamp.intensity) == pytest.approx((1, 0.5, 40 * 217.4), rel=1e-3)


def test_a_collection_exporter_has_its_own_switch(lit):
    collection = bpy.data.collections.new("Props")
    lit.scene.collection.children.link(collection)
    for name in ("Suzanne", "Spot"):
        collection.objects.link(bpy.data.objects[name])
    bpy.context.view_layer.active_layer_collection = bpy.context.view_layer.layer_collection.children["Props"]
    bpy.ops.collection.exporter_add(name="IO_FH_gltf2")
    collection.exporters[0].export_properties.filepath = str(lit.folder / "props.glb")
    lit.scene.footcandle.with_gltf_export = True
    bpy.ops.collection.export_all()
    assert list(contents(lit.folder)) == ["props.glb"]
    collection.footcandle.with_gltf_export = True
    bpy.ops.collection.export_all()
    scene = read(lit.folder / "props.glb").scene
    assert (list(scene.instances), list(scene.lights)) == (["Suzanne"], ["Spot"])


def test_a_collection_that_is_not_rendered_is_not_left_out_in_silence(lit):
    collection = assign(bpy.data.collections.new("Props"), hide_render=True)
    lit.scene.collection.children.link(collection)
    collection.objects.link(bpy.data.objects.new("Spare", bpy.data.objects["Suzanne"].data))
    collection.objects.link(bpy.data.objects["Plane"])
    options = {"gltf_collection": "Props"}
    (note,) = selection.unrendered_notes(bpy.context, options, {"Spare", "Plane"})
    assert note.startswith("1 object(s), such as 'Spare'")
    collection.footcandle.with_gltf_export = True
    assert list(stock_export(lit, collection="Props").scene.instances) == ["Plane"]


def dim(stage):
    """Both lamps fade in and turn from red to blue, and the spot moves."""
    stage.scene.frame_end = 5
    for frame, watts, color in ((1, 0, (1, 0, 0)), (5, 50, (0, 0, 1))):
        bpy.data.objects["Spot"].location.x = frame
        bpy.data.objects["Spot"].keyframe_insert("location", frame=frame)
        for lamp in bpy.data.lights:
            assign(lamp, energy=watts, color=color)
            lamp.keyframe_insert("energy", frame=frame)
            lamp.keyframe_insert("color", frame=frame)
    stage.scene.frame_set(1)


@pytest.mark.parametrize("target", ["generic", "rayrai"])
def test_lamps_that_fade_in_are_played(lit, target):
    dim(lit)
    lit.scene.footcandle.target = target
    scene = stock_export(lit).scene
    assert [light.intensity for light in scene.lights.values()] == [0, 0]
    animation = Animation(lit.folder / "scene.glb", None, 24)
    lights = animation.posed(scene, 3).lights
    assert (lights["Area"].intensity, lights["Spot"].intensity) == pytest.approx((25 * 217.4, 25 * 54.35), rel=1e-3)
    assert (*lights["Spot"].color, *lights["Spot"].pose[:3, 3]) == pytest.approx((0.5, 0, 0.5, 3, 3, 1), abs=1e-4)
    assert (animation.messages, animation.frames) == ([], range(1, 6))


def test_rayrai_round_trip(lit):
    probe = lit.add(assign(bpy.data.lightprobes.new("Probe", "SPHERE"), influence_type="BOX"), (1, 2, 3))
    probe.data.influence_distance, probe.data.footcandle.resolution_px = 2, 32
    lit.scene.footcandle.target = "rayrai"
    assert "Lost in rayrai: the world, and bounced and baked light." in lit.export()
    ours = read(lit.folder / "scene.glb")
    assert ours.sidecar.settings.shadow_budget == "rayrai"
    assert [light["name"] for light in lit.document()["extensions"]["KHR_lights_punctual"]["lights"]] == ["Spot"]
    (lamp,) = json.loads((lit.folder / "scene.glb.rayrai_lights.json").read_text())["lights"]
    assert (*lamp["position"], *lamp["size"], lamp["energy"]) == pytest.approx((1, -1, 3, 1, 0.5, 40))
    (entry,) = json.loads((lit.folder / "scene.glb.rayrai_probes.json").read_text())["probes"]
    assert entry["box_min"] + entry["box_max"] == pytest.approx([-1, 0, 1, 3, 4, 5])
    (lit.folder / "scene.footcandle.json").unlink()
    theirs = read(lit.folder / "scene.glb").scene
    assert theirs.bounds() == pytest.approx(ours.scene.bounds())
    for key, light in ours.scene.lights.items():
        assert theirs.lights.pop(key).pose == pytest.approx(light.pose, abs=1e-5)
    assert (theirs.lights, *next(iter(theirs.probes.values())).position) == ({}, 1, 3, -2)


def test_an_engines_export_bakes_lightmaps_that_hold_its_still_area_lamps(lit):
    assign(lit.scene.footcandle, target="threejs", indirect="auto", bake_quality="fast", lightmap_size_px=128)
    lit.lamp("AREA", (0, 1, 3)).keyframe_insert("location")
    lit.export()
    sidecar = read(lit.folder / "scene.glb").sidecar
    modes = {key: entry.options.bake_mode for key, entry in sidecar.lights.items()}
    assert sidecar.lightmaps and modes == {"Area": "baked", "Area.001": "mixed", "Spot": "mixed"}
    assert bpy.data.lights["Area"].footcandle.bake_mode == "mixed"
    lit.size(32, 24)
    assign(lit.scene.footcandle, preview_target=True, quality="fast")
    previewed = lit.render()
    bpy.ops.footcandle.bake()
    assert error(previewed, lit.render()) < 0.5


def test_view_in_browser_serves_the_export_until_the_next(lit):
    assert bpy.ops.footcandle.view_export() == bpy.ops.footcandle.view_export() == {"FINISHED"}
    (server,) = viewing.servers
    connection = http.client.HTTPConnection("127.0.0.1", server.port)
    connection.request("GET", f"/{server.token}/files.js")
    listing = connection.getresponse().read()
    viewing.detach()
    assert b".glb" in listing and b".footcandle.json" in listing


@pytest.mark.parametrize(("transform", "look"), [("Standard", "None"), ("AgX", "AgX - Punchy")])
def test_the_view_table_gives_what_blender_shows(lit, transform, look):
    view = assign(lit.scene.view_settings, view_transform=transform, look=look, gamma=1.1, use_curve_mapping=True)
    view.curve_mapping.curves[0].points.new(0.5, 0.6)
    view.curve_mapping.update()
    lit.export()
    display = read(lit.folder / "scene.glb").sidecar.display
    table = np.fromfile(lit.folder / "scene.footcandle" / display.table, "<f2").astype("f4")
    colors = 2 ** np.random.default_rng(1).uniform(-6, 1, (1, 64, 3))
    shown = bpy.data.images.new("Shown", 64, 1, float_buffer=True)
    shown.pixels = np.dstack([colors, np.ones((1, 64))]).ravel().tolist()
    lit.scene.render.image_settings.file_format = "PNG"
    shown.save_render(str(lit.folder / "shown.png"), scene=lit.scene)
    low, high = display.stops
    places = PIL.Image.fromarray(np.uint8(255 * np.log2(1 + colors / 2**low) / np.log2(1 + 2 ** (high - low)) + 0.5))
    looked_up = np.asarray(places.filter(PIL.ImageFilter.Color3DLUT(display.size, table)), int)
    assert np.abs(looked_up - np.asarray(PIL.Image.open(lit.folder / "shown.png"))[..., :3]).mean() < 1.5


def test_previewing_the_target_changes_renders_but_not_exports_or_bakes(lit):
    lit.size(32, 24)
    group = assign(lit.scene.footcandle, target="godot", bake_quality="fast", quality="fast")
    bpy.ops.footcandle.bake()
    group.bloom = 0.5
    lit.export()
    glowing, first = lit.render(), contents(lit.folder)["scene.footcandle.json"]
    group.preview_target = True
    shown = lit.render()
    messages = lit.export()
    assert contents(lit.folder)["scene.footcandle.json"] == first
    assert "Lost in Godot: bloom." in messages
    stored = stored_sources(lit.scene)
    bpy.ops.footcandle.bake(what="ALL")
    assert stored_sources(lit.scene) == stored
    group.bloom = 0
    assert error(lit.render(), shown) == 0 < error(shown, glowing)


def test_a_lamp_keeps_its_cookie_in_every_state(stage):
    stage.shape("plane", matt())
    stage.lamp("SPOT", (0, 0, 2)).data.footcandle.cookie = image([[[1, 0, 0, 1]]])
    assign(stage.scene.footcandle, indirect="off")
    for state in ("Day", "Night"):
        bpy.ops.footcandle.lighting_state(action="ADD", state=state)
    stage.export()
    for state in ("Day", "Night"):
        scene = load_scene(stage.folder / "scene.glb", [f"state={state}"])[0].scene
        (lamp,) = scene.lights.values()
        assert scene.images[lamp.cookie].pixels[0, 0, :3].tolist() == [255, 0, 0]
