"""Decals as the rows of shaders/lib/decals.glsl."""

import numpy as np

from ..scene.decals import Decal


def decal_row(decal: Decal) -> list[float]:
    options, axis = decal.options, decal.matrix[:3, 2]
    (width, height), (left, bottom) = options.uv_scale, options.uv_offset
    return [
        *np.linalg.inv(decal.matrix)[:3].ravel(),
        *(*axis / np.linalg.norm(axis), options.opacity),
        *(*options.angle_cosines, max(options.edge_fade, 1e-6), options.normal_strength),
        *(width / 2, -height / 2, left + width / 2, 1 - bottom - height / 2),
        *(*options.tint, options.albedo_mix),
        *(*options.emission, 0),
        *(options.fade_begin_m or 1e30, options.fade_length_m, 0, 0),
    ]
