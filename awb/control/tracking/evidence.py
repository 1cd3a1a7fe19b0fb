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
_HARMLESS_PULL = 0.03
_DECISIVE = 1.75
_HIDING = 1.0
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

    def share_against(self, older: Evidence, differing: NDArray[np.bool_]) -> float:
        """How far to believe this view of a place rather than an older one, from 0 to 1.

        Whatever differs between them was not the light, so it can only have misled: the more, the further
        it pulls a picture's mean colour, and the more of the scene it hides.
        """
        compared = differing & ~((self.blocks[SHOT] < 0) | (older.blocks[SHOT] < 0))
        mine, theirs = (
            each.reading.variance
            * (_pull(each.blocks, compared) + _HARMLESS_PULL)
            / each.showing(differing) ** _HIDING
            for each in (self, older)
        )
        mine *= 1 + _INERTIA / (1 + (abs(self.reading.colour - older.reading.colour) / DEGREE) ** 4)
        return preference(mine, theirs)

    def showing(self, differing: NDArray[np.bool_]) -> float:
        """The share of the picture that is left, without the differing blocks that are unusable or one colour."""
        usable = colours(self.blocks)[differing & (self.blocks[SHOT] > 0)]
        varied = len(usable) * (1 - dominant(usable, _PLAIN)[1])
        return max(float((~differing).sum() + varied) / len(differing), 0.01)


def preference(variance: float, other: float) -> float:
    """The weight of one of two readings whose errors are alike. Averaging them helps only if they are as good."""
    return min(max(1 / 2 + math.log(other / variance) / (2 * math.log(_DECISIVE)), 0), 1)


def _pull(blocks: Blocks, part: NDArray[np.bool_]) -> float:
    """How far a part of a picture pulls its mean colour away from that of the rest."""
    usable = blocks[SHOT] > 0
    part, blocks = part[usable], blocks[:, usable]
    if part.all() or not part.any():
        return 0.0
    greens = (np.exp(-blocks[U]) + 2 + np.exp(-blocks[V])) / blocks[SHOT]
    weighted = greens * colours(blocks)
    return float(abs(weighted.sum() / greens.sum() - weighted[~part].sum() / greens[~part].sum()))
