from dataclasses import replace
from itertools import pairwise

import numpy as np
import pytest

from tests.labelled_shots import shots
from training.metrics import errors_deg, onto_curve, reproduction_deg, summarise


def test_the_statistics_of_known_angles():
    angles = np.radians([1, 2, 3, 4, 5, 6, 7, 20])
    grey, across = np.ones(3) / np.sqrt(3), np.array([1, 0, -1]) / np.sqrt(2)
    summary = summarise(np.outer(np.cos(angles), grey) + np.outer(np.sin(angles), across), np.ones((8, 3)))
    expected = {
        "count": 8,
        "mean": 6,
        "median": 4.5,
        "trimean": 4.5,
        "best25": 1.5,
        "worst25": 13.5,
        "max": 20,
    }
    assert {key: summary.as_json()[key] for key in expected} == pytest.approx(expected)
    assert summary.rms == pytest.approx(np.sqrt(540 / 8))
    assert summary.distance_max == pytest.approx(np.tan(angles[-1]) / np.sqrt(6))


def test_reproduction_error_does_not_depend_on_the_light():
    lights = np.random.default_rng(0).uniform(0.1, 1, (5, 3))
    np.testing.assert_allclose(
        reproduction_deg(lights * [0.5, 1, 1], lights), np.degrees(np.arccos(4 / np.sqrt(18)))
    )


def test_the_nearest_point_of_a_curve_matches_a_dense_search():
    curve = np.array([[1.0, 1, 0.3], [0.7, 1, 0.4], [0.7, 1, 0.4], [0.4, 1, 0.8]])
    dense = np.concatenate([np.linspace(a, b, 5000) for a, b in pairwise(curve)])
    lights = np.insert(np.random.default_rng(0).uniform(0.1, 1.3, (50, 2)), 1, 1, axis=1)
    nearest = dense[np.linalg.norm(lights[:, None] - dense, axis=-1).argmin(axis=1)]
    np.testing.assert_allclose(
        onto_curve(lights * 3, curve), nearest / nearest.sum(axis=1)[:, None], atol=1e-4
    )


def test_tint_counts_only_against_labels_that_have_it():
    data = shots(1)
    greenish = data.illuminants * [1, 1.1, 1]
    on_curve = errors_deg(greenish, replace(data, label_curve=data.illuminants))
    assert on_curve.mean() < 0.6 * errors_deg(greenish, data).mean()
