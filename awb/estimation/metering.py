"""Estimating under the user's word on where to look, and on what is there."""

from __future__ import annotations

import math
from contextlib import suppress
from dataclasses import replace

from awb.estimation.area import CHART, Metering
from awb.estimation.estimate import Estimate
from awb.estimation.estimator import Estimator
from awb.estimation.models.grey_world import GreyWorld
from awb.estimation.patch import NO_CHART, ChartEstimator, PatchEstimator
from awb.estimation.thumbnail import sample
from firmware_bridge.errors import InputError
from firmware_bridge.frames.interface import Image, as_frame
from firmware_bridge.frames.sample import Sample


class Meter:
    """Serves single measurements and the live loop alike, so that they agree."""

    def __init__(self, estimator: Estimator, metering: Metering) -> None:
        self.sensor, self.metering, self.estimator = estimator.sensor, metering, estimator
        if metering.grey:
            self.estimator = (ChartEstimator if metering.grey == CHART else PatchEstimator)(self.sensor)
        elif metering.infrared:  # the calibration is for a camera with its filter
            self.estimator = Estimator(replace(self.sensor, white=None, locus=None), GreyWorld())

    def sample(self, image: Image | Sample) -> Sample:
        """The area, with the masks blanked; or a chart's greys."""
        if self.metering.grey == CHART:
            with suppress(InputError):
                return image if isinstance(image, Sample) else self._chart_greys(image)
            return NO_CHART
        return masked(sample(image, self.sensor, self.metering.area), self.metering)

    def measure(self, image: Image, lux: float | None = None) -> Estimate:
        """One picture's light. Refuses a picture that can't be judged."""
        if self.metering.grey == CHART:
            return self.judge(self._chart_greys(image), lux)
        unshaded = as_frame(image).sample(self.sensor, self.metering.area)
        estimate = self.judge(unshaded, lux)
        if unshaded.framing and self.sensor.tuning and estimate.temperature_k:
            # Again, through the shading table that the ISP will use with these gains.
            estimate = self.judge(unshaded.shaded(self.sensor, estimate.temperature_k), lux)
        return estimate

    def _chart_greys(self, image: Image) -> Sample:
        from awb.calibration.greys import chart_greys

        return chart_greys(image, self.sensor, self.metering.area, self.metering.mask)[0]

    def judge(self, part: Sample, lux: float | None = None) -> Estimate:
        """The light in a sample of the area. Refuses one that can't be judged."""
        estimate = self.estimator.estimate(self.sample(part), lux)
        if estimate.problem:
            raise InputError(estimate.problem)
        if self.estimator.sensor is self.sensor:
            return estimate
        return Estimate.of(estimate.illuminant, self.sensor, estimate.confidence)


def masked(metered: Sample, metering: Metering) -> Sample:
    """`metered` is of the metering's area."""
    if not metering.mask:
        return metered
    cells, area = metered.cells.copy(), metering.area
    for mask in metering.mask:
        rows = _touched(mask.top, mask.height, area.top, area.height, cells.shape[0])
        cells[rows, _touched(mask.left, mask.width, area.left, area.width, cells.shape[1])] = 0
    return Sample(cells, metered.clipped)


def _touched(start: float, size: float, area_start: float, area_size: float, count: int) -> slice:
    """Every cell that a mask touches, so that none of it leaks in."""
    first, last = ((edge - area_start) / area_size * count for edge in (start, start + size))
    return slice(max(math.floor(first + 1e-6), 0), max(math.ceil(last - 1e-6), 0))
