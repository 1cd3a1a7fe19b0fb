"""The one interface behind which every way of estimating the light sits."""

from __future__ import annotations

from typing import NamedTuple, Protocol

from firmware_bridge.colour import Illuminant
from firmware_bridge.frames.sample import Thumbnail
from firmware_bridge.sensor import Sensor


class Prediction(NamedTuple):
    illuminant: Illuminant  # always finite and positive
    confidence: float  # 0 to 1
    other_light: tuple[Illuminant, float] | None = None  # a second one, and its share of the picture


class Predictor(Protocol):
    def check_sensor(self, sensor: Sensor) -> str | None:
        """Raise InputError if this predictor can't serve `sensor`. Return a sentence if it was made for another."""

    def predict(self, thumbnail: Thumbnail, sensor: Sensor, lux: float | None) -> Prediction:
        """The light of a thumbnail that has at least one unmasked cell. Safe to call from several threads."""
