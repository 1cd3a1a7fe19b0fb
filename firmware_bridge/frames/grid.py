"""Which pixels of a raw buffer make a thumbnail, and how their values become RGB."""

from __future__ import annotations

from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.frames.decoding import Offsets
from firmware_bridge.frames.formats import RUN_BYTES, RUN_PIXELS, RawFormat
from firmware_bridge.frames.sample import COLUMNS, ROWS
from firmware_bridge.region import Region

CLIP_LEVEL = 0.98  # of a raw frame's white level, as in the Pi 5's own statistics

Grid = tuple[Offsets, Offsets]  # the quads' upper rows, and the runs' byte offsets in a row


@lru_cache(maxsize=16)
def sampling_grid(layout: RawFormat, width: int, height: int, crop: Region) -> Grid:
    """Evenly spread rows and runs inside the crop. A small crop gets fewer cells, so none shares a pixel."""
    quad_rows = _inside(crop.top, crop.height, height, 2)
    runs = _inside(crop.left, crop.width, width, RUN_PIXELS)
    across = 2 if len(runs) >= 2 * COLUMNS else 1
    down = 4 // across
    rows = _spread(quad_rows, min(ROWS, max(len(quad_rows) // down, 1)), down) * 2
    offsets = _spread(runs, min(COLUMNS, len(runs) // across), across) * RUN_BYTES[layout.packing]
    return rows.astype(np.uint64), np.ascontiguousarray(offsets.T, np.uint64)


@lru_cache(maxsize=16)
def gathering_grid(layout: RawFormat, width: int, height: int, crop: Region) -> tuple[NDArray[np.intp], Grid]:
    """The pixel rows that `sampling_grid` reads, and its grid for a buffer of only those."""
    rows, offsets = sampling_grid(layout, width, height, crop)
    pairs = (rows.astype(np.intp)[..., None] + (0, 1)).ravel()
    return pairs, (np.arange(0, len(pairs), 2, dtype=np.uint64).reshape(rows.shape), offsets)


def _inside(start: float, size: float, pixels: int, step: int) -> range:
    """The whole groups of `step` pixels within a span, or else the nearest one."""
    first = min(-(-round(start * pixels) // step), pixels // step - 1)
    return range(first, max(min(round((start + size) * pixels), pixels) // step, first + 1))


def _spread(places: range, cells: int, each: int) -> NDArray[np.int64]:
    count = cells * each
    return np.reshape(places.start + (2 * np.arange(count) + 1) * len(places) // (2 * count), (cells, each))


@lru_cache(maxsize=16)
def levels(layout: RawFormat, black: tuple[float, ...], white: float) -> tuple[NDArray[np.float32], int]:
    """How the sums of 16 quads become RGB from 0 to 1, and the raw value that counts as clipped."""
    to_16_bits, scale = 2 ** (16 - layout.bits), 1 / (white - min(black))
    mix = np.zeros((3, 5), np.float32)
    for site, level, channel, share in zip(layout.sites, black, (0, 1, 1, 2), (1, 0.5, 0.5, 1), strict=True):
        mix[channel, site] = share * scale * to_16_bits / 16
        mix[channel, 4] -= share * scale * level
    return mix, int(CLIP_LEVEL * white / to_16_bits)
