"""What one picture says about the light, and how much that is worth beside another picture's word."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from awb.control.tracking.background import shifted
from awb.control.tracking.view import SHOT, BlockImage, Blocks, colours, dominant

_WELL_EXPOSED = 0.05
_STRONG_COLOUR = 0.4
_ERROR_AT_FULL_QUALITY = 0.036  # the standard error of each coordinate
_SPREAD_OF_LIGHTS = 0.2


class Evidence(NamedTuple):
    """A picture, and the light that was estimated from it."""

    blocks: Blocks
    colour: complex
    quality: float  # errors go as its inverse
    shift: complex  # the background's, at the time
    correction: complex = 0j  # what earlier views of the same light added to the estimate

    @classmethod
    def of(cls, view: BlockImage, colour: complex, confidence: float, shift: complex) -> Evidence:
        """Quality is confidence, less for a picture that is dim, mostly clipped, or nearly all one colour."""
        exposure = max(view.usable, 0.01) * min(view.level / _WELL_EXPOSED, 1)
        variety = min(0.2 + 8 * (1 - dominant(view.colours)[1]), 1)
        return cls(view.blocks, colour, max(confidence, 0.01) * variety * math.sqrt(exposure), shift)

    @property
    def light(self) -> complex:
        return self.colour + self.correction

    def advantage_of(self, later: Evidence, usual: complex | None) -> tuple[float, bool]:
        """How many times more a later picture of the same place is worth, and whether its subject differs.

        A plain, strongly coloured object is the commonest way to mislead an estimate. So a picture loses
        when one arrives, and gains when one leaves. Colours are judged under whichever of the two
        estimates is nearer to the `usual` light, since the other may have taken such an object for grey.
        """
        travel, advantage = later.shift - self.shift, (later.quality / self.quality) ** 2
        then, now = colours(shifted(self.blocks, travel)), colours(later.blocks)
        common = (later.blocks[SHOT] > 0) & (self.blocks[SHOT] > 0)
        noise = 0.015 * np.sqrt(later.blocks[SHOT] + self.blocks[SHOT])  # at high gain, in dark blocks
        changed = common & (abs(now - then) > np.maximum(noise, 0.15) + 0.35 * abs(travel))
        share = int(changed.sum()) / max(int(common.sum()), 1)
        if share < 0.03 + 0.1 * abs(travel):
            return advantage, False
        light = self.light + travel
        if usual is not None and abs(later.light - usual) < abs(light - usual) - _STRONG_COLOUR:
            light = later.light
        arrived, left = (plainness(values[changed], light) for values in (now, then))
        return advantage * min(1.5 * (1 - arrived), 1) ** 2 / (1 - 0.9 * share * left) ** 2, True

    def after(self, light: complex, quality: float) -> tuple[Evidence, float]:
        """This picture of an unrelated view, corrected by the light so far; and the chance that it is that light.

        It is either a second opinion, to be averaged with the first, or a new light: their distance says which.
        """
        old, new = (_ERROR_AT_FULL_QUALITY / quality) ** 2, (_ERROR_AT_FULL_QUALITY / self.quality) ** 2
        spread = old + new
        odds = (1 + _SPREAD_OF_LIGHTS**2 / spread) * math.exp(-(abs(light - self.colour) ** 2) / (2 * spread))
        same = odds / (1 + odds)
        return self._replace(correction=same * new / spread * (light - self.colour)), same


def plainness(values: NDArray[np.complex64], light: complex) -> float:
    """From 0 for varied or greyish colours to 1 for one strong colour."""
    centre, _ = dominant(values)
    strength = abs(centre - light)
    _, share = dominant(values, 0.1 + 0.3 * strength)  # at its edges, an object's colour is diluted
    return share * min(strength / _STRONG_COLOUR, 1)
