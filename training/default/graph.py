"""Several scikit-learn regressors as one ONNX graph, in which the input `stage` picks the one that runs."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np
from onnx import GraphProto, ModelProto, TensorProto, compose, helper, numpy_helper
from skl2onnx import convert_sklearn
from skl2onnx.common.data_types import FloatTensorType

from training.export import OPSET


def graph_of(stages: Sequence[Any], judge: Any) -> ModelProto:
    """The judge's outputs follow the last stage's: a call of its own would cost more than its arithmetic."""
    *earlier, last = (_branch(regressor, f"stage{number}") for number, regressor in enumerate(stages))
    chosen = _side_by_side(last, _branch(judge, "judge"))
    for number, branch in reversed(list(enumerate(earlier))):
        chosen = _choice(number, branch, chosen)
    graph = helper.make_graph(
        [*chosen.node, helper.make_node("Identity", [chosen.output[0].name], ["outputs"])],
        "default",
        [helper.make_tensor_value_info("stage", TensorProto.INT64, []), _row("inputs")],
        [_row("outputs")],
        chosen.initializer,
    )
    return helper.make_model(graph, opset_imports=[helper.make_opsetid("", OPSET)])


def _branch(regressor: Any, name: str) -> GraphProto:
    """A graph that reads `inputs` from the one around it."""
    inputs = [("inputs", FloatTensorType([1, None]))]
    model = convert_sklearn(regressor, name, inputs, target_opset=OPSET)
    graph = compose.add_prefix_graph(model.graph, f"{name}_", rename_inputs=False)
    return helper.make_graph(graph.node, graph.name, [], [_row(graph.output[0].name)], graph.initializer)


def _side_by_side(first: GraphProto, second: GraphProto) -> GraphProto:
    joined = helper.make_node("Concat", [first.output[0].name, second.output[0].name], ["joined"], axis=1)
    nodes, constants = [*first.node, *second.node, joined], [*first.initializer, *second.initializer]
    return helper.make_graph(nodes, first.name, [], [_row("joined")], constants)


def _choice(stage: int, branch: GraphProto, otherwise: GraphProto) -> GraphProto:
    number, asked, answer = f"number{stage}", f"asked{stage}", f"answer{stage}"
    nodes = [
        helper.make_node("Equal", ["stage", number], [asked]),
        helper.make_node("If", [asked], [answer], then_branch=branch, else_branch=otherwise),
    ]
    constant = numpy_helper.from_array(np.array(stage, np.int64), number)
    return helper.make_graph(nodes, f"from{stage}", [], [_row(answer)], [constant])


def _row(name: str) -> Any:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, [1, None])
