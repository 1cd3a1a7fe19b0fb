"""What a fixed camera sees, described so that it is known again at another exposure or after a nudge.

A view is a colour layout, as in the paper, but finer and in logarithms. Two views differ in two separate
ways: in structure, which ignores the light, and in the colour of the light, which tells lamps apart.
"""

from functools import lru_cache

import numpy as np
from numpy import float32, uint64
from numpy.typing import NDArray

from firmware_bridge.frames.sample import Thumbnail
from firmware_bridge.support.compiled import inlined, kernel

VERSION = 1  # stored with each taught scene: raise it whenever the numbers in a view change their meaning
ROWS, COLUMNS = 24, 32
# The planes: log brightness, its local contrast, two masks of 0 and 1, and log-chroma.
BRIGHTNESS, DETAIL, SEEN, LIT, RED, BLUE = range(6)
SHAPE = (6, ROWS, COLUMNS)
Layout = NDArray[float32]  # of SHAPE

STRUCTURE_TOLERANCE = 0.45  # unrelated views differ by about 1
LIGHT_TOLERANCE = 0.15  # in log-chroma

_REACH = 3  # cells of shift that are searched, each way
_MIN_CELLS = ROWS * COLUMNS // 10
_MIN_LEVEL = 0.0005  # half a step of a 10-bit sensor
_FAINT = 0.06  # log contrast below which a surface counts as blank
_BLANK_ENERGY = 0.1  # for each cell; a textured pair has about 2


def describe_view(thumbnail: Thumbnail) -> Layout | None:
    """None when too little of the picture is left between black and clipped."""
    red, green, blue = thumbnail.transpose(2, 0, 1)
    sums = _blur(np.array([red + green + blue > 0, red, green, blue], float32), 0.7)
    seen = sums[0] > 0.5
    if np.count_nonzero(seen) < _MIN_CELLS:
        return None
    rgb = sums[1:] * (seen / np.maximum(sums[0], 0.5))
    level = rgb.mean(axis=0)
    typical = level.sum() / np.count_nonzero(seen)
    if typical < _MIN_LEVEL:
        return None
    logs = np.log(rgb + 0.1 * level + 1e-12)  # a channel that is nearly empty must not count for much
    brightness = np.log(level / typical + 0.05)
    masks, chroma = (seen, level > 0.3 * typical), logs[::2] - logs[1]
    return np.stack([brightness, _local_contrast(brightness, seen), *masks, *chroma], dtype=float32)


def view_differences(view: Layout, others: NDArray[float32]) -> NDArray[np.float64]:
    """(2, n), from `view` to each of a stack of views: in structure, then in light, both in tolerances."""
    if view.shape != SHAPE or others.shape[1:] != SHAPE:
        raise ValueError(f"views must have the shape {SHAPE}")
    padded = np.zeros((len(view), ROWS + 2 * _REACH, COLUMNS + 2 * _REACH), float32)
    padded[:, _REACH:-_REACH, _REACH:-_REACH] = view
    brightness, both, light = _align(padded, others)
    # Contrast is found anew over the cells that both saw: a sky that clipped in one must be left out of both.
    structure = _structure_differences(_local_contrast(brightness, both), both)
    return np.array([structure / STRUCTURE_TOLERANCE, light / LIGHT_TOLERANCE])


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


def _structure_differences(details: NDArray[float32], both: NDArray[np.bool_]) -> NDArray[np.float64]:
    """One minus the correlation, nearly, of each pair in (2, n, rows, columns); two blank views agree."""
    cells = np.maximum(both.sum(axis=(1, 2)), 1)
    squares = ((details[0] - details[1]) ** 2).sum(axis=(1, 2))
    energy = (details**2).sum(axis=(0, 2, 3)) + _BLANK_ENERGY * cells
    # A small overlap matches by chance more easily, so it has to match better.
    return np.where(cells < _MIN_CELLS, np.inf, squares / energy * np.sqrt(ROWS * COLUMNS / cells))


@kernel
def _align(
    padded: Layout, others: NDArray[float32]
) -> tuple[NDArray[float32], NDArray[np.bool_], NDArray[np.float64]]:
    """At the shift that best fits each of `others`: both brightnesses, the cells both saw, and the light."""
    brightness = np.empty((2, len(others), ROWS, COLUMNS), float32)
    both = np.empty((len(others), ROWS, COLUMNS), np.bool_)
    light = np.empty(len(others))
    for index, other in enumerate(others):
        best, top, left = np.inf, _REACH, _REACH
        for down in range(2 * _REACH + 1):
            for across in range(2 * _REACH + 1):
                misfit = _misfit(padded, other, down, across)
                if misfit < best:
                    best, top, left = misfit, down, across
        for y in range(ROWS):
            for x in range(COLUMNS):
                brightness[0, index, y, x] = padded[BRIGHTNESS, top + y, left + x]
                brightness[1, index, y, x] = other[BRIGHTNESS, y, x]
                both[index, y, x] = padded[SEEN, top + y, left + x] * other[SEEN, y, x] > 0
        light[index] = _light_difference(padded, other, top, left)
    return brightness, both, light


@inlined
def _misfit(padded: Layout, view: Layout, top: int, left: int) -> float:
    cells = squares = float32(0)
    for y in range(ROWS):
        for x in range(COLUMNS):
            row, column = uint64(top + y), uint64(left + x)
            both = padded[SEEN, row, column] * view[SEEN, y, x]
            difference = padded[DETAIL, row, column] - view[DETAIL, y, x]
            cells += both
            squares += both * difference * difference
    return float(squares / cells) if cells >= _MIN_CELLS else np.inf


@inlined
def _light_difference(padded: Layout, view: Layout, top: int, left: int) -> float:
    """The median change of colour between matching cells, which a small visitor hardly moves."""
    changes = np.empty((2, ROWS * COLUMNS), float32)
    count = 0
    for y in range(0, ROWS, 2):  # the blur has made neighbours alike
        for x in range(y // 2 % 2, COLUMNS, 2):
            if padded[LIT, top + y, left + x] and view[LIT, y, x]:
                changes[0, count] = padded[RED, top + y, left + x] - view[RED, y, x]
                changes[1, count] = padded[BLUE, top + y, left + x] - view[BLUE, y, x]
                count += 1
    if count == 0:
        return np.inf
    # Not np.median, which would load SciPy into every live loop.
    red, blue = np.sort(changes[0, :count]), np.sort(changes[1, :count])
    return float(np.hypot(red[count // 2], blue[count // 2]))
