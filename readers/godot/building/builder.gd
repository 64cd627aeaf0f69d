## Lights the scene that Godot has made of an export's glTF, in the editor's import and at run time alike.
@tool
extends RefCounted

const Decals := preload("decals.gd")
const ExportFiles := preload("export_files.gd")
const Fog := preload("../runtime/fog.gd")
const GltfExtension := preload("gltf_extension.gd")
const Lamps := preload("lamps.gd")
const Layers := preload("layers.gd")
const Lighting := preload("../runtime/lighting.gd")
const Probes := preload("probes.gd")
const Records := preload("records.gd")
const Surfaces := preload("surfaces.gd")
const View := preload("view.gd")

const NODE_NAME := "Footcandle"


## Null unless `gltf_extension.gd` prepared the scene, and it is not built yet.
static func files_of(root: Node) -> ExportFiles:
	var carrier := root.get_node_or_null(GltfExtension.CARRIER)
	return carrier.get_meta(GltfExtension.FILES_KEY) if carrier else null


static func build(root: Node, choice := Surfaces.Choice.AUTOMATIC) -> Lighting:
	var files := files_of(root)
	var vertex_light: Array[Image] = root.get_node(GltfExtension.CARRIER).get_meta("vertex_light")
	root.get_node(GltfExtension.CARRIER).free()
	var lighting := Lighting.new()
	lighting.name = NODE_NAME
	root.add_child(lighting, true)
	# The sidecar has +Y up, whatever the glTF has.
	if files.sidecar.get("up_axis") == "z":
		root.rotate_x(-PI / 2)
	lighting.transform = ExportFiles.pose(root).affine_inverse()
	var meshes := root.find_children("*", "MeshInstance3D", true, false)
	var bounds := _bounds(meshes)

	var lamps := Lamps.new(files, root, bounds)
	var probes := Probes.new(files)
	var defines := {
		"TERMS": files.terms.size(),
		"WORLD_VECTORS": 4 * files.states.size(),
		"WORLD_PICTURE": View.has_world_picture(files),
		"AREA_LAMPS": 4 * lamps.area_count if lamps.area_count else false,
		"FADING_SUN_CODE": float(Lamps.FADING_SUN_CODE),
		"FIRST_AREA_CODE": float(Lamps.FIRST_AREA_CODE),
	}.merged(probes.defines)
	var uniforms := Records.uniforms(files, probes.records).merged(probes.uniforms).merged(View.add_worlds(files))
	var surfaces := Surfaces.new(files, lamps, probes, defines, uniforms)
	surfaces.choice = choice
	surfaces.vertex_light = vertex_light
	for mesh in meshes:
		surfaces.light(mesh)
	lamps.apply(surfaces.layers, lighting)
	if surfaces.layers.has_run_out:
		push_warning("%s: Godot has too few render layers for all its light linking, so some is left out." % files.folder)

	var holder := WorldEnvironment.new()
	holder.name = "WorldEnvironment"
	holder.environment = View.environment(files, defines, uniforms)
	lighting.add_child(holder)
	surfaces.lightmaps.add_nodes(lighting, lamps.sun_shadow_m > 0 and lamps.sun_shadow_m < bounds.size.length())
	var reflecting := Layers.ALL & ~surfaces.layers.with_any([Layers.OWN_REFLECTIONS])
	for node in probes.nodes(reflecting, bounds.size.length()) + Decals.nodes(files, surfaces.layers) + Fog.nodes(files):
		lighting.add_child(node, true)
	var camera := View.fit_cameras(files, root)

	lighting.sidecar = files.sidecar
	lighting.environment = holder.environment
	lighting._states = files.states
	lighting._lamps = lamps.entries
	lighting._defines = defines
	lighting._uniforms = uniforms
	lighting._bounds = bounds
	lighting._camera_path = lighting.get_path_to(camera) if camera else NodePath()
	lighting._headroom = View.headroom(files)
	lighting._has_fog = Fog.is_used(files)
	lighting.state = files.active_state
	lighting.refresh()
	for node in root.find_children("*", "", true, false):
		node.owner = node.owner if node.owner else root
	return lighting


static func _bounds(meshes: Array[Node]) -> AABB:
	var boxes := meshes.map(func(mesh: MeshInstance3D): return ExportFiles.pose(mesh) * mesh.get_aabb())
	return boxes.reduce(func(all: AABB, box: AABB): return all.merge(box)).grow(0.1) if boxes else AABB(-Vector3.ONE, 2 * Vector3.ONE)
