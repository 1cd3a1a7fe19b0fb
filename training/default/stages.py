"""Fitting the regressors: learn each kernel on a stream of views, then fit its SVRs on the last of them."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from awb.estimation.models.cells import Singles
from awb.estimation.models.default_model import LEAST_GAP, Stage, unsettled
from awb.estimation.models.histograms import feature_count, fill_histograms
from firmware_bridge.colour import Floats, angle_deg
from training.default.kernel_learning import KernelLearner
from training.default.nystroem_svr import NystroemSvr
from training.default.views import Mix, ViewMaker, Views
from training.progress import progress
from training.shots import Ints, Mask

BATCH = 256
WARM_UP_STEPS = 30
REPLAYS, REMEMBERED = 2, 150  # making a batch costs far more than learning from an earlier one again
SVR_VIEWS = 20_000
CENTRE_JITTER = 0.05
WHITE_JITTER = 0.03  # single units sit this far off their model's calibration
IDENTIFIED = 0.6  # the share of views that say which camera took them
AGREEMENT = 0.7  # how much a gap between a view and its coarse twin counts, beside their errors
HOPELESS_DEG = 40.0
UNSEEN_DEG = 0.4  # what a new photograph from a new camera adds to the error of a training view

_TO_UV = np.array([[1, -1], [1, 1]], f32)  # from warmth and tint


class Design(NamedTuple):
    dimensions: int
    centres: int
    views_per_shot: int
    mix: Mix


class Steps(NamedTuple):
    """What a stage learns from: the warmth and tint from each centre to its light."""

    inputs: Singles
    targets: Floats
    twins: Ints
    lacks_tint: Mask
    stuck: Floats

    def misses(self, outputs: Singles) -> Floats:
        """By how much the outputs are too high. Zero where a label says nothing."""
        misses = outputs - self.targets
        misses[self.lacks_tint, 1] = 0
        misses[self.stuck * misses[:, 0] > 0] = 0
        return misses

    def slopes(self, outputs: Singles) -> Floats:
        """Of the distances to the light, and between twins."""
        misses = self.misses(outputs)
        apart = AGREEMENT * _directions(misses - misses[self.twins])
        slopes = _directions(misses) + apart
        np.subtract.at(slopes, self.twins, apart)
        return slopes


class Verdicts(NamedTuple):
    """What the judge learns from: the log error, whether there is a second light, its share and its gap."""

    inputs: Singles
    targets: Floats  # NaN where there is nothing to say

    def misses(self, outputs: Singles) -> Floats:
        return np.asarray(outputs - self.targets)

    def slopes(self, outputs: Singles) -> Floats:
        return np.asarray(np.nan_to_num(self.misses(outputs) * [1, 3, 10, 10]).clip(-1.5, 1.5))


def _directions(gaps: Floats) -> Floats:
    return np.asarray(gaps / np.sqrt(np.square(gaps).sum(axis=1, keepdims=True) + 5e-5))


class CascadeFitter:
    """Fits stages in turn, and then their judge."""

    def __init__(self, maker: ViewMaker, cameras: int, rng: np.random.Generator) -> None:
        self._maker, self._cameras, self._rng = maker, cameras, rng
        self._fitted: list[tuple[Stage, NystroemSvr]] = []

    def stage(self, stage: Stage, design: Design, size: float) -> NystroemSvr:
        """A view is centred near the earlier stages' answer to the whole, unaltered photograph.

        That gives a stage about 0.1° less error than centring it on the view's own answer, or on its light.
        """
        maker, rng, errors = self._maker, self._rng, None
        if self._fitted:
            wholes = map(maker.originals, np.array_split(np.arange(len(maker)), len(maker) // BATCH + 1))
            errors = np.vstack([self._run(own, self._context(own, 0))[0] - own.lights for own in wholes])

        def draw(n: int) -> Steps:
            views = maker.draw(n, stage.side, design.mix)
            labels = maker.labels.rows(views.photographs)
            jitters = rng.normal(0, CENTRE_JITTER, views.lights.shape)
            starts = jitters if errors is None else jitters + views.lights + errors[views.photographs]
            inputs, centres = _inputs(stage, views, starts, errors is None, self._context(views, 1))
            return Steps(
                inputs, (views.lights - centres) @ _TO_UV.T / 2, views.twins, labels.lacks_tint, labels.stuck
            )

        self._fitted.append((stage, self._learn(draw, stage, design, size, np.full(2, 0.25))))
        return self._fitted[-1][1]

    def judge(self, design: Design, size: float) -> NystroemSvr:
        """It sees the stages run from start to end, so that it meets the mistakes that they really make."""
        maker, last = self._maker, self._fitted[-1][0]

        def draw(n: int) -> Verdicts:
            views = maker.draw(n, last.side, design.mix)
            answers, inputs = self._run(views, self._context(views, 1))
            labels = maker.labels.rows(views.photographs)
            misses = (answers - views.lights) @ _TO_UV.T / 2
            misses[labels.lacks_tint, 1] = 0
            errors = angle_deg(
                *(maker.in_sensor(views.lights + m, views.photographs) for m in (0, misses @ _TO_UV))
            )
            errors = np.where(views.hopeless, HOPELESS_DEG, np.hypot(errors, UNSEEN_DEG))
            two = np.abs(views.others[:, 1:]) > LEAST_GAP
            return Verdicts(
                inputs, np.column_stack([np.log(errors), two, np.where(two, views.others, np.nan)])
            )

        return self._learn(draw, last, design, size, np.array([1, 0.5, 0.1, 0.4]))

    def _learn(
        self,
        draw: Callable[[int], Steps | Verdicts],
        stage: Stage,
        design: Design,
        size: float,
        spans: Floats,
    ) -> NystroemSvr:
        scales = np.array([0.25] * feature_count(stage.bins) + [3, 3] + [0.5] * self._cameras, f32)
        shape = design.dimensions, design.centres
        learner = KernelLearner(draw(2 * design.centres).inputs, scales, shape, spans, self._rng)
        steps = max(round(size * design.views_per_shot) // BATCH, WARM_UP_STEPS)
        recent = deque[Steps | Verdicts](maxlen=REMEMBERED)
        for step in progress(range(steps), "learning a kernel"):
            recent.append(draw(BATCH))
            for index in (-1, *self._rng.integers(len(recent), size=REPLAYS)):
                slopes = recent[index].slopes(learner.forward(recent[index].inputs))
                learner.step(slopes.astype(f32), min((step + 1) / WARM_UP_STEPS, 1 - step / steps))

        sample = list(recent)[-SVR_VIEWS // BATCH :]
        targets = [(outputs := learner.forward(batch.inputs)) - batch.misses(outputs) for batch in sample]
        svr = NystroemSvr(learner.mean, learner.projection, learner.centres, learner.readout)
        return svr.fit(np.vstack([batch.inputs for batch in sample]), np.vstack(targets))

    def _context(self, views: Views, variation: float) -> Floats:
        """What is added to the inputs after the histograms: an error in the white, and which camera it is."""
        rng, n = self._rng, len(views.twins)
        cameras = self._maker.labels.cameras[views.photographs]
        cameras[rng.random(n) * variation > IDENTIFIED] = -1
        shifts = rng.normal(0, WHITE_JITTER * variation, (n, 2)) * np.where(cameras < 0, 1, 0.5)[:, None]
        return np.asarray(np.hstack([shifts, cameras[:, None] == np.arange(self._cameras)])[views.twins])

    def _run(self, views: Views, context: Floats) -> tuple[Floats, Singles]:
        """The answers of the stages so far, and the last inputs that they had."""
        centres: Floats = np.zeros(views.lights.shape)
        for number, (stage, svr) in enumerate(self._fitted):
            inputs, centres = _inputs(stage, views, centres, number == 0, context)
            steps = svr.predict(inputs)
            for _ in range(stage.passes - 1):
                centres += steps @ _TO_UV
                shares = np.array([unsettled(step) for step in np.hypot(*steps.T).tolist()])
                own = np.flatnonzero(shares)
                inputs[own] = _inputs(stage, views.rows(own), centres[own], False, context[own])[0]
                steps = shares[:, None] * svr.predict(inputs)
            centres += steps @ _TO_UV
        return centres, inputs


def _inputs(
    stage: Stage, views: Views, starts: Floats, first: bool, context: Floats
) -> tuple[Singles, Floats]:
    """A stage's inputs and centres. The `first` adds its own guess to `starts`."""
    count, centres = feature_count(stage.bins), starts.copy()
    inputs = np.empty((len(starts), count + context.shape[1]), f32)
    for picture, to_common, centre, row in zip(views.pictures, views.to_common, centres, inputs, strict=True):
        own = stage.cells(picture, to_common)
        if first:
            centre += stage.first_guess(own)
        fill_histograms(own, centre.tolist(), stage.bins, stage.zoom, row)
    inputs[:, count:] = context
    inputs[:, count : count + 2] += centres
    return inputs, centres
