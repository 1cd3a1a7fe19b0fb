"""What one picture says about the light, and how much that is worth beside another picture's word."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from awb.control.tracking.view import DEGREE, SHOT, BlockImage, Blocks, U, V, colour_of, colours, dominant
from awb.estimation.estimate import Estimate

_HALF_CONFIDENT = (3 * DEGREE) ** 2 / math.log(4)  # the variance at which half of all errors are over 3°
_CONFIDENCES = (0.002, 0.999)  # so that variances are finite, and above zero
_TAILS = 4.0  # the degrees of freedom of an error's Student t: far misses are not rare
_REACH = 3.0  # standard errors of a confident estimate: nine errors in ten are smaller
_WELL_EXPOSED = 0.05  # of white
_HARMLESS = 0.02
_STRAY = 0.02
_DECISIVE = 1.75
_HIDING = 1.0
_PRESENT = 1.0
_INERTIA = 1.0
_PLAIN = 2 * DEGREE


class Reading(NamedTuple):
    """A light, and how well it is known."""

    colour: complex
    variance: float  # of each coordinate

    @classmethod
    def of(cls, estimate: Estimate) -> Reading:
        confidence = min(max(estimate.confidence, _CONFIDENCES[0]), _CONFIDENCES[1])
        return cls(colour_of(estimate.illuminant), _HALF_CONFIDENT * (1 / confidence - 1))

    @classmethod
    def mixture(cls, options: Sequence[tuple[float, Reading]]) -> Reading:
        """Of readings of which only one is right, each with its odds."""
        total = sum(odds for odds, _ in options)
        mean = sum(odds * colour for odds, (colour, _) in options) / total
        spread = sum(odds * (variance + abs(colour - mean) ** 2 / 2) for odds, (colour, variance) in options)
        return cls(mean, spread / total)

    @property
    def confidence(self) -> float:
        """On the scale of an Estimate's."""
        return 1 / (1 + self.variance / _HALF_CONFIDENT)

    @property
    def reach(self) -> float:
        """How far from it the light may lie. An unsure reading has wider tails, too."""
        return _REACH * math.sqrt(self.variance) / self.confidence

    def moved(self, step: complex, variance: float) -> Reading:
        return Reading(self.colour + step, self.variance + variance)

    def towards(self, other: Reading, share: float) -> Reading:
        """A mean of two readings whose errors are alike, so that it is no surer than they are."""
        return Reading(
            self.colour + share * (other.colour - self.colour),
            self.variance + share * (other.variance - self.variance),
        )

    def agreement(self, other: Reading) -> float:
        """The density of the distance between two readings, if they are of one light."""
        spread = self.variance + other.variance
        return float((1 + self._surprise(other) / _TAILS) ** (-_TAILS / 2 - 1)) / (2 * math.pi * spread)

    def joined(self, other: Reading) -> Reading:
        """With an independent reading of the same light, which counts for less if it is far out."""
        variance = other.variance * max((_TAILS + self._surprise(other)) / (_TAILS + 2), 1)
        share = self.variance / (self.variance + variance)
        return Reading(self.colour + share * (other.colour - self.colour), share * variance)

    def _surprise(self, other: Reading) -> float:
        return abs(other.colour - self.colour) ** 2 / (self.variance + other.variance)


class Evidence(NamedTuple):
    """A picture, and the light that was estimated from it."""

    blocks: Blocks
    reading: Reading

    @classmethod
    def of(cls, view: BlockImage, estimate: Estimate) -> Evidence:
        """A dim picture counts for less than its confidence says."""
        colour, variance = Reading.of(estimate)
        return cls(view.blocks, Reading(colour, variance * max(_WELL_EXPOSED / max(view.level, 1e-6), 1)))

    @property
    def variety(self) -> float:
        """The share of the picture that is usable, and not of its commonest colour."""
        return _variety(self.blocks) * max(float((self.blocks[SHOT] > 0).mean()), _STRAY)

    def share_against(self, older: Evidence, differing: NDArray[np.bool_]) -> float:
        """How far to believe this view of a place rather than an older one, from 0 to 1.

        What differs between them is not the light, so the further it pulls a picture's colour, the more it
        may have misled. And the more of a picture one colour fills, the less there was to go by.
        """
        part = differing & (np.minimum(self.blocks[SHOT], older.blocks[SHOT]) >= 0)
        mine, theirs = (
            e.reading.variance * (_pull(e.blocks, part) + _HARMLESS) / e.variety**_HIDING
            for e in (self, older)
        )
        inertia = _PRESENT + _INERTIA / (1 + (abs(self.reading.colour - older.reading.colour) / DEGREE) ** 4)
        return preference(inertia * mine, theirs)


def preference(variance: float, other: float) -> float:
    """The weight of one of two readings whose errors are alike. Averaging them helps only if they are as good."""
    return min(max(1 / 2 + math.log(other / variance) / (2 * math.log(_DECISIVE)), 0), 1)


def _variety(blocks: Blocks) -> float:
    return 1 + _STRAY - dominant(colours(blocks)[blocks[SHOT] > 0], _PLAIN)[1]


def _pull(blocks: Blocks, part: NDArray[np.bool_]) -> float:
    """How far a part pulls a picture's mean colour from that of the rest, if the rest is varied enough to tell."""
    part, blocks = part[blocks[SHOT] > 0], blocks[:, blocks[SHOT] > 0]
    if part.all() or not part.any():
        return 0.0
    greens = (np.exp(-blocks[U]) + 2 + np.exp(-blocks[V])) / blocks[SHOT]
    whole, rest = (np.average(colours(blocks), weights=greens * counted) for counted in (True, ~part))
    return float(abs(whole - rest)) * _variety(blocks[:, ~part])
