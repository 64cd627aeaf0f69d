"""Exports in the hands of the Khronos validator and of optimisers."""

import json

import pygltflib
import pytest

import footcandle
from devtools.node import run_javascript
from yardstick.measure import error_percent

VALIDATE = """
import { readFileSync } from 'node:fs';
import { basename, dirname, join } from 'node:path';
import validator from 'gltf-validator';

const reports = {};
for (const path of process.argv.slice(1)) {
  const externalResourceFunction = async (uri) => readFileSync(join(dirname(path), decodeURIComponent(uri)));
  const bytes = new Uint8Array(readFileSync(path));
  reports[basename(path)] = await validator.validateBytes(bytes, { externalResourceFunction });
}
console.log(JSON.stringify(reports));
"""
EXPORTS = ("unbaked.glb", "generic.glb", "threejs.glb", "godot.glb", "rayrai.glb", "z_up.glb", "separate.gltf")
LAMP_EXTENSIONS = {"EXT_lights_area", "EXT_lights_ies", "KHR_animation_pointer", "KHR_lights_punctual"}


@pytest.fixture(scope="module")
def reports(showroom):
    return json.loads(run_javascript(VALIDATE, *map(showroom.with_name, EXPORTS)))


def sidecar_of(path):
    return json.loads(path.with_suffix(".footcandle.json").read_text())


@pytest.mark.parametrize("name", EXPORTS)
def test_khronos_validator_finds_no_error(reports, name):
    issues, info = reports[name]["issues"], reports[name]["info"]
    assert issues["numErrors"] == 0, [message for message in issues["messages"] if message["severity"] == 0]
    assert info["animationCount"]
    assert set(info["extensionsUsed"]) >= LAMP_EXTENSIONS
    assert ("MOZ_lightmap" in info["extensionsUsed"]) == (name != "unbaked.glb")


def test_validated_exports_have_every_kind_of_light_and_decal(showroom, reports):
    document, sidecar = pygltflib.GLTF2.load(showroom), sidecar_of(showroom)
    assert any(hasattr(part.attributes, "_LIGHT") for mesh in document.meshes for part in mesh.primitives)
    assert {entry["emitter"]["type"] for entry in sidecar["lights"].values()} == {"sun", "point", "spot", "area"}
    assert all(sidecar[key] for key in ("world", "volumes", "probes", "lightmaps", "decals"))
    assert {entry.get("uv_set", 1) for entry in sidecar["lightmaps"].values()} == {0, 1}
    assert reports["separate.gltf"]["info"]["drawCallCount"] == reports["generic.glb"]["info"]["drawCallCount"] + 1


@pytest.mark.parametrize(
    ("target", "has_reader"), {"generic": False, "rayrai": False, "threejs": True, "godot": True}.items()
)
def test_lightmaps_that_hold_lamps_are_dark_where_no_reader_turns_those_off(showroom, target, has_reader):
    materials = pygltflib.GLTF2.load(showroom.with_stem(target)).materials
    uses = [material.extensions["MOZ_lightmap"] for material in materials if "MOZ_lightmap" in material.extensions]
    assert {use["intensity"] > 0 for use in uses} == {has_reader}


@pytest.mark.parametrize(
    "optimiser", [{"pack": "-cc -kv -vtf"}, {"transform": "meshopt"}], ids=["gltfpack", "transform"]
)
def test_sidecar_gives_the_same_picture_after_an_optimiser(showroom, variant, own_picture, optimiser):
    packed = variant(**optimiser)
    assert b"EXT_meshopt_compression" in packed.read_bytes()
    before, after = (footcandle.load(path, "indirect=baked").scene for path in (showroom, packed))
    assert after.lightmaps.keys() == before.lightmaps.keys()
    assert error_percent(own_picture(packed), own_picture(showroom), columns=30) < 1
