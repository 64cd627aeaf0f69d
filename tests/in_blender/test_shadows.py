import json
import os
import subprocess

import bpy
import numpy as np
import pytest

from bl_ext.user_default.footcandle.addon.client import client as client_module
from bl_ext.user_default.footcandle.addon.engine.engine import client, last_frame
from bl_ext.user_default.footcandle.addon.ui.shadows import budget
from bl_ext.user_default.footcandle.addon.ui.shadows.budget import current_slots
from support.stage import assign, error, matt, read_pixels


def link(lamp, role, obj, state):
    collection = bpy.data.collections.new("Links")
    collection.objects.link(obj)
    collection.collection_objects[0].light_linking.link_state = state
    setattr(lamp.light_linking, role, collection)


@pytest.mark.parametrize("state", ["INCLUDE", "EXCLUDE"])
@pytest.mark.parametrize("role", ["receiver_collection", "blocker_collection"])
def test_linking_matches_cycles(stage, role, state):
    stage.still_life()
    cubes = [stage.shape("cube", matt(), (x, 0, 0.5), size=1) for x in (-1, 1)]
    link(stage.lamp("POINT", (0, -2, 2), energy=200, color=(1, 0.2, 0.1)), role, cubes[0], state)
    stage.assert_like_cycles()


def test_shadow_settings_and_wind_survive_export(stage):
    stage.still_life()
    plain = stage.render()
    assign(
        bpy.data.lights["Sun"].footcandle,
        sun_layout="cascades",
        cascade_count=2,
        shadow_strength=0.6,
        shadow_filter="pcf",
    )
    assign(stage.shape("cone", matt(), (-1, 0, 0.2)).footcandle, wind_sway=0.8, cast_distance_m=50)
    stage.shape("cube", matt(), (-1.5, 1, 0.2), size=1).footcandle.receives_shadows = False
    stage.scene.footcandle.wind_direction_deg = 30
    stage.scene.frame_set(17)
    ours = stage.render()
    assert error(stage.exported(), ours) < 0.5 < error(ours, plain)
    stage.scene.frame_set(30)
    assert error(stage.render(), ours) > 0.5


@pytest.fixture
def crowded(stage):
    stage.shape("plane", matt(), size=30)
    for i in range(6):
        stage.shape("cube", matt(), (2 * i - 5, 0, 0.3), size=0.6)
        stage.lamp("POINT", (2 * i - 5, -1, 1.5), energy=20 + i)
    stage.scene.footcandle.max_shadowed_lights = 2
    return stage


def test_panel_sidecar_and_command_line_report_the_same(crowded):
    bpy.data.objects["Point.002"].hide_viewport = True
    bpy.data.objects["Point.003"].hide_render = True
    crowded.add(bpy.data.cameras.new("Other"), (5, -3, 1), rotation_euler=(1.5, 0, 0))
    bpy.context.view_layer.update()
    panel = [(slot.id, slot.casts, slot.reason) for slot in current_slots(bpy.context)]
    assert error(crowded.exported(), crowded.render()) < 0.5
    command = [
        os.environ["FOOTCANDLE_TEST_PYTHON"],
        "-m",
        "footcandle.renderer.cli",
        "shadows",
        crowded.folder / "scene.glb",
        "--json",
    ]
    printed = json.loads(subprocess.check_output(command))["lights"]
    assert printed == json.loads((crowded.folder / "scene.footcandle.json").read_text())["shadow_slots"]
    assert panel == [(slot["id"], slot["casts"], slot["reason"]) for slot in printed]
    assert [casts for _, casts, _ in panel] == [True, True, False, False, False]


def test_many_lamps_are_ranked_in_steps_that_an_edit_starts_again(crowded, monkeypatch):
    for name in ("_MAX_RANKED_AT_ONCE", "_PAUSE_S", "_STEP_S"):
        monkeypatch.setattr(budget, name, -1)
    monkeypatch.setattr(budget._Report, "slots", [])
    bpy.context.view_layer.update()
    assert budget.slots_to_show(bpy.context) == []
    bpy.app.timers.unregister(budget._rank_in_a_pause)
    assert [budget._rank_in_a_pause() for _ in range(3)] == [0, 0, 0]
    bpy.data.objects.remove(bpy.data.objects["Point.005"])
    assert len(list(iter(budget._rank_in_a_pause, None))) == 5 + 2
    stepwise = budget.slots_to_show(bpy.context)
    budget._forget()
    assert (len(stepwise), stepwise) == (5, current_slots(bpy.context))


def test_a_click_in_the_list_selects_the_lamp(crowded):
    bpy.context.view_layer.update()
    slots = current_slots(bpy.context)
    bpy.context.window_manager.footcandle.budget_row = 4
    assert [obj.name for obj in bpy.context.selected_objects] == [bpy.context.object.name] == [slots[4].name]


def animate(stage, frames):
    assign(stage.scene, frame_start=1, frame_end=frames).footcandle.quality = "fast"
    assign(
        stage.scene.render, engine="FOOTCANDLE", filepath=str(stage.folder / "f")
    ).image_settings.file_format = "OPEN_EXR"
    stage.scene.render.image_settings.color_depth = "32"
    bpy.ops.render.render(animation=True)
    return [read_pixels(path) for path in sorted(stage.folder.glob("f*.exr"))]


def test_ranking_holds_between_anchor_frames_and_any_frame_stands_alone(crowded, monkeypatch):
    for frame, x in ((1, -5), (8, 5)):
        crowded.camera.location.x = x
        crowded.camera.keyframe_insert("location", frame=frame)
    module, scores = client_module, []
    encode = module.encode
    monkeypatch.setattr(module, "encode", lambda request: scores.append(request.command.scores) or encode(request))
    pictures = animate(crowded, 8)
    assert scores[0]
    assert scores == [scores[0]] * 8
    client.stop()
    crowded.scene.frame_set(5)
    assert np.array_equal(crowded.render(), pictures[4])
    assert crowded.scene.frame_current == 5


def test_update_once_keeps_the_first_frames_shadow(stage):
    stage.still_life()
    cube = assign(stage.shape("cube", matt(), size=1), visible_camera=False)
    for frame, x in ((1, -1), (3, 1)):
        cube.location = x, 0, 1
        cube.keyframe_insert("location", frame=frame)
    moving = animate(stage, 3)
    bpy.data.lights["Sun"].footcandle.shadow_update = "once"
    frozen = animate(stage, 3)
    assert error(frozen[2], moving[0]) < 0.2 < 2 < error(moving[2], moving[0])
    assert last_frame.stats.maps_redrawn == 0
