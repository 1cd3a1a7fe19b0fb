"""Estimating under the user's word on where to look, and on what is there."""

from __future__ import annotations

import math
from dataclasses import replace

from awb.estimation.area import Metering
from awb.estimation.estimate import Estimate
from awb.estimation.estimator import Estimator
from awb.estimation.models.grey_world import GreyWorld
from awb.estimation.patch import PatchEstimator
from awb.estimation.thumbnail import sample
from firmware_bridge.errors import InputError
from firmware_bridge.frames.interface import Image, as_frame
from firmware_bridge.frames.sample import Sample


class Meter:
    """Serves single measurements and the live loop alike, so that they agree."""

    def __init__(self, estimator: Estimator, metering: Metering) -> None:
        self.sensor, self.metering, self.estimator = estimator.sensor, metering, estimator
        if metering.grey:
            self.estimator = PatchEstimator(self.sensor)
        elif metering.infrared:  # the calibration is for a camera with its filter
            self.estimator = Estimator(replace(self.sensor, white=None, locus=None), GreyWorld())

    def sample(self, image: Image | Sample) -> Sample:
        """The area, with the masks blanked."""
        area = self.metering.area
        metered = sample(image, self.sensor, area)
        if not self.metering.mask:
            return metered
        cells = metered.cells.copy()
        for mask in self.metering.mask:
            rows = _touched(mask.top, mask.height, area.top, area.height, cells.shape[0])
            cells[rows, _touched(mask.left, mask.width, area.left, area.width, cells.shape[1])] = 0
        return Sample(cells, metered.clipped)

    def measure(self, image: Image, lux: float | None = None) -> Estimate:
        """One picture's light. Refuses a picture that can't be judged."""
        unshaded = as_frame(image).sample(self.sensor, self.metering.area)
        estimate = self._estimate(unshaded, lux)
        if unshaded.framing and self.sensor.tuning and estimate.temperature_k:
            # Again, through the shading table that the ISP will use with these gains.
            estimate = self._estimate(unshaded.shaded(self.sensor, estimate.temperature_k), lux)
        return estimate

    def _estimate(self, part: Sample, lux: float | None) -> Estimate:
        estimate = self.estimator.estimate(self.sample(part), lux)
        if estimate.problem:
            raise InputError(estimate.problem)
        if self.estimator.sensor is self.sensor:
            return estimate
        return Estimate.of(estimate.illuminant, self.sensor, estimate.confidence)


def _touched(start: float, size: float, area_start: float, area_size: float, count: int) -> slice:
    """Every cell that a mask touches, so that none of it leaks in."""
    first, last = ((edge - area_start) / area_size * count for edge in (start, start + size))
    return slice(max(math.floor(first + 1e-6), 0), max(math.ceil(last - 1e-6), 0))
