"""Keeps shadow maps in one texture, and redraws only the part of a map in which a caster changed.

A map is drawn on its own and then copied in, so its texels do not depend on where in the atlas it lands.
"""

import functools
import itertools
from dataclasses import dataclass
from typing import NamedTuple

import moderngl
import numpy as np

from ..gpu.device import Device, texture_of
from ..gpu.drawing import Drawing, Eye
from ..scene.transforms import boxes_in_frustum, crop, union_box
from .shadow_plan import LEAST_MAP_PX
from .shadow_projectors import Projector, Window

LARGEST_SIDE_PX = 8192
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))
_MOST_CHANGED_BOXES = 32
_WHOLE = np.array([[-1.0, -1.0], [1.0, 1.0]])


class MapRequest(NamedTuple):
    projector: Projector
    face: int
    window: Window
    size_px: int

    def key(self) -> tuple:
        return self.projector.key, *self[1:]


@dataclass
class _Map:
    corner_px: tuple[int, int]
    size_px: int
    clip_from_world: np.ndarray
    # Low and high corners in clip space: of the part that shows casters, and of the part that is out of date.
    lit: np.ndarray
    stale: np.ndarray | None


class _Squares:
    """A buddy allocator: a free square splits in four, and four free quarters join again."""

    def __init__(self, side_px: int) -> None:
        self._side_px = side_px
        self._free: dict[int, set[tuple[int, int]]] = {side_px: {(0, 0)}}

    def take(self, size_px: int) -> tuple[int, int] | None:
        if free := self._free.setdefault(size_px, set()):
            return free.pop()
        if size_px < self._side_px and (corner := self.take(2 * size_px)):
            free |= self._quarters(corner, size_px) - {corner}
            return corner
        return None

    def give_back(self, corner: tuple[int, int], size_px: int) -> None:
        free, siblings = self._free[size_px], self._quarters(corner, size_px)
        free.add(corner)
        if siblings <= free:
            free -= siblings
            self.give_back(min(siblings), 2 * size_px)

    @staticmethod
    def _quarters(corner: tuple[int, int], size_px: int) -> set[tuple[int, int]]:
        x, y = (value - value % (2 * size_px) for value in corner)
        return {(x + dx, y + dy) for dx in (0, size_px) for dy in (0, size_px)}


class ShadowAtlas:
    def __init__(self, device: Device, drawing: Drawing) -> None:
        self._device = device
        self._drawing = drawing
        self._canvas = functools.cache(
            lambda px: device.gl.framebuffer(depth_attachment=device.depth_texture((px, px)))
        )
        self.maps_drawn = 0
        self._resize(LEAST_MAP_PX)

    @property
    def texture(self) -> moderngl.Texture:
        return texture_of(self._target)

    def reserve(self, texels: int) -> None:
        """Grows, at the cost of all its maps, until it has this many texels or is as large as it gets."""
        side_px = self.texture.width
        while side_px**2 < texels and side_px < LARGEST_SIDE_PX:
            side_px *= 2
        if side_px != self.texture.width:
            self._resize(side_px)

    def invalidate(self, boxes: np.ndarray) -> None:
        if not len(boxes) or not self._maps:
            return
        if len(boxes) > _MOST_CHANGED_BOXES:
            boxes = union_box(boxes)[None]
        maps = list(self._maps.values())
        touched = boxes_in_frustum(np.array([entry.clip_from_world for entry in maps]), boxes)
        corners = np.concatenate([boxes[:, :1] + _CORNERS * boxes[:, 1:], np.ones((len(boxes), 8, 1))], axis=2)
        for i in np.flatnonzero(touched.any(axis=1)):
            entry = maps[i]
            clip = corners[touched[i]].reshape(-1, 4) @ entry.clip_from_world.T
            points = clip[:, :2] / clip[:, 3:] if clip[:, 3].min() > 1e-9 else _WHOLE
            points = points if entry.stale is None else np.concatenate([points, entry.stale])
            entry.stale = np.clip([points.min(axis=0), points.max(axis=0)], -1, 1)

    def fetch(self, requests: list[MapRequest]) -> list[int]:
        """Brings the maps up to date. Returns their places, packed as shaders/lib/shadows.glsl reads them."""
        keys = [request.key() for request in requests]
        missing = {}
        for key, request in zip(keys, requests, strict=True):
            if key in self._maps:
                self._maps[key] = self._maps.pop(key)
            else:
                missing[key] = request
        if missing:
            self._admit(missing, dict(zip(keys, requests, strict=True)))
        places = []
        for key, request in zip(keys, requests, strict=True):
            entry = self._maps[key]
            if entry.stale is not None:
                self._draw(entry, entry.stale, request.projector.eye)
                entry.stale = None
            x, y = entry.corner_px
            places.append(x // LEAST_MAP_PX | y // LEAST_MAP_PX << 8 | entry.size_px.bit_length() - 1 << 16)
        return places

    def _resize(self, side_px: int) -> None:
        self._target = self._device.target((side_px, side_px), "f4", 1)
        self._empty()

    def _empty(self) -> None:
        self._squares = _Squares(self.texture.width)
        # Least recently used first.
        self._maps: dict[tuple, _Map] = {}

    def _admit(self, missing: dict[tuple, MapRequest], wanted: dict[tuple, MapRequest]) -> None:
        # Squares taken largest first always fit an empty atlas that has the area for them.
        for key, (projector, face, window, size_px) in sorted(missing.items(), key=lambda item: -item[1].size_px):
            while (corner := self._squares.take(size_px)) is None:
                oldest = next(iter(self._maps))
                if oldest in wanted:
                    self._empty()
                    self._admit(wanted, wanted)
                    return
                evicted = self._maps.pop(oldest)
                self._squares.give_back(evicted.corner_px, evicted.size_px)
            self._maps[key] = _Map(
                corner, size_px, projector.clip_from_world(face, window), projector.lit_part(face, window), _WHOLE
            )

    def _draw(self, entry: _Map, stale: np.ndarray, eye: np.ndarray) -> None:
        # A texel of margin, because the rasteriser rounds vertices.
        low, high = np.clip(((stale + 1) / 2 * entry.size_px).astype(int) + np.array([[-1], [2]]), 0, entry.size_px)
        (x, y), (width, height) = low.tolist(), (high - low).tolist()
        canvas = self._canvas(entry.size_px)
        canvas.scissor = 0, 0, entry.size_px, entry.size_px
        canvas.use()
        canvas.clear()
        low = np.maximum(low, np.round((entry.lit[0] + 1) / 2 * entry.size_px).astype(int))
        if (low < high).all():
            canvas.scissor = (*low.tolist(), *(high - low).tolist())
            self._device.state(depth_test=True)
            shown = crop(2 * low / entry.size_px - 1, 2 * high / entry.size_px - 1) @ entry.clip_from_world
            casters = self._drawing.visible(shown, self._drawing.items.casts)
            self._drawing.draw_depths(casters, Eye(entry.clip_from_world, eye), as_seen=False)
        self._device.state()
        self._target.viewport = entry.corner_px[0] + x, entry.corner_px[1] + y, width, height
        self._device.cover(self._target, "shadow_store", depth_map=canvas.depth_attachment, corner=entry.corner_px)
        self.maps_drawn += 1
