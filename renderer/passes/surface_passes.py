"""Depth, normal, albedo and object id at the middle of each pixel. A blend of two depths or ids would be neither."""

import collections
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..gpu.drawing import _Pass
from ..raytrace.lists import read_texels
from ..scene.cameras import Camera
from ..scene.passes import NO_DEPTH_M, PassName, object_id
from ..scene.settings import Region, Settings
from .frame import Renderer
from .sample_passes import MAX_LAYERS
from .view import View

# Textures too are read at the middle of each pixel.
_FINEST_MIP_LEVEL = -16.0
_MIN_LEFT = 0.004


def _by_object(renderer: Renderer, items: np.ndarray) -> dict[int, np.ndarray]:
    """The mesh shader knows no ids, so each object is a draw of its own."""
    ids = [
        (object_id((item.lineage and item.lineage[0]) or key), len(item.matrices))
        for key, item in sorted(renderer.scene.instances.items())
    ]
    by_place = np.repeat(*np.array(ids, int).reshape(-1, 2).T)
    found = collections.defaultdict(list)
    for item, number in zip(items.tolist(), by_place[renderer._drawing.items._place[items]].tolist(), strict=True):
        found[number].append(item)
    return {number: np.array(own) for number, own in found.items()}


def _drawn(
    renderer: Renderer, view: View, size_px: tuple[int, int], groups: dict[int, np.ndarray], last_layer: Any = None
) -> tuple[np.ndarray, np.ndarray]:
    """The two outputs of shaders/passes/surface_passes.frag, bottom row first. `groups` are items by object id."""
    device, drawing = renderer.device, renderer._drawing
    textures = [device.texture(size_px, "f4") for _ in range(2)]
    target = device.gl.framebuffer(textures, device.gl.depth_renderbuffer(size_px))
    target.clear()
    target.use()
    device.state(depth_test=True)
    for number, items in groups.items():
        inputs = view.inputs | {"object_id": float(number), "mip_bias": _FINEST_MIP_LEVEL, "last_layer": last_layer}
        how = _Pass("surface_passes", drawing.items.surface_groups, True, ("PEELED",) * bool(last_layer), inputs)
        drawing._draw_solids_and_rest(items, view.eye, how)
    first, second = map(read_texels, textures)
    device.check_memory()
    return first, second


def _blended_albedo(renderer: Renderer, view: View, size_px: tuple[int, int], items: np.ndarray) -> np.ndarray:
    """Each see-through surface over those behind it, as in Cycles' colour passes."""
    albedo, left = np.zeros((*size_px[::-1], 3), np.float32), np.ones((*size_px[::-1], 1), np.float32)
    depths = np.full((*size_px[::-1], 4), -NO_DEPTH_M, np.float32)
    for _ in range(MAX_LAYERS):
        colors, depths = _drawn(renderer, view, size_px, {1: items}, renderer.device.texture_with(depths))
        albedo += left * colors[..., 3:] * colors[..., :3]
        left *= (1 - colors[..., 3:]) * (colors[..., 3:] > 0)
        if left.max() < _MIN_LEFT:
            break
    return albedo


def draw_surface_passes(
    renderer: Renderer, camera: Camera, settings: Settings, region_px: Region, names: Sequence[PassName]
) -> dict[PassName, np.ndarray]:
    """Top row first. Only those that are named need be right."""
    drawing, size_px = renderer._drawing, region_px[2:]
    view = View(camera, settings, region_px, np.zeros(2))
    renderer.shadows.atlas.invalidate(drawing.start_frame(camera.pose[:3, 3], settings))
    drawing.follow_lens(camera, settings)
    seen = drawing.visible(view.eye.clip_from_world, drawing.items.seen)
    first, second = _drawn(renderer, view, size_px, _by_object(renderer, seen) if "object_id" in names else {1: seen})
    blends = "albedo" in names and drawing.items.see_through[seen].any()
    return {
        "depth": np.where(first[..., 3] > 0, second[..., 3], np.float32(NO_DEPTH_M))[::-1],
        "normal": second[::-1, :, :3],
        "albedo": (_blended_albedo(renderer, view, size_px, seen) if blends else first[..., :3])[::-1],
        "object_id": first[::-1, :, 3],
    }
