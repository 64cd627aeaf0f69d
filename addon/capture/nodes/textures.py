"""The procedural textures, and images."""

from collections.abc import Callable
from typing import Any

import bpy

from ..images import missing_texture
from ..sockets import ResolvedSocket
from ..world_graph import Graph
from ..world_render import rendered_panorama
from ..world_sources import CAMERA_RAY
from .builder import NodeView, Translator, place
from .converters import folded_mapping
from .inputs import attribute, uv_map

_NOISE_INPUTS = ("W", "Scale", "Detail", "Roughness", "Lacunarity", "Offset", "Gain", "Distortion")
_OCTAVE_INPUTS = ("W", "Scale", "Detail", "Roughness", "Lacunarity", "Randomness")
_BRICK_INPUTS = (
    "Color1",
    "Color2",
    "Mortar",
    "Scale",
    "Mortar Size",
    "Mortar Smooth",
    "Bias",
    "Brick Width",
    "Row Height",
)
# Cycles reads Smart as Cubic.
_INTERPOLATIONS = {"Linear": 0, "Closest": 1, "Cubic": 2, "Smart": 2}
_EXTENSIONS = ("REPEAT", "EXTEND", "CLIP", "MIRROR")
_NEAREST_SIDE = 3
_SKY_WIDTH_PX = 512
# Mip levels would pinch a panorama at its poles.
_NO_MIPS = 2


def has_own_mapping(node: Any) -> bool:
    """Every texture node has a mapping of its own, in the editor's sidebar."""
    own = node.texture_mapping
    moved = any(own.translation) or any(own.rotation) or tuple(own.scale) != (1, 1, 1)
    return moved or (own.mapping_x, own.mapping_y, own.mapping_z) != ("X", "Y", "Z")


def _vector(n: NodeView, default: Callable[[], int] | None = None) -> int:
    if not any(socket.identifier == "Vector" for socket in n.inputs):
        return n.op("zero")
    vector, own = n.linked_or("Vector", default or (lambda: attribute(n, "generated"))), n.node.texture_mapping
    if not has_own_mapping(n.node):
        return vector
    axes = (own.mapping_x, own.mapping_y, own.mapping_z)
    swapped = n.graph.affine(vector, [[float(axis == name) for name in "XYZW"] for axis in axes])
    return folded_mapping(n, swapped, own.vector_type, own.translation[:], own.rotation[:], own.scale[:])


def _noise(n: NodeView) -> int:
    node, channels = n.node, 3 if n.output == "Color" else 1
    options = [int(node.noise_dimensions[0]), n.option("noise_type"), node.normalize, channels]
    return n.op("noise_texture", _vector(n), *n.all(*_NOISE_INPUTS), options=options)


def _white_noise(n: NodeView) -> int:
    color = n.op("white_noise", *n.all("Vector", "W"), options=[int(n.node.noise_dimensions[0])])
    return color if n.output == "Color" else n.part(color, 0)


def _voronoi(n: NodeView) -> int:
    node, dimensions = n.node, int(n.node.voronoi_dimensions[0])
    options = [dimensions, bpy.app.version >= (5, 0)]
    if node.feature == "N_SPHERE_RADIUS":
        return n.op("voronoi_radius", _vector(n), *n.all("W", "Scale", "Randomness"), options=options)
    inputs = _vector(n), *n.all(*_OCTAVE_INPUTS)
    if node.feature == "DISTANCE_TO_EDGE":
        return n.op("voronoi_edge", *inputs, options=[*options, node.normalize])
    options += [node.normalize, n.option("feature"), n.option("distance") * (dimensions > 1)]
    return n.op(
        f"voronoi_{n.output.lower()}", n.op("voronoi", *inputs, *n.all("Smoothness", "Exponent"), options=options)
    )


def _wave(n: NodeView) -> int:
    rings = n.node.wave_type == "RINGS"
    options = [rings, n.option("rings_direction" if rings else "bands_direction"), n.option("wave_profile")]
    return n.op("wave", _vector(n), *n.all(*range(1, 7)), options=options)


def _checker(n: NodeView) -> int:
    n.graph.binary.add(first := n.op("checker", _vector(n), n["Scale"]))
    return n.op("mix_mix", first, *n.all("Color2", "Color1")) if n.output == "Color" else first


def _magic(n: NodeView) -> int:
    color = n.op("magic", _vector(n), *n.all("Scale", "Distortion"), options=[n.node.turbulence_depth])
    return color if n.output == "Color" else n.op("average", color)


def _brick(n: NodeView) -> int:
    node, constant = n.node, n.graph.constant
    rows = constant((node.offset, node.squash)), constant((node.offset_frequency, node.squash_frequency))
    color = n.op("brick", _vector(n), *n.all(*_BRICK_INPUTS), *rows)
    return color if n.output == "Color" else n.part(color, 3)


def _gabor(n: NodeView) -> int:
    inputs = n.all("Scale", "Frequency", "Anisotropy", "Orientation 2D", "Orientation 3D")
    return n.part(n.op("gabor", _vector(n), *inputs, options=[int(n.node.gabor_type[0])]), n.output_number())


def _image(n: NodeView) -> int:
    node, graph, is_alpha = n.node, n.graph, n.output == "Alpha"
    if node.image is None:
        graph.left_out["an image, in a node that has none"] = None
        return graph.constant(1 if is_alpha else (1, 0, 1))
    if (found := graph.capture.images.for_graph(node, graph.capture.scene.frame_current)) is None:
        graph.capture.say(missing_texture(node.image))
        return graph.constant(1 if is_alpha else 0.5)
    extension = _EXTENSIONS.index("EXTEND" if found.tiles else getattr(node, "extension", "REPEAT"))
    options = [place(graph.images, found), _INTERPOLATIONS[node.interpolation], extension, not is_alpha]
    vector = _vector(n, (lambda: uv_map(n)) if node.type == "TEX_IMAGE" else lambda: n.op("world_position"))
    if node.projection == "BOX":
        normal, blends = n.op("to_object", graph.normal, options=[2]), node.projection_blend > 0
        sides = [
            n.op("project_box", vector, normal, options=[axis]) for axis in (range(3) if blends else [_NEAREST_SIDE])
        ]
        colors = [n.op("image", uv, options=options) for uv in sides]
        color = n.op("blend_box", *colors, normal, graph.constant(node.projection_blend)) if blends else colors[0]
    else:
        uv = vector if node.projection == "FLAT" else n.op(f"project_{node.projection.lower()}", vector)
        color = n.op("image", uv, options=options)
    if not is_alpha:
        return color
    if all(map(graph.capture.images.is_cut_out, found.ids)):
        graph.binary.add(n.part(color, 3))
    return n.part(color, 3)


def _sky(n: NodeView) -> int:
    """A panorama, which Cycles makes as it does a world's."""
    sky = Graph(n.graph.capture, ResolvedSocket(n.resolved.socket), CAMERA_RAY, _SKY_WIDTH_PX, alone=True)
    found = n.graph.capture.images.computed(sky, lambda: rendered_panorama(sky, bool))
    direction = _vector(n) if n.inputs else attribute(n, "generated")
    options = [place(n.graph.images, found), _INTERPOLATIONS["Linear"], _EXTENSIONS.index("EXTEND"), _NO_MIPS]
    return n.op("image", n.op("project_equirectangular", direction), options=options)


TRANSLATORS: dict[str, Translator] = {
    "TEX_NOISE": _noise,
    "TEX_WHITE_NOISE": _white_noise,
    "TEX_VORONOI": _voronoi,
    "TEX_WAVE": _wave,
    "TEX_CHECKER": _checker,
    "TEX_GRADIENT": lambda n: n.op(f"gradient_{n.node.gradient_type.lower()}", _vector(n)),
    "TEX_MAGIC": _magic,
    "TEX_BRICK": _brick,
    "TEX_GABOR": _gabor,
    "TEX_SKY": _sky,
    "TEX_IMAGE": _image,
    "TEX_ENVIRONMENT": _image,
}
