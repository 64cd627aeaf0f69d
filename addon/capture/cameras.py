"""Blender's cameras."""

from typing import Any

import bpy

from ...renderer.scene.cameras import Camera, Film
from ...renderer.scene.transforms import rigid
from .context import Capture


def capture_camera(capture: Capture, obj: bpy.types.Object) -> Camera:
    lens: Any = obj.data
    orthographic, metres = lens.type == "ORTHO", capture.metres_per_unit
    if not orthographic and lens.type != "PERSP":
        capture.say(f"Camera '{obj.name}' is drawn in perspective: glTF has no panoramic or custom cameras.")
    sensor_mm = lens.sensor_height if lens.sensor_fit == "VERTICAL" else lens.sensor_width
    return Camera(
        rigid(capture.placed(obj.matrix_world)),
        lens.ortho_scale * metres / 2 if orthographic else sensor_mm / lens.lens / 2,
        lens.clip_start * metres,
        max(lens.clip_end, lens.clip_start * 1.001) * metres,
        orthographic,
        Film(lens.sensor_fit.lower(), (lens.shift_x, lens.shift_y)),
        (obj.name,),
    )
