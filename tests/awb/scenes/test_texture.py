import numpy as np
import pytest

from awb.scenes.texture import COLOURS, binary_patterns, colour_bins, edge_histograms

PLANE = np.random.default_rng(0).integers(200, 256, (23, 32), dtype=np.uint8)


@pytest.mark.parametrize("margin", [0, 8])
def test_binary_patterns_match_numpy(margin):
    ring = [(-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)]
    bits = np.array([np.roll(PLANE, (-y, -x), (0, 1)) > PLANE.astype(int) + margin for y, x in ring])
    bits = bits[:, 1:-1, 1:-1].reshape(8, -1)
    uniform = (bits != np.roll(bits, 1, axis=0)).sum(axis=0) <= 2
    _, counts = np.unique(2 ** np.arange(8) @ bits[:, uniform], return_counts=True)
    ours = binary_patterns(PLANE, margin)
    assert len(ours) == 59
    assert ours[0] == np.count_nonzero(~uniform)
    assert ours[1:][ours[1:] > 0].tolist() == counts.tolist()


def test_edge_histograms_match_numpy():
    dy, dx = (2 * g[1:-1, 1:-1] for g in np.gradient(PLANE.astype(float)))
    direction = np.rint(np.arctan2(dy, dx) / (np.pi / 8)).astype(int) % 8
    strength = np.digitize(np.hypot(dx, dy), [6, 18, 54], right=True)
    expected = np.zeros((3, 3, 4, 8))
    y, x = np.indices(dx.shape)
    np.add.at(expected, (y // 7, x // 10, strength, direction), 1)
    np.testing.assert_array_equal(edge_histograms(PLANE), expected)


def test_colour_bins_fill_their_range_and_join_the_two_ends_of_red():
    hsv = np.random.default_rng(1).integers(256, size=(300, 300, 3), dtype=np.uint8)
    assert np.unique(colour_bins(hsv)).tolist() == list(range(COLOURS))
    assert np.ptp(colour_bins(np.array([[(0, 200, 200), (255, 200, 200)]], np.uint8))) == 0
