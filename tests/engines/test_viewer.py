"""`footcandle view`: its server, its site, and its page in a real browser."""

import http.client
import io
import json
import shutil
import subprocess
import sys
from urllib.parse import quote, urlsplit

import numpy as np
import PIL.Image
import pytest
from msgspec.structs import replace

import footcandle as fc
from devtools.environment import FOOTCANDLE_COMMAND
from devtools.three import WITHOUT_MULTISAMPLING
from devtools.viewer import build_viewer
from footcandle.renderer.cli import main
from footcandle.renderer.figures.false_color import false_color
from support.browser import browser

DESKTOP, PHONE = (720, 520), (360, 640)
# The page draws one pixel for this many across, which keeps the tests quick.
COARSENESS = 4
# The part of a screenshot that the panel and the legend leave.
SCENE = np.s_[:110, 83:]
NAME = "a <b>#1 & 100%"


@pytest.fixture(scope="module")
def export(two_states, tmp_path_factory):
    build_viewer()
    document = fc.Document.open(two_states)
    # It has no table, and this view transform is the same in three.js.
    for owner in (document.sidecar, *document.sidecar.states.values()):
        owner.settings = replace(owner.settings, view_transform="neutral")
    document.save(path := tmp_path_factory.mktemp("view") / f"{NAME}.gltf")
    for secret in (path.with_name("secret.txt"), path.with_suffix(".footcandle") / "secret.txt"):
        secret.write_text("not the export's")
    return path


@pytest.fixture(scope="module")
def url(export):
    command = sys.executable, *FOOTCANDLE_COMMAND, "view", export, "--no-browser"
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().strip()
        process.terminate()


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    with browser(tmp_path_factory.mktemp("profile"), with_gpu=True) as own:
        own.call("Page.enable")
        for source in (WITHOUT_MULTISAMPLING, f"devicePixelRatio = {1 / COARSENESS}"):
            own.call("Page.addScriptToEvaluateOnNewDocument", source=source)
        yield own


def status(url, path, **headers):
    connection = http.client.HTTPConnection(urlsplit(url).netloc)
    connection.request("GET", path, headers=headers)
    with connection.getresponse() as response:
        return response.status


def load(page, address, size):
    """Returns the fault that the page shows, if any."""
    page.call("Page.navigate", url="about:blank")
    page.call("Emulation.setTouchEmulationEnabled", enabled=size == PHONE)
    page.open(address, *size)
    page.wait_for("document.querySelector('#status').hidden")
    return "".join(page.each("#fault", "e.textContent"))


def seen(page):
    page.value("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    return np.asarray(PIL.Image.open(io.BytesIO(page.screenshot())).convert("RGB").reduce(COARSENESS), float)


def choose(page, selector, value):
    element = f"document.querySelector('{selector}')"
    page.value(f"{element}.value = {json.dumps(value)}, {element}.dispatchEvent(new Event('input'))")
    return seen(page)


def difference(a, b):
    return np.median(np.abs(a - b[..., :3])[SCENE])


def moved(a, b):
    return (np.abs(a - b).max(axis=-1) > 8).mean() > 0.003


def touch(page, start, end):
    for kind, points in (("touchStart", [start]), ("touchMove", [end]), ("touchEnd", [])):
        page.call("Input.dispatchTouchEvent", type=kind, touchPoints=[{"x": x, "y": y} for x, y in points])
        seen(page)
    return seen(page)


def test_only_the_exports_own_files_are_served_and_only_at_the_printed_address(url):
    root, folder = urlsplit(url).path, quote(f"export/{NAME}.footcandle")
    assert urlsplit(url).hostname == "127.0.0.1"
    assert [status(url, root + name) for name in ("", "viewer.js", f"{folder}.json")] == [200] * 3
    others = "export/secret.txt", f"{folder}/secret.txt", "export/../secret.txt", "export/%2e%2e/secret.txt", "export/"
    assert {status(url, root + name) for name in others} == {404}
    assert (status(url, "/"), status(url, "/viewer.js"), status(url, root, Host="example.org")) == (404, 404, 404)


def test_the_page_shows_states_exposure_and_false_colour_and_moves_by_keyboard(page, url, export):
    assert load(page, url, DESKTOP) == ""
    assert (page.value("document.title"), page.each("summary", "e.textContent")) == (NAME, [NAME])
    small = f"size_px={DESKTOP[0] // COARSENESS},{DESKTOP[1] // COARSENESS}", "indirect=baked"
    day, night = seen(page), choose(page, "#state", 1)
    stage = fc.load(export, *small, "state=Night")
    assert moved(day, night) and difference(night, stage.display(stage.render())) < 4
    assert (
        choose(page, "#exposure", 1)[SCENE].mean()
        > 1.1 * night[SCENE].mean()
        > choose(page, "#groups input", 0)[SCENE].mean() / 2
    )
    choose(page, "#exposure", 0)
    choose(page, "#state", 1)

    lux = choose(page, "#view", "illuminance")
    least, *_, most = (float(text.split()[0].replace(",", "")) for text in page.each("#legend li", "e.textContent"))
    stage = fc.load(export, *small, "state=Night", "view=illuminance", f"legend_least={least}", f"legend_most={most}")
    assert difference(lux, false_color(stage.render()[..., 0], stage.settings)) < 4

    for mode, key in (("orbit", "ArrowLeft"), ("walk", "KeyW")):
        before = choose(page, "#mode", mode)
        for kind in ("keyDown", "keyUp") * 3:
            page.call("Input.dispatchKeyEvent", type=kind, code=key)
        assert moved(before[SCENE], seen(page)[SCENE])
    assert moved(seen(page)[SCENE], choose(page, "#camera", 1)[SCENE])
    assert difference(choose(page, "#camera", 0), lux) == 0
    asked = [
        event["params"]["request"]["url"] for event in page.events if event["method"] == "Network.requestWillBeSent"
    ]
    assert [address for address in asked if not address.startswith((url, "blob:", "data:"))] == []


def test_a_site_opens_from_the_disk_on_a_phone_and_moves_by_touch(page, export, tmp_path):
    assert main(["view", str(export), "--site", str(tmp_path)]) == 0
    assert not list(tmp_path.rglob("secret.txt"))
    assert load(page, tmp_path / "index.html", PHONE) == ""
    assert moved(seen(page), touch(page, (180, 400), (230, 400)))
    assert moved(choose(page, "#mode", "walk"), turned := touch(page, (250, 400), (200, 400)))
    x, y = page.each("#stick", "[e.offsetLeft + 60, e.offsetTop + 60]")[0]
    assert moved(turned, touch(page, (x, y), (x, y - 60)))
    page.click("summary")
    boxes = page.each("#panel, #panel select, #panel button", "e.getBoundingClientRect().toJSON()")
    assert len(boxes) > 4 and all(box["right"] <= PHONE[0] and box["height"] >= 44 for box in boxes)
    (tmp_path / "offline.js").unlink()
    assert "offline.js: is missing" in load(page, tmp_path / "index.html", PHONE)


def test_a_damaged_or_missing_file_is_named(page, url, export, capsys):
    picture = next(export.with_suffix(".footcandle").glob("grid-*"))
    for damaged in picture.parent.glob("grid-*"):
        shutil.copy(damaged, damaged.with_suffix(".kept"))
        damaged.write_bytes(damaged.read_bytes()[:40])
    try:
        assert ".gzip: cannot be read" in load(page, url, PHONE)
        picture.unlink()
        assert main(["view", str(export)]) == 1 and picture.name in capsys.readouterr().err
    finally:
        for kept in picture.parent.glob("*.kept"):
            kept.replace(kept.with_suffix(".gzip"))


def test_a_site_replaces_an_earlier_one_whole_and_nothing_else(export, two_states, tmp_path, capsys):
    (tmp_path / "index.html").write_text("mine")
    assert main(["view", str(export), "--site", str(tmp_path)]) == 1 and "index.html" in capsys.readouterr().err
    (tmp_path / "index.html").rename(tmp_path / "notes.html")
    for source in (export, two_states):
        assert main(["view", str(source), "--site", str(tmp_path)]) == 0
    left = [path.name for path in tmp_path.rglob("*") if path.is_file() and NAME in str(path)]
    assert (left, (tmp_path / "notes.html").read_text()) == ([], "mine")
