"""Fewer cells of the same picture."""

from __future__ import annotations

import numpy as np
from numpy import float32 as f32

from firmware_bridge.frames.sample import Thumbnail
from firmware_bridge.support.compiled import inlined, kernel


def limited(cells: Thumbnail, side: int) -> Thumbnail:
    """With at most `side` rows and columns."""
    rows, columns, _ = cells.shape
    return cells if max(rows, columns) <= side else shrink(cells, min(rows, side), min(columns, side))


@kernel
def shrink(cells: Thumbnail, rows: int, columns: int) -> Thumbnail:
    """Area means of the unmasked cells, at no more than their size. Half masked is masked."""
    height, width, _ = cells.shape
    line, sums = np.empty(4 * width, f32), np.zeros((rows + 1, 4 * width), f32)
    for y in range(height):
        row = cells[y].reshape(-1)
        for x in range(width):
            r, g, b = row[3 * x], row[3 * x + 1], row[3 * x + 2]
            line[4 * x], line[4 * x + 1], line[4 * x + 2], line[4 * x + 3] = r, g, b, f32(r + g + b > 0)
        first = y * rows // height
        for target in range(first, first + 2):
            share = _overlap(y, height, target, rows)
            if share > 0:
                total = sums[target]
                for i in range(len(line)):
                    total[i] += share * line[i]

    small = np.empty((rows, columns, 3), f32)
    shares = np.empty(width, f32)
    for x in range(columns):
        first, last = x * width // columns, ((x + 1) * width - 1) // columns
        for i in range(first, last + 1):
            shares[i] = _overlap(i, width, x, columns)
        for y in range(rows):
            r = g = b = unmasked = f32(0)
            for i in range(first, last + 1):
                at, share = np.uint64(4 * i), shares[np.uint64(i)]
                r, g = r + share * sums[y, at], g + share * sums[y, at + np.uint64(1)]
                b, unmasked = (
                    b + share * sums[y, at + np.uint64(2)],
                    unmasked + share * sums[y, at + np.uint64(3)],
                )
            scale = f32(1) / unmasked if unmasked > f32(0.501) else f32(0)
            small[y, x, 0], small[y, x, 1], small[y, x, 2] = r * scale, g * scale, b * scale
    return small


@inlined
def _overlap(old: int, before: int, new: int, after: int) -> f32:
    """The share of line `new` of `after` that line `old` of `before` covers."""
    return f32(max(min((old + 1) * after, (new + 1) * before) - max(old * after, new * before), 0) / before)
