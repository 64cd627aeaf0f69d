"""Builds a voxel courtyard in the cel look, with a glass wall, a cloud of fog and a crystal that lights its corner.

    blender -b -P scripts/voxel_courtyard.py -- OUT.blend

Footcandle must be enabled. The voxels are one mesh with vertex colours, and a table gives three colours materials.
"""

import itertools
import sys
from pathlib import Path

import bpy
import numpy as np

sys.path.append(str(Path(__file__).parent))
from yardstick.scenes import light, material, place, stage

VOXEL_M, SIZE = 0.25, (40, 40, 18)
PALETTE = {
    "air": (0, 0, 0),
    "grass": (0.16, 0.36, 0.08),
    "moss": (0.12, 0.29, 0.08),
    "path": (0.55, 0.46, 0.33),
    "stone": (0.5, 0.47, 0.44),
    "brick": (0.5, 0.22, 0.13),
    "wood": (0.2, 0.1, 0.05),
    "leaves": (0.1, 0.32, 0.12),
    "glass": (0.7, 0.9, 0.97),
    "fog": (0.9, 0.9, 0.95),
    "crystal": (0.9, 0.1, 0.8),
}
KIND = {name: number for number, name in enumerate(PALETTE)}
SEE_THROUGH = [KIND[name] for name in ("air", "glass", "fog")]


def voxels() -> np.ndarray:
    cells, (x, y, z) = np.zeros(SIZE, int), np.indices(SIZE)
    chance = np.random.default_rng(3).random(SIZE)
    cells[..., 0] = np.where(chance[..., 0] < 0.3, KIND["moss"], KIND["grass"])
    cells[18:22, :, 0] = cells[:, 18:22, 0] = cells[2:13, 27:38, 0] = KIND["path"]
    walls = ((x < 2) | (y > 37)) & (z > 0) & (z < 11 + (x + y) // 2 % 2)
    cells[walls] = np.where(chance < 0.25, KIND["brick"], KIND["stone"])[walls]
    cells[(y > 37) & (z > 0) & (np.hypot(x - 19.5, np.maximum(z - 5, 0)) < 3)] = KIND["air"]
    # The crystal stands under a roof, where its light shows.
    cells[12, 27, 1:10] = cells[2:13, 27:38, 10] = cells[5:10, 30:35, 1] = KIND["stone"]
    cells[np.abs(x - 7) + np.abs(y - 32) + np.abs(z - 5) * 0.7 < 2.5] = KIND["crystal"]
    cells[31:33, 30:32, 1:9] = KIND["wood"]
    cells[np.hypot(np.hypot(x - 31.5, y - 30.5), 1.3 * (z - 11)) < 4.2 + chance] = KIND["leaves"]
    cells[23:37, 12, 1:8] = KIND["wood"]
    cells[24:36, 12, 2:7] = KIND["glass"]
    cells[26:29, 15:18, 1:4] = cells[31:33, 14:16, 1:3] = KIND["brick"]
    cells[np.hypot(np.hypot((x - 10) / 1.3, y - 11), 1.3 * (z - 5)) < 5] = KIND["fog"]
    return cells


def voxel_mesh(cells: np.ndarray) -> bpy.types.Mesh:
    """A face wherever a voxel meets another kind that can be seen through."""
    padded, corners, kinds = np.pad(cells, 1), [], []
    for axis, side in itertools.product(range(3), (0, 1)):
        beside = np.roll(padded, 1 - 2 * side, axis)[1:-1, 1:-1, 1:-1]
        shown = (cells > 0) & (cells != beside) & np.isin(beside, SEE_THROUGH)
        square = np.roll([[side, 0, 0], [side, 1, 0], [side, 1, 1], [side, 0, 1]], axis, axis=1)[:: 2 * side - 1]
        corners.append(np.argwhere(shown)[:, None] + square)
        kinds.append(cells[shown])
    points = (np.concatenate(corners).reshape(-1, 3) - (SIZE[0] / 2, SIZE[1] / 2, 1)) * VOXEL_M
    mesh = bpy.data.meshes.new("Courtyard")
    mesh.from_pydata(points.tolist(), [], np.arange(len(points)).reshape(-1, 4).tolist())
    colors = np.array([(*color, 1) for color in PALETTE.values()])[np.concatenate(kinds).repeat(4)]
    mesh.color_attributes.new("Colour", "FLOAT_COLOR", "CORNER").data.foreach_set("color", colors.ravel())
    mesh.color_attributes.render_color_index = 0
    return mesh


def surface(name: str, **inputs: object) -> bpy.types.Material:
    result = material(name.title(), PALETTE.get(name, (1, 1, 1)))
    for key, value in inputs.items():
        result.node_tree.nodes["Principled BSDF"].inputs[key.replace("_", " ")].default_value = value
    return result


def courtyard() -> None:
    obj, painted = place(voxel_mesh(voxels())), surface("voxels", Specular_IOR_Level=0)
    tree = painted.node_tree
    tree.links.new(tree.nodes.new("ShaderNodeVertexColor").outputs[0], tree.nodes["Principled BSDF"].inputs[0])
    obj.data.materials.append(painted)
    special = {
        "glass": surface("glass", Transmission_Weight=1, Roughness=0),
        "fog": surface("fog", Alpha=0.3),
        "crystal": surface("crystal", Emission_Color=(*PALETTE["crystal"], 1), Emission_Strength=4),
    }
    special["glass"].footcandle.thickness_m, special["glass"].use_backface_culling = 0, True
    special["fog"].footcandle.blend_mode, special["fog"].footcandle.density_per_m = "volumetric", 0.8
    for name, made_of in special.items():
        row = obj.footcandle.color_table.add()
        row.color, row.material = PALETTE[name], made_of


bpy.ops.wm.read_homefile(use_empty=True)
courtyard()
light("SUN", (-3, -6, 6), 2.6, (1, 0.85, 0.62), (0, 0, 0))
stage((4.2, -13, 6.2), (0, 0, 0.5), 38, (0.12, 0.17, 0.3))
scene = bpy.context.scene
scene.render.engine, scene.view_settings.view_transform = "FOOTCANDLE", "Standard"
scene.render.resolution_x, scene.render.resolution_y = 1280, 720
settings = scene.footcandle
settings.cel, settings.cel_ambient_tint, settings.baked_light = True, (0.85, 0.85, 1), "vertex"
settings.bloom, settings.bloom_threshold_nits = 0.3, 700
bpy.ops.footcandle.bake()
bpy.ops.wm.save_as_mainfile(filepath=str(Path(sys.argv[-1]).resolve()))
