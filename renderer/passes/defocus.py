"""Smooths depth of field.

Each sample sees the scene sharply from one point of the lens, so a few samples show a blurred edge as a few copies.
This fills the gaps with a gather filter as wide as one sample's share of the circle of confusion. A single sample
stands for the whole lens, and the filter is then all the blur there is, as in a game engine. It fails as that does:
a blurred foreground keeps a sharp outline against what is in focus.
"""

import moderngl

from ..gpu.device import Device, texture_of
from ..gpu.slicing import Work
from ..scene.cameras import Aperture
from .sampler import Sampler
from .view import View

_FILTERING = Work("defocus", 1e7)


class Defocus:
    """For one frame."""

    def __init__(self, device: Device, size_px: tuple[int, int], aperture: Aperture, sampler: Sampler) -> None:
        self._device, self._aperture, self._sampler = device, aperture, sampler
        # The filter's radius in pixels, as the mean over the samples.
        self._radii = device.target(size_px, "f4", 1)
        self._radii.clear()

    def add_sample(self, view: View, depths: moderngl.Texture, transmittance: moderngl.Texture | None) -> None:
        """`transmittance` has the depth of the last see-through surface, if the sample has any."""
        radius_m = self._aperture.radius_m * self._sampler.lens_share
        self._device.state(blend=(moderngl.ONE, moderngl.ONE))
        self._device.cover(
            self._radii,
            "defocus_radius",
            ("ATTENUATED",) * bool(transmittance),
            g_depth=depths,
            transmittance=transmittance or depths,
            lens_radius_m=radius_m / self._sampler.count,
            focus_m=self._aperture.focus_m,
            **view.inputs,
        )

    def filtered(self, picture: moderngl.Framebuffer) -> moderngl.Framebuffer:
        device = self._device
        target = device.target(picture.size, "f4")
        inputs = {"picture": texture_of(picture), "radii_px": texture_of(self._radii), "ratio": self._aperture.ratio}
        device.state()
        device.cover_area(target, device.slicer.strips(_FILTERING, (0, 0, *picture.size)), "defocus", (), inputs)
        return target
