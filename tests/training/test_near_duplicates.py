import numpy as np
import pytest

from firmware_bridge.errors import InputError
from tests.scene_trials import framed, linear_photographs, made_up_photograph, seen_again, thumbnail_of
from training.near_duplicates import assign_folds


def test_real_shots_of_one_scene_share_a_fold_whatever_their_light(data):
    rng = np.random.default_rng(0)
    photographs = linear_photographs(data, "intel_tau/NikonD810")[::25]
    firsts = [thumbnail_of(framed(photograph)) for photograph in photographs]
    seconds = [seen_again(photograph * np.float32((1, 0.9, 0.6)), rng) for photograph in photographs]
    folds = assign_folds(firsts + seconds)
    assert np.mean(np.equal(*folds.reshape(2, -1))) >= 0.95
    assert np.ptp(np.bincount(folds)) <= 2


def test_a_burst_stays_together_even_when_it_is_most_of_the_data():
    rng = np.random.default_rng(0)
    burst = [seen_again(made_up_photograph(0), rng) for _ in range(30)]
    folds = assign_folds(burst + [framed(made_up_photograph(seed)) for seed in range(1, 9)])
    assert np.ptp(folds[:30]) == 0
    assert set(folds[30:]) == {0, 1, 2} - {folds[0]}


def test_the_seed_decides():
    thumbnails = [framed(made_up_photograph(seed)) for seed in range(15)]
    first, again, other = (assign_folds(thumbnails, 5, seed).tolist() for seed in (0, 0, 1))
    assert first == again != other


def test_no_fold_is_empty_with_copies_black_shots_and_odd_sizes():
    assert sorted(assign_folds([framed(made_up_photograph(0))] * 3)) == [0, 1, 2]
    odd = [
        np.full((*size, 3), level, np.float32) for size, level in [((1, 1), 0.2), ((9, 5), 0), ((2, 70), 0.5)]
    ]
    assert sorted(assign_folds(odd)) == [0, 1, 2]


def test_too_few_shots_are_refused():
    with pytest.raises(InputError, match="2 shots can't fill 3 folds"):
        assign_folds([framed(made_up_photograph(0))] * 2)
