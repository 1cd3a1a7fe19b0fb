"""From a Bayer mosaic to a finished picture in one pass, with only three rows in floating point at a time."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, Generic, NamedTuple, TypeVar

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64
from numpy.typing import NDArray

from firmware_bridge.colour import Floats
from firmware_bridge.frames.decoding import unpack
from firmware_bridge.frames.grid import CLIP_LEVEL
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.shading import interpolation
from firmware_bridge.support.compiled import inlined, kernel, read_only

Code = TypeVar("Code", np.uint8, np.uint16)
Singles = NDArray[np.float32]

_BAND_ROWS = 64


class Bands(NamedTuple, Generic[Code]):
    """A picture that is made as it is read, once, from the top down. Each band takes the last one's memory."""

    shape: tuple[int, int, int]
    dtype: np.dtype[Code]
    bands: Iterator[NDArray[Code]]

    def whole(self) -> NDArray[Code]:
        picture, top = np.empty(self.shape, self.dtype), 0
        for band in self.bands:
            picture[top : top + len(band)] = band
            top += len(band)
        return picture


def develop(
    frame: RawFrame, sensor: Sensor, gains: Floats, matrix: Floats, tones: NDArray[Code]
) -> Bands[Code]:
    """The visible picture, demosaiced bilinearly.

    `gains` (rows, columns, 3) multiply the cells of a grid over the whole frame. `matrix` then gives linear
    sRGB, and `tones` encodes evenly spaced levels of that. What the sensor clipped stays white.
    """
    layout, (width, height) = frame.layout, (side // 2 * 2 for side in frame.size)
    to_16_bits, black = 2 ** (16 - layout.bits), frame.black_levels or sensor.black_levels
    across = interpolation(gains.shape[1], (np.arange(width) + 0.5) * gains.shape[1] / width - 0.5)
    factors, blacks = np.empty((2, len(gains), width), f32), np.empty((2, width), f32)
    for site, channel, level in zip(layout.sites, (0, 1, 1, 2), black, strict=True):
        factors[site // 2, :, site % 2 :: 2] = gains[..., channel] @ across[site % 2 :: 2].T
        blacks[site // 2, site % 2 :: 2] = level / to_16_bits
    factors *= to_16_bits / (frame.white - min(black))
    to_codes = np.array(matrix * (len(tones) - 1), f32, order="C")
    scaling = blacks, factors, CLIP_LEVEL * frame.white / to_16_bits
    down, visible = frame.crop.slices(height, width)

    def bands() -> Iterator[NDArray[Code]]:
        room = np.empty((_BAND_ROWS, width, 3), tones.dtype)
        for top in range(down.start, down.stop, _BAND_ROWS):
            band, above = room[: down.stop - top], max(top - 1, 0)
            pixels = unpack(frame.buffer[above : min(top + len(band) + 1, height)], layout, frame.size[0])
            pixels = read_only(np.ascontiguousarray(pixels))
            _develop(pixels, top, height, *scaling, layout.sites[0], to_codes, read_only(tones), band)
            yield band[:, visible]

    return Bands((down.stop - down.start, visible.stop - visible.start, 3), tones.dtype, bands())


@kernel
def _develop(
    pixels: NDArray[np.uint16],
    top: int,
    height: int,
    blacks: Singles,
    factors: Singles,
    clip_level: float,
    red_site: int,
    matrix: Singles,
    tones: Any,
    band: Any,
) -> None:
    """`band` begins at row `top` of a frame of that `height`. `pixels` has the rows next to it too."""
    width, above = band.shape[1], max(top - 1, 0)
    rows, codes = np.empty((3, width + 2), f32), np.empty((3, width), np.int32)
    for y in range(top - 2, top + len(band)):
        source = abs(y + 1) if y + 1 < height else height - 2  # the edges are mirrored
        place = min(max((source + 0.5) * factors.shape[1] / height - 0.5, 0), factors.shape[1] - 1)
        own, first = factors[source % 2], int(place)
        upper, lower = own[first], own[min(first + 1, len(own) - 1)]
        raw, black = pixels[source - above], blacks[source % 2]
        _scale(raw, black, upper, lower, place - first, clip_level, rows[(y + 1) % 3])
        if y >= top:
            is_red = y % 2 == red_site // 2
            _mix(
                rows[(y + 2) % 3],
                rows[y % 3],
                rows[(y + 1) % 3],
                is_red,
                red_site % 2,
                matrix,
                len(tones),
                codes,
            )
            line = band[y - top].reshape(-1)
            for x in range(width):
                for channel in range(3):
                    line[u64(3 * x + channel)] = tones[u64(codes[channel, x])]


@inlined
def _scale(raw: Any, black: Any, upper: Any, lower: Any, share: float, clip_level: float, row: Any) -> None:
    """Levels stop at 1 before the matrix, or clipped highlights would turn pink."""
    for x in range(len(black)):
        level = (f32(raw[x]) - black[x]) * (upper[x] + f32(share) * (lower[x] - upper[x]))
        row[u64(x + 1)] = min(level, f32(1)) if f32(raw[x]) < f32(clip_level) else f32(1)
    row[0], row[len(row) - 1] = row[2], row[len(row) - 3]


@inlined
def _mix(
    above: Any, row: Any, below: Any, is_red: bool, red_x: int, matrix: Any, count: int, codes: Any
) -> None:
    """A row holds green and one other colour, its own. The third colour is in the rows above and below."""
    own_x, own, third = (red_x, 0, 2) if is_red else (1 - red_x, 2, 0)
    half, top = f32(0.5), f32(count - 1)
    r0, r1, r2 = matrix[0, own], matrix[0, 1], matrix[0, third]
    g0, g1, g2 = matrix[1, own], matrix[1, 1], matrix[1, third]
    b0, b1, b2 = matrix[2, own], matrix[2, 1], matrix[2, third]
    for x in range(codes.shape[1]):
        left, here, right = u64(x), u64(x + 1), u64(x + 2)
        centre, sides, ends = row[here], (row[left] + row[right]) * half, (above[here] + below[here]) * half
        corners = (above[left] + above[right] + below[left] + below[right]) * f32(0.25)
        on_own = x & 1 == own_x
        a = centre if on_own else sides
        b = (sides + ends) * half if on_own else centre
        c = corners if on_own else ends
        codes[0, x] = np.int32(min(max(r0 * a + r1 * b + r2 * c + half, f32(0)), top))
        codes[1, x] = np.int32(min(max(g0 * a + g1 * b + g2 * c + half, f32(0)), top))
        codes[2, x] = np.int32(min(max(b0 * a + b1 * b + b2 * c + half, f32(0)), top))
