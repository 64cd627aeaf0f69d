# Draws the shots of a job through the Godot add-on, and writes their scene-linear pixels beside the job's file.
extends SceneTree

const Footcandle := preload("res://addons/footcandle/footcandle.gd")
# Godot draws one of its reflection probes at a time, and then blurs it a step a frame.
const FRAMES_A_PROBE := 9

# It keeps its shaders for the next shot.
var _last_view: SubViewport


func _initialize() -> void:
	await process_frame
	var job_path := OS.get_cmdline_user_args()[0]
	var job: Dictionary = JSON.parse_string(FileAccess.get_file_as_string(job_path))
	root.disable_3d = true
	for number in job.shots.size():
		# On the stream that errors take, to tell whose they are.
		printerr("NEXT SHOT")
		var shot: Dictionary = job.shots[number]
		var export := Footcandle.new()
		# An export that the project has imported is found by its name.
		var imported := "res://levels".path_join(shot.name)
		if export.load_export(imported if ResourceLoader.exists(imported) else shot.path) == OK:
			var image := await _draw(export, shot, Vector2i(job.width, job.height))
			FileAccess.open(job_path.get_base_dir().path_join("%d.bin" % number), FileAccess.WRITE).store_buffer(image.get_data())
	printerr("NEXT SHOT")
	FileAccess.open(job_path.get_base_dir().path_join("done"), FileAccess.WRITE)


func _draw(export: Footcandle, shot: Dictionary, size: Vector2i) -> Image:
	var view := SubViewport.new()
	view.size = Vector2i(16, roundi(16.0 / size.aspect()))
	view.own_world_3d = true
	view.use_hdr_2d = true
	view.positional_shadow_atlas_size = 4096
	view.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	view.add_child(export.scene)
	root.add_child(view)
	_stage(export, shot, view)
	if not shot.get("as_displayed"):
		export.environment.tonemap_mode = Environment.TONE_MAPPER_LINEAR
		export.environment.adjustment_enabled = false
	# Of what a shot holds, only a visitor reflects Godot's probes.
	var has_visitor := shot.get("visitor") != null
	var probes := export.lighting.find_children("*", "ReflectionProbe", false, false)
	for probe in probes:
		probe.visible = has_visitor
	for frame in FRAMES_A_PROBE * probes.size() * int(has_visitor):
		await RenderingServer.frame_post_draw
	view.size = size
	while export.lighting.has_node("Meter"):
		await RenderingServer.frame_post_draw
	for frame in 2:
		await RenderingServer.frame_post_draw
	var image := view.get_texture().get_image()
	image.convert(Image.FORMAT_RGBAF)
	if RenderingServer.get_current_rendering_method() == "gl_compatibility":
		_decode(image, 1.0 if shot.get("as_displayed") else export.lighting._headroom)
	await process_frame
	root.remove_child(view)
	if _last_view:
		_last_view.free()
	_last_view = view
	return image


func _stage(export: Footcandle, shot: Dictionary, view: SubViewport) -> void:
	for camera in export.scene.find_children("*", "Camera3D", true, false):
		if shot.camera and camera.get_meta("extras", {}).get("footcandle_id") == shot.camera:
			camera.make_current()
	if shot.get("moved"):
		export.scene.transform = Transform3D(Basis(Vector3.UP, 1), Vector3(5, -2, 1))
	if shot.state:
		export.lighting.set_state(shot.state)
	for group in shot.groups if shot.groups else {}:
		export.lighting.set_group(group, shot.groups[group])
	for kind in ["ball", "visitor"].filter(func(key: String): return shot.get(key) != null):
		var ball := _ball(shot[kind][3])
		view.add_child(ball)
		if kind == "ball":
			export.adopt(ball)
		ball.position = Vector3(shot[kind][0], shot[kind][1], shot[kind][2])
	if shot.time_s != null:
		var player: AnimationPlayer = export.scene.get_node("AnimationPlayer")
		for clip in player.get_animation_list():
			player.play(clip)
			player.seek(shot.time_s, true)
			player.pause()


# That renderer's picture is sRGB, even in floats.
func _decode(image: Image, gain: float) -> void:
	for y in image.get_height():
		for x in image.get_width():
			image.set_pixel(x, y, image.get_pixel(x, y).srgb_to_linear() * gain)


func _ball(radius: float) -> MeshInstance3D:
	var sphere := SphereMesh.new()
	sphere.radius = radius
	sphere.height = 2 * radius
	sphere.material = StandardMaterial3D.new()
	sphere.material.albedo_color = Color(0.8, 0.8, 0.8).linear_to_srgb()
	sphere.material.diffuse_mode = BaseMaterial3D.DIFFUSE_LAMBERT
	var ball := MeshInstance3D.new()
	ball.mesh = sphere
	return ball
