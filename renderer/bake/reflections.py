"""Captures what a reflection probe sees."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import numpy as np
from msgspec.structs import replace

from ..core.progress import Progress
from ..passes.frame import Renderer
from ..passes.frame_request import FrameRequest
from ..scene.cameras import Camera
from ..scene.panoramas import bilinear, directions, reduced
from ..scene.probes import Probe, Reflection
from ..scene.scene import Scene
from ..scene.settings import Quality, Settings
from ..scene.transforms import aimed
from ..scene.world import WORLD_ID

FACES = 6
_POSES = [aimed(np.zeros(3), side * axis) for axis in np.eye(3) for side in (1, -1)]
_SAMPLES: dict[Quality, int] = {"fast": 1, "balanced": 1, "high": 4, "ultra": 16}
_AMBIENT_WIDTH_PX = 32
# A sharper probe would show the steps of coarse shadows, and the sun leaking through their walls' joints.
_MIN_FINE_SHADOWS_PX = 128


class ProbeCapture:
    """The six faces may be drawn over several calls, with the same result as in one."""

    def __init__(
        self,
        renderer: Renderer,
        probe: Probe,
        settings: Settings,
        baked: Scene,
        staging: Callable[[], AbstractContextManager] = nullcontext,
    ) -> None:
        """`baked` has the volumes that light it, and the probes as they were last baked. It draws within `staging`."""
        self._staging = staging
        self._renderer, self._probe, self._settings = renderer, probe, settings
        self._last = baked.reflections.get(probe.reflection or "")
        self._baked = baked if probe.options.bounce else replace(baked, probes={}, reflections={})
        self._faces: dict[int, np.ndarray] = {}
        # A texel of margin, so that filtering has no seam.
        self._side_px = probe.options.resolution_px + 2
        self._half_extent = self._side_px / probe.options.resolution_px

    def draw(self, first: int = 0, count: int = FACES, progress: Progress = lambda _: None) -> Reflection | None:
        """The faces are +X, -X, +Y, -Y, +Z and -Z. Returns the reflection once all have been drawn."""
        if not 0 <= first <= first + count <= FACES:
            raise ValueError(f"A probe has faces 0 to {FACES - 1}, and no {count} of them start at {first}")
        size_px, automatic = (self._side_px, self._side_px), self._probe.automatic
        coarse = automatic and self._probe.options.resolution_px < _MIN_FINE_SHADOWS_PX
        settings = replace(
            self._settings,
            quality="fast",
            samples=1 if automatic else _SAMPLES[self._settings.quality],
            size_px=size_px,
            pixel_aspect=1.0,
            filter_width_px=1.0,
            view="lit",
            transparent_film=True,
            contact_occlusion=self._settings.contact_occlusion * (not automatic),
        )
        with self._staging():
            for face in range(first, first + count):
                pose = _POSES[face].copy()
                pose[:3, 3] = self._probe.position
                camera = Camera(pose, self._half_extent, self._probe.near_m)
                request = FrameRequest(camera, settings, (0, 0, *size_px), self._baked, coarse=coarse)
                self._faces[face] = self._renderer.draw(request, lambda _: progress(len(self._faces) / FACES))
        return self._joined() if len(self._faces) == FACES else None

    def _joined(self) -> Reflection:
        height_px = 2 * self._probe.options.resolution_px
        rays = directions(height_px, 2 * height_px)
        axes = np.abs(rays).argmax(axis=-1)
        faces = 2 * axes + (np.take_along_axis(rays, axes[..., None], -1)[..., 0] < 0)
        surfaces = np.empty((*faces.shape, 4), np.float32)
        for face, pixels in self._faces.items():
            x, y, z = (rays[faces == face] @ _POSES[face][:3, :3]).T
            surfaces[faces == face] = bilinear(
                pixels, 0.5 - x / z / self._half_extent / 2, 0.5 + y / z / self._half_extent / 2
            )
        surfaces[..., 3] = np.round(1 - surfaces[..., 3], 4).clip(0, 1)
        picture = (surfaces[..., :3] + surfaces[..., 3:] * self._world(rays)).astype(np.float32)
        ambient = self._last.ambient if self._last else None
        ambient = reduced(picture, _AMBIENT_WIDTH_PX) if self._probe.options.irradiance else ambient
        return Reflection(picture, surfaces if surfaces[..., 3].any() else None, ambient)

    def _world(self, rays: np.ndarray) -> np.ndarray:
        scene, color = self._renderer.scene, np.array(self._settings.world_color)
        if not (world := scene.worlds.get(WORLD_ID)):
            return color
        x, y, z = np.moveaxis(rays @ world.rotation, -1, 0)
        pixels = reduced(scene.panoramas[world.lighting].pixels, rays.shape[1])
        return color * bilinear(pixels, 0.5 + np.arctan2(z, x) / (2 * np.pi), np.arccos(y.clip(-1, 1)) / np.pi)
