"""Renders the open .blend at 16:9, and prints what Footcandle said of it as JSON.

    blender -b SCENE.blend -P real_render.py -- footcandle|cycles OUT.exr WIDTH SECONDS

Footcandle has its default settings. Cycles has 64 samples, and otherwise the settings of the reference pictures.
With SECONDS above 0, pictures are compared pixel by pixel: both have narrow filters, and Cycles samples that long.
"""

import importlib
import json
import sys

import bpy

engine = importlib.import_module("bl_ext.user_default.footcandle.addon.engine.engine")
messages = []


class ListeningEngine(engine.EngineBase):
    bl_idname = "FOOTCANDLE_BENCH"

    def warn(self, message: tuple) -> None:
        messages.append(message)


who, out, width_px, limit_s = *sys.argv[-4:-2], int(sys.argv[-2]), float(sys.argv[-1])
scene = bpy.context.scene
render, cycles = scene.render, scene.cycles
render.resolution_x, render.resolution_y = width_px, width_px * 9 // 16
render.resolution_percentage, render.filepath = 100, out
render.image_settings.file_format = "OPEN_EXR"
render.image_settings.color_mode, render.image_settings.color_depth = "RGB", "32"
if limit_s:
    cycles.pixel_filter_type, cycles.filter_width, render.filter_size = "BOX", 1, 1
if who == "cycles":
    render.engine, cycles.device, cycles.samples, cycles.time_limit = "CYCLES", "CPU", 64, 0
    cycles.use_denoising = cycles.use_adaptive_sampling = cycles.use_fast_gi = False
    cycles.max_bounces = cycles.diffuse_bounces = cycles.glossy_bounces = 64
    cycles.sample_clamp_direct = cycles.sample_clamp_indirect = 0
    for layer in scene.view_layers:
        layer.samples = 0
    if limit_s:
        # The references have the seeds 0 and 1, whose noise this must not share.
        cycles.samples, cycles.time_limit, cycles.seed = 4096, limit_s, 2
else:
    bpy.utils.register_class(ListeningEngine)
    render.engine = ListeningEngine.bl_idname
bpy.ops.render.render(write_still=True)
# The processor time of a child counts only once it has been waited for.
engine.client.stop()
print("MESSAGES", json.dumps(messages))
