"""Faults of the set-up that a picture gives away."""

from __future__ import annotations

import numpy as np

from awb.control.tracking.view import DEGREE, SHOT, BlockImage, colours, light_of
from firmware_bridge.sensor import Sensor

_ENOUGH = 100  # usable blocks
_SAMPLES = 20  # of them, whose tints are worked out
_PINK, _PINKISH = -0.022, -0.012  # Duv, which half and four fifths of surfaces pass when infrared leaks in
_WASHED_OUT = 20 * DEGREE  # infrared brings a picture's mean this close to equal R, G and B
_SHADING = 2 * DEGREE  # between the centre and the corners, which no right tuning leaves
_BLANK = 0.25  # the share of the variance of a blank field's colour that its shading does not explain


def advice(view: BlockImage, sensor: Sensor) -> str:
    """A sentence on a wrong tuning that the picture suggests, or nothing."""
    usable = view.blocks[SHOT] > 0
    if np.count_nonzero(usable) < _ENOUGH:
        return ""
    values = colours(view.blocks)[usable]
    if sensor.locus:
        some = values[:: len(values) // _SAMPLES].tolist()
        tints = sorted(sensor.locus.temperature_and_tint(light_of(colour))[1] for colour in some)
        middle, greenish = tints[len(tints) // 2], tints[-_SAMPLES // 4]
        if middle < _PINK and greenish < _PINKISH and abs(values.mean()) < _WASHED_OUT:
            return (
                f"everything looks pink: if the module has no infrared filter, use the {sensor.name}_noir tuning"
                " or an infrared profile"
            )
    down, across = (np.linspace(-1, 1, count) ** 2 for count in (len(usable) // view.columns, view.columns))
    radius = np.add.outer(down, across).ravel()[usable] / 2
    radius, values = radius - radius.mean(), values - values.mean()
    corner = radius @ values / (radius @ radius)
    if abs(corner) > _SHADING and np.var(values - corner * radius) < _BLANK * np.var(values):
        return (
            "the colour changes from the centre to the corners, so the lens does not match the tuning: "
            "calibrate its shading with Raspberry Pi's camera tuning tool, and give that tuning file"
        )
    return ""
