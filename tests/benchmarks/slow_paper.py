"""The paper's method against scikit-learn's and skl2onnx's stock ways, on Gehler-Shi. One thread."""

import os
import time
from pathlib import Path

import numpy as np
import onnxruntime
from joblib import parallel_config
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType
from sklearn.model_selection import GridSearchCV, PredefinedSplit
from sklearn.multioutput import MultiOutputRegressor
from sklearn.svm import SVR

from awb.estimation.models.paper_histograms import HistogramSettings
from firmware_bridge.colour import angle_deg
from tests.benchmarks.harness import Row, seconds, versus
from training.datasets import load
from training.metrics import rms
from training.paper.converter import to_onnx
from training.paper.kernels import EPSILON, PAPER_KERNELS, PENALTIES, Kernel
from training.paper.samples import as_illuminants, make_samples, sizes
from training.paper.search import search
from training.paper.svr import BinarySvr


def run():
    samples = make_samples(
        load([Path(os.environ["AWB_DATA"], "photos/gehler_shi")]), HistogramSettings(3), 0, 0
    )
    samples.histograms.sort_indices()  # as libsvm needs them
    with parallel_config("sequential"):
        yield from selection(samples)
        yield from converter(
            [field[samples.folds != 0] for field in samples], samples.histograms[samples.folds == 0]
        )


def selection(samples):
    def scoring(model, histograms, targets):
        return -rms(np.linalg.norm(model.predict(histograms) - targets, axis=1))

    grids = [
        {"kernel": ["rbf"], "gamma": [0.025, 0.05, 0.1, 0.2]},
        {"kernel": ["poly"], "degree": [2, 3, 4, 5], "gamma": [1], "coef0": [1]},
    ]
    stock = GridSearchCV(
        MultiOutputRegressor(SVR(epsilon=EPSILON)),
        [
            {f"estimator__{key}": values for key, values in (grid | {"C": PENALTIES}).items()}
            for grid in grids
        ],
        scoring=scoring,
        cv=PredefinedSplit(samples.folds),
        refit=False,
    )
    start = time.perf_counter()
    stock.fit(samples.histograms, samples.targets)
    theirs = time.perf_counter() - start
    (ours,) = seconds(lambda: search(samples, PAPER_KERNELS, PENALTIES, 0))
    yield Row("The paper's 32-candidate search, 568 3D histograms", ours, "GridSearchCV", theirs, "≥ 100×")
    best = search(samples, PAPER_KERNELS, PENALTIES, 0)[0].rms_distance
    yield Row(
        "Its best RMS distance", 1e6 * best, "GridSearchCV", -1e6 * stock.best_score_, "equal", "millionths"
    )


def converter(training, test):
    gamma = 0.5 / float(sizes(training[0]).mean())
    stock = MultiOutputRegressor(SVR(gamma=gamma, C=1.0, epsilon=EPSILON)).fit(*training[:2])
    for svr in stock.estimators_:  # the stock converter takes only dense arrays
        svr.support_vectors_, svr.dual_coef_ = svr.support_vectors_.toarray(), svr.dual_coef_.toarray()
    files = [
        to_onnx(BinarySvr(Kernel("rbf", gamma), 1.0).fit(*training[:2])).SerializeToString(),
        convert_sklearn(
            stock, initial_types=[("x", FloatTensorType([1, test.shape[1]]))]
        ).SerializeToString(),
    ]
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    ours, theirs = (onnxruntime.InferenceSession(file, options) for file in files)
    sparse = [{"bins": bins} for bins in np.split(test.indices, test.indptr[1:-1])]
    dense = [{"x": row[None]} for row in test.toarray()]

    peer, usual = "skl2onnx's SVMRegressor", np.argsort(sizes(test))[len(sparse) // 2]
    yield versus(
        "A 3D paper model in ONNX Runtime",
        lambda: ours.run(None, sparse[usual]),
        peer,
        lambda: theirs.run(None, dense[usual]),
        "≥ 500×",
    )
    yield Row("Its file", len(files[0]) / 1e6, peer, len(files[1]) / 1e6, "≥ 50×", "MB")
    answers = [
        as_illuminants(np.array([session.run(None, feed)[0].ravel() for feed in feeds], float))
        for session, feeds in ((ours, sparse), (theirs, dense))
    ]
    yield Row(
        f"The widest gap between their {len(sparse)} answers",
        angle_deg(*answers).max(),
        goal="≤ 0.001°",
        unit="°",
    )
