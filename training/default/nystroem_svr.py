"""ε-SVR on the Nyström map of a learned kernel, as a scikit-learn estimator that skl2onnx can convert."""

from __future__ import annotations

from typing import Any

import numpy as np
from onnx import TensorProto
from skl2onnx import update_registered_converter
from skl2onnx.common.data_types import FloatTensorType
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.svm import LinearSVR

from awb.estimation.models.cells import Singles
from firmware_bridge.colour import Floats
from training.default.kernel_learning import rbf

RANK = 128
PENALTY, EPSILON = 0.02, 0.005
FARTHEST = 8.0  # that a centre may lie from 0, so that exp(|centre|²) fits in single precision. Few pass 5.


class NystroemSvr(RegressorMixin, BaseEstimator):  # type: ignore[misc]
    """One LinearSVR for each output, fitted to the rows where its target is not NaN.

    The map is cut to the kernel's leading RANK components and the `directions` along which it was learned.
    The projection and centres are rounded to half precision first, since that is how the file stores them.
    """

    def __init__(self, mean: Singles, projection: Singles, centres: Singles, directions: Singles) -> None:
        self.mean, self.projection, self.centres, self.directions = mean, projection, centres, directions

    def fit(self, inputs: Singles, targets: Floats) -> NystroemSvr:
        centres = self.centres / (np.linalg.norm(self.centres, axis=1, keepdims=True) / FARTHEST).clip(1)
        self.projection_, self.centres_ = (
            array.astype(np.float16).astype(np.float32) for array in (self.projection, centres)
        )
        self.offset_ = -self.mean @ self.projection_
        eigenvalues, eigenvectors = np.linalg.eigh(rbf(self.centres_, self.centres_).astype(float))
        leading = eigenvectors[:, -RANK:] / np.sqrt(eigenvalues[-RANK:].clip(1e-3))
        values = self._kernel_values(inputs)
        learned = self.directions / ((values @ self.directions).std(axis=0) + 1e-3)
        self.map_ = np.hstack([leading, learned])
        self.map_mean_ = values.mean(axis=0) @ self.map_
        mapped = values @ self.map_ - self.map_mean_
        self.svrs_ = [
            LinearSVR(C=PENALTY, epsilon=EPSILON, tol=0.01, max_iter=20_000, random_state=0).fit(
                mapped[known], target[known]
            )
            for target, known in zip(targets.T, ~np.isnan(targets.T), strict=True)
        ]
        return self

    def predict(self, inputs: Singles) -> Floats:
        mapped = self._kernel_values(inputs) @ self.map_ - self.map_mean_
        return np.stack([svr.predict(mapped) for svr in self.svrs_], axis=1)

    def _kernel_values(self, inputs: Singles) -> Singles:
        return rbf(inputs @ self.projection_ + self.offset_, self.centres_)


def _shape(operator: Any) -> None:
    operator.outputs[0].type = FloatTensorType([1, len(operator.raw_operator.svrs_)])


def _convert(scope: Any, operator: Any, container: Any) -> None:
    """The map and the SVRs are both linear in the kernel values, so they become one matrix.

    In cold caches a node costs more than its arithmetic, so there are as few as can be.
    """
    model: NystroemSvr = operator.raw_operator

    def node(kind: str, *inputs: str, **attributes: Any) -> str:
        name: str = scope.get_unique_variable_name(kind.lower())
        container.add_node(kind, list(inputs), name, name=scope.get_unique_operator_name(kind), **attributes)
        return name

    def constant(array: Floats, half: bool = False) -> str:
        name: str = scope.get_unique_variable_name("constant")
        kind, stored = (TensorProto.FLOAT16, np.float16) if half else (TensorProto.FLOAT, np.float32)
        container.add_initializer(name, kind, array.shape, array.astype(stored).ravel())
        return node("Cast", name, to=TensorProto.FLOAT) if half else name

    weights = np.stack([svr.coef_ for svr in model.svrs_])
    intercepts = np.concatenate([svr.intercept_ for svr in model.svrs_]) - weights @ model.map_mean_
    centres = model.centres_
    point = node(
        "Gemm", operator.inputs[0].full_name, constant(model.projection_, True), constant(model.offset_)
    )
    # −|point − centre|² is 2 point·centre − |point|² − |centre|². The last term goes into the readout.
    exponents = node("Gemm", point, constant(2 * centres.T, True), node("ReduceSumSquare", point), beta=-1.0)
    readout = weights @ model.map_.T * np.exp(-np.square(centres).sum(axis=1))
    outputs = node("Gemm", node("Exp", exponents), constant(readout), constant(intercepts), transB=1)
    container.add_node("Identity", outputs, operator.outputs[0].full_name)


update_registered_converter(NystroemSvr, "NystroemSvr", _shape, _convert)
