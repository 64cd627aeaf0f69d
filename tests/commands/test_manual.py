"""Every `footcandle` and `blender` command of the manual, today and in each release, but for how much it renders."""

import re
import shlex
import shutil

import numpy as np
import pytest

from devtools.manual import manual_examples
from footcandle.renderer.formats.radiance import encode_radiance
from support.luminaires import ies_text
from support.releases import former_examples

REPORTS = {"bench": "median_s", "check": "findings", "measure": "lux|Work Plane", "shadows": "Light"}
LESS = {r"--size \d+x\d+": "--size 16x16", r"(\d+)\.\.\d+(x\d+)?": r"\1..\1\2", r"(for \w+ in \w+) .*;": r"\1;"}
SCENE = """
import bpy, sys
scene = bpy.context.scene
scene.render.engine, scene.render.filepath, scene.frame_end = "FOOTCANDLE", "//frames/", 2
scene.render.resolution_x = scene.render.resolution_y = 16
ours = scene.footcandle
ours.quality, ours.bake_quality, ours.indirect, ours.lightmap_size_px = "fast", "fast", "baked", 32
bpy.ops.object.lightprobe_add(type="VOLUME")
volume = bpy.context.object.data
volume.resolution_x = volume.resolution_y = volume.resolution_z = 2
bpy.ops.footcandle.add_meter(shape="plane")
bpy.data.objects["Light"].select_set(True)
bpy.ops.footcandle.light_group(action="ADD", group="Bar")
for name in ("Night", "Day"):
    bpy.ops.footcandle.lighting_state(action="ADD", state=name)
bpy.ops.footcandle.export(filepath=sys.argv[-1] + ".glb")
# With no volume to bake, it passes the scene check.
bpy.data.objects.remove(bpy.data.objects[volume.name])
bpy.ops.wm.save_as_mainfile(filepath=sys.argv[-1] + ".blend")
"""


def commands(program):
    """All options in brackets are given, with their first choice. test_batch.py has a cluster for `--scheduler`."""
    pages = *manual_examples()["sh"].values(), *former_examples("sh").values()
    text = "".join(block for blocks in pages for block in blocks)
    for pattern, less in LESS.items():
        text = re.sub(pattern, less, text)
    text = re.sub(r"(?s)for (\w+) in (\w+); do\n(.*?)done", lambda loop: loop[3].replace(f"${loop[1]}", loop[2]), text)
    text = re.sub(r"\[(-[^]|]*)[^]]*\]", r"\1", text)
    lines = dict.fromkeys(map(str.strip, text.splitlines()))
    return [line for line in lines if line.startswith(f"{program} ") and "--scheduler" not in line]


def files(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*") if path.is_file()}


def copy_scene(folder, name):
    (copy := folder / name).parent.mkdir(parents=True, exist_ok=True)
    shutil.copy(folder / f"scene{copy.suffix}", copy)
    if copy.suffix == ".glb":
        shutil.copy(folder / "scene.footcandle.json", copy.with_suffix(".footcandle.json"))
        shutil.copytree(folder / "scene.footcandle", copy.with_suffix(".footcandle"))


@pytest.fixture(scope="session")
def named_files(blender, tmp_path_factory):
    """What the commands read, but for scenes of other names."""
    folder = tmp_path_factory.mktemp("manual")
    made = blender("-b", "--python-exit-code", 1, "--python-expr", SCENE, "--", folder / "scene")
    assert made.returncode == 0, made.stdout
    for name in ("assets/props/crate.glb", "levels/first.glb", "scenes/first.blend"):
        copy_scene(folder, name)
    (folder / "beach.hdr").write_bytes(encode_radiance(np.full((4, 8, 3), 0.5, np.float32)))
    (folder / "downlight.ies").write_text(ies_text())
    return folder


# The other tests of these commands run in both Blenders.
@pytest.mark.parametrize("blender", [4], indirect=True, ids=["blender4"])
@pytest.mark.parametrize("command", [*commands("footcandle"), *commands("blender")])
def test_command(blender, named_files, run, tmp_path, command):
    shutil.copytree(named_files, tmp_path, dirs_exist_ok=True)
    program, *arguments = shlex.split(command, comments=True)
    for name in set(re.findall(r"(?<!-o) (\w+\.(?:glb|blend))\b", command)) - {"scene.glb", "scene.blend"}:
        copy_scene(tmp_path, name)
    if "--compare" in arguments or "accept" in arguments:
        assert run("render", "levels", "-o", "approved", "--all-cameras")[0] == 0
    if "accept" in arguments:
        assert (
            run("render", "levels", "-o", "now", "--all-cameras", "--compare", "approved", "--set", "ev100=0")[0] == 1
        )
    before = files(tmp_path)
    if program == "blender":
        # Blender finds relative paths by this variable, as a shell sets it.
        result = blender(*arguments, PWD=str(tmp_path))
        code, printed, said = result.returncode, result.stdout, result.stdout
    else:
        code, printed, said = run(*arguments)
    assert code == 0 and "Traceback" not in said, said
    if report := REPORTS.keys() & set(arguments):
        assert re.search(REPORTS[report.pop()], printed)
    else:
        written = {path.suffix for path, _ in files(tmp_path).items() - before.items()}
        # One of many shards may have no picture to make.
        assert written & ({".json"} if {"--shard", "report"} & set(arguments) else {".png", ".glb", ".blend"}), said
