# Draws the shots of engines.py through the Godot reader, and writes their scene-linear pixels into the project.
extends SceneTree

const Footcandle := preload("footcandle.gd")


func _initialize() -> void:
	await process_frame
	var job: Dictionary = JSON.parse_string(FileAccess.get_file_as_string("res://job.json"))
	root.disable_3d = true
	for number in job.shots.size():
		# On the stream that errors take, to tell whose they are.
		printerr("NEXT SHOT")
		var lighting := Footcandle.new()
		if lighting.load_export(job.shots[number].path) == OK:
			var image := await _draw(lighting, job.shots[number], Vector2i(job.width, job.height))
			FileAccess.open("res://%d.bin" % number, FileAccess.WRITE).store_buffer(image.get_data())
	printerr("NEXT SHOT")
	quit()


func _draw(lighting: Footcandle, shot: Dictionary, size: Vector2i) -> Image:
	lighting.environment.tonemap_mode = Environment.TONE_MAPPER_LINEAR
	var view := SubViewport.new()
	view.size = size
	view.own_world_3d = true
	view.use_hdr_2d = true
	view.positional_shadow_atlas_size = 4096
	view.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	view.add_child(lighting.scene)
	root.add_child(view)
	if shot.ball:
		var ball := _ball(shot.ball[3])
		view.add_child(ball)
		lighting.adopt(ball)
		ball.position = Vector3(shot.ball[0], shot.ball[1], shot.ball[2])
	if shot.time_s != null:
		var player: AnimationPlayer = lighting.scene.get_node("AnimationPlayer")
		for clip in player.get_animation_list():
			player.play(clip)
			player.seek(shot.time_s, true)
			player.pause()
	for frame in 2:
		await RenderingServer.frame_post_draw
	var image := view.get_texture().get_image()
	image.convert(Image.FORMAT_RGBAF)
	await process_frame
	view.free()
	return image


func _ball(radius: float) -> MeshInstance3D:
	var sphere := SphereMesh.new()
	sphere.radius = radius
	sphere.height = 2 * radius
	sphere.material = StandardMaterial3D.new()
	sphere.material.albedo_color = Color(0.8, 0.8, 0.8).linear_to_srgb()
	var ball := MeshInstance3D.new()
	ball.mesh = sphere
	return ball
