"""Gives each batch of lights its shadows: plans the maps, has the atlas draw them, and fills the shader's tables.

A small lamp keeps one cached viewpoint and gets its penumbra from the filter. A large one is looked through from a
different point in each sample, and the filter only closes the gaps between those. Under a budget every lamp has one
viewpoint and maps of a fixed size, as it will in an engine.
"""

import math
from collections.abc import Callable, Iterable
from typing import Any, NamedTuple

import moderngl
import numpy as np

from ...gpu.device import Device
from ...gpu.drawing import Drawing
from ...gpu.layouts import BATCH_LIGHTS, MAX_MEDIA_BOXES, MAX_SHADOW_LEVELS, MEDIUM_BOX, SHADOW
from ...gpu.light_table import LightBatch, LightTable
from ...raytrace.density_grids import DensityGrids
from ...scene.budget import Slot, map_size_px
from ...scene.cameras import Camera
from ...scene.lights import Light, Sun
from ...scene.settings import PRESETS, Settings, picture_aspect
from ...scene.transforms import boxes_in_frustum
from ..light_tiles import Receivers, Tiles, receivers_of
from ..sampler import Sampler
from ..view import View
from .atlas import LARGEST_SIDE_PX, MapRequest, ShadowAtlas
from .cascades import sun_windows
from .map_planning import MAX_FOCUSED_LIGHTS, MIN_MAP_PX, finer_windows, fitted_sizes_px, map_needs
from .plan_reuse import PlanReuse, Step
from .projectors import Projector, Window, is_beam, lamp_jitter, penumbra_radius, steady_bounds

BATCH_MAPS = 6 * (BATCH_LIGHTS + MAX_FOCUSED_LIGHTS * (MAX_SHADOW_LEVELS - 1))
# Half the atlas is for the maps that every lamp has; the rest is for finer ones and for what later frames may reuse.
_BASE_BUDGET_PX = LARGEST_SIDE_PX**2 // 2
_FINER_BUDGET_PX = LARGEST_SIDE_PX**2 * 3 // 8
# Seen from its receivers, a lamp larger than this casts penumbrae that no filter of one map gets right.
_LARGE_LAMP_RAD = 0.03
# For a moving camera: the points that a plan is made from, and the maps that a frame draws before they are needed.
_MAX_MOVING_RECEIVERS, _MAX_EARLY_MAPS = 2100, 32


class _Levels(NamedTuple):
    """A lamp's widest window, and for each face the finer ones, coarsest first."""

    base: Window
    fine_px: int
    finer: dict[int, list[Window]]


class ShadowJob(NamedTuple):
    table: LightTable
    camera: Camera
    settings: Settings
    # Empty if there is no budget.
    slots: dict[str, Slot]
    sampler: Sampler


class _Tables(NamedTuple):
    """A batch's rows, and the maps that they point to by their places."""

    rows: np.ndarray
    requests: dict[int, MapRequest]


class Shadows:
    def __init__(self, device: Device, drawing: Drawing, densities: DensityGrids) -> None:
        self._device, self._drawing, self._densities = device, drawing, densities
        self.atlas = ShadowAtlas(device, drawing)
        # By a batch's first light.
        self._blocks: dict[int, dict[str, moderngl.Buffer]] = {}
        # Penumbrae take most of a frame's time. A draft reads the same cached maps, with one tap.
        self.draft = False
        # The ids of lamps that give no light, though all is planned as if they did.
        self.muted: set[str] = set()
        self._made_for: tuple = ()
        self._media_for: tuple = ()
        self._by_lamp: dict[str, tuple[Light, bytes, Projector]] = {}
        self._reuse = PlanReuse()
        # Every lamp's maps are drawn and its tables filled, so nobody needs to know which lamps reach the picture.
        self.all_ready = False

    def follow(self, job: ShadowJob, tiles: Tiles, view: View) -> None:
        """As `plan`, for a frame of one sample whose camera may have moved on a little from the last one's."""
        scene = job.table, job.settings, self.draft, self._drawing.revision, self.atlas.revision
        by_camera = self._decided_by_camera(job) if self._made_for and self._made_for[0] is job.table else ()
        step = self._reuse.step(scene, view.eye.clip_from_world, by_camera)
        if step is Step.REUSED:
            self._device.stats.maps_reused += self._ready_count
            return
        moving = step is Step.LASTING and not self._restless
        self.plan(job, receivers_of(tiles.depths_m, view, _MAX_MOVING_RECEIVERS) if moving else tiles.receivers)
        if moving:
            self._make_all_ready(job.table.batches)
        positions = self._receivers.positions
        self._reuse.note_plan(scene, view.eye.clip_from_world, positions, by_camera if self.all_ready else None)

    def _decided_by_camera(self, job: ShadowJob) -> tuple:
        """A budget's choices, distance fades and cascades."""
        aspect, lights = picture_aspect(job.settings), job.table.lights
        return (
            [(slot.lit, slot.casts, slot.size_px) for _, slot in sorted(job.slots.items())],
            job.table.fades(job.camera.pose[:3, 3]).tobytes(),
            [sun_windows(lights[i], own, job.camera, aspect) for i in self._laid_out if (own := self._centred[i])],
        )

    def _make_all_ready(self, batches: list[LightBatch]) -> None:
        """Maps that no frame has needed yet are drawn a few at a time, and only if they are the lesser part."""
        if self._base_count > 2 * len(self.atlas) + _MAX_EARLY_MAPS:
            return
        tables = [self._tables(batch, range(len(batch.numbers)), None) for batch in batches]
        requests = [request for own in tables for request in own.requests.values()]
        if sum(request.size_px**2 for request in requests) > LARGEST_SIDE_PX**2:
            return
        if len(missing := self.atlas.to_draw(requests)) > _MAX_EARLY_MAPS:
            self.atlas.fetch(missing[:_MAX_EARLY_MAPS])
            return
        self._fill(batches, tables)
        self.all_ready, self._ready_count = True, len(requests)

    def plan(self, job: ShadowJob, receivers: Receivers) -> None:
        """Once a frame."""
        table, camera, settings, slots, sampler = job
        self._reuse.forget()
        self.all_ready, lights = False, table.lights
        self._lights, self._receivers, self._camera, self._settings = lights, receivers, camera, settings
        self._preset = PRESETS[settings.quality]
        self._bounds = steady_bounds(self._drawing.items.bounds)
        sizing = (
            settings.quality,
            settings.shadow_budget,
            settings.sun_shadow_scale,
            settings.spot_shadow_scale,
            settings.cube_shadow_scale,
        )
        if self._made_for != (made_for := (table, self._bounds.tobytes(), sizing)):
            self._made_for = made_for
            self._centred = [
                self._centred_projector(key, light) if light.wants_shadow else None
                for key, light in zip(table.ids, lights, strict=True)
            ]
            self._max_px = np.array([map_size_px(light, settings) for light in lights], int)
            self._laid_out = [
                i
                for i, light in enumerate(lights)
                if isinstance(light.emitter, Sun) and light.shadow.sun_layout != "auto"
            ]
            self._restless = {
                p.key
                for p, light in zip(self._centred, lights, strict=True)
                if p and light.shadow.shadow_update == "every_frame"
            }
        self.atlas.start_frame(self._restless)

        self._light_left, self._shadow_left = table.fades(camera.pose[:3, 3])
        self._unmuted = [key not in self.muted for key in table.ids]
        self._projectors, self._fixed = list(self._centred), bool(slots)
        max_px = self._max_px
        if slots:
            own = [slots[key] for key in table.ids]
            self._light_left *= [slot.lit for slot in own]
            self._projectors = [
                projector if slot.casts else None for projector, slot in zip(self._centred, own, strict=True)
            ]
            max_px = np.array([slot.size_px for slot in own], int)
        needs = self.needs = map_needs(table, self._projectors, receivers, self._preset)
        table.limit_reach(settings, needs.typical_irradiance)
        self._reaches_m = table.reaches_m
        faces = np.array([len(projector.faces) if projector else 0 for projector in self._projectors], int)
        self._base_count = int(faces.sum())
        faces[self._laid_out] *= MAX_SHADOW_LEVELS
        self._sizes_px = fitted_sizes_px(
            max_px if slots else np.minimum(needs.wanted_px, max_px), faces, _BASE_BUDGET_PX
        )

        self.schedule = sampler.light_schedule(needs.shares)
        counts = self.schedule.counts
        # The fewer samples a lamp has, the more each must do to be smooth.
        self._taps = np.select([counts < 4, counts < 16], [12, 6], 4)
        self._jittered = [
            i
            for i in sorted(needs.focused)
            if counts[i] > 1
            and needs.sizes_rad[i] > _LARGE_LAMP_RAD
            and not (slots or is_beam(lights[i]) or i in self._laid_out or lights[i].shadow.penumbra_cap_texels)
        ]
        self._levels: dict[int, _Levels] = {}
        self._finer_px: dict[int, int] = {}
        for i in dict.fromkeys([*self._laid_out, *needs.focused]):
            self._focus(i)
        # It is taken only when a map is wanted, as rays may find all the shadows.
        self._room_px = 2 * int(faces @ np.square(self._sizes_px) + sum(self._finer_px.values()))

        in_use = [projector for projector in self._projectors if projector]
        self._follow_media()
        features = {
            "MEDIA_BOXES": bool(self.media_inputs),
            "SHADOW_CUBES": any(projector.face_count > 1 for projector in in_use),
            "SHADOW_JITTER": bool(self._jittered),
            "SOFT_SHADOWS": not self.draft and any(projector.radius for projector in in_use),
            "WIDE_FILTERS": sampler.count >= 4 or any(projector.has_pcf for projector in in_use),
            "SHADOW_LIMITS": bool(self._laid_out),
            "SHADOW_TRANSMITTANCE": self.atlas.has_transmittance,
        }
        self.defines = (f"BATCH_MAPS {BATCH_MAPS}", f"ATLAS_CELL_PX {MIN_MAP_PX}", *filter(features.get, features))

    def forget_lamps(self, ids: list[str]) -> None:
        for key in ids:
            self._by_lamp.pop(key, None)

    def _centred_projector(self, key: str, light: Light) -> Projector:
        """An edit of one lamp leaves the others theirs."""
        known, bounds = self._by_lamp.get(key), self._bounds.tobytes()
        if known is None or known[0] is not light or known[1] != bounds:
            known = self._by_lamp[key] = light, bounds, Projector(light, self._bounds)
        return known[2]

    def _follow_media(self) -> None:
        grids = self._densities.grids
        if self._media_for != (media_for := (self._drawing.revision, grids.texture)):
            boxes = MEDIUM_BOX.joined([grids.boxes, self._drawing.items.media_boxes()])[:MAX_MEDIA_BOXES]
            self._media_for, self.grid_count = media_for, len(grids.boxes)
            self.media_inputs = self._densities.inputs(boxes) if len(boxes) else {}

    def casts(self, number: int) -> bool:
        """Whether that lamp has a live shadow in this frame, or needs none as it does not shine."""
        return self._projectors[number] is not None or not self._light_left[number]

    def start_sample(self, sample: int) -> None:
        self.weights = self.schedule.weights(sample) * self._light_left * self._unmuted
        for i in self._jittered:
            if self.weights[i]:
                count = int(self.schedule.counts[i])
                jitter = lamp_jitter(self._lights[i], *self.schedule.lamp_point(i, sample))
                self._projectors[i] = Projector(self._lights[i], self._bounds, jitter, 1.1 / math.sqrt(count))
                self._focus(i)

    def _focus(self, i: int) -> None:
        projector, light, size_px = self._projectors[i], self._lights[i], self._sizes_px[i]
        if not projector:
            return
        if i in self._laid_out:
            base, *finer = sun_windows(light, projector, self._camera, picture_aspect(self._settings))
            self._levels[i] = _Levels(base, size_px, {0: finer})
            return
        sun = isinstance(light.emitter, Sun)
        levels = light.shadow.cascade_count if sun else 1 if self._fixed else MAX_SHADOW_LEVELS
        # A close-up is as large at every quality.
        fine_px = size_px if sun else min(int(self._max_px[i]) * 1024 // self._preset.shadow_map_px, 2048)
        texel_px = self._preset.shadow_texel_px * (self._preset.shadow_map_px * (1 + sun) / self._max_px[i])
        windows = finer_windows(
            projector,
            (size_px, fine_px),
            levels,
            self._receivers,
            texel_px,
            penumbra_radius(light),
            self.needs.shares[i],
        )
        self._finer_px[i] = fine_px**2 * sum(map(len, windows.values()))
        if sum(self._finer_px.values()) > _FINER_BUDGET_PX:
            self._finer_px[i], windows = 0, {}
        self._levels[i] = _Levels(projector.window, fine_px, windows)

    def inputs(
        self, batch: LightBatch, reaching: list[int], lit_box: Callable[[], np.ndarray] | None = None
    ) -> dict[str, Any]:
        """The shader's inputs, with those maps of the lights at those places in the batch that see the box."""
        if not self.all_ready:
            self._fill([batch], [self._tables(batch, reaching, lit_box)])
        return {**self._blocks[batch.numbers.start], **self.atlas.inputs, **self.media_inputs}

    def _tables(self, batch: LightBatch, reaching: Iterable[int], lit_box: Callable[[], np.ndarray] | None) -> _Tables:
        rows = np.zeros(BATCH_LIGHTS, SHADOW.dtype)
        requests: dict[int, MapRequest] = {}
        first_map, places, own = 0, [], []
        for place in reaching:
            i = batch.numbers[place]
            if not (projector := self._projectors[i]) or not self._shadow_left[i]:
                continue
            base, fine_px, finer = self._levels.get(i) or (projector.window, 0, {})
            levels, faces, reach_m = 1 + max(map(len, finer.values()), default=0), projector.faces, self._reaches_m[i]
            places.append(place)
            own.append((projector.row, levels, first_map))
            if len(faces) > 1 and lit_box:
                faces = np.compress(boxes_in_frustum(projector.face_clips, lit_box())[:, 0], faces).tolist()
            for face in faces:
                requests[first_map + face] = MapRequest(projector, face, base, self._sizes_px[i], reach_m)
                for level, window in enumerate(finer.get(face, ()), start=1):
                    requests[first_map + level * projector.face_count + face] = MapRequest(
                        projector, face, window, fine_px, reach_m
                    )
            first_map += levels * projector.face_count

        if requests:
            packed, level_counts, first_maps = zip(*own, strict=True)
            numbers = np.add(places, batch.numbers.start)
            rows[places] = np.frombuffer(b"".join(packed), SHADOW.dtype)
            rows["levels"][places], rows["first_map"][places], rows["taps"][places] = (
                level_counts,
                first_maps,
                self._taps[numbers],
            )
            rows["min_filter_texels"][places] += 0.8 * (self.schedule.counts[numbers] >= 4)
            rows["strength"][places] *= self._shadow_left[numbers]
        return _Tables(rows, requests)

    def _fill(self, batches: list[LightBatch], tables: list[_Tables]) -> None:
        """Their maps are fetched together, so that none pushes another out of the atlas."""
        wanted = [request for own in tables for request in own.requests.values()]
        self.atlas.reserve(max(sum(request.size_px**2 for request in wanted), self._room_px * bool(wanted)))
        places = iter(self.atlas.fetch(wanted))
        for batch, (rows, requests) in zip(batches, tables, strict=True):
            maps = np.zeros((BATCH_MAPS, 4), np.float32)
            if requests:
                maps[list(requests)] = [(*request.window, next(places)) for request in requests.values()]
            blocks = self._blocks.setdefault(batch.numbers.start, {})
            for name, values in (("Shadows", rows), ("ShadowMaps", maps)):
                if name not in blocks:
                    blocks[name] = self._device.gl.buffer(reserve=values.nbytes, dynamic=True)
                blocks[name].orphan()
                blocks[name].write(values.tobytes())
