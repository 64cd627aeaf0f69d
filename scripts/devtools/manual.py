"""The examples in the README and the manual, for the tests that run them and the script that illustrates them."""

import re
import textwrap
from collections.abc import Sequence
from pathlib import Path

from .system import CHECKOUT

PAGES = [CHECKOUT / "README.md", *sorted(CHECKOUT.glob("docs/*.md"))]
TUTORIAL = CHECKOUT / "docs" / "tutorial.md"
_BLOCK = re.compile(r"^```(\w*)\n(.*?)^```|(?<=\n\n)((?:    [^\n]*\n)+)", re.DOTALL | re.MULTILINE)


def examples(text: str, language: str) -> list[str]:
    """A block that is only indented is Python if it starts with `bpy.`, and otherwise "sh"."""
    return [
        fenced or textwrap.dedent(indented)
        for named, fenced, indented in _BLOCK.findall(text)
        if language == (named or ("python" if indented.startswith("    bpy.") else "sh"))
    ]


def page_examples(page: Path, language: str) -> list[str]:
    return examples(page.read_text("utf-8"), language)


def manual_examples(pages: Sequence[Path] = PAGES) -> dict[str, dict[str, list[str]]]:
    """By language, and then by the page's name."""
    return {
        language: {page.stem: blocks for page in pages if (blocks := page_examples(page, language))}
        for language in ("sh", "python", "json", "js", "gdscript")
    }


def tutorial_steps() -> list[tuple[str, str | None]]:
    """Each one's Python, and the file name of its picture."""
    return [
        ("".join(examples(section, "python")), next(iter(re.findall(r"\]\(images/(.+)\)", section)), None))
        for section in TUTORIAL.read_text("utf-8").split("\n## ")[1:]
    ]
