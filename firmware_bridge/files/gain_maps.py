"""A DNG's GainMap opcodes, with which phones and drones say how to correct their lens's shading."""

from __future__ import annotations

import struct
from collections.abc import Iterator, Sequence

import numpy as np

from firmware_bridge.colour import Floats
from firmware_bridge.sensor.shading import interpolation

_GAIN_MAP = 9
_OPCODE = struct.Struct(">4I")  # its number, DNG version, flags and length
_MAP = struct.Struct(">10I4dI")
_GRID = (96, 128)
_WRITTEN = (25, 33)  # points, from edge to edge
_MAX_MAPS = 64
_MAX_POINTS = 4096  # along a side


def gain_grid(before: bytes, after: bytes, shape: Sequence[int], order: str | None) -> Floats | None:
    """(rows, columns, 3) gains from the opcode lists for before and after demosaicing, if they hold any.

    `shape` is that of the visible pixels, and `order` their Bayer order, or None if they are RGB already.
    Raises ValueError or struct.error for a damaged list.
    """
    maps = [(body, order) for body in _bodies(before)] + [(body, None) for body in _bodies(after)]
    if not maps:
        return None
    if len(maps) > _MAX_MAPS:
        raise ValueError("too many gain maps")
    gains = np.ones((4, *_GRID, 3))  # at each site of a quad
    for body, mosaic in maps:
        _apply(gains, body, shape, mosaic is not None)
    if not (gains.min() > 1e-3 and gains.max() < 1e3):
        raise ValueError("a gain map has impossible values")
    sites = [[site for site in range(4) if not order or order[site] == colour] for colour in "RGB"]
    return np.stack([gains[own, ..., channel].mean(axis=0) for channel, own in enumerate(sites)], axis=-1)


def _bodies(opcodes: bytes) -> Iterator[bytes]:
    at = 4
    for _ in range(int.from_bytes(opcodes[:at])):
        number, _, _, length = _OPCODE.unpack_from(opcodes, at)
        at += _OPCODE.size + length
        if number == _GAIN_MAP:
            yield opcodes[at - length : at]


def _apply(gains: Floats, body: bytes, shape: Sequence[int], is_mosaic: bool) -> None:
    top, left, bottom, right, plane, planes, row_pitch, column_pitch, *grid = _MAP.unpack_from(body)
    rows, columns, row_spacing, column_spacing, row_origin, column_origin, layers = grid
    if not (0 < rows <= _MAX_POINTS and 0 < columns <= _MAX_POINTS and layers and row_pitch and column_pitch):
        raise ValueError("a gain map has an impossible size")
    points = np.frombuffer(body[_MAP.size :], ">f4").reshape(rows, columns, layers)
    down, across = ((np.arange(cells) + 0.5) / cells for cells in _GRID)
    inside = np.outer(_within(down * shape[0], top, bottom), _within(across * shape[1], left, right))
    to_rows = interpolation(rows, (down - row_origin) / (row_spacing or 1))
    to_columns = interpolation(columns, (across - column_origin) / (column_spacing or 1))
    sites = [s for s in range(4) if (s // 2 - top) % row_pitch == 0 and (s % 2 - left) % column_pitch == 0]
    for channel in range(3):
        own = 0 if is_mosaic else channel  # a mosaic is one plane, whatever its colours
        if plane <= own < plane + planes:
            with np.errstate(all="ignore"):  # the caller checks the result
                layer = to_rows @ points[..., min(own - plane, layers - 1)] @ to_columns.T
                gains[sites, ..., channel] *= np.where(inside, layer, 1)


def _within(places: Floats, start: int, end: int) -> Floats:
    """An empty span stands for the whole picture."""
    return np.asarray((end <= start) | ((start - 1 <= places) & (places < end + 1)))


def gain_opcodes(gains: Floats, shape: Sequence[int], order: str) -> bytes:
    """The opcode list, for before demosaicing, of a grid of gains: one optional map for each site of a quad."""
    rows, columns = _WRITTEN
    to_rows, to_columns = (
        interpolation(known, np.linspace(0, known, wanted) - 0.5)
        for known, wanted in zip(gains.shape[:2], _WRITTEN, strict=True)
    )
    opcodes = (4).to_bytes(4)
    for site, colour in enumerate(order):
        grid = rows, columns, 1 / (rows - 1), 1 / (columns - 1), 0, 0, 1
        points = to_rows @ gains[..., "RGB".index(colour)] @ to_columns.T
        body = _MAP.pack(site // 2, site % 2, *shape, 0, 1, 2, 2, *grid) + points.astype(">f4").tobytes()
        opcodes += _OPCODE.pack(_GAIN_MAP, 0x01030000, 1, len(body)) + body
    return opcodes
