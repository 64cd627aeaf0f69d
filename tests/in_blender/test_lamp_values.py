"""A lamp keeps what was typed for it, through other scenes, libraries and animation."""

import math

import bpy
import numpy as np
import pytest

from bl_ext.user_default.footcandle.addon.capture.animation import fcurves
from bl_ext.user_default.footcandle.renderer.photometry.temperature import blackbody_rgb
from support.luminaires import ies_text
from support.stage import assign, error, matt

# 683 lm/W.
WATTS_OF_800_LM = 800 / 683
CANDELA_OF_800_LM = 800 / (4 * math.pi)


def bulb(stage, kind="POINT", **settings):
    obj = stage.lamp(kind, **settings)
    assign(obj.data.footcandle, unit="LUMENS", intensity=800)
    return obj


def settle():
    bpy.context.view_layer.update()


def reopen(stage):
    bpy.ops.wm.save_as_mainfile(filepath=str(stage.folder / "saved.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(stage.folder / "saved.blend"))
    settle()


def visit_every_scene():
    for scene in bpy.data.scenes:
        bpy.context.window.scene = scene
        settle()


def other_scene(metres_per_unit):
    scene = bpy.data.scenes.new("Other")
    scene.unit_settings.scale_length = metres_per_unit
    return scene


def exported_candela(stage):
    """With the export's messages."""
    messages = " ".join(map(str, stage.export()))
    return stage.document()["extensions"]["KHR_lights_punctual"]["lights"][0]["intensity"], messages


def relinked(stage, *objects):
    """Moves the objects to a library, and links their collection into an empty file."""
    kit, path = bpy.data.collections.new("Kit"), str(stage.folder / "kit.blend")
    for obj in objects:
        kit.objects.link(obj)
    bpy.data.libraries.write(path, {kit})
    stage.__init__(stage.folder)
    with bpy.data.libraries.load(path, link=True) as (_, linked):
        linked.collections = ["Kit"]
    return linked.collections[0]


def overridden(stage, *objects):
    kit = relinked(stage, *objects).override_hierarchy_create(
        stage.scene, bpy.context.view_layer, do_fully_editable=True
    )
    for obj in kit.objects:
        if obj.data and obj.data.library:
            obj.data = obj.data.override_create(remap_local_usages=True)
            obj.data.override_library.is_system_override = False
    return kit


def test_a_scenes_unit_scale_moves_only_its_own_lamps(stage):
    first, here = stage.scene, bulb(stage).data
    bpy.context.window.scene = second = other_scene(1)
    there, shared = bulb(stage).data, bulb(stage)
    first.collection.objects.link(shared)
    names = [lamp.name for lamp in (here, there, shared.data)]
    second.unit_settings.scale_length = 0.01
    for step in (settle, visit_every_scene, lambda: reopen(stage), visit_every_scene):
        step()
        lamps = [bpy.data.lights[name] for name in names]
        assert [lamp.energy / WATTS_OF_800_LM for lamp in lamps] == pytest.approx([1, 10_000, 1], rel=1e-4)
        assert [lamp.footcandle.intensity for lamp in lamps] == [800] * 3


def test_a_lamp_is_set_in_the_units_of_its_own_scene(stage):
    obj, kit = bpy.data.objects.new("Far", bpy.data.lights.new("Far", "POINT")), bpy.data.collections.new("Kit")
    kit.objects.link(obj)
    instance = assign(bpy.data.objects.new("Instance", None), instance_type="COLLECTION", instance_collection=kit)
    other_scene(0.01).collection.objects.link(instance)
    assign(obj.data.footcandle, unit="LUMENS", intensity=800)
    assert obj.data.energy == pytest.approx(10_000 * WATTS_OF_800_LM, rel=1e-4)


@pytest.mark.parametrize("scaled_by", ["itself", "parent", "constraint"])
def test_a_scaled_panel_opens_with_its_nits_and_its_watts(stage, scaled_by):
    obj, empty = stage.lamp("AREA", size=1), stage.add(None, scale=(2, 3, 1))
    if scaled_by == "constraint":
        obj.constraints.new("COPY_SCALE").target = empty
    else:
        assign(obj, **({"parent": empty} if scaled_by == "parent" else {"scale": empty.scale}))
    settle()
    assign(obj.data.footcandle, unit="NITS", intensity=300)
    bpy.context.window.scene = other_scene(1)
    reopen(stage)
    visit_every_scene()
    lamp = bpy.data.lights["Area"]
    assert (lamp.footcandle.intensity, lamp.energy) == (300, pytest.approx(300 * 6 * math.pi / 683, rel=1e-4))


def test_the_frame_at_which_a_file_is_saved_never_changes_the_power(stage):
    spot, panel = bulb(stage, "SPOT", spot_size=1).data, stage.lamp("AREA")
    assign(panel.data.footcandle, unit="NITS", intensity=300)
    watts = [spot.energy, panel.data.energy]
    for frame, size in ((1, 1), (9, 2)):
        assign(spot, spot_size=size).keyframe_insert("spot_size", frame=frame)
        assign(panel, scale=(size, size, 1)).keyframe_insert("scale", frame=frame)
    for frame in (9, 1):
        stage.scene.frame_set(frame)
        reopen(stage)
        assert [bpy.data.lights[name].energy for name in ("Spot", "Area")] == watts


@pytest.mark.parametrize(("library_scale", "scale", "release"), [(1, 0.01, "now"), (0.01, 1, "0.1.0"), (1, 1, "now")])
def test_a_linked_lamp_gives_its_lumens_at_any_unit_scale(stage, library_scale, scale, release):
    stage.scene.unit_settings.scale_length = library_scale
    obj = bulb(stage)
    watts = obj.data.energy
    if release == "0.1.0":
        obj.data.footcandle.property_unset("held_metres_per_unit")
    kit = relinked(stage, obj)
    stage.scene.unit_settings.scale_length = scale
    stage.scene.collection.children.link(kit)
    candela, messages = exported_candela(stage)
    assert candela == pytest.approx(CANDELA_OF_800_LM, rel=1e-4)
    assert ("10,000 times too" in messages) == (scale != library_scale)
    assert (bpy.data.lights[0].energy, bpy.data.lights[0].footcandle.intensity) == (watts, 800)


def test_an_override_takes_the_watts_that_its_scene_needs(stage):
    lamp = overridden(stage, bulb(stage)).objects[0].data
    stage.scene.unit_settings.scale_length = 0.01
    settle()
    assert lamp.energy == pytest.approx(10_000 * WATTS_OF_800_LM, rel=1e-4)
    reopen(stage)
    assert bpy.data.lights["Point", None].energy == pytest.approx(10_000 * WATTS_OF_800_LM, rel=1e-4)
    assert "times too" not in exported_candela(stage)[1]


def test_a_lamps_first_edit_is_kept_after_an_override_of_its_name_was_read_in_the_last_file(stage):
    override = overridden(stage, bulb(stage)).objects[0].data
    name, _ = override.name, override.footcandle.intensity
    stage.__init__(stage.folder)
    lamp = stage.lamp("POINT").data
    assert lamp.name == name
    lamp.footcandle.intensity = 123
    assert lamp.footcandle.intensity == pytest.approx(123)


@pytest.mark.parametrize("in_library", ["untouched", "typed"])
def test_an_override_keeps_every_setting(stage, in_library):
    spot = bulb(stage, "SPOT") if in_library == "typed" else stage.lamp("SPOT")
    objects = spot, stage.lamp("POINT"), stage.lamp("AREA"), stage.add(None)
    # A lamp that depends on an object joins the hierarchy of overrides, which is what a resync rebuilds.
    for obj in objects[:3]:
        target = obj.data.driver_add("volume_factor").driver.variables.new().targets[0]
        target.id, target.data_path = objects[3], "pass_index"
    kit = overridden(stage, *objects)
    (stage.folder / "down.ies").write_text(ies_text())
    typed = {
        "Spot": {"distance_m": 2, "unit": "LUX", "intensity": 500, "kelvin": 2700, "bake_mode": "baked"},
        "Point": {"unit": "CANDELA", "color": (1, 0.5, 0.25), "intensity": 70, "group": "Hall"},
        "Area": {"maintenance_factor": 0.75, "dimmer": 0.5},
    }
    bpy.context.view_layer.objects.active = kit.objects["Area"]
    bpy.ops.footcandle.load_luminaire(filepath=str(stage.folder / "down.ies"), selected=False)
    for name, values in typed.items():
        group = kit.objects[name].data.footcandle
        for key, value in values.items():
            assert group.is_property_overridable_library(key), key
            setattr(group, key, value)
            # As each step of the undo history does, which records the properties in the order of their editing.
            group.id_data.override_library.operations_update()
    empty = kit.objects["Empty"].footcandle
    empty.is_meter, empty.fog.enabled, empty.color_table.add().color = True, True, (0, 1, 0)
    own = {name: (lamp.energy, *lamp.color) for name in typed if (lamp := kit.objects[name].data)}

    def resync():
        bpy.data.collections["Kit", None].override_library.resync(stage.scene, view_layer=bpy.context.view_layer)

    for step in (lambda: reopen(stage), lambda: bpy.data.libraries[0].reload(), resync, lambda: reopen(stage)):
        step()
        settle()
        for name, values in typed.items():
            lamp = stage.scene.objects[name].data
            assert (lamp.energy, *lamp.color) == pytest.approx(own[name], rel=1e-5)
            for key, value in values.items():
                now = getattr(lamp.footcandle, key)
                assert now == value if isinstance(value, str) else np.allclose(now, value), (name, key)
        assert stage.scene.objects["Spot"].data.footcandle.color_mode == "KELVIN"
        empty = stage.scene.objects["Empty"].footcandle
        assert (empty.is_meter, empty.fog.enabled, [row.color[1] for row in empty.color_table]) == (True, True, [1])


def keyed(lamp, name, *values):
    for number, value in enumerate(values):
        setattr(lamp.footcandle, name, value)
        lamp.keyframe_insert(f"footcandle.{name}", frame=1 + 10 * number)
    return fcurves(lamp).find(f"footcandle.{name}")


MODIFIERS = {
    "NOISE": {"strength": 200},
    "CYCLES": {},
    "LIMITS": {"use_max_y": True, "use_min_y": True, "max_y": 900, "min_y": 500},
    "FNGENERATOR": {"use_additive": True, "amplitude": 50, "value_offset": 30},
    "GENERATOR": {"use_additive": True, "coefficients": (40, 3)},
    "STEPPED": {"frame_step": 4},
}


@pytest.mark.parametrize("earlier_key", [False, True])
def test_a_keyed_intensity_keeps_its_interpolation_and_modifiers(stage, earlier_key):
    frames, expected = range(1, 45, 3), {}
    for kind, settings in MODIFIERS.items():
        lamp = bulb(stage).data
        curve = keyed(lamp, "intensity", 400, 1200, 700, 300)
        first, second, third, _ = curve.keyframe_points
        first.interpolation, third.interpolation, third.amplitude = "CONSTANT", "ELASTIC", 500
        assign(second, handle_right_type="FREE", handle_right=(15, 2000))
        assign(curve.modifiers.new(kind), **settings)
        curve.update()
        expected[lamp] = [curve.evaluate(frame) for frame in frames]
        if earlier_key:
            lamp.keyframe_insert("energy", frame=1)
    settle()
    for number, frame in enumerate(frames):
        stage.scene.frame_set(frame)
        for lamp, lumens in expected.items():
            assert lamp.energy * 683 == pytest.approx(lumens[number], rel=1e-3), (lamp.name, frame)


def color_of(kelvin):
    return pytest.approx(blackbody_rgb(kelvin), abs=2e-3)


def test_keyed_kelvin_keeps_its_interpolation_and_modifiers(stage):
    plain, flickering = stage.lamp("POINT").data, stage.lamp("POINT").data
    keyed(plain, "kelvin", 2000, 6000).keyframe_points[0].interpolation = "CONSTANT"
    curve = keyed(flickering, "kelvin", 2000, 2000)
    curve.modifiers.new("NOISE").strength = 1500
    settle()
    for frame, kelvin in ((4, 2000), (9, 2000), (11, 6000)):
        stage.scene.frame_set(frame)
        assert np.array(plain.color) == color_of(kelvin)
        assert np.array(flickering.color) == color_of(curve.evaluate(frame))


def test_drivers_on_kelvin_and_intensity_reach_every_engine(stage):
    stage.size(32, 24)
    stage.shape("plane", matt(), size=12)
    lamp = bulb(stage).data
    lamp.driver_add("footcandle.kelvin").driver.expression = "1000 + 500 * frame"
    lamp.driver_add("footcandle.intensity").driver.expression = "683 * frame"
    for frame in (12, 2):
        stage.scene.frame_set(frame)
        shown = lamp.evaluated_get(bpy.context.evaluated_depsgraph_get())
        assert np.array(shown.color) == color_of(1000 + 500 * frame)
        assert (shown.energy, lamp.footcandle.color_mode) == (pytest.approx(frame, rel=1e-3), "KELVIN")
    ours = stage.render()
    assert ours[..., 0].mean() > 3 * ours[..., 1].mean()
    assert error(ours, stage.cycles(8)) < 3
    lamp.driver_remove("footcandle.kelvin")
    lamp.footcandle.kelvin = 5000
    settle()
    assert [curve.data_path for curve in lamp.animation_data.drivers] == ["footcandle.intensity"]
    assert np.array(lamp.color) == color_of(5000)
