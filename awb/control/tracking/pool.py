"""Views of different places, averaged for as long as they are in one light.

No comparison can say whether the light changed between two unrelated views. So each view starts a run, the
hypothesis that it has not changed since, and runs are weighed by how well their views agree. This is Adams
and MacKay's online changepoint detection.
"""

from __future__ import annotations

import math
from typing import NamedTuple

from awb.control.tracking.evidence import Reading
from awb.control.tracking.view import DEGREE

_LIGHTS = 0.3  # the area that ordinary lights cover: about 25° of warmth by 7° of tint
_UNEVEN = (0.6 * DEGREE) ** 2  # the variance by which one light differs from view to view
_HAZARD, _HAZARDS = 0.2, (0.05, 0.95)  # the chance that a new view has a new light: at first, and its limits
_LEARNING = 0.3  # the share of that chance that each view revises
_UNWATCHED_S = 600.0  # after this long unseen, the light is about as likely new as not
_RUNS = 8  # the likeliest are kept


class Pool(NamedTuple):
    runs: tuple[tuple[float, Reading], ...] = ()  # each one's chance, and its light
    hazard: float = _HAZARD

    @property
    def reading(self) -> Reading:
        return Reading.mixture(self.runs)

    @property
    def is_new(self) -> bool:
        """Whether the last view that joined is likelier than not to have had a new light."""
        return self.runs[0][0] > 1 / 2

    def moved(self, step: complex, variance: float) -> Pool:
        """After a change of light that was measured."""
        return Pool(tuple((chance, run.moved(step, variance)) for chance, run in self.runs), self.hazard)

    def unwatched(self, gap_s: float) -> Pool:
        return Pool(self.runs, max(self.hazard, -math.expm1(-gap_s / _UNWATCHED_S) / 2))

    def joined(self, reading: Reading, weight: float = 1.0) -> Pool:
        """With a view of another place. One that is much like its neighbours has a `weight` under 1."""
        hazard, counted = self.hazard * weight, Reading(reading.colour, reading.variance / weight)
        anew = hazard * math.pow(_LIGHTS + 2 * math.pi * reading.variance, -weight)
        runs = [
            ((1 - hazard) * chance * math.pow(run.agreement(reading), weight), run.joined(counted))
            for chance, run in self.moved(0j, _UNEVEN * weight).runs
        ]
        runs = [(anew, reading), *sorted(runs, key=lambda run: -run[0])[:_RUNS]]
        total = sum(chance for chance, _ in runs)
        learned = self.hazard + _LEARNING * (anew / total - hazard) * bool(self.runs)
        runs = [(chance / total, run) for chance, run in runs]
        return Pool(tuple(runs), min(max(learned, _HAZARDS[0]), _HAZARDS[1]))
