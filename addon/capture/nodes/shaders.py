"""The shader nodes, as the closures of shaders/nodes/closures.glsl."""

import numpy as np

from ..surfaces import GGX_ROUGHNESS_FACTORS
from .builder import NodeView, Translator
from .inputs import radial_tangent

_PRINCIPLED_INPUTS = ("Specular IOR Level", "Specular Tint", "Transmission Weight")
# What each pigment of hair absorbs; and the fit's polynomial at the default radial roughness.
_EUMELANIN, _PHEOMELANIN = np.array([0.506, 0.841, 1.653]), np.array([0.343, 0.733, 1.924])
_ALBEDO_FIT = 5.89


def _reflecting(n: NodeView, op: str, *inputs: int, options: tuple[int, ...] = ()) -> int:
    n.graph.reflecting.add(closure := n.op(op, *inputs, options=options))
    n.graph.normals.add(n.normal())
    if op not in ("bsdf_diffuse", "bsdf_toon") or any(options):
        n.graph.roughnesses.add(n["Size" if op == "bsdf_toon" else "Roughness"])
    amount, turns = ("Anisotropic", "Anisotropic Rotation") if op == "principled" else ("Anisotropy", "Rotation")
    if op != "bsdf_diffuse" and n.is_used(amount):
        n.graph.lobes["anisotropy"], tangent = None, n.linked_or("Tangent", lambda: radial_tangent(n, 2))
        closure = n.op("with_anisotropy", closure, *n.all(amount, turns), tangent, options=[op == "bsdf_glossy"])
    if n.is_used("Thin Film Thickness"):
        closure = n.op("with_film", closure, *n.all("Thin Film Thickness", "Thin Film IOR"))
    return closure


def _glowing(n: NodeView, color: str, strength: str) -> list[int]:
    if not (n.is_used(color) and n.is_used(strength)):
        return [n.op("zero")] * 2
    n.graph.lobes["emission"] = None
    return n.all(color, strength)


def _with_subsurface(n: NodeView, closure: int, weight: int, prefix: str, setting: str) -> int:
    method, methods = getattr(n.node, setting), n.node.bl_rna.properties[setting].enum_items
    # Blender 5.2 gave the name to a walk whose radius is the free path itself.
    exact = method == "RANDOM_WALK" and "RANDOM_WALK_LEGACY" in methods
    n.graph.lobes["subsurface"], options = None, [0 if exact else 2 if method == "RANDOM_WALK_SKIN" else 1]
    return n.op("with_subsurface", closure, weight, *n.all(f"{prefix}Radius", f"{prefix}Scale"), options=options)


def _principled(n: NodeView) -> int:
    graph, inputs = n.graph, n.all("Base Color", "Metallic", "Roughness", "IOR")
    inputs += [n.normal(), *n.all(*_PRINCIPLED_INPUTS), *_glowing(n, "Emission Color", "Emission Strength")]
    closure = _reflecting(n, "principled", *inputs)
    if n.is_used("Metallic") and ((tint := n.typed("Specular Tint")) is None or (tint[:3] < 1).any()):
        closure = n.op("with_edge_tint", closure, n["Specular Tint"])
    if n.is_used("Transmission Weight"):
        graph.lobes["tint" if n.is_used("Thin Wall") else "glass"] = None
    elif (ior := n.typed("IOR")) is not None and ior < 1:
        closure = n.op("with_low_ior", closure)
    if n.is_used("Subsurface Weight"):
        closure = _with_subsurface(n, closure, n["Subsurface Weight"], "Subsurface ", "subsurface_method")
    if n.is_used("Coat Weight"):
        graph.lobes["coat"], inputs = None, n.all("Coat Weight", "Coat Roughness", "Coat IOR", "Coat Tint")
        closure = n.op("with_coat", closure, *inputs, n.linked_or("Coat Normal", lambda: graph.normal))
    if n.is_used("Sheen Weight"):
        graph.lobes["sheen"] = None
        closure = n.op("with_sheen", closure, *n.all("Sheen Weight", "Sheen Roughness", "Sheen Tint"))
    if (alpha := n.typed("Alpha")) is None or alpha < 1:
        closure = n.op("with_alpha", closure, n["Alpha"])
        graph.holed.add(closure)
        if n["Alpha"] not in graph.binary:
            graph.blended.add(closure)
    return closure


def _diffuse(n: NodeView) -> int:
    return _reflecting(n, "bsdf_diffuse", n["Color"], n.normal())


def _hair(n: NodeView) -> int:
    """A matt fibre of the same colour. Absorption and melanin give theirs by the fit of Chiang et al. 2016."""
    n.graph.left_out["the highlights of a hair shader"] = None
    if (kind := getattr(n.node, "parametrization", "COLOR")) == "COLOR":
        return _reflecting(n, "bsdf_diffuse", n["Color"], n.graph.normal)

    def typed(name: str) -> np.ndarray:
        return np.array(n.node.inputs[name].default_value if (value := n.typed(name)) is None else value)

    if kind == "MELANIN":
        redness, melanin = typed("Melanin Redness"), -np.log(max(1 - typed("Melanin"), 1e-4))
        absorption = melanin * ((1 - redness) * _EUMELANIN + redness * _PHEOMELANIN)
    else:
        absorption = typed("Absorption Coefficient").clip(0)
    color = np.exp(-np.sqrt(absorption) * _ALBEDO_FIT)
    return _reflecting(n, "bsdf_diffuse", n.graph.constant(color), n.graph.normal)


def _ggx_roughness(n: NodeView) -> int:
    if n.node.distribution == "ASHIKHMIN_SHIRLEY" and n.is_used("Roughness"):
        n.graph.left_out["the Ashikhmin-Shirley shape of its highlights"] = None
    factor = GGX_ROUGHNESS_FACTORS.get(n.node.distribution)
    return n.op("math_multiply", n["Roughness"], n.graph.constant(factor)) if factor else n["Roughness"]


def _glossy(n: NodeView) -> int:
    return _reflecting(n, "bsdf_glossy", n["Color"], _ggx_roughness(n), n.normal())


def _metallic(n: NodeView) -> int:
    if n.node.fresnel_type == "F82":
        colors = n.all("Base Color", "Edge Tint")
    else:
        colors = [n.op("conductor_color", *n.all("IOR", "Extinction")), n.op("one")]
    return _reflecting(n, "bsdf_metallic", *colors, _ggx_roughness(n), n.normal())


def _glass(n: NodeView) -> int:
    n.graph.lobes["glass"], options = None, (n.node.type == "BSDF_GLASS",)
    return _reflecting(n, "bsdf_glass", n["Color"], _ggx_roughness(n), n["IOR"], n.normal(), options=options)


def _toon(n: NodeView) -> int:
    if not (glossy := n.node.component == "GLOSSY"):
        n.graph.lobes["toon"] = None
    return _reflecting(n, "bsdf_toon", *n.all("Color", "Size", "Smooth"), n.normal(), options=(glossy,))


def _sheen(n: NodeView) -> int:
    n.graph.lobes["sheen"] = None
    return n.op("bsdf_sheen", *n.all("Color", "Roughness"), n.normal())


def _translucent(n: NodeView) -> int:
    n.graph.lobes["translucency"] = None
    return n.op("bsdf_translucent", n["Color"], n.normal())


def _transparent(n: NodeView) -> int:
    graph, closure, color = n.graph, n.op("bsdf_transparent", n["Color"]), n.typed("Color")
    graph.holed.add(closure)
    if color is None or (color[:3] < 1).any():
        graph.blended.add(closure)
    if color is None or np.ptp(color[:3]) > 0:
        graph.lobes["tint"] = None
        graph.reflecting.add(closure)
    return closure


def _joined(n: NodeView, closure: int, sides: list[int], blends: bool) -> int:
    n.graph.shares_points |= blends
    if not n.graph.holed.isdisjoint(sides):
        n.graph.holed.add(closure)
        if blends or not n.graph.blended.isdisjoint(sides):
            n.graph.blended.add(closure)
    return closure


def _mix(n: NodeView) -> int:
    if (share := n.typed(0)) is not None and not 0 < share < 1:
        return n[2 if share > 0 else 1]
    return _joined(n, n.op("mix_shader", *n.all(0, 1, 2)), n.all(1, 2), n[0] not in n.graph.binary)


def _add(n: NodeView) -> int:
    if not n.graph.holed.isdisjoint(sides := n.all(0, 1)):
        # It covers the point and still lets light through, as glass does.
        n.graph.lobes["tint"] = None
        n.graph.reflecting.update(n.graph.holed.intersection(sides))
    return _joined(n, n.op("add_shader", *sides), sides, True)


def _holdout(n: NodeView) -> int:
    n.graph.lobes["holdout"] = None
    return n.op("holdout")


TRANSLATORS: dict[str, Translator] = {
    "BSDF_PRINCIPLED": _principled,
    "BSDF_DIFFUSE": _diffuse,
    "SUBSURFACE_SCATTERING": lambda n: _with_subsurface(n, _diffuse(n), n.op("one"), "", "falloff"),
    "BSDF_HAIR": _hair,
    "BSDF_HAIR_PRINCIPLED": _hair,
    "BSDF_GLOSSY": _glossy,
    "BSDF_ANISOTROPIC": _glossy,
    "BSDF_METALLIC": _metallic,
    "BSDF_GLASS": _glass,
    "BSDF_REFRACTION": _glass,
    "BSDF_TOON": _toon,
    "BSDF_SHEEN": _sheen,
    "BSDF_TRANSLUCENT": _translucent,
    "BSDF_TRANSPARENT": _transparent,
    **dict.fromkeys(("EMISSION", "BACKGROUND"), lambda n: n.op("emission", *_glowing(n, "Color", "Strength"))),
    "HOLDOUT": _holdout,
    "MIX_SHADER": _mix,
    "ADD_SHADER": _add,
}
