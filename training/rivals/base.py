"""What the rivals share."""

from __future__ import annotations

from abc import abstractmethod

import numpy as np

from awb.estimation.models.predictor import Prediction, Predictor
from firmware_bridge.colour import Floats, Illuminant
from firmware_bridge.frames.sample import Thumbnail
from firmware_bridge.sensor import Sensor

_LEAST_SHARE = 1e-3
_CONFIDENCE = 0.5  # none of them can judge itself


class Rival(Predictor):
    """A Predictor that needs only the thumbnail."""

    @abstractmethod
    def colour(self, thumbnail: Thumbnail) -> Floats:
        """The light's RGB, at any scale. All zero means no idea."""

    def check_sensor(self, sensor: Sensor) -> None:
        """Any sensor will do."""

    def predict(self, thumbnail: Thumbnail, sensor: Sensor, lux: float | None) -> Prediction:
        rgb = self.colour(thumbnail)
        if not rgb.any():
            return Prediction(sensor.white or Illuminant.from_rgb(np.ones(3)), 0.0)
        return Prediction(Illuminant.from_rgb(np.maximum(rgb, _LEAST_SHARE * rgb.max())), _CONFIDENCE)
