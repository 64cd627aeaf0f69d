"""Blender's light and shadow linking. Each collection that a lamp links to becomes a named set."""

from typing import Any

import bpy


def _states(collection: Any) -> dict[str, bool]:
    """Whether each object that it names is included."""
    states: dict[str, bool] = {}
    for child, link in zip(collection.children, collection.collection_children, strict=True):
        states |= dict.fromkeys(
            (obj.name_full for obj in child.all_objects), link.light_linking.link_state == "INCLUDE"
        )
    for obj, link in zip(collection.objects, collection.collection_objects, strict=True):
        states[obj.name_full] = link.light_linking.link_state == "INCLUDE"
    return states


class LinkSets:
    def __init__(self) -> None:
        self._sets: dict[str, tuple[dict[str, bool], bool]] = {}

    def __bool__(self) -> bool:
        return bool(self._sets)

    def add(self, collection: bpy.types.Collection | None) -> str | None:
        """Returns the set's name."""
        if collection is None:
            return None
        if collection.name_full not in self._sets:
            states = _states(collection.original)
            # A collection that only excludes leaves everything else in.
            self._sets[collection.name_full] = states, not any(states.values())
        return collection.name_full

    def leaving_out(self, lineage: tuple[str, ...]) -> tuple[str, ...]:
        """The sets without this object. An instance that a set does not name goes with what places it."""
        return tuple(
            name
            for name, (states, default) in sorted(self._sets.items())
            if not next((states[owner] for owner in lineage if owner in states), default)
        )
