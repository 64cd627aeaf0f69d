## Reflection probes: the baked pictures that the add-on's shader reads, and Godot's own probes for all other materials.
## Their records are those of common/ambient.gdshaderinc.
@tool
extends RefCounted

const ExportFiles := preload("export_files.gd")
const Panoramas := preload("panoramas.gd")

# Keeps the walls of a room that a box fits exactly.
const _MARGIN_M := 0.02
# OpenGL ES promises a material 16 kB of uniforms.
const _MAX_UNIFORM_RECORDS := 512

## In the order in which they claim a point.
var ids: Array = []
var records := PackedVector4Array()
var defines := {"PROBE_COUNT": 0, "PROBES_ARE_AUTOMATIC": 1}
var uniforms := {}

var _files: ExportFiles
var _entries: Dictionary


func _init(files: ExportFiles) -> void:
	_files = files
	_entries = files.sidecar.get("probes", {})
	ids = _entries.keys().filter(func(id: String): return "picture" in _entries[id] and _entries[id].shape != "plane")
	ids.sort_custom(func(a: String, b: String): return _rank(a) + [a] < _rank(b) + [b])
	if ids.is_empty():
		return
	var width := Panoramas.shared_width(ids.map(func(id: String): return files.image(_entries[id].picture)))
	var pictures: Array[Image] = []
	for number in ids.size():
		_add_records(_entries[ids[number]], number + 1 == ids.size() or _rank(ids[number]) != _rank(ids[number + 1]))
		for term in files.terms:
			pictures.append(_blurred(term.get("probes", {}).get(ids[number], {}), width))
	defines = {
		"PROBE_COUNT": ids.size(),
		"PROBES_ARE_AUTOMATIC": int(ids.all(func(id: String): return _entries[id].get("automatic", false))),
		"PROBE_RECORDS": records.size() if records.size() <= _MAX_UNIFORM_RECORDS else false,
	}
	uniforms = {"probe_pictures": ExportFiles.layered(pictures), "probe_records": records if defines.PROBE_RECORDS else null}


## Godot cannot give its probes a picture, so each draws the lit level once. `reach_m` is how far they see.
func nodes(reflection_mask: int, reach_m: float) -> Array[Node]:
	var result: Array[Node] = []
	for id in ids:
		var entry: Dictionary = _entries[id]
		var probe := ReflectionProbe.new()
		probe.name = entry.name
		probe.box_projection = "parallax" in entry and entry.parallax[0] == "box"
		var box := ExportFiles.transform(entry.parallax[1] if probe.box_projection else entry.matrix)
		probe.transform = Transform3D(Basis(box.basis.get_rotation_quaternion()), box.origin)
		probe.size = 2 * (box.basis.get_scale().abs() + _MARGIN_M * Vector3.ONE)
		probe.origin_offset = probe.transform.affine_inverse() * ExportFiles.vector(entry.position)
		probe.blend_distance = 0.0 if probe.box_projection else entry.get("falloff", 0.2) * probe.size[probe.size.min_axis_index()] / 2
		probe.intensity = entry.get("options", {}).get("strength", 1.0)
		probe.ambient_mode = ReflectionProbe.AMBIENT_DISABLED
		probe.enable_shadows = true
		probe.max_distance = reach_m
		probe.reflection_mask = reflection_mask
		result.append(probe)
	return result


func _rank(id: String) -> Array:
	return [int(_entries[id].get("automatic", false)), -int(_entries[id].get("options", {}).get("priority", 0))]


func _add_records(entry: Dictionary, ends_rank: bool) -> void:
	var parallax: Array = entry.get("parallax", ["", entry.matrix])
	var position := ExportFiles.vector(entry.position)
	records.append(Vector4(float(entry.shape == "box"), entry.get("falloff", 0.2), entry.get("reach_out_m", 0.0), float(ends_rank)))
	records += ExportFiles.rows(ExportFiles.transform(entry.matrix).affine_inverse())
	records.append(Vector4(position.x, position.y, position.z, entry.get("options", {}).get("strength", 1.0)))
	records.append(Vector4(["", "box", "sphere"].find(parallax[0]), float("ambient" in entry), 0, 0))
	records += ExportFiles.rows(ExportFiles.transform(parallax[1]).affine_inverse())


func _blurred(entry: Dictionary, width: int) -> Image:
	if "picture" not in entry:
		return Image.create_empty(width, width >> 1, true, Image.FORMAT_RGBAH)
	var ambient := _files.image(entry.ambient) if "ambient" in entry else null
	if "surfaces" in entry:
		return Panoramas.blurred(_files.image(entry.surfaces[0]), width, _files.image(entry.surfaces[1]), ambient)
	return Panoramas.blurred(_files.image(entry.picture), width, null, ambient)
