## Finds the exposure for an export that has none, from small pictures of what a camera sees. It then frees itself.
@tool
extends SubViewport

## By how much the exposure is to be multiplied.
signal measured(gain: float)

const _SIDE_PX := 64
const _MIDDLE_GREY := 0.18
# The other renderers clip a bright picture, and so come nearer with each one.
const _MAX_PICTURES := 10

var _eye := Camera3D.new()
var _environment: Environment
var _headroom: float
var _pictures := 0


## `headroom` is what the environment's exposure was divided by.
func _init(camera: Camera3D, environment: Environment, headroom: float) -> void:
	name = "Meter"
	var shape := camera.get_viewport().get_visible_rect().size
	size = Vector2i(shape * _SIDE_PX / maxf(shape.x, shape.y)).maxi(2)
	use_hdr_2d = true
	render_target_update_mode = UPDATE_ALWAYS
	for property in ["keep_aspect", "projection", "fov", "size", "frustum_offset", "near", "far"]:
		_eye.set(property, camera.get(property))
	_eye.transform = camera.get_camera_transform()
	_eye.environment = environment.duplicate()
	_eye.environment.tonemap_mode = Environment.TONE_MAPPER_LINEAR
	_eye.environment.adjustment_enabled = false
	add_child(_eye)
	_environment = environment
	_headroom = headroom
	RenderingServer.frame_post_draw.connect(_read)


## Puts the brighter half of the picture, less its highlights, at middle grey.
func _read() -> void:
	if not is_inside_tree() or is_queued_for_deletion():
		return
	var picture := get_texture().get_image()
	picture.convert(Image.FORMAT_RGBAF)
	var is_encoded := RenderingServer.get_current_rendering_method() == "gl_compatibility"
	var levels := Array(picture.get_data().to_color_array()).map(func(pixel: Color): return (pixel.srgb_to_linear() if is_encoded else pixel).get_luminance())
	levels = levels.filter(func(level: float): return level > 0)
	levels.sort()
	var typical := levels.slice(levels.size() >> 1, ceili(0.95 * levels.size()))
	var excess: float = typical.reduce(func(sum: float, level: float): return sum + log(level * _headroom / _MIDDLE_GREY) / typical.size(), 0.0)
	measured.emit(exp(-excess))
	_eye.environment.tonemap_exposure = _environment.tonemap_exposure
	_pictures += 1
	if absf(excess) < 0.05 or _pictures == _MAX_PICTURES:
		queue_free()
