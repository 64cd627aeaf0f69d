"""The two wrappings of a glTF document, and the files that it points to."""

import base64
import binascii
import re
import struct
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar
from urllib.parse import unquote

from ...errors import FootcandleError

Item = TypeVar("Item")
_HEADER = struct.Struct("<4sII")
_CHUNK = struct.Struct("<I4s")


class GltfError(FootcandleError):
    """The file breaks glTF's rules. The message is a clause; the reader adds the file's name and the remedy."""


def unwrap(content: bytes) -> tuple[str, memoryview]:
    """The JSON text and the binary chunk of a .glb or .gltf file."""
    whole = memoryview(content)
    text, binary = whole, whole[:0]
    if content.startswith(b"glTF"):
        if len(content) < _HEADER.size + _CHUNK.size or _HEADER.unpack_from(content)[2] > len(content):
            raise GltfError("it is cut short")
        if (version := _HEADER.unpack_from(content)[1]) != 2:
            raise GltfError(f"it is glTF {version}, not glTF 2")
        start = _HEADER.size + _CHUNK.size
        end = start + _CHUNK.unpack_from(content, _HEADER.size)[0]
        text = whole[start:end]
        if whole[end + 4 : end + _CHUNK.size] == b"BIN\0":
            binary = whole[end + _CHUNK.size :][: _CHUNK.unpack_from(content, end)[0]]
    try:
        return str(text, "utf-8-sig").rstrip("\0"), binary
    except UnicodeDecodeError:
        raise GltfError("it is neither a .glb nor UTF-8 JSON") from None


def wrap_glb(text: bytes, binary: bytes | bytearray) -> bytes:
    parts: list[bytes | bytearray] = []
    for kind, content, filler in ((b"JSON", text, b" "), (b"BIN\0", binary, b"\0")):
        if content:
            padding = filler * (-len(content) % 4)
            parts += [_CHUNK.pack(len(content) + len(padding), kind), content, padding]
    return b"".join([_HEADER.pack(b"glTF", 2, _HEADER.size + sum(map(len, parts))), *parts])


def read_uri(uri: str, folder: Path) -> bytes:
    """The content of a data URI, or of a file named relative to `folder`. Never touches the network."""
    if uri.startswith("data:"):
        try:
            return base64.b64decode(uri.partition(",")[2] + "==")
        except (binascii.Error, ValueError):
            raise GltfError("a data URI is not valid base64") from None
    # Some Windows exporters write backslashes.
    relative = unquote(uri).replace("\\", "/")
    if re.match(r"/|[A-Za-z][\w+.-]*:", relative):
        raise GltfError(f"'{uri}' is not a path relative to the glTF")
    path = folder / relative
    if not path.is_file():
        raise GltfError(f"'{relative}' is missing")
    return path.read_bytes()


def pick(items: Sequence[Item], index: int, kind: str) -> Item:
    """Follows one of the document's references."""
    if index >= len(items):
        raise GltfError(f"it refers to {kind} {index} but has only {len(items)}")
    return items[index]
