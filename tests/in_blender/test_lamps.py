import math

import bpy
import pytest

from support.series import in_one_series
from support.stage import matt, node, principled, set_surface, with_nodes

HEIGHT = 4.0
# Irradiance in W/m2 straight under a lamp of 1 W. A white plane shows it divided by pi.
LAMPS = {
    "sun": ("SUN", {}, 1),
    "point": ("POINT", {"shadow_soft_size": 0.1}, 1 / (4 * math.pi * HEIGHT**2)),
    "spot": ("SPOT", {"spot_size": 0.5}, 1 / (4 * math.pi * HEIGHT**2)),
    **{
        shape.lower(): ("AREA", {"shape": shape, "size": 0.3, "size_y": 0.2}, 1 / (math.pi * HEIGHT**2))
        for shape in ("SQUARE", "RECTANGLE", "DISK", "ELLIPSE")
    },
}


@pytest.mark.parametrize("name", LAMPS)
def test_white_plane_reads_the_formula(stage, name):
    kind, settings, irradiance = LAMPS[name]
    stage.shape("plane", matt())
    stage.lamp(kind, (0, 0, HEIGHT), energy=50, **settings)
    stage.look_down(0.05)
    stage.size(16, 16)
    for picture in (stage.render(), stage.exported()):
        assert picture[..., :3] == pytest.approx(50 * irradiance / math.pi, rel=0.01)


SHAPED = {
    "soft bulb": ("POINT", {"shadow_soft_size": 0.6}, (1, 1, 1)),
    "true sphere": ("POINT", {"shadow_soft_size": 0.6, "use_soft_falloff": False}, (1, 1, 1)),
    "scaled bulb": ("POINT", {"shadow_soft_size": 0.3}, (2, 2, 2)),
    "blended spot": ("SPOT", {"spot_size": 1.2, "spot_blend": 0.6}, (1, 1, 1)),
    "wide spot": ("SPOT", {"spot_size": 2.9, "spot_blend": 0.1}, (1, 1, 1)),
    "large hard spot": ("SPOT", {"spot_size": 1.0, "spot_blend": 0, "shadow_soft_size": 0.2}, (1, 1, 1)),
    "stretched spot": ("SPOT", {"spot_size": 0.9}, (1.8, 0.7, 1.1)),
    "wide sun": ("SUN", {"angle": 0.5}, (1, 1, 1)),
    "scaled rectangle": ("AREA", {"shape": "RECTANGLE", "size": 1, "size_y": 0.5}, (2, -1.5, 1)),
    "ellipse": ("AREA", {"shape": "ELLIPSE", "size": 2, "size_y": 1}, (1, 1, 1)),
    "spread 120": ("AREA", {"size": 1.5, "spread": math.radians(120)}, (1, 1, 1)),
    "spread 30": ("AREA", {"shape": "DISK", "size": 2.5, "spread": math.radians(30)}, (1, 1, 1)),
    "spread 0": ("AREA", {"size": 2.5, "spread": 0}, (1, 1, 1)),
}


@pytest.mark.parametrize("name", SHAPED)
@in_one_series
def test_shape_and_shadow_match_cycles(stage, name):
    kind, settings, scale = SHAPED[name]
    stage.shape("plane", principled({"Roughness": 0.6}), size=12)
    stage.shape("cube", matt((0.8, 0.3, 0.2)), (0, 0, 0.4), size=0.8)
    stage.lamp(kind, (1.8, -0.6, 2.6), (0, 0, 0), energy=3 if kind == "SUN" else 100, **settings).scale = scale
    stage.assert_like_cycles(3)


def test_panel_that_cuts_the_floor_matches_cycles(stage):
    stage.shape("plane", matt(), size=12)
    stage.lamp("AREA", (0, 1, 0.3), (0, -5, 0.3), energy=100, size=2)
    stage.assert_like_cycles(export=False)


@pytest.mark.parametrize(("kind", "settings"), [("AREA", {"size": 1.5}), ("POINT", {"shadow_soft_size": 0.4})])
@pytest.mark.parametrize("roughness", [0.05, 0.25, 0.5])
def test_reflection_of_a_large_lamp_matches_cycles(stage, kind, settings, roughness):
    stage.shape("plane", principled({"Roughness": roughness, "Base Color": (0.2, 0.2, 0.2, 1)}), size=12)
    stage.lamp(kind, (0, 3, 2), (0, 0, 0), energy=100, **settings)
    stage.assert_like_cycles(6, export=False)


def test_lamp_nodes_give_strength_and_colour(stage):
    stage.shape("plane", matt(), size=12)
    lamp = with_nodes(stage.lamp("POINT", energy=40, color=(1, 0.8, 1)).data)
    strength = node(lamp, "Math", {0: 1.5, 1: 2.0}, operation="MULTIPLY")
    set_surface(lamp, node(lamp, "Emission", {"Color": node(lamp, "Blackbody", {0: 3200}), "Strength": strength}))
    stage.assert_like_cycles()


@pytest.mark.parametrize(("output", "smooth"), [("Quadratic", 4), ("Linear", 0), ("Constant", 0)])
def test_a_light_falloff_node_shapes_a_lamp_at_any_unit_scale(stage, output, smooth):
    stage.scene.unit_settings.scale_length = 0.5
    stage.shape("plane", matt(), size=12)
    lamp = with_nodes(stage.lamp("POINT", energy=40, shadow_soft_size=0).data)
    falloff = node(lamp, "LightFalloff", {"Strength": 2, "Smooth": smooth}).outputs[output]
    set_surface(lamp, node(lamp, "Emission", {"Strength": falloff}))
    stage.assert_like_cycles(export=output == "Linear")


@pytest.mark.skipif(bpy.app.version < (4, 5), reason="Lamps have these from Blender 4.5")
@pytest.mark.parametrize(
    ("kind", "settings"),
    [
        ("POINT", {"shadow_soft_size": 0.3}),
        ("SPOT", {}),
        ("AREA", {"shape": "DISK", "size": 0.5}),
        ("SUN", {"angle": 0.3}),
    ],
)
def test_temperature_exposure_and_normalize(stage, kind, settings):
    stage.shape("plane", matt(), size=12)
    lamp = stage.lamp(
        kind, energy=10, use_temperature=True, temperature=4000, exposure=1.5, normalize=False, **settings
    )
    lamp.scale = (1.5, 1.5, 1.5)
    stage.assert_like_cycles(1)


def test_lamp_without_shadow(stage):
    stage.shape("plane", matt(), size=12)
    stage.shape("cube", matt(), (0, 0, 1), size=1)
    stage.lamp("POINT", (1, 0, 3), energy=100, use_shadow=False)
    stage.assert_like_cycles()


def test_plain_world_lights_and_shows(stage):
    stage.world((0.2, 0.4, 0.8), 1.5)
    stage.shape("uv_sphere", principled({"Base Color": (0.8, 0.5, 0.3, 1), "Roughness": 0.4}), radius=1.5)
    stage.assert_like_cycles()
    stage.scene.footcandle.indirect = "off"
    assert not stage.render()[..., :3].any()
