"""Fitting one stage: learn its kernel on a stream of views, then fit the SVRs on a fresh sample."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from awb.cells import Singles
from awb.histograms import feature_count, fill_histograms
from firmware_bridge.colour import Floats
from training.default.kernel_learning import KernelLearner
from training.default.nystroem_svr import NystroemSvr
from training.default.views import Labels, ViewMaker
from training.progress import progress
from training.shots import Mask

BATCH = 256
WARM_UP_STEPS = 30
SVR_VIEWS = 12_000
CENTRE_JITTER = 0.04
WHITE_JITTER = 0.03  # single units sit this far off their model's calibration
IDENTIFIED = 0.6  # the share of views that say which camera took them
HOPELESS_DEG = 15.0

_TO_UV = np.array([[1, -1], [1, 1]], f32)  # from warmth and tint
_DEG_PER_UNIT = 35.0
_ERROR_WEIGHT = 0.1


class Design(NamedTuple):
    bins: int
    dimensions: int
    centres: int
    views_per_shot: int


class Stage(NamedTuple):
    bins: int
    svr: NystroemSvr


class Batch(NamedTuple):
    inputs: Singles
    offsets: Floats  # (n, 2): the warmth and tint from each centre to its light
    greys: Floats  # the warmth from each centre to its near-grey cells
    labels: Labels
    hopeless: Mask

    def misses(self, outputs: Singles) -> Floats:
        """By how much warmth, tint and log error are too high. Zero where a label says nothing."""
        pulls, misses = self.labels.pulls, outputs[:, :2] - self.offsets
        misses[:, 0] += pulls * (self.greys - outputs[:, 0])
        misses[self.labels.lacks_tint, 1] = 0
        misses[self.hopeless | (self.labels.stuck * misses[:, 0] > 0)] = 0
        errors_deg = np.where(
            self.hopeless, HOPELESS_DEG, np.linalg.norm(misses, axis=1) * _DEG_PER_UNIT + 0.3
        )
        return np.column_stack([misses, outputs[:, 2] - np.log(errors_deg)])

    def slopes(self, outputs: Singles) -> Singles:
        """Of the distance in chroma, and of the squared miss in log error."""
        misses = self.misses(outputs)
        misses[:, :2] /= np.sqrt(np.square(misses[:, :2]).sum(axis=1, keepdims=True) + 5e-5)
        misses[:, 0] *= 1 - self.labels.pulls
        misses[:, 2] *= _ERROR_WEIGHT
        return misses.astype(f32)


class StageFitter:
    def __init__(self, maker: ViewMaker, cameras: int, rng: np.random.Generator) -> None:
        self._maker, self._cameras, self._rng = maker, cameras, rng

    def fit(self, design: Design, views: int, earlier: Sequence[Stage]) -> Stage:
        def draw(n: int) -> Batch:
            return self._batch(n, design.bins, earlier)

        scales = np.array([0.25] * feature_count(design.bins) + [2, 2] + [0.3] * self._cameras, f32)
        shape = design.dimensions, design.centres, 3
        learner = KernelLearner(draw(2 * design.centres).inputs, scales, shape, self._rng)
        steps = max(views // BATCH, WARM_UP_STEPS)
        for step in progress(range(steps), f"learning stage {len(earlier) + 1}"):
            batch = draw(BATCH)
            slopes = batch.slopes(learner.forward(batch.inputs))
            learner.step(slopes, min((step + 1) / WARM_UP_STEPS, 1 - step / steps))

        inputs, targets = [], []
        for _ in range(min(SVR_VIEWS // BATCH, steps // 4)):
            batch = draw(BATCH)
            outputs = learner.forward(batch.inputs)
            inputs.append(batch.inputs)
            targets.append(outputs - batch.misses(outputs))
        svr = NystroemSvr(learner.mean, learner.projection, learner.centres, learner.readout)
        return Stage(design.bins, svr.fit(np.vstack(inputs), np.vstack(targets)))

    def _batch(self, n: int, bins: int, earlier: Sequence[Stage]) -> Batch:
        rng, (cells, labels, hopeless) = self._rng, self._maker.draw(n)
        cameras = np.where(rng.random(n) < IDENTIFIED, labels.cameras, -1)
        shifts = rng.normal(0, WHITE_JITTER, (n, 2)) * np.where(cameras < 0, 1, 0.5)[:, None]

        def inputs_at(centres: Floats, bins: int) -> Singles:
            count = feature_count(bins)
            inputs = np.empty((n, count + 2 + self._cameras), f32)
            for own, centre, row in zip(cells, centres.tolist(), inputs, strict=True):
                fill_histograms(own, centre, bins, row)
            inputs[:, count:] = np.hstack([centres + shifts, cameras[:, None] == np.arange(self._cameras)])
            return inputs

        centres = np.array([own.grey_edge for own in cells])
        for stage in earlier:
            centres += stage.svr.predict(inputs_at(centres, stage.bins))[:, :2] @ _TO_UV
        greys = centres.copy()
        for i in np.flatnonzero(labels.pulls):
            greys[i] = cells[i].near_grey(*centres[i].tolist())
        centres += rng.normal(0, CENTRE_JITTER, (n, 2))
        offsets, grey_offsets = ((colours - centres) @ _TO_UV.T / 2 for colours in (labels.lights, greys))
        return Batch(inputs_at(centres, bins), offsets, grey_offsets[:, 0], labels, hopeless)
