"""`footcandle render` with many pictures."""

import json
import os
import re
import signal
import sys
import tempfile
from pathlib import Path

import numpy as np
import OpenEXR
import PIL.Image
import pytest

from footcandle.renderer.batch import run as batch_run
from footcandle.renderer.batch.pool import default_workers
from footcandle.renderer.batch.progress import Progress
from footcandle.renderer.formats.files import write_file
from support.animated import sliding_card
from support.gltf import Builder, encoded_image, wall

SMALL = "--size", "16x16", "--quality", "fast", "--set", "indirect=off"


def report(folder):
    return json.loads(Path(folder, "footcandle-report.json").read_text())


def column(folder, key):
    return {picture["name"]: picture[key] for picture in report(folder)["pictures"]}


def pictures(folder):
    return {path.name: path.read_bytes() for path in Path(folder).glob("*.png")}


def after_each_picture(monkeypatch, action):
    step = Progress.step
    monkeypatch.setattr(Progress, "step", lambda self, name="": (step(self, name), name and action()))


def textured(path):
    gltf = Builder()
    gltf.unlit_square({"index": gltf.add("textures", source=gltf.add("images", uri="paint.png"))})
    gltf.front_camera("../Front")
    gltf.front_camera("Other")
    return gltf.save(path)


def test_bad_files_are_reported_and_only_what_changed_is_rendered_again(run, tmp_path):
    (tmp_path / "in/deep").mkdir(parents=True)
    wall(tmp_path / "in/a.glb", camera=False)
    textured(tmp_path / "in/deep/b.gltf")
    Path("in/bad.glb").write_text("nonsense")
    command = "render", "in", "-o", "out", "--all-cameras", *SMALL
    code, _, said = run(*command)
    assert code == 1
    assert "error: in/bad.glb: is not a usable glTF" in said
    names = "a-camera.png", "deep/b-_._Front.png", "deep/b-Other.png"
    assert column("out", "status") == dict.fromkeys(names, "rendered")
    Path("in/bad.glb").unlink()
    assert run(*command)[0] == 0
    assert set(column("out", "status").values()) == {"skipped"}
    code, _, said = run(*command, "--strict")
    assert (code, [*column("out", "status").values()]) == (1, ["skipped", "failed", "failed"])
    assert "paint.png" in said
    for shade in (50, 200):
        Path("in/deep/paint.png").write_bytes(encoded_image(np.full((2, 2, 3), shade, "u1")))
        assert run(*command, "--strict")[0] == 0
        assert [*column("out", "status").values()] == ["skipped", "rendered", "rendered"]


def test_sweep_turntable_and_passes_agree_with_single_pictures(run, tmp_path):
    scene = sliding_card(tmp_path / "card.glb")
    options = "--turntable", 4, "--sweep", "ev100=8..10x2", "--passes", "depth", *SMALL
    assert run("render", "*.glb", "-o", "out/{ev100}/{turn}.png", *options)[0] == 0
    assert run("render", scene, "-o", "one.png", "--set", "ev100=10", "--passes", "depth", *SMALL)[0] == 0
    assert Path("one.png").read_bytes() == Path("out/10/0.png").read_bytes() != Path("out/8/0.png").read_bytes()
    single, front, back = (
        OpenEXR.File(f"{name}.depth.exr").channels()["Y"].pixels[8, 8] for name in ("one", "out/8/0", "out/8/2")
    )
    assert (single, front, back) == pytest.approx((2.6, 2.6, 2.6))
    # From behind, the wall is unlit and hides the card.
    assert not np.asarray(PIL.Image.open("out/8/2.png")).any()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--frames", "1..2", "-o", "out/{name}.png"], "frame 1 and"),
        (["--sweep", "samples=1,-1", "-o", "out"], "0 to 4096"),
        (["--frames", "9..1", "-o", "out"], "should rise"),
        (["-o", "out/{name}{nme}.png"], "{camera}"),
        (["--shard", "0/2", "-o", "out"], "3/8"),
        (["--compare", "nowhere", "-o", "out"], "no report"),
        (["*.gltf", "-o", "out"], "has no .glb"),
        (["-o", "{name}.png"], "--overwrite"),
    ],
)
def test_mistake_is_caught_before_any_work(run, tmp_path, options, words):
    wall(tmp_path / "a.glb")
    Path("a.png").write_text("mine")
    code, _, said = run("render", "a.glb", *options)
    assert code
    assert len(said.splitlines()) == 1
    assert words in said
    assert sorted(os.listdir()) == ["a.glb", "a.png"]  # noqa: PTH208
    assert Path("a.png").read_text() == "mine"


FAULTY_READER = """
from footcandle.renderer.formats.gltf import reader
read_document = reader.read_document
reader.read_document = lambda path: 1 / 0 if path.stem == "b" else read_document(path)
"""


def test_an_internal_error_stops_only_its_file_and_leaves_a_log(run, tmp_path, monkeypatch):
    """In the worker for b, and in the batch's own process for c."""
    for name in "abcd":
        wall(tmp_path / f"{name}.glb")
    Path("sitecustomize.py").write_text(FAULTY_READER)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path))
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    monkeypatch.setattr(
        batch_run, "write_file", lambda path, content: [][0] if path.stem == "c" else write_file(path, content)
    )
    code, _, said = run("render", ".", "-o", "out", *SMALL)
    assert (code, sorted(pictures("out")), "Traceback" in said) == (1, ["a.png", "d.png"], False)
    logs = re.findall(r"error: ([bc]).glb: .*internal error \((\w+).* with (.*\.log)", said)
    assert [log[:2] for log in logs] == [("b", "ZeroDivisionError"), ("c", "IndexError")]
    assert all("Traceback" in Path(log[2]).read_text() for log in logs)
    assert str(tmp_path) not in Path("out/footcandle-report.json").read_text("utf-8")
    monkeypatch.setattr(batch_run, "find_files", None)
    code, _, said = run("render", ".", "-o", "out")
    assert (code, len(said.splitlines()), "internal error (TypeError" in said) == (1, 1, True)


@pytest.mark.skipif(sys.platform == "win32", reason="Needs a named pipe")
def test_file_that_hangs_is_stopped(run, tmp_path):
    os.mkfifo("a.glb")
    wall(tmp_path / "b.glb")
    code, _, said = run("render", "a.glb", "b.glb", "-o", "out", "--timeout", 5, *SMALL)
    assert (code, [*pictures("out")]) == (1, ["b.png"])
    assert "a.glb: It took over 5 s" in said


def test_comparison(run, tmp_path):
    odd = "&lt; 'ä'" if sys.platform == "win32" else "<img src=x onerror=alert(1)>"
    for name in ("same", "dimmed", "gone"):
        wall(tmp_path / f"{name}.glb", 1000)
    assert run("render", ".", "-o", "before/{name}.exr", *SMALL)[0] == 0
    wall(tmp_path / "dimmed.glb", 800)
    Path("gone.glb").rename(f"{odd}.glb")
    command = "render", ".", "-o", "now/{name}.exr", "--compare", "before", *SMALL
    assert run(*command)[0] == 1
    assert [*column("now", "change").values()] == ["appeared", "changed", "same"]
    assert report("now")["comparison"]["vanished"] == ["gone.exr"]
    Path(f"{odd}.glb").rename("gone.glb")
    assert run(*command, "--threshold", 100)[0] == 0


@pytest.mark.parametrize(
    ("before", "now", "lux", "change"),
    [("9", "5", 1000, "changed"), ("5", "null", 1000, "changed"), ("null", "5", 1000, "changed"),
     ("null", "null", 500, "changed"), ("9", "9", 1000, "same")],
)  # fmt: skip
def test_comparison_sees_a_set_exposure_and_through_a_metered_one(run, tmp_path, before, now, lux, change):
    assert run("render", wall(tmp_path / "a.glb", 1000), "-o", "before/", "--set", f"ev100={before}", *SMALL)[0] == 0
    command = "render", wall(tmp_path / "a.glb", lux), "-o", "now/", "--set", f"ev100={now}", "--compare", "before"
    for status in ("rendered", "skipped"):
        assert run(*command, *SMALL)[0] == (change == "changed")
        assert (column("now", "change"), column("now", "status")) == ({"a.png": change}, {"a.png": status})


@pytest.fixture
def film(tmp_path):
    return "render", sliding_card(tmp_path / "card.glb"), "--frames", "all", "--fps", 11, *SMALL


def test_interrupted_run_resumes_and_shards_give_the_same_frames(run, film, monkeypatch):
    with monkeypatch.context() as patch:
        after_each_picture(patch, lambda: signal.raise_signal(signal.SIGTERM))
        assert run(*film, "-o", "whole")[0] == 130
    assert not report("whole")["finished"]
    assert [*column("whole", "status").values()] == ["rendered", *["pending"] * 11]
    assert Path("whole/footcandle-report.html").exists()
    assert "11 rendered, 1 skipped" in run(*film, "-o", "whole")[2]
    assert len(set(pictures("whole").values())) > 8
    assert len(set(column("whole", "preview_ev100").values())) == 1
    for shard in ("2/2", "1/2"):
        code, _, said = run(*film, "-o", "parts", "--shard", shard, "--compare", "whole")
        assert code == 0
        assert "6 rendered." in said
    assert pictures("parts") == pictures("whole")


def test_several_workers_give_the_same_pictures_and_report_as_one(run, tmp_path):
    (tmp_path / "in").mkdir()
    for name in "ab":
        textured(tmp_path / f"in/{name}.gltf")
    wall(tmp_path / "in/c.glb", camera=False)
    Path("in/bad.glb").write_text("nonsense")
    for jobs in "13":
        code, _, said = run("render", "in", "-o", f"{jobs}/", "--all-cameras", "--jobs", jobs, *SMALL)
        assert code == 1
        assert "5 rendered" in said
    assert pictures("3") == pictures("1")
    assert list(column("3", "status").items()) == list(column("1", "status").items())


def test_only_many_small_pictures_of_small_files_get_several_workers(tmp_path, monkeypatch):
    monkeypatch.setattr(os, "cpu_count", lambda: 16)
    with (large := tmp_path / "large.bin").open("wb") as file:
        file.truncate(20 * 2**20)
    files = [[str(tmp_path / f"{number}.gltf")] for number in range(100)]
    assert [default_workers(files[:count], "256,256", None) for count in (0, 15, 16, 100)] == [1, 1, 2, 4]
    assert default_workers(files, None, None) == default_workers(files, "1920,1080", None) == 1
    assert default_workers(files, "256,256", 60) == 1
    assert default_workers([*files, [files[0][0], str(large)]], "256,256", None) == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Sends SIGKILL")
def test_cluster_gives_the_same_frames_though_a_worker_is_killed(run, film, monkeypatch, tmp_path):
    distributed = pytest.importorskip("distributed")
    assert run(*film, "-o", "here")[0] == 0
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "worker_dashboard_address": "127.0.0.1:0"}
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, local_directory=tmp_path, **loopback) as cluster:
        killed = []

        def kill_a_busy_worker():
            busy = [state.name for state in list(cluster.scheduler.workers.values()) if state.processing]
            if busy and not killed:
                killed.append(cluster.workers[busy[0]].pid)
                os.kill(killed[0], signal.SIGKILL)

        after_each_picture(monkeypatch, kill_a_busy_worker)
        assert run(*film, "-o", "there", "--scheduler", cluster.scheduler_address)[0] == 0
    assert killed
    assert pictures("there") == pictures("here")
