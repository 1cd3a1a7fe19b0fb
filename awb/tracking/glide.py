"""The one smoothing filter: it carries the gains to their target, in seconds rather than frames."""

from __future__ import annotations

import math

from awb.tracking.tracker import SMOOTHLY_S

_ARRIVED = 0.005


class Glide:
    def __init__(self, colour: complex) -> None:
        self.colour = self._target = colour
        self.time_constant_s = SMOOTHLY_S  # a leap may set another, which lasts until it arrives

    @property
    def distance(self) -> float:
        return abs(self._target - self.colour)

    def advance(self, target: complex, elapsed_s: float, time_constant_s: float | None = None) -> complex:
        """A first-order lag, exact for a target that moved steadily, so that frame rate makes no difference."""
        lag_s = self.time_constant_s if time_constant_s is None else time_constant_s
        if lag_s == 0 or elapsed_s == math.inf:
            self.colour = target
        elif elapsed_s > 0:
            lags = elapsed_s / lag_s
            behind = (target - self._target) * -math.expm1(-lags) / lags
            self.colour = target - behind + (self.colour - self._target) * math.exp(-lags)
        self._target = target
        if self.distance < _ARRIVED:
            self.time_constant_s = SMOOTHLY_S
        return self.colour
