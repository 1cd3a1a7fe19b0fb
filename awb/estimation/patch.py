"""The colour of a neutral patch, from its own pixels."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from awb.estimation.thumbnail import CLIP_LEVEL, checked_array
from firmware_bridge.colour import Floats, Illuminant
from firmware_bridge.errors import InputError
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.frames.rendering import site_planes
from firmware_bridge.region import Region
from firmware_bridge.sensor import REFERENCE_K, Sensor
from firmware_bridge.sensor.shading import shading_gains

DARK_PATCH = 0.01  # of white, in the brightest channel
_MAX_CLIPPED = 0.1  # of the patch: a glint is left out, but more would bias the rest
_WEAKEST_CHANNEL = 0.0005


def patch_colour(image: RawFrame | Floats, sensor: Sensor, region: Region) -> Illuminant:
    """The mean colour of `region`, in fractions of the visible picture. Refuses a clipped or dark patch."""
    if not isinstance(image, RawFrame):
        pixels = checked_array(image)
        pixels = pixels[region.slices(*pixels.shape[:2])]
        return _mean_colour(pixels, (pixels >= 1).any(axis=2))

    area = image.crop.part(region)
    planes = site_planes(image, sensor, area)
    clipped = (planes >= CLIP_LEVEL - 0.005).any(axis=0)
    pixels = np.stack([planes[0], (planes[1] + planes[2]) / 2, planes[3]], axis=-1)
    if sensor.tuning is None:
        return _mean_colour(pixels, clipped)
    # The ISP picks its shading table by the gains that this very measurement will set.
    light = _mean_colour(pixels, clipped)
    kelvin = sensor.temperature_and_tint(light)[0] or image.temperature_k or REFERENCE_K
    framing = image.framing._replace(crop=area)
    return _mean_colour(pixels * shading_gains(sensor.tuning.alsc, clipped.shape, kelvin, framing), clipped)


def patch_problem(mean: Sequence[float], clipped: float) -> str:
    """Why a patch of this mean RGB, with this share clipped, can't be balanced on; or nothing."""
    if clipped > _MAX_CLIPPED:
        return "the patch is clipped: lower the exposure, or choose a darker grey"
    if max(mean) < DARK_PATCH:
        return "the patch is too dark: raise the exposure, or choose a lighter grey"
    if min(mean) < _WEAKEST_CHANNEL:
        colour = ("red", "green", "blue")[mean.index(min(mean))]
        return f"the patch is too dark in {colour} to balance on: choose a grey or white object"
    return ""


def _mean_colour(pixels: Floats, clipped: Any) -> Illuminant:
    usable = ~clipped & np.isfinite(pixels).all(axis=2) & pixels.any(axis=2)
    mean = pixels[usable].sum(axis=0, dtype=float) / max(usable.sum(), 1)
    if problem := patch_problem(mean.tolist(), clipped.mean()):
        raise InputError(problem)
    return Illuminant.from_rgb(mean)
