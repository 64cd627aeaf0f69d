"""Draws a picture of any size, in pieces if it must.

Shadow maps and the lamps' reach follow from the surfaces of the whole picture, so those are found first, and every
piece gets the same plan. Bloom spreads once the pieces are joined.
"""

import math

import numpy as np
from msgspec.structs import replace

from ..core.errors import FootcandleError
from ..core.limits import PICTURE_PIXELS
from ..core.progress import Progress
from ..gpu.layouts import TILE_PX
from ..gpu.pieces import Piece, fits, pieces, rows_and_columns
from ..raytrace.progress import RayProgress
from ..scene.budget import Scores
from ..scene.cameras import Camera
from ..scene.scene import Scene
from ..scene.settings import Region, Settings, is_traced
from .bloom import add_bloom_in_pieces
from .frame import Renderer
from .frame_request import FrameRequest
from .light_tiles import Receivers, receivers_of
from .sampler import sampler_for
from .view import View

# More than contact occlusion reaches. Glass and rough mirrors see this far into the next piece.
_MARGIN_PX = 512
# A final picture is drawn at once up to 2560x1600. Its tiles have this share of the usual side.
_MAX_TRACED_PIXELS, _TRACED_SHARE = 2**22, 0.5
_SEEDING_SIDE_PX = 400


def check_picture_size(size_px: tuple[int, int]) -> None:
    if math.prod(size_px) > PICTURE_PIXELS.maximum:
        raise FootcandleError(
            f"The picture is {size_px[0]}x{size_px[1]}, above the limit of {PICTURE_PIXELS.maximum:,} pixels. "
            "Render smaller."
        )


def placed(piece: Piece, region_px: Region) -> Region:
    """What is drawn of it, within the whole picture."""
    left, bottom, width, height = piece.drawn
    return region_px[0] + left, region_px[1] + bottom, width, height


def _find_receivers(renderer: Renderer, request: FrameRequest, progress: Progress) -> Receivers:
    width, height = size_px = request.region_px[2:]
    depths_m = np.empty((math.ceil(height / TILE_PX), math.ceil(width / TILE_PX), 4), np.float32)
    for piece in pieces(renderer.device, size_px):
        progress(0)
        own = renderer.draw(request._replace(region_px=placed(piece, request.region_px), depths_only=True), progress)
        corner = piece.kept[0] // TILE_PX, piece.kept[1] // TILE_PX
        depths_m[rows_and_columns((*corner, own.shape[1], own.shape[0]))] = own
    offset_px = sampler_for(request.camera, request.settings).pixel_offset_px(0)
    return receivers_of(depths_m, View(request.camera, request.settings, request.region_px, offset_px))


def _seed(renderer: Renderer, request: FrameRequest, progress: Progress) -> None:
    scale = _SEEDING_SIDE_PX / max(request.region_px[2:])
    width, height, left, bottom, *size_px = (
        math.ceil(n * scale) for n in (*request.settings.size_px, *request.region_px)
    )
    small = replace(request.settings, size_px=(width, height))
    renderer.draw(
        request._replace(settings=small, region_px=(left, bottom, size_px[0], size_px[1]), seeds_only=True),
        lambda _: progress(0),
    )


def render_any_size(
    renderer: Renderer,
    camera: Camera,
    settings: Settings,
    region_px: Region,
    progress: Progress,
    scores: Scores | None,
    baked: Scene | None,
    follows: bool = False,
) -> np.ndarray:
    """As `Renderer.render`. A final picture's tiles are smaller, as rays take memory, and they share one cache."""
    size_px, traced = region_px[2:], is_traced(settings)
    if traced:
        renderer.tracer.progress = RayProgress(lambda _: progress(0))
    cache = renderer.new_cache(settings, measured=settings.view == "illuminance") if traced else None
    if fits(renderer.device, size_px) and not (traced and math.prod(size_px) > _MAX_TRACED_PIXELS):
        return renderer.render(camera, settings, region_px, progress, scores, baked, cache=cache, follows=follows)
    if cache:
        _seed(renderer, FrameRequest(camera, settings, region_px, renderer.scene, styled=True, cache=cache), progress)
    pixels = np.empty((size_px[1], size_px[0], 4), np.float32)
    receivers = _find_receivers(
        renderer, FrameRequest(camera, settings, region_px, baked or renderer.scene, styled=True), progress
    )
    parts, plain = (
        pieces(renderer.device, size_px, _MARGIN_PX // (1 + traced), _TRACED_SHARE if traced else 1.0),
        replace(settings, bloom=0.0),
    )
    for number, piece in enumerate(parts):

        def report(share: float, number: int = number) -> None:
            progress((number + share) / len(parts))

        own = renderer.render(camera, plain, placed(piece, region_px), report, scores, baked, receivers, cache)
        pixels[rows_and_columns(piece.kept)] = own[::-1][piece.kept_of_drawn]
    if settings.bloom and settings.view == "lit":
        add_bloom_in_pieces(renderer.device, pixels, settings)
    return pixels[::-1]
