"""What a user on Windows does, from the zip on. scripts/devtools/windows.py runs it, with the zip as its argument.

If all goes well, it leaves a file named `passed` beside that.
"""

import math
import os
import subprocess
import sys
import tempfile
import time
import traceback
from pathlib import Path

FOLDER = Path(tempfile.mkdtemp(prefix="Büro 照明 "))
os.environ["BLENDER_USER_RESOURCES"] = str(FOLDER / "profile")
sys.path[:0] = [str(Path(__file__).parents[1]), str(Path(__file__).parents[2] / "scripts")]
sys.dont_write_bytecode = True

import bpy  # noqa: E402
import numpy as np  # noqa: E402

print(f"Blender {bpy.app.version_string}, Python {sys.version.split()[0]}, numpy {np.__version__}", flush=True)
bpy.ops.extensions.package_install_files(filepath=sys.argv[1], repo="user_default", enable_on_install=True)

from msgspec.structs import replace  # noqa: E402

from bl_ext.user_default.footcandle.addon.capture.sync import SceneSync  # noqa: E402
from bl_ext.user_default.footcandle.addon.client import client as clients  # noqa: E402
from bl_ext.user_default.footcandle.addon.client.doctor import ask_for_examination, report_text  # noqa: E402
from bl_ext.user_default.footcandle.renderer.core.errors import CancelledError  # noqa: E402
from bl_ext.user_default.footcandle.renderer.protocol.commands import Render  # noqa: E402
from support.stage import Stage, assign, error, image, matt, node, set_surface  # noqa: E402

stage = Stage(FOLDER)
pictures = {}


def test_doctor():
    reply = clients.wait_for(ask_for_examination(client := clients.Client()))
    client.stop()
    print(report_text(reply))
    assert reply.examination.passed


def test_f12_with_every_kind_of_lamp():
    """Each gives the middle of a white floor a pixel value of 1."""
    stage.shape("plane", matt(), size=4)
    stage.look_down(0.01)
    stage.size(16, 16)
    stage.scene.footcandle.quality = "fast"
    stage.lamp("SUN", energy=math.pi)
    stage.lamp("POINT", (0, 0, 2), energy=16 * math.pi**2)
    stage.lamp("AREA", (0, 0, 2), energy=4 * math.pi**2, size=0.05)
    stage.lamp("SPOT", (0, 0, 2), energy=16 * math.pi**2).data.footcandle.cookie = image(np.ones((4, 4, 4)))
    assert abs(stage.render()[..., :3].mean() - 4) < 0.08


def test_bake():
    material = matt()
    set_surface(material, node(material, "BsdfDiffuse", {0: node(material, "TexNoise", {"Scale": 1}).outputs[1]}))
    stage.shape("cube", material, (1, 0, 0.3), size=0.6)
    stage.look_down(3)
    stage.size(64, 64)
    unbaked = stage.render()
    assign(stage.scene.footcandle, baked_light="lightmap", bake_quality="fast", lightmap_size_px=64)
    assert bpy.ops.footcandle.bake(what="ALL") == {"FINISHED"}
    pictures["baked"] = stage.render()
    assert pictures["baked"].mean() > 1.002 * unbaked.mean()


def test_export_and_import():
    assert bpy.ops.footcandle.export(filepath=str(FOLDER / "Szene 1.glb")) == {"FINISHED"}
    bpy.data.batch_remove(list(bpy.data.objects))
    assert bpy.ops.footcandle.import_scene(filepath=str(FOLDER / "Szene 1.glb")) == {"FINISHED"}
    assert error(stage.render(), pictures["baked"]) < 2


def test_pictures_in_shared_memory():
    """As a viewport asks for them. The file grows while both sides have it mapped."""
    scene, settings = SceneSync.read(SceneSync().capture(bpy.context.evaluated_depsgraph_get()))
    client, camera = clients.Client(), next(iter(scene.cameras.values()))
    for side_px in (16, 200, 32):
        own = replace(settings, size_px=(side_px, side_px))
        copied, shared = (
            clients.wait_for(client.exchange(scene, own, Render(camera, shared=shared), print)).pixels
            for shared in (False, True)
        )
        assert copied.any()
        assert np.array_equal(copied, shared)
    client.stop()


def test_cancel_leaves_no_process():
    stage.size(2000, 2000)
    assign(stage.scene.footcandle, quality="ultra")
    scene, settings = SceneSync.read(SceneSync().capture(bpy.context.evaluated_depsgraph_get()))
    client, start_s = clients.Client(), time.monotonic()
    exchange = client.exchange(scene, settings, Render(next(iter(scene.cameras.values()))), print)
    process: subprocess.Popen = client.start().popen
    try:
        clients.wait_for(exchange, lambda done: done > 0 or time.monotonic() > start_s + 20)
    except CancelledError:
        client.stop()
    assert process.poll() is not None


failures = 0
for name, step in [(name, step) for name, step in globals().items() if name.startswith("test_")]:
    try:
        step()
    except Exception:
        traceback.print_exc()
        failures += 1
        print(f"{name}: FAILED", flush=True)
    else:
        print(f"{name}: passed", flush=True)
if not failures:
    Path(sys.argv[1]).with_name("passed").touch()
sys.stderr.flush()
os._exit(failures)
