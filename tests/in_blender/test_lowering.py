"""An export bakes graphs to glTF's textures. Each is judged against the graph's own picture, or Cycles'."""

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from bl_ext.user_default.footcandle.addon.bakes.lowering import lowered
from bl_ext.user_default.footcandle.addon.capture.sync import SceneSync
from bl_ext.user_default.footcandle.addon.client.client import Client
from support.series import in_one_series
from support.stage import assign, error, image, node, principled, set_surface
from support.swatches import Row

RED = 0.6, 0.05, 0.03, 1


def lower():
    """The lowered scene, and the messages."""
    client, messages = Client(), []
    try:
        snapshot = SceneSync.read(SceneSync(whole=True).capture(bpy.context.evaluated_depsgraph_get()))
        return lowered(*snapshot, client, messages.append), [message.text for message in messages]
    finally:
        client.stop()


def sizes(scene, material):
    textures = scene.materials[material.name].textures
    return {slot: scene.images[use.image].pixels.shape[1::-1] for slot, use in textures.items()}


def blocks(seed, side=256, **options):
    pixels = np.random.default_rng(seed).uniform(0.1, 1, (4, 4, 4)).repeat(side // 4, 0).repeat(side // 4, 1)
    return image(np.maximum(pixels, (0, 0, 0, 1)), **options)


def shaded(row, **inputs):
    shader = row("BsdfPrincipled", {key.replace("_", " "): value for key, value in inputs.items()})
    return set_surface(row.material, shader)


def repeated(row, picture, times, **properties):
    uvs = row("Mapping", {0: row("UVMap"), "Scale": (times, times, 1), "Rotation": (0, 0, 0.4)})
    return row("TexImage", {0: uvs}, image=picture, **properties)


def noise(row, space="Object", out="Fac", scale=2):
    where = row("NewGeometry") if space == "Position" else row("TexCoord", out=space)
    return row("TexNoise", {0: where, "Scale": scale, "Detail": 1}, out)


def two_tiles(row):
    return shaded(row, Base_Color=row("MixRGB", {1: repeated(row, blocks(1), 2), 2: repeated(row, blocks(2), 3)}))


def tile_under_a_bump(row):
    color = row("HueSaturation", {"Hue": 0.7, "Color": repeated(row, blocks(3), 3)})
    return shaded(row, Base_Color=color, Normal=row("Bump", {"Height": noise(row), "Distance": 0.3}))


def bump_on_uvs(row):
    height = noise(row, "UV", scale=9)
    return shaded(row, Base_Color=RED, Normal=row("Bump", {"Height": height, "Distance": 0.1}), Roughness=height)


def green_down(row):
    picture = row("TexImage", image=image(np.tile([0.6, 0.25, 0.9, 1], (8, 8, 1)), data=True))
    return shaded(row, Normal=row("NormalMap", {"Color": row("Gamma", {0: picture})}))


def glowing(row):
    pixels = np.float32(np.random.default_rng(4).uniform(0, 6, (4, 4, 4)).repeat(8, 0).repeat(8, 1))
    bright = assign(bpy.data.images.new("Bright", 32, 32, float_buffer=True), alpha_mode="NONE")
    bright.pixels.foreach_set(pixels.ravel())
    return set_surface(row.material, row("Emission", {0: row("TexImage", image=bright)}))


def holed(row):
    return shaded(
        row, Base_Color=noise(row, out="Color"), Alpha=row("TexChecker", {0: row("UVMap"), "Scale": 4}, "Fac")
    )


def layers(row):
    return shaded(
        row, Base_Color=RED, Metallic=noise(row), Coat_Weight=noise(row, "UV"), Coat_Roughness=0.3, Sheen_Weight=0.5
    )


def glossy_over_diffuse(row):
    shaders = {1: row("BsdfDiffuse", {0: RED}), 2: row("BsdfAnisotropic", {"Roughness": 0.4})}
    return set_surface(row.material, row("MixShader", {0: noise(row, "Generated"), **shaders}))


def by_object(row):
    return shaded(row, Base_Color=row("HueSaturation", {"Hue": row("ObjectInfo", out="Random"), "Color": RED}))


def by_position(row):
    return shaded(row, Base_Color=noise(row, "Position", "Color"))


def by_slope(row):
    return shaded(
        row, Base_Color=row("MapRange", {0: row("SeparateXYZ", {0: row("NewGeometry", out="Normal")}), 1: -1})
    )


def brushed(row):
    return shaded(row, Metallic=1, Roughness=0.45, Anisotropic=0.8, Anisotropic_Rotation=0.1)


def filmed(row):
    return shaded(row, Base_Color=(0, 0, 0, 1), Thin_Film_Thickness=300, Thin_Film_IOR=2)


LOOKS = (two_tiles, tile_under_a_bump, bump_on_uvs, green_down, glowing, holed, layers, glossy_over_diffuse)
LOOKS += (by_object, by_position, by_slope, brushed, filmed)


@in_one_series
def test_an_export_and_its_preview_look_like_the_graphs(stage):
    """Each material is on two objects that share a mesh, one of them stretched and mirrored."""
    for i, look in enumerate(LOOKS):
        ball = stage.shape("uv_sphere", look(Row()), (i - 6, 0.5, 0), radius=0.48, segments=24, ring_count=12)
        stage.add(ball.data, (i - 6, -0.5, 0), scale=(-1, 0.8, 0.7), rotation_euler=(1, 0.3, 2))
    stage.look_down(13, 3)
    stage.size(13 * 32, 64)
    stage.lamp("SUN", (2, -1, 3), (0, 0, 0), energy=3)
    stage.scene.footcandle.target = "threejs"
    before = [len(blocks) for blocks in (bpy.data.materials, bpy.data.meshes, bpy.data.objects)]
    graphs, exported = stage.render(), stage.exported()
    stage.scene.footcandle.preview_target = True
    assert error(stage.render(), exported) < 0.5
    errors = {
        look.__name__: round(error(exported[:, 32 * i :][:, :32], graphs[:, 32 * i :][:, :32]), 1)
        for i, look in enumerate(LOOKS)
    }
    assert max(errors.values()) < 3, errors
    assert before == [len(blocks) for blocks in (bpy.data.materials, bpy.data.meshes, bpy.data.objects)]
    assert all(len(mesh.uv_layers) == 1 for mesh in bpy.data.meshes)


def test_tiles_stay_tiles_and_constants_stay_constants(stage):
    materials = [look(Row()) for look in (two_tiles, tile_under_a_bump, by_object)]
    for material in materials:
        stage.shape("cube", material, size=1)
    scene, messages = lower()
    assert sizes(scene, materials[0]) == {"base_color": (768, 768)}
    assert scene.materials[materials[0].name].textures["base_color"].wrap == ("repeat", "repeat")
    assert sizes(scene, materials[1]).keys() == {"base_color", "normal"}
    assert sizes(scene, materials[1])["base_color"] == (256, 256)
    assert (sizes(scene, materials[2]), scene.materials[materials[2].name].roughness) == ({}, 0.5)
    assert not any(material.graph for material in scene.materials.values())
    assert messages == []


def test_an_image_that_needs_no_baking_is_kept(stage):
    row = Row()
    stage.shape("cube", shaded(row, Base_Color=repeated(row, blocks(1, name="Wood"), 3), Roughness=noise(row)))
    scene, _ = lower()
    assert "Wood" in scene.materials[row.material.name].textures["base_color"].image


def test_a_textures_size_follows_the_surface_its_detail_and_the_budget(stage):
    def sides(scale, size):
        row = Row()
        stage.shape("plane", shaded(row, Base_Color=noise(row, scale=scale / size)), size=size, calc_uvs=False)
        return row.material

    smooth, small, large = sides(1, 1), sides(60, 1), sides(60, 2)
    scene, _ = lower()
    assert [sizes(scene, material)["base_color"][0] for material in (smooth, small, large)] == [128, 512, 1024]
    stage.scene.footcandle.texture_budget_mb = 2
    scene, (message,) = lower()
    assert sum(np.prod(sizes(scene, own)["base_color"]) for own in (smooth, small, large)) * 16 / 3 <= 2 * 2**20
    assert "Texture Budget of 2 MB" in message
    stage.scene.footcandle.texture_budget_mb = 0
    bpy.ops.footcandle.bake_material(material=smooth.name, side_px=200)
    assert sizes(lower()[0], smooth) == {"base_color": (200, 200)}


def test_a_second_export_bakes_nothing(stage, tmp_path, monkeypatch):
    monkeypatch.setenv("FOOTCANDLE_CACHE", str(tmp_path / "cache"))
    row = Row()
    cube = stage.shape("cube", shaded(row, Base_Color=(color := noise(row, out="Color"))), size=0.5)
    lower()
    files = {path: path.stat().st_ino for path in (tmp_path / "cache").iterdir()}
    cube.location.x, cube.name, row.material.name = 3, "Moved", "Renamed"
    lower()
    assert files == {path: path.stat().st_ino for path in (tmp_path / "cache").iterdir()} != {}
    color.node.inputs["Scale"].default_value = 3
    lower()
    assert len(list((tmp_path / "cache").iterdir())) == len(files) + 1


def test_scattered_copies_keep_their_own_colours(stage):
    grid = assign(stage.shape("grid", x_subdivisions=2, y_subdivisions=2, size=3), instance_type="VERTS")
    stage.shape("cube", by_object(Row()), size=0.8).parent = grid
    stage.lamp("SUN", (2, -3, 5), (0, 0, 0), energy=3)
    assert error(stage.exported(), stage.render()) < 0.5


def test_what_follows_the_view_is_named_with_its_error(stage):
    rim, gloss = Row(), Row()
    stage.shape("cube", set_surface(rim.material, rim("Emission", {0: rim("LayerWeight", out="Facing")})))
    shaders = {1: gloss("BsdfDiffuse", {0: RED}), 2: gloss("BsdfAnisotropic", {0: (1, 1, 1, 1), "Roughness": 0.1})}
    stage.shape("cube", set_surface(gloss.material, gloss("MixShader", {0: gloss("Fresnel"), **shaders})))
    scene, (message,) = lower()
    # It is baked at 0.2, and on the four rings of a ball it glows by 0.065, 0.21, 0.39 and 0.65: 0.785 / 1.315.
    assert (
        message == f"Material '{rim.material.name}' changes with the view. The nearest glTF material is about 60% off."
    )
    plain = scene.materials[gloss.material.name]
    assert (*plain.base_color, plain.ior, plain.specular) == pytest.approx((*RED[:3], 1.5, 1), abs=0.02)


@in_one_series
def test_a_lightmap_keeps_its_own_uvs(stage):
    stage.shape("plane", tile_under_a_bump(Row()), size=4)
    stage.shape("cube", by_position(Row()), (0, 0, 0.5), size=1)
    stage.lamp("SUN", (2, -3, 5), (0, 0, 0), energy=3).data.footcandle.bake_mode = "baked"
    assign(stage.scene.footcandle, baked_light="lightmap", bake_quality="fast", lightmap_size_px=128, quality="fast")
    bpy.ops.footcandle.bake(what="ALL")
    assert error(stage.exported(), stage.render()) < 3


def test_flat_and_empty_things_are_lowered(stage):
    material = tile_under_a_bump(Row())
    stage.shape("cube", material, calc_uvs=False).scale = 1, 1, 0
    stage.shape("cube", bump_on_uvs(Row()), size=0.0001).scale = 0, 0, 0
    stage.shape("plane", by_position(Row())).data.transform(Matrix.Scale(0, 4))
    stage.add(bpy.data.meshes.new("Empty")).data.materials.append(glowing(Row()))
    scene, _ = lower()
    assert all(
        np.isfinite(uvs).all() for mesh in scene.meshes.values() for part in mesh.primitives for uvs in part.uv_sets
    )
    assert not any(own.graph for own in scene.materials.values())
    assert sizes(scene, material)


def test_a_rigged_mesh_keeps_its_rig(stage):
    rig = stage.add(bpy.data.armatures.new("Rig"))
    bpy.context.view_layer.objects.active = rig
    bpy.ops.object.mode_set(mode="EDIT")
    rig.data.edit_bones.new("Bone").tail = 0, 0, 1
    bpy.ops.object.mode_set(mode="OBJECT")
    material = principled({})
    set_surface(material, node(material, "Emission", {0: node(material, "TexNoise", {"Scale": 1}).outputs["Color"]}))
    cube = assign(stage.shape("cube", material, calc_uvs=False), parent=rig)
    cube.vertex_groups.new(name="Bone").add([1, 3, 5, 7], 1, "REPLACE")
    cube.modifiers.new("Rig", "ARMATURE").object = rig
    rig.pose.bones["Bone"].location.x = 0.8
    assert error(stage.exported(), stage.cycles(8)) < 2
    assert {"JOINTS_0", "TEXCOORD_0"} <= stage.document()["meshes"][0]["primitives"][0]["attributes"].keys()


@in_one_series
def test_a_roughness_that_is_finer_than_its_texels_is_not_blended(stage):
    materials = []
    for x, scale in ((-1, 3), (1, 300)):
        row = Row()
        spots = row("Math", {0: noise(row, scale=scale), 1: 0.5}, operation="GREATER_THAN")
        materials.append(shaded(row, Base_Color=spots, Roughness=spots))
        stage.shape("plane", materials[-1], (x, 0, 0), size=0.5)
    scene, _ = lower()
    coarse, fine = (
        {slot: use.nearest for slot, use in scene.materials[own.name].textures.items()} for own in materials
    )
    assert coarse == {"base_color": False, "metallic_roughness": False}
    assert fine == {"base_color": False, "metallic_roughness": True}
