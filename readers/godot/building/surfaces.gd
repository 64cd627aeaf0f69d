## Gives each mesh its material, its baked light and its render layer.
@tool
extends RefCounted

const ExportFiles := preload("export_files.gd")
const Lamps := preload("lamps.gd")
const Layers := preload("layers.gd")
const Lightmaps := preload("lightmaps.gd")
const Materials := preload("materials.gd")
const Probes := preload("probes.gd")
const Visitors := preload("../runtime/visitors.gd")

enum Choice { AUTOMATIC, STANDARD, SHADER }

var layers := Layers.new()
var lightmaps: Lightmaps
var choice := Choice.AUTOMATIC
var vertex_light: Array[Image] = []

var _files: ExportFiles
var _lamps: Lamps
var _probes: Probes
var _defines: Dictionary
var _uniforms: Dictionary
var _made := {}
var _vertex_texture: Texture2DArray
var _default := StandardMaterial3D.new()


## `defines` and `uniforms` are those of a surface with no baked light of its own.
func _init(files: ExportFiles, lamps: Lamps, probes: Probes, defines: Dictionary, uniforms: Dictionary) -> void:
	_files = files
	_lamps = lamps
	_probes = probes
	_defines = defines
	_uniforms = uniforms
	lightmaps = Lightmaps.new(files)


func light(mesh: MeshInstance3D) -> void:
	var baked: Array = mesh.get_meta(ExportFiles.SOURCE_KEY, [])
	mesh.remove_meta(ExportFiles.SOURCE_KEY)
	if not mesh.mesh or baked.size() != mesh.mesh.get_surface_count():
		return
	var options: Dictionary = _files.sidecar.get("objects", {}).get(ExportFiles.id_of(mesh), {})
	var tags := []
	if _can_be_standard(mesh, baked, options):
		lightmaps.add_user(mesh, baked[0].lightmap)
		mesh.set_meta(Visitors.LIGHTMAPPED_KEY, true)
	elif not _has_users_material(mesh):
		tags = [Layers.OWN_REFLECTIONS] + _bake_tags(baked)
		for surface in baked.size():
			if not mesh.get_active_material(surface) or Materials.is_lit(mesh.get_active_material(surface)):
				mesh.set_surface_override_material(surface, _lit(mesh.get_active_material(surface), baked[surface], options, _is_flat(surface, mesh)))
	var optional: Array = options.get("unlit_by", []).map(func(name: String): return Layers.UNLIT_BY + name)
	optional += options.get("not_blocking", []).map(func(name: String): return Layers.NOT_BLOCKING + name)
	mesh.layers = layers.of(tags, optional + ([] if options.get("receives_decals", true) else [Layers.NO_DECALS]))
	mesh.transparency = 1 - options.get("opacity", 1.0)
	if not options.get("shadow", true):
		mesh.cast_shadow = GeometryInstance3D.SHADOW_CASTING_SETTING_OFF
		mesh.layers = mesh.layers if options.get("camera", true) else 0
	elif not options.get("camera", true):
		mesh.cast_shadow = GeometryInstance3D.SHADOW_CASTING_SETTING_SHADOWS_ONLY


## One that the import settings took from a file, which stays as it is.
func _has_users_material(mesh: MeshInstance3D) -> bool:
	return _materials(mesh).any(func(material: Material): return material and material.resource_path.is_absolute_path() and not material.is_built_in())


func _materials(mesh: MeshInstance3D) -> Array:
	return range(mesh.mesh.get_surface_count()).map(mesh.get_active_material)


## Whether Godot's own materials and `LightmapGI` light the mesh as Footcandle does, or the user wants them anyway.
func _can_be_standard(mesh: MeshInstance3D, baked: Array, options: Dictionary) -> bool:
	if baked.is_empty() or not baked.all(func(own: Dictionary): return "lightmap" in own):
		return false
	var pages := baked.map(func(own: Dictionary): return lightmaps.entry(own.lightmap))
	if pages.any(func(page: Dictionary): return page.picture != pages[0].picture or page.get("strength", 1.0) != 1.0):
		return false
	if _has_users_material(mesh):
		return true
	var materials := _materials(mesh)
	if choice != Choice.AUTOMATIC:
		return choice == Choice.STANDARD and not materials.any(func(material): return "glass" in material.get_meta(ExportFiles.SOURCE_KEY, {}))
	# The other renderers' reflection probes hold no more than white.
	var scene_allows := ExportFiles.renderer() == "forward_plus" and _files.terms.size() == 1 and _lamps.masked_channels.is_empty()
	scene_allows = scene_allows and not _lamps.has_live_areas and _files.setting("ambient_floor_lux", 0.0) == 0
	scene_allows = scene_allows and _lamps.sun_diameter_rad <= Lamps.WIDE_SUN_RAD
	var is_mirrored := ExportFiles.pose(mesh).basis.determinant() < 0
	var is_plain: bool = not is_mirrored and not range(baked.size()).any(_is_flat.bind(mesh))
	return scene_allows and is_plain and not options.get("probe") and materials.all(_fits_standard.bind(pages[0]))


func _fits_standard(material: BaseMaterial3D, page: Dictionary) -> bool:
	if material.get_meta(ExportFiles.SOURCE_KEY, {}) or ExportFiles.id_of(material) in _files.sidecar.get("materials", {}):
		return false
	var is_glossy := material.metallic > 0 or material.metallic_specular > 0
	# Godot's probes are not dimmed in hollows, and what lies outside their boxes reflects the open sky.
	if is_glossy and _probes.ids:
		return false
	# `LightmapGI` gives Baked lamps no highlight.
	return not ("direction" in page and (material.normal_enabled or (is_glossy and _lamps.has_baked)))


## glTF shades a mesh with no normals flat, and Godot does not.
func _is_flat(surface: int, mesh: MeshInstance3D) -> bool:
	return not mesh.mesh.surface_get_format(surface) & Mesh.ARRAY_FORMAT_NORMAL


func _bake_tags(baked: Array) -> Array:
	for own in baked:
		if "lightmap" in own:
			return [Layers.LIGHTMAP]
		if "first_vertex" in own:
			var texel := Vector2i(own.first_vertex % vertex_light[0].get_width(), floori(float(own.first_vertex) / vertex_light[0].get_width()))
			return [Layers.VERTEX_LIGHT] + ([Layers.POOLS] if vertex_light[0].get_pixelv(texel).a > 1.5 else [])
	return []


func _lit(source: BaseMaterial3D, baked: Dictionary, options: Dictionary, is_flat: bool) -> ShaderMaterial:
	var tied = options.get("probe", [])
	var tied_numbers: Array = (tied if tied is Array else [tied]).map(_probes.ids.find).filter(func(number: int): return number >= 0)
	var key := [source, baked.get("lightmap"), "first_vertex" in baked, tied_numbers.slice(0, 1), is_flat]
	if key in _made:
		return _made[key]
	var defines := _defines.merged({"FLAT": is_flat})
	var uniforms := _uniforms.merged({"tied_probe": tied_numbers[0] if tied_numbers else -1})
	if baked and not _lamps.has_live_areas:
		defines.AREA_LAMPS = false
	if "lightmap" in baked:
		var page := lightmaps.entry(baked.lightmap)
		defines.LIGHTMAP = true
		defines.DIRECTIONS = "direction" in page
		defines.SHADOW_MASK = "shadow_mask" in page and (_lamps.sun_shadow_m > 0 or not _lamps.masked_channels.is_empty())
		uniforms.lightmap = lightmaps.texture(baked.lightmap, "picture")
		uniforms.lightmap_strength = page.get("strength", 1.0)
		uniforms.directions = lightmaps.texture(baked.lightmap, "direction") if defines.DIRECTIONS else null
		uniforms.shadow_masks = lightmaps.texture(baked.lightmap, "shadow_mask") if defines.SHADOW_MASK else null
		uniforms.sun_shadow_m = _lamps.sun_shadow_m
		uniforms.sun_diameter_rad = _lamps.sun_diameter_rad
	elif "first_vertex" in baked:
		_vertex_texture = _vertex_texture if _vertex_texture else ExportFiles.layered(vertex_light)
		defines.VERTEX_LIGHT = true
		uniforms.lightmap = _vertex_texture
	var material_options: Dictionary = _files.sidecar.get("materials", {}).get(ExportFiles.id_of(source), {}) if source else {}
	_made[key] = Materials.lit(source if source else _default, material_options, defines, uniforms)
	return _made[key]
