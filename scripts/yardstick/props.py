"""Builds an asset library, or renders its thumbnails with one of Blender's own engines.

    blender -b -P props.py -- build FOLDER COUNT SEED
    blender -b -P props.py -- CYCLES|BLENDER_EEVEE FOLDER OUT COUNT SIDE_PX SAMPLES

Each prop has its own meshes, materials, lamps and camera, as a .blend and as our export with no bakes.
"""

import math
import random
import sys
from pathlib import Path

import bpy

sys.path.insert(0, str(Path(__file__).parent))
from scenes import arch, boxes, lathe, light, material, place, stage


def color(rng):
    return [rng.uniform(0.05, 0.8) for _ in range(3)]


def patterned(rng):
    """A procedural texture, through a ramp and sometimes as a bump."""
    result = material("Pattern", color(rng), rng.uniform(0.3, 0.9))
    nodes, link = result.node_tree.nodes, result.node_tree.links.new
    texture = nodes.new(f"ShaderNodeTex{rng.choice(['Noise', 'Voronoi', 'Wave'])}")
    ramp, bsdf = nodes.new("ShaderNodeValToRGB"), nodes["Principled BSDF"]
    texture.inputs["Scale"].default_value = rng.uniform(2, 9)
    for element in ramp.color_ramp.elements:
        element.color = (*color(rng), 1)
    link(texture.outputs[0], ramp.inputs[0])
    link(ramp.outputs[0], bsdf.inputs["Base Color"])
    if rng.random() < 0.5:
        bump = nodes.new("ShaderNodeBump")
        bump.inputs["Distance"].default_value = 0.02
        link(texture.outputs[0], bump.inputs["Height"])
        link(bump.outputs[0], bsdf.inputs["Normal"])
    return result


def surface(rng):
    kind = rng.choices(["paint", "image", "metal", "pattern", "glass"], [7, 6, 3, 3, 1])[0]
    if kind == "pattern":
        return patterned(rng)
    if kind == "glass":
        result = material("Glass", (0.9, 0.95, 0.9), 0.0)
        result.node_tree.nodes["Principled BSDF"].inputs["Transmission Weight"].default_value = 1
        return result
    return material(kind.title(), color(rng), rng.uniform(0.2, 0.9), float(kind == "metal"), bricks=kind == "image")


def pot(rng):
    waist, waves, height = rng.uniform(0.3, 0.5), rng.uniform(3, 9), rng.uniform(0.8, 1.5)
    profile = [(waist + 0.15 * math.sin(waves * i / 47), height * i / 47) for i in range(48)]
    return lathe("Pot", surface(rng), profile, 48)


def table(rng):
    x, y, z = rng.uniform(0.4, 0.7), rng.uniform(0.3, 0.6), rng.uniform(0.5, 1.0)
    legs = [(a * x - 0.05, b * y - 0.05, 0, a * x + 0.05, b * y + 0.05, z) for a in (-1, 1) for b in (-1, 1)]
    return boxes("Table", surface(rng), (-x - 0.1, -y - 0.1, z, x + 0.1, y + 0.1, z + 0.08), *legs)


def gate(rng):
    return arch("Gate", surface(rng), rng.uniform(1.2, 1.7), rng.uniform(0.9, 1.3), rng.uniform(0.2, 0.6))


def prop(rng):
    """One large part and up to two small ones. Half of the props stand on a floor, and the rest on a clear film."""
    for number in range(rng.randint(1, 3)):
        spot = ((0, 0, 0), (0.9, -0.6, 0), (-0.8, -0.8, 0))[number]
        place(rng.choice([pot, table, gate])(rng), spot, rng.uniform(0, 3), 0.4 if number else 1.0)
    if rng.random() < 0.5:
        place(boxes("Floor", material("Floor", (0.5, 0.5, 0.5)), (-6, -6, -0.1, 6, 6, 0)))
    else:
        bpy.context.scene.render.film_transparent = True
    for _ in range(rng.randint(1, 3)):
        kind, turn = rng.choice(["SUN", "POINT", "AREA"]), rng.uniform(0, 2 * math.pi)
        spot, power = (3 * math.cos(turn), 3 * math.sin(turn), 4), {"SUN": 2, "POINT": 400, "AREA": 120}[kind]
        light(kind, spot, power, target=(0, 0, 0), **{"shadow_soft_size": 0.1} if kind == "POINT" else {})
    stage((rng.uniform(-2, 2), -3.4, rng.uniform(1.5, 2.5)), (0, 0, 0.5), 50, [rng.uniform(0.2, 0.4)] * 3)


def build(folder: Path, count: str, seed: str) -> None:
    for number in range(int(count)):
        bpy.ops.wm.read_homefile(use_factory_startup=True, use_empty=True)
        prop(random.Random(f"{seed} {number}"))
        bpy.context.scene.render.resolution_x = bpy.context.scene.render.resolution_y
        bpy.ops.wm.save_as_mainfile(filepath=str(folder / f"{number:03}.blend"))
        bpy.context.scene.footcandle.indirect = "baked"
        bpy.ops.footcandle.export(filepath=str(folder / f"{number:03}.glb"))


def render(engine: str, folder: Path, out: str, count: str, side_px: str, samples: str) -> None:
    for path in sorted(folder.glob("*.blend"))[: int(count)]:
        bpy.ops.wm.open_mainfile(filepath=str(path))
        scene = bpy.context.scene
        scene.render.engine, scene.render.filepath = engine, f"{out}/{path.stem}.png"
        scene.render.resolution_x = scene.render.resolution_y = int(side_px)
        scene.cycles.samples = scene.eevee.taa_render_samples = int(samples)
        scene.cycles.use_denoising = False
        bpy.ops.render.render(write_still=True)


action, folder, *options = sys.argv[sys.argv.index("--") + 1 :]
if action == "build":
    build(Path(folder), *options)
else:
    render(action, Path(folder), *options)
