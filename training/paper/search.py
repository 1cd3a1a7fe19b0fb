"""k-fold scores of kernels and penalties: the mean over folds of the RMS chromaticity distance."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from firmware_bridge.colour import Floats
from training.paper import exact
from training.paper.kernels import Kernel
from training.paper.nystrom import NystromMap, choose_landmarks
from training.paper.samples import Samples, dot_products, sizes
from training.progress import in_parallel, progress
from training.shots import Mask

MAX_EXACT = 3500  # samples; the search is some 200 fits, so it turns approximate sooner than one fit does
_LANDMARKS = 512
_STEPS = 20
_MAX_FOLDS = 5


class Trial(NamedTuple):
    rms_distance: float
    kernel: Kernel
    penalty: float

    def as_json(self) -> dict[str, object]:
        return self._asdict() | {"kernel": self.kernel.name, "parameter": self.kernel.parameter}


def search(samples: Samples, kernels: Sequence[Kernel], penalties: Sequence[float], seed: int) -> list[Trial]:
    """Every kernel with every one of the rising `penalties`, the best first."""
    folds = _held_out(samples)
    if len(samples.targets) <= MAX_EXACT:
        scores = _exact_scores(samples, kernels, penalties, folds)
    else:
        scores = _approximate_scores(samples, kernels, penalties, folds, seed)
    return sorted(
        Trial(float(score), kernel, penalty)
        for kernel, row in zip(kernels, scores, strict=True)
        for penalty, score in zip(penalties, row, strict=True)
    )


def _held_out(samples: Samples) -> list[Mask]:
    """The data's own folds. A single one is cut into three runs, since neighbours tend to be related."""
    folds = np.unique(samples.folds, return_inverse=True)[1] % _MAX_FOLDS
    if not folds.any():
        folds = 3 * samples.shots // (samples.shots.max() + 1)
    return [folds == fold for fold in np.unique(folds)]


def _rms(predictions: Floats, targets: Floats) -> Floats:
    """Of (penalties, n, 2) against (n, 2)."""
    return np.asarray(np.sqrt(((predictions - targets) ** 2).sum(axis=-1).mean(axis=-1)))


def _exact_scores(
    samples: Samples, kernels: Sequence[Kernel], penalties: Sequence[float], folds: list[Mask]
) -> list[Floats]:
    histograms, targets = samples.histograms, samples.targets
    dots, counts = dot_products(histograms, histograms).astype(float), sizes(histograms)

    def score(kernel: Kernel) -> Floats:
        gram = kernel.values(dots, counts, counts)
        errors = [
            _rms(exact.predict_held_out(gram, targets, held, penalties), targets[held]) for held in folds
        ]
        return np.asarray(np.mean(errors, axis=0))

    with exact.ignoring_step_limit():
        return in_parallel(score, kernels, "trying kernels")


def _approximate_scores(
    samples: Samples, kernels: Sequence[Kernel], penalties: Sequence[float], folds: list[Mask], seed: int
) -> list[Floats]:
    histograms, targets = samples.histograms, samples.targets
    landmarks = choose_landmarks(samples.shots, _LANDMARKS, seed)
    dots = dot_products(histograms, histograms[landmarks])
    # A column for each fold, penalty and output, in that order.
    columns = np.tile(targets, len(folds) * len(penalties))
    used = np.repeat(~np.transpose(folds), 2 * len(penalties), axis=1).astype(np.float32)
    column_penalties = np.tile(np.repeat(penalties, 2), len(folds))

    def score(kernel: Kernel) -> Floats:
        space = NystromMap(kernel, dots.copy(), sizes(histograms), landmarks)
        _, _, predictions = space.solve(columns, used, column_penalties, _STEPS)
        by_fold = predictions.reshape(len(targets), len(folds), -1, 2).transpose(1, 2, 0, 3)
        errors = [_rms(own[:, held], targets[held]) for own, held in zip(by_fold, folds, strict=True)]
        return np.asarray(np.mean(errors, axis=0))

    return [score(kernel) for kernel in progress(kernels, "trying kernels")]  # BLAS uses every core
