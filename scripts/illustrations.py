"""Renders the manual's example pictures from the gallery of scripts/example.py, and writes them to docs/images.

scripts/blender -b --python-exit-code 1 -P scripts/illustrations.py -- [NAME...]
"""

import math
import runpy
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import bpy
import numpy as np
from PIL import Image

SCRIPTS = Path(__file__).absolute().parent
SIZE_PX = 480, 270
GAP_PX = 6
# Each figure edits the gallery, and yields whenever a picture is to be taken.
Figure = Callable[[Any], Iterator[None]]
data: Any = bpy.data
operators: Any = bpy.ops


def indirect(scene: Any) -> Iterator[None]:
    for scene.footcandle.indirect in ("off", "auto"):
        yield


def kelvin(scene: Any) -> Iterator[None]:
    spots = sorted(
        (obj for obj in scene.objects if getattr(obj.data, "type", "") == "SPOT"), key=lambda obj: obj.location.x
    )
    for obj in scene.objects:
        obj.hide_render = obj.type == "LIGHT" and obj not in spots
    for temperatures in ((2700,) * 3, (1850, 4000, 9000)):
        for spot, temperature in zip(spots, temperatures, strict=True):
            spot.data.footcandle.kelvin = temperature
        yield


def measuring(scene: Any) -> Iterator[None]:
    scene.view_settings.view_transform = "Standard"
    for scene.footcandle.view in ("illuminance", "luminance"):
        yield


def lightmaps(scene: Any) -> Iterator[None]:
    ours = scene.footcandle
    ours.target, ours.preview_target, ours.bake_quality, ours.lightmap_texels_per_m = "threejs", True, "balanced", 10
    operators.footcandle.bake()
    for ours.view in ("lightmap_density", "lit"):
        yield


def materials(scene: Any) -> Iterator[None]:
    glass = data.materials["Porcelain"].node_tree.nodes["Principled BSDF"].inputs
    glass["Transmission Weight"].default_value, glass["Roughness"].default_value = 1, 0
    tree = data.materials["Limestone"].node_tree
    veins, ramp = tree.nodes.new("ShaderNodeTexWave"), tree.nodes.new("ShaderNodeValToRGB")
    veins.inputs["Scale"].default_value, veins.inputs["Distortion"].default_value = 1.5, 14
    ramp.color_ramp.elements[0].color, ramp.color_ramp.elements[1].position = (0.1, 0.1, 0.12, 1), 0.3
    tree.links.new(veins.outputs[1], ramp.inputs[0])
    tree.links.new(ramp.outputs[0], tree.nodes["Principled BSDF"].inputs["Base Color"])
    for scene.camera.data.lens, scene.camera.data.shift_x in ((70, -0.62), (70, 0.28)):
        yield


def decals(_scene: Any) -> Iterator[None]:
    radius = np.hypot(*np.mgrid[-1:1:256j, -1:1:256j])
    rings = data.images.new("Rings", 256, 256, alpha=True)
    alpha = (radius < 1) & (radius * 3 % 1 > 0.5)
    rings.pixels = np.dstack([np.full((256, 256, 3), (0.95, 0.75, 0.2)), alpha]).ravel()
    operators.footcandle.place_decal(image="Rings", width_m=2.6, origin=(1.2, 0, 1.9), direction=(0, 1, 0))
    poster = bpy.context.object
    operators.footcandle.place_decal(image="Rings", width_m=2, origin=(-0.8, 0, 1), direction=(0, 0, -1))
    for poster.footcandle.decal.emission_nits in (0, 900):
        yield


def camera(scene: Any) -> Iterator[None]:
    lens = scene.camera.data
    lens.lens, lens.dof.use_dof, lens.dof.focus_object, lens.dof.aperture_fstop = 60, True, data.objects["Brass"], 0.2
    scene.footcandle.quality = "high"
    yield
    lens.dof.use_dof, lens.type, lens.panorama_type, scene.footcandle.quality = False, "PANO", "EQUIRECTANGULAR", "fast"
    scene.camera.location, scene.camera.rotation_euler = (0, -0.6, 1.5), (math.pi / 2, 0, 0)
    yield


def fog(scene: Any) -> Iterator[None]:
    scene.footcandle.fog_density_per_m, scene.footcandle.fog_end_m = 0.04, 10
    yield
    scene.footcandle.fog_density_per_m = 0
    scene.footcandle.height_fog_density_per_m, scene.footcandle.height_fog_falloff_m = 0.6, 0.3
    yield


def cel(scene: Any) -> Iterator[None]:
    scene.footcandle.cel = True
    for scene.footcandle.cel_bands in (2, 5):
        yield


def draw(figure: Figure, gallery: Path) -> None:
    bpy.ops.wm.open_mainfile(filepath=str(gallery))
    scene: Any = bpy.context.scene
    scene.render.engine, scene.footcandle.quality = "FOOTCANDLE", "balanced"
    scene.render.resolution_x, scene.render.resolution_y = SIZE_PX
    scene.render.image_settings.file_format, scene.render.filepath = "PNG", str(gallery.with_suffix(".png"))
    columns = []
    for _ in figure(scene):
        bpy.ops.render.render(write_still=True)
        with Image.open(scene.render.filepath) as picture:
            columns += [np.asarray(picture.convert("RGB")), np.full((SIZE_PX[1], GAP_PX, 3), 255, np.uint8)]
    path = SCRIPTS.parent / "docs" / "images" / f"example-{figure.__name__}.jpg"
    Image.fromarray(np.hstack(columns[:-1])).save(path, quality=85)


names = sys.argv[sys.argv.index("--") + 1 :] if "--" in sys.argv else []
with tempfile.TemporaryDirectory() as folder:
    sys.argv.append(str(gallery := Path(folder, "gallery.blend")))
    runpy.run_path(str(SCRIPTS / "example.py"))
    for figure in (indirect, kelvin, measuring, lightmaps, materials, decals, camera, fog, cel):
        if figure.__name__ in names or not names:
            draw(figure, gallery)
