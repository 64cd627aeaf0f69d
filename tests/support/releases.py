"""Files that releases wrote, which all later ones must open. scripts/write_fixtures.py adds a release's."""

from pathlib import Path

FIXTURES = Path(__file__).parents[1] / "fixtures"
RELEASES = sorted(path.parent for path in FIXTURES.glob("*/scene.blend"))
# The renderer may improve. With any one of its bakes, or any one lamp, left out, the scene is off by more.
SAME_PERCENT = 2.0


def our_properties(data):
    """What has been set in the open .blend, by Python path. Another data-block is given by its name."""
    found = {}

    def add(path, group):
        for field in group.bl_rna.properties:
            if not group.is_property_set(name := field.identifier) or name in ("rna_type", "name"):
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
    return found
