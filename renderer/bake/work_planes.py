"""Where a work plane has its room, its walls and its furniture, and the plane that fits a floor or a desk."""

import itertools
import math
from collections.abc import Iterable

import numpy as np
from msgspec.structs import replace

from ..core.errors import FootcandleError
from ..raytrace.tracer import Tracer
from ..scene.geometry import islands
from ..scene.meters import Meter, MeterOptions
from ..scene.scene import Scene
from ..scene.surveys import Room
from ..scene.transforms import Y_UP_FROM_Z_UP, normalized, transform_points

_CELL_M, _MAX_CELLS_A_SIDE, _MIN_CELLS_A_SIDE = 0.1, 160, 16
# Walls are what stands at this height, which is above doors and furniture.
_WALL_HEIGHT_M = 2.3
# A rug or a threshold within this much of a floor is part of it.
_LEVEL_M = 0.05
_FAR_M = 1e4
# A closed mesh is a room, and not a solid, if it is this large each way.
_MIN_ROOM_M = 1.8
_WORK_HEIGHT_M, _WALL_MARGIN_M = 0.75, 0.5
_DESK_HEIGHTS_M = 0.3, 1.5
# A point over a floor with something this close above it is under a table or a shelf.
_UNDER_FURNITURE_M = 0.5
_DEFAULT_MAINTENANCE = 0.8
# Along each axis, both ways. They are a little askew, to miss edges, but those along a plane stay in it.
_AXES = normalized(np.array([[1, 0.013, 0], [0.017, 1, 0], [0.019, 0.023, 1]]))
_PROBES = np.concatenate([_AXES, -_AXES])


def inside_solids(tracer: Tracer, points: np.ndarray, frame: np.ndarray) -> np.ndarray:
    """Whether each point is within a piece of furniture or a wall. `frame` has a plane's axes as columns."""
    hits = tracer.cast(np.repeat(points, 6, axis=0), np.tile(_PROBES @ frame.T, (len(points), 1)), _FAR_M)
    distances_m = hits.distances.reshape(-1, 2, 3).astype(float)
    behind = (hits.from_behind & (hits.distances < _FAR_M)).reshape(-1, 6).sum(axis=1)
    return (behind >= 4) & (distances_m.sum(axis=1).min(axis=1) < _MIN_ROOM_M)


def _cell_centres(size_m: tuple[float, float]) -> np.ndarray:
    counts = np.rint(np.divide(size_m, _CELL_M)).clip(_MIN_CELLS_A_SIDE, _MAX_CELLS_A_SIDE).astype(int)
    return ((np.moveaxis(np.indices(counts.tolist()), 0, -1) + 0.5) / counts - 0.5) * np.maximum(size_m, 1e-3)


class _Lattice:
    """Cells over a plane's rectangle. Heights are above its floor or desk."""

    def __init__(self, tracer: Tracer, meter: Meter) -> None:
        self._tracer, self._meter = tracer, meter
        centres = _cell_centres(meter.size_m)
        self.shape, self.centres = centres.shape[:2], centres.reshape(-1, 2)
        self._up = np.tile(meter.pose[:3, 2], (len(self.centres), 1))
        self._is_floor = bool(meter.options.height_m or meter.options.margin_m)
        # From above the furniture, so that the underside of a table is no ceiling.
        start_m = max(meter.options.height_m, _MIN_ROOM_M if self._is_floor else 1.0)
        self.ceilings_m = start_m + tracer.cast(self.at(start_m), self._up, _FAR_M).distances.astype(float)

    def at(self, heights_m: np.ndarray | float) -> np.ndarray:
        heights_m = np.broadcast_to(heights_m, len(self.centres)) - self._meter.options.height_m
        return transform_points(self._meter.pose, np.column_stack([self.centres, heights_m]))

    def _are_blocked(self, pairs: np.ndarray, heights_m: np.ndarray | float) -> np.ndarray:
        starts, ends = self.at(heights_m)[pairs.T]
        return self._tracer.cast(starts, ends - starts, 1.0).distances <= 1

    def rooms(self, among: np.ndarray | bool = True) -> np.ndarray:
        """For each cell a number that those of one room share, or -1 where there is no floor."""
        on_floor = among & (self._tracer.cast(self.at(_LEVEL_M), -self._up, 2 * _LEVEL_M).distances <= 2 * _LEVEL_M)
        numbers = np.arange(len(self.centres)).reshape(self.shape)
        pairs = np.concatenate([np.stack([own[:-1], own[1:]], -1).reshape(-1, 2) for own in (numbers, numbers.T)])
        pairs = pairs[on_floor[pairs].all(axis=1)]
        if not len(pairs) or not self._is_floor:
            return np.where(on_floor, islands(pairs, len(on_floor)), -1)
        usual_m = float(np.percentile(self.ceilings_m[on_floor], 60, method="higher"))
        wall_m = min(_WALL_HEIGHT_M, usual_m - _LEVEL_M)
        low = self._are_blocked(pairs, 2 * _LEVEL_M)
        # A window is open at a wall's height, but has wall both below and above it.
        walls = self._are_blocked(pairs, wall_m) | (low & self._are_blocked(pairs, min(usual_m, 100) - _LEVEL_M))
        roomy = on_floor & (self.ceilings_m > wall_m) & ~inside_solids(self._tracer, self.at(wall_m), self._frame)
        rooms = np.where(roomy, islands(pairs[~walls & roomy[pairs].all(axis=1)], len(on_floor)), -1)
        # What lies under eaves, a lintel or a hanging lamp goes to the room that it opens to.
        in_the_air = ~inside_solids(self._tracer, self.at(2 * _LEVEL_M), self._frame)[pairs].any(axis=1)
        open_pairs = pairs[~self._are_blocked(pairs, _MIN_ROOM_M - _LEVEL_M) | (~low & in_the_air)]
        sources, sinks = np.concatenate([open_pairs, open_pairs[:, ::-1]]).T
        while (growing := (rooms[sources] >= 0) & (rooms[sinks] < 0)).any():
            rooms[sinks[growing]] = rooms[sources[growing]]
        return rooms

    @property
    def _frame(self) -> np.ndarray:
        return self._meter.pose[:3, :3]

    def room_at(self, point: np.ndarray | None) -> np.ndarray:
        """The cells of the room that is nearest to a point of the plane. With none, those of the largest."""
        rooms = self.rooms()
        if not len(found := np.flatnonzero(rooms >= 0)):
            return np.zeros(self.shape, bool)
        if point is None:
            return (rooms == np.bincount(rooms[found]).argmax()).reshape(self.shape)
        nearest = found[np.linalg.norm(self.centres[found] - point, axis=1).argmin()]
        cells, roofed = rooms == rooms[nearest], self.ceilings_m < _FAR_M
        # A room that stands on a larger ground may be open to it. Then it ends where its roof does.
        if self._is_floor and roofed[nearest] and roofed[cells].mean() < 0.5:
            rooms = self.rooms(cells & roofed)
            indoors = (rooms >= 0) & (rooms == rooms[nearest])
            cells = indoors if indoors.mean() * math.prod(self._meter.size_m) >= _MIN_ROOM_M**2 else cells
        return cells.reshape(self.shape)


def find_room(tracer: Tracer, meter: Meter) -> Room:
    """A plane that has been moved off its surface covers its whole rectangle."""
    lattice, options = _Lattice(tracer, meter), meter.options
    cells = lattice.room_at(np.multiply(options.anchor, meter.size_m)) if options.follows_surface else None
    if cells is None or not cells.any():
        cells = np.ones(lattice.shape, bool)
    ceiling_m = float(np.percentile(lattice.ceilings_m[cells.ravel()], 90, method="higher")) - options.height_m
    return Room(cells, ceiling_m if ceiling_m < _FAR_M else math.inf)


def kept_points(tracer: Tracer, meter: Meter, points: np.ndarray, room: Room | None) -> np.ndarray:
    """Which of a plane's points, in its own frame, are in its room, clear of its walls, and clear of furniture."""
    kept = ~inside_solids(tracer, placed := transform_points(meter.pose, points), meter.pose[:3, :3])
    if meter.options.follows_surface and meter.options.height_m:
        up = np.tile(meter.pose[:3, 2], (len(points), 1))
        kept &= tracer.cast(placed, up, _FAR_M).distances > _UNDER_FURNITURE_M
    if room:
        reach_m = max(meter.options.margin_m - float(np.max(np.divide(meter.size_m, room.cells.shape))) / 2, 0)
        for offset in itertools.product((-1, 0, 1), repeat=2):
            step = np.multiply(offset, reach_m / max(math.hypot(*offset), 1))
            kept &= room.holds(points[:, :2] + step, meter.size_m)
    return kept if kept.any() else ~kept


def _free_level(tracer: Tracer, triangles: np.ndarray, near: np.ndarray | None) -> np.ndarray:
    """Of level triangles, those of the surface with room above it: the one at `near`, or the lowest large one."""
    areas = np.linalg.norm(np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]), axis=1)
    heights_m, order = triangles[:, :, 1].mean(axis=1), np.argsort(triangles[:, :, 1].mean(axis=1))
    levels = np.split(order, np.flatnonzero(np.diff(heights_m[order]) > 0.005) + 1)
    levels = sorted(levels, key=lambda level: -areas[level].sum())[:32]
    free_areas = []
    for level in levels:
        chosen = level[np.searchsorted(np.cumsum(areas[level]), (np.arange(64) + 0.5) / 64 * areas[level].sum())]
        weights = np.random.default_rng(0).dirichlet((1, 1, 1), 64)
        points = np.einsum("nc,ncx->nx", weights, triangles[chosen]) + np.array([0, 0.004, 0])
        headroom_m = tracer.cast(points, np.tile((0.0, 1, 0), (64, 1)), _FAR_M).distances
        free = (headroom_m > _DESK_HEIGHTS_M[0]) & ~inside_solids(tracer, points, Y_UP_FROM_Z_UP[:3, :3])
        free_areas.append(areas[level].sum() * free.mean())
    usable = [level for level, area in zip(levels, free_areas, strict=True) if area > 0]
    if near is not None and (met := [level for level in usable if abs(heights_m[level[0]] - near[1]) < 0.01]):
        return triangles[met[0]]
    large = [level for level, area in zip(levels, free_areas, strict=True) if 0 < area >= 0.4 * max(free_areas)]
    if not large:
        raise FootcandleError("That has no level surface with room above it. Select a floor or a desk.")
    return triangles[min(large, key=lambda level: heights_m[level[0]])]


def _rectangle(triangles: np.ndarray) -> Meter:
    """The smallest around them that runs along one of their edges, and is turned the least from the scene's axes."""
    corners, edges = triangles.reshape(-1, 3), (triangles - np.roll(triangles, 1, axis=1)).reshape(-1, 3)
    longest = edges[np.argsort(-np.linalg.norm(edges, axis=1))[:32]]
    angles = (np.arctan2(-longest[:, 2], longest[:, 0]) + math.pi / 4) % (math.pi / 2) - math.pi / 4
    frames = [
        np.array([[math.cos(a), -math.sin(a), 0], [0, 0, 1], [-math.sin(a), -math.cos(a), 0]]) for a in (0.0, *angles)
    ]
    areas = np.array([np.ptp(corners @ frame[:, :2], axis=0).prod() for frame in frames])
    pose, frame = np.eye(4), frames[int((areas <= 1.001 * areas.min()).argmax())]
    low, high = (corners @ frame).min(axis=0), (corners @ frame).max(axis=0)
    pose[:3, :3], pose[:3, 3] = frame, frame @ (*(low + high)[:2] / 2, high[2])
    return Meter("Work Plane", pose, (float(high[0] - low[0]), float(high[1] - low[1])))


def _is_desk(tracer: Tracer, plane: Meter) -> bool:
    """Whether it is a piece of furniture, with a floor a little below on most sides."""
    sides = np.array([[1, 0, 0], [-1, 0, 0], [0, 1, 0], [0, -1, 0]]) * (*np.add(plane.size_m, 0.1) / 2, 0)
    drops_m = tracer.cast(transform_points(plane.pose, sides), np.tile((0.0, -1, 0), (4, 1)), _FAR_M).distances
    return bool(((drops_m > _DESK_HEIGHTS_M[0]) & (drops_m < _DESK_HEIGHTS_M[1])).any()) and min(plane.size_m) < 2.5


def _moved(plane: Meter, offset: np.ndarray) -> np.ndarray:
    pose = plane.pose.copy()
    pose[:3, 3] = transform_points(plane.pose, offset)
    return pose


def level_triangles(scene: Scene, instances: Iterable[str]) -> np.ndarray:
    found = [np.zeros((0, 3, 3))]
    for item in (scene.instances[key] for key in instances):
        parts = (part for part in scene.meshes[item.mesh].primitives if part.topology == "triangles")
        for part, matrix in itertools.product(parts, item.matrices):
            triangles = transform_points(matrix, part.positions)[part.indices].reshape(-1, 3, 3)
            normals = normalized(np.cross(triangles[:, 1] - triangles[:, 0], triangles[:, 2] - triangles[:, 0]))
            found.append(triangles[np.abs(normals[:, 1]) > 0.9995])
    return np.concatenate(found)


def fit_plane(tracer: Tracer, level: np.ndarray, near: np.ndarray | None) -> Meter:
    """The work plane for the floor or desk that has those `level_triangles`."""
    if not len(level):
        raise FootcandleError("That has no level surface. Select a floor or a desk.")
    surface = _rectangle(triangles := _free_level(tracer, level, near))
    # One mesh may hold many desks, so it is judged by the piece that the plane would lie on.
    if not _is_desk(tracer, piece := _fitted(tracer, surface, near, 0.0)):
        return _fitted(tracer, surface, near, _WORK_HEIGHT_M)
    centres = transform_points(np.linalg.inv(piece.pose), triangles.mean(axis=1))[:, :2]
    own = (np.abs(centres) <= np.divide(piece.size_m, 2) + _CELL_M).all(axis=1)
    return _fitted(tracer, _rectangle(triangles[own]), near, 0.0) if 0 < own.sum() < len(own) else piece


def _cropped(plane: Meter, anchor: np.ndarray, low: np.ndarray, high: np.ndarray) -> tuple[Meter, np.ndarray]:
    """That part of the plane, and where the anchor is on it."""
    pose, (width_m, depth_m) = _moved(plane, np.array([*(low + high) / 2, 0])), (high - low).tolist()
    return replace(plane, pose=pose, size_m=(width_m, depth_m)), anchor - (low + high) / 2


def _around(tracer: Tracer, plane: Meter, anchor: np.ndarray) -> tuple[Meter, np.ndarray]:
    """A part of the plane that holds the anchor's whole room. The cells of a vast ground would be larger than rooms."""
    reach_m, half_size = _CELL_M * _MAX_CELLS_A_SIDE, np.divide(plane.size_m, 2)
    while reach_m < half_size.max():
        low, high = np.maximum(anchor - reach_m, -half_size), np.minimum(anchor + reach_m, half_size)
        part, own_anchor = _cropped(plane, anchor, low, high)
        cells = _Lattice(tracer, part).room_at(own_anchor)
        reached = np.array([edge.any() for edge in (cells[0], cells[:, 0], cells[-1], cells[:, -1])])
        if cells.any() and not reached[np.concatenate([low > -half_size, high < half_size])].any():
            return part, own_anchor
        reach_m *= 4
    return plane, anchor


def _fitted(tracer: Tracer, surface: Meter, near: np.ndarray | None, height_m: float) -> Meter:
    """A plane at that height over the room, or the piece of the surface, that is at `near`, or else the largest."""
    options = MeterOptions("plane", grid="standard", follows_surface=True, height_m=height_m)
    plane = replace(surface, pose=_moved(surface, np.array([0, 0, height_m])), options=options)
    point, anchor = None if near is None else transform_points(np.linalg.inv(surface.pose), near), None
    if point is not None and abs(point[2]) <= 0.01 and (2 * np.abs(point[:2]) <= surface.size_m).all():
        plane, anchor = _around(tracer, plane, point[:2])
    # On a large floor the cells are coarse at first, and finer once the plane has shrunk to one room.
    for _ in range(2):
        lattice = _Lattice(tracer, plane)
        if not (cells := lattice.room_at(anchor)).any():
            raise FootcandleError("That surface is covered. Select the floor or the desk that is on top.")
        centres, half_size = lattice.centres[cells.ravel()], np.divide(plane.size_m, 2)
        anchor = centres[
            np.linalg.norm(centres - (centres.mean(axis=0) if anchor is None else anchor), axis=1).argmin()
        ]
        low, high = _to_the_walls(tracer, plane, centres, 2 * half_size / lattice.shape).clip(-half_size, half_size)
        plane, anchor = _cropped(plane, anchor, low, high)
    assert anchor is not None
    x, y = (anchor / plane.size_m).clip(-0.5, 0.5).round(4).tolist()
    margin_m = round(min(_WALL_MARGIN_M, 0.15 * min(plane.size_m)), 2) * bool(height_m)
    options = replace(options, anchor=(x, y), margin_m=margin_m, maintenance_factor=_DEFAULT_MAINTENANCE)
    return replace(plane, options=options)


def _to_the_walls(tracer: Tracer, plane: Meter, centres: np.ndarray, cell_m: np.ndarray) -> np.ndarray:
    """The least and the greatest X and Y of a room with those cells. Its outermost cells look for the walls."""
    bounds = np.empty((2, 2))
    for (row, side), axis in itertools.product(enumerate((-1, 1)), range(2)):
        along = centres[:, axis] * side
        # A doorway or a niche sticks out by a few cells.
        _, numbers, counts = np.unique(along.round(6), return_inverse=True, return_counts=True)
        outermost = centres[numbers == np.flatnonzero(counts >= min(1.3 / cell_m[1 - axis], counts.max() / 2))[-1]]
        starts = transform_points(plane.pose, np.column_stack([outermost, np.zeros(len(outermost))]))
        gaps_m = tracer.cast(starts, np.tile(side * plane.pose[:3, axis], (len(starts), 1)), cell_m[axis]).distances
        walled = gaps_m <= cell_m[axis]
        gap_m = float(np.median(gaps_m[walled])) if walled.mean() > 0.3 else cell_m[axis] / 2
        bounds[row, axis] = outermost[0, axis] + side * gap_m
    return bounds
