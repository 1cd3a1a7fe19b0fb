"""The thumbnail: all that is kept of a frame, at a cost that does not grow with its size."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.colour import Illuminant
from firmware_bridge.sensor import REFERENCE_K, Sensor
from firmware_bridge.sensor.shading import Framing, shading_gains
from firmware_bridge.support.compiled import kernel

ROWS, COLUMNS = 48, 64
MAX_CELLS = 4096

_SHADING_STEP_MIRED = 5
_BELOW_ONE = np.float32(0.999)

# (rows, columns, 3) linear sensor RGB, C-contiguous, of at most 4,096 cells. Every value is finite and in
# [0, 1); a cell that is all zero is masked, and any other may still have a channel at zero.
Thumbnail = NDArray[np.float32]


class Sample(NamedTuple):
    """A thumbnail, and what it can't show."""

    cells: Thumbnail
    clipped: float  # the share of cells that were masked for being too bright
    framing: Framing | None = None  # while the lens's shading is still in the cells
    temperature_k: float | None = None  # by which the ISP chose its shading table

    @property
    def brightness(self) -> float:
        """The mean of green, with clipped cells counted as 1."""
        return totals(self.cells)[2] * 3 / self.cells.size + self.clipped

    def shaded(self, sensor: Sensor, temperature_k: float | None = None) -> Sample:
        """With the lens's shading corrected. This needs no buffer, so it can be left to another thread."""
        if self.framing is None or sensor.tuning is None:
            return self
        kelvin = temperature_k or self.temperature_k or self._rough_kelvin(sensor)
        steps = round(1e6 / _SHADING_STEP_MIRED / kelvin)
        return Sample(
            multiplied(self.cells, _shading(sensor, self.cells.shape, self.framing, steps)), self.clipped
        )

    def _rough_kelvin(self, sensor: Sensor) -> float:
        """The picture's mean colour is near enough to its light to choose a table."""
        _, r, g, b = totals(self.cells)
        if not (sensor.locus and r > 0 and g > 0 and b > 0):
            return REFERENCE_K
        red, green, blue = _mean_shading(sensor, self.framing)
        return sensor.locus.temperature_and_tint(Illuminant(r * red, g * green, b * blue))[0]


@lru_cache(maxsize=128)  # every step from a flame to a blue sky
def _shading(sensor: Sensor, shape: tuple[int, ...], framing: Framing, steps: int) -> NDArray[np.float32]:
    assert sensor.tuning
    kelvin = sensor.tuning.shading_k(1e6 / _SHADING_STEP_MIRED / max(steps, 1))
    return shading_gains(sensor.tuning.alsc, shape[:2], kelvin, framing)


@lru_cache(maxsize=16)
def _mean_shading(sensor: Sensor, framing: Framing) -> list[float]:
    steps = round(1e6 / _SHADING_STEP_MIRED / REFERENCE_K)
    means: list[float] = _shading(sensor, (ROWS, COLUMNS, 3), framing, steps).mean(axis=(0, 1)).tolist()
    return means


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
def multiplied(cells: Thumbnail, gains: NDArray[np.float32]) -> Thumbnail:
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
