"""The one smoothing filter: it carries the gains to their target, in seconds rather than frames."""

from __future__ import annotations

import math

from awb.control.tracking.view import DEGREE, NOTICEABLE

AT_ONCE_S, SMOOTHLY_S = 0.0, 0.3  # time constants
_FAINT_S = 1.5  # is added for a move too small to notice, which is likely to be noise
_FASTEST = 20 * DEGREE  # a second, so that even a large second thought is no jump
_ARRIVED = NOTICEABLE / 6  # less than is worth sending to a camera


class Glide:
    def __init__(self, colour: complex) -> None:
        self.colour = self._target = colour
        self.pace_s: float | None = None  # the time constant of a leap, which lasts until it arrives

    def advance(self, target: complex, elapsed_s: float, time_constant_s: float | None = None) -> complex:
        """A first-order lag, exact for a target that moved steadily, so that frame rate makes no difference."""
        lag_s = self.pace_s if time_constant_s is None else time_constant_s
        if lag_s is None:
            gap = abs(target - self.colour)
            lag_s = SMOOTHLY_S + _FAINT_S / (1 + (gap / NOTICEABLE) ** 2) + gap / _FASTEST
        if lag_s == 0 or elapsed_s == math.inf:
            self.colour = target
        elif elapsed_s > 0:
            lags = elapsed_s / lag_s
            behind = (target - self._target) * -math.expm1(-lags) / lags
            self.colour = target - behind + (self.colour - self._target) * math.exp(-lags)
        self._target = target
        if abs(target - self.colour) < _ARRIVED:
            self.pace_s = None
        return self.colour
