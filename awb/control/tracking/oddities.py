"""Pictures that an estimate can't be trusted on, and faults of the set-up that a picture gives away."""

from __future__ import annotations

import numpy as np

from awb.control.tracking.view import SHOT, BlockImage, colour_of, colours, dominant, light_of
from awb.estimation.estimate import Estimate, Problem
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.locus import MAX_KELVIN, MAX_TINT, MIN_KELVIN

DARK_LUX = 0.05
_DARK_LEVEL = 0.008
_DIM_LEVEL, _GRAINY = 0.05, 0.025  # a picture that is both is dark, and so is one three times as grainy
_MONOCHROME = 0.06


def darkness(view: BlockImage, lux: float | None) -> str:
    """Stricter than a single estimate's test, since holding the last gains costs nothing."""
    is_noise = view.grain > (_GRAINY if view.level < _DIM_LEVEL else 3 * _GRAINY)
    dark = view.level < _DARK_LEVEL or is_noise or (lux is not None and 0 <= lux < DARK_LUX)
    return Problem.TOO_DARK if dark else ""


def is_ordinary(colour: complex, sensor: Sensor) -> bool:
    """Whether some lamp or sky has this colour. Without a calibration, any may."""
    kelvin, tint = sensor.temperature_and_tint(light_of(colour))
    return kelvin is None or tint is None or (MIN_KELVIN < kelvin < MAX_KELVIN and abs(tint) < MAX_TINT)


def is_strange(view: BlockImage, estimate: Estimate, sensor: Sensor) -> bool:
    """The estimate is no ordinary light, or it is unsure and hardly a surface could be grey under one."""
    if estimate.problem or sensor.locus is None:
        return bool(estimate.problem)
    if view.usable < 0.02 or not is_ordinary(colour_of(estimate.illuminant), sensor):
        return True
    usable = view.colours
    some = usable[:: max(len(usable) // 40, 1)]
    return estimate.confidence < 0.5 and sum(
        is_ordinary(colour, sensor) for colour in some.tolist()
    ) < 0.1 * len(some)


def infrared_colour(view: BlockImage, sensor: Sensor) -> complex | None:
    """Infrared passes all three colour filters about alike, so every surface has one pinkish colour."""
    centre, share = dominant(view.colours, _MONOCHROME + 2 * view.grain)
    if share < 0.9 or abs(centre) > 0.6:
        return None
    _, tint = sensor.temperature_and_tint(light_of(centre))
    return centre if tint is None or tint < -0.02 else None


def advice(view: BlockImage, sensor: Sensor) -> str:
    """A sentence on a wrong tuning that the picture suggests, or nothing."""
    usable = view.blocks[SHOT] > 0
    if np.count_nonzero(usable) < 100:
        return ""
    values = colours(view.blocks)[usable]
    if sensor.locus:
        tints = sorted(
            sensor.locus.temperature_and_tint(light_of(c))[1] for c in values[:: len(values) // 20].tolist()
        )
        if tints[len(tints) // 2] < -0.022 and tints[-5] < -0.012 and abs(values.mean()) < 0.8:
            return (
                f"everything looks pink: if the module has no infrared filter, use the {sensor.name}_noir tuning"
                " or an infrared profile"
            )
    rows = len(usable) // view.columns
    radius = (
        np.add.outer(np.linspace(-1, 1, rows) ** 2, np.linspace(-1, 1, view.columns) ** 2).ravel()[usable] / 2
    )
    radius, values = radius - radius.mean(), values - values.mean()
    corner = radius @ values / (radius @ radius)
    if abs(corner) > 0.08 and np.var(values - corner * radius) < 0.25 * np.var(values):
        return (
            "the colour changes from the centre to the corners, so the lens does not match the tuning: "
            "calibrate its shading with Raspberry Pi's camera tuning tool, and give that tuning file"
        )
    return ""
