"""Pictures that a box projects on the surfaces within it."""

from collections.abc import Iterable
from typing import Annotated, Literal

import numpy as np
from msgspec import Meta, Struct

from ..photometry.units import LUMENS_PER_WATT
from .declarations import about
from .materials import Rgb, Texture, Tint

DecalMap = Literal["albedo", "emission", "normal", "orm"]
SRGB_MAPS = ("albedo", "emission")
_Repeats = Annotated[float, Meta(ge=-1e4, le=1e4)]


class DecalOptions(Struct, frozen=True, omit_defaults=True, forbid_unknown_fields=True):
    tint: Annotated[Tint, about("Tint", "Multiplies the albedo map. With no map, it is the decal's colour")] = (
        1.0,
        1.0,
        1.0,
    )
    albedo_mix: Annotated[
        float,
        about(
            "Albedo Mix", "How much the decal's colour covers the surface's. At 0 only the other maps apply", ge=0, le=1
        ),
    ] = 1.0
    opacity: Annotated[float, about("Opacity", "Fades the whole decal", ge=0, le=1)] = 1.0
    emission_nits: Annotated[float, about("Emission", "How brightly white in the emission map glows", ge=0, le=1e9)] = (
        0.0
    )
    emission_color: Annotated[Tint, about("Emission Colour", "Multiplies the emission map")] = (1.0, 1.0, 1.0)
    normal_strength: Annotated[float, about("Normal Strength", "The strength of the normal map", ge=0, le=100)] = 1.0
    uv_scale: Annotated[tuple[_Repeats, _Repeats], about("UV Scale", "How often the maps repeat")] = (1.0, 1.0)
    uv_offset: Annotated[tuple[_Repeats, _Repeats], about("UV Offset", "Shifts the maps within the decal")] = (0.0, 0.0)
    edge_fade: Annotated[
        float, about("Edge Fade", "The share of the decal's width and height that fades towards its edges", ge=0, le=1)
    ] = 0.0
    angle_begin_deg: Annotated[
        float, about("Angle Begin", "The decal starts to fade on faces that are turned this far away", ge=0, le=180)
    ] = 55.0
    angle_end_deg: Annotated[
        float, about("Angle End", "The decal is gone on faces that are turned this far away", ge=0, le=180)
    ] = 80.0
    fade_begin_m: Annotated[
        float,
        about("Fade Begin", "The camera's distance at which the decal starts to fade. 0 turns this off", ge=0, le=1e9),
    ] = 0.0
    fade_length_m: Annotated[
        float, about("Fade Length", "The distance over which the decal fades out", ge=0.001, le=1e9)
    ] = 10.0
    sort_order: Annotated[
        int, about("Sort Order", "A decal with a higher order covers one with a lower order", ge=-10000, le=10000)
    ] = 0

    @property
    def emission(self) -> Rgb:
        """In pixel values."""
        red, green, blue = (share * self.emission_nits / LUMENS_PER_WATT for share in self.emission_color)
        return red, green, blue

    @property
    def angle_cosines(self) -> tuple[float, float]:
        """Where it is gone, and where it is whole."""
        gone, whole = np.cos(np.radians([self.angle_end_deg, self.angle_begin_deg])).tolist()
        return min(gone, whole - 1e-4), whole


class Decal(Struct, eq=False):
    name: str
    # Takes the cube from -1 to 1 to its box. It projects along -Z, with the maps' top at +Y.
    matrix: np.ndarray
    options: DecalOptions = DecalOptions()
    # Ids of images. The albedo's alpha cuts out all of them.
    maps: dict[DecalMap, str] = {}
    # It misses objects that are `unlit_by` this set.
    receiver_set: str | None = None

    def texture(self, name: DecalMap) -> Texture:
        """For coordinates that run from 0 to 1 across the box, and downwards."""
        (width, height), (left, bottom) = self.options.uv_scale, self.options.uv_offset
        # Maps that do not repeat must not bleed from one edge into the other.
        inside = all(0 <= end <= 1 for end in (left, left + width, bottom, bottom + height))
        wrap: Literal["clamp", "repeat"] = "clamp" if inside else "repeat"
        return Texture(self.maps[name], offset=(left, 1 - bottom - height), scale=(width, height), wrap=(wrap, wrap))

    def reaches(self, receives_decals: bool, unlit_by: tuple[str, ...]) -> bool:
        return receives_decals and self.receiver_set not in unlit_by


def in_order(decals: Iterable[Decal]) -> list[Decal]:
    """Lowest first. Equals that share an albedo map come together, so that one call can draw them."""
    return sorted(decals, key=lambda decal: (decal.options.sort_order, decal.maps.get("albedo", ""), decal.name))
