import json

import bpy
import numpy as np
import pytest

from bl_ext.user_default.footcandle.addon.bakes.baking import Baking
from bl_ext.user_default.footcandle.addon.bakes.store import stored_bakes
from bl_ext.user_default.footcandle.addon.capture.render_depsgraph import read_as_rendered
from bl_ext.user_default.footcandle.addon.capture.sync import SceneSync
from bl_ext.user_default.footcandle.renderer.formats.bakes.review import Status
from support.releases import RELEASES, SAME_PERCENT, WITH_STATES, our_properties
from support.stage import error


def open_whole(blend, properties):
    bpy.ops.wm.open_mainfile(filepath=str(blend))
    now = our_properties(bpy.data)
    for path, value in json.loads(properties.read_text("utf-8")).items():
        assert now[path] == (value if isinstance(value, str | int) else pytest.approx(value, rel=1e-4)), path


@pytest.mark.parametrize("release", WITH_STATES, ids=lambda path: path.name)
def test_a_releases_states_open_whole_and_render_the_same(stage, release):
    open_whole(release / "states.blend", release / "states-properties.json")
    with np.load(release / "states-pictures.npz") as pictures:
        for state, picture in pictures.items():
            bpy.ops.footcandle.lighting_state(state=state)
            assert error(stage.render(), picture) < SAME_PERCENT, state


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_releases_blend_opens_whole_and_renders_the_same(stage, release):
    open_whole(release / "scene.blend", release / "properties.json")
    bakes = stored_bakes(stage.scene).bakes
    assert bakes.in_words() == "1 grid, 1 probe, 1 lightmap, 1 vertex-lit object"
    assert error(stage.render(), np.load(release / "picture.npy")) < SAME_PERCENT


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.name)
def test_a_releases_bakes_are_still_current(release):
    bpy.ops.wm.open_mainfile(filepath=str(release / "scene.blend"))
    scene, settings = read_as_rendered(bpy.context, lambda found: SceneSync.read(SceneSync().capture(found.depsgraph)))
    review = Baking(bpy.context.scene, scene, settings).review
    assert review.keys(Status.CURRENT) == ["Volume", "Probe", "<surfaces>"]
