"""A small file with some of everything in it, and ways to spoil it."""

import json

import DracoPy
import meshopt
import numpy as np

from footcandle.renderer.formats.radiance import encode_radiance

from .animated import add_channel
from .gltf import SQUARE, SQUARE_INDICES, Builder, encoded_image

IES = "IESNA:LM-63-2002\nTILT=NONE\n1 -1 1 3 1 1 2 0.1 0.1 0\n1 1 10\n0 45 90\n0\n900 600 0\n"
WRONG_VALUES = [
    0,
    1,
    2,
    3,
    -1,
    10**9,
    2**70,
    0.5,
    1e-30,
    1e29,
    -1e29,
    9e8,
    "",
    "\0",
    "1",
    "nan",
    None,
    True,
    [],
    {},
    [0, 0],
]
RAYRAI = {
    "lights": {
        "lights": [{"position": [0, -1, 1], "direction": [0, 1, 0], "up": [0, 0, 1], "size": [1, 1], "energy": 9}]
    },
    "probes": {
        "probes": [
            {"position": [0, -1, 0], "radius": 3, "capture": {"resolution": 16}, "box_projection": True}
            | {"box_min": [-2, -2, -2], "box_max": [2, 2, 2]}
        ]
    },
}


def _named(key):
    return {"name": key, "extras": {"footcandle_id": key}}


def _add_meshes(gltf):
    transform = {"KHR_texture_transform": {"offset": [0.1, 0], "scale": [2, 2], "rotation": 0.1}}
    texture = {"index": gltf.texture(np.full((2, 2, 3), 200)), "texCoord": 0, "extensions": transform}
    pbr = {"baseColorTexture": texture, "baseColorFactor": [1, 1, 1, 1], "metallicFactor": 0, "roughnessFactor": 0.5}
    paint = gltf.add("materials", **_named("paint"), pbrMetallicRoughness=pbr, emissiveFactor=[0.1, 0.1, 0.1])
    normals = gltf.accessor(np.float32([[0, 0, 1]] * 4))
    sparse = {"count": 1, "indices": {"bufferView": gltf.view(b"\2"), "componentType": 5121}}
    positions = gltf.accessor(SQUARE, sparse=sparse | {"values": {"bufferView": gltf.view(SQUARE[2].tobytes())}})
    wall = gltf.square({"POSITION": positions, "NORMAL": normals}, material=paint, mode=4)
    gltf.add("nodes", **_named("wall"), mesh=wall, scale=[2, 2, 2], rotation=[0, 0, 0, 1])

    packed = gltf.json["bufferViews"][gltf.view(meshopt.encode_gltf_buffer(SQUARE, "ATTRIBUTES"))]
    extension = {"EXT_meshopt_compression": packed | {"byteStride": 12, "count": 4, "mode": "ATTRIBUTES"}}
    view = gltf.add("bufferViews", buffer=0, byteLength=48, extensions=extension)
    copies = {"attributes": {"TRANSLATION": gltf.accessor(np.float32([[1, 0, 2], [0, 2, 2]]))}}
    card = gltf.square({"POSITION": gltf.accessor(SQUARE, bufferView=view)})
    gltf.add("nodes", mesh=card, scale=[0.2] * 3, extensions={"EXT_mesh_gpu_instancing": copies})

    squeezed = gltf.view(DracoPy.encode(SQUARE, SQUARE_INDICES.reshape(-1, 3), preserve_order=True))
    draco = {"KHR_draco_mesh_compression": {"bufferView": squeezed, "attributes": {"POSITION": 0}}}
    matrix = [0.2, 0, 0, 0, 0, 0.2, 0, 0, 0, 0, 0.2, 0, -0.5, 0, 0.3, 1]
    gltf.add("nodes", children=[gltf.add("nodes", mesh=gltf.square(extensions=draco), matrix=matrix)])

    skinning = {
        "JOINTS_0": gltf.accessor(np.uint8([[0] * 4] * 4)),
        "WEIGHTS_0": gltf.accessor(np.float32([[1, 0, 0, 0]] * 4)),
    }
    joint = gltf.add("nodes", translation=[0, -0.6, 0.4], scale=[0.1] * 3)
    skin = gltf.add("skins", joints=[joint], inverseBindMatrices=gltf.accessor(np.float32([np.eye(4).ravel()])))
    gltf.add("nodes", mesh=gltf.square(skinning, targets=[{"POSITION": normals}]), skin=skin, weights=[0.5])
    add_channel(gltf, joint, "translation", [0, 1], [[0, -0.6, 0.4], [0.3, -0.6, 0.4]])


def full_gltf():
    gltf = Builder()
    _add_meshes(gltf)
    spot = {"type": "spot", "intensity": 900, "color": [1, 1, 1], "range": 20}
    gltf.json["extensions"] = {
        "KHR_lights_punctual": {
            "lights": [
                {"type": "directional", "intensity": 500},
                spot | {"spot": {"innerConeAngle": 0.2, "outerConeAngle": 0.7}},
            ]
        },
        "EXT_lights_ies": {"lights": [{"bufferView": gltf.view(IES.encode())}]},
        "EXT_lights_area": {"lights": [{"type": "rect", "size": 0.5, "intensity": 900, "rect": {"aspect": 2}}]},
    }
    lamps = {
        "sun": {"KHR_lights_punctual": {"light": 0}},
        "spot": {"KHR_lights_punctual": {"light": 1}},
        "measured": {"EXT_lights_ies": {"light": 0, "multiplier": 1}},
        "panel": {"EXT_lights_area": {"light": 0}},
    }
    for key, extensions in lamps.items():
        gltf.add("nodes", **_named(key), translation=[0.3, 0.2, 2], scale=[1, 1, 1], extensions=extensions)
    lens = gltf.add(
        "cameras", type="perspective", perspective={"yfov": 0.8, "znear": 0.1, "zfar": 50, "aspectRatio": 1}
    )
    gltf.add("nodes", **_named("camera"), camera=lens, translation=[0, 0, 3], rotation=[0, 0, 0, 1])
    gltf.front_camera()
    gltf.add("nodes", **_named("meter"), translation=[0, 0, 0.1])
    children = {child for node in gltf.json["nodes"] for child in node.get("children", ())}
    gltf.add("scenes", nodes=sorted(set(range(len(gltf.json["nodes"]))) - children))
    return gltf


def full_sidecar():
    box = [[2, 0, 0, 0], [0, 2, 0, 0], [0, 0, 2, 0]]
    spot = {"type": "spot", "radius_m": 0.1, "inner_rad": 0.2, "outer_rad": 0.7, "stretch": [1, 1]}
    sun = {"direction": [0, 0.6, 0.8], "irradiance": [1, 1, 1], "angular_diameter_rad": 0.01}
    probe = {"name": "Probe", "shape": "box", "matrix": box, "position": [0, 0, 1], "near_m": 0.01, "falloff": 0.2}
    sidecar = {
        "version": 1,
        "lumens_per_watt": 683,
        "settings": {"world_color": [1, 1, 1], "indirect": "baked", "pixel_aspect": 1, "shadow_budget": "none"},
        "active_camera": "camera",
        "world": {"lighting": "sky.hdr", "rotation": np.eye(3).tolist(), "sun": sun},
        "cameras": {"camera": {"fit": "auto", "shift": [0, 0]}},
        "lights": {"spot": {"emitter": spot, "cookie": "slide.png", "shadow": {"shadow_near_m": 0.1}}},
        "meters": {"meter": {"size_m": [1, 1], "options": {"shape": "plane", "spacing_m": 0.5}}},
        "objects": {"wall": {"opacity": 1, "probe": ["probe"]}},
        "materials": {"paint": {"world_factor": 1}},
        "volumes": {"volume": {"name": "Volume", "matrix": box, "samples": [2, 2, 2], "grid": "grid.bin"}},
        "probes": {"probe": probe | {"parallax": ["box", box], "picture": "sky.hdr", "options": {"resolution_px": 8}}},
        "decals": {"decal": {"name": "Decal", "matrix": box, "maps": {"albedo": "slide.png"}}},
    }
    return json.loads(json.dumps(sidecar))


def folder_files():
    grid = np.full((8, 16), 0.1, "<f4").tobytes() + np.tile(np.float16([0, 1, 0, 2]), 32).tobytes()
    return {
        "sky.hdr": encode_radiance(np.full((8, 16, 3), 0.3, np.float32)),
        "slide.png": encoded_image(np.full((4, 4, 3), 220, np.uint8)),
        "grid.bin": grid,
    }


def save(folder, document, sidecar=None, files=None):
    path = folder / "scene.gltf"
    path.write_text(json.dumps(document))
    if sidecar is not None:
        path.with_suffix(".footcandle.json").write_text(json.dumps(sidecar))
        path.with_suffix(".footcandle").mkdir(exist_ok=True)
        for name, content in (files or folder_files()).items():
            (path.with_suffix(".footcandle") / name).write_bytes(content)
    return path


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


def with_wrong_value(document, place, value):
    """A copy. `place` is any whole number, and a `value` of ... takes the old one away."""
    document = json.loads(json.dumps(document))
    holder, key = (found := list(places(document)))[place % len(found)]
    if value is ...:
        del holder[key]
    else:
        holder[key] = value
    return document


def with_wrong_bytes(content, random):
    """Cut short, or with a few bytes changed or a number that is not finite written over them."""
    at, kind = random.randrange(len(content)), random.randrange(4)
    if kind == 0:
        return content[:at]
    if kind == 1:
        at, new = at // 4 * 4, np.float32(random.choice([np.nan, np.inf, -np.inf, 3e38, 1e20])).tobytes()
    else:
        new = random.randbytes(1) if kind == 2 else bytes([random.choice([0, 255])] * 2)
    return (content[:at] + new + content[at + len(new) :])[: len(content)]
