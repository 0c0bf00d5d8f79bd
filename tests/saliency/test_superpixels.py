import numpy as np
import pytest
from skimage.color import rgb2lab
from skimage.segmentation import slic

from salstream.saliency.fastexp import decay
from salstream.saliency.graph import BOTTOM, LEFT, RIGHT, TOP
from salstream.saliency.lab import L_UNIT, to_planes
from salstream.saliency.superpixels import CUE, Grid, Superpixels, X, Y
from tests.saliency.scenes import GRID, dense, photo, segmented, texture


def test_lab_is_scikit_images_to_within_rounding():
    rgb = np.random.default_rng(0).integers(0, 256, (200, 200, 3), np.uint8)
    rgb[0, :8] = 255 * np.indices((2, 2, 2)).reshape(3, -1).T
    light, a, b, cue = to_planes(rgb).astype(float)
    error = np.abs(np.dstack([light * L_UNIT, a - 128, b - 128]) - rgb2lab(rgb))
    assert error.max() < 1.2 and error.mean() < 0.3
    assert not cue.any()


def test_decay_is_the_exponential():
    for x in np.linspace(0, 39, 400, dtype=np.float32):
        assert decay(x) == pytest.approx(np.exp(-x), rel=1e-4)
    assert 0 < decay(np.float32(1e9)) < 1e-17


def plain_distances(planes, centres, grid, cue_weight):
    """(H, W, N): from each pixel to each centre whose home is in the 3×3 cells around it."""
    y, x = np.indices(planes.shape[1:])
    scales = np.array([L_UNIT, 1, 1, cue_weight / 255, 22 / grid.cell, 22 / grid.cell])
    pixels = np.dstack([*planes, x, y])[:, :, None]
    distances = np.square((pixels - centres.T) * scales).sum(axis=-1)
    row, column = np.divmod(np.arange(grid.count), grid.columns)
    near = (abs(y[..., None] // grid.cell - row) <= 1) & (
        abs(x[..., None] // grid.cell - column) <= 1
    )
    return np.where(near, distances, np.inf)


@pytest.mark.parametrize("grid", [Grid(3, 3, 4), Grid(5, 3, 12), Grid(3, 7, 9), Grid(4, 4, 28)])
@pytest.mark.parametrize("cue_weight", [0, 60])
def test_an_iteration_assigns_the_nearest_centre_and_moves_it_to_the_mean(grid, cue_weight):
    planes = to_planes(texture(grid.size, grain=3, low=0, high=255))
    planes[CUE] = texture(grid.size, seed=1, grain=4)[..., 0]
    before = Superpixels(grid, cue_weight=cue_weight).update(planes, 2)
    after = Superpixels(grid, cue_weight=cue_weight).update(planes, 3)
    distances = plain_distances(planes, before.means, grid, cue_weight)
    chosen = np.take_along_axis(distances, after.labels[..., None].astype(int), 2)[..., 0]
    np.testing.assert_allclose(chosen, distances.min(axis=2), rtol=1e-4, atol=1e-3)
    y, x = np.indices(after.labels.shape)
    for n in np.flatnonzero(after.sizes):
        inside = after.labels == n
        assert after.sizes[n] == inside.sum()
        wanted = [values[inside].mean() for values in (*planes, x, y)]
        np.testing.assert_allclose(after.means[:, n], wanted, rtol=1e-5)


@pytest.mark.parametrize("index", range(4))
def test_regions_explain_a_photo_as_well_as_scikit_images_slic(index):
    def unexplained(labels):
        sums = np.stack([np.bincount(labels.ravel(), c.ravel()) for c in lab.transpose(2, 0, 1)])
        means = sums / np.maximum(np.bincount(labels.ravel()), 1)
        return np.square(lab - means.T[labels]).mean()

    rgb = photo(index, GRID.size)
    lab = rgb2lab(rgb)
    theirs = slic(rgb, GRID.count, 22, 5, enforce_connectivity=False)
    assert unexplained(segmented(index)[1].labels) < 1.15 * unexplained(theirs)


def test_regions_keep_their_numbers_and_stay_spread_through_a_long_pan():
    wide = texture((2000, GRID.size[1]), grain=10)
    superpixels, last = Superpixels(GRID), None
    for shift in range(0, 1800, 3):
        planes = to_planes(wide[:, shift : shift + GRID.size[0]])
        regions = superpixels.update(planes, 1)
        assert last is None or (regions.labels == last.labels).mean() > 0.5
        last = regions
    rows, columns = np.divmod(np.arange(GRID.count), GRID.columns)
    assert np.abs(regions.means[X] / GRID.cell - 0.5 - columns).mean() < 0.75
    assert np.abs(regions.means[Y] / GRID.cell - 0.5 - rows).mean() < 0.75
    assert (regions.sizes > GRID.cell**2 / 4).mean() > 0.9


def test_paint_and_average_undo_each_other():
    regions = segmented(0)[1]
    values = np.random.default_rng(0).random(GRID.count, np.float32)
    np.testing.assert_array_equal(regions.paint(values), values[regions.labels])
    np.testing.assert_allclose(regions.average(regions.paint(values)), values, rtol=1e-5)


@pytest.mark.parametrize("index", range(4))
def test_the_graph_lists_every_common_border(index):
    _, regions, graph, _ = segmented(index)
    labels, borders = regions.labels, np.zeros((GRID.count, GRID.count), int)
    for one, other in (labels[1:], labels[:-1]), (labels[:, 1:], labels[:, :-1]):
        np.add.at(borders, (one[one != other], other[one != other]), 1)
    borders += borders.T
    np.testing.assert_array_equal(dense(graph, graph.lengths), np.where(borders >= 3, borders, 0))
    lines = {TOP: labels[0], BOTTOM: labels[-1], LEFT: labels[:, 0], RIGHT: labels[:, -1]}
    for side, line in lines.items():
        assert set(np.flatnonzero(graph.sides & side)) == set(line)


def test_a_grid_fits_any_shape_within_its_budget():
    rng = np.random.default_rng(0)
    for size in [(1, 1), (1, 9000), (9000, 1), *rng.integers(1, 5000, (200, 2)).tolist()]:
        grid = Grid.fitting(size)
        assert 200 < grid.count <= 450 and min(grid.columns, grid.rows) >= 3
        assert (grid.columns - grid.rows) * (size[0] - size[1]) >= 0
