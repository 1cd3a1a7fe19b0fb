"""Fitting the default model. docs/background/model-card.md describes it."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from training.shots import Shots


def fit(shots: Sequence[Shots], seed: int = 0, effort: float = 1.0) -> bytes:
    """The model file. `effort` scales the number of training views, and so the time that this takes."""
    from training.default.recipe import fit_model  # `awb-train --help` imports this package

    return fit_model(shots, seed, effort).to_onnx()
