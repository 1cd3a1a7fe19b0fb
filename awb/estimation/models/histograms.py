"""The default model's features: weighted log-chroma histograms, centred on a guess at the light."""

from __future__ import annotations

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy import float32 as f32

from awb.estimation.models import cells as term
from awb.estimation.models.cells import Cells, Singles
from firmware_bridge.support.compiled import inlined, kernel

FEATURE_VERSION = 2
LANES = 8  # weights that share a colour, and are added to a bin as one vector
GROUPS = 3  # two vote for the cell's own colour, and one for its edge's

_BATCH = 240  # cells whose weights are worked out together, and stay in the nearest cache
_ZERO, _ONE, _TWO = f32(0), f32(1), f32(2)
_SCALE = f32(25)  # tenths of a histogram's side for each unit of log-chroma, at its centre
_HALF, _SOFTNESS = f32(4.5), f32(1 / 7)


def feature_count(bins: int) -> int:
    return GROUPS * (bins * bins + 1) * LANES


def fill_histograms(cells: Cells, centre: tuple[float, float], bins: int, zoom: float, out: Singles) -> None:
    """Write `feature_count` numbers to the start of `out`: `GROUPS` of `LANES` histograms each."""
    _fill(cells.terms, cells.unmasked, *centre, bins, zoom, out)


@kernel
def _fill(terms: Singles, unmasked: float, u: float, v: float, bins: int, zoom: float, out: Singles) -> None:
    size, votes = (bins * bins + 1) * LANES, np.empty(GROUPS * _BATCH * LANES, f32)
    corners, shares = np.empty((2, _BATCH), np.int32), np.empty((2, 4, _BATCH), f32)
    counts = np.zeros(GROUPS * size, f32)  # unlike `out`, aligned for vectors
    for start in range(0, terms.shape[1], _BATCH):
        n = min(_BATCH, terms.shape[1] - start)
        _weigh(terms, start, n, votes)
        for colour, row in enumerate((term.U, term.EDGE_U)):
            reds, blues = terms[row, start : start + n], terms[row + 1, start:]
            _locate(reds, blues, f32(u), f32(v), bins, f32(zoom), corners[colour], shares[colour])
        for i in range(n):  # the groups take turns, since neighbours mostly wait for the same bins
            corner, own = corners[0, i], (shares[0, 0, i], shares[0, 1, i], shares[0, 2, i], shares[0, 3, i])
            _vote(counts, corner, bins, votes, i, own)
            _vote(counts, size + corner, bins, votes, _BATCH + i, own)
            edge = shares[1, 0, i], shares[1, 1, i], shares[1, 2, i], shares[1, 3, i]
            _vote(counts, 2 * size + corners[1, i], bins, votes, 2 * _BATCH + i, edge)
    for end in range(size, GROUPS * size + 1, size):
        _normalise(counts[end - size : end - LANES], counts[end - LANES : end], unmasked)
    for i in range(len(counts)):
        out[i] = counts[i]


@inlined
def _weigh(terms: Singles, start: int, n: int, votes: Singles) -> None:
    """For each group, the LANES weights of `n` cells."""
    first, second, third = votes, votes[_BATCH * LANES :], votes[2 * _BATCH * LANES :]
    levels, of_peak, edges = (
        terms[term.LEVEL, start:],
        terms[term.OF_PEAK, start:],
        terms[term.EDGE_OF_PEAK, start:],
    )
    lit_levels, lit_of_peak = terms[term.LIT_LEVEL, start:], terms[term.LIT_OF_PEAK, start:]
    contrast, agreement = terms[term.CONTRAST, start:], terms[term.AGREEMENT, start:]
    warming, relief = terms[term.WARMING, start:], terms[term.RELIEF, start:]
    neighbours, outward = terms[term.NEIGHBOURS, start:], terms[term.OUTWARD, start:]
    for i in range(n):
        q, level, r, k, p = of_peak[i], levels[i], contrast[i], agreement[i], relief[i]
        first[8 * i] = np.sqrt(q)
        first[8 * i + 1] = q * q * q
        first[8 * i + 2] = min(f32(8) * level, _ONE) / (_ONE + f32(4) * level * level)
        first[8 * i + 3] = np.sqrt(q) * k * min(r, _ONE)
        first[8 * i + 4] = q * _clamp(p) ** 2
        first[8 * i + 5] = r * r
        first[8 * i + 6] = np.sqrt(q) / (_ONE + f32(50) * r * r)
        first[8 * i + 7] = np.sqrt(q) * _clamp(-p)
    for i in range(n):
        q, level, r, k, w, o = (
            lit_of_peak[i],
            lit_levels[i],
            contrast[i],
            agreement[i],
            warming[i],
            outward[i],
        )
        second[8 * i + 3] = q * (f32(4) - neighbours[i])
        second[8 * i] = np.sqrt(q) * o**3
        second[8 * i + 1] = np.sqrt(q) * (_ONE - o) ** 2
        second[8 * i + 2] = q**8
        second[8 * i + 4] = f32(100) * level * level / (_ONE + f32(15) * level * level) ** 4
        second[8 * i + 5] = np.sqrt(q) * r * max(w, _ZERO) ** 2
        second[8 * i + 6] = np.sqrt(q) * r * (_ONE - k) ** 4
        second[8 * i + 7] = np.sqrt(q) * r * min(w, _ZERO) ** 2
    for i in range(n):
        e, level, r, k, p = edges[i], levels[i], contrast[i], agreement[i], relief[i]
        third[8 * i] = np.sqrt(e)
        third[8 * i + 1] = e * e * e
        third[8 * i + 2] = r * r
        third[8 * i + 3] = e * k
        third[8 * i + 4] = e * (_ONE - k) ** 4
        third[8 * i + 5] = np.sqrt(e) / (_ONE + f32(20) * r * r)
        third[8 * i + 6] = e * _clamp(p) ** 2
        third[8 * i + 7] = r * min(f32(8) * level, _ONE) / (_ONE + f32(10) * level * level)


@inlined
def _clamp(x: f32) -> f32:
    return min(max(x, _ZERO), _TWO)


@inlined
def _vote(counts: Singles, corner: int, bins: int, votes: Singles, which: int, shares: Any) -> None:
    below = corner + bins * LANES
    _add_lanes(counts, (np.int64(corner), corner + LANES, below, below + LANES), votes, which * LANES, shares)


@inlined
def _locate(
    reds: Singles, blues: Singles, u: f32, v: f32, bins: int, zoom: f32, corners: Any, shares: Singles
) -> None:
    """Each colour's first bin of four, and the share of its vote that each of them gets."""
    for i in range(len(reds)):
        red, blue = zoom * (reds[i] - u), zoom * (blues[i] - v)
        a, b = _position(f32(0.6) * (red - blue), bins), _position(f32(0.8) * (red + blue), bins)
        row, column = np.int32(a), np.int32(b)
        a, b, corners[i] = a - f32(row), b - f32(column), np.int32((row * bins + column) * LANES)
        shares[0, i], shares[1, i] = (_ONE - a) * (_ONE - b), (_ONE - a) * b
        shares[2, i], shares[3, i] = a * (_ONE - b), a * b


@inlined
def _position(offset: f32, bins: int) -> f32:
    """Bins widen away from the centre. The result is inside the histogram whatever the offset, even NaN."""
    a = offset * _SCALE
    position = (a / (f32(1) + abs(a) * _SOFTNESS) + _HALF) * (f32(bins - 1) / (_HALF + _HALF))
    return min(position, f32(bins - 1.0001)) if position > 0 else f32(0)


@inlined
def _normalise(counts: Singles, masses: Singles, unmasked: float) -> None:
    """Fourth roots at unit length, so that a small patch of colour counts; the lost totals go in `masses`."""
    lengths = np.zeros(LANES, f32)
    for at in range(0, len(counts), LANES):
        _add_lanes(masses, (0,), counts, at, (_ONE,))
    for i in range(len(counts)):
        counts[i] = np.sqrt(counts[i] + f32(1e-6)) - f32(1e-3)
    for at in range(0, len(counts), LANES):
        _add_lanes(lengths, (0,), counts, at, (_ONE,))
    for lane in range(LANES):
        lengths[lane] = f32(1) / (lengths[lane] + f32(0.001))
        masses[lane] = 0.1 * np.log(masses[lane] / max(unmasked, 1.0) + 1e-4)
    for cell in range(len(counts) // LANES):
        for lane in range(LANES):
            counts[cell * LANES + lane] *= lengths[lane]
    for i in range(len(counts)):
        counts[i] = np.sqrt(counts[i] + f32(1e-6))


@intrinsic  # type: ignore[untyped-decorator]
def _add_lanes(_: Any, sums: Any, places: Any, values: Any, start: Any, factors: Any) -> Any:
    """For each place and factor: sums[place : place + LANES] += factor * values[start : start + LANES].

    Each is one portable LLVM vector. Numba unrolls so short a loop into scalar operations, which take four
    times as long.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector, index = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)

        def address(which: int, at: Any) -> Any:
            array = context.make_array(signature.args[which])(context, builder, arguments[which])
            return builder.bitcast(builder.gep(array.data, [at]), vector.as_pointer())

        lanes = builder.load(address(2, arguments[3]), align=4)
        for n in range(len(places)):
            first = builder.insert_element(vector(None), builder.extract_value(arguments[4], n), index(0))
            factor = builder.shuffle_vector(first, vector(None), ir.VectorType(index, LANES)(None))
            product, to = (
                builder.fmul(lanes, factor, flags=["contract"]),
                address(0, builder.extract_value(arguments[1], n)),
            )
            builder.store(builder.fadd(builder.load(to, align=4), product, flags=["contract"]), to, align=4)

    return numba.void(sums, places, values, numba.int64, factors), generate
