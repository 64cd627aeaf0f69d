"""Each shader, and mixes and sums of them, against Cycles."""

import numpy as np
import pytest

from support.series import in_one_series
from support.shaders import BLUE, RED, captured, diffuse, glossy, layered, mix
from support.stage import assign, error, feed, matt, principled, set_surface
from support.swatches import Row


def bumps(row):
    return row("Bump", {"Height": row("TexNoise", {"Scale": 3, "Detail": 0}), "Distance": 0.3})


def displaced(row):
    height = row("TexNoise", {"Scale": 2, "Detail": 0})
    feed(
        row.material.node_tree.get_output_node("ALL"), {"Displacement": row("Displacement", {0: height, "Scale": 0.3})}
    )
    return diffuse(row)


SHADERS = {
    "principled": lambda row: layered(row, Metallic=0.4, Roughness=0.4),
    "coat": lambda row: layered(row, Coat_Weight=1, Coat_Roughness=0.3, Coat_Tint=(1, 0.7, 0.5, 1), Coat_IOR=1.4),
    "glossy": lambda row: glossy(row, BLUE, 0.7, distribution="GGX"),
    "metallic": lambda row: row("BsdfMetallic", {"Roughness": 0.4}, fresnel_type="PHYSICAL_CONDUCTOR"),
    "by Fresnel": lambda row: mix(row, row("LayerWeight", {0: 0.5}), diffuse(row), glossy(row)),
    "by a number": lambda row: mix(row, 0.3, diffuse(row), glossy(row, BLUE)),
    "two principled": lambda row: mix(row, row("TexChecker", out="Fac"), layered(row, Metallic=1), layered(row)),
    "half metal": lambda row: mix(row, 0.5, layered(row, Metallic=1, Roughness=0.5), diffuse(row)),
    "added": lambda row: row("AddShader", {0: diffuse(row), 1: mix(row, 0.5, diffuse(row, BLUE), row("Emission"))}),
    "tinted": lambda row: row("BsdfTransparent", {0: (0.9, 0.4, 0.2, 1)}),
    "glowing air": lambda row: row("AddShader", {0: row("BsdfTransparent"), 1: row("Emission", {0: RED, 1: 0.3})}),
    "veil": lambda row: mix(row, row("LayerWeight", out="Facing"), row("BsdfTransparent"), row("Emission", {0: RED})),
    "holdout": lambda row: mix(row, 0.5, row("Holdout"), diffuse(row)),
    "displaced": displaced,
    "brushed": lambda row: layered(row, Metallic=1, Roughness=0.5, Anisotropic=0.8, Anisotropic_Rotation=0.1),
    "brushed glossy": lambda row: row("BsdfAnisotropic", {"Roughness": 0.45, "Anisotropy": 0.5}),
    "film": lambda row: row("BsdfPrincipled", {0: (0, 0, 0, 1), "Thin Film Thickness": 300, "Thin Film IOR": 2}),
    "rough": lambda row: row("BsdfDiffuse", {0: BLUE, "Roughness": 1}),
    "rough principled": lambda row: layered(row, Diffuse_Roughness=0.6),
    "empty input": lambda row: row("MixShader", {0: 0.5, 1: diffuse(row)}),
    "car paint": lambda row: mix(row, 0.15, glossy(row, RED, 0.6), glossy(row, roughness=0.2)),
    "hazy mirror": lambda row: mix(row, 0.8, layered(row, Metallic=1, Roughness=0.7), glossy(row, roughness=0.25)),
    "varnish": lambda row: mix(row, 0.1, row("BsdfDiffuse", {0: RED, "Normal": bumps(row)}), glossy(row)),
    "toon": lambda row: row("BsdfToon", {0: BLUE, "Size": 0.6, "Smooth": 0.2}),
    "sheen": lambda row: row("BsdfPrincipled", {0: RED, "Sheen Weight": 1, "Sheen Roughness": 0.3}),
    "fuzz": lambda row: row("BsdfSheen", {"Roughness": 0.7}),
    "hazy glass": lambda row: mix(row, 0.3, row("BsdfGlass", {0: (0, 0, 0, 1)}), glossy(row, roughness=0.5)),
    "edge tint": lambda row: row("BsdfMetallic", {0: BLUE, "Edge Tint": RED, "Roughness": 0.3}),
}


@in_one_series
def test_shaders_under_mix_and_add(stage):
    for i, make in enumerate(SHADERS.values()):
        row = Row()
        set_surface(row.material, make(row))
        ball = stage.shape(
            "uv_sphere", row.material, (i % 7 - 3, 1.5 - i // 7, 0), radius=0.48, segments=48, ring_count=24
        )
        assign(ball, visible_shadow=False, visible_diffuse=False, visible_glossy=False)
    stage.look_down(7, 3)
    stage.size(224, 128)
    stage.world((0.3, 0.3, 0.3))
    stage.lamp("SUN", (2, -1, 3), (0, 0, 0), energy=3, angle=0.2)
    ours, truth = (
        picture.reshape(4, 32, 7, 32, 4).swapaxes(1, 2).reshape(28, 32, 32, 4)
        for picture in (stage.render(), stage.cycles(48))
    )
    errors = {name: round(error(ours[i], truth[i]), 1) for i, name in enumerate(SHADERS)}
    # The film is glTF's, which ignores polarisation.
    assert errors.pop("film") < 10
    assert max(errors.values()) < 4, errors


@in_one_series
def test_panes_that_mix_or_add_transparent(stage):
    def clear(row, level=1, red=1):
        return row("BsdfTransparent", {0: (red * level, level, level, 1)})

    makers = (
        lambda row: mix(row, 0.1, clear(row, 0.9, 0.8), glossy(row, roughness=0)),
        lambda row: row("AddShader", {0: clear(row), 1: glossy(row, (0.1, 0.1, 0.1, 1), 0)}),
        lambda row: row("AddShader", {0: clear(row, 0.5), 1: diffuse(row)}),
    )
    for i, make in enumerate(makers):
        row = Row()
        stage.shape("plane", set_surface(row.material, make(row)), (2 * i - 2, 0, 0)).visible_shadow = False
    row = Row()
    stage.shape("plane", set_surface(row.material, row("Emission", {0: BLUE})), (0, 0, -1), size=8)
    stage.world((0.5, 0.5, 0.5))
    stage.look_down(6)
    stage.size(48, 16)
    ours, truth = (
        p[..., :3].reshape(16, 3, 16, 3)[2:14, :, 2:14].mean((0, 2)) for p in (stage.render(), stage.cycles(64))
    )
    assert ours == pytest.approx(truth, rel=0.04)


@in_one_series
@pytest.mark.parametrize("scale_z", [1, -1])
def test_a_panel_that_backfacing_makes_one_sided_lights_and_shades_one_way(stage, scale_z):
    """It stands on the floor, with the sun behind its clear back or its glowing front."""
    row = Row()
    surface = mix(row, row("NewGeometry", out="Backfacing"), row("Emission", {1: 2}), row("BsdfTransparent"))
    panel = stage.shape("plane", set_surface(row.material, surface), (0, 0, 1), rotation=(0, np.pi / 2, 0))
    panel.scale.z = scale_z
    stage.shape("plane", matt(), size=8)
    stage.lamp("SUN", (-2, 0, 2), (0, 0, 0), energy=2, angle=0)
    stage.look_down(3, 3)
    stage.size(32, 32)
    truth = stage.cycles(128)[8:24]
    stage.scene.footcandle.indirect = "auto"
    assert error(stage.render()[8:24], truth) < 4
    # With a shadow map, and none of the panel's own light.
    stage.scene.footcandle.indirect = "off"
    surface.node.inputs[1].links[0].from_node.inputs[1].default_value = 0
    assert error(stage.render()[8:24], stage.cycles(16)[8:24]) < 4


@in_one_series
def test_each_copy_of_a_mesh_glows_and_shades_as_its_own_nodes_say(stage):
    row = Row()
    glow = set_surface(row.material, row("Emission", {0: row("ObjectInfo", out="Color"), 1: 8}))
    bulb = assign(stage.shape("ico_sphere", glow, (-1, 1, 0.5), radius=0.2), color=RED)
    stage.add(bulb.data, (1, 1, 0.5), color=BLUE)
    row = Row()
    is_right = row("Math", {0: row("SeparateXYZ", {0: row("NewGeometry")}), 1: 0}, operation="GREATER_THAN")
    blind = set_surface(row.material, mix(row, is_right, diffuse(row), row("BsdfTransparent")))
    stage.add(stage.shape("plane", blind, (-1, -1, 2), size=1).data, (1, -1, 2))
    stage.shape("plane", matt(), size=8)
    stage.lamp("SUN", (0, 0, 5), energy=1, angle=0)
    stage.look_down(4, 0.2)
    stage.size(32, 32)
    stage.scene.footcandle.indirect = "auto"
    assert error(stage.render(), stage.cycles(128)) < 3


def test_beckmann_gets_the_nearest_ggx_and_ashikhmin_is_named(stage):
    row = Row()
    surface = glossy(row, (0.8, 0.8, 0.8, 1), 0.35, distribution="BECKMANN")
    stage.shape("uv_sphere", set_surface(row.material, surface), radius=0.48, segments=48, ring_count=24)
    stage.look_down(1, 3)
    stage.size(32, 32)
    stage.world((0.3, 0.3, 0.3))
    stage.lamp("SUN", (2, -1, 3), (0, 0, 0), energy=1.5, angle=0.2)
    truth, fitted = stage.cycles(64), stage.render()
    surface.node.distribution = "GGX"
    assert error(fitted, truth) < min(4.5, 0.8 * error(stage.render(), truth))
    surface.node.distribution = "ASHIKHMIN_SHIRLEY"
    assert "Ashikhmin-Shirley" in captured()[1][0]


def test_a_colour_may_be_above_1(stage):
    bright = (0.5, 1.5, 3, 1)
    makers = (
        lambda row: diffuse(row, bright),
        lambda row: row("AddShader", {0: diffuse(row, (0.9, 0.9, 0.9, 1)), 1: diffuse(row, BLUE)}),
        lambda row: mix(row, 0.2, row("BsdfTransparent"), row("BsdfTranslucent", {0: bright})),
        lambda row: row("BsdfPrincipled", {0: bright, "Metallic": 1, "Roughness": 0.7}),
        lambda row: glossy(row, bright, 0.7, distribution="GGX"),
    )
    for i, make in enumerate(makers):
        row = Row()
        stage.shape("plane", set_surface(row.material, make(row)), (2 * i - 4, 0, 0)).visible_shadow = False
    for height in (3, -3):
        stage.lamp("SUN", (1, 0, height), (0, 0, 0), energy=2, angle=0)
    stage.look_down(10)
    stage.size(80, 16)
    ours, truth = (
        p[..., :3].reshape(16, 5, 16, 3)[2:14, :, 2:14].mean((0, 2)) for p in (stage.render(), stage.cycles(64))
    )
    assert ours == pytest.approx(truth, rel=0.04)


@in_one_series
def test_glass_bends_by_the_index_that_its_nodes_give(stage):
    """The first is a bubble."""
    for x, make in ((-0.5, lambda row: 0.75), (0.5, lambda row: row("Math", {0: 1.44}, operation="SQRT"))):
        row = Row()
        set_surface(row.material, row("BsdfGlass", {"IOR": make(row)}))
        stage.shape("uv_sphere", row.material, (x, 0, 0), radius=0.48, segments=48, ring_count=24)
    row = Row()
    ramp = row("VectorMath", {0: row("TexCoord", out="Generated"), 1: (2, 2, 2)}, operation="MULTIPLY")
    stage.shape("plane", set_surface(row.material, row("Emission", {0: ramp})), (0, 0, -1), size=4)
    stage.scene.footcandle.indirect = "auto"
    stage.look_down(2, 3)
    stage.size(64, 32)
    ours, truth = (picture[10:22, np.r_[10:22, 42:54], :2] for picture in (stage.render(), stage.path_traced(64)))
    assert np.abs(ours - truth).mean() < 0.03


@in_one_series
def test_a_metals_specular_tint_and_an_index_below_1_show_at_a_slant(stage):
    metal = {"Metallic": 1, "Specular Tint": (1, 0.7, 0.5, 1)}
    # Cycles takes nothing from the diffuse light for the total reflection, so there is none here.
    for y, inputs in ((-0.5, metal), (0.5, {"IOR": 0.7, "Base Color": (0, 0, 0, 1)})):
        plane = stage.shape("plane", principled({"Roughness": 0} | inputs), (0, y, 0), size=1)
        assign(plane, rotation_euler=(0, 1.3, 0), scale=(8, 1, 1))
    stage.world((1, 1, 1))
    stage.look_down(2, 5)
    stage.size(16, 16)
    ours, truth = (picture[[4, 12], 4:12, :3].mean(axis=1) for picture in (stage.render(), stage.cycles(64)))
    assert ours == pytest.approx(truth, abs=0.04)
