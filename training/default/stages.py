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
from training.default.views import ViewMaker, Views
from training.progress import progress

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
    views: int


class Stage(NamedTuple):
    bins: int
    svr: NystroemSvr


class StageFitter:
    def __init__(self, maker: ViewMaker, cameras: int, rng: np.random.Generator) -> None:
        self._maker, self._cameras, self._rng = maker, cameras, rng

    def fit(self, design: Design, earlier: Sequence[Stage]) -> Stage:
        def batch(n: int) -> tuple[Singles, Floats, Views]:
            return self._batch(n, design.bins, earlier)

        scales = np.array([0.25] * feature_count(design.bins) + [4, 4] + [0.6] * self._cameras, f32)
        shape = design.dimensions, design.centres, 3
        learner = KernelLearner(batch(2 * design.centres)[0], scales, shape, self._rng)
        steps = max(design.views // BATCH, WARM_UP_STEPS)
        for step in progress(range(steps), f"learning stage {len(earlier) + 1}"):
            inputs, offsets, views = batch(BATCH)
            outputs = learner.forward(inputs)
            slopes = _slopes(outputs - _targets(outputs, offsets, views))
            learner.step(slopes, min((step + 1) / WARM_UP_STEPS, 1 - step / steps))

        batches = [batch(BATCH) for _ in range(min(SVR_VIEWS // BATCH, steps))]
        targets = [_targets(learner.forward(inputs), offsets, views) for inputs, offsets, views in batches]
        svr = NystroemSvr(learner.mean, learner.projection, learner.centres, learner.readout)
        return Stage(design.bins, svr.fit(np.vstack([each[0] for each in batches]), np.vstack(targets)))

    def _batch(self, n: int, bins: int, earlier: Sequence[Stage]) -> tuple[Singles, Floats, Views]:
        """Inputs, and the warmth and tint from their centres to their lights."""
        rng, views = self._rng, self._maker.draw(n)
        cameras = np.where(rng.random(n) < IDENTIFIED, views.cameras, -1)
        shifts = rng.normal(0, WHITE_JITTER, (n, 2)) * np.where(cameras < 0, 1, 0.5)[:, None]

        def inputs_at(centres: Floats, bins: int) -> Singles:
            count = feature_count(bins)
            inputs = np.empty((n, count + 2 + self._cameras), f32)
            for cells, centre, row in zip(views.cells, centres.tolist(), inputs, strict=True):
                fill_histograms(cells, centre, bins, row)
            inputs[:, count:] = np.hstack([centres + shifts, cameras[:, None] == np.arange(self._cameras)])
            return inputs

        centres = np.array([cells.grey_edge for cells in views.cells])
        for stage in earlier:
            centres += stage.svr.predict(inputs_at(centres, stage.bins))[:, :2] @ _TO_UV
        centres += rng.normal(0, CENTRE_JITTER, (n, 2))
        return inputs_at(centres, bins), (views.lights - centres) @ _TO_UV.T / 2, views


def _targets(outputs: Singles, offsets: Floats, views: Views) -> Floats:
    """Warmth, tint and log error. Where a label says nothing, the present answer stands in for it."""
    known = np.stack([~views.hopeless, ~views.hopeless & ~views.lacks_tint], axis=1)
    wanted = np.where(known, offsets, outputs[:, :2])
    errors_deg = np.linalg.norm(wanted - outputs[:, :2], axis=1) * _DEG_PER_UNIT
    return np.column_stack([wanted, np.log(np.where(views.hopeless, HOPELESS_DEG, errors_deg + 0.3))])


def _slopes(misses: Floats) -> Singles:
    """Of the distance in chroma, and of the squared miss in log error."""
    distances = np.sqrt(np.square(misses[:, :2]).sum(axis=1, keepdims=True) + 5e-5)
    return np.hstack([misses[:, :2] / distances, _ERROR_WEIGHT * misses[:, 2:]]).astype(f32)
