"""Whole materials that only a graph can draw, against Cycles."""

import time

import bpy
import numpy as np
import pytest
from mathutils import Matrix

from bl_ext.user_default.footcandle.addon.engine.viewport.scene import LiveScene
from support.series import in_one_series
from support.shaders import BLUE, RED, captured, diffuse, mix
from support.stage import Stage, assign, error, feed, image, matt, node, principled, set_surface
from support.swatches import Row, choices


@in_one_series
def test_the_viewport_does_not_wait_for_a_materials_sky(stage):
    row, live = Row(), LiveScene()
    sky = row("TexSky", sun_disc=False, sun_rotation=0.123)
    stage.shape("plane", set_surface(row.material, row("Emission", {0: sky})))

    def shown():
        live.read(bpy.context, bpy.context.evaluated_depsgraph_get())
        return live.scene.images[live.scene.materials[row.material.name].graph.images[0].ids[0]].pixels

    try:
        assert shown().shape == (1, 1, 4)
        while not live.environments.arrived():
            time.sleep(0.05)
        assert (first := shown()).shape == (256, 512, 4)
        sky.node.sun_rotation, live.edits.everything = 2, True
        assert shown() is first
        assert live.environments.run
    finally:
        live.environments.close()


def absorbing_glass(row, color):
    feed(row.material.node_tree.get_output_node("ALL"), {"Volume": row("VolumeAbsorption", {0: RED, 1: 1})})
    return row("BsdfGlass", {0: color, "Roughness": 0.1})


def leaf(row, color):
    return mix(row, 0.4, diffuse(row, color), row("BsdfTranslucent", {0: color}))


def with_options(**options):
    def make(row, color):
        assign(row.material.footcandle, **options)
        return row("BsdfPrincipled", {0: color, "Sheen Weight": 0.5, "Alpha": 0.8})

    return make


@in_one_series
def test_a_graph_draws_and_exports_what_gltfs_material_can_hold_as_that_does(stage):
    options = [{"blend_mode": "additive"}, {"blend_mode": "volumetric"}, {"translucency": 0.5}]
    pictures = []
    stage.still_life()
    for through_graph in (False, True):
        cubes = []
        for i, make in enumerate((absorbing_glass, leaf, *(with_options(**own) for own in options))):
            row = Row()
            set_surface(row.material, make(row, row("Gamma", {0: BLUE}) if through_graph else BLUE))
            cubes.append(stage.shape("cube", row.material, (1.1 * i - 2.2, 0, 0.7), size=0.9))
        assert sum(bool(own.graph) for own in captured()[0].materials.values()) == 5 * through_graph
        pictures.append(stage.render())
        pictures += [stage.exported()] if through_graph else []
        bpy.data.batch_remove(cubes)
    assert max(error(pictures[1], pictures[0]), error(pictures[2], pictures[0])) < 0.5


@in_one_series
def test_a_repeat_zone_is_written_out(stage):
    row = Row()
    tree = row.material.node_tree
    start, end = (tree.nodes.new(f"GeometryNodeRepeat{side}") for side in ("Input", "Output"))
    start.pair_with_output(end)
    end.repeat_items.clear()
    end.repeat_items.new("FLOAT", "Sum")
    feed(start, {"Iterations": 3, "Sum": row("TexGradient", out="Fac")})
    feed(end, {"Sum": row("Math", {0: start.outputs["Sum"], 1: 0.25})})
    stage.shape("plane", set_surface(row.material, row("Emission", {0: end.outputs["Sum"]})))
    stage.look_down(2)
    assert error(stage.render(), stage.cycles(4)) < 0.5


RAY_NODES = {
    "occlusion": lambda row: row("AmbientOcclusion", {"Distance": 0.4}, "AO"),
    "local": lambda row: row("AmbientOcclusion", {"Distance": 0.4}, "AO", only_local=True),
    "inside": lambda row: row("AmbientOcclusion", {"Distance": 0.2}, "AO", inside=True, only_local=True),
    "bevel": lambda row: row("VectorMath", {0: row("Bevel", {"Radius": 0.15}), 1: (1, 1, 1)}),
    "raycast": lambda row: row("Raycast", {"Direction": (-0.6, 0, 0.8), "Length": 1}, "Hit Distance"),
    "ray's normal": lambda row: row("VectorMath", {0: row("Raycast", out="Hit Normal"), 1: (1, 1, 1)}),
}


@in_one_series
def test_nodes_that_trace_rays_see_their_surroundings_and_are_exported(stage):
    """Each is on a block with a step in it, against which stands another object with the same matrix."""
    names = [name for name in RAY_NODES if "ray" not in name or hasattr(bpy.types, "ShaderNodeRaycast")]
    outline = [(-0.4, -0.4), (0.4, -0.4), (0.4, 0), (0, 0), (0, 0.4), (-0.4, 0.4)]
    faces = [range(6), range(11, 5, -1), *((i, i + 6, (i + 1) % 6 + 6, (i + 1) % 6) for i in range(6))]
    for i, name in enumerate(names):
        row, step = Row(), bpy.data.meshes.new("Step")
        step.from_pydata([(x, y, z) for y in (-0.4, 0.4) for x, z in outline], [], [list(face) for face in faces])
        step.materials.append(set_surface(row.material, row("Emission", {0: RAY_NODES[name](row)})))
        beside = stage.shape("cube", matt((0, 0, 0)), size=0.25)
        beside.data.transform(Matrix.Translation((0.2, 0.2, 0.126)))
        for obj in (stage.add(step), beside):
            assign(obj, location=(2 * i - 5, 0, 0), rotation_euler=(-0.9, -0.7, 0), scale=(1.3, 1.3, 1.3))
    stage.look_down(12, 3)
    stage.size(6 * 48, 48)
    assign(stage.scene.footcandle, samples=1, texture_budget_mb=2)
    assign(stage.scene.cycles, pixel_filter_type="GAUSSIAN", filter_width=0.01)
    ours, truth, shipped = stage.render(), stage.cycles(8), stage.exported()
    errors = {
        (name, kind): round(error(picture[:, 48 * i :][:, :48], truth[:, 48 * i :][:, :48]), 1)
        for i, name in enumerate(names)
        for kind, picture in (("drawn", ours), ("exported", shipped))
    }
    assert max(errors.values()) < 2.2, errors


@in_one_series
def test_subsurface_scattering_softens_a_shadow_by_each_channels_radius(stage):
    methods = {
        "BURLEY": 2,
        "RANDOM_WALK": 0.15 if "RANDOM_WALK_LEGACY" in choices("SubsurfaceScattering", "falloff") else 2,
    }
    methods["RANDOM_WALK_SKIN"] = 0.8
    for i, (method, scale) in enumerate(methods.items()):
        inputs = {"Subsurface Weight": 1, "Subsurface Scale": scale, "Base Color": (0.8, 0.6, 0.5, 1)}
        material = principled(inputs | {"Subsurface Radius": (1, 0.5, 0.2)})
        material.node_tree.nodes["Principled BSDF"].subsurface_method = method
        stage.shape("cube", material, (0, 10 * i, -4), size=8)
    stage.shape("plane", matt(), (20, 0, 2), size=40).scale.y = 3
    stage.lamp("SUN", energy=3, angle=0)
    stage.look_down(2)
    stage.size(48, 8)
    errors = {}
    for i, method in enumerate(methods):
        stage.camera.location.y = 10 * i
        ours, truth = (picture[..., :3].mean(axis=0) for picture in (stage.render(), stage.cycles(128)))
        # A random walk loses up to a tenth of the light that comes head-on.
        assert ours[0] == pytest.approx(truth[0], rel=0.2)
        ours, truth, sharp = ours / ours[:4].mean(axis=0), truth / truth[:4].mean(axis=0), np.arange(48)[:, None] < 24
        errors[method] = np.abs(ours - truth).sum() / np.abs(sharp - truth).sum()
    assert max(errors.values()) < 0.5, errors


@in_one_series
def test_light_from_behind_comes_back_from_an_export(stage):
    for x, textured in ((-1, False), (1, True)):
        row = Row()
        shader = leaf(row, row("TexChecker", {1: RED, 2: BLUE, "Scale": 2}) if textured else BLUE)
        stage.shape("plane", set_surface(row.material, mix(row, 0.7, row("BsdfTransparent"), shader)), (x, 0, 0))
    stage.lamp("SUN", (1, 0, -3), (0, 0, 0), energy=3)
    stage.look_down(4)
    stage.size(64, 32)
    truth = stage.cycles(32)
    stage.export()
    stage = Stage(stage.folder)
    bpy.ops.footcandle.import_scene(filepath=str(stage.folder / "scene.glb"))
    stage.scene.camera = next(obj for obj in stage.scene.objects if obj.type == "CAMERA" and obj != stage.camera)
    stage.size(64, 32)
    assert max(error(stage.cycles(32), truth), error(stage.render(), truth)) < 3


def test_a_movie_plays(stage, tmp_path):
    stage.size(32, 32)
    stage.world((0, 0, 0))
    color = stage.scene.world.node_tree.nodes["Background"].inputs["Color"]
    for frame, value in enumerate(np.eye(3), 1):
        assign(color, default_value=(*value, 1)).keyframe_insert("default_value", frame=frame)
    render = assign(stage.scene.render, engine="CYCLES", filepath=str(tmp_path / "movie.mkv"))
    assign(stage.scene.cycles, samples=1, use_denoising=False)
    assign(render.image_settings, **{"media_type": "VIDEO"} if bpy.app.version >= (5, 0) else {}, file_format="FFMPEG")
    assign(render.ffmpeg, format="MKV", codec="FFV1")
    stage.scene.frame_end, stage.scene.view_settings.view_transform = 3, "Standard"
    bpy.ops.render.render(animation=True)
    stage, row = Stage(tmp_path), Row()
    picture = row("TexImage", image=bpy.data.images.load(str(tmp_path / "movie.mkv")))
    assign(picture.node.image_user, frame_duration=3, frame_start=11)
    stage.shape("plane", set_surface(row.material, row("Emission", {0: picture})), size=20)
    for frame, shown in ((13, (0, 0, 1)), (12, (0, 1, 0)), (1, (1, 0, 0))):
        stage.scene.frame_set(frame)
        assert stage.render()[48, 64, :3] == pytest.approx(shown, abs=0.03)


def test_instances_of_geometry_nodes_have_their_attributes(stage):
    row, tree = Row(), bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    material = set_surface(
        row.material, row("Emission", {0: row("Attribute", attribute_name="tint", attribute_type="INSTANCER")})
    )
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")

    def scattered(shape, size, tinted):
        grid = node(tree, "GeometryNodeMeshGrid", {0: size, 1: size, 2: 2, 3: 2})
        points = node(
            tree,
            "GeometryNodeSetID",
            {0: grid, "ID": node(tree, "Math", {0: node(tree, "GeometryNodeInputIndex"), 1: -7}, operation="MULTIPLY")},
        )
        copies = node(tree, "GeometryNodeInstanceOnPoints", {0: points, "Instance": shape})
        values = {
            0: copies,
            "Name": "tint",
            "Value": node(tree, "TexWhiteNoise", {0: node(tree, "GeometryNodeInputPosition")}).outputs["Color"],
        }
        return (
            node(tree, "GeometryNodeStoreNamedAttribute", values, data_type="FLOAT_COLOR", domain="INSTANCE")
            if tinted
            else copies
        )

    cube = node(
        tree, "GeometryNodeSetMaterial", {0: node(tree, "GeometryNodeMeshCube", {0: (0.3,) * 3}), "Material": material}
    )
    other = stage.shape("cube", material, (9, 0, 0), size=0.3)
    inner = node(tree, "GeometryNodeJoinGeometry", {0: scattered(cube, 0.8, True)})
    feed(inner, {0: cube})
    joined = node(tree, "GeometryNodeJoinGeometry", {0: scattered(inner, 2.6, True)})
    feed(
        joined,
        {
            0: scattered(
                scattered(node(tree, "GeometryNodeObjectInfo", {0: other, 1: True}).outputs["Geometry"], 0.35, False),
                0.8,
                True,
            )
        },
    )
    node(tree, "NodeGroupOutput", {0: joined})
    stage.shape("plane").modifiers.new("Scatter", "NODES").node_group = tree
    stage.look_down(4)
    stage.size(96, 96)
    if bpy.app.version < (4, 5):
        assert captured()[1] == ["The instance attributes of 'Plane' can be read only in Blender 4.5 or later."]
    else:
        assert error(stage.render(), stage.cycles(32)) < 3


@pytest.mark.parametrize("inputs", [{"Metallic": 1, "Roughness": 0.9}, {"Diffuse Roughness": 1}], ids=str)
def test_single_scattering_and_rough_diffuse_need_no_graph_and_come_back_from_an_export(stage, inputs):
    if not inputs.keys() <= {*principled().node_tree.nodes["Principled BSDF"].inputs.keys()}:
        pytest.skip("Blender 4.2 has no Diffuse Roughness")
    material = principled({"Base Color": (0.9, 0.7, 0.3, 1)} | inputs)
    material.node_tree.nodes["Principled BSDF"].distribution = "GGX"
    stage.shape("uv_sphere", material, radius=1.7, segments=64, ring_count=32)
    stage.lamp("SUN", (3, -2, 4), (0, 0, 0), energy=3, angle=0)
    stage.assert_like_cycles(1.5)
    assert captured()[0].materials[material.name].graph is None
    truth = stage.cycles(8)
    stage = Stage(stage.folder)
    bpy.ops.footcandle.import_scene(filepath=str(stage.folder / "scene.glb"))
    assert error(stage.cycles(8), truth) < 0.5


@in_one_series
def test_a_volume_and_an_unlit_blocker_come_back_from_an_export(stage):
    fog, blocker = Row(), Row()
    output = fog.material.node_tree.get_output_node("ALL")
    fog.material.node_tree.links.remove(output.inputs["Surface"].links[0])
    feed(output, {"Volume": fog("VolumePrincipled", {"Color": BLUE, "Density": 0.8})})
    stage.still_life()
    stage.shape("cube", fog.material, (-1.2, 0, 1.1))
    stage.shape("cube", set_surface(blocker.material, blocker("RGB")), (1.2, 0, 1.1))
    truth = stage.cycles(16)
    stage.export()
    stage = Stage(stage.folder)
    bpy.ops.footcandle.import_scene(filepath=str(stage.folder / "scene.glb"))
    assert error(stage.cycles(16), truth) < 1


def test_closest_interpolation_comes_back_from_an_export(stage):
    row = Row()
    picture = row("TexImage", image=image(np.ones((2, 2, 4))), interpolation="Closest")
    stage.shape("plane", set_surface(row.material, row("BsdfPrincipled", {"Base Color": picture})))
    stage.export()
    stage = Stage(stage.folder)
    bpy.ops.footcandle.import_scene(filepath=str(stage.folder / "scene.glb"))
    nodes = [own for material in bpy.data.materials for own in material.node_tree.nodes if own.type == "TEX_IMAGE"]
    assert [own.interpolation for own in nodes] == ["Closest"]


def test_a_holdout_shader_cuts_a_hole_in_the_film(stage):
    row = Row()
    stage.shape(
        "plane", set_surface(row.material, mix(row, row("TexChecker", out="Fac"), diffuse(row), row("Holdout")))
    )
    stage.look_down(2)
    stage.scene.render.film_transparent = True
    assert np.abs(stage.render() - stage.cycles(16))[..., 3].mean() < 0.02


def test_light_path_tells_shadow_rays_from_the_cameras(stage):
    stage.still_life()
    row = Row()
    holes = row(
        "Math",
        {0: row("LightPath", out="Is Shadow Ray"), 1: row("TexChecker", {"Scale": 2}, "Fac")},
        operation="MULTIPLY",
    )
    set_surface(row.material, mix(row, holes, diffuse(row), row("BsdfTransparent")))
    stage.shape("plane", row.material, (0, 0, 1.5), size=3)
    stage.assert_like_cycles(export=False)
    assert captured()[0].materials[row.material.name].alpha_mode == "MASK"


@pytest.mark.parametrize("through_graph", [False, True])
def test_a_mask_keeps_its_coverage_in_the_distance(stage, through_graph):
    wires, row = np.arange(256) % 64 < 8, Row()
    fence = image(np.dstack([np.zeros((256, 256, 3)), wires[:, None] | wires]))
    alpha = row("TexImage", {0: row("Mapping", {0: row("UVMap"), "Scale": (64, 64, 1)})}, "Alpha", image=fence)
    color = row("Gamma", {0: (0, 0, 0, 1)}) if through_graph else (0, 0, 0, 1)
    set_surface(row.material, row("BsdfPrincipled", {"Base Color": color, "Alpha": alpha, "Specular IOR Level": 0}))
    stage.shape("plane", row.material, size=2)
    stage.look_down(2)
    stage.world((1, 1, 1))
    assert 1 - stage.render()[..., :3].mean() == pytest.approx(1 - (7 / 8) ** 2, rel=0.05)


def test_a_normal_map_bends_before_its_object_is_stretched(stage):
    row = Row()
    picture = row("TexImage", image=image(np.tile([0.75, 0.6, 0.92, 1], (8, 8, 1)), data=True))
    set_surface(row.material, row("BsdfDiffuse", {"Normal": row("NormalMap", {"Color": picture})}))
    row.material.cycles.use_bump_map_correction = False
    stage.shape("plane", row.material).scale = (1.2, 2.5, 0.4)
    stage.lamp("SUN", (1, 0.5, 2), (0, 0, 0), energy=3)
    stage.look_down(2)
    stage.assert_like_cycles(1)
    assert captured()[0].materials[row.material.name].graph is None


def test_a_sequence_plays(stage, tmp_path):
    for number, color in enumerate(np.eye(3), 1):
        image(np.tile([*color, 1], (2, 2, 1))).save(filepath=str(tmp_path / f"frame{number:03}.png"))
    row, frames = Row(), assign(bpy.data.images.load(str(tmp_path / "frame001.png")), source="SEQUENCE")
    picture = row("TexImage", image=frames)
    assign(picture.node.image_user, frame_duration=2, frame_offset=1, use_cyclic=True)
    stage.shape("plane", set_surface(row.material, row("Emission", {0: picture})), size=20)
    for frame, color in ((1, (0, 1, 0)), (2, (0, 0, 1)), (3, (0, 1, 0))):
        stage.scene.frame_set(frame)
        assert stage.render()[48, 64, :3] == pytest.approx(color, abs=1e-3)
    assert "Part" not in bpy.data.images


def test_scattered_copies_each_get_their_own_random_number(stage):
    row = Row()
    set_surface(row.material, row("Emission", {0: row("ObjectInfo", out="Random")}))
    grid = assign(stage.shape("grid", x_subdivisions=3, y_subdivisions=3, size=4), instance_type="VERTS")
    stage.shape("cube", row.material, size=0.8).parent = grid
    grid.show_instancer_for_render = False
    assert error(stage.render(), stage.cycles(8)) < 2


def test_numbers_have_no_say_in_a_graphs_shape(stage):
    for scale in (1.0, 7.0):
        row = Row()
        ramp = row("ValToRGB", {0: row("TexNoise", {"Scale": scale, "Detail": scale, "Distortion": scale - 1})})
        ramp.node.color_ramp.elements.new(scale / 10)
        stage.shape("cube", set_surface(row.material, row("BsdfPrincipled", {0: ramp, "Roughness": 1 / scale})))
    first, second = (material.graph for material in captured()[0].materials.values() if material.graph)
    assert first.nodes == second.nodes
    assert first.numbers != second.numbers


def test_a_node_that_cannot_be_drawn_is_replaced_alone_and_named_once(stage):
    row = Row()
    mixed = row("MixRGB", {0: row("TexChecker", out="Fac"), 1: row("Math", {0: row("TexIES"), 1: 0}), 2: RED})
    for x in (-1, 1):
        stage.shape("plane", set_surface(row.material, row("Emission", {0: mixed})), (x, 0, 0))
    stage.look_down(4)
    colors = {tuple(color) for color in stage.render()[40:56, :, :3].reshape(-1, 3).astype(float).round(2).tolist()}
    assert colors >= {(0.5, 0.5, 0.5), RED[:3]}
    assert captured()[1] == [f"Material '{row.material.name}' is drawn without: IES Texture."]


def test_a_tree_too_large_for_a_gpu_gets_a_plain_look(stage):
    material = principled()
    last = node(material, "TexNoise")
    for _ in range(600):
        last = node(material, "Math", {0: last}, operation="SINE")
    stage.shape("cube", set_surface(material, node(material, "BsdfDiffuse", {0: last})))
    stage.shape("plane", matt())
    assert np.isfinite(stage.render()).all()
    (message,) = captured()[1]
    assert "too long a chain" in message
