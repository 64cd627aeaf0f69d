"""The texels of some copies' lightmaps as points on the surfaces, and which of them have nothing between them."""

from typing import NamedTuple

import numpy as np

from ...raytrace.lists import read_texels
from ...raytrace.sensors import PointSensors, sensor_points
from ...raytrace.tracer import Tracer, ray_offsets_m
from ...scene.bakes import SurfaceLight
from ...scene.transforms import in_box
from .copies import Copy

# The middle, and a rotated grid, which has an even step along both axes.
_SUBTEXELS = np.array([[0, 0], [0.125, 0.375], [-0.125, -0.375], [0.375, -0.125], [-0.375, 0.125]], np.float32)
# To the texel's left, right, top and bottom.
STEPS_PX = np.array([[-1, 0], [1, 0], [0, -1], [0, 1]])
# The side of the finest surfel that a texel's rays need.
_CELL_TEXELS = 6
# A texel's middle may lie on an edge, and by rounding just past it, inside the next wall.
_INSET_PX = 0.02
# A gap parts two texels as a wall does, if it is lower than this share of their width, and than this.
_SLIT_TEXELS, _MAX_SLIT_M = 0.3, 0.03
# A texel is covered by what lies in front of it within its own width, and within this.
_MAX_COVER_M = 0.12
# Faces are flush if they differ by this share of their distance from the origin.
_FLUSH_SHARE = 2.0**-18
# In `Texels.numbers`: no surface lies there; and one does that is not baked.
EMPTY, OTHER = -1, -2


def dots(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return np.einsum("ij,ij->i", a, b)


class Triangles(NamedTuple):
    """A row for each. Corners come before coordinates."""

    corners_px: np.ndarray
    # Positions just off the surface, then normals.
    corners: np.ndarray
    pages: np.ndarray
    rects_px: np.ndarray
    classes: np.ndarray
    # Of a texel at the density that its copy asks for.
    wanted_widths_m: np.ndarray
    # Whether it is baked outside a region too.
    whole: np.ndarray


def triangles_of(tracer: Tracer, copies: list[Copy], light: SurfaceLight, whole: set[str]) -> Triangles | None:
    found = []
    for copy in copies:
        regions = light.regions[copy.place]
        unwrap = light.unwraps[regions.unwrap]
        # In an imported layout, a back that borrows its front's texels is a later chart in the same place.
        owns_texels = np.zeros(len(regions.rects_px), bool)
        owns_texels[np.unique(regions.rects_px @ np.exp2([0, 13, 26, 39]), return_index=True)[1]] = True
        for i, part in enumerate(copy.mesh.primitives):
            if part.topology != "triangles":
                continue
            indices, charts = unwrap.indices[i].reshape(-1, 3), unwrap.charts[i]
            indices = indices[owns_texels[charts[indices[:, 0]]]]
            if first := unwrap.first_backs.get(i):
                # Some twins only borrow their front's texels.
                indices = indices[
                    (indices[:, 0] < first)
                    | (charts[indices[:, 0]] != charts[indices[:, 0] - first * (indices[:, 0] >= first)])
                ]
            positions, normals, faces = copy.corners(unwrap.applied(part, i), indices.ravel())
            positions += (faces * 2 * ray_offsets_m(np.abs(positions).max(axis=1), faces)[:, None])[:, None]
            width_m = 1 / (light.texels_per_m * copy.visibility.lightmap_scale)
            same = regions.page, tracer.class_of(copy.visibility), np.float32(width_m), copy.place in whole
            pages, *rest = (np.full(len(indices), value) for value in same)
            corners = np.concatenate([positions, normals], axis=2, dtype=np.float32)
            own = Triangles(
                regions.texels(unwrap, i)[indices], corners, pages, regions.rects_px[charts[indices[:, 0]]], *rest
            )
            found.append(own if (sound := faces.any(axis=1)).all() else Triangles(*(rows[sound] for rows in own)))
    return Triangles(*map(np.concatenate, zip(*found, strict=True))) if any(len(own.pages) for own in found) else None


def _drawn(tracer: Tracer, corners_px: np.ndarray, side_px: int) -> np.ndarray:
    """For each of the subtexels, and each texel of the page: the triangle that lies there, or -1."""
    device = tracer.device
    program = device.program("bake/texels.vert", "bake/texels.frag", ())
    corners, (a, b, c) = [(device.gl.buffer(corners_px), "2f", "a_texel")], corners_px.transpose(1, 0, 2)
    # With a margin for the rasteriser's rounding.
    lows, highs = np.minimum(np.minimum(a, b), c) - np.float32(0.51), np.maximum(np.maximum(a, b), c) - np.float32(0.49)
    texture = device.texture((side_px, side_px), "f4", 1)
    target, found = device.gl.framebuffer([texture]), np.empty((len(_SUBTEXELS), side_px**2), np.int32)
    for shift, own in zip(_SUBTEXELS, found, strict=True):
        tracer.progress()
        target.use()
        target.clear(-1)
        device.state()
        program.set(shift_px=tuple(shift), side_px=side_px)
        # Most triangles of a detailed mesh lie between the points, and drawing them would take most of the time.
        spans = np.floor(highs - shift) >= lows - shift
        if len(some := np.flatnonzero(spans[:, 0] & spans[:, 1])):
            indices = device.gl.buffer((3 * some[:, None] + np.arange(3)).astype(np.uint32))
            device.gl.vertex_array(program.gl_program, corners, indices).render()
        own[:] = read_texels(texture).ravel()
    return found


class Texels:
    """Arrays have a row for each texel that lies on a surface. With a `region`, those outside it are left out."""

    def __init__(self, tracer: Tracer, triangles: Triangles, light: SurfaceLight, region: np.ndarray | None) -> None:
        self._tracer, self.triangles = tracer, triangles
        self._measure_triangles()
        # The pages lie one after another in `numbers`, each with a border of one texel.
        self.sides_px = np.array([len(page.pixels) for page in light.pages])
        sizes = (self.sides_px + 2) ** 2 * np.isin(np.arange(len(light.pages)), triangles.pages)
        self._page_starts = np.cumsum(sizes) - sizes
        self.pages = np.flatnonzero(sizes).tolist()
        self.numbers = np.full(sizes.sum(), EMPTY, np.int32)
        self.places_px, self.owners, self._subtexel_owners = map(
            np.concatenate, zip(*map(self._covered, self.pages), strict=True)
        )
        self.positions, self.normals = self._points(self.owners, self.places_px + np.float32(0.5))
        if region is not None:
            self.numbers[self.slots(self.owners, self.places_px)] = OTHER
            kept = in_box(self.positions, region) | triangles.whole[self.owners]
            for name in ("places_px", "owners", "_subtexel_owners", "positions", "normals"):
                setattr(self, name, getattr(self, name)[kept])
        self.own_slots = self.slots(self.owners, self.places_px)
        self.numbers[self.own_slots] = np.arange(len(self))
        self.strides = (self.sides_px + 2)[triangles.pages[self.owners]]
        self.widths_m = self._widths_m[self.owners]
        # Numbers that tell the charts apart.
        self.charts = self.slots(np.arange(len(triangles.pages)), triangles.rects_px)[self.owners]
        # Grids over the texels have cells of `unit_m` times powers of two. These are the powers of their own widths.
        self.unit_m = 1 / light.texels_per_m
        self.levels = np.rint(np.log2(self.widths_m / self.unit_m)).astype(int)
        # As the wall behind a picture is. Their darkness is too fine to draw, and would only make a halo around it.
        reaches = self.normals * np.minimum(self.widths_m, _MAX_COVER_M)[:, None]
        self.covered = ~tracer.are_clear(self.positions, self.positions + reaches)
        self._find_neighbours()

    def __len__(self) -> int:
        return len(self.owners)

    def slots(self, owners: np.ndarray, places_px: np.ndarray) -> np.ndarray:
        """Where `numbers` has those texels of those triangles' pages."""
        pages = self.triangles.pages[owners]
        return self._page_starts[pages] + (places_px[:, 1] + 1) * (self.sides_px[pages] + 2) + places_px[:, 0] + 1

    def page_of(self, values: np.ndarray, page: int) -> np.ndarray:
        """A view of that page, with its border, in an array that is laid out as `numbers` is."""
        side_px = self.sides_px[page] + 2
        return values[self._page_starts[page] :][: side_px**2].reshape(side_px, side_px)

    def are_clear(self, a: np.ndarray, b: np.ndarray, across_charts: bool = False) -> np.ndarray:
        """Whether nothing stands between those texels."""
        return self.are_seen(a, self.positions.take(b, axis=0), self.normals.take(b, axis=0), across_charts)

    def are_seen(self, a: np.ndarray, ends: np.ndarray, other_ups: np.ndarray, across_charts: bool) -> np.ndarray:
        """From points near them, with those normals. The line clears the bulge of a curve, and a small step."""
        starts, ups = self.positions.take(a, axis=0), self.normals.take(a, axis=0)
        offsets = ends - starts
        lifts = 1.1 * np.maximum(np.abs(dots(offsets, ups)), np.abs(dots(offsets, other_ups)))
        # It passes over the edges of faces that end flush with the surface, as the sides of floor tiles do.
        lifts = (lifts + _FLUSH_SHARE * (np.sqrt(dots(starts, starts)) + 32 * self.widths_m[a]))[:, None]
        # A texel that lies in a wall's very plane must be parted from both sides.
        offsets *= _INSET_PX / 4
        lifted = starts + ups * lifts, ends + other_ups * lifts
        clear = self._tracer.are_clear(lifted[0] - offsets, lifted[1] + offsets)
        if across_charts:
            # Of two pieces that overlap, the lower must not be lifted out through the upper.
            is_lower = (dots(offsets, ups) > 0)[:, None]
            clear &= self._tracer.are_clear(np.where(is_lower, starts, ends), np.where(is_lower, *lifted))
        return clear

    def _have_headroom(self, a: np.ndarray, b: np.ndarray) -> np.ndarray:
        """False where only a slit joins those neighbours, as under a door, or by a ceiling that misses its wall."""
        lifts_m = np.minimum(_SLIT_TEXELS * self.widths_m[a], _MAX_SLIT_M)[:, None]
        starts, ends = (self.positions.take(own, axis=0) + self.normals.take(own, axis=0) * lifts_m for own in (a, b))
        return self._tracer.are_clear(starts, ends)

    def sensors(self, chosen: np.ndarray, spread: bool = False) -> PointSensors:
        """At the middles of those texels; or if `spread`, at four points each."""
        points = [own.take(chosen, axis=0) for own in (self.positions, self.normals)]
        if spread:
            owners = self._subtexel_owners[chosen]
            # A texel that a wall runs through keeps one point, and so is wholly on one side.
            whole = (owners >= 0).all(axis=1) & ~self.by_a_wall[chosen]
            places_px = (self.places_px[chosen[whole], None] + (_SUBTEXELS[1:] + 0.5)).reshape(-1, 2)
            points, chosen = [np.repeat(own, 4, axis=0) for own in points], np.repeat(chosen, 4)
            for own, values in zip(points, self._points(owners[whole].ravel(), places_px), strict=True):
                own.reshape(-1, 4, 3)[whole] = values.reshape(-1, 4, 3)
        classes = self.triangles.classes[self.owners[chosen]]
        rows = sensor_points(points[0], points[1], _CELL_TEXELS * self.widths_m[chosen], classes)
        count = 4 if spread else 1
        return PointSensors(self._tracer.device, rows, np.arange(0, len(rows), count), count)

    def _measure_triangles(self) -> None:
        corners_px, corners = self.triangles.corners_px, self.triangles.corners
        a, b, c = corners_px.transpose(1, 0, 2)
        opposite = np.stack([c - b, a - c, b - a], axis=1)
        doubled = opposite[:, 1, 0] * opposite[:, 2, 1] - opposite[:, 1, 1] * opposite[:, 2, 0]
        inverse = np.divide(1, doubled, out=np.zeros_like(doubled), where=np.abs(doubled) > 1e-6)
        # How each corner's weight grows along X and Y.
        self._gradients = opposite[..., ::-1] * np.array([-1, 1], np.float32) * inverse[:, None, None]
        self._middles_px = (a + b + c) / 3
        self._insets = np.minimum(_INSET_PX * np.hypot(self._gradients[..., 0], self._gradients[..., 1]), 0.2)
        # The way in the world to the next texel along X, and along Y.
        self.jacobians = self._gradients[:, 1:].transpose(0, 2, 1) @ (corners[:, 1:, :3] - corners[:, :1, :3])
        squares = np.einsum("ijk,ijk->ij", self.jacobians, self.jacobians)
        self._widths_m = np.maximum(np.sqrt(np.maximum(*squares.T)), self.triangles.wanted_widths_m)

    def _covered(self, page: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """For the page's texels, in squares of 4x4: their places, their triangles, and those of their subtexels."""
        side_px, members = int(self.sides_px[page]), np.flatnonzero(self.triangles.pages == page).astype(np.int32)
        drawn = _drawn(self._tracer, self.triangles.corners_px[members], side_px)
        owners = np.where(drawn[0] < 0, drawn.max(axis=0), drawn[0])
        # A triangle that is too thin to cover any of those still gives a point to a texel that has none.
        under = self._middles_px[members].astype(int).clip(0, side_px - 1) @ (1, side_px)
        lone = np.flatnonzero(owners[under] < 0)
        owners[under[lone]] = lone
        rows, columns = np.divmod(numbers := np.flatnonzero(owners >= 0), side_px)
        order = np.argsort((rows >> 3 << 14 | columns >> 2 << 1 | rows >> 2 & 1).astype(np.int32), kind="stable")
        numbers, members = numbers[order], np.append(members, np.int32(-1))
        places_px = np.column_stack([columns[order], rows[order]]).astype(np.int16)
        return places_px, members[owners[numbers]], members[drawn[1:].take(numbers, axis=1).T]

    def _points(self, owners: np.ndarray, places_px: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The positions and normals of the points of those triangles that are nearest to those places."""
        offsets_px = places_px - self._middles_px.take(owners, axis=0)
        weights = np.einsum("ijk,ik->ij", self._gradients.take(owners, axis=0), offsets_px) + np.float32(1 / 3)
        weights = np.maximum(weights, self._insets.take(owners, axis=0))
        weights = weights[:, 1:] / np.einsum("ij->i", weights)[:, None]
        corners = self.triangles.corners.take(owners, axis=0)
        points = corners[:, 0] + np.einsum("ij,ijk->ik", weights, corners[:, 1:] - corners[:, :1])
        normals = points[:, 3:] / (np.sqrt(dots(points[:, 3:], points[:, 3:])) + np.float32(1e-20))[:, None]
        return np.ascontiguousarray(points[:, :3]), normals

    def _find_neighbours(self) -> None:
        # For each of the steps: the next texel; or the texel itself, at a chart's rim or a wall.
        self.neighbours = np.tile(np.arange(len(self), dtype=np.int32), (len(STEPS_PX), 1))
        # For each axis, the texels that have a wall between them and the next; and those next ones.
        self.parted, self.by_a_wall = [], np.zeros(len(self), bool)
        # Likewise, those that only a slit joins, or of which one is covered.
        self.slits = []
        for axis, strides in enumerate((1, self.strides)):
            a = np.flatnonzero((after := self.numbers[self.own_slots + strides]) >= 0)
            offsets = self.positions.take(after[a], axis=0) - self.positions.take(a, axis=0)
            # An author's islands may lie side by side.
            b = after[a := a[dots(offsets, offsets) < np.square(3 * self.widths_m[a])]]
            joined = self.are_clear(a, b)
            clear = joined & self._have_headroom(a, b) & (self.covered[a] == self.covered[b])
            self.neighbours[2 * axis, b[clear]], self.neighbours[2 * axis + 1, a[clear]] = a[clear], b[clear]
            self.parted.append((a[~joined], b[~joined]))
            self.slits.append((a[joined & ~clear], b[joined & ~clear]))
            self.by_a_wall[a[~clear]] = self.by_a_wall[b[~clear]] = True
