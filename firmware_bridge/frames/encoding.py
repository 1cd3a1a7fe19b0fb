"""Pixels into raw buffers, in every packing: the reverse of `decoding`, for cameras without hardware."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.colour import Floats
from firmware_bridge.frames.formats import COMP1_FLOOR, RUN_PIXELS, Packing, parse_format
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.support.compiled import inlined, kernel

# For each of COMP1's modes: the step between codes, the code above which the step doubles, the last code.
_STEPS, _KNEES, _LAST_CODES = (16, 64, 128, 256), (320, 1024, 1024, 94), (511, 511, 511, 175)


def encode_rgb(image: Floats, format: str, black_level: float = 4096, stride_multiple: int = 1) -> RawFrame:
    """A (height, width, 3) linear image as an ideal sensor would deliver it: no noise and no shading."""
    layout, (height, width, _) = parse_format(format), image.shape
    mosaic = np.empty((height, width))
    for site, colour in enumerate(layout.order):
        pixels = np.s_[site // 2 :: 2, site % 2 :: 2]
        mosaic[pixels] = image[..., "RGB".index(colour)][pixels]
    black, white = black_level / 2 ** (16 - layout.bits), 2**layout.bits - 1
    levels = np.rint(black + mosaic * (white - black)).clip(0, white).astype(np.uint16)
    return RawFrame(pack(levels, format, stride_multiple), format, (width, height), (black_level,) * 4)


def pack(pixels: NDArray[np.uint16], format: str, stride_multiple: int = 1) -> NDArray[np.uint8]:
    """(height, width) values at the format's own depth, as (height, stride) bytes. Only COMP1 loses any."""
    layout, (height, width) = parse_format(format), pixels.shape
    if spare := -width % RUN_PIXELS:
        pixels = np.pad(pixels, ((0, 0), (0, spare)), "reflect")
    if layout.packing == Packing.COMP1:
        rows = _compress(np.ascontiguousarray(pixels)).view(np.uint8)
    elif layout.packing in (Packing.CSI2_10, Packing.CSI2_12, Packing.CSI2_14):
        rows = _pack_csi2(np.ascontiguousarray(pixels), layout.bits - 8)
    else:
        rows = np.ascontiguousarray(pixels, np.uint8 if layout.bits == 8 else "<u2").view(np.uint8)
    row_bytes = layout.row_bytes(width)
    buffer = np.zeros((height, row_bytes + -row_bytes % stride_multiple), np.uint8)
    buffer[:, :row_bytes] = rows[:, :row_bytes]
    return buffer


@kernel
def _pack_csi2(pixels: NDArray[np.uint16], low_bits: int) -> NDArray[np.uint8]:
    """The high bytes of four pixels (or two), then the low bits of them all."""
    group = 2 if low_bits == 4 else 4
    groups, length = pixels.shape[1] // group, group + group * low_bits // 8
    rows = np.empty((pixels.shape[0], groups * length), np.uint8)
    for y in range(len(rows)):
        for i in range(groups):
            low = 0
            for k in range(group):
                value = pixels[y, i * group + k]
                rows[y, i * length + k] = value >> low_bits
                low |= (value & ((1 << low_bits) - 1)) << (k * low_bits)
            rows[y, i * length + group] = low
            if low_bits == 6:
                rows[y, i * length + 5], rows[y, i * length + 6] = low >> 8, low >> 16
    return rows


@kernel
def _compress(pixels: NDArray[np.uint16]) -> NDArray[np.uint32]:
    """Each run becomes two words: its even pixels, then its odd ones."""
    words = np.empty((pixels.shape[0], pixels.shape[1] // 4), np.uint32)
    for y in range(len(words)):
        for i in range(words.shape[1]):
            x = i // 2 * RUN_PIXELS + i % 2
            four = pixels[y, x], pixels[y, x + 2], pixels[y, x + 4], pixels[y, x + 6]
            word = _difference_word(four, 0)
            if word < 0:
                word = _difference_word(four, 1)
            if word < 0:
                word = _difference_word(four, 2)
            words[y, i] = (
                word if word >= 0 else 3 | _pair(four[0], four[1]) << 2 | _pair(four[2], four[3]) << 17
            )
    return words


@inlined
def _difference_word(four: Any, mode: int) -> Any:
    """The word of a mode that stores differences, or -1 if the four pixels don't fit in it."""
    q0, q1, q2, q3 = _code(four[0], mode), _code(four[1], mode), _code(four[2], mode), _code(four[3], mode)
    bright = mode == 2 and min(q1, q2) >= 384
    a, b = (q1, q2 - 384) if bright else (min(q1, q2), q2 - q1 + 64)
    cap = 384 if mode == 2 else 1024
    c, d = q0 - min(max(q1 - 64, 0), cap), q3 - min(max(q2 - 64, 0), cap)
    if a > _LAST_CODES[mode] or min(b, c, d) < 0 or max(b, c, d) > 127:
        return -1
    return mode | a << 2 | b << 11 | c << 18 | d << 25


@inlined
def _pair(first: Any, second: Any) -> Any:
    low, high = min(_code(first, 3), _LAST_CODES[3]), min(_code(second, 3), _LAST_CODES[3])
    return low % 16 + 16 * (high + 176 * (low // 16))


@inlined
def _code(pixel: Any, mode: int) -> Any:
    """The nearest code. Ties go to the even one, or 10-bit pixels would all round upwards."""
    steps = max(float(pixel) - COMP1_FLOOR, 0.0) / _STEPS[mode]
    return np.int64(np.rint(min(steps, (steps + _KNEES[mode]) / 2)))
