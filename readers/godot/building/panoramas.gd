## Blurs the world's and the probes' pictures for rough surfaces, as shaders/world.gdshaderinc reads them.
@tool
extends RefCounted

const _NARROWEST_PX := 256
const _WIDEST_PX := 512
# A mip level is blurred for the GGX lobe whose alpha is this over its width. The one 8 texels wide has a cosine lobe.
const _ALPHA_TIMES_PX := 3.73
const _MATT_PX := 8
# Up to this width, a level is the exact sum over a picture that is this wide.
const _SOURCE_PX := 32
# The norms of the spherical harmonics of `_harmonic_terms`, times those of the cosine lobe (Ramamoorthi and Hanrahan 2001).
const _HARMONIC_FACTORS := [1.0 / 4, 1.0 / 2, 1.0 / 2, 1.0 / 2, 15.0 / 16, 15.0 / 16, 15.0 / 16, 5.0 / 64, 15.0 / 64]

# By the width of a level, what `_lobe_weights` gave.
static var _weights := {}


static func shared_width(pictures: Array) -> int:
	var widest: int = pictures.reduce(func(most: int, picture: Image): return maxi(most, picture.get_width()), 0)
	return clampi(nearest_po2(widest), _NARROWEST_PX, _WIDEST_PX)


## A float copy, twice as wide as it is tall.
static func resized(picture: Image, width: int) -> Image:
	var copy: Image = picture.duplicate()
	copy.convert(Image.FORMAT_RGBAF)
	# A bilinear halving is a mean, and a greater step would skip texels.
	while copy.get_width() > 2 * width:
		copy.resize(copy.get_width() >> 1, maxi(copy.get_height() >> 1, 1))
	copy.resize(width, maxi(width >> 1, 1))
	return copy


## `openings` goes into the alpha, and `ambient` stands for the picture in the mean under a cosine.
static func blurred(picture: Image, width: int, openings: Image = null, ambient: Image = null) -> Image:
	var level := resized(picture, width)
	var texels := level.get_data().to_float32_array()
	var shares := resized(openings, width).get_data().to_float32_array() if openings else PackedFloat32Array()
	for first in range(0, texels.size(), 4):
		texels[first + 3] = minf(shares[first], 1.0) if shares else 0.0
	level.set_data(width, width >> 1, false, Image.FORMAT_RGBAF, texels.to_byte_array())
	var means := {width: level}
	for side in _halvings(width, 1):
		means[side] = resized(means[2 * side], side)
	var levels := means.duplicate()
	for side in _halvings(2 * _SOURCE_PX, _MATT_PX):
		levels[side] = _convolved(resized(ambient, _SOURCE_PX) if ambient and side == _MATT_PX else means[_SOURCE_PX], side)
	var finer := _halvings(width, 2 * _SOURCE_PX)
	finer.reverse()
	for side in finer:
		# A lobe's core is two plain blurs, and its long tail is a quarter of the lobe that is twice as wide.
		levels[side] = _sum([[_evened(means[side]), 0.35], [_evened(means[side >> 1]), 0.4], [levels[side >> 1], 0.25]], side)
	var bytes := PackedByteArray()
	for side in levels:
		bytes += levels[side].get_data()
	var result := Image.create_from_data(width, width >> 1, true, Image.FORMAT_RGBAF, bytes)
	result.convert(Image.FORMAT_RGBAH)
	return result


## What `harmonic_light` takes. `turn` takes a direction of the picture to the scene.
static func harmonics(picture: Image, turn: Basis) -> PackedVector3Array:
	var small := resized(picture, 64)
	var sums := PackedVector3Array()
	sums.resize(9)
	for y in 32:
		for x in 64:
			var terms := _harmonic_terms(turn * _direction(x, y, 64))
			var texel := small.get_pixel(x, y) * (_solid_angle(y, 64) / PI)
			for i in 9:
				sums[i] += Vector3(texel.r, texel.g, texel.b) * (terms[i] * _HARMONIC_FACTORS[i])
	return sums


## Irradiance over pi.
static func harmonic_light(sums: PackedVector3Array, normal: Vector3) -> Vector3:
	var terms := _harmonic_terms(normal)
	var total := Vector3.ZERO
	for i in 9:
		total += sums[i] * terms[i]
	return total.maxf(0)


static func _harmonic_terms(n: Vector3) -> PackedFloat32Array:
	return [1, n.x, n.y, n.z, n.x * n.y, n.y * n.z, n.x * n.z, 3 * n.z * n.z - 1, n.x * n.x - n.y * n.y]


static func _direction(x: int, y: int, width: int) -> Vector3:
	var polar := TAU * (y + 0.5) / width
	var around := TAU * ((x + 0.5) / width - 0.5)
	return Vector3(sin(polar) * cos(around), cos(polar), sin(polar) * sin(around))


static func _solid_angle(y: int, width: int) -> float:
	return (cos(TAU * y / width) - cos(TAU * (y + 1) / width)) * TAU / width


## Texels narrow towards the poles, where a row must be blurred further for the blur to stay round.
static func _evened(level: Image) -> Image:
	var result: Image = level.duplicate()
	var width := level.get_width()
	for y in level.get_height():
		var row := level.get_region(Rect2i(0, y, width, 1))
		while row.get_width() > maxf(1.5 * width * sin(TAU * (y + 0.5) / width), 4):
			row.resize(row.get_width() >> 1, 1)
		row.resize(width, 1)
		result.blit_rect(row, Rect2i(0, 0, width, 1), Vector2i(0, y))
	return result


## From half of `width` down to `least`.
static func _halvings(width: int, least: int) -> Array:
	return [width >> 1] + _halvings(width >> 1, least) if width > least else []


## `parts` are pairs of a picture and its weight.
static func _sum(parts: Array, width: int) -> Image:
	var total := PackedColorArray()
	total.resize(width * (width >> 1))
	total.fill(Color(0, 0, 0, 0))
	for part in parts:
		var texels := resized(part[0], width).get_data().to_color_array()
		var weight: float = part[1]
		for number in texels.size():
			total[number] += texels[number] * weight
	return Image.create_from_data(width, width >> 1, false, Image.FORMAT_RGBAF, total.to_byte_array())


## For the first texel of each row of a level, the weights of the source's texels. The row's others have the same, turned.
static func _lobe_weights(width: int) -> Array[PackedFloat32Array]:
	var rows: Array[PackedFloat32Array] = []
	var alpha2 := 1.0 if width == _MATT_PX else (_ALPHA_TIMES_PX / width) ** 2
	for y in width >> 1:
		var row := PackedFloat32Array()
		for number in _SOURCE_PX * (_SOURCE_PX >> 1):
			var source_y := floori(float(number) / _SOURCE_PX)
			var cosine := _direction(0, y, width).dot(_direction(number % _SOURCE_PX, source_y, _SOURCE_PX))
			row.append(_solid_angle(source_y, _SOURCE_PX) * maxf(cosine, 0) / (1 + (alpha2 - 1) * (1 + cosine) / 2) ** 2)
		rows.append(row)
	return rows


static func _convolved(source: Image, width: int) -> Image:
	if width not in _weights:
		_weights[width] = _lobe_weights(width)
	var texels := source.get_data().to_color_array()
	var result := Image.create_empty(width, width >> 1, false, Image.FORMAT_RGBAF)
	for y in width >> 1:
		var weights: PackedFloat32Array = _weights[width][y]
		var total: float = Array(weights).reduce(func(sum: float, weight: float): return sum + weight)
		for x in width:
			var turn := floori(float(x * _SOURCE_PX) / width)
			var sum := Color(0, 0, 0, 0)
			for number in weights.size():
				sum += texels[(number & -_SOURCE_PX) + ((number + turn) & (_SOURCE_PX - 1))] * weights[number]
			result.set_pixel(x, y, sum / total)
	return result
