"""One measurement of one picture, under the user's settings."""

from __future__ import annotations

from dataclasses import replace

from awb.control.settings import Settings
from awb.estimation.estimate import Estimate
from awb.estimation.estimator import Estimator
from awb.estimation.metering import meter
from awb.estimation.models.grey_world import GreyWorld
from awb.estimation.patch import patch_colour
from firmware_bridge.colour import Floats
from firmware_bridge.errors import InputError
from firmware_bridge.frames.raw import RawFrame


def measure(
    image: RawFrame | Floats, estimator: Estimator, settings: Settings, lux: float | None = None
) -> Estimate:
    """The neutral patch's colour if the settings name one, and else an estimate. Refuses what can't be judged."""
    sensor = estimator.sensor
    if settings.grey:
        return Estimate.of(patch_colour(image, sensor, settings.grey), sensor, 1.0)
    if settings.infrared:
        estimator = Estimator(sensor, GreyWorld())
    estimate = estimator.estimate(meter(image, sensor, settings), lux)
    if isinstance(image, RawFrame) and sensor.tuning and estimate.temperature_k and not estimate.problem:
        # Again, through the shading table that the ISP will use with these gains.
        image = replace(image, temperature_k=estimate.temperature_k)
        estimate = estimator.estimate(meter(image, sensor, settings), lux)
    if estimate.problem:
        raise InputError(estimate.problem)
    return estimate
