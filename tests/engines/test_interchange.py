"""Exports in the hands of the Khronos validator and of optimisers."""

import json

import pygltflib
import pytest

from devtools.node import node_modules, run_javascript
from devtools.system import run
from yardstick.measure import error_percent

VALIDATE = """
import { readFileSync } from 'node:fs';
import validator from 'gltf-validator';

console.log(JSON.stringify(await validator.validateBytes(new Uint8Array(readFileSync(process.argv[1])))));
"""


@pytest.mark.parametrize("name", ["plain.glb", "showroom.glb"])
def test_khronos_validator_finds_no_error(showroom, name):
    issues = json.loads(run_javascript(VALIDATE, showroom.with_name(name)))["issues"]
    assert issues["numErrors"] == 0, issues["messages"]


def test_validated_export_has_every_kind_of_light(showroom):
    document = pygltflib.GLTF2.load(showroom)
    sidecar = json.loads(showroom.with_suffix(".footcandle.json").read_text())
    assert {"EXT_lights_ies", "KHR_lights_punctual", "MOZ_lightmap"} <= set(document.extensionsUsed)
    assert any(hasattr(part.attributes, "_LIGHT") for mesh in document.meshes for part in mesh.primitives)
    assert {entry["emitter"]["type"] for entry in sidecar["lights"].values()} == {"sun", "point", "spot", "area"}
    assert all(sidecar[key] for key in ("world", "volumes", "probes", "lightmaps"))


@pytest.mark.parametrize("optimiser", ["gltfpack", "gltf-transform"])
def test_sidecar_gives_the_same_picture_after_an_optimiser(showroom, variant, own_picture, optimiser):
    plain = showroom.with_name("plain.glb")
    packed = variant(plain, transform="meshopt" if optimiser == "gltf-transform" else None)
    if optimiser == "gltfpack":
        run("node", node_modules() / "gltfpack/cli.js", "-i", plain, "-o", packed, "-cc", "-ke", "-kn", "-km")
    assert b"EXT_meshopt_compression" in packed.read_bytes()
    assert error_percent(own_picture(packed), own_picture(plain), columns=30) < 1
