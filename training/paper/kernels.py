"""The paper's four kernels, and the settings that selection tries.

For binary histograms ‖x − s‖² = |x| + |s| − 2 x·s, so one matrix of dot products serves them all.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from firmware_bridge.colour import Floats

EPSILON = 0.0001
PENALTIES = (0.01, 0.1, 1.0, 10.0)


class Kernel(NamedTuple):
    name: str  # linear, polynomial, rbf or sigmoid
    parameter: float = 0.0  # none, the degree, γ or the offset

    @property
    def is_sound(self) -> bool:
        if self.name == "polynomial":
            return self.parameter in range(1, 6)  # a higher power of thousands of bins overflows float32
        return {"rbf": 0, "sigmoid": -np.inf}.get(self.name, np.inf) < self.parameter < np.inf

    def values(self, dots: Floats, row_sizes: Floats, column_sizes: Floats) -> Floats:
        """In the precision of `dots`. The sizes are each histogram's number of set bins."""
        if self.name == "linear":
            return dots.copy()
        if self.name == "polynomial":
            return (dots + 1) ** int(self.parameter)
        if self.name == "sigmoid":
            return np.asarray(np.tanh(dots + self.parameter))
        exponent = 2 * dots
        exponent -= row_sizes[:, None]
        exponent -= column_sizes
        exponent *= self.parameter
        # Subnormal numbers would slow every later product many times over.
        return np.asarray(np.exp(np.maximum(exponent, -40, out=exponent), out=exponent))

    def __str__(self) -> str:
        symbol = {"polynomial": "d", "rbf": "γ", "sigmoid": "r"}.get(self.name)
        return f"{self.name} {symbol}={self.parameter:.3g}" if symbol else self.name


PAPER_KERNELS = (
    *(Kernel("rbf", gamma) for gamma in (0.025, 0.05, 0.1, 0.2)),
    *(Kernel("polynomial", degree) for degree in (2, 3, 4, 5)),
)


def scaled_kernels(mean_size: float) -> list[Kernel]:
    """Kernels to suit histograms of `mean_size` set bins. With hundreds, the paper's γ leaves only zeros."""
    return [
        *(Kernel("rbf", factor / mean_size) for factor in (0.25, 0.5, 1.0, 2.0)),
        Kernel("linear"),
        *(Kernel("sigmoid", -share * mean_size) for share in (0.125, 0.25, 0.5, 0.75)),
    ]
