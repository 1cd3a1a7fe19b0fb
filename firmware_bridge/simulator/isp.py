"""A virtual ISP: colour gains, the stock white balance while there are none, and the picture."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from firmware_bridge.colour import Floats, Gains
from firmware_bridge.decoding import unpack
from firmware_bridge.raw_format import RUN_PIXELS
from firmware_bridge.raw_frame import RawFrame
from firmware_bridge.region import WHOLE
from firmware_bridge.rendering import demosaic, site_planes, to_srgb8
from firmware_bridge.sensor import Sensor
from firmware_bridge.shading import shading_gains
from firmware_bridge.simulator.stock_awb import StockAwb, temperature_of
from firmware_bridge.tuning import Awb, Tuning

MAX_GAIN = 16 - 1 / 1024

_STATISTICS_WIDTH = 64
_CLIP_LEVEL = 0.98


class VirtualIsp:
    def __init__(self, sensor: Sensor) -> None:
        self._sensor = sensor
        self._tuning = sensor.tuning or Tuning(Awb(bayes=0))
        self._stock = StockAwb(self._tuning)
        self.automatic = True  # whether the stock white balance chooses the gains

    @property
    def gains(self) -> Gains:
        """Those that the next frame will get."""
        return self._stock.gains

    @property
    def temperature_k(self) -> float:
        return temperature_of(self.gains, self._tuning)

    def set_gains(self, gains: Gains) -> None:
        """As in libcamera, a gain of zero hands control back to the stock white balance."""
        self.automatic = 0 in gains
        if not self.automatic:
            self._stock.hold(Gains(*(min(gain, MAX_GAIN) for gain in gains)))

    def process(self, frame: RawFrame, lux: float | None) -> Gains:
        """The gains that this frame gets. The stock white balance learns from it for the next."""
        applied = self.gains
        if self.automatic:
            self._stock.update(lambda: self._statistics(frame), lux)
        return applied

    def picture(self, frame: RawFrame, gains: Gains, size: tuple[int, int]) -> NDArray[np.uint8]:
        """The visible crop as (height, width, 3) sRGB."""
        kelvin = temperature_of(gains, self._tuning)
        if frame.size[0] * frame.crop.width < 2 * size[0]:
            linear = demosaic(frame, self._sensor, kelvin)
        else:
            linear, _ = self._quads(frame, size[0], kelvin)
        pixels = to_srgb8(linear, gains, self._sensor.to_srgb(kelvin), exposure=1.0)
        return np.asarray(Image.fromarray(pixels).resize(size, Image.Resampling.BILINEAR))

    def _statistics(self, frame: RawFrame) -> Floats:
        cells, peaks = self._quads(replace(frame, crop=WHOLE), _STATISTICS_WIDTH, self.temperature_k)
        return np.asarray(cells * (peaks < _CLIP_LEVEL)[..., None])

    def _quads(self, frame: RawFrame, least_width: int, kelvin: float) -> tuple[Floats, Floats]:
        """The visible crop with a pixel for each quad, and each quad's brightest raw level."""
        planes = site_planes(
            _thinned(frame, round(2 * least_width / frame.crop.width)), self._sensor, frame.crop
        )
        cells = np.stack([planes[0], (planes[1] + planes[2]) / 2, planes[3]], axis=-1).clip(0)
        cells *= shading_gains(self._tuning.alsc, cells.shape[:2], kelvin, frame.framing)
        return cells, planes.max(axis=0)


def _thinned(frame: RawFrame, least_width: int) -> RawFrame:
    """Every so many quads of a frame that is wider than need be, to save time and memory."""
    (width, height), layout = frame.size, frame.layout
    step = min(width // max(least_width, RUN_PIXELS), height // 2)
    if step < 2:
        return frame
    rows, columns = (
        (np.arange(step // 2, pixels // 2, step)[:, None] * 2 + (0, 1)).ravel() for pixels in (height, width)
    )
    pixels = unpack(replace(frame, buffer=frame.buffer[rows], size=(width, len(rows))))[:, columns]
    words = np.ascontiguousarray(pixels << (16 - layout.bits), "<u2").view(np.uint8)
    size = (len(columns), len(rows))
    return replace(frame, buffer=words, format=f"S{layout.order}16", size=size, white_level=frame.white)
