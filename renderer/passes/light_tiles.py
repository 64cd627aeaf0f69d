"""The picture in small tiles: how deep each is, and which lights reach it."""

import functools
import math
from typing import Any, NamedTuple

import moderngl
import numpy as np

from ..gpu.device import Device, texture_of
from ..gpu.layouts import CELL_PX, FAR, TILE_PX
from ..gpu.light_table import LightBatch, light_mask
from ..scene.settings import Region
from .gbuffer import GBuffer
from .view import View

# With fewer, culling them again for each cell of a tile takes longer than it saves.
_MIN_LIGHTS_FOR_CELLS = 16


class Receivers(NamedTuple):
    """A thin, even sample of the surfaces in the picture, and a box around all of them."""

    positions: np.ndarray
    footprints_m: np.ndarray
    box: np.ndarray


@functools.lru_cache(maxsize=4)
def _centres_px(rows: int, columns: int) -> np.ndarray:
    """With a third row of ones."""
    ys, xs = (np.mgrid[:rows, :columns].reshape(2, -1) + 0.5) * TILE_PX
    return np.array([xs, ys, np.ones(len(xs))])


def receivers_of(depths_m: np.ndarray, view: View, max_count: float = math.inf) -> Receivers:
    """From the least, the greatest and the middle depth of each tile."""
    rows, columns, _ = depths_m.shape
    centres_px = _centres_px(rows, columns)
    least_m, greatest_m, centre_m, _ = depths_m.reshape(-1, 4).T
    filled, hit = np.flatnonzero(least_m <= greatest_m), (centre_m < FAR / 2).reshape(rows, columns)
    box = np.zeros((2, 3))
    if len(filled):
        ends_m = np.array([least_m[filled], greatest_m[filled]])
        ends = view.position_columns(centres_px.take(filled, axis=1), ends_m[:, None])
        low, high = ends.min(axis=2).min(axis=0), ends.max(axis=2).max(axis=0)
        box = np.array([high + low, high - low]) / 2
        box[1] += TILE_PX * view.footprints_m(ends_m[1]).max()
    step = max(math.ceil(math.sqrt(np.count_nonzero(hit) / max_count)), 1)
    kept = np.arange(rows * columns).reshape(rows, columns)[::step, ::step][hit[::step, ::step]]
    positions = view.position_columns(centres_px.take(kept, axis=1) + np.array([[0.5], [0.5], [0]]), centre_m[kept])
    return Receivers(positions.T, view.footprints_m(centre_m[kept]) * view.detail, box)


class Tiles:
    """The host must wait for the GPU to learn any of this, so nothing is read until it is asked for."""

    def __init__(self, device: Device, size_px: tuple[int, int]) -> None:
        self._device, self._size_px = device, size_px
        columns, rows = (math.ceil(side / TILE_PX) for side in size_px)
        self._depths = device.target((columns, rows), "f4")
        self._masks = device.target((columns, rows), "u4")
        self.masks: moderngl.Texture = texture_of(self._masks)

    def measure(self, gbuffer: GBuffer, view: View, area_px: Region | None = None) -> None:
        """`area_px` holds all its surfaces, and starts at a tile's corner."""
        left, bottom, width, height = (math.ceil(px / TILE_PX) for px in area_px or (0, 0, *self._size_px))
        if (width, height) != self._depths.size:
            self._depths.clear(FAR, -FAR, FAR)
        self._device.state()
        self._device.cover_area(self._depths, [(left, bottom, width, height)], "tile_depths", (), gbuffer.textures)
        self._view, self._g_depth = view, gbuffer.textures["g_depth"]
        for name in ("depths_m", "receivers"):
            vars(self).pop(name, None)

    @functools.cached_property
    def depths_m(self) -> np.ndarray:
        return np.frombuffer(texture_of(self._depths).read(), "f4").reshape(*self._depths.size[::-1], 4)

    @functools.cached_property
    def receivers(self) -> Receivers:
        return receivers_of(self.depths_m, self._view)

    @property
    def empty(self) -> bool:
        return not (self.depths_m[..., 0] <= self.depths_m[..., 1]).any()

    @property
    def filled_px(self) -> Region:
        """A rectangle around the tiles that hold a surface, as last measured."""
        filled = self.depths_m[..., 0] <= self.depths_m[..., 1]
        (left, right), (bottom, top) = (np.flatnonzero(filled.any(axis=axis))[[0, -1]].tolist() for axis in (0, 1))
        width, height = min((right + 1) * TILE_PX, self._size_px[0]), min((top + 1) * TILE_PX, self._size_px[1])
        return left * TILE_PX, bottom * TILE_PX, width - left * TILE_PX, height - bottom * TILE_PX

    def cull(self, batch: LightBatch, shining: np.ndarray, view: View) -> None:
        """Fills `masks` with the `shining` lights that reach the G-buffer last measured."""
        self._device.state()
        depths = texture_of(self._depths)
        self._device.cover(
            self._masks,
            "tile_lights",
            tile_depths=depths,
            shining=light_mask(shining),
            **batch.inputs,
            **view.inputs,
        )

    def shading_inputs(self, batch: LightBatch, light_count: int) -> dict[str, Any]:
        """The masks that were last culled. If they hold many lights, each cell of a tile gets its own."""
        masks = self.masks
        if light_count >= _MIN_LIGHTS_FOR_CELLS:
            self._device.state()
            inputs = {"tile_lights": masks, "tile_depths": texture_of(self._depths), "g_depth": self._g_depth}
            self._device.cover(self._cells, "cell_lights", **inputs, **batch.inputs, **self._view.inputs)
            masks = texture_of(self._cells)
        return {"tile_lights": masks, "tile_scale": tuple(1 / (count * TILE_PX) for count in self.masks.size)}

    @functools.cached_property
    def _cells(self) -> moderngl.Framebuffer:
        columns, rows = (count * TILE_PX // CELL_PX for count in self.masks.size)
        return self._device.target((columns, rows), "u4")

    def reaching(self) -> list[int]:
        """The places in their batch of the lights that were last culled and reach some tile."""
        words = np.ascontiguousarray(np.frombuffer(self.masks.read(), "<u4").reshape(-1, 4).T)
        bits = np.unpackbits(np.bitwise_or.reduce(words, axis=1).view(np.uint8), bitorder="little")
        return np.flatnonzero(bits).tolist()
