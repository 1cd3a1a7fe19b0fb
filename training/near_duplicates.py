"""Folds for a data set that names none, with near-duplicate shots kept together.

A model that is tested on a second shot of a training scene looks better than it is.
"""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from awb.scenes.paper_descriptors import paper_descriptors
from awb.scenes.views import COLUMNS, DETAIL, ROWS, SHAPE, describe_view, view_differences
from firmware_bridge.errors import InputError
from firmware_bridge.frames.sample import Thumbnail

_HISTOGRAM_TOLERANCE = 0.13  # Hellinger distance
_CERTAIN = 0.5  # tolerances
_CANDIDATES = 8  # for each shot, by each descriptor
_BLOCK = 512  # shots compared with all the others at a time


def assign_folds(
    thumbnails: Sequence[Thumbnail] | NDArray[np.float32], folds: int = 3, seed: int = 0
) -> NDArray[np.int64]:
    """A fold from 0 to `folds` − 1 for each thumbnail. No fold is empty, and they are as even as can be."""
    if not 1 <= folds <= len(thumbnails):
        raise InputError(f"{len(thumbnails)} shots can't fill {folds} folds: add shots, or use fewer folds")
    groups = _groups(thumbnails, folds)
    shuffled = [groups[index] for index in np.random.default_rng(seed).permutation(len(groups))]
    assigned = np.empty(len(thumbnails), np.int64)
    for group, fold in zip(shuffled, fill_folds([len(group) for group in shuffled], folds), strict=True):
        assigned[group] = fold
    return assigned


def fill_folds(sizes: Sequence[int], folds: int) -> NDArray[np.int64]:
    """A fold for each group of these sizes: the largest group first, each into the emptiest fold."""
    fold_of, filled = np.empty(len(sizes), np.int64), np.zeros(folds, np.int64)
    for group in np.argsort(np.negative(sizes), kind="stable"):
        fold_of[group] = filled.argmin()
        filled[fold_of[group]] += sizes[group]
    return fold_of


def _groups(thumbnails: Sequence[Thumbnail] | NDArray[np.float32], folds: int) -> list[list[int]]:
    """Join the most alike first. Mere likeness forms long chains, so it may not outgrow a fold."""
    group_of = [[index] for index in range(len(thumbnails))]
    count = len(group_of)
    for distance, first, second in sorted(_links(thumbnails)):
        small, large = sorted((group_of[first], group_of[second]), key=len)
        fits = len(small) + len(large) <= len(group_of) / folds
        if small is not large and count > folds and (fits or distance <= _CERTAIN):
            large += small
            count -= 1
            for index in small:
                group_of[index] = large
    return [group for index, group in enumerate(group_of) if group[0] == index]


def _links(thumbnails: Sequence[Thumbnail] | NDArray[np.float32]) -> Iterator[tuple[float, int, int]]:
    """Pairs within one tolerance, whatever their light: the same view, or the same colours framed anew."""
    colours = np.array([_colours(thumbnail) for thumbnail in thumbnails])
    views = np.zeros((len(thumbnails), *SHAPE), np.float32)
    for index, thumbnail in enumerate(thumbnails):
        if (view := describe_view(thumbnail)) is not None:
            views[index] = view
    blocks = views[:, DETAIL].reshape(-1, ROWS // 4, 4, COLUMNS // 4, 4)  # coarse enough to bear a shift
    outlines = blocks.mean(axis=(2, 4)).reshape(len(views), -1)
    outlines /= np.linalg.norm(outlines, axis=1, keepdims=True) + 1e-6
    for index, (by_colour, by_outline) in enumerate(zip(_nearest(colours), _nearest(outlines), strict=True)):
        others = np.union1d(by_colour, by_outline)
        structure, _ = view_differences(views[index], views[others])
        histogram = np.linalg.norm(colours[others] - colours[index], axis=1) / np.sqrt(2)
        distances = np.minimum(structure, histogram / _HISTOGRAM_TOLERANCE)
        yield from ((d, index, other) for d, other in zip(distances, others, strict=True) if d <= 1)


def _colours(thumbnail: Thumbnail) -> NDArray[np.float32]:
    """The square roots of the RGB and HSV histograms of the unmasked cells, after a grey-world balance."""
    cells = thumbnail[thumbnail.any(axis=2)] if thumbnail.any() else thumbnail[0]
    balanced = 0.2 * cells / (cells.mean(axis=0) + 1e-9)
    rgb, hsv, _ = paper_descriptors((255 * balanced.clip(0, 1) ** 0.45).astype(np.uint8)[None])
    return np.sqrt(np.concatenate([rgb, hsv]) / 2)


def _nearest(vectors: NDArray[np.float32]) -> Iterator[NDArray[np.intp]]:
    """For each vector, its nearest among the earlier ones: so a long burst of copies still links outwards."""
    halves = (vectors**2).sum(axis=1) / 2
    for start in range(0, len(vectors), _BLOCK):
        end = start + _BLOCK
        for index, row in enumerate(halves[:end] - vectors[start:end] @ vectors[:end].T, start):
            yield (
                np.argpartition(row[:index], _CANDIDATES)[:_CANDIDATES]
                if index > _CANDIDATES
                else np.arange(index)
            )
