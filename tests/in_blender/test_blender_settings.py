"""Each of Blender's own settings is honoured, has no effect on the picture, or is reported."""

import contextlib
import fnmatch

import bpy
import numpy as np
import pytest

from bl_ext.user_default.footcandle.addon.capture.materials import capture_material
from bl_ext.user_default.footcandle.addon.capture.sync import SceneSync
from bl_ext.user_default.footcandle.addon.capture.unsupported import UNSUPPORTED
from bl_ext.user_default.footcandle.renderer.formats.encoding import digest
from support.blender_properties import INERT_IN_NODES, NOT_REPORTED
from support.stage import assign, error, feed, image, matt, node, read_pixels, set_surface

# Other owners, and ours.
NOT_SETTINGS = {"rna_type", "layer_collection", "depsgraph", "footcandle"}


def paths_of(owner, prefix="", depth=2):
    """Of all that can be set in it, and in the groups of settings that it holds."""
    skipped = NOT_SETTINGS | set(bpy.types.ID.bl_rna.properties.keys() if isinstance(owner, bpy.types.ID) else ())
    for field in owner.bl_rna.properties:
        if (name := field.identifier) in skipped or (prefix and name == "name"):
            continue
        if not field.is_readonly:
            yield prefix + name
        elif field.type == "POINTER" and depth and not isinstance(inner := getattr(owner, name), bpy.types.ID | None):
            yield from paths_of(inner, f"{prefix}{name}.", depth - 1)


def owners(stage):
    stage.world((1, 1, 1))
    stage.scene.collection.children.link(bpy.data.collections.new("Set"))
    return {
        "Scene": [stage.scene],
        "View layer": [bpy.context.view_layer],
        "Collection": [bpy.context.view_layer.layer_collection.children[0]],
        "Object": [stage.shape("cube")],
        "Lamp": [stage.lamp(kind).data for kind in ("SPOT", "POINT", "AREA", "SUN")],
        "Camera": [stage.camera.data],
        "World": [stage.scene.world],
    }


def messages():
    sync = SceneSync()
    sync.read(capture := sync.capture(bpy.context.evaluated_depsgraph_get()))
    return [message.text for message in capture.messages]


def test_every_property_is_accounted_for(stage):
    unknown, both = [], []
    for kind, examples in owners(stage).items():
        patterns = [pattern for table in NOT_REPORTED for pattern in table.get(kind, "").split()]
        for path in sorted({path for owner in examples for path in paths_of(owner)}):
            listed, reported = (
                any(fnmatch.fnmatchcase(path, own) for own in patterns),
                path in UNSUPPORTED.get(kind, ()),
            )
            if listed == reported:
                (both if listed else unknown).append(f"{kind}: {path}")
    assert (unknown, both) == ([], [])


def test_each_unsupported_setting_is_named_only_when_it_is_changed(stage):
    examples, render = owners(stage), stage.scene.render
    stage.scene.footcandle.indirect = "auto"
    assign(render, film_transparent=True, use_simplify=True, use_multiview=True, use_motion_blur=True)
    if bpy.app.version < (5, 0):
        stage.scene.cycles.feature_set, render.image_settings.file_format = "EXPERIMENTAL", "OPEN_EXR_MULTILAYER"
    else:
        render.image_settings.media_type = "MULTI_LAYER_IMAGE"
    assert messages() == []
    for kind, settings in UNSUPPORTED.items():
        for path in settings.keys() & set(paths_of(owner := examples[kind][0])):
            *_, parent, name = "", *path.rsplit(".", 1)
            group = owner.path_resolve(parent) if parent else owner
            field, before = group.bl_rna.properties[name], getattr(group, name)
            other = {"BOOLEAN": not before, "INT": 0, "FLOAT": 0.5}.get(field.type)
            setattr(group, name, field.enum_items[-1].identifier if other is None else other)
            assert any(f"{kind} '{owner.name}': {field.name} is ignored" in text for text in messages()), path
            setattr(group, name, before)
    assert messages() == []


def test_many_objects_give_one_message_and_hidden_ones_none(stage):
    for hidden in (False, False, False, True):
        assign(stage.shape("cube"), visible_volume_scatter=False, hide_render=hidden, hide_viewport=hidden)
    (text,) = messages()
    assert "'Cube' and 2 more" in text


@pytest.fixture
def box(stage):
    stage.size(64, 48)
    stage.still_life()
    stage.world((0.3, 0.1, 0.05))
    return stage.shape("cube", matt((0.6, 0.2, 0.1)), (0, 0, 1))


def test_world_override(stage, box):
    bpy.data.objects.remove(box)
    bpy.context.view_layer.world_override = stage.scene.world
    stage.world((0, 0, 1))
    stage.assert_like_cycles()


@pytest.mark.parametrize("switch", ["use_sky", "use_solid"])
def test_view_layer_filters(stage, box, switch):
    setattr(bpy.context.view_layer, switch, False)
    stage.assert_like_cycles(3, export=switch == "use_sky")


def test_film_exposure_scales_pictures_but_not_measurements(stage, box):
    stage.scene.world, ev100 = None, stage.scene.footcandle.ev100
    stage.scene.view_settings.view_transform, stage.scene.cycles.film_exposure = "Standard", 0.25
    assert stage.scene.footcandle.ev100 == pytest.approx(ev100 + 2)
    stage.assert_like_cycles(3, export=False)
    assert error(stage.exported(suffix=".png"), stage.render(suffix=".png")) < 2
    stage.scene.footcandle.view = "illuminance"
    lux, stage.scene.cycles.film_exposure = stage.render(), 1
    assert np.array_equal(lux, stage.render())


@pytest.mark.parametrize("mode", ["OFFAXIS", "TOE", "MULTIVIEW"])
def test_each_eye_of_a_stereo_camera(stage, box, mode):
    stage.scene.world, stage.scene.render.use_multiview = None, True
    if mode == "MULTIVIEW":
        stage.scene.render.views_format, stage.camera.name = mode, "Eye_L"
        stage.add(stage.camera.data, (1, -6, 4), rotation_euler=stage.camera.rotation_euler, name="Eye_R")
    else:
        assign(stage.camera.data.stereo, convergence_mode=mode, interocular_distance=1, convergence_distance=4)
    assign(stage.scene.cycles, samples=32, max_bounces=0, use_denoising=False)
    stage.scene.render.image_settings.file_format, eyes = "HDR", {}
    for engine in ("FOOTCANDLE", "CYCLES"):
        assign(stage.scene.render, engine=engine, filepath=str(stage.folder / engine))
        bpy.ops.render.render(write_still=True)
        eyes[engine] = [read_pixels(stage.folder / f"{engine}_{eye}.hdr") for eye in "LR"]
    assert max(map(error, *eyes.values())) < 3
    assert error(*eyes["FOOTCANDLE"]) > 15


@pytest.mark.skipif(bpy.app.version < (5, 0), reason="The working space came with Blender 5")
@pytest.mark.parametrize("space", ["ACEScg", "Linear Rec.2020"])
def test_working_colour_space(stage, space):
    bpy.ops.wm.set_working_color_space(working_space=space, convert_colors=False)
    stage.look_down(12)
    stage.size(96, 16)
    orange, paints = (0.5, 0.25, 0.1, 1), [matt() for _ in range(6)]
    floats = bpy.data.images.new("Floats", 1, 1, float_buffer=True)
    floats.pixels = orange
    floats.pack()
    ramp = node(paints[3], "ValToRGB", {0: node(paints[3], "TexGradient").outputs[1]})
    ramp.color_ramp.elements[0].color = orange
    colors = (
        orange,
        node(paints[1], "TexImage", image=image([[(0.9, 0.3, 0.1, 1)]])),
        node(paints[2], "TexImage", image=floats),
        ramp,
        node(paints[4], "VertexColor"),
        node(paints[5], "Blackbody", {0: 5000}),
    )
    for number, (paint, color) in enumerate(zip(paints, colors, strict=True)):
        set_surface(paint, node(paint, "Emission" if number == 5 else "BsdfDiffuse", {0: color}))
        mesh = stage.shape("plane", paint, (2 * number - 5, 0, 0)).data
        mesh.color_attributes.new("Color", "FLOAT_COLOR", "POINT").data.foreach_set("color", orange * 4)
        mesh.color_attributes.default_color_name = "Color"
    stage.lamp("SUN", energy=3)
    ours, cycles = stage.render(), stage.cycles(8)
    assert list(map(error, np.hsplit(ours, 6), np.hsplit(cycles, 6))) == pytest.approx([0] * 6, abs=1.5)
    bpy.data.batch_remove([obj for obj in stage.scene.objects if obj.type != "CAMERA"])
    stage.shape("plane", matt((0.5, 0.5, 0.5)), size=8)
    stage.world((0.1, 0.12, 0.2))
    lamp = assign(stage.lamp("SUN").data.footcandle, unit="LUX", intensity=1000, kelvin=5000)
    assert error(stage.render(), stage.cycles(8)) < 1.5
    assert any(space in text for text in messages())
    stage.export()
    (sun,) = stage.document()["extensions"]["KHR_lights_punctual"]["lights"]
    assert sun["intensity"] * np.dot(sun["color"], [0.2126, 0.7152, 0.0722]) == pytest.approx(1000, rel=1e-3)
    # A black body at 5,000 K, in linear Rec. 709.
    assert (sun["color"], lamp.color_mode) == (pytest.approx([1, 0.78, 0.62], abs=0.02), "KELVIN")


def node_settings(added):
    """Each of its own properties and typed inputs: its name, what holds it, and its definition."""
    common = bpy.types.ShaderNode.bl_rna.properties
    fields = [(f.identifier, added, f) for f in added.bl_rna.properties if f.identifier not in common]
    inputs = (own for own in added.inputs if not (own.is_unavailable or own.hide_value))
    fields += [(own.identifier, own, own.bl_rna.properties.get("default_value")) for own in inputs]
    for name, owner, field in fields:
        if field and not field.is_readonly and field.type in ("BOOLEAN", "INT", "FLOAT", "ENUM"):
            yield name, owner, field


def other_values(field, value):
    if field.type == "ENUM":
        return [item.identifier for item in field.enum_items if item.identifier != value]
    if field.type == "BOOLEAN":
        return [not value]
    if field.type == "INT":
        return [value + 1, value - 1]
    return [np.add(np.multiply(value, 0.5), np.linspace(0.1, 0.3, np.size(value))).reshape(np.shape(value)).tolist()]


def silent_settings(material, added):
    """Those that neither change what is captured nor give a message. A node that is named has none."""
    sync, tree = SceneSync(), material.node_tree
    emission, end = node(material, "Emission"), tree.get_output_node("ALL")

    def looks():
        for output in (output for output in added.outputs if not output.is_unavailable):
            socket = "Volume" if output.name == "Volume" else "Surface"
            feed(end, {socket: output if output.type == "SHADER" else feed(emission, {"Color": output})})
            look = capture_material(capture := sync.capture(bpy.context.evaluated_depsgraph_get()), material)
            yield digest((look.material, repr(look[1:]))), tuple(capture.messages)

    before, silent = list(looks()), set()
    if all(messages for _, messages in before):
        return set()
    for name, owner, field in node_settings(added):
        usual = getattr(owner, field.identifier)
        usual = tuple(usual) if getattr(field, "is_array", False) else usual
        for value in other_values(field, usual):
            with contextlib.suppress(TypeError, ValueError):
                setattr(owner, field.identifier, value)
            after = list(looks())
            setattr(owner, field.identifier, usual)
            if after != before:
                break
        else:
            silent.add(name)
    return silent


def test_every_setting_of_every_shader_node_is_drawn_or_named(stage):
    """Changing it must change what is captured, or give a message. The node tests compare the pictures with Cycles'."""
    obj, picture, silent = stage.shape("cube"), image(np.random.default_rng(0).random((4, 4, 4))), []
    # Cycles itself draws a Sky Texture, from all its settings.
    for kind in sorted({name for name in dir(bpy.types) if name.startswith("ShaderNode")} - {"ShaderNodeTexSky"}):
        obj.active_material = material = matt()
        try:
            added = node(material, kind)
        except RuntimeError:  # It is a base class, or belongs in another kind of tree.
            continue
        assign(added, **{name: value for name, value in (("image", picture), ("object", obj)) if hasattr(added, name)})
        numbers = [own for own in added.inputs if own.type == "VALUE" and not own.is_unavailable]
        # Many inputs count only beside a weight that is not zero.
        for number, own in enumerate(numbers):
            if own.default_value == 0 and ("Weight" in own.name or "Bsdf" not in kind):
                own.default_value = 0.3 + 0.01 * number
        for number, own in enumerate(own for own in added.inputs if own.type == "RGBA"):
            own.default_value = (0.5, 0.1 * number, 0.3, 1)
        typed = silent_settings(material, added)
        # Constants may be folded, so that a clamp, say, counts only beside a texture.
        for own in numbers[:1] + [own for own in numbers if own.hide_value]:
            material.node_tree.links.new(node(material, "TexNoise").outputs[0], own)
        silent += [f"{kind.removeprefix('ShaderNode')}.{name}" for name in typed & silent_settings(material, added)]
    inert = " ".join(INERT_IN_NODES.values()).split()
    assert [name for name in silent if not any(fnmatch.fnmatchcase(name, own) for own in inert)] == []
