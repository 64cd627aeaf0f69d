"""Lighting states and layers in Blender: switching, baking, staleness, export and import."""

import bpy
import numpy as np
import pytest

from bl_ext.user_default.footcandle.addon.bakes.baking import Baking
from bl_ext.user_default.footcandle.addon.bakes.store import stored_bakes, stored_stamp
from bl_ext.user_default.footcandle.addon.capture.sync import SceneSync
from bl_ext.user_default.footcandle.addon.export.scene import Request, export_scene
from bl_ext.user_default.footcandle.addon.ui.bakes.panels import bake_states
from bl_ext.user_default.footcandle.renderer.formats.render_setup import load_scene
from bl_ext.user_default.footcandle.renderer.formats.sidecar import read_sidecar
from support.series import in_one_series
from support.stage import assign, error, feed, matt, node, principled

ops = bpy.ops.footcandle


def select(*objects):
    for obj in bpy.data.objects:
        obj.select_set(obj in objects)


def switch(name):
    ops.lighting_state(state=name)


def strength():
    return bpy.context.scene.world.node_tree.nodes["Background"].inputs["Strength"]


def statuses():
    bpy.context.view_layer.update()
    return {status.value for status in bake_states(bpy.context).values()}


@pytest.fixture
def yard(stage):
    """Day has a sun, and its bar is dimmed to nothing. Night has the bar, and a lamp that is muted by day."""
    stage.size(48, 36)
    stage.shape("plane", matt((0.6, 0.6, 0.6)), size=6)
    stage.shape("cube", matt((0.8, 0.2, 0.2)), (0, 1.5, 1)).scale = 2, 0.1, 1
    stage.shape("cube", matt(), (-1.2, 0, 0.4), size=0.8).footcandle.baked_light = "vertex"
    sign = principled({"Emission Strength": 3})
    feed(sign.node_tree.nodes["Principled BSDF"], {"Emission Color": node(sign, "TexChecker")})
    stage.shape("cube", sign, (1.5, 0.5, 0.5), size=0.6)
    stage.world((0.5, 0.7, 1), 0.5)
    sun, porch = stage.lamp("SUN", (2, -3, 5), (0, 0, 0), energy=2), stage.lamp("SPOT", (-2, -1, 3), energy=60)
    bar = stage.lamp("POINT", (0, 0.5, 1.5))
    assign(bar.data.footcandle, unit="LUMENS", intensity=30000, kelvin=2700, bake_mode="baked")
    assign(stage.scene.footcandle, indirect="auto", quality="fast", bake_quality="fast", baked_light="lightmap")
    stage.scene.footcandle.lightmap_size_px = 64
    select(bar)
    ops.light_group(action="ADD", group="Bar")
    stage.scene.footcandle_groups["Bar"].is_layer = True
    ops.lighting_state(action="ADD", state="Night")
    ops.lighting_state(action="ADD")
    stage.scene.footcandle_groups["Bar"].dimmer, porch.hide_render = 0, True
    switch("Night")
    sun.data.energy, strength().default_value, stage.scene.footcandle.ev100 = 0, 0.02, 7
    return stage


def test_a_state_holds_its_lamps_groups_world_and_exposure(yard):
    def look():
        scene, lamps = bpy.context.scene, bpy.data.lights
        return (
            (lamps["Sun"].energy, round(lamps["Point"].footcandle.intensity), lamps["Point"].footcandle.color_mode),
            (bpy.data.objects["Spot"].hide_render, scene.footcandle_groups["Bar"].dimmer),
            (round(strength().default_value, 2), round(scene.footcandle.ev100, 2)),
        )

    night, day = ((0, 30000, "KELVIN"), (False, 1), (0.02, 7)), ((2, 0, "KELVIN"), (True, 0), (0.5, 9.15))
    assert look() == night
    bpy.ops.ed.undo_push()
    bpy.ops.ed.undo_push()
    switch("Day")
    bpy.ops.ed.undo_push()
    assert look() == day
    bpy.ops.ed.undo()
    assert look() == night
    yard.scene.footcandle_states["Day"].title = "Noon"
    twin = yard.add(bpy.data.lights["Sun"].copy())
    bpy.ops.wm.save_as_mainfile(filepath=str(yard.folder / "yard.blend"))
    name = twin.name
    bpy.ops.wm.open_mainfile(filepath=str(yard.folder / "yard.blend"))
    switch("Noon")
    assert (look(), bpy.data.objects[name].data.energy) == (day, 2)
    with pytest.raises(RuntimeError, match=r"no lighting state named 'Day'\. Use one of 'Night', 'Noon'"):
        switch("Day")
    ops.lighting_state(action="REMOVE", state="Noon")
    ops.lighting_state(action="REMOVE", state="Night")
    assert (look(), len(yard.scene.footcandle_states)) == (night, 0)


def test_a_tint_filters_a_group_and_comes_off_again(yard):
    lamp, group = bpy.data.lights["Point"], yard.scene.footcandle_groups["Bar"]
    color, watts = lamp.color[:], lamp.energy
    group.tint = 1, 0.5, 0
    bpy.context.view_layer.update()
    assert (lamp.color[:], lamp.energy) == ((color[0], color[1] / 2, 0), watts)
    group.tint = 1, 1, 1
    assert (lamp.color[:], lamp.energy, lamp.footcandle.color_mode) == (color, watts, "KELVIN")


@in_one_series
def test_all_states_are_baked_exported_and_imported(yard):
    scene, group = yard.scene, yard.scene.footcandle_groups["Bar"]
    ops.bake()
    stamps = [stored_stamp(scene, state.uid) for state in scene.footcandle_states]
    assert len({*stamps, None}) == 3
    assert list(stored_bakes(scene).bakes.layers) == [group.uid]
    assert (bpy.data.objects["Spot"].hide_render, bpy.data.lights["Sun"].energy) == (False, 0)
    switch("Day")
    assert statuses() == {"baked"}
    day = yard.render()
    yard.export()
    switch("Night")
    night = yard.render()
    assign(group, dimmer=0.3, tint=(0.2, 1, 1))
    assert statuses() == {"baked"}
    dimmed = yard.render()
    ops.bake()
    assert stamps == [stored_stamp(scene, state.uid) for state in scene.footcandle_states]
    assert min(error(day, night), error(dimmed, night)) > 20

    # The file was written by day, when the spot was muted and the bar was off.
    sidecar = read_sidecar(yard.folder / "scene.glb")
    assert (list(sidecar.states), sidecar.active_state) == (["Night", "Day"], "Day")
    assert error(yard.rendered_export(), day) < 2
    assert error(yard.rendered_export("--state", "Night"), night) < 2
    assert error(yard.rendered_export("--state", "Night", "--group", "Bar=0.3,0.2,1,1"), dimmed) < 2

    # The layer gives what a bake of the dimmed lamps gives.
    group.is_layer = False
    ops.lighting_state(action="REMOVE", state="Day")
    ops.bake()
    assert error(dimmed, yard.render()) < 6

    bpy.ops.wm.read_homefile(use_empty=True)
    ops.import_scene(filepath=str(yard.folder / "scene.glb"))
    scene, group = bpy.context.scene, bpy.context.scene.footcandle_groups["Bar"]
    assert (scene.footcandle_states.keys(), group.is_layer, group.dimmer) == (["Night", "Day"], True, 0)
    assert [bpy.data.lights[name].energy for name in ("Sun", "Spot")] == pytest.approx([2, 0])
    yard.size(48, 36)
    assert error(yard.render(), day) < 2
    switch("Night")
    assert Baking(scene, *SceneSync().read_outside_a_render(bpy.context)).lacking == []
    assert error(yard.render(), night) < 2
    surfaces = stored_bakes(scene).bakes.surfaces
    assert surfaces.mask_channels and surfaces.pages[0].direction is not None
    assert list(stored_bakes(scene).bakes.layers) == [group.uid]
    assert [bpy.data.lights[name].energy for name in ("Sun", "Spot")] == pytest.approx([0, 60])
    assert (bpy.data.lights["Point"].footcandle.intensity, scene.footcandle.ev100) == pytest.approx(
        (30000, 7), rel=1e-4
    )
    assert np.isclose(strength().default_value, 0.02)
    assign(group, dimmer=0.3, tint=(0.2, 1, 1))
    assert error(yard.render(), dimmed) < 2


@in_one_series
def test_a_layer_whose_lamps_are_not_exported_joins_the_base(yard):
    assign(yard.scene.footcandle, target="threejs")
    export_scene(bpy.context, path := yard.folder / "part.glb", Request({"Plane", "Spot", "Sun", "Camera"}))
    night, loaded = read_sidecar(path).states["Night"], load_scene(path, ["state=Night"])[0]
    assert (night.groups, sorted(night.lamps), loaded.messages) == ({}, ["Spot", "Sun"], [])
    # The bar's 30,000 lumens hang 1.5 m above the floor, which gives it over 1,000 lux.
    assert max(page.pixels.max() for page in loaded.scene.lightmaps.values()) > 1000 / 683 / np.pi


def test_an_edit_of_a_lamp_is_baked_again_in_its_own_state_alone(yard):
    scene = yard.scene
    assign(scene.footcandle, baked_light="none")
    ops.bake()
    before = [stored_stamp(scene, state.uid) for state in scene.footcandle_states]
    bpy.data.lights["Spot"].energy = 20
    assert statuses() == {"may be stale"}
    ops.bake()
    after = [stored_stamp(scene, state.uid) for state in scene.footcandle_states]
    assert [old == new for old, new in zip(before, after, strict=True)] == [False, True]
    ops.clear_bakes()
    assert not bpy.data.texts
