"""What the default model notes about each cell of a thumbnail: two colours, and its light and shade.

Nothing here changes when the picture is mirrored, turned or exposed differently. The loops are many and
short because only short ones vectorise. docs/background/model-format.md gives the same arithmetic as formulas.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from firmware_bridge.frames.sample import Thumbnail
from firmware_bridge.support.compiled import inlined, kernel

Singles = NDArray[np.float32]
Chroma = tuple[float, float]

# The rows of Cells.terms. The first four are the cell's log-chroma and its edge's.
U, V, EDGE_U, EDGE_V = range(4)
LEVEL, OF_PEAK, LIT_LEVEL, LIT_OF_PEAK, EDGE_OF_PEAK = range(4, 9)  # brightness over the mean, or the most
CONTRAST, AGREEMENT, WARMING, NEIGHBOURS, RELIEF, OUTWARD, _TERMS = range(9, 16)

_KNOTS = 8  # along each side of the grid on which brightness is smoothed
_ZERO, _ONE, _TWO = f32(0), f32(1), f32(2)


class Cells(NamedTuple):
    terms: Singles  # a column for each cell, row by row, with one masked cell after each row
    unmasked: float
    grey_edge: Chroma  # the first guess at the light
    variety: float  # the variance of colour that neighbours share. One surface has none, nor has noise.

    def near_grey(self, u: float, v: float) -> Chroma:
        """The mean colour of the cells that look nearly grey under a light."""
        return _near_grey(self.terms, u, v)


def describe(thumbnail: Thumbnail, to_common: Singles, levelled: bool) -> Cells:
    """`to_common` is the 3×3 matrix from the sensor's RGB to the space that all sensors share.

    If `levelled`, the LIT and EDGE terms compare a cell with its surroundings, and not with the whole
    picture. A lamp or a window then counts by its area, however bright it is.
    """
    return Cells._make(_describe(thumbnail, to_common, levelled))


@kernel
def _describe(cells: Thumbnail, to_common: Singles, levelled: bool) -> tuple[Singles, float, Chroma, float]:
    rows, columns, _ = cells.shape
    stride, n = columns + 1, rows * (columns + 1)
    planes, terms = _planes(cells, to_common), np.empty((_TERMS, n), f32)
    present, brightness = planes[3][stride:-stride], planes[4][stride:-stride]
    unmasked = _sum(present)
    mean = _sum(brightness) / max(unmasked, _ONE) + f32(1e-12)
    floor, dim = f32(0.003) * mean, f32(0.06) * mean  # the darkest cells are mostly noise and rounding

    edge, size = np.empty((3, n), f32), np.empty(n, f32)
    for channel in range(3):
        _edges(planes[channel], planes[3], stride, edge[channel])
    for axis in range(2):
        _log_ratio(planes[2 * axis][stride:], planes[1][stride:], floor, terms[U + axis])
        _log_ratio(edge[2 * axis], edge[1], floor, terms[EDGE_U + axis])

    contrast, neighbours, relief = terms[CONTRAST], terms[NEIGHBOURS], terms[RELIEF]
    _compare(terms)
    _add_neighbours(planes[3], stride, neighbours)
    _add_neighbours(planes[4], stride, relief)
    for i in range(n):
        size[i] = edge[0, i] + edge[1, i] + edge[2, i]
    for i in range(n):
        contrast[i] = min(size[i] / (brightness[i] + dim), _TWO)
    for i in range(n):
        relief[i] = (neighbours[i] * brightness[i] - relief[i]) / (brightness[i] + dim)
    for y in range(rows):
        line, down = terms[OUTWARD, y * stride :], abs(f32(2 * y + 1 - rows)) / f32(rows)
        for x in range(stride):
            line[x] = _square(max(down, abs(f32(2 * x + 1 - columns)) / f32(columns)))

    lit, strength = brightness, size
    if levelled:
        lit, strength = _level(brightness, stride, unmasked), _level(size, stride, unmasked)
    mean_lit = _sum(lit) / max(unmasked, _ONE) + f32(1e-12)
    _divide(brightness, mean, terms[LEVEL])
    _divide(brightness, _peak(brightness) + floor, terms[OF_PEAK])
    _divide(lit, mean_lit, terms[LIT_LEVEL])
    _divide(lit, _peak(lit) + f32(0.003) * mean_lit, terms[LIT_OF_PEAK])
    _divide(strength, _peak(strength) + floor, terms[EDGE_OF_PEAK])
    return (
        terms,
        float(unmasked),
        _grey_edge(terms, brightness, strength),
        _variety(terms, brightness, stride),
    )


@inlined
def _divide(values: Singles, divisor: f32, out: Singles) -> None:
    for i in range(len(out)):
        out[i] = values[i] / divisor


@inlined
def _planes(cells: Thumbnail, matrix: Singles) -> Singles:
    """Common R, G and B, 1 where unmasked, and brightness: each flat, and with a margin of zeros."""
    rows, columns, _ = cells.shape
    planes = np.zeros((5, (rows + 2) * (columns + 1)), f32)
    red, green, blue, present, brightness = planes[0], planes[1], planes[2], planes[3], planes[4]
    for y in range(rows):
        row, start = cells[y].reshape(-1), (y + 1) * (columns + 1)
        reds, greens, blues = red[start:], green[start:], blue[start:]
        for x in range(columns):
            reds[x], greens[x], blues[x] = row[3 * x], row[3 * x + 1], row[3 * x + 2]
    rr, rg, rb, gr, gg, gb, br, bg, bb = matrix.reshape(-1)
    for i in range(len(red)):
        r, g, b = red[i], green[i], blue[i]
        present[i] = f32(r + g + b > 0)
        r, g, b = rr * r + rg * g + rb * b, gr * r + gg * g + gb * b, br * r + bg * g + bb * b
        r, g, b = max(r, _ZERO), max(g, _ZERO), max(b, _ZERO)
        red[i], green[i], blue[i], brightness[i] = r, g, b, r + g + b
    return planes


@inlined
def _around(plane: Singles, stride: int) -> tuple[Singles, Singles, Singles, Singles]:
    return plane[stride - 1 :], plane[stride + 1 :], plane, plane[2 * stride :]


@inlined
def _add_neighbours(plane: Singles, stride: int, out: Singles) -> None:
    left, right, above, below = _around(plane, stride)
    for i in range(len(out)):
        out[i] = left[i] + right[i] + above[i] + below[i]


@inlined
def _edges(plane: Singles, present: Singles, stride: int, out: Singles) -> None:
    """The sum of absolute differences to the four neighbours, where both cells are unmasked."""
    own, has_own = plane[stride:], present[stride:]
    left, right, above, below = _around(plane, stride)
    has_left, has_right, has_above, has_below = _around(present, stride)
    for i in range(len(out)):
        sideways = has_left[i] * abs(own[i] - left[i]) + has_right[i] * abs(own[i] - right[i])
        upright = has_above[i] * abs(own[i] - above[i]) + has_below[i] * abs(own[i] - below[i])
        out[i] = has_own[i] * (sideways + upright)


@inlined
def _log_ratio(channel: Singles, green: Singles, floor: f32, out: Singles) -> None:
    for i in range(len(out)):
        out[i] = _log((channel[i] + floor) / (green[i] + floor))


@inlined
def _compare(terms: Singles) -> None:
    """Shading gives an edge its cell's colour; sunlight beside a blue shadow gives it a warmer one."""
    u, v, edge_u, edge_v = terms[U], terms[V], terms[EDGE_U], terms[EDGE_V]
    agreement, warming = terms[AGREEMENT], terms[WARMING]
    for i in range(len(agreement)):
        redder, bluer = edge_u[i] - u[i], edge_v[i] - v[i]
        agreement[i] = _ONE / _square(_ONE + f32(400) * (redder * redder + bluer * bluer))
        warming[i] = min(max(_TWO * (redder - bluer), -_ONE), _ONE)


@kernel
def _level(values: Singles, stride: int, unmasked: f32) -> Singles:
    """Dim each value by the high ones around it, so that none ends above the picture's mean."""
    mean, out = _sum(values) / max(unmasked, _ONE) + f32(1e-12), np.empty_like(values)
    for i in range(len(values)):
        out[i] = _square(_square(values[i] / mean + f32(1e-3)))
    _smooth(out.reshape(-1, stride))
    for i in range(len(values)):
        out[i] = values[i] / max(f32(1.5) * np.sqrt(np.sqrt(out[i])) + f32(0.1), values[i] / mean)
    return out


@inlined
def _smooth(plane: Singles) -> None:
    """In place: take a weighted mean around each knot of a grid, and interpolate between those."""
    rows, stride = plane.shape
    bands, heights = np.zeros((_KNOTS, stride), f32), np.zeros(_KNOTS, f32)
    for y in range(rows):
        knot, share = _between_knots(y, rows)
        heights[knot], heights[knot + 1] = heights[knot] + _ONE - share, heights[knot + 1] + share
        for x in range(stride):
            bands[knot, x] += (_ONE - share) * plane[y, x]
        for x in range(stride):
            bands[knot + 1, x] += share * plane[y, x]
    grid, widths = np.zeros((_KNOTS, _KNOTS), f32), np.zeros(_KNOTS, f32)
    for x in range(stride - 1):
        knot, share = _between_knots(x, stride - 1)
        widths[knot], widths[knot + 1] = widths[knot] + _ONE - share, widths[knot + 1] + share
        for j in range(_KNOTS):
            grid[knot, j] += (_ONE - share) * bands[j, x]
            grid[knot + 1, j] += share * bands[j, x]
    for i in range(_KNOTS):
        for j in range(_KNOTS):
            grid[i, j] /= widths[i] * heights[j] + f32(1e-9)
    for x in range(stride - 1):
        knot, share = _between_knots(x, stride - 1)
        for j in range(_KNOTS):
            bands[j, x] = (_ONE - share) * grid[knot, j] + share * grid[knot + 1, j]
    for y in range(rows):
        knot, share = _between_knots(y, rows)
        for x in range(stride):
            plane[y, x] = (_ONE - share) * bands[knot, x] + share * bands[knot + 1, x]


@inlined
def _between_knots(cell: int, cells: int) -> tuple[int, f32]:
    """The knot before a cell, and how far the cell lies towards the next."""
    place = (f32(cell) + f32(0.5)) * f32((_KNOTS - 1) / cells)
    return int(place), place - f32(int(place))


@inlined
def _grey_edge(terms: Singles, brightness: Singles, size: Singles) -> Chroma:
    """The edges' mean colour. The cells' own count a little, for pictures without edges."""
    u = v = _ZERO
    total = f32(1e-12)
    for i in range(len(size)):
        own = f32(0.02) * brightness[i]
        u += own * terms[U, i] + size[i] * terms[EDGE_U, i]
        v += own * terms[V, i] + size[i] * terms[EDGE_V, i]
        total += own + size[i]
    return float(u / total), float(v / total)


@kernel
def _near_grey(terms: Singles, u: float, v: float) -> Chroma:
    redder = bluer = _ZERO
    total = f32(1e-12)
    for i in range(terms.shape[1]):
        red, blue = terms[U, i] - f32(u), terms[V, i] - f32(v)
        weight = terms[LEVEL, i] / _square(_ONE + f32(5) * (red * red + blue * blue))
        redder, bluer, total = redder + weight * red, bluer + weight * blue, total + weight
    return u + float(redder / total), v + float(bluer / total)


@inlined
def _variety(terms: Singles, brightness: Singles, stride: int) -> float:
    shared, total = _ZERO, f32(1e-12)
    for channel in range(2):
        values, centre = terms[U + channel], _ZERO
        for i in range(len(values)):
            centre += values[i] * brightness[i]
        centre /= _sum(brightness) + f32(1e-12)
        for step in (1, stride):
            others, other_brightness = values[step:], brightness[step:]
            for i in range(len(others)):
                weight = min(brightness[i], other_brightness[i])
                a, b = values[i] - centre, others[i] - centre
                # Averaging down makes even noise a little alike from cell to cell: hence the discount.
                shared, total = shared + weight * (a * b - f32(0.035) * (a * a + b * b)), total + weight
    return max(float(shared / total), 0.0)


@inlined
def _log(x: f32) -> f32:
    """The natural logarithm to single precision. Unlike the C library's, it vectorises."""
    bits = f32(x).view(np.int32)
    exponent = np.int32((bits - np.int32(0x3F3504F3)) >> 23)  # leaves a mantissa from √½ to √2
    mantissa = np.int32(bits - np.int32(exponent << 23)).view(f32)
    t = (mantissa - _ONE) / (mantissa + _ONE)
    series = _TWO + t * t * (f32(2 / 3) + t * t * (f32(2 / 5) + t * t * f32(2 / 7)))
    return f32(f32(exponent) * f32(0.69314718) + t * series)


@inlined
def _peak(values: Singles) -> f32:
    bits, peak = values.view(np.int32), np.int32(0)
    for i in range(len(bits)):
        peak = max(peak, bits[i])  # positive floats sort as their bits do, and integers vectorise
    return f32(np.int32(peak).view(f32))


@inlined
def _sum(values: Singles) -> f32:
    total = _ZERO
    for i in range(len(values)):
        total += values[i]
    return total


@inlined
def _square(x: f32) -> f32:
    return x * x
