"""Running the regressors in a default model's graph."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
from onnxruntime import InferenceSession, OrtValue

from awb.estimation.models.cells import Singles


class _Call:
    """Arrays that are bound to the graph once. That saves a third of each run's time."""

    def __init__(self, session: InferenceSession, number: int, input_count: int) -> None:
        self.stage, self.inputs = np.array(number, np.int64), np.zeros((1, input_count), np.float32)
        given = {"stage": self.stage, "inputs": self.inputs}
        self.outputs = np.array(session.run(["outputs"], given)[0])
        self.binding = session.io_binding()
        for name, array in given.items():
            self.binding.bind_ortvalue_input(name, OrtValue.ortvalue_from_numpy(array))
        self.binding.bind_ortvalue_output("outputs", OrtValue.ortvalue_from_numpy(self.outputs))


class Regressors:
    """Any number of threads may share this, since each run has a `_Call` to itself."""

    def __init__(self, session: InferenceSession, input_counts: Sequence[int]) -> None:
        self._session = session
        self._idle = [[_Call(session, number, count)] for number, count in enumerate(input_counts)]

    def run(self, number: int, inputs: Singles) -> list[float]:
        idle = self._idle[number]
        try:
            call = idle.pop()
        except IndexError:
            call = _Call(self._session, number, len(inputs))
        call.inputs[0] = inputs
        self._session.run_with_iobinding(call.binding)
        outputs: list[float] = call.outputs[0].tolist()
        idle.append(call)
        return outputs
