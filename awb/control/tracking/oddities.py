"""Pictures that an estimate can't be trusted on, and faults of the set-up that a picture gives away."""

from __future__ import annotations

import numpy as np

from awb.control.tracking.view import (
    DEGREE,
    EDGE,
    SHOT,
    SLOPE,
    BlockImage,
    colour_of,
    colours,
    dominant,
    light_of,
)
from awb.estimation.estimate import Estimate, Problem
from awb.estimation.estimator import exposure_problem
from firmware_bridge.frames.sample import Sample
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.locus import MAX_KELVIN, MAX_TINT, MIN_KELVIN

DARK_LUX = 0.05
_DARK_LEVEL = 0.008
_DIM_LEVEL, _GRAINY = 0.05, 0.025  # a picture that is both is dark, and so is one three times as grainy
_UNSURE = 0.5  # a confidence
_NEARLY_ALL, _ALL = 0.9, 0.97  # shares of the blocks; all, but for a status lamp or a hot pixel
_MONOCHROME = 1.5 * DEGREE  # how far surfaces' colours spread under infrared
_INFRARED_REACH = 15 * DEGREE  # how far its colour can lie from equal R, G and B
_PINK = -0.02  # a Duv that no lamp has
_DIM_LUX, _DAY_LUX = 100, 2000  # a dim room, and more than any infrared lamp reads as


def darkness(view: BlockImage, lux: float | None) -> str:
    """Stricter than a single estimate's test, since holding the last gains costs nothing."""
    is_noise = view.grain > (_GRAINY if view.level < _DIM_LEVEL else 3 * _GRAINY)
    dark = view.level < _DARK_LEVEL or is_noise or (lux is not None and 0 <= lux < DARK_LUX)
    return Problem.TOO_DARK if dark else ""


def exposure(view: BlockImage, sample: Sample, lux: float | None) -> str:
    problem = darkness(view, lux)
    return exposure_problem(sample) or problem if problem or view.usable < 1 - _NEARLY_ALL else ""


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
    return estimate.confidence < _UNSURE and sum(
        is_ordinary(colour, sensor) for colour in some.tolist()
    ) < 0.1 * len(some)


def is_plain(view: BlockImage, estimate: Estimate) -> bool:
    return estimate.confidence < _UNSURE and dominant(view.colours)[1] > _NEARLY_ALL


def infrared_colour(view: BlockImage, sensor: Sensor, lux: float | None) -> complex | None:
    """Infrared passes all three colour filters about alike, so every surface has one pinkish colour.

    So has a blank field under any light, and that is taken for infrared only if the lux says that it is dim.
    """
    is_blank = (abs(view.blocks[SLOPE]) > EDGE).mean() < 1 - _NEARLY_ALL
    if is_blank if lux is None else lux > (_DIM_LUX if is_blank else _DAY_LUX):
        return None
    centre, share = dominant(view.colours, _MONOCHROME + 2 * view.grain)
    if share < _ALL or abs(centre) > _INFRARED_REACH:
        return None
    _, tint = sensor.temperature_and_tint(light_of(centre))
    return centre if tint is None or tint < _PINK else None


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
