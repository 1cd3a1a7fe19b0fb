"""The paper's rivals that learn, ready for any protocol."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

from awb.estimation.models.paper_histograms import NO_GROWING, HistogramSettings, RegionGrowing
from awb.estimation.models.predictor import Predictor
from training.paper.samples import Samples, histogram_settings, make_samples
from training.protocols import Fit
from training.rivals.correlation import RULES, ColorByCorrelation, Rule
from training.rivals.network import NeuralNetwork
from training.shots import Shots, count

NETWORK = "neural network"
_NETWORK_HISTOGRAMS = 30_000  # Cardei's subsampling fills the training set up to this
_MAX_COPIES = 49


def trained_rivals(seed: int, growing: RegionGrowing = NO_GROWING) -> dict[str, Fit]:
    """By name. They all see 2D histograms."""

    def histograms(shots: Sequence[Shots], copies: int) -> tuple[Samples, HistogramSettings]:
        settings = histogram_settings(shots, 2, growing)
        return make_samples(shots, settings, copies, seed), settings

    def correlation(rule: Rule, shots: Sequence[Shots]) -> Predictor:
        return ColorByCorrelation(*histograms(shots, 0), rule)

    def network(shots: Sequence[Shots]) -> Predictor:
        copies = min(_NETWORK_HISTOGRAMS // count(shots), _MAX_COPIES)
        return NeuralNetwork(*histograms(shots, copies), seed)

    return {f"Color by Correlation, {rule}": partial(correlation, rule) for rule in RULES} | {
        NETWORK: network
    }
