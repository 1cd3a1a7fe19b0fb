"""The colour matrix that best turns a chart's patches into their true colours."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from awb.calibration.blemishes import Mask
from awb.calibration.difference import delta_e, difference
from awb.calibration.reference import COLUMNS, ROWS
from firmware_bridge.colour import Floats

_PLACES = (np.indices((ROWS, COLUMNS)).reshape(2, -1).T - (1.5, 2.5)) / 2.5
_MORE_NOISE, _ORDINARY_NOISE = (
    1.25,
    2.6,
)  # a matrix may amplify noise by the greater of these: see `noise_gain`
_EXPOSURES = np.geomspace(0.7, 1 / 0.7, 101)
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
    # All the fits run side by side: one without each patch, and one with them all.
    weights = np.vstack([1 - np.eye(count), np.ones(count)]) * usable
    unknowns = np.tile(np.append(_IDENTITY, np.zeros(4)), (count + 1, 1))
    expected = np.append(present[:, :2], np.zeros(4))
    nudges = np.vstack([np.zeros(_UNKNOWNS), _NUDGE * np.eye(_UNKNOWNS)])

    def misses(trials: Floats) -> Floats:
        return difference(_evenly_lit(seen, trials) @ _matrices(trials).swapaxes(-1, -2), true)

    for _ in range(_STEPS):  # Gauss-Newton
        trials = unknowns[:, None] + nudges
        weighted = (misses(trials) * weights[:, None, :, None]).reshape(*trials.shape[:2], -1)
        too_noisy = 100 * (noise_gain(_matrices(trials)) - limit).clip(0)
        residuals = np.dstack([weighted, too_noisy, (trials - expected) * _PULLS])
        slopes = (residuals[:, 1:] - residuals[:, :1]) / _NUDGE
        normal = slopes @ slopes.swapaxes(1, 2) + np.eye(_UNKNOWNS)
        unknowns -= np.linalg.solve(normal, slopes @ residuals[:, 0, :, None])[..., 0]
        # Back to just past the limit, from where the next step runs along it.
        shrink = np.minimum((1.001 * limit - 1) / (noise_gain(_matrices(unknowns)) - 1).clip(1e-6), 1)
        unknowns[:, _MATRIX] = _IDENTITY + shrink[:, None] * (unknowns[:, _MATRIX] - _IDENTITY)

    # The matrix in use gets the same light, and whichever exposure suits it best.
    before = delta_e(_EXPOSURES[:, None, None] * (_evenly_lit(seen, unknowns[-1]) @ present.T), true)
    after = np.linalg.norm(misses(unknowns), axis=-1).diagonal()
    return Fit(_matrices(unknowns[-1]), before[(before**2 @ usable).argmin()], after)


def _evenly_lit(seen: Floats, unknowns: Floats) -> Floats:
    light = np.exp(unknowns[..., 6:7] + unknowns[..., 7:9] @ _PLACES.T)
    return np.asarray((seen - 0.1 * unknowns[..., 9:, None]) * light[..., None])


def _matrices(unknowns: Floats) -> Floats:
    pairs = unknowns[..., _MATRIX].reshape(*unknowns.shape[:-1], 3, 2)
    return np.concatenate([pairs, 1 - pairs.sum(axis=-1, keepdims=True)], axis=-1)
