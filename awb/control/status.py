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


class Source(StrEnum):
    """What sets the colour. All but the first two hold it."""

    TRACKER = "tracker"
    PATCH = "patch"  # a grey one, which is followed
    LOCK = "lock"
    FIXED = "fixed"  # gains, kelvin or a preset
    CARD = "card"  # measured once
    APPLICATION = "application"  # its own colour controls


class Origin(StrEnum):
    """Whose word a layer of settings is, from the lowest to the highest."""

    DEFAULTS = "defaults"
    CONFIGURATION = "configuration"
    CONFIGURED_PROFILE = "configured_profile"
    DAY_NIGHT = "day_night"
    SCENE = "scene"
    CHOSEN_PROFILE = "chosen_profile"
    USER = "user"
    APPLICATION = "application"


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
    source: Source = Source.TRACKER
    layer: Origin = Origin.DEFAULTS  # that chose the source
    model: str = ""  # its file's name, unless it is the default
    lux: float | None = None  # as the camera reports it
    brightness: float | None = None  # of the latest frame before any gains, from 0 for black to 1 for clipped
    lagging: bool = False  # settling only because the settings ask for the light to be followed slowly
    applied: bool = False  # whether the camera's latest frame carried these gains
    confidence: float = 0.0  # of the tracked light, on an Estimate's scale; many views say more than one

    @property
    def is_settled(self) -> bool:
        """Whether frames carry the gains that they should."""
        return self.applied and self.state in (State.SETTLED, State.LOCKED, State.MANUAL)

    @property
    def is_worth_waiting(self) -> bool:
        """Whether a picture would be better in a moment. A deliberate lag is not waited out."""
        if self.state in (State.HOLDING, State.YIELDED, State.STALLED, State.STOPPED):
            return False
        return not (self.is_settled or (self.lagging and self.applied))

    def to_json(self) -> dict[str, object]:
        return self._asdict() | {"estimate": self.estimate.to_json()}
