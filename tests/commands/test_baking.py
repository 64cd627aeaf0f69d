"""`footcandle bake` on plain glTF files, and `blender -c footcandle bake`."""

import json
import shutil

import numpy as np
import pytest

from support.data import in_one_blender, samples
from support.gltf import wall
from yardstick.measure import error_percent, read_exr

QUICKLY = ("--quality", "fast", "--set", "lightmap_size_px=256", "--set", "world_color=0.5,0.5,0.5")


def picture(run, path, *options):
    assert run("render", path, "-o", "out.exr", "--size", "120x80", "--quality", "fast", *options)[0] == 0
    return read_exr("out.exr")


@pytest.mark.parametrize(
    "path",
    [
        *samples("gltf/khronos/Box/glTF-Draco/*.gltf"),
        *samples("gltf/khronos/SimpleInstancing/*/*.gl*"),
        *samples("gltf/meshopt/**/*.gl*")[:1],
    ],
)
def test_any_gltf_bakes_to_a_whole_file_that_looks_the_same(run, path):
    before = picture(run, path, "--set", "world_color=0.5,0.5,0.5")
    assert run("bake", path, "-o", "baked.glb", "--lightmaps", *QUICKLY)[0] == 0
    assert error_percent(picture(run, "baked.glb"), before, columns=30) < 4


def test_input_changes_only_in_place_and_a_second_bake_replaces_the_first(run, tmp_path):
    path = wall(tmp_path / "scene.glb")
    content = path.read_bytes()
    for output in ("scene.glb", "scene.gltf"):
        code, _, said = run("bake", path, "-o", output, *QUICKLY)
        assert (code, "--in-place" in said) == (1, True)
    assert run("bake", path, "-o", "baked.gltf", "--lightmaps", *QUICKLY)[0] == 0
    assert path.read_bytes() == content
    assert picture(run, "baked.gltf", "--set", "indirect=baked") == pytest.approx(1.5, rel=0.01)
    assert run("bake", "baked.gltf", "--in-place", "--set", "world_color=2,2,2", "--quality", "fast")[0] == 0
    assert picture(run, "baked.gltf") == pytest.approx(3, rel=0.01)


def test_bakes_that_no_longer_fit_or_cannot_be_read_are_made_again(run, tmp_path):
    run("bake", wall(tmp_path / "scene.glb"), "-o", "baked.glb", "--lightmaps", *QUICKLY)
    assert picture(run, "baked.glb", "--set", "world_color=2,2,2") == pytest.approx(3, rel=0.01)
    (entry,) = json.loads((tmp_path / "baked.footcandle.json").read_text())["volumes"].values()
    grid = tmp_path / "baked.footcandle" / entry["grid"]
    for damage, cause in ((b"short", "size"), (np.full(grid.stat().st_size // 4, np.nan, "f4").tobytes(), "not light")):
        grid.write_bytes(damage)
        code, _, said = run("render", "baked.glb", "-o", "out.exr", "--size", "8x8", "--quality", "fast")
        assert (code, grid.name in said, cause in said) == (0, True, True)
    shutil.rmtree(grid.parent)
    assert picture(run, "baked.glb") == pytest.approx(1.5, rel=0.01)


@in_one_blender
def test_blender_command_bakes_into_another_file(blender, yardstick, tmp_path):
    source = yardstick / "cornell.blend"
    content, options = source.read_bytes(), ("--lightmaps", "--quality", "fast", "--set", "lightmap_size_px=64")
    assert "--in-place" in blender("-c", "footcandle", "bake", source, "-o", source).stdout
    result = blender("-c", "footcandle", "bake", source, "-o", tmp_path / "baked.blend", *options)
    assert result.returncode == 0, result.stdout
    assert source.read_bytes() == content
    script = "import bpy; print('FOUND', tuple(bpy.data.images['Lightmap 1'].size))"
    assert "FOUND (64, 64)" in blender("-b", tmp_path / "baked.blend", "--python-expr", script).stdout
