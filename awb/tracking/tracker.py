"""The best guess at the light, frame after frame: it follows the light and ignores the subject."""

from __future__ import annotations

import math
from typing import NamedTuple

from awb.estimator import Estimate, Estimator, exposure_problem
from awb.thumbnail import Sample
from awb.tracking import oddities
from awb.tracking.background import Background, Change, Match
from awb.tracking.evidence import Evidence, plainness, quality, share_of_new
from awb.tracking.gate import Gate
from awb.tracking.view import Blocks, View, colour_of, dominant, light_of

# How quickly the gains should go to the light, as time constants.
AT_ONCE_S, QUICKLY_S, SMOOTHLY_S, GENTLY_S = 0.0, 0.08, 0.3, 1.0

_AVERAGED_FRAMES = 8
_REST_S = 0.2  # between full estimates of a changing subject
_MARGIN = 2.0  # by which a picture must be better to replace the evidence
_IMPROVING_S = 2.0  # after a replacement, any better picture will do for this long


class Memory(NamedTuple):
    """What a tracker needs to carry on in another process."""

    light: complex
    background: Blocks
    evidence: Evidence


class Tracker:
    def __init__(self, estimator: Estimator, memory: Memory | None = None) -> None:
        self.estimator, self.gate = estimator, Gate()
        self.light = memory.light if memory else None
        self.estimate: Estimate | None = None  # the latest of a single frame
        self.problem = ""  # why the light is being held
        self.advice = ""
        self.infrared = False
        self._background = Background(memory.background) if memory else None
        self._evidence = memory.evidence if memory else None
        self._resumed = memory is not None
        self._averaged = _AVERAGED_FRAMES
        self._time_s = 0.0
        self._estimated_s = self._new_view_s = self._improved_s = self._advised_s = -math.inf
        self._news = self._estimated_level = 0.0
        self._estimated_shift = 0j

    @property
    def memory(self) -> Memory | None:
        if self.light is None or self._background is None or self._evidence is None:
            return None
        shift, evidence = self._background.shift, self._evidence
        return Memory(
            self.light,
            self._background.blocks,
            Evidence(evidence.blocks, evidence.quality, evidence.shift - shift),
        )

    def update(self, sample: Sample, elapsed_s: float, lux: float | None) -> float | None:
        """Take in a frame. If the light leapt, returns the time constant with which gains should follow."""
        view, background = View.of(sample.cells), self._background
        self._time_s += min(elapsed_s, 3600)
        problem = oddities.darkness(view, lux)
        if problem or view.usable < 0.1:
            problem = exposure_problem(sample) or problem
        match = background.compare(view) if background and not problem else Match(None, 0j, 0.0, 1.0)
        # With no background yet, the first picture that can be judged need not wait.
        if not self.gate.admits(match.jolt, elapsed_s if background else math.inf):
            return None
        if problem:
            self.problem, self.estimate = problem, self.estimator.no_estimate(problem)
            return None
        if background and match.is_quiet:
            before = background.shift
            self._news += background.follow(view, match) + bool(self.problem)
            pace = self._stay(sample, view, lux, background.shift - before)
        elif (
            self.problem in (oddities.STRANGE, oddities.PLAIN) and self._time_s < self._estimated_s + _REST_S
        ):
            return None
        else:
            change, step = background.explain(view, match) if background else (Change.VIEW, 0j)
            if background and change is Change.SUBJECT:
                background.absorb(view)
                self._news += 1
                pace = self._stay(sample, view, lux, 0j)
            elif change is Change.LIGHT:
                pace = self._relight(sample, view, lux, step)
            else:
                pace = self._start_over(sample, view, lux)
        if not self.problem:
            self.gate.caught_up()
            self._resumed = False
        return pace

    def _stay(self, sample: Sample, view: View, lux: float | None, drift: complex) -> float | None:
        """The same place under much the same light: estimate only if there is something new to see."""
        assert self.light is not None and self._background and self._evidence  # noqa: PT018
        self.light, self.problem = self.light + drift, ""
        shift = self._background.shift
        exposure = view.level / self._estimated_level if self._estimated_level else math.inf
        if self._averaged < _AVERAGED_FRAMES and not self._news and 0.8 < exposure < 1.25:
            self._averaged += 1  # a few frames of one view average its noise away
            self.light += (self._estimate(sample, view, lux)[0] - self.light) / self._averaged
            return None
        self._averaged = _AVERAGED_FRAMES
        is_news = self._news > 0.03 or abs(shift - self._estimated_shift) > 0.03 or not 0.5 < exposure < 2
        if not is_news or self._time_s < self._estimated_s + _REST_S:
            return None
        colour, worth = self._estimate(sample, view, lux)
        advantage, new_subject = self._evidence.advantage(view, worth, self.light, shift)
        improving = new_subject and self._time_s < self._improved_s + _IMPROVING_S
        if (advantage > (1 if improving else _MARGIN) and not self._strange(view)) or self.infrared:
            self._believe(view, colour, worth, shift)
            self._improved_s = self._time_s
            return GENTLY_S
        return None

    def _relight(self, sample: Sample, view: View, lux: float | None, step: complex) -> float | None:
        assert self.light is not None and self._background and self._evidence  # noqa: PT018
        light, shift = self.light + step, self._background.shift + step
        was_infrared = self.infrared
        colour, worth = self._estimate(sample, view, lux)
        sensor = self.estimator.sensor
        if (
            self.infrared
            or was_infrared
            or (not oddities.is_ordinary(light, sensor) and not self._strange(view) and abs(step) < 0.3)
        ):
            return self._start_over(sample, view, lux)
        if not oddities.is_ordinary(light, sensor):
            assert self.estimate
            self.problem, self.estimate = oddities.STRANGE, self.estimate._replace(confidence=0.0)
            return None
        self.light, self.problem = light, ""
        self._background = Background(view.blocks, shift)
        if self._evidence.advantage(view, worth, light, shift)[0] > _MARGIN and not self._strange(view):
            self._believe(view, colour, worth, shift)
        return AT_ONCE_S

    def _start_over(self, sample: Sample, view: View, lux: float | None) -> float | None:
        """A view that shares nothing with the last."""
        colour, worth = self._estimate(sample, view, lux)
        assert self.estimate
        if self._strange(view):
            self.problem, self.estimate = oddities.STRANGE, self.estimate._replace(confidence=0.0)
            return None
        pace = AT_ONCE_S
        if self.light is not None and self._evidence:
            known = self._evidence.quality
            plain = max(plainness(view.colours, self.light), dominant(view.colours)[1] - 0.2) > 0.7
            if plain and worth < known and self.estimate.confidence < 0.3 and not self.infrared:
                self.problem = oddities.PLAIN
                return None
            if not (self._resumed or self.infrared):
                share = share_of_new(abs(colour - self.light), known, worth)
                colour = self.light + share * (colour - self.light)
                panning = self._time_s < self._new_view_s + 0.5
                if not self.problem and (known < 0.2 or panning or share < 0.8):
                    pace = GENTLY_S if known < 0.2 else 2 * SMOOTHLY_S
                else:
                    pace = QUICKLY_S
        self._background, self._new_view_s, self._improved_s = (
            Background(view.blocks),
            self._time_s,
            self._time_s,
        )
        self._believe(view, colour, worth, 0j)
        if colour != colour_of(self.estimate.illuminant):
            self._averaged = _AVERAGED_FRAMES
        return pace

    def _believe(self, view: View, colour: complex, worth: float, shift: complex) -> None:
        self.light, self.problem = colour, ""
        self._evidence, self._estimated_shift, self._averaged = Evidence(view.blocks, worth, shift), shift, 1

    def _estimate(self, sample: Sample, view: View, lux: float | None) -> tuple[complex, float]:
        """The full estimate of this frame: its colour and its quality."""
        sensor = self.estimator.sensor
        infrared = oddities.infrared_colour(view, sensor)
        self.infrared = infrared is not None
        if infrared is None:
            self.estimate = self.estimator.estimate(sample, lux)
        else:
            self.estimate = Estimate.of(light_of(infrared), sensor, 0.5)
        if self._time_s >= self._advised_s + 1:
            self.advice, self._advised_s = oddities.advice(view, sensor), self._time_s
        self._estimated_s, self._estimated_level, self._news = self._time_s, view.level, 0.0
        self._estimated_shift = self._background.shift if self._background else 0j
        return colour_of(self.estimate.illuminant), quality(view, self.estimate.confidence)

    def _strange(self, view: View) -> bool:
        assert self.estimate
        return bool(self.estimate.problem) or (
            not self.infrared and oddities.is_strange(view, self.estimate, self.estimator.sensor)
        )
