"""Small animated glTF files."""

import numpy as np

from .gltf import Builder


def add_channel(gltf, node, path, times_s, values, interpolation="LINEAR", name=""):
    sampler = {
        "input": gltf.accessor(np.float32(times_s)),
        "output": gltf.accessor(np.float32(values)),
        "interpolation": interpolation,
    }
    gltf.add(
        "animations", name=name, samplers=[sampler], channels=[{"sampler": 0, "target": {"node": node, "path": path}}]
    )


def sliding_card(path):
    """In one second a red card slides across a white wall, in the sun."""
    gltf = Builder()
    white, red = (
        gltf.add("materials", pbrMetallicRoughness={"metallicFactor": 0, "baseColorFactor": color}, doubleSided=True)
        for color in ([0.8, 0.8, 0.8, 1], [0.8, 0.1, 0.1, 1])
    )
    gltf.add("nodes", name="Wall", mesh=gltf.square(material=white))
    card = gltf.add("nodes", name="Card", mesh=gltf.square(material=red), translation=[0, 0, 0.4], scale=[0.3] * 3)
    add_channel(gltf, card, "translation", [0, 1], [[-0.6, 0, 0.4], [0.6, 0, 0.4]])
    gltf.front_camera()
    gltf.sun(2000)
    return gltf.save(path)
