"""What a fixed camera sees, described so that it is known again at another exposure or after a nudge.

A view is a colour layout, as in the paper, but finer and in logarithms. Two views differ in two separate
ways: in structure, which ignores the light, and in the colour of the light, which tells lamps apart.
"""

from functools import lru_cache

import numpy as np
from numpy import float32, uint64
from numpy.typing import NDArray

from awb.predictor import Thumbnail
from firmware_bridge.compiled import inlined, kernel

VERSION = 1  # stored with each taught scene: raise it whenever the numbers in a view change their meaning
ROWS, COLUMNS = 24, 32
DETAIL, SEEN, LIT, RED, BLUE = range(5)  # the planes: local contrast, two masks of 0 and 1, and log-chroma
SHAPE = (5, ROWS, COLUMNS)
View = NDArray[float32]  # of SHAPE

STRUCTURE_TOLERANCE = 0.45  # unrelated views differ by about 1
LIGHT_TOLERANCE = 0.15  # in log-chroma

_REACH = 3  # cells of shift that are searched, each way
_MIN_CELLS = ROWS * COLUMNS // 10
_MIN_LEVEL = 0.0005  # half a step of a 10-bit sensor
_FAINT = 0.06  # log contrast below which a surface counts as blank


def describe_view(thumbnail: Thumbnail) -> View | None:
    """None when too little of the picture is left between black and clipped."""
    seen = thumbnail.any(axis=2)
    planes = np.concatenate([seen[None], thumbnail.transpose(2, 0, 1)], dtype=float32)
    sums = _blur(planes, 0.7)
    seen = sums[0] > 0.5
    if np.count_nonzero(seen) < _MIN_CELLS:
        return None
    rgb = sums[1:] * (seen / np.maximum(sums[0], 0.5))
    level = rgb.mean(axis=0)
    typical = level.sum() / np.count_nonzero(seen)
    if typical < _MIN_LEVEL:
        return None
    logs = np.log(rgb + 0.03 * level + 1e-12)  # a channel that is nearly empty must not count for much
    detail = _local_contrast(np.log(level / typical + 0.05), seen)
    return np.stack(
        [detail, seen, level > 0.6 * typical, logs[0] - logs[1], logs[2] - logs[1]], dtype=float32
    )


def view_differences(view: View, others: NDArray[float32]) -> NDArray[np.float64]:
    """(2, n), from `view` to each of a stack of views: in structure, then in light, both in tolerances."""
    if view.shape != SHAPE or others.shape[1:] != SHAPE:
        raise ValueError(f"views must have the shape {SHAPE}")
    padded = np.zeros((len(view), ROWS + 2 * _REACH, COLUMNS + 2 * _REACH), float32)
    padded[:, _REACH:-_REACH, _REACH:-_REACH] = view
    return _differences(padded, others) / [[STRUCTURE_TOLERANCE], [LIGHT_TOLERANCE]]


def _local_contrast(brightness: NDArray[float32], seen: NDArray[np.bool_]) -> NDArray[float32]:
    """Evened out, so that neither a skyline nor a visitor outweighs the rest of the picture."""
    weight = _blur(seen.astype(float32), 3.0) + 1e-6
    detail = (brightness - _blur(brightness * seen, 3.0) / weight) * seen
    return np.asarray(detail / np.sqrt(_blur(detail**2, 3.0) / weight + _FAINT**2), float32)


def _blur(planes: NDArray[float32], sigma: float) -> NDArray[float32]:
    """Resample the last two axes to the view's grid, through a Gaussian of `sigma` cells."""
    return _gaussian(ROWS, planes.shape[-2], sigma) @ planes @ _gaussian(COLUMNS, planes.shape[-1], sigma).T


@lru_cache(maxsize=32)
def _gaussian(cells: int, samples: int, sigma: float) -> NDArray[float32]:
    offsets = (np.arange(cells) + 0.5)[:, None] - (np.arange(samples) + 0.5) * cells / samples
    spread = np.abs(offsets) / max(sigma, 0.5 * cells / samples)
    weights = np.exp(-0.5 * spread**2) * (spread < 4)
    return np.asarray(weights / weights.sum(axis=1, keepdims=True), float32)


@kernel
def _differences(padded: View, taught: NDArray[float32]) -> NDArray[np.float64]:
    """(2, views): the difference in structure at the best shift, and the difference in light there."""
    differences = np.empty((2, len(taught)))
    for index in range(len(taught)):
        best, best_top, best_left = np.inf, _REACH, _REACH
        for top in range(2 * _REACH + 1):
            for left in range(2 * _REACH + 1):
                structure = _structure_difference(padded, taught[index], top, left)
                if structure < best:
                    best, best_top, best_left = structure, top, left
        differences[0, index] = best
        differences[1, index] = _light_difference(padded, taught[index], best_top, best_left)
    return differences


@inlined
def _structure_difference(padded: View, view: View, top: int, left: int) -> float:
    """One minus the correlation, nearly, over the cells that both views saw; two blank views agree."""
    cells = squares = energy = float32(0)
    for y in range(ROWS):
        for x in range(COLUMNS):
            row, column = uint64(top + y), uint64(left + x)
            both = padded[SEEN, row, column] * view[SEEN, y, x]
            first, second = padded[DETAIL, row, column], view[DETAIL, y, x]
            cells += both
            squares += both * (first - second) * (first - second)
            energy += both * (first * first + second * second)
    if cells < _MIN_CELLS:
        return np.inf
    # A small overlap matches by chance more easily, so it has to match better.
    return float(squares / (energy + 0.1 * cells) * np.sqrt(ROWS * COLUMNS / cells))


@inlined
def _light_difference(padded: View, view: View, top: int, left: int) -> float:
    """The median change of colour between matching cells, which a small visitor hardly moves."""
    changes = np.empty((2, ROWS * COLUMNS), float32)
    count = 0
    for y in range(ROWS):
        for x in range(COLUMNS):
            if padded[LIT, top + y, left + x] and view[LIT, y, x]:
                changes[0, count] = padded[RED, top + y, left + x] - view[RED, y, x]
                changes[1, count] = padded[BLUE, top + y, left + x] - view[BLUE, y, x]
                count += 1
    if count == 0:
        return np.inf
    return float(np.hypot(np.median(changes[0, :count]), np.median(changes[1, :count])))
