"""What the default model notes about each cell of a thumbnail: two colours, and how much each counts.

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

LANES = 8  # weights that share a colour, and are added to a bin as one vector
GROUPS = 3  # two vote for the cell's own colour, and one for its edge's

_KNOTS = 8  # along each side of the grid on which brightness is smoothed
_ZERO, _ONE, _TWO = f32(0), f32(1), f32(2)


class Cells(NamedTuple):
    """Row by row, with one masked cell after each row."""

    colours: Singles  # (2, 2, n): the cell's and its edge's log-chroma
    weights: Singles  # (GROUPS, n × LANES)
    brightness: Singles
    stride: int
    unmasked: float
    grey_edge: Chroma  # the first guess at the light

    def near_grey(self, u: float, v: float) -> Chroma:
        """The mean colour of the cells that look nearly grey under a light."""
        return _near_grey(self.colours[0], self.brightness, u, v)

    def variety(self) -> float:
        """The variance of colour that neighbouring cells share. One surface has none, and nor has noise."""
        return _variety(self.colours[0], self.brightness, self.stride)


def describe(thumbnail: Thumbnail, to_common: Singles, levelled: bool) -> Cells:
    """`to_common` is the 3×3 matrix from the sensor's RGB to the space that all sensors share.

    If `levelled`, two of the three groups compare a cell with its surroundings, and not with the whole
    picture. A lamp or a window then counts by its area, however bright it is.
    """
    return Cells(*_describe(thumbnail, to_common, levelled))


@kernel
def _describe(
    cells: Thumbnail, to_common: Singles, levelled: bool
) -> tuple[Singles, Singles, Singles, int, float, Chroma]:
    rows, columns, _ = cells.shape
    stride, n = columns + 1, rows * (columns + 1)
    planes = _planes(cells, to_common)
    present, brightness = planes[3][stride:-stride], planes[4][stride:-stride]
    unmasked = _sum(present)
    mean = _sum(brightness) / max(unmasked, _ONE) + f32(1e-12)
    floor, dim = f32(0.003) * mean, f32(0.06) * mean  # the darkest cells are mostly noise and rounding

    colours, edge, scratch = np.empty((2, 2, n), f32), np.empty((3, n), f32), np.empty((6, n), f32)
    for channel in range(3):
        _edges(planes[channel], planes[3], stride, edge[channel])
    for axis in range(2):
        _log_ratio(planes[2 * axis][stride:], planes[1][stride:], floor, colours[0, axis])
        _log_ratio(edge[2 * axis], edge[1], floor, colours[1, axis])

    size, agreement, warming = scratch[0], scratch[1], scratch[2]
    neighbours, relief, outward = scratch[3], scratch[4], scratch[5]
    _compare(colours[0], colours[1], agreement, warming)
    _add_neighbours(planes[3], stride, neighbours)
    _add_neighbours(planes[4], stride, relief)
    for i in range(n):
        size[i] = edge[0, i] + edge[1, i] + edge[2, i]
    for i in range(n):
        relief[i] = (neighbours[i] * brightness[i] - relief[i]) / (brightness[i] + dim)
    for y in range(rows):
        line, down = outward[y * stride :], abs(f32(2 * y + 1 - rows)) / f32(rows)
        for x in range(stride):
            line[x] = _square(max(down, abs(f32(2 * x + 1 - columns)) / f32(columns)))

    lit, strength = brightness, size
    if levelled:
        lit, strength = _level(brightness, stride, unmasked), _level(size, stride, unmasked)
    mean_lit = _sum(lit) / max(unmasked, _ONE) + f32(1e-12)

    weights = np.empty((GROUPS, n * LANES), f32)
    first, second, third = weights[0], weights[1], weights[2]
    per_peak, per_lit_peak = _ONE / (_peak(brightness) + floor), _ONE / (_peak(lit) + f32(0.003) * mean_lit)
    per_edge_peak = _ONE / (_peak(strength) + floor)
    for i in range(n):
        q, level, r = brightness[i] * per_peak, brightness[i] / mean, _clamp(size[i] / (brightness[i] + dim))
        first[8 * i] = np.sqrt(q)
        first[8 * i + 1] = q * q * q
        first[8 * i + 2] = min(f32(8) * level, _ONE) / (_ONE + f32(4) * level * level)
        first[8 * i + 3] = np.sqrt(q) * agreement[i] * min(r, _ONE)
        first[8 * i + 4] = q * _square(_clamp(relief[i]))
        first[8 * i + 5] = r * r
        first[8 * i + 6] = np.sqrt(q) / (_ONE + f32(50) * r * r)
        first[8 * i + 7] = np.sqrt(q) * _clamp(-relief[i])
    for i in range(n):
        q, level, r = lit[i] * per_lit_peak, lit[i] / mean_lit, _clamp(size[i] / (brightness[i] + dim))
        second[8 * i] = np.sqrt(q) * outward[i] * _square(outward[i])
        second[8 * i + 1] = np.sqrt(q) * _square(_ONE - outward[i])
        second[8 * i + 2] = _square(_square(q * q))
        second[8 * i + 3] = q * (f32(4) - neighbours[i])
        second[8 * i + 4] = f32(100) * level * level / _square(_square(_ONE + f32(15) * level * level))
        second[8 * i + 5] = np.sqrt(q) * r * _square(max(warming[i], _ZERO))
        second[8 * i + 6] = np.sqrt(q) * r * _square(_square(_ONE - agreement[i]))
        second[8 * i + 7] = np.sqrt(q) * r * _square(min(warming[i], _ZERO))
    for i in range(n):
        e, level, r = (
            strength[i] * per_edge_peak,
            brightness[i] / mean,
            _clamp(size[i] / (brightness[i] + dim)),
        )
        third[8 * i] = np.sqrt(e)
        third[8 * i + 1] = e * e * e
        third[8 * i + 2] = r * r
        third[8 * i + 3] = e * agreement[i]
        third[8 * i + 4] = e * _square(_square(_ONE - agreement[i]))
        third[8 * i + 5] = np.sqrt(e) / (_ONE + f32(20) * r * r)
        third[8 * i + 6] = e * _square(_clamp(relief[i]))
        third[8 * i + 7] = r * min(f32(8) * level, _ONE) / (_ONE + f32(10) * level * level)
    return colours, weights, brightness, stride, float(unmasked), _grey_edge(colours, brightness, strength)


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
def _compare(own: Singles, edge: Singles, agreement: Singles, warming: Singles) -> None:
    """Shading gives an edge its cell's colour; sunlight beside a blue shadow gives it a warmer one."""
    u, v, edge_u, edge_v = own[0], own[1], edge[0], edge[1]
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
def _grey_edge(colours: Singles, brightness: Singles, size: Singles) -> Chroma:
    """The edges' mean colour. The cells' own count a little, for pictures without edges."""
    u = v = _ZERO
    total = f32(1e-12)
    for i in range(len(size)):
        own = f32(0.02) * brightness[i]
        u += own * colours[0, 0, i] + size[i] * colours[1, 0, i]
        v += own * colours[0, 1, i] + size[i] * colours[1, 1, i]
        total += own + size[i]
    return float(u / total), float(v / total)


@kernel
def _near_grey(colour: Singles, brightness: Singles, u: float, v: float) -> Chroma:
    redder = bluer = _ZERO
    total = f32(1e-12)
    for i in range(len(brightness)):
        red, blue = colour[0, i] - f32(u), colour[1, i] - f32(v)
        weight = brightness[i] / _square(_ONE + f32(5) * (red * red + blue * blue))
        redder, bluer, total = redder + weight * red, bluer + weight * blue, total + weight
    return u + float(redder / total), v + float(bluer / total)


@kernel
def _variety(colour: Singles, brightness: Singles, stride: int) -> float:
    shared, total = _ZERO, f32(1e-12)
    for channel in range(2):
        values, centre = colour[channel], _ZERO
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


@inlined
def _clamp(x: f32) -> f32:
    return min(max(x, _ZERO), _TWO)
