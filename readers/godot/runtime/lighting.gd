## The lighting of an imported Footcandle export: its states, its light groups, and the light on what moves through it.
@tool
class_name FootcandleLighting
extends Node3D

const ExportFiles := preload("../building/export_files.gd")
const Fog := preload("fog.gd")
const GridLight := preload("grid_light.gd")
const LampMixer := preload("lamp_mixer.gd")
const Lightmaps := preload("../building/lightmaps.gd")
const Materials := preload("../building/materials.gd")
const Meter := preload("meter.gd")
const Panoramas := preload("../building/panoramas.gd")
const Visitors := preload("visitors.gd")

# Reflection probes are drawn again when the light has stood still for this long.
const _SETTLE_S := 0.2

## The lighting state that shows, or the heaviest of a blend.
@export var state := "":
	set(name):
		state = name
		if name in _states and not _is_blending:
			set_state(name)

## All that the export's sidecar says.
@export_storage var sidecar := {}
## The export's. It is in use unless the scene has a `WorldEnvironment` of its own.
@export_storage var environment: Environment
## The export's active camera, if it has one.
var camera: Camera3D:
	get:
		return get_node_or_null(_camera_path)

# building/builder.gd sets these.
@export_storage var _states := {}
@export_storage var _lamps: Array[Dictionary] = []
@export_storage var _defines := {}
@export_storage var _uniforms := {}
@export_storage var _bounds := AABB()
@export_storage var _camera_path := NodePath()
@export_storage var _headroom := 1.0
@export_storage var _has_fog := false

# By state, the heaviest first.
var _weights := {}
var _group_gains := {}
var _is_blending := false
# The uniforms that change, as they are now.
var _live := {}
var _materials: Array[ShaderMaterial] = []
var _adopted := {}
var _grids: GridLight
var _visitors: Visitors
var _exposure := 1.0
# For the states that have no exposure.
var _metered_exposure := 1.0
var _camera_attributes: CameraAttributes
var _is_camera_chosen := false
var _unsettled_s := -1.0


func _notification(what: int) -> void:
	if what == NOTIFICATION_PARENTED:
		get_parent().tree_entered.connect(_note_chosen_camera, CONNECT_ONE_SHOT)


func _enter_tree() -> void:
	for lightmap: LightmapGI in find_children("*", "LightmapGI", false, false):
		lightmap.light_data.probe_data = Lightmaps.probe_data(_bounds)
		Visitors.prepare_for_lightmaps()
	_visitors = Visitors.new(self)
	get_tree().node_added.connect(_on_tree_change)
	get_tree().node_removed.connect(_on_tree_change)
	RenderingServer.frame_pre_draw.connect(_before_frame)


func _exit_tree() -> void:
	get_tree().node_added.disconnect(_on_tree_change)
	get_tree().node_removed.disconnect(_on_tree_change)
	RenderingServer.frame_pre_draw.disconnect(_before_frame)
	_visitors.forget_all()
	_visitors = null


func _ready() -> void:
	refresh()
	_yield_environment()
	if not Engine.is_editor_hint() and not _is_camera_chosen:
		_choose_camera()
	if camera and _states.values().any(func(own: Dictionary): return "ev100" not in own.settings):
		var meter := Meter.new(camera, environment, _headroom)
		meter.measured.connect(_on_measured)
		add_child(meter)


func _process(delta: float) -> void:
	if _unsettled_s >= 0:
		_unsettled_s -= delta
		for probe: ReflectionProbe in find_children("*", "ReflectionProbe", false, false) if _unsettled_s < 0 else []:
			# Setting this makes Godot draw it again.
			probe.max_distance = probe.max_distance


func _validate_property(property: Dictionary) -> void:
	if property.name == "state":
		property.hint = PROPERTY_HINT_ENUM
		property.hint_string = ",".join(get_state_names())
		property.usage = property.usage if get_state_names() else PROPERTY_USAGE_STORAGE


func get_state_names() -> PackedStringArray:
	return _states.keys().filter(func(name: String): return name != "")


func get_group_names() -> PackedStringArray:
	return _states.values()[0].groups.keys() if _states else []


## Takes the name of a state, or weights by name to blend several, such as `{"Day": 0.3, "Night": 0.7}`.
func set_state(choice: Variant) -> void:
	var weights: Dictionary = choice if choice is Dictionary else {str(choice): 1.0}
	var total := 0.0
	for name in weights:
		if name not in _states or not (weights[name] is float or weights[name] is int) or not weights[name] >= 0:
			push_error("Footcandle: cannot show '%s' with the weight %s. The states are: %s." % [name, weights[name], ", ".join(get_state_names())])
			return
		total += weights[name]
	if not (total > 0 and is_finite(total)):
		push_error("Footcandle: the states' weights must add up to a number above 0.")
		return
	var names := weights.keys().filter(func(name: String): return weights[name] > 0)
	names.sort_custom(func(a: String, b: String): return weights[a] > weights[b])
	_weights = {}
	for name in names:
		_weights[str(name)] = weights[name] / total
	_is_blending = true
	state = names[0]
	_is_blending = false
	_mix()


## Dims and tints a light group in every state, with its bounce if it was baked as a layer. The tint is linear.
func set_group(group: String, dimmer: float, tint := Color.WHITE) -> void:
	if group not in get_group_names():
		push_error("Footcandle: there is no light group '%s'. The groups are: %s." % [group, ", ".join(get_group_names())])
		return
	_group_gains[group] = (Vector3(tint.r, tint.g, tint.b) * dimmer).maxf(0)
	_mix()


## Gives a group back the dimmer and the tint of each state.
func clear_group(group: String) -> void:
	_group_gains.erase(group)
	_mix()


## Replaces the standard materials of a node's meshes with ones that look the grids up for each pixel. Without this
## each mesh gets the light at its middle, which is enough unless it is large.
func adopt(node: Node) -> void:
	if node is MeshInstance3D and node.mesh and not node.has_meta(Visitors.LIGHTMAPPED_KEY):
		for surface in node.mesh.get_surface_count():
			var source: Material = node.get_active_material(surface)
			if not source or Materials.is_lit(source):
				if source not in _adopted:
					_adopted[source] = Materials.lit(source if source else StandardMaterial3D.new(), {}, _defines, _uniforms.merged(_live, true))
					_materials.append(_adopted[source])
				node.set_surface_override_material(surface, _adopted[source])
		if Materials.is_lit(node.material_override):
			node.material_override = null
		if _visitors:
			_visitors.notice(node)
	for child in node.get_children():
		adopt(child)


## Finds the level's materials and shows the lighting on them. The node does so itself when it is ready.
func refresh() -> void:
	var found := {environment.sky.sky_material: true}
	for mesh: MeshInstance3D in get_parent().find_children("*", "MeshInstance3D", true, false):
		for surface in mesh.get_surface_override_material_count():
			var material := mesh.get_surface_override_material(surface)
			# Another export may stand inside this one.
			if material and material.has_meta(Materials.OWN_KEY) and material.get_shader_parameter("footcandle_records") == _uniforms.footcandle_records:
				found[material] = true
	_materials.assign(found.keys() + _adopted.values())
	_grids = GridLight.new(_uniforms.footcandle_records.layers, _uniforms.volume_count)
	_live = {}
	set_state(_weights if _weights else state if state in _states else _states.keys()[0])
	_unsettled_s = -1


## Whether the export has light for a point of this node's space.
func covers(point: Vector3) -> bool:
	return _bounds.has_point(point) or _grids.covers(point)


## The indirect light on a small cube's faces, as irradiance over pi: +X, -X, +Y, -Y, +Z and -Z in this node's space.
func light_on_cube(point: Vector3) -> PackedVector3Array:
	var grid := _grids.at(point)
	var faces := PackedVector3Array()
	for normal in [Vector3.RIGHT, Vector3.LEFT, Vector3.UP, Vector3.DOWN, Vector3.BACK, Vector3.FORWARD]:
		var facing := Vector4(1, normal.x, normal.y, normal.z)
		var light := Vector3(grid[0].dot(facing), grid[1].dot(facing), grid[2].dot(facing)).maxf(0)
		faces.append(light + Panoramas.harmonic_light(_live.world_harmonics, normal) * maxf(grid[3].dot(facing), 0))
	return faces


func _settings() -> Dictionary:
	return _states[state].settings


func _group_gain(state_name: String, group: String) -> Vector3:
	var own: Dictionary = _states[state_name].groups[group]
	return _group_gains.get(group, ExportFiles.vector(own.get("tint", [1, 1, 1])) * own.get("dimmer", 1.0))


func _mix() -> void:
	if not _grids:
		return
	var gains := {}
	var worlds := PackedVector4Array()
	var harmonics := PackedVector3Array()
	harmonics.resize(9)
	var inverse_exposure := 0.0
	for name in _weights:
		var own: Dictionary = _states[name]
		var weight: float = _weights[name]
		gains[own.term] = gains.get(own.term, Vector3.ZERO) + weight * Vector3.ONE
		for group in own.groups:
			if own.groups[group].term >= 0 and _group_gain(name, group):
				gains[own.groups[group].term] = gains.get(own.groups[group].term, Vector3.ZERO) + weight * _group_gain(name, group)
		worlds += own.sky.vectors
		worlds[-4] *= Vector4(weight, weight, weight, 1)
		for i in 9:
			harmonics[i] += weight * own.sky.harmonics[i]
		inverse_exposure += weight / LampMixer.exposure(own.settings, _metered_exposure)
	_grids.terms = gains.keys().map(func(term: int): return Vector4(gains[term].x, gains[term].y, gains[term].z, term))
	_exposure = 1 / inverse_exposure / _headroom
	var background: String = _settings().get("background", "world")
	var plain := ExportFiles.vector(_settings().get("background_color", [0.05, 0.05, 0.05])) if background == "color" else Vector3.ZERO
	_set_uniforms({
		"footcandle_terms": _grids.terms,
		"footcandle_term_count": gains.size(),
		"worlds": worlds,
		"world_count": _weights.size(),
		"world_harmonics": harmonics,
		"floor_light": _settings().get("ambient_floor_lux", 0.0) / (PI * ExportFiles.NITS_PER_UNIT),
		"background_blur": _settings().get("background_blur", 0.3) if background == "blurred" else -1.0,
		"background_color": Vector4(plain.x, plain.y, plain.z, float(background in ["color", "hidden"])),
	})
	LampMixer.apply(self, _lamps, _states, _weights, _group_gain)
	if _has_fog:
		Fog.apply(self, environment, _settings(), _bounds.size.length())
	_expose()
	if _visitors:
		_visitors.relight()
	_unsettled_s = _SETTLE_S


## Returns whether any has changed.
func _set_uniforms(uniforms: Dictionary) -> bool:
	var changed := uniforms.keys().filter(func(name: String): return name not in _live or _live[name] != uniforms[name])
	for name in changed:
		_live[name] = uniforms[name]
		for material in _materials:
			material.set_shader_parameter(name, uniforms[name])
	return not changed.is_empty()


## The Mobile renderer's picture holds no more than 2, so there the exposure has to come before the shading.
func _expose() -> void:
	var is_early := is_inside_tree() and RenderingServer.get_current_rendering_method() == "mobile"
	environment.tonemap_exposure = 1.0 if is_early else _exposure
	if is_early:
		_camera_attributes = _camera_attributes if _camera_attributes else CameraAttributesPractical.new()
		_camera_attributes.exposure_multiplier = _exposure
		# Godot would expose the sky's light twice.
		environment.ambient_light_source = Environment.AMBIENT_SOURCE_COLOR
		environment.reflected_light_source = Environment.REFLECTION_SOURCE_DISABLED
		var mean: Vector3 = _live.world_harmonics[0] * _exposure
		environment.ambient_light_color = ExportFiles.color([mean.x, mean.y, mean.z])


func _before_frame() -> void:
	if not _grids:
		return
	if _set_uniforms({"level_from_world": Projection(global_transform.affine_inverse())}):
		_visitors.relight()
	if _defines.AREA_LAMPS:
		_set_uniforms({"area_lamps": LampMixer.area_vectors(self, _lamps)})
	_visitors.update()
	if _has_fog:
		var eye := get_viewport().get_camera_3d()
		Fog.light(environment, _settings(), _light_in_air(to_local(eye.global_position) if eye else _bounds.get_center()))


func _light_in_air(point: Vector3) -> Vector3:
	var sum: Vector3 = Array(light_on_cube(point)).reduce(func(total: Vector3, face: Vector3): return total + face)
	return sum / 6 * (_exposure if _camera_attributes else 1.0)


func _on_measured(gain: float) -> void:
	_metered_exposure = _exposure * _headroom * gain
	_mix()


func _on_tree_change(node: Node) -> void:
	if node is WorldEnvironment:
		_yield_environment.call_deferred()


## Godot takes the first environment in the tree, which would often be the export's.
func _yield_environment() -> void:
	if not is_inside_tree():
		return
	var is_needed := not _others("WorldEnvironment").any(func(other: WorldEnvironment): return other.environment != null)
	var holder: WorldEnvironment = get_node_or_null("WorldEnvironment")
	if holder:
		holder.environment = environment if is_needed else null
		holder.camera_attributes = _camera_attributes if is_needed else null


## Once the level is in the tree, Godot no longer tells a camera that was chosen from one that came first.
func _note_chosen_camera() -> void:
	_is_camera_chosen = get_parent().find_children("*", "Camera3D", true, false).any(func(own: Camera3D): return own.current)


## Godot takes the first camera too. If that is one of the export's, the game's own replaces it, or else the active one.
func _choose_camera() -> void:
	var first := get_viewport().get_camera_3d()
	if camera and first and first.owner == camera.owner:
		var own_cameras := _others("Camera3D")
		(own_cameras[0] if own_cameras else camera).make_current()


## The nodes of a type in this viewport that are no part of an export.
func _others(type: String) -> Array[Node]:
	return get_viewport().find_children("*", type, true, false).filter(func(node: Node):
		var is_exported: bool = node.get_parent().get_script() == get_script() or not ExportFiles.id_of(node).is_empty()
		return node.get_viewport() == get_viewport() and not is_exported
	)
