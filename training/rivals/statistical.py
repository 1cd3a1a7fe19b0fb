"""Estimators that need no training. Grey world, the simplest, is awb.estimation.models.grey_world."""

from __future__ import annotations

import numpy as np

from firmware_bridge.colour import Floats
from firmware_bridge.frames.sample import Thumbnail
from training.rivals.base import Rival


class WhitePatch(Rival):
    """The brightest value of each channel."""

    def colour(self, thumbnail: Thumbnail) -> Floats:
        return np.asarray(_planes(thumbnail).max(axis=(1, 2)))


class ShadesOfGrey(Rival):
    """A Minkowski norm of each channel (Finlayson and Trezzi, 2004)."""

    def colour(self, thumbnail: Thumbnail) -> Floats:
        return _norm(_planes(thumbnail) ** 2)


class GreyEdge(Rival):
    """The same norm of each channel's gradient (van de Weijer, Gevers and Gijsenij, 2007).

    A thumbnail is already smooth, so there is no blur. The borders of masked areas are not edges.
    """

    def colour(self, thumbnail: Thumbnail) -> Floats:
        planes = _planes(thumbnail)
        here, right, below = planes[:, :-1, :-1], planes[:, :-1, 1:], planes[:, 1:, :-1]
        usable = here.any(axis=0) & right.any(axis=0) & below.any(axis=0)
        return _norm(((right - here) ** 2 + (below - here) ** 2) * usable)


def _planes(thumbnail: Thumbnail) -> Floats:
    return np.ascontiguousarray(thumbnail.transpose(2, 0, 1), dtype=float)


def _norm(squares: Floats) -> Floats:
    """With the power 6, which is Finlayson and Trezzi's choice."""
    return np.asarray(np.einsum("cyx,cyx,cyx->c", squares, squares, squares) ** (1 / 6))
