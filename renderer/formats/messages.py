"""What Blender and the renderer say to each other, as MessagePack."""

import hashlib
import operator
from collections.abc import Callable
from typing import Any, TypeVar

import msgspec
import numpy as np
from msgspec import Struct

from ..scene.bakes import BakeOrder, Bakes
from ..scene.budget import Scores
from ..scene.cameras import Camera
from ..scene.meters import Reading
from ..scene.passes import PassName
from ..scene.scene import TABLES, Changes, Scene
from ..scene.settings import Region, Settings
from ..scene.stats import Stats

Message = TypeVar("Message")
# The very same object comes back on every frame of an animation.
_LARGE_TABLES = ("images", "panoramas", "grids", "reflections", "lightmaps")
# MessagePack counts a run of bytes in 32 bits, and the largest picture has more.
_MOST_PART_BYTES = 2**31


class Request(Struct, eq=False):
    changes: Changes
    settings: Settings
    # The camera and the part of its picture that is wanted. With neither this nor a bake, the meters are read.
    picture: tuple[Camera, Region] | None = None
    # How the lights rank under a budget, if not by this frame alone.
    scores: Scores | None = None
    bake: BakeOrder | None = None
    passes: tuple[PassName, ...] = ()
    # Blender will expose the picture and show it, so numbers are turned into colours.
    for_display: bool = False
    # A viewport's first picture after an edit, which may have hard shadows.
    draft: bool = False
    # In place of all else: which GPUs there are.
    list_gpus: bool = False


class Gpu(Struct, frozen=True):
    # What FOOTCANDLE_DEVICE takes.
    number: int
    name: str
    driver: str


class Reply(Struct, eq=False):
    """The changes were applied unless there is an error. Pixels are float RGBA, bottom row first."""

    pixels: np.ndarray | None = None
    readings: dict[str, Reading] = {}
    bakes: Bakes | None = None
    stats: Stats | None = None
    gpus: list[Gpu] = []
    cancelled: bool = False
    error: str | None = None
    messages: list[str] = []
    # Top row first.
    passes: dict[PassName, np.ndarray] = {}


def _pack_array(array: np.ndarray) -> Any:
    flat = np.ascontiguousarray(array).reshape(-1)
    parts = np.array_split(flat, 1 + flat.nbytes // _MOST_PART_BYTES) if flat.nbytes >= _MOST_PART_BYTES else [flat]
    return array.dtype.str, array.shape, *(part.data for part in parts)


def _unpack_array(_: type, packed: Any) -> np.ndarray:
    dtype, shape, *parts = packed
    return np.frombuffer(b"".join(parts), dtype).reshape(shape)


encode = msgspec.msgpack.Encoder(enc_hook=_pack_array).encode


def decoder(kind: type[Message]) -> Callable[[Any], Message]:
    return msgspec.msgpack.Decoder(kind, dec_hook=_unpack_array).decode


decode_request, decode_reply = decoder(Request), decoder(Reply)


def digest(item: Struct) -> bytes:
    return hashlib.sha256(encode(item)).digest()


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
            if same and list(same) == list(table) and all(map(operator.is_, same.values(), table.values())):
                continue
            digests = {key: known[key] if same.get(key) is item else digest(item) for key, item in table.items()}
            setattr(changes.put, name, {key: table[key] for key in table if digests[key] != known.get(key)})
            if gone := [key for key in known if key not in table]:
                changes.removed[name] = gone
            self._digests[name] = digests
        self._last = {name: dict(getattr(scene, name)) for name in self._unaltered}
        return changes
