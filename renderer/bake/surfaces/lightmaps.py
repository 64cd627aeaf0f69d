"""Bakes the light of laid-out copies into their pages, and keeps all that another bake of the same geometry can use."""

import collections
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from ...gpu.light_table import LightTable
from ...raytrace.cache import Cache
from ...raytrace.tracer import Tracer
from ...scene.bakes import SurfaceLight
from ...scene.lightmap_texels import BURIED, STARVED, encode_direction
from ...scene.lights import Light, is_baked
from ...scene.materials import Lightmap
from ...scene.settings import Settings
from . import edges, packing
from .copies import Copy
from .denoising import Pyramid
from .direct import DirectLight, LampLight
from .finding import TexelFinder
from .indirect import LUMINANCE, IndirectLight
from .joins import Stitches, join
from .texels import Texels, dots, triangles_of

# Each takes about 600 bytes while it is baked.
_MAX_BATCH_TEXELS = 4_000_000
# A texel that is this many times wider than was asked for is marked.
_STARVED_WIDTHS = 2.5
# The fields of a `Lightmap`, and what a texel has in each until it is baked.
_BLANK: dict[str, np.ndarray] = {
    "pixels": np.zeros(3, np.float32),
    "occlusion": np.zeros((), np.uint8),
    "direction": np.array([128, 128, 128, 255], np.uint8),
    "shadow_mask": np.full(4, 255, np.uint8),
    "marks": np.zeros((), np.uint8),
}


class Lighting(NamedTuple):
    """What may differ from one bake of a batch to the next."""

    cache: Cache
    lights: list[Light]
    table_of: Callable[[dict[str, Light]], LightTable]
    # Where the cameras are. What one of them sees is not buried.
    eyes: np.ndarray


def in_batches(copies: list[Copy], light: SurfaceLight) -> list[list[Copy]]:
    """Of neighbours, each few enough to be baked at once. Joins between two batches are not stitched."""
    areas = np.array([packing.area_px(light.regions[copy.place].rects_px[:, 2:]) for copy in copies])
    if len(copies) < 2 or areas.sum() <= _MAX_BATCH_TEXELS:
        return [copies]
    centres = np.array([copy.box[0] for copy in copies])
    order = np.argsort(centres[:, np.ptp(centres, axis=0).argmax()], kind="stable")
    halves = np.split(order, [max(np.searchsorted(np.cumsum(areas[order]), areas.sum() / 2), 1)])
    return [batch for half in halves for batch in in_batches([copies[i] for i in half], light)]


def _direction(normals: np.ndarray, brightness: np.ndarray, tilt: np.ndarray, lamps: LampLight) -> np.ndarray:
    """The tilt of all the light over its brightness, and the share that lamps send from one direction."""
    of_lamps, lengths = LUMINANCE @ lamps.light, np.sqrt(np.square(lamps.way).sum(axis=0))
    if of_lamps.any():
        rises = (lamps.way * normals).sum(axis=0)
        tilt = tilt + (lamps.way - normals * rises) * (of_lamps / (np.maximum(rises, 0.1 * of_lamps) + 1e-30))
    # The mean direction of light from all around is two thirds long.
    return np.vstack([tilt, (3 * lengths - 2 * of_lamps).clip(0, of_lamps)]) / (brightness + np.float32(1e-30))


class Batch:
    def __init__(
        self, tracer: Tracer, texels: Texels, copies: list[Copy], light: SurfaceLight, settings: Settings
    ) -> None:
        self._tracer, self._texels = tracer, texels
        self._finder = TexelFinder(texels)
        pairs, rects_px = join(texels, self._finder), collections.defaultdict(list)
        for regions in (light.regions[copy.place] for copy in copies):
            rects_px[regions.page].append(regions.rects_px)
        self._sources = edges.dilated(texels, {page: np.concatenate(own) for page, own in rects_px.items()})
        self._stitches = Stitches(texels, pairs, self._sources)
        pyramid = self._pyramid = Pyramid(texels)
        self.indirect = IndirectLight(tracer, texels, pyramid, settings.quality, settings.occlusion_radius_m)
        self._direct = DirectLight(tracer, texels, pyramid, settings.quality)

    @classmethod
    def of(
        cls,
        tracer: Tracer,
        copies: list[Copy],
        light: SurfaceLight,
        settings: Settings,
        region: np.ndarray | None,
        new: set[str],
    ) -> "Batch | None":
        """None if it would have no texel. Outside the `region` it has only those of the `new` places."""
        triangles = triangles_of(tracer, copies, light, new)
        texels = triangles and Texels(tracer, triangles, light, region)
        return cls(tracer, texels, copies, light, settings) if texels else None

    def bake(
        self, lighting: Lighting, light: SurfaceLight, settings: Settings, done: float, rounds: int | None
    ) -> None:
        """Replaces its pages. With `rounds`, it stops tracing after so many, and a later call goes on from there."""
        texels, progress = self._texels, self._tracer.progress
        progress.expect(progress.done + 0.2 * (done - progress.done), 4 * len(texels))
        self._direct.start(lighting.table_of)
        lamps = self._direct.baked([lamp for lamp in lighting.lights if is_baked(lamp)])
        mask, of_mixed = self._direct.shadow_mask(lighting.lights, light.mask_channels)
        self.indirect.trace(lighting.cache, LUMINANCE @ lamps.light + of_mixed, done, rounds)
        bounced, tilt = self.indirect.light(lighting.cache, self._finder, settings.lightmap_directions)
        # Those of which the darker side of a wall wins come first.
        channels = {"pixels": bounced + lamps.light} | ({"shadow_mask": mask} if light.mask_channels else {})
        darkened, brightness = sum(map(len, channels.values())), LUMINANCE @ channels["pixels"]
        channels["occlusion"] = self.indirect.openness()[None]
        if settings.lightmap_directions:
            channels["direction"] = _direction(texels.normals.T, brightness, tilt, lamps)

        hollows, covered = self.indirect.buried(brightness)
        values, buried = np.vstack([*channels.values()]), self._unseen(hollows, lighting.eyes) | covered
        edges.keep_light_from_crossing(texels, texels.parted, values[:darkened], buried)
        # The dark behind a picture is no room, and would only draw a halo around it.
        edges.keep_light_from_crossing(texels, texels.slits, values[:darkened], buried | self.indirect.cramped())
        edges.fill_buried(texels, values, brightness, buried)
        self._stitches.close(values, buried)
        if light.mask_channels:
            # A sun's mask is 0 only well within its shadow, where readers may trust it over their shadow map.
            reached = self._pyramid.smoothed(self._pyramid.smoothed((mask[0] > 0.02).astype(np.float32))) > 0
            values[3] = np.maximum(values[3], reached / np.float32(255))
        ends = np.cumsum([*map(len, channels.values())])[:-1]
        encoded = {name: self._encoded(name, own.T) for name, own in zip(channels, np.split(values, ends), strict=True)}
        starved = texels.widths_m > _STARVED_WIDTHS * texels.triangles.wanted_widths_m[texels.owners]
        encoded["marks"] = np.where(buried, BURIED, STARVED * starved).astype(np.uint8)
        for page in texels.pages:
            light.pages[page] = self._pasted(light.pages[page], page, encoded)

    def _unseen(self, buried: np.ndarray, eyes: np.ndarray) -> np.ndarray:
        for eye in eyes:
            some = np.flatnonzero(buried)[::5]
            seen = self._tracer.are_clear(self._texels.positions[some], np.tile(eye, (len(some), 1)))
            buried &= ~np.isin(self._pyramid.islands, self._pyramid.islands[some[seen]])
        return buried

    def _encoded(self, name: str, values: np.ndarray) -> np.ndarray:
        """From a row for each texel."""
        if name == "direction":
            normals, tilts, shares = self._texels.normals, values[:, :3], values[:, 3].clip(0, 1)
            return encode_direction(tilts + normals * ((1 + shares) / 2 - dots(tilts, normals))[:, None], shares)
        if name == "pixels":
            return np.ascontiguousarray(values, np.float32)
        return (values.clip(0, 1) * 255 + 0.5).astype(np.uint8, order="C").reshape(-1, *_BLANK[name].shape)

    def _pasted(self, old: Lightmap, page: int, encoded: dict[str, np.ndarray]) -> Lightmap:
        sources, new = self._texels.page_of(self._sources, page)[1:-1, 1:-1], Lightmap(old.pixels)
        others, is_new = sources < 0, not old.pixels.any()
        for name, values in encoded.items():
            before = getattr(old, name)
            # A page that was baked without it cannot get it for a part alone.
            if before is not None or is_new or name == "marks":
                pixels = values.take(sources, axis=0, mode="clip")
                pixels[others] = _BLANK[name] if before is None else before[others]
                setattr(new, name, pixels)
        return new
