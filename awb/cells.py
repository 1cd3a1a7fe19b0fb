"""What the default model notes about each cell of a thumbnail: three colours, and how much each counts.

Nothing here changes when the picture is mirrored, turned or exposed differently. The loops are many and
short because only short ones vectorise. docs/model-format.md gives the same arithmetic as formulas.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from awb.predictor import Thumbnail
from firmware_bridge.compiled import inlined, kernel

Singles = NDArray[np.float32]

SIDE = 32  # larger thumbnails are averaged down to this, so that their size does not move the answer
LANES = 8  # weights that share a colour, and are added to a bin as one vector
COLOUR_OF_GROUP = (0, 0, 1)  # the cell's own colour twice, then its edge's
GROUPS = len(COLOUR_OF_GROUP)

_FAR = 3  # cells to a far neighbour; also the masked margin around the picture
_ZERO, _ONE, _TWO = f32(0), f32(1), f32(2)


class Cells(NamedTuple):
    colours: Singles  # (3, 2, n) log-chroma
    weights: Singles  # (GROUPS, n × LANES)
    unmasked: float
    grey_edge: tuple[float, float]  # log-chroma: the first guess at the light
    grey_world: tuple[float, float]


def describe(thumbnail: Thumbnail, to_common: Singles) -> Cells:
    """`to_common` is the 3×3 matrix from the sensor's RGB to the space that all sensors share."""
    rows, columns, _ = thumbnail.shape
    if max(rows, columns) > SIDE:
        thumbnail = shrink(thumbnail, min(rows, SIDE), min(columns, SIDE))
    return Cells(*_describe(thumbnail, to_common))


@kernel
def shrink(cells: Thumbnail, rows: int, columns: int) -> Thumbnail:
    """Area means of the unmasked cells, at no more than their size. Half masked is masked."""
    height, width, _ = cells.shape
    line, wide = np.empty(4 * width, f32), np.zeros((rows + 1, 4 * width), f32)
    for y in range(height):
        row = cells[y].reshape(-1)
        for x in range(width):
            r, g, b = row[3 * x], row[3 * x + 1], row[3 * x + 2]
            line[4 * x], line[4 * x + 1], line[4 * x + 2], line[4 * x + 3] = r, g, b, f32(r + g + b > 0)
        _share_out(line, wide, y, height, rows)
    line, tall = np.empty(4 * rows, f32), np.zeros((columns + 1, 4 * rows), f32)
    for x in range(width):
        for y in range(rows):
            for channel in range(4):
                line[4 * y + channel] = wide[y, np.uint64(4 * x + channel)]
        _share_out(line, tall, x, width, columns)
    small = np.empty((rows, columns, 3), f32)
    for x in range(columns):
        for y in range(rows):
            unmasked = tall[x, 4 * y + 3]
            scale = _ONE / unmasked if unmasked > f32(0.501) else _ZERO
            for channel in range(3):
                small[y, x, channel] = tall[x, 4 * y + channel] * scale
    return small


@inlined
def _share_out(line: Singles, sums: Singles, index: int, before: int, after: int) -> None:
    """Add line `index` of `before` to the one or two of `after` lines that it overlaps."""
    first = index * after // before
    overlap = min((first + 1) * before - index * after, after)
    for target, part in ((first, overlap), (first + 1, after - overlap)):
        if part:
            total, share = sums[target], f32(part / before)
            for i in range(len(line)):
                total[i] += share * line[i]


@kernel
def _describe(
    cells: Thumbnail, to_common: Singles
) -> tuple[Singles, Singles, float, tuple[float, float], tuple[float, float]]:
    stride = cells.shape[1] + _FAR
    start, n = _FAR * stride, cells.shape[0] * stride
    planes = _planes(cells, to_common, stride)
    present, unmasked = planes[3, start : start + n], _sum(planes[3])
    mean = _sum(planes[4]) / max(unmasked, _ONE) + f32(1e-12)
    floor = f32(0.001) * mean

    colours, sizes, edge = np.empty((3, 2, n), f32), np.empty((3, n), f32), np.empty((3, n), f32)
    _chroma(planes[0, start:], planes[1, start:], planes[2, start:], floor, colours[0], sizes[0])
    for which, reach in ((1, 1), (2, _FAR)):
        for channel in range(3):
            _edges(planes[channel], planes[3], start, reach, reach * stride, edge[channel])
        _chroma(edge[0], edge[1], edge[2], floor, colours[which], sizes[which])

    near, far, relief, open_sides = np.empty(n, f32), np.empty(n, f32), np.empty(n, f32), np.empty(n, f32)
    _agreement(colours[0], colours[1], near)
    _agreement(colours[0], colours[2], far)
    _neighbours(planes[3], start, stride, open_sides)
    _neighbours(planes[4], start, stride, relief)
    brightness, near_size, far_size = sizes[0], sizes[1], sizes[2]
    dim = f32(0.02) * mean
    for i in range(n):
        relief[i] = (open_sides[i] * brightness[i] - relief[i]) / (brightness[i] + dim)

    weights = np.empty((GROUPS, n * LANES), f32)
    per_peak, per_mean = _ONE / (_peak(brightness) + floor), _ONE / mean
    first, second = weights[0], weights[1]
    for i in range(n):
        q, level = brightness[i] * per_peak, brightness[i] * per_mean
        root, r = np.sqrt(q), min(near_size[i] / (brightness[i] + dim), _TWO)
        first[8 * i] = root
        first[8 * i + 1] = q * q * q
        first[8 * i + 2] = present[i] / (_ONE + f32(4) * level * level)
        first[8 * i + 3] = near[i] * root * min(r, _ONE)
        first[8 * i + 4] = q * _square(_clamp(relief[i]))
        first[8 * i + 5] = r * r
        first[8 * i + 6] = root / (_ONE + f32(50) * r * r)
        first[8 * i + 7] = root * _clamp(-relief[i])
    for i in range(n):
        q, level = brightness[i] * per_peak, brightness[i] * per_mean
        root, r = np.sqrt(q), min(near_size[i] / (brightness[i] + dim), _TWO)
        far_r = min(far_size[i] / (brightness[i] + dim), _TWO)
        second[8 * i] = q * far_r * far_r
        second[8 * i + 1] = present[i] * near[i] * far[i]
        second[8 * i + 2] = _square(_square(q * q))
        second[8 * i + 3] = q * (f32(4) - open_sides[i])
        second[8 * i + 4] = present[i] / _square(_ONE + f32(40) * level * level)
        second[8 * i + 5] = far[i] * root * min(far_r, _ONE)
        second[8 * i + 6] = root * r * _square(_square(_ONE - near[i]))
        second[8 * i + 7] = present[i] / _square(_ONE + f32(10) * far_r * far_r)
    _edge_weights(near_size, near, brightness, relief, mean, weights[2])

    green = _sum(planes[1]) + floor
    grey_world = np.log((_sum(planes[0]) + floor) / green), np.log((_sum(planes[2]) + floor) / green)
    return colours, weights, unmasked, _grey_edge(colours, sizes), grey_world


@inlined
def _planes(cells: Thumbnail, matrix: Singles, stride: int) -> Singles:
    """Common R, G and B, 1 where unmasked, and brightness: each flat, and with a margin of zeros."""
    rows, columns, _ = cells.shape
    planes = np.zeros((5, (rows + 2 * _FAR) * stride), f32)
    red, green, blue, present, brightness = planes[0], planes[1], planes[2], planes[3], planes[4]
    for y in range(rows):
        for x in range(columns):
            at = np.uint64((y + _FAR) * stride + x)
            red[at], green[at], blue[at] = cells[y, x, 0], cells[y, x, 1], cells[y, x, 2]
    rr, rg, rb, gr, gg, gb, br, bg, bb = matrix.reshape(-1)
    for i in range(len(red)):
        r, g, b = red[i], green[i], blue[i]
        present[i] = f32(r + g + b > 0)
        r, g, b = rr * r + rg * g + rb * b, gr * r + gg * g + gb * b, br * r + bg * g + bb * b
        r, g, b = max(r, _ZERO), max(g, _ZERO), max(b, _ZERO)
        red[i], green[i], blue[i], brightness[i] = r, g, b, r + g + b
    return planes


@inlined
def _around(plane: Singles, start: int, across: int, down: int) -> tuple[Singles, Singles, Singles, Singles]:
    return plane[start - across :], plane[start + across :], plane[start - down :], plane[start + down :]


@inlined
def _neighbours(plane: Singles, start: int, stride: int, out: Singles) -> None:
    left, right, above, below = _around(plane, start, 1, stride)
    for i in range(len(out)):
        out[i] = left[i] + right[i] + above[i] + below[i]


@inlined
def _edges(plane: Singles, present: Singles, start: int, across: int, down: int, out: Singles) -> None:
    """The sum of absolute differences to the four neighbours, where both cells are unmasked."""
    own, has_own = plane[start:], present[start:]
    left, right, above, below = _around(plane, start, across, down)
    has_left, has_right, has_above, has_below = _around(present, start, across, down)
    for i in range(len(out)):
        sideways = has_left[i] * abs(own[i] - left[i]) + has_right[i] * abs(own[i] - right[i])
        upright = has_above[i] * abs(own[i] - above[i]) + has_below[i] * abs(own[i] - below[i])
        out[i] = has_own[i] * (sideways + upright)


@inlined
def _chroma(red: Singles, green: Singles, blue: Singles, floor: f32, colour: Singles, size: Singles) -> None:
    for channel, out in ((red, colour[0]), (blue, colour[1])):
        for i in range(len(size)):
            out[i] = _log((channel[i] + floor) / (green[i] + floor))
    for i in range(len(size)):
        size[i] = red[i] + green[i] + blue[i]


@inlined
def _agreement(own: Singles, edge: Singles, out: Singles) -> None:
    """Near 1 where an edge has its cell's colour, as shading has, and a highlight on grey."""
    u, v, edge_u, edge_v = own[0], own[1], edge[0], edge[1]
    for i in range(len(out)):
        out[i] = _ONE / _square(_ONE + f32(400) * (_square(u[i] - edge_u[i]) + _square(v[i] - edge_v[i])))


@inlined
def _edge_weights(
    size: Singles, agreement: Singles, brightness: Singles, relief: Singles, mean: f32, out: Singles
) -> None:
    per_peak, per_mean, dim = _ONE / (_peak(size) + f32(0.001) * mean), _ONE / mean, f32(0.02) * mean
    for i in range(len(size)):
        e, level = size[i] * per_peak, brightness[i] * per_mean
        root, r = np.sqrt(e), min(size[i] / (brightness[i] + dim), _TWO)
        out[8 * i] = root
        out[8 * i + 1] = e * e * e
        out[8 * i + 2] = r * r
        out[8 * i + 3] = e * agreement[i]
        out[8 * i + 4] = e * _square(_square(_ONE - agreement[i]))
        out[8 * i + 5] = root / (_ONE + f32(20) * r * r)
        out[8 * i + 6] = e * _square(_clamp(relief[i]))
        out[8 * i + 7] = r / (_ONE + f32(10) * level * level)


@inlined
def _grey_edge(colours: Singles, sizes: Singles) -> tuple[float, float]:
    """The near edges' mean colour. The cells' own count a little, for pictures without edges."""
    u = v = _ZERO
    total = f32(1e-12)
    for i in range(sizes.shape[1]):
        own, edge = f32(0.02) * sizes[0, i], sizes[1, i]
        u += own * colours[0, 0, i] + edge * colours[1, 0, i]
        v += own * colours[0, 1, i] + edge * colours[1, 1, i]
        total += own + edge
    return float(u / total), float(v / total)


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
