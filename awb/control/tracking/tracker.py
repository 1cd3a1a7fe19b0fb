"""The best guess at the light, frame after frame: it follows the light and ignores the subject.

The light is that of the evidence, one good picture's estimate, moved by as much as the background says that
the light has moved since. Later estimates count only when they are better, or the evidence is out of date.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import NamedTuple

from awb.control.tracking import oddities
from awb.control.tracking.background import INCOMPARABLE, Background, Change
from awb.control.tracking.evidence import Evidence, plainness
from awb.control.tracking.gate import SLOW_FRAME_S, Gate
from awb.control.tracking.glide import AT_ONCE_S, GENTLY_S, QUICKLY_S, SMOOTHLY_S
from awb.control.tracking.view import BlockImage, Blocks, colour_of, dominant, light_of
from awb.estimation.estimate import Estimate, Problem
from awb.estimation.estimator import Estimator, exposure_problem
from firmware_bridge.frames.sample import Sample

_AVERAGED_FRAMES = 8
_REST_S = 0.2  # between full estimates of a changing subject
_MARGIN = 3.0  # by which a picture must be better to replace the evidence
_IMPROVING_S = 2.0  # after a replacement, any better picture will do for this long
_POOR = 0.2  # a quality
_USUAL_K = 4200

# How far the light moves before the evidence begins to be out of date, and before it wholly is. A slow
# change keeps it for longer, since that holds a timelapse's colours stiller than any new estimate could.
_SUDDEN_TRAVEL, _SLOW_TRAVEL = (0.04, 0.14), (0.3, 0.9)


class Memory(NamedTuple):
    """What a tracker needs to carry on in another process."""

    light: complex
    background: Blocks
    evidence: Evidence


@dataclass
class _Place:
    """All that is known since the view was last wholly new."""

    light: complex
    background: Background
    evidence: Evidence
    began_s: float = -math.inf
    believed_s: float = -math.inf  # when the evidence was taken
    open_until_s: float = -math.inf  # until when any better picture replaces it
    averaged: int = _AVERAGED_FRAMES
    pace_s: float | None = None  # at which the evidence was taken up
    is_remembered: bool = False  # from another process, and not seen since


class _Frame(NamedTuple):
    sample: Sample
    view: BlockImage
    lux: float | None


class Tracker:
    def __init__(self, estimator: Estimator, memory: Memory | None = None) -> None:
        self.estimator, self.gate = estimator, Gate()
        self.estimate: Estimate | None = None  # the latest of a single frame
        self.problem = ""  # why the light is being held
        self.advice = ""
        self.infrared = False
        self._usual = colour_of(estimator.sensor.illuminant_at(_USUAL_K)) if estimator.sensor.locus else None
        self._place = memory and _Place(
            memory.light, Background(memory.background), memory.evidence, is_remembered=True
        )
        self._time_s, self._estimated_s, self._advised_s = 0.0, -math.inf, -math.inf
        self._news, self._estimated_level, self._estimated_shift = 0.0, 0.0, 0j

    @property
    def light(self) -> complex | None:
        return self._place.light if self._place else None

    @property
    def memory(self) -> Memory | None:
        if (place := self._place) is None:
            return None
        evidence = place.evidence._replace(shift=place.evidence.shift - place.background.shift)
        return Memory(place.light, place.background.blocks, evidence)

    def update(self, sample: Sample, elapsed_s: float, lux: float | None) -> float | None:
        """Take in a frame. If the light leapt, returns the time constant with which gains should follow."""
        view, place = BlockImage.of(sample.cells), self._place
        self._time_s += min(elapsed_s, 3600)
        problem = oddities.darkness(view, lux)
        if problem or view.usable < 0.1:
            problem = exposure_problem(sample) or problem
        match = place.background.compare(view) if place and not problem else INCOMPARABLE
        if not self.gate.admits(match.jolt, elapsed_s if place else math.inf):
            return None
        if problem:
            self.problem, self.estimate = problem, self.estimator.no_estimate(problem)
            return None

        frame = _Frame(sample, view, lux)
        if place and match.is_quiet:
            self._news += place.background.follow(view, match)
            place.light += match.drift
            pace_s = self._stay(place, frame)
        elif self.problem in (Problem.STRANGE, Problem.PLAIN) and self._time_s < self._estimated_s + _REST_S:
            return None
        else:
            change, step = place.background.explain(view, match) if place else (Change.VIEW, 0j)
            if place and change is Change.SUBJECT:
                self._news += place.background.absorb(view)
                pace_s = self._stay(place, frame)
            elif place and change is Change.LIGHT:
                pace_s = self._relight(place, frame, step, sudden=not SLOW_FRAME_S <= elapsed_s < math.inf)
            else:
                pace_s = self._start_over(frame, self._estimate(frame, 0j), match.jolt)
        if self._place and not self.problem:
            self._place.pace_s = pace_s
            self.gate.caught_up()
            self._place.is_remembered = False
        return pace_s

    def _stay(self, place: _Place, frame: _Frame) -> float | None:
        """The same place under much the same light: estimate only if there is something new to see."""
        shift, exposure = place.background.shift, self._estimated_level / frame.view.level
        was_holding, self.problem = bool(self.problem), ""
        is_fresh = place.averaged < _AVERAGED_FRAMES and self._time_s < place.believed_s + 1
        if is_fresh and self._news < 0.01 and 0.8 < exposure < 1.25:
            place.averaged += 1  # a few frames of one view average its noise away
            old = place.evidence
            error = (self._estimate(frame, shift).colour - old.colour - (shift - old.shift)) / place.averaged
            place.evidence, place.light = old._replace(colour=old.colour + error), place.light + error
            return place.pace_s
        place.averaged = _AVERAGED_FRAMES
        is_news = self._news > 0.03 or abs(shift - self._estimated_shift) > 0.03 or not 0.5 < exposure < 2
        if not (was_holding or (is_news and self._time_s >= self._estimated_s + _REST_S)):
            return None
        is_moving, new = self._news > 0.25, self._estimate(frame, shift)
        if is_moving and (span := new.light - place.evidence.light):
            # Gradients that slide by pass for a drift of the light, which no estimate bears out.
            along = ((place.light - place.evidence.light) / span).real
            place.light = place.evidence.light + min(max(along, 0), 1) * span
        return GENTLY_S if self._weigh(place, frame, new, _SLOW_TRAVEL) else None

    def _relight(self, place: _Place, frame: _Frame, step: complex, *, sudden: bool) -> float | None:
        """The same place under another light."""
        was_infrared, shift = self.infrared, place.background.shift + step
        new = self._estimate(frame, shift)
        if self.infrared or was_infrared:
            return self._start_over(frame, new, afresh=True)
        if not oddities.is_ordinary(place.light + step, self.estimator.sensor):
            # A small step leads off the locus only if the light was wrong before it.
            return self._start_over(frame, new) if abs(step) < 0.3 else self._hold(Problem.STRANGE)
        place.light, place.background, self.problem = (
            place.light + step,
            Background(frame.view.blocks, shift),
            "",
        )
        place.averaged = _AVERAGED_FRAMES
        self._weigh(place, frame, new, _SUDDEN_TRAVEL if sudden else _SLOW_TRAVEL)
        return AT_ONCE_S

    def _weigh(self, place: _Place, frame: _Frame, new: Evidence, limits: tuple[float, float]) -> bool:
        """Let a new estimate of the same place count as much as it deserves. True if it became the evidence."""
        old = place.evidence
        travel = new.shift - old.shift
        staleness = min(max((abs(travel) - limits[0]) / (limits[1] - limits[0]), 0), 1)
        advantage, new_subject = old.advantage_of(new, self._usual)
        if new_subject:
            margin = 1.1 if self._time_s < place.open_until_s else _MARGIN
            share = float(advantage * (1 + 10 * staleness) > margin)
        elif advantage > 1.5 * _MARGIN:
            share = 1.0
        else:
            share, new = staleness * min(advantage / 0.25, 1), new._replace(correction=old.correction)
        if not self.infrared and (share == 0 or self._is_strange(frame.view)):
            return False
        if share < 1 and not self.infrared:
            place.light = (1 - share) * (old.light + travel) + share * new.light
            return False
        place.light, place.evidence, place.averaged = new.light, new, 1
        place.believed_s, place.open_until_s = self._time_s, self._time_s + _IMPROVING_S * new_subject
        return True

    def _start_over(
        self, frame: _Frame, new: Evidence, jolt: complex | None = None, *, afresh: bool = False
    ) -> float | None:
        """A view that shares nothing with the last."""
        if self._is_strange(frame.view):
            return self._hold(Problem.STRANGE)
        old, pace_s = self._place, SMOOTHLY_S * 0.8 if self.problem == Problem.STRANGE else AT_ONCE_S
        if old and not (afresh or self.infrared):
            known, values = old.evidence.quality, frame.view.colours
            is_plain = max(plainness(values, old.light), dominant(values)[1] - 0.2) > 0.7
            is_unlikely = (
                self._usual is not None
                and abs(new.light - self._usual) > max(abs(old.light - self._usual), 0.6) + 0.3
            )
            if is_plain and (is_unlikely or new.quality < min(known, 0.3)):
                return self._hold(Problem.PLAIN)
            if not old.is_remembered or new.quality < min(known / 2, _POOR):
                new, same_light = new.after(old.light, known)
                # A moving camera sees a new view in every frame; in it, a lamp shows as a jolt of all colours.
                leap = new.light - old.light
                is_lamp = jolt is not None and abs(jolt - leap) < 0.5 * abs(leap) > 0.05
                is_panning = self._time_s < old.began_s + 0.5 and not is_lamp
                if self.problem:
                    pace_s = QUICKLY_S
                elif known < _POOR or is_panning:
                    pace_s = GENTLY_S
                elif same_light > 0.3:
                    pace_s = SMOOTHLY_S
        background = Background(frame.view.blocks, new.shift)
        now_s = self._time_s
        self._place, self.problem = (
            _Place(new.light, background, new, now_s, now_s, now_s + 1.5 * _REST_S, 1),
            "",
        )
        return pace_s

    def _hold(self, problem: str) -> float | None:
        assert self.estimate
        self.problem, self.estimate = problem, self.estimate._replace(confidence=0.0, problem=problem)
        return None

    def _estimate(self, frame: _Frame, shift: complex) -> Evidence:
        """The full estimate of a frame."""
        sensor, view = self.estimator.sensor, frame.view
        infrared = oddities.infrared_colour(view, sensor)
        self.infrared = infrared is not None
        if infrared is None:
            self.estimate = self.estimator.estimate(frame.sample, frame.lux)
        else:
            self.estimate = Estimate.of(light_of(infrared), sensor, 0.5)
        if self._time_s >= self._advised_s + 1:
            self.advice, self._advised_s = oddities.advice(view, sensor), self._time_s
        self._estimated_s, self._estimated_level, self._estimated_shift, self._news = (
            self._time_s,
            view.level,
            shift,
            0,
        )
        return Evidence.of(view, colour_of(self.estimate.illuminant), self.estimate.confidence, shift)

    def _is_strange(self, view: BlockImage) -> bool:
        assert self.estimate
        return not self.infrared and oddities.is_strange(view, self.estimate, self.estimator.sensor)
