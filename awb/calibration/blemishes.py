"""Which cells of a blank field show the lens, and which show dust, a hair or the black around a round image."""

from __future__ import annotations

from collections.abc import Callable
from itertools import product
from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.colour import Floats

Mask = NDArray[np.bool_]
T = TypeVar("T", bound=np.generic)

UNLIT = 0.1  # of the brightest part: no ISP has the gain to lift this

_SPECK = 0.07  # of the longer edge: half the width of the largest shadow that counts as dust
_STEEP = 10.0  # the fall in log brightness, over the longer edge, that only the rim of an image reaches
_FAINTEST = 0.008  # dust that dims by less is left in


def lit_part(brightness: Floats) -> Mask:
    """All but the dark surround, and the rim where the light falls away too fast for a table to follow."""
    side = max(brightness.shape)
    filled = _closed(blurred(brightness, 1), round(_SPECK * side / 2))
    outside = filled < UNLIT * np.percentile(filled, 99)
    slope = np.hypot(*np.gradient(np.log(blurred(filled, max(side // 100, 1)) + 1e-6))) * side
    for y, x in product((0, -1), repeat=2):  # a rim may only just reach a corner
        outside[y, x] |= filled[y, x] < 0.9 * filled[3 + 6 * y, 3 + 6 * x]
    for _ in range(round(2 * _SPECK * side) if outside.any() else 0):
        outside |= grown(outside, 1) & (slope > _STEEP)
    return ~grown(outside, max(side // 100, 1))


def specks(misses: Floats, lit: Mask, noise: Callable[[int], Floats]) -> Mask:
    """Narrow dips and bright points in `misses`, the log brightness less its outline, with their fringes.

    `noise` gives what is left of it after a blur of some radius.
    """
    side, misses = max(misses.shape), np.where(lit, misses, 0)
    found = misses - blurred(misses, 2) > 5 * noise(0) + _FAINTEST
    for radius in (0, 1, max(side // 60, 2)):  # a hair is sharp, and the shadow of dust is soft and faint
        soft, limit = blurred(np.where(found, 0, misses), radius), 4.5 * noise(radius) + _FAINTEST
        depth = _closed(soft, round(_SPECK * side)) - soft
        found |= grown((depth - np.median(depth[lit]) > limit) & (soft < -limit / 2), 1)
    return found & lit


class Outliner:
    """Finds the nearest that a lens can come to a field: some of a known lens, a gentle surface, and rings."""

    def __init__(self, lit: Mask) -> None:
        places = np.argwhere(lit)
        offsets = (places - (places.min(axis=0) + places.max(axis=0)) / 2).T
        y, x = offsets / abs(offsets).max(axis=1, keepdims=True)
        squared_radii = (offsets**2).sum(axis=0)
        downs, acrosses, rings = (
            np.vander(v, 7, increasing=True).T for v in (y, x, squared_radii / squared_radii.max())
        )
        gentle = [downs[i] * acrosses[j] for i in range(5) for j in range(5 - i)]
        self._lit, self._terms = lit, np.vstack([gentle, rings[3:], rings[3:] * x, rings[3:] * y])

    def fit(self, logs: Floats, usable: Mask, known: Floats) -> Floats:
        lit, smooth = self._lit, np.zeros_like(logs)
        some = np.flatnonzero(usable[lit])[::5]
        terms = np.vstack([known[lit][some], self._terms[:, some]])
        shares = np.linalg.lstsq(terms @ terms.T, terms @ logs[lit][some], rcond=1e-12)[0]
        smooth[lit] = shares[0] * known[lit] + shares[1:] @ self._terms
        return smooth


def without_specks(misses: Floats) -> Floats:
    return _closed(blurred(misses, 1), round(_SPECK * max(misses.shape)))


def noise_of(logs: Floats, brightness: Floats, lit: Mask, radius: int) -> Floats:
    """The standard deviation of each cell's logarithm after a blur. Shot noise grows as the light falls."""
    soft, gap = blurred(logs, radius), 2 * radius + 3  # neighbours may share their noise
    steps = soft[gap:, gap:] - soft[:-gap, gap:] - soft[gap:, :-gap] + soft[:-gap, :-gap]
    scaled = (steps * np.sqrt(brightness[gap:, gap:]) / 2)[lit[gap:, gap:]]
    return np.asarray(1.48 * np.median(abs(scaled)) / np.sqrt(brightness))


def blurred(values: Floats, radius: int) -> Floats:
    return np.asarray(_swept(values, radius, np.add) / (2 * radius + 1) ** 2)


def grown(mask: Mask, radius: int) -> Mask:
    return _swept(mask, radius, np.logical_or)


def _closed(values: Floats, radius: int) -> Floats:
    """With every dip filled in that is narrower than twice the radius. A slope stays, even at an edge."""
    padded = np.pad(values.astype(np.float32), radius, "edge")
    closed = _swept(_swept(padded, radius, np.maximum), radius, np.minimum)
    return closed[radius : len(closed) - radius, radius : closed.shape[1] - radius]


def _swept(values: NDArray[T], radius: int, combine: Callable[..., object]) -> NDArray[T]:
    """Each cell combined with all those in a square around it."""
    for _ in range(2):
        padded = np.pad(values, ((radius, radius), (0, 0)), "edge")
        result = padded[: len(values)].copy()
        for start in range(1, 2 * radius + 1):
            combine(result, padded[start : start + len(values)], out=result)
        values = np.ascontiguousarray(result.T)
    return values
