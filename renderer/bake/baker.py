"""The steps of a bake, in order."""

import functools
import math

import numpy as np
from msgspec.structs import replace

from ..formats.messages import digest
from ..passes.frame import Progress, Renderer
from ..scene.lights import Light
from ..scene.scene import Scene
from ..scene.settings import Settings
from ..scene.volumes import Volume
from ..scene.world import WORLD_ID
from .cache import Cache, Gathered
from .fitting import fit, served_by
from .layout import EFFORTS, automatic_volumes, cache_levels
from .patches import Patches
from .probes import trace_probes
from .smoothing import smoothed
from .tracer import Tracer

# The author's grids light what moves through the air too, so their probes get more rays, up to this many in all.
_AUTHORED_RAYS_FACTOR, _MOST_AUTHORED_RAYS = 8, 16_000_000


def _world_mean(scene: Scene, settings: Settings) -> np.ndarray:
    if not (world := scene.worlds.get(WORLD_ID)):
        return np.array(settings.world_color)
    rows = scene.panoramas[world.lighting].pixels.mean(axis=1)
    weights = np.sin((np.arange(len(rows)) + 0.5) * math.pi / len(rows))
    return settings.world_color * np.average(rows, axis=0, weights=weights)


def _targets(light: Gathered) -> np.ndarray:
    """A grid has one share of the world for all three colours. What a colour gets beyond it counts as bounced."""
    share = light.world_shares.min(axis=1, keepdims=True)
    return np.hstack([light.surfaces + light.open_world * (light.world_shares - share), share])


class Baker:
    """For the renderer's scene as it stands, under these lights. The same scene always gives the same numbers."""

    def __init__(self, renderer: Renderer, lights: dict[str, Light], settings: Settings, progress: Progress) -> None:
        self._renderer = renderer
        self._settings = settings
        self.effort = EFFORTS[settings.quality]
        self.tracer = Tracer(renderer.device, renderer.scene, progress)
        self.lamps = renderer.light_table(lights)
        self.lamps.limit_reach(settings, 0.0)

    @functools.cached_property
    def automatic(self) -> list[Volume]:
        return automatic_volumes(self.tracer, self.effort)

    @functools.cached_property
    def cache(self) -> Cache:
        tracer, effort = self.tracer, self.effort
        volumes = self._renderer.scene.volumes.values()
        authored = [volume for volume in volumes if not volume.automatic and volume.options.kind != "constant"]
        found = Patches(tracer, cache_levels(tracer, self.automatic, authored, effort), effort.lines_a_cell)
        cache = Cache(tracer, found, self._renderer.world.lighting(self._settings))
        tracer.expect(0.3)
        cache.light(self.lamps, effort.lines_a_cell**2, effort.link_rays, self._settings.bounces)
        return cache

    def grids(self, volumes: dict[str, Volume]) -> Scene:
        """The volumes with their grids."""
        baked, tracer, effort = Scene(), self.tracer, self.effort
        if not volumes:
            return baked
        cache, world_mean = self.cache, _world_mean(self._renderer.scene, self._settings)
        targets = _targets(cache.rough)
        # All that any volume serves, so that a patch's rays do not depend on which are being baked.
        every = [*self.automatic, *(v for v in self._renderer.scene.volumes.values() if not v.automatic)]
        wanted = np.logical_or.reduce([served_by(volume, cache.patches) for volume in every]) & ~cache.settled
        counts = {key: math.prod(volume.samples) for key, volume in volumes.items()}
        rays = {key: self._probe_rays(volume, counts[key]) for key, volume in volumes.items()}
        work = np.cumsum([wanted.sum() * effort.patch_rays, *(counts[key] * (rays[key] + 16) for key in volumes)])
        done = (0.3 + 0.7 * work / work[-1]).tolist()
        tracer.expect(done[0])
        light = cache.gather(cache.patches.sensors.some(wanted), effort.patch_rays)
        noisy = np.average([targets[wanted], _targets(light)], axis=0, weights=[effort.link_rays, effort.patch_rays])
        targets[wanted] = smoothed(tracer, cache.patches, np.flatnonzero(wanted), noisy, light.nearness)
        for i, (key, volume) in enumerate(volumes.items()):
            grid = trace_probes(tracer, cache, volume, rays[key], (done[i], done[i + 1]))
            grid = fit(tracer, volume, grid, cache.patches, targets, world_mean)
            baked.volumes[key] = replace(volume, grid=digest(grid).hex()[:16])
            baked.grids[digest(grid).hex()[:16]] = grid
        return baked

    def _probe_rays(self, volume: Volume, count: int) -> int:
        least = self.effort.probe_rays
        return (
            least if volume.automatic else max(min(least * _AUTHORED_RAYS_FACTOR, _MOST_AUTHORED_RAYS // count), least)
        )
