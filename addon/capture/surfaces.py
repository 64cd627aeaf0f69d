"""Reduces a tree of shaders to the inputs of one Principled BSDF."""

import dataclasses
from typing import Any

import numpy as np

from .sockets import ResolvedSocket, all_nodes
from .values import Value, Values, constant

_PRINCIPLED_INPUTS = {
    "base_color": "Base Color",
    "metallic": "Metallic",
    "roughness": "Roughness",
    "alpha": "Alpha",
    "specular_level": "Specular IOR Level",
    "specular_tint": "Specular Tint",
    "ior": "IOR",
    "transmission": "Transmission Weight",
    "coat": "Coat Weight",
    "coat_roughness": "Coat Roughness",
    "sheen": "Sheen Weight",
    "sheen_tint": "Sheen Tint",
    "sheen_roughness": "Sheen Roughness",
}
# Only a graph has these.
_GRAPH_INPUTS = ("Anisotropic", "Anisotropy", "Thin Film Thickness", "Subsurface Weight")
_GLASS = {"transmission": 1, "specular_level": 0.5}
# The Principled inputs that other shaders amount to, besides their colour and roughness.
_OTHER_SHADERS: dict[str, dict[str, float]] = {
    "BSDF_GLOSSY": {"metallic": 1},
    "BSDF_ANISOTROPIC": {"metallic": 1},
    "BSDF_METALLIC": {"metallic": 1},
    "BSDF_GLASS": _GLASS,
    "BSDF_REFRACTION": _GLASS,
    "EEVEE_SPECULAR": {"specular_level": 0.5},
}
# These lobes lack GGX's long tail, so a smoother GGX is nearest to them. The factors are fitted to Cycles' pictures.
GGX_ROUGHNESS_FACTORS = {"BECKMANN": 0.85, "ASHIKHMIN_SHIRLEY": 0.8}
_ZERO, _ONE, _GLASS_IOR = constant(0), constant(1), constant(1.5)


@dataclasses.dataclass(frozen=True)
class Surface:
    """By default black, and reflecting nothing."""

    base_color: Value = _ZERO
    metallic: Value = _ZERO
    roughness: Value = _ONE
    alpha: Value = _ONE
    specular_level: Value = _ZERO
    specular_tint: Value = _ONE
    ior: Value = _GLASS_IOR
    transmission: Value = _ZERO
    coat: Value = _ZERO
    coat_roughness: Value = _ZERO
    sheen: Value = _ZERO
    sheen_tint: Value = _ONE
    sheen_roughness: Value = _ZERO
    diffuse_roughness: Value = _ZERO
    # The share of it that is a Translucent BSDF, and that one's colour.
    translucency: float = 0.0
    translucent_color: Value = _ONE
    thin: bool = False
    emission: Value = _ZERO
    normal: ResolvedSocket | None = None
    coat_normal: ResolvedSocket | None = None
    unlit: bool = False
    casts_shadow: bool = True

    @property
    def reflects(self) -> bool:
        return bool(self.base_color.factor.any() or self.specular_level.factor.any())


def in_use(shader: ResolvedSocket, name: str) -> bool:
    """Whether it has that input, and that is anything but a typed zero."""
    if not any(socket.name == name and not socket.is_unavailable for socket in shader.node.inputs):
        return False
    return bool((source := shader.input(name)).kind or np.any(source.value))


def scatters_once(tree: Any) -> bool:
    """Whether it has a metal that loses its later bounces. A dielectric's are too faint to matter."""

    def is_metal(node: Any) -> bool:
        if node.type == "BSDF_PRINCIPLED":
            return bool(node.inputs["Metallic"].is_linked or node.inputs["Metallic"].default_value)
        return "metallic" in _OTHER_SHADERS.get(node.type, ())

    return any(
        is_metal(node) and node.distribution != "MULTI_GGX" and node.outputs[0].is_linked for node in all_nodes(tree)
    )


def is_velvet(node: Any) -> bool:
    """Ashikhmin's lobe is nearer to glTF's sheen than to that of microfibers."""
    return node.type == "BSDF_SHEEN" and node.distribution == "ASHIKHMIN"


def _diffuse_roughness(values: Values, shader: ResolvedSocket) -> Value:
    """One number for the whole material, so a texture counts by its mean."""
    name = "Roughness" if shader.kind == "BSDF_DIFFUSE" else "Diffuse Roughness"
    if not in_use(shader, name):
        return _ZERO
    own = Values(lambda _: None)
    value = own.plain(shader.input(name))
    values.undrawn |= {"the texture of its Diffuse Roughness": None} if own.simplified else {}
    return value


def read_surface(values: Values, resolved: ResolvedSocket) -> Surface:
    if values.exhausted():
        return Surface(constant(0.5))
    if resolved.socket.type != "SHADER":
        return Surface(emission=values.read(resolved), unlit=True)
    if resolved.kind:
        if in_use(resolved, "Transmission Dispersion Scale") and in_use(resolved, "Transmission Weight"):
            values.undrawn["Dispersion"] = None
        values.simplified |= {name: None for name in _GRAPH_INPUTS if in_use(resolved, name)}
    match resolved.kind:
        case "":
            return Surface()
        case "BSDF_PRINCIPLED":
            return _principled(values, resolved)
        case "EMISSION" | "BACKGROUND":
            emission = values.product(values.read(resolved.input("Color")), values.read(resolved.input("Strength")))
            return Surface(emission=emission, unlit=resolved.kind == "BACKGROUND")
        case "MIX_SHADER":
            return _mixed(values, resolved)
        case "ADD_SHADER":
            return _added(values, resolved)
    return _other(values, resolved)


def _principled(values: Values, resolved: ResolvedSocket) -> Surface:
    emission = values.product(
        values.read(resolved.input("Emission Color")), values.read(resolved.input("Emission Strength"))
    )
    inputs: dict[str, Any] = {}
    for field, name in _PRINCIPLED_INPUTS.items():
        # What is plugged into a layer with no weight is never seen.
        if (weight := inputs.get(field.partition("_")[0])) is None or weight.factor.any():
            inputs[field] = values.read(resolved.input(name))
    if inputs["coat"].factor.any():
        inputs["coat_normal"] = resolved.input("Coat Normal")
        if (values.plain(resolved.input("Coat Tint")).factor != 1).any():
            values.simplified["Coat Tint"] = None
        if values.plain(resolved.input("Coat IOR")).number != _GLASS_IOR.number:
            values.simplified["Coat IOR"] = None
    inputs["thin"] = "Thin Wall" in resolved.node.inputs and bool(resolved.node.inputs["Thin Wall"].default_value)
    inputs["diffuse_roughness"] = _diffuse_roughness(values, resolved)
    return Surface(**inputs, emission=emission, normal=resolved.input("Normal"))


def _other(values: Values, resolved: ResolvedSocket) -> Surface:
    if resolved.kind == "BSDF_TRANSPARENT":
        tint = values.plain(resolved.input("Color"))
        if np.ptp(tint.factor) > 0.01:
            values.simplify("the tint of a Transparent BSDF")
        return Surface(alpha=constant(1 - min(tint.number, 1)))
    names = {socket.name for socket in resolved.node.inputs if not socket.is_unavailable}
    color = next(
        (values.read(resolved.input(name)) for name in ("Color", "Base Color") if name in names), constant(0.5)
    )
    roughness = values.read(resolved.input("Roughness")) if "Roughness" in names else constant(0.5)
    roughness = roughness.scaled(GGX_ROUGHNESS_FACTORS.get(getattr(resolved.node, "distribution", ""), 1))
    if resolved.kind == "BSDF_TRANSLUCENT":
        return Surface(color, translucency=1.0, translucent_color=color)
    if resolved.kind == "BSDF_GLASS":
        # Cycles tints it at each face, where the Principled BSDF takes the root.
        color = dataclasses.replace(color, factor=color.factor**2)
    if resolved.kind != "BSDF_DIFFUSE" and not (resolved.kind == "BSDF_GLASS" and color.constant):
        values.simplify(resolved.node.bl_label)
    inputs: dict[str, Any] = {field: constant(value) for field, value in _OTHER_SHADERS.get(resolved.kind, {}).items()}
    inputs |= {"ior": values.read(resolved.input("IOR"))} if "transmission" in inputs else {}
    normal = resolved.input("Normal") if "Normal" in names else None
    inputs |= {"roughness": roughness} if inputs else {"diffuse_roughness": _diffuse_roughness(values, resolved)}
    return Surface(color, normal=normal, **inputs)


def _mixed(values: Values, resolved: ResolvedSocket) -> Surface:
    control, sides = resolved.input(0), (resolved.input(1), resolved.input(2))
    if control.kind == "LIGHT_PATH":
        # What the camera sees. With emission for the camera alone, that is the exporter's pattern for unlit.
        seen = read_surface(values, sides[control.socket.name == "Is Camera Ray"])
        if seen.reflects or sides[0].kind != "BSDF_TRANSPARENT" or control.socket.name != "Is Camera Ray":
            values.simplify(control.node.bl_label)
        shadowless = control.socket.name == "Is Shadow Ray" and sides[1].kind == "BSDF_TRANSPARENT"
        return dataclasses.replace(seen, unlit=not seen.reflects, casts_shadow=not shadowless)
    a, b = (read_surface(values, side) for side in sides)
    if by_view := control.kind in ("FRESNEL", "LAYER_WEIGHT"):
        values.simplify(control.node.bl_label)
    share = constant(0.1) if by_view else values.read(control)
    if sides[0].kind == "BSDF_TRANSPARENT" and a.alpha.number == 0:
        return dataclasses.replace(b, alpha=values.product(b.alpha, share))
    if sides[1].kind == "BSDF_TRANSPARENT" and b.alpha.number == 0:
        return dataclasses.replace(a, alpha=values.product(a.alpha, values.complement(share, resolved.node.bl_label)))
    amount = min(max(values.flattened(share).number, 0), 1)
    if share.constant and 0 < amount < 1 and sorted((a.translucency, b.translucency)) == [0, 1]:
        leaf, back, strength = (a, b, amount) if b.translucency else (b, a, 1 - amount)
        if (
            leaf.base_color.texture != back.base_color.texture
            or leaf.metallic.factor.any()
            or leaf.emission.factor.any()
        ):
            values.simplify(resolved.node.bl_label)
        level = leaf.specular_level.scaled(1 - strength)
        return dataclasses.replace(leaf, specular_level=level, translucency=strength, translucent_color=back.base_color)
    if not share.constant or 0 < amount < 1:
        values.simplify(resolved.node.bl_label)
    if amount in (0, 1):
        return b if amount else a
    if "BSDF_TRANSPARENT" in (sides[0].kind, sides[1].kind):
        solid = b if sides[0].kind == "BSDF_TRANSPARENT" else a
        return dataclasses.replace(solid, alpha=values.blend(a.alpha, b.alpha, amount))
    # A little gloss over a matt base is how a dielectric was built before the Principled BSDF.
    (minor, major), minor_share = ((b, a), amount) if amount <= 0.5 else ((a, b), 1 - amount)
    emission = values.blend(a.emission, b.emission, amount)
    if minor.metallic.number == 1 and major.metallic.number == 0 and minor_share <= 0.3:
        base_color = major.base_color.scaled(1 - minor_share)
        return dataclasses.replace(
            major, base_color=base_color, roughness=minor.roughness, specular_level=constant(0.5), emission=emission
        )
    fields: dict[str, Any] = {
        field: values.blend(getattr(a, field), getattr(b, field), amount)
        for field in (*_PRINCIPLED_INPUTS, "diffuse_roughness")
    }
    return Surface(**fields, emission=emission, normal=major.normal)


def _added(values: Values, resolved: ResolvedSocket) -> Surface:
    a, b = sorted((read_surface(values, resolved.input(i)) for i in (0, 1)), key=lambda surface: not surface.reflects)
    if b.reflects or not (a.alpha.constant and b.alpha.constant and a.alpha.number == b.alpha.number):
        values.simplify(resolved.node.bl_label)
    if a.emission.constant and b.emission.constant:
        return dataclasses.replace(a, emission=Value(a.emission.factor + b.emission.factor))
    if a.emission.factor.any() and b.emission.factor.any():
        values.simplify(resolved.node.bl_label)
    return dataclasses.replace(a, emission=max(a.emission, b.emission, key=lambda value: float(np.max(value.factor))))
