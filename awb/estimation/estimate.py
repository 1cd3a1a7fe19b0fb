"""What one picture says about its light."""

from __future__ import annotations

import math
from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from firmware_bridge.colour import Gains, Illuminant

if TYPE_CHECKING:
    from firmware_bridge.sensor import Sensor

HALF_CONFIDENT_DEG = 3.0  # the typical error at a confidence of 0.5

_BOUND_PER_TYPICAL = 3.1  # errors have a long tail: their 90th percentile over their median
_WORST_DEG = 90.0


class Problem(StrEnum):
    """Why a picture says nothing about its light."""

    TOO_DARK = "too dark to judge: add light, or raise the exposure"
    SATURATED = "saturated: lower the exposure"
    STRANGE = (
        "the light is a strong colour, like a laser's or a grow lamp's; to cancel it, measure a grey card"
    )
    PLAIN = "one plain colour fills the picture, which says little about the light"


class OtherLight(NamedTuple):
    """A second light, such as a window's or a screen's, on a smaller part of the picture."""

    illuminant: Illuminant
    temperature_k: float | None  # None without a calibration
    share: float  # of the picture's area


class Estimate(NamedTuple):
    illuminant: Illuminant
    temperature_k: float | None  # None without a calibration
    tint: float | None  # Duv, positive towards green
    confidence: float  # 0 to 1
    problem: str = ""  # why the picture says nothing; the illuminant is then just the sensor's daylight
    other_light: OtherLight | None = None

    @classmethod
    def of(cls, light: Illuminant, sensor: Sensor, confidence: float, problem: str = "") -> Estimate:
        return cls(light, *sensor.temperature_and_tint(light), confidence, problem)

    @property
    def gains(self) -> Gains:
        return self.illuminant.gains

    @property
    def typical_error_deg(self) -> float:
        """Half of all estimates with this confidence are nearer than this to the true light."""
        if self.confidence <= 0:
            return _WORST_DEG
        return min(HALF_CONFIDENT_DEG * math.sqrt(max(1 / self.confidence - 1, 0)), _WORST_DEG)

    @property
    def error_bound_deg(self) -> float:
        """Nine in ten are nearer than this."""
        return min(_BOUND_PER_TYPICAL * self.typical_error_deg, _WORST_DEG)

    @property
    def other_light_note(self) -> str:
        """What to tell a user about a second light. Empty if there is none."""
        if (other := self.other_light) is None:
            return ""
        kelvin = "" if other.temperature_k is None else f", of about {round(other.temperature_k, -2):.0f} K,"
        return (
            f"there is another light{kelvin} on about {other.share:.0%} of the picture: "
            "a region or a mask chooses between them"
        )

    def to_json(self) -> dict[str, object]:
        fields = self._asdict() | {"other_light": self.other_light and self.other_light._asdict()}
        return {"illuminant": self.illuminant, "gains": self.gains} | fields
