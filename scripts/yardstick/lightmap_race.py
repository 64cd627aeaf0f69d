"""Bakes a 512x512 lightmap of all the light with Footcandle and, on the same UVs, with Cycles. Prints JSON.

    scripts/blender -b SCENE.blend -P lightmap_race.py -- [--reference-samples N] [--keep FILE.npy]

The error is that of measure.py, on the covered texels and not reduced. Cycles bakes no diffuse light on metal, so
metal is left out. `open_error_percent` also leaves out the texels inside solids: Cycles makes those black, and we give
their rim its neighbours' light, so that filtering draws no dark line around what stands on a floor.
`clear_error_percent` leaves out the texels next to those too, which are partly inside and so partly black.
Our time has the BVH and the filter in it, and neither side's has the unwrapping or the layout.
"""

import argparse
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from msgspec.structs import replace

from bl_ext.user_default.footcandle.addon.capture.sync import SceneSync
from bl_ext.user_default.footcandle.renderer.gpu.materials import is_glass
from bl_ext.user_default.footcandle.renderer.scene.bake_orders import BakeOrder
from bl_ext.user_default.footcandle.renderer.scene.bakes import with_surface_light
from bl_ext.user_default.footcandle.renderer.scene.lightmap_summary import summary_of
from bl_ext.user_default.footcandle.renderer.scene.scene import Changes
from bl_ext.user_default.footcandle.renderer.scene.transforms import Y_UP_FROM_Z_UP
from bl_ext.user_default.footcandle.renderer.session.session import Session

SIDE_PX, PEER_SAMPLES = 512, 64


def timed(work: Callable[[], Any]) -> tuple[dict[str, float], Any]:
    start_s, start_cpu_s = time.perf_counter(), time.process_time()
    result = work()
    return {"s": time.perf_counter() - start_s, "cpu_s": time.process_time() - start_cpu_s}, result


def comparable_scene() -> tuple[Any, Any]:
    """Without what the two would bake differently: what moves, glass, which stops Cycles' lamps, and backs of faces."""
    scene, settings = SceneSync.read(SceneSync(whole=True).capture(bpy.context.evaluated_depsgraph_get()))
    for light in scene.lights.values():
        light.options = replace(light.options, bake_mode="baked")
    for material in scene.materials.values():
        material.double_sided = False
    scene.instances = {
        key: item
        for key, item in scene.instances.items()
        if not (item.moves or any(is_glass(scene.materials[name]) for name in item.materials))
    }
    plain = {"lightmap_size_px": SIDE_PX, "lightmap_directions": False, "bake_quality": "fast"}
    return scene, replace(settings, baked_light="lightmap", **plain)


def our_bakes() -> tuple[Any, dict[str, tuple[dict[str, float], np.ndarray]]]:
    """The scene with its UVs; and for each quality, the times and the lightmap."""
    scene, settings = comparable_scene()

    def bake(order: BakeOrder, **changed: Any) -> Any:
        (session := Session()).update(Changes(scene))
        return timed(lambda: session.bake(order, replace(settings, **changed)).surfaces)

    # The density that just fills one page.
    layout = bake(BakeOrder(surfaces=True, rounds=0))[1]
    density = layout.texels_per_m * SIDE_PX / summary_of(layout).used_texels ** 0.5
    while len((layout := bake(BakeOrder(surfaces=True, rounds=0), lightmap_texels_per_m=density)[1]).pages) > 1:
        density *= 0.9
    results = {}
    # The first run compiles the shaders.
    for quality in ("fast", *arguments.qualities):
        times, light = bake(BakeOrder(surfaces=True, last_surfaces=layout, keep_layout=True), bake_quality=quality)
        results[quality] = times, light.pages[0].pixels[::-1]
    return with_surface_light(scene, light, settings), results


def join_for_cycles(lit: Any) -> None:
    """One mesh, as Cycles bakes each object on its own, with the lightmap's UVs as its active ones."""
    for obj in [obj for obj in bpy.data.objects if obj.type in ("MESH", "FONT", "CURVE")]:
        bpy.data.objects.remove(obj)
    names, columns = [], []
    for item in lit.instances.values():
        matrix = np.linalg.inv(Y_UP_FROM_Z_UP) @ item.matrices[0]
        for part, key in zip(lit.meshes[item.mesh].primitives, item.materials, strict=True):
            names += [name := key.partition("|")[0]]
            normals = part.normals @ np.linalg.inv(matrix[:3, :3])
            own = (
                part.positions @ matrix[:3, :3].T + matrix[:3, 3],
                normals / np.linalg.norm(normals, axis=1, keepdims=True),
            )
            slots = np.full(len(normals), list(dict.fromkeys(names)).index(name))
            columns.append(np.column_stack([*own, part.uv_sets[0], part.uv_sets[-1], slots])[part.indices])
    corners, mesh = np.concatenate(columns), bpy.data.meshes.new("All")
    mesh.from_pydata(corners[:, :3].tolist(), [], np.arange(len(corners)).reshape(-1, 3).tolist(), shade_flat=False)
    mesh.normals_split_custom_set(corners[:, 3:6].tolist())
    mesh.polygons.foreach_set("material_index", corners[::3, 10].astype(np.int32))
    for name, uvs in (("UVMap", corners[:, 6:8]), ("Lightmap", corners[:, 8:10])):
        mesh.uv_layers.new(name=name).uv.foreach_set("vector", (uvs * (1, -1) + (0, 1)).ravel())
    mesh.uv_layers.active = mesh.uv_layers["Lightmap"]
    for name in dict.fromkeys(names):
        mesh.materials.append(bpy.data.materials[name])
    bpy.context.scene.collection.objects.link(obj := bpy.data.objects.new("All", mesh))
    bpy.context.view_layer.update()
    bpy.context.view_layer.objects.active = obj
    for other in bpy.context.view_layer.objects:
        other.select_set(other == obj)


def cycles_bake(samples: int, passes: set[str]) -> tuple[dict[str, float], np.ndarray]:
    scene, image = bpy.context.scene, bpy.data.images.new("Lightmap", SIDE_PX, SIDE_PX, float_buffer=True)
    for material in bpy.context.object.data.materials:
        nodes = material.node_tree.nodes
        nodes.active = nodes.new("ShaderNodeTexImage")
        nodes.active.image = image
    scene.render.engine, scene.cycles.samples, scene.cycles.seed = "CYCLES", samples, samples
    scene.cycles.use_denoising = scene.cycles.use_adaptive_sampling = False
    scene.cycles.max_bounces = scene.cycles.diffuse_bounces = scene.cycles.glossy_bounces = 64
    scene.cycles.sample_clamp_indirect = 0
    times, _ = timed(lambda: bpy.ops.object.bake(type="DIFFUSE", pass_filter=passes, margin=0))
    return times, np.array(image.pixels).reshape(SIDE_PX, SIDE_PX, 4)[..., :3]


parser = argparse.ArgumentParser()
parser.add_argument("--reference-samples", type=int, default=2048)
parser.add_argument("--qualities", nargs="+", default=["fast", "balanced"])
parser.add_argument("--keep", type=Path, help="holds the reference, which is then baked only once")
arguments = parser.parse_args(sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else [])
lit_scene, runs = our_bakes()
join_for_cycles(lit_scene)
runs["cycles"] = cycles_bake(PEER_SAMPLES, {"DIRECT", "INDIRECT"})
covered = cycles_bake(1, {"COLOR"})[1].any(axis=-1)
if arguments.keep and arguments.keep.exists():
    reference = np.load(arguments.keep)[0]
else:
    reference = cycles_bake(arguments.reference_samples, {"DIRECT", "INDIRECT"})[1]
if arguments.keep:
    np.save(arguments.keep, [reference, *(pixels * covered[..., None] for _, pixels in runs.values())])


def error_percent(pixels: np.ndarray, texels: np.ndarray) -> float:
    return 100 * float(
        np.mean(np.abs(pixels - reference)[texels] / (reference[texels] + 0.05 * reference[texels].mean()))
    )


inside = covered & ~reference.any(axis=-1)
by_solids = np.lib.stride_tricks.sliding_window_view(np.pad(inside, 1), (3, 3)).any(axis=(2, 3))
masks = {"error_percent": covered, "open_error_percent": covered & ~inside, "clear_error_percent": covered & ~by_solids}
figures = {
    name: times | {label: error_percent(pixels, texels) for label, texels in masks.items()}
    for name, (times, pixels) in runs.items()
}
print("RACE", json.dumps(figures))
