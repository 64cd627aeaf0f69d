"""Reduces a colour or number in a node tree to what glTF can hold: a factor, times a texture, times a vertex colour."""

import dataclasses
import operator
from collections.abc import Callable
from typing import Any

import bpy
import numpy as np

from ...renderer.core.diagnostics import Diagnostic, Say
from ...renderer.photometry.temperature import MIN_KELVIN, blackbody_rgb
from ...renderer.photometry.units import REC709_LUMINANCE
from .color_space import to_rec709
from .images import has_pixels, mean_color, missing_texture
from .sockets import ResolvedSocket

ALPHA = 3
# The node that shows a Footcandle profile in Cycles.
OWN_IES_NODE = "Footcandle Profile"
# A tree can name one node along very many paths.
_MAX_STEPS, _MAX_DEPTH = 2000, 100
_ARITHMETIC: dict[str, Callable[..., Any]] = {
    "ADD": operator.add,
    "SUBTRACT": operator.sub,
    "MULTIPLY": operator.mul,
    "DIVIDE": lambda a, b: np.divide(a, b, out=np.zeros(3), where=b != 0),
    "POWER": lambda a, b: np.abs(a) ** b,
    "MINIMUM": np.minimum,
    "MAXIMUM": np.maximum,
    "MIX": lambda _, b: b,
}


@dataclasses.dataclass(frozen=True)
class Value:
    factor: np.ndarray
    # An Image Texture node, and the one channel taken from it, if not its colour.
    texture: ResolvedSocket | None = None
    channel: int | None = None
    # A colour attribute; empty for the mesh's default one.
    attribute: str | None = None
    # Set if the value is 1 from here up, and 0 below.
    cutoff: float | None = None
    # Whether it is 1 minus the texture that the factor multiplies.
    inverted: bool = False
    # Whether only the brightness of its texture or attribute is meant.
    grey: bool = False

    @property
    def constant(self) -> bool:
        return self.texture is None and self.attribute is None

    @property
    def number(self) -> float:
        return float(self.factor[0] if np.ptp(self.factor) == 0 else REC709_LUMINANCE @ self.factor)

    def scaled(self, factor: float | np.ndarray) -> "Value":
        return dataclasses.replace(self, factor=self.factor * factor)


def constant(value: Any) -> Value:
    return Value(np.nan_to_num(np.resize(np.array(value, float), 3), posinf=0, neginf=0))


class Values:
    """Reads the values of one material, light or world, and notes what it had to simplify."""

    def __init__(self, say: Say, of_lamp: bool = False) -> None:
        self._say = say
        self._steps = self._depth = 0
        # What the plain look lacks; and what a graph would lack too.
        self.simplified: dict[str, None] = {}
        self.undrawn: dict[str, None] = {}
        # An IES Texture node that the value is multiplied by.
        self.ies_node: Any = None
        # For a lamp: the output of a Light Falloff node that the value is multiplied by, and that node's Smooth.
        self.falloff: tuple[str, float] | None = None
        self._of_lamp = of_lamp
        self.attribute_outputs: set[str] = set()

    def simplify(self, what: str) -> None:
        self.simplified[what] = None

    def report(self, kind: str, name: str) -> None:
        if self.simplified:
            self._say(
                Diagnostic(
                    "unsupported",
                    name,
                    f"{kind} '{name}' gets its closest plain look, without: {', '.join(self.simplified)}.",
                )
            )

    def exhausted(self) -> bool:
        self._steps += 1
        if spent := self._steps > _MAX_STEPS or self._depth > _MAX_DEPTH:
            self.simplify("part of a very large node tree")
        return spent

    def read(self, resolved: ResolvedSocket) -> Value:
        self._depth += 1
        value = self._read(resolved)
        self._depth -= 1
        # A colour that goes into a socket for one number turns grey.
        if resolved.via_number and resolved.socket.type in ("RGBA", "VECTOR"):
            return dataclasses.replace(value, factor=np.full(3, value.number), grey=True)
        return value

    def _read(self, resolved: ResolvedSocket) -> Value:
        if self.exhausted():
            return constant(0.5)
        node = resolved.node
        match resolved.kind:
            case "" | "RGB" | "VALUE":
                return constant(resolved.value)
            case "TEX_IMAGE" if (
                node.image and node.image.source in ("SEQUENCE", "TILED") and not has_pixels(node.image)
            ):
                self.simplify(f"the frames or tiles of '{node.image.name}'")
                return constant(1 if resolved.socket.name == "Alpha" else 0.5)
            case "TEX_IMAGE" if self.usable(node.image):
                return Value(np.ones(3), resolved, ALPHA if resolved.socket.name == "Alpha" else None)
            case "TEX_IMAGE":
                return constant(1 if resolved.socket.name == "Alpha" else 0.5)
            case "VERTEX_COLOR":
                return self._attribute(node.layer_name, resolved)
            case "ATTRIBUTE" if node.attribute_type == "GEOMETRY" and resolved.socket.name in ("Color", "Alpha"):
                return self._attribute(node.attribute_name, resolved)
            case "SEPARATE_COLOR" | "SEPRGB" if getattr(node, "mode", "RGB") == "RGB":
                value, channel = self.read(resolved.input(0)), list(node.outputs).index(resolved.socket)
                if value.attribute is not None or value.channel is not None:
                    self.simplify(node.bl_label)
                return dataclasses.replace(value, factor=np.full(3, value.factor[channel]), channel=channel)
            case "MIX" | "MIX_RGB":
                blend = node.blend_type if getattr(node, "data_type", "RGBA") == "RGBA" else "MIX"
                return self._mix(blend, resolved)
            case "MATH":
                return self._math(resolved)
            case "INVERT" if not resolved.input(0).kind and resolved.input(0).socket.default_value == 1:
                return self.complement(self.read(resolved.input(1)), node.bl_label)
            case "TEX_IES":
                self.ies_node = node
                if resolved.input("Vector").kind:
                    self.simplify("the IES node's Vector input")
                return self.read(resolved.input("Strength")) if node.name != OWN_IES_NODE else constant(1)
            case "LIGHT_FALLOFF" if self._of_lamp:
                self.falloff = resolved.socket.name, max(self.plain(resolved.input("Smooth")).number, 0.0)
                return self.read(resolved.input("Strength"))
            case "BLACKBODY":
                return Value(blackbody_rgb(min(max(self.plain(resolved.input(0)).number, MIN_KELVIN), 12000)))
        return self._guess(resolved)

    def _attribute(self, name: str, resolved: ResolvedSocket) -> Value:
        self.attribute_outputs.add(resolved.socket.name)
        return Value(np.ones(3), attribute=name)

    def plain(self, resolved: ResolvedSocket) -> Value:
        """For an input that takes no texture."""
        value = self.read(resolved)
        if not value.constant:
            self.simplify("a texture on an input that glTF gives none")
        return self.flattened(value)

    @staticmethod
    def flattened(value: Value) -> Value:
        if value.texture is None or value.channel == ALPHA:
            return Value(value.factor)
        mean = mean_color(value.texture.node.image)
        mean = mean if value.channel is None else mean[value.channel]
        return Value(value.factor * (1 - mean if value.inverted else mean))

    def complement(self, value: Value, label: str) -> Value:
        """1 minus the value."""
        if value.texture and value.attribute is None and (value.factor == 1).all():
            return dataclasses.replace(
                value, inverted=not value.inverted, cutoff=None if value.cutoff is None else 1 - value.cutoff
            )
        if not value.constant:
            self.simplify(label)
        return Value(1 - self.flattened(value).factor)

    def product(self, a: Value, b: Value) -> Value:
        if a.texture and b.texture:
            self.simplify("a second texture on one input")
            b = self.flattened(b)
        if a.attribute is not None and b.attribute is not None:
            self.simplify("a second colour attribute on one input")
        textured = a if a.texture else b
        attribute = b.attribute if a.attribute is None else a.attribute
        cutoff = b.cutoff if a.cutoff is None else a.cutoff
        return Value(
            a.factor * b.factor,
            textured.texture,
            textured.channel,
            attribute,
            cutoff,
            textured.inverted,
            textured.grey if textured.texture else a.grey or b.grey,
        )

    def blend(self, a: Value, b: Value, share: float) -> Value:
        """The nearest thing to a mix: exact for constants, and otherwise the textured side."""
        if a.constant and b.constant:
            return Value(a.factor + (b.factor - a.factor) * share)
        return a if share == 0 or (share < 1 and not a.constant and (b.constant or share <= 0.5)) else b

    def _mix(self, blend: str, resolved: ResolvedSocket) -> Value:
        share, a, b = (self.read(resolved.input(i)) for i in range(3))
        amount = min(max(self.flattened(share).number, 0), 1)
        clamps = getattr(resolved.node, "use_clamp", False) or getattr(resolved.node, "clamp_result", False)
        if (
            (clamps and (blend not in ("MIX", "MULTIPLY") or max(*a.factor, *b.factor) > 1))
            or share.number != amount
            or np.ptp(share.factor)
        ):
            self.simplify(resolved.node.bl_label)
        if blend == "MULTIPLY" and share.constant and (amount == 1 or b.constant):
            return self.product(a, dataclasses.replace(b, factor=1 + (b.factor - 1) * amount))
        if a.constant and b.constant and blend in _ARITHMETIC:
            b, blend = constant(_ARITHMETIC[blend](a.factor, b.factor)), "MIX"
        if not share.constant or blend != "MIX" or not (amount in (0, 1) or (a.constant and b.constant)):
            self.simplify(resolved.node.bl_label)
        return self.blend(a, b, amount if blend == "MIX" else 0.0 if not a.constant else amount / 2)

    def _math(self, resolved: ResolvedSocket) -> Value:
        operation = resolved.node.operation
        a = self.read(resolved.input(0))
        if operation == "ROUND" and not a.constant:
            return dataclasses.replace(a, cutoff=0.5)
        if operation not in (*_ARITHMETIC, "GREATER_THAN", "LESS_THAN"):
            self.simplify(resolved.node.bl_label)
            return a
        # The exporter's own pattern for a cutoff is 1 - (alpha < cutoff).
        if operation == "SUBTRACT" and a.constant and a.number == 1 and (test := resolved.input(1)).kind == "MATH":  # noqa: SIM102
            if test.node.operation == "LESS_THAN" and not (alpha := self.read(test.input(0))).constant:
                return dataclasses.replace(alpha, cutoff=self.plain(test.input(1)).number)
        b = self.read(resolved.input(1))
        if a.constant and b.constant:
            compare = {"GREATER_THAN": operator.gt, "LESS_THAN": operator.lt}
            result = (_ARITHMETIC | compare)[operation](np.full(3, a.number), np.full(3, b.number))
            return constant(np.clip(result, 0, 1) if resolved.node.use_clamp else result)
        if operation == "SUBTRACT" and a.constant and a.number == 1:
            return self.complement(b, resolved.node.bl_label)
        if operation == "MULTIPLY":
            return self.product(a, b)
        varying, limit = (a, b) if operation == "GREATER_THAN" else (b, a)
        if operation in ("GREATER_THAN", "LESS_THAN") and limit.constant:
            return dataclasses.replace(varying, cutoff=limit.number)
        self.simplify(resolved.node.bl_label)
        return b if a.constant else a

    def _guess(self, resolved: ResolvedSocket) -> Value:
        node = resolved.node
        if resolved.kind == "LIGHT_FALLOFF" and resolved.socket.name == "Quadratic":
            return self.read(resolved.input("Strength"))
        self.simplify(node.bl_label)
        names = [socket.name for socket in node.inputs if not socket.is_unavailable]
        if resolved.kind == "VALTORGB":
            return constant(
                to_rec709(np.mean([node.color_ramp.evaluate(x) for x in np.linspace(0.25, 0.75, 9)], axis=0))
            )
        if resolved.kind == "TEX_ENVIRONMENT" and self.usable(node.image):
            return constant(mean_color(node.image))
        if resolved.socket.type == "RGBA" and {"Color1", "Color2"} <= set(names):
            return self.blend(self.read(resolved.input("Color1")), self.read(resolved.input("Color2")), 0.5)
        # Most other nodes adjust one main input.
        main = next((name for name in ("Color", "Value", "Strength") if name in names), None)
        return self.read(resolved.input(main)) if main else constant(0.5)

    def usable(self, image: bpy.types.Image | None) -> bool:
        if image is None:
            self.simplify("an image node with no image")
        elif not has_pixels(image):
            self._say(missing_texture(image))
        return image is not None and has_pixels(image)
