"""The surface that each pixel shows.

    g_depth     float      metres along the view axis, or NOTHING
    g_base      16-bit x4  base colour, metallic
    g_normals   16-bit x4  the shading normal and the face's, each octahedral
    g_finish    16-bit x4  roughness, occlusion, coverage, class of receiver
    g_specular  16-bit x4  specular tint and reflectance; only if a material has its own
    g_emission  float x4   only if a material glows
    g_world     half x2    what the world's light and its reflection are scaled by; only if a material scales them
    g_baked     float x4   a lightmap's or a vertex's light, and which lamps it holds; only if a surface has one

That is the eight targets that GL 4.1 promises.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np

from ..gpu.device import Device
from ..gpu.drawing import Drawing
from ..gpu.materials import glows, has_own_specular
from ..scene.materials import Material
from .view import View

NOTHING = 1e30
_LEAST_OCCLUDER_RADIUS_PX = 100
_ALWAYS = {"depth": ("f4", 1), "base": ("nu2", 4), "normals": ("nu2", 4), "finish": ("nu2", 4)}
_OPTIONAL = {"specular": ("nu2", 4), "emission": ("f4", 4), "world": ("f2", 2), "baked": ("f4", 4)}


def optional_targets(materials: Iterable[Material]) -> tuple[str, ...]:
    used = [
        (has_own_specular(m) or m.unlit, glows(m), (m.world_factor, m.world_specular_factor) != (1, 1))
        for m in materials
    ]
    return tuple(name for i, name in enumerate(("specular", "emission", "world")) if any(flags[i] for flags in used))


class GBuffer:
    def __init__(self, device: Device, size_px: tuple[int, int], optional: tuple[str, ...]) -> None:
        self._device = device
        formats = _ALWAYS | {name: _OPTIONAL[name] for name in optional}
        self.textures = {f"g_{name}": device.texture(size_px, *layout) for name, layout in formats.items()}
        self.defines = tuple(f"{name.upper()}_TARGET {len(_ALWAYS) + i}" for i, name in enumerate(optional))
        depth_buffer = device.gl.depth_renderbuffer(size_px)
        self._target = device.gl.framebuffer(list(self.textures.values()), depth_buffer)
        self._depth_buffer = device.gl.framebuffer(depth_attachment=depth_buffer)
        # The other targets are read only where there is a depth, so they need no clearing.
        self._depths = device.gl.framebuffer([self.textures["g_depth"]], depth_buffer)

    def draw_opaque(
        self, drawing: Drawing, items: np.ndarray, view: View, shown: tuple[str, ...], inputs: dict[str, Any]
    ) -> None:
        self._clear()
        # Large, simple things go into the depth buffer first, so that little is shaded only to be covered.
        centres, half_sizes = drawing.items.boxes[items].transpose(1, 0, 2)
        depths_m = view.depths_m(centres)
        large = half_sizes.max(axis=1) > _LEAST_OCCLUDER_RADIUS_PX * view.footprints_m(depths_m)
        self._depth_buffer.use()
        drawing.draw_depths(items[large & drawing.items.simple[items]], view.eye, as_seen=True)
        self._target.use()
        nearest_first = items[np.lexsort((depths_m, drawing.items.batch[items]))]
        drawing.draw_surfaces(nearest_first, view.eye, self.defines + shown, inputs | view.inputs)

    def draw_layer(
        self, drawing: Drawing, items: np.ndarray, view: View, shown: tuple[str, ...], inputs: dict[str, Any]
    ) -> None:
        self._clear()
        self._target.use()
        drawing.draw_surfaces(items, view.eye, (*self.defines, *shown, "LAYER"), inputs | view.inputs)

    def _clear(self) -> None:
        self._depths.clear(NOTHING)
        self._device.state(depth_test=True)
