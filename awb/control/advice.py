"""Faults of the set-up that a picture gives away."""

from __future__ import annotations

import numpy as np

from awb.control.tracking.view import DEGREE, SHOT, BlockImage, colours, light_of
from firmware_bridge.sensor import Sensor, lookup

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
            chip = lookup.sensor_in_model(sensor.name) if sensor.tuning else None
            tuning = f"the {chip}_noir tuning" if f"{chip}_noir" in lookup.built_in_names() else "--infrared"
            return f"everything looks pink: if the module has no infrared filter, use {tuning} or an infrared profile"
    down, across = np.meshgrid(
        *(np.linspace(-1, 1, n) for n in (len(usable) // view.columns, view.columns)), indexing="ij"
    )
    # The slopes allow for a lens that is off the sensor's middle.
    terms = np.stack([(down**2 + across**2) / 2, down, across, np.ones_like(down)], -1).reshape(-1, 4)[usable]
    fitted = np.linalg.lstsq(terms, values, rcond=None)[0]
    if abs(fitted[0]) > _SHADING and np.var(values - terms @ fitted) < _BLANK * np.var(
        terms[:, 0] * fitted[0]
    ):
        return (
            "the colour changes from the centre to the corners, so the lens does not match the tuning: "
            "calibrate it on a blank field, with awb calibrate field -o lens.json or on the page"
        )
    return ""
