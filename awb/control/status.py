"""What the white balance is doing, and why."""

from __future__ import annotations

from enum import StrEnum
from typing import NamedTuple

from awb.estimation.estimate import Estimate
from firmware_bridge.colour import Gains


class State(StrEnum):
    STARTING = "starting"  # no frame has been judged yet
    SETTLING = "settling"  # the gains are on their way to the light
    SETTLED = "settled"
    HOLDING = "holding"  # the picture can't be judged, so the last trusted gains stay
    LOCKED = "locked"
    MANUAL = "manual"  # gains, kelvin or a preset were given
    YIELDED = "yielded"  # the application set colour controls of its own
    STALLED = "stalled"  # frames have stopped coming
    STOPPED = "stopped"


class Status(NamedTuple):
    gains: Gains  # always valid
    state: State
    reason: str
    estimate: Estimate  # the latest of a single frame
    temperature_k: float | None  # of the light that the gains cancel
    tint: float | None
    tuning: str  # the calibration in use
    advice: str = ""  # on a fault of the set-up, such as the wrong tuning
    stray_frames: int = 0  # ignored because they were unlike the frames on both sides
    profile: str | None = None
    scene: str | None = None

    def to_json(self) -> dict[str, object]:
        return self._asdict() | {"estimate": self.estimate.to_json()}
