"""Keeps shadow maps in one texture, and redraws only the part of a map in which a caster changed.

A map is drawn on its own and then copied in, so its texels do not depend on where in the atlas it lands.
"""

import itertools
from dataclasses import dataclass
from typing import Any, NamedTuple

import moderngl
import numpy as np

from ...gpu.device import Device, texture_of
from ...gpu.drawing import Drawing, Eye
from ...gpu.items import CasterChange
from ...scene.transforms import boxes_in_frustum, crop, union_box
from .allocator import BuddyAllocator
from .map_planning import MIN_MAP_PX
from .projectors import Projector, Window

LARGEST_SIDE_PX = 8192
_CORNERS = np.array(list(itertools.product((-1, 1), repeat=3)))
_MAX_CHANGED_BOXES = 32
_WHOLE = np.array([[-1.0, -1.0], [1.0, 1.0]])


class MapRequest(NamedTuple):
    projector: Projector
    face: int
    window: Window
    size_px: int
    # Casters farther from the lamp than this are left out.
    reach_m: float

    def key(self) -> tuple:
        return self.projector.key, *self[1:]


@dataclass
class _Map:
    request: MapRequest
    corner_px: tuple[int, int]
    clip_from_world: np.ndarray
    # The low and high corner, in clip space, of the part that is out of date.
    stale: np.ndarray | None


def _sides_only(clip_from_world: np.ndarray) -> np.ndarray:
    """For culling. What is nearer than a map's near plane may still cast."""
    return clip_from_world * [[1], [1], [0], [1]]


class ShadowAtlas:
    def __init__(self, device: Device, drawing: Drawing) -> None:
        self._device = device
        self._drawing = drawing
        self._canvases: dict[int, moderngl.Framebuffer] = {}
        self._seen: set[tuple] = set()
        self.has_transmittance = False
        # Goes up whenever a map goes out of date.
        self.revision = 0
        self._resize(MIN_MAP_PX)

    @property
    def inputs(self) -> dict[str, Any]:
        """Depths and, if a see-through surface casts, what those let through and the depth of the nearest."""
        textures = zip(("shadow_atlas", "shadow_transmittance"), self._target.color_attachments, strict=False)
        return {"atlas_texel": 1 / self._target.width, **dict(textures)}

    def start_frame(self, restless: set[tuple]) -> None:
        """The maps of the projectors with these keys are drawn afresh."""
        self._seen.clear()
        if self.has_transmittance != (
            has_transmittance := bool((self._drawing.items.see_through & self._drawing.items.casts).any())
        ):
            self.has_transmittance, self._canvases = has_transmittance, {}
            self._resize(self._target.width)
        for entry in self._maps.values() if restless else ():
            if entry.request.projector.key in restless:
                entry.stale = _WHOLE

    def reserve(self, texels: int) -> None:
        """Grows, at the cost of all its maps, until it has this many texels or is as large as it gets."""
        side_px = self._target.width
        while side_px**2 < texels and side_px < LARGEST_SIDE_PX:
            side_px *= 2
        if side_px != self._target.width:
            self._resize(side_px)

    def invalidate(self, changed: list[CasterChange]) -> None:
        for exempt_sets, boxes in changed:
            maps = [
                entry
                for entry in self._maps.values()
                if set(exempt_sets).isdisjoint(entry.request.projector.blocker_sets)
            ]
            if not len(boxes) or not maps:
                continue
            if len(boxes) > _MAX_CHANGED_BOXES:
                boxes = union_box(boxes)[None]
            touched = boxes_in_frustum(_sides_only(np.array([entry.clip_from_world for entry in maps])), boxes)
            corners = np.concatenate([boxes[:, :1] + _CORNERS * boxes[:, 1:], np.ones((len(boxes), 8, 1))], axis=2)
            self.revision += bool(touched.any())
            for i in np.flatnonzero(touched.any(axis=1)):
                entry = maps[i]
                clip = corners[touched[i]].reshape(-1, 4) @ entry.clip_from_world.T
                points = clip[:, :2] / clip[:, 3:] if clip[:, 3].min() > 1e-9 else _WHOLE
                points = points if entry.stale is None else np.concatenate([points, entry.stale])
                entry.stale = np.clip([points.min(axis=0), points.max(axis=0)], -1, 1)

    def __len__(self) -> int:
        return len(self._maps)

    def to_draw(self, requests: list[MapRequest]) -> list[MapRequest]:
        """Those that are missing or out of date."""
        return [own for own in requests if (entry := self._maps.get(own.key())) is None or entry.stale is not None]

    def fetch(self, requests: list[MapRequest]) -> list[int]:
        """Brings the maps up to date. Returns their places, packed as shaders/lib/shadows.glsl reads them."""
        keys, stats = [request.key() for request in requests], self._device.stats
        missing = {}
        for key, request in zip(keys, requests, strict=True):
            if key in self._maps:
                self._maps[key] = self._maps.pop(key)
            else:
                missing[key] = request
        if missing:
            self._admit(missing, dict(zip(keys, requests, strict=True)))
        places = []
        for key in keys:
            entry = self._maps[key]
            if entry.stale is not None:
                self._draw(entry, entry.stale)
                entry.stale = None
                stats.maps_redrawn += 1
            else:
                stats.maps_reused += key not in self._seen
            x, y = entry.corner_px
            places.append(x // MIN_MAP_PX | y // MIN_MAP_PX << 8 | entry.request.size_px.bit_length() - 1 << 16)
        self._seen.update(keys)
        return places

    def _resize(self, side_px: int) -> None:
        textures = [
            self._device.texture((side_px, side_px), "f4", width) for width in (1, 2)[: 1 + self.has_transmittance]
        ]
        self._target = self._device.gl.framebuffer(textures)
        self._empty()

    def _empty(self) -> None:
        self._allocator = BuddyAllocator(self._target.width)
        # Least recently used first.
        self._maps: dict[tuple, _Map] = {}

    def _admit(self, missing: dict[tuple, MapRequest], wanted: dict[tuple, MapRequest]) -> None:
        # BuddyAllocator taken largest first always fit an empty atlas that has the area for them.
        for key, request in sorted(missing.items(), key=lambda item: -item[1].size_px):
            while (corner := self._allocator.allocate(request.size_px)) is None:
                oldest = next(iter(self._maps))
                if oldest in wanted:
                    self._empty()
                    self._admit(wanted, wanted)
                    return
                evicted = self._maps.pop(oldest)
                self._allocator.free(evicted.corner_px, evicted.request.size_px)
            self._maps[key] = _Map(
                request, corner, request.projector.clip_from_world(request.face, request.window), _WHOLE
            )

    def _canvas(self, size_px: int) -> moderngl.Framebuffer:
        if size_px not in self._canvases:
            size = size_px, size_px
            transmittance = [self._device.texture(size, "f4")] if self.has_transmittance else []
            self._canvases[size_px] = self._device.gl.framebuffer(transmittance, self._device.depth_texture(size))
        return self._canvases[size_px]

    def _draw(self, entry: _Map, stale: np.ndarray) -> None:
        projector, face, window, size_px, reach_m = entry.request
        # A texel of margin, because the rasteriser rounds vertices.
        low, high = np.clip(((stale + 1) / 2 * size_px).astype(int) + np.array([[-1], [2]]), 0, size_px)
        (x, y), (width, height) = low.tolist(), (high - low).tolist()
        canvas = self._canvas(size_px)
        canvas.scissor = x, y, width, height
        canvas.use()
        canvas.clear(1, 1, 1, 1)
        low = np.maximum(low, np.round((projector.lit_part(face, window)[0] + 1) / 2 * size_px).astype(int))
        if (low < high).all():
            canvas.scissor = (*low.tolist(), *(high - low).tolist())
            shown = _sides_only(crop(2 * low / size_px - 1, 2 * high / size_px - 1) @ entry.clip_from_world)
            casters = self._drawing.visible(shown, self._drawing.items.casters(projector.blocker_sets))
            centres, half_sizes = self._drawing.items.boxes[casters].transpose(1, 0, 2)
            casters = casters[np.maximum(np.abs(centres - projector.eye) - half_sizes, 0).max(axis=1) <= reach_m]
            self._draw_casters(canvas, casters, Eye(entry.clip_from_world, projector.eye), projector.clamps)
        self._device.state()
        self._target.viewport = entry.corner_px[0] + x, entry.corner_px[1] + y, width, height
        inputs = {"depth_map": canvas.depth_attachment, "corner": entry.corner_px}
        inputs |= {"transmittance_map": texture_of(canvas)} if self.has_transmittance else {}
        self._device.cover(self._target, "shadow_store", ("TRANSMITTANCE",) * self.has_transmittance, **inputs)

    def _draw_casters(self, canvas: moderngl.Framebuffer, casters: np.ndarray, eye: Eye, clamps: bool) -> None:
        # This blend leaves the transmittance as it is.
        self._device.state(
            depth_test=True, depth_clamp=clamps, blend=(moderngl.ZERO, moderngl.ONE) * self.has_transmittance
        )
        self._drawing.draw_depths(casters, eye, as_seen=False)
        if len(see_through := casters[self._drawing.items.see_through[casters]]):
            self._device.state(
                depth_test=True, depth_clamp=clamps, blend=(moderngl.ZERO, moderngl.SRC_COLOR), least_alpha=True
            )
            canvas.depth_mask = False
            self._drawing.draw_transmittance(see_through, eye)
            canvas.depth_mask = True
