"""A skl2onnx converter for BinarySvr that keeps the histograms sparse.

The stock SVMRegressor stores every bin of every support vector as a float. Here the input is the list
of set bins, and its dot products with all support vectors are a sum of those rows of a table of bytes.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import onnx
from numpy.typing import ArrayLike
from onnx.numpy_helper import from_array
from skl2onnx import convert_sklearn, update_registered_converter
from skl2onnx.common.data_types import FloatTensorType, Int32TensorType

from awb.estimation.models.paper_model import INPUT, OUTPUT
from training.export import OPSET
from training.paper.samples import sizes, used_bins
from training.paper.svr import BinarySvr


def to_onnx(svr: BinarySvr) -> onnx.ModelProto:
    model: onnx.ModelProto = convert_sklearn(
        svr,
        initial_types=[(INPUT, Int32TensorType([None]))],
        final_types=[(OUTPUT, FloatTensorType([2]))],
        target_opset=OPSET,
    )
    return model


def _output_shape(operator: Any) -> None:
    operator.outputs[0].type = FloatTensorType([2])


def _convert(scope: Any, operator: Any, container: Any) -> None:
    svr: BinarySvr = operator.raw_operator

    def constant(name: str, values: ArrayLike, dtype: type = np.float32) -> str:
        tensor = from_array(np.asarray(values, dtype))
        unique: str = scope.get_unique_variable_name(name)
        container.add_initializer(unique, tensor.data_type, list(tensor.dims), tensor)
        return unique

    def node(kind: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = output or scope.get_unique_variable_name(kind.lower())
        name = scope.get_unique_operator_name(kind)
        container.add_node(kind, list(inputs), output, name=name, op_version=OPSET, **attributes)
        return output

    used = used_bins(svr.support_)
    row_of_bin = np.zeros(svr.support_.shape[1], np.int32)  # row 0 is for bins that no support vector has
    row_of_bin[used] = 1 + np.arange(len(used))
    table = np.pad(svr.support_[:, used].astype(np.uint8).T.toarray(order="C"), ((1, 0), (0, 0)))

    bins = operator.inputs[0].full_name
    rows = node("Gather", constant("row_of_bin", row_of_bin, np.int32), bins)
    ones = node("ConstantOfShape", node("Shape", bins), value=from_array(np.ones(1, np.uint8)))
    shared = node("MatMulInteger", ones, node("Gather", constant("table", table, np.uint8), rows))
    values = dots = node("Cast", shared, to=onnx.TensorProto.FLOAT)

    name, parameter = svr.kernel
    if name == "polynomial":
        values = node("Pow", node("Add", dots, constant("one", 1)), constant("degree", parameter))
    elif name == "sigmoid":
        values = node("Tanh", node("Add", dots, constant("offset", parameter)))
    elif name == "rbf":
        size = node("Cast", node("Size", bins), to=onnx.TensorProto.FLOAT)
        both = node("Add", size, constant("sizes", sizes(svr.support_)))
        values = node(
            "Exp", node("Mul", node("Sub", node("Add", dots, dots), both), constant("gamma", parameter))
        )

    weighted = node("MatMul", values, constant("weights", svr.weights_))
    node("Add", weighted, constant("intercepts", svr.intercepts_), output=operator.outputs[0].full_name)


update_registered_converter(BinarySvr, "PiAwbBinarySvr", _output_shape, _convert)
