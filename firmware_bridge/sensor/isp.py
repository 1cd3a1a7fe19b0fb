"""What a Pi's ISP does with colour gains, by its tuning: the temperature that it infers, and its tone curve."""

from __future__ import annotations

from functools import lru_cache

import numpy as np

from firmware_bridge.colour import Floats, Gains
from firmware_bridge.sensor.tuning import Contrast, Tuning

LINEAR_LEVELS = np.linspace(0, 1, 4096)


def temperature_of(gains: Gains, tuning: Tuning) -> float:
    """The ColourTemperature that the ISP infers from gains, and picks its matrix and shading by."""
    if not tuning.awb.uses_curve:
        return tuning.shading_k(0)
    kelvins, red, blue = np.reshape(tuning.awb.ct_curve, (-1, 3)).T
    return (_backwards(1 / gains.red, red, kelvins) + _backwards(1 / gains.blue, blue, kelvins)) / 2


def _backwards(ratio: float, ratios: Floats, kelvins: Floats) -> float:
    """Where a curve doubles back, libcamera's inverse keeps only the points that reach new ground."""
    reach = np.maximum.accumulate(ratios) - np.minimum.accumulate(ratios)
    kept = np.flatnonzero(np.diff(reach, prepend=-1) > 1e-6)
    kept = kept[ratios[kept].argsort()]
    return float(np.interp(ratio, ratios[kept], kelvins[kept]))


@lru_cache(maxsize=8)
def tone_curve(contrast: Contrast | None) -> Floats:
    """Each of LINEAR_LEVELS, encoded from 0 to 255. Without a curve of the tuning's, by sRGB's."""
    if contrast and contrast.gamma_curve:
        linear, encoded = np.reshape(contrast.gamma_curve, (-1, 2)).T / 65535
        return np.asarray(255 * np.interp(LINEAR_LEVELS, linear, encoded).clip(0, 1))
    return 255 * srgb_encoded(LINEAR_LEVELS)


def srgb_encoded(linear: Floats) -> Floats:
    return np.where(linear <= 0.0031308, 12.92 * linear, 1.055 * linear ** (1 / 2.4) - 0.055)
