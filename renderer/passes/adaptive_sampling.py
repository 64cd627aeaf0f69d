"""Lets the smooth parts of a final picture stop after a quarter of its samples.

A block of pixels has settled if it shows no edge, texture or noise by then. Later samples draw no surface there, so
they shade nothing and send no rays, and the block gets its early light back at the end.
"""

import moderngl

from ..gpu.device import Device, texture_of

# llvmpipe shades blocks of this size, and a GPU skips them well too.
_BLOCK_PX = 4
_DEFINES = (f"SETTLED_BLOCK_PX {_BLOCK_PX}",)


class SettledBlocks:
    def __init__(self, device: Device, film: moderngl.Framebuffer, share_done: float) -> None:
        """`film` holds that share of its samples."""
        self._device, self._film = device, film
        width, height = (-(-side // _BLOCK_PX) for side in film.size)
        blocks, early = device.target((width, height), "f1", 1), device.target(film.size, "f4")
        device.state()
        device.cover(blocks, "settled_blocks", _DEFINES, light=texture_of(film))
        self._inputs = {"settled": texture_of(blocks)}
        device.cover(early, "settled_light", _DEFINES, **self._inputs, light=texture_of(film), gain=1 / share_done)
        self._early = texture_of(early)

    def hide(self, depths: moderngl.Framebuffer) -> None:
        """Fills a cleared depth buffer so that nothing is drawn in them."""
        self._device.cover(depths, "settled_light", (*_DEFINES, "HIDES"), **self._inputs)

    def restore(self) -> None:
        self._device.state()
        self._film.viewport = 0, 0, *self._film.size
        self._device.cover(self._film, "settled_light", _DEFINES, **self._inputs, light=self._early, gain=1.0)
