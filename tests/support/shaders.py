"""Small trees of shaders, and what is captured of them."""

import bpy

from bl_ext.user_default.footcandle.addon.capture.sync import SceneSync

RED, BLUE = (0.6, 0.05, 0.03, 1), (0.1, 0.3, 0.7, 1)


def captured():
    capture = SceneSync(whole=False).capture(bpy.context.evaluated_depsgraph_get())
    return SceneSync.read(capture).scene, [message.text for message in capture.messages]


def mix(row, share, first, second):
    return row("MixShader", {0: share, 1: first, 2: second})


def diffuse(row, color=RED):
    return row("BsdfDiffuse", {0: color})


def glossy(row, color=(0.9, 0.9, 0.9, 1), roughness=0.35, **properties):
    return row("BsdfAnisotropic", {0: color, "Roughness": roughness}, **properties)


def layered(row, **inputs):
    """Its colour goes through a node that glTF lacks."""
    color = row("Gamma", {0: BLUE, 1: 1.1})
    return row(
        "BsdfPrincipled", {"Base Color": color} | {key.replace("_", " "): value for key, value in inputs.items()}
    )
