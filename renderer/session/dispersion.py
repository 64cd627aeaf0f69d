"""Glass that splits light into colours: the picture is drawn once for each of red, green and blue.

Each has the index of refraction that KHR_materials_dispersion gives it. Three bands show fringes, not a whole spectrum.
"""

from collections.abc import Callable

import numpy as np
from msgspec.structs import replace

from ..core.progress import Progress, progress_between
from ..gpu.materials import is_filled
from ..passes.frame import Renderer
from ..scene.materials import Material
from ..scene.scene import Changes, Scene
from ..scene.settings import Settings

# Far brighter than anything else, even through other glass.
_MARKER_GLOW = 1e12
_MARKER = Material(emissive=(_MARKER_GLOW,) * 3, double_sided=True)


def _for_channel(material: Material, channel: int) -> Material:
    """From the blue F line to the red C line the index falls by (n - 1) over the Abbe number."""
    spread = (material.ior - 1) * material.dispersion / 20
    return replace(material, ior=max(material.ior + (channel - 1) * spread / 2, 1.0))


def _widened(mask: np.ndarray) -> np.ndarray:
    """By a pixel, for the edges that one sample misses."""
    return np.lib.stride_tricks.sliding_window_view(np.pad(mask, 1), (3, 3)).max(axis=(2, 3))


def prisms_of(scene: Scene) -> dict[str, Material]:
    return {key: m for key, m in scene.materials.items() if m.dispersion and m.ior > 1 and is_filled(m)}


def with_dispersion(
    renderer: Renderer, draw: Callable[[Settings, Progress], np.ndarray], settings: Settings, progress: Progress
) -> np.ndarray:
    prisms = prisms_of(renderer.scene)
    if not prisms or settings.view != "lit":
        return draw(settings, progress)
    pixels = draw(settings, progress_between(progress, 0, 1 / 3))
    try:
        # Each picture has its own noise, which would show as colour. So the others count only where the glass is seen.
        renderer.update(Changes(Scene(materials=dict.fromkeys(prisms, _MARKER))))
        plain = replace(settings, quality="fast", samples=1, indirect="off", bloom=0.0)
        seen = _widened(draw(plain, lambda _: progress(1 / 3))[..., 1] > _MARKER_GLOW**0.5)
        for done, channel in enumerate((0, 2) if seen.any() else (), 1):
            renderer.update(Changes(Scene(materials={key: _for_channel(m, channel) for key, m in prisms.items()})))
            own = draw(settings, progress_between(progress, done / 3, (done + 1) / 3))
            pixels[seen, channel] = own[seen, channel]
    finally:
        renderer.update(Changes(Scene(materials=prisms)))
    return pixels
