"""A finished timelapse's lights: the tracker's reasoning, and then what later shots say of earlier ones."""

from __future__ import annotations

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from awb.control.tracking.belief import INEXACT, Belief
from awb.control.tracking.evidence import Evidence, Reading, preference
from awb.control.tracking.pool import UNEVEN
from awb.control.tracking.view import DEGREE, light_of
from firmware_bridge.colour import Illuminant

_INTERVAL_S = 60.0  # between shots whose files do not say when they were taken
_TRAVEL = 15 * DEGREE  # how far a light usually goes in one direction, while the errors of its steps add up
_KNOWS_MORE = (
    2.0  # a later belief has weighed the earlier one, so it stands unless its variance is far larger
)


class _Shot(NamedTuple):
    number: int
    light: Reading  # from this shot and those before
    moved: complex | None  # as a Belief's
    carried: complex
    views: int  # of different places, this one included, that seemed to share its light


class Series:
    """Takes shots in order, and keeps a few numbers of each."""

    def __init__(self) -> None:
        self._belief: Belief | None = None
        self._shots: list[_Shot] = []
        self._count = 0
        self._time_s: float | None = None

    def add(self, evidence: Evidence | None, time_s: float | None = None) -> None:
        """A shot that can't be judged has no evidence, and will take its neighbours' light."""
        if evidence:
            gap_s = _INTERVAL_S if time_s is None or self._time_s is None else abs(time_s - self._time_s)
            belief = self._belief.after(evidence, gap_s, gap_s) if self._belief else Belief.of(evidence)
            self._shots.append(
                _Shot(self._count, belief.light, belief.moved, belief.carried, belief.here.pooled().views)
            )
            # With no earlier place to come back to, the views of a light follow one another.
            self._belief, self._time_s = belief._replace(others=()), time_s
        self._count += 1

    def lights(self, window: float) -> list[Illuminant]:
        """One for every shot; or none, if no shot could be judged.

        The changes of light that were measured are kept as they are, so a sunset has no lag and a switched
        lamp stays a step. All else is second thoughts, which are spread over about `window` shots.
        """
        if not self._shots:
            return []
        colours, cuts = _with_hindsight(self._shots)
        path = np.cumsum([shot.moved or 0j for shot in self._shots])
        rest = np.concatenate([_blurred(stretch, window) for stretch in np.split(colours - path, cuts)])
        numbers = [shot.number for shot in self._shots]
        return [light_of(colour) for colour in np.interp(range(self._count), numbers, path + rest)]


def _with_hindsight(shots: list[_Shot]) -> tuple[NDArray[np.complex128], list[int]]:
    """The lights, from a backward pass like Rauch, Tung and Striebel's; and where a new view has a new light."""
    lights, cuts, views = [shots[-1].light], [], shots[-1].views
    for later, shot in pairwise(reversed(shots)):
        views -= later.moved is None
        if views == 0:
            cuts.append(len(shots) - len(lights))
            lights.append(shot.light)
            views = shot.views
            continue
        step, own = later.carried, shot.light.variance
        doubt = UNEVEN if later.moved is None else INEXACT**2 * abs(step) * max(abs(step), _TRAVEL)
        hindsight = lights[-1].moved(-step, doubt)
        share = own / (own + doubt) * min(preference(hindsight.variance, _KNOWS_MORE * own), 1)
        lights.append(shot.light.towards(hindsight, share))
    return np.array([light.colour for light in reversed(lights)]), cuts[::-1]


def _blurred(values: NDArray[np.complex128], window: float) -> NDArray[np.complex128]:
    reach = min(math.ceil(4 * window), len(values))
    weights = np.exp(-((np.arange(-reach, reach + 1) / window) ** 2) / 2)
    sums, totals = (np.convolve(each, weights)[reach:-reach] for each in (values, np.ones(len(values))))
    return np.asarray(sums / totals, np.complex128)
