"""In and out through pygltflib, and through the web's compression."""

import json
import random
import subprocess
import sys

import numpy as np
import PIL.Image
import pygltflib
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from msgspec.structs import replace

import footcandle as fc
from footcandle.renderer.formats.compact_hdr import decode_compact, encode_compact
from footcandle.renderer.formats.display import ViewTable
from footcandle.renderer.formats.gltf.container import unwrap
from footcandle.renderer.formats.gltf.reader import read_gltf
from footcandle.renderer.formats.grid_files import compress_grid, decode_grid
from footcandle.renderer.formats.images import decode_texture
from footcandle.renderer.formats.texture_files import texture_file
from support.damage import with_wrong_bytes
from support.gltf import Builder, wall
from support.releases import RELEASES
from yardstick.measure import error_percent

EXPORT = RELEASES[0] / "scene.glb"
SMALL = "size_px=64,48", "quality=fast", "indirect=baked"


def picture(source):
    stage = fc.load(source, *SMALL)
    assert stage.messages == []
    return stage.render()[..., :3]


def within(part, whole):
    """`whole` may spell out defaults."""
    if isinstance(part, dict):
        return all(key in whole and within(value, whole[key]) for key, value in part.items())
    return len(part) == len(whole) and all(map(within, part, whole)) if isinstance(part, list) else part == whole


@pytest.mark.parametrize("name", ["copy.glb", "copy.gltf"])
def test_an_export_is_opened_and_saved_with_nothing_lost(tmp_path, name):
    assert fc.Document.open(EXPORT).save(tmp_path / name) == []
    assert np.array_equal(picture(tmp_path / name), picture(EXPORT))
    before, after = (json.loads(unwrap(path.read_bytes())[0]) for path in (EXPORT, tmp_path / name))
    assert [key for key in before if not within(before[key], after[key])] == []
    old, new = (fc.Document.open(path) for path in (EXPORT, tmp_path / name))
    assert (old.files, old.gltf.binary_blob()) == (new.files, new.gltf.binary_blob())
    assert replace(new.sidecar, schema="", export_id="", written={}, checksum="") == replace(
        old.sidecar, schema="", written={}, checksum=""
    )


def test_what_pygltflib_has_no_field_for_is_kept(tmp_path):
    gltf = Builder()
    gltf.add("materials", extensions={"KHR_materials_unlit": {}}, extras={"none": None, "empty": []})
    gltf.add("nodes", mesh=gltf.square(material=0), weights=[0.5], future={"a": 1})
    fc.Document.open(gltf.save(tmp_path / "in.gltf")).save(tmp_path / "out.gltf")
    after = json.loads((tmp_path / "out.gltf").read_text())
    assert within({key: gltf.json[key] for key in ("materials", "nodes")}, after)
    assert "alphaCutoff" not in after["materials"][0]


def test_edits_of_both_halves_are_drawn_and_saved(tmp_path):
    document = fc.Document.open(pygltflib.GLTF2().load(EXPORT))
    key, decal = next(iter(document.sidecar.lights)), next(iter(document.sidecar.decals))
    document.node(key).translation = np.array([0.5, 2, 0.25])
    document.sidecar.lights[key].casts_shadow = False
    next(iter(document.sidecar.probes.values())).options = fc.ProbeOptions(strength=2)
    del document.sidecar.decals[decal]
    document.save(tmp_path / "edited.glb")
    for scene in (fc.load(document).scene, read_gltf(tmp_path / "edited.glb").scene):
        assert (*scene.lights[key].pose[:3, 3], scene.lights[key].casts_shadow) == (0.5, 2, 0.25, False)
        assert decal not in scene.decals and 2 in [probe.options.strength for probe in scene.probes.values()]


def test_a_wrong_edit_is_named_and_replaces_nothing(tmp_path):
    (document := fc.Document.open(EXPORT)).save(path := tmp_path / "scene.glb")
    before = path.with_suffix(".footcandle.json").read_bytes()
    document.sidecar.up_axis = "w"
    with pytest.raises(fc.FootcandleError, match=r"scene\.footcandle\.json: .*up_axis") as raised:
        document.save(path)
    assert ".footcandle-" not in str(raised.value) and path.with_suffix(".footcandle.json").read_bytes() == before


def test_an_object_with_no_file_is_a_scene(tmp_path):
    path = wall(tmp_path / "wall.glb")
    stage = fc.load(pygltflib.GLTF2.load_from_bytes(path.read_bytes()), *SMALL)
    assert np.array_equal(stage.render(), fc.load(path, *SMALL).render())


def test_pygltflib_is_imported_only_when_it_is_asked_for():
    code = "import sys, footcandle; footcandle.load(sys.argv[1]); assert 'pygltflib' not in sys.modules"
    subprocess.run([sys.executable, "-c", code, EXPORT], check=True)


@pytest.mark.parametrize(("compressed", "limit_percent"), [(False, 0.05), (True, 0.5)])
def test_a_stage_comes_back_as_a_document(tmp_path, compressed, limit_percent):
    document = fc.Document.of(fc.load(EXPORT, *SMALL), compressed)
    assert isinstance(document.gltf, pygltflib.GLTF2) and document.save(tmp_path / "scene.glb") == []
    assert error_percent(picture(tmp_path / "scene.glb"), picture(EXPORT), columns=16) < limit_percent
    assert ("EXT_meshopt_compression" in document.gltf.extensionsRequired) == compressed
    assert {name.rpartition(".")[2] for name in document.files} == (
        {"webp", "gzip"} if compressed else {"hdr", "bin", "png"}
    )


def test_damaged_compressed_files_are_named_and_the_rest_loads(tmp_path):
    fc.Document.of(fc.load(EXPORT, *SMALL), compressed=True).save(tmp_path / "scene.glb")
    for path in (tmp_path / "scene.footcandle").glob("*-*"):
        content = path.read_bytes()
        for seed in range(5):
            path.write_bytes(with_wrong_bytes(content, random.Random(seed)) if seed else content[: len(content) // 2])
            loaded = read_gltf(tmp_path / "scene.glb")
            # Nothing draws the occlusion, and only the engines read a luminaire's table.
            unread = path.name.startswith(("occlusion", "profile"))
            named = unread or any(path.name in message.text for message in loaded.messages)
            assert loaded.scene.instances and (named or seed)
        path.write_bytes(content)


@settings(derandomize=True, deadline=None, max_examples=20)
@given(st.floats(-3, 4), st.floats(-3, 6), st.integers(0, 99))
def test_compressed_positions_keep_their_detail_at_any_size_and_place(log_size, log_distance, seed):
    dice = np.random.default_rng(seed)
    positions = (dice.random((30, 3)) * 10**log_size + 10**log_distance).astype(np.float32)
    stage = fc.Stage()
    stage.add("mesh", fc.Mesh([fc.Primitive(positions, np.arange(30, dtype=np.uint32))]))
    stage.add("paint", fc.Material())
    stage.add("thing", fc.Instance("mesh", ["paint"], np.eye(4)[None]))
    ((part,),) = (mesh.primitives for mesh in fc.load(fc.Document.of(stage, compressed=True)).scene.meshes.values())
    errors = np.sort(part.positions[part.indices], axis=0) - np.sort(positions, axis=0)
    assert np.abs(errors).max() <= min(10**log_size, 4) / 2**16


@pytest.mark.parametrize("cellar_share", [0.03, 0.5, 0.97])
def test_a_compact_picture_serves_a_cellar_and_a_sunlit_yard_alike(cellar_share):
    pixels = np.random.default_rng(0).uniform(1, 3, (100, 50, 3)).astype(np.float32)
    pixels[: (rows := round(100 * cellar_share))] *= 1e-3
    pixels[-1, -1], pixels[0, 0] = 500, 0
    decoded = decode_compact(*encode_compact(pixels))
    errors = np.abs(decoded - pixels) / np.maximum(pixels, 1e-9)
    assert max(errors[:rows].mean(), errors[rows:].mean()) < 0.015 and errors[-1, -1].max() < 0.01 > errors[0, 0].max()


def test_crevices_that_are_all_but_black_do_not_cost_a_picture_its_levels():
    dice = np.random.default_rng(0)
    pixels = dice.uniform(0.2, 3, (100, 50, 3)).astype(np.float32)
    pixels[:6] = 10 ** dice.uniform(-20, -1, (6, 50, 3))
    assert np.abs(decode_compact(*encode_compact(pixels)) / pixels - 1)[6:].mean() < 0.01


def test_a_picture_with_too_wide_a_range_is_not_made_compact():
    assert encode_compact((10 ** np.random.default_rng(0).uniform(-6, 6, (32, 32, 3))).astype(np.float32)) is None


def test_a_compressed_grid_keeps_dim_probes_and_buried_ones():
    dice = np.random.default_rng(0)
    light = dice.random((24, 4, 4), np.float32) * 10 ** dice.uniform(-8, 4, (24, 1, 1)).astype(np.float32)
    fences = dice.uniform(-1e-3, 1e-3, (24, 4, 4)).astype(np.float32)
    grid = decode_grid(content := compress_grid(fc.Grid(light, fences)), 24, compressed=True)
    assert (np.abs(grid.light - light) <= light.max(axis=-1, keepdims=True) / 128).all()
    assert np.array_equal(grid.fences[:, 0, 3] < 0, fences[:, 0, 3] < 0)
    for damaged, count in ((content[:-40], 24), (content, 23), (b"plain", 24)):
        with pytest.raises(fc.FootcandleError):
            decode_grid(damaged, count, compressed=True)


def test_webp_is_lossy_for_a_photograph_and_lossless_for_a_pattern_that_repeats():
    dice = np.random.default_rng(0)
    smooth = PIL.Image.fromarray(dice.integers(9, 240, (4, 4, 3), np.uint8)).resize((256, 256), PIL.Image.BICUBIC)
    photo = np.dstack([np.asarray(smooth) + dice.integers(0, 3, (256, 256, 1)), np.full((256, 256), 255)]).astype("u1")
    for pixels, limits in ((photo, (0.1, 3)), (np.tile(photo[:32, :32], (16, 16, 1)), (0, 0))):
        decoded = decode_texture(texture_file(fc.Image(pixels), True, compressed=True)[0]).pixels
        assert limits[0] <= np.abs(decoded[..., :3].astype(int) - pixels[..., :3]).mean() <= limits[1]


def test_webp_blurs_neither_a_palette_nor_noisy_normals():
    dice = np.random.default_rng(0)
    palette = dice.integers(0, 255, (4, 4, 4), np.uint8).repeat(64, 0).repeat(64, 1)
    for pixels, is_color in ((palette, True), (dice.integers(0, 255, (160, 160, 4), np.uint8), False)):
        content, media_type = texture_file(fc.Image(pixels), is_color, compressed=True)
        assert media_type == "image/webp" and np.array_equal(decode_texture(content).pixels, pixels)


@pytest.mark.parametrize("compressed", [False, True])
def test_a_stage_shows_the_exports_view_transform_until_another_is_set(tmp_path, compressed):
    stage, red = fc.Stage(settings=fc.Settings(ev100=9.153)), np.float32([[[1, 0, 0, 1]]])
    # Its index is blue, green and red, so this table swaps red and blue.
    stage.view_table = ViewTable(np.indices((2, 2, 2), np.float32).transpose(1, 2, 3, 0), (-8, 0))
    fc.Document.of(stage, compressed).save(path := tmp_path / "scene.glb")
    loaded = fc.load(path)
    assert loaded.display(red)[0, 0].tolist() == [0, 0, 255, 255]
    loaded.set(view_transform="standard")
    for plain in (loaded, fc.load(path, "view_transform=standard")):
        assert plain.display(red)[0, 0].tolist() == [255, 0, 0, 255]
    (table,) = tmp_path.glob("scene.footcandle/view-*")
    table.write_bytes(table.read_bytes()[:20])
    assert ("unreadable_file", table.name) in [(own.code, own.subject) for own in fc.load(path).diagnostics]
