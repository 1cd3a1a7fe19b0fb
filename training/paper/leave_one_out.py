"""Leave-one-out for the paper's method, with one Gram matrix for hundreds of fits."""

from __future__ import annotations

from collections.abc import Sequence
from functools import partial

import numpy as np

from firmware_bridge.colour import Floats
from firmware_bridge.errors import InputError
from training.paper import exact
from training.paper.method import Options, select
from training.paper.samples import Samples, as_illuminants, make_samples
from training.paper.svr import gram_matrix
from training.progress import in_parallel
from training.protocols import by_fold, training_and_test
from training.shots import Shots, count, unrelated

MAX_SAMPLES = 3000  # the time grows with the cube


def leave_one_out(shots: Sequence[Shots], also: Sequence[Shots], options: Options) -> list[Floats]:
    """Each shot's light, from a fit to all the others with settings chosen outside its fold."""
    if count([*shots, *also]) * (1 + options.copies) > MAX_SAMPLES:
        raise InputError(f"leave-one-out takes at most {MAX_SAMPLES:,} histograms: use --protocol folds")
    estimates = np.empty((count(shots), 2))
    for masks in by_fold(shots):
        training, test = training_and_test(shots, masks, also)
        selection, everything = select(training, options), [*shots, *unrelated(also, test)]
        _, kernel, penalty = selection.trials[0]
        samples = make_samples(everything, selection.settings, options.copies, options.seed)
        gram = gram_matrix(kernel, samples.histograms, samples.histograms)
        rows = np.flatnonzero(np.concatenate(masks)).tolist()
        with exact.ignoring_step_limit():
            estimates[rows] = in_parallel(partial(_without, samples, gram, penalty), rows, "leaving one out")
    return np.split(as_illuminants(estimates), np.cumsum([len(part) for part in shots])[:-1])


def _without(samples: Samples, gram: Floats, penalty: float, row: int) -> Floats:
    held = samples.shots == samples.shots[row]
    (predictions,) = exact.predict_held_out(gram, samples.targets, held, [penalty])
    return np.asarray(predictions[held[:row].sum()])
