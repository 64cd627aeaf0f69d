"""The passes of a picture, for the API and for Blender's compositor alike."""

from collections.abc import Sequence

import numpy as np
from msgspec.structs import replace

from ..core.errors import FootcandleError
from ..core.progress import Progress
from ..gpu.pieces import pieces, rows_and_columns
from ..passes.equirectangular import CubeFaces
from ..passes.surface_passes import draw_surface_passes
from ..passes.tiled_rendering import check_picture_size, placed
from ..scene.cameras import Camera
from ..scene.passes import NO_DEPTH_M, PASS_NAMES, PassName
from ..scene.settings import Region, Settings
from .session import Session


def render_passes(
    session: Session,
    names: Sequence[PassName],
    camera: Camera,
    settings: Settings,
    region_px: Region | None = None,
    progress: Progress = lambda _: None,
) -> dict[PassName, np.ndarray]:
    """Floats, top row first. Normal and albedo have three numbers a pixel, and the others one."""
    if unknown := [name for name in names if name not in PASS_NAMES]:
        raise FootcandleError(f"There is no pass '{unknown[0]}'. Use {', '.join(PASS_NAMES)}.")
    region_px = region_px or (0, 0, *settings.size_px)
    check_picture_size(region_px[2:])
    if camera.film.equirectangular:
        return _panorama_passes(session, names, CubeFaces(camera, settings, region_px), region_px, progress)
    found: dict[PassName, np.ndarray] = {}
    if "illuminance" in names:
        found["illuminance"] = session.picture(camera, replace(settings, view="illuminance"), region_px, progress)[
            ..., 0
        ]
    if set(names) - {"illuminance"}:
        for piece in pieces(session.renderer.device, region_px[2:]):
            progress(1)
            own = draw_surface_passes(session.renderer, camera, settings, placed(piece, region_px), names)
            for name in own.keys() & set(names):
                if name not in found:
                    found[name] = np.empty((region_px[3], region_px[2], *own[name].shape[2:]), np.float32)
                found[name][::-1][rows_and_columns(piece.kept)] = own[name][::-1]
    return {name: np.ascontiguousarray(found[name]) for name in names}


def _panorama_passes(
    session: Session, names: Sequence[PassName], panorama: CubeFaces, region_px: Region, progress: Progress
) -> dict[PassName, np.ndarray]:
    """Depth is the distance from the camera."""
    found: dict[PassName, np.ndarray] = {}
    for face in panorama.faces:
        for name, values in render_passes(session, names, face.camera, face.settings, None, progress).items():
            if name not in found:
                found[name] = np.empty((region_px[3], region_px[2], *values.shape[2:]), np.float32)
            panorama.fill(found[name], face, values, blend=False, depths=name == "depth")
    if "depth" in found:
        np.minimum(found["depth"], NO_DEPTH_M, out=found["depth"])
    return found
