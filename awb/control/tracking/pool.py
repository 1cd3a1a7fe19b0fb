"""Views of different places, averaged for as long as they are in one light.

No comparison can say whether the light changed between two unrelated views. So each view starts a run, the
hypothesis that it has not changed since, and runs are weighed by how well their views agree. This is Adams
and MacKay's online changepoint detection.
"""

from __future__ import annotations

import math
from itertools import accumulate
from typing import NamedTuple

from awb.control.tracking.evidence import Reading
from awb.control.tracking.view import DEGREE

_LIGHTS = 0.3  # the area that ordinary lights cover: about 25° of warmth by 7° of tint
UNEVEN = (0.35 * DEGREE) ** 2  # the variance by which one light differs from view to view
_HAZARD, _HAZARDS = 0.2, (0.05, 0.95)  # the chance that a new view has a new light: at first, and its limits
_LEARNING = 0.3  # the share of that chance that each view revises
_UNWATCHED_S = 900.0  # how long a light lasts, on average, while nobody looks
_MODESTY = DEGREE**2  # is added to each view's variance while they are weighed, so that none rules the rest
_RUNS = 8  # the likeliest are kept


class Run(NamedTuple):
    chance: float
    light: Reading
    views: int = 1


class Pool(NamedTuple):
    runs: tuple[Run, ...] = ()  # the shortest first
    hazard: float = _HAZARD

    @property
    def reading(self) -> Reading:
        """Chances are squared, so that an unlikely run whose light is far away does not tint the answer."""
        return Reading.mixture(
            [(chance**2, light.moved(0j, -_MODESTY / views)) for chance, light, views in self.runs]
        )

    @property
    def views(self) -> int:
        """How many of the latest views may well share a light."""
        chances = accumulate(run.chance for run in self.runs)
        sure = 1 - 2 * self.hazard  # the more usual new lights are, the less proof one needs
        return next(run.views for run, chance in zip(self.runs, chances, strict=True) if chance > sure)

    def moved(self, step: complex, variance: float) -> Pool:
        """After a change of light that was measured."""
        return Pool(
            tuple(run._replace(light=run.light.moved(step, variance)) for run in self.runs), self.hazard
        )

    def unwatched(self, gap_s: float) -> Pool:
        return Pool(self.runs, max(self.hazard, -math.expm1(-gap_s / _UNWATCHED_S) * _HAZARDS[1]))

    def joined(self, new: Reading, weight: float = 1.0) -> Pool:
        """With a view of another place. One that is much like its neighbours has a `weight` under 1."""
        new = new.moved(0j, _MODESTY)
        hazard, counted = self.hazard * weight, Reading(new.colour, new.variance / weight)
        runs = [Run(hazard * math.pow(_LIGHTS + 2 * math.pi * new.variance, -weight), new)] + [
            Run(
                (1 - hazard) * chance * math.pow(light.agreement(new), weight),
                light.joined(counted),
                views + 1,
            )
            for chance, light, views in self.moved(0j, UNEVEN * weight).runs
        ]
        if len(runs) > _RUNS:
            runs.remove(min(runs[1:], key=lambda run: run.chance))
        total = sum(run.chance for run in runs)
        learned = self.hazard + _LEARNING * (runs[0].chance / total - hazard) * bool(self.runs)
        runs = [run._replace(chance=run.chance / total) for run in runs]
        return Pool(tuple(runs), min(max(learned, _HAZARDS[0]), _HAZARDS[1]))
