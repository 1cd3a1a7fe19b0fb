"""Telling a change of light from a change of subject.

A light multiplies nearly every block by one colour and leaves the picture's texture alone. A subject
replaces some blocks, texture and all.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from awb.control.tracking.view import DEGREE, EDGE, NOTICEABLE, SHOT, SLOPE, Blocks, U, V, colours, median
from firmware_bridge.support.compiled import kernel

_TOLERANCE = 0.6 * DEGREE  # by which an unchanged block's colour may differ, before noise
_UNEVEN = 0.2  # the share of a change of lamp by which a coloured surface's change differs from grey's
_NOISE_REACH = 14.0  # variances: noise takes one colour in 1000 beyond this squared distance
_QUIETEST = 0.1  # the share of blocks whose changes are taken to be noise alone
_LOUDEST = 1.5e-4  # a colour's variance × its level, in a small sensor at 16× gain
_FAINT = 200.0  # a SHOT: noise alone can make a fainter block come and go
_FLAT = 0.15  # the worth of a block without an edge, beside one with: plain surfaces match by chance
_FEW = 0.02  # of the blocks: fewer prove nothing
_BENT = 0.3  # the share by which an edge's slope may change and still be the same edge
_NEWS = 0.03  # of the blocks: more than noise alone makes differ
_SOME = 0.3  # of the blocks and of their edges must move together, for the light to have moved them
_ALIKE = 0.55  # of the scatter between unrelated views: less, and the camera has only been nudged


class Glance(NamedTuple):
    """Two views, compared on the assumption that the light has moved by a given step."""

    differing: NDArray[np.bool_]  # the blocks that the step does not explain, or that only one view can use
    common: float  # the share of all blocks that are usable in both
    jolt: complex  # their mean change of colour beyond the step
    drift: complex  # the same, of those that match
    error: float  # the standard error that noise gives the drift
    matching: float  # the share of the common blocks that match
    proof: float  # the same, counting kept edges for it and lost ones against
    texture: float  # the edges that matching blocks kept, as a share of those and all that were lost

    @property
    def is_still(self) -> bool:
        is_same = int(np.count_nonzero(self.differing)) < _NEWS * len(self.differing)
        return is_same and abs(self.drift) < NOTICEABLE + 3 * self.error


class Change(NamedTuple):
    """One account of how the light moved between two views."""

    step: complex = 0j
    variance: float = 0.0  # of each coordinate
    support: float = 0.0  # the share of blocks that prove it; 0 if the views do not line up exactly


class Comparison:
    def __init__(self, now: Blocks, then: Blocks) -> None:
        self._now, self._then = now, then if now.shape == then.shape else np.zeros_like(now)
        self._noise = _noise(now, self._then)

    def glance(self, step: complex = 0j, light: complex = 0j) -> Glance:
        """Blocks that look grey under the present `light` count for most, since they move just as it does."""
        return Glance(*_glance(self._now, self._then, self._noise, step, light))

    def accounts(self, expected: complex, light: complex) -> list[Change]:
        """Each change of light that the views bear out; none if they are not of the same place.

        There are two when, say, a window keeps its colour while the room's changes. `expected` is the change
        as far as it was known.
        """
        common = np.minimum(self._now[SHOT], self._then[SHOT]) > 0
        if common.mean() < _FEW:
            return []
        new, old = colours(self._now)[common], colours(self._then)[common]
        rest, found = (new - old)[self.glance(expected).differing[common]], list[Change]()
        for step in dict.fromkeys([0j, expected, median(rest) if len(rest) > _FEW * len(new) else 0j]):
            for _ in range(4):  # to the nearest step that many blocks share
                seen = self.glance(step, light)
                step += seen.drift
            is_known = min(abs(step), abs(step - expected)) < _TOLERANCE
            is_proven = seen.proof > _FEW and (is_known or min(seen.matching, seen.texture) > _SOME)
            if is_proven and all(abs(step - other.step) > _TOLERANCE for other in found):
                found.append(Change(step, seen.error**2, seen.matching))
        if found:
            return found
        step = median(new - old)
        aside = np.roll(old, math.isqrt(len(old)) // 2)  # by half a row, which leaves a sky at the top
        scatter, unrelated = (float(np.median(abs(new - then - step))) for then in (old, aside))
        nudged = Change(step if abs(step) > 2 * scatter else 0j, (_UNEVEN * scatter) ** 2)
        return [nudged] if scatter < _ALIKE * unrelated else []


@kernel
def _noise(now: Blocks, then: Blocks) -> float:
    """The variance of a block's colour for each unit of SHOT, from the neighbours that changed most alike."""
    counts = np.zeros(1024, np.int32)  # by quarter octaves, which are a float's leading bits
    wanted = 0.0
    for i in range(1, now.shape[1], 2):
        if min(now[SHOT, i], then[SHOT, i], now[SHOT, i - 1], then[SHOT, i - 1]) > 0:
            du = now[U, i] - then[U, i] - now[U, i - 1] + then[U, i - 1]
            dv = now[V, i] - then[V, i] - now[V, i - 1] + then[V, i - 1]
            shot = now[SHOT, i] + then[SHOT, i] + now[SHOT, i - 1] + then[SHOT, i - 1]
            counts[np.float32((du * du + dv * dv) / shot).view(np.int32) >> 21 & 1023] += 1
            wanted += _QUIETEST
    quarters = 0
    while wanted > 0:
        quarters, wanted = quarters + 1, wanted - counts[quarters]
    return min(math.pow(2, quarters / 4 - 127) / (2 * _QUIETEST), _LOUDEST)


@kernel
def _glance(
    now: Blocks, then: Blocks, unit_noise: float, step: complex, light: complex
) -> tuple[NDArray[np.bool_], float, complex, complex, float, float, float, float]:
    single, count = np.float32, now.shape[1]
    differing = np.empty(count, np.bool_)
    common = matching = gone = kept = lost = 0
    all_u = all_v = same_u = same_v = weights = zero = single(0)
    tolerance, uneven = single((_TOLERANCE + _UNEVEN * abs(step)) ** 2), single(abs(step) ** 2 / 3)
    for i in range(count):
        du, dv = now[U, i] - then[U, i] - single(step.real), now[V, i] - then[V, i] - single(step.imag)
        shot, both = now[SHOT, i] + then[SHOT, i], min(now[SHOT, i], then[SHOT, i]) > 0
        noise, steeper = single(unit_noise) * shot, max(now[SLOPE, i] ** 2, then[SLOPE, i] ** 2)
        same = both & (du * du + dv * dv < tolerance + single(_NOISE_REACH) * noise)
        edge = both & (steeper > single(EDGE**2) + noise)
        moved = edge & ((now[SLOPE, i] - then[SLOPE, i]) ** 2 > single(_BENT**2) * steeper + noise)
        strength = (now[U, i] - single(light.real)) ** 2 + (now[V, i] - single(light.imag)) ** 2
        worth = single(1 if edge else 2 * _FLAT) if same & (not moved) else zero
        weight = worth / (noise + single(NOTICEABLE**2) + uneven * strength)
        differing[i] = (not same) if both else 0 < max(now[SHOT, i], then[SHOT, i]) < _FAINT
        common, matching, gone = common + both, matching + same, gone + moved
        kept, lost = kept + (same & edge & (not moved)), lost + (same & moved)
        all_u, all_v = all_u + (du if both else zero), all_v + (dv if both else zero)
        weights, same_u, same_v = weights + weight, same_u + weight * du, same_v + weight * dv
    shared, total = max(common, 1), max(float(weights), 1.0)
    jolt, drift = complex(all_u, all_v) / shared, complex(same_u, same_v) / total
    proof = (kept - lost + _FLAT * (matching - kept - lost)) / shared
    texture = (kept + _FEW * count) / (kept + gone + _FEW * count)
    return differing, common / count, jolt, drift, 1 / math.sqrt(total), matching / shared, proof, texture
