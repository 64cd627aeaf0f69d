"""Blender's view transform, with its look, gamma and curves, as a lookup table.

Blender applies it to a lattice of colours as it saves them. That happens in temporary data, so the user's file gains
nothing.
"""

import contextlib
import functools
import tempfile
from pathlib import Path
from typing import Any, NamedTuple

import bpy
import numpy as np

from ...renderer.formats.display import TABLE_SIZE, ViewTable, table_colors
from ..capture.color_space import wide_working_space, working_from_rec709


class _Curves(NamedTuple):
    # Of the mapping: those in `_CURVE_OPTIONS`. Then for each curve, its points' places and handles.
    options: tuple
    points: tuple


_CURVE_OPTIONS = (
    *("black_level", "white_level", "tone", "extend"),
    *("use_clip", "clip_min_x", "clip_min_y", "clip_max_x", "clip_max_y"),
)


def view_table(scene: bpy.types.Scene) -> ViewTable:
    view: Any = scene.view_settings
    curves = _read_curves(view.curve_mapping) if view.use_curve_mapping else None
    colors = _table(view.view_transform, view.look, view.gamma, curves, wide_working_space())
    return ViewTable(colors.reshape(*[TABLE_SIZE] * 3, 3), blender_view=(view.view_transform, view.look))


def _read_curves(mapping: Any) -> _Curves:
    options = (getattr(mapping, name) for name in _CURVE_OPTIONS)
    return _Curves(
        tuple(value if isinstance(value, str | float | bool) else tuple(value) for value in options),
        tuple(tuple((*point.location, point.handle_type) for point in curve.points) for curve in mapping.curves),
    )


def _put_curves(mapping: Any, curves: _Curves) -> None:
    for name, value in zip(_CURVE_OPTIONS, curves.options, strict=True):
        setattr(mapping, name, value)
    for curve, points in zip(mapping.curves, curves.points, strict=True):
        while len(curve.points) < len(points):
            curve.points.new(0.5, 0.5)
        for point, (x, y, handle) in zip(curve.points, points, strict=True):
            point.location, point.handle_type = (x, y), handle
    mapping.update()


@functools.lru_cache(4)
def _table(transform: str, look: str, gamma: float, curves: _Curves | None, _working_space: str | None) -> np.ndarray:
    pixels = np.ones((TABLE_SIZE**3, 4), np.float32)
    pixels[:, :3] = table_colors() @ working_from_rec709()
    data: Any
    with bpy.data.temp_data() as data, tempfile.TemporaryDirectory() as folder:
        scene, path = data.scenes.new("View"), str(Path(folder, "table.png"))
        view, output = scene.view_settings, scene.render.image_settings
        # A view that only a wide-gamut or HDR display has gives way to the default one of sRGB.
        with contextlib.suppress(TypeError):
            view.view_transform, view.look = transform, look
        view.gamma, view.use_curve_mapping, scene.render.dither_intensity = gamma, bool(curves), 0
        if curves:
            _put_curves(view.curve_mapping, curves)
        output.file_format, output.color_mode, output.color_depth, output.compression = "PNG", "RGB", "16", 0
        lattice = data.images.new("Lattice", TABLE_SIZE**2, TABLE_SIZE, float_buffer=True)
        lattice.pixels.foreach_set(pixels.ravel())
        lattice.save_render(path, scene=scene)
        shown = data.images.load(path)
        shown.colorspace_settings.is_data = True
        shown.pixels.foreach_get(pixels.ravel())
    return pixels[:, :3]
