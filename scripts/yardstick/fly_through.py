"""Renders a fly-through of the open .blend as `-a` does, and prints the seconds that each frame took.

scripts/blender -b SCENE.blend -E ENGINE -o FOLDER/ -P fly_through.py -- FRAMES
"""

import json
import sys
import time

import bpy
import numpy as np
from mathutils import Vector

LENGTH_FRAMES, STEP_M, TURN_RAD = 48, 0.2, -0.01

scene, camera, times_s = bpy.context.scene, bpy.context.scene.camera, [time.perf_counter()]
forward = camera.matrix_world.to_3x3() @ Vector((0, 0, -1))
forward.z = 0
for frame in (1, LENGTH_FRAMES):
    for path in ("location", "rotation_euler"):
        camera.keyframe_insert(path, frame=frame)
    camera.location += forward * (STEP_M * LENGTH_FRAMES)
    camera.rotation_euler.z += TURN_RAD * LENGTH_FRAMES
scene.frame_start, scene.frame_end = 1, int(sys.argv[-1])
bpy.app.handlers.render_write.append(lambda *_: times_s.append(time.perf_counter()))
bpy.ops.render.render(animation=True)
print("FRAMES", json.dumps(np.diff(times_s).round(2).tolist()))
