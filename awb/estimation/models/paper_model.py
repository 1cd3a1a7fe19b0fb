"""Runs a model of Funt and Xiong's method. docs/background/svr-paper.md specifies its file."""

from __future__ import annotations

import msgspec
import numpy as np

from awb.estimation.models.model_file import ModelFile, broken_model
from awb.estimation.models.paper_histograms import NO_REGION, Bins, HistogramSettings, set_bins
from awb.estimation.models.predictor import Prediction
from firmware_bridge.colour import Illuminant, angle_deg
from firmware_bridge.errors import InputError
from firmware_bridge.frames.sample import Thumbnail
from firmware_bridge.sensor import Sensor

INPUT, OUTPUT = "bins", "chromaticity"
LEAST_SHARE = 0.01  # of any channel, since a regression can answer with a colour that no light has

_CONFIDENCE = 0.5  # the method has no way to judge itself
_SAME_WHITE_DEG = 0.05
_ANONYMOUS = ("camera", "custom")  # what sensors are called when nothing names them


class TrainedSensor(msgspec.Struct, frozen=True):
    name: str
    white: tuple[float, float, float] | None = None  # only from a calibration

    @classmethod
    def of(cls, sensor: Sensor) -> TrainedSensor:
        return cls(sensor.name, sensor.white if sensor.locus else None)

    def may_be(self, other: TrainedSensor) -> bool:
        """The same name or the same calibration; or, where neither has a calibration, no name to deny it."""
        if other.name not in _ANONYMOUS and other.name.casefold() == self.name.casefold():
            return True
        if self.white and other.white:
            return bool(angle_deg(self.white, other.white) < _SAME_WHITE_DEG)
        return self.white is None and other.white is None and other.name in _ANONYMOUS


class PaperFeatures(msgspec.Struct, frozen=True):
    histogram: HistogramSettings
    sensors: tuple[TrainedSensor, ...]


class PaperModel:
    """It works in raw sensor colour, so it serves only the sensors that it was trained for."""

    def __init__(self, file: ModelFile) -> None:
        self._file = file
        self._features = file.features(PaperFeatures)
        try:
            self._chromaticity(np.array([self._features.histogram.bin_count - 1], np.int32))
        except Exception as error:  # ONNX Runtime's exceptions share no narrower base
            raise broken_model(file.source, f"its graph does not turn {INPUT} into a {OUTPUT}") from error

    def check_sensor(self, sensor: Sensor) -> None:
        sensors, given = self._features.sensors, TrainedSensor.of(sensor)
        if not any(trained.may_be(given) for trained in sensors):
            names = ", ".join(trained.name for trained in sensors)
            raise InputError(
                f"{self._file.source} was trained for the sensor {names}, not for "
                f"{sensor.name} ({sensor.source}): fit a model to this sensor, or use the default one"
            )

    def predict(self, thumbnail: Thumbnail, sensor: Sensor, lux: float | None) -> Prediction:
        bins = set_bins(thumbnail, self._features.histogram)
        r, g = self._chromaticity(bins)
        r, g, b = max(r, LEAST_SHARE), max(g, LEAST_SHARE), max(1 - r - g, LEAST_SHARE)
        total = r + g + b
        light = Illuminant(r / total, g / total, b / total)
        return Prediction(light, 0.0 if bins[0] == NO_REGION else _CONFIDENCE)

    def _chromaticity(self, bins: Bins) -> tuple[float, float]:
        r, g = self._file.session.run([OUTPUT], {INPUT: bins})[0].tolist()
        return float(r), float(g)
