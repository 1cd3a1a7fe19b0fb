"""How long to wait for a camera, whose frames may take anything from milliseconds to minutes."""

from __future__ import annotations

import time
from collections.abc import Mapping
from typing import Any

from msgspec.structs import replace

from firmware_bridge.cameras.settings import CameraSettings

SETTLE_S = 5.0  # for exposure and colour
STALL_S = 2.0  # or five frame times, if that is longer
_STREAMER_FRAME_S = 2.0  # between key frames
_HIDDEN_FRAMES = 10  # libcamera keeps back the first few, while auto exposure finds its level


class Pulse:
    """The one stall timer. It allows for the frame time that the settings ask for, and for the one that it sees."""

    def __init__(self, settings: CameraSettings) -> None:
        self.glance_s = STALL_S / 4  # how often to ask
        self.settle_s = 4 * SETTLE_S if settings.streamer else SETTLE_S  # its pictures show new gains late
        self._settings, self._asked_s, self._seen_s = settings, frame_time_s(settings), 0.0
        self._controls: Mapping[str, Any] = {}
        self.expect_first_frame()

    def allow_for(self, controls: Mapping[str, Any]) -> None:
        """Those that lie over the settings' own. Frames of the former length may still be on their way."""
        if controls != self._controls:
            self._controls, self._seen_s = controls, max(self._seen_s, self._asked_s)
            self._asked_s = frame_time_s(
                replace(self._settings, controls=self._settings.controls | dict(controls))
            )

    def expect_first_frame(self) -> None:
        self._heard_s, self.has_frames = time.monotonic(), False

    def beat(self) -> None:
        gap_s = self.silent_s
        self._heard_s, self._seen_s, self.has_frames = (
            self._heard_s + gap_s,
            max(gap_s, self._seen_s / 2),
            True,
        )

    @property
    def silent_s(self) -> float:
        return time.monotonic() - self._heard_s

    @property
    def patience_s(self) -> float:
        """The time within which a healthy camera gives a frame, even its first."""
        return SETTLE_S + max(_HIDDEN_FRAMES * self._asked_s, 2 * self._seen_s)

    def has_stalled(self, margin: float = 1.0) -> bool:
        """`margin` lengthens the shortest silence that counts."""
        return self.has_frames and self.silent_s > max(margin * STALL_S, 5 * self._asked_s, 5 * self._seen_s)


def frame_time_s(settings: CameraSettings) -> float:
    """The longest time between frames that the settings ask for.

    >>> frame_time_s(CameraSettings(controls={"ExposureTime": 30_000_000}))
    30.0
    """

    def numbers(name: str) -> list[float]:
        value = settings.controls.get(name)
        values = value if isinstance(value, list | tuple) else [value]
        return [number for number in values if isinstance(number, int | float) and number > 0]

    if settings.streamer:
        return _STREAMER_FRAME_S
    rates = [settings.frame_rate or 30.0, *numbers("FrameRate")]
    return max(
        [1 / min(rates), *(us / 1e6 for us in numbers("ExposureTime") + numbers("FrameDurationLimits"))]
    )
