"""How long to wait for a camera, whose frames may take anything from milliseconds to minutes."""

from __future__ import annotations

import time
from typing import TYPE_CHECKING

from awb.control.status import State
from firmware_bridge.cameras.settings import CameraSettings

if TYPE_CHECKING:
    from awb.live.balance import Balance
    from firmware_bridge.cameras.interface import OwnedCamera

SETTLE_S = 5.0
_GLANCE_S = 0.02
_HIDDEN_FRAMES = 10  # libcamera keeps back the first few, while auto exposure finds its level


def frame_time_s(settings: CameraSettings) -> float:
    """The longest time between frames that the settings ask for.

    >>> frame_time_s(CameraSettings(controls={"ExposureTime": 30_000_000}))
    30.0
    """

    def numbers(name: str) -> list[float]:
        value = settings.controls.get(name)
        values = value if isinstance(value, list | tuple) else [value]
        return [number for number in values if isinstance(number, int | float) and number > 0]

    rates = [settings.frame_rate or 30.0, *numbers("FrameRate")]
    return max(
        [1 / min(rates), *(us / 1e6 for us in numbers("ExposureTime") + numbers("FrameDurationLimits"))]
    )


def patience_s(settings: CameraSettings) -> float:
    """The time within which a healthy camera gives a frame, even its first."""
    return 5.0 + _HIDDEN_FRAMES * frame_time_s(settings)


def wait_until_ready(camera: OwnedCamera, balance: Balance | None, timeout_s: float = SETTLE_S) -> bool:
    """Wait for exposure and colour. False at the timeout, or once the picture proves impossible to judge."""
    deadline_s = time.monotonic() + timeout_s
    while True:
        if camera.exposure_settled:
            if balance is None or balance.wait_until_settled(0):
                return True
            if balance.status.state in (State.HOLDING, State.STOPPED):
                return False
        if camera.finished or time.monotonic() >= deadline_s:
            return False
        time.sleep(_GLANCE_S)
