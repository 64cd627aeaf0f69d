"""How each kind of lamp looks at the scene to make its shadow maps."""

import math
from typing import Any, NamedTuple

import numpy as np

from ...gpu.layouts import FAR, SHADOW
from ...scene.cameras import projection
from ...scene.lights import Area, Light, Point, Sun, half_angle_rad, hollow_m, needs_cube
from ...scene.transforms import aimed, transform_boxes

# A cube's faces, from the light's frame: +Z, -Z, +X, -X, +Y, -Y.
FACE_FRAMES = np.array(
    [np.eye(4)[[*axes, 3]] * [[1], [1], [sign], [1]] for axes in ((0, 1, 2), (1, 2, 0), (2, 0, 1)) for sign in (1, -1)]
)
_FLIP_Z = np.diag([1.0, 1, -1, 1])
# An area lamp with a narrower spread is a beam, which is drawn from one point behind the lamp.
_WIDEST_BEAM_RAD = math.radians(45)
# A penumbra may be this share of a map, and a cube's faces overlap by nearly as much so that it has no seam.
_WIDEST_PENUMBRA = 0.3
_FARTHEST_NEAR_PLANE_M = 0.02
_PCF_RADIUS_TEXELS = 1.0
_NO_JITTER = np.zeros(3)


class Window(NamedTuple):
    """The square that a map shows: in tangents, or in metres under a sun."""

    x: float
    y: float
    half_size: float


class Projector:
    """One viewpoint of one lamp. Projectors with equal keys draw equal maps."""

    def __init__(
        self, light: Light, bounds: np.ndarray, jitter: np.ndarray = _NO_JITTER, radius_share: float = 1.0
    ) -> None:
        """`jitter` moves the viewpoint across the lamp; `radius_share` of the lamp is left for the filter."""
        options = light.shadow
        self.radius = penumbra_radius(light) * radius_share * (options.shadow_filter == "soft")
        self.has_pcf = options.shadow_filter == "pcf"
        self.face_count = 6 if needs_cube(light) else 1
        self.far_m: float | None = None
        # Whether what is nearer than the near plane still casts. Where we chose that plane only for precision, it must.
        self.clamps = False
        pose, fields = (self._as_sun if isinstance(light.emitter, Sun) else self._as_lamp)(light, bounds, jitter)
        self.eye = pose[:3, 3]
        self.frame = _FLIP_Z @ np.linalg.inv(pose)
        # Face 1 looks out of the lamp's back.
        lit_behind = half_angle_rad(light) > math.radians(120)
        self.faces = [face for face in range(self.face_count) if face != 1 or lit_behind]
        self._one_sided = isinstance(light.emitter, Area) and not lit_behind
        self.blocker_sets = light.blocker_sets
        self.key = self.frame.tobytes(), self.near_m, self.far_m, self.clamps, self._one_sided, self.blocker_sets
        self.face_clips = self.clip_from_world(self.faces, self.window)
        fields |= {
            "frame": self.frame[:3],
            "faces": self.face_count,
            "jitter": jitter,
            "radius": self.radius,
            "min_filter_texels": _PCF_RADIUS_TEXELS * self.has_pcf,
            "strength": options.shadow_strength,
            "bias_texels": options.shadow_bias_texels,
            "max_filter_texels": options.penumbra_cap_texels or FAR,
            # Positions are good to only a few bits of the largest coordinate in the scene.
            "offset_m": 1e-6 * (np.abs(bounds[0]) + bounds[1]).max(),
        }
        # `Shadows.inputs` fills in the rest.
        self.row = np.array(tuple(fields.get(name, 0) for name in SHADOW.dtype.names or ()), SHADOW.dtype).tobytes()

    def _as_sun(self, light: Light, bounds: np.ndarray, jitter: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        pose = aimed(np.zeros(3), -(light.pose[:3, 2] + jitter), light.pose[:3, 1])
        centre, half_size = transform_boxes(_FLIP_Z @ pose.T, bounds).tolist()
        self.window = Window(centre[0], centre[1], max(half_size[:2]) * 1.03)
        self.near_m, self.far_m = centre[2] - half_size[2], centre[2] + half_size[2]
        longest_ray_m = (2 * bounds[1] / np.maximum(np.abs(pose[:3, 2]), 1e-9)).min()
        layout = light.shadow.sun_layout
        return pose, {
            "depth_bias": -self.near_m,
            "depth_scale": -2 * half_size[2],
            "widest_penumbra": self.radius * longest_ray_m,
            "distance_m": light.shadow.shadow_distance_m if layout == "cascades" else FAR * (layout == "box"),
        }

    def _as_lamp(self, light: Light, bounds: np.ndarray, jitter: np.ndarray) -> tuple[np.ndarray, dict[str, Any]]:
        emitter, pose, cone_rad = light.emitter, light.pose.copy(), half_angle_rad(light)
        pose[:3, 3] += jitter
        precise_m = min(2.0 ** round(math.log2(bounds[1].max() * 4e-4)), _FARTHEST_NEAR_PLANE_M)
        empty_m = hollow_m(light, self.radius / (penumbra_radius(light) or 1))
        self.clamps = empty_m < precise_m and not light.shadow.shadow_near_m
        self.near_m = precise_m if self.clamps else empty_m
        outline = 0.0, 0.0
        if isinstance(emitter, Area) and is_beam(light):
            setback_m = math.hypot(*emitter.size_m) / 2 / math.tan(cone_rad)
            pose[:3, 3] += pose[:3, 2] * setback_m
            self.near_m, self.clamps = self.near_m + setback_m, False
        elif isinstance(emitter, Area) and self.radius:
            # A share of a long lamp is a short piece of it, not a thin one.
            ratio = min(
                min(emitter.size_m) / math.sqrt(math.prod(emitter.size_m)) * penumbra_radius(light) / self.radius, 1
            )
            outline = (1 / ratio, ratio) if emitter.size_m[0] > emitter.size_m[1] else (ratio, 1 / ratio)
        if self.clamps:
            # A lamp that lies flush with a ceiling must not fall behind it by a rounding error.
            pose[:3, 3] -= pose[:3, 2] * (precise_m / 16)
        half_size = 1.0 if self.face_count > 1 else max(math.tan(cone_rad), 1e-3)
        self.window = Window(0.0, 0.0, half_size * (1.2 if self.radius else 1.03))
        return pose, {
            "depth_bias": 1 / self.near_m,
            "depth_scale": -1 / self.near_m,
            "widest_penumbra": _WIDEST_PENUMBRA * min(self.window.half_size, 1),
            "outline": outline,
        }

    def clip_from_world(self, face: int | list[int], window: Window) -> np.ndarray:
        square = np.array([[window.x, window.y], [window.half_size] * 2])
        clip_from_view = projection(square, self.near_m, self.far_m, orthographic=self.far_m is not None)
        return clip_from_view @ _FLIP_Z @ FACE_FRAMES[face] @ self.frame

    def lit_part(self, face: int, window: Window) -> np.ndarray:
        """The low and high corner, in clip space, of the map's part in front of the lamp.

        The filter would take the ceiling behind a panel for a blocker, if it were drawn.
        """
        corners = np.array([[-1.0, -1.0], [1.0, 1.0]])
        if self._one_sided and face > 1:
            axis = 1 if face < 4 else 0
            corners[0, axis] = np.clip(-window[axis] / window.half_size, -1, 1)
        return corners


def is_beam(light: Light) -> bool:
    return isinstance(light.emitter, Area) and half_angle_rad(light) < _WIDEST_BEAM_RAD


def penumbra_radius(light: Light) -> float:
    """The radius of the round lamp whose shadows are as soft: in metres, or a sun's tangent."""
    match emitter := light.emitter:
        case Sun():
            return math.tan(min(emitter.angular_diameter_rad / 2, 1.2))
        case Point():
            return emitter.radius_m
    radius_m = math.sqrt(emitter.area_m2 / math.pi)
    return radius_m * (0.8 if is_beam(light) else 1)


def lamp_jitter(light: Light, u: float, v: float, half: int) -> np.ndarray:
    """The offset from a lamp's centre of one of `LightSchedule.lamp_point`."""
    emitter = light.emitter
    across = np.array([math.cos(2 * math.pi * v), math.sin(2 * math.pi * v), 0])
    match emitter:
        case Area(shape="rectangle"):
            local = np.array([u / 2, v - 0.5, 0]) * (*emitter.size_m, 0)
        case Area():
            local = across * math.sqrt(u) * (*emitter.size_m, 0) / 2
        case Sun():
            local = across * math.sqrt(u) * penumbra_radius(light)
        case Point():
            # From any side, a shell of this radius is as wide, in the mean square, as the bulb's disk.
            local = (across * math.sqrt(1 - u * u) + (0, 0, u)) * emitter.radius_m * math.sqrt(0.75)
    return light.pose[:3, :3] @ local * half


def steady_bounds(bounds: np.ndarray) -> np.ndarray:
    """The scene's box, rounded outwards so that most small moves leave it, and so the shadow maps, as they were."""
    step = 2.0 ** math.floor(math.log2(max(bounds[1].max(), 1e-6) / 16))
    low, high = np.floor((bounds[0] - bounds[1]) / step - 0.25), np.ceil((bounds[0] + bounds[1]) / step + 0.25)
    return np.array([high + low, high - low]) * step / 2
