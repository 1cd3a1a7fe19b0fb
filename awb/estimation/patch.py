"""The colour of a neutral patch."""

from __future__ import annotations

import numpy as np

from awb.estimation.estimate import Estimate
from awb.estimation.estimator import Estimator
from awb.estimation.models.grey_world import GreyWorld
from awb.estimation.thumbnail import sample
from firmware_bridge.colour import Illuminant
from firmware_bridge.frames.interface import Image
from firmware_bridge.frames.sample import Sample, totals
from firmware_bridge.sensor import Sensor

DARK_PATCH = 0.01  # of white, in the brightest channel
_MAX_CLIPPED = 0.1  # of the patch: a glint is left out, but more would bias the rest
_WEAKEST_CHANNEL = 0.0005

NO_CHART = Sample(np.zeros((1, 1, 3), np.float32), 0.0)


class PatchEstimator(Estimator):
    """Takes all that it is shown for neutral, however odd its colour."""

    def __init__(self, sensor: Sensor) -> None:
        super().__init__(sensor, GreyWorld())

    def estimate(self, image: Image | Sample, lux: float | None = None) -> Estimate:
        patch = sample(image, self.sensor)
        count, *sums = totals(patch.cells)
        if patch.clipped > _MAX_CLIPPED:
            return self.no_estimate("the patch is clipped: lower the exposure, or choose a darker grey")
        if max(sums) <= DARK_PATCH * count:
            return self.no_estimate("the patch is too dark: raise the exposure, or choose a lighter grey")
        if min(sums) < _WEAKEST_CHANNEL * count:
            colour = ("red", "green", "blue")[sums.index(min(sums))]
            return self.no_estimate(
                f"the patch is too dark in {colour} to balance on: choose a grey or white object"
            )
        return Estimate.of(Illuminant.from_rgb(sums), self.sensor, 1.0)


class ChartEstimator(PatchEstimator):
    """For a ColorChecker's greys."""

    def estimate(self, image: Image | Sample, lux: float | None = None) -> Estimate:
        if image is NO_CHART:
            return self.no_estimate(
                "no ColorChecker can be read: show all its patches, in focus and not clipped"
            )
        return super().estimate(image, lux)
