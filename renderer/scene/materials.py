"""glTF's metallic-roughness material, which may have a node graph that is drawn in its place."""

import math
from collections.abc import Callable
from typing import Annotated, Any, Literal, cast

import numpy as np
from msgspec import Meta, Struct
from msgspec.structs import asdict, replace

from .declarations import about
from .graphs import Graph
from .packed_pixels import PackedPixels

Rgb = tuple[float, float, float]
Share = Annotated[float, Meta(ge=0, le=1)]
Tint = tuple[Share, Share, Share]
_Gain = Annotated[float, Meta(ge=0, le=1000)]
BlendMode = Literal["auto", "opaque", "mask", "alpha_blend", "additive", "volumetric"]
Wrap = Literal["repeat", "clamp", "mirror"]
AlphaMode = Literal["OPAQUE", "MASK", "BLEND"]
Slot = Literal[
    "base_color",
    "metallic_roughness",
    "normal",
    "occlusion",
    "emissive",
    "specular",
    "specular_color",
    "transmission",
    "coat",
    "coat_roughness",
    "coat_normal",
    "sheen",
    "sheen_roughness",
    "anisotropy",
    "iridescence",
    "iridescence_thickness",
    "diffuse_transmission",
    "diffuse_transmission_color",
]
# The last two are what an engine that reads only the glTF gets.
_ALPHA_MODES: dict[BlendMode, AlphaMode] = {
    "opaque": "OPAQUE",
    "mask": "MASK",
    "alpha_blend": "BLEND",
    "additive": "BLEND",
    "volumetric": "BLEND",
}
SRGB_SLOTS = ("base_color", "emissive", "specular_color", "sheen", "diffuse_transmission_color")
# The G-buffer pass needs the rest of GL's 16 samplers.
MAX_TEXTURES = 12


def linear_to_srgb(linear: np.ndarray) -> np.ndarray:
    return np.where(linear > 0.0031308, 1.055 * np.abs(linear) ** (1 / 2.4) - 0.055, 12.92 * linear)


def srgb_to_linear(encoded: np.ndarray) -> np.ndarray:
    return np.where(encoded > 0.04045, ((np.abs(encoded) + 0.055) / 1.055) ** 2.4, encoded / 12.92)


class Image(Struct, eq=False, dict=True):
    """uint8 RGBA, top row first, alpha not premultiplied. The slot that uses it says whether it is sRGB.

    One that only graphs use may be float16, and is then linear.
    """

    pixels: np.ndarray

    def keep_source(self, decode: Callable[[], np.ndarray]) -> None:
        """`decode` gives the same pixels again. It is no field, and so never travels."""
        # An edit in place would be lost once it is packed.
        self.pixels.flags.writeable = False
        vars(self)["_source"] = self.pixels, decode

    def pack(self) -> None:
        """Frees the pixels, if they can be decoded again."""
        decoded, decode = vars(self).pop("_source", (None, None))
        if decoded is self.pixels:
            self.pixels = cast(np.ndarray, PackedPixels(self.pixels, decode))


class Texture(Struct, frozen=True):
    image: str
    uv_set: int = 0
    offset: tuple[float, float] = (0.0, 0.0)
    rotation_rad: float = 0.0
    scale: tuple[float, float] = (1.0, 1.0)
    wrap: tuple[Wrap, Wrap] = ("repeat", "repeat")
    nearest: bool = False


def texture_transform(matrix: np.ndarray) -> tuple[dict[str, Any], bool]:
    """The fields of a `Texture` for a 3x3 matrix of glTF's UVs; and whether it has shear, which they lack."""
    u_axis, v_axis, offset = matrix[:2].T.tolist()
    rotation_rad = math.atan2(-u_axis[1], u_axis[0])
    sheared = abs(np.dot(u_axis, v_axis)) > 1e-4 * math.hypot(*u_axis) * math.hypot(*v_axis)
    v_scale = v_axis[0] * math.sin(rotation_rad) + v_axis[1] * math.cos(rotation_rad)
    return {"offset": tuple(offset), "rotation_rad": rotation_rad, "scale": (math.hypot(*u_axis), v_scale)}, sheared


class Lightmap(Struct, eq=False):
    """Float32 RGB, top row first: irradiance over pi, in pixel values."""

    pixels: np.ndarray
    # How much of the sky is open close by, from 0 to 255. It is an output of bakes, and is not drawn.
    occlusion: np.ndarray | None = None
    # uint8 RGBA: where the light comes from, as `lightmap_texels` encodes it; and the visibility of Mixed lamps.
    direction: np.ndarray | None = None
    shadow_mask: np.ndarray | None = None
    # uint8: BURIED, STARVED or 0. It is drawn by the Lightmap Density view, and is not exported.
    marks: np.ndarray | None = None


class LightmapUse(Struct, frozen=True):
    """It replaces the diffuse indirect light on the front of a surface, and the lamps that are set to Baked."""

    lightmap: str
    uv_set: int
    strength: float = 1.0


class MaterialOptions(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    """The fields of a `Material` that glTF lacks. The defaults change nothing."""

    world_factor: Annotated[float, about("Overall", "Scales all the world's light on this material", ge=0, le=100)] = (
        1.0
    )
    world_specular_factor: Annotated[
        float, about("Specular", "Scales only its reflection of the world", ge=0, le=100)
    ] = 1.0
    blend_mode: Annotated[
        BlendMode,
        about(
            "Blend Mode",
            "Auto follows the nodes. Additive adds its light and hides nothing. Volumetric fills a closed mesh",
        ),
    ] = "auto"
    density_per_m: Annotated[
        float,
        about(
            "Density", "How thick a volumetric material is. You can see about 3 / density metres into it", ge=0, le=1e4
        ),
    ] = 1.0
    phase_anisotropy: Annotated[
        float, about("Anisotropy", "Above 0, a volumetric material is brighter towards a light", ge=-0.95, le=0.95)
    ] = 0.0
    translucency: Annotated[
        float, about("Strength", "The share of its diffuse light that comes through from behind", ge=0, le=1)
    ] = 0.0
    translucency_color: Annotated[
        tuple[_Gain, _Gain, _Gain], about("Colour", "Multiplies the base colour for the light from behind")
    ] = (1.0, 1.0, 1.0)
    diffuse_roughness: Annotated[
        float,
        about(
            "Diffuse Roughness", "Flattens its diffuse shading, as on plaster or cloth", "Diffuse Roughness", ge=0, le=1
        ),
    ] = 0.0
    single_scattering: Annotated[
        bool,
        about(
            "Single Scattering",
            "A rough metal is darker, as with any distribution but Multiscatter GGX",
            "Distribution",
        ),
    ] = False
    microfiber_sheen: Annotated[
        bool,
        about("Microfiber Sheen", "Draw the sheen as Cycles does, which is softer at the rim than glTF's", "Sheen"),
    ] = False


class GlassOptions(Struct, frozen=True):
    """What glTF has for glass, and Blender's nodes lack."""

    thickness_m: Annotated[
        float,
        about(
            "Thickness",
            "0 is a thin sheet that bends no light. Above 0 the glass is solid. "
            "Footcandle then takes the depth from the mesh, and engines use this number",
            ge=0,
            le=1e6,
        ),
    ] = 0.1


class Material(Struct):
    base_color: Rgb = (1.0, 1.0, 1.0)
    alpha: float = 1.0
    alpha_mode: AlphaMode = "OPAQUE"
    alpha_cutoff: float = 0.5
    metallic: float = 1.0
    roughness: float = 1.0
    # In scene-linear pixel values, strength included.
    emissive: Rgb = (0.0, 0.0, 0.0)
    ior: float = 1.5
    specular: float = 1.0
    specular_color: Rgb = (1.0, 1.0, 1.0)
    transmission: float = 0.0
    # Above 0, glass is a solid that bends light, and lets exp(-absorption x metres) of it through.
    thickness: float = 0.0
    absorption_per_m: Rgb = (0.0, 0.0, 0.0)
    coat: float = 0.0
    coat_roughness: float = 0.0
    coat_normal_scale: float = 1.0
    sheen: Rgb = (0.0, 0.0, 0.0)
    sheen_roughness: float = 0.0
    normal_scale: float = 1.0
    occlusion_strength: float = 1.0
    double_sided: bool = False
    unlit: bool = False
    # Scale the world's light on it: all of it, and its reflection once more.
    world_factor: float = 1.0
    world_specular_factor: float = 1.0
    blend_mode: BlendMode = "auto"
    density_per_m: float = 1.0
    phase_anisotropy: float = 0.0
    translucency: float = 0.0
    translucency_color: Rgb = (1.0, 1.0, 1.0)
    diffuse_roughness: float = 0.0
    single_scattering: bool = False
    microfiber_sheen: bool = False
    textures: dict[Slot, Texture] = {}
    lightmap: LightmapUse | None = None
    anisotropy: float = 0.0
    anisotropy_rotation_rad: float = 0.0
    iridescence: float = 0.0
    iridescence_ior: float = 1.3
    # At 0 and at 1 of its texture. With no texture, the film has the second.
    iridescence_thickness_nm: tuple[float, float] = (100.0, 400.0)
    # 20 over the Abbe number.
    dispersion: float = 0.0
    diffuse_transmission: float = 0.0
    diffuse_transmission_color: Rgb = (1.0, 1.0, 1.0)
    # With a graph, the lobes above are only its closest plain look.
    graph: Graph | None = None

    @property
    def image_ids(self) -> list[str]:
        of_graph = (key for image in self.graph.images for key in image.ids) if self.graph else ()
        return [*(texture.image for texture in self.textures.values()), *of_graph]

    @property
    def has_density_graph(self) -> bool:
        return bool(self.graph and "density" in self.graph.lobes)

    @property
    def even_density_per_m(self) -> float:
        """Of a medium that is the same all through its mesh."""
        return self.density_per_m * (self.blend_mode == "volumetric" and not self.has_density_graph)

    @property
    def options(self) -> MaterialOptions:
        return MaterialOptions(*(getattr(self, name) for name in MaterialOptions.__struct_fields__))

    def with_options(self, options: MaterialOptions) -> "Material":
        alpha_mode = _ALPHA_MODES.get(options.blend_mode, self.alpha_mode)
        return replace(self, alpha_mode=alpha_mode, **asdict(options))
