import numpy as np
import pytest

from awb.scenes.evaluation import Evaluation, evaluate, shuffled_splits


def test_splits_are_seeded_70_30_and_disjoint():
    splits = list(shuffled_splits(1000, 20, seed=0))
    assert len({tuple(test) for _, test in splits}) == 20
    for train, test in splits:
        assert (len(train), len(test), len({*train, *test})) == (700, 300, 1000)
    np.testing.assert_equal(splits, list(shuffled_splits(1000, 20, seed=0)))


def test_precision_and_recall():
    confusion = np.array([[3, 1, 0], [0, 4, 0], [1, 0, 0]])
    result = Evaluation(list("abc"), 9, [], {}, {}, confusion, [])
    assert result.precision == [75, 80, None]
    assert result.recall == [75, 100, 0]


@pytest.mark.parametrize(("method", "least"), [("paper", 77), ("default", 89)])
def test_accuracy_on_wang(data, method, least):
    result = evaluate(data / "wang", method)
    assert result.confusion.sum() == 20 * 300
    assert result.accuracy >= least
    assert result.accuracy > max(result.descriptors.values())
