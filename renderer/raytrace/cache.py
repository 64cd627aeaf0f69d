"""The radiance cache: the light that leaves surfaces after all its bounces. Pictures, bakes and meters all read it.

It is seeded from the sensors that ask. A sample of their rays makes surfels where it hits, and some of those hits are
kept as vertices, with their true material. Each vertex gets the lamps' light, and sends a few rays that link it to
other surfels, making them if need be, wave after wave. Bounces are then sums over the links, and need no rays.

A surfel sends its light evenly in all directions or, on metal, into a wide cone. So there are no sharp caustics.
"""

import contextlib
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from ..gpu.layouts import FAR, NONE
from ..gpu.light_table import LightTable
from ..gpu.tables import entries, table
from ..photometry.units import REC709_LUMINANCE
from ..scene.settings import Settings
from .bounces import Vertices, bounced
from .foci import find_foci, with_portals
from .gather import Gather, Gathered, Wave, read_gathered
from .grouping import group_sums
from .lamps import lamp_light
from .layouts import DIFFUSE, DIFFUSE_RAY
from .links import (
    LINK_RAYS,
    KeptHits,
    SeedRays,
    kept_hits,
    link_gains,
    linked,
    read_rays,
    read_wave,
    relative_brightness,
)
from .refining import Refinement, refinement
from .sensors import PointSensors, Sensors, TextureSensors
from .surfels import Surfels
from .tracer import Tracer

# Of a gather's rays, the share that seeds the cache, and the bounds of their number.
_SEED_SHARE, _MIN_SEED_RAYS, _MAX_SEED_RAYS = 1 / 16, 6000, 600_000
# The bounds of what the light's variance does to that number. Only the first sensors get more.
_SEED_FACTORS = 0.6, 2.5
# For each seeding ray: the vertices that are kept, and the most cells.
_VERTICES_A_RAY, _CELLS_A_RAY = 1 / 4, 1 / 8
# For each vertex that a ray's share of the light pays for, the rays that may found a surfel. The others may stray.
_LEADS_A_VERTEX = 6
_LAMP_RAYS = 4
# A narrower gloss would make sparks of the lamps: for a diffuse ray, and for a glossy one.
_MIN_ALPHAS = 0.2, 0.07
# Waves end when the new surfels take less than this share of the rays.
_MAX_WAVES, _MIN_WAVE_SHARE = 8, 0.004
# Later sensors seed the cache again if more than this share of their rays would stray.
_MAX_STRAY_SHARE, _TRIAL_RAYS = 0.12, 2048
# The share of the seeding rays with which a rough cache finds the foci; and the rays that find those of some sensors.
_ROUGH_SHARE, _FOCUSING_RAYS = 1 / 6, 24_000
# Foci that serve all sensors take half of every vertex's few rays, and must bring this gain in nats.
_MIN_SHARED_GAIN = 0.25
# A gloss that sees more than this many times the light around it would make a spark.
_MAX_GLOSS_GAIN = 10
# The variance that shadow rays add if all light comes from what glows; and what that of the first bounce counts for.
_GLOW_VARIANCE, _SOURCE_WEIGHT = 1.5, 0.4
_SENSORS_AT_ONCE = 1 << 19
# Of a picture's rays, the most that refining its surfels may add.
_REFINING_SHARE = 0.15


class _Lit(NamedTuple):
    """What it takes to light some vertices again."""

    # Their sensors' texels; whether lamps light each; the light of the lamps; and that of what glows.
    sensors: np.ndarray
    takes_lamps: np.ndarray
    lamps: np.ndarray
    glow: np.ndarray
    # For each of their rays that hit nothing: its vertex, its direction, and what multiplies the world's light.
    owners: np.ndarray
    directions: np.ndarray
    gains: np.ndarray


class Cache:
    """For one scene and its lamps. The same gathers, in the same order, always give the same numbers."""

    def __init__(
        self,
        tracer: Tracer,
        lamps: LightTable,
        world: tuple[tuple[str, ...], dict[str, Any]],
        settings: Settings,
    ) -> None:
        self.media_bounces, self._filter_glossy = settings.media_bounces, settings.filter_glossy
        self._tracer, self._lamps, self._bounces = tracer, lamps, settings.bounces
        self.gatherer = Gather(tracer, world)
        self._rng, self._gathers = np.random.default_rng(0), 0
        self._seeded: Sensors | None = None
        self._foci = np.zeros((0, 5))
        # Of the light of one of the first sensors' rays, over the square of its mean.
        self.variance = self._seed_variance = 1.0
        self._empty()

    def gather(self, sensors: Sensors, passes: int, **inputs: Any) -> dict[str, Any]:
        """As `Gather.means`."""
        self.seed(sensors, sensors.weight * passes)
        return self._means(sensors, passes, **inputs)

    def _means(self, sensors: Sensors, passes: int, **inputs: Any) -> dict[str, Any]:
        self.gatherer.start(sensors)
        for wave, found in self.waves(sensors, passes, **inputs):
            self.gatherer.add(wave, found)
        return self.gatherer.means(sensors, passes)

    def gather_list(self, sensors: PointSensors, passes: int, **inputs: Any) -> Gathered:
        """`inputs` may give an `occlusion_radius_m`, or turn off `has_surfels`."""
        self.seed(sensors, len(sensors) * passes)
        pieces = [sensors]
        if len(sensors) > _SENSORS_AT_ONCE:
            pieces = [sensors.some(slice(i, i + _SENSORS_AT_ONCE)) for i in range(0, len(sensors), _SENSORS_AT_ONCE)]
        self._gathers += 1
        found = [read_gathered(self.gather(own, passes, series=self._gathers, **inputs), len(own)) for own in pieces]
        return Gathered(*map(np.concatenate, zip(*found, strict=True)))

    def waves(
        self, sensors: Sensors, passes: int, series: int = 0, **inputs: Any
    ) -> Iterator[tuple[Wave, dict[str, Any]]]:
        """Each pass, and the inputs that give its hits' light. Passes of another `series` have other rays."""
        for wave in self.gatherer.waves(sensors, passes, series, **inputs):
            found = self._surfels.find(wave.inputs, wave.area)
            yield (
                wave,
                found
                | {
                    "surfel_radiances": self._table,
                    "has_surfels": bool(self._bounces) and inputs.get("has_surfels", True),
                },
            )

    def seed(self, sensors: Sensors, rays: float, adapts: bool = False) -> None:
        """Readies the cache for that many rays from the sensors.

        If it `adapts`, as for a picture, uneven light gets more seeds, and the surfels in view get more rays.
        """
        if not self._bounces or not sensors.weight or sensors is self._seeded:
            return
        if len(self._surfels) and rays < _MIN_SEED_RAYS:
            return
        self._seeded, count = sensors, int(np.clip(rays * _SEED_SHARE, _MIN_SEED_RAYS, _MAX_SEED_RAYS))
        if len(self._surfels):
            trial = self._sample(sensors, _TRIAL_RAYS)
            hit = trial.hits.distances < FAR
            if (self._surfels.look_up(trial.points[hit])[:, 0] == NONE).sum() <= _MAX_STRAY_SHARE * _TRIAL_RAYS:
                return
        else:
            self._find_foci(sensors, max(int(count * _ROUGH_SHARE), _MIN_SEED_RAYS // 2))
        if adapts:
            factor = np.clip(self._seed_variance, _SEED_FACTORS[0], 1 if len(self._surfels) else _SEED_FACTORS[1])
            count = min(int(count * factor), _MAX_SEED_RAYS)
        first_wave = len(self._vertices)
        self._grow(self._sample(sensors, count), _MAX_WAVES)
        if adapts and self._bounces < 0 and len(self._vertices) > first_wave:
            self._refine(self._vertices[first_wave], self._lit[first_wave], rays * _REFINING_SHARE)

    def _refine(self, vertices: Vertices, lit: _Lit, max_rays: float) -> None:
        def gather(texels: np.ndarray, passes: int) -> Gathered:
            sensors, series = TextureSensors.listing(self._tracer.device, texels), (1 << 11) + len(self._vertices)
            return read_gathered(self._means(sensors, passes, series=series), len(texels))

        self._refinements.append(refinement(vertices, lit.sensors, lit.lamps, self._radiances, gather, max_rays))
        self._upload()

    @property
    def radiance_inputs(self) -> dict[str, Any]:
        """The surfels' light. A surfel keeps its number for as long as the cache lasts."""
        return {"surfel_radiances": self._table}

    def relight(self, lamps: LightTable, world: tuple[tuple[str, ...], dict[str, Any]]) -> None:
        """For other lamps and another world on the same surfaces. Only shadow rays are traced."""
        self._lamps, self.gatherer = lamps, Gather(self._tracer, world)
        self.gatherer.guide(self._foci)
        for number, (vertices, lit) in enumerate(zip(self._vertices, self._lit, strict=True)):
            sensors = TextureSensors.listing(self._tracer.device, lit.sensors)
            self._lit[number] = lit = lit._replace(lamps=self._lamp_light(sensors, lit.takes_lamps))
            direct = lit.lamps + lit.glow
            sky = self.gatherer.world_radiance(lit.directions, lit.sensors[lit.owners, 1, 3]) * lit.gains
            direct += group_sums(lit.owners, sky, len(direct))
            self._vertices[number] = vertices._replace(direct=direct.astype("f4"))
        self._bounce()

    def vertex_points(self) -> tuple[np.ndarray, np.ndarray] | None:
        """Positions and normals, for `improved_inputs`. None if the bounces are counted, as that would add one."""
        if self._bounces >= 0 or not self._vertices:
            return None
        sensors = np.concatenate([lit.sensors[:, :2] for lit in self._lit])
        return sensors[:, 0, :3], sensors[:, 1, :3]

    def improved_inputs(self, light: np.ndarray) -> dict[str, Any]:
        """As `radiance_inputs`, with less noise.

        `light` is each vertex's irradiance over pi from all but lamps, or NaN. It stands in for the vertex's few rays,
        one of which may have found a window by chance.
        """
        radiances = np.zeros_like(self._radiances)
        better = np.split(light, np.cumsum([len(lit.sensors) for lit in self._lit])[:-1])
        for vertices, lit, known in zip(self._vertices, self._lit, better, strict=True):
            own = vertices.direct - lit.lamps + (self._radiances[vertices.links] * vertices.weights).sum(axis=0)
            is_matt = (lit.sensors[:, 1, 3:] == DIFFUSE) & ~np.isnan(known)
            light = lit.lamps + np.where(is_matt, known, np.fmin(own, _MAX_GLOSS_GAIN * known))
            radiances += group_sums(vertices.surfels, vertices.albedos * light, len(radiances))
        return {"surfel_radiances": table(self._tracer.device, entries(radiances))}

    @contextlib.contextmanager
    def focused(self, sensors: Sensors) -> Iterator[bool]:
        """For a while, aims rays at where those sensors get their light from. It tells whether there are such foci."""
        foci = self._foci[:0]
        self.gatherer.guide(foci)
        if len(self._surfels):
            rays = self._sample(sensors, _FOCUSING_RAYS)
            numbers = np.where(rays.hits.distances < FAR, self._surfels.look_up(rays.points)[:, 0], NONE)
            origins, normals = rays.sensors[:, 0, :3], rays.sensors[:, 1, :3]
            foci = find_foci(
                origins, normals, rays.directions, rays.hits.distances, self._brightness(rays, numbers, self._radiances)
            )
            foci = with_portals(foci, self._tracer.portals, origins)
        self.gatherer.guide(foci if len(foci) else self._foci)
        try:
            yield bool(len(foci))
        finally:
            self.gatherer.guide(self._foci)

    def _lamp_light(self, sensors: TextureSensors, takes_lamps: np.ndarray) -> np.ndarray:
        return lamp_light(self._tracer, self._lamps, sensors, _LAMP_RAYS // 2, _LAMP_RAYS) * takes_lamps[:, None]

    def _bounce(self) -> None:
        self._radiances = bounced(self._vertices, len(self._surfels), self._bounces, self._tracer.progress)
        self._upload()

    def _upload(self) -> None:
        changes = sum(group_sums(*own, len(self._radiances)) for own in self._refinements)
        self._table = table(self._tracer.device, entries(np.maximum(self._radiances + changes, 0)))

    def _empty(self) -> None:
        self._lit: list[_Lit] = []
        self._surfels = Surfels(self._tracer)
        self._vertices: list[Vertices] = []
        self._radiances = np.zeros((0, 3), np.float32)
        self._refinements: list[Refinement] = []
        self._upload()

    def _find_foci(self, sensors: Sensors, count: int) -> None:
        """And the variances, all from a rough cache that is then dropped."""
        rays = self._sample(sensors, count)
        waves = self._grow(rays, 2)
        # All bounced light starts where lamps fall. Rays must find those places, however even the room is in the end.
        first_bounce = bounced(self._vertices, len(self._surfels), 1, self._tracer.progress)
        totals, sources = (
            [self._brightness(own, numbers, radiances) for own, numbers in waves]
            for radiances in (self._radiances, first_bounce)
        )
        glow = float(self._lit[0].glow.mean()) if self._lit else 0.0
        glow_share = glow / (glow + float(totals[0].mean()) + 1e-30)
        totals, sources = (relative_brightness(own, [wave for wave, _ in waves]) for own in (totals, sources))
        self.variance = float(totals[0].var()) + _GLOW_VARIANCE * glow_share
        self._seed_variance = max(self.variance, _SOURCE_WEIGHT * float(sources[0].var()))
        # Each wave has an equal say.
        brightness = [(total + source) / len(total) for total, source in zip(totals, sources, strict=True)]
        columns = [
            (own.sensors[:, 0, :3], own.sensors[:, 1, :3], own.directions, own.hits.distances) for own, _ in waves
        ]
        origins, normals, directions, distances_m = map(np.concatenate, zip(*columns, strict=True))
        found = find_foci(origins, normals, directions, distances_m, np.concatenate(brightness), _MIN_SHARED_GAIN)
        self._foci = with_portals(found, self._tracer.portals, rays.sensors[:, 0, :3])
        self._empty()
        self.gatherer.guide(self._foci)

    def _brightness(self, rays: SeedRays, numbers: np.ndarray, radiances: np.ndarray) -> np.ndarray:
        radiances = np.vstack([radiances, np.zeros(3, "f4")])[numbers]
        escaped = rays.hits.distances >= FAR
        radiances[escaped] = self.gatherer.world_radiance(rays.directions[escaped], DIFFUSE)
        return (radiances * rays.tinted).clip(0) @ REC709_LUMINANCE

    def _sample(self, sensors: Sensors, count: int) -> SeedRays:
        # Two rays each, as one of two is guided.
        texels = sensors.picked((np.arange(count // 2) + self._rng.random(count // 2)) / (count // 2 + 1e-6))
        listed = TextureSensors.listing(self._tracer.device, texels)
        waves = self.gatherer.waves(listed, 2, int(self._rng.integers(1 << 16)), with_glow=False)
        return read_rays([read_wave(wave, len(texels)) for wave in waves], texels)

    def _grow(self, rays: SeedRays, max_waves: int) -> list[tuple[SeedRays, np.ndarray]]:
        """Returns each wave's rays, and the surfels that they hit."""
        budget, flows = len(rays.weights) * _VERTICES_A_RAY, np.full(len(rays.weights), 1 / len(rays.weights))
        if not len(self._surfels):
            self._fit_cells(rays.points[rays.hits.distances < FAR], len(rays.weights) * _CELLS_A_RAY)
        waves = []
        parents: Vertices | None = None
        for wave in range(max_waves + 1):
            old_count, hit = len(self._surfels), np.flatnonzero(rays.hits.distances < FAR)
            hit, grows = (
                self._rng.permutation(hit),
                wave < max_waves and flows[hit].sum() > _MIN_WAVE_SHARE * bool(wave),
            )
            # A ray may found a surfel as often as it matters.
            may_lead = self._rng.random(len(hit)) < flows[hit] * budget * _LEADS_A_VERTEX
            # The first vertices' first rays always may, so that each of those has a link.
            may_lead = grows & (may_lead | ((hit < len(flows) // LINK_RAYS) & (wave == 1)))
            numbers, cells_m = np.full(len(flows), NONE), np.zeros(len(flows), np.float32)
            numbers[hit], cells_m[hit] = self._surfels.cover(rays.points[hit], may_lead)
            waves.append((rays, numbers))
            if parents:
                self._vertices.append(linked(parents, rays, numbers, self.media_bounces))
            if len(self._surfels) == old_count:
                break
            kept = kept_hits(numbers, hit[numbers[hit] >= old_count], rays.weights, flows, budget)
            sources = np.tile(parents.surfels, LINK_RAYS) if parents else numbers
            if not (expanded := self._expand(rays, kept, numbers[kept.rays], sources[kept.rays], cells_m[kept.rays])):
                break
            parents, rays, flows = expanded
        self._bounce()
        return waves

    def _fit_cells(self, points: np.ndarray, max_cells: float) -> None:
        """Where the rays spread over much, most would have a cell of their own, and later ones would stray."""
        for _ in range(12):
            keys = np.ascontiguousarray(self._surfels.look_up(points)[:, 1:3]).view("u8")
            if len(np.unique(keys)) <= max_cells:
                return
            self._surfels.coarseness *= 1.6

    def _expand(
        self,
        rays: SeedRays,
        kept_rays: KeptHits,
        surfels: np.ndarray,
        sources: np.ndarray,
        cells_m: np.ndarray,
    ) -> tuple[Vertices, SeedRays, np.ndarray] | None:
        """Makes vertices of hits. Returns them, their rays, and how much each of those matters.

        Until their rays are linked, their one link is to the `sources`: the surfels that the hits' own rays came from.
        """
        kept, shares, flows = kept_rays
        tracer, hits = self._tracer, rays.hits.some(kept)
        # Cycles' rule: the less likely a path, the more it blurs the gloss that it meets.
        blurs = (
            0.5 * np.sqrt((1 - rays.densities[kept] / (self._filter_glossy + 1e-9)).clip(0)) * bool(self._filter_glossy)
        )
        optics = tracer.optics(hits, rays.directions[kept], cells_m / 4, DIFFUSE_RAY, blurs)
        min_cells_m = 1.5 * cells_m / self._surfels.coarseness
        # Each lobe has a sensor of its own. A faint gloss has one now and then, and counts for more then.
        totals = optics.albedos[:, :3] + optics.glosses[:, :3]
        chances = (1.5 * optics.glosses[:, :3] / (totals + 1e-9)).max(axis=1).clip(1e-9, 1)
        gloss = optics.glosses[:, :3] * ((self._rng.random(len(kept)) < chances) / chances)[:, None].astype("f4")
        min_alphas = np.where(
            rays.points[kept, 9] == DIFFUSE, _MIN_ALPHAS[0], np.maximum(rays.points[kept, 9] / 2, _MIN_ALPHAS[1])
        )
        lobes = [
            (totals - gloss, hits.positions, hits.normals, DIFFUSE),
            (optics.back_albedos[:, :3], hits.behind, -hits.normals, DIFFUSE),
            (
                gloss,
                hits.positions,
                hits.normals,
                np.maximum(optics.glosses[:, 3], min_alphas),
            ),
        ]
        classes, chosen = (
            tracer.copy_classes[hits.copies],
            [np.flatnonzero(albedo.max(axis=1) > 1e-5) for albedo, *_ in lobes],
        )
        own, albedos = (
            np.concatenate(chosen),
            np.concatenate([lobe[0][some] for lobe, some in zip(lobes, chosen, strict=True)]),
        )
        texels = np.concatenate(
            [
                entries(positions, min_cells_m, normals, alphas, normals, classes, -rays.directions[kept], 1.0)[some]
                for (_, positions, normals, alphas), some in zip(lobes, chosen, strict=True)
            ]
        ).reshape(-1, 4, 4)
        if not len(texels):
            return None
        texels[:, 3, :3] *= 1 + optics.albedos[own, 3:]
        sensors, count = TextureSensors.listing(tracer.device, texels), len(texels)
        # What a solid's faces reflect of a lamp to and fro inside it is already part of what its shadow lets through.
        takes_lamps = ~(hits.from_behind & tracer.is_solid_glass(hits.copies))[own]
        lamps, waves = self._lamp_light(sensors, takes_lamps), []
        self.gatherer.start(sensors)
        for wave in self.gatherer.waves(sensors, LINK_RAYS, int(self._rng.integers(1 << 16))):
            self.gatherer.add(wave, {"hit_surfel": wave.hit_ids, "surfel_radiances": self._table, "has_surfels": False})
            waves.append(read_wave(wave, count))
        unlinked = read_gathered(self.gatherer.means(sensors, LINK_RAYS), count)
        links = read_rays(waves, texels)
        links = links._replace(densities=np.minimum(links.densities, np.tile(rays.densities[kept[own]], LINK_RAYS)))
        direct = lamps + unlinked.surfaces + unlinked.sky
        escaped = np.flatnonzero(links.hits.distances >= FAR)
        self._lit.append(
            _Lit(
                texels,
                takes_lamps,
                lamps,
                unlinked.surfaces,
                escaped % count,
                links.directions[escaped],
                link_gains(links)[escaped],
            )
        )
        vertices = Vertices(
            surfels[own], (albedos * shares[own, None]).astype("f4"), direct.astype("f4"), sources[own], np.zeros(0)
        )
        return vertices, links, np.tile(flows[own] * albedos.max(axis=1) / LINK_RAYS, LINK_RAYS)
