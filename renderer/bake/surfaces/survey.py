"""Finds the charts that lie buried in solids, and those whose backs show, by a few rays from points on each.

A chart's points and rays depend on that chart alone, so that a change elsewhere does not tip its answer.
"""

from collections.abc import Iterator

import numpy as np
from msgspec.structs import replace

from ...gpu.layouts import FAR
from ...gpu.materials import glows, has_two_looks, is_blended, lobes
from ...gpu.solids import is_solid
from ...raytrace.micromaps import is_passable
from ...raytrace.tracer import Hits, Tracer, ray_offsets_m
from ...scene.bakes import Unwrap
from ...scene.geometry import Primitive
from ...scene.materials import Material
from ...scene.transforms import in_box, normalized, transform_points
from .copies import Copy

# A smaller chart has hardly more than the fewest texels anyway.
_MIN_AREA_M2 = 0.005
# A chart is buried only if a point is, for each square of this side.
_PROOF_SPACING_M, _MAX_PROOF_POINTS = 0.08, 4096
# A back shows if this share of its rays leave the scene, or go this far to the front of something.
_BACK_RAYS, _MIN_OPEN_SHARE, _MIN_OPEN_M = 32, 0.1, 0.3
# A primitive's triangles are doubled only for backs that have this area, or this share of its own.
_MIN_BACKS_M2, _MIN_BACKS_SHARE = 1.0, 0.2
# A solid that is this wide around a camera or a lamp is a room whose faces point outwards.
_MIN_ROOM_M, _EYE_RAYS = 0.6, 32
_RAYS_AT_ONCE = 1 << 19


def _sequence(numbers: np.ndarray, *steps: float) -> np.ndarray:
    return (numbers[:, None] + 0.5) * steps % 1


def _on_sphere(numbers: np.ndarray) -> np.ndarray:
    turns, heights = (_sequence(numbers, 0.618034, 0.414214) * (2 * np.pi, 2) - (0, 1)).T
    radii = np.sqrt(1 - heights**2)
    return np.column_stack([radii * np.cos(turns), heights, radii * np.sin(turns)])


def _can_be_doubled(material: Material) -> bool:
    """Whether two triangles back to back look as one with two sides does."""
    unlike = is_blended(material) or glows(material) or "FOLIAGE" in lobes(material) or has_two_looks(material)
    return material.double_sided and not unlike


def chart_triangles(copy: Copy, unwrap: Unwrap) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
    """For each primitive of triangles: its number, their corners in the world, anticlockwise, and their charts."""
    order = [0, 2, 1] if np.linalg.det(copy.matrix) < 0 else [0, 1, 2]
    for i, part in enumerate(copy.mesh.primitives):
        if part.topology == "triangles":
            triangles = unwrap.indices[i].reshape(-1, 3)[:, order]
            positions = transform_points(copy.matrix, unwrap.applied(part, i).positions).astype(np.float32)
            yield i, positions[triangles], unwrap.charts[i][triangles[:, 0]].astype(int)


class Survey:
    """Its arrays have a row for each chart of each copy in turn."""

    def __init__(self, tracer: Tracer, copies: list[Copy], unwraps: list[Unwrap], eyes: np.ndarray) -> None:
        """`eyes` are where the cameras and the lamps are."""
        self._tracer = tracer
        self._solid_primitives: dict[Primitive, bool] = {}
        geometry = tracer.geometry
        solids = [not is_passable(part) and self._is_solid(part.primitive) for part in geometry.parts]
        # For each of the tracer's copies; and last for a ray that hits nothing.
        self._solids = np.append(np.repeat(np.array(solids, bool), geometry.copy_counts), False)
        self._rooms = np.zeros_like(self._solids)
        indoors = self._find_rooms(eyes)

        self._firsts = np.cumsum([0, *(unwrap.chart_count for unwrap in unwraps)])
        corners, charts, sheets = [np.zeros((0, 3, 3), "f4")], [np.zeros(0, int)], np.zeros(self._firsts[-1], bool)
        for copy, unwrap, first in zip(copies, unwraps, self._firsts, strict=False):
            for i, own_corners, own_charts in chart_triangles(copy, unwrap) if not copy.moves else ():
                corners.append(own_corners)
                charts.append(own_charts + first)
                hollow = not self._is_solid(copy.mesh.primitives[i]) or in_box(indoors, copy.box).any()
                sheets[charts[-1]] = hollow and _can_be_doubled(copy.materials[i])
        order = np.argsort(all_charts := np.concatenate(charts), kind="stable")
        self._corners = np.concatenate(corners)[order]
        self._faces = np.cross(self._corners[:, 1] - self._corners[:, 0], self._corners[:, 2] - self._corners[:, 0])
        areas_m2 = np.linalg.norm(self._faces, axis=1).astype(float) / 2
        self._ends_m2, self._areas_m2 = np.cumsum(areas_m2), np.bincount(all_charts[order], areas_m2, len(sheets))

        large = self._areas_m2 > _MIN_AREA_M2
        proof = np.clip(self._areas_m2 / _PROOF_SPACING_M**2, 16, _MAX_PROOF_POINTS).astype(int)
        self._buried = large & self._are_buried(2 * large)
        self._buried &= self._are_buried(proof * self._buried)
        self._open_backs = self._open_shares(_BACK_RAYS * (large & sheets))

    def buried(self, number: int) -> np.ndarray:
        """For that copy's charts."""
        return self._buried[self._firsts[number] : self._firsts[number + 1]]

    def with_backs(self, number: int, unwrap: Unwrap) -> tuple[Unwrap, np.ndarray]:
        """That copy's unwrap with twins for the backs that show; and the charts whose backs have been added to it.

        A twin whose side does not show has the texels of the other side.
        """
        own = slice(self._firsts[number], self._firsts[number + 1])
        backs, areas_m2, doubled = self._open_backs[own] > _MIN_OPEN_SHARE, self._areas_m2[own], []
        added = np.zeros_like(backs)
        for i, charts in enumerate(map(np.unique, unwrap.charts) if backs.any() else ()):
            shown = charts[backs[charts]]
            if len(shown) and areas_m2[shown].sum() >= min(_MIN_BACKS_M2, _MIN_BACKS_SHARE * areas_m2[charts].sum()):
                doubled.append(i)
                # Its twins are there anyway, so a back that only just shows gets texels too, and is not black.
                added[charts[self._open_backs[own][charts] > 0]] = True
        if not doubled:
            return unwrap, np.zeros(0, int)
        twins = np.where(added, len(added) + np.cumsum(added) - 1, np.arange(len(added))).astype(np.uint32)
        lists = {name: list(getattr(unwrap, name)) for name in ("sources", "charts", "uvs", "indices")}
        result = replace(unwrap, first_backs={i: len(unwrap.sources[i]) for i in doubled}, **lists)
        for i, first in result.first_backs.items():
            result.sources[i], result.uvs[i] = np.tile(unwrap.sources[i], 2), np.tile(unwrap.uvs[i], (2, 1))
            result.charts[i] = np.append(unwrap.charts[i], twins[unwrap.charts[i]])
            result.indices[i] = np.append(
                unwrap.indices[i], unwrap.indices[i].reshape(-1, 3)[:, ::-1] + np.uint32(first)
            )
        return result, np.flatnonzero(added)

    def _is_solid(self, part: Primitive) -> bool:
        if part not in self._solid_primitives:
            self._solid_primitives[part] = bool(len(part.indices)) and is_solid(part)
        return self._solid_primitives[part]

    def _find_rooms(self, eyes: np.ndarray) -> np.ndarray:
        """Returns the eyes that are in one."""
        directions = np.tile(_on_sphere(np.arange(_EYE_RAYS)), (len(eyes), 1))
        hits = self._tracer.cast(np.repeat(eyes, _EYE_RAYS, axis=0), directions)
        inside = hits.from_behind & self._solids[hits.copies] & (hits.distances > _MIN_ROOM_M)
        self._rooms[hits.copies[inside]] = True
        self._solids &= ~self._rooms
        return eyes[inside.reshape(-1, _EYE_RAYS).any(axis=1)]

    def _rays(self, counts: np.ndarray, side: int, tries: int = 1) -> Iterator[tuple[np.ndarray, np.ndarray, Hits]]:
        """From that many points on each chart, `tries` in a row from each: each point's chart and normal, and hits."""
        all_charts, firsts = np.repeat(np.arange(len(counts)), counts), np.cumsum(counts) - counts
        starts_m2 = np.cumsum(self._areas_m2) - self._areas_m2
        for start in range(0, len(all_charts), _RAYS_AT_ONCE):
            charts = all_charts[start : start + _RAYS_AT_ONCE]
            ranks = start + np.arange(len(charts)) - firsts[charts]
            along_m2 = starts_m2[charts] + (ranks + 0.5) / counts[charts] * self._areas_m2[charts]
            triangles = np.searchsorted(self._ends_m2, along_m2).clip(max=len(self._corners) - 1)
            square = _sequence(ranks, 0.7548777, 0.5698403)
            square = np.where(square.sum(axis=1, keepdims=True) > 1, 1 - square, square)
            weights = np.column_stack([square, 1 - square.sum(axis=1)])
            # Every other point lies by an edge, where a sliver may show.
            by_edge = np.flatnonzero(ranks % 2)
            weights[by_edge, ranks[by_edge] % 3] = 0.001
            corners, faces = self._corners[triangles], side * normalized(self._faces[triangles])
            points = (weights[:, None] @ corners)[:, 0] / weights.sum(axis=1, keepdims=True)
            points += faces * (4 * ray_offsets_m(np.abs(corners).max(axis=1), faces))[:, None]
            spread = 0.98 * _on_sphere((ranks[:, None] * tries + np.arange(tries)).ravel())
            directions = normalized(np.repeat(faces, tries, axis=0) + spread)
            yield charts, faces, self._tracer.cast(np.repeat(points, tries, axis=0), directions)

    def _are_buried(self, counts: np.ndarray) -> np.ndarray:
        """Only from within a solid can a ray hit the back of one. It may well hit something else first."""
        buried = np.ones(len(counts), bool)
        for charts, _, hits in self._rays(counts, 1, tries=4):
            buried[charts[~(hits.from_behind & self._solids[hits.copies]).reshape(-1, 4).any(axis=1)]] = False
        return buried

    def _open_shares(self, counts: np.ndarray) -> np.ndarray:
        opens = np.zeros(len(counts))
        for charts, faces, hits in self._rays(counts, -1):
            clear = (~hits.from_behind & (hits.distances > _MIN_OPEN_M)) | self._rooms[hits.copies]
            # Nobody looks at the ground from the void below it.
            opens += np.bincount(charts, np.where(hits.distances < FAR, clear, faces[:, 1] > -0.5), len(counts))
        return opens / _BACK_RAYS
