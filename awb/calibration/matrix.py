"""The colour matrix that best turns a chart's patches into their true colours."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from awb.calibration.blemishes import Mask
from awb.calibration.difference import difference
from awb.calibration.reference import COLUMNS, ROWS
from firmware_bridge.colour import Floats

_PLACES = (np.indices((ROWS, COLUMNS)).reshape(2, -1).T - (1.5, 2.5)) / 2.5
_MORE_NOISE, _ORDINARY_NOISE = (
    1.25,
    2.6,
)  # a matrix may amplify noise by the greater of these: see `noise_gain`
_STEPS = 8
_NUDGE = 1e-5

# The unknowns: two terms of each row, the third making its sum 1 so that grey stays grey; and then what is no fault
# of the camera's: the exposure, the light's slope down and across the chart, and flare.
_MATRIX, _UNKNOWNS = slice(0, 6), 10
_PULLS = np.array([2.5] * 6 + [0, 10, 10, 5])  # towards the matrix in use, and an even light without flare
_IDENTITY = np.eye(3)[:, :2].ravel()


class Fit(NamedTuple):
    matrix: Floats
    before: Floats  # each patch's ΔE2000 with the matrix in use
    after: Floats  # and with a matrix that was fitted without that patch


def noise_gain(matrices: Floats) -> Floats:
    """The factor by which noise that is alike in all three channels grows."""
    return np.asarray(np.sqrt((matrices**2).sum(axis=(-2, -1)) / 3))


def fit_matrix(balanced: Floats, true: Floats, usable: Mask, present: Floats) -> Fit:
    """`balanced` and `true` are (24, 3), in sensor RGB and linear sRGB. `present` is the matrix in use."""
    seen, count = balanced * true[usable].mean() / balanced[usable].mean(), len(true)
    limit = max(_MORE_NOISE * float(noise_gain(present)), _ORDINARY_NOISE)
    # All the fits run side by side: one without each patch, one with them all, and one that keeps the matrix.
    weights = np.vstack([1 - np.eye(count), np.ones((2, count))]) * usable
    unknowns = np.zeros((count + 2, _UNKNOWNS))
    unknowns[:, _MATRIX] = _IDENTITY
    expected = np.append(present[:, :2], np.zeros(4))
    nudges = np.vstack([np.zeros(_UNKNOWNS), _NUDGE * np.eye(_UNKNOWNS)])

    def errors(trials: Floats) -> tuple[Floats, Floats]:
        matrices = _matrices(trials)
        matrices[-1] = present
        light = np.exp(trials[..., 6:7] + trials[..., 7:9] @ _PLACES.T)
        lit = (seen - 0.1 * trials[..., 9:, None]) * light[..., None]
        excess = 100 * (noise_gain(matrices) - limit).clip(0)
        return difference(lit @ matrices.swapaxes(-1, -2), true), excess

    for _ in range(_STEPS):  # Gauss-Newton
        misses, excess = errors(unknowns[:, None] + nudges)
        doubts = (unknowns[:, None] + nudges - expected) * _PULLS
        residuals = np.dstack(
            [(misses * weights[:, None, :, None]).reshape(*excess.shape, -1), excess, doubts]
        )
        slopes = (residuals[:, 1:] - residuals[:, :1]) / _NUDGE
        normal = slopes @ slopes.swapaxes(1, 2) + np.eye(_UNKNOWNS)
        unknowns -= np.linalg.solve(normal, slopes @ residuals[:, 0, :, None])[..., 0]
        # Back to just past the limit, from where the next step runs along it.
        shrink = np.minimum((1.001 * limit - 1) / (noise_gain(_matrices(unknowns)) - 1).clip(1e-6), 1)
        unknowns[:, _MATRIX] = _IDENTITY + shrink[:, None] * (unknowns[:, _MATRIX] - _IDENTITY)
    lengths = np.linalg.norm(errors(unknowns[:, None])[0][:, 0], axis=-1)
    return Fit(_matrices(unknowns[-2]), lengths[-1], lengths.diagonal())


def _matrices(unknowns: Floats) -> Floats:
    pairs = unknowns[..., _MATRIX].reshape(*unknowns.shape[:-1], 3, 2)
    return np.concatenate([pairs, 1 - pairs.sum(axis=-1, keepdims=True)], axis=-1)
