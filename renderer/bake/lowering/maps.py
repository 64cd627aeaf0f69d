"""Draws a material's maps, and tells which of their channels are constant."""

from collections.abc import Callable
from typing import Any

import moderngl
import numpy as np
from msgspec import Struct

from ...gpu.device import Device
from ...gpu.materials import Materials
from ...gpu.slicing import Work
from ...gpu.vertices import layout_of, vertex_attributes
from ...scene.materials import Image, Material, linear_to_srgb
from .dependencies import MapName
from .domains import MARGIN_PX, Flattened

_ASSUMED_TEXELS_PER_S, _ASSUMED_TRACED_TEXELS_PER_S = 5e6, 3e5
_ONE = 65535
# Less than this between a channel's extremes cannot be seen. A dielectric's reflectance is itself only a few per cent.
_UNSEEN, _UNSEEN_REFLECTANCE = 1.5 / 255, 0.002
_MAX_SMOOTH_BEND = 2.5 / 255
_EMISSION_LEVELS = 2**14
# Filtering takes a fifth of the variance from texels whose neighbours are this little like them.
_MAX_GRAINY_CORRELATION, _MIN_GRAINY_DEVIATION = 0.7, 0.08


class Map(Struct, eq=False):
    """Four channels, as shaders/bake/lowering.frag writes them."""

    mean: tuple[float, ...]
    varies: tuple[bool, ...]
    # What the image's emission or reflectance is multiplied by.
    scale: float = 1.0
    image: Image | None = None
    # Whether it is so smooth that more texels would add nothing.
    smooth: bool = True
    # Whether its roughness is a pattern that is finer than the texels.
    grainy: bool = False


Maps = dict[MapName, Map]


def shader_inputs(
    materials: Materials, material: Material, flat: Flattened, names: tuple[MapName, ...]
) -> tuple[tuple[str, ...], dict[str, Any]]:
    defines, inputs = materials.shader_inputs(material, layout_of(flat.primitive))
    return (*defines, f"MAP_COUNT {len(names)}", *(f"{name.upper()}_MAP {i}" for i, name in enumerate(names))), inputs


def draw_maps(
    device: Device,
    shader: tuple[tuple[str, ...], dict[str, Any]],
    flat: Flattened,
    rows: np.ndarray,
    names: tuple[MapName, ...],
    view_cosine: float,
    checkpoint: Callable[[], None],
) -> Maps:
    """`rows` are a_row0 to a_row5 of shaders/lib/vertex.glsl."""
    gl, (width, height), (defines, inputs) = device.gl, flat.size_px, shader
    program = device.program("bake/lowering.vert", "bake/lowering.frag", defines)
    arrays = vertex_attributes(flat.primitive) | {"flat": np.hstack([flat.places, flat.tangent_uvs])}
    streams = [(name, values, f"{values.shape[1]}f") for name, values in arrays.items()]
    streams += [(f"row{i}", row, "4f/i") for i, row in enumerate(rows)]
    content = [
        (gl.buffer(np.ascontiguousarray(v, "f4")), form, f"a_{n}") for n, v, form in streams if f"a_{n}" in program
    ]
    triangles = gl.vertex_array(program.gl_program, content, gl.buffer(np.ascontiguousarray(flat.primitive.indices)))
    textures = [device.texture(flat.size_px, "f4" if name == "emission" else "nu2") for name in names]
    target = gl.framebuffer(textures, depths := device.depth_texture(flat.size_px))
    target.use()
    target.clear()
    device.state(depth_test=True)
    program.set(
        **inputs, eye=tuple(rows[:3, 3]), opacity=1.0, half_size=(0, 0, 0), mip_bias=0.0, view_cosine=view_cosine
    )
    # Graphs differ too much for one's speed to say anything of another's.
    speed = _ASSUMED_TRACED_TEXELS_PER_S if "triangles" in program else _ASSUMED_TEXELS_PER_S
    for target.scissor in device.slicer.strips(Work(program, speed), (0, 0, width, height)):
        triangles.render(moderngl.TRIANGLES)
        # moderngl would go on clipping when the next target is cleared.
        target.scissor = None  # type: ignore[assignment]
        checkpoint()
    margins = _Margins(np.frombuffer(depths.read(), "f4").reshape(height, width) < 1)
    return {name: _read(name, texture, margins) for name, texture in zip(names, textures, strict=True)}


class _Margins:
    """Which texels lie on the mesh, and which each texel just off it copies, so that filtering finds no rim."""

    def __init__(self, covered: np.ndarray) -> None:
        self.covered, self.steps = covered, []
        filled, width = covered.ravel().copy(), covered.shape[1]
        for offset in () if covered.all() else (1, -1, width, -width) * MARGIN_PX:
            reached = np.flatnonzero(np.roll(filled, offset) > filled)
            self.steps.append((reached, (reached - offset) % len(filled)))
            filled[reached] = True
        self.bare = np.flatnonzero(~filled)
        some = np.flatnonzero(covered)
        self.samples = some[:: 1 + len(some) // 10007] if len(some) else np.zeros(1, int)

    def fill(self, pixels: np.ndarray) -> np.ndarray:
        """Returns the mean, which is also what the rest gets, for the sake of the mip levels."""
        rows = pixels.reshape(-1, 4)
        mean = rows[self.samples].mean(axis=0, dtype=float)
        texels = rows.view(f"V{4 * pixels.itemsize}").ravel()
        for reached, sources in self.steps:
            texels[reached] = texels[sources]
        texels[self.bare] = mean.astype(pixels.dtype).view(texels.dtype)[0]
        return mean


def _read(name: MapName, texture: moderngl.Texture, margins: _Margins) -> Map:
    pixels = np.empty((*texture.size[::-1], 4), np.float32 if name == "emission" else np.uint16)
    texture.read_into(pixels)
    one = 1 if name == "emission" else _ONE
    mean = margins.fill(pixels) / one
    # Along the rows first, which numpy does far more quickly.
    least, most = pixels.min(axis=0).min(axis=0) / one, pixels.max(axis=0).max(axis=0) / one
    scale = float(most[:3].max() if name == "emission" else most[3] if name == "specular" else 1)
    unseen = np.full(4, _UNSEEN * (scale if name == "emission" else 1))
    unseen[3] = _UNSEEN_REFLECTANCE if name == "specular" else _UNSEEN
    result = Map(tuple(mean.tolist()), tuple((most - least > unseen).tolist()), scale)
    if any(result.varies):
        result.image = Image(_bytes(name, pixels, scale))
        result.smooth = _is_smooth(result.image.pixels, margins.covered)
        result.grainy = name == "finish" and _is_grainy(result.image.pixels[..., 1], margins.covered)
    return result


def _bytes(name: MapName, pixels: np.ndarray, scale: float) -> np.ndarray:
    if name == "emission":
        levels = (linear_to_srgb(np.linspace(0, 1, _EMISSION_LEVELS)) * 255 + 0.5).astype(np.uint8)
        result = levels[
            (pixels * np.float32((_EMISSION_LEVELS - 1) / scale) + 0.5).clip(0, _EMISSION_LEVELS - 1).astype(np.uint16)
        ]
    else:
        result = (pixels >> 8).astype(np.uint8)
    if name == "specular":
        result[..., 3] = pixels[..., 3] * np.float32(255 / _ONE / (scale or 1)) + 0.5
    elif name != "base":
        result[..., 3] = 255
    return result


def _is_grainy(values: np.ndarray, covered: np.ndarray) -> bool:
    step = 1 + len(values) // 128
    values, inside = values[::step] / 255, covered[::step, 1:] & covered[::step, :-1]
    left, right = values[:, :-1][inside], values[:, 1:][inside]
    if not len(left) or left.std() < _MIN_GRAINY_DEVIATION:
        return False
    return bool(np.mean((left - right) ** 2) > 2 * (1 - _MAX_GRAINY_CORRELATION) * left.var())


def _is_smooth(pixels: np.ndarray, covered: np.ndarray) -> bool:
    """Whether nearly every texel lies between its two neighbours, along some rows and some columns."""
    bends = [np.zeros(1)]
    for values, inside in ((pixels, covered), (pixels.swapaxes(0, 1), covered.T)):
        values, inside = values[:: 1 + len(values) // 128].astype(np.int16), inside[:: 1 + len(values) // 128]
        bends.append(np.abs(np.diff(values, 2, axis=1)).max(axis=-1)[inside[:, 2:] & inside[:, 1:-1] & inside[:, :-2]])
    return bool(np.quantile(np.concatenate(bends), 0.999) / 2 <= 255 * _MAX_SMOOTH_BEND)
