"""Learning an RBF kernel's projection and centres by gradient descent, through a provisional readout."""

from __future__ import annotations

import numpy as np
from numpy import float32 as f32

from awb.estimation.models.cells import Singles
from firmware_bridge.colour import Floats
from firmware_bridge.support.compiled import kernel

RATE = 0.004
PROJECTION_DECAY = 0.3
MIN_EXPONENT = -30  # smaller kernel values would end as subnormal numbers, which are slow


def rbf(points: Singles, centres: Singles) -> Singles:
    """exp(−|point − centre|²), for every pair."""
    exponents = (2 * points) @ centres.T
    exponents -= np.square(centres).sum(axis=1)
    exponents -= np.square(points).sum(axis=1, keepdims=True)
    return np.asarray(np.exp(np.maximum(exponents, MIN_EXPONENT, out=exponents), out=exponents))


class KernelLearner:
    """Starts from the principal components of `sample`, and some of its rows as centres.

    `scales` says how much each input counts at first, and how quickly its projection moves. `spans` are
    the outputs' usual sizes.
    """

    def __init__(
        self,
        sample: Singles,
        scales: Singles,
        shape: tuple[int, int],
        spans: Floats,
        rng: np.random.Generator,
    ) -> None:
        (dimensions, centres), outputs, self._span = shape, len(spans), spans.astype(f32)
        self.mean, self._scales = sample.mean(axis=0), scales
        x = (sample - self.mean) * scales
        basis = rng.standard_normal((x.shape[1], dimensions), f32)
        for _ in range(2):
            basis = np.linalg.qr(x.T @ (x @ basis))[0]
        basis /= np.sqrt((x @ basis).var(axis=0).sum())
        self._projection = np.ascontiguousarray(basis, f32)
        self.centres: Singles = x[rng.choice(len(x), centres, replace=False)] @ self._projection
        self._readout, self._bias = np.zeros((centres, outputs), f32), np.zeros(outputs, f32)
        self._parameters = self._projection, self.centres, self._readout, self._bias
        self._moments = [np.zeros((2, parameter.size), f32) for parameter in self._parameters]
        self._steps = 0

    @property
    def projection(self) -> Singles:
        return self._projection * self._scales[:, None]

    @property
    def readout(self) -> Singles:
        return self._readout * self._span

    def forward(self, inputs: Singles) -> Singles:
        x = inputs - self.mean
        x *= self._scales
        points = x @ self._projection
        self._last = x, points, rbf(points, self.centres)
        return (self._last[2] @ self._readout + self._bias) * self._span

    def step(self, slopes: Singles, pace: float) -> None:
        """Move downhill, given the loss's slopes at the last `forward`'s outputs. `pace` is from 0 to 1."""
        x, points, values = self._last
        pulls = slopes @ self._readout.T
        pulls *= values
        gradients = (
            x.T @ (pulls @ self.centres - points * pulls.sum(axis=1, keepdims=True)),
            pulls.T @ points - self.centres * pulls.sum(axis=0)[:, None],
            values.T @ slopes,
            slopes.sum(axis=0),
        )
        self._steps += 1
        for parameter, gradient, moments, speed, decay in zip(
            self._parameters, gradients, self._moments, (1, 3, 3, 3), (PROJECTION_DECAY, 0, 0, 0), strict=True
        ):
            _adam(
                parameter.reshape(-1),
                gradient.ravel(),
                moments,
                RATE * pace * speed,
                float(decay),
                self._steps,
            )


@kernel
def _adam(values: Singles, gradient: Singles, moments: Singles, rate: float, decay: float, step: int) -> None:
    mean, square = moments[0], moments[1]
    kept, stride, unbiased = f32(1 - rate * decay), f32(rate), f32(1 / (1 - 0.99**step))
    for i in range(len(values)):
        mean[i] += f32(0.1) * (gradient[i] - mean[i])
        square[i] += f32(0.01) * (gradient[i] * gradient[i] - square[i])
        values[i] = values[i] * kept - stride * mean[i] / (np.sqrt(square[i] * unbiased) + f32(1e-10))
