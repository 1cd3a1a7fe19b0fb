import math

import numpy as np
import pytest

from awb.estimation.models.cells import describe
from awb.estimation.models.histograms import feature_count, fill_histograms
from awb.estimation.models.shrinking import limited
from tests import default_reference as reference

SHAPES = [(48, 64), (64, 64), (32, 32), (12, 16), (33, 47), (1, 1), (1, 300), (200, 3)]
MATRIX = np.array([[2.2, -0.2, 0.0], [0.1, 1.0, -0.1], [0.0, -0.1, 1.8]], np.float32)


def random_cells(shape, seed=0):
    """Blocks of colour with grain, some masked cells and some dead channels."""
    rng = np.random.default_rng(seed)
    blocks = rng.uniform(0.05, 0.9, (shape[0] // 4 + 1, shape[1] // 4 + 1, 3)) ** 2
    cells = blocks.repeat(4, 0).repeat(4, 1)[: shape[0], : shape[1]] * rng.uniform(0.8, 1.2, (*shape, 3))
    cells *= (rng.random((*shape, 1)) > 0.15) & (rng.random((*shape, 3)) > 0.01)
    cells[0, 0] = 0.2, 0.4, 0.3
    return cells.astype(np.float32)


def histograms(cells, centre, bins, zoom=1.0, levelled=True):
    out = np.full(feature_count(bins) + 16, 7, np.float32)
    fill_histograms(describe(cells, MATRIX, levelled), centre, bins, zoom, out[8:])
    assert (out[:8] == 7).all()
    assert (out[-8:] == 7).all()
    return out[8:-8]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("side", [32, 7])
def test_shrinking_matches_numpy(shape, side):
    cells = random_cells(shape)
    np.testing.assert_allclose(limited(cells, side), reference.limited(cells, side), atol=1e-6)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("bins", "zoom", "levelled"), [(2, 1.0, False), (8, 0.7, True), (10, 1.2, False)])
def test_features_match_numpy(shape, bins, zoom, levelled):
    cells = random_cells(shape, bins)
    ours, theirs = describe(cells, MATRIX, levelled), reference.Picture(cells, MATRIX, levelled)
    np.testing.assert_allclose(ours.grey_edge, theirs.guess, atol=1e-5)
    np.testing.assert_allclose(ours.near_grey(0.3, 0.2), theirs.near_grey([0.3, 0.2]), atol=1e-5)
    assert ours.variety == pytest.approx(theirs.variety(), abs=1e-5)
    np.testing.assert_allclose(
        histograms(cells, (0.5, 0.4), bins, zoom, levelled),
        theirs.histograms([0.5, 0.4], bins, zoom),
        atol=5e-4,
    )


@pytest.mark.parametrize("change", [np.fliplr, np.flipud, np.rot90, lambda cells: cells / 16])
def test_orientation_and_exposure_change_nothing(change):
    cells = random_cells((48, 64))
    changed = np.ascontiguousarray(change(cells))
    np.testing.assert_allclose(histograms(changed, (0, 0), 10), histograms(cells, (0, 0), 10), atol=1e-4)


def test_levelling_keeps_a_bright_lamp_from_owning_the_first_guess():
    cells = random_cells((32, 32)) / 30
    lit = cells.copy()
    lit[4:7, 20:23] = 0.9, 0.1, 0.05
    plain, levelled = (
        math.dist(*(describe(own, MATRIX, levelled).grey_edge for own in (cells, lit)))
        for levelled in (False, True)
    )
    assert levelled < plain / 3


@pytest.mark.parametrize("centre", [(np.nan, 0), (np.inf, -np.inf), (1e30, 1e30), (-50, 50)])
def test_no_centre_sends_a_vote_outside_the_histograms(centre):
    assert np.isfinite(histograms(random_cells((12, 16)), centre, 10)).all()


def test_an_all_masked_picture_has_finite_features():
    assert np.isfinite(histograms(np.zeros((8, 8, 3), np.float32), (0, 0), 10)).all()
