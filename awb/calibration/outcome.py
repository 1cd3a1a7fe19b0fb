"""What blank fields and charts have in common: what they are told, and what they give."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from PIL import Image

from awb.calibration.draft import Draft
from awb.calibration.record import Step
from firmware_bridge.colour import Illuminant
from firmware_bridge.errors import InputError

_ANOTHER_LIGHT = 0.15  # in log-chroma: no unit or filter moves red and blue so far apart


KnownLight = tuple[float, float]  # kelvin and tint


class Outcome(NamedTuple):
    draft: Draft
    step: Step
    picture: Image.Image  # before, after, and a map of what is left


def with_known_white(draft: Draft, seen: Illuminant, light: KnownLight) -> Draft:
    """Refuses a light that the picture plainly was not taken in, since it would spoil every temperature."""
    red, blue = np.subtract(seen.log_chroma, draft.sensor.illuminant_at(*light).log_chroma)
    if red * blue < 0 and min(abs(red), abs(blue)) > _ANOTHER_LIGHT:
        raise InputError(
            f"the light looks like {draft.temperature_under(seen):.0f} K, not {light[0]:g} K: "
            "correct the light that you gave, or leave it out"
        )
    return draft.with_white(seen, *light)
