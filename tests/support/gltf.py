"""Writes glTF files with pygltflib, so that the reader is tested against a writer that is not ours."""

import base64
import io
import json

import numpy as np
import PIL.Image
import pygltflib

_COMPONENTS = {"int8": 5120, "uint8": 5121, "int16": 5122, "uint16": 5123, "uint32": 5125, "float32": 5126}
SQUARE = np.float32([[-1, -1, 0], [1, -1, 0], [1, 1, 0], [-1, 1, 0]])
SQUARE_INDICES = np.uint16([0, 1, 2, 0, 2, 3])
SQUARE_UVS = np.float32([[0, 1], [1, 1], [1, 0], [0, 0]])


def encoded_image(pixels, kind="PNG"):
    stream = io.BytesIO()
    PIL.Image.fromarray(np.asarray(pixels)).save(stream, kind, lossless=True)
    return stream.getvalue()


class Builder:
    def __init__(self):
        self.json = {"asset": {"version": "2.0"}}
        self.binary = b""

    def add(self, table, **item):
        self.json.setdefault(table, []).append(item)
        return len(self.json[table]) - 1

    def view(self, content, **fields):
        index = self.add("bufferViews", buffer=0, byteOffset=len(self.binary), byteLength=len(content), **fields)
        self.binary += content + bytes(-len(content) % 4)
        return index

    def accessor(self, values, **fields):
        kind = "SCALAR" if values.ndim == 1 else {16: "MAT4"}.get(values.shape[1], f"VEC{values.shape[1]}")
        if "bufferView" not in fields:
            fields["bufferView"] = self.view(values.tobytes())
        return self.add(
            "accessors", componentType=_COMPONENTS[values.dtype.name], count=len(values), type=kind, **fields
        )

    def square(self, attributes=None, **fields):
        """Adds a mesh; returns its index."""
        attributes = {"POSITION": self.accessor(SQUARE), "TEXCOORD_0": self.accessor(SQUARE_UVS)} | (attributes or {})
        return self.add(
            "meshes", primitives=[{"attributes": attributes, "indices": self.accessor(SQUARE_INDICES)} | fields]
        )

    def texture(self, pixels, **sampler):
        image = self.add("images", bufferView=self.view(encoded_image(np.uint8(pixels))), mimeType="image/png")
        return self.add("textures", source=image, sampler=self.add("samplers", magFilter=9728, **sampler))

    def unlit_square(self, texture):
        unlit = {"KHR_materials_unlit": {}}
        material = self.add("materials", pbrMetallicRoughness={"baseColorTexture": texture}, extensions=unlit)
        return self.add("nodes", mesh=self.square(material=material))

    def front_camera(self, name="Front"):
        lens = self.add("cameras", type="orthographic", orthographic={"xmag": 1, "ymag": 1, "znear": 0.1, "zfar": 9})
        return self.add("nodes", name=name, camera=lens, translation=[0, 0, 3])

    def sun(self, lux):
        self.json["extensions"] = {"KHR_lights_punctual": {"lights": [{"type": "directional", "intensity": lux}]}}
        return self.add("nodes", name="Sun", extensions={"KHR_lights_punctual": {"light": 0}})

    def text(self):
        uri = "data:application/octet-stream;base64," + base64.b64encode(self.binary).decode()
        return json.dumps({"buffers": [{"byteLength": len(self.binary), "uri": uri}]} | self.json)

    def save(self, path):
        if path.suffix == ".gltf":
            path.write_text(self.text())
        else:
            document = pygltflib.GLTF2.from_json(
                json.dumps(self.json | {"buffers": [{"byteLength": len(self.binary)}]})
            )
            document.set_binary_blob(self.binary)
            document.save_binary(path)
        return path


def wall(path, lux=683 * np.pi, camera=True):
    """A white wall that fills the camera, at pixel value 1 in the default light."""
    gltf = Builder()
    white = {
        "pbrMetallicRoughness": {"metallicFactor": 0},
        "extensions": {"KHR_materials_specular": {"specularFactor": 0}},
    }
    gltf.add("nodes", name="Wall", mesh=gltf.square(material=gltf.add("materials", **white)), scale=[2, 2, 2])
    if camera:
        gltf.front_camera()
    if lux:
        gltf.sun(lux)
    return gltf.save(path)
