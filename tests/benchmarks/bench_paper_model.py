"""A paper model at run time, and how its training grows with the data."""

import cv2
import numpy as np
from joblib import parallel_config

from awb.estimation.estimator import Estimator
from awb.estimation.models.paper_histograms import NO_GROWING
from tests.benchmarks.harness import Row, seconds, versus
from tests.labelled_shots import shots
from training.paper.method import Options, fit


def run():
    data = shots(90)
    image = cv2.resize(data.thumbnails[0], (64, 48))
    words, peer = (image * 65535).astype(np.uint16), cv2.xphoto.createLearningBasedWB()
    peer.setRangeMaxVal(65535)
    for dimensions in (2, 3):
        estimator = Estimator(data.sensor, fit([data], Options(dimensions, NO_GROWING)))
        yield versus(
            f"A 64×48 thumbnail to an estimate, paper-{dimensions}d fitted to {len(data)} images",
            lambda estimator=estimator: estimator.estimate(image),
            "OpenCV LearningBasedWB",
            lambda: peer.extractSimpleFeatures(words),
            "≥ 3×",
        )
    with parallel_config("sequential"):
        for scenes in (9, 90):
            (took,) = seconds(lambda scenes=scenes: fit([shots(scenes)], Options(3)))
            yield Row(f"Select and fit paper-3d on {len(shots(scenes))} images", took)
