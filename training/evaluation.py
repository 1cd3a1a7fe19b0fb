"""Run an estimator over labelled shots, just as it runs on a camera."""

from __future__ import annotations

import numpy as np

from awb.estimation.estimate import Estimate
from awb.estimation.estimator import Estimator
from awb.estimation.models.predictor import Predictor
from firmware_bridge.colour import Floats
from firmware_bridge.frames.sample import Sample
from training.shots import Shots


def estimate_each(predictor: Predictor | None, shots: Shots) -> list[Estimate]:
    """None stands for the default model."""
    estimator = Estimator(shots.sensor, predictor)
    return [
        estimator.estimate(Sample(thumbnail, 0.0), shots.lux_at(index))
        for index, thumbnail in enumerate(shots.thumbnails)
    ]


def predict(predictor: Predictor | None, shots: Shots) -> Floats:
    """The (n, 3) lights."""
    return np.array([estimate.illuminant for estimate in estimate_each(predictor, shots)])
