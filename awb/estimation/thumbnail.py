"""From whatever image a caller has to the thumbnail that estimators see."""

from __future__ import annotations

from firmware_bridge.frames.interface import Image, as_frame
from firmware_bridge.frames.sample import Sample, Thumbnail
from firmware_bridge.region import WHOLE, Region
from firmware_bridge.sensor import Sensor


def make_thumbnail(image: Image, sensor: Sensor) -> Thumbnail:
    """About 64×48 cells of linear RGB: the visible crop, less black level, shading and clipped cells."""
    return sample(image, sensor).cells


def sample(image: Image | Sample, sensor: Sensor, area: Region = WHOLE) -> Sample:
    """A Sample is taken to be of `area` already."""
    return (image if isinstance(image, Sample) else as_frame(image).sample(sensor, area)).shaded(sensor)
