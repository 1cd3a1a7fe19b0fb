"""The default model: SVRs that each look at histograms centred on the last one's answer.

The model file holds the stages, and a judge of their error and of any second light. This module decides what each is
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

from awb.estimation.estimate import HALF_CONFIDENT_DEG
from awb.estimation.models.cells import Cells, Chroma, Singles, describe
from awb.estimation.models.histograms import FEATURE_VERSION, feature_count, fill_histograms
from awb.estimation.models.model_file import ModelFile, broken_model
from awb.estimation.models.predictor import Prediction
from awb.estimation.models.regressors import Regressors
from awb.estimation.models.shrinking import limited
from firmware_bridge.colour import Illuminant
from firmware_bridge.errors import InputError
from firmware_bridge.frames.sample import Thumbnail
from firmware_bridge.sensor import Sensor

# Balanced RGB to linear sRGB for an average camera, whose RGB is the common space.
COMMON_TO_SRGB = np.array([[1.7, -0.65, -0.05], [-0.17, 1.62, -0.45], [0.0, -0.45, 1.45]])
HALF_CONFIDENT_VARIETY = 0.015**2
USUAL_LIGHT = 0.15, -0.15  # the log-chroma of about 4500 K
LEAST_GAP = 0.15  # in warmth, between two lights that count as different: about 50 mired
MIN_CHANNEL = 0.01  # of a light's strongest, so that gains stay finite

_SAME_WHITE = 1e-4
_SETTLED_STEP, _FADE = 0.032, 0.015
_LIKELY = 0.25  # the judge's output from which it is said that there is a second light
_OLD_PULL = 0.475  # see _as_learned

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
    zoom: Annotated[float, msgspec.Meta(gt=0, le=100)] = 1.0  # below 1, a histogram spans more colours
    levelled: bool = False
    passes: Annotated[int, msgspec.Meta(ge=1, le=8)] = 1  # at most; each starts from the last one's answer
    caution: Annotated[float, msgspec.Meta(ge=0, le=1)] = 0.0  # how far a first guess moves to USUAL_LIGHT

    def cells(self, thumbnail: Thumbnail, to_common: Singles) -> Cells:
        return describe(limited(thumbnail, self.side), to_common, self.levelled)

    def first_guess(self, cells: Cells) -> Chroma:
        (u, v), (usual_u, usual_v) = cells.grey_edge, USUAL_LIGHT
        return u + self.caution * (usual_u - u), v + self.caution * (usual_v - v)


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """The `features` of a model file's metadata. The defaults of a Stage are those of version 1."""

    version: int = FEATURE_VERSION
    stages: Annotated[tuple[Stage, ...], msgspec.Meta(min_length=1)]  # from coarse to fine
    cameras: tuple[Camera, ...] = ()  # each has an input of its own
    pi_pull: bool = False  # see _as_learned
    adaptation: Adaptation | None = None

    def input_count(self, stage: Stage) -> int:
        return feature_count(stage.bins) + 2 + len(self.cameras)


class Setup(NamedTuple):
    """How a model sees one sensor."""

    to_common: Singles
    to_sensor: list[list[float]]  # for one colour, plain Python is quicker than NumPy
    camera: int | None  # its place in Settings.cameras
    adaptation: Adaptation | None


class Reading(NamedTuple):
    warmth: float
    tint: float
    confidence: float
    grey_warmth: float  # of the cells that then look nearly grey
    grey_tint: float
    other: tuple[float, float] | None  # a second light's share of the picture, and how much warmer it is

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
        return conclude(self.read(thumbnail, setup), setup)

    def read(self, thumbnail: Thumbnail, setup: Setup) -> Reading:
        stages = self.settings.stages
        coarse = stages[0].cells(thumbnail, setup.to_common)
        u, v = stages[0].first_guess(coarse)
        shift_u, shift_v = setup.adaptation.shift if setup.adaptation else (0.0, 0.0)
        for number, stage in enumerate(stages):
            cells = stage.cells(thumbnail, setup.to_common) if number else coarse
            inputs, context = (
                np.zeros(self.settings.input_count(stage), np.float32),
                feature_count(stage.bins),
            )
            if setup.camera is not None:
                inputs[context + 2 + setup.camera] = 1
            share = 1.0
            for _ in range(stage.passes):
                fill_histograms(cells, (u, v), stage.bins, stage.zoom, inputs)
                inputs[context], inputs[context + 1] = u - shift_u, v - shift_v
                warmer, pinker, *verdict = self.regress(number, inputs)
                u, v = u + share * (pinker + warmer), v + share * (pinker - warmer)
                if not (share := unsettled(share * math.hypot(warmer, pinker))):
                    break
        log_error, *second = verdict or self.regress(len(stages), inputs)  # version 1's judge runs apart
        grey_u, grey_v = coarse.near_grey(u, v)
        varied = coarse.variety**2
        confidence = varied / (varied + HALF_CONFIDENT_VARIETY**2)
        confidence /= 1 + (math.exp(log_error) / HALF_CONFIDENT_DEG) ** 2
        grey = (grey_u - grey_v) / 2, (grey_u + grey_v) / 2
        return Reading((u - v) / 2, (u + v) / 2, confidence, *grey, _other_light(*second))


def unsettled(step: float) -> float:
    """How much of another pass to take after a step of this length. It fades in, so that no answer jumps."""
    return min(max(step - _SETTLED_STEP, 0) / _FADE, 1)


def _other_light(present: float = 0.0, share: float = 0.0, warmer: float = 0.0) -> tuple[float, float] | None:
    """From the judge's outputs after the error. Version 1's has none."""
    return (min(max(share, 0.02), 0.5), warmer) if present > _LIKELY and abs(warmer) > LEAST_GAP else None


class DefaultModel(Cascade):
    """The stages of a model file, run by ONNX Runtime."""

    def __init__(self, file: ModelFile) -> None:
        settings = file.features(Settings)
        if not 1 <= settings.version <= FEATURE_VERSION:
            raise broken_model(file.source, f"its features are of version {settings.version}")
        stages, apart = settings.stages, settings.version == 1
        counts = [settings.input_count(stage) for stage in stages + stages[-1:] * apart]
        try:
            regress = Regressors(file.session, counts).run
            widths = [
                len(regress(number, np.zeros(count, np.float32))) for number, count in enumerate(counts)
            ]
        except Exception as error:  # ONNX Runtime's exceptions share no narrower base
            raise broken_model(file.source, "its graph does not match its metadata") from error
        if widths != [2] * (len(counts) - 1) + [1 if apart else 6]:
            raise broken_model(file.source, "its graph's outputs do not match its metadata")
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


def conclude(reading: Reading, setup: Setup) -> Prediction:
    warmth, tint = reading.warmth, reading.tint
    if setup.adaptation:
        warmth += float(np.dot(setup.adaptation.warmer, reading.terms))
        tint += float(np.dot(setup.adaptation.pinker, reading.terms))
    other = reading.other and (_light(warmth + reading.other[1], tint, setup), reading.other[0])
    return Prediction(_light(warmth, tint, setup), reading.confidence, other)


def _light(warmth: float, tint: float, setup: Setup) -> Illuminant:
    red, blue = math.exp(tint + warmth), math.exp(tint - warmth)
    r, g, b = [of_red * red + of_green + of_blue * blue for of_red, of_green, of_blue in setup.to_sensor]
    least = MIN_CHANNEL * max(r, g, b)
    r, g, b = max(r, least), max(g, least), max(b, least)
    return Illuminant(r / (r + g + b), g / (r + g + b), b / (r + g + b))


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
    return Setup(
        np.ascontiguousarray(to_common, np.float32),
        np.linalg.inv(to_common).tolist(),
        next((index for index, camera in enumerate(settings.cameras) if camera.matches(sensor)), None),
        _as_learned(settings, sensor),
    )


def _as_learned(settings: Settings, sensor: Sensor) -> Adaptation | None:
    """The model's adaptation, if it is to this sensor.

    With `pi_pull`, a Pi's terms were fitted to a warmth that had moved part of the way to the near-grey
    cells', and they correct for that. The move is linear in the terms too, so it becomes part of them.
    """
    adaptation = settings.adaptation
    if not (adaptation and adaptation.camera.matches(sensor)):
        return None
    if not (settings.pi_pull and sensor.tuning and any(adaptation.warmer + adaptation.pinker)):
        return adaptation

    def moved(terms: Terms, itself: float) -> Terms:
        constant, warmth, grey_warmth, grey_tint = terms
        return constant, warmth, grey_warmth + _OLD_PULL * (itself + warmth - grey_warmth), grey_tint

    return msgspec.structs.replace(
        adaptation, warmer=moved(adaptation.warmer, 1), pinker=moved(adaptation.pinker, 0)
    )
