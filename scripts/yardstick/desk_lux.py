"""Prints the mean lux on the office's desks, by Footcandle's light meters and by a Cycles bake.

scripts/blender -b office.blend -P desk_lux.py
"""

import json
import math

import bpy
import numpy as np

HEIGHT_M, HALF_SIZE_M, LUMENS_PER_WATT = 0.762, (0.8, 0.4, 1.0), 683
LUMINANCE = 0.2126, 0.7152, 0.0722

scene = bpy.context.scene
places = [(*obj.location[:2], HEIGHT_M) for obj in scene.objects if obj.name.startswith("Desk")]
meters = []
for place in places:
    bpy.ops.footcandle.add_meter(shape="plane")
    meters.append(meter := bpy.context.object)
    meter.location, meter.scale, meter.empty_display_size, meter.footcandle.spacing_m = place, HALF_SIZE_M, 1, 0.05
bpy.ops.footcandle.measure()
ours = np.mean([json.loads(meter.footcandle.reading)["mean_lux"] for meter in meters])

# Sheets that no ray sees, with a vertex wherever a meter read.
across, along = (((np.arange(count) + 0.5) / count * 2 - 1) for count in (32, 16))
points = [np.add(place, np.multiply(HALF_SIZE_M, (x, y, 0))) for place in places for x in across for y in along]
corners = [point + offset for point in points for offset in np.array([(0, 0, 0), (1e-3, 0, 0), (0, 1e-3, 0)])]
mesh = bpy.data.meshes.new("Sheets")
mesh.from_pydata(corners, [], np.arange(len(corners)).reshape(-1, 3).tolist())
mesh.color_attributes.active_color = mesh.color_attributes.new("Light", "FLOAT_COLOR", "POINT")
scene.collection.objects.link(sheets := bpy.data.objects.new("Sheets", mesh))
sheets.visible_diffuse = sheets.visible_glossy = sheets.visible_shadow = False
bpy.ops.object.select_all(action="DESELECT")
sheets.select_set(True)
bpy.context.view_layer.objects.active = sheets
scene.render.engine, scene.cycles.samples, scene.cycles.sample_clamp_indirect = "CYCLES", 64, 0
scene.cycles.max_bounces = scene.cycles.diffuse_bounces = scene.cycles.glossy_bounces = 64
bpy.ops.object.bake(type="DIFFUSE", pass_filter={"DIRECT", "INDIRECT"}, target="VERTEX_COLORS")
radiance = np.mean([entry.color[:3] for entry in mesh.color_attributes["Light"].data], axis=0)
print("LUX", json.dumps({"footcandle": ours, "cycles": radiance @ LUMINANCE * math.pi * LUMENS_PER_WATT}))
