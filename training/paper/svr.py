"""The paper's regression, as a scikit-learn estimator."""

from __future__ import annotations

from typing import Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin

from firmware_bridge.colour import Floats
from training.paper import exact
from training.paper.kernels import Kernel
from training.paper.nystrom import NystromMap, choose_landmarks
from training.paper.samples import Histograms, dot_products, sizes
from training.shots import Ints

MAX_EXACT = 8000  # samples: a Gram matrix of 0.5 GB
_MAX_LANDMARKS = 4096
_MAX_MAP_VALUES = 430_000_000  # samples × landmarks: 1.7 GB
_STEPS = 30


def gram_matrix(kernel: Kernel, rows: Histograms, columns: Histograms) -> Floats:
    return kernel.values(dot_products(rows, columns).astype(float), sizes(rows), sizes(columns))


class BinarySvr(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """SVRs from binary histograms to r and g, with one table of support vectors for both.

    Past `max_exact` samples the fit is approximate, and the support vectors are a few thousand of them.
    """

    def __init__(self, kernel: Kernel, penalty: float, max_exact: int = MAX_EXACT, seed: int = 0) -> None:
        self.kernel, self.penalty, self.max_exact, self.seed = kernel, penalty, max_exact, seed

    def fit(self, histograms: Histograms, targets: Floats, shots: Ints | None = None) -> Self:
        """`shots` says which rows are copies of one shot."""
        if len(targets) <= self.max_exact:
            gram = gram_matrix(self.kernel, histograms, histograms)
            with exact.ignoring_step_limit():
                (weights,), (intercepts,) = exact.solve(gram, targets, [self.penalty])
            # Equal labels need no support vector, but an empty table would not export.
            rows: Ints = np.union1d(np.flatnonzero(weights.any(axis=1)), [0])
            weights = weights[rows]
        else:
            count = min(_MAX_LANDMARKS, _MAX_MAP_VALUES // len(targets))
            rows = choose_landmarks(np.arange(len(targets)) if shots is None else shots, count, self.seed)
            space = NystromMap(
                self.kernel, dot_products(histograms, histograms[rows]), sizes(histograms), rows
            )
            weights, intercepts, _ = space.solve(
                targets, np.ones_like(targets), np.full(2, self.penalty), _STEPS
            )
        self.support_, self.weights_, self.intercepts_ = histograms[rows], weights, intercepts
        return self

    def predict(self, histograms: Histograms) -> Floats:
        return np.asarray(
            gram_matrix(self.kernel, histograms, self.support_) @ self.weights_ + self.intercepts_
        )
