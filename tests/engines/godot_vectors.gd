# Runs the vectors beside the project through the shared shading, a pixel for each, and writes the pixels there.
extends SceneTree

const PARTS := ["math", "grids", "lightmaps", "lobe_fits", "probes", "lamps", "decals", "fog", "display"]
const START := """
shader_type canvas_item;
render_mode blend_disabled;
uniform highp sampler2D test_records : filter_nearest;
uniform int test_firsts[256];
vec4 fc_record(int i) { return texelFetch(test_records, ivec2(i, 0), 0); }
"""
const END := "void fragment() { COLOR = fc_check(test_firsts[int(FRAGCOORD.x)]); }"


func _initialize() -> void:
	await process_frame
	var home := OS.get_cmdline_user_args()[0]
	var vectors: Dictionary = JSON.parse_string(FileAccess.get_file_as_string(home.path_join("vectors.json")))
	var code := START
	for part in PARTS:
		code += load("res://addons/footcandle/common/%s.gdshaderinc" % part).code
	var material := ShaderMaterial.new()
	material.shader = Shader.new()
	material.shader.code = code + FileAccess.get_file_as_string(home.path_join("checks.glsl")) + END
	var bytes := PackedFloat32Array(vectors.records).to_byte_array()
	var records := Image.create_from_data(bytes.size() >> 4, 1, false, Image.FORMAT_RGBAF, bytes)
	material.set_shader_parameter("test_records", ImageTexture.create_from_image(records))
	material.set_shader_parameter("test_firsts", PackedInt32Array(vectors.cases.map(func(case: Dictionary): return case.first)))
	var view := SubViewport.new()
	view.size = Vector2i(vectors.cases.size(), 2)
	view.use_hdr_2d = true
	view.transparent_bg = true
	view.disable_3d = true
	view.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	var cover := ColorRect.new()
	cover.size = view.size
	cover.material = material
	view.add_child(cover)
	root.add_child(view)
	for frame in 2:
		await RenderingServer.frame_post_draw
	var pixels := view.get_texture().get_image().get_region(Rect2i(0, 0, view.size.x, 1))
	pixels.convert(Image.FORMAT_RGBAF)
	FileAccess.open(home.path_join("pixels.bin"), FileAccess.WRITE).store_buffer(pixels.get_data())
	FileAccess.open(home.path_join("done"), FileAccess.WRITE)
