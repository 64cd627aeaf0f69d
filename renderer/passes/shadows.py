"""Gives each batch of lights its shadows: plans the maps, has the atlas draw them, and fills the shader's tables.

A small lamp keeps one cached viewpoint and gets its penumbra from the filter. A large one is looked through from a
different point in each sample, and the filter only closes the gaps between those.
"""

import math
from typing import Any

import numpy as np

from ..gpu.device import Device
from ..gpu.drawing import Drawing
from ..scene.cameras import Camera
from ..scene.settings import PRESETS, Settings, sample_count
from ..scene.transforms import boxes_in_frustum
from .light_table import BATCH_LIGHTS, LightBatch, LightTable
from .shadow_atlas import LARGEST_SIDE_PX, MapRequest, ShadowAtlas
from .shadow_plan import LEAST_MAP_PX, MOST_FOCUSED_LIGHTS, MOST_LEVELS, finer_windows, survey
from .shadow_projectors import Projector, Window, is_beam, lamp_jitter, penumbra_radius, steady_bounds
from .tiles import Receivers
from .turns import Turns

_BATCH_MAPS = 6 * (BATCH_LIGHTS + MOST_FOCUSED_LIGHTS * (MOST_LEVELS - 1))
_ROW_FLOATS, _LEVELS, _FIRST_MAP, _FILTER, _STRENGTH = 28, 15, 20, slice(22, 24), 26
_FINE_LAMP_MAP_PX = 1024
# Half the atlas is for the maps that every lamp has; the rest is for finer ones and for what later frames may reuse.
_BASE_BUDGET_PX = LARGEST_SIDE_PX**2 // 2
_FINER_BUDGET_PX = LARGEST_SIDE_PX**2 * 3 // 8


class Shadows:
    def __init__(self, device: Device, drawing: Drawing) -> None:
        self._drawing = drawing
        self.atlas = ShadowAtlas(device, drawing)
        self._rows = device.gl.buffer(reserve=BATCH_LIGHTS * _ROW_FLOATS * 4, dynamic=True)
        self._maps = device.gl.buffer(reserve=_BATCH_MAPS * 16, dynamic=True)
        self._table: LightTable | None = None
        self._bounds = np.zeros((2, 3))
        self._centred: list[Projector | None] = []

    def plan(self, table: LightTable, receivers: Receivers, camera: Camera, settings: Settings) -> None:
        """Once a frame."""
        preset, samples = PRESETS[settings.quality], sample_count(settings)
        bounds = steady_bounds(self._drawing.items.bounds)
        if table is not self._table or not np.array_equal(bounds, self._bounds):
            self._table, self._bounds = table, bounds
            self._centred = [
                Projector(light, bounds, np.zeros(3), 1) if light.casts_shadow else None for light in table.lights
            ]
        self._lights, self._receivers, self._preset = table.lights, receivers, preset
        self._needs = survey(table, self._centred, receivers, preset, _BASE_BUDGET_PX)
        self._light_left, self._shadow_left = table.fades(camera.pose[:3, 3])
        self.turns = Turns(self._needs.shares, samples)
        counts = self.turns.counts
        self._jittered = {
            i for i in self._needs.focused if counts[i] > 1 and self._needs.large[i] and not is_beam(self._lights[i])
        }
        # The fewer samples a lamp has, the more each must do to be smooth.
        self._filters = np.column_stack([np.select([counts < 4, counts < 16], [12, 6], 4), 0.8 * (counts >= 4)])
        self._projectors = list(self._centred)
        self._finer: dict[int, tuple[int, dict[int, list[Window]]]] = {}
        self._finer_px: dict[int, int] = {}
        for i in self._needs.focused:
            self._focus(i)
        base_px = sum(len(p.faces) * size**2 for p, size in zip(self._centred, self._needs.size_px, strict=True) if p)
        self.atlas.reserve(2 * (base_px + sum(self._finer_px.values())))

        in_use = [projector for projector in self._centred if projector]
        features = {
            "SHADOW_CUBES": any(projector.face_count > 1 for projector in in_use),
            "SHADOW_JITTER": bool(self._jittered),
            "SOFT_SHADOWS": any(projector.radius for projector in in_use),
        }
        self.defines = (f"BATCH_MAPS {_BATCH_MAPS}", f"ATLAS_CELL_PX {LEAST_MAP_PX}", *filter(features.get, features))

    def start_sample(self, sample: int) -> None:
        self.weights = self.turns.weights(sample) * self._light_left
        for i in sorted(self._jittered):
            if self.weights[i]:
                count = int(self.turns.counts[i])
                jitter = lamp_jitter(self._lights[i], sample % count, count)
                self._projectors[i] = Projector(self._lights[i], self._bounds, jitter, 1.1 / math.sqrt(count))
                self._focus(i)

    def _focus(self, i: int) -> None:
        projector, preset = self._projectors[i], self._preset
        assert projector
        fine_px = 2 * preset.shadow_map_px if projector.far_m is not None else _FINE_LAMP_MAP_PX
        radius_m, share = penumbra_radius(self._lights[i]), self._needs.shares[i]
        windows = finer_windows(
            projector, self._needs.size_px[i], fine_px, self._receivers, preset.shadow_texel_px, radius_m, share
        )
        self._finer_px[i] = fine_px**2 * sum(map(len, windows.values()))
        if sum(self._finer_px.values()) > _FINER_BUDGET_PX:
            self._finer_px[i], windows = 0, {}
        self._finer[i] = fine_px, windows

    def inputs(self, batch: LightBatch, reaching: list[int], receivers_box: np.ndarray) -> dict[str, Any]:
        """The shader's inputs, with maps for the lights at those places in the batch."""
        rows = np.zeros((BATCH_LIGHTS, _ROW_FLOATS), np.float32)
        requests: dict[int, MapRequest] = {}
        first_map = 0
        for place in reaching:
            i = batch.numbers[place]
            if not (projector := self._projectors[i]) or not self._shadow_left[i]:
                continue
            fine_px, finer = self._finer.get(i, (0, {}))
            levels = 1 + max(map(len, finer.values()), default=0)
            rows[place] = projector.row
            rows[place, _LEVELS], rows[place, _FIRST_MAP], rows[place, _STRENGTH] = (
                levels,
                first_map,
                self._shadow_left[i],
            )
            faces = projector.faces
            if len(faces) > 1:
                faces = np.compress(boxes_in_frustum(projector.face_clips, receivers_box)[:, 0], faces).tolist()
            for face in faces:
                requests[first_map + face] = MapRequest(projector, face, projector.window, self._needs.size_px[i])
                for level, window in enumerate(finer.get(face, ()), start=1):
                    requests[first_map + level * projector.face_count + face] = MapRequest(
                        projector, face, window, fine_px
                    )
            first_map += levels * projector.face_count

        rows[: len(batch.numbers), _FILTER] = self._filters[batch.numbers]
        maps = np.zeros((_BATCH_MAPS, 4), np.float32)
        if wanted := list(requests.values()):
            self.atlas.reserve(sum(request.size_px**2 for request in wanted))
            maps[list(requests), 3] = self.atlas.fetch(wanted)
            maps[list(requests), :3] = [request.window for request in wanted]
        for buffer, values in ((self._rows, rows), (self._maps, maps)):
            buffer.orphan()
            buffer.write(values)
        return {
            "Shadows": self._rows,
            "ShadowMaps": self._maps,
            "shadow_atlas": self.atlas.texture,
        }
