"""Pixel values out of raw buffers, in every packing: all of them, or the means of a grid of samples.

Runs of eight pixels are first gathered into a small scratch array, and then decoded in one plain loop
without branches, which the compiler turns into vector code on any processor.
"""

from __future__ import annotations

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy import int16 as i16
from numpy import int32 as i32
from numpy import uint16 as u16
from numpy import uint32 as u32
from numpy import uint64 as u64
from numpy.typing import NDArray

from firmware_bridge.frames.formats import COMP1_FLOOR, RUN_BYTES, RUN_PIXELS, Packing, RawFormat
from firmware_bridge.frames.sample import COLUMNS
from firmware_bridge.support.compiled import inlined, kernel, read_only

RUNS_PER_CELL = 8  # four in each row of the quads: 16 quads
_BATCH = COLUMNS * RUNS_PER_CELL

Bytes = NDArray[np.uint8]
Offsets = NDArray[np.uint64]
Pixels = NDArray[np.uint16]
Words = NDArray[np.uint32]


def unpack(buffer: Bytes, layout: RawFormat, width: int) -> Pixels:
    """Every pixel of every row, at the format's own depth. Black is still included."""
    if layout.packing == Packing.WORDS:
        return buffer[:, : 2 * width].view("<u2")
    runs = -(-width // RUN_PIXELS)
    if (missing := runs * RUN_BYTES[layout.packing] - buffer.shape[1]) > 0:
        buffer = np.pad(buffer, ((0, 0), (0, missing)))
    pixels = np.empty((len(buffer), runs * RUN_PIXELS), np.uint16)
    _unpack(read_only(buffer), int(layout.packing), pixels)
    return pixels[:, :width]


@kernel
def _unpack(buffer: Bytes, packing: int, out: Pixels) -> None:
    words, pixels = np.zeros(4 * _BATCH, u32), np.empty(RUN_PIXELS * _BATCH, np.uint16)
    runs, flat, length = out.shape[1] // RUN_PIXELS, buffer.reshape(-1), RUN_BYTES[packing]
    for y in range(out.shape[0]):
        for first in range(0, runs, _BATCH):
            count = min(_BATCH, runs - first)
            for i in range(count):
                _gather(flat, u64(y * buffer.shape[1] + (first + i) * length), u64(length - 8), words, u64(i))
            _decode(words, packing, pixels)
            for i in range(count):
                for k in range(RUN_PIXELS):
                    out[y, (first + i) * RUN_PIXELS + k] = pixels[k * _BATCH + i]


@kernel
def sample_cells(
    buffer: Bytes, packing: int, rows: Offsets, runs: Offsets, mix: NDArray[np.float32], clip_level: int
) -> tuple[NDArray[np.float32], int]:
    """Average 16 quads for each cell of a grid. Returns its RGB cells and how many were clipped (and are 0).

    `rows` (cell rows, down) holds the upper pixel row of the quads; `runs` (across, cell columns) holds byte
    offsets within a row; down × across is 4. All must lie inside the buffer. `mix` (3, 5) gives R, G and B
    from the sums at the four sites of a quad and a constant.
    """
    words, pixels = np.zeros(4 * _BATCH, u32), np.empty(RUN_PIXELS * _BATCH, np.uint16)
    sums = np.empty(5 * COLUMNS, np.float32)
    cells = np.empty((rows.shape[0], runs.shape[1], 3), np.float32)
    clipped, flat, tail = 0, buffer.reshape(-1), u64(RUN_BYTES[packing] - 8)
    for y in range(rows.shape[0]):
        slot = 0
        for lower in range(2):
            for down in range(rows.shape[1]):
                row = (rows[y, down] + u64(lower)) * u64(buffer.shape[1])
                ahead = (rows[min(y + 1, len(rows) - 1), down] + u64(lower)) * u64(buffer.shape[1])
                for across in range(runs.shape[0]):
                    for x in range(runs.shape[1]):
                        _prefetch(flat, ahead + runs[across, x])
                        _gather(flat, row + runs[across, x], tail, words, u64(slot * COLUMNS + x))
                    slot += 1
        _decode(words, packing, pixels)
        _sum_sites(pixels, sums)
        clipped += _mix_sites(sums, mix, np.float32(clip_level), cells[y])
    return cells, clipped


@inlined
def _sum_sites(pixels: Pixels, sums: NDArray[np.float32]) -> None:
    """For each cell, the sums at the four sites and then the brightest pixel."""
    for x in range(COLUMNS):
        peak = u16(0)
        for site in range(4):
            total = i32(0)
            for n in range(16):
                pixel, slot = site % 2 + 2 * (n % 4), site // 2 * 4 + n // 4
                value = pixels[pixel * _BATCH + slot * COLUMNS + x]
                total, peak = i32(total + value), max(peak, value)
            sums[site * COLUMNS + x] = total
        sums[4 * COLUMNS + x] = peak


@inlined
def _mix_sites(sums: Any, mix: Any, clip_level: np.float32, out: NDArray[np.float32]) -> int:
    clipped = 0
    for channel in range(3):
        a, b, c, d, constant = mix[channel]
        for x in range(out.shape[0]):
            value = (
                a * sums[x]
                + b * sums[COLUMNS + x]
                + c * sums[2 * COLUMNS + x]
                + d * sums[3 * COLUMNS + x]
                + constant
            )
            good = sums[4 * COLUMNS + x] < clip_level
            out[x, channel] = max(value, np.float32(0)) if good else np.float32(0)
            clipped += not good
    return clipped // 3


@inlined
def _gather(flat: Bytes, at: Any, tail: Any, words: Words, to: Any) -> None:
    """Copy a run's first eight bytes and, if it has a `tail` beyond those, its last eight."""
    first, second = _word(flat, at), _word(flat, at + u64(4))
    words[to], words[to + u64(_BATCH)] = first, second
    if tail > 0:
        third, fourth = _word(flat, at + tail), _word(flat, at + tail + u64(4))
        words[to + u64(2 * _BATCH)], words[to + u64(3 * _BATCH)] = third, fourth


@inlined
def _word(row: Bytes, at: Any) -> Any:
    """A little-endian word. Unsigned indices let the compiler make it one load."""
    return u32(row[at] | row[at + u64(1)] << 8 | row[at + u64(2)] << 16 | row[at + u64(3)] << 24)


@inlined
def _decode(words: Words, packing: int, pixels: Pixels) -> None:
    """Pixel k of run i goes to pixels[k × _BATCH + i]."""
    if packing == Packing.COMP1:
        # The first word of a run holds its even pixels and the second its odd ones.
        for i in range(2 * _BATCH):
            _store(pixels, i, 2, _comp1(words[i]))
    elif packing == Packing.CSI2_10:
        for i in range(_BATCH):
            _store(pixels, i, 1, _csi2_10(words[i], words[_BATCH + i]))
            high, low = words[2 * _BATCH + i], words[3 * _BATCH + i]
            _store(pixels, 4 * _BATCH + i, 1, _csi2_10(u32(high >> 24 | low << 8), u32(low >> 24)))
    elif packing == Packing.CSI2_12:
        for i in range(_BATCH):
            a, b, c = words[i], words[_BATCH + i], words[3 * _BATCH + i]
            _store(pixels, i, 1, _csi2_12(a) + _csi2_12(u32(a >> 24 | b << 8)))
            _store(pixels, 4 * _BATCH + i, 1, _csi2_12(u32(b >> 16 | c << 16)) + _csi2_12(u32(c >> 8)))
    elif packing == Packing.CSI2_14:
        for i in range(_BATCH):
            _store(pixels, i, 1, _csi2_14(words[i], words[_BATCH + i]))
            high, low = words[2 * _BATCH + i], words[3 * _BATCH + i]
            _store(pixels, 4 * _BATCH + i, 1, _csi2_14(u32(high >> 8 | low << 24), u32(low >> 8)))
    elif packing == Packing.WORDS:
        for half in range(2):
            for i in range(2 * half * _BATCH, (2 * half + 1) * _BATCH):
                a, b = words[i], words[_BATCH + i]
                _store(pixels, 2 * half * _BATCH + i, 1, (a & 65535, a >> 16, b & 65535, b >> 16))
    else:
        for half in range(2):
            for i in range(half * _BATCH, (half + 1) * _BATCH):
                a = words[i]
                _store(pixels, 3 * half * _BATCH + i, 1, (a & 255, a >> 8 & 255, a >> 16 & 255, a >> 24))


@inlined
def _store(pixels: Pixels, at: int, step: int, four: Any) -> None:
    pixels[u64(at)], pixels[u64(at + step * _BATCH)] = four[0], four[1]
    pixels[u64(at + 2 * step * _BATCH)], pixels[u64(at + 3 * step * _BATCH)] = four[2], four[3]


@inlined
def _csi2_10(high: Any, low: Any) -> Any:
    """Four pixels from their four high bytes and the byte of their low bits."""
    return (
        (high & 255) << 2 | low & 3,
        (high >> 8 & 255) << 2 | low >> 2 & 3,
        (high >> 16 & 255) << 2 | low >> 4 & 3,
        (high >> 24) << 2 | low >> 6 & 3,
    )


@inlined
def _csi2_12(three_bytes: Any) -> Any:
    return (
        (three_bytes & 255) << 4 | three_bytes >> 16 & 15,
        (three_bytes >> 8 & 255) << 4 | three_bytes >> 20 & 15,
    )


@inlined
def _csi2_14(high: Any, low: Any) -> Any:
    """Four pixels from their four high bytes and the three bytes of their low bits."""
    return (
        (high & 255) << 6 | low & 63,
        (high >> 8 & 255) << 6 | low >> 6 & 63,
        (high >> 16 & 255) << 6 | low >> 12 & 63,
        (high >> 24) << 6 | low >> 18 & 63,
    )


@inlined
def _comp1(word: Any) -> Any:
    """Four pixels of one colour. The casts keep the arithmetic in 16 bits, which vectorises best."""
    low, high = u16(word), u16(word >> 16)
    mode, a, c, d = i16(low & 3), i16(low >> 2 & 511), i16(high >> 2 & 127), i16(high >> 9)
    b = i16(low >> 11 | (high & 3) << 5)
    bright = (mode == 2) & (a >= 384)
    q1 = a if bright else i16(a + max(i16(64 - b), i16(0)))
    q2 = i16(b + 384) if bright else i16(a + max(i16(b - 64), i16(0)))
    cap = i16(384) if mode == 2 else i16(1024)
    q0 = i16(min(max(i16(q1 - 64), i16(0)), cap) + c)
    q3 = i16(min(max(i16(q2 - 64), i16(0)), cap) + d)
    (p0, p1), (p2, p3) = _comp1_pair(u16(low >> 2 | (high & 1) << 14)), _comp1_pair(u16(high >> 1))
    wide = mode == 3
    return (
        _comp1_level(p0 if wide else q0, mode),
        _comp1_level(p1 if wide else q1, mode),
        _comp1_level(p2 if wide else q2, mode),
        _comp1_level(p3 if wide else q3, mode),
    )


@inlined
def _comp1_pair(bits: Any) -> Any:
    elevenths = i16(u16((bits >> 8) * 373) >> 12)  # exactly (bits >> 8) // 11 for 15 bits
    return i16((bits & 15) + 16 * elevenths), i16((bits >> 4) - 176 * elevenths)


@inlined
def _comp1_level(code: Any, mode: Any) -> Any:
    """Modes 0 to 3 step by 16, 64, 128 and 256; the first and the last double their step above a knee."""
    knee = i16(320) if mode == 0 else i16(94) if mode == 3 else i16(1024)
    step = u16(16) if mode == 0 else u16(64) if mode == 1 else u16(128) if mode == 2 else u16(256)
    most = i16(255) if mode == 3 else i16(511) if mode == 2 else i16(1023)  # steps that fit in 16 bits
    steps = min(i16(code + max(i16(code - knee), i16(0))), most)
    return u16(min(u16(steps * step), u16(65535 - COMP1_FLOOR)) + COMP1_FLOOR)


@intrinsic  # type: ignore[untyped-decorator]
def _prefetch(_: Any, flat: Any, at: Any) -> Any:
    """Start to load flat[at]. A camera's buffer is in no cache, and no processor foresees the next row."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        address = builder.gep(context.make_array(flat)(context, builder, arguments[0]).data, [arguments[1]])
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        read, keep, data = flag(0), flag(3), flag(1)
        builder.call(
            builder.module.declare_intrinsic("llvm.prefetch", [address.type], kind),
            [address, read, keep, data],
        )

    return numba.void(flat, numba.uint64), generate
