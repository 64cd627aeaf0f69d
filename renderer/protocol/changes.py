"""Finds what changed in a scene since it was last sent."""

from msgspec import Struct

from ..formats.encoding import digest
from ..scene.scene import TABLES, Changes, Scene, hold_the_same

# The very same object comes back on every frame of an animation.
_LARGE_TABLES = ("images", "panoramas", "grids", "reflections", "lightmaps")


class ChangeTracker:
    """Remembers a digest of all that the other side holds, so that only differences need to travel."""

    def __init__(self, frozen: bool = False) -> None:
        """With `frozen`, things are replaced and never altered, so the very same object needs no second look."""
        self._unaltered = TABLES if frozen else _LARGE_TABLES
        self._digests: dict[str, dict[str, bytes]] = {name: {} for name in TABLES}
        self._last: dict[str, dict[str, Struct]] = {}

    def changes_to(self, scene: Scene) -> Changes:
        changes = Changes()
        for name, known in self._digests.items():
            table = getattr(scene, name)
            same = self._last.get(name, {})
            if same and hold_the_same(same, table):
                continue
            digests = {key: known[key] if same.get(key) is item else digest(item) for key, item in table.items()}
            setattr(changes.put, name, {key: table[key] for key in table if digests[key] != known.get(key)})
            if gone := [key for key in known if key not in table]:
                changes.removed[name] = gone
            self._digests[name] = digests
        self._last = {name: dict(getattr(scene, name)) for name in self._unaltered}
        return changes
