"""Traces the light that does not come straight from lamps, once a frame, for every sample to look up.

For each lobe of the surfaces in view:

1. A wide lobe has a sensor for every few pixels, which gathers from the radiance cache.
2. A narrow one, and solid glass, follows a path from each pixel; see `paths`.
3. The noise is filtered out, and the light is kept with a guide that says which surface it belongs to.

The light is found at the middles of pixels, so what a mirror shows has coarser edges than the rest.
"""

import math
from typing import Any, NamedTuple

import moderngl
import numpy as np

from ...gpu.light_table import LightTable
from ...photometry.units import LUMENS_PER_WATT, REC709_LUMINANCE
from ...raytrace.cache import Cache
from ...raytrace.grouping import group_sums
from ...raytrace.layouts import GLOSSY_RAY, TRANSMISSION_RAY
from ...raytrace.lists import read_texels
from ...raytrace.sensors import SENSOR_NAMES, TextureSensors, area_of
from ...raytrace.tracer import RAY_NAMES, Tracer
from ...scene.scene import Scene
from ...scene.settings import Quality, Region, Settings
from ..fog import fog_stretches
from ..gbuffer import GBuffer
from ..lighting import Sample, surface_inputs
from ..view import View
from .air import air_light
from .denoise import FILTER_NAMES, denoised
from .haze import Haze
from .paths import Paths
from .rays import Rays
from .style import light_styles


class Effort(NamedTuple):
    # For each sensor, in a picture of `_USUAL_SENSORS`.
    passes: int
    # For each pixel of a rough mirror.
    paths: int
    # See-through layers that get light of their own. Deeper ones borrow it.
    layers: int


_EFFORTS: dict[Quality, Effort] = {"balanced": Effort(8, 1, 2), "high": Effort(16, 2, 3), "ultra": Effort(64, 8, 6)}
_USUAL_SENSORS, _MAX_PIXELS_WITH_OWN_SENSORS = 130_000, 200_000
# What the light's variance does to the passes: from an open sky, by a room with lamps, to one with small windows.
_VARIANCES, _PASS_FACTORS = (0.5, 1.0, 3.0, 12.0), (0.5, 1.0, 1.0, 2.0)
# The finest surfel, as a share of the picture's longer side.
_MIN_CELL_SHARE = 1 / 40
# The widest step of the filter is about this share of that side.
_FILTER_SHARE = 1 / 24
# A lobe is followed if this share of its light reaches the camera.
_MIN_FOLLOWED = 0.01
# Later paths are only for lobes that matter this much.
_MIN_REPEATED = 0.15
# Glass with parallel faces, and thinner than this many pixels, is a pane. The G-buffer shows what is behind it.
_PANE_PX = 24


class Surfaces(NamedTuple):
    """A G-buffer, as shaders/passes/traced/surfaces.glsl reads it."""

    size_px: tuple[int, int]
    defines: tuple[str, ...]
    inputs: dict[str, Any]


class LobeLight(NamedTuple):
    """The defines and inputs with which shaders/passes/traced/shade.frag adds it."""

    defines: tuple[str, ...]
    inputs: dict[str, Any]


def _lobes(defines: tuple[str, ...]) -> list[str]:
    if "IRRADIANCE" in defines:
        return ["DIFFUSE_LOBE"]
    optional = {"BACK_LOBE": "FOLIAGE" in defines, "COAT_LOBE": "COAT" in defines}
    optional["GLASS_LOBE"] = {"LAYER", "CLEAR_LAYERS"} <= set(defines)
    return ["DIFFUSE_LOBE", "SPECULAR_LOBE", *filter(optional.get, optional)]


class TracedLight:
    """For one frame, or one piece of it."""

    def __init__(
        self,
        tracer: Tracer,
        cache: Cache,
        lamps: LightTable,
        scene: Scene,
        settings: Settings,
        view: View,
        region_px: Region,
    ) -> None:
        """`view` is through the middle of the lens and of each pixel."""
        self._tracer, self._cache, self._view = tracer, cache, view
        self._device, self.effort = tracer.device, _EFFORTS[settings.quality]
        pixels, side_px = math.prod(settings.size_px), max(settings.size_px)
        self._stride_px = stride_px = 1 if pixels <= _MAX_PIXELS_WITH_OWN_SENSORS else 2
        # A small picture has few sensors to share their light, and a large one many.
        doublings = round(math.log2(_USUAL_SENSORS * stride_px**2 / pixels) / 2)
        self.passes = int(self.effort.passes * 2.0 ** min(max(doublings, -1), 2))
        self._steps = min(max(round(math.log2(side_px / stride_px * _FILTER_SHARE)) + 1, 3), 7)
        self._corner_px, self._layers, self._series = region_px[:2], list[dict[str, LobeLight]](), 0
        self._air: dict[str, Any] = {}
        tracer.progress.expect(1, 2 * self.passes * math.prod(region_px[2:]) / stride_px**2)
        self._styles, style_inputs = light_styles(self._device, scene)
        fog = fog_stretches(self._device, settings, [volume for _, volume in sorted(scene.fog_volumes.items())])
        min_cell_px = side_px * _MIN_CELL_SHARE
        haze = Haze(tracer, cache, lamps, fog, view.eye.position, min_cell_px)
        self._paths = Paths(tracer, cache, lamps, haze, self.passes, min_cell_px)
        self._eye_inputs = view.inputs | {"traced_eye": view.eye.inputs["eye"]}
        self.inputs = style_inputs | {
            "stride_px": stride_px,
            "min_followed_importance": _MIN_FOLLOWED,
            "min_cell_px": min_cell_px,
            "floor_light": settings.ambient_floor_lux / (math.pi * LUMENS_PER_WATT) * (settings.view != "illuminance"),
            "traced_eye": view.eye.inputs["eye"],
            "traced_clip_from_offset": view.eye.inputs["clip_from_offset"],
            "traced_size_px": region_px[2:],
        }

    def _surfaces(self, gbuffer: GBuffer, shown: tuple[str, ...]) -> Surfaces:
        defines = (*gbuffer.defines, *[name for name in shown if name == "IRRADIANCE"])
        inputs = surface_inputs(self._device, gbuffer) | self._view.inputs | self.inputs
        return Surfaces(gbuffer.size_px, defines, inputs | {"max_share": 0.5 if self._layers else 1.0})

    def seed(self, gbuffer: GBuffer) -> None:
        """Readies the cache for the tiles of a large picture, from a small one of the whole."""
        sensors, _ = self._sensors(self._surfaces(gbuffer, ()), "DIFFUSE_LOBE")
        self._cache.seed(sensors, 4 * _USUAL_SENSORS * self.effort.passes, adapts=True)

    def add_air(self, depths_m: np.ndarray, has_fog: bool) -> None:
        """`has_fog` is false where there are only the media of meshes."""
        self._air = air_light(
            self._device,
            self._cache,
            self._view,
            depths_m,
            4 * self.effort.passes,
            has_fog or self._cache.media_bounces,
        )

    def for_fog(self) -> tuple[tuple[str, ...], dict[str, Any]]:
        """The defines and inputs of shaders/passes/fog_ambient.frag."""
        return ("TRACED",) * bool(self._air), self._air | {"floor_light": self.inputs["floor_light"]}

    def add_layer(self, gbuffer: GBuffer, shown: tuple[str, ...]) -> None:
        """The opaque surfaces come first, and then the see-through ones, nearest first."""
        self._layers.append(self._light(self._surfaces(gbuffer, shown)))

    def shade(self, sample: Sample, gbuffer: GBuffer, inputs: dict[str, Any], layer: int) -> None:
        """Adds it to the sample's picture. Layer 0 is the opaque one."""
        defines = (*sample.attenuation(inputs), *[name for name in sample.style if name == "CEL"])
        for light, own_defines, own in self._for_layer(sample, gbuffer, layer):
            self._device.state(blend=self._tracer.ADD)
            for _ in sample.strips(self._device, cost=4):
                self._device.cover(
                    sample.picture, "passes/traced/shade", own_defines + defines + light.defines, **inputs | own
                )

    def hide_behind_glass(
        self, transmittance: moderngl.Framebuffer, sample: Sample, gbuffer: GBuffer, layer: int
    ) -> None:
        """What is seen through traced glass has been added already."""
        for light, defines, inputs in self._for_layer(sample, gbuffer, layer):
            if "GLASS_LOBE" in light.defines:
                self._device.state(blend=(moderngl.ZERO, moderngl.SRC_COLOR))
                self._device.cover_area(
                    transmittance, [sample.area_px], "passes/traced/shade", (*defines, *light.defines, "HIDES"), inputs
                )

    def _for_layer(
        self, sample: Sample, gbuffer: GBuffer, layer: int
    ) -> list[tuple[LobeLight, tuple[str, ...], dict[str, Any]]]:
        lights = self._layers[min(layer, len(self._layers) - 1)]
        surfaces = self._surfaces(gbuffer, sample.defines)
        inputs = surfaces.inputs | sample.view.inputs
        own = [light for lobe, light in lights.items() if lobe != "GLASS_LOBE" or layer < len(self._layers)]
        return [(light, surfaces.defines + self._styles, inputs | light.inputs) for light in own]

    def _light(self, surfaces: Surfaces) -> dict[str, LobeLight]:
        found = {}
        for lobe in _lobes(surfaces.defines):
            gathered = {} if lobe == "GLASS_LOBE" else self._gathered(surfaces, lobe)
            followed = {} if lobe in ("DIFFUSE_LOBE", "BACK_LOBE") else self._followed(surfaces, lobe)
            baked = lobe == "DIFFUSE_LOBE" and "g_baked" in surfaces.inputs
            if gathered or followed or baked:
                defines = (lobe, *["GATHERED"] * bool(gathered), *["FOLLOWED"] * bool(followed))
                found[lobe] = LobeLight(defines, gathered | {f"followed_{name}": own for name, own in followed.items()})
        return found

    def _sensors(self, surfaces: Surfaces, lobe: str) -> tuple[TextureSensors, moderngl.Texture]:
        """And their guides."""
        width, height = (math.ceil(side / self._stride_px) for side in surfaces.size_px)
        _, textures = self._tracer.targets((width, height), SENSOR_NAMES)
        guides = self._device.texture((width, height), "u4")
        self._device.state()
        target = self._device.gl.framebuffer([*textures.values(), guides])
        self._device.cover(target, "passes/traced/sensors", (*surfaces.defines, lobe), **surfaces.inputs)
        return TextureSensors(textures), guides

    def _gathered(self, surfaces: Surfaces, lobe: str) -> dict[str, Any]:
        sensors, guides = self._sensors(surfaces, lobe)
        if not sensors.weight:
            return {}
        self._series += 1
        corner = tuple(float(side // self._stride_px) for side in self._corner_px)
        self._cache.seed(sensors, sensors.weight * self.passes, adapts=True)
        # An even number lets every other one be guided.
        passes = 2 * round(self.passes / 2 * np.interp(self._cache.variance, _VARIANCES, _PASS_FACTORS))
        means = self._cache.gather(sensors, passes, series=self._series, noise_corner=corner)
        target, noisy = self._tracer.targets(sensors.size_px, FILTER_NAMES)
        self._device.state()
        self._tracer.cover(
            target, sensors.area(0), "passes/traced/gathered", (), means | sensors.textures(0) | self.inputs
        )
        return denoised(
            self._tracer,
            noisy | self._eye_inputs | {"guides": guides},
            sensors.area(0),
            self._steps,
            ("MATT", "LEANS") * (lobe in ("DIFFUSE_LOBE", "BACK_LOBE")),
        )

    def _path_starts(self, surfaces: Surfaces, lobe: str, number: int) -> tuple[np.ndarray, Rays, np.ndarray, Any]:
        """The pixels that send a ray; the rays; the normals of those that may start on a pane; and the guides."""
        device, (_, rays) = self._device, self._tracer.targets(surfaces.size_px, RAY_NAMES)
        guides, self._series = device.texture(surfaces.size_px, "u4"), self._series + 1
        inputs = {
            "pass_number": number,
            "pass_count": self.effort.paths,
            "seed": 4096 * self._series,
            "noise_corner": self._corner_px,
        }
        device.state()
        target = device.gl.framebuffer([*rays.values(), guides])
        device.cover(target, "passes/traced/path_rays", (*surfaces.defines, lobe), **surfaces.inputs | inputs)
        directions = read_texels(rays["ray_direction"]).reshape(-1, 4)
        pixels = np.flatnonzero(directions[:, 3] > _MIN_REPEATED * bool(number))
        origins, panes = (
            read_texels(rays[name]).reshape(-1, 4)[pixels] if len(pixels) else directions[:0] for name in RAY_NAMES[::2]
        )
        own = Rays(
            origins[:, :3],
            directions[pixels, :3],
            directions[pixels, 3],
            origins[:, 3],
            self._view.pixel_rad + panes[:, 3] / 4,
            np.full(len(pixels), lobe == "GLASS_LOBE"),
        )
        # A mirror's second path would be its first again.
        kept = (panes[:, 3] > 0) | (not number)
        return pixels[kept], own.some(kept), panes[kept, :3], guides

    def _followed(self, surfaces: Surfaces, lobe: str) -> dict[str, Any]:
        device, (width, height), starts = self._device, surfaces.size_px, list[tuple]()
        while len(starts) < self.effort.paths and len((start := self._path_starts(surfaces, lobe, len(starts)))[0]):
            starts.append(start)
        if not starts:
            return {}
        pixels, panes = (np.concatenate([start[i] for start in starts]) for i in (0, 2))
        rays = Rays(*map(np.concatenate, zip(*(start[1] for start in starts), strict=True)))
        hits, tints = self._paths.first_hits(rays)
        parallel = np.einsum("ij,ij->i", panes, hits.normals) > 0.999
        if not len(
            kept := np.flatnonzero(~(parallel & hits.from_behind & (hits.distances < _PANE_PX * rays.footprints_m)))
        ):
            return {}
        pixels, rays, hits = pixels[kept], rays.some(kept), hits.some(kept)
        light = self._paths.radiances(rays, hits, tints[kept], TRANSMISSION_RAY if lobe == "GLASS_LOBE" else GLOSSY_RAY)

        own, numbers, counts = np.unique(pixels, return_inverse=True, return_counts=True)
        terms = *light.T, (light @ REC709_LUMINANCE) ** 2, 1 / hits.distances, rays.footprints_m
        means = group_sums(numbers, np.column_stack(terms)) / counts[:, None]
        # So few rays say little of their variance, so it is taken to be large.
        means[:, 3] = (means[:, 3] - 0.5 * (means[:, :3] @ REC709_LUMINANCE) ** 2) / counts
        lights, reaches, lit = *np.zeros((2, height * width, 4), np.float32), np.zeros(height * width, bool)
        lights[own], reaches[own, :2], reaches[own, 2], lit[own] = means[:, :4], means[:, 4:], 1, True
        guides = starts[0][3]
        guides.write(read_texels(guides) * lit.reshape(height, width, 1))
        noisy = {
            name: device.texture_with(texels.reshape(height, width, 4))
            for name, texels in zip(FILTER_NAMES, (lights, reaches), strict=False)
        }
        # A mirror needs no filter, and a rough one a wide one.
        widest_px = 4 * float(rays.spreads_rad.max() - self._view.pixel_rad) * max(width, height)
        steps = min(math.ceil(math.log2(max(widest_px, 1))), self._steps)
        return denoised(
            self._tracer, noisy | self._eye_inputs | {"guides": guides}, area_of(lit.reshape(height, width)), steps, ()
        )
