## Completes what Godot's glTF importer makes of a material, and turns a standard material into the add-on's shader.
@tool
extends RefCounted

const ExportFiles := preload("export_files.gd")
const Shaders := preload("shaders.gd")

## Marks the add-on's own materials, whose uniforms follow the lighting.
const OWN_KEY := "footcandle_lit"
## In the order of the shader's `uv_rows`: each map's uniform, its define, and its place in a glTF material.
const _MAPS := [
	["base_map", "BASE_MAP", ["pbrMetallicRoughness", "baseColorTexture"]],
	["normal_map", "NORMAL_TEXTURE", ["normalTexture"]],
	["metallic_map", "METALLIC_MAP", ["pbrMetallicRoughness", "metallicRoughnessTexture"]],
	["roughness_map", "ROUGHNESS_MAP", ["pbrMetallicRoughness", "metallicRoughnessTexture"]],
	["occlusion_map", "OCCLUSION_MAP", ["occlusionTexture"]],
	["emission_map", "EMISSION_MAP", ["emissiveTexture"]],
	["transmission_map", "TRANSMISSION_MAP", ["extensions", "KHR_materials_transmission", "transmissionTexture"]],
]
# As in common/ambient.gdshaderinc. The shader of a material that is this rough all over leaves the probes out.
const _ROUGH := 0.6
const _MAX_UV_SETS := 3
const _CULLING := ["cull_back", "cull_front", "cull_disabled"]


## Those that a glTF material's maps use. The normal map's is first, since Godot makes tangents for that one.
static func uv_sets(json: Dictionary) -> Array[int]:
	var sets: Array[int] = []
	for map in [_MAPS[1]] + _MAPS:
		var info := _part(json, map[2])
		if info and _uv_set(info) not in sets and sets.size() < _MAX_UV_SETS:
			sets.append(_uv_set(info))
	if sets.is_empty():
		sets.append(0)
	return sets


## Sets what a standard material can hold, and keeps the rest as the uniforms that `lit` will need.
static func complete(material: BaseMaterial3D, json: Dictionary, textures: Array, emits_nits: bool) -> void:
	var extensions: Dictionary = json.get("extensions", {})
	var ior: float = _part(extensions, ["KHR_materials_ior"]).get("ior", 1.5)
	var specular := _part(extensions, ["KHR_materials_specular"])
	var tint := ExportFiles.vector(specular.get("specularColorFactor", [1, 1, 1]))
	var reflectance: float = minf(pow((ior - 1) / (ior + 1), 2) * tint.dot(Vector3.ONE) / 3, 1) * specular.get("specularFactor", 1.0)
	material.metallic_specular = sqrt(reflectance / 0.16)
	material.diffuse_mode = BaseMaterial3D.DIFFUSE_LAMBERT
	# Godot's takes a room to be dark by its light before the exposure.
	material.disable_specular_occlusion = true
	material.emission_enabled = material.emission_enabled and material.emission != Color.BLACK
	if emits_nits:
		material.emission_energy_multiplier /= ExportFiles.NITS_PER_UNIT

	var more := {}
	var rows := _standard_uv_rows(material)
	for slot in _MAPS.size():
		if _part(json, _MAPS[slot][2]):
			var own := _uv_rows(_part(json, _MAPS[slot][2]), uv_sets(json))
			if not own[0].is_equal_approx(rows[2 * slot]) or not own[1].is_equal_approx(rows[2 * slot + 1]):
				rows[2 * slot] = own[0]
				rows[2 * slot + 1] = own[1]
				more.uv_rows = rows
	if _part(json, ["occlusionTexture"]).get("strength", 1.0) != 1.0:
		more.occlusion_strength = json.occlusionTexture.strength
	var coat := _part(extensions, ["KHR_materials_clearcoat"])
	if coat.get("clearcoatFactor", 0.0) > 0:
		more.coat = Vector2(coat.clearcoatFactor, coat.get("clearcoatRoughnessFactor", 0.0))
	var transmission := _part(extensions, ["KHR_materials_transmission"])
	if transmission.get("transmissionFactor", 0.0) > 0:
		var volume := _part(extensions, ["KHR_materials_volume"])
		var thickness: float = volume.get("thicknessFactor", 0.0)
		var left := ExportFiles.vector(volume.get("attenuationColor", [1, 1, 1]))
		var depth: float = thickness / volume.get("attenuationDistance", INF)
		more.glass = Vector3(transmission.transmissionFactor, thickness, ior)
		more.glass_tint = Vector3(pow(left.x, depth), pow(left.y, depth), pow(left.z, depth))
		if "transmissionTexture" in transmission:
			more.transmission_map = textures[int(transmission.transmissionTexture.index)]
	material.set_meta(ExportFiles.SOURCE_KEY, more)


static func is_lit(material: Material) -> bool:
	return material is BaseMaterial3D and material.shading_mode != BaseMaterial3D.SHADING_MODE_UNSHADED


## The add-on's shader with the inputs of `source`. `options` are the sidecar's for that material.
static func lit(source: BaseMaterial3D, options: Dictionary, light_defines: Dictionary, light_uniforms: Dictionary) -> ShaderMaterial:
	var uniforms := _standard_uniforms(source).merged(source.get_meta(ExportFiles.SOURCE_KEY, {}), true)
	uniforms.world_factors = Vector2(options.get("world_factor", 1.0), options.get("world_specular_factor", 1.0))
	var filter := "nearest" if source.texture_filter % 2 == 0 else "linear"
	var defines := {"MAP_SAMPLING": "filter_%s_mipmap, repeat_%s" % [filter, "enable" if source.texture_repeat else "disable"]}
	for map in _MAPS:
		defines[map[1]] = uniforms.get(map[0]) != null
	defines.MORE_UV_SETS = Array(uniforms.uv_rows).any(func(row: Vector4): return row.w > 0)
	defines.VERTEX_COLOR = source.vertex_color_use_as_albedo
	defines.COAT = "coat" in uniforms
	defines.IS_ROUGH = int(uniforms.roughness_factor >= _ROUGH and not defines.ROUGHNESS_MAP and not defines.COAT)
	defines.CUT_OUT = source.transparency == BaseMaterial3D.TRANSPARENCY_ALPHA_SCISSOR
	defines.BLENDED = source.transparency != BaseMaterial3D.TRANSPARENCY_DISABLED and not defines.CUT_OUT
	var modes: Array[String] = ["specular_occlusion_disabled", _CULLING[source.cull_mode]]
	if "glass" in uniforms:
		defines.GLASS = true
		defines.REFRACTION = _needs_screen(uniforms)
		modes.append("blend_premul_alpha")
		# The far side of a solid would be drawn over the near one.
		modes[1] = "cull_back" if uniforms.glass.y > 0 else modes[1]
	elif options.get("blend_mode") == "additive" or source.blend_mode == BaseMaterial3D.BLEND_MODE_ADD:
		modes.append("blend_add")
	elif source.transparency == BaseMaterial3D.TRANSPARENCY_ALPHA_DEPTH_PRE_PASS:
		modes.append("depth_prepass_alpha")
	var material := Shaders.material(Shaders.surface(modes, defines.merged(light_defines)), uniforms.merged(light_uniforms))
	material.resource_name = source.resource_name
	material.set_meta(OWN_KEY, true)
	return material


## Clear, thin, grey glass only dims what is behind it, which needs no copy of the screen and hides no other glass.
static func _needs_screen(uniforms: Dictionary) -> bool:
	var tint: Vector3 = Vector3(uniforms.base_color.x, uniforms.base_color.y, uniforms.base_color.z) * uniforms.glass_tint
	var is_grey := tint[tint.min_axis_index()] > 0.95 * tint[tint.max_axis_index()]
	return uniforms.glass.y > 0 or uniforms.roughness_factor > 0.1 or uniforms.base_map != null or not is_grey


static func _standard_uniforms(source: BaseMaterial3D) -> Dictionary:
	var base := source.albedo_color.srgb_to_linear()
	var has_emission_map := source.emission_enabled and source.emission_texture != null
	var adds_map := has_emission_map and source.emission_operator == BaseMaterial3D.EMISSION_OP_ADD
	var glow := (Color.WHITE if adds_map else source.emission.srgb_to_linear()) * source.emission_energy_multiplier
	var uniforms := {
		"base_color": Vector4(base.r, base.g, base.b, base.a),
		"emission": Vector3(glow.r, glow.g, glow.b) if source.emission_enabled else Vector3.ZERO,
		"metallic": source.metallic,
		"roughness_factor": source.roughness,
		"reflectance": 0.16 * source.metallic_specular ** 2,
		"alpha_cutoff": source.alpha_scissor_threshold,
		"normal_scale": source.normal_scale,
		"uv_rows": _standard_uv_rows(source),
		"base_map": source.albedo_texture,
		"normal_map": source.normal_texture if source.normal_enabled else null,
		"emission_map": source.emission_texture if has_emission_map else null,
		"metallic_map": source.metallic_texture if source.metallic > 0 else null,
		"roughness_map": source.roughness_texture,
		"occlusion_map": source.ao_texture if source.ao_enabled else null,
	}
	var channels := [source.metallic_texture_channel, source.roughness_texture_channel, source.ao_texture_channel]
	if source is ORMMaterial3D:
		channels = [BaseMaterial3D.TEXTURE_CHANNEL_BLUE, BaseMaterial3D.TEXTURE_CHANNEL_GREEN, BaseMaterial3D.TEXTURE_CHANNEL_RED]
		uniforms.merge({"metallic": 1.0, "roughness_factor": 1.0, "metallic_map": source.orm_texture, "roughness_map": source.orm_texture}, true)
		uniforms.occlusion_map = source.orm_texture if source.ao_enabled else null
	uniforms.channels = PackedVector4Array(channels.map(_channel_picker))
	return uniforms


static func _channel_picker(channel: int) -> Vector4:
	return Vector4(1, 1, 1, 0) / 3 if channel == BaseMaterial3D.TEXTURE_CHANNEL_GRAYSCALE else Projection.IDENTITY[channel]


## A standard material places all its maps alike.
static func _standard_uv_rows(source: BaseMaterial3D) -> PackedVector4Array:
	var rows := PackedVector4Array()
	for slot in _MAPS.size():
		rows.append(Vector4(source.uv1_scale.x, 0, source.uv1_offset.x, 0))
		rows.append(Vector4(0, source.uv1_scale.y, source.uv1_offset.y, 0))
	return rows


## By KHR_texture_transform.
static func _uv_rows(info: Dictionary, sets: Array[int]) -> Array[Vector4]:
	var placing := _part(info, ["extensions", "KHR_texture_transform"])
	var offset: Array = placing.get("offset", [0, 0])
	var scale: Array = placing.get("scale", [1, 1])
	var turn := Vector2.from_angle(placing.get("rotation", 0.0))
	return [
		Vector4(turn.x * scale[0], turn.y * scale[1], offset[0], maxi(sets.find(_uv_set(info)), 0)),
		Vector4(-turn.y * scale[0], turn.x * scale[1], offset[1], 0),
	]


static func _uv_set(info: Dictionary) -> int:
	return int(_part(info, ["extensions", "KHR_texture_transform"]).get("texCoord", info.get("texCoord", 0)))


static func _part(json: Dictionary, path: Array) -> Dictionary:
	for key in path:
		json = json.get(key, {})
	return json
