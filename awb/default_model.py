"""The default model: SVRs that each look at histograms centred on the last one's answer.

The model file holds numbered regressors. This module decides what each is shown, and what its answer means.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from awb.cells import Cells, Singles, describe
from awb.histograms import FEATURE_VERSION, feature_count, fill_histograms
from awb.model_file import ModelFile, broken_model
from awb.predictor import Prediction, Thumbnail
from firmware_bridge.colour import Floats, Illuminant
from firmware_bridge.errors import InputError
from firmware_bridge.sensor import Sensor

# Balanced RGB to linear sRGB for an average camera. Its RGB is the space that all sensors share.
COMMON_TO_SRGB = np.array([[1.7, -0.65, -0.05], [-0.17, 1.62, -0.45], [0.0, -0.45, 1.45]])
HALF_CONFIDENT_DEG = 3.0

_SAME_WHITE = 1e-4
_MIN_SHARE = 0.01  # of a light's strongest channel, so that gains stay finite

Regress = Callable[[int, Singles], list[float]]  # a regressor's number and its inputs, to its outputs


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """The `features` of a model file's metadata."""

    version: int = FEATURE_VERSION
    bins: Annotated[tuple[Annotated[int, msgspec.Meta(ge=2, le=32)], ...], msgspec.Meta(min_length=1)]
    cameras: tuple[Illuminant, ...] = ()  # the whites of those that have an input of their own
    corrects_pi: bool = False


class Reading(NamedTuple):
    """The answer of the stages, in the common space."""

    u: float
    v: float
    log_error: float  # the logarithm of the likely error in degrees


class DefaultModel:
    def __init__(self, file: ModelFile) -> None:
        self.settings = file.features(Settings)
        if self.settings.version != FEATURE_VERSION:
            raise broken_model(file.source, f"its features are of version {self.settings.version}")
        self._session = file.session
        self._stages = [np.array(stage, np.int64) for stage in range(len(self.settings.bins) + 2)]
        try:
            for stage, bins in enumerate(self.settings.bins):
                _, _, _ = self.regress(stage, np.zeros(input_count(bins, self.settings), np.float32))
        except Exception as error:  # ONNX Runtime's exceptions share no narrower base
            raise broken_model(file.source, "its graph does not match its metadata") from error

    def check_sensor(self, sensor: Sensor) -> None:
        if sensor.white is None:
            raise InputError(f"{sensor.name} has no calibration: name the sensor, or give its daylight white")

    def predict(self, thumbnail: Thumbnail, sensor: Sensor, lux: float | None) -> Prediction:
        return predict(self.regress, self.settings, thumbnail, sensor, lux)

    def regress(self, stage: int, inputs: Singles) -> list[float]:
        (outputs,) = self._session.run(["outputs"], {"stage": self._stages[stage], "inputs": inputs[None]})
        numbers: list[float] = outputs[0].tolist()
        return numbers


def predict(
    regress: Regress, settings: Settings, thumbnail: Thumbnail, sensor: Sensor, lux: float | None
) -> Prediction:
    to_common, to_sensor, camera = view_of(sensor, settings.cameras)
    cells = describe(thumbnail, to_common)
    u, v, log_error = reading = read(regress, settings, cells, camera)
    if settings.corrects_pi and sensor.tuning:
        (warmer,) = regress(len(settings.bins), correction_inputs(reading, cells, lux))
        u, v = u + warmer, v - warmer
    rgb = (to_sensor @ (math.exp(u), 1.0, math.exp(v))).tolist()
    r, g, b = (max(channel, _MIN_SHARE * max(rgb)) for channel in rgb)
    confidence = 1 / (1 + (math.exp(log_error) / HALF_CONFIDENT_DEG) ** 2)
    return Prediction(Illuminant(r / (r + g + b), g / (r + g + b), b / (r + g + b)), confidence)


def read(regress: Regress, settings: Settings, cells: Cells, camera: int | None) -> Reading:
    (u, v), log_error = cells.grey_edge, 0.0
    for stage, bins in enumerate(settings.bins):
        inputs = np.zeros(input_count(bins, settings), np.float32)
        fill_histograms(cells, (u, v), bins, inputs)
        context = inputs[feature_count(bins) :]
        context[0], context[1] = u, v
        if camera is not None:
            context[2 + camera] = 1
        warmer, pinker, log_error = regress(stage, inputs)
        u, v = u + pinker + warmer, v + pinker - warmer
    return Reading(u, v, log_error)


def input_count(bins: int, settings: Settings) -> int:
    return feature_count(bins) + 2 + len(settings.cameras)


def correction_inputs(reading: Reading, cells: Cells, lux: float | None) -> Singles:
    warmth, grey_warmth = (reading.u - reading.v) / 2, (cells.grey_world[0] - cells.grey_world[1]) / 2
    level = 0.0 if lux is None else 0.1 * (math.log10(min(max(lux, 10), 10_000)) - 2.5)
    return np.array([warmth, grey_warmth - warmth, level, lux is None], np.float32)


@lru_cache(maxsize=32)
def view_of(sensor: Sensor, cameras: tuple[Illuminant, ...]) -> tuple[Singles, Floats, int | None]:
    """The matrices to the common space and back, and the sensor's place among `cameras`."""
    white = np.array(sensor.white)
    mixing = np.linalg.solve(COMMON_TO_SRGB, sensor.to_srgb()) if sensor.locus else np.eye(3)
    to_common = mixing / mixing.sum(axis=1, keepdims=True) / white
    known = (index for index, other in enumerate(cameras) if np.abs(white - other).max() < _SAME_WHITE)
    return np.ascontiguousarray(to_common, np.float32), np.linalg.inv(to_common), next(known, None)
