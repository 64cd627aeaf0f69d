"""Keeps a scene ready for rays, and traces them a wave at a time: one ray for each texel of a few textures.

Other shaders make the rays and use what they find, so only two programs walk the trees. One finds the nearest hit, and
takes a see-through surface to stop a ray by chance. The other finds how much light passes along a shadow ray.
"""

import math
from collections.abc import Iterator
from typing import Any, NamedTuple

import moderngl
import numpy as np
from msgspec.structs import replace

from ..gpu.device import Device
from ..gpu.layouts import FAR, NONE
from ..gpu.materials import Materials, head_on_reflectance, is_clear, is_filled, is_glass
from ..gpu.slicing import Work
from ..gpu.tables import entries, table
from ..scene.decal_meshes import with_decals_as_meshes
from ..scene.geometry import Visibility
from ..scene.lights import Portal
from ..scene.scene import Changes, Scene
from ..scene.settings import Region
from .density_grids import DensityGrids
from .geometry import Geometry
from .glow_points import glow_points
from .hits import HitShader, Optics, Spots
from .layouts import (
    BOUNCES,
    CASTS,
    GLOSSY,
    GLOWS,
    HAS_HOLES,
    IS_REFLECTED,
    IS_TRANSMITTED,
    ONLY_SAMPLED,
    PART,
    POLISHED,
    REFRACTS,
)
from .lists import list_size_px, list_texture, read_list
from .micromaps import glow_maps, is_glowing, is_passable, passage_maps
from .parts import Part, traced_parts
from .progress import RayProgress

_ASSUMED_RAYS_PER_S = 2e6
_STOPS_ALL = BOUNCES | CASTS | IS_REFLECTED | IS_TRANSMITTED
_RAYS_AT_ONCE = 1 << 19
_TABLES = ("images", "materials", "meshes", "instances", "decals")
_HIT_NAMES = "hit_ids", "hit_place", "hit_normal", "hit_glow", "hit_tint"
_INTEGER_NAMES = "hit_ids", "hit_surfel"
# Scratch textures are kept for the next wave while they have fewer texels than this.
_MAX_SCRATCH_TEXELS = 24_000_000
RAY_NAMES = "ray_origin", "ray_direction", "ray_weight"


class Hits(NamedTuple):
    """A row for each ray. The normal faces the ray, and is zero where a medium scattered it."""

    # Just off the surface, on the ray's side.
    positions: np.ndarray
    # In lengths of the ray's direction; FAR if nothing is hit.
    distances: np.ndarray
    normals: np.ndarray
    from_behind: np.ndarray
    offsets_m: np.ndarray
    copies: np.ndarray
    triangles: np.ndarray
    weights: np.ndarray

    @property
    def behind(self) -> np.ndarray:
        """The same points, just off the other side."""
        return self.positions - self.normals * (3 * self.offsets_m[:, None])

    def spots(self, directions: np.ndarray, footprints_m: np.ndarray) -> Spots:
        return Spots(self.copies, self.triangles, self.weights, directions, footprints_m)

    def some(self, chosen: np.ndarray) -> "Hits":
        return Hits(*(values[chosen] for values in self))


def hits_of(ids: np.ndarray, places: np.ndarray, normals: np.ndarray) -> Hits:
    """From the texels that shaders/raytrace/closest.frag writes."""
    return Hits(
        places[:, :3],
        places[:, 3],
        normals[:, :3],
        normals[:, 3] < 0,
        np.abs(normals[:, 3]),
        ids[:, 0],
        ids[:, 1],
        ids[:, 2:].view("f4"),
    )


def ray_offsets_m(magnitudes: np.ndarray, normals: np.ndarray) -> np.ndarray:
    """How far from a surface a ray must start, as `ray_offset_m` in GLSL has it."""
    return 2.0**-19 * (np.abs(magnitudes * normals).sum(axis=-1) + np.abs(magnitudes).max(axis=-1) / 32) + 1e-9


def _flags(part: Part) -> int:
    material, shown = part.material, part.visibility
    smooth = material.roughness < 0.7 or "metallic_roughness" in material.textures
    flags = {
        BOUNCES: shown.diffuse,
        CASTS: shown.shadow,
        IS_REFLECTED: shown.glossy,
        IS_TRANSMITTED: shown.transmission,
        HAS_HOLES: is_passable(part),
        REFRACTS: is_glass(material) and is_filled(material),
        GLOWS: is_glowing(part),
        ONLY_SAMPLED: is_clear(material),
        GLOSSY: smooth and material.metallic > 0.3,
        POLISHED: smooth and material.specular > 0 and material.roughness < 0.45,
    }
    return sum(flag for flag, is_set in flags.items() if is_set)


def _medium_fields(part: Part) -> dict[str, Any]:
    material = part.material
    density_per_m = material.even_density_per_m
    return {
        "extinction": np.multiply(
            (*np.multiply(material.absorption_per_m, is_glass(material)), density_per_m), part.visibility.opacity
        ),
        "medium_albedo": (0.0,) * 3 if material.unlit else material.base_color,
        "medium_glow": material.base_color if material.unlit else material.emissive,
    }


class Tracer:
    ADD = moderngl.ONE, moderngl.ONE

    def __init__(self, device: Device, scene: Scene, materials: Materials) -> None:
        self.device, self._scene = device, scene
        self.geometry = Geometry(device)
        self.shader = HitShader(device, materials)
        self.densities = DensityGrids(device, scene, materials)
        self._stale = True
        # Whoever traces sets this to their own.
        self.progress = RayProgress()
        self._scratch: dict[tuple[int, int], dict[tuple[str, ...], tuple[moderngl.Framebuffer, dict[str, Any]]]] = {}

    def follow(self, changes: Changes) -> None:
        """The scene already has the changes. Nothing is built until rays are wanted."""
        self.densities.follow(changes)
        self._stale |= any(map(changes.ids, _TABLES))

    def prepare(self) -> "Tracer":
        if not self._stale:
            return self
        scene = _with_decals(self._scene)
        self.geometry.update(traced_parts(scene))
        parts = self.geometry.parts
        # An object's class says which lamps light it, and which it blocks. Sensors in the air are of the first.
        self.classes = {
            shown: i for i, shown in enumerate(dict.fromkeys([Visibility(), *(p.visibility for p in parts)]))
        }
        classes = [self.classes[part.visibility] for part in parts]
        self._copy_parts = np.repeat(np.arange(len(parts)), self.geometry.copy_counts)
        self.copy_classes = np.array(classes, int)[self._copy_parts]
        self.shader.update(scene, parts, classes)
        passages, glows = passage_maps(self.shader, parts), glow_maps(self.shader, parts)
        points, densities = glow_points(parts, glows)
        first_copies = np.cumsum([0, *self.geometry.copy_counts])
        fields = [
            {
                "flags": _flags(part),
                "visibility_class": classes[i],
                "ior": 2 / (1 - min(head_on_reflectance(part.material) * is_glass(part.material), 0.98) ** 0.5) - 1,
                "glow_density": densities[i],
                "passage_map": passages.layouts[i],
                "glow_map": glows.layouts[i] + (len(passages.values), 0, 0, 0),
                "first_copy": first_copies[i],
            }
            | _medium_fields(part)
            for i, part in enumerate(parts)
        ]
        self.parts = PART.from_dicts(fields)
        self.glows = bool(len(points))
        self.glow_inputs = {"glow_points": table(self.device, points), "glow_point_count": len(points)}
        plain = (self.parts["flags"] & (_STOPS_ALL | HAS_HOLES) == _STOPS_ALL).all()
        self._defines = self.geometry.defines + ("FILTERS",) * (not plain)
        self._inputs = self.geometry.inputs | {
            "parts": table(self.device, self.parts),
            "micromaps": table(self.device, np.concatenate([passages.values, glows.values])),
        }
        self._add_density_grids()
        # Whether there is a medium that scatters or glows.
        self.scatters = "DENSITY_GRIDS" in self._defines or bool(self.parts["extinction"][:, 3].any())
        self._stale = False
        return self

    def _add_density_grids(self) -> None:
        parts, grids = self.geometry.parts, self.densities.grids
        copies = dict(zip((id(part.material) for part in parts), self.parts["first_copy"], strict=True))
        boxes = grids.boxes.copy()
        boxes["copy"] = [copies.get(id(material), NONE) for material in grids.materials]
        if len(boxes := boxes[boxes["copy"] != NONE]):
            self._defines, self._inputs = (*self._defines, "DENSITY_GRIDS"), self._inputs | self.densities.inputs(boxes)

    @property
    def portals(self) -> list[Portal]:
        return [portal for _, portal in sorted(self._scene.portals.items())]

    def is_solid_glass(self, copies: np.ndarray) -> np.ndarray:
        return self.parts["flags"][self._copy_parts[copies]] & REFRACTS != 0

    def class_of(self, visibility: Visibility) -> int:
        return self.classes.get(visibility, 0)

    def targets(self, size_px: tuple[int, int], names: tuple[str, ...]) -> tuple[moderngl.Framebuffer, dict[str, Any]]:
        """Scratch textures by name, which the next wave of that size overwrites."""
        if size_px not in self._scratch:
            if (
                sum(math.prod(size) * len(name) for size, own in self._scratch.items() for name in own)
                > _MAX_SCRATCH_TEXELS
            ):
                self.forget_scratch()
            self._scratch[size_px] = {}
        if names not in (own := self._scratch[size_px]):
            textures = {name: self.device.texture(size_px, "i4" if name in _INTEGER_NAMES else "f4") for name in names}
            own[names] = self.device.gl.framebuffer([*textures.values()]), textures
        return own[names]

    def forget_scratch(self) -> None:
        self._scratch = {}

    def cover(
        self,
        target: moderngl.Framebuffer,
        area: list[Region],
        name: str,
        defines: tuple[str, ...],
        inputs: dict[str, Any],
    ) -> None:
        """Runs shaders/raytrace/NAME.frag, or shaders/FOLDER/NAME.frag, on those rectangles."""
        self.device.cover_area(target, area, name if "/" in name else f"raytrace/{name}", defines, inputs)

    def closest(self, rays: dict[str, Any], area: list[Region], seed: int, refracts: bool = False) -> dict[str, Any]:
        """The hits' textures. With `refracts`, solid glass stops every ray, and no medium scatters one."""
        target, textures = self.targets(rays["ray_origin"].size, _HIT_NAMES)
        self.device.state()
        own = {name: rays[name] for name in RAY_NAMES[:2]} | {"seed": seed, "refracts": refracts}
        self._trace(target, area, "closest", (), own)
        return textures

    def add_unoccluded(
        self, target: moderngl.Framebuffer, area: list[Region], rays: dict[str, Any], blocker_links: Any = None
    ) -> None:
        """Adds what is left of each ray's weight at its end. Rays towards lamps come with the lamps' links."""
        self.device.state(blend=self.ADD)
        self._trace_shadows(target, area, (), rays, blocker_links)

    def find_visibility(
        self,
        target: moderngl.Framebuffer,
        area: list[Region],
        rays: dict[str, Any],
        blocker_links: Any,
        finds_blockers: bool,
    ) -> None:
        """Writes the share of each lamp's light that passes, for rays that start on what the camera sees."""
        self.device.state()
        self._trace_shadows(target, area, ("VISIBILITY",), rays | {"finds_blockers": finds_blockers}, blocker_links)

    def _trace_shadows(
        self,
        target: moderngl.Framebuffer,
        area: list[Region],
        defines: tuple[str, ...],
        rays: dict[str, Any],
        links: Any,
    ) -> None:
        inputs = {"blocker_links": links or self._inputs["micromaps"], "blocking_flag": CASTS if links else BOUNCES}
        defines += ("SHADOW_LINKS",) * any(shown.not_blocking for shown in self.classes)
        self._trace(target, area, "occlusion", defines, rays | inputs)

    def cast(self, origins: np.ndarray, directions: np.ndarray, reaches: np.ndarray | float = FAR) -> Hits:
        """The nearest surfaces. Media are passed through."""
        return hits_of(*self._cast(entries(origins, reaches), entries(directions, -BOUNCES), 0, _HIT_NAMES[:3]))

    def cast_tinted(
        self, origins: np.ndarray, directions: np.ndarray, stopping_flags: np.ndarray, seed: int
    ) -> tuple[Hits, np.ndarray]:
        """And what the things that each ray passed do to its colour. Only parts with a ray's flag stop it."""
        rays = entries(origins, FAR), entries(directions, -stopping_flags)
        *found, tints = self._cast(*rays, seed, (*_HIT_NAMES[:3], "hit_tint"))
        return hits_of(*found), tints[:, :3]

    def cast_into_media(
        self, origins: np.ndarray, directions: np.ndarray, reaches: np.ndarray, chances: np.ndarray, seed: int
    ) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """A point where a medium scatters each ray, given that it does so with no more than those chances.

        And the albedo and the glow there, as the ray's origin sees them. They are 0 where it was not scattered.
        """
        rays = entries(origins, reaches), entries(directions, chances)
        *found, glows, tints = self._cast(*rays, seed, _HIT_NAMES, refracts=False)
        hits = hits_of(*found)
        tints = tints[:, :3] * ((hits.triangles == NONE) & (hits.distances < FAR))[:, None]
        return hits.positions, tints * self.parts["medium_albedo"][self._copy_parts[hits.copies]], tints * glows[:, :3]

    def _cast(
        self, origins: np.ndarray, directions: np.ndarray, seed: int, names: tuple[str, ...], refracts: bool = True
    ) -> list[np.ndarray]:
        """The rays have four numbers each, as shaders/raytrace/closest.frag reads them."""
        found = []
        for rays, area, count in self._listed(origins, directions):
            textures = self.closest(rays, area, seed, refracts)
            found.append([read_list(textures[name], count) for name in names])
        return [np.concatenate(own) for own in zip(*found, strict=True)]

    def are_clear(self, starts: np.ndarray, ends: np.ndarray) -> np.ndarray:
        """Whether most of the light passes between each pair of points."""
        found = []
        for rays, area, count in self._listed(entries(starts, 1.0), entries(ends - starts, NONE)):
            target, textures = self.targets(list_size_px(count), ("passed",))
            target.clear()
            self.add_unoccluded(target, area, rays | {"ray_weight": rays["ray_origin"]})
            found.append(read_list(textures["passed"], count)[:, 3] == 0)
        return np.concatenate(found)

    def optics(
        self,
        hits: Hits,
        directions: np.ndarray,
        footprints_m: np.ndarray,
        ray_type: int,
        min_alphas: np.ndarray | float = 0.0,
    ) -> Optics:
        """For hits on surfaces and in media. A gloss is blurred to `min_alphas`."""
        found = Optics(*(np.zeros((len(directions), 4), np.float32) for _ in Optics._fields))
        found.albedos[:, :3] = self.parts["medium_albedo"][self._copy_parts[hits.copies]]
        if (solid := hits.triangles != NONE).any():
            spots = hits.some(solid).spots(directions[solid], footprints_m[solid])
            own = self.shader.optics(spots, ray_type, np.broadcast_to(min_alphas, len(solid))[solid])
            for whole, some in zip(found, own, strict=True):
                whole[solid] = some
        return found

    def _listed(
        self, origins: np.ndarray, directions: np.ndarray
    ) -> Iterator[tuple[dict[str, Any], list[Region], int]]:
        for start in range(0, max(len(origins), 1), _RAYS_AT_ONCE):
            rows = [own[start : start + _RAYS_AT_ONCE] for own in (origins, directions)]
            rays = {name: list_texture(self.device, own) for name, own in zip(RAY_NAMES, rows, strict=False)}
            yield rays, [(0, 0, *list_size_px(len(rows[0])))], len(rows[0])

    def _trace(
        self,
        target: moderngl.Framebuffer,
        area: list[Region],
        name: str,
        defines: tuple[str, ...],
        inputs: dict[str, Any],
    ) -> None:
        work = Work(name, _ASSUMED_RAYS_PER_S)
        strips = (strip for part in area for strip in self.device.slicer.strips(work, part))
        for _, _, width, height in self.device.cover_parts(
            target, strips, f"raytrace/{name}", self._defines + defines, self._inputs | inputs
        ):
            self.progress(width * height)


def _with_decals(scene: Scene) -> Scene:
    """Rays see a decal as an export for an engine with no decals has it: as a mesh just above what it falls on."""
    if not scene.decals:
        return scene
    meshed = with_decals_as_meshes(scene)
    for key in meshed.instances.keys() - scene.instances.keys():
        meshed.instances[key] = replace(meshed.instances[key], visibility=Visibility(shadow=False))
    return meshed
