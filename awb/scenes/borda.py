"""The paper's classifier: k nearest neighbours for each descriptor, and a Borda count of their rankings."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from awb.scenes.descriptors import LAYOUT_WEIGHTS, Descriptors, squared_distances
from firmware_bridge.colour import Floats

NEIGHBOURS = 5

Labels = NDArray[np.intp]

_BLOCK = 256  # queries at a time


class Verdicts(NamedTuple):
    """A class for each query."""

    fused: Labels
    alone: dict[str, Labels]  # by each descriptor
    weights: dict[str, float]  # each descriptor's share of the vote


def classify(known: Descriptors, labels: Labels, queries: Descriptors) -> Verdicts:
    order = labels.argsort(kind="stable")
    classes, starts, sorted_labels = np.unique(labels[order], return_index=True, return_inverse=True)
    points, remoteness = {}, []
    for name, vectors in known.items():
        distances = layout_distances if name == "layout" else _histogram_distances
        references, asked = vectors[order].astype(float), queries[name].astype(float)
        blocks = np.split(asked, range(_BLOCK, len(asked), _BLOCK))
        ballots = [_ballots(distances(block, references), sorted_labels, starts) for block in blocks]
        points[name], nearest = np.concatenate(ballots, axis=1)
        remoteness.append(nearest / (nearest.min(axis=1, keepdims=True) + 1e-9))
    # Among classes with equal points, the one with the nearer members wins.
    winners = np.lexsort((np.sum(remoteness, axis=0), -np.sum(list(points.values()), axis=0)), axis=1)[:, 0]
    alone = {name: classes[own.argmax(axis=1)] for name, own in points.items()}
    return Verdicts(classes[winners], alone, dict.fromkeys(known, 1 / len(known)))


def layout_distances(first: Floats, second: Floats) -> Floats:
    """MPEG-7's: the sum of a weighted Euclidean distance for each of Y, Cb and Cr."""
    scale = np.sqrt(LAYOUT_WEIGHTS, dtype=float)
    channels = zip(np.hsplit(first * scale, [6, 9]), np.hsplit(second * scale, [6, 9]), strict=True)
    return np.asarray(sum(_euclidean_distances(a, b) for a, b in channels))


def _histogram_distances(first: Floats, second: Floats) -> Floats:
    """The paper does not say how it normalised. Unit length is what OpenCV's `normalize` gives unasked."""
    return _euclidean_distances(*(h / np.linalg.norm(h, axis=1, keepdims=True) for h in (first, second)))


def _euclidean_distances(first: Floats, second: Floats) -> Floats:
    return np.sqrt(squared_distances(first, second))


def _ballots(distances: Floats, labels: Labels, starts: Labels) -> Floats:
    """(2, queries, classes): how many classes each one beats, and the distance to its nearest member.

    Classes rank by neighbours, then by their nearest member. `labels` is sorted; its runs begin at `starts`.
    """
    count = min(NEIGHBOURS, len(labels))
    neighbours = labels[np.argpartition(distances, count - 1, axis=1)[:, :count]]
    votes = (neighbours[..., None] == np.arange(len(starts))).sum(axis=1)
    nearest = np.minimum.reduceat(distances, starts, axis=1)
    return np.stack([np.lexsort((-nearest, votes), axis=1).argsort(axis=1), nearest])
