"""The light mixer, the scene check and the preferences."""

import argparse
import json
import os
from pathlib import Path

import bpy
import numpy as np
import pytest

from bl_ext.user_default.footcandle.addon.cli import check as command
from bl_ext.user_default.footcandle.addon.engine import engine
from bl_ext.user_default.footcandle.addon.properties import stand_ins
from bl_ext.user_default.footcandle.addon.ui.sidebar.mixer import is_listed
from bl_ext.user_default.footcandle.renderer.formats.cache import cache_folder
from support.stage import PACKAGE, assign, feed, image, matt, node, principled

ops = bpy.ops.footcandle


def select(*objects):
    for obj in bpy.data.objects:
        obj.select_set(obj in objects)


def test_a_dimmer_scales_its_group_and_comes_back_from_zero(stage):
    first, second, other = (stage.lamp("POINT", energy=watts) for watts in (10, 40, 7))
    select(first, second)
    ops.light_group(action="ADD", group="Desk")
    group = stage.scene.footcandle_groups["Desk"]
    group.title, group.dimmer = "Reading", 0.5
    assert [obj.data.energy for obj in (first, second, other)] == [5, 20, 7]
    first.data.energy = 6
    group.dimmer = 0
    group.dimmer = 1
    assert [first.data.energy, second.data.energy] == [12, 40]
    group.dimmer = 0
    ops.light_group(action="REMOVE", group="Reading")
    assert (first.data.energy, first.data.footcandle.group) == (12, "")


def test_lamps_are_muted_filtered_and_edited_together(stage):
    bulb, spot, keyed = stage.lamp("POINT", energy=10), stage.lamp("SPOT", energy=20), stage.lamp("AREA", energy=5)
    keyed.data.keyframe_insert("energy")
    select(bulb, spot, keyed)
    ops.edit_lamps(stops=1, set_kelvin=True, kelvin=2700, set_bake_mode=True, bake_mode="baked")
    assert [obj.data.energy for obj in (bulb, spot, keyed)] == [20, 40, 5]
    assert (spot.data.footcandle.kelvin, spot.data.footcandle.bake_mode) == (2700, "baked")
    ops.mute_lamps(lamp="Spot")
    assert (spot.hide_render, spot.hide_viewport) == (True, True)
    for text, kind, names in (("", "ON", ["Area", "Point"]), ("po", "ALL", ["Point", "Spot"]), ("", "AREA", ["Area"])):
        assert [obj.name for obj in bpy.data.objects if is_listed(obj, text, kind)] == names


def test_the_check_finds_each_fault_and_fixes_it(stage, capsys):
    stage.shape("plane", matt(), size=1200)
    stage.lamp("SUN", energy=300)
    stage.lamp("POINT", energy=10)
    assign(stage.scene.footcandle, shadow_budget="mobile", indirect="off")
    negative = stage.lamp("AREA", energy=-1)
    lost = assign(bpy.data.images.new("Lost", 1, 1), source="FILE", filepath=str(stage.folder / "lost.png"))
    stage.lamp("SPOT", use_shadow=False).data.footcandle.cookie = lost
    command.add_check_arguments(parser := argparse.ArgumentParser())

    def run(*arguments):
        code = command.print_check(parser.parse_args(["--json", *arguments], argparse.Namespace(file="x.blend")))
        return code, [finding["kind"] for finding in json.loads(capsys.readouterr().out.splitlines()[-1])["findings"]]

    assert run() == (3, ["file", "export", "scale", "shadow", "exposure"])
    for finding, fix in ((4, 0), (3, 1), (2, 0)):
        ops.fix(finding=finding, fix=fix)
    bpy.data.batch_remove([lost, negative])
    assert run() == (0, [])


@pytest.mark.parametrize("with_image", [False, True])
def test_a_copy_that_0_1_0_baked_is_used_only_while_it_is_known_to_be_current(stage, with_image):
    material, copy = principled(), principled(name="Copy")
    source = node(material, "TexImage", image=image(np.ones((2, 2, 4)))) if with_image else node(material, "TexNoise")
    feed(material.node_tree.nodes["Principled BSDF"], {"Base Color": (gamma := node(material, "Gamma", {0: source}))})
    floor, entry = stage.shape("plane", material), stand_ins.stand_ins_of(stage.scene).add()
    assign(entry, name=material.name, stand_in=copy, source=stand_ins.nodes_digest(material))
    assert stand_ins.stand_in_for(stage.scene, material, floor) == (material.name, None if with_image else copy)
    feed(gamma, {"Gamma": 2})
    assert stand_ins.stand_in_for(stage.scene, material, floor)[1] is None
    ops.remove_stand_in(material=material.name)
    assert "Copy" not in bpy.data.materials


def test_the_cache_and_logs_are_in_the_extensions_own_folder(stage, monkeypatch):
    own = bpy.utils.extension_path_user(PACKAGE)
    monkeypatch.delenv("FOOTCANDLE_CACHE")
    assert str(cache_folder().parent) == own
    monkeypatch.setattr(engine, "film_matrix", None)
    stage.size(4, 4)
    with pytest.raises(RuntimeError, match=r"internal error \(TypeError.*\.log") as caught:
        stage.render()
    log = Path(str(caught.value).splitlines()[0].rpartition(" with ")[2].strip())
    assert (str(log.parents[1]), "film_matrix" in log.read_text()) == (own, True)
    log.unlink()


def test_preferences_limit_and_clear_the_cache(tmp_path):
    preferences, inherited = bpy.context.preferences.addons[PACKAGE].preferences, os.environ["FOOTCANDLE_CACHE"]
    for age, name in enumerate(("new.bake", "old.bake", "other.txt")):
        (tmp_path / name).write_bytes(np.zeros(700_000, np.uint8))
        os.utime(tmp_path / name, (1000 - age, 1000 - age))
    try:
        assign(preferences, cache_folder=str(tmp_path), cache_limit_mb=1)
        assert sorted(path.name for path in tmp_path.iterdir()) == ["new.bake", "other.txt"]
        ops.clear_cache()
        assert [path.name for path in tmp_path.iterdir()] == ["other.txt"]
    finally:
        assign(preferences, cache_limit_mb=1024, cache_folder="")
    assert os.environ["FOOTCANDLE_CACHE"] == inherited
