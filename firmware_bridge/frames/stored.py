"""Frames as files hold them: RGB in the file's own numbers, and any frame with a map of its lens's gains."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.colour import Floats
from firmware_bridge.frames.interface import Frame
from firmware_bridge.frames.linear import LinearFrame
from firmware_bridge.frames.sample import Sample, multiplied
from firmware_bridge.region import WHOLE, Region
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.shading import resample

_SAMPLED_SIDE = 1024  # pixels; a thumbnail takes fewer than 400 each way


@dataclass(frozen=True, eq=False)
class StoredFrame:
    """Only the pixels that are asked for become floats, so an estimate needs no copy of a large picture."""

    pixels: NDArray[Any]  # (height, width, 3), or 4 with an alpha that masks wherever it is 0
    black_levels: tuple[float, ...]  # R, G and B
    white_level: float

    def sample(self, sensor: Sensor, area: Region = WHOLE) -> Sample:
        part = self.pixels[area.slices(*self.pixels.shape[:2])]
        step = max(min(part.shape[:2]) // _SAMPLED_SIDE, 1)
        return LinearFrame(self._scaled(part[step // 2 :: step, step // 2 :: step])).sample(sensor)

    def linear_rgb(self, sensor: Sensor, temperature_k: float | None) -> Floats:
        return self._scaled(self.pixels)

    def _scaled(self, stored: NDArray[Any]) -> Floats:
        black = np.array(self.black_levels, np.float32)
        pixels = stored[..., :3].astype(np.float32, order="C")
        if black.any():
            pixels -= black
        pixels /= np.float32(self.white_level - max(self.black_levels))
        if stored.shape[2] == 4:
            pixels[stored[..., 3] == 0] = 0
        return np.maximum(pixels, 0, out=pixels)


@dataclass(frozen=True, eq=False)
class GainMappedFrame:
    """The gains act after sampling, so that they move no pixel into clipping or out of it."""

    frame: Frame
    gains: Floats  # (rows, columns, 3), at the centres of a grid of cells over the whole frame

    def sample(self, sensor: Sensor, area: Region = WHOLE) -> Sample:
        cells, clipped, *_ = self.frame.sample(sensor, area)
        gains = [resample(self.gains[..., channel], cells.shape, area) for channel in range(3)]
        return Sample(multiplied(cells, np.stack(gains, axis=-1, dtype=np.float32)), clipped)

    def linear_rgb(self, sensor: Sensor, temperature_k: float | None) -> Floats:
        rgb = self.frame.linear_rgb(sensor, temperature_k)
        for channel in range(3):
            rgb[..., channel] *= resample(self.gains[..., channel], rgb.shape)
        return rgb
