"""The default model: SVRs that each look at histograms centred on the last one's answer.

The model file holds the stages, and a judge of the last one's error. This module decides what each is
shown, and what its answer means. Warmth is (u − v) / 2 and tint is (u + v) / 2, of a log-chroma in the
space that all sensors share.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from functools import lru_cache
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from awb.estimation.models.cells import Singles, describe
from awb.estimation.models.histograms import FEATURE_VERSION, feature_count, fill_histograms
from awb.estimation.models.model_file import ModelFile, broken_model
from awb.estimation.models.predictor import Prediction
from awb.estimation.models.shrinking import limited
from firmware_bridge.colour import Floats, Illuminant
from firmware_bridge.errors import InputError
from firmware_bridge.frames.sample import Thumbnail
from firmware_bridge.sensor import Sensor

# Balanced RGB to linear sRGB for an average camera, whose RGB is the common space.
COMMON_TO_SRGB = np.array([[1.7, -0.65, -0.05], [-0.17, 1.62, -0.45], [0.0, -0.45, 1.45]])
HALF_CONFIDENT_DEG, HALF_CONFIDENT_VARIETY = 3.0, 0.015**2
MIN_CHANNEL = 0.01  # of a light's strongest, so that gains stay finite

_SAME_WHITE = 1e-4

Regress = Callable[[int, Singles], list[float]]  # a regressor's number and inputs, to its outputs
Positive = Annotated[float, msgspec.Meta(gt=0)]
Terms = tuple[float, float, float, float]


class Camera(msgspec.Struct, frozen=True):
    """A camera that a model has met. It is known by its white, or by its name if it comes without one."""

    name: str
    white: tuple[Positive, Positive, Positive]

    @classmethod
    def of(cls, sensor: Sensor) -> Camera:
        assert sensor.white
        return cls(sensor.name, (sensor.white.r, sensor.white.g, sensor.white.b))

    def matches(self, sensor: Sensor) -> bool:
        return math.dist(self.white, sensor.white) < _SAME_WHITE if sensor.white else self.name == sensor.name


class Adaptation(msgspec.Struct, frozen=True):
    """What `awb-train adapt` learned of one camera."""

    camera: Camera
    shift: tuple[float, float]  # the log-chroma of this unit's true daylight
    warmer: Terms  # these weigh Reading.terms
    pinker: Terms


class Stage(msgspec.Struct, frozen=True):
    side: Annotated[int, msgspec.Meta(ge=1)]  # larger thumbnails are averaged down to this
    bins: Annotated[int, msgspec.Meta(ge=2, le=32)]  # along each side of a histogram


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """The `features` of a model file's metadata."""

    version: int = FEATURE_VERSION
    stages: Annotated[tuple[Stage, ...], msgspec.Meta(min_length=1)]  # from coarse to fine
    cameras: tuple[Camera, ...] = ()  # each has an input of its own
    pi_pull: bool = False
    adaptation: Adaptation | None = None

    def input_count(self, stage: Stage) -> int:
        return feature_count(stage.bins) + 2 + len(self.cameras)


class Setup(NamedTuple):
    """How a model sees one sensor."""

    to_common: Singles
    to_sensor: Floats
    camera: int | None  # its place in Settings.cameras
    pulled: bool
    adaptation: Adaptation | None


class Reading(NamedTuple):
    warmth: float
    tint: float
    confidence: float
    grey_warmth: float  # of the cells that then look nearly grey
    grey_tint: float

    @property
    def terms(self) -> Terms:
        return 1.0, self.warmth, self.grey_warmth - self.warmth, self.grey_tint - self.tint


class Cascade:
    """A Predictor around any way of running the stages."""

    def __init__(self, settings: Settings, regress: Regress) -> None:
        self.settings, self.regress = settings, regress
        self.setup = lru_cache(maxsize=16)(lambda sensor: setup_of(sensor, settings))

    def check_sensor(self, sensor: Sensor) -> str | None:
        self.setup(sensor)
        return None

    def predict(self, thumbnail: Thumbnail, sensor: Sensor, lux: float | None) -> Prediction:
        setup = self.setup(sensor)
        return conclude(self.read(thumbnail, setup, lux), setup)

    def read(self, thumbnail: Thumbnail, setup: Setup, lux: float | None) -> Reading:
        stages = self.settings.stages
        coarse = cells = describe(limited(thumbnail, stages[0].side), setup.to_common)
        u, v = coarse.grey_edge
        shift_u, shift_v = setup.adaptation.shift if setup.adaptation else (0.0, 0.0)
        for number, stage in enumerate(stages):
            if number and max(thumbnail.shape) > stages[0].side:
                cells = describe(limited(thumbnail, stage.side), setup.to_common)
            inputs = np.zeros(self.settings.input_count(stage), np.float32)
            context = feature_count(stage.bins)
            fill_histograms(cells, (u, v), stage.bins, inputs)
            inputs[context], inputs[context + 1] = u - shift_u, v - shift_v
            if setup.camera is not None:
                inputs[context + 2 + setup.camera] = 1
            warmer, pinker = self.regress(number, inputs)
            u, v = u + pinker + warmer, v + pinker - warmer
        (log_error,) = self.regress(len(stages), inputs)
        grey_u, grey_v = coarse.near_grey(u, v)
        warmth, grey_warmth = (u - v) / 2, (grey_u - grey_v) / 2
        if setup.pulled:
            warmth += pull(lux) * (grey_warmth - warmth)
        varied = coarse.variety() ** 2
        confidence = varied / (varied + HALF_CONFIDENT_VARIETY**2)
        confidence /= 1 + (math.exp(log_error) / HALF_CONFIDENT_DEG) ** 2
        return Reading(warmth, (u + v) / 2, confidence, grey_warmth, (grey_u + grey_v) / 2)


class DefaultModel(Cascade):
    """The stages of a model file, run by ONNX Runtime."""

    def __init__(self, file: ModelFile) -> None:
        settings = file.features(Settings)
        if settings.version != FEATURE_VERSION:
            raise broken_model(file.source, f"its features are of version {settings.version}")
        numbers = [np.array(stage, np.int64) for stage in range(len(settings.stages) + 1)]

        def regress(stage: int, inputs: Singles) -> list[float]:
            (outputs,) = file.session.run(["outputs"], {"stage": numbers[stage], "inputs": inputs[None]})
            row: list[float] = outputs[0].tolist()
            return row

        try:
            for number, stage in enumerate(settings.stages):
                _, _ = regress(number, inputs := np.zeros(settings.input_count(stage), np.float32))
            (_,) = regress(len(settings.stages), inputs)
        except Exception as error:  # ONNX Runtime's exceptions share no narrower base
            raise broken_model(file.source, "its graph does not match its metadata") from error
        super().__init__(settings, regress)
        self._file = file

    def check_sensor(self, sensor: Sensor) -> str | None:
        """A model that was adapted, or fitted to one camera alone, is meant for that camera."""
        setup, record = self.setup(sensor), self._file.metadata.provenance
        names = {title.rpartition("/")[2] for title in record.get("adaptation", record).get("images", ())}
        if self.settings.adaptation:
            suits = setup.adaptation is not None
        elif len(self.settings.cameras) == 1:
            suits = setup.camera is not None
        else:
            suits = sensor.name in names
        if suits or len(names) != 1:
            return None
        return (
            f"the model {Path(self._file.source).name} was made for {names.pop()}, but this is {sensor.name} "
            "with another calibration: make one for this camera, or use the default model"
        )


def pull(lux: float | None) -> float:
    """How far a Pi's warmth moves towards the near-grey cells'. People balance dim scenes that way."""
    decades = 1.0 if lux is None else math.log10(min(max(lux, 100), 10_000)) - 2
    return 0.8 - 0.325 * decades


def conclude(reading: Reading, setup: Setup) -> Prediction:
    warmth, tint = reading.warmth, reading.tint
    if setup.adaptation:
        warmth += float(np.dot(setup.adaptation.warmer, reading.terms))
        tint += float(np.dot(setup.adaptation.pinker, reading.terms))
    rgb = setup.to_sensor.dot((math.exp(tint + warmth), 1.0, math.exp(tint - warmth))).tolist()
    least = MIN_CHANNEL * max(rgb)
    r, g, b = (max(channel, least) for channel in rgb)
    return Prediction(Illuminant(r / (r + g + b), g / (r + g + b), b / (r + g + b)), reading.confidence)


def calibrated(sensor: Sensor, settings: Settings) -> Sensor:
    """The sensor itself, or, if it has no white, with the one that the model learned under its name."""
    if sensor.white:
        return sensor
    for camera in ([settings.adaptation.camera] if settings.adaptation else []) + list(settings.cameras):
        if camera.matches(sensor):
            return sensor.with_white(camera.white)
    raise InputError(
        f"the sensor {sensor.name!r} has no calibration, and the model does not know it: "
        "name the sensor, or give its daylight white"
    )


def setup_of(sensor: Sensor, settings: Settings) -> Setup:
    sensor = calibrated(sensor, settings)
    mixing = np.linalg.solve(COMMON_TO_SRGB, sensor.to_srgb()) if sensor.locus else np.eye(3)
    to_common = mixing / mixing.sum(axis=1, keepdims=True) / np.array(sensor.white)
    adaptation = settings.adaptation
    return Setup(
        np.ascontiguousarray(to_common, np.float32),
        np.linalg.inv(to_common),
        next((index for index, camera in enumerate(settings.cameras) if camera.matches(sensor)), None),
        settings.pi_pull and sensor.tuning is not None,
        adaptation if adaptation and adaptation.camera.matches(sensor) else None,
    )
