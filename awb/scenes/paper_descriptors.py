"""Poveda and Robles's three descriptors, from one pass over every pixel.

They are an RGB histogram, an HSV histogram with OpenCV's rounding, and MPEG-7's Colour Layout Descriptor.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32, int32, uint16, uint64
from numpy.typing import NDArray

from firmware_bridge.errors import InputError
from firmware_bridge.support.compiled import inlined, kernel, read_only

Pixels = NDArray[np.uint8]  # (height, width, 3) sRGB

_GRID = 8
_ZIG_ZAG = np.array([(0, 0), (0, 1), (1, 0), (2, 0), (1, 1), (0, 2)])
_DCT = np.cos(np.outer(np.arange(3), np.arange(_GRID) + 0.5) * np.pi / _GRID) / 2
_DCT[0] /= np.sqrt(2)

# MPEG-7's quantisers: inputs above, levels below.
_LUMA_DC = np.array([[0, 64, 96, 160, 192, 256], [0, 16, 32, 96, 112, 128]])
_CHROMA_DC = np.array([[64, 96, 112, 144, 160, 192], [0, 8, 16, 48, 56, 64]])
_AC = np.array([[0, 64, 128, 256], [0, 64, 96, 128]])

# MPEG-7's Y, Cb and Cr in fixed point: the weights of R, G and B, and an offset that rounds halves down.
_POINT = 22
_LUMA = np.array([0.299, 0.587, 0.114])
_TO_YCBCR = np.array([219 * _LUMA, 224 * 0.564 * ([0, 0, 1] - _LUMA), 224 * 0.713 * ([1, 0, 0] - _LUMA)])
_OFFSETS = np.array([16.4999, 128.4999, 128.4999])
_YCBCR = np.rint(np.c_[_TO_YCBCR / 256, _OFFSETS] * 2**_POINT).astype(int32)


class PaperDescriptors(NamedTuple):
    rgb: NDArray[float32]  # 8×8×4 joint bins, flattened, as shares of the pixels
    hsv: NDArray[float32]  # 16×4×4, likewise
    layout: NDArray[float32]  # whole numbers: 6 levels of Y, 3 of Cb and 3 of Cr


def paper_descriptors(pixels: Pixels) -> PaperDescriptors:
    """Describe a decoded picture of any size.

    >>> paper_descriptors(np.full((1, 1, 3), (255, 0, 0), np.uint8)).layout.astype(int).tolist()
    [12, 16, 16, 16, 16, 16, 6, 16, 16, 63, 16, 16]
    """
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or pixels.size == 0:
        raise InputError(f"a picture must be uint8 (height, width, 3), not {pixels.dtype} {pixels.shape}")
    for axis in (0, 1):
        if pixels.shape[axis] < _GRID:  # fills every block, and leaves the histograms as they were
            pixels = pixels.repeat(_GRID, axis)
    return PaperDescriptors(*_describe(read_only(np.ascontiguousarray(pixels).reshape(len(pixels), -1))))


@kernel
def _describe(rows: NDArray[np.uint8]) -> tuple[NDArray[float32], NDArray[float32], NDArray[float32]]:
    height, width = rows.shape[0], rows.shape[1] // 3
    counts = np.zeros(256 * 64, np.uint32)
    bins = np.empty(width, uint16)
    columns = np.empty((3, width), int32)
    blocks = np.empty((3, _GRID, _GRID))
    for band in range(_GRID):
        top, bottom = _edge(band, height), _edge(band + 1, height)
        columns[:] = 0
        for y in range(top, bottom):
            _convert_row(rows[y], bins, columns[0], columns[1], columns[2])
            _count(bins, counts)
        for block in range(_GRID):
            left, right = _edge(block, width), _edge(block + 1, width)
            for channel in range(3):
                total = columns[channel, left:right].sum()
                blocks[channel, band, block] = total // ((right - left) * (bottom - top))
    rgb, hsv = _separate(counts, height * width)
    return rgb, hsv, _layout(blocks)


@inlined
def _edge(block: int, length: int) -> int:
    return (block * length + _GRID - 1) // _GRID


@kernel
def _convert_row(
    row: NDArray[np.uint8], bins: NDArray[uint16], y: NDArray[int32], cb: NDArray[int32], cr: NDArray[int32]
) -> None:
    """All the arithmetic, kept apart from the counting so that it vectorises.

    The RGB bin already tells the value bin, so one joint bin of 14 bits serves both histograms.
    """
    for x in range(len(bins)):
        r, g, b = int32(row[3 * x]), int32(row[3 * x + 1]), int32(row[3 * x + 2])
        bins[x] = (r >> 5 << 11) | (g >> 5 << 8) | (b >> 6 << 6) | _hue_and_saturation_bin(r, g, b)
        y[x] += _ycbcr(0, r, g, b)
        cb[x] += _ycbcr(1, r, g, b)
        cr[x] += _ycbcr(2, r, g, b)


@inlined
def _ycbcr(channel: int, r: int32, g: int32, b: int32) -> int32:
    weights = _YCBCR[channel]
    return int32(weights[0] * r + weights[1] * g + weights[2] * b + weights[3]) >> _POINT


@inlined
def _hue_and_saturation_bin(red: int32, green: int32, blue: int32) -> int32:
    """OpenCV multiplies by reciprocals rounded to 12 binary places. float32 holds every product exactly."""
    r, g, b = float32(red), float32(green), float32(blue)
    top = max(r, g, b)
    spread = top - min(r, g, b)
    one, half, unit = float32(1), float32(0.5), float32(1 / 4096)
    saturation = spread * np.rint(float32(255 * 4096) / max(top, one)) * unit + half
    turn = r - g + float32(4) * spread
    turn = b - r + float32(2) * spread if top == g else turn
    turn = g - b if top == r else turn
    hue = np.floor(turn * np.rint(float32(30 * 4096) / max(spread, one)) * unit + half)
    hue = hue + float32(180) if hue < 0 else hue
    return int32(hue * float32(16.0001 / 180)) << 2 | int32(saturation) >> 6


@inlined
def _count(bins: NDArray[uint16], counts: NDArray[np.uint32]) -> None:
    """Neighbours share a bin and would wait on each other's store, so take turns between distant pixels."""
    quarter = len(bins) // 4
    for x in range(quarter):
        for part in range(4):
            counts[bins[uint64(part * quarter + x)]] += 1
    for x in range(4 * quarter, len(bins)):
        counts[bins[x]] += 1


@inlined
def _separate(counts: NDArray[np.uint32], pixels: int) -> tuple[NDArray[float32], NDArray[float32]]:
    rgb, hsv = np.empty(256, float32), np.empty(256, float32)
    by_value = np.zeros((4, 64), np.uint32)
    for colour in range(256):
        value = max(colour >> 6, colour >> 3 & 3, colour & 3)
        total = 0
        for shade in range(64):
            count = counts[uint64(colour * 64 + shade)]
            total += count
            by_value[value, shade] += count
        rgb[colour] = total / pixels
    for colour in range(256):
        hsv[colour] = by_value[colour & 3, colour >> 2] / pixels
    return rgb, hsv


@inlined
def _layout(blocks: NDArray[np.float64]) -> NDArray[float32]:
    levels = np.empty(12, float32)
    for index in range(12):
        channel, term = (0, index) if index < 6 else (index // 3 - 1, index % 3)
        down, across = _DCT[_ZIG_ZAG[term, 0]], _DCT[_ZIG_ZAG[term, 1]]
        total = 0.0
        for y in range(_GRID):
            for x in range(_GRID):
                total += down[y] * across[x] * blocks[channel, y, x]
        levels[index] = _quantise(int(np.floor(total + 0.499999)), channel == 0, term == 0)
    return levels


@inlined
def _quantise(coefficient: int, is_luma: bool, is_dc: bool) -> int:
    if is_dc and is_luma:
        return _through(_LUMA_DC, coefficient // 8) // 2
    if is_dc:
        return min(_through(_CHROMA_DC, coefficient // 8), 63)
    clamped = min(max(int(coefficient / 2) if is_luma else coefficient, -256), 239)
    magnitude = _through(_AC, abs(clamped))
    return (132 + (magnitude if clamped >= 0 else -magnitude)) // 8


@inlined
def _through(curve: NDArray[np.int64], value: int) -> int:
    """Linear interpolation in whole numbers, rounding down; level beyond the ends."""
    level: int = curve[1, 0]
    for knot in range(curve.shape[1] - 1):
        run, rise = curve[0, knot + 1] - curve[0, knot], curve[1, knot + 1] - curve[1, knot]
        level += min(max(value - curve[0, knot], 0), run) * rise // run
    return level
