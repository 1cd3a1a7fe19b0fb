"""Telling a change of light from a change of subject.

A light multiplies nearly every block by one colour and leaves the picture's texture alone. A subject
replaces some blocks, texture and all. So each block is remembered, and `shift` is how far the light has
moved since; blocks that a subject replaces are remembered anew, and go on to witness the light in their turn.
"""

from __future__ import annotations

import math
from enum import Enum, auto
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from awb.control.tracking.view import SHOT, SLOPE, BlockImage, Blocks, U, V, colours, median
from firmware_bridge.colour import Floats
from firmware_bridge.support.compiled import inlined, kernel

NOTICEABLE = 0.012  # a third of a degree

_TOLERANCE = 0.035  # of a block's colour and slope, before noise
_NOISE_RANGE = (1e-7, 2e-4)  # variance × level: from none, to a small sensor at 16× gain
_LARGEST_LAMP_STEP = 1.2  # from shade to tungsten
_TEXTURED = 0.02
_MOST, _SOME, _FEW = 0.6, 0.09, 0.02  # shares of the blocks


class Change(Enum):
    SUBJECT = auto()
    LIGHT = auto()
    VIEW = auto()  # nothing is left to compare with


class Match(NamedTuple):
    """A view against the background."""

    jolt: complex | None  # the mean change of colour; None when too few blocks are usable in both
    drift: complex  # the same, of the blocks that still match
    matching: float  # their share of those usable in both
    fresh: float  # the share of all blocks that differ or are newly usable
    error: float = 0.0  # what noise alone may add to the drift

    @property
    def is_quiet(self) -> bool:
        return self.matching >= _MOST and abs(self.drift) < NOTICEABLE + self.error


INCOMPARABLE = Match(None, 0j, 0.0, 1.0)


class Background:
    def __init__(self, blocks: Blocks, shift: complex = 0j) -> None:
        self._blocks, self.shift = shifted(blocks, -shift), shift
        self._noise = _NOISE_RANGE[1] / 4

    @property
    def blocks(self) -> Blocks:
        """As they would look under the present light."""
        return shifted(self._blocks, self.shift)

    def compare(self, view: BlockImage) -> Match:
        """Also learns how noisy the camera is."""
        if view.blocks.shape != self._blocks.shape:
            return INCOMPARABLE
        common, matching, fresh, jolt, drift, excess, variance, weights = _compare(
            view.blocks, self._blocks, self.shift, self._noise
        )
        count = view.blocks.shape[1]
        if common < 0.25 * view.usable * count or common < _FEW * count:
            return INCOMPARABLE
        if matching >= _MOST * common or abs(jolt) < NOTICEABLE:
            self._noise = min(
                max(self._noise * (0.7 + 0.3 * min(excess, 4)), _NOISE_RANGE[0]), _NOISE_RANGE[1]
            )
        jolt *= max(1 - 4 * math.sqrt(variance) / common / max(abs(jolt), 1e-9), 0)  # less what may be noise
        return Match(jolt, drift, matching / common, fresh / count, 4 / math.sqrt(max(weights, 1e4)))

    def follow(self, view: BlockImage, match: Match) -> float:
        """Take a quiet frame in; see `absorb`."""
        self.shift += match.drift
        return self.absorb(view) if match.fresh >= _FEW else 0.0

    def absorb(self, view: BlockImage) -> float:
        """Remember the blocks that differ. Returns the share of all that clearly show something new."""
        return _absorb(view.blocks, self._blocks, self.shift, self._noise) / len(view.blocks[SHOT])

    def explain(self, view: BlockImage, match: Match) -> tuple[Change, complex]:
        """What happened in a frame that is not quiet, and by how much the light moved if that was it."""
        if match.jolt is None:
            return Change.VIEW, 0j
        common = (view.blocks[SHOT] > 0) & (self._blocks[SHOT] > 0)
        now, then = view.blocks[:, common], self.blocks[:, common]
        new, old = colours(now), colours(then)
        tolerance = _TOLERANCE + 3 * np.sqrt(self._noise * (now[SHOT] + then[SHOT]))
        textured, kept = _texture(now[SLOPE], then[SLOPE], tolerance)
        step, still = median(new - old), abs(new - old) < tolerance

        # Under another lamp, strong colours move by more or less than grey does.
        moved = abs(new - old - step) < tolerance + 0.25 * abs(step)
        if abs(step) > NOTICEABLE and moved.mean() > 0.5:
            stayed, witnesses = (still & ~moved).mean(), (moved & textured).mean()
            is_flat, same_surfaces = witnesses < 0.1 * moved.mean(), (moved & kept).mean() > 0.4 * witnesses
            if stayed < _SOME / 2 and (is_flat or same_surfaces):
                return Change.LIGHT, step
            # A window or a screen keeps its colour when a lamp is switched. A lamp, unlike paint, keeps variety.
            is_lamp = abs(step) < _LARGEST_LAMP_STEP and new[moved].std() > 0.6 * old[moved].std()
            if stayed < moved.mean() / 2 and same_surfaces and not is_flat and is_lamp:
                return Change.LIGHT, step

        # Some blocks match by chance; as many would if they were shuffled.
        turn = len(old) // 3
        by_chance = (abs(new - np.roll(old, turn)) < tolerance) & _texture(
            now[SLOPE], np.roll(then[SLOPE], turn), tolerance
        )[1]
        is_proven = (still & kept).mean() > _FEW + 3 * by_chance.mean()
        is_plain_backdrop = still.mean() > _SOME and (still & textured & ~kept).mean() < 0.2 * still.mean()
        return Change.SUBJECT if is_proven or is_plain_backdrop else Change.VIEW, 0j


def _texture(now: Floats, then: Floats, tolerance: Floats) -> tuple[NDArray[np.bool_], NDArray[np.bool_]]:
    """Of two sets of slopes: where either shows an edge, and where both show the same one."""
    textured = np.maximum(abs(now), abs(then)) > _TEXTURED + tolerance / 4
    return textured, textured & (abs(now - then) < 0.4 * abs(then))


def shifted(blocks: Blocks, shift: complex) -> Blocks:
    return blocks + np.array([[shift.real], [shift.imag], [0], [0]], np.float32)


@inlined
def _difference(
    now: Blocks, then: Blocks, i: int, shift: complex, noise: float
) -> tuple[float, float, float, bool]:
    """A block's change in U and in V, the variance that noise gives each, and whether it still matches."""
    du, dv = now[U, i] - then[U, i] - np.float32(shift.real), now[V, i] - then[V, i] - np.float32(shift.imag)
    variance = np.float32(noise) * (now[SHOT, i] + then[SHOT, i])
    limit = np.float32(_TOLERANCE**2) + np.float32(12) * variance
    return du, dv, variance, (du * du + dv * dv < limit) & (not (now[SLOPE, i] - then[SLOPE, i]) ** 2 > limit)


@kernel
def _compare(
    now: Blocks, then: Blocks, shift: complex, noise: float
) -> tuple[int, int, int, complex, complex, float, float, float]:
    common = matching = usable = 0
    all_u = all_v = weights = same_u = same_v = excess = variances = zero = np.float32(0)
    for i in range(now.shape[1]):
        du, dv, variance, matches = _difference(now, then, i, shift, noise)
        both = (now[SHOT, i] > 0) & (then[SHOT, i] > 0)
        same = both & matches
        weight = np.float32(1) / (variance + np.float32(1e-4)) if same else zero
        usable, common, matching = usable + (now[SHOT, i] > 0), common + both, matching + same
        all_u, all_v = all_u + (du if both else zero), all_v + (dv if both else zero)
        variances += variance if both else zero
        weights, same_u, same_v = weights + weight, same_u + weight * du, same_v + weight * dv
        excess += np.minimum((du * du + dv * dv) / (2 * variance), np.float32(4)) if same else zero
    jolt, drift = complex(all_u, all_v) / max(common, 1), complex(same_u, same_v) / max(float(weights), 1.0)
    return (
        common,
        matching,
        usable - matching,
        jolt,
        drift,
        float(excess) / max(matching, 1),
        float(variances),
        float(weights),
    )


@kernel
def _absorb(now: Blocks, then: Blocks, shift: complex, noise: float) -> int:
    """Counts only the blocks that noise could not have changed so much."""
    changed = 0
    for i in range(now.shape[1]):
        if now[SHOT, i] > 0 and not (then[SHOT, i] > 0 and _difference(now, then, i, shift, noise)[3]):
            changed += then[SHOT, i] == 0 or not _difference(now, then, i, shift, 6 * noise)[3]
            then[U, i], then[V, i] = now[U, i] - shift.real, now[V, i] - shift.imag
            then[SLOPE, i], then[SHOT, i] = now[SLOPE, i], now[SHOT, i]
    return changed
