"""What is plugged into a Volume output: an even medium, and a graph for a density that varies."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ...renderer.core.diagnostics import Diagnostic
from .context import Capture
from .nodes import TRANSLATORS
from .nodes.builder import GraphBuilder
from .nodes.material import CapturedGraph
from .sockets import ResolvedSocket, surface_socket
from .values import Values

# The bounds of the fog's settings.
_MAX_FOG_PER_M, _MAX_ANISOTROPY = 1000.0, 0.95


class Medium(NamedTuple):
    """Each is RGB, for one Blender unit of length."""

    absorption: np.ndarray
    scattering: np.ndarray
    emission: np.ndarray
    # The scattering times its anisotropy.
    forward: np.ndarray

    @property
    def extinction(self) -> np.ndarray:
        return self.absorption + self.scattering


class _Term(NamedTuple):
    """One volume shader."""

    # For a density of 1.
    medium: Medium
    # What nodes scale it by: its density, and the factors of mixes. With True, that is one minus the socket.
    factors: tuple[tuple[ResolvedSocket, bool], ...]


def _terms(values: Values, resolved: ResolvedSocket, mixes: tuple = ()) -> Iterator[_Term]:
    none = np.zeros(3)

    def plain(name: str, least: float = 0.0) -> np.ndarray:
        return np.maximum(values.plain(resolved.input(name)).factor, least)

    def scattering(absorption: np.ndarray, color: np.ndarray) -> _Term:
        shown = any(socket.name == "Anisotropy" and not socket.is_unavailable for socket in resolved.node.inputs)
        forward = color * plain("Anisotropy", -1) if shown else none
        return _Term(Medium(absorption, color, none, forward), (*mixes, (resolved.input("Density"), False)))

    match "" if values.exhausted() else resolved.kind:
        case "VOLUME_ABSORPTION":
            yield scattering(np.maximum(1 - plain("Color"), 0), none)
        case "VOLUME_SCATTER":
            yield scattering(none, plain("Color"))
        case "PRINCIPLED_VOLUME":
            absorbed = np.maximum(1 - plain("Color"), 0) * np.maximum(1 - np.sqrt(plain("Absorption Color")), 0)
            yield scattering(absorbed, plain("Color"))
            yield _Term(Medium(none, none, plain("Emission Color") * plain("Emission Strength"), none), mixes)
        case "EMISSION":
            yield _Term(Medium(none, none, plain("Color") * plain("Strength"), none), mixes)
        case "ADD_SHADER":
            for side in (0, 1):
                yield from _terms(values, resolved.input(side), mixes)
        case "MIX_SHADER":
            for side in (1, 2):
                yield from _terms(values, resolved.input(side), (*mixes, (resolved.input(0), side == 1)))
        case _ if resolved.kind:
            values.simplify("its volume")


def read_medium(
    capture: Capture, material: Any, values: Values, resolved: ResolvedSocket
) -> tuple[Medium, CapturedGraph | None]:
    """In metres. The graph, if there is one, gives the extinction, and the medium then gives only the colours."""
    terms, trial, total = list(_terms(values, resolved)), Values(lambda _: None), np.zeros((4, 3))
    varies = False
    for medium, factors in terms:
        scale = 1 / capture.metres_per_unit
        for socket, inverted in factors:
            trial.simplified = {}
            number = max(trial.plain(socket).number, 0.0)
            if trial.simplified:
                varies, number = varies or bool(medium.extinction.any()), 0.5
            scale *= max(1 - number, 0.0) if inverted else number
        total += np.array([np.broadcast_to(part, 3) for part in medium]) * scale
    return Medium(*total), _density_graph(capture, material, terms) if varies else None


def world_fog(capture: Capture) -> dict[str, Any]:
    """The settings of an even fog that stands for the world's volume, if it has one."""
    world: Any = capture.world
    resolved = world and capture.depsgraph.view_layer.use_volumes and surface_socket(world, "Volume")
    if not resolved or not resolved.kind:
        return {}
    values = Values(capture.say)
    medium, graph = read_medium(capture, world, values, resolved)
    if graph:
        text = f"World '{world.name}' is drawn without its volume, whose density varies. Put that in a mesh instead."
        capture.say(Diagnostic("unsupported", world.name, text))
        return {}
    if medium.emission.any():
        values.simplify("the glow of its volume")
    values.report("World", world.name)
    if not (density_per_m := float(medium.extinction.mean())):
        return {}
    text = f"World '{world.name}' has its volume drawn as fog, which dims no lamp. For Cycles' light, put it in a mesh."
    capture.say(Diagnostic("unsupported", world.name, text))
    anisotropy = medium.forward.sum() / (medium.scattering.sum() or 1)
    return {
        "fog_density_per_m": min(density_per_m, _MAX_FOG_PER_M),
        "fog_color": (medium.scattering / density_per_m).clip(0, 1).tolist(),
        "fog_anisotropy": float(np.clip(anisotropy, -_MAX_ANISOTROPY, _MAX_ANISOTROPY)),
    }


def _density_graph(capture: Capture, material: Any, terms: list[_Term]) -> CapturedGraph:
    graph = GraphBuilder(capture, material, TRANSLATORS, ())
    total = zero = graph.op("zero")
    for medium, factors in terms:
        term = graph.constant(medium.extinction.mean() / capture.metres_per_unit)
        for socket, inverted in factors:
            factor = graph.read(socket, "VALUE")
            factor = graph.op("math_subtract", graph.op("one"), factor) if inverted else factor
            term = graph.op("math_multiply", term, graph.op("math_maximum", factor, zero))
        total = graph.op("math_add", total, term)
    graph.lobes["density"] = None
    finished = graph.finish(graph.op("emission", total, graph.op("one")))
    return CapturedGraph(finished, "BLEND", tuple(graph.uv_maps), tuple(graph.attributes), tuple(graph.left_out))
