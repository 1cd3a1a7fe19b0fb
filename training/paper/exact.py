"""Exact support vector regression, by scikit-learn on a precomputed kernel."""

from __future__ import annotations

import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager

import numpy as np
from sklearn import config_context
from sklearn.exceptions import ConvergenceWarning
from sklearn.svm import SVR

from firmware_bridge.colour import Floats
from training.paper.kernels import EPSILON
from training.shots import Mask

# Sound fits take a few steps a sample. A high degree on near-equal histograms can take millions.
_MAX_STEPS_PER_SAMPLE = 20


def solve(gram: Floats, targets: Floats, penalties: Sequence[float]) -> tuple[Floats, Floats]:
    """Weights (penalties, n, outputs) and intercepts (penalties, outputs), for rising `penalties`."""
    weights = np.zeros((len(penalties), *targets.shape))
    intercepts = np.zeros((len(penalties), targets.shape[1]))
    for output, values in enumerate(targets.T):
        for index, svr in zip(reversed(range(len(penalties))), _path(gram, values, penalties), strict=True):
            weights[index, svr.support_, output] = svr.dual_coef_[0]
            intercepts[index, output] = svr.intercept_[0]
    return weights, intercepts


def predict_held_out(gram: Floats, targets: Floats, held: Mask, penalties: Sequence[float]) -> Floats:
    """(penalties, held, outputs): fit to the other samples, and predict the `held` ones."""
    weights, intercepts = solve(gram[~held].compress(~held, axis=1), targets[~held], penalties)
    return np.asarray(gram[held].compress(~held, axis=1) @ weights + intercepts[:, None])


def ignoring_step_limit() -> AbstractContextManager[None]:
    """For the thread that starts the fits. One that is cut short is still judged by its error."""
    return warnings.catch_warnings(action="ignore", category=ConvergenceWarning)


def _path(gram: Floats, values: Floats, penalties: Sequence[float]) -> Iterator[SVR]:
    """From the largest penalty down. A fit whose weights all stay under a smaller one solves that too."""
    svr = None
    for penalty in reversed(penalties):
        if svr is None or np.abs(svr.dual_coef_).max(initial=0) > penalty:
            steps = _MAX_STEPS_PER_SAMPLE * len(values)
            with config_context(assume_finite=True, skip_parameter_validation=True):
                svr = SVR(kernel="precomputed", C=penalty, epsilon=EPSILON, max_iter=steps).fit(gram, values)
        yield svr
