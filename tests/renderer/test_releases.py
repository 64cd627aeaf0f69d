import json

import numpy as np
import pytest

import footcandle as fc
from devtools.environment import MANIFEST
from devtools.system import CHECKOUT
from support.releases import RELEASES, SAME_PERCENT, WITH_STATES
from yardstick.measure import error_percent


def test_this_release_has_fixtures():
    assert MANIFEST["version"] in [release.name for release in RELEASES], "Run scripts/write_fixtures.py"


def test_the_npm_package_has_the_extensions_version():
    assert json.loads((CHECKOUT / "readers/three/package.json").read_text("utf-8"))["version"] == MANIFEST["version"]


@pytest.mark.parametrize("release", WITH_STATES, ids=lambda path: path.name)
def test_a_releases_compressed_states_render_the_same(release):
    stage = fc.load(release / "states.glb")
    with np.load(release / "states-pictures.npz") as pictures:
        assert set(stage.states) == set(pictures)
        for state, picture in pictures.items():
            stage.set_state(state)
            assert error_percent(stage.render(), picture, columns=12) < SAME_PERCENT, state
    assert stage.messages == []


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_releases_export_opens_whole_and_renders_the_same(release):
    stage = fc.load(release / "scene.glb")
    assert (stage.messages, stage.settings.ev100, stage.settings.target) == ([], pytest.approx(9.5), "godot")
    single = "grids", "reflections", "lightmaps", "profiles", "worlds", "decals", "fog_volumes", "meters", "cameras"
    counts = dict.fromkeys(single, 1) | {"lights": 3, "instances": 4}
    assert {table: len(getattr(stage.scene, table)) for table in counts} == counts
    assert error_percent(stage.render(), np.load(release / "picture.npy"), columns=12) < SAME_PERCENT
