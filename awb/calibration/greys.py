"""A chart's patches as one camera sees them, and its greys as a neutral patch."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from awb.calibration.blemishes import Mask
from awb.calibration.finding import CELLS_ACROSS, find_chart
from awb.calibration.layout import Chart, even_patches
from awb.calibration.reference import GREYS
from awb.calibration.views import View
from firmware_bridge.colour import Floats, Illuminant
from firmware_bridge.errors import InputError
from firmware_bridge.frames.interface import Image
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.frames.sample import Sample
from firmware_bridge.region import WHOLE, Region
from firmware_bridge.sensor import REFERENCE_K, Sensor
from firmware_bridge.sensor.isp import temperature_of


class Patches(NamedTuple):
    colours: Floats  # (24, 3), with shading corrected
    clipped: Mask
    usable: Mask  # neither clipped nor hidden
    grey: Floats  # the mean of the usable greys
    temperature_k: float  # by which libcamera chooses its tables, once that grey is balanced


def read_patches(view: View, chart: Chart, sensor: Sensor, *, in_full: bool = False) -> Patches:
    clipped, kelvin = chart.read(view.clipped).mean(axis=1) > 0.02, REFERENCE_K
    if clipped[GREYS].all():
        raise InputError("the chart's greys are clipped: lower the exposure")
    for _ in range(2):  # the light chooses the shading table, which tints the greys a little
        samples = chart.read(view.shaded(sensor, kelvin, in_full=in_full))
        usable, colours = even_patches(samples) & ~clipped, samples.mean(axis=1, dtype=float)
        if not usable[GREYS].any():
            raise InputError("the chart's greys are covered, or in a shadow's edge: clear them")
        grey = np.maximum(colours[GREYS][usable[GREYS]].mean(axis=0), 1e-6)
        if sensor.tuning:
            kelvin = temperature_of(Illuminant.from_rgb(grey).gains, sensor.tuning)
    return Patches(colours, clipped, usable, grey, kelvin)


def chart_greys(
    image: Image, sensor: Sensor, area: Region = WHOLE, masks: Sequence[Region] = ()
) -> tuple[Sample, Region]:
    """The greys of the chart in `area` as a patch to balance on, and the part of the picture that the chart takes."""
    view = View.of(image, sensor, CELLS_ACROSS, area)
    for mask in masks:
        down, across = ((np.arange(count) + 0.5) / count for count in view.clipped.shape)
        rows = abs(area.top + down * area.height - mask.top - mask.height / 2) < mask.height / 2
        view.cells[
            np.ix_(rows, abs(area.left + across * area.width - mask.left - mask.width / 2) < mask.width / 2)
        ] = 0
    chart = find_chart(view.shaded(sensor, REFERENCE_K), is_noir=sensor.locus is None)
    grey = read_patches(view, chart, sensor).grey
    if isinstance(image, RawFrame):  # a view leaves out what adaptive shading adds
        grey[::2] *= image.lift
    return Sample(
        (grey / max(grey.max(), 0.999) * 0.999).astype(np.float32).reshape(1, 1, 3), 0.0
    ), area.part(chart.bounds)
