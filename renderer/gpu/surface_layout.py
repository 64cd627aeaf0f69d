"""The targets that hold surfaces: those of a picture's pixels, or those that rays have hit.

    g_depth     float      metres along the view axis, or FAR
    g_base      16-bit x4  base colour, metallic; half floats if there is a graph, whose colour may be above 1
    g_normals   16-bit x4  the shading normal and the face's, each octahedral
    g_finish    16-bit x4  roughness, occlusion, coverage, class of receiver
    g_specular  16-bit x4  specular tint and reflectance; only if a material has its own
    g_emission  float x4   only if a material glows
    g_extras    uint x4    coat, sheen, foliage and the world's factors, as in shaders/lib/extras.glsl; only if used
    g_baked     uint x4    a lightmap's or a vertex's light, as in shaders/lib/baked.glsl; only if a surface has one

That is the eight targets that GL 4.1 promises. Where a scene has glass, the g_depth of a see-through layer has three
more numbers: the transmission; a solid's index of refraction, negative where the ray leaves it; and 1 if additive.
"""

from ..scene.scene import Scene
from .materials import glows, has_own_specular, is_clear, lobes

_ALWAYS = {"depth": ("f4", 1), "base": ("nu2", 4), "normals": ("nu2", 4), "finish": ("nu2", 4)}
_OPTIONAL = {"specular": ("nu2", 4), "emission": ("f4", 4), "extras": ("u4", 4), "baked": ("u4", 4)}


def surface_features(scene: Scene) -> tuple[str, ...]:
    """The optional targets that its materials and decals need, and the defines that say what is in those."""
    materials = scene.materials.values()
    layered = sorted({name for material in materials for name in lobes(material)})
    used = {
        "specular": any(has_own_specular(m) or m.unlit for m in materials),
        "emission": any(map(glows, materials)) or any(any(d.options.emission) for d in scene.decals.values()),
        "extras": layered or any((m.world_factor, m.world_specular_factor) != (1, 1) for m in materials),
        "LOBES": layered,
        "BRIGHT_BASE": any(material.graph for material in materials),
        "CLEAR_LAYERS": any(map(is_clear, materials)),
    }
    return *filter(used.get, used), *layered


def target_formats(features: tuple[str, ...]) -> dict[str, tuple[str, int]]:
    """Each target's type and width. With LAYER among the features, they are for see-through surfaces."""
    formats = _ALWAYS | {name: _OPTIONAL[name] for name in features if name in _OPTIONAL}
    formats |= {"depth": ("f4", 4)} if {"LAYER", "CLEAR_LAYERS"} <= set(features) else {}
    formats |= {"base": ("f2", 4)} if "BRIGHT_BASE" in features else {}
    return {f"g_{name}": layout for name, layout in formats.items()}


def target_defines(features: tuple[str, ...]) -> tuple[str, ...]:
    optional = [name for name in features if name in _OPTIONAL]
    places = (f"{name.upper()}_TARGET {len(_ALWAYS) + i}" for i, name in enumerate(optional))
    return *places, *(name for name in features if name not in _OPTIONAL)
