import itertools

import numpy as np
import pytest
from msgspec.structs import replace

from footcandle.renderer.gpu.solids import is_solid
from footcandle.renderer.scene.geometry import Primitive
from footcandle.renderer.scene.lights import Sun
from footcandle.renderer.scene.materials import Image, Material, Texture
from footcandle.renderer.scene.scene import Scene
from support.gltf import SQUARE_UVS
from support.scenes import CUBE, QUAD, WHITE, add, camera, from_above, lamp, render, sphere

PANES = [((1, 0, 0), 0.5), ((0, 1, 0), 0.3), ((0, 0, 1), 0.7)]


@pytest.mark.parametrize("order", list(itertools.permutations(range(3))))
def test_panes_that_cut_through_each_other_composite_exactly(order):
    scene = Scene()
    for name, i in enumerate(order):
        color, alpha = PANES[i]
        tilted = replace(QUAD, positions=QUAD.positions + np.float32([0, 0.1 * (i - 1), 0]) * QUAD.positions[:, :1])
        add(scene, str(name), tilted, material=Material(color, alpha, "BLEND", unlit=True))
    pixels = render(scene, from_above(1), world_color=(0.2, 0.2, 0.2))
    for column, back_to_front in ((8, PANES[::-1]), (56, PANES)):
        expected = np.full(3, 0.2)
        for color, alpha in back_to_front:
            expected += (color - expected) * alpha
        assert pixels[32, column] == pytest.approx([*expected, 1], abs=1e-3)


@pytest.mark.parametrize("scale", [(1, 1, 1), (-1, 1, 1)])
def test_one_sided_face_shows_only_from_its_front(scale):
    scene = add(Scene(), "face", QUAD, scale=scale, material=Material(unlit=True))
    assert render(scene, camera((0, 2, 0.1)))[32, 32, 0] == 1
    assert render(scene, camera((0, -2, 0.1)))[32, 32, 0] == 0


def test_occlusion_dims_the_world_but_not_lamps():
    material = replace(WHITE, textures={"occlusion": Texture("dark")}, occlusion_strength=0.75)
    scene = add(Scene(), "floor", replace(QUAD, uv_sets=[SQUARE_UVS]), material=material)
    scene.images["dark"] = Image(np.zeros((1, 1, 4), np.uint8))
    scene.lights["sun"] = lamp(Sun(), (0, 1, 0), 683 * np.pi)
    assert render(scene, from_above(0.5), world_color=(2, 2, 2))[..., :3] == pytest.approx(1.5, rel=1e-3)


def test_a_solid_shows_its_inside_to_a_camera_within():
    scene = add(Scene(), "ball", sphere(), material=Material(unlit=True, double_sided=True))
    assert render(scene, camera((0, 0, 0.5)))[..., 0].min() == 1


def test_only_closed_shells_that_face_outwards_are_solids():
    inverted = Primitive(CUBE.positions * np.float32(-0.1) + 5, CUBE.indices)
    both = Primitive(np.vstack([CUBE.positions, inverted.positions]), np.concatenate([CUBE.indices, CUBE.indices + 8]))
    unwelded = Primitive(CUBE.positions[CUBE.indices], np.arange(36, dtype=np.uint32))
    assert all(map(is_solid, (CUBE, sphere(), unwelded)))
    assert not any(map(is_solid, (QUAD, replace(CUBE, indices=CUBE.indices[3:]), inverted, both)))


def test_degenerate_geometry_harms_nothing():
    scene = add(add(Scene(), "flat", CUBE, scale=0), "floor", replace(QUAD, normals=np.zeros((4, 3), "f4")))
    scene.lights["sun"] = lamp(Sun(), (0, 1, 0), 683 * np.pi)
    assert render(scene, from_above(0.5))[..., :3] == pytest.approx(1, rel=1e-3)
