"""Run an estimator over labelled shots, just as it runs on a camera."""

from __future__ import annotations

import numpy as np

from awb.estimator import Estimator
from awb.models.predictor import Predictor
from awb.thumbnail import Sample
from firmware_bridge.colour import Floats
from training.shots import Shots


def predict(predictor: Predictor | None, shots: Shots) -> Floats:
    """The (n, 3) lights. None stands for the default model."""
    estimator = Estimator(shots.sensor, predictor)
    return np.array(
        [
            estimator.estimate(Sample(thumbnail, 0.0), shots.lux_at(index)).illuminant
            for index, thumbnail in enumerate(shots.thumbnails)
        ]
    )
