"""The colour of a light, and the gains that cancel it.

Channels are always in the order R, G, B. Log-chroma is always (log R/G, log B/G).
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from firmware_bridge.errors import InputError

Floats = NDArray[np.floating[Any]]


class Illuminant(NamedTuple):
    """A light as the sensor sees it: linear RGB that sums to 1."""

    r: float
    g: float
    b: float

    @classmethod
    def from_rgb(cls, rgb: ArrayLike) -> Illuminant:
        """Normalise three positive numbers of any scale."""
        r, g, b = _positive(rgb, 3, "a light's R, G and B")
        total = r + g + b
        return cls(r / total, g / total, b / total)

    @classmethod
    def from_log_chroma(cls, u: float, v: float) -> Illuminant:
        r, b = math.exp(u), math.exp(v)
        total = r + 1.0 + b
        return cls(r / total, 1.0 / total, b / total)

    @property
    def log_chroma(self) -> tuple[float, float]:
        return math.log(self.r / self.g), math.log(self.b / self.g)

    @property
    def gains(self) -> Gains:
        return Gains(self.g / self.r, self.g / self.b)


class Gains(NamedTuple):
    """Multipliers of red and blue with green at 1, as libcamera's ColourGains takes them."""

    red: float
    blue: float

    @classmethod
    def checked(cls, pair: ArrayLike) -> Gains:
        """Refuse zero (which libcamera reads as "automatic"), negative and non-finite gains, and absurd ones."""
        gains = cls(*_positive(pair, 2, "the red and blue gains"))
        if not 1e-6 <= min(gains) <= max(gains) <= 1e6:
            raise InputError(f"no light needs gains of {pair!r}: most lie between 1 and 4")
        return gains

    @property
    def illuminant(self) -> Illuminant:
        r, b = 1.0 / self.red, 1.0 / self.blue
        total = r + 1.0 + b
        return Illuminant(r / total, 1.0 / total, b / total)

    def in_words(self) -> str:
        """As the options of a command take them, such as 1.850,1.620."""
        return f"{self.red:.3f},{self.blue:.3f}"


def _positive(values: ArrayLike, count: int, what: str) -> list[float]:
    try:
        numbers: list[float] = np.asarray(values, dtype=float).reshape(count).tolist()
    except (TypeError, ValueError):
        numbers = [math.nan]
    if not all(0.0 < number < math.inf for number in numbers):
        raise InputError(f"{what} must be {count} finite numbers above zero, not {values!r}")
    return numbers


_CODES = np.arange(256) / 255
SRGB8_TO_LINEAR = np.where(_CODES <= 0.04045, _CODES / 12.92, ((_CODES + 0.055) / 1.055) ** 2.4)


def log_chroma(rgb: ArrayLike) -> Floats:
    """(..., 3) positive RGB to (..., 2) log-chroma."""
    logs = np.log(np.asarray(rgb, dtype=float))
    return np.asarray(logs[..., ::2] - logs[..., 1:2])


def log_chroma_to_rgb(uv: ArrayLike) -> Floats:
    """(..., 2) log-chroma to (..., 3) RGB that sums to 1."""
    rgb = np.exp(np.insert(np.asarray(uv, dtype=float), 1, 0.0, axis=-1))
    return np.asarray(rgb / rgb.sum(axis=-1, keepdims=True))


def angle_deg(first: ArrayLike, second: ArrayLike) -> Floats:
    """The angle between (..., 3) colours: the recovery error, when one of them is the truth."""
    a, b = np.asarray(first, dtype=float), np.asarray(second, dtype=float)
    return np.asarray(np.degrees(np.arctan2(np.linalg.norm(np.cross(a, b), axis=-1), (a * b).sum(axis=-1))))
