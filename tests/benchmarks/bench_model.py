"""The default model: a thumbnail to an estimate, and adapting it."""

from dataclasses import replace

import cv2
import numpy as np

import awb
from awb.estimation.models.model_file import DEFAULT_MODEL
from awb.estimation.thumbnail import make_thumbnail
from tests.benchmarks.bench_frames import opencv, over, varied_views
from tests.benchmarks.harness import Row, seconds
from tests.labelled_shots import shots
from tests.photographs import SENSOR
from training.default.adapt import adapt


def run():
    cv2.setNumThreads(1)
    estimator = awb.Estimator(SENSOR)
    whole = [make_thumbnail(view.image, SENSOR) for view in varied_views()]
    for size, goal in (((64, 48), "≥ 3×"), ((32, 32), "")):
        pictures = [cv2.resize(picture, size, interpolation=cv2.INTER_AREA) for picture in whole]
        peers = [
            over([opencv(picture, dtype) for picture in pictures], lambda peer: peer())
            for dtype in (np.uint16, np.uint8)
        ]
        ours, deep, shallow = seconds(over(pictures, estimator.estimate), *peers, budget_s=2)
        task = "{}×{} thumbnail to an estimate".format(*size)
        yield Row(task, ours, "OpenCV, uint16", deep, goal)
        yield Row(task, ours, "OpenCV, uint8", shallow)

    miscalibrated = awb.Sensor.from_white((0.6, 1.0, 0.6))
    few = [replace(shots().subset(np.arange(20) * 3), sensor=miscalibrated)]
    yield Row("Adapting to 20 shots, once loaded", *seconds(lambda: adapt(few, DEFAULT_MODEL)), goal="≤ 10 s")
