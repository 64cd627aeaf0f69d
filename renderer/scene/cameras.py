"""Cameras. Each looks along the -Z of its pose, with +Y up."""

from typing import Literal

import numpy as np
from msgspec import Struct


class Film(Struct, frozen=True, forbid_unknown_fields=True):
    """How a camera's view meets a picture of any shape."""

    # The side of the picture that the camera's extent spans; "auto" is the longer one.
    fit: Literal["auto", "horizontal", "vertical"] = "vertical"
    # In widths of that side.
    shift: tuple[float, float] = (0.0, 0.0)

    def half_size(self, aspect: float) -> np.ndarray:
        """Half the view's width and height, when half the fitted side is 1."""
        horizontal = self.fit == "horizontal" or (self.fit == "auto" and aspect >= 1)
        return np.array([1, 1 / aspect] if horizontal else [aspect, 1])


class Camera(Struct, eq=False):
    pose: np.ndarray
    # Half the fitted side: a tangent in perspective, metres when orthographic.
    half_extent: float
    near_m: float
    far_m: float | None = None
    orthographic: bool = False
    film: Film = Film()
    names: tuple[str, ...] = ()

    def window(self, aspect: float) -> np.ndarray:
        """The view's centre and half size, as two rows, in the unit of `half_extent`."""
        return self.half_extent * np.array([2 * np.array(self.film.shift), self.film.half_size(aspect)])


def projection(window: np.ndarray, near_m: float, far_m: float | None, orthographic: bool) -> np.ndarray:
    """GL clip space from view space. A perspective view needs no far plane."""
    centre, half_size = window
    matrix = np.zeros((4, 4))
    matrix[[0, 1], [0, 1]] = 1 / half_size
    if orthographic:
        assert far_m is not None
        matrix[:2, 3] = -centre / half_size
        matrix[2, 2:] = -2 / (far_m - near_m), -(far_m + near_m) / (far_m - near_m)
        matrix[3, 3] = 1
    else:
        stretch = 1.0 if far_m is None else far_m / (far_m - near_m)
        matrix[:2, 2] = centre / half_size
        matrix[2, 2:] = 1 - 2 * stretch, -2 * near_m * stretch
        matrix[3, 2] = -1
    return matrix
