"""Our rendering of the Pi's own white balance, as a rival."""

from __future__ import annotations

from awb.estimation.models.predictor import Prediction
from firmware_bridge.errors import InputError
from firmware_bridge.frames.sample import Thumbnail
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.tuning import GREY_WORLD_K
from firmware_bridge.simulator.stock_awb import stock_estimate


class StockAwb:
    @staticmethod
    def serves(sensor: Sensor) -> bool:
        return sensor.tuning is not None and sensor.locus is not None

    def check_sensor(self, sensor: Sensor) -> None:
        if not self.serves(sensor):
            raise InputError(f"the stock AWB needs a Pi tuning with a ct_curve, which {sensor.name} lacks")

    def predict(self, thumbnail: Thumbnail, sensor: Sensor, lux: float | None) -> Prediction:
        assert sensor.tuning
        light = stock_estimate(thumbnail, sensor.tuning, lux)
        return Prediction(light, 0.5) if light else Prediction(sensor.illuminant_at(GREY_WORLD_K), 0.0)
