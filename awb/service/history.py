"""The last hour of the white balance, kept in memory for the page's chart."""

from __future__ import annotations

from collections import deque

from awb.control.status import State, Status

SPAN_S, STEP_S = 3600.0, 2.0
_HELD = (State.LOCKED, State.MANUAL, State.HOLDING)
_COLUMNS = ("red_gain", "blue_gain", "temperature_k", "estimate_k", "held")


class History:
    def __init__(self) -> None:
        self._rows: deque[tuple[float, tuple[float | None, ...]]] = deque(maxlen=round(SPAN_S / STEP_S))

    def note(self, status: Status, time_s: float) -> None:
        if not self._rows or time_s - self._rows[-1][0] >= STEP_S:
            estimate = status.estimate
            kelvins = status.temperature_k, None if estimate.problem else estimate.temperature_k
            row = (
                *(round(gain, 3) for gain in status.gains),
                *(k and round(k) for k in kelvins),
                status.state in _HELD,
            )
            self._rows.append((time_s, row))

    def to_json(self, time_s: float) -> dict[str, list[float | None]]:
        """Columns, oldest first. Ages need no agreement between the Pi's clock and the browser's."""
        rows = [
            (round(time_s - then_s, 1), *row)
            for then_s, row in self._rows.copy()
            if time_s - then_s <= SPAN_S
        ]
        return {name: [row[index] for row in rows] for index, name in enumerate(("age_s", *_COLUMNS))}
