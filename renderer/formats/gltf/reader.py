"""A .glb or .gltf file and its sidecar as a scene."""

import contextlib
import functools
import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from msgspec.structs import asdict, replace

from ...core.diagnostics import Diagnostic
from ...core.errors import FootcandleError
from ...core.limits import LAMPS
from ...photometry.profiles import Profile
from ...photometry.units import LUMENS_PER_WATT
from ...scene.cameras import Film
from ...scene.environment import set_world
from ...scene.geometry import Instance, Mesh, Visibility
from ...scene.lights import Light, Point, tilt_deg
from ...scene.materials import MAX_TEXTURES, Image, LightmapUse, Material, MaterialOptions
from ...scene.meters import Meter
from ...scene.scene import Scene
from ...scene.transforms import compose, rigid
from ..effects import read_effects
from ..images import decode_texture
from ..indirect import read_indirect
from ..luminaires.reader import decode_luminaire, parse_luminaire
from ..rayrai import is_z_up, read_rayrai
from ..sidecar import VERSION, LightChange, Sidecar, read_folder_file, read_sidecar, sidecar_folder
from ..worlds import read_world
from . import schema
from .accessors import Accessors
from .cameras import read_camera
from .container import GltfError, naming_the_file, pick, read_document
from .extensions import check_required, ignored_extensions
from .lightmaps import from_image, read_lightmap
from .lights import IES, read_light, with_area
from .materials import image_key, read_material, read_texture, roughness_from_glossiness
from .meshes import joint_matrices, read_primitive
from .nodes import NodeTree, node_id
from .pairing import emits_in_nits, mismatches
from .pointers import parse_pointer
from .sizes import check_counts, check_geometry, check_images


class Loaded(NamedTuple):
    scene: Scene
    sidecar: Sidecar | None
    messages: list[Diagnostic]
    # Where the document has each node and material, by id; and the lightmaps that a bake of ours made.
    node_numbers: dict[str, int]
    material_numbers: dict[str, int | None]
    own_lightmaps: set[str]
    # Whether the file's materials are. The scene's never are.
    emission_in_nits: bool
    # For each material with a lightmap, its key in the sidecar.
    lightmap_ids: dict[str, str] = {}


def read_gltf(path: Path, geometry: bool = True, variant: str | None = None) -> Loaded:
    """`variant` names one of the file's KHR_materials_variants."""
    with naming_the_file(path):
        document, _, binary_chunk = read_document(path)
        if geometry:
            check_required(document, path)
        sidecar = read_sidecar(path)
        reader = _Reader(document, binary_chunk, path, sidecar, variant)
        reader.messages += mismatches(path, document.asset, sidecar)
        reader.read(geometry)
        if sidecar is None:
            read_rayrai(path, reader.scene)
        check_counts(reader.scene)
    return Loaded(
        reader.scene,
        sidecar,
        list(dict.fromkeys(reader.messages)),
        reader.node_numbers,
        reader.material_numbers,
        reader.own_lightmaps,
        reader.emission_in_nits,
        reader.lightmap_ids,
    )


def _variant_number(document: schema.Document, name: str | None, path: Path) -> int | None:
    names = [variant.name for variant in document.extensions.variants.variants]
    if name is not None and name not in names:
        remedy = f"Use one of {', '.join(map(repr, names))}" if names else "Leave out --variant"
        raise FootcandleError(f"{path}: has no material variant named '{name}'. {remedy}.")
    return None if name is None else names.index(name)


def _resource_name(source: schema.Resource, fallback: str) -> str:
    return source.uri if source.uri and not source.uri.startswith("data:") else source.name or fallback


class _Reader:
    def __init__(
        self,
        document: schema.Document,
        binary_chunk: memoryview,
        path: Path,
        sidecar: Sidecar | None,
        variant: str | None,
    ) -> None:
        self._document = document
        self._path = path
        self._variant = _variant_number(document, variant, path)
        self._sidecar = sidecar or Sidecar(version=VERSION)
        self._z_up = is_z_up(path, sidecar)
        self._accessors = Accessors(document, binary_chunk, path.parent)
        self._tree = NodeTree(document.nodes, self._z_up)
        self._mesh_materials: dict[str, list[str]] = {}
        self.scene = Scene()
        self.messages: list[Diagnostic] = []
        self.material_numbers: dict[str, int | None] = {}
        self.own_lightmaps: set[str] = set()
        self.lightmap_ids: dict[str, str] = {}
        self.emission_in_nits = emits_in_nits(document.asset, sidecar)
        self._emission_scale = 1 / self._sidecar.lumens_per_watt if self.emission_in_nits else 1.0

    def read(self, geometry: bool) -> None:
        document, sidecar = self._document, self._sidecar
        nodes = [document.nodes[index] for index in self._lineages]
        LAMPS.check(sum(node.extensions.shines for node in nodes))
        check_geometry(document, nodes if geometry else ())
        check_images(self._path, sidecar, self._encoded_images() if geometry else ())
        hidden = self._tree.hidden()
        for key, index in self.node_numbers.items():
            node, world = document.nodes[index], self._tree.world[index]
            if index not in hidden:
                self._read_visuals(key, index, geometry)
            if meter := sidecar.meters.get(entry_key := node_id(node) or ""):
                self.scene.meters[key] = Meter(node.name, rigid(world), meter.size_m, meter.options)
            if node.camera is not None:
                camera, film = pick(document.cameras, node.camera, "camera"), sidecar.cameras.get(entry_key, Film())
                self.scene.cameras[key] = read_camera(camera, rigid(world), film, node.name)
        self._read_images()
        if sidecar.world:
            environment = read_world(self._path, sidecar, sidecar.world, self.messages.append)
            set_world(self.scene, environment, sidecar.settings.world_color)
        if geometry:
            read_indirect(self._path, sidecar, self.scene, self.messages.append)
            read_effects(sidecar, self.scene, lambda name: self._folder_image("Decal", name))
        if strays := sidecar.lights.keys() - self.node_numbers.keys():
            self.messages.append(
                Diagnostic(
                    "note",
                    min(strays),
                    f"The sidecar has {len(strays)} lamp(s) that the glTF lacks, such as '{min(strays)}'. "
                    "Export both again, and keep extras when optimising.",
                )
            )
        self.messages += ignored_extensions(document) if geometry else ()

    @functools.cached_property
    def _lineages(self) -> dict[int, tuple[str, ...]]:
        document = self._document
        return self._tree.lineages(
            pick(document.scenes, document.scene, "scene").nodes if document.scenes else self._tree.roots
        )

    @functools.cached_property
    def node_numbers(self) -> dict[str, int]:
        numbers: dict[str, int] = {}
        for index in self._lineages:
            own = node_id(self._document.nodes[index]) or ""
            # Nodes share an id when they are instances of one object.
            numbers[own if own and own not in numbers else f"{own}#{index}"] = index
        return numbers

    @functools.cached_property
    def _animated_nodes(self) -> set[int]:
        """In any of the animations."""
        channels = (channel for animation in self._document.animations for channel in animation.channels)
        targets = filter(None, (parse_pointer(channel.target.pointer) for channel in channels))
        nodes = {to.number for to in targets if to.table == "nodes" and IES not in to.path}
        return self._tree.with_descendants(index for index in nodes if index < len(self._document.nodes))

    def _read_visuals(self, key: str, index: int, geometry: bool) -> None:
        """The node's mesh and its light."""
        node, world, lineage = self._document.nodes[index], self._tree.world[index], self._lineages[index]
        if node.mesh is not None and geometry:
            mesh = self._mesh(node, node.mesh)
            self.scene.instances[key] = Instance(
                mesh,
                self._mesh_materials[mesh],
                self._placements(node, world),
                self._sidecar.objects.get(node_id(node) or "", Visibility()),
                lineage,
                index in self._animated_nodes or node.skin is not None,
            )
        if node.extensions.shines:
            self.scene.lights[key] = self._light(node, world, lineage, self._document.extensions)

    def _light(
        self,
        node: schema.Node,
        world: np.ndarray,
        lineage: tuple[str, ...],
        tables: schema.DocumentExtensions,
        change: LightChange | None = None,
    ) -> Light:
        punctual, measured, area = node.extensions.light, node.extensions.profile, node.extensions.area
        pose, entry = rigid(world), self._sidecar.lights.get(node_id(node) or "")
        source = pick(tables.punctual.lights, punctual.light, "light") if punctual else schema.Light("point")
        if entry and change:
            source = replace(source, range=change.range_m)
            entry = replace(entry, **{k: v for k, v in asdict(change).items() if k not in ("time_s", "range_m")})
        light = read_light(source, pose, entry, lineage)
        if area and not (entry and punctual):
            light = with_area(light, pick(tables.areas.lights, area.light, "area light"), world)
            light.emitter = entry.emitter if entry else light.emitter
        if measured and (profile := self._profile(measured.light)):
            # The punctual light beside a profile is only a stand-in for it.
            light.emitter, light.color, light.profile = (
                entry.emitter if entry else Point(),
                measured.color,
                str(measured.light),
            )
            light.intensity = measured.multiplier * profile.tilt_factor(tilt_deg(pose))
        light.intensity *= LUMENS_PER_WATT / self._sidecar.lumens_per_watt
        if entry and entry.cookie:
            light.cookie = self._folder_image("Cookie", entry.cookie)
        return light

    def _profile(self, index: int) -> Profile | None:
        source = pick(self._document.extensions.profiles.lights, index, "light profile")
        name = _resource_name(source, f"profile {index}")
        if str(index) not in self.scene.profiles:
            try:
                self.scene.profiles[str(index)] = parse_luminaire(
                    decode_luminaire(self._accessors.resource(source)), name
                )
            except FootcandleError as error:
                self.messages.append(
                    Diagnostic(
                        "unreadable_file", name, f"Profile '{name}' is left out, and its lamps are plain: {error}"
                    )
                )
        return self.scene.profiles.get(str(index))

    def _folder_image(self, kind: str, name: str) -> str | None:
        path, key = sidecar_folder(self._path) / name, f"{kind.lower()} {name}"
        try:
            if key not in self.scene.images:
                self.scene.images[key] = decode_texture(read_folder_file(self._path, name))
        except FootcandleError as error:
            self.messages.append(
                Diagnostic(
                    "unreadable_file", name, f"{kind} '{path}' is left out: {error}. Restore the image to see it."
                )
            )
            return None
        return key

    def _placements(self, node: schema.Node, world: np.ndarray) -> np.ndarray:
        if node.skin is not None:
            return np.eye(4)[None]
        if not node.extensions.instancing:
            return world[None]
        attributes = node.extensions.instancing.attributes
        defaults = {"TRANSLATION": (0, 0, 0), "ROTATION": (0, 0, 0, 1), "SCALE": (1, 1, 1)}
        columns = [
            self._accessors.floats(attributes[name], len(default)) if name in attributes else np.array([default])
            for name, default in defaults.items()
        ]
        count = max(map(len, columns))
        if any(len(column) not in (1, count) for column in columns):
            raise GltfError(f"the instance attributes of node '{node.name}' differ in length")
        return world @ compose(*(np.broadcast_to(column, (count, column.shape[1])) for column in columns))

    def _mesh(self, node: schema.Node, index: int) -> str:
        source = pick(self._document.meshes, index, "mesh")
        weights = node.weights or source.weights
        key = f"mesh {index}, skin {node.skin}, weights {weights}"
        if key not in self.scene.meshes:
            joints = joint_matrices(node, self._document, self._tree.world, self._accessors)
            mesh, materials = self.scene.meshes.setdefault(key, Mesh([])), self._mesh_materials.setdefault(key, [])
            for part in source.primitives:
                if primitive := read_primitive(part, self._accessors, weights, joints):
                    mesh.primitives.append(primitive)
                    materials.append(self._material(self._chosen_material(part)))
        return key

    def _chosen_material(self, part: schema.Primitive) -> int | None:
        chosen = (own.material for own in part.extensions.variants.mappings if self._variant in own.variants)
        return next(chosen, part.material)

    def _material(self, index: int | None) -> str:
        key = f"material {index}"
        if key not in self.scene.materials:
            source = schema.Material() if index is None else pick(self._document.materials, index, "material")
            self.scene.materials[key] = material = self._look(source)
            material.lightmap, self.material_numbers[key] = self._lightmap(source), index
            if material.lightmap:
                self.lightmap_ids[key] = node_id(source) or ""
        return key

    def _look(self, source: schema.Material) -> Material:
        options = self._sidecar.materials.get(node_id(source) or "", MaterialOptions())
        material = read_material(source, self._document).with_options(options)
        red, green, blue = (value * self._emission_scale for value in material.emissive)
        material.emissive = red, green, blue
        if surplus := list(material.textures)[MAX_TEXTURES:]:
            material.textures = {slot: use for slot, use in material.textures.items() if slot not in surplus}
            text = f"Material '{source.name}' has over {MAX_TEXTURES} textures, and does without: {', '.join(surplus)}."
            self.messages.append(Diagnostic("reduced", str(source.name), text))
        return material

    def _lightmap(self, source: schema.Material) -> LightmapUse | None:
        texture = read_texture(info, self._document) if (info := source.extensions.lightmap) else None
        entry = self._sidecar.lightmaps.get(node_id(source) or "")
        try:
            if entry and entry.picture not in self.scene.lightmaps:
                lightmap = read_lightmap(self._path, self._sidecar, entry, self.messages.append)
                self.scene.lightmaps[entry.picture] = lightmap
                self.own_lightmaps |= {entry.picture} if entry.occlusion else set()
            if entry:
                return LightmapUse(entry.picture, texture.uv_set if texture else entry.uv_set, entry.strength)
        except FootcandleError as error:
            name = sidecar_folder(self._path) / (entry.picture if entry else "")
            outcome = "is replaced by its 8-bit copy" if texture else "is left out"
            self.messages.append(
                Diagnostic("unreadable_file", str(name), f"Lightmap '{name}' {outcome}: {error}. Export or bake again.")
            )
        if not info or not texture:
            return None
        if texture.image not in self.scene.lightmaps:
            if not isinstance(image := self._image(texture.image), Image):
                self.messages.append(image)
                return None
            self.scene.lightmaps[texture.image] = from_image(image)
        return LightmapUse(texture.image, texture.uv_set, info.intensity * self._emission_scale)

    def _encoded_images(self) -> Iterator[bytes | memoryview]:
        for source in self._document.images:
            with contextlib.suppress(FootcandleError):
                yield self._accessors.resource(source)

    def _read_images(self) -> None:
        materials = self.scene.materials.values()
        used = {texture.image for material in materials for texture in material.textures.values()}
        keys = sorted(used - self.scene.images.keys(), key=lambda key: (image_key(key)[0], key))
        # Each thread's heap keeps the room of an image, so there are no more of them than can work.
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            for key, result in zip(keys, pool.map(self._image, keys), strict=True):
                if isinstance(result, Image):
                    self.scene.images[key] = result
                else:
                    self.messages.append(result)
        for material in materials:
            material.textures = {slot: use for slot, use in material.textures.items() if use.image in self.scene.images}

    def _image(self, key: str) -> Image | Diagnostic:
        """The image, or a message that says why there is none."""
        number, glossiness = image_key(key)
        source = pick(self._document.images, number, "image")
        try:
            image = decode_texture(self._accessors.resource(source))
            return image if glossiness is None else roughness_from_glossiness(image, glossiness)
        except FootcandleError as error:
            name = _resource_name(source, str(number))
            text = f"Texture '{name}' is left out: {error}. Restore the image, as a PNG or JPEG, to see it."
            return Diagnostic("unreadable_file", name, text)
