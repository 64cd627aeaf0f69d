"""What each of a material's maps is a function of."""

from typing import Literal, NamedTuple

from msgspec.structs import replace

from ...gpu.node_library import signature
from ...scene.graphs import Graph, Node, pruned, upstream

MapName = Literal["base", "finish", "specular", "coat", "sheen", "normal", "coat_normal", "anisotropy", "emission"]

_OF_THE_MESH = {
    "object_position",
    "mesh_attribute",
    "wireframe",
    "uv_tangent",
    "from_tangent_space",
    "normal_map_fixed",
    "bevel",
}
_OF_THE_PLACE = {"world_position", "world_tangent", "from_object", "from_camera", "to_camera", "normal_map_fixed"}
_OF_THE_PLACE |= {"ambient_occlusion", "raycast"}
_OF_THE_VIEW = {"incoming", "fresnel", "layer_fresnel", "layer_facing", "with_film", "with_low_ior", "fit_material"}
# What no single viewpoint or angle accounts for.
_OF_THE_RAY = {"is_ray", "ray_length", "light_falloff", "backfacing", "window_position", "from_camera", "to_camera"}
# These turn with the surface, so a flat tile can stand for any mesh as long as they are only used as normals.
_DIRECTIONS = {"smooth_normal", "true_normal", "incoming", "bump", "normal_map_tangent", "displacement", "bevel"}
_KEEP_DIRECTIONS = {"math_normalize", "math_add", "math_subtract", "math_scale", "mix_mix"}
_TAKE_DIRECTIONS = {"bump", "displacement", "fresnel", "layer_fresnel", "layer_facing"}
_READ_UVS = {"uv_map", "normal_map_tangent"}


class Needs(NamedTuple):
    """Of some maps. `ends` are the nodes that they take their values from, and `nodes` all that those need."""

    maps: tuple[MapName, ...]
    ends: tuple[int, ...]
    nodes: tuple[int, ...]
    uv_sets: tuple[int, ...]
    # More of the mesh than one UV set; the object's matrix; only its size; only its location; and its `values`.
    mesh: bool
    place: bool
    size: bool
    location: bool
    values: bool


def _is_closure(node: Node) -> bool:
    return node.op not in ("number", "vector") and signature(node.op).result == "Closure"


def _parameters(node: Node) -> list[str]:
    return [name for kind, name in signature(node.op).parameters if kind != "const int"]


def _without(graph: Graph, op: str) -> Graph:
    """What such a node fed gets the node's first input."""
    sources = {i: node.inputs[0] for i, node in enumerate(graph.nodes) if node.op == op}
    nodes = (Node(node.op, tuple(sources.get(i, i) for i in node.inputs), node.options) for node in graph.nodes)
    return replace(graph, nodes=pruned(tuple(nodes)))


def without_even_film(graph: Graph) -> tuple[Graph, tuple[float, float] | None]:
    """glTF has a film of its own, for a material that is one shader. Also returns its nanometres and its index."""
    films = [node for node in graph.nodes if node.op == "with_film"]
    if len(films) != 1 or is_mixed(graph) or any(graph.nodes[i].op != "number" for i in films[0].inputs[1:]):
        return graph, None
    thickness_nm, ior = (graph.numbers[graph.nodes[i].options[0]] for i in films[0].inputs[1:])
    return _without(graph, "with_film"), (thickness_nm, max(ior, 1.0))


def with_gltf_lobes(graph: Graph) -> Graph:
    """Subsurface and Toon lobes become diffuse. A second gloss becomes a coat if it may be a Glossy BSDF."""
    lobes = {*graph.lobes} - {"subsurface", "toon", "second_gloss"}
    if "second_gloss" in graph.lobes and any(node.op == "bsdf_glossy" for node in graph.nodes):
        lobes |= {"second_gloss", "coat"}
    return replace(_without(graph, "with_subsurface"), lobes=tuple(sorted(lobes)))


def is_mixed(graph: Graph) -> bool:
    return bool(graph.nodes[-1].options[0])


def follows_the_view(graph: Graph) -> bool:
    return any(node.op in _OF_THE_VIEW for node in graph.nodes[: None if is_mixed(graph) else -1])


def follows_the_ray(graph: Graph) -> bool:
    return any(node.op in _OF_THE_RAY for node in graph.nodes)


def shader_inputs(graph: Graph) -> dict[str, set[int]]:
    """The nodes that are plugged into shaders, by their part, or as the share of a mix."""
    parts: dict[str, set[int]] = {name: set() for name in ("base", "finish", "normal", "tangent", "emission", "share")}
    for node in filter(_is_closure, graph.nodes):
        for name, source in zip(_parameters(node), node.inputs, strict=False):
            glows = node.op == "emission" or name.startswith("emission")
            part = (
                "emission" if glows else "base" if name in ("color", "alpha") else name if name in parts else "finish"
            )
            if not _is_closure(graph.nodes[source]):
                parts[part].add(source)
            if (node.op, name) == ("with_coat", "tint"):
                parts["base"].add(source)
    return parts


def needs_of(graph: Graph) -> list[Needs]:
    """Maps that are functions of different things are listed apart, so that a tile stays a tile under a noisy bump."""
    parts = shader_inputs(graph)
    layers: list[MapName] = [name for name in ("coat", "sheen") if name in graph.lobes]
    base, finish, normal = parts["base"] | parts["share"], parts["finish"] | parts["share"], parts["normal"]
    if is_mixed(graph) or {"tint", "translucency"} & {*graph.lobes}:
        base = finish = base | finish
        normal = normal | base if len(normal) > 1 else normal
    groups: list[tuple[tuple[MapName, ...], set[int]]] = [(("base",), base), (("finish", "specular", *layers), finish)]
    # A direction of anisotropy is in the normal map's tangent space, so the two lie alike.
    if parts["tangent"]:
        groups.append((("normal", "anisotropy"), normal | parts["tangent"] | finish))
    elif any(graph.nodes[number].op != "smooth_normal" for number in parts["normal"]):
        groups.append((("normal", "coat_normal") if "coat" in graph.lobes else ("normal",), normal))
    if "emission" in graph.lobes:
        groups.append((("emission",), parts["emission"] | parts["share"]))
    return [_needs(graph, maps, ends, parts["normal"] if "normal" in maps else set()) for maps, ends in groups]


def _needs(graph: Graph, maps: tuple[MapName, ...], ends: set[int], normals: set[int]) -> Needs:
    numbers, directions = upstream(graph.nodes, ends), set[int]()
    in_object = in_world = False
    for number in numbers:
        node = graph.nodes[number]
        vectors = (
            node.inputs[1:] if node.op == "mix_mix" else node.inputs[:1] if node.op == "math_scale" else node.inputs
        )
        only_directions = directions.issuperset(vectors)
        if node.op in _DIRECTIONS or (node.op in _KEEP_DIRECTIONS and only_directions):
            directions.add(number)
        elif node.op == "to_object":
            in_object, in_world = True, in_world or not only_directions
        elif node.op not in _TAKE_DIRECTIONS and not (node.op == "math_dot_product" and only_directions):
            in_world |= not directions.isdisjoint(node.inputs)
    ops = {graph.nodes[number].op for number in numbers}
    place = in_world or ends & directions != normals or bool(ops & _OF_THE_PLACE)
    uv_sets = tuple(sorted({graph.nodes[i].options[0] for i in numbers if graph.nodes[i].op in _READ_UVS}))
    mesh = place or in_object or len(uv_sets) > 1 or bool(ops & _OF_THE_MESH)
    size = bool(ops & {"bump", "wireframe", "bevel"})
    return Needs(
        maps, tuple(ends), tuple(numbers), uv_sets, mesh, place, size, "object_location" in ops, "object_value" in ops
    )
