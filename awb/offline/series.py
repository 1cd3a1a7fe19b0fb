"""Smoothing a finished timelapse's gains, looking both ways in time. Pure, like the tracker."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from awb.control.tracking.background import Background, Change
from awb.control.tracking.view import BlockImage, colour_of, light_of
from awb.estimation.estimate import Estimate
from firmware_bridge.colour import Floats, Illuminant

_LAMP_STEP = 0.15  # a sudden change of light this large stays sudden
_SHORTEST_STRETCH = 3  # frames
_LONG_PAUSE = 10  # times the usual interval
_OUTLIER = 0.04  # about a degree: an estimate this far from the curve counts a quarter


class Shot(NamedTuple):
    estimate: Estimate
    time_s: float | None = None
    lamp_switched: bool = False  # since the shot before


def lamp_switched(before: BlockImage, after: BlockImage) -> bool:
    background = Background(before.blocks)
    change, step = background.explain(after, background.compare(after))
    return change is Change.LIGHT and abs(step) > _LAMP_STEP


def smooth(shots: Sequence[Shot], window: float) -> list[Illuminant]:
    """A light for every shot; at least one must have some confidence. Those without take their neighbours'.

    A line is fitted around each shot, with Gaussian weights `window` shots wide, so that a sunset has no lag.
    Estimates count by their confidence, and less if they stray from the curve, as when a bird flies by.
    """
    judged = np.array([i for i, shot in enumerate(shots) if shot.estimate.confidence > 0])
    colours = np.array([colour_of(shots[i].estimate.illuminant) for i in judged])
    weights = np.array([shots[i].estimate.confidence for i in judged]) ** 2
    cuts = [0]
    for start, stop in pairwise([*np.searchsorted(judged, _breaks(shots)), len(judged)]):
        if min(start - cuts[-1], stop - start) >= _SHORTEST_STRETCH:
            cuts.append(start)
    curve = np.concatenate(
        [_fit(colours[a:b], weights[a:b], window) for a, b in pairwise([*cuts, len(judged)])]
    )
    return [light_of(colour) for colour in np.interp(range(len(shots)), judged, curve)]


def _breaks(shots: Sequence[Shot]) -> NDArray[np.intp]:
    """The shots that follow a switched lamp or a long pause."""
    breaks = np.array([shot.lamp_switched for shot in shots])
    gaps = np.diff(np.array([shot.time_s for shot in shots], float))
    if len(gaps) and np.isfinite(gaps).all():
        breaks[1:] |= gaps > _LONG_PAUSE * max(float(np.median(gaps)), 1)
    return np.flatnonzero(breaks)


def _fit(colours: NDArray[np.complex128], weights: Floats, window: float) -> NDArray[np.complex128]:
    reach = min(int(4 * window), len(colours))
    offsets = np.arange(-reach, reach + 1) / window

    def moment(values: NDArray[np.inexact], power: int) -> NDArray[np.complex128]:
        kernel = np.exp(-(offsets**2) / 2) * offsets**power
        return np.convolve(values, kernel)[reach : reach + len(colours)]

    trusted, curve = weights, colours
    for _ in range(4):
        s0, s1, s2 = (moment(trusted, power) for power in range(3))
        s2 = s2 + 1e-3 * s0  # so that a lone shot has no slope
        curve = (s2 * moment(trusted * colours, 0) - s1 * moment(trusted * colours, 1)) / (s0 * s2 - s1**2)
        trusted = weights / (1 + (abs(colours - curve) / _OUTLIER) ** 2) ** 2
    return curve
