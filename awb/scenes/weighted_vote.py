"""The default classifier: each descriptor scores the classes, and counts for as much as it has earned.

A descriptor's scores come from kernel ridge regression, in which near pictures vote with learned strengths.
Its weight comes from how well it scores each training picture when that one is left out (Breiman's stacked
regression), so a descriptor that adds nothing gets no say.
"""

import numpy as np

from awb.scenes.borda import Labels, Verdicts
from awb.scenes.descriptors import Descriptors, squared_distances
from firmware_bridge.colour import Floats

MAX_LANDMARKS = 1000

_RIDGE = 0.1
_SWEEPS = 200


def classify(known: Descriptors, labels: Labels, queries: Descriptors) -> Verdicts:
    classes, indices = np.unique(labels, return_inverse=True)
    targets = (indices[:, None] == np.arange(len(classes))) - 1 / len(classes)
    left_out, scores = zip(*(_scores(known[name], targets, queries[name]) for name in known), strict=True)
    weights = _weights(np.reshape(left_out, (len(known), -1)), targets.ravel())
    fused = classes[np.tensordot(weights, scores, 1).argmax(axis=1)]
    alone = {name: classes[own.argmax(axis=1)] for name, own in zip(known, scores, strict=True)}
    return Verdicts(fused, alone, dict(zip(known, weights.tolist(), strict=True)))


def _scores(known: Floats, targets: Floats, queries: Floats) -> tuple[Floats, Floats]:
    """Class scores of each known picture by all the others, and of each query by all the known."""
    known, queries = known.astype(float), queries.astype(float)
    landmarks = known[np.linspace(0, len(known) - 1, min(len(known), MAX_LANDMARKS), dtype=int)]
    width = 2 * known.var(axis=0).sum() + 1e-6  # the mean squared distance between known pictures

    def likeness(vectors: Floats) -> Floats:
        return np.asarray(np.exp(squared_distances(vectors, landmarks) / -width))

    kernel = likeness(known)
    if len(landmarks) == len(known):
        inverse = np.linalg.inv(kernel + _RIDGE * np.eye(len(known)))
        strengths = inverse @ targets
        errors = strengths / inverse.diagonal()[:, None]
    else:  # Nyström's method: only the landmarks vote, so that time grows in step with the pictures
        penalty = _RIDGE * likeness(landmarks) + 1e-6 * np.eye(len(landmarks))
        projected = kernel @ np.linalg.inv(kernel.T @ kernel + penalty)
        strengths = projected.T @ targets
        errors = (targets - kernel @ strengths) / (1 - np.einsum("ij,ij->i", projected, kernel))[:, None]
    return (targets - errors).astype(np.float32), likeness(queries) @ strengths


def _weights(scores: Floats, targets: Floats) -> Floats:
    """Non-negative least squares by coordinate descent, as shares; equal when none has earned anything."""
    gram, earned = scores @ scores.T, scores @ targets.astype(scores.dtype)
    weights = np.zeros(len(scores))
    for index in np.tile(np.arange(len(scores)), _SWEEPS):
        step = (earned[index] - gram[index] @ weights) / (gram[index, index] + 1e-12)
        weights[index] = max(weights[index] + step, 0)
    weights += 1e-9
    return np.asarray(weights / weights.sum())
