import json
import shutil
import subprocess
from pathlib import Path

import pytest

from devtools.blenders import debian_blender
from devtools.node import run_javascript
from devtools.packaging import profile_environment
from devtools.system import SetupError
from footcandle.renderer.cli import main
from support.luminaires import ies_text, lopsided
from yardstick.measure import read_exr

TRANSFORM = """
import { NodeIO } from '@gltf-transform/core';
import { ALL_EXTENSIONS } from '@gltf-transform/extensions';
import { meshopt, prune, reorder } from '@gltf-transform/functions';
import { MeshoptEncoder as encoder } from 'meshoptimizer';

const [, path, method] = process.argv;
await encoder.ready;
const io = new NodeIO().registerExtensions(ALL_EXTENSIONS).registerDependencies({ 'meshopt.encoder': encoder });
const document = await io.read(path);
await document.transform(prune({ keepAttributes: true, keepExtras: true }), { meshopt, reorder }[method]({ encoder }));
// With no names, only the ids can tell what is what.
for (const item of [...document.getRoot().listNodes(), ...document.getRoot().listMaterials()]) item.setName('');
await io.write(path, document);
"""


@pytest.fixture(scope="session")
def showroom(tmp_path_factory):
    """The path of its export."""
    try:
        blender = debian_blender("sid")
    except SetupError as error:
        pytest.skip(f"DEBIAN'S BLENDER AND GODOT COULD NOT BE INSTALLED: {error}")
    folder = tmp_path_factory.mktemp("showroom")
    (folder / "fitting.ies").write_text(ies_text(lambda c, gamma: lopsided(c, gamma) / 2))
    options = ["-b", "--python-exit-code", "1", "-P", Path(__file__).with_name("showroom.py"), "--", folder]
    environment = profile_environment(blender)
    result = subprocess.run([*blender.command, *options], env=environment, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return folder / "showroom.glb"


@pytest.fixture(scope="session")
def own_picture(tmp_path_factory):
    """Footcandle's own scene-linear render of a file, from the bakes that it has."""

    def render(path):
        output = tmp_path_factory.mktemp("picture") / "own.exr"
        assert main(["render", str(path), "-o", str(output), "--quality", "balanced", "--set", "indirect=baked"]) == 0
        return read_exr(output)

    return render


@pytest.fixture(scope="session")
def reference(showroom, own_picture):
    return own_picture(showroom)


@pytest.fixture(scope="session")
def variant(tmp_path_factory):
    """Copies an export. `edit` changes its sidecar, and `transform` is glTF-Transform's meshopt or reorder."""

    def copy(source, edit=None, transform=None):
        path = shutil.copytree(source.parent, tmp_path_factory.mktemp("variant") / "export") / source.name
        if edit:
            sidecar_path = path.with_suffix(".footcandle.json")
            edit(sidecar := json.loads(sidecar_path.read_text()))
            sidecar_path.write_text(json.dumps(sidecar))
        if transform:
            run_javascript(TRANSFORM, path, transform)
        return path

    return copy
