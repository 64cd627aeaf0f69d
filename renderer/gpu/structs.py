"""A struct that is declared once, for numpy and for GLSL. A shader gets it with `#include "layouts/NAME"`.

Fields are laid out by std140, so the same bytes serve as a uniform block's array and as a table's entries of 16 bytes.
"""

import math
import re
from typing import Any

import numpy as np

_ENTRY_WORDS = 4
# Each type's numpy type and shape, and how it is made from unsigned bits.
_TYPES: dict[str, tuple[str, tuple[int, ...], str]] = {
    "float": ("f4", (), "uintBitsToFloat"),
    "int": ("i4", (), "int"),
    "vec2": ("f4", (2,), "uintBitsToFloat"),
    "vec3": ("f4", (3,), "uintBitsToFloat"),
    "vec4": ("f4", (4,), "uintBitsToFloat"),
    "ivec3": ("i4", (3,), "ivec3"),
    "ivec4": ("i4", (4,), "ivec4"),
    "uvec2": ("u4", (2,), ""),
    "uvec4": ("u4", (4,), ""),
    # The top three rows of a matrix. Vectors multiply it from the left.
    "mat3x4": ("f4", (3, 4), "uintBitsToFloat"),
}
# GLSL by the name under which it is included.
GENERATED: dict[str, str] = {}


class GpuStruct:
    def __init__(self, name: str, /, in_records: bool = False, **fields: str) -> None:
        """`fields` are GLSL types. A shader reads it with `read_NAME`, from a table or from the frame's records."""
        self.name, self.in_records, self._fields = name, in_records, fields
        self._starts, end = {}, 0
        for field, kind in fields.items():
            words = math.prod(_TYPES[kind][1])
            alignment = min(1 << (words - 1).bit_length(), _ENTRY_WORDS)
            self._starts[field] = start = -(-end // alignment) * alignment
            end = start + words
        self.entries = -(-end // _ENTRY_WORDS)
        self.dtype = np.dtype(
            {
                "names": list(fields),
                "formats": [_TYPES[kind][:2] for kind in fields.values()],
                "offsets": [4 * start for start in self._starts.values()],
                "itemsize": 4 * _ENTRY_WORDS * self.entries,
            }
        )
        self.snake_name = re.sub(r"(?<=.)(?=[A-Z])", "_", name).lower()
        GENERATED[f"layouts/{self.snake_name}"] = self._glsl()

    def rows(self, count: int, /, **columns: Any) -> np.ndarray:
        """Every field must be given, as one value for all rows or as one for each."""
        assert columns.keys() == self._fields.keys(), columns.keys() ^ self._fields.keys()
        rows = np.zeros(count, self.dtype)
        for field, values in columns.items():
            rows[field] = values
        return rows

    def from_dicts(self, dicts: list[dict[str, Any]]) -> np.ndarray:
        if not dicts:
            return np.zeros(0, self.dtype)
        return self.rows(len(dicts), **{field: [own[field] for own in dicts] for field in dicts[0]})

    def joined(self, pieces: list[np.ndarray]) -> np.ndarray:
        """Unlike `np.concatenate`, it keeps the padding."""
        return np.concatenate([np.zeros(0, "u4"), *(piece.view("u4") for piece in pieces)]).view(self.dtype)

    def _glsl(self) -> str:
        def value(field: str, kind: str) -> str:
            (entry, word), (_, shape, convert) = divmod(self._starts[field], _ENTRY_WORDS), _TYPES[kind]
            if kind == "mat3x4":
                return f"mat3x4({', '.join(f'{convert}(e{entry + row})' for row in range(3))})"
            return f"{convert}(e{entry}.{'xyzw'[word : word + math.prod(shape)]})"

        source, fetch = ("int first", "floatBitsToUint(record(first + {}))")
        if not self.in_records:
            source, fetch = "usampler2D list", "entry(list, {})"
        return "\n".join(
            [
                f'#include "lib/{"records" if self.in_records else "tables"}.glsl"',
                f"struct {self.name} {{ {' '.join(f'{kind} {field};' for field, kind in self._fields.items())} }};",
                f"{self.name} read_{self.snake_name}({source}, int i) {{",
                *(f"    uvec4 e{k} = {fetch.format(f'{self.entries} * i + {k}')};" for k in range(self.entries)),
                f"    return {self.name}({', '.join(value(*field) for field in self._fields.items())});",
                "}",
            ]
        )


def declare_constants(name: str, /, **values: float) -> None:
    lines = (f"const {type(value).__name__} {key} = {value!r};" for key, value in values.items())
    GENERATED[f"layouts/{name}"] = "\n".join(lines)
