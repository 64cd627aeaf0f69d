"""Lowers all of a scene's graphs, within a budget of texture memory."""

import collections
import functools
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from ...core.diagnostics import Diagnostic
from ...core.progress import Progress
from ...formats.engines import texture_limits
from ...gpu.device import Device
from ...gpu.materials import Materials
from ...gpu.vertices import object_values
from ...raytrace.density_grids import DensityGrids
from ...raytrace.node_rays import NodeRays, surroundings
from ...scene.geometry import Instance, Mesh, Primitive
from ...scene.materials import Image, Material, Texture
from ...scene.scene import Changes, Scene
from ...scene.settings import Settings, picture_aspect
from .baker import Baked, MapBaker
from .dependencies import MapName, follows_the_ray, follows_the_view
from .domains import tile_fields
from .jobs import Job, Plan, content_key
from .maps import Maps
from .materials import lowered

# The copies that one object scatters share this many looks.
_MAX_VARIANTS = 32
# With mip levels.
_BYTES_A_TEXEL = 4 * 4 / 3
_MIN_SIDE_PX = 16
_NOTABLE_ERROR = 0.02
# Stands for the UV set that an unwrap adds.
_UNWRAPPED = -1


class _Variant(NamedTuple):
    """Copies of an instance that look alike. It has the keys of the jobs of each primitive."""

    copies: np.ndarray
    jobs: list[tuple[str, ...]]


class Lowering:
    """Keeps its results from one run to the next, so that an edit bakes only what it changes."""

    def __init__(self, device: Device) -> None:
        self._device, self._baker = device, MapBaker(device)
        self._image_keys: dict[Image, str] = {}

    def changes(self, scene: Scene, settings: Settings, progress: Progress) -> tuple[Changes, list[Diagnostic]]:
        """What leaves the scene with no graphs; and what is lost by that."""
        run = self._planned(scene, settings, lambda: progress(run.done))
        sizes, budget_messages = _fitted(run.jobs, settings)
        baked, total = {}, sum(width * height for width, height in sizes.values())
        for key, job in run.jobs.items():
            baked[key] = self._baker.bake(job, sizes[key])
            run.done += sizes[key][0] * sizes[key][1] / total
        changes = _Assembly(scene, run, baked).changes
        changes.put.materials |= self._even_media(scene)
        return changes, [*run.messages, *budget_messages, *self._view_losses(run)]

    def losses(self, scene: Scene, settings: Settings, progress: Progress) -> list[Diagnostic]:
        """As `changes` gives them, without baking."""
        run = self._planned(scene, settings, lambda: progress(0))
        return [*run.messages, *_fitted(run.jobs, settings)[1], *self._view_losses(run)]

    def _planned(self, scene: Scene, settings: Settings, checkpoint: Callable[[], None]) -> "_Run":
        graphs = {key: own.graph for key, own in scene.materials.items() if own.graph and not own.has_density_graph}
        images = {key: scene.images[key] for graph in graphs.values() for image in graph.images for key in image.ids}
        self._image_keys = {image: self._image_keys.get(image) or content_key(image) for image in images.values()}
        keys = {key: self._image_keys[image] for key, image in images.items()}
        materials = Materials(self._device, scene)
        materials.forget_images([])
        plans = {key: Plan(scene.materials[key], graph, images, keys) for key, graph in graphs.items()}
        if camera := next(iter(scene.cameras.values()), None):
            materials.graphs.follow_lens(*(lens := (camera, picture_aspect(settings))))
            for plan in plans.values():
                plan.key = content_key(plan.key, lens) if follows_the_ray(plan.graph) else plan.key
        hit_key = functools.cache(functools.partial(_surroundings_key, scene))
        materials.graphs.ray_inputs = NodeRays(self._device, scene).inputs
        for plan in plans.values():
            if plan.graph.traces:
                plan.key = content_key(plan.key, hit_key(plan.graph.sees_other_objects))
        self._baker.start(materials, checkpoint)
        run = _Run(scene, plans)
        for name in (key.partition("|")[0] for key, own in scene.materials.items() if own.has_density_graph):
            text = f"Material '{name}' has a volume whose density varies. An export has its mean density."
            run.messages.append(Diagnostic("simplified_material", name, text))
        return run

    def _even_media(self, scene: Scene) -> dict[str, Material]:
        """Media whose density comes from nodes get the mean of that."""
        (materials := Materials(self._device, scene)).forget_images([])
        grids = DensityGrids(self._device, scene, materials).grids
        means = dict(zip(map(id, grids.materials), grids.means_per_m, strict=True))
        return {
            key: replace(own, graph=None, density_per_m=means.get(id(own), own.density_per_m))
            for key, own in scene.materials.items()
            if own.has_density_graph
        }

    def _view_losses(self, run: "_Run") -> list[Diagnostic]:
        messages = {}
        for key, job in run.first_jobs.items():
            name, graph = key.partition("|")[0], run.plans[key].graph
            if follows_the_ray(graph):
                text = f"Material '{name}' depends on the ray or the camera. An export has the camera's view."
                messages[name] = Diagnostic("simplified_material", name, text)
            elif follows_the_view(graph) and (error := self._baker.view_error(job)) > _NOTABLE_ERROR:
                text = f"Material '{name}' changes with the view. The nearest glTF material is about {error:.0%} off."
                messages[name] = Diagnostic("simplified_material", name, text)
            elif lost := run.plans[key].lost_lobes:
                text = f"Material '{name}' has a {lost[0].title()} lobe, which glTF lacks. It is exported as diffuse."
                messages[name] = Diagnostic("simplified_material", name, text)
        return list(messages.values())


def _surroundings_key(scene: Scene, placed: bool) -> str:
    """Of the shapes that the graphs' rays may hit, and with `placed`, of where those are."""
    items = surroundings(scene)
    shapes = {
        key: content_key([(part.positions, part.indices) for part in scene.meshes[key].primitives])
        for key in {item.mesh for item in items}
    }
    return content_key(
        sorted({content_key(shapes[item.mesh], placed and (item.matrices, item.visibility.shadow)) for item in items})
    )


class _Run:
    """The jobs that a scene needs."""

    def __init__(self, scene: Scene, plans: dict[str, Plan]) -> None:
        self.plans, self.done = plans, 0.0
        self.jobs: dict[str, Job] = {}
        self.first_jobs: dict[str, Job] = {}
        self.messages: list[Diagnostic] = []
        wanted = {
            key: item for key, item in scene.instances.items() if plans.keys() & item.materials and len(item.matrices)
        }
        self.variants = {key: self._variants(scene, key, item) for key, item in wanted.items()}

    def _variants(self, scene: Scene, name: str, item: Instance) -> list[_Variant]:
        values = {key: object_values(item, scene.materials[key]) for key in item.materials if key in self.plans}
        rows = np.hstack([self.plans[key].differences(item.matrices, own) for key, own in values.items()])
        kinds = np.unique(rows, axis=0, return_inverse=True)[1].ravel() if len(rows) > 1 else np.zeros(1, int)
        if (count := int(kinds.max()) + 1) > _MAX_VARIANTS:
            kinds = kinds * _MAX_VARIANTS // count
            text = f"The {count:,} looks of the copies of '{name}' are exported as {_MAX_VARIANTS}."
            self.messages.append(Diagnostic("reduced", name, text))
        variants = []
        for copies in (np.flatnonzero(kinds == kind) for kind in np.unique(kinds)):
            parts, one = zip(item.materials, scene.meshes[item.mesh].primitives, strict=True), copies[len(copies) // 2]
            jobs = [
                self._added(key, part, item.matrices[one], values[key][one]) if key in values else ()
                for key, part in parts
            ]
            variants.append(_Variant(copies, jobs))
        return variants

    def _added(self, material: str, part: Primitive, matrix: np.ndarray, values: np.ndarray) -> tuple[str, ...]:
        jobs = self.plans[material].jobs(part, matrix, values)
        self.first_jobs.setdefault(material, jobs[0])
        for job in jobs:
            known = self.jobs.setdefault(job.key, job)
            known.size_px = np.maximum(known.size_px, job.size_px)
        return tuple(job.key for job in jobs)


def _fitted(jobs: dict[str, Job], settings: Settings) -> tuple[dict[str, tuple[int, int]], list[Diagnostic]]:
    """Each job's size. Over the budget, the largest shrink first."""
    budget_mb, max_px = texture_limits(settings)
    chosen = np.array([job.material.graph.side_px for job in jobs.values()])[:, None]  # type: ignore[union-attr]
    wanted = np.array([job.size_px for job in jobs.values()]).reshape(-1, 2)
    adapts = np.array([job.adapts for job in jobs.values()], bool)[:, None]
    # A pattern's size is a matter of taste, and a power of two suits every engine.
    wanted = np.where(adapts, np.minimum(2 ** np.round(np.log2(wanted)), max_px // 2), wanted)
    counts = np.array([job.texture_count for job in jobs.values()])
    limit_px = max_px
    while True:
        sizes = np.where((chosen > 0) & (wanted.max(axis=1, keepdims=True) > 1), chosen, np.minimum(wanted, limit_px))
        if sizes.prod(axis=1) @ counts * _BYTES_A_TEXEL <= budget_mb * 2**20 or limit_px <= _MIN_SIDE_PX:
            break
        limit_px //= 2
    text = f"Baked textures have at most {limit_px} pixels a side, to fit in the Texture Budget of {budget_mb} MB."
    shrunk = limit_px < max_px and (sizes < wanted).any()
    fitted = {key: (int(width), int(height)) for key, (width, height) in zip(jobs, sizes, strict=True)}
    return fitted, [Diagnostic("reduced", "", text)] * bool(shrunk)


class _Assembly:
    """Puts baked maps into materials, meshes and instances. A second look of a thing has the id `OLD|NUMBER`."""

    def __init__(self, scene: Scene, run: _Run, baked: dict[str, Baked]) -> None:
        self._scene, self._run, self._baked = scene, run, baked
        self.changes = Changes(Scene(materials={key: replace(scene.materials[key], graph=None) for key in run.plans}))
        self._counts = collections.Counter[str]()
        self._materials: dict[tuple, tuple[str, tuple[int, ...]]] = {}
        self._primitives: dict[tuple, Primitive] = {}
        self._meshes: dict[tuple[Primitive, ...], str] = {}
        for key, variants in run.variants.items():
            item, put = scene.instances[key], self.changes.put.instances
            looks = [self._instance(item, variant) for variant in variants]
            if len(looks) == 1:
                put[key] = looks[0]
                continue
            self.changes.removed.setdefault("instances", []).append(key)
            for look, variant in zip(looks, variants, strict=True):
                put |= {f"{key}|{i}": look.only([i]) for i in variant.copies.tolist()}

    def _instance(self, item: Instance, variant: _Variant) -> Instance:
        materials, parts = list(item.materials), list(self._scene.meshes[item.mesh].primitives)
        for i, jobs in enumerate(variant.jobs):
            if jobs:
                if (look := (materials[i], jobs)) not in self._materials:
                    self._materials[look] = self._material(*look)
                materials[i], uv_sets = self._materials[look]
                parts[i] = self._primitive(parts[i], uv_sets, jobs[0] if _UNWRAPPED in uv_sets else "")
        if (shape := tuple(parts)) not in self._meshes:
            self._meshes[shape] = f"{item.mesh}|lowered {len(self._meshes)}"
            self.changes.put.meshes[self._meshes[shape]] = Mesh(parts)
        return replace(item, mesh=self._meshes[shape], materials=materials, values={})

    def _material(self, key: str, jobs: tuple[str, ...]) -> tuple[str, tuple[int, ...]]:
        """Its new id, and the old numbers of its UV sets."""
        maps, uses, plan = Maps(), dict[MapName, Texture](), self._run.plans[key]
        for job in map(self._run.jobs.__getitem__, jobs):
            maps |= self._baked[job.key].maps
            for name, own in self._baked[job.key].maps.items():
                if own.image:
                    self.changes.put.images[image := f"{name} {job.key}"] = own.image
                    use = (
                        Texture(image, job.uv_set, **tile_fields(job.tile)) if job.tile else Texture(image, _UNWRAPPED)
                    )
                    # Blending such texels would turn a mix of sharp and dull spots into an even satin.
                    uses[name] = replace(use, nearest=True) if own.grainy and job.adapts else use
        material: Material = lowered(self._scene.materials[key], plan.graph, maps, uses, list(plan.kept.values()))
        if plan.film:
            material.iridescence, (thickness_nm, material.iridescence_ior) = 1.0, plan.film
            material.iridescence_thickness_nm = thickness_nm, thickness_nm
        # Engines give the first UV set to the base colour or to tangents, and the last to a lightmap.
        first = material.textures.get("anisotropy")
        order = list(
            dict.fromkeys(use.uv_set for use in (first, *material.textures.values(), material.lightmap) if use)
        )
        material.textures = {
            slot: replace(use, uv_set=order.index(use.uv_set)) for slot, use in material.textures.items()
        }
        if material.lightmap:
            material.lightmap = replace(material.lightmap, uv_set=order.index(material.lightmap.uv_set))
        self._counts[key] += 1
        self.changes.put.materials[own_id := key if self._counts[key] == 1 else f"{key}|{self._counts[key]}"] = material
        return own_id, tuple(order)

    def _primitive(self, part: Primitive, uv_sets: tuple[int, ...], job: str) -> Primitive:
        if (key := (part, uv_sets, job)) not in self._primitives:
            split, places = part, None
            if job and (unwrap := self._baked[job].unwrap):
                split, places = part.reindexed(unwrap.sources[0], unwrap.indices[0]), self._baked[job].places
            zeros = np.zeros((len(split.positions), 2), np.float32)
            known = dict(enumerate(split.uv_sets)) | ({} if places is None else {_UNWRAPPED: places})
            self._primitives[key] = replace(
                split, uv_sets=[known.get(i, zeros) for i in uv_sets], colors=None, attributes=[]
            )
        return self._primitives[key]
