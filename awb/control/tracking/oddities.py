"""Pictures that an estimate can't be trusted on."""

from __future__ import annotations

from awb.control.tracking.view import DEGREE, EDGE, SLOPE, BlockImage, colour_of, dominant, light_of
from awb.estimation.estimate import Estimate, Problem
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.locus import MAX_KELVIN, MAX_TINT, MIN_KELVIN

DARK_LUX = 0.05  # a half moon
_DARK_LEVEL = 0.008  # of white: a few steps of a 10-bit sensor
_DIM_LEVEL, _GRAINY = 0.05, 0.025  # a picture that is both is dark, and so is one three times as grainy
_UNSURE = 0.5  # the confidence of an estimate that is typically 3° off
_HOPELESS, _MUCH_LESS = 0.15, 0.6  # of one that is 7° off; and a share of another's confidence
_MOST, _ALL = 0.9, 0.97  # shares of the blocks; all, but for a status lamp or a hot pixel
_SAMPLES = 40  # of the blocks, for a test that is slow
_MONOCHROME = 1.5 * DEGREE  # how far surfaces' colours spread under infrared
_INFRARED_REACH = 15 * DEGREE  # how far its colour can lie from equal R, G and B
_PINK = -0.02  # a Duv that no lamp has
_DIM_LUX, _DAY_LUX = 100, 2000  # a dim room, and more than any infrared lamp reads as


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
    if view.usable < 1 - _ALL or not is_ordinary(colour_of(estimate.illuminant), sensor):
        return True
    some = view.colours[:: max(len(view.colours) // _SAMPLES, 1)].tolist()
    return estimate.confidence < _UNSURE and sum(not is_ordinary(c, sensor) for c in some) > _MOST * len(some)


def is_plain(view: BlockImage, estimate: Estimate, known: float) -> bool:
    """One colour fills the picture, which says nothing, or much less than a view of confidence `known` did."""
    return estimate.confidence < max(_MUCH_LESS * known, _HOPELESS) and dominant(view.colours)[1] > _MOST


def infrared_colour(view: BlockImage, sensor: Sensor, lux: float | None) -> complex | None:
    """Infrared passes all three colour filters about alike, so every surface has one pinkish colour.

    So has a blank field under any light, and that is taken for infrared only if the lux says that it is dim.
    """
    is_blank = (abs(view.blocks[SLOPE]) > EDGE).mean() < 1 - _MOST
    if is_blank if lux is None else lux > (_DIM_LUX if is_blank else _DAY_LUX):
        return None
    centre, share = dominant(view.colours, _MONOCHROME + 2 * view.grain)
    if share < _ALL or abs(centre) > _INFRARED_REACH:
        return None
    _, tint = sensor.temperature_and_tint(light_of(centre))
    return centre if tint is None or tint < _PINK else None
