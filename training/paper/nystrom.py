"""Support vector regression for sets whose Gram matrix would outgrow a laptop.

The function is limited to the span of some landmark samples (Nyström's method), and the SVR's own
objective is minimised there by ADMM (Boyd et al., 2011). Each step is two matrix products, which
serve every fold, penalty and output at once.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import cho_factor, cho_solve, solve_triangular
from scipy.linalg.lapack import dpstrf

from firmware_bridge.colour import Floats
from training.paper.kernels import EPSILON, Kernel
from training.shots import Ints

_RESIDUAL = 0.02  # a typical error in chromaticity; ADMM converges soonest with steps of that size
_RELAXATION = 1.7
_RESOLUTION = 1e-6  # of sums in float32
_BLOCK = 4096  # rows


def choose_landmarks(shots: Ints, count: int, seed: int) -> Ints:
    """Rows at random, but every shot's own histogram before any copy."""
    is_copy = np.ones(len(shots))
    is_copy[np.unique(shots, return_index=True)[1]] = 0
    return np.sort(np.argsort(is_copy + np.random.default_rng(seed).random(len(shots)))[:count])


def _whitening(gram: Floats) -> Floats:
    """W with WᵀKW = I, but for zero columns where a landmark adds nothing to the others."""
    factor, order, rank, _ = dpstrf(gram, tol=_RESOLUTION * abs(gram.diagonal().max()))
    whitening = np.zeros_like(gram)
    whitening[order[:rank] - 1, :rank] = solve_triangular(factor[:rank, :rank], np.eye(rank))
    return whitening


class NystromMap:
    def __init__(self, kernel: Kernel, dots: NDArray[np.float32], sizes: Floats, landmarks: Ints) -> None:
        """`dots`, of every sample with the landmarks, is overwritten: it may take gigabytes."""
        ends = sizes[landmarks]
        self._whitening = _whitening(kernel.values(dots[landmarks].astype(float), ends, ends))
        whitening = self._whitening.astype(np.float32)
        for start in range(0, len(dots), _BLOCK):
            rows = slice(start, start + _BLOCK)
            dots[rows] = kernel.values(dots[rows], sizes[rows], ends) @ whitening
        self._mean = dots.mean(axis=0, dtype=float)
        dots -= self._mean.astype(np.float32)  # centred, so that the intercept is a plain mean
        self._features = dots
        self._scatter = (dots.T @ dots).astype(float)

    def solve(self, targets: Floats, used: Floats, penalties: Floats, steps: int) -> tuple[Floats, ...]:
        """Solve one problem for each column of (n, k) `targets`, on the rows where `used` is 1.

        Gives the landmarks' weights (m, k), the intercepts (k,) and every row's prediction (n, k).
        """
        targets, reach = targets.astype(np.float32), (_RESIDUAL * used).astype(np.float32)
        identity, floor = np.eye(len(self._scatter)), _RESOLUTION * np.linalg.norm(self._scatter)
        systems = [
            (penalties == penalty, cho_factor(self._scatter + (floor + _RESIDUAL / penalty) * identity))
            for penalty in np.unique(penalties)
        ]
        agreed = np.where(used, targets, np.average(targets, axis=0, weights=used)).astype(np.float32)
        dual = np.zeros_like(agreed)
        for _ in range(steps):
            wanted = agreed - dual
            level = wanted.mean(axis=0, dtype=float).astype(np.float32)
            weights = ((wanted - level).T @ self._features).T.astype(float)
            for columns, system in systems:
                weights[:, columns] = cho_solve(system, weights[:, columns], check_finite=False)
            predictions = self._features @ weights.astype(np.float32) + level
            agreed += _RELAXATION * (predictions - agreed) + dual
            excess = agreed - targets
            excess -= excess.clip(-EPSILON, EPSILON)
            dual = np.maximum(np.minimum(excess, reach), -reach)
            agreed -= dual
        return self._whitening @ weights, level - self._mean @ weights, predictions
