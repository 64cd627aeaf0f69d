## Sets lamps to a mix of states. building/lamps.gd makes the entries.
@tool
extends RefCounted

## The child of a lamp that lights the lightmapped meshes through the shadow mask.
const TWIN := "Masked"


## What multiplies the picture.
static func exposure(settings: Dictionary, otherwise: float) -> float:
	return 683 / 1.2 / pow(2, settings.ev100) if "ev100" in settings else otherwise


## `weights` are by state, the heaviest first, and `gain_of` gives a group's dimmer and tint in a state.
static func apply(holder: Node, entries: Array[Dictionary], states: Dictionary, weights: Dictionary, gain_of: Callable) -> void:
	for entry in entries:
		var lamp: Light3D = holder.get_node_or_null(entry.path)
		if not lamp:
			continue
		var light := Vector3.ZERO
		var is_mixed := false
		for name in weights:
			var own: Dictionary = states[name].get("lamps", {}).get(entry.id, {})
			is_mixed = is_mixed or not own.is_empty() or "state" in entry
			if entry.slots.get(name, {}).get("lit", true) and entry.get("state", name) == name:
				light += _light_in(name, states[name], own, entry, gain_of) * weights[name]
		var casts: bool = entry.wants_shadow and _casts(entry.slots, weights)
		for node: Light3D in [lamp, lamp.get_node_or_null(TWIN)].filter(is_instance_valid):
			# What no state changes is left to the game, and to the lamp's animation.
			if is_mixed or light == Vector3.ZERO and not entry.is_animated:
				_set_light(node, light)
			_set_shadow(node, entry, casts and node == lamp)


## The area lamps, as shaders/surface.gdshaderinc takes them.
static func area_vectors(holder: Node3D, entries: Array[Dictionary]) -> PackedVector4Array:
	var vectors := PackedVector4Array()
	for entry in entries:
		if "area" in entry:
			var lamp: SpotLight3D = holder.get_node_or_null(entry.path)
			var pose := lamp.global_transform.orthonormalized() if lamp and lamp.is_inside_tree() else Transform3D.IDENTITY
			for part in [[pose.origin, entry.area.z], [pose.basis.x, entry.area.x], [pose.basis.y, entry.area.y]]:
				vectors.append(Vector4(part[0].x, part[0].y, part[0].z, part[1]))
			vectors.append(Vector4(cos(deg_to_rad(lamp.spot_angle)), 1 / lamp.spot_angle_attenuation, 0, 0) if lamp else Vector4.ZERO)
	return vectors


static func _light_in(name: String, state: Dictionary, own: Dictionary, entry: Dictionary, gain_of: Callable) -> Vector3:
	if own.is_empty():
		return entry.light
	var color: Array = own.get("color", [1, 1, 1])
	var light: Vector3 = Vector3(color[0], color[1], color[2]) * own.intensity * entry.energy_per_intensity
	for group in state.groups:
		if entry.id in state.groups[group].lamps:
			light *= gain_of.call(name, group)
	return light


## A lamp that is off in the heaviest state has no slot there.
static func _casts(slots: Dictionary, weights: Dictionary) -> bool:
	for name in weights:
		if name in slots:
			return slots[name].casts
	return true


static func _set_light(lamp: Light3D, light: Vector3) -> void:
	lamp.light_energy = light[light.max_axis_index()]
	if lamp.light_energy > 0:
		lamp.light_color = Color(light.x / lamp.light_energy, light.y / lamp.light_energy, light.z / lamp.light_energy).linear_to_srgb()
	# A dark lamp still costs its shadow, but hiding it would hide what hangs from it too.
	if lamp.get_children().all(func(child: Node): return child.name == TWIN):
		lamp.visible = lamp.light_energy > 0


## Godot aims a projector by the shadow map, so a lamp that has one gets a map with nothing in it.
static func _set_shadow(lamp: Light3D, entry: Dictionary, casts: bool) -> void:
	var casters: int = entry.casters if casts else 0
	# Setting these redraws the map.
	if lamp.shadow_caster_mask != casters:
		lamp.shadow_enabled = casts or lamp.light_projector != null
		lamp.shadow_opacity = entry.shadow_strength if casts else 0.0
		lamp.shadow_caster_mask = casters
