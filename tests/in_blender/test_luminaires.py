import bpy
import numpy as np
import pytest

from support.luminaires import eulumdat_text, ies_text, lopsided
from support.stage import assign, error, image, matt, node, set_surface, with_nodes

KINDS = ["POINT", "SPOT", "AREA"]


def activate(obj):
    bpy.context.view_layer.objects.active = obj
    obj.select_set(True)
    return obj


@pytest.fixture
def path(stage):
    stage.shape("plane", matt(), size=12)
    (stage.folder / "a.ies").write_text(ies_text())
    return stage.folder / "a.ies"


def load(path):
    bpy.ops.footcandle.load_luminaire(filepath=str(path))


def candela(picture):
    """From a view of the floor 8 m wide, under a lamp 4 m up: at C0, C90, C180 and C270, and gamma 35.9."""
    lux = picture[[31, 8, 31, 54], [54, 31, 8, 31], :3] @ (0.2126, 0.7152, 0.0722) * np.pi * 683
    return lux * np.hypot(4, 23 * 8 / 63) ** 3 / 4


def from_file(turn_deg=0):
    return lopsided(np.array([0, 90, 180, 270]) - turn_deg, np.degrees(np.arctan(23 * 8 / 63 / 4)))


def over_floor(stage, kind):
    stage.look_down(8)
    stage.size(63, 63)
    return activate(stage.lamp(kind, (0, 0, 4), **{"size": 0.2} if kind == "AREA" else {}))


@pytest.mark.parametrize("kind", KINDS)
def test_files_candela_arrive_turned_and_tinted_in_f12_and_the_export(stage, path, kind):
    obj = over_floor(stage, kind)
    obj.rotation_euler.z = np.radians(30)
    load(path)
    obj.data.footcandle.kelvin = 3000
    path.unlink()
    for picture in (stage.render(), stage.exported()):
        assert candela(picture) == pytest.approx(from_file(30), rel=0.02)
    (extensions,) = (item["extensions"] for item in stage.document()["nodes"] if "extensions" in item)
    assert sorted(extensions) == ["EXT_lights_ies", "KHR_lights_punctual"]


def test_dimmer_maintenance_override_and_watts(stage, path):
    lamp = over_floor(stage, "POINT").data
    load(path)
    file_lumens = lamp.energy * 683
    assign(lamp.footcandle, dimmer=0.5, maintenance_factor=0.8, lumens_override=2 * file_lumens)
    assert candela(stage.render()) == pytest.approx(0.8 * from_file(), rel=0.02)
    lamp.energy *= 1.5
    assert lamp.footcandle.dimmer == pytest.approx(0.75)


def test_spots_cone_opens_to_fit(stage, path):
    lamp = activate(stage.lamp("SPOT", spot_size=0.2)).data
    path.write_text(ies_text(lambda c, g: lopsided(c, g) * (g < 50)))
    load(path)
    assert 100 <= np.degrees(lamp.spot_size) <= 110


def test_tilt_follows_the_object(stage, path):
    path.write_text(ies_text(lambda c, _: 0 * c + 1000, tilt="INCLUDE\n1 2 0 90 1 0.5"))
    over_floor(stage, "POINT").rotation_euler.x = np.pi / 4
    load(path)
    assert candela(stage.exported()) == pytest.approx(750, rel=0.01)


def test_swap_on_many_reload_save_and_remove(stage, path):
    lamps = [activate(stage.lamp(kind)).data for kind in KINDS]
    load(path)
    lamps[0].footcandle.dimmer = 0.5
    watts = np.array([lamp.energy for lamp in lamps])
    other = stage.folder / "b.ldt"
    for gain, act in ((2, lambda: load(other)), (3, bpy.ops.footcandle.reload_luminaire)):
        other.write_text(eulumdat_text(lambda c, g, gain=gain: gain * lopsided(c, g), 0, range(0, 360, 15)))
        act()
        assert [lamp.energy for lamp in lamps] == pytest.approx(gain * watts, rel=1e-3)
    before = stage.render()
    other.unlink()
    bpy.ops.wm.save_as_mainfile(filepath=str(stage.folder / "saved.blend"))
    bpy.ops.wm.open_mainfile(filepath=str(stage.folder / "saved.blend"))
    with pytest.raises(RuntimeError, match=r"b\.ldt"):
        bpy.ops.footcandle.reload_luminaire()
    assert np.array_equal(stage.render(), before)
    bpy.ops.footcandle.remove_luminaire()
    assert bpy.context.object.data.footcandle.profile is None


def test_bad_file_leaves_the_plain_lamp_and_says_why(stage, path):
    lamp = activate(stage.lamp("POINT", energy=50)).data
    plain = stage.render()
    path.write_text(ies_text()[:900])
    with pytest.raises(RuntimeError, match=r"a\.ies"):
        load(path)
    assert "a.ies" in lamp.footcandle.problem
    lamp.footcandle.profile = bpy.data.texts.new("Emptied")
    assert np.array_equal(stage.render(), plain)
    assert "Emptied" in stage.export()[0]


def with_ies_node(obj, path):
    lamp = with_nodes(obj.data)
    strength = node(lamp, "TexIES", {"Strength": 0.5}, mode="EXTERNAL", filepath=str(path))
    return set_surface(lamp, node(lamp, "Emission", {"Strength": strength}))


@pytest.mark.parametrize(
    ("kind", "text"),
    [
        *((kind, ies_text(gamma_deg=range(0, 181, 15))) for kind in KINDS),
        ("POINT", ies_text(c_deg=range(90, 271, 30))),
        *(
            ("POINT", ies_text(lambda h, v: 500 + 3 * h + v, range(-90, 91, 10), range(-90, 91, 10), kind=k))
            for k in (2, 3)
        ),
    ],
    ids=[*KINDS, "90 to 270", "B", "A"],
)
def test_cycles_ies_node_is_drawn_as_cycles_shows_it(stage, path, kind, text):
    path.write_text(text)
    with_ies_node(over_floor(stage, kind), path).energy = 1
    stage.size(64, 64)
    stage.assert_like_cycles(2)


def test_calibrating_a_cycles_ies_node(stage, path):
    # Blender 4.3 overshoots between a file's first two planes, and its last two.
    path.write_text(ies_text(c_deg=[0, 0.01, *range(15, 360, 15), 359.99, 360]))
    lamp = with_ies_node(over_floor(stage, "POINT"), path)
    bpy.ops.footcandle.calibrate_ies()
    assert lamp.energy == pytest.approx(2 / 3.84, rel=2e-3)
    assert sorted(candela(stage.cycles())) == pytest.approx(sorted(from_file()), rel=0.02)


@pytest.mark.parametrize("kind", KINDS)
def test_one_button_makes_cycles_show_the_luminaire(stage, path, kind):
    lamp = over_floor(stage, kind).data
    load(path)
    before = stage.render()
    bpy.ops.footcandle.add_cycles_nodes()
    assert np.array_equal(stage.render(), before)
    if kind == "SPOT":
        lamp.spot_size = 2
    lamp.footcandle.dimmer = 0.5
    assert candela(stage.cycles()) == pytest.approx(from_file() / 2, rel=0.02)
    bpy.ops.footcandle.remove_luminaire()
    assert sorted(item.type for item in lamp.node_tree.nodes) == ["EMISSION", "OUTPUT_LIGHT"]


def test_cycles_nodes_follow_a_change_of_type(stage, path):
    obj = over_floor(stage, "AREA")
    load(path)
    bpy.ops.footcandle.add_cycles_nodes()
    obj.data.type = "POINT"
    assert candela(stage.cycles()) == pytest.approx(from_file(), rel=0.02)
    obj.data.type = "SUN"
    bpy.context.view_layer.update()
    assert sorted(item.type for item in obj.data.node_tree.nodes) == ["EMISSION", "OUTPUT_LIGHT"]


def test_everything_on_a_lamp_survives_export_and_import(stage, path):
    stage.shape("cube", matt(), (0, 0, 0.4), size=0.8)
    activate(stage.lamp("AREA", (2, 0, 2), (0, 0, 0), shape="ELLIPSE", size=0.5, size_y=0.3))
    load(path)
    spot = stage.lamp("SPOT", (-2, -1, 3), (0, 0, 0), energy=200, spot_size=1, specular_factor=0.5, diffuse_factor=0.7)
    spot.scale.x = 1.4
    slide = image(np.random.default_rng(0).random((8, 8, 4)))
    assign(spot.data.footcandle, cookie=slide, cookie_strength=0.9, ambient=0.1, custom_falloff=True, falloff_linear=1)
    stage.lamp("POINT", (0, -2, 1), energy=30, use_custom_distance=True, cutoff_distance=2, color=(0.2, 0.4, 1))
    stage.lamp("SUN", (1, 2, 3), (0, 0, 0), energy=0.3, use_shadow=False)
    before = stage.render()
    assert error(stage.exported(), before) < 0.5
    for obj in [obj for obj in bpy.data.objects if obj.type == "LIGHT"]:
        bpy.data.objects.remove(obj)
    bpy.ops.footcandle.import_lights(filepath=str(stage.folder / "scene.glb"), intensity_scale=2)
    assert len(bpy.data.objects) == 7
    assert error(stage.render(), 2 * before) < 0.5


def test_a_file_name_too_long_for_blender_still_loads(stage):
    lamp, path = over_floor(stage, "POINT").data, stage.folder / f"{'long ' * 16}.ldt"
    path.write_text(eulumdat_text(lopsided, 1, [0]))
    load(path)
    assert lamp.footcandle.dimmer == pytest.approx(1)
