"""The thumbnail: all that an estimator sees of a frame, at a cost that does not grow with its size."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from awb.estimation.models.predictor import Thumbnail
from firmware_bridge.colour import Floats, Illuminant
from firmware_bridge.errors import InputError
from firmware_bridge.frames.decoding import MAX_COLUMNS, Offsets, sample_cells
from firmware_bridge.frames.formats import COMP1_FLOOR, RUN_BYTES, RUN_PIXELS, Packing, RawFormat
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.region import Region
from firmware_bridge.sensor import REFERENCE_K, Sensor
from firmware_bridge.sensor.shading import Framing, shading_gains
from firmware_bridge.support.compiled import inlined, kernel, read_only

ROWS, COLUMNS = 48, MAX_COLUMNS
MAX_CELLS = 4096
CLIP_LEVEL = 0.98  # of a raw frame's white level, as in the Pi 5's own statistics

_SHADING_STEP_K = 50
_SAMPLES_ACROSS = 6  # of a large array's cell
_BELOW_ONE = np.float32(0.999)


class Sample(NamedTuple):
    """A thumbnail, and what it can't show."""

    cells: Thumbnail
    clipped: float  # the share of cells that were masked for being too bright


class RawSample(NamedTuple):
    """What must be read while the camera's buffer is at hand. `shaded` does the rest."""

    cells: Thumbnail
    clipped: float
    framing: Framing
    temperature_k: float | None

    def shaded(self, sensor: Sensor) -> Sample:
        if sensor.tuning is None:
            return Sample(self.cells, self.clipped)
        cells = self._corrected(sensor, self.temperature_k or REFERENCE_K)
        if not self.temperature_k and sensor.locus:
            # The picture's mean colour is near enough to its light to choose a table.
            _, r, g, b = totals(cells)
            if min(r, g, b) > 0:
                cells = self._corrected(sensor, sensor.locus.temperature_and_tint(Illuminant(r, g, b))[0])
        return Sample(cells, self.clipped)

    def _corrected(self, sensor: Sensor, kelvin: float) -> Thumbnail:
        return _multiply(
            self.cells, _shading(sensor, self.cells.shape, self.framing, round(kelvin / _SHADING_STEP_K))
        )


Image = Floats | RawFrame | Sample


def make_thumbnail(image: Image, sensor: Sensor) -> Thumbnail:
    """About 64×48 cells of linear RGB: the visible crop, less black level, shading and clipped cells."""
    return sample(image, sensor).cells


def sample(image: Image, sensor: Sensor) -> Sample:
    if isinstance(image, Sample):
        return image
    if isinstance(image, RawFrame):
        return sample_raw(image, sensor).shaded(sensor)
    pixels = read_only(checked_array(image))
    height, width, _ = pixels.shape
    if height * width <= MAX_CELLS:
        cells, clipped = _copy_usable(pixels)
    else:
        rows, columns = (ROWS, COLUMNS) if width >= height else (COLUMNS, ROWS)
        cells, clipped = _average_blocks(pixels, min(rows, height), min(columns, width))
    return Sample(cells, 3 * clipped / cells.size)


def sample_raw(frame: RawFrame, sensor: Sensor) -> RawSample:
    layout, black = frame.layout, frame.black_levels or (sensor.black_level,) * 4
    rows, runs = _sampling_grid(layout, *frame.size, frame.crop)
    mix, clip_level = _levels(layout, black, frame.white)
    cells, clipped = sample_cells(read_only(frame.buffer), int(layout.packing), rows, runs, mix, clip_level)
    if layout.packing == Packing.COMP1 and min(black) < COMP1_FLOOR:
        # The OV5647's shadows lie below anything that the format holds, and would all look pink.
        cells[cells.min(axis=2) < 1.25 * (COMP1_FLOOR - min(black)) / (frame.white - min(black))] = 0
    return RawSample(cells, 3 * clipped / cells.size, frame.framing, frame.temperature_k)


def checked_array(image: object) -> Floats:
    if not isinstance(image, np.ndarray) or image.ndim != 3 or image.shape[2] != 3 or image.size == 0:
        found = f"shape {image.shape}" if isinstance(image, np.ndarray) else type(image).__name__
        raise InputError(f"an image must be a (height, width, 3) array or an awb.RawFrame, not {found}")
    if image.dtype.kind != "f":
        raise InputError(
            f"an image must be linear floats with 1.0 for white, not {image.dtype}: "
            "subtract the black level and divide by the white level"
        )
    return np.ascontiguousarray(image, np.float64 if image.dtype == np.float64 else np.float32)


@lru_cache(maxsize=16)
def _sampling_grid(layout: RawFormat, width: int, height: int, crop: Region) -> tuple[Offsets, Offsets]:
    """Evenly spread rows and runs inside the crop. A small crop gets fewer cells, so none shares a pixel."""
    quad_rows = _inside(crop.top, crop.height, height, 2)
    runs = _inside(crop.left, crop.width, width, RUN_PIXELS)
    across = 2 if len(runs) >= 2 * COLUMNS else 1
    down = 4 // across
    rows = _spread(quad_rows, min(ROWS, max(len(quad_rows) // down, 1)), down) * 2
    offsets = _spread(runs, min(COLUMNS, len(runs) // across), across) * RUN_BYTES[layout.packing]
    return rows.astype(np.uint64), np.ascontiguousarray(offsets.T, np.uint64)


def _inside(start: float, size: float, pixels: int, step: int) -> range:
    """The whole groups of `step` pixels within a span, or else the nearest one."""
    first = min(-(-round(start * pixels) // step), pixels // step - 1)
    return range(first, max(min(round((start + size) * pixels), pixels) // step, first + 1))


def _spread(places: range, cells: int, each: int) -> NDArray[np.int64]:
    count = cells * each
    return np.reshape(places.start + (2 * np.arange(count) + 1) * len(places) // (2 * count), (cells, each))


@lru_cache(maxsize=16)
def _levels(layout: RawFormat, black: tuple[float, ...], white: float) -> tuple[NDArray[np.float32], int]:
    """How the sums of 16 quads become RGB from 0 to 1, and the raw value that counts as clipped."""
    to_16_bits, scale = 2 ** (16 - layout.bits), 1 / (white - min(black))
    mix = np.zeros((3, 5), np.float32)
    for site, level, channel, share in zip(layout.sites, black, (0, 1, 1, 2), (1, 0.5, 0.5, 1), strict=True):
        mix[channel, site] = share * scale * to_16_bits / 16
        mix[channel, 4] -= share * scale * level
    return mix, int(CLIP_LEVEL * white / to_16_bits)


@lru_cache(maxsize=32)
def _shading(sensor: Sensor, shape: tuple[int, ...], framing: Framing, steps: int) -> NDArray[np.float32]:
    assert sensor.tuning
    return shading_gains(sensor.tuning.alsc, shape[:2], steps * _SHADING_STEP_K, framing)


@kernel
def totals(cells: Thumbnail) -> tuple[int, float, float, float]:
    """The number of unmasked cells, and the sums of R, G and B."""
    flat = cells.reshape(-1)
    count = 0
    red = green = blue = np.float32(0)
    for i in range(len(flat) // 3):
        r, g, b = flat[3 * i], flat[3 * i + 1], flat[3 * i + 2]
        count += r + g + b > 0
        red, green, blue = red + r, green + g, blue + b
    return count, float(red), float(green), float(blue)


@kernel
def _multiply(cells: Thumbnail, gains: NDArray[np.float32]) -> Thumbnail:
    """Apply shading gains, and dim the whole picture if they would lift a cell to 1."""
    out = np.empty_like(cells)
    flat, factors, result = cells.reshape(-1), gains.reshape(-1), out.reshape(-1)
    bits, peak = result.view(np.int32), np.int32(0)
    for i in range(len(flat)):
        result[i] = flat[i] * factors[i]
    for i in range(len(flat)):
        peak = max(peak, bits[i])  # positive floats sort as their bits do, and integers vectorise
    brightest = np.int32(peak).view(np.float32)
    if brightest > _BELOW_ONE:
        result *= _BELOW_ONE / brightest
    return out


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
