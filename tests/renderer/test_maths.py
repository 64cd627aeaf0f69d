import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from footcandle.renderer.passes.sampler import Sampler
from footcandle.renderer.photometry.temperature import blackbody_rgb
from footcandle.renderer.raytrace.density_grids import inside_voxels
from footcandle.renderer.raytrace.splitting import split_boxes
from footcandle.renderer.scene import transforms
from footcandle.renderer.scene.settings import Settings
from support.scenes import sphere

quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)
generators = st.integers(0, 2**32).map(np.random.default_rng)


def affine(rng):
    matrices = np.tile(np.eye(4), (8, 1, 1))
    matrices[:, :3] = rng.normal(size=(8, 3, 4))
    return matrices


@quick
@given(generators)
def test_any_matrix_is_two_nodes(rng):
    matrices = affine(rng)
    outer, inner = (transforms.compose(*transforms.decompose(part)) for part in transforms.unshear(matrices))
    assert outer @ inner == pytest.approx(matrices, abs=1e-9)


@quick
@given(generators)
def test_rigid_pose_keeps_place_and_direction(rng):
    matrix = affine(rng)[0]
    pose = transforms.rigid(matrix)
    assert pose[:3, :3].T @ pose[:3, :3] == pytest.approx(np.eye(3), abs=1e-9)
    assert np.linalg.det(pose) == pytest.approx(1)
    assert pose[:3, 2] == pytest.approx(transforms.normalized(matrix[:3, 2]))


@quick
@given(generators)
def test_culling_never_drops_a_box_with_a_visible_point(rng):
    clip_from_world, points = rng.normal(size=(4, 4)), rng.normal(size=(50, 4, 3))
    clip = points @ clip_from_world[:, :3].T + clip_from_world[:, 3]
    shows = (np.abs(clip[..., :3]) <= clip[..., 3:]).all(axis=-1).any(axis=-1)
    boxes = np.array([transforms.box_around(group) for group in points])
    assert transforms.boxes_in_frustum(clip_from_world, boxes)[shows].all()


@quick
@given(generators, st.integers(1, 130))
def test_every_lamp_has_its_true_weight_after_each_round_of_samples(rng, samples):
    sampler = Sampler(Settings(samples=samples))
    schedule, rounds = sampler.light_schedule(rng.random(20)), np.reshape(sampler.order, (-1, sampler.runs))
    assert sorted(sampler.order) == list(range(samples))
    for numbers in rounds:
        assert sum(map(schedule.weights, numbers)) == pytest.approx(sampler.runs)
        for count in (sampler.smooth_count, sampler.traced_count):
            assert (numbers < count).mean() == count / samples
    assert sum(map(sampler.pixel_offset_px, range(samples))) == pytest.approx(0, abs=1e-9)


@pytest.mark.parametrize(
    ("kelvin", "xy"), [(2856, (0.44757, 0.40745)), (6500, (0.3135, 0.3237)), (40000, (0.2472, 0.2449))]
)
def test_black_body_lies_on_the_planckian_locus(kelvin, xy):
    xyz = np.array([[0.4124, 0.3576, 0.1805], [0.2126, 0.7152, 0.0722], [0.0193, 0.1192, 0.9505]]) @ blackbody_rgb(
        kelvin
    )
    assert xyz[:2] / xyz.sum() == pytest.approx(xy, abs=1e-3)
    assert xyz[1] == pytest.approx(1, abs=1e-3)


def test_the_voxels_inside_a_sphere():
    z, y, x = (np.indices((24, 24, 24)) + 0.5) / 12 - 1
    radii = np.sqrt(x * x + y * y + z * z)
    inside = inside_voxels(sphere(), 24)
    assert inside[radii < 0.99].all() and not inside[radii > 1].any()


@pytest.mark.parametrize("seed", range(3))
def test_the_pieces_of_a_triangles_box_hold_all_of_it_and_less_air(seed):
    rng = np.random.default_rng(seed)
    starts, ways = rng.normal(size=(2, 200, 3))
    corners = np.float32([starts, starts + 5 * ways, starts + 0.05 * rng.normal(size=(200, 3))])
    corners[2, :20, 0] = corners[0, :20, 0]
    owners, lows, highs = split_boxes(corners, np.arange(200) % 2 == 0)
    assert (np.bincount(owners)[1::2] == 1).all()
    assert np.prod(highs - lows, axis=1)[owners % 2 == 0].sum() < 0.3 * np.prod(np.ptp(corners, axis=0), 1)[::2].sum()
    for weights in rng.dirichlet([0.3] * 3, 50):
        points = np.einsum("k,kij->ij", weights, corners)[owners]
        assert np.bincount(owners, ((points > lows - 1e-5) & (points < highs + 1e-5)).all(axis=1)).all()
