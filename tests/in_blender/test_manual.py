"""The manual's Python for Blender, today and in each release, as it stands but for its sizes."""

import json
import math

import bpy
import pytest

from bl_ext.user_default.footcandle.addon.properties.stand_ins import stand_ins_of
from bl_ext.user_default.footcandle.renderer.formats.render_setup import load_scene
from devtools.manual import manual_examples
from support.releases import former_examples, versions_of
from support.stage import assign, feed, image, matt, node

PAGES = {("today", page): blocks for page, blocks in manual_examples()["python"].items()} | former_examples("python")
EXAMPLES = {
    key: code for key, blocks in PAGES.items() if key[1] != "tutorial" and "bpy." in (code := "\n".join(blocks))
}
TUTORIALS = versions_of("tutorial", "python")


def lumens():
    lamps = [assign(lamp.footcandle, unit="LUMENS") for lamp in bpy.data.lights]
    return sorted(round(lamp.intensity) for lamp in lamps)


# What each page says that its examples do.
PROMISES = {
    "lights": lambda: lumens() == [800, 10 * 683 / 2],
    "measuring": lambda: json.loads(bpy.context.object.footcandle.reading)["mean_lux"] > 100,
    "decals": lambda: (
        bpy.context.object.footcandle.decal.enabled and math.dist(bpy.context.object.location, (0, 1, 1.5)) < 0.01
    ),
    "states": lambda: (len(bpy.context.scene.footcandle_states), bpy.data.lights["Light"].energy) == (2, 10),
    "materials": lambda: len(stand_ins_of(bpy.context.scene)) == 1,
}


@pytest.mark.parametrize(("release", "page"), sorted(EXAMPLES.keys() | {("today", page) for page in PROMISES}))
def test_examples_do_what_the_page_says(stage, monkeypatch, release, page):
    monkeypatch.chdir(stage.folder)
    assign(stage.scene.footcandle, quality="fast", indirect="off")
    marble = assign(matt(), name="Marble")
    feed(marble.node_tree.nodes["Principled BSDF"], {"Base Color": node(marble, "TexNoise")})
    stage.shape("plane", marble, (0, 1, 1.5), rotation=(math.pi / 2, 0, 0))
    stage.lamp("POINT", (0, 0, 2), energy=10, name="Light")
    image([[[1, 0, 0, 1]]], "Poster")
    stage.export("set.glb")
    exec(EXAMPLES[release, page].replace("2048", "16"), {"bpy": bpy})
    assert page not in PROMISES or PROMISES[page]()


# One Blender is enough for a former tutorial.
@pytest.mark.parametrize("release", TUTORIALS if bpy.app.version < (5, 0) else ["today"])
def test_the_tutorial_ends_in_a_baked_export(tmp_path, monkeypatch, release):
    monkeypatch.chdir(tmp_path)
    bpy.ops.wm.read_homefile(use_factory_startup=True)
    assign(bpy.context.scene.footcandle, quality="fast", bake_quality="fast", lightmap_size_px=64)
    names = {}
    for code in TUTORIALS[release]:
        exec(code.replace("256", "64"), names)
    assert 200 < json.loads(names["desk"].footcandle.reading)["mean_lux"] < 500
    (scene, sidecar, messages, *_), _ = load_scene(tmp_path / "room.glb")
    # They would have been dropped if the lamps as read differed from those that they were baked under.
    assert scene.volumes and all(volume.grid for volume in scene.volumes.values())
    assert (messages, len(scene.lightmaps), len(scene.instances)) == ([], 1, 3)
    assert (sidecar.settings.target, sidecar.baked_on_request, sidecar.settings.ev100 > 11) == ("threejs", True, True)
