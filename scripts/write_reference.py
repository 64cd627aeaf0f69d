"""Writes the pages of docs/ and the readers' rules from the code's declarations. A test checks that they are current.

python scripts/write_reference.py
"""

import json
from pathlib import Path

from devtools.sidecar_rules import rules_json
from footcandle.renderer.formats.engines import PROFILES
from footcandle.renderer.formats.export_options import ExportOptions
from footcandle.renderer.formats.sidecar import schema_json
from footcandle.renderer.formats.targets import FEATURES
from footcandle.renderer.scene.decals import DecalOptions
from footcandle.renderer.scene.declarations import Declaration, allowed_values, declarations
from footcandle.renderer.scene.fog import FogOptions
from footcandle.renderer.scene.geometry import Visibility
from footcandle.renderer.scene.lights import LightOptions, ShadowOptions
from footcandle.renderer.scene.materials import GlassOptions, MaterialOptions
from footcandle.renderer.scene.meters import MeterOptions
from footcandle.renderer.scene.probes import ProbeOptions
from footcandle.renderer.scene.settings import Settings
from footcandle.renderer.scene.volumes import VolumeOptions

DOCS = Path(__file__).parents[1] / "docs"
_SECTIONS = {
    Settings: """# Settings

This page gives the name in Python and on the command line of each option in Footcandle's panels.

## For the scene

At `scene.footcandle.KEY`, and under `settings` in the sidecar. On the command line, write `--set KEY=VALUE`, with
commas between the numbers of a list. Some keys have no Python name, because they follow one of Blender's own controls.
""",
    LightOptions: "## For each lamp\n\nAt `light.footcandle.KEY`, and under a lamp's `options` in the sidecar.\n",
    ShadowOptions: "## For each lamp's shadow\n\nAt `light.footcandle.KEY`, and under a lamp's `shadow`.\n",
    Visibility: "## For each object\n\nAt `object.footcandle.KEY`, and under `objects` in the sidecar.\n",
    MaterialOptions: "## For each material\n\nAt `material.footcandle.KEY`, and under `materials` in the sidecar.\n",
    GlassOptions: "## For glass\n\nAt `material.footcandle.KEY`. It is exported as KHR_materials_volume.\n",
    DecalOptions: "## For each decal\n\nAt `object.footcandle.decal.KEY`, and under a decal's `options`.\n",
    ExportOptions: "## For exports\n\nAt `scene.footcandle.KEY`.\n",
    FogOptions: "## For each fog volume\n\nAt `object.footcandle.fog.KEY`, and under a fog volume's `options`.\n",
    VolumeOptions: "## For each volume\n\nAt `lightprobe.footcandle.KEY`, and under a volume's `options`.\n",
    ProbeOptions: "## For each reflection probe\n\nAt `lightprobe.footcandle.KEY`, and under a probe's `options`.\n",
    MeterOptions: "## For each meter\n\nAt `object.footcandle.KEY`, and under a meter's `options` in the sidecar.\n",
}
_TARGETS_HEAD = """# What each target draws

[Preview Target and Check Export](export.md) go by this same table. It is about what is drawn live: a lightmap holds
the whole light of a Baked lamp, whatever its shape, profile or cookie.
"""


def _control(declaration: Declaration) -> str:
    return f"follows {declaration.blender_control}" if declaration.blender_control else declaration.title


def _table(struct: type) -> str:
    rows = [("key", "in Blender", "values", "default", "meaning"), ("---",) * 5] + [
        (f"`{d.name}`", _control(d), allowed_values(d), json.dumps(d.default).strip('"[]'), f"{d.description}.")
        for d in declarations(struct)
    ]
    return "".join(f"| {' | '.join(row)} |\n" for row in rows)


def _targets() -> str:
    rows = [("", *(profile.name for profile in PROFILES.values())), ("---",) * (len(PROFILES) + 1)]
    rows += [
        (item.name, *("yes" * own.has(key) or "no" for own in PROFILES.values())) for key, item in FEATURES.items()
    ]
    rows.append(("shadow budget", *(profile.shadow_budget for profile in PROFILES.values())))
    rows.append(("baked textures", *(f"{profile.texture_budget_mb} MB" for profile in PROFILES.values())))
    return f"{_TARGETS_HEAD}\n" + "".join(f"| {' | '.join(row)} |\n" for row in rows)


def pages() -> dict[Path, str]:
    return {
        DOCS / "settings.md": "\n".join(f"{head}\n{_table(struct)}" for struct, head in _SECTIONS.items()),
        DOCS / "targets.md": _targets(),
        DOCS / "sidecar.schema.json": schema_json().decode(),
        DOCS.with_name("readers") / "common/sidecar_rules.json": rules_json(schema_json()),
    }


if __name__ == "__main__":
    for path, text in pages().items():
        path.write_text(text, "utf-8")
