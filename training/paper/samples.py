"""Training histograms as a sparse matrix, with Cardei's subsampling."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from awb.estimation.models.paper_histograms import Bins, HistogramSettings, RegionGrowing, set_bins
from awb.estimation.models.paper_model import LEAST_SHARE
from firmware_bridge.colour import Floats
from training.progress import in_parallel
from training.shots import Ints, Shots

Histograms = Any  # a SciPy CSR array of float32 ones: a row for each histogram, a column for each bin

_LEAST_KEPT = 0.5  # of a histogram's bins, in a subsampled copy
_TINT_SPREAD = 0.03  # of the logarithm of green
_BLOCK = 4096  # rows


class Samples(NamedTuple):
    """Each shot's own histogram, in order, and after them any copies."""

    histograms: Histograms
    targets: Floats  # (n, 2): the light's r and g
    folds: Ints
    shots: Ints  # equal for all copies and renditions of one shot


def histogram_settings(
    shots: Sequence[Shots], dimensions: Literal[2, 3], growing: RegionGrowing
) -> HistogramSettings:
    cells = np.median([thumbnail.size // 3 for part in shots for thumbnail in part.thumbnails])
    return HistogramSettings(dimensions, growing, int(cells))


def make_samples(shots: Sequence[Shots], settings: HistogramSettings, copies: int, seed: int) -> Samples:
    """Histograms of every shot, each followed later by `copies` subsampled ones in the same fold.

    A shot whose label lacks tint gets a second view under a random tint, or the model would learn
    that there is never any.
    """
    random = np.random.default_rng(seed)
    thumbnails = [thumbnail for part in shots for thumbnail in part.thumbnails]
    lights = np.concatenate([part.illuminants for part in shots])
    bins = [set_bins(thumbnail, settings) for thumbnail in thumbnails]

    tintless = np.flatnonzero(np.concatenate([np.full(len(part), part.lacks_tint) for part in shots]))
    tints = np.exp(np.outer(random.normal(0, _TINT_SPREAD, len(tintless)), [0, 1, 0])).astype(np.float32)
    bins += [
        set_bins(thumbnails[index] * tint, settings) for index, tint in zip(tintless, tints, strict=True)
    ]
    lights = np.vstack([lights, lights[tintless] * tints])
    origins = np.concatenate([np.arange(len(thumbnails)), tintless])

    bins += [_subsampled(whole, random) for _ in range(copies) for whole in bins]
    origins = np.tile(origins, copies + 1)
    return Samples(
        as_matrix(bins, settings.bin_count),
        np.tile((lights / lights.sum(axis=1, keepdims=True))[:, :2], (copies + 1, 1)),
        np.concatenate([part.folds for part in shots])[origins],
        np.unique(np.concatenate([part.keys for part in shots]), return_inverse=True)[1][origins],
    )


def _subsampled(bins: Bins, random: np.random.Generator) -> Bins:
    kept = max(1, round(len(bins) * random.uniform(_LEAST_KEPT, 1)))
    return random.choice(bins, kept, replace=False, shuffle=False)


def as_matrix(bins: Sequence[Bins], bin_count: int) -> Histograms:
    starts = np.cumsum([0, *map(len, bins)], dtype=np.int32)
    ones = np.ones(starts[-1], np.float32)
    return sparse.csr_array((ones, np.concatenate(bins), starts), shape=(len(bins), bin_count))


def sizes(histograms: Histograms) -> NDArray[np.float32]:
    return np.asarray(np.diff(histograms.indptr), np.float32)


def used_bins(histograms: Histograms) -> Ints:
    return np.flatnonzero(np.bincount(histograms.indices))


def dot_products(rows: Histograms, columns: Histograms) -> NDArray[np.float32]:
    """How many set bins each of `rows` shares with each of `columns`."""
    used = used_bins(columns)
    table = columns[:, used].T.toarray(order="C")
    dots = np.empty((rows.shape[0], columns.shape[0]), np.float32)

    def fill(start: int) -> None:
        dots[start : start + _BLOCK] = rows[start : start + _BLOCK][:, used] @ table

    in_parallel(fill, range(0, len(dots), _BLOCK), "comparing histograms")
    return dots


def as_illuminants(chromaticities: Floats) -> Floats:
    """(n, 2) r and g to (n, 3) lights, as PaperModel makes them."""
    rgb = np.maximum(np.column_stack([chromaticities, 1 - chromaticities.sum(axis=1)]), LEAST_SHARE)
    return np.asarray(rgb / rgb.sum(axis=1, keepdims=True))
