"""The one interface behind which every way of estimating the light sits."""

from __future__ import annotations

from typing import NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.colour import Illuminant
from firmware_bridge.sensor import Sensor

# (rows, columns, 3) linear sensor RGB, C-contiguous, of at most 4,096 cells. Every value is finite and in
# [0, 1); a cell that is all zero is masked, and any other may still have a channel at zero.
Thumbnail = NDArray[np.float32]


class Prediction(NamedTuple):
    illuminant: Illuminant  # always finite and positive
    confidence: float  # 0 to 1


class Predictor(Protocol):
    def check_sensor(self, sensor: Sensor) -> None:
        """Raise InputError if this predictor can't serve `sensor`."""

    def predict(self, thumbnail: Thumbnail, sensor: Sensor, lux: float | None) -> Prediction:
        """The light of a thumbnail that has at least one unmasked cell. Safe to call from several threads."""
