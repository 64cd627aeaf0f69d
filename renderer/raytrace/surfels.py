"""Surfels: small pieces of surface, made where rays hit and found again by a spatial hash, with no need of UVs.

A hit's cell grows with its ray's length, as in AMD's GI-1.0, so detail follows what is asked about and not the scene's
size. A surfel serves the hits in its cell that face its way, lie near its plane, and are on its side of the walls that
a few rays find around it. That is why no light crosses a wall, however thin. Hits that no surfel serves are strays.
"""

from typing import Any

import numpy as np

from ..gpu.layouts import FAR, NONE
from ..gpu.tables import entries, table
from ..scene.settings import Region
from ..scene.transforms import normalized, to_octahedral
from .layouts import FENCE_REACH_CELLS, FENCES, SURFEL
from .lists import list_size_px, list_texture, read_list
from .tracer import Hits, Tracer

# A cell gets at most this many more surfels from one set of hits.
_MAX_ROUNDS = 3
# How far above a surfel its fences are looked for, in cells.
_FENCE_HEIGHT = 0.01
# The textures that `hit_points` fill. They overlap, as the shader reads only the alpha of a sensor's or a tint's.
_COLUMNS = slice(0, 4), slice(4, 8), slice(5, 9), slice(6, 10)


def _octahedral(normals: np.ndarray, bits: int) -> np.ndarray:
    whole = np.rint(to_octahedral(normals) * (2**bits - 2)).astype(np.uint32)
    return whole[..., 0] | whole[..., 1] << np.uint32(bits)


class Surfels:
    def __init__(self, tracer: Tracer) -> None:
        self._tracer = tracer
        self._rows = SURFEL.joined([])
        # Multiplies the least size of cells. It is raised if there would be too many.
        self.coarseness = 1.0
        self._upload()

    def __len__(self) -> int:
        return len(self._rows)

    def find(self, hits: dict[str, Any], area: list[Region], makes_do: bool = True) -> dict[str, Any]:
        """For each hit: its surfel or NONE, its cell's key, and the bits of the cell's size."""
        target, textures = self._tracer.targets(hits["hit_place"].size, ("hit_surfel",))
        self._tracer.device.state()
        inputs = self._inputs | hits | {"coarseness": self.coarseness, "makes_do": makes_do}
        self._tracer.cover(target, area, "find_surfel", (), inputs)
        return textures

    def look_up(self, points: np.ndarray, makes_do: bool = False) -> np.ndarray:
        """`find` for rows of `hit_points`."""
        names, device = ("hit_place", "hit_normal", "hit_tint", "sensor_normal"), self._tracer.device
        hits = {name: list_texture(device, points[:, columns]) for name, columns in zip(names, _COLUMNS, strict=True)}
        found = self.find(hits | {"sensor_place": hits["hit_normal"]}, [(0, 0, *list_size_px(len(points)))], makes_do)
        return read_list(found["hit_surfel"], len(points))

    def cover(self, points: np.ndarray, may_lead: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Makes surfels for the points that have none. Returns each point's surfel or NONE, and its cell's size."""
        found = self.look_up(points)
        numbers, cells_m = found[:, 0].copy(), found[:, 3].view("f4").copy()
        keys = np.ascontiguousarray(found[:, 1:3]).view("u8")[:, 0]
        for _ in range(_MAX_ROUNDS):
            if not len(candidates := np.flatnonzero((numbers == NONE) & may_lead)):
                break
            leaders = np.sort(candidates[np.unique(keys[candidates], return_index=True)[1]])
            numbers[leaders] = len(self) + np.arange(len(leaders))
            self._add(points[leaders], found[leaders, 1:3].view("u4"), cells_m[leaders])
            left = np.flatnonzero(numbers == NONE)
            numbers[left] = self.look_up(points[left])[:, 0]
        if len(left := np.flatnonzero(numbers == NONE)):
            numbers[left] = self.look_up(points[left], makes_do=True)[:, 0]
        return numbers, cells_m

    def _add(self, points: np.ndarray, keys: np.ndarray, cells_m: np.ndarray) -> None:
        positions, normals = points[:, :3], points[:, 4:7]
        fences = self._fences(
            positions, np.where(normals.any(axis=1, keepdims=True), normals, np.array([0, 1, 0], "f4")), cells_m
        )
        rows = SURFEL.rows(
            len(points),
            key=keys,
            number=len(self) + np.arange(len(points)),
            normal=_octahedral(normals, 15),
            position=positions,
            fences=fences[:, :4],
            more_fences=fences[:, 4:],
        )
        self._rows = SURFEL.joined([self._rows, rows])
        self._upload()

    def _fences(self, positions: np.ndarray, normals: np.ndarray, cells_m: np.ndarray) -> np.ndarray:
        across = normalized(np.cross(normals, np.eye(3, dtype="f4")[np.abs(normals).argmin(axis=1)]))
        turns = np.arange(FENCES, dtype="f4")[:, None, None] * (2 * np.pi / FENCES) + 0.1
        directions = (across * np.cos(turns) + np.cross(normals, across) * np.sin(turns)).reshape(-1, 3)
        lifted = positions + normals * (_FENCE_HEIGHT * cells_m)[:, None]
        sizes_m = np.tile(cells_m, FENCES)
        hits = self._tracer.cast(np.tile(lifted, (FENCES, 1)), directions, FENCE_REACH_CELLS * sizes_m)
        gaps = np.einsum("ij,ij->i", np.tile(positions, (FENCES, 1)) - hits.positions, hits.normals) / sizes_m
        steps = np.where(hits.distances < FAR, (gaps / FENCE_REACH_CELLS).clip(0, 1), 1) * 4095
        return (_octahedral(hits.normals, 10) | steps.astype(np.uint32) << np.uint32(20)).reshape(FENCES, -1).T

    def _upload(self) -> None:
        """A hash table whose slots hold the first and last of a run of surfels."""
        slot_bits = (2 * len(self) + 1).bit_length()
        slots = self._rows["key"][:, 0] >> np.uint32(32 - slot_bits)
        ends = np.cumsum(counts := np.bincount(slots, minlength=1 << slot_bits))
        device, words = self._tracer.device, self._rows.view("u4").reshape(-1, 4 * SURFEL.entries)
        self._inputs = {
            "surfels": table(device, words[np.argsort(slots, kind="stable")]),
            "surfel_slots": table(device, np.column_stack([ends - counts, ends, ends, ends]).astype(np.uint32)),
            "surfel_slot_shift": 32 - slot_bits,
        }


def hit_points(hits: Hits, min_cells_m: np.ndarray, headings: np.ndarray, alphas: np.ndarray) -> np.ndarray:
    """As `Surfels.look_up` takes them. The least cell's sign says which side was hit."""
    return entries(
        hits.positions,
        hits.distances,
        hits.normals,
        np.where(hits.from_behind, -1, 1) * (min_cells_m + 1e-12),
        headings,
        alphas,
    )
