"""What macOS's OpenGL 4.1 allows."""

import os
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest

from footcandle.renderer.core.errors import FootcandleError
from footcandle.renderer.gpu import blurs, volumes
from footcandle.renderer.gpu.device import SHADERS, shader_source, shared_device
from footcandle.renderer.scene.materials import MAX_TEXTURES, Slot

SLOTS = [f"{slot.upper()}_UV 0" for slot in Slot.__args__]
MESH = [
    "HAS_NORMAL",
    "HAS_COLOR",
    "UV_SETS 2",
    "UV_ATTRIBUTES a_uv0, a_uv1",
    "HOLES",
    "ALPHA_MASK",
    *SLOTS[:MAX_TEXTURES],
]
MESH += ["RAY_TYPE SHADOW_RAY", "HAS_LIGHT", "LIGHTMAP_UV 1", "DIRECTION_LAYER 1.0", "MASK_LAYER 2.0"]
TARGETS = ["SPECULAR_TARGET 4", "EMISSION_TARGET 5", "EXTRAS_TARGET 6", "BAKED_TARGET 7"]
LOBES = ["LOBES", "COAT", "SHEEN", "FOLIAGE", "SECOND_GLOSS", "TOON", "SUBSURFACE"]
GLASS = ["CLEAR", "GLASS", "FILLED", "MEDIUM", "HAS_COAT", "HAS_SHEEN", "HAS_FOLIAGE"]
LAYER = ["LAYER", "CLEAR_LAYERS", "ATTENUATED"]
STRETCHES = ["EVEN_FOG", "HEIGHT_FOG", "FOG_VOLUMES", "STRETCHES 7"]
FOG = [*STRETCHES, *LAYER, "MEDIA", "DENSITY_GRIDS", "GRID_STRETCHES 3"]
DECALS = ["DECAL_NORMAL 1", "DECAL_ORM 2", "DECAL_EMISSION 3"]
AMBIENT = [*blurs.DEFINES, *volumes.DEFINES, "PANORAMA"]
LIGHTING = ["BATCH_MAPS 1020", "ATLAS_CELL_PX 32"]
EVERY_LAMP = ["SUNS", "BULBS", "AREAS", "SPREADS", "SIZED_LAMPS", "SHADOW_CUBES", "SHADOW_JITTER", "SOFT_SHADOWS"]
EVERY_LAMP += ["PROFILES", "COOKIES", "CHEATS", "SHADOW_LIMITS", "SHADOW_TRANSMITTANCE", "LINKS", "MEDIA_BOXES"]
EVERY_LAMP += ["WIDE_FILTERS"]
RAYS = [*blurs.DEFINES, *volumes.DEFINES, *EVERY_LAMP[:8], "PROFILES", "COOKIES", "CHEATS", "PANORAMA", "GLOW_POINTS"]
RAYS += [
    "DENSITY_GRIDS",
    "MEDIA",
    "CROWDED",
    "FILTERS",
    "SHADOW_LINKS",
    "VISIBILITY",
    "FENCE_RAYS 64",
    *TARGETS,
    *LOBES,
    *LAYER,
]
HITS = ["VERTEX_ENTRIES 1", "LOAD_ATTRIBUTES a_position = v[0].xyz;"]
TRACED_LOBES = ["DIFFUSE_LOBE", "BACK_LOBE", "SPECULAR_LOBE", "COAT_LOBE", "GLASS_LOBE"]
VARIANTS = [
    ("cover.vert", []),
    ("mesh.vert", ["POSITION_ONLY"]),
    ("mesh.vert", [*MESH, "HAS_TANGENT", "SWAYS", "MEDIUM"]),
    ("depth.frag", MESH),
    ("depth.frag", [*MESH, *GLASS, "TRANSMITTANCE"]),
    ("shadow_store.frag", ["TRANSMITTANCE"]),
    ("gbuffer.frag", [*MESH, *TARGETS, *GLASS, *LAYER]),
    ("gbuffer.frag", [*MESH[:4], *SLOTS[-MAX_TEXTURES:], *TARGETS, *GLASS, *LAYER]),
    ("gbuffer.frag", [*MESH, *TARGETS, "HAS_TANGENT", "UNLIT", "NO_FACES"]),
    ("lighting.frag", LIGHTING),
    ("lighting.frag", [*LIGHTING, *EVERY_LAMP, *TARGETS, "ATTENUATED", "ADDS_EMISSION", "SHADOW_MASK"]),
    ("lighting.frag", [*LIGHTING, *EVERY_LAMP, *TARGETS, *LOBES, *LAYER, "CEL", "CLOUDS"]),
    *((f"{name}.frag", [*TARGETS, *LOBES, *LAYER]) for name in ("emission", "transmittance", "bending", "refraction")),
    ("subsurface.frag", [*TARGETS, *LOBES, "ATTENUATED"]),
    ("lighting.frag", [*LIGHTING, *EVERY_LAMP, *TARGETS, *LOBES, "ONLY_SUBSURFACE"]),
    ("surface_passes.frag", MESH),
    ("surface_passes.frag", ["NO_FACES"]),
    ("media.frag", [*MESH, *GLASS]),
    ("fog_lamps.frag", [*FOG, *LIGHTING, *EVERY_LAMP, "SHAFTS", "CLOUDS"]),
    ("fog_ambient.frag", [*FOG, *AMBIENT, "AMBIENT", "VOLUMES", "REFLECTIONS", "MIRRORS"]),
    ("fog_transmittance.frag", FOG),
    ("decals.vert", []),
    ("decals.frag", [*DECALS, "ALBEDO_MAP", "NORMAL_MAP", "ORM_MAP", "EMISSION_MAP", "SOME_RECEIVE"]),
    ("decals_merge.frag", DECALS),
    ("bloom.frag", ["LAST"]),
    ("defocus.frag", []),
    ("defocus_radius.frag", ["ATTENUATED"]),
    ("gbuffer.frag", [*MESH, "HOLDOUT"]),
    ("cell_lights.frag", []),
    *(
        (f"{name}.frag", [])
        for name in ("tile_depths", "tile_lights", "transmittance", "shadow_store", "blur", "occlusion")
    ),
    ("ambient.frag", [*AMBIENT, "VOLUMES", "REFLECTIONS", "MIRRORS", "OCCLUSION", *LAYER, *TARGETS, *LOBES, "CEL"]),
    ("ambient.frag", [*AMBIENT, "VOLUMES", "REFLECTIONS", "RECORDS_IN_BLOCK", "SHOW_PROBES"]),
    ("background.frag", [*AMBIENT, "SHARP"]),
    *((f"../bake/{name}.frag", RAYS) for name in ("fences", "probe_weights", "probes", "texels")),
    *((f"../bake/{name}.frag", [*RAYS, "COLORED"]) for name in ("keep_rays", "light_rays", "lamp_rays", "lamp_sums")),
    *(
        (f"../bake/lowering.{end}", ["HAS_NORMAL", "OBJECT_ROWS 3", "MAP_COUNT 1", "NORMAL_MAP 0"])
        for end in ("vert", "frag")
    ),
    *((f"../raytrace/{path.name}", RAYS) for path in sorted(SHADERS.glob("raytrace/*.frag")) if path.stem != "hits"),
    ("../raytrace/hits.frag", [*MESH, *HITS, *TARGETS, *GLASS]),
    *(
        (f"traced/{path.name}", [*RAYS, *STRETCHES, "SPECULAR_LOBE"])
        for path in sorted(SHADERS.glob("passes/traced/*.frag"))
    ),
    *(
        ("traced/shade.frag", [*RAYS, "STYLES", "GATHERED", "CEL", lobe, *["FOLLOWED"] * (i > 1)])
        for i, lobe in enumerate(TRACED_LOBES)
    ),
    ("lighting.frag", [*LIGHTING, *EVERY_LAMP, *TARGETS, *LOBES, *LAYER, "UNSHADOWED"]),
    ("fog_ambient.frag", [*FOG, "TRACED"]),
    ("../bake/texels.vert", []),
    ("display.frag", ["VIEW_TRANSFORM agx"]),
]


@pytest.mark.skipif(not shutil.which("glslangValidator"), reason="glslangValidator is not installed")
@pytest.mark.parametrize(("name", "defines"), VARIANTS)
def test_shader_is_glsl_410_within_the_least_limits(tmp_path, name, defines):
    source = tmp_path / name.rpartition("/")[2]
    source.write_text(shader_source(f"passes/{name}", defines))
    result = subprocess.run(["glslangValidator", "-l", "-q", source], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout
    # moderngl keeps the last of the 16 units for itself. GL's codes 8dc6 to 8dc8 are unsigned vectors, not samplers.
    assert len(re.findall(r"type (8b5[d-f]|8b6[0-4]|8dc[^678]|8dd.),", result.stdout)) <= 15
    assert all(int(size) <= 16384 for size in re.findall(r"size (\d+),.*numMembers", result.stdout))


def test_every_shader_has_a_variant():
    compiled = {(SHADERS / "passes" / name).resolve() for name, _ in VARIANTS}
    programs = {path.resolve() for path in SHADERS.rglob("*") if path.suffix in (".vert", ".frag")}
    assert programs - compiled == set()


def test_a_shader_that_does_not_compile_is_one_line():
    with pytest.raises(FootcandleError, match=r"^The driver of .* cannot compile passes/display.frag \(.*absent.*\)"):
        shared_device().program("passes/cover.vert", "passes/display.frag", ("VIEW_TRANSFORM absent",))


# Instances, every kind of lamp, a texture, a decal, a probe, a grid and lightmaps that it bakes, fog and bloom.
SCRIPT = """
import json, pathlib, sys, numpy, footcandle
from support import damage, strict
path = pathlib.Path(sys.argv[1])
sidecar = {key: value for key, value in damage.full_sidecar().items() if key != "world"}
sidecar["settings"] |= {"fog_density_per_m": 0.05, "bloom": 0.1, "size_px": [48, 48], "quality": "fast"}
sidecar["settings"] |= {"baked_light": "lightmap", "lightmap_size_px": 64}
del sidecar["volumes"]["volume"]["grid"]
stage = footcandle.load(damage.save(path.parent, json.loads(damage.full_gltf().text()), sidecar), "bake_quality=fast")
with strict.strictly():
    stage.bake()
    numpy.save(path, stage.render())
print(stage.session.renderer.device.gl.version_code)
"""


def test_gl_41_draws_the_same_picture_by_the_rules(tmp_path):
    def draw(name, **variables):
        environment = os.environ | variables | {"PYTHONPATH": os.pathsep.join(sys.path)}
        return subprocess.check_output([sys.executable, "-c", SCRIPT, tmp_path / name], env=environment, text=True)

    versions = {"MESA_GL_VERSION_OVERRIDE": "4.1", "MESA_GLSL_VERSION_OVERRIDE": "410"}
    if not draw("old.npy", **versions, MESA_EXTENSION_OVERRIDE="-GL_ARB_shader_ballot").startswith("410"):
        pytest.skip("Only Mesa can be held to an older version")
    draw("new.npy")
    assert np.load(tmp_path / "old.npy")[..., :3].all()
    assert np.array_equal(np.load(tmp_path / "old.npy"), np.load(tmp_path / "new.npy"))
