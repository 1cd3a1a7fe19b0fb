"""Following a patch that the user says is neutral, such as a film's clear edge."""

from __future__ import annotations

import math

from awb.control.tracking.gate import Gate
from awb.control.tracking.glide import AT_ONCE_S
from awb.control.tracking.view import DEGREE, colour_of
from awb.estimation.estimate import Estimate
from awb.estimation.estimator import Estimator
from firmware_bridge.frames.sample import Sample


class ReferenceTracker:
    """A Tracker's twin for samples of the patch alone. It obeys the patch, however odd its colour."""

    view, infrared, belief = None, False, None

    def __init__(self, estimator: Estimator) -> None:
        self.estimator, self.gate = estimator, Gate()
        self.light: complex | None = None
        self.estimate: Estimate | None = None
        self.problem = ""

    def update(self, sample: Sample, elapsed_s: float, lux: float | None) -> float | None:
        estimate = self.estimator.estimate(sample)
        light = None if estimate.problem else colour_of(estimate.illuminant)
        jolt = None if light is None or self.light is None else light - self.light
        if not self.gate.admits(jolt, math.inf if self.light is None else elapsed_s):
            return None
        self.estimate, self.problem = estimate, estimate.problem
        if light is None:
            return None
        self.light = light
        self.gate.caught_up()
        return AT_ONCE_S if jolt is None or abs(jolt) > DEGREE else None
