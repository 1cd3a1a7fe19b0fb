"""Leaving some of a light's colour in the picture."""

from __future__ import annotations

import math

from awb.control.settings import Settings
from firmware_bridge.colour import Illuminant
from firmware_bridge.sensor import REFERENCE_K, Sensor
from firmware_bridge.sensor.locus import MAX_TINT


def limited(light: Illuminant, settings: Settings, sensor: Sensor) -> Illuminant:
    """The light to cancel, after the warmth bias and the kelvin range."""
    if sensor.locus is None or not (settings.warmth or settings.kelvin_range):
        return light
    kelvin, tint = sensor.locus.temperature_and_tint(light)
    wanted = 1 / (1 / kelvin - settings.warmth * max(1 / kelvin - 1 / REFERENCE_K, 0))
    if settings.kelvin_range:
        wanted = min(max(wanted, settings.kelvin_range[0]), settings.kelvin_range[1])
    if math.isclose(wanted, kelvin):
        return light
    return sensor.locus.illuminant(wanted, min(max(tint, -MAX_TINT), MAX_TINT))
