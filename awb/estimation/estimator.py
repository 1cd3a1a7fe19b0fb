"""From one picture to the colour of its light."""

from __future__ import annotations

import math
from functools import cache
from os import PathLike
from pathlib import Path

from awb.estimation.estimate import Estimate, OtherLight, Problem
from awb.estimation.models.grey_world import GreyWorld
from awb.estimation.models.model_file import DEFAULT_MODEL, ModelFile, broken_model
from awb.estimation.models.predictor import Predictor
from awb.estimation.thumbnail import sample
from firmware_bridge.colour import Illuminant
from firmware_bridge.errors import InputError
from firmware_bridge.frames.interface import Image
from firmware_bridge.frames.sample import Sample, totals
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.locus import MAX_KELVIN, MAX_TINT, MIN_KELVIN

# Below this mean level (one step of a 10-bit sensor), an error in the black level outweighs the light.
DARK_LEVEL = 0.001
MAX_CLIPPED = 0.9  # of the cells

_TINT_MARGIN = 0.015
_NEUTRAL = Illuminant(1 / 3, 1 / 3, 1 / 3)


class Estimator:
    """Estimates single pictures. It keeps no state, and any number of threads may share it.

    >>> import numpy as np
    >>> Estimator(Sensor.named("imx708")).estimate(np.zeros((48, 64, 3))).confidence
    0.0
    """

    def __init__(self, sensor: Sensor, model: str | PathLike[str] | bytes | Predictor | None = None) -> None:
        if not isinstance(sensor, Sensor):
            raise InputError(
                f'an Estimator needs a sensor, such as awb.Sensor.named("imx708"), not {sensor!r}'
            )
        self.sensor = sensor
        self.model_name = Path(model).name if isinstance(model, str | PathLike) else ""
        self.predictor: Predictor
        if model is None:
            self.predictor = GreyWorld() if sensor.white is None else _default_predictor()
        else:
            self.predictor = load_predictor(model) if isinstance(model, str | PathLike | bytes) else model
        self.mismatch = self.predictor.check_sensor(sensor) or ""  # if the model was made for another camera

    def estimate(self, image: Image | Sample, lux: float | None = None) -> Estimate:
        """`image` is a RawFrame, or (height, width, 3) floats of linear sensor RGB.

        In an array the black level is removed and shading corrected; 1.0 is clipped, and all-zero is masked.
        """
        view = sample(image, self.sensor)
        if problem := exposure_problem(view):
            return self.no_estimate(problem)
        if lux is not None and not 0 <= lux < math.inf:
            lux = None
        light, confidence, second = self.predictor.predict(view.cells, self.sensor, lux)
        if not (light.r > 0 and light.g > 0 and light.b > 0 and confidence >= 0):
            return self.no_estimate("the model gave no valid colour: fit it again, or use the default one")
        kelvin, tint = self.sensor.temperature_and_tint(light)
        if kelvin is not None and tint is not None:
            # A model learns its confidence from ordinary lights, so it must fall for any other.
            margin = (MAX_TINT - abs(tint)) / _TINT_MARGIN if MIN_KELVIN < kelvin < MAX_KELVIN else 0
            confidence *= min(max(margin, 0.1), 1)
        other = second and OtherLight(second[0], self.sensor.temperature_and_tint(second[0])[0], second[1])
        return Estimate(light, kelvin, tint, confidence, other_light=other)

    def no_estimate(self, problem: str) -> Estimate:
        return Estimate.of(self.sensor.white or _NEUTRAL, self.sensor, 0.0, problem)


def exposure_problem(view: Sample) -> str:
    """Nothing, for a picture that can be judged."""
    if view.clipped > MAX_CLIPPED:
        return Problem.SATURATED
    count, *sums = totals(view.cells)
    return Problem.TOO_DARK if max(sums) <= DARK_LEVEL * count else ""


def load_predictor(model: str | PathLike[str] | bytes) -> Predictor:
    file = ModelFile.open(model if isinstance(model, bytes) else Path(model))
    if file.metadata.kind == "default":
        from awb.estimation.models.default_model import DefaultModel

        return DefaultModel(file)
    if file.metadata.kind == "paper":
        from awb.estimation.models.paper_model import PaperModel

        return PaperModel(file)
    raise broken_model(file.source, f"its kind {file.metadata.kind!r} is unknown")


@cache
def _default_predictor() -> Predictor:
    return load_predictor(DEFAULT_MODEL)
