"""A camera's tone curve, learned from the jumps in its JPEGs.

A jump of exposure multiplies all light alike. So where a tone seems to move more than the others, the camera's
curve is steeper than we took it to be.
"""

from __future__ import annotations

import numpy as np

from firmware_bridge.colour import Floats

_EDGES = np.arange(-9, 0.1, 0.5)  # of the bands of tones, in stops from white
_LEAST_JUMP, _LEAST_CELLS = 0.03, 4
_DOUBT = 0.002  # in squared stops: jumps must add up to more than this to change the curve
_STEEPNESS = 0.2, 2.5


class Response:
    def __init__(self) -> None:
        self._moved, self._expected = np.zeros((2, len(_EDGES) - 1))

    def add(self, tones: Floats, changes: Floats, jump: float) -> None:
        """The levels of cells that show the same things in two shots, and how they changed, all in stops."""
        if abs(jump) > _LEAST_JUMP:
            bands = np.digitize(tones, _EDGES[1:-1])
            for band in np.flatnonzero(np.bincount(bands) >= _LEAST_CELLS):
                self._moved[band] += jump * np.median(changes[bands == band])
                self._expected[band] += jump**2

    def improved(self, linear: Floats) -> Floats | None:
        """`linear` is the light that each code was taken to stand for. None if that was near enough."""
        if not (seen := self._expected > _DOUBT).any():
            return None
        steepness = ((self._moved + _DOUBT) / (self._expected + _DOUBT)).clip(*_STEEPNESS)[seen]
        if np.average(abs(steepness - 1), weights=self._expected[seen]) < 0.03:
            return None
        logs = np.log2(linear[1:])
        steps = np.diff(logs) / np.interp(logs[1:], (_EDGES[1:] - 0.25)[seen], steepness)
        return np.append(0, np.exp2(np.append(0, steps.cumsum()) - steps.sum()))
