"""Reading a ColorChecker's greys from a running camera, which takes too long to do for every frame."""

from __future__ import annotations

import math
import threading

from awb.estimation.metering import Meter
from firmware_bridge.cameras.interface import Capture
from firmware_bridge.frames.sample import Sample

_REST_S = 2.0  # between the end of one search and the start of the next


class ChartFollower:
    """Each search starts afresh, so a chart may move, and whatever takes its place is not taken for grey."""

    def __init__(self, *, in_background: bool = False) -> None:
        self._in_background = in_background
        self._found: tuple[Meter, Sample] | None = None
        self._is_searching, self._searched_s = False, -math.inf

    def greys(self, capture: Capture, meter: Meter, *, is_wanted: bool) -> Sample | None:
        """Call for every frame. The latest search's result; None until there is one for this meter."""
        if not is_wanted or (self._found and self._found[0] is not meter):
            self._found = None
        if self._is_searching:
            self._searched_s = capture.time_s
        elif is_wanted and not (self._found and 0 <= capture.time_s - self._searched_s < _REST_S):
            self._is_searching, self._searched_s = True, capture.time_s
            search = threading.Thread(target=self._search, args=(capture.kept(), meter), name="awb-chart")
            search.start() if self._in_background else search.run()
        found = self._found
        return found[1] if found and found[0] is meter else None

    def _search(self, capture: Capture, meter: Meter) -> None:
        assert capture.frame
        try:
            self._found = meter, meter.sample(capture.frame)
        finally:
            self._is_searching = False
