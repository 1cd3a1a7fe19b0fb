"""Fewer cells of the same picture."""

from __future__ import annotations

import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from awb.predictor import Thumbnail
from firmware_bridge.compiled import inlined, kernel


def limited(cells: Thumbnail, side: int) -> Thumbnail:
    """With at most `side` rows and columns."""
    rows, columns, _ = cells.shape
    return cells if max(rows, columns) <= side else shrink(cells, min(rows, side), min(columns, side))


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
            scale = f32(1) / unmasked if unmasked > f32(0.501) else f32(0)
            for channel in range(3):
                small[y, x, channel] = tall[x, 4 * y + channel] * scale
    return small


@inlined
def _share_out(line: NDArray[f32], sums: NDArray[f32], index: int, before: int, after: int) -> None:
    """Add line `index` of `before` to the one or two of `after` lines that it overlaps."""
    first = index * after // before
    overlap = min((first + 1) * before - index * after, after)
    for target, part in ((first, overlap), (first + 1, after - overlap)):
        if part:
            total, share = sums[target], f32(part / before)
            for i in range(len(line)):
                total[i] += share * line[i]
