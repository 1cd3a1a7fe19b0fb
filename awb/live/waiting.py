"""Waiting for the moment to take a picture."""

from __future__ import annotations

import time

from awb.live.events import StatusStream
from firmware_bridge.cameras.interface import OwnedCamera

_GLANCE_S = 0.02  # auto exposure announces nothing


def wait_until_ready(camera: OwnedCamera, statuses: StatusStream | None, timeout_s: float) -> None:
    """Until exposure and colour have settled, or the picture proves impossible to judge."""
    deadline_s = time.monotonic() + timeout_s

    def wait_for_exposure() -> None:
        while not (camera.exposure_settled or camera.finished) and time.monotonic() < deadline_s:
            time.sleep(_GLANCE_S)

    wait_for_exposure()
    if statuses and not camera.finished:
        statuses.wait_for(lambda status: not status.is_worth_waiting, deadline_s - time.monotonic())
    wait_for_exposure()  # the first frames may have brought a profile with another
