"""Files that releases wrote, which all later ones must open. scripts/write_fixtures.py adds a release's."""

import json
from pathlib import Path

from devtools.manual import manual_examples

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASES = sorted(path.parent for path in FIXTURES.glob("*/scene.blend"))
# The renderer may improve. With any one of its bakes, or any one lamp, left out, the scene is off by more.
SAME_PERCENT = 2.0
# From 0.2 on, a release also has a scene with two lighting states and a layer, exported for the web.
WITH_STATES = [release for release in RELEASES if (release / "states.blend").exists()]


def former_examples(language):
    """The examples of each page of a release's manual that has one which today's lacks, by release and page."""
    today = {block for blocks in manual_examples()[language].values() for block in blocks}
    return {
        (release.name, page): blocks
        for release in RELEASES
        for page, blocks in json.loads((release / "examples.json").read_text("utf-8"))[language].items()
        if not today.issuperset(blocks)
    }


def versions_of(page, language):
    """A page's examples as they are today, and as each release had them if that differs."""
    former = {release: blocks for (release, own), blocks in former_examples(language).items() if own == page}
    return {"today": manual_examples()[language][page]} | former


def our_properties(data):
    """What has been set in the open .blend, by Python path. Another data-block is given by its name."""
    found = {}

    def add(path, group):
        for field in group.bl_rna.properties:
            if not group.is_property_set(name := field.identifier) or name in ("rna_type", "name"):
                continue
            # These only pass Blender's own values to library overrides, in the versions that need it.
            if name.startswith("carried_"):
                continue
            if field.type == "COLLECTION":
                for number, row in enumerate(getattr(group, name)):
                    add(f"{path}.{name}[{number}]", row)
            elif field.type != "POINTER":
                value = getattr(group, name)
                found[f"{path}.{name}"] = list(value) if getattr(field, "is_array", False) else value
            elif hasattr(value := getattr(group, name), "name_full"):
                found[f"{path}.{name}"] = value.name_full
            elif value is not None:
                add(f"{path}.{name}", value)

    for table in ("scenes", "collections", "objects", "lights", "materials", "lightprobes"):
        for block in getattr(data, table):
            add(f"{table}[{block.name!r}].footcandle", block.footcandle)
    for scene in data.scenes:
        for table in ("footcandle_states", "footcandle_groups"):
            for number, row in enumerate(getattr(scene, table)):
                add(f"scenes[{scene.name!r}].{table}[{number}]", row)
    return found
