"""A thumbnail reduced to what tells one view from another, whatever the exposure."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.colour import Illuminant
from firmware_bridge.frames.sample import Thumbnail
from firmware_bridge.support.compiled import kernel

# (4, blocks), with the planes below. SLOPE is the change of brightness along the row, which mains flicker
# (bands across the picture) leaves alone. SHOT is about 1 / the level, and the variance of the
# block's colour is proportional to it; it is 0 for a black block, and -1 for one that is clipped or masked.
Blocks = NDArray[np.float32]
Colours = NDArray[np.complex64]
U, V, SLOPE, SHOT = range(4)

DEGREE = 0.04  # about the distance between two lights that are one degree apart
NOTICEABLE = 0.3 * DEGREE  # about the least change of colour that shows on a grey wall
EDGE = 0.02  # the least slope that counts as texture

_BLACK = 0.0025  # of white: below it, an error in the black level decides a channel
_READ_NOISE = 0.005  # of white: the level at which it equals shot noise
SAME_COLOUR = 3 * DEGREE  # the spread of one paint's colour, through its shading and gloss
_LEAST_SIDE = 36  # cells: a smaller thumbnail has too few to be halved


class BlockImage(NamedTuple):
    blocks: Blocks
    columns: int
    usable: float  # the share of blocks that are
    level: float  # the mean of the unmasked cells' brightest channel
    grain: float  # how much colour varies inside blocks: high where noise drowns the picture

    @classmethod
    def of(cls, cells: Thumbnail) -> BlockImage:
        return cls(*_survey(cells))

    @property
    def colours(self) -> Colours:
        """Of the usable blocks."""
        return colours(self.blocks[:, self.blocks[SHOT] > 0])


def colours(blocks: Blocks) -> Colours:
    return np.asarray(blocks[U] + 1j * blocks[V])


def colour_of(light: Illuminant) -> complex:
    return complex(*light.log_chroma)


def light_of(colour: complex) -> Illuminant:
    return Illuminant.from_log_chroma(colour.real, colour.imag)


def median(values: Colours) -> complex:
    middle = len(values) // 2
    return complex(*np.partition((values.real, values.imag), middle)[:, middle].tolist())


def dominant(values: Colours, within: float = SAME_COLOUR) -> tuple[complex, float]:
    """The median colour, and the share of `values` that are much the same."""
    if len(values) == 0:
        return 0j, 0.0
    centre = median(values)
    return centre, int(np.count_nonzero(abs(values - centre) < within)) / len(values)


@kernel
def _survey(cells: Thumbnail) -> tuple[Blocks, int, float, float, float]:
    """Blocks are 2×2 cells, or single cells in a small thumbnail."""
    step = 1 if min(cells.shape[0], cells.shape[1]) >= _LEAST_SIDE else 0
    rows, columns = cells.shape[0] >> step, cells.shape[1] >> step
    blocks = np.zeros((4, rows * columns), np.float32)
    usable = lit = 0
    level = grain = np.float32(0)
    for y in range(rows):
        upper, lower = cells[y << step].reshape(-1), cells[(y << step) + step].reshape(-1)
        before = np.float32(0)
        for x in range(columns):
            i, j = np.uint64(3 * (x << step)), np.uint64(3 * ((x << step) + step))
            one, two = np.uint64(1), np.uint64(2)
            greens = upper[i + one], upper[j + one], lower[i + one], lower[j + one]
            r = upper[i] + upper[j] + lower[i] + lower[j]
            g = greens[0] + greens[1] + greens[2] + greens[3]
            b = upper[i + two] + upper[j + two] + lower[i + two] + lower[j + two]
            brightness, weakest = r + g + b, min(r, g, b) * np.float32(0.25)
            lit += brightness > 0
            level += max(r, g, b)
            if brightness > 0:
                # A chequer of the four cells cancels edges and gradients, and keeps noise.
                red_chequer = upper[i] - upper[j] - lower[i] + lower[j]
                green_chequer = greens[0] - greens[1] - greens[2] + greens[3]
                grain += abs(red_chequer * g - green_chequer * r) / brightness
            at = y * columns + x
            if weakest < _BLACK or min(greens) == 0:
                before, blocks[SHOT, at] = np.float32(0), -1 if min(greens) == 0 else 0
                continue
            shot = (2 / r + 4 / g + 2 / b) * (1 + _READ_NOISE / weakest)
            blocks[U, at], blocks[V, at], blocks[SHOT, at] = np.log(r / g), np.log(b / g), shot
            if before > 0:
                blocks[SLOPE, at] = (brightness - before) / (brightness + before)
            else:
                blocks[SLOPE, at] = np.nan
            before = brightness
            usable += 1
    mean_level, mean_grain = float(level) / (4 * max(lit, 1)), float(grain) / max(float(level), 1e-9)
    return blocks, columns, usable / (rows * columns), mean_level, mean_grain
