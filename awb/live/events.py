"""The one stream of statuses, which every interface hears."""

from __future__ import annotations

import threading
from collections.abc import Callable

from awb.control.status import Status


class StatusStream:
    """Reading it waits for nothing. A listener that is slow skips to the newest status."""

    def __init__(self, first: Status) -> None:
        self.latest = first
        self._changed = threading.Condition()

    def publish(self, status: Status) -> None:
        if status != self.latest:
            with self._changed:
                self.latest = status
                self._changed.notify_all()

    def wait_for(self, is_wanted: Callable[[Status], object], timeout_s: float) -> Status:
        """The first status that is wanted; or the latest, once the time is up."""
        with self._changed:
            self._changed.wait_for(lambda: is_wanted(self.latest), min(timeout_s, threading.TIMEOUT_MAX))
            return self.latest
