"""What one picture says about the light, and how much that is worth beside another picture's word."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from awb.control.tracking.view import (
    DEGREE,
    SAME_COLOUR,
    SHOT,
    BlockImage,
    Blocks,
    U,
    V,
    colour_of,
    colours,
    median,
)
from awb.estimation.estimate import Estimate
from firmware_bridge.colour import Floats

SAME_SUBJECT = 0.05  # of the blocks may differ between two views of it

_HALF_CONFIDENT = (3 * DEGREE) ** 2 / math.log(4)  # the variance at which half of all errors are over 3°
_CONFIDENCES = (0.002, 0.999)  # so that variances are finite, and above zero
_TAILS = 4.0  # the degrees of freedom of an error's Student t: far misses are not rare
_WARMER = complex(0.6, -0.8)  # the direction in which a light moves as its kelvin falls
_OBLONG = 1.5  # errors are this much larger that way, and as much smaller across it
_REACH = 3.0  # standard errors of a confident estimate: nine errors in ten are smaller
_WELL_EXPOSED = 0.05  # of white
_HARMLESS = 0.5 * DEGREE  # a pull that misleads no more than the rest of a picture does
_SUSPICION = 1.5  # a view's variance goes as this power of its pull
_PLAINNESS = 3.0  # and inversely as this power of its variety, since a model can take a plain object for grey
_ONE_PAINT = 1.5 * DEGREE  # the spread of a plastic part's colour
_HIDING = 0.5  # the share of a view's variety that is left once such a part has come to hide a quarter of it
_DARK = 0.5  # of a picture's mean level
_STRAY = 0.02  # the share of blocks that differ even in a plain picture
_NEWER = 0.7  # a newer view's variance counts as this much, so that a tie never keeps an old answer
_INERTIA = 1.5  # and as this much more if it is hardly news
_DECISIVE = 1.75  # the ratio of variances at which the worse of two like readings adds nothing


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
        gap = (other.colour - self.colour) / _WARMER
        return ((gap.real / _OBLONG) ** 2 + (gap.imag * _OBLONG) ** 2) / (self.variance + other.variance)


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
        """From 1, to near 0 as the picture's commonest colour and its unusable blocks come to fill it."""
        return _varied(self.blocks) * math.cbrt((self.blocks[SHOT] > 0).mean()) + _STRAY

    def share_against(self, older: Evidence, differing: NDArray[np.bool_]) -> float:
        """How far to believe this view of a place rather than an older one; see `preference`.

        What differs between them is not the light, so the further it pulls a picture's colour, the more it
        may have misled. And the more of a picture one colour fills, the less there was to go by;
        above all if that colour is what differs, since it then hides what the other view shows.
        """
        part = differing & (np.minimum(self.blocks[SHOT], older.blocks[SHOT]) >= 0)
        mine, theirs = (
            each.reading.variance
            * (_pull(each.blocks, part) + _HARMLESS) ** _SUSPICION
            / (each.variety * max(1 - 2 * _plain(each.blocks, part, _ONE_PAINT), _HIDING)) ** _PLAINNESS
            for each in (self, older)
        )
        # Where little differs, in the picture or in the estimate, what does is likely to be noise.
        news = min(abs(self.reading.colour - older.reading.colour) / _HARMLESS, part.mean() / SAME_SUBJECT)
        return preference(mine * (_NEWER + _INERTIA / (1 + news**4)), theirs)


def preference(variance: float, other: float) -> float:
    """The weight of one of two readings whose errors are alike: 0 if it is much worse, and over 1 if much better."""
    return max(1 / 2 + math.log(other / variance) / (2 * math.log(_DECISIVE)), 0)


def _greens(blocks: Blocks) -> Floats:
    """In proportion to the brightness of usable blocks."""
    return np.asarray((np.exp(-blocks[U]) + 2 + np.exp(-blocks[V])) / blocks[SHOT])


def _varied(blocks: Blocks) -> float:
    """The share of usable blocks that are not of the commonest colour."""
    usable = blocks[SHOT] > 0
    return 1 - _plain(blocks, usable, SAME_COLOUR) if usable.any() else 0.0


def _plain(blocks: Blocks, part: NDArray[np.bool_], within: float) -> float:
    """The share of usable blocks that a part's commonest colour fills. A dark patch misleads no estimate."""
    part, blocks = part[blocks[SHOT] > 0], blocks[:, blocks[SHOT] > 0]
    if not part.any():
        return 0.0
    values, greens = colours(blocks)[part], _greens(blocks)
    lit = np.minimum(greens[part] / greens.mean() / _DARK, 1)
    return float(lit[abs(values - median(values)) < within].sum()) / len(greens)


def _pull(blocks: Blocks, part: NDArray[np.bool_]) -> float:
    """How far a part pulls a picture's mean colour from that of the rest, if the rest is varied enough to tell."""
    part, blocks = part[blocks[SHOT] > 0], blocks[:, blocks[SHOT] > 0]
    if part.all() or not part.any():
        return 0.0
    whole, rest = (
        np.average(colours(blocks), weights=_greens(blocks) * counted) for counted in (True, ~part)
    )
    return float(abs(whole - rest)) * (_varied(blocks[:, ~part]) + _STRAY)
