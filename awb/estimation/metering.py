"""Limiting an estimate to the part of the picture that the settings name."""

from __future__ import annotations

import math
from dataclasses import replace

from awb.control.settings import Settings
from awb.estimation.thumbnail import Image, Sample, checked_array, sample
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.region import WHOLE, Region
from firmware_bridge.sensor import Sensor


def narrowed(frame: RawFrame, area: Region) -> RawFrame:
    """The frame cropped to `area`, so that even a small one is sampled from its own pixels."""
    return replace(frame, crop=frame.crop.part(area))


def meter(image: Image, sensor: Sensor, settings: Settings) -> Sample:
    """A sample of the settings' area with their masks blanked. A Sample is taken to be of that area already."""
    if (area := settings.area) and not isinstance(image, Sample):
        if isinstance(image, RawFrame):
            image = narrowed(image, area)
        else:
            image = checked_array(image)
            image = image[area.slices(*image.shape[:2])]
    metered = sample(image, sensor)
    if not settings.mask:
        return metered
    cells, area = metered.cells.copy(), area or WHOLE
    for mask in settings.mask:
        rows = _touched(mask.top, mask.height, area.top, area.height, cells.shape[0])
        cells[rows, _touched(mask.left, mask.width, area.left, area.width, cells.shape[1])] = 0
    return Sample(cells, metered.clipped)


def _touched(start: float, size: float, area_start: float, area_size: float, count: int) -> slice:
    """Every cell that a mask touches, so that none of it leaks in."""
    first, last = ((edge - area_start) / area_size * count for edge in (start, start + size))
    return slice(max(math.floor(first + 1e-6), 0), max(math.ceil(last - 1e-6), 0))
