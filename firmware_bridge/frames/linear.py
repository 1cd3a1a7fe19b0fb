"""A frame that is already an array of linear RGB."""

from __future__ import annotations

import numpy as np

from firmware_bridge.colour import Floats
from firmware_bridge.errors import InputError
from firmware_bridge.frames.sample import COLUMNS, MAX_CELLS, ROWS, Sample, Thumbnail
from firmware_bridge.region import WHOLE, Region
from firmware_bridge.sensor import Sensor
from firmware_bridge.support.compiled import inlined, kernel, read_only

_SAMPLES_ACROSS = 6  # of a large array's cell


class LinearFrame:
    """Sensor RGB with black removed and shading corrected. 1.0 is clipped, and all-zero is masked."""

    def __init__(self, pixels: object) -> None:
        if not isinstance(pixels, np.ndarray) or pixels.ndim != 3 or pixels.shape[2] != 3 or pixels.size == 0:
            found = f"shape {pixels.shape}" if isinstance(pixels, np.ndarray) else type(pixels).__name__
            raise InputError(f"an image must be a (height, width, 3) array or an awb.RawFrame, not {found}")
        if pixels.dtype.kind != "f":
            raise InputError(
                f"an image must be linear floats with 1.0 for white, not {pixels.dtype}: "
                "subtract the black level and divide by the white level"
            )
        self._pixels: Floats = pixels

    def sample(self, sensor: Sensor, area: Region = WHOLE) -> Sample:
        part = self._pixels if area is WHOLE else self._pixels[area.slices(*self._pixels.shape[:2])]
        pixels: Floats = read_only(
            np.ascontiguousarray(part, np.float64 if part.dtype == np.float64 else np.float32)
        )
        height, width, _ = pixels.shape
        if height * width <= MAX_CELLS:
            cells, clipped = _copy_usable(pixels)
        else:
            rows, columns = (ROWS, COLUMNS) if width >= height else (COLUMNS, ROWS)
            cells, clipped = _average_blocks(pixels, min(rows, height), min(columns, width))
        return Sample(cells, 3 * clipped / cells.size)

    def linear_rgb(self, sensor: Sensor, temperature_k: float | None) -> Floats:
        return self._pixels


@inlined
def _judge(r: np.float32, g: np.float32, b: np.float32) -> tuple[bool, bool]:
    """Whether a pixel is usable, and whether it is clipped. NaN and infinity are neither."""
    finite = abs(r + g + b) < np.inf
    below = (r < 1) & (g < 1) & (b < 1)
    return bool(finite & below), bool(finite & (not below))


@kernel
def _copy_usable(pixels: Floats) -> tuple[Thumbnail, int]:
    cells = np.empty(pixels.shape, np.float32)
    flat, out, zero = pixels.reshape(-1), cells.reshape(-1), np.float32(0)
    clipped = 0
    for i in range(len(flat) // 3):
        r, g, b = np.float32(flat[3 * i]), np.float32(flat[3 * i + 1]), np.float32(flat[3 * i + 2])
        usable, too_bright = _judge(r, g, b)
        out[3 * i] = r if usable & (r > 0) else zero
        out[3 * i + 1] = g if usable & (g > 0) else zero
        out[3 * i + 2] = b if usable & (b > 0) else zero
        clipped += too_bright
    return cells, clipped


@kernel
def _average_blocks(pixels: Floats, rows: int, columns: int) -> tuple[Thumbnail, int]:
    """A cell is masked if any of its samples is clipped, or if most are masked."""
    height, width, _ = pixels.shape
    cells = np.zeros((rows, columns, 3), np.float32)
    clipped = 0
    for y in range(rows):
        top, tall = y * height // rows, (y + 1) * height // rows - y * height // rows
        down = min(tall, _SAMPLES_ACROSS)
        for x in range(columns):
            left, wide = x * width // columns, (x + 1) * width // columns - x * width // columns
            across = min(wide, _SAMPLES_ACROSS)
            red = green = blue = np.float32(0)
            count, any_clipped = 0, False
            for j in range(down):
                row = pixels[top + int((j + 0.5) * tall / down)]
                for i in range(across):
                    at = np.uint64(left + int((i + 0.5) * wide / across))
                    r, g, b = np.float32(row[at, 0]), np.float32(row[at, 1]), np.float32(row[at, 2])
                    usable, too_bright = _judge(r, g, b)
                    any_clipped |= too_bright
                    if usable and (r != 0 or g != 0 or b != 0):
                        red, green, blue, count = red + r, green + g, blue + b, count + 1
            clipped += any_clipped
            if not any_clipped and 2 * count >= down * across:
                for channel, total in enumerate((red, green, blue)):
                    cells[y, x, channel] = max(float(total) / count, 0.0)
    return cells, clipped
