# Times the frames of an imported export beside those of Blender's own export, whose lamps all get shadows.
# Its arguments are the file to make when it is done, the export's name in res://levels, and the picture's two sides.
extends SceneTree

const ROUNDS := 2
const FRAMES := 2
const FRAMES_A_PROBE := 9


func _initialize() -> void:
	await process_frame
	root.disable_3d = true
	var arguments := OS.get_cmdline_user_args()
	var views := {"export": _view(arguments[1]), "stock": _view("stock.glb")}
	for lamp in views.stock.find_children("*", "Light3D", true, false):
		lamp.shadow_enabled = true
	await _draw(views.export, FRAMES_A_PROBE * views.export.find_children("*", "ReflectionProbe", true, false).size())
	var rows := {}
	for camera in views.export.find_children("*", "Camera3D", true, false):
		var times := {"export": [], "stock": []}
		for name in views:
			views[name].size = Vector2i(int(arguments[2]), int(arguments[3]))
			views[name].find_children(camera.name, "Camera3D", true, false)[0].make_current()
			await _warm_up(views[name])
		for round in ROUNDS:
			for name in views:
				times[name].append(await _draw(views[name], FRAMES))
		rows[camera.name] = [times.export.min() / 1000, times.stock.min() / 1000]
	print("FRAMES ", JSON.stringify(rows))
	FileAccess.open(arguments[0], FileAccess.WRITE)


func _view(name: String) -> SubViewport:
	var view := SubViewport.new()
	view.size = Vector2i(32, 18)
	view.own_world_3d = true
	view.positional_shadow_atlas_size = 4096
	view.render_target_update_mode = SubViewport.UPDATE_DISABLED
	view.add_child(load("res://levels".path_join(name)).instantiate())
	root.add_child(view)
	return view


# Godot draws with a slow shader that can do all, while it compiles fast ones on other threads.
func _warm_up(view: SubViewport) -> void:
	await _draw(view, 2)
	var before := -INF
	while _processor_ms() - before > 20:
		before = _processor_ms()
		OS.delay_msec(1000)
	await _draw(view, 2)


# Milliseconds a frame, with what moves moving.
func _draw(view: SubViewport, frames: int) -> float:
	var start := _processor_ms()
	view.render_target_update_mode = SubViewport.UPDATE_ALWAYS
	for frame in frames:
		for player: AnimationPlayer in view.find_children("*", "AnimationPlayer", true, false):
			for clip in player.get_animation_list():
				player.play(clip)
				player.seek(0.1 * (frame + 1), true)
				player.pause()
		await RenderingServer.frame_post_draw
	view.get_texture().get_image()
	view.render_target_update_mode = SubViewport.UPDATE_DISABLED
	return (_processor_ms() - start) / maxi(frames, 1)


# Of all threads, as Linux counts it.
func _processor_ms() -> float:
	var fields := FileAccess.open("/proc/self/stat", FileAccess.READ).get_line().split(" ")
	return 10.0 * (int(fields[13]) + int(fields[14]))
