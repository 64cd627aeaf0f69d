"""Builds a graph from the sockets that are asked for. An int here is the number of one of its nodes."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from ....renderer.scene.graphs import (
    MAX_MESH_VALUES,
    MAX_NUMBERS,
    MAX_OBJECT_VALUES,
    Graph,
    GraphImage,
    Lobe,
    Node,
    pruned,
)
from ..context import Capture
from ..sockets import ResolvedSocket, follow

_MAX_NODES = 4000
# The G-buffer has room for one of these at a point, and the first that a material has gets it.
_RIVAL_LOBES: tuple[Lobe, ...] = ("translucency", "anisotropy", "subsurface", "toon", "second_gloss")
_NUMBER_SOCKETS = ("VALUE", "INT", "BOOLEAN")


class TooLargeError(Exception):
    """The graph needs more than a GPU is sure to have. The message says what of."""


class GraphBuilder:
    def __init__(
        self, capture: Capture, material: Any, translators: "dict[str, Translator]", uv_maps: Iterable[str]
    ) -> None:
        """`uv_maps` are those that the mesh has to carry anyway."""
        self.capture, self.material, self._translators = capture, material, translators
        self._nodes: dict[Node, int] = {}
        self._numbers: list[float] = [capture.metres_per_unit]
        self._tables: list[np.ndarray] = []
        self._read: dict[tuple[int, ...], int] = {}
        self.uv_maps, self.images = list(uv_maps), list[GraphImage]()
        self.attributes: list[str] = []
        self.object_values: list[str] = []
        self.lobes: dict[Lobe, None] = {}
        # What is not drawn as Cycles draws it.
        self.left_out: dict[str, None] = {}
        # Values that are always 0 or 1; shaders that reflect or tint; and those that may let all or some light pass.
        self.binary, self.reflecting, self.holed, self.blended = set[int](), set[int](), set[int](), set[int]()
        # The roughness of each glossy shader, and every shader's normal; and whether two shaders may share a point.
        self.roughnesses, self.normals, self.shares_points = set[int](), set[int](), False
        # What a shader gets where nothing is plugged into its Normal.
        self.normal = self.op("smooth_normal")

    def op(self, name: str, *inputs: int, options: Iterable[int] = ()) -> int:
        if len(self._nodes) > _MAX_NODES:
            raise TooLargeError(f"more than {_MAX_NODES} steps")
        return self._nodes.setdefault(Node(name, inputs, tuple(map(int, options))), len(self._nodes))

    def constant(self, value: Any) -> int:
        """A number, or the first three of several. Equal ones stay apart, so that values have no say in the shape."""
        numbers = np.nan_to_num(np.array(value, np.float32).ravel()[:3], posinf=0, neginf=0).tolist()
        self._numbers += numbers if len(numbers) != 2 else [*numbers, 0.0]
        if len(self._numbers) > MAX_NUMBERS:
            raise TooLargeError(f"more than {MAX_NUMBERS} numbers")
        count = 1 if len(numbers) == 1 else 3
        return self.op("number" if count == 1 else "vector", options=[len(self._numbers) - count])

    def affine(self, vector: int, matrix: Any) -> int:
        return self.op("affine", vector, *map(self.constant, np.array(matrix)[:3].T))

    def table(self, samples: Any) -> int:
        self._tables.append(np.nan_to_num(np.array(samples, np.float32)))
        return len(self._tables) - 1

    def uv_set(self, name: str) -> int:
        return self._mesh_value(self.uv_maps, name)

    def attribute(self, name: str) -> int:
        """Its place among the mesh's attributes; attributes.py has the names."""
        return self._mesh_value(self.attributes, name)

    def object_value(self, name: str) -> int:
        if (row := place(self.object_values, name)) >= MAX_OBJECT_VALUES:
            raise TooLargeError(f"more than {MAX_OBJECT_VALUES} of an object's properties")
        return self.op("object_value", options=[row])

    def _mesh_value(self, names: list[str], name: str) -> int:
        number = place(names, name)
        if len(self.uv_maps) + len(self.attributes) > MAX_MESH_VALUES:
            raise TooLargeError(f"more than {MAX_MESH_VALUES} UV maps and attributes")
        return number

    def bump_all(self, normal: int) -> None:
        """From here on, nodes see this normal as the surface's."""
        self.normal, self._read = normal, {}

    def read(self, resolved: ResolvedSocket, kind: str) -> int:
        """What a socket of that type gets from there."""
        given = resolved.socket.type
        if given == "SHADER" and not (resolved.kind and kind == "SHADER"):
            return self.op("no_closure" if kind == "SHADER" else "zero")
        key = tuple(part.as_pointer() for part in (resolved.socket, *resolved.groups))
        if key not in self._read:
            self._read[key] = self._translated(resolved)
        value = self._read[key]
        if (kind in _NUMBER_SOCKETS or resolved.via_number) and given in ("RGBA", "VECTOR"):
            value = self.op("luminance" if given == "RGBA" else "average", value)
        if kind == "SHADER" and given != "SHADER":
            self.lobes["emission"] = None
            return self.op("emission", value, self.op("one"))
        return value

    def _translated(self, resolved: ResolvedSocket) -> int:
        if resolved.kind in ("", "RGB", "VALUE", "GROUP_INPUT"):
            return self.constant(resolved.value)
        view = NodeView(self, resolved)
        return self._translators.get(resolved.kind, NodeView.left_out)(view)

    def _drawn_lobes(self, mixed: bool) -> tuple[Lobe, ...]:
        lobes, unlike = set(self.lobes), len(self.roughnesses) > 1 or (self.roughnesses and len(self.normals) > 1)
        # A second gloss takes the coat's place.
        if mixed and unlike and self.shares_points and "coat" not in lobes:
            lobes.add("second_gloss")
        # Translucency and anisotropy take turns from point to point.
        crowded_out = set([name for name in _RIVAL_LOBES if name in lobes][1:]) - {"anisotropy"}
        self.left_out |= {name.title(): None for name in sorted(crowded_out - {"second_gloss"})}
        return tuple(sorted(lobes - crowded_out))

    def finish(self, closure: int) -> Graph:
        mixed = len(self.reflecting) > 1
        return Graph(
            pruned((*self._nodes, Node("fit_material", (closure,), (int(mixed),)))),
            tuple(self._numbers),
            np.array(self._tables) if self._tables else None,
            tuple(self.images),
            tuple(self.object_values),
            self._drawn_lobes(mixed),
        )


def place(items: list[Any], item: Any) -> int:
    """Its index, at which it is added if it is new."""
    if item not in items:
        items.append(item)
    return items.index(item)


class NodeView:
    """One output of one of Blender's nodes. Indexing it by an input's identifier, name or number reads that input."""

    def __init__(self, graph: GraphBuilder, resolved: ResolvedSocket) -> None:
        self.graph, self.node, self.resolved = graph, resolved.node, resolved
        self.op, self.output = graph.op, resolved.socket.identifier
        self.inputs = [socket for socket in self.node.inputs if not socket.is_unavailable]

    def _socket(self, key: str | int) -> Any:
        if isinstance(key, int):
            return self.inputs[key]
        return next((socket for socket in self.inputs if key in (socket.identifier, socket.name)), None)

    def __getitem__(self, key: str | int) -> int:
        """An input that the node's mode hides is 0."""
        socket = self._socket(key)
        return self.graph.read(follow(socket, self.resolved.groups), socket.type) if socket else self.op("zero")

    def all(self, *keys: str | int) -> list[int]:
        return [self[key] for key in keys]

    def typed(self, key: str | int) -> Any:
        """The value that is typed in for an input; None if a node gives it."""
        if (socket := self._socket(key)) is None:
            return 0.0
        source = follow(socket, self.resolved.groups)
        same = source.socket.type == socket.type and not (source.via_number and socket.type != "VALUE")
        return np.array(source.value) if not source.kind and same else None

    def is_used(self, key: str | int) -> bool:
        """Whether it is anything but a typed zero."""
        return (value := self.typed(key)) is None or bool(np.any(np.ravel(value)[:3]))

    def linked_or(self, key: str, default: Callable[[], int]) -> int:
        socket = self._socket(key)
        return self[key] if socket and follow(socket, self.resolved.groups).kind else default()

    def normal(self, key: str = "Normal") -> int:
        return self.linked_or(key, lambda: self.graph.normal)

    def option(self, name: str) -> int:
        """The place of an enum's value in its list."""
        return self.node.bl_rna.properties[name].enum_items.find(getattr(self.node, name))

    def part(self, vector: int, axis: int) -> int:
        return self.op("alpha_of", vector) if axis == 3 else self.op("component", vector, options=[axis])

    def output_number(self) -> int:
        return [socket.identifier for socket in self.node.outputs].index(self.output)

    def left_out(self) -> int:
        """Stands in for a node that cannot be drawn: its first input of the same type, or grey."""
        self.graph.left_out[self.node.bl_label], kind = None, self.resolved.socket.type
        same = next((i for i, socket in enumerate(self.inputs) if socket.type == kind and socket.is_linked), None)
        if same is not None:
            return self[same]
        grey = self.graph.constant(0.5)
        if kind != "SHADER":
            return self.graph.normal if self.output == "Normal" else grey
        self.graph.reflecting.add(closure := self.op("bsdf_diffuse", grey, self.graph.normal))
        return closure


Translator = Callable[[NodeView], int]
