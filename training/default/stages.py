"""Fitting the regressors: learn each kernel on a stream of views, then fit its SVRs on a fresh sample."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from awb.estimation.models.cells import Singles
from awb.estimation.models.default_model import Stage
from awb.estimation.models.histograms import feature_count, fill_histograms
from firmware_bridge.colour import Floats
from training.default.kernel_learning import KernelLearner
from training.default.nystroem_svr import NystroemSvr
from training.default.views import Labels, ViewMaker, Views
from training.progress import progress
from training.shots import Ints, Mask

BATCH = 256
WARM_UP_STEPS = 30
SVR_VIEWS = 20_000
CENTRE_JITTER = 0.04
WHITE_JITTER = 0.03  # single units sit this far off their model's calibration
RELIT = 0.2  # the share of views whose light moves part of the way to another view's
IDENTIFIED = 0.6  # the share of views that say which camera took them
AGREEMENT = 0.7  # how much a gap between a view and its coarse twin counts, beside their errors
HOPELESS_DEG = 25.0
JUDGE_SHAPE = 16, 192, 1  # dimensions, centres and outputs of the regressor of the error

_TO_UV = np.array([[1, -1], [1, 1]], f32)  # from warmth and tint
_DEG_PER_UNIT = 40.0  # of warmth or tint, roughly


class Design(NamedTuple):
    stage: Stage
    dimensions: int
    centres: int
    views_per_shot: int


class Batch(NamedTuple):
    inputs: Singles
    offsets: Floats  # (n, 2): the warmth and tint from each centre to its light
    greys: Floats  # the warmth from each centre to its near-grey cells
    labels: Labels
    twins: Ints
    hopeless: Mask

    def misses(self, outputs: Singles) -> Floats:
        """By how much warmth and tint are too high. Zero where a label says nothing."""
        misses = outputs - self.offsets
        misses[:, 0] += self.labels.pulls * (self.greys - outputs[:, 0])
        misses[self.labels.lacks_tint, 1] = 0
        misses[self.hopeless | (self.labels.stuck * misses[:, 0] > 0)] = 0
        return misses

    def slopes(self, misses: Floats) -> Singles:
        """Of the distances to the light, and between twins."""
        slopes, apart = _directions(misses), AGREEMENT * _directions(misses - misses[self.twins])
        slopes += apart
        np.subtract.at(slopes, self.twins, apart)
        slopes[:, 0] *= 1 - self.labels.pulls
        return slopes.astype(f32)

    def log_errors(self, misses: Floats) -> Singles:
        errors_deg = np.linalg.norm(misses, axis=1) * _DEG_PER_UNIT + 0.3
        return np.log(np.where(self.hopeless, HOPELESS_DEG, errors_deg), dtype=f32)[:, None]


def _directions(gaps: Floats) -> Floats:
    return np.asarray(gaps / np.sqrt(np.square(gaps).sum(axis=1, keepdims=True) + 5e-5))


class StageFitter:
    """Fits stages in turn.

    Every view of a photograph is centred on the last stage's answer to the whole photograph. That gives a
    stage about 0.15° less error than centring each view on an answer of its own.
    """

    def __init__(self, maker: ViewMaker, cameras: int, rng: np.random.Generator) -> None:
        self._maker, self._cameras, self._rng = maker, cameras, rng
        self._answers: Floats | None = None

    def fit(self, design: Design, views: int, judged: bool) -> list[NystroemSvr]:
        """The stage and, if it is `judged`, the regressor of its log error.

        That one has a kernel of its own, because sharing the stage's costs the stage 0.07°.
        """

        def draw(n: int) -> Batch:
            return self._batch(
                self._maker.draw(n, design.stage.side, with_hopeless=judged), design.stage.bins, varied=True
            )

        scales = np.array([0.25] * feature_count(design.stage.bins) + [3, 3] + [0.5] * self._cameras, f32)
        first, shape = draw(2 * design.centres), (design.dimensions, design.centres, 2)
        learner = KernelLearner(first.inputs[~first.hopeless], scales, shape, self._rng)
        judges = [KernelLearner(first.inputs, scales, JUDGE_SHAPE, self._rng, 1.0)] if judged else []
        steps = max(views // BATCH, WARM_UP_STEPS)
        for step in progress(range(steps), "learning a kernel"):
            batch, pace = draw(BATCH), min((step + 1) / WARM_UP_STEPS, 1 - step / steps)
            misses = batch.misses(learner.forward(batch.inputs))
            learner.step(batch.slopes(misses), pace)
            for judge in judges:
                judge.step(judge.forward(batch.inputs) - batch.log_errors(misses), pace)

        rows = []
        for _ in range(min(SVR_VIEWS // BATCH, steps // 4)):
            batch = draw(BATCH)
            misses = batch.misses(outputs := learner.forward(batch.inputs))
            rows.append((batch.inputs, outputs - misses, batch.log_errors(misses)))
        inputs, *targets = map(np.vstack, zip(*rows, strict=True))
        svrs = [
            NystroemSvr(own.mean, own.projection, own.centres, own.readout).fit(inputs, target)
            for own, target in zip([learner, *judges], targets, strict=False)
        ]
        self._follow(svrs[0], design.stage)
        return svrs

    def _follow(self, svr: NystroemSvr, stage: Stage) -> None:
        answers = []
        for chosen in np.array_split(np.arange(len(self._maker)), len(self._maker) // BATCH + 1):
            inputs = self._batch(self._maker.originals(chosen, stage.side), stage.bins, varied=False).inputs
            centres = inputs[:, feature_count(stage.bins) :][:, :2]
            answers.append(centres + svr.predict(inputs) @ _TO_UV)
        self._answers = np.vstack(answers)

    def _batch(self, views: Views, bins: int, varied: bool) -> Batch:
        rng, labels, n, count = self._rng, views.labels, len(views.photographs), feature_count(bins)
        jitters = rng.normal(0, CENTRE_JITTER * varied, (n, 2))[views.twins]
        centres = np.empty((n, 2)) if self._answers is None else self._answers[views.photographs]
        greys, inputs = np.zeros((n, 2)), np.empty((n, count + 2 + self._cameras), f32)
        for i, cells in enumerate(views.cells):
            if self._answers is None:
                centres[i] = cells.grey_edge
            elif views.hopeless[i]:  # an earlier stage could have stopped anywhere
                centres[i] += rng.random() ** 0.5 * (cells.grey_edge - centres[i])
            if labels.pulls[i]:
                greys[i] = cells.near_grey(*centres[i].tolist())
            fill_histograms(cells, (centres[i] + jitters[i]).tolist(), bins, inputs[i])
        centres += jitters
        cameras = np.where(varied & (rng.random(n) > IDENTIFIED), -1, labels.cameras)[views.twins]
        shifts = rng.normal(0, WHITE_JITTER * varied, (n, 2)) * np.where(cameras < 0, 1, 0.5)[:, None]
        moved = (rng.random((n, 1)) < RELIT * varied) * rng.random((n, 1))
        shifts += moved * (rng.permutation(labels.lights) - labels.lights)
        inputs[:, count:] = np.hstack(
            [centres + shifts[views.twins], cameras[:, None] == np.arange(self._cameras)]
        )
        offsets, grey_offsets = ((colours - centres) @ _TO_UV.T / 2 for colours in (labels.lights, greys))
        return Batch(inputs, offsets, grey_offsets[:, 0], labels, views.twins, views.hopeless)
