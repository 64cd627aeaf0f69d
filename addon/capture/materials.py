"""Blender's materials as glTF's, with a graph beside each one that glTF cannot hold."""

import math
from typing import Any, NamedTuple

import bpy
import numpy as np
from msgspec.structs import replace

from ...renderer.core.diagnostics import Diagnostic
from ...renderer.scene.materials import (
    SRGB_SLOTS,
    GlassOptions,
    LightmapUse,
    Material,
    MaterialOptions,
    Rgb,
    Slot,
    Texture,
    Wrap,
    texture_transform,
)
from ..properties.declared import declared_values, ours
from ..properties.stand_ins import chosen_side_px
from .color_space import to_rec709
from .context import Capture
from .images import Channel, has_pixels
from .media import Medium, read_medium
from .nodes.builder import TooLargeError
from .nodes.material import capture_graph
from .nodes.textures import has_own_mapping
from .sockets import ResolvedSocket, all_nodes, follow, surface_socket
from .surfaces import Surface, is_velvet, read_surface, scatters_once
from .values import ALPHA, Value, Values, constant

_WRAPS: dict[str, Wrap] = {"REPEAT": "repeat", "EXTEND": "clamp", "CLIP": "clamp", "MIRROR": "mirror"}
_MIN_DENSITY_PER_M, _MAX_DENSITY_PER_M = 1e-3, 1e4
# An image this large is seldom magnified enough for cubic and linear interpolation to differ.
_MIN_SMOOTH_PX = 512
_FLAT = 0.5, 0.5, 1.0
_OCCLUSION_GROUPS = ("gltf material output", "gltf settings")


class Look(NamedTuple):
    """A material, and what it needs from a mesh. An empty name means the mesh's default attribute."""

    material: Material
    # Indexed by the textures' `uv_set`.
    uv_maps: tuple[str, ...] = ()
    color_attribute: str | None = None
    # Whether that attribute tints the colour, and whether it scales alpha.
    attribute_uses: tuple[bool, bool] = (False, False)
    casts_shadow: bool = True
    # What its graph reads of the mesh, by the names of nodes/attributes.py.
    attributes: tuple[str, ...] = ()


# What Cycles gives a face with no material.
DEFAULT_LOOK = Look(Material(base_color=(0.8, 0.8, 0.8), metallic=0.0, roughness=0.5, double_sided=True))
DEFAULT_ID = ""
# No UV map can have this name.
SECOND_UV_MAP = "\0second"


def rgb(factor: np.ndarray, maximum: float = math.inf) -> Rgb:
    red, green, blue = np.clip(factor, 0, maximum).tolist()
    return red, green, blue


def _share(value: Value) -> float:
    return min(max(value.number, 0.0), 1.0)


def capture_material(capture: Capture, source: bpy.types.Material) -> Look:
    values, resolved = Values(capture.say), surface_socket(source)
    if resolved is None:
        color = to_rec709(np.array(source.diffuse_color))
        plain = (color, source.metallic, source.roughness, 1, source.specular_intensity)
        surface = Surface(*map(constant, plain))  # type: ignore[arg-type]
    elif not resolved.kind and not resolved.groups and resolved.node.inputs["Volume"].is_linked:
        surface = Surface(alpha=constant(0))
    else:
        surface = read_surface(values, resolved)
    look = _Builder(capture, values).build(surface, _occlusion(values, source) if resolved else None)
    if resolved and resolved.kind and surface_socket(source, "Displacement").kind:
        values.simplify("Displacement")
    if resolved and resolved.kind and values.simplified:
        look = _with_graph(capture, source, look, values)
    look.material.double_sided = not source.use_backface_culling
    options = declared_values(MaterialOptions, ours(source))
    options["diffuse_roughness"] = _share(surface.diffuse_roughness)
    options["single_scattering"] = bool(resolved and scatters_once(source.node_tree))
    has_sheen = "sheen" in look.material.graph.lobes if look.material.graph else any(look.material.sheen)
    options["microfiber_sheen"] = has_sheen and not any(map(is_velvet, all_nodes(source.node_tree)))
    material = look.material.with_options(MaterialOptions(**options))
    if "glass" in material.graph.lobes if material.graph else material.transmission and not surface.thin:
        material.thickness = GlassOptions(**declared_values(GlassOptions, ours(source))).thickness_m
    if surface.translucency and not material.translucency:
        tint = surface.translucent_color.factor / np.maximum(surface.base_color.factor, 1e-3)
        material.translucency, material.translucency_color = surface.translucency, rgb(tint, 1000)
    if resolved and (inside := surface_socket(source, "Volume")) and inside.kind:
        medium, density = read_medium(capture, source, values, inside)
        material = _with_medium(material, medium, bool(resolved.kind), values, bool(density))
        if density and resolved.kind:
            values.simplify("its volume's varying density")
        elif density:
            material.graph, look = density.graph, look._replace(uv_maps=density.uv_maps, attributes=density.attributes)
            values.simplified |= dict.fromkeys(density.left_out)
    if left_out := values.simplified | values.undrawn:
        text = f"Material '{source.name_full}' is drawn without: {', '.join(left_out)}."
        capture.say(Diagnostic("unsupported", source.name_full, text))
    return _with_lightmap(capture, look._replace(material=material), ours(source))


def _with_graph(capture: Capture, source: bpy.types.Material, look: Look, values: Values) -> Look:
    try:
        found = capture_graph(capture, source, look.uv_maps)
    except (TooLargeError, RecursionError) as error:
        size = error if isinstance(error, TooLargeError) else "too long a chain of nodes"
        text = f"Material '{source.name_full}' gets its closest plain look, as its nodes have {size}. Simplify them."
        capture.say(Diagnostic("simplified_material", source.name_full, text))
        values.simplified = {}
        return look
    found.graph.side_px = chosen_side_px(capture.scene, source)
    values.simplified = dict.fromkeys(found.left_out)
    material = replace(look.material, graph=found.graph, alpha_mode=found.alpha_mode, alpha_cutoff=0.5)
    # Only a last mix with clear Transparent for shadow rays takes all of the shadow away.
    last = surface_socket(source)
    by_ray = last.kind == "MIX_SHADER" and last.input(0).kind == "LIGHT_PATH"
    casts_shadow = look.casts_shadow or not by_ray or "tint" in found.graph.lobes or found.alpha_mode != "MASK"
    return look._replace(
        material=material, uv_maps=found.uv_maps, attributes=found.attributes, casts_shadow=casts_shadow
    )


def _with_medium(material: Material, medium: Medium, has_surface: bool, values: Values, varies: bool) -> Material:
    """Glass absorbs by it. With no surface, it is volumetric, or tinted air if it only absorbs."""
    density_per_m = min(float(medium.extinction.mean()), _MAX_DENSITY_PER_M)
    absorption_per_m, cloudy = (
        rgb(medium.extinction, _MAX_DENSITY_PER_M),
        medium.scattering.any() or medium.emission.any(),
    )
    if has_surface:
        if cloudy or not material.thickness:
            values.simplify("its volume")
        return replace(material, absorption_per_m=absorption_per_m) if material.thickness else material
    if not (cloudy or varies):
        air = replace(material, base_color=(1.0, 1.0, 1.0), alpha=1.0, alpha_mode="OPAQUE", roughness=0.0, ior=1.0)
        return replace(air, transmission=1.0, thickness=1.0, absorption_per_m=absorption_per_m)
    density_per_m = max(density_per_m, _MIN_DENSITY_PER_M)
    return replace(
        material,
        base_color=rgb(medium.scattering / density_per_m, 1),
        emissive=rgb(medium.emission / density_per_m),
        # For engines that draw its faces.
        alpha=0.3,
        blend_mode="volumetric",
        density_per_m=density_per_m,
        phase_anisotropy=float(np.clip(medium.forward.sum() / (medium.scattering.sum() + 1e-30), -0.95, 0.95)),
    )


def _with_lightmap(capture: Capture, look: Look, group: Any) -> Look:
    if (image := group.lightmap) is None:
        return look
    if not has_pixels(image):
        capture.say(
            Diagnostic(
                "unreadable_file",
                image.filepath,
                f"Lightmap '{image.name}' is missing or unreadable ({image.filepath}), and is left out.",
            )
        )
        return look
    uv_maps = tuple(dict.fromkeys([*look.uv_maps, name := group.lightmap_uv_map or SECOND_UV_MAP]))
    look.material.lightmap = LightmapUse(capture.images.lightmap(image), uv_maps.index(name), group.lightmap_strength)
    return look._replace(uv_maps=uv_maps)


def _occlusion(values: Values, source: Any) -> Value | None:
    """glTF's occlusion goes into a node group that Cycles ignores. A Mix from white sets its strength."""
    for node in source.node_tree.nodes:
        named = node.type == "GROUP" and node.node_tree and node.node_tree.name.lower().startswith(_OCCLUSION_GROUPS)
        if named and "Occlusion" in node.inputs:
            resolved, strength = follow(node.inputs["Occlusion"]), 1.0
            if resolved.kind == "MIX" and resolved.node.blend_type == "MIX":
                resolved, strength = resolved.input(2), values.plain(resolved.input(0)).number
            return values.read(resolved).scaled(strength)
    return None


def _inset(transform: dict[str, Any], padded_px: np.ndarray) -> dict[str, Any]:
    """The texture transform for an image that has gained a border of one texel."""
    shrink = (padded_px - 2) / padded_px
    offset = np.array(transform.get("offset", (0, 0))) * shrink + 1 / padded_px
    return transform | {
        "offset": tuple(offset.tolist()),
        "scale": tuple((shrink * transform.get("scale", (1, 1))).tolist()),
    }


class _Builder:
    def __init__(self, capture: Capture, values: Values) -> None:
        self._capture = capture
        self._values = values
        self._uv_maps: list[str] = []
        self._textures: dict[Slot, Texture] = {}

    def build(self, surface: Surface, occlusion: Value | None) -> Look:
        values, alpha = self._values, surface.alpha
        unlit = surface.unlit and bool(surface.emission.factor.max() <= 1)
        color, emission = (surface.emission, constant(0)) if unlit else (surface.base_color, surface.emission)
        # glTF splits a level above Blender's default between its factor and its colour.
        specular = max(2 * surface.specular_level.number, 0.0)
        material = Material(
            base_color=rgb(color.factor, 1),
            alpha=_share(alpha),
            alpha_mode="MASK"
            if alpha.cutoff is not None
            else "OPAQUE"
            if alpha.constant and alpha.number >= 1
            else "BLEND",
            alpha_cutoff=0.5 if alpha.cutoff is None else max(alpha.cutoff, 0.0),
            metallic=_share(surface.metallic),
            roughness=_share(surface.roughness),
            emissive=rgb(emission.factor),
            ior=max(values.flattened(surface.ior).number, 1.0),
            specular=min(specular, 1.0),
            specular_color=rgb(surface.specular_tint.factor * max(specular, 1.0)),
            transmission=_share(surface.transmission),
            unlit=unlit,
            textures=self._textures,
        )
        self._gather("base_color", color, color, color, alpha)
        # A mask looks the same as blending such an image, and costs far less here and in every engine.
        only_image = material.alpha_mode == "BLEND" and alpha.texture and alpha.attribute is None and alpha.number == 1
        if only_image and self._capture.images.is_cut_out(self._textures["base_color"].image):
            material.alpha_mode = "MASK"
        if emission.factor.any():
            self._gather("emissive", emission, emission, emission, None)
        self._gather("metallic_roughness", None, surface.roughness, surface.metallic, None)
        self._gather("specular", None, None, None, surface.specular_level)
        self._gather("specular_color", *[surface.specular_tint] * 3, None)
        if occlusion and occlusion.texture:
            material.occlusion_strength = _share(occlusion)
            self._gather("occlusion", occlusion, None, None, None)
        if surface.normal:
            material.normal_scale = self._normal_map("normal", surface.normal)
        self._add_layers(material, surface)
        others = (emission, surface.metallic, surface.roughness, surface.specular_level, surface.specular_tint)
        if any(value.attribute is not None for value in others):
            values.simplify("a colour attribute on anything but base colour and alpha")
        if any(value.cutoff is not None for value in (color, *others)):
            values.simplify("a threshold on anything but alpha")
        shares = (
            color,
            alpha,
            surface.metallic,
            surface.roughness,
            surface.transmission,
            surface.coat,
            surface.coat_roughness,
        )
        if any(value.factor.max() > 1 and not value.constant for value in shares):
            values.simplify("a texture that is scaled up")
        if color.factor.max() > 1 and not surface.transmission.factor.any():
            values.simplify("a colour above 1")
        if surface.ior.constant and surface.ior.number < 1:
            values.simplify("an IOR below 1")
        if surface.metallic.constant and material.metallic and surface.specular_tint.factor.min() < 1:
            values.simplify("a metal's Specular Tint")
        layers = (surface.transmission, surface.coat, surface.coat_roughness, surface.sheen, surface.sheen_tint)
        if not (surface.ior.constant and surface.sheen_roughness.constant) or any(
            v.attribute is not None for v in layers
        ):
            values.simplify("a texture on an input that glTF gives none")
        outputs = {name for name, value in (("Color", color), ("Alpha", alpha)) if value.attribute is not None}
        if outputs != values.attribute_outputs or len({color.attribute, alpha.attribute} - {None}) > 1:
            values.simplify("a colour attribute on anything but base colour and alpha")
        if color.grey and color.attribute is not None:
            values.simplify("a colour attribute's brightness")
        attribute = alpha.attribute if color.attribute is None else color.attribute
        uses = color.attribute is not None, alpha.attribute is not None
        return Look(material, tuple(self._uv_maps), attribute, uses, surface.casts_shadow)

    def _add_layers(self, material: Material, surface: Surface) -> None:
        values = self._values
        if material.transmission:
            self._gather("transmission", surface.transmission, None, None, None)
        if coat := _share(surface.coat):
            material.coat, material.coat_roughness = coat, _share(surface.coat_roughness)
            self._gather("coat", surface.coat, None, None, None)
            self._gather("coat_roughness", None, surface.coat_roughness, None, None)
            if surface.coat_normal:
                material.coat_normal_scale = self._normal_map("coat_normal", surface.coat_normal)
        if surface.sheen.factor.any():
            sheen = values.product(surface.sheen_tint, surface.sheen)
            material.sheen, material.sheen_roughness = (
                rgb(sheen.factor, 1),
                _share(values.flattened(surface.sheen_roughness)),
            )
            self._gather("sheen", sheen, sheen, sheen, None)

    def _normal_map(self, slot: Slot, resolved: ResolvedSocket) -> float:
        """Adds the texture, and returns its strength."""
        if resolved.kind == "BUMP":
            self._values.simplify("Bump")
            resolved = resolved.input("Normal")
        if resolved.kind == "NORMAL_MAP" and resolved.node.space == "TANGENT":
            color = self._values.read(resolved.input("Color"))
            self._gather(slot, color, color, color, None)
            if (
                getattr(resolved.node, "convention", "") == "DIRECTX"
                or (color.factor != (_FLAT if color.constant else 1)).any()
            ):
                self._values.simplify(resolved.node.bl_label)
            return self._values.plain(resolved.input("Strength")).number
        if resolved.kind:
            self._values.simplify(resolved.node.bl_label)
        return 1.0

    def _gather(self, slot: Slot, *sources: Value | None) -> None:
        """Makes one texture whose four channels are these values' textures."""
        channels: list[Channel | None] = []
        textures = [value.texture for value in sources if value and value.texture]
        for number, value in enumerate(sources):
            if not value or not value.texture:
                channels.append(None)
                continue
            image, is_rgb = value.texture.node.image, number < ALPHA and sources[0] is sources[1]
            # Where a number is wanted of a colour, green is nearest to its luminance.
            channel = value.channel if value.channel is not None else number if is_rgb else 1
            self._check_image(value, value.channel is None and (value.grey or not is_rgb))
            premultiplied = self._capture.images.is_premultiplied(value.texture.node)
            channels.append(Channel(image, channel, premultiplied, value.inverted))
        if not textures:
            return
        mappings = [self._mapping(resolved.input("Vector")) for resolved in textures]
        modes = {(own.node.projection, own.node.extension, own.node.interpolation == "Closest") for own in textures}
        if len(modes) > 1 or any(mapping != mappings[0] for mapping in mappings):
            self._values.simplify("different mappings for textures that glTF keeps in one image")
        node, (uv_map, transform) = textures[0].node, mappings[0]
        if node.projection != "FLAT" or node.image.source not in ("FILE", "GENERATED"):
            self._values.simplify(f"the projection, frames or tiles of '{node.image.name}'")
        if uv_map not in self._uv_maps:
            self._uv_maps.append(uv_map)
        # glTF cannot clip, so the image gets a clear border to clamp to.
        key = self._capture.images.add(tuple(channels), slot in SRGB_SLOTS, clipped := node.extension == "CLIP")
        if clipped:
            transform = _inset(transform, np.array(self._capture.images.by_id[key].pixels.shape[1::-1]))
        self._textures[slot] = Texture(
            key,
            self._uv_maps.index(uv_map),
            wrap=(_WRAPS[node.extension],) * 2,
            nearest=node.interpolation == "Closest",
            **transform,
        )

    def _check_image(self, value: Value, as_number: bool) -> None:
        node, traits = value.texture.node, self._capture.images.traits
        if (as_number and not traits(node.image).grey) or (
            node.image.is_float and traits(node.image).beyond_unit_range
        ):
            self._values.simplify(f"the brightness of '{node.image.name}'")
        if has_own_mapping(node) or (
            node.interpolation in ("Cubic", "Smart") and max(node.image.size) < _MIN_SMOOTH_PX
        ):
            self._values.simplify(f"the mapping or interpolation of '{node.image.name}'")

    def _mapping(self, resolved: ResolvedSocket) -> tuple[str, dict[str, Any]]:
        """The UV map's name, and the fields of KHR_texture_transform."""
        transform = {}
        if resolved.kind == "MAPPING":
            transform = self._transform(resolved)
            resolved = resolved.input("Vector")
        if resolved.kind == "UVMAP":
            return resolved.node.uv_map, transform
        if resolved.kind == "ATTRIBUTE":
            return resolved.node.attribute_name, transform
        if resolved.kind and (resolved.kind, resolved.socket.name) != ("TEX_COORD", "UV"):
            self._values.simplify("texture coordinates other than UV")
        return "", transform

    def _transform(self, resolved: ResolvedSocket) -> dict[str, Any]:
        kind = resolved.node.vector_type
        location = (
            self._values.plain(resolved.input("Location")).factor if kind in ("POINT", "TEXTURE") else np.zeros(3)
        )
        euler_rad, scale = (self._values.plain(resolved.input(name)).factor for name in ("Rotation", "Scale"))
        sin, cos = math.sin(euler_rad[2]), math.cos(euler_rad[2])
        matrix = np.array(
            [[cos * scale[0], -sin * scale[1], location[0]], [sin * scale[0], cos * scale[1], location[1]], [0, 0, 1]]
        )
        # glTF's v is Blender's 1 - v.
        flip = np.array([[1, 0, 0], [0, -1, 1], [0, 0, 1]])
        matrix = flip @ (np.linalg.pinv(matrix) if kind == "TEXTURE" else matrix) @ flip
        fields, sheared = texture_transform(matrix)
        if euler_rad[:2].any() or sheared:
            self._values.simplify("a tilted or sheared mapping")
        return fields
