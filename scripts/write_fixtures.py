"""Writes this release's folder of tests/fixtures: baked .blend files, their exports, what they must come back as,
and the manual's examples.

    BLENDER=trixie scripts/blender -b --python-exit-code 1 -P scripts/write_fixtures.py

It takes a Blender 4.x, whose files the later ones open too. Never write a published release's folder again.
"""

import json
import os
import shutil
import sys
import tempfile
import tomllib
from pathlib import Path
from typing import Any

import bpy
import numpy as np

CHECKOUT = Path(__file__).absolute().parents[1]
sys.path += [str(CHECKOUT / "scripts"), str(CHECKOUT / "tests")]
from devtools.manual import manual_examples  # noqa: E402
from support.luminaires import ies_text  # noqa: E402
from support.releases import FIXTURES, our_properties  # noqa: E402
from support.stage import Stage, assign, feed, image, matt, node, principled  # noqa: E402

operators: Any = bpy.ops.footcandle
STATES = "Day", "Night"


def add_surfaces(stage: Stage) -> None:
    """One of each kind of baked light."""
    stage.shape("plane", matt((0.7, 0.7, 0.7)), size=12)
    crate = stage.shape("cube", matt((0.8, 0.2, 0.1)), (-2, 0.5, 0.9), size=1.8)
    assign(crate.footcandle, baked_light="vertex", cast_distance_m=50)
    stage.shape("cube", matt((0.8, 0.8, 0.8)), (0, 1.5, 1), size=2).footcandle.baked_light = "none"
    mirror = principled({"Metallic": 1, "Roughness": 0.1})
    mirror.footcandle.world_specular_factor = 0.9
    stage.shape("cube", mirror, (1.6, -1, 0.7), size=1.4, rotation=(0, 0, 0.7)).footcandle.baked_light = "none"


def add_lamps(stage: Stage, stripes: bpy.types.Image) -> None:
    panel = stage.lamp("AREA", (1, -2, 3), (0, 0, 0), shape="RECTANGLE", size=1, size_y=0.5)
    assign(panel.data.footcandle, kelvin=4000, unit="LUMENS", intensity=30000, bake_mode="baked")
    spot = stage.lamp("SPOT", (-3, -3, 3), (-1, 0, 0), spot_size=1.2)
    assign(spot.data.footcandle, unit="CANDELA", intensity=12000, cookie=stripes, shadow_priority=2)
    bpy.context.view_layer.objects.active = stage.lamp("POINT", (3, 1, 1.5))
    Path("lamp.ies").write_text(ies_text(c_deg=range(0, 361, 90), gamma_deg=range(0, 181, 30), multiplier=15))
    operators.load_luminaire(filepath="lamp.ies")
    bpy.context.object.data.footcandle.profile_path = "//lamp.ies"


def add_markers(stage: Stage, stripes: bpy.types.Image) -> None:
    volume = assign(bpy.data.lightprobes.new("Volume", "VOLUME"), resolution_x=4, resolution_y=4, resolution_z=2)
    stage.add(volume, (0, 0, 1.2), scale=(4, 4, 1.4)).data.footcandle.edge_fade_m = 0.2
    probe = stage.add(assign(bpy.data.lightprobes.new("Probe", "SPHERE"), influence_distance=3), (1, -2.2, 1))
    probe.data.footcandle.resolution_px = 8
    operators.add_decal(image=stripes.name, width_m=2)
    bpy.context.object.location = -0.5, -1.5, 0
    operators.add_meter(shape="plane")
    bpy.context.object.footcandle.target_lux = 300
    # Behind the camera, since fog in the picture would double the tests' time.
    operators.add_fog_volume(fog_shape="sphere")
    bpy.context.object.location.y = -20


def add_states(stage: Stage) -> None:
    """By night the world is dark, and a layer that holds the Baked lamp is dimmed."""
    assign(stage.scene.footcandle, target="threejs", shadow_budget="desktop")
    for obj in stage.scene.objects:
        obj.select_set(obj.type == "LIGHT" and obj.data.type == "AREA")
    operators.light_group(action="ADD", group="Panel")
    stage.scene.footcandle_groups["Panel"].is_layer = True
    for state in STATES:
        operators.lighting_state(action="ADD", state=state)
    stage.scene.world.node_tree.nodes["Background"].inputs["Strength"].default_value = 0.1
    assign(stage.scene.footcandle_groups["Panel"], dimmer=0.5, tint=(1, 0.7, 0.4))


def store(stage: Stage, folder: Path, name: str, properties_name: str) -> None:
    operators.bake()
    stage.scene.render.filepath = "//"
    bpy.ops.wm.save_as_mainfile(filepath=str(stage.folder / f"{name}.blend"), compress=True, copy=True)
    shutil.copy(f"{name}.blend", folder)
    operators.export(filepath=str(folder / f"{name}.glb"))
    # It is for text editors alone, and larger than all the rest.
    (folder / f"{name}.footcandle" / "schema.json").unlink()
    (folder / properties_name).write_text(json.dumps(our_properties(bpy.data), indent=1) + "\n", "utf-8")


def picture(stage: Stage) -> np.ndarray:
    return stage.render()[..., :3].astype(np.float16)


def write(folder: Path) -> None:
    stage = Stage(Path.cwd())
    stage.size(48, 36)
    assign(stage.scene.footcandle, quality="fast", bake_quality="fast", baked_light="lightmap", lightmap_size_px=32)
    assign(stage.scene.footcandle, vertex_light="occlusion", ev100=9.5, target="godot")
    stripes = image(np.tile([[1, 1, 1, 1], [0.3, 0.5, 1, 1]], (4, 2, 1)), "Stripes")
    stage.world((1, 1, 1))
    sky = image(np.linspace([0.1, 0.1, 0.1, 1], [0.3, 0.5, 0.7, 1], 32).reshape(4, 8, 4), "Sky")
    feed(
        stage.scene.world.node_tree.nodes["Background"], {"Color": node(stage.scene.world, "TexEnvironment", image=sky)}
    )
    add_surfaces(stage)
    add_lamps(stage, stripes)
    add_markers(stage, stripes)
    stage.scene.render.engine = "FOOTCANDLE"
    folder.mkdir(parents=True)
    store(stage, folder, "scene", "properties.json")
    np.save(folder / "picture.npy", picture(stage))
    add_states(stage)
    store(stage, folder, "states", "states-properties.json")
    pictures = {}
    for state in STATES:
        operators.lighting_state(state=state)
        pictures[state] = picture(stage)
    np.savez_compressed(folder / "states-pictures.npz", **pictures)
    (folder / "examples.json").write_text(json.dumps(manual_examples(), indent=1) + "\n", "utf-8")


if bpy.app.version >= (5, 0):
    sys.exit(__doc__)
with tempfile.TemporaryDirectory() as scratch:
    os.chdir(scratch)
    write(FIXTURES / tomllib.loads((CHECKOUT / "blender_manifest.toml").read_text("utf-8"))["version"])
    os.chdir(CHECKOUT)
