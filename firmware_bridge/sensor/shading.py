"""The lens shading correction that the ISP applies before colour gains, from a tuning's tables."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.colour import Floats
from firmware_bridge.region import WHOLE, Region
from firmware_bridge.sensor.tuning import SHADING_GRIDS, Alsc, ShadingTable

NO_LIFT = (1.0, 1.0)


class Framing(NamedTuple):
    """Which part of the lens a picture looks through; see RawFrame."""

    sensor_area: Region = WHOLE
    crop: Region = WHOLE
    hflip: bool = False
    vflip: bool = False
    lift: tuple[float, float] = NO_LIFT


def shading_gains(
    alsc: Alsc, shape: tuple[int, ...], temperature_k: float, framing: Framing
) -> NDArray[np.float32]:
    """(rows, columns, 3) multipliers for a grid of cells over the visible crop."""
    sensor_area, crop, hflip, vflip, lift = framing

    def in_mode(table: Floats) -> Floats:
        return resample(table[:: -1 if vflip else 1, :: -1 if hflip else 1], table.shape, sensor_area)

    gains = np.ones((*shape, 3), np.float32)
    for channel, tables in ((0, alsc.calibrations_Cr), (2, alsc.calibrations_Cb)):
        if tables:
            # libcamera scales each colour table so that its least value within the mode is 1.
            table = in_mode(_at_temperature(tables, temperature_k))
            gains[..., channel] = resample(table / table.min(), shape, crop)
    if alsc.luminance_lut:
        luminance = resample(in_mode(as_grid(alsc.luminance_lut)), shape, crop)
        gains *= np.maximum(1 + (luminance - 1) * alsc.luminance_strength, 0)[..., None]
    if lift != NO_LIFT:
        gains[..., ::2] *= lift
    return gains


def as_grid(table: tuple[float, ...]) -> Floats:
    return np.reshape(table, SHADING_GRIDS[len(table)])


def resample(table: Floats, shape: tuple[int, ...], region: Region = WHOLE) -> Floats:
    """Bilinear samples of a cell-centred table, at the centres of a grid of cells over `region`."""
    down = _weights(table.shape[0], shape[0], region.top, region.height)
    across = _weights(table.shape[1], shape[1], region.left, region.width)
    return down @ table @ across.T


def _weights(known: int, wanted: int, start: float, size: float) -> Floats:
    return interpolation(known, (start + size * (np.arange(wanted) + 0.5) / wanted) * known - 0.5)


def interpolation(known: int, positions: Floats) -> Floats:
    """The matrix that takes `known` values to those at fractional indices. Past the ends they stay level."""
    return np.asarray(np.maximum(0, 1 - abs(positions.clip(0, known - 1)[:, None] - np.arange(known))))


def _at_temperature(tables: tuple[ShadingTable, ...], temperature_k: float) -> Floats:
    ordered = sorted(tables, key=lambda entry: entry.ct)
    place = np.interp(temperature_k, [entry.ct for entry in ordered], range(len(ordered)))
    below, above = as_grid(ordered[int(place)].table), as_grid(ordered[int(np.ceil(place))].table)
    return np.asarray(below + place % 1 * (resample(above, below.shape) - below))
