# Prints what test_godot.py asks about the imported exports, and about a game's scene that holds one.
extends SceneTree

const Manual := preload("res://manual.gd")
const FormerManual := preload("res://former_manual.gd")


func _initialize() -> void:
	await process_frame
	var facts := {}
	for name in ["godot.glb", "yard.glb", "scene.glb"]:
		facts[name] = _describe(load("res://levels".path_join(name)).instantiate())
	var game := Manual.new()
	var level: Node = load("res://levels/two states.glb").instantiate()
	level.name = "Level"
	var lighting: Node = level.get_node("Footcandle")
	var robot := MeshInstance3D.new()
	robot.name = "Robot"
	robot.mesh = BoxMesh.new()
	var own_camera := Camera3D.new()
	var own_environment := WorldEnvironment.new()
	own_environment.environment = Environment.new()
	for node in [level, robot, own_camera, own_environment]:
		game.add_child(node)
	root.add_child(game)
	await process_frame
	await process_frame
	facts.keeps_camera = root.get_camera_3d() == own_camera
	facts.keeps_environment = root.world_3d.environment == own_environment.environment
	own_environment.free()
	await process_frame
	facts.takes_over = root.world_3d.environment == lighting.environment
	facts.state = lighting.state
	facts.names = [lighting.get_state_names(), lighting.get_group_names()]
	var other: Node = load("res://levels/two states.glb").instantiate()
	root.add_child(other)
	facts.copies_are_apart = other.get_node("Footcandle").environment.tonemap_exposure != lighting.environment.tonemap_exposure
	facts.former_robot = _run_former_manual()
	print("FACTS ", JSON.stringify(facts))
	lighting.set_state("Noon")
	game.free()
	other.free()
	quit()


## Returns the class of the material that its robot ends up with.
func _run_former_manual() -> String:
	var game := FormerManual.new()
	var robot := MeshInstance3D.new()
	robot.name = "Robot"
	robot.mesh = BoxMesh.new()
	robot.mesh.material = StandardMaterial3D.new()
	game.add_child(robot)
	root.add_child(game)
	var kind := robot.get_active_material(0).get_class()
	game.free()
	return kind


func _describe(scene: Node) -> Dictionary:
	var types := {}
	for node in scene.find_children("*", "", true, false):
		types[node.get_class()] = true
	var materials := {}
	for mesh: MeshInstance3D in scene.find_children("*", "MeshInstance3D", true, false):
		materials[mesh.name] = mesh.get_active_material(0).get_class()
	var description := {"types": types.keys(), "materials": materials, "ev100": scene.get_node("Footcandle").sidecar.settings.ev100}
	scene.free()
	return description
