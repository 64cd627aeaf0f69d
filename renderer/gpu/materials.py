"""Materials as inputs of shaders/lib/material.glsl, and the textures behind them."""

import math
from typing import Any

import moderngl
import numpy as np
from msgspec.structs import replace

from ..photometry.units import REC709_LUMINANCE
from ..scene.graphs import MAX_OBJECT_VALUES
from ..scene.materials import SRGB_SLOTS, Material, Texture
from ..scene.scene import Scene
from .device import Device
from .graphs import Graphs
from .lightmaps import GpuLightmap, upload_lightmap
from .reduction import max_side_px, reduced, side_px
from .vertices import Layout

_GL_SRGB8_ALPHA8 = 0x8C43
_ENDLESS_IOR = 100.0
_GRAPH_LOBES = ("coat", "sheen", "anisotropy", "subsurface", "toon", "second_gloss")


def is_glass(material: Material) -> bool:
    graph = material.graph
    passes = (
        not {"glass", "tint"}.isdisjoint(graph.lobes) if graph else material.transmission > 0 and not material.unlit
    )
    return passes and material.blend_mode not in ("additive", "volumetric")


def is_clear(material: Material) -> bool:
    """Whether light passes it even where it covers the whole pixel."""
    return material.blend_mode in ("additive", "volumetric") or is_glass(material)


def is_filled(material: Material) -> bool:
    """Whether it is what a closed mesh holds. Both sides of its faces are then drawn, to find where that ends."""
    return material.blend_mode == "volumetric" or (is_glass(material) and material.thickness > 0)


def is_medium(material: Material) -> bool:
    return material.blend_mode == "volumetric" or (is_filled(material) and any(material.absorption_per_m))


def bends_light(material: Material) -> bool:
    if material.graph:
        return is_glass(material) and "glass" in material.graph.lobes
    return is_glass(material) and material.ior != 1 and (material.thickness > 0 or material.roughness > 0.02)


def has_two_looks(material: Material) -> bool:
    """Whether its nodes tell a face's back from its front."""
    return bool(material.graph and any(node.op == "backfacing" for node in material.graph.nodes))


def is_blended(material: Material) -> bool:
    return material.alpha_mode == "BLEND" or is_clear(material)


def lobes(material: Material) -> list[str]:
    """The defines of shaders/lib/lobes.glsl."""
    used: dict[str, Any]
    if graph := material.graph:
        used = {name.upper(): name in graph.lobes for name in _GRAPH_LOBES}
        # It is drawn in the coat's place.
        used["COAT"] |= used["SECOND_GLOSS"]
        used["FOLIAGE"] = "translucency" in graph.lobes or material.translucency
    elif material.unlit:
        return []
    else:
        used = {"COAT": material.coat, "SHEEN": any(material.sheen), "ANISOTROPY": material.anisotropy}
        used["FOLIAGE"] = material.translucency or material.diffuse_transmission
    used |= {"ROUGH_DIFFUSE": material.diffuse_roughness, "SINGLE_SCATTERING": material.single_scattering}
    return list(filter(used.get, used))


def has_holes(material: Material) -> bool:
    return material.alpha_mode == "MASK" or is_blended(material)


def has_own_specular(material: Material) -> bool:
    """Whether its specular layer differs from glTF's default, which needs no room in the G-buffer."""
    factors = (material.ior, material.specular, tuple(material.specular_color))
    return factors != (1.5, 1, (1, 1, 1)) or bool(
        material.graph or material.iridescence or {"specular", "specular_color"} & material.textures.keys()
    )


def glows(material: Material) -> bool:
    return "emission" in material.graph.lobes if material.graph else material.unlit or any(material.emissive)


def varies(material: Material) -> bool:
    """Whether its coverage, tint or emission may differ from one point to the next, vertex colours aside."""
    return bool(material.graph or {"base_color", "emissive", "transmission"} & material.textures.keys())


def face_passage(material: Material) -> tuple[float, float]:
    """For shadows and bakes, which are grey: the share of light that a face lets through, and its medium's density.

    They do not know how far a ray runs within a mesh. Each face stands for half the least side of the mesh's box.
    """
    if material.blend_mode == "volumetric":
        return 1.0, material.even_density_per_m
    if not is_glass(material):
        return float(material.blend_mode == "additive"), 0.0
    solid = is_filled(material)
    dielectric = 1 if "metallic_roughness" in material.textures else 1 - min(max(material.metallic, 0), 1)
    tint = float(REC709_LUMINANCE @ np.minimum(material.base_color, 1) ** (0.5 if solid else 1))
    passing = min(material.transmission, 1) * dielectric * tint * (1 - head_on_reflectance(material))
    return passing, solid * float(REC709_LUMINANCE @ material.absorption_per_m)


def head_on_reflectance(material: Material) -> float:
    # KHR_materials_ior gives 0 the meaning of an infinite index.
    return material.specular * ((material.ior - 1) / (material.ior + 1)) ** 2


class Materials:
    def __init__(self, device: Device, scene: Scene) -> None:
        self._device = device
        self._scene = scene
        self._max_side_px = device.max_texture_px
        self._lightmaps: dict[str, GpuLightmap] = {}
        self._textures: dict[tuple[str, bool, bool, tuple[str, str]], moderngl.Texture] = {}
        self.graphs = Graphs(device, scene, self._upload, lambda key, srgb: self.texture(Texture(key), srgb))

    def forget_images(self, ids: list[str]) -> list[str]:
        """Returns those, and any others that now are held at another size."""
        before, self._max_side_px = self._max_side_px, max_side_px(self._device, self._scene.images)
        kept_px = min(before, self._max_side_px)
        if before != self._max_side_px:
            ids = [*{*ids, *(key for key, image in self._scene.images.items() if side_px(image) > kept_px)}]
        self._textures = {key: texture for key, texture in self._textures.items() if key[0] not in ids}
        self.graphs.forget_images(ids)
        return ids

    def forget_lightmaps(self, ids: list[str]) -> None:
        self._lightmaps = {key: texture for key, texture in self._lightmaps.items() if key not in ids}

    def shader_inputs(self, material: Material, layout: Layout) -> tuple[list[str], dict[str, Any]]:
        """The defines and uniforms with which `evaluate_material` gives `material`, on a mesh with those attributes."""
        if material.graph and material.blend_mode == "volumetric":
            # A medium's faces show nothing.
            material = replace(material, graph=None, density_per_m=material.even_density_per_m)
        names = [name for name, _ in layout]
        uv_set_count = sum(name.startswith("uv") for name in names)
        defines = [f"ALPHA_{material.alpha_mode}"] + ["UNLIT"] * (material.unlit and not material.graph)
        kinds = {"CLEAR": is_clear, "GLASS": is_glass, "FILLED": is_filled, "MEDIUM": is_medium}
        defines += [name for name, is_one in kinds.items() if is_one(material)]
        defines += [material.blend_mode.upper()] * (material.blend_mode in ("additive", "volumetric"))
        defines += [f"HAS_{name}" for name in lobes(material) if name not in ("ROUGH_DIFFUSE", "SINGLE_SCATTERING")]
        defines += [f"HAS_{name.upper()}" for name in ("normal", "tangent", "color", "light") if name in names]
        if uv_set_count and (material.textures or material.lightmap or material.graph or material.anisotropy):
            uvs = ", ".join(f"a_uv{i}" for i in range(uv_set_count))
            defines += [f"UV_SETS {uv_set_count}", f"UV_ATTRIBUTES {uvs}"]
        inputs: dict[str, Any] = {
            "base_color_factor": (*material.base_color, material.alpha),
            "alpha_cutoff": material.alpha_cutoff,
            "metallic_roughness_factor": (material.metallic, material.roughness),
            "emissive_factor": material.emissive,
            "glows": glows(material),
            "specular_factor": (*material.specular_color, head_on_reflectance(material)),
            "diffuse_roughness": material.diffuse_roughness,
            "microfiber_sheen": material.microfiber_sheen,
            "scatters_once": material.single_scattering,
            "normal_scale": material.normal_scale,
            "occlusion_strength": material.occlusion_strength,
            "world_factors": (material.world_factor, material.world_specular_factor),
        }
        if is_clear(material):
            inputs |= {
                "face_passage": face_passage(material),
                "glass_factors": (min(material.transmission, 1), material.ior or _ENDLESS_IOR),
                "extinction": (
                    *np.multiply(material.absorption_per_m, is_glass(material)),
                    material.even_density_per_m,
                ),
                "phase_anisotropy": material.phase_anisotropy,
            }
        if lobes(material):
            inputs |= {
                "coat_factors": (material.coat, material.coat_roughness, material.coat_normal_scale),
                "sheen_factors": (*material.sheen, material.sheen_roughness),
                "foliage_factors": (*material.translucency_color, material.translucency),
            }
        if not (material.graph or material.unlit):
            defines += ["IRIDESCENT"] * (material.iridescence > 0)
            defines += ["DIFFUSE_TRANSMISSION"] * (material.diffuse_transmission > 0 and not material.translucency)
            turn_rad, film_nm = material.anisotropy_rotation_rad, material.iridescence_thickness_nm
            inputs |= {
                "anisotropy_factors": (material.anisotropy, math.cos(turn_rad), math.sin(turn_rad)),
                "iridescence_factors": (material.iridescence, material.iridescence_ior, *film_nm),
                "diffuse_transmission_factors": (*material.diffuse_transmission_color, material.diffuse_transmission),
            }
        if graph := material.graph:
            code, own = self.graphs.shader_inputs(graph, self._max_side_px)
            defines += [code, f"OBJECT_ROWS {3 + MAX_OBJECT_VALUES * bool(graph.object_values)}"]
            defines += ["HOLDOUT_SHADER"] * ("holdout" in graph.lobes)
            defines += ["OWN_FOLIAGE"] * (material.translucency > 0 and "translucency" not in graph.lobes)
            if attributes := [f"a_{name}" for name in names if name.startswith("attribute")]:
                defines += [f"MESH_VALUES {len(attributes)}", f"MESH_ATTRIBUTES {', '.join(attributes)}"]
            inputs |= own
        elif "tangent" not in names and {"normal", "coat_normal"} & material.textures.keys():
            defines.append("OBJECT_ROWS 3")
        for slot, use in {} if graph else material.textures.items():
            defines.append(f"{slot.upper()}_UV {use.uv_set if use.uv_set < uv_set_count else -1}")
            inputs[f"{slot}_map"] = self.texture(use, slot in SRGB_SLOTS)
            inputs[f"{slot}_mapping"] = uv_mapping(use).tobytes()
        if (baked := material.lightmap) and baked.uv_set < uv_set_count:
            if baked.lightmap not in self._lightmaps:
                self._lightmaps[baked.lightmap] = upload_lightmap(self._device, self._scene.lightmaps[baked.lightmap])
            lightmap = self._lightmaps[baked.lightmap]
            defines += [f"LIGHTMAP_UV {baked.uv_set}", *lightmap.defines]
            inputs |= {"lightmap": lightmap.texture, "lightmap_strength": baked.strength * lightmap.scale}
        return defines, inputs

    def texture(self, use: Texture, srgb: bool) -> moderngl.Texture:
        key = (use.image, srgb, use.nearest, use.wrap)
        if key not in self._textures:
            pixels = reduced(self._scene.images[use.image], self._max_side_px, srgb)
            texture = self._textures[key] = self._upload(pixels, srgb)
            self._scene.images[use.image].pack()
            texture.filter = moderngl.LINEAR_MIPMAP_LINEAR, moderngl.NEAREST if use.nearest else moderngl.LINEAR
            texture.repeat_x, texture.repeat_y = (wrap == "repeat" for wrap in use.wrap)
        return self._textures[key]

    def _upload(self, pixels: np.ndarray, srgb: bool) -> moderngl.Texture:
        dtype, internal_format = "f1" if pixels.dtype == np.uint8 else "f2", _GL_SRGB8_ALPHA8 if srgb else None
        size = pixels.shape[1], pixels.shape[0]
        texture = self._device.gl.texture(size, 4, pixels, dtype=dtype, internal_format=internal_format)
        texture.build_mipmaps()
        return texture


def uv_mapping(use: Texture) -> np.ndarray:
    """A row for u and one for v: KHR_texture_transform's matrix, then whether to mirror, which moderngl cannot."""
    sin, cos = math.sin(use.rotation_rad), math.cos(use.rotation_rad)
    linear = np.array([[cos, sin], [-sin, cos]]) * use.scale
    return np.column_stack([linear, use.offset, [wrap == "mirror" for wrap in use.wrap]]).astype(np.float32)
