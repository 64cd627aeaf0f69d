## An export's sidecar and the files of its folder. What is wrong with them is printed, and sets `has_failed`.
@tool
extends RefCounted

const SidecarCheck := preload("sidecar_check.gd")
const StoredLayers := preload("../runtime/stored_layers.gd")

const VERSION := 2
const NITS_PER_UNIT := 683.0
const SIDECAR_ENDING := ".footcandle.json"
## Until a scene is built, its nodes and materials hold what the glTF says of them as this metadata.
const SOURCE_KEY := "footcandle_source"

var sidecar := {}
## By name; the sidecar itself is the only one if it lists none. Each has a `term` in place of its baked light, as groups do.
var states := {}
var active_state := ""
## The baked light of each state and each layer, once.
var terms: Array[Dictionary] = []
var folder: String
var has_failed := false
var has_glass := false

var _images := {}


## `stem` is the glTF's path without its extension.
func _init(stem: String) -> void:
	folder = stem + ".footcandle"
	var path := stem + SIDECAR_ENDING
	var parser := JSON.new()
	if not FileAccess.file_exists(path):
		fail(path, "is missing. Keep the sidecar beside the glTF")
	elif parser.parse(FileAccess.get_file_as_string(path)) != OK:
		fail(path, "is not JSON in UTF-8 (line %d). Correct that, or export the scene again" % (parser.get_error_line() + 1))
	else:
		_take(path, parser.data)


static func vector(values: Array) -> Vector3:
	return Vector3(values[0], values[1], values[2])


## Godot's colour properties are sRGB.
static func color(linear: Array) -> Color:
	return Color(linear[0], linear[1], linear[2]).linear_to_srgb()


static func basis(rows: Array) -> Basis:
	return Basis(vector(rows[0]), vector(rows[1]), vector(rows[2])).transposed()


static func transform(rows: Array) -> Transform3D:
	return Transform3D(basis(rows), Vector3(rows[0][3], rows[1][3], rows[2][3]))


## As records of the shared shading.
static func rows(matrix: Transform3D) -> PackedVector4Array:
	var turn := matrix.basis.transposed()
	var result := PackedVector4Array()
	for i in 3:
		result.append(Vector4(turn[i].x, turn[i].y, turn[i].z, matrix.origin[i]))
	return result


## Of a node or a material. Godot moves some meshes and lamps below the node that has their extras.
static func id_of(object: Object) -> String:
	var extras = object.get_meta("extras", {})
	if extras is Dictionary and extras.get("footcandle_id") is String:
		return extras.footcandle_id
	return id_of(object.get_parent()) if object is Node and object.get_parent() else ""


## The project's own, which in an import that runs with --headless is not the one that draws.
static func renderer() -> String:
	if Engine.is_editor_hint():
		return ProjectSettings.get_setting("rendering/renderer/rendering_method")
	return RenderingServer.get_current_rendering_method()


## From a node to the space of the scene's topmost node. `global_transform` needs a tree.
static func pose(node: Node) -> Transform3D:
	return pose(node.get_parent()) * node.transform if node is Node3D else Transform3D.IDENTITY


static func layered(images: Array[Image]) -> StoredLayers:
	var texture := StoredLayers.new()
	texture.layers = images
	return texture


static func filled(size: Vector2i, format: Image.Format, value: Color) -> Image:
	var result := Image.create_empty(size.x, size.y, false, format)
	result.fill(value)
	return result


func fail(path: String, cause: String) -> void:
	push_error("%s: %s." % [path, cause])
	has_failed = true


func path_of(name: String) -> String:
	return folder.path_join(name.get_file())


## The same object each time, so copy it before changing it.
func image(name: String) -> Image:
	if name not in _images:
		var path := path_of(name)
		if FileAccess.file_exists(path):
			# Godot warns of reading a res:// picture that it has imported as a texture too.
			_images[name] = Image.load_from_file(ProjectSettings.globalize_path(path) if OS.has_feature("editor") else path)
		if not _images.get(name):
			fail(path, "is missing or damaged. Export the scene again")
			_images[name] = Image.create_empty(2, 1, false, Image.FORMAT_RGBH)
	return _images[name]


func converted(name: String, format: Image.Format) -> Image:
	var copy: Image = image(name).duplicate()
	copy.convert(format)
	return copy


## Empty unless the file has that many.
func bytes(name: String, count: int) -> PackedByteArray:
	var content := FileAccess.get_file_as_bytes(path_of(name))
	if content.size() != count:
		fail(path_of(name), "is missing, or its size does not fit the sidecar. Export the scene again")
		content.clear()
	return content


func setting(name: String, default: Variant) -> Variant:
	return sidecar.get("settings", {}).get(name, default)


func _take(path: String, content: Variant) -> void:
	var fault := SidecarCheck.fault(content)
	if content is Dictionary and content.get("version") is float and content.version > VERSION:
		fail(path, "is version %d, and this add-on reads %d. Upgrade the add-on" % [content.version, VERSION])
	elif fault:
		fail(path, fault + ". Correct that, or export the scene again")
	elif content.get("compressed"):
		fail(path, "is compressed for the web. Export the scene with Godot as the target")
	else:
		sidecar = content
		_list_states()


func _list_states() -> void:
	states = sidecar.get("states", {}).duplicate(true)
	if states.is_empty():
		var baked := {"vertex_light": "_LIGHT"}
		for table in ["volumes", "probes", "lightmaps"]:
			baked[table] = sidecar.get(table, {})
		states[""] = {"baked": baked}
		for key in ["settings", "world", "shadow_slots"]:
			if key in sidecar:
				states[""][key] = sidecar[key]
	active_state = sidecar.active_state if sidecar.get("active_state") in states else states.keys()[0]
	for state in states.values():
		state.term = _term_number(state.get("baked", {}))
		state.erase("baked")
		state.get_or_add("settings", {})
		for group in state.get_or_add("groups", {}).values():
			group.term = _term_number(group.layer) if "layer" in group else -1
			group.erase("layer")


func _term_number(baked: Dictionary) -> int:
	if baked not in terms:
		terms.append(baked)
	return terms.find(baked)
