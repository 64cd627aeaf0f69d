"""Materials as inputs of shaders/lib/material.glsl, and the textures behind them."""

import math
from typing import Any

import moderngl
import numpy as np

from ..scene.materials import SRGB_SLOTS, Material, Slot, Texture
from ..scene.scene import Scene
from .device import Device

_GL_SRGB8_ALPHA8 = 0x8C43
# Clear glass keeps this much of its surface, so that it still shows.
_GLASS_COVERAGE = 0.12


def is_blended(material: Material) -> bool:
    return material.alpha_mode == "BLEND" or material.transmission > 0


def has_holes(material: Material) -> bool:
    return material.alpha_mode == "MASK" or is_blended(material)


def has_own_specular(material: Material) -> bool:
    """Whether its specular layer differs from glTF's default, which needs no room in the G-buffer."""
    factors = (material.ior, material.specular, tuple(material.specular_color))
    return factors != (1.5, 1, (1, 1, 1)) or bool({"specular", "specular_color"} & material.textures.keys())


def glows(material: Material) -> bool:
    return material.unlit or any(material.emissive)


def coverage_factor(material: Material) -> float:
    return 1 - min(material.transmission, 1) * (1 - _GLASS_COVERAGE)


def head_on_reflectance(material: Material) -> float:
    # KHR_materials_ior gives 0 the meaning of an infinite index.
    return material.specular * ((material.ior - 1) / (material.ior + 1)) ** 2


class Materials:
    def __init__(self, device: Device, scene: Scene) -> None:
        self._device = device
        self._scene = scene
        self._lightmaps: dict[str, moderngl.Texture] = {}
        self._textures: dict[tuple[str, bool, bool, tuple[str, str]], moderngl.Texture] = {}

    def forget_images(self, ids: list[str]) -> None:
        self._textures = {key: texture for key, texture in self._textures.items() if key[0] not in ids}

    def forget_lightmaps(self, ids: list[str]) -> None:
        self._lightmaps = {key: texture for key, texture in self._lightmaps.items() if key not in ids}

    def shader_inputs(self, material: Material, uv_set_count: int) -> tuple[list[str], dict[str, Any]]:
        """The defines and uniforms that draw `material` on a mesh with that many UV sets."""
        defines = [f"ALPHA_{material.alpha_mode}"] + ["UNLIT"] * material.unlit
        inputs: dict[str, Any] = {
            "base_color_factor": (*material.base_color, material.alpha),
            "alpha_cutoff": material.alpha_cutoff,
            "coverage_factor": coverage_factor(material),
            "metallic_roughness_factor": (material.metallic, material.roughness),
            "emissive_factor": material.emissive,
            "specular_factor": (*material.specular_color, head_on_reflectance(material)),
            "normal_scale": material.normal_scale,
            "occlusion_strength": material.occlusion_strength,
            "world_factors": (material.world_factor, material.world_specular_factor),
        }
        for slot, use in material.textures.items():
            uvs = f"v_uv[{use.uv_set}]" if use.uv_set < uv_set_count else "vec2(0.0)"
            defines.append(f"{slot.upper()}_UV {uvs}")
            inputs[f"{slot}_map"] = self._texture(slot, use)
            inputs[f"{slot}_mapping"] = uv_mapping(use).tobytes()
        if (baked := material.lightmap) and baked.uv_set < uv_set_count:
            if baked.lightmap not in self._lightmaps:
                texture = self._lightmaps[baked.lightmap] = self._device.picture(
                    self._scene.lightmaps[baked.lightmap].pixels
                )
                texture.repeat_x = False
            defines.append(f"LIGHTMAP_UV v_uv[{baked.uv_set}]")
            inputs |= {"lightmap": self._lightmaps[baked.lightmap], "lightmap_strength": baked.strength}
        return defines, inputs

    def _texture(self, slot: Slot, use: Texture) -> moderngl.Texture:
        key = (use.image, slot in SRGB_SLOTS, use.nearest, use.wrap)
        if key not in self._textures:
            pixels = self._scene.images[use.image].pixels
            step = math.ceil(max(pixels.shape[:2]) / self._device.max_texture_px)
            pixels = np.ascontiguousarray(pixels[::step, ::step])
            texture = self._textures[key] = self._device.gl.texture(
                (pixels.shape[1], pixels.shape[0]), 4, pixels, internal_format=_GL_SRGB8_ALPHA8 if key[1] else None
            )
            texture.build_mipmaps()
            texture.filter = moderngl.LINEAR_MIPMAP_LINEAR, moderngl.NEAREST if use.nearest else moderngl.LINEAR
            texture.repeat_x, texture.repeat_y = (wrap == "repeat" for wrap in use.wrap)
        return self._textures[key]


def uv_mapping(use: Texture) -> np.ndarray:
    """A row for u and one for v: KHR_texture_transform's matrix, then whether to mirror, which moderngl cannot."""
    sin, cos = math.sin(use.rotation_rad), math.cos(use.rotation_rad)
    linear = np.array([[cos, sin], [-sin, cos]]) * use.scale
    return np.column_stack([linear, use.offset, [wrap == "mirror" for wrap in use.wrap]]).astype(np.float32)
