"""What one picture says about the light, and how much that is worth beside another picture's word."""

from __future__ import annotations

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from awb.tracking.background import shifted
from awb.tracking.view import SHOT, Blocks, View, colours, dominant

_WELL_EXPOSED = 0.03
_STRONG_COLOUR = 0.4
_ERROR_AT_FULL_CONFIDENCE = 0.028  # the standard error of each coordinate
_SPREAD_OF_LIGHTS = 0.2


def quality(view: View, confidence: float) -> float:
    """Confidence, less for a picture that is dim or mostly clipped. Errors go as its inverse."""
    return max(confidence, 0.01) * math.sqrt(max(view.usable, 0.01) * min(view.level / _WELL_EXPOSED, 1))


@dataclass
class Evidence:
    """The picture that the present light was estimated from."""

    blocks: Blocks
    quality: float
    shift: complex  # the background's, at the time

    def advantage(self, view: View, its_quality: float, light: complex, shift: complex) -> tuple[float, bool]:
        """How many times more a later picture of the same place is worth, and whether its subject differs.

        A plain, strongly coloured object is the commonest way to mislead an estimate. So a picture loses when
        one arrives and gains when one leaves. This picture counts for less the further the light has moved.
        """
        travel = shift - self.shift
        then = colours(shifted(self.blocks, travel))
        now = colours(view.blocks)
        common = (view.blocks[SHOT] > 0) & (self.blocks[SHOT] > 0)
        changed = common & (abs(now - then) > 0.15 + 0.25 * abs(travel))
        share = int(changed.sum()) / max(int(common.sum()), 1)
        advantage = (its_quality / self.quality) ** 2 * min(1 + (abs(travel) / 0.08) ** 2, 8)
        if share < 0.03:
            return advantage, False
        arrived, left = plainness(now[changed], light), plainness(then[changed], light)
        return advantage * (1 - arrived) ** 2 / (1 - 0.9 * share * left) ** 2, True


def plainness(values: NDArray[np.complex64], light: complex) -> float:
    """From 0 for varied or greyish colours to 1 for one strong colour."""
    centre, _ = dominant(values)
    strength = abs(centre - light)
    _, share = dominant(values, 0.1 + 0.3 * strength)  # at its edges, an object's colour is diluted
    return share * min(strength / _STRONG_COLOUR, 1)


def share_of_new(distance: float, old_quality: float, new_quality: float) -> float:
    """How far to move towards the estimate of an unrelated view.

    It is either a second opinion on the same light, to be averaged, or a new light; their distance says which.
    """
    old, new = (_ERROR_AT_FULL_CONFIDENCE / old_quality) ** 2, (_ERROR_AT_FULL_CONFIDENCE / new_quality) ** 2
    odds_of_same = (1 + _SPREAD_OF_LIGHTS**2 / (old + new)) * math.exp(-(distance**2) / (2 * (old + new)))
    return 1 - odds_of_same / (1 + odds_of_same) * new / (old + new)
