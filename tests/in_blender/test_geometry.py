"""Whatever the depsgraph evaluates is drawn where Cycles draws it, and arrives there in an export."""

import bpy
import pytest

from support.stage import assign, feed, matt, node


def red():
    return matt((0.8, 0.1, 0.1))


def unlinked(obj):
    for collection in obj.users_collection:
        collection.objects.unlink(obj)
    return obj


def modifiers(stage):
    cube = stage.shape("cube", red(), (-1.5, 0, 0.6), size=1)
    assign(cube.modifiers.new("", "SUBSURF"), levels=0, render_levels=2)
    assign(cube.modifiers.new("", "ARRAY"), count=4, show_viewport=False)
    assign(cube.modifiers.new("", "SOLIDIFY"), thickness=-0.5, show_render=False)


def geometry_nodes(stage):
    tree = bpy.data.node_groups.new("Scatter", "GeometryNodeTree")
    tree.interface.new_socket("Geometry", in_out="OUTPUT", socket_type="NodeSocketGeometry")
    grid = node(tree, "GeometryNodeMeshGrid", {0: 3.0, 1: 3.0})
    cone = node(tree, "GeometryNodeSetMaterial", {0: node(tree, "GeometryNodeMeshCone"), "Material": red()})
    copies = node(tree, "GeometryNodeInstanceOnPoints", {0: grid, "Instance": cone, "Scale": (0.4, 0.4, 0.4)})
    join = node(tree, "GeometryNodeJoinGeometry", {0: copies})
    node(tree, "NodeGroupOutput", {0: feed(join, {0: grid})})
    stage.shape("cube", None, (0, 0, 0.1)).modifiers.new("", "NODES").node_group = tree


def collection_instances(stage):
    collection = assign(bpy.data.collections.new("Prop"), instance_offset=(5, 0, 0))
    collection.objects.link(unlinked(stage.shape("monkey", red(), (5, 0, 0.7), size=1)))
    collection.objects.link(unlinked(stage.lamp("POINT", (5, -1, 1.5), energy=30)))
    for x in (-1.2, 1.2):
        stage.add(None, (x, 0, 0), instance_type="COLLECTION", instance_collection=collection).rotation_euler.z = x


def vertex_instances(stage):
    parent = assign(stage.shape("plane", red(), (0, 0, 0.5)), instance_type="VERTS", show_instancer_for_render=False)
    stage.shape("cube", red(), size=0.6).parent = parent


def particles(stage):
    emitter = stage.shape("plane", red(), (0, 0, 0.4), size=3)
    emitter.modifiers.new("", "PARTICLE_SYSTEM")
    pebble = assign(stage.shape("ico_sphere", matt((0.1, 0.2, 0.8)), (30, 0, 0), subdivisions=1))
    settings = assign(emitter.particle_systems[0].settings, count=12, frame_start=-5, frame_end=0, physics_type="NO")
    assign(settings, render_type="OBJECT", instance_object=pebble, particle_size=0.25)


def curves_text_and_metaballs(stage):
    text = assign(bpy.data.curves.new("Text", "FONT"), body="Lux", extrude=0.1, size=1.5)
    text.materials.append(red())
    stage.add(text, (-2, -1, 0.2))
    bpy.ops.curve.primitive_bezier_circle_add(location=(1, 0.5, 0.4))
    assign(bpy.context.object.data, bevel_depth=0.2, resolution_u=1, render_resolution_u=8)
    bpy.ops.object.metaball_add(location=(-1, 1.5, 0.6), radius=1)


def armature(stage):
    bpy.ops.object.armature_add()
    rig = bpy.context.object
    column = stage.shape("cylinder", red(), (0, 0, 1), radius=0.4)
    column.vertex_groups.new(name="Bone").add(range(len(column.data.vertices)), 1, "REPLACE")
    column.parent = column.modifiers.new("", "ARMATURE").object = rig
    bone = assign(rig.pose.bones[0], rotation_mode="XYZ")
    for frame, angle in ((1, 0), (10, 1.0)):
        bone.rotation_euler.z = angle
        bone.keyframe_insert("rotation_euler", frame=frame)
    stage.scene.frame_set(8)


def hidden_armature(stage):
    armature(stage)
    bpy.data.objects["Armature"].hide_render = True


def armature_turned_off(stage):
    armature(stage)
    bpy.data.objects["Cylinder"].modifiers[0].show_render = False


def layer_settings(stage):
    stage.shape("monkey", red(), (0, 0, 0.8))
    # Cycles crashes on a portal in a scene with no world.
    stage.world((0, 0, 0))
    stage.lamp("AREA", energy=500).data.cycles.is_portal = True
    stage.lamp("POINT", energy=500).visible_diffuse = False
    bpy.context.view_layer.material_override = matt((0.2, 0.6, 0.2))


def shape_keys(stage):
    cube = stage.shape("cube", red(), (0, 0, 0.5), size=1)
    cube.shape_key_add()
    key = assign(cube.shape_key_add(), value=0.7)
    for point in key.data:
        point.co.x *= 4


def linked_library(stage):
    monkey = stage.shape("monkey", red(), (-1, 0, 0.8), size=1.4)
    path = str(stage.folder / "library.blend")
    bpy.data.libraries.write(path, {monkey})
    monkey.location.x = 1
    monkey.data.materials[0].node_tree.nodes["Principled BSDF"].inputs[0].default_value = (0.1, 0.2, 0.8, 1)
    with bpy.data.libraries.load(path, link=True) as (source, linked):
        linked.objects = source.objects
    stage.scene.collection.objects.link(linked.objects[0])


def negative_scale_and_shear(stage):
    material = assign(red(), use_backface_culling=True)
    stage.shape("uv_sphere", material, (-1.3, 0, 0.8), radius=0.8).scale = (-1, 1, 1)
    cube = assign(stage.shape("cube", material, (0.6, 0, 0.6), size=0.7), rotation_euler=(0, 0.7, 0))
    cube.parent = stage.add(None, scale=(2, 1, 1))


def inside_out_shell(stage):
    ball = stage.shape("uv_sphere", red(), (0, 0, 1))
    ball.data.flip_normals()


def visibility(stage):
    cubes = [stage.shape("cube", red(), (x, y, 0.5), size=0.6) for x in (-1.5, -0.5, 0.5, 1.5) for y in (-1, 1)]
    cubes[0].hide_render = True
    cubes[1].hide_viewport = True
    cubes[2].hide_set(True)
    cubes[3].visible_camera = False
    cubes[4].visible_shadow = False
    for cube in cubes[5:]:
        collection = bpy.data.collections.new("")
        stage.scene.collection.children.link(collection)
        collection.objects.link(unlinked(cube))
    hidden, excluded, off_screen = bpy.context.view_layer.layer_collection.children
    hidden.collection.hide_render = excluded.exclude = off_screen.hide_viewport = True
    stage.lamp("POINT", energy=1000).hide_render = True
    stage.lamp("POINT", (1, -2, 2), energy=50).hide_viewport = True


def unit_scale(stage):
    stage.scene.unit_settings.scale_length = 0.01
    stage.shape("monkey", red(), (0, 0, 0.8))
    stage.lamp("AREA", (-2, -1, 2), (0, 0, 0), energy=60, size=0.5)
    stage.lamp("POINT", (2, -1, 2), energy=60, shadow_soft_size=0.1)


def material_slots(stage):
    cube = stage.shape("cube", red(), (0, 0, 0.7), size=1.4)
    cube.data.materials.append(None)
    cube.data.materials.append(matt((0.1, 0.7, 0.1)))
    cube.data.polygons.foreach_set("material_index", [0, 1, 2, 1, 0, 2])
    twin = stage.add(cube.data, (2, 0, 0.7))
    assign(twin.material_slots[2], link="OBJECT", material=matt((0.1, 0.1, 0.8)))
    stage.add(bpy.data.meshes.new("Nothing"))


BUILDERS = (
    *(modifiers, geometry_nodes, collection_instances, vertex_instances, particles, curves_text_and_metaballs),
    *(armature, shape_keys, linked_library, negative_scale_and_shear, inside_out_shell, visibility, unit_scale),
    *(material_slots, hidden_armature, armature_turned_off, layer_settings),
)


@pytest.mark.parametrize("build", BUILDERS, ids=lambda build: build.__name__)
def test_matches_cycles_and_survives_export(stage, build):
    stage.still_life()
    build(stage)
    stage.assert_like_cycles(3)


@pytest.mark.parametrize("rig", [armature, hidden_armature])
def test_export_keeps_skin_animation_and_morph_targets(stage, rig):
    rig(stage)
    shape_keys(stage)
    stage.export()
    document = stage.document()
    assert len(document["meshes"]) == 2
    assert document["animations"]
    assert any("skin" in item for item in document["nodes"])
    assert any("targets" in mesh["primitives"][0] for mesh in document["meshes"])


def test_unit_scale_exports_metres_and_the_same_lux(stage):
    stage.scene.unit_settings.scale_length = 0.1
    stage.lamp("POINT", (0, 0, 20), energy=100)
    stage.export()
    document = stage.document()
    (lamp,) = (item for item in document["nodes"] if "extensions" in item)
    assert lamp["translation"] == pytest.approx([0, 2, 0])
    assert document["extensions"]["KHR_lights_punctual"]["lights"][0]["intensity"] == pytest.approx(54.35, rel=1e-3)
