"""Carries out planned bakes. Results are kept by their content, in memory from one run to the next and on disk."""

import contextlib
import functools
from collections.abc import Callable
from typing import TypeVar

import msgspec
import numpy as np
from msgspec import Struct

from ...core.errors import FootcandleError
from ...formats.cache import read_cached, write_cached
from ...formats.encoding import decoder, encode
from ...gpu.device import SHADERS, Device
from ...gpu.materials import Materials
from ...scene.bakes import Unwrap
from ...scene.geometry import Primitive
from ...scene.materials import Image
from . import domains
from .dependencies import MapName
from .jobs import Job, content_key
from .maps import Maps, draw_maps, shader_inputs
from .materials import needs_texture, view_error

Kept = TypeVar("Kept")
# Goes up when this folder's Python gives other results. Changes to shaders are found by themselves.
_VERSION = 2
# Most of a ball is seen at about this angle. The others are the middles of four rings of its disc, of one area.
_VIEW_COSINE, _RING_COSINES = 0.8, (0.935, 0.79, 0.61, 0.35)
_TRIAL_SHRINK, _PROBE_PX, _SMALL_PX = 4, 64, 512


class Baked(Struct, eq=False):
    maps: Maps
    # For a job on a primitive: its unwrap, and each new vertex's place in the maps.
    unwrap: Unwrap | None = None
    places: np.ndarray | None = None


@functools.cache
def _code_key() -> str:
    files = [*SHADERS.glob("nodes/*.glsl"), *SHADERS.glob("lib/material*.glsl"), *SHADERS.glob("bake/lowering.*")]
    return content_key(_VERSION, [path.read_bytes() for path in sorted(files)])


class MapBaker:
    def __init__(self, device: Device) -> None:
        self._device = device
        self._kept: dict[str, object] = {}

    def start(self, materials: Materials, checkpoint: Callable[[], None]) -> None:
        """What the last run made is dropped after this one, unless it is asked for again."""
        self._materials, self._checkpoint = materials, checkpoint
        self._earlier, self._kept = self._kept, {}

    def _once(self, key: str, kind: type[Kept], make: Callable[[], Kept], on_disk: bool = True) -> Kept:
        found = self._kept.get(key, self._earlier.get(key))
        if found is None and on_disk and (content := read_cached(key)):
            with contextlib.suppress(msgspec.DecodeError, ValueError):
                found = decoder(kind)(content)
        if not isinstance(found, kind):
            found = make()
            if on_disk:
                write_cached(key, encode(found))
        self._kept[key] = found
        return found

    def bake(self, job: Job, size_px: tuple[int, int]) -> Baked:
        return self._once(
            content_key(_code_key(), job.key, size_px), Baked, lambda: self._sized(job, size_px), max(size_px) > 1
        )

    def view_error(self, job: Job) -> float:
        """On a sample of the job's surface."""
        names: tuple[MapName, ...] = ("base", "finish", "specular", "emission")

        def measured() -> float:
            seen = {
                cosine: self._drawn(job, (_PROBE_PX,) * 2, names, cosine).maps
                for cosine in (_VIEW_COSINE, *_RING_COSINES)
            }
            return view_error(seen.pop(_VIEW_COSINE), seen)

        return self._once(content_key("view", job.key), float, measured, on_disk=False)

    def _sized(self, job: Job, size_px: tuple[int, int]) -> Baked:
        if job.adapts and not job.material.graph.side_px:  # type: ignore[union-attr]
            width, height = (max(side // _TRIAL_SHRINK, min(side, _PROBE_PX)) for side in size_px)
            trial = self._drawn(job, (width, height), job.maps, _VIEW_COSINE)
            if all(own.smooth for own in trial.maps.values()):
                return trial
        return self._drawn(job, size_px, job.maps, _VIEW_COSINE)

    def _drawn(self, job: Job, size_px: tuple[int, int], names: tuple[MapName, ...], cosine: float) -> Baked:
        result, graph = Baked({}), job.material.graph
        assert graph
        if part := job.primitive:
            unwrap = result.unwrap = self._unwrap(part)
            result.places, side_px = domains.chart_places(part, unwrap, job.rows, size_px[0])
            if side_px > self._device.max_texture_px:
                raise FootcandleError(
                    f"A mesh of {len(part.indices) // 3:,} triangles has too many pieces for one baked texture. "
                    "Split it, or give it a material that needs only UVs or a colour attribute."
                )
            split = part.reindexed(unwrap.sources[0], unwrap.indices[0])
            split.colors = split.light = None
            flat = domains.Flattened(split, result.places, result.places, (side_px, side_px))
        else:
            assert job.tile
            flat = domains.flat_tile(graph, job.tile.matrix, np.array(job.units_per_uv), size_px)
        # Drawing a few texels for nothing is quicker than compiling a program for each job.
        drawn = job.all_maps if names == job.maps and not job.adapts and max(size_px) <= _SMALL_PX else names
        shader = shader_inputs(self._materials, job.material, flat, drawn)
        maps = draw_maps(self._device, shader, flat, job.rows, drawn, cosine, self._checkpoint)
        result.maps = {name: maps[name] for name in names}
        for name, own in result.maps.items():
            if needs_texture(name, own) and not own.image:
                own.image = Image(np.full((1, 1, 4), np.round(255 * np.array(own.mean)), np.uint8))
        return result

    def _unwrap(self, part: Primitive) -> Unwrap:
        key = content_key("unwrap", _VERSION, part.positions, part.indices, part.normals)
        return self._once(key, Unwrap, lambda: domains.unwrapped(part, self._checkpoint))
