"""A belief about the light, kept up at a camera's pace: most frames need only a glance."""

from __future__ import annotations

import math

import numpy as np

from awb.control.tracking import oddities
from awb.control.tracking.belief import LOOKS, NEWS, Belief
from awb.control.tracking.comparison import NOTICEABLE, Comparison, Glance
from awb.control.tracking.evidence import Evidence, Reading
from awb.control.tracking.gate import Gate
from awb.control.tracking.glide import AT_ONCE_S, GENTLY_S
from awb.control.tracking.view import DEGREE, BlockImage, light_of
from awb.estimation.estimate import Estimate, Problem
from awb.estimation.estimator import Estimator
from firmware_bridge.frames.sample import Sample

_REST_S = 0.2  # between estimates of a changing picture
_CHECK_S = 4.0  # between estimates of a still one, in case something small but bright has changed
_LEAP = 3 * DEGREE  # a change of colour that is not kept waiting
_GLIMPSE = 0.25  # of the usable blocks: with fewer in common, two frames can't be compared
_INFRARED_CONFIDENCE = 0.5  # the picture will be grey, which is the best that can be done


class Tracker:
    def __init__(self, estimator: Estimator, belief: Belief | None = None) -> None:
        self.estimator, self.gate, self.belief = estimator, Gate(), belief
        self.estimate: Estimate | None = None  # the latest of a single frame
        self.problem = ""  # why the light is being held
        self.advice = ""
        self.infrared = False
        self._drift = 0j  # of the light, since the belief's latest view
        self._time_s = 0.0
        self._pace_s: float | None = None
        self._watched_s = self._believed_s = self._estimated_s = self._advised_s = -math.inf

    @property
    def light(self) -> complex | None:
        return self.belief.light.colour + self._drift if self.belief else None

    @property
    def confidence(self) -> float:
        return self.belief.light.confidence if self.belief else 0.0

    @property
    def is_disputed(self) -> bool:
        """Whether the light is out of the present estimate's reach, because a plain subject was seen to arrive."""
        if self.belief is None or self.belief.places[0].showing == 1:
            return False
        own = self.belief.latest.reading
        return abs(self.belief.light.colour - own.colour) > 1.05 * own.reach

    def update(self, sample: Sample, elapsed_s: float, lux: float | None) -> float | None:
        """Take in a frame. If the light leapt, returns the time constant with which gains should follow."""
        view, belief = BlockImage.of(sample.cells), self.belief
        self._time_s += elapsed_s if elapsed_s < math.inf else 0
        problem = oddities.exposure(view, sample, lux)
        seen = Comparison(view.blocks, belief.latest.blocks).glance() if belief and not problem else None
        seen = seen if seen and seen.common > _GLIMPSE * view.usable else None
        if not self.gate.admits(seen and seen.jolt, elapsed_s if belief else math.inf):
            return None
        if problem:
            self.problem, self.estimate = problem, self.estimator.no_estimate(problem)
            return None
        rested_s = self._time_s - self._estimated_s
        if belief and seen and self.estimate and not self.problem and _is_still(seen):
            self._drift, self._watched_s = seen.drift, self._time_s
            if belief.places[0].looks < LOOKS and not self.infrared:
                return self._believe(view, self._estimate(sample, view, lux), lux)
            if rested_s < _CHECK_S:
                return None
            if Evidence.of(view, estimate := self._estimate(sample, view, lux)).repeats(belief.latest):
                return None
            return self._believe(view, estimate, lux)
        if rested_s < _REST_S and (
            self.problem in (Problem.STRANGE, Problem.PLAIN) or (seen and abs(seen.jolt) < _LEAP)
        ):
            return None
        return self._believe(view, self._estimate(sample, view, lux), lux)

    def _estimate(self, sample: Sample, view: BlockImage, lux: float | None) -> Estimate:
        estimate, self._estimated_s = self.estimator.estimate(sample, lux), self._time_s
        if not self.infrared:
            self.estimate = estimate
        if self._time_s >= self._advised_s + _CHECK_S:
            self.advice, self._advised_s = oddities.advice(view, self.estimator.sensor), self._time_s
        return estimate

    def _believe(self, view: BlockImage, estimate: Estimate, lux: float | None) -> float | None:
        sensor, old, now_s = self.estimator.sensor, self.belief, self._time_s
        evidence = Evidence.of(view, estimate)
        new = (
            old.after(evidence, now_s - self._believed_s, now_s - self._watched_s)
            if old
            else Belief.of(evidence)
        )
        has_stayed = new.moved is not None and abs(new.moved) < _LEAP
        infrared = oddities.infrared_colour(view, sensor, lux)
        was_infrared = self.infrared
        # A picture that turned pink while its light was seen to stay has a pink subject.
        self.infrared = infrared is not None and not (has_stayed and abs(new.light.colour - infrared) > _LEAP)
        if infrared is not None and self.infrared:
            estimate = Estimate.of(light_of(infrared), sensor, _INFRARED_CONFIDENCE)
            new = Belief.of(Evidence.of(view, estimate))
        elif (was_infrared or not has_stayed) and oddities.is_strange(view, estimate, sensor):
            return self._hold(estimate, Problem.STRANGE)
        elif was_infrared or not oddities.is_ordinary(new.light.colour, sensor):
            if oddities.is_strange(view, estimate, sensor):
                return self._hold(estimate, Problem.STRANGE)
            new = Belief.of(evidence)
        elif old and new.moved is None and oddities.is_plain(view, estimate):
            return self._hold(estimate, Problem.PLAIN)
        self.belief, self.estimate, self.problem, self._drift = new, estimate, "", 0j
        self._watched_s = self._believed_s = now_s
        self.gate.caught_up()
        if not 1 < new.places[0].looks < LOOKS:  # more looks at one view only refine the last move
            self._pace_s = _pace_s(old.light, new) if old else AT_ONCE_S
        return self._pace_s

    def _hold(self, estimate: Estimate, problem: str) -> float | None:
        self.problem, self.estimate = problem, estimate._replace(confidence=0.0, problem=problem)
        return None


def _is_still(seen: Glance) -> bool:
    is_same = int(np.count_nonzero(seen.differing)) < NEWS * len(seen.differing)
    return is_same and abs(seen.drift) < NOTICEABLE + 3 * seen.error


def _pace_s(old: Reading, new: Belief) -> float | None:
    """A new light is followed at once, and a second thought about the same one gently."""
    shift = new.light.colour - old.colour
    if new.moved is None:
        return AT_ONCE_S if abs(shift) > _LEAP + 2 * math.sqrt(old.variance) else GENTLY_S
    if abs(new.moved) > DEGREE:
        return AT_ONCE_S
    return GENTLY_S if abs(shift - new.moved) > NOTICEABLE else None
