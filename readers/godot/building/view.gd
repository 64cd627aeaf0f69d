## What the scene is seen through and against: its cameras, its world, and Blender's view transform.
@tool
extends RefCounted

const ExportFiles := preload("export_files.gd")
const Panoramas := preload("panoramas.gd")
const Shaders := preload("shaders.gd")
const StoredCube := preload("../runtime/stored_cube.gd")

# For an export that has no table.
const _TONE_MAPPERS := {"agx": Environment.TONE_MAPPER_AGX, "aces": Environment.TONE_MAPPER_ACES}
# With a far plane any further beyond the near one, Godot cannot invert a projection.
const _DEPTH_RATIO := 1e5
const _TABLE_SIDE := 40
# With so high a white, Godot's Reinhard curve is x / (1 + x).
const _REINHARD_WHITE := 1000.0
# The Compatibility renderer clips its picture at 1 before the table, so the light is drawn that much darker.
const _COMPATIBILITY_HEADROOM := 4.0


## Adds a `sky` to each state, with the layer of its pictures, the rows of its turn and its diffuse light.
## Returns the uniforms that hold the pictures.
static func add_worlds(files: ExportFiles) -> Dictionary:
	var white := ExportFiles.filled(Vector2i(2, 1), Image.FORMAT_RGBE9995, Color.WHITE)
	var lighting: Array[Image] = []
	var backgrounds: Array[Image] = []
	for state in files.states.values():
		var world: Dictionary = state.get("world", {})
		var turn := ExportFiles.basis(world.rotation) if "rotation" in world else Basis.IDENTITY
		var tint := ExportFiles.vector(state.settings.get("world_color", [0, 0, 0]))
		lighting.append(files.image(world.lighting) if world else white)
		backgrounds.append(files.image(world.get("background", world.lighting)) if world else white)
		var harmonics := Panoramas.harmonics(lighting[-1], turn)
		for i in harmonics.size():
			harmonics[i] *= tint
		var vectors := PackedVector4Array([Vector4(tint.x, tint.y, tint.z, lighting.size() - 1)])
		state.sky = {"vectors": vectors + ExportFiles.rows(Transform3D(turn.transposed())), "harmonics": harmonics}
	var width := Panoramas.shared_width(lighting) if has_world_picture(files) else 0
	var widest: int = backgrounds.map(func(picture: Image): return picture.get_width()).max()
	for number in lighting.size():
		lighting[number] = Panoramas.blurred(lighting[number], width) if width else white
		if backgrounds[number].get_size() != Vector2i(widest, widest >> 1) or backgrounds[number].get_format() != white.get_format():
			backgrounds[number] = Panoramas.resized(backgrounds[number], widest)
			backgrounds[number].convert(white.get_format())
	return {"world_pictures": ExportFiles.layered(lighting), "backgrounds": ExportFiles.layered(backgrounds)}


static func has_world_picture(files: ExportFiles) -> bool:
	return files.states.values().any(func(state: Dictionary): return "world" in state)


static func environment(files: ExportFiles, defines: Dictionary, uniforms: Dictionary) -> Environment:
	var result := Environment.new()
	result.resource_local_to_scene = true
	result.background_mode = Environment.BG_SKY
	result.sky = Sky.new()
	result.sky.resource_local_to_scene = true
	result.sky.sky_material = Shaders.material(Shaders.sky(defines), uniforms)
	result.sky.radiance_size = Sky.RADIANCE_SIZE_64 if uniforms.backgrounds.get_width() > 2 else Sky.RADIANCE_SIZE_32
	var display: Dictionary = files.sidecar.get("display", {})
	if _needs_correction(files):
		result.tonemap_mode = Environment.TONE_MAPPER_LINEAR if headroom(files) > 1 else Environment.TONE_MAPPER_REINHARDT
		result.tonemap_white = _REINHARD_WHITE
		result.adjustment_enabled = true
		result.adjustment_color_correction = _color_correction(files, display)
	else:
		result.tonemap_mode = _TONE_MAPPERS.get(files.setting("view_transform", "agx"), Environment.TONE_MAPPER_LINEAR)
	return result


## What the exposure is divided by, and the colour correction makes up for.
static func headroom(files: ExportFiles) -> float:
	return _COMPATIBILITY_HEADROOM if _needs_correction(files) and ExportFiles.renderer() == "gl_compatibility" else 1.0


## Gives each camera its sensor fit and its lens shift. Returns the active one.
static func fit_cameras(files: ExportFiles, root: Node) -> Camera3D:
	var active: Camera3D
	for camera: Camera3D in root.find_children("*", "Camera3D", true, false):
		var id := ExportFiles.id_of(camera)
		if camera.has_meta(ExportFiles.SOURCE_KEY):
			_fit(camera, camera.get_meta(ExportFiles.SOURCE_KEY), files.sidecar.get("cameras", {}).get(id, {}))
			camera.remove_meta(ExportFiles.SOURCE_KEY)
		if not active or id == files.sidecar.get("active_camera"):
			active = camera
	return active


static func _fit(camera: Camera3D, source: Dictionary, film: Dictionary) -> void:
	var is_perspective := "perspective" in source
	if is_perspective:
		camera.far = camera.far if source.perspective.get("zfar") else _DEPTH_RATIO * camera.near
		camera.near = maxf(camera.near, camera.far / _DEPTH_RATIO)
	var aspect: float = source.perspective.get("aspectRatio", 1.0) if is_perspective else absf(source.orthographic.xmag / source.orthographic.ymag)
	var half_side := tan(deg_to_rad(camera.fov) / 2) if is_perspective else absf(source.orthographic.ymag)
	if film.get("fit") == "horizontal" or (film.get("fit") == "auto" and aspect >= 1):
		# An animated lens has keys for the height.
		if not _has_animated_lens(camera):
			camera.keep_aspect = Camera3D.KEEP_WIDTH
			half_side *= aspect
	var shift := 2 * half_side * Vector2(film.get("shift", [0, 0])[0], film.get("shift", [0, 0])[1])
	if not is_perspective:
		camera.size = 2 * half_side
		camera.h_offset = shift.x
		camera.v_offset = shift.y
	elif shift and not _has_animated_lens(camera):
		camera.set_frustum(2 * half_side * camera.near, shift * camera.near, camera.near, camera.far)
	else:
		camera.fov = rad_to_deg(2 * atan(half_side))


static func _has_animated_lens(camera: Camera3D) -> bool:
	for player: AnimationPlayer in camera.owner.find_children("*", "AnimationPlayer", true, false) if camera.owner else []:
		for clip in player.get_animation_list():
			for property in ["fov", "size"]:
				var path := NodePath("%s:%s" % [camera.owner.get_path_to(camera), property])
				if player.get_animation(clip).find_track(path, Animation.TYPE_VALUE) >= 0:
					return true
	return false


## Godot looks its table up by the sRGB of the tone mapped colour, so each texel undoes those two and reads the export's.
static func _color_correction(files: ExportFiles, display: Dictionary) -> Texture3D:
	var side := int(display.get("size", 33))
	var bytes := files.bytes(display.table, 6 * side ** 3) if "table" in display else PackedByteArray()
	var is_neutral: bool = files.setting("view_transform", "agx") == "neutral"
	bytes.resize(6 * side ** 3)
	var table := Image.create_from_data(side, side * side, false, Image.FORMAT_RGBH, bytes)
	table.convert(Image.FORMAT_RGBF)
	if not Array(table.get_data().to_float32_array()).all(is_finite):
		files.fail(files.path_of(display.table), "holds values that are no colours. Export the scene again")
	var balance := _white_balance(files)
	var stops: Array = display.get("stops", [-8, 6])
	var toe := pow(2, stops[0])
	var scale := (side - 1) / log(1 + pow(2, stops[1]) / toe)
	var lights := PackedFloat32Array([0])
	for number in range(1, _TABLE_SIDE):
		var mapped := Color((number + 0.5) / _TABLE_SIDE, 0, 0).srgb_to_linear().r
		lights.append(mapped * headroom(files) if headroom(files) > 1 else mapped / (1 - mapped))
	var slices: Array[Image] = []
	for blue in lights:
		slices.append(Image.create_empty(_TABLE_SIDE, _TABLE_SIDE, false, Image.FORMAT_RGBA8))
		for y in _TABLE_SIDE:
			for x in _TABLE_SIDE:
				var light := (balance * Vector3(lights[x], lights[y], blue)).maxf(0)
				var shown: Color
				if "table" in display:
					var place := Vector3(log(light.x / toe + 1), log(light.y / toe + 1), log(light.z / toe + 1)) * scale
					shown = _trilinear(table, side, place.minf(side - 1.001))
				else:
					light = _neutral(light) if is_neutral else light
					shown = Color(light.x, light.y, light.z).linear_to_srgb()
				# Godot rounds a byte down.
				slices[-1].set_pixel(x, y, shown + Color(1, 1, 1, 0) / 510)
	var cube := StoredCube.new()
	cube.slices = slices
	return cube


static func _white_balance(files: ExportFiles) -> Basis:
	var display: Dictionary = files.sidecar.get("display", {})
	return ExportFiles.basis(display.white_balance) if "white_balance" in display else Basis.IDENTITY


## With no table, Godot's own AgX and ACES stand in, and have no white balance.
static func _needs_correction(files: ExportFiles) -> bool:
	var view: String = files.setting("view_transform", "agx")
	return "table" in files.sidecar.get("display", {}) or view == "neutral" or (view == "standard" and _white_balance(files) != Basis.IDENTITY)


## By the specification of Khronos PBR Neutral.
static func _neutral(light: Vector3) -> Vector3:
	var least := light[light.min_axis_index()]
	var lowered := light - Vector3.ONE * (least - 6.25 * least * least if least < 0.08 else 0.04)
	var peak := lowered[lowered.max_axis_index()]
	if peak < 0.76:
		return lowered
	var new_peak := 1 - 0.24 * 0.24 / (peak - 0.52)
	return (Vector3.ONE * new_peak).lerp(lowered * new_peak / peak, 1 / (0.15 * (peak - new_peak) + 1))


static func _trilinear(table: Image, side: int, place: Vector3) -> Color:
	var across := place - place.floor()
	var x := int(place.x)
	var y := int(place.y) + side * int(place.z)
	var near := table.get_pixel(x, y).lerp(table.get_pixel(x + 1, y), across.x)
	near = near.lerp(table.get_pixel(x, y + 1).lerp(table.get_pixel(x + 1, y + 1), across.x), across.y)
	y += side
	var far := table.get_pixel(x, y).lerp(table.get_pixel(x + 1, y), across.x)
	far = far.lerp(table.get_pixel(x, y + 1).lerp(table.get_pixel(x + 1, y + 1), across.x), across.y)
	return near.lerp(far, across.z)
