"""The grey world: the estimate for sensors without a calibration, such as those with no infrared filter."""

from __future__ import annotations

from awb.estimation.models.predictor import Prediction
from firmware_bridge.colour import Illuminant
from firmware_bridge.frames.sample import Thumbnail, totals
from firmware_bridge.sensor import Sensor

_CONFIDENCE = 0.4  # it has no way to judge itself, so always that of a middling estimate
_LEAST_SHARE = 1e-3  # of any channel, so that gains stay finite


class GreyWorld:
    """Takes the picture's mean colour for the light's."""

    def check_sensor(self, sensor: Sensor) -> None:
        """Any sensor will do."""

    def predict(self, thumbnail: Thumbnail, sensor: Sensor, lux: float | None) -> Prediction:
        _, *sums = totals(thumbnail)
        least = _LEAST_SHARE * max(sums)
        return Prediction(Illuminant.from_rgb([max(total, least) for total in sums]), _CONFIDENCE)
