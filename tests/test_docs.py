import json
import re

import msgspec
import numpy as np
import pytest
from write_reference import pages

from devtools.manual import PAGES
from footcandle.renderer.formats.gltf.reader import read_gltf
from footcandle.renderer.formats.sidecar import Sidecar
from support.releases import RELEASES, versions_of

SIDECAR_PAGE = next(page for page in PAGES if page.name == "sidecar.md")


@pytest.mark.parametrize("path", pages(), ids=lambda path: path.name)
def test_generated_page_is_current(path):
    assert path.read_text("utf-8") == pages()[path], "Run scripts/write_reference.py"


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.+)", page.read_text("utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / (name or page.name)
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"


def test_every_page_and_picture_is_linked():
    text = "".join(page.read_text("utf-8") for page in PAGES)
    files = [*PAGES[1:], *SIDECAR_PAGE.parent.glob("images/*")]
    assert [path.name for path in files if not re.search(rf"[(/]{re.escape(path.name)}[)#]", text)] == []


def test_the_sidecar_page_has_valid_examples_and_every_key():
    for whole, world in versions_of("sidecar", "json").values():
        sidecar = msgspec.convert(json.loads(whole) | json.loads(f"{{{world}}}"), Sidecar)
        assert sidecar.lights and sidecar.world.sun
    text = SIDECAR_PAGE.read_text("utf-8")
    assert [key for key in Sidecar.__struct_encode_fields__ if f"`{key}`" not in text] == []


@pytest.mark.parametrize("release", versions_of("sidecar", "python"))
def test_the_sidecar_pages_grid_reader_agrees_with_ours(release):
    exec(*versions_of("sidecar", "python")[release], names := {})
    entry = json.loads((RELEASES[0] / "scene.footcandle.json").read_text("utf-8"))["volumes"]["Volume"]
    content = (RELEASES[0] / "scene.footcandle" / entry["grid"]).read_bytes()
    scene = read_gltf(RELEASES[0] / "scene.glb").scene
    volume, (grid,), normal = scene.volumes["Volume"], scene.grids.values(), (0.6, 0, 0.8)
    in_the_air = np.flatnonzero(grid.fences[:, 0, 3] >= 0)
    assert len(in_the_air) > 16
    for number in in_the_air:
        z, y, x = np.unravel_index(number, volume.samples[::-1])
        found = names["light_in"](entry, content, (volume.world_from_cells() @ (x, y, z, 1))[:3], normal)
        assert found == pytest.approx((grid.light[number] @ (1, *normal)).clip(0), abs=1e-4)
