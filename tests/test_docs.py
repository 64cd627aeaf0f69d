import re

import pytest
from write_reference import pages

from devtools.system import CHECKOUT


@pytest.mark.parametrize("path", pages(), ids=lambda path: path.name)
def test_generated_page_is_current(path):
    assert path.read_text("utf-8") == pages()[path], "Run scripts/write_reference.py"


@pytest.mark.parametrize("page", [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")], ids=lambda path: path.name)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\((?!http)([^)#]+)", page.read_text("utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
