"""Handing over between a day and a night profile, by the light level."""

from __future__ import annotations

import math

from awb.config import DayNight

_INFRARED_DWELL_S = 0.3
_CONTROL_FRAMES = 10  # until a new exposure shows in the frames, and in their lux
_WHITE_OUT = 0.9  # of white: lux is worked out from the picture, so it can rise no further
_OVEREXPOSED_S = 1800.0  # how long a night may begin in a white-out


class Handover:
    """An infrared picture is night whatever its lux: the lamp, or lifting the filter, makes the lux leap.

    A profile's camera controls may shift the lux too. So after a handover that changed them, the way back also
    needs the light to move from what it has read since, by the ratio of the two thresholds.
    """

    def __init__(self, rule: DayNight, night: bool) -> None:
        self._rule, self.night = rule, night
        self._started = self._was_infrared = False
        self._since_s: float | None = None
        self._frames = math.inf  # since the last handover, as is the next
        self._furthest_lux: float | None = None  # the least by night, and the most by day
        self._trusts_white_from_s = -math.inf

    @property
    def profile(self) -> str | None:
        return self._rule.night if self.night else self._rule.day

    def update(
        self, time_s: float, lux: float | None, infrared: bool, brightness: float | None = None
    ) -> None:
        """`brightness` is given only if the profiles have camera controls."""
        self._frames += 1
        if brightness is not None and self._frames < _CONTROL_FRAMES:
            return
        crossed = lux is not None and self._has_crossed(lux, brightness is not None)
        if self.night and brightness is not None:
            if brightness < _WHITE_OUT:
                self._trusts_white_from_s = -math.inf
            crossed |= brightness >= _WHITE_OUT and time_s >= self._trusts_white_from_s
        if not self.night:
            due = infrared or crossed
        else:
            due = not infrared and (crossed or (lux is None and self._was_infrared))
        if not due or self._since_s is None or time_s < self._since_s:
            self._since_s = time_s if due else None
            self._was_infrared = self._was_infrared if due else infrared
        dwell_s = _INFRARED_DWELL_S if infrared != self._was_infrared else self._rule.dwell_s
        if self._since_s is not None and (not self._started or time_s - self._since_s >= dwell_s):
            self.night, self._since_s = not self.night, None
            self._frames, self._furthest_lux, self._trusts_white_from_s = 0, None, time_s + _OVEREXPOSED_S
        self._started = True

    def _has_crossed(self, lux: float, has_controls: bool) -> bool:
        low, high = self._rule.night_below_lux, self._rule.day_above_lux
        # Leaving infrared is a change of the light, whatever the lux does.
        if has_controls and low and self._frames < math.inf and not self._was_infrared:
            furthest = lux if self._furthest_lux is None else self._furthest_lux
            self._furthest_lux = furthest = min(furthest, lux) if self.night else max(furthest, lux)
            low, high = min(low, furthest * low / high), max(high, furthest * high / low)
        return lux > high if self.night else lux < low
