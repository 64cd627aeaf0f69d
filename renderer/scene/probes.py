"""Reflection probes, and what is baked for them."""

from typing import Annotated, Literal

import numpy as np
from msgspec import Struct

from .declarations import about

Shape = Literal["sphere", "box", "plane"]


class ProbeOptions(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    strength: Annotated[float, about("Strength", "Scales the reflection", ge=0, le=1000)] = 1.0
    priority: Annotated[
        int, about("Priority", "Where probes overlap, a higher one covers a lower one", ge=-1000, le=1000)
    ] = 0
    resolution_px: Annotated[
        int, about("Resolution", "The width of each of the probe's six faces, in pixels", ge=8, le=1024)
    ] = 128
    filter_quality: Annotated[
        Literal["low", "medium", "high"], about("Filter Quality", "How carefully it is blurred for rough surfaces")
    ] = "medium"
    irradiance: Annotated[bool, about("Irradiance", "Let the probe's next bake give the diffuse ambient light too")] = (
        False
    )
    bounce: Annotated[
        bool, about("Bounce", "Light each bake with the one before, so that every bake adds a bounce")
    ] = False


class Probe(Struct, eq=False):
    name: str
    shape: Shape
    # Takes the unit sphere, or the cube from -1 to 1, to where it has influence. A plane is that cube's Z = 0.
    matrix: np.ndarray
    # Where it is captured from, and within what distance of there nothing shows.
    position: np.ndarray
    near_m: float = 0.01
    # The outer share of its influence, over which it fades.
    falloff: float = 0.2
    # What its picture is projected on, given in the same way. With none, the picture is infinitely far.
    parallax: tuple[Shape, np.ndarray] | None = None
    options: ProbeOptions = ProbeOptions()
    automatic: bool = False
    # A surface is in its influence if the point this far in front of it is, which tells a wall's two sides apart.
    reach_out_m: float = 0.0
    # The id of its reflection; and whether that is an image of the author's, which no bake replaces.
    reflection: str | None = None
    given: bool = False
    # As a volume's.
    anchor: int = 0
    share: float = 1.0

    @property
    def bakes(self) -> bool:
        return self.shape != "plane" and not self.given

    @property
    def needs_bake(self) -> bool:
        return self.bakes and self.reflection is None


class Reflection(Struct, eq=False):
    """Laid out as a world's `Panorama` is."""

    # All that the probe sees.
    picture: np.ndarray
    # RGBA: the same with black for the world, and in alpha how much of the world shows. None if none does.
    # Keeping them apart lets the world stay sharp, and infinitely far.
    surfaces: np.ndarray | None = None
    # The picture that gives the diffuse ambient light, if the probe replaces that.
    ambient: np.ndarray | None = None
