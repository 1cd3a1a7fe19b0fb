"""A belief about the light, kept up at a camera's pace: most frames need only a glance."""

from __future__ import annotations

import math

from awb.control.tracking import oddities
from awb.control.tracking.belief import LOOKS, Belief
from awb.control.tracking.comparison import Comparison
from awb.control.tracking.evidence import Evidence
from awb.control.tracking.gate import Gate
from awb.control.tracking.glide import AT_ONCE_S
from awb.control.tracking.view import DEGREE, BlockImage, colour_of, light_of
from awb.estimation.estimate import Estimate, Problem
from awb.estimation.estimator import Estimator, exposure_problem
from firmware_bridge.frames.sample import Sample

_REST_S = 0.2  # between estimates of a changing picture
_CHECK_S = 4.0  # between estimates of a still one, in case something small but bright has changed
_LEAP = 3 * DEGREE  # a change of colour that is not kept waiting
_GLIMPSE = 0.25  # of the blocks: with fewer, a frame may be saturated, and two frames can't be compared
_POOR = 4.0  # times an earlier run's variance: a first frame that is worse than this does not replace it
_INFRARED_CONFIDENCE = 0.5  # the picture will be grey, which is the best that can be done


class Tracker:
    def __init__(self, estimator: Estimator, belief: Belief | None = None, age_s: float = math.inf) -> None:
        """A `belief` is an earlier run's, which ended `age_s` ago."""
        self.estimator, self.gate, self.belief = estimator, Gate(), belief
        self.estimate: Estimate | None = None  # the latest of a single frame
        self.view: BlockImage | None = None  # that frame
        self.problem = ""  # why the light is being held
        self.infrared = False
        self._drift = 0j  # of the light, since the belief's latest view
        self._pace_s: float | None = None
        self._time_s, self._watched_s = 0.0, -age_s
        self._believed_s = self._estimated_s = -math.inf

    @property
    def light(self) -> complex | None:
        return self.belief.light.colour + self._drift if self.belief else None

    def update(self, sample: Sample, elapsed_s: float, lux: float | None) -> float | None:
        """Take in a frame. If the light leapt, returns the time constant with which gains should follow."""
        view, belief = BlockImage.of(sample.cells), self.belief
        self._time_s += elapsed_s if elapsed_s < math.inf else 0
        if (problem := oddities.darkness(view, lux)) or view.usable < _GLIMPSE:
            problem = exposure_problem(sample) or problem
        seen = Comparison(view.blocks, belief.latest.blocks).glance() if belief and not problem else None
        seen = seen if seen and seen.common > _GLIMPSE * view.usable else None
        if not self.gate.admits(seen and seen.jolt, elapsed_s if belief else math.inf):
            return None
        if problem:
            self.problem, self.estimate = problem, self.estimator.no_estimate(problem)
            return None
        is_known = False
        if belief and seen and seen.is_still and self.view and not self.problem:
            self._drift, self._watched_s = seen.drift, self._time_s
            is_known = belief.here.looks >= LOOKS and not belief.is_busy
            rest_s = _CHECK_S * is_known
        else:
            is_calm = self.problem in (Problem.STRANGE, Problem.PLAIN) or (seen and abs(seen.jolt) < _LEAP)
            rest_s = _REST_S if is_calm else 0
        if self._time_s < self._estimated_s + rest_s:
            return None
        self.view, self.estimate, self._estimated_s = view, self.estimator.estimate(sample, lux), self._time_s
        if (
            belief
            and is_known
            and abs(colour_of(self.estimate.illuminant) - belief.latest.reading.colour) < DEGREE
        ):
            return None
        return self._believe(view, self.estimate, lux)

    def _believe(self, view: BlockImage, estimate: Estimate, lux: float | None) -> float | None:
        sensor, now_s, old = self.estimator.sensor, self._time_s, None if self.infrared else self.belief
        evidence, elapsed_s, gap_s = (
            Evidence.of(view, estimate),
            now_s - self._believed_s,
            now_s - self._watched_s,
        )
        new = old.after(evidence, elapsed_s, gap_s) if old else None
        new = new if new and oddities.is_ordinary(new.light.colour, sensor) else Belief.of(evidence)
        has_stayed = new.moved is not None and abs(new.moved) < _LEAP
        is_restart = elapsed_s == math.inf
        if old and is_restart and not has_stayed and evidence.reading.variance < _POOR * old.light.variance:
            new = Belief.of(evidence)  # another run's light is gone, and nobody saw it go
        pink = oddities.infrared_colour(view, sensor, lux)
        # A picture that turned pink while its light was seen to stay has a pink subject.
        self.infrared = pink is not None and not (has_stayed and abs(new.light.colour - pink) > _LEAP)
        if pink is not None and self.infrared:
            self.estimate = Estimate.of(light_of(pink), sensor, _INFRARED_CONFIDENCE)
            new = Belief.of(Evidence.of(view, self.estimate), LOOKS)
        elif not has_stayed and oddities.is_strange(view, estimate, sensor):
            return self._hold(estimate, Problem.STRANGE)
        elif (
            old and new.moved is None and oddities.is_plain(view, estimate, old.here.best.reading.confidence)
        ):
            return self._hold(estimate, Problem.PLAIN)
        self.belief, self.problem, self._drift, self._watched_s, self._believed_s = new, "", 0j, now_s, now_s
        self.gate.caught_up()
        if not 1 < new.here.looks < LOOKS:  # more looks at one view only refine the last move
            self._pace_s = AT_ONCE_S if not old or self.infrared or _is_new_light(old, new) else None
        return self._pace_s

    def _hold(self, estimate: Estimate, problem: str) -> float | None:
        self.problem, self.estimate = problem, estimate._replace(confidence=0.0, problem=problem)
        return None


def _is_new_light(old: Belief, new: Belief) -> bool:
    """Rather than a second thought about the same one."""
    if new.moved is None:
        return abs(new.light.colour - old.light.colour) > _LEAP + 2 * math.sqrt(old.light.variance)
    return abs(new.moved) > DEGREE
