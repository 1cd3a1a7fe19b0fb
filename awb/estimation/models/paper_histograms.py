"""The features of Funt and Xiong's method: which chromaticities, and intensities, a picture holds."""

from __future__ import annotations

import math
from typing import Annotated, Literal

import msgspec
import numpy as np
from numpy.typing import NDArray

from firmware_bridge.frames.sample import Thumbnail
from firmware_bridge.support.compiled import inlined, kernel

CHROMATICITY_STEPS = 50
INTENSITY_STEPS = 25
NO_REGION = CHROMATICITY_STEPS**2 - 1  # r = g = 1, which no colour has: set when no region counts

Bins = NDArray[np.int32]


class RegionGrowing(msgspec.Struct, frozen=True):
    """When a cell joins its neighbour's region, and which regions count. The defaults are the paper's."""

    chromaticity: Annotated[float, msgspec.Meta(ge=0)] = 0.005  # greatest gap to the region's r, and to its g
    intensity: Annotated[float, msgspec.Meta(ge=0)] = 0.1  # greatest gap, as a share of the region's
    min_cells: Annotated[int, msgspec.Meta(ge=1, le=4096)] = 5


NO_GROWING = RegionGrowing(0.0, 0.0, 1)


class HistogramSettings(msgspec.Struct, frozen=True):
    dimensions: Literal[2, 3]
    growing: RegionGrowing = NO_GROWING
    # A finer picture sets more bins, so thumbnails are averaged down to about the size of the training ones.
    cells: Annotated[int, msgspec.Meta(ge=1, le=4096)] = 4096

    @property
    def levels(self) -> int:
        return INTENSITY_STEPS if self.dimensions == 3 else 1

    @property
    def bin_count(self) -> int:
        return self.levels * CHROMATICITY_STEPS**2


def set_bins(thumbnail: Thumbnail, settings: HistogramSettings) -> Bins:
    """The binarised histogram, as the numbers of its set bins: (level × 50 + r step) × 50 + g step.

    >>> set_bins(np.full((4, 4, 3), [0.31, 0.45, 0.24], np.float32), HistogramSettings(2)).tolist()
    [772]
    """
    factor = round(math.sqrt(thumbnail.size / 3 / settings.cells))
    if factor > 1:
        thumbnail = _shrink(thumbnail, factor)
    growing = settings.growing
    colours = _grow(thumbnail, float(growing.chromaticity), float(growing.intensity), growing.min_cells)
    bins = _bins(colours, settings.levels)
    return bins if len(bins) else np.array([NO_REGION], np.int32)


@kernel
def _shrink(image: Thumbnail, factor: int) -> Thumbnail:
    """The mean of the unmasked cells in each block of `factor` by `factor`."""
    rows, columns, _ = image.shape
    sums = np.zeros((-(-rows // factor), -(-columns // factor), 3), np.float32)
    counts = np.zeros((sums.shape[0], sums.shape[1], 1), np.float32)
    for y in range(rows):
        for x in range(columns):
            counts[y // factor, x // factor, 0] += image[y, x, 0] + image[y, x, 1] + image[y, x, 2] > 0
            for channel in range(3):
                sums[y // factor, x // factor, channel] += image[y, x, channel]
    sums /= np.maximum(counts, np.float32(1))
    return sums


@kernel
def _grow(image: Thumbnail, chromaticity: float, intensity: float, min_cells: int) -> NDArray[np.float32]:
    """The mean RGB of each region. Seeds come in reading order, and grow breadth first to four neighbours."""
    rows, columns, _ = image.shape
    cells = image.reshape(-1, 3)
    colours = np.empty_like(cells)
    free = cells[:, 0] + cells[:, 1] + cells[:, 2] > 0
    members = np.empty(len(cells), np.int64)
    grows = chromaticity > 0 or intensity > 0 or min_cells > 1  # else only equal cells would merge
    count = 0
    for seed in range(len(cells)):
        if not free[seed]:
            continue
        free[seed], members[0], size, visited = False, seed, 1, 0
        r, g, b = np.float64(cells[seed, 0]), np.float64(cells[seed, 1]), np.float64(cells[seed, 2])
        while grows and visited < size:
            y, x = divmod(members[visited], columns)
            visited += 1
            for j, i in ((y - 1, x), (y, x - 1), (y, x + 1), (y + 1, x)):
                cell = j * columns + i
                if not (0 <= j < rows and 0 <= i < columns and free[cell]):
                    continue
                red, green, blue = cells[cell, 0], cells[cell, 1], cells[cell, 2]
                if _belongs(red, green, blue, r / size, g / size, b / size, chromaticity, intensity):
                    free[cell], members[size] = False, cell
                    r, g, b, size = r + red, g + green, b + blue, size + 1
        if size >= min_cells:
            colours[count, 0], colours[count, 1], colours[count, 2] = r / size, g / size, b / size
            count += 1
    return colours[:count]


@inlined
def _belongs(
    red: float, green: float, blue: float, r: float, g: float, b: float, chromaticity: float, intensity: float
) -> bool:
    own, mean = float(red) + float(green) + float(blue), r + g + b
    gap = max(abs(red * mean - r * own), abs(green * mean - g * own))
    return gap <= chromaticity * own * mean and abs(own - mean) <= intensity * mean


@kernel
def _bins(colours: NDArray[np.float32], levels: int) -> Bins:
    """Intensity is R + G + B over the brightest region's, so that exposure does not matter."""
    steps = CHROMATICITY_STEPS
    brightest = 0.0
    for i in range(len(colours)):
        brightest = max(brightest, np.float64(colours[i, 0]) + colours[i, 1] + colours[i, 2])
    seen = np.zeros(levels * steps * steps, np.bool_)
    bins = np.empty(len(colours), np.int32)
    count = 0
    for i in range(len(colours)):
        total = np.float64(colours[i, 0]) + colours[i, 1] + colours[i, 2]
        if total > 0:
            number = _step(total / brightest, levels) * steps + _step(colours[i, 0] / total, steps)
            number = number * steps + _step(colours[i, 1] / total, steps)
            bins[count] = number
            count += not seen[number]
            seen[number] = True
    return bins[:count].copy()


@inlined
def _step(share: float, steps: int) -> int:
    # Whole-number pixels often lie on a border. The nudge puts them above it on every processor.
    return min(int(share * steps + 1e-5), steps - 1)
