"""How much the ISP's adaptive shading lifts red and blue, found by comparing its picture with the raw frame.

libcamera bends its shading tables to the scene, and then scales each so that its least value is 1. One dip
thus lifts the whole channel, by a percent or two that no metadata reports, and greys turn magenta.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.colour import Floats, Gains
from firmware_bridge.sensor.isp import LINEAR_LEVELS, tone_curve
from firmware_bridge.sensor.shading import NO_LIFT
from firmware_bridge.sensor.tuning import Tuning

USUAL_LIFT = (1.017, 1.012)  # of libcamera's solver on Raspberry Pi's published photographs

_POSSIBLE = (0.97, 1.08)
_PERIOD_FRAMES = 128
_GREEN_CODES = (48, 220)  # darker ones are too coarse, and lighter ones too near clipping
_NEAR_GREY = 0.2  # in log-chroma: an error in the tone curve then hardly counts
_FLAT = 0.1  # the step in brightness between cells, beyond which picture and frame may see different things
_MIN_CELLS = 24
_SPREAD, _DRIFT = 0.01, 0.002  # of the lift: among scenes, and from one measurement to the next
_NEW_GAINS = 0.1  # a change that may bring greys into view
_WORTH_CHANGING = 0.001


class Measured(NamedTuple):
    lift: Floats  # of red and blue
    doubt: float  # its standard error


class Lift:
    """`factors` are the usual ones until a picture with something near grey in it has been measured."""

    def __init__(self, tuning: Tuning | None) -> None:
        self._is_adaptive = bool(tuning and tuning.alsc.adaptive)
        self._tones = tone_curve(tuning.contrast if tuning else None)
        self.factors = USUAL_LIFT if self._is_adaptive else NO_LIFT
        self._mean, self._variance = np.array(self.factors), _SPREAD**2
        self._frames, self._gains = -1, Gains(1, 1)

    def restart(self) -> None:
        """libcamera adapts afresh in another sensor mode."""
        self._frames = -1

    def is_due(self, gains: Gains) -> bool:
        """Call for every frame. At first it is often, while the tables settle."""
        self._frames += 1
        is_early = self._frames < _PERIOD_FRAMES and self._frames.bit_count() == 1
        moved = abs(gains.red / self._gains.red - 1) + abs(gains.blue / self._gains.blue - 1)
        return self._is_adaptive and (is_early or self._frames % _PERIOD_FRAMES == 0 or moved > _NEW_GAINS)

    def measure(self, cells: Floats, picture: Floats | None, gains: Gains, matrix: Floats | None) -> None:
        """`cells` have the tuning's own shading correction. The rest is what the ISP made of them, and how."""
        self._gains = gains
        if picture is None or matrix is None:
            return
        found = lift_between(cells * (gains.red, 1, gains.blue), picture, self._tones, matrix)
        if found is None or not _POSSIBLE[0] < found.lift.min() <= found.lift.max() < _POSSIBLE[1]:
            return
        self._variance += _DRIFT**2
        share = self._variance / (self._variance + found.doubt**2)
        self._mean, self._variance = (
            self._mean + share * (found.lift - self._mean),
            self._variance * (1 - share),
        )
        if self.factors == USUAL_LIFT or abs(self._mean - self.factors).max() > _WORTH_CHANGING:
            self.factors = float(self._mean[0]), float(self._mean[1])


def lift_between(balanced: Floats, picture: Floats, tones: Floats, matrix: Floats) -> Measured | None:
    """The factors on red and blue that take cells of balanced sensor RGB to the picture's codes, if it can tell."""
    if min(balanced.shape[:2]) < 3:
        return None
    green = balanced[..., 1]
    middle, around = green[1:-1, 1:-1], (green[:-2, 1:-1], green[2:, 1:-1], green[1:-1, :-2], green[1:-1, 2:])
    is_flat = abs(np.array(around) - middle).max(axis=0) < _FLAT * middle
    balanced, picture = balanced[1:-1, 1:-1][is_flat], picture[1:-1, 1:-1][is_flat]
    expected = balanced @ matrix.T
    usable = _all_of((expected > 0) & (picture > 0) & (picture < 254))
    usable &= (picture[:, 1] > _GREEN_CODES[0]) & (picture[:, 1] < _GREEN_CODES[1])
    if np.count_nonzero(usable) < _MIN_CELLS or not np.linalg.cond(matrix) < 100:
        return None
    balanced, expected = balanced[usable], np.log(expected[usable])
    shown = np.log(np.interp(picture[usable], tones, LINEAR_LEVELS) + 1e-6)

    # The ISP also stretches contrast, in every channel alike. Green shows by how much.
    level, excess = expected[:, 1] - expected[:, 1].mean(), shown[:, 1] - expected[:, 1]
    slope = 1 + level @ excess / (level @ level + 0.01 * len(level))
    if not slope > 0.3:
        return None
    colours = (shown - shown[:, 1:2]) / slope
    greys = _all_of(abs(colours + expected - expected[:, 1:2]) < 2 * _NEAR_GREY)
    if np.count_nonzero(greys) < _MIN_CELLS:
        return None
    ratios = np.exp(colours[greys]) @ np.linalg.inv(matrix).T / np.maximum(balanced[greys], 1e-6)
    lower, lift, upper = np.percentile(ratios[:, ::2] / ratios[:, 1:2], (25, 50, 75), axis=0)
    return Measured(lift, float((upper - lower).max()) / len(ratios) ** 0.5)


def _all_of(channels: NDArray[np.bool_]) -> NDArray[np.bool_]:
    return np.asarray(channels[:, 0] & channels[:, 1] & channels[:, 2])
