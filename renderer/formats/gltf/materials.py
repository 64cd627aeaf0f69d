"""glTF materials as the renderer's, and back."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from msgspec.structs import replace

from ...scene.materials import Image, Material, Rgb, Slot, Texture, Wrap
from . import schema
from .container import pick

_WRAPS: dict[int, Wrap] = {10497: "repeat", 33071: "clamp", 33648: "mirror"}
_NEAREST, _LINEAR, _NEAREST_MIPMAP_LINEAR, _TRILINEAR = 9728, 9729, 9986, 9987
_DIFFUSE_TRANSMISSION = "KHR_materials_diffuse_transmission"
# The head-on reflectance of the default index of refraction.
_DEFAULT_REFLECTANCE = 0.04
# Where each slot's texture stands in a glTF material.
_TEXTURE_PATHS: dict[Slot, tuple[str, ...]] = {
    "base_color": ("pbrMetallicRoughness", "baseColorTexture"),
    "metallic_roughness": ("pbrMetallicRoughness", "metallicRoughnessTexture"),
    "normal": ("normalTexture",),
    "occlusion": ("occlusionTexture",),
    "emissive": ("emissiveTexture",),
    "specular": ("extensions", "KHR_materials_specular", "specularTexture"),
    "specular_color": ("extensions", "KHR_materials_specular", "specularColorTexture"),
    "transmission": ("extensions", "KHR_materials_transmission", "transmissionTexture"),
    "coat": ("extensions", "KHR_materials_clearcoat", "clearcoatTexture"),
    "coat_roughness": ("extensions", "KHR_materials_clearcoat", "clearcoatRoughnessTexture"),
    "coat_normal": ("extensions", "KHR_materials_clearcoat", "clearcoatNormalTexture"),
    "sheen": ("extensions", "KHR_materials_sheen", "sheenColorTexture"),
    "sheen_roughness": ("extensions", "KHR_materials_sheen", "sheenRoughnessTexture"),
    "anisotropy": ("extensions", "KHR_materials_anisotropy", "anisotropyTexture"),
    "iridescence": ("extensions", "KHR_materials_iridescence", "iridescenceTexture"),
    "iridescence_thickness": ("extensions", "KHR_materials_iridescence", "iridescenceThicknessTexture"),
    "diffuse_transmission": ("extensions", _DIFFUSE_TRANSMISSION, "diffuseTransmissionTexture"),
    "diffuse_transmission_color": ("extensions", _DIFFUSE_TRANSMISSION, "diffuseTransmissionColorTexture"),
}
_MAX_ABSORPTION_PER_M = 1e4


def _absorption_per_m(volume: schema.Volume) -> Rgb:
    depths = (-math.log(min(max(share, 1e-6), 1)) for share in volume.attenuation_color)
    red, green, blue = (min(depth / max(volume.attenuation_distance, 1e-9), _MAX_ABSORPTION_PER_M) for depth in depths)
    return red, green, blue


def _volume_json(material: Material) -> dict[str, Any]:
    fields: dict[str, Any] = {"thicknessFactor": material.thickness}
    if maximum := max(material.absorption_per_m):
        fields["attenuationDistance"] = 1 / maximum
        fields["attenuationColor"] = [math.exp(-value / maximum) for value in material.absorption_per_m]
    return fields


def _as_metallic_roughness(source: schema.Material, old: schema.SpecularGlossiness) -> schema.Material:
    """A dielectric whose reflectance is the specular colour, which is that model exactly."""
    texture = old.specular_glossiness_texture
    # With a texture, the roughness is all in the image that is made of its alpha.
    roughness = 1.0 if texture else 1 - min(old.glossiness_factor, 1)
    red, green, blue = (min(value, 1) / _DEFAULT_REFLECTANCE for value in old.specular_factor)
    specular = schema.Specular(specular_color_factor=(red, green, blue), specular_color_texture=texture)
    return replace(
        source,
        pbr_metallic_roughness=schema.Pbr(old.diffuse_factor, old.diffuse_texture, 0.0, roughness, texture),
        extensions=replace(source.extensions, specular=specular, ior=schema.Ior(), glossiness=None),
    )


def image_key(key: str) -> tuple[int, float | None]:
    """The document's image that an id stands for; and the glossiness factor, if its alpha is to become roughness."""
    number, _, glossiness = key.partition(" as roughness, from glossiness ")
    return int(number), float(glossiness) if glossiness else None


def roughness_from_glossiness(image: Image, factor: float) -> Image:
    pixels = np.full_like(image.pixels, 255)
    pixels[..., 1] = (255.5 - np.arange(256) * min(factor, 1)).astype(np.uint8)[image.pixels[..., 3]]
    return Image(pixels)


def read_material(source: schema.Material, document: schema.Document) -> Material:
    """Its textures name images by ids that `image_key` explains."""
    if old := source.extensions.glossiness:
        material = read_material(_as_metallic_roughness(source, old), document)
        if texture := material.textures.get("metallic_roughness"):
            key = f"{texture.image} as roughness, from glossiness {old.glossiness_factor}"
            material.textures["metallic_roughness"] = replace(texture, image=key)
        return material
    film, thin = source.extensions.iridescence, source.extensions.diffuse_transmission
    pbr, extensions, coat = source.pbr_metallic_roughness, source.extensions, source.extensions.clearcoat
    infos: dict[Slot, schema.TextureInfo | None] = {
        "base_color": pbr.base_color_texture,
        "metallic_roughness": pbr.metallic_roughness_texture,
        "normal": source.normal_texture,
        "occlusion": source.occlusion_texture,
        "emissive": source.emissive_texture,
        "specular": extensions.specular.specular_texture,
        "specular_color": extensions.specular.specular_color_texture,
        "transmission": extensions.transmission.transmission_texture,
        "coat": coat.clearcoat_texture,
        "coat_roughness": coat.clearcoat_roughness_texture,
        "coat_normal": coat.clearcoat_normal_texture,
        "sheen": extensions.sheen.sheen_color_texture,
        "anisotropy": extensions.anisotropy.anisotropy_texture,
        "iridescence_thickness": film.iridescence_thickness_texture,
        "iridescence": film.iridescence_texture,
        "diffuse_transmission_color": thin.diffuse_transmission_color_texture,
        "diffuse_transmission": thin.diffuse_transmission_texture,
        "sheen_roughness": extensions.sheen.sheen_roughness_texture,
    }
    red, green, blue = (value * extensions.emissive_strength.emissive_strength for value in source.emissive_factor)
    return Material(
        base_color=pbr.base_color_factor[:3],
        alpha=pbr.base_color_factor[3],
        alpha_mode=source.alpha_mode,
        alpha_cutoff=source.alpha_cutoff,
        metallic=pbr.metallic_factor,
        roughness=pbr.roughness_factor,
        emissive=(red, green, blue),
        ior=extensions.ior.ior,
        specular=extensions.specular.specular_factor,
        specular_color=extensions.specular.specular_color_factor,
        transmission=extensions.transmission.transmission_factor,
        thickness=extensions.volume.thickness_factor,
        absorption_per_m=_absorption_per_m(extensions.volume),
        coat=coat.clearcoat_factor,
        coat_roughness=coat.clearcoat_roughness_factor,
        coat_normal_scale=coat.clearcoat_normal_texture.scale if coat.clearcoat_normal_texture else 1.0,
        sheen=extensions.sheen.sheen_color_factor,
        sheen_roughness=extensions.sheen.sheen_roughness_factor,
        anisotropy=min(extensions.anisotropy.anisotropy_strength, 1),
        anisotropy_rotation_rad=extensions.anisotropy.anisotropy_rotation,
        iridescence=min(film.iridescence_factor, 1),
        iridescence_ior=max(film.iridescence_ior, 1),
        iridescence_thickness_nm=(film.iridescence_thickness_minimum, film.iridescence_thickness_maximum),
        dispersion=extensions.dispersion.dispersion,
        diffuse_transmission=min(thin.diffuse_transmission_factor, 1),
        diffuse_transmission_color=thin.diffuse_transmission_color_factor,
        normal_scale=source.normal_texture.scale if source.normal_texture else 1.0,
        occlusion_strength=source.occlusion_texture.strength if source.occlusion_texture else 1.0,
        double_sided=source.double_sided,
        unlit=extensions.unlit is not None,
        textures={slot: texture for slot, info in infos.items() if info and (texture := read_texture(info, document))},
    )


def read_texture(info: schema.TextureInfo, document: schema.Document) -> Texture | None:
    texture = pick(document.textures, info.index, "texture")
    own = texture.extensions
    # The last two cannot be unpacked, and are named as that if there is nothing else.
    choices = (choice.source for choice in (own.webp, own.avif, texture, own.ktx2, own.dds))
    if (image := next((source for source in choices if source is not None), None)) is None:
        return None
    sampler = schema.Sampler() if texture.sampler is None else pick(document.samplers, texture.sampler, "sampler")
    transform = info.extensions.transform
    return Texture(
        image=str(image),
        uv_set=info.tex_coord if transform.tex_coord is None else transform.tex_coord,
        offset=transform.offset,
        rotation_rad=transform.rotation,
        scale=transform.scale,
        wrap=(_WRAPS[sampler.wrap_s], _WRAPS[sampler.wrap_t]),
        nearest=sampler.mag_filter == _NEAREST,
    )


def material_json(material: Material, add_texture: Callable[[str, dict[str, int]], int]) -> dict[str, Any]:
    """`add_texture` takes an image id and a sampler, and gives the index of a texture."""
    strength = max(*material.emissive, 1.0)
    extensions: dict[str, Any] = {}
    if (material.specular, material.specular_color) != (1, (1, 1, 1)):
        extensions["KHR_materials_specular"] = {
            "specularFactor": material.specular,
            "specularColorFactor": material.specular_color,
        }
    if material.ior != 1.5:
        extensions["KHR_materials_ior"] = {"ior": material.ior}
    if strength > 1:
        extensions["KHR_materials_emissive_strength"] = {"emissiveStrength": strength}
    if material.transmission:
        extensions["KHR_materials_transmission"] = {"transmissionFactor": material.transmission}
    if material.transmission and material.thickness:
        extensions["KHR_materials_volume"] = _volume_json(material)
    if material.coat:
        extensions["KHR_materials_clearcoat"] = {
            "clearcoatFactor": material.coat,
            "clearcoatRoughnessFactor": material.coat_roughness,
        }
    if any(material.sheen):
        extensions["KHR_materials_sheen"] = {
            "sheenColorFactor": material.sheen,
            "sheenRoughnessFactor": material.sheen_roughness,
        }
    if material.anisotropy:
        extensions["KHR_materials_anisotropy"] = {
            "anisotropyStrength": material.anisotropy,
            "anisotropyRotation": material.anisotropy_rotation_rad,
        }
    if material.iridescence:
        extensions["KHR_materials_iridescence"] = {
            "iridescenceFactor": material.iridescence,
            "iridescenceIor": material.iridescence_ior,
            "iridescenceThicknessMaximum": material.iridescence_thickness_nm[1],
        }
        if "iridescence_thickness" in material.textures:
            extensions["KHR_materials_iridescence"]["iridescenceThicknessMinimum"] = material.iridescence_thickness_nm[
                0
            ]
    if material.dispersion and "KHR_materials_volume" in extensions:
        extensions["KHR_materials_dispersion"] = {"dispersion": material.dispersion}
    if material.diffuse_transmission:
        extensions[_DIFFUSE_TRANSMISSION] = {
            "diffuseTransmissionFactor": material.diffuse_transmission,
            "diffuseTransmissionColorFactor": material.diffuse_transmission_color,
        }
    result: dict[str, Any] = {
        "pbrMetallicRoughness": {
            "baseColorFactor": [*material.base_color, material.alpha],
            "metallicFactor": material.metallic,
            "roughnessFactor": material.roughness,
        },
        "emissiveFactor": [value / strength for value in material.emissive],
        "alphaMode": material.alpha_mode,
        "doubleSided": material.double_sided,
        "extensions": {"KHR_materials_unlit": {}} if material.unlit else extensions,
    }
    if material.alpha_mode == "MASK":
        result["alphaCutoff"] = material.alpha_cutoff
    codes = {wrap: code for code, wrap in _WRAPS.items()}
    for slot, texture in material.textures.items():
        sampler = {
            "magFilter": _NEAREST if texture.nearest else _LINEAR,
            # Blender imports it as Closest only if both filters say so.
            "minFilter": _NEAREST_MIPMAP_LINEAR if texture.nearest else _TRILINEAR,
            "wrapS": codes[texture.wrap[0]],
            "wrapT": codes[texture.wrap[1]],
        }
        info: dict[str, Any] = {"index": add_texture(texture.image, sampler), "texCoord": texture.uv_set}
        if (texture.offset, texture.rotation_rad, texture.scale) != ((0, 0), 0, (1, 1)):
            transform = {"offset": texture.offset, "rotation": texture.rotation_rad, "scale": texture.scale}
            info["extensions"] = {"KHR_texture_transform": transform}
        if slot in ("normal", "coat_normal"):
            info["scale"] = getattr(material, f"{slot}_scale")
        if slot == "occlusion":
            info["strength"] = material.occlusion_strength
        *parents, key = _TEXTURE_PATHS[slot]
        holder = result
        for parent in parents:
            holder = holder.setdefault(parent, {})
        holder[key] = info
    return {key: value for key, value in result.items() if value != {}}
