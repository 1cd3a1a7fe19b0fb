"""What one picture says about its light."""

from __future__ import annotations

from enum import StrEnum
from typing import TYPE_CHECKING, NamedTuple

from firmware_bridge.colour import Gains, Illuminant

if TYPE_CHECKING:
    from firmware_bridge.sensor import Sensor


class Problem(StrEnum):
    """Why a picture says nothing about its light."""

    TOO_DARK = "too dark to judge: add light, or raise the exposure"
    SATURATED = "saturated: lower the exposure"
    STRANGE = (
        "the light is a strong colour, like a laser's or a grow lamp's; to cancel it, measure a grey card"
    )
    PLAIN = "one plain colour fills the picture, which says little about the light"


class Estimate(NamedTuple):
    illuminant: Illuminant
    temperature_k: float | None  # None without a calibration
    tint: float | None  # Duv, positive towards green
    confidence: float  # 0 to 1
    problem: str = ""  # why the picture says nothing; the illuminant is then just the sensor's daylight

    @classmethod
    def of(cls, light: Illuminant, sensor: Sensor, confidence: float, problem: str = "") -> Estimate:
        return cls(light, *sensor.temperature_and_tint(light), confidence, problem)

    @property
    def gains(self) -> Gains:
        return self.illuminant.gains

    def to_json(self) -> dict[str, object]:
        return {"illuminant": self.illuminant, "gains": self.gains} | self._asdict()
