"""Telling a series' flicker from what the light really did. Levels are in stops, one for each shot."""

from __future__ import annotations

import math

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from firmware_bridge.colour import Floats

LAMP_STOPS = 0.4  # a lasting step of this much is the light's, unless the camera's settings explain it
FINISHED_LAMP_STOPS = 0.9  # a JPEG's own automatic exposure makes larger ones

_SIGNIFICANT = 4.5  # standard deviations of the flicker
_BESIDE = 8  # shots on each side that show whether a step lasts
_FADE = 4  # windows over which a camera's lasting jump is let back in
_DARKEST, _LEAST_ROOM, _MOST_LIFT = math.log2(0.02), 1.5, 7.0  # 0.02 of white is 39 of 255 in sRGB

Cuts = NDArray[np.intp]


def switches(levels: Floats, settings: Floats, least: float) -> Cuts:
    """The first shot after each lasting step of the light. `settings` is the camera's exposure, or NaN.

    Every sizeable step is a suspect, and the least convincing are dropped until only convincing ones are left.
    """
    if len(levels) < 4:
        return np.zeros(0, np.intp)
    slope, spread = _slope_and_spread(levels)
    steps = np.diff(levels) - slope
    unexplained = steps - np.nan_to_num(np.diff(settings))
    cuts = np.flatnonzero(np.minimum(abs(steps), abs(unexplained)) > least / 3) + 1
    flat = _running_median(np.append(0, steps.cumsum()), 1)  # a single odd shot is flicker
    sums = np.append(0, flat.cumsum())
    while len(cuts):
        lengths = np.minimum(np.diff(cuts, prepend=0, append=len(levels)), _BESIDE)
        left, right = lengths[:-1], lengths[1:]
        size = (sums[cuts + right] - sums[cuts]) / right - (sums[cuts] - sums[cuts - left]) / left
        merit = abs(size) / np.maximum(_SIGNIFICANT * spread * np.sqrt((1 / left + 1 / right) / 2), least)
        merit *= np.minimum(steps[cuts - 1] / (size + 1e-12) * 3, 1)  # a quick fade is no switch
        around = np.pad(merit, 1, constant_values=np.inf)
        weakest = (merit < 1) & (merit <= around[:-2]) & (merit <= around[2:])
        if not weakest.any():
            break
        cuts = cuts[~weakest]
    return cuts


def trend(levels: Floats, cuts: Cuts, window: float) -> Floats:
    """The levels without their flicker. Each stretch between two cuts is on its own."""
    parts = []
    for stretch in np.split(levels, cuts):
        jumps = np.zeros(len(stretch))
        if len(stretch) > 3:
            slope, spread = _slope_and_spread(stretch)
            steps = np.diff(stretch) - slope
            jumps[1:] = np.cumsum(steps * (abs(steps) > max(_SIGNIFICANT * spread, 0.02)))
        parts.append(_along_lines(stretch - jumps, window) + _along_lines(jumps, _FADE * window))
    return np.concatenate(parts)


def lifted(levels: Floats, share: float | None) -> Floats:
    """With a `share` of their fall from the brightest made up; by default, just enough to stay out of black."""
    top, fall = levels.max(), levels.max() - levels
    if share is None:
        room = max(top - _DARKEST, _LEAST_ROOM)
        share = 1 - room / max(fall.max(), room)
    return np.asarray(levels + np.minimum(share * fall, _MOST_LIFT))


def shortfall(levels: Floats) -> float:
    """What a series that is dim throughout needs, so that its brightest shot has room to fall."""
    return float(np.clip(_DARKEST + _LEAST_ROOM - levels.max(), 0, _MOST_LIFT / 2))


def _slope_and_spread(levels: Floats) -> tuple[Floats, float]:
    """The usual step around each shot, and the standard deviation of steps. Rare jumps move neither."""
    steps = np.diff(levels)
    usual = _running_median(steps, _BESIDE)
    limit = 3 * float(np.percentile(abs(steps - usual), 70)) + 1e-6
    ordinary = np.where(abs(steps - usual) < limit, steps, usual)
    slope = _along_lines(ordinary, _BESIDE / 2, stiffness=1e9)
    return slope, float(np.std(ordinary - slope))


def _running_median(values: Floats, reach: int) -> Floats:
    return np.asarray(np.median(sliding_window_view(np.pad(values, reach, "reflect"), 2 * reach + 1), axis=1))


def _along_lines(values: Floats, window: float, stiffness: float = 4.0) -> Floats:
    """A line is fitted around each value, with Gaussian weights. `stiffness` keeps it level if there are few."""
    reach = min(math.ceil(4 * window), len(values))
    offsets = np.arange(-reach, reach + 1)
    weights, ones = np.exp(-((offsets / window) ** 2) / 2), np.ones(len(values))
    count, first, second, total, moment = (
        np.convolve(each, weights * offsets**power)[reach:-reach]
        for each, power in ((ones, 0), (ones, 1), (ones, 2), (values, 0), (values, 1))
    )
    second += stiffness
    return np.asarray((second * total - first * moment) / (count * second - first**2))
