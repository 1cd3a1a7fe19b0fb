"""CIEDE2000 between linear sRGB colours, after Sharma, Wu and Dalal (2005).

colour-science has it too, and the tests compare the two; but importing that takes longer than a calibration.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.colour import Floats
from firmware_bridge.sensor.calibration import XYZ_TO_SRGB

_TO_XYZ = np.linalg.inv(XYZ_TO_SRGB)
_TO_RELATIVE_XYZ = _TO_XYZ / _TO_XYZ.sum(axis=1, keepdims=True)
_KNEE = 6 / 29


def delta_e(first: Floats, second: Floats) -> Floats:
    """Of (..., 3) colours, with 1 for a perfect white."""
    return np.asarray(np.linalg.norm(difference(first, second), axis=-1))


def difference(first: Floats, second: Floats) -> Floats:
    """(..., 3) vectors whose lengths are the ΔE2000, so that least squares can minimise it."""
    (l1, ab1), (l2, ab2) = _lab(first), _lab(second)
    stretch = 0.5 * (1 - _vividness((abs(ab1) + abs(ab2)) / 2))
    ab1, ab2 = ab1 + stretch * ab1.real, ab2 + stretch * ab2.real
    turn, chroma = np.angle(ab2 * ab1.conj()), (abs(ab1) + abs(ab2)) / 2
    hue = (np.angle(ab1) + turn / 2) % (2 * np.pi)
    waves = ((-0.17, 1, -30), (0.24, 2, 0), (0.32, 3, 6), (-0.20, 4, -63))
    hue_scale = 1 + sum(size * np.cos(times * hue + np.radians(phase)) for size, times, phase in waves)
    from_middle = ((l1 + l2) / 2 - 50) ** 2
    by_lightness = (l2 - l1) / (1 + 0.015 * from_middle / np.sqrt(20 + from_middle))
    by_chroma = (abs(ab2) - abs(ab1)) / (1 + 0.045 * chroma)
    by_hue = 2 * np.sqrt(abs(ab1 * ab2)) * np.sin(turn / 2) / (1 + 0.015 * chroma * hue_scale)
    lean = -_vividness(chroma) * np.sin(np.pi / 3 * np.exp(-(((np.degrees(hue) - 275) / 25) ** 2)))
    return np.stack([by_lightness, by_chroma + lean * by_hue, by_hue * np.sqrt(1 - lean**2)], axis=-1)


def _lab(rgb: Floats) -> tuple[Floats, NDArray[np.complex128]]:
    """L*, and a* + ib*."""
    xyz = rgb @ _TO_RELATIVE_XYZ.T
    x, y, z = np.moveaxis(np.where(xyz > _KNEE**3, np.cbrt(xyz), xyz / (3 * _KNEE**2) + 4 / 29), -1, 0)
    return 116 * y - 16, 500 * (x - y) + 200j * (y - z)


def _vividness(chroma: Floats) -> Floats:
    return np.asarray(np.sqrt(chroma**7 / (chroma**7 + 25.0**7)))
