import numpy as np
import pytest

from awb.control.tracking.view import DEGREE, SHOT, SLOPE, BlockImage, colours, dominant, light_of
from firmware_bridge.colour import angle_deg, log_chroma
from tests.views import DAY, LAMP, blocks, lit, surfaces


def test_blocks_agree_with_plain_numpy():
    cells = lit(surfaces(0))
    means = cells.reshape(24, 2, 32, 2, 3).mean(axis=(1, 3))
    view, brightness = BlockImage.of(cells), means.sum(axis=2)
    np.testing.assert_allclose(colours(view.blocks), log_chroma(means).reshape(-1, 2) @ [1, 1j], atol=1e-5)
    slopes = np.diff(brightness) / (brightness[:, 1:] + brightness[:, :-1])
    np.testing.assert_allclose(view.blocks[SLOPE].reshape(24, 32)[:, 1:], slopes, atol=1e-5)
    assert (view.usable, view.level) == (1, pytest.approx(means.max(axis=2).mean(), rel=1e-4))


def test_shot_is_in_proportion_to_the_variance_of_a_blocks_colour():
    scene = surfaces(1) * np.geomspace(0.3, 2, 64)[:, None]
    shots = [blocks(scene, seed=seed) for seed in range(100)]
    ratios = np.var([colours(each) for each in shots], axis=0) / shots[0][SHOT]
    assert np.percentile(ratios, 95) < 1.8 * np.percentile(ratios, 5)


def test_black_and_masked_blocks_are_told_apart():
    cells = lit(surfaces(0))
    cells[0, 0], cells[:2, 2:4] = 0, 0.001
    assert BlockImage.of(cells).blocks[SHOT, :2].tolist() == [-1, 0]


@pytest.mark.parametrize("shape", [(1, 1), (3, 5), (37, 39)])
def test_any_size_of_thumbnail_will_do(shape):
    view = BlockImage.of(np.full((*shape, 3), 0.2, np.float32))
    assert (view.usable, dominant(view.colours)) == (1, (0, 1))


@pytest.mark.parametrize("colour", [DAY, LAMP])
def test_a_degree_is_about_a_degree(colour):
    assert angle_deg(light_of(colour), light_of(colour + DEGREE * (0.7 - 0.7j))) == pytest.approx(1, abs=0.15)
