"""Ways to test a method on shots that it was not fitted to: by fold, by group, and one at a time."""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from awb.estimation.models.predictor import Predictor
from firmware_bridge.colour import Floats
from firmware_bridge.errors import InputError
from training.evaluation import predict
from training.progress import progress
from training.shots import Mask, Shots, all_folds, count, hold_out

Round = list[Mask]  # for each part of the data, the shots that are tested
Fit = Callable[[Sequence[Shots]], Predictor]

MIN_TRAINING = 3
MAX_ROUNDS = 3000


def by_fold(shots: Sequence[Shots]) -> list[Round]:
    folds = all_folds(shots)
    if len(folds) < 2:
        raise InputError("all the images are in one fold: name two or more, or remove the fold column")
    return [[part.folds == fold for part in shots] for fold in folds]


def by_group(shots: Sequence[Shots]) -> list[Round]:
    """One round for each group. Data that names no groups has one for each set and camera."""
    groups = [
        np.full(len(part), f"{part.family}/{part.sensor.name}") if part.groups is None else part.groups
        for part in shots
    ]
    names = np.unique(np.concatenate(groups))
    if len(names) < 2:
        raise InputError("all the images are in one group: name two or more, in a column called group")
    return [[own == name for own in groups] for name in names]


def by_shot(shots: Sequence[Shots]) -> list[Round]:
    if count(shots) > MAX_ROUNDS:
        raise InputError(f"leave-one-out takes at most {MAX_ROUNDS:,} images: use --protocol folds")
    keys = [part.keys for part in shots]
    return [[own == key for own in keys] for key in np.unique(np.concatenate(keys))]


def cross_validate(
    fit: Fit, shots: Sequence[Shots], rounds: Sequence[Round], also: Sequence[Shots] = ()
) -> list[Floats]:
    """The (n, 3) estimates for each part of `shots`, every one from the round that held it out."""
    estimates = [np.full((len(part), 3), np.nan) for part in shots]
    for masks in progress(rounds, "cross-validating"):
        training, test = training_and_test(shots, masks, also)
        predictor = fit(training)
        tested = [(own, mask) for own, mask in zip(estimates, masks, strict=True) if mask.any()]
        for (own, mask), part in zip(tested, test, strict=True):
            own[mask] = predict(predictor, part)
    return list(estimates)


def training_and_test(
    shots: Sequence[Shots], masks: Round, also: Sequence[Shots]
) -> tuple[list[Shots], list[Shots]]:
    training, test = hold_out(shots, masks, also)
    if count(training) < MIN_TRAINING:
        raise InputError(
            f"holding out {count(test)} images leaves only {count(training)} to train on: "
            "add images, or make the folds or groups more even"
        )
    return training, test
