"""Lightmaps whose texels are given: their direction and shadow mask, as drawn and as exported."""

import math

import numpy as np
import pytest
from msgspec.structs import replace

import footcandle as fc
from footcandle.renderer.formats.gltf.hierarchy import Hierarchy
from footcandle.renderer.formats.gltf.pairing import write_pair
from footcandle.renderer.formats.gltf.reader import read_gltf
from footcandle.renderer.formats.gltf.writer import new_gltf, write_scene
from footcandle.renderer.formats.sidecar import VERSION, Sidecar, sidecar_folder
from footcandle.renderer.formats.targets import as_previewed
from footcandle.renderer.scene.lightmap_texels import blended, decode_direction, encode_direction
from footcandle.renderer.scene.lights import Point, Sun
from footcandle.renderer.scene.materials import Image, Lightmap, LightmapUse, Material, Texture
from footcandle.renderer.scene.scene import Scene
from footcandle.renderer.scene.settings import Settings
from support.rooms import grey, picture
from support.scenes import QUAD, add, camera, from_above, lamp, placed

UVS = np.float32([[0, 1], [1, 1], [1, 0], [0, 0]])
FLOOR = replace(QUAD, uv_sets=[UVS, UVS], normals=np.float32([[0, 1, 0]] * 4))


def mapped(lightmap, material):
    scene = add(Scene(), "floor", FLOOR, material=replace(material, lightmap=LightmapUse("page", 1)))
    scene.lightmaps["page"] = lightmap
    return scene


def sunlit(towards):
    """As a Baked sun of pi would light the floor."""
    direction = encode_direction(np.full((2, 2, 3), np.divide(towards, towards[1])), np.ones((2, 2)))
    return Lightmap(np.full((2, 2, 3), towards[1], "f4"), direction=direction)


@pytest.mark.parametrize(
    "material",
    [grey(0.8, textures={"normal": Texture("tilt")}), Material(roughness=0.5)],
    ids=["normal map", "metal"],
)
def test_direction_shades_as_the_lamp_that_it_stands_for(material):
    towards, view = np.array([0.6, 0.64, -0.48]), camera((-1, 1.5, 1), degrees=20)
    live, baked = add(Scene(), "floor", FLOOR, material=material), mapped(sunlit(towards), material)
    live.images["tilt"] = baked.images["tilt"] = Image(np.full((1, 1, 4), (190, 128, 238, 255), np.uint8))
    live.lights["sun"] = lamp(Sun(), towards, 683 * math.pi)
    assert picture(baked, view, indirect="baked") == pytest.approx(picture(live, view, indirect="baked"), rel=0.04)


def test_lamps_of_a_channel_take_the_mask_once_one_has_no_live_shadow():
    mask = np.full((2, 2, 4), (0, 51, 0, 102), np.uint8)
    scene = mapped(Lightmap(np.zeros((2, 2, 3), "f4"), shadow_mask=mask), grey(1))
    for name, color, channel in (("red", (1, 0, 0), 1), ("green", (0, 1, 0), 3), ("blue", (0, 0, 1), 3)):
        scene.lights[name] = lamp(Point(), (0, 1, 0), 683 * math.pi, color=color, mask_channel=channel)

    def middle(**settings):
        return picture(scene, from_above(0.01), indirect="baked", **settings).mean(axis=(0, 1))

    assert middle() == pytest.approx([1, 1, 1], abs=0.01)
    assert middle(max_shadowed_lights=0) == pytest.approx([0.2, 0.4, 0.4], abs=0.01)
    scene.lights["blue"].casts_shadow = False
    assert middle() == pytest.approx([1, 0.4, 0.4], abs=0.01)


@pytest.mark.parametrize(("mask", "beside", "beneath"), [(102, 0.4, 0.4), (255, 1, 0)], ids=["penumbra", "in the open"])
def test_an_engine_takes_a_wide_suns_soft_edge_from_the_mask(mask, beside, beneath):
    scene = mapped(Lightmap(np.zeros((2, 2, 3), "f4"), shadow_mask=np.full((2, 2, 4), mask, np.uint8)), grey(1))
    add(scene, "roof", QUAD, (1, 1, 0), (1, 1, 2))
    scene.lights["sun"] = lamp(Sun(0.2), (0, 1, 0), 683 * math.pi, mask_channel=0)
    drawn, _ = as_previewed(scene, Settings(target="godot", preview_target=True))
    row = picture(drawn, camera((0, 0.5, 0.01), degrees=60), indirect="baked").mean(axis=(0, 2))
    third = len(row) // 3
    assert (row[:third].mean(), row[-third:].mean()) == pytest.approx((beside, beneath), abs=0.02)


@pytest.mark.parametrize("compressed", [False, True])
def test_direction_and_mask_survive_an_export_to_the_bit(tmp_path, compressed):
    direction, mask = np.random.default_rng(0).integers(0, 256, (2, 160, 160, 4), np.uint8)
    scene = mapped(Lightmap(np.ones((160, 160, 3), "f4"), None, direction, mask), grey(1))
    scene.lights["lamp"] = lamp(Point(), (0, 1, 0), mask_channel=2)
    gltf, sidecar, path = new_gltf(False), Sidecar(version=VERSION, compressed=compressed), tmp_path / "scene.glb"
    write_pair(path, gltf, sidecar, write_scene(gltf, scene, sidecar, Hierarchy(), {}))
    loaded = read_gltf(path).scene
    (page,) = loaded.lightmaps.values()
    assert np.array_equal([page.direction, page.shadow_mask], [direction, mask])
    assert loaded.lights["lamp"].mask_channel == 2

    next(sidecar_folder(path).glob("direction-*")).write_bytes(b"rubbish")
    damaged = read_gltf(path)
    assert [message.code for message in damaged.messages] == ["unreadable_file"]
    assert [page.direction for page in damaged.scene.lightmaps.values()] == [None]


def test_a_sum_of_lightmaps_leans_towards_the_brighter():
    total = blended([sunlit((0.6, 0.8, 0)), sunlit((-0.6, 0.8, 0))], [3, (1, 1, 1)])
    assert total.pixels == pytest.approx(3.2)
    assert decode_direction(total.direction)[0][0, 0] == pytest.approx([0.375, 1, 0], abs=0.03)


def test_a_floor_that_a_grid_lights_has_no_dark_seam_beside_a_lightmapped_one():
    scene = add(mapped(Lightmap(np.full((2, 2, 3), 0.5, "f4")), grey(1)), "beside", QUAD, (2, 0, 0), material=grey(1))
    stage = fc.Stage(scene, Settings(quality="fast", size_px=(32, 32), indirect="baked", contact_occlusion=1.0))
    light = np.zeros((8, 4, 4))
    light[:, :3, 0] = 0.5
    stage.add_grid("grid", fc.Volume("grid", placed(scale=4)[0]), light)
    assert stage.render(from_above(0.5, at=(1, 0)))[..., :3] == pytest.approx(0.5, rel=0.02)
