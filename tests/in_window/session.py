"""Drives a Blender window through a lighting session, and checks the screen.

Each `test_` function is a scenario, and goes on from where the one before it left off. The arguments are a folder for
files and the last scenario to run. tests/commands/test_viewport.py reports each as a test of its own.
"""

import json
import os
import random
import signal
import sys
import tempfile
import traceback
from pathlib import Path

import bpy
import numpy as np
from bpy_extras.view3d_utils import location_3d_to_region_2d
from mathutils import Euler, Vector

sys.path.append(str(Path(__file__).parents[1]))

from bl_ext.user_default.footcandle.addon.bakes.store import stored_bakes
from bl_ext.user_default.footcandle.addon.capture.sync import SceneSync
from bl_ext.user_default.footcandle.addon.client import client as clients
from bl_ext.user_default.footcandle.addon.engine import engine
from bl_ext.user_default.footcandle.addon.engine.viewport import session as viewport_session
from bl_ext.user_default.footcandle.addon.engine.viewport.pictures import Pictures
from bl_ext.user_default.footcandle.addon.engine.viewport.viewport import Viewport
from bl_ext.user_default.footcandle.renderer.protocol.commands import Render
from support.stage import PACKAGE, Stage, assign, feed, image, matt, node, principled
from yardstick.driving import (
    area,
    arguments,
    clear_view,
    drive,
    inside,
    region,
    resident_mb,
    screen,
    sessions,
    settle,
    turns,
    until,
    window,
)

FOLDER = Path(arguments()[0])
# What the renderer that draws was sent, and what it answered.
sent, shown = [], []


def record():
    encode, take = clients.encode, Pictures.take

    def sending(request):
        put = request.changes.put
        sent.extend(
            table for table in put.__struct_fields__ if isinstance(request.command, Render) for _ in getattr(put, table)
        )
        return encode(request)

    def taking(self, order, pixels, stats):
        shown[:] = [pixels.copy()]
        take(self, order, pixels, stats)

    clients.encode, Pictures.take = sending, taking


def thing(name):
    return bpy.data.objects[name]


def color_at(location, owner=None):
    """On the screen, where Blender's overlays would draw that point."""
    owner = owner or area()
    x, y = location_3d_to_region_2d(region(owner=owner), owner.spaces.active.region_3d, Vector(location))
    return screen(region(owner=owner))[-1 - int(y), int(x)].astype(int)


def is_red(location, owner=None):
    red, green, _ = color_at(location, owner)
    return red > 2 * green + 20


def renderers():
    children = (path.read_text().split() for path in Path("/proc/self/task").glob("*/children"))
    return [int(pid) for pids in children for pid in pids]


def assert_like_a_fresh_render():
    scene, settings = SceneSync.read(SceneSync().capture(bpy.context.evaluated_depsgraph_get()))
    camera, settings = sessions()[0].viewers[0].framing.camera_and_settings(settings)
    client = clients.Client()
    fresh = clients.wait_for(client.exchange(scene, settings, Render(camera), print)).pixels
    client.stop()
    assert np.allclose(shown[0], fresh, rtol=1e-4, atol=1e-6), np.abs(shown[0] - fresh).max()


def start():
    stage = Stage(FOLDER)
    yield from turns()
    with inside():
        floor = principled(name="Floor")
        texture = node(floor, "TexImage", image=image(np.full((4, 4, 4), (0.7, 0.7, 0.7, 1))))
        feed(floor.node_tree.nodes["Principled BSDF"], {0: texture})
        stage.shape("plane", floor, size=8)
        stage.shape("cube", matt((0.9, 0.01, 0.01)), (1, 0, 0.5), size=1)
    stage.lamp("POINT", (0, -2, 3), energy=200)
    stage.lamp("SUN", (0, -2, 3), (0, 0, 0), energy=0.3, angle=0)
    stage.world((0.05, 0.05, 0.05))
    stage.scene.footcandle.quality, stage.scene.view_settings.view_transform = "fast", "Standard"
    stage.scene.render.filepath = str(FOLDER / "frame")
    # A window cannot be as small as a quick test wants its viewport.
    for direction in ("VERTICAL", "HORIZONTAL"):
        with inside():
            bpy.ops.screen.area_split(direction=direction, factor=0.5)
        yield from turns()
        area().type = "INFO"
    yield from clear_view()
    record()
    with inside():
        bpy.ops.footcandle.preview()


def test_every_kind_of_view_lines_up():
    view = area().spaces.active.region_3d
    assign(view, view_rotation=Euler((0.3, 0, 0.5)).to_quaternion(), view_distance=7, view_location=(0, 0, 0))
    assign(bpy.context.scene.camera.data, shift_x=0.1, shift_y=0.05)
    for kind in ("PERSP", "ORTHO", "CAMERA"):
        view.view_perspective, view.view_camera_offset, view.view_camera_zoom = kind, (0.05, -0.03), 20
        yield from settle()
        assert all(is_red((1 + x, y, 1)) for x in (-0.4, 0.4) for y in (-0.4, 0.4)), kind
        assert not any(is_red(place) for place in ((1.7, 0.5, 1), (1, 0.8, 1), (0.2, 0.5, 1))), kind
    assert not bpy.app.timers.is_registered(viewport_session._tick)


def test_a_quick_picture_shows_in_the_redraw_of_its_edit():
    yield from settle()
    live, draw, up_to_date = sessions()[0], Viewport.draw, []

    def drawing(self, context, depsgraph):
        state = draw(self, context, depsgraph)
        up_to_date.append(live.viewers[0].shows(live.revision) and live.viewers[0].pixels is None)
        return state

    usual_s, revision = viewport_session.MAX_WAIT_S, live.revision
    # However slow this machine is, the picture then counts as quick.
    Viewport.draw, viewport_session.MAX_WAIT_S, live.viewers[0].quick = drawing, 100, True
    try:
        thing("Point").data.energy *= 2
        yield from until(lambda: live.revision > revision)
    finally:
        Viewport.draw, viewport_session.MAX_WAIT_S = draw, usual_s
    assert set(up_to_date) == {True}
    thing("Point").data.energy /= 2
    yield from settle()


def test_only_changes_travel():
    def after(change):
        sent.clear()
        change()
        yield from settle()
        return sorted(sent)

    before = color_at((-1, -1, 0))
    assert (yield from after(lambda: assign(thing("Point").data, energy=400))) == ["lights"]
    assert (color_at((-1, -1, 0)) > before + 20).all()
    assert (yield from after(lambda: assign(thing("Cube"), location=(-1, 0, 0.5)))) == ["instances"]
    assert is_red((-1, 0, 1))
    assert not is_red((1, 0, 1))
    assert (yield from after(lambda: assign(thing("Cube").data.vertices[0].co, z=-0.4))) == ["instances", "meshes"]
    assert (yield from after(lambda: thing("Cube").select_set(False))) == []
    assert (yield from after(lambda: assign(bpy.context.scene.view_settings, exposure=-0.5))) == []

    def paint():
        bpy.data.images["Image"].pixels = [0.1, 0.7, 0.1, 1] * 16
        bpy.data.images["Image"].update_tag()

    assert (yield from after(paint)) == ["images"]
    assert color_at((1, -1, 0))[1] > 2 * color_at((1, -1, 0))[0]


def test_a_material_that_a_script_assigns_is_drawn_unasked():
    cube, red, grey = thing("Cube"), thing("Cube").active_material, matt((0.5, 0.5, 0.5))
    yield from settle()
    for change, wanted in (
        (lambda: cube.data.materials.__setitem__(0, grey), False),
        (lambda: assign(cube, active_material=red), True),
        (cube.data.materials.clear, False),
        (lambda: cube.data.materials.append(red), True),
    ):
        change()
        yield from settle()
        assert is_red((-1, 0, 1)) == wanted


def test_solo_local_view_and_a_second_viewport():
    before = color_at((1, -1, 0))[1]
    bpy.ops.footcandle.solo_lamps(lamp="Sun")
    yield from settle()
    assert 0 < color_at((1, -1, 0))[1] < before / 2
    bpy.ops.footcandle.solo_lamps(lamp="Sun")
    with inside():
        bpy.ops.screen.region_quadview()
    yield from settle()
    assert (len(sessions()), len(sessions()[0].viewers), len(renderers())) == (1, 4, 1)
    assert is_red((-1, 0, 1))
    with inside():
        bpy.ops.screen.region_quadview()
    yield from turns()
    for obj in bpy.data.objects:
        obj.select_set(obj.name != "Cube")
    for cube_shows in (False, True):
        with inside():
            bpy.ops.view3d.localview(frame_selected=False)
        yield from settle()
        assert is_red((-1, 0, 1)) == cube_shows


def test_every_view_shows_something_else():
    seen = set()
    views = ["illuminance", "luminance", "direct", "light_count", "lit"]
    for view in views:
        bpy.context.scene.footcandle.view = view
        yield from settle()
        seen.add(screen().tobytes())
        assert screen().std() > 10, view
    assert len(seen) == len(views)


def mixed_edits(count, rng):
    scene, extras = bpy.context.scene, []
    red = thing("Cube").data.materials[0].node_tree.nodes["Principled BSDF"]

    def place():
        return rng.uniform(-2, 2), rng.uniform(-2, 2), rng.uniform(0.5, 3)

    def add():
        data = rng.choice([thing("Cube").data, thing("Point").data])
        extras.append(assign(bpy.data.objects.new("Extra", data), location=place()))
        scene.collection.objects.link(extras[-1])
        if len(extras) > 3:
            bpy.data.objects.remove(extras.pop(0))

    def subdivide():
        modifiers = thing("Cube").modifiers
        modifiers.clear() if modifiers else modifiers.new("Bevel", "BEVEL")

    edits = [
        *(add, subdivide),
        lambda: assign(thing("Point").data, energy=rng.choice([0, 100, 200]), color=(1, rng.random(), 1)),
        lambda: assign(thing("Point"), location=place()),
        lambda: assign(thing("Cube"), location=place()),
        lambda: assign(thing("Cube"), visible_shadow=rng.random() < 0.7),
        lambda: assign(rng.choice(thing("Cube").data.vertices).co, z=rng.uniform(-0.6, 0.6)),
        lambda: feed(red, {"Roughness": rng.random(), "Metallic": rng.random()}),
        lambda: bpy.ops.footcandle.mute_lamps(lamp="Sun"),
        lambda: extras and rng.choice(extras).hide_set(rng.random() < 0.5),
        lambda: extras and assign(rng.choice(extras), name=f"Extra {rng.random()}"),
        lambda: feed(scene.world.node_tree.nodes["Background"], {"Strength": rng.random()}),
    ]
    for _ in range(count):
        rng.choice(edits)()
        if rng.random() < 0.1:
            yield
    assign(thing("Sun"), hide_render=False, hide_viewport=False)
    yield from settle()


def test_a_thousand_edits_leave_no_trace():
    rng, pids = random.Random(1), [os.getpid(), *renderers()]
    sizes_mb = []
    for _ in range(10):
        yield from mixed_edits(100, rng)
        sizes_mb.append([round(resident_mb(pid), 1) for pid in pids])
    print("Megabytes of Blender and the renderer:", sizes_mb)
    # A leak shows in every round, where a new mix of lamps compiles its shaders once.
    assert (np.median(np.diff(sizes_mb, axis=0), axis=0) < 1).all()
    assert_like_a_fresh_render()


def test_indirect_light_fades_in():
    session, levels = sessions()[0], []
    bpy.context.scene.footcandle.indirect = "auto"
    yield from turns()
    while session.busy:
        levels.append(shown[0][..., :3].mean())
        yield
    steps = np.abs(np.diff([*levels, shown[0][..., :3].mean()]))
    assert 0 < steps.max() < 0.6 * steps.sum()
    assert_like_a_fresh_render()
    bpy.context.scene.footcandle.indirect = "baked"


def test_lightmaps_show_while_they_are_baked():
    group, indirect, seen = bpy.context.scene.footcandle, sessions()[0].indirect, set()
    # Earlier edits hid some in the viewport alone. They would be baked, on pages that it has no use for.
    for obj in bpy.context.scene.objects:
        obj.hide_set(False)
    assign(group, baked_light="lightmap", bake_quality="fast", lightmap_size_px=64)
    yield from settle()
    with inside():
        bpy.ops.footcandle.bake("INVOKE_DEFAULT")
    while group.bakes is None:
        seen |= {float(page.pixels.sum()) for page in indirect.lit().lightmaps.values()}
        yield
    assert seen and min(seen) > 0
    sums = sorted(page.pixels.sum() for page in stored_bakes(bpy.context.scene).bakes.surfaces.pages)
    yield from until(lambda: sorted(page.pixels.sum() for page in indirect.lit().lightmaps.values()) == sums, 60)
    with inside():
        bpy.ops.footcandle.clear_bakes()
    assign(group, baked_light="none", bake_quality="high")
    yield from until(lambda: not indirect.lit().lightmaps)
    yield from settle()


def test_undo_playback_and_f12():
    for obj in [obj for obj in bpy.data.objects if obj.name.startswith("Extra")]:
        bpy.data.objects.remove(obj)
    thing("Point").location, thing("Point").data.energy, thing("Point").data.color = (0, -2, 3), 300, (1, 1, 1)
    thing("Cube").data.materials[0] = matt((0.9, 0.01, 0.01))
    for vertex in thing("Cube").data.vertices:
        vertex.co.z = 0.5 if vertex.index % 2 else -0.5
    for x in (-1, 1):
        thing("Cube").location = x, 0, 0.5
        with inside():
            bpy.ops.ed.undo_push()
    for step, x in ((bpy.ops.ed.undo, -1), (bpy.ops.ed.redo, 1)):
        with inside():
            step()
        yield from settle()
        assert is_red((x, 0, 1))
        assert not is_red((-x, 0, 1))
    for frame, x in ((1, 1), (3, -1)):
        assign(thing("Cube"), location=(x, 0, 0.5)).keyframe_insert("location", frame=frame)
    with inside():
        bpy.ops.screen.animation_play()
    yield from until(lambda: bpy.context.scene.frame_current > 3 and is_red((-1, 0, 1)))
    bpy.context.preferences.view.render_display_type = "NONE"
    with inside():
        bpy.ops.screen.animation_cancel(restore_frame=False)
        bpy.ops.render.render("INVOKE_DEFAULT", write_still=True)
    thing("Point").data.energy = 250
    yield from until(lambda: (FOLDER / "frame.png").exists() and not bpy.app.is_job_running("RENDER"))
    engine.client.stop()
    yield from settle()
    assert is_red((-1, 0, 1))


def test_nothing_outlives_its_use():
    os.kill(sessions()[0].client.start().popen.pid, signal.SIGKILL)
    thing("Cube").animation_data_clear()
    thing("Cube").location.x = 1
    yield from settle()
    assert is_red((1, 0, 1))
    bpy.ops.wm.save_as_mainfile(filepath=str(FOLDER / "scene.blend"))
    bpy.context.scene.render.engine = "BLENDER_WORKBENCH"
    yield from until(lambda: not renderers(), 20)
    bpy.ops.wm.open_mainfile(filepath=str(FOLDER / "scene.blend"), load_ui=False)
    yield from turns()
    area().spaces.active.shading.type = "RENDERED"
    yield from settle()
    assert is_red((1, 0, 1))
    area().spaces.active.shading.type = "SOLID"
    yield from until(lambda: not renderers(), 20)


def test_escape_cancels_a_bake():
    with inside():
        assert bpy.ops.footcandle.bake("INVOKE_DEFAULT") == {"RUNNING_MODAL"}
    assert renderers()
    window().event_simulate("ESC", "PRESS")
    yield from until(lambda: not renderers(), 20)
    assert bpy.context.scene.footcandle.bakes is None


def test_disabling_leaves_nothing():
    area().spaces.active.shading.type = "RENDERED"
    yield from until(renderers)
    with inside():
        bpy.ops.preferences.addon_disable(module=PACKAGE)
    bpy.context.scene.render.engine = "BLENDER_WORKBENCH"
    yield from turns()
    assert not renderers()
    assert not (left := [path for path in Path(tempfile.gettempdir()).rglob("*") if path.is_file()]), left


def session():
    """Writes each scenario's traceback, or nothing if it passed."""
    yield from start()
    failures = {}
    for name in [name for name in globals() if name.startswith("test_")]:
        try:
            yield from globals()[name]()
            failures[name] = ""
        except Exception:
            failures[name] = traceback.format_exc()
        (FOLDER / "failures.json").write_text(json.dumps(failures))
        if name == arguments()[1]:
            break


drive(session())
