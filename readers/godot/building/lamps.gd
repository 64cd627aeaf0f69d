## Gives Godot's lamps the export's units, shapes and shadows.
@tool
extends RefCounted

const ExportFiles := preload("export_files.gd")
const Layers := preload("layers.gd")
const LampMixer := preload("../runtime/lamp_mixer.gd")
const Projectors := preload("projectors.gd")

const WORLD_SUN := "<world sun>"
## The codes that shaders/surface.gdshaderinc finds in a lamp's specular amount. 1 to 4 are the mask's channels.
const FADING_SUN_CODE := 5
const FIRST_AREA_CODE := 6
## As in common/lightmaps.gdshaderinc.
const WIDE_SUN_RAD := 0.05
const _MAX_CODE := 63
const _ENERGY_PER_CANDELA := 1 / ExportFiles.NITS_PER_UNIT / PI
const _WIDEST_UNSHADOWED_DEG := 89.0
# Of white, the light that a lamp may lose by having a range.
const _NEGLIGIBLE := 2e-4
# What a dim room comes to, if the export has no exposure.
const _HIGHEST_METERED_EXPOSURE := 100.0
const _PROJECTED_KEY := "footcandle_bound_deg"

## What `LampMixer` takes.
var entries: Array[Dictionary] = []
## The channels of the shadow mask that stand in for live shadows.
var masked_channels := {}
## Where the live shadow of the sun that has the mask's first channel ends, or 0 if there is no such sun.
var sun_shadow_m := 0.0
var sun_diameter_rad := 0.0
var area_count := 0
var has_live_areas := false
var has_baked := false

var _files: ExportFiles
var _root: Node
var _bounds: AABB
var _projectors: Projectors


## Finds what the materials need to know. `apply` comes after them, when the layers are known.
func _init(files: ExportFiles, root: Node, bounds: AABB) -> void:
	_files = files
	_root = root
	_bounds = bounds
	_projectors = Projectors.new(files)
	var lights: Dictionary = files.sidecar.get("lights", {})
	for id in lights:
		var channel := int(lights[id].get("mask_channel", -1))
		# The Compatibility renderer adds each shadowed lamp in sRGB, which is far too bright.
		var lacks_shadow: bool = ExportFiles.renderer() == "gl_compatibility" or lights[id].emitter.type == "area"
		if channel >= 0 and (lacks_shadow or _slots(id).values().any(func(slot): return slot.lit and not slot.casts)):
			masked_channels[channel] = true
		var is_baked: bool = lights[id].get("options", {}).get("bake_mode") == "baked"
		has_baked = has_baked or is_baked
		if _has_own_shape(lights[id]):
			area_count = mini(area_count + 1, _MAX_CODE - FIRST_AREA_CODE + 1)
			has_live_areas = has_live_areas or not is_baked
	for id in lights:
		if lights[id].emitter.type == "sun" and lights[id].get("mask_channel") == 0.0 and 0 not in masked_channels:
			sun_shadow_m = _shadow_distance_m(lights[id])
			sun_diameter_rad = lights[id].emitter.get("angular_diameter_rad", 0.0)


## Before Godot reads the glTF. A lamp with a projector is a spot if all its light fits into one, and else an omni lamp.
static func choose_types(json: Dictionary, files: ExportFiles) -> void:
	var projectors := Projectors.new(files)
	for node in json.get("nodes", []):
		var reference: Dictionary = node.get("extensions", {}).get("KHR_lights_punctual", {})
		var extras = node.get("extras")
		var entry: Dictionary = files.sidecar.get("lights", {}).get(extras.get("footcandle_id") if extras is Dictionary else "", {})
		if reference and Projectors.suits(entry):
			var source: Dictionary = json.extensions.KHR_lights_punctual.lights[int(reference.light)]
			source[_PROJECTED_KEY] = projectors.bound_deg(entry)
			source.type = "spot" if source[_PROJECTED_KEY] <= Projectors.WIDEST_SPOT_DEG else "point"
			source.get_or_add("spot", {"innerConeAngle": 0.0, "outerConeAngle": 1.0})


## `holder` takes the suns of the other states' worlds, and is where the entries' paths start.
func apply(layers: Layers, holder: Node3D) -> void:
	var gains := {}
	var tracks := _tracks()
	for lamp: Light3D in _root.find_children("*", "Light3D", true, false):
		if lamp.has_meta(ExportFiles.SOURCE_KEY):
			var id := ExportFiles.id_of(lamp)
			if id == WORLD_SUN and _files.states.size() > 1:
				lamp.free()
			else:
				gains[lamp] = _convert(lamp, id, lamp.get_meta(ExportFiles.SOURCE_KEY), layers, holder, lamp in tracks)
				lamp.remove_meta(ExportFiles.SOURCE_KEY)
	for name in _files.states if _files.states.size() > 1 else []:
		if "sun" in _files.states[name].get("world", {}):
			_add_world_sun(name, layers, holder)
	for lamp in tracks:
		_convert_tracks(tracks[lamp], gains.get(lamp, 1.0))


static func _has_own_shape(entry: Dictionary) -> bool:
	var emitter: Dictionary = entry.get("emitter", {})
	return emitter.get("type") == "area" and emitter.get("spread_rad", PI) > 3 and "profile" not in entry and "changes" not in entry


## By state, for those that list the lamp.
func _slots(id: String) -> Dictionary:
	var result := {}
	for name in _files.states:
		for slot in _files.states[name].get("shadow_slots", []):
			if slot.id == id:
				result[name] = {"lit": slot.get("lit", true), "casts": slot.get("casts", true)}
	return result


func _shadow_distance_m(entry: Dictionary) -> float:
	var seen := _bounds
	for camera in _root.find_children("*", "Camera3D", true, false):
		seen = seen.expand(ExportFiles.pose(camera).origin)
	return minf(entry.get("shadow", {}).get("shadow_distance_m", 100.0), 1.5 * seen.size.length())


func _add_world_sun(state_name: String, layers: Layers, holder: Node3D) -> void:
	var state: Dictionary = _files.states[state_name]
	var to_sun := ExportFiles.vector(state.world.sun.direction)
	to_sun = ExportFiles.basis(state.world.rotation) * to_sun if "rotation" in state.world else to_sun
	var light := ExportFiles.vector(state.world.sun.irradiance) * ExportFiles.vector(state.settings.get("world_color", [0, 0, 0]))
	var most := maxf(light[light.max_axis_index()], 1e-20)
	var sun := DirectionalLight3D.new()
	sun.name = "Sun of " + state_name
	sun.basis = Basis(Quaternion(Vector3.BACK, to_sun.normalized()))
	holder.add_child(sun, true)
	var lux: float = most * _files.sidecar.get("lumens_per_watt", ExportFiles.NITS_PER_UNIT)
	_convert(sun, WORLD_SUN, {"intensity": lux, "color": [light.x / most, light.y / most, light.z / most]}, layers, holder, false)
	entries[-1].state = state_name


## Returns the lamp's energy for each unit of the glTF's intensity.
func _convert(lamp: Light3D, id: String, source: Dictionary, layers: Layers, holder: Node3D, is_animated: bool) -> float:
	var entry: Dictionary = _files.sidecar.get("lights", {}).get(id, {})
	var options: Dictionary = entry.get("options", {})
	var shadow: Dictionary = entry.get("shadow", {})
	var per_candela := _ENERGY_PER_CANDELA * (_projectors.peak(entry) if _PROJECTED_KEY in source else 1.0)
	var gain: float = per_candela * ExportFiles.NITS_PER_UNIT / _files.sidecar.get("lumens_per_watt", ExportFiles.NITS_PER_UNIT)
	var mixed := {
		"id": id,
		"path": holder.get_path_to(lamp),
		"light": ExportFiles.vector(source.get("color", [1, 1, 1])) * source.get("intensity", 1.0) * gain,
		"energy_per_intensity": per_candela * entry.get("axis_gain", 1.0) * entry.get("profile", {}).get("candela", 1.0),
		"is_animated": is_animated,
		"slots": _slots(id),
		"wants_shadow": entry.get("casts_shadow", true) and shadow.get("shadow_mode") != "never",
		"shadow_strength": shadow.get("shadow_strength", 1.0),
		"casters": Layers.ALL & ~layers.with_any(entry.get("blocker_sets", []).map(func(name): return Layers.NOT_BLOCKING + name)),
	}
	entries.append(mixed)
	lamp.light_color = ExportFiles.color(source.get("color", [1, 1, 1]))
	lamp.light_energy = source.get("intensity", 1.0) * gain
	if lamp is DirectionalLight3D:
		lamp.sky_mode = DirectionalLight3D.SKY_MODE_LIGHT_ONLY
		lamp.directional_shadow_max_distance = _shadow_distance_m(entry)
		# Godot's own lose the shadow of a ledge, and smear the sun into the dark around a window's patch.
		lamp.shadow_blur = 0.5
		lamp.shadow_bias = 0.06
		lamp.shadow_normal_bias = 1.0
	else:
		_set_reach(lamp, source, entry, mixed)
		_set_shape(lamp, source, entry, mixed.wants_shadow)

	var passed_by: Array = [Layers.UNLIT_BY + entry.receiver_set] if "receiver_set" in entry else []
	if options.get("bake_mode") == "baked":
		lamp.light_bake_mode = Light3D.BAKE_STATIC
		passed_by += [Layers.LIGHTMAP, Layers.VERTEX_LIGHT]
	elif options.get("bake_mode", "mixed") == "mixed" and entry.get("emitter", {}).get("type") == "point":
		passed_by.append(Layers.POOLS)
	lamp.light_cull_mask = Layers.ALL & ~layers.with_any(passed_by)
	# An animation would light it again, if it only lost its energy.
	if mixed.slots and not mixed.slots.values().any(func(slot): return slot.lit):
		lamp.light_cull_mask = 0
		lamp.light_volumetric_fog_energy = 0

	var channel := int(entry.get("mask_channel", -1))
	var is_masked := channel in masked_channels and not is_animated
	var code := channel + 1 if is_masked else FADING_SUN_CODE if channel == 0 and sun_shadow_m else 0
	var areas := entries.filter(func(other: Dictionary): return "area" in other).size()
	if _has_own_shape(entry) and areas < area_count:
		# An ellipse counts as the rectangle with its area.
		var side := sqrt(PI) / 2 if entry.emitter.get("shape") == "ellipse" else 1.0
		mixed.area = Vector3(entry.emitter.size_m[0] * side, entry.emitter.size_m[1] * side, channel if is_masked else -1)
		code = FIRST_AREA_CODE + areas
	# Godot doubles that of all lamps but suns.
	lamp.light_specular = (snappedf(options.get("specular_factor", 1.0), 1.0 / 16) + code / 1024.0) / (1 if lamp is DirectionalLight3D else 2)
	if is_masked and mixed.wants_shadow and (mixed.slots.is_empty() or mixed.slots.values().any(func(slot): return slot.casts)):
		_split_off_masked(lamp, layers.with_any([Layers.LIGHTMAP]))
	return gain


## The mask replaces a live shadow, which a shader cannot undo. So a twin with none lights the lightmapped meshes.
func _split_off_masked(lamp: Light3D, lightmapped: int) -> void:
	var twin: Light3D = lamp.duplicate(0)
	for child in twin.get_children():
		child.free()
	for name in twin.get_meta_list():
		twin.remove_meta(name)
	twin.name = LampMixer.TWIN
	twin.transform = Transform3D.IDENTITY
	twin.light_cull_mask &= lightmapped
	twin.light_volumetric_fog_energy = 0
	lamp.light_cull_mask &= ~lightmapped
	lamp.add_child(twin)


func _set_reach(lamp: Light3D, source: Dictionary, entry: Dictionary, mixed: Dictionary) -> void:
	# Godot fades a lamp towards its range, so that lies well beyond the scene, unless the light is negligible sooner.
	var reach_m := 2 * ExportFiles.pose(lamp).origin.distance_to(_bounds.get_center()) + _bounds.size.length()
	var exposed_energy := 0.0
	for state in _files.states.values():
		var own: Dictionary = state.get("lamps", {}).get(mixed.id, {})
		var energy: float = own.intensity * mixed.energy_per_intensity if own else lamp.light_energy
		exposed_energy = maxf(exposed_energy, energy * LampMixer.exposure(state.settings, _HIGHEST_METERED_EXPOSURE))
	if exposed_energy > 0 and not mixed.is_animated:
		reach_m = minf(reach_m, sqrt(exposed_energy / _NEGLIGIBLE))
	lamp.set_param(Light3D.PARAM_RANGE, source.get("range", maxf(reach_m, 0.1)))
	var options: Dictionary = entry.get("options", {})
	lamp.distance_fade_enabled = options.get("distance_fade", false)
	lamp.distance_fade_begin = options.get("fade_begin_m", 40.0)
	lamp.distance_fade_shadow = options.get("shadow_fade_begin_m", 25.0)
	lamp.distance_fade_length = options.get("fade_length_m", 10.0)


func _set_shape(lamp: Light3D, source: Dictionary, entry: Dictionary, has_shadow: bool) -> void:
	var is_projected := _PROJECTED_KEY in source
	if lamp is SpotLight3D:
		if is_projected and (entry.emitter.type != "area" or "profile" in entry):
			lamp.spot_angle = minf(1.02 * source[_PROJECTED_KEY], Projectors.WIDEST_SPOT_DEG)
			lamp.spot_angle_attenuation = 1e-3
		else:
			# Version 1 has Blender's own angles in the glTF, and those are a smoothstep's.
			var is_smoothstep: bool = _files.sidecar.version < 2 and entry.get("emitter", {}).get("edge") == "smoothstep"
			_fit_cone(lamp, source.get("spot", {}), is_smoothstep, has_shadow or is_projected)
		# A wide cone's shadow map has large texels, which Godot's bias does not allow for.
		lamp.shadow_normal_bias *= maxf(tan(deg_to_rad(minf(lamp.spot_angle, Projectors.WIDEST_SPOT_DEG))), 1.0)
	if is_projected:
		lamp.light_projector = _projectors.picture(entry, lamp.spot_angle if lamp is SpotLight3D else 0.0)
		# Fog knows nothing of projectors.
		lamp.light_volumetric_fog_energy = lamp.light_projector.get_meta(Projectors.MEAN_KEY)


## Godot's cone is 1 - rim^k, which holds k / (k + 1) of a flat one's flux. k is chosen to keep the lamp's.
func _fit_cone(lamp: SpotLight3D, cone: Dictionary, is_smoothstep: bool, has_shadow_map: bool) -> void:
	var inner: float = cone.get("innerConeAngle", 0.0)
	var outer: float = cone.get("outerConeAngle", PI / 4)
	var flux := 1 - cos(inner) + (cos(inner) - cos(outer)) / (2 if is_smoothstep else 3)
	lamp.spot_angle = minf(rad_to_deg(outer), Projectors.WIDEST_SPOT_DEG if has_shadow_map else _WIDEST_UNSHADOWED_DEG)
	var share := minf(flux / (1 - cos(deg_to_rad(lamp.spot_angle))), 0.99)
	lamp.spot_angle_attenuation = (1 - share) / share


## By lamp: the animation and the number of each track of its power.
func _tracks() -> Dictionary:
	var result := {}
	for player: AnimationPlayer in _root.find_children("*", "AnimationPlayer", true, false):
		for clip in player.get_animation_list():
			var animation := player.get_animation(clip)
			for track in animation.get_track_count():
				var path := animation.track_get_path(track)
				var lamp := player.get_node(player.root_node).get_node_or_null(NodePath(path.get_concatenated_names()))
				if lamp is Light3D and path.get_concatenated_subnames() in ["light_energy", "light_color"]:
					result.get_or_add(lamp, []).append([animation, track])
	return result


## Godot's importer leaves a lamp's animated power in candela or lux, and its colour linear.
func _convert_tracks(tracks: Array, gain: float) -> void:
	for pair in tracks:
		var animation: Animation = pair[0]
		for key in animation.track_get_key_count(pair[1]):
			var value = animation.track_get_key_value(pair[1], key)
			animation.track_set_key_value(pair[1], key, value.linear_to_srgb() if value is Color else value * gain)
