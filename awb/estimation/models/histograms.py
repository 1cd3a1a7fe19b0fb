"""The default model's features: weighted log-chroma histograms, centred on a guess at the light."""

from __future__ import annotations

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic
from numpy import float32 as f32

from awb.estimation.models.cells import GROUPS, LANES, Cells, Singles
from firmware_bridge.support.compiled import inlined, kernel

FEATURE_VERSION = 2

_SCALE = f32(25)  # tenths of a histogram's side for each unit of log-chroma, at its centre
_HALF, _SOFTNESS = f32(4.5), f32(1 / 7)


def feature_count(bins: int) -> int:
    return GROUPS * (bins * bins + 1) * LANES


def fill_histograms(cells: Cells, centre: tuple[float, float], bins: int, zoom: float, out: Singles) -> None:
    """Write `feature_count` numbers to the start of `out`: `GROUPS` of `LANES` histograms each."""
    _fill(cells.colours, cells.weights, cells.unmasked, centre[0], centre[1], bins, zoom, out)


@kernel
def _fill(
    colours: Singles,
    weights: Singles,
    unmasked: float,
    u: float,
    v: float,
    bins: int,
    zoom: float,
    out: Singles,
) -> None:
    n, size = colours.shape[2], (bins * bins + 1) * LANES
    corners, shares = np.empty((2, n), np.int32), np.empty((2, 2, n), f32)
    for colour in range(2):
        _locate(colours[colour], f32(u), f32(v), bins, f32(zoom), corners[colour], shares[colour])
    counts, votes = (
        np.zeros(len(weights) * size, f32),
        weights.reshape(-1),
    )  # unlike `out`, aligned for vectors
    for i in range(n):  # the groups take turns, since neighbours mostly wait for the same bins
        _vote(counts, corners[0, i], bins, votes, i, shares[0, 0, i], shares[0, 1, i])
        _vote(counts, size + corners[0, i], bins, votes, n + i, shares[0, 0, i], shares[0, 1, i])
        _vote(counts, 2 * size + corners[1, i], bins, votes, 2 * n + i, shares[1, 0, i], shares[1, 1, i])
    for end in range(size, len(weights) * size + 1, size):
        _normalise(counts[end - size : end - LANES], counts[end - LANES : end], unmasked)
    for i in range(len(counts)):
        out[i] = counts[i]


@inlined
def _vote(counts: Singles, corner: int, bins: int, votes: Singles, which: int, a: f32, b: f32) -> None:
    _add_lanes(counts, corner, votes, which * LANES, (f32(1) - a) * (f32(1) - b))
    _add_lanes(counts, corner + LANES, votes, which * LANES, (f32(1) - a) * b)
    _add_lanes(counts, corner + bins * LANES, votes, which * LANES, a * (f32(1) - b))
    _add_lanes(counts, corner + (bins + 1) * LANES, votes, which * LANES, a * b)


@inlined
def _locate(colour: Singles, u: f32, v: f32, bins: int, zoom: f32, corners: Any, shares: Singles) -> None:
    """Each colour's first bin of four, and how far it lies towards the next in warmth and in tint."""
    reds, blues, warmer, pinker = colour[0], colour[1], shares[0], shares[1]
    for i in range(len(corners)):
        red, blue = zoom * (reds[i] - u), zoom * (blues[i] - v)
        a, b = _position(f32(0.6) * (red - blue), bins), _position(f32(0.8) * (red + blue), bins)
        row, column = np.int32(a), np.int32(b)
        warmer[i], pinker[i], corners[i] = a - f32(row), b - f32(column), (row * bins + column) * LANES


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
        _add_lanes(masses, 0, counts, at, f32(1))
    for i in range(len(counts)):
        counts[i] = np.sqrt(counts[i] + f32(1e-6)) - f32(1e-3)
    for at in range(0, len(counts), LANES):
        _add_lanes(lengths, 0, counts, at, f32(1))
    for lane in range(LANES):
        lengths[lane] = f32(1) / (lengths[lane] + f32(0.001))
        masses[lane] = 0.1 * np.log(masses[lane] / max(unmasked, 1.0) + 1e-4)
    for cell in range(len(counts) // LANES):
        for lane in range(LANES):
            counts[cell * LANES + lane] *= lengths[lane]
    for i in range(len(counts)):
        counts[i] = np.sqrt(counts[i] + f32(1e-6))


@intrinsic  # type: ignore[untyped-decorator]
def _add_lanes(_: Any, sums: Any, at: Any, values: Any, start: Any, factor: Any) -> Any:
    """sums[at : at + LANES] += factor * values[start : start + LANES], as one portable LLVM vector.

    Numba unrolls so short a loop into scalar operations, which take four times as long.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        vector, index = ir.VectorType(ir.FloatType(), LANES), ir.IntType(32)

        def address(which: int) -> Any:
            array = context.make_array(signature.args[which])(context, builder, arguments[which])
            return builder.bitcast(builder.gep(array.data, [arguments[which + 1]]), vector.as_pointer())

        first = builder.insert_element(vector(None), arguments[4], index(0))
        factors = builder.shuffle_vector(first, vector(None), ir.VectorType(index, LANES)(None))
        product = builder.fmul(builder.load(address(2), align=4), factors, flags=["contract"])
        total = builder.fadd(builder.load(address(0), align=4), product, flags=["contract"])
        builder.store(total, address(0), align=4)

    return numba.void(sums, numba.int64, values, numba.int64, numba.float32), generate
