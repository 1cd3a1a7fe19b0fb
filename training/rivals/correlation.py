"""Color by Correlation (Finlayson, Hordley and Hubel, 2001), with the four ways of choosing a light."""

from __future__ import annotations

from typing import Literal, get_args

import numpy as np
from scipy.spatial.distance import cdist
from scipy.special import softmax

from awb.estimation.models.paper_histograms import HistogramSettings, set_bins
from firmware_bridge.colour import Floats
from firmware_bridge.frames.sample import Thumbnail
from training.paper.samples import Samples, as_illuminants, used_bins
from training.rivals.base import Rival

Rule = Literal["binary", "MAP", "MMSE", "MLM"]
RULES: tuple[Rule, ...] = get_args(Rule)

_STEP = 0.01  # of chromaticity: between candidate lights, and how far one borrows images from its neighbours
_UNSEEN = 0.01  # the chance of a bin that a light's images never had
_LOCAL = 0.02  # the spread of the mass that MLM gathers


class ColorByCorrelation(Rival):
    """Learns how likely each bin is under each candidate light. The candidates are the labels, merged."""

    def __init__(self, samples: Samples, settings: HistogramSettings, rule: Rule) -> None:
        self._settings, self._rule = settings, rule
        _, merged = np.unique(np.rint(samples.targets / _STEP) @ [1000, 1], return_inverse=True)
        counts = np.bincount(merged)
        self._lights = np.column_stack([np.bincount(merged, axis) / counts for axis in samples.targets.T])
        weights = _bell(self._lights, samples.targets, _STEP)
        used = used_bins(samples.histograms)
        chances = np.zeros((1 + len(used), len(counts)))  # row 0 is for bins that no image had
        chances[1:] = samples.histograms[:, used].T @ (weights / weights.sum(axis=1, keepdims=True)).T
        self._row_of_bin = np.zeros(settings.bin_count, int)
        self._row_of_bin[used] = 1 + np.arange(len(used))
        if rule == "binary":
            self._evidence = (chances > _UNSEEN).astype(float)
        else:
            chances += _UNSEEN
            self._evidence = np.log(chances / chances.sum(axis=0))

    def colour(self, thumbnail: Thumbnail) -> Floats:
        scores = self._evidence[self._row_of_bin[set_bins(thumbnail, self._settings)]].sum(axis=0)
        if self._rule == "MLM":
            scores = _bell(self._lights, self._lights, _LOCAL) @ softmax(scores)
        weights = softmax(scores) if self._rule == "MMSE" else scores == scores.max()  # ties are averaged
        return np.asarray(as_illuminants(np.average(self._lights, axis=0, weights=weights)[None])[0])


def _bell(first: Floats, second: Floats, spread: float) -> Floats:
    return np.asarray(np.exp(-0.5 * np.minimum(cdist(first, second, "sqeuclidean") / spread**2, 100)))
