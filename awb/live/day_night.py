"""Handing over between a day and a night profile, by the light level."""

from __future__ import annotations

from awb.config import DayNight

_INFRARED_DWELL_S = 0.3


class Handover:
    """An infrared picture is night whatever its lux: the lamp, or lifting the filter, makes the lux leap."""

    def __init__(self, rule: DayNight, night: bool) -> None:
        self._rule, self.night = rule, night
        self._started = self._was_infrared = False
        self._since_s: float | None = None

    @property
    def profile(self) -> str | None:
        return self._rule.night if self.night else self._rule.day

    def update(self, time_s: float, lux: float | None, infrared: bool) -> None:
        rule = self._rule
        if not self.night:
            due = infrared or (lux is not None and lux < rule.night_below_lux)
        else:
            due = not infrared and (self._was_infrared if lux is None else lux > rule.day_above_lux)
        if not due or self._since_s is None or time_s < self._since_s:
            self._since_s = time_s if due else None
            self._was_infrared = self._was_infrared if due else infrared
        dwell_s = _INFRARED_DWELL_S if infrared != self._was_infrared else rule.dwell_s
        if self._since_s is not None and (not self._started or time_s - self._since_s >= dwell_s):
            self.night, self._since_s = not self.night, None
        self._started = True
