"""The camera as one sample of one picture sees it."""

from typing import Any

import numpy as np

from ..gpu.device import gl_matrix
from ..gpu.drawing import Eye
from ..scene.cameras import Camera, projection
from ..scene.settings import Region, Settings, picture_aspect

# A thumbnail gets the shadows of a picture this large. Coarser ones would let light through thin walls.
_MIN_DETAIL_PX = 640


class View:
    def __init__(
        self,
        camera: Camera,
        settings: Settings,
        region_px: Region,
        offset_px: np.ndarray,
        clip_plane: np.ndarray | None = None,
        coarse: bool = False,
        lens_point: np.ndarray | None = None,
    ) -> None:
        """Nothing behind `clip_plane` is drawn. A `coarse` view gets only the shadows that its own size needs.

        It looks from the centre of the camera's aperture, or from where `lens_point` of the unit disc lies on that.
        """
        size_px = np.array(settings.size_px)
        centre, half_size = camera.window(picture_aspect(settings))
        step = 2 * half_size / size_px
        corner = centre - half_size + step * (region_px[:2] + offset_px)
        half_region = step * region_px[2:] / 2
        window = np.array([corner + half_region, half_region])
        rotation, eye = camera.pose[:3, :3], camera.pose[:3, 3]

        across = rotation[:, :2] @ np.column_stack([np.diag(step), corner])
        origins, directions = np.outer(eye, [0, 0, 1]), np.outer(-rotation[:, 2], [0, 0, 1])
        # A thin lens shears the view about the plane of focus, which stays where it is.
        shear = np.eye(4)
        if (aperture := camera.film.aperture) and lens_point is not None:
            offset_m = aperture.point_m(lens_point)
            shear[:2, 2:] = np.outer(-offset_m, [1 / aperture.focus_m, 1])
            eye = eye + rotation[:, :2] @ offset_m
            origins[:, 2], directions[:, 2] = eye, directions[:, 2] - rotation[:, :2] @ offset_m / aperture.focus_m
        self._origins = origins + across * camera.orthographic
        self._directions = directions + across * (not camera.orthographic)
        self._pose = camera.pose
        self._orthographic = camera.orthographic
        self._pixel_size = float(step.mean())
        # How fast a pixel widens with depth.
        self.pixel_rad = self._pixel_size * (not camera.orthographic)
        self.detail = 1.0 if coarse else min(float(size_px.max()) / _MIN_DETAIL_PX, 1.0)

        clip_from_view = projection(window, camera.near_m, camera.far_m, camera.orthographic)
        clip_from_world = clip_from_view @ shear @ np.linalg.inv(camera.pose)
        if clip_plane is not None:
            # It becomes the near plane (Lengyel 2005), scaled so that no point in view is past the far one.
            farthest = np.linalg.norm([*np.abs(window).sum(axis=0), (camera.orthographic and camera.far_m) or 1])
            clip_from_world[2] = clip_plane * (1.9 / farthest) - clip_from_world[3]
        self.clip_plane = (0.0,) * 4 if clip_plane is None else tuple(clip_plane)
        self.eye = Eye(clip_from_world, eye)
        self.inputs: dict[str, Any] = {
            "forward": tuple(-rotation[:, 2]),
            "orthographic": camera.orthographic,
            "ray_origins": gl_matrix(self._origins),
            "ray_directions": gl_matrix(self._directions),
        }

    def positions(self, pixels: np.ndarray, depths_m: np.ndarray) -> np.ndarray:
        return self.position_columns(np.vstack([pixels.T, np.ones(len(pixels))]), depths_m).T

    def position_columns(self, pixels: np.ndarray, depths_m: np.ndarray) -> np.ndarray:
        """A column for each of `pixels`, which are columns of X, Y and 1."""
        return self._origins @ pixels + self._directions @ pixels * depths_m

    def depths_m(self, positions: np.ndarray) -> np.ndarray:
        return (self._pose[:3, 3] - positions) @ self._pose[:3, 2]

    def footprints_m(self, depths_m: np.ndarray) -> np.ndarray:
        """The width of a pixel at each depth."""
        return self._pixel_size * (np.ones_like(depths_m) if self._orthographic else depths_m)
