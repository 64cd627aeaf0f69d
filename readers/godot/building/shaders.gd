## Puts shaders together from their parts. Each holds all its text, so that an imported scene needs no include.
@tool
extends RefCounted

const _BASICS: Array[ShaderInclude] = [
	preload("../shaders/colors.gdshaderinc"),
	preload("../shaders/engine.gdshaderinc"),
	preload("../common/math.gdshaderinc"),
]
const _SURFACE: Array[ShaderInclude] = [
	preload("../common/grids.gdshaderinc"),
	preload("../common/lightmaps.gdshaderinc"),
	preload("../common/lobe_fits.gdshaderinc"),
	preload("../common/probes.gdshaderinc"),
	preload("../common/lamps.gdshaderinc"),
	preload("../shaders/world.gdshaderinc"),
	preload("../shaders/ambient.gdshaderinc"),
	preload("../common/ambient.gdshaderinc"),
	preload("../shaders/surface.gdshaderinc"),
]
const _SKY: Array[ShaderInclude] = [preload("../shaders/world.gdshaderinc"), preload("../shaders/sky.gdshaderinc")]

# Weak references, by code. Compiling is slow, so materials share them.
static var _made := {}


static func surface(modes: Array[String], defines: Dictionary) -> Shader:
	return _joined("shader_type spatial;\nrender_mode %s;\n" % ", ".join(modes), defines, _SURFACE)


static func sky(defines: Dictionary) -> Shader:
	return _joined("shader_type sky;\n", defines, _SKY)


## Each copy of a scene gets its own, since each has its own place and state.
static func material(shader: Shader, uniforms: Dictionary) -> ShaderMaterial:
	var result := ShaderMaterial.new()
	result.shader = shader
	result.resource_local_to_scene = true
	for name in uniforms:
		result.set_shader_parameter(name, uniforms[name])
	return result


## A shader that was saved in one scene must not become another's dependency.
static func forget() -> void:
	_made.clear()


## A define that is false is left out.
static func _joined(header: String, defines: Dictionary, parts: Array[ShaderInclude]) -> Shader:
	var code := header
	for name in defines:
		if defines[name] is not bool or defines[name]:
			code += "#define %s %s\n" % [name, 1 if defines[name] is bool else defines[name]]
	for part in _BASICS + parts:
		code += part.code
	var shader: Shader = _made[code].get_ref() if code in _made else null
	if not shader:
		shader = Shader.new()
		shader.code = code
		_made[code] = weakref(shader)
	return shader
