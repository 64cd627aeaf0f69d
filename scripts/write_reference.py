"""Writes the pages of docs/ that come from the declarations in the code. A test checks that they are current.

python scripts/write_reference.py
"""

import json
from pathlib import Path

from footcandle.renderer.scene.settings import allowed_values, declarations

DOCS = Path(__file__).parents[1] / "docs"
_SETTINGS_HEAD = """# Settings

Give any of these to the command line as `--set key=value`; separate the numbers of a list with commas. An export
stores them in the sidecar. Those with no Blender control named here are at `scene.footcandle.KEY`, in the Render tab.

| key | values | default | Blender's control | meaning |
|---|---|---|---|---|
"""


def pages() -> dict[Path, str]:
    rows = [
        (f"`{d.name}`", allowed_values(d), json.dumps(d.default).strip('"[]'), d.blender_control, f"{d.description}.")
        for d in declarations()
    ]
    return {
        DOCS / "settings.md": _SETTINGS_HEAD + "".join(f"| {' | '.join(row)} |\n" for row in rows),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
