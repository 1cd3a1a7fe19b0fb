"""Kernels of the descriptors that the paper lacks. Planes are C-contiguous, and at least 3×3."""

import numpy as np
from numpy import float32, uint8
from numpy.typing import NDArray

from awb.scenes.paper_descriptors import Pixels
from firmware_bridge.support.compiled import kernel

Plane = NDArray[uint8]
COLOURS = 80


def _uniform_patterns() -> NDArray[uint8]:
    """A bin for each of the 58 rings of eight bits with at most two changes, and one for all the rest."""
    uniform = np.array([(code ^ (code >> 1 | (code & 1) << 7)).bit_count() <= 2 for code in range(256)])
    return np.where(uniform, uniform.cumsum(), 0).astype(uint8)


_UNIFORM = _uniform_patterns()
_SLOPES = np.tan(np.radians([11.25, 33.75, 56.25, 78.75]), dtype=float32)  # between the eight directions


def binary_patterns(plane: Plane, margin: int) -> NDArray[np.float64]:
    """Ojala's uniform local binary patterns: which of 8 neighbours exceed a pixel by over `margin`."""
    return np.bincount(_UNIFORM, _pattern_counts(plane, margin)).astype(np.float64)


@kernel
def _pattern_counts(plane: Plane, margin: int) -> NDArray[np.int64]:
    counts = np.zeros(256, np.int64)
    codes = np.empty(plane.shape[1] - 2, uint8)
    for y in range(len(plane) - 2):
        above, row, below = plane[y], plane[y + 1], plane[y + 2]
        for x in range(len(codes)):
            bar = uint8(min(row[x + 1] + margin, 255))
            top = (above[x] > bar) + 2 * (above[x + 1] > bar) + 4 * (above[x + 2] > bar)
            bottom = 16 * (below[x + 2] > bar) + 32 * (below[x + 1] > bar) + 64 * (below[x] > bar)
            codes[x] = top + 8 * (row[x + 2] > bar) + bottom + 128 * (row[x] > bar)
        for code in codes:
            counts[code] += 1
    return counts


@kernel
def edge_histograms(plane: Plane) -> NDArray[np.float64]:
    """(3, 3, 4, 8): in each ninth of the picture, pixels by their gradient's strength and direction."""
    height, width = plane.shape[0] - 2, plane.shape[1] - 2
    counts = np.zeros((3, 3, 32))
    codes = np.empty(width, uint8)
    for y in range(height):
        above, row, below = plane[y], plane[y + 1], plane[y + 2]
        for x in range(width):
            dx, dy = float32(row[x + 2]) - float32(row[x]), float32(below[x + 1]) - float32(above[x + 1])
            energy, across, down = dx * dx + dy * dy, abs(dx), abs(dy)
            steps = 0
            for slope in _SLOPES:
                steps += down > slope * across
            direction = (8 - steps) & 7 if dx * dy < 0 else steps
            codes[x] = 8 * ((energy > 6**2) + (energy > 18**2) + (energy > 54**2)) + direction
        for third in range(3):
            cell = counts[3 * y // height, third]
            for code in codes[third * width // 3 : (third + 1) * width // 3]:
                cell[code] += 1
    return counts.reshape(3, 3, 4, 8)


@kernel
def colour_bins(hsv: Pixels) -> Plane:
    """Pillow's HSV as one of COLOURS: 8 greys, and 12 hues by 2 saturations by 3 values."""
    bins = np.empty(hsv.shape[:2], uint8)
    flat, out = hsv.reshape(-1), bins.reshape(-1)
    for i in range(len(out)):
        hue, saturation, value = flat[3 * i], flat[3 * i + 1], flat[3 * i + 2]
        shade = 3 * (saturation >= 128) + (value >= 110) + (value >= 185)
        colour = 8 + 6 * ((hue * 12 + 128) // 256 % 12) + shade
        out[i] = value >> 5 if saturation < 32 or value < 32 else colour
    return bins
