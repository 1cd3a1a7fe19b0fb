"""A virtual ISP: colour gains, the stock white balance while there are none, and the picture."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from firmware_bridge.colour import Floats, Gains
from firmware_bridge.frames.decoding import unpack
from firmware_bridge.frames.formats import RUN_PIXELS
from firmware_bridge.frames.grid import CLIP_LEVEL
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.frames.rendering import to_srgb8
from firmware_bridge.region import WHOLE
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.isp import temperature_of
from firmware_bridge.sensor.shading import shading_gains
from firmware_bridge.sensor.tuning import Awb, Tuning
from firmware_bridge.simulator.stock_awb import StockAwb

MAX_GAIN = 16 - 1 / 1024

_STATISTICS_WIDTH = 128
_BAND_PIXELS = 1 << 16  # rendered at a time, since each takes some 80 bytes on the way. A quad counts as two.

Places = NDArray[np.intp]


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
        matrix, crop = self._sensor.to_srgb(kelvin), frame.crop
        by_quads = frame.size[0] * crop.width >= 2 * size[0]
        down, across = _some_quads(frame, round(2 * size[0] / crop.width))
        width, height = (len(across), len(down)) if by_quads else frame.size
        rows, columns = crop.slices(height, width)
        image = np.empty((rows.stop - rows.start, columns.stop - columns.start, 3), np.uint8)
        for top in range(0, len(image), step := max(_BAND_PIXELS // (1 + by_quads) // width, 1)):
            part = image[top : top + step]
            band = replace(
                frame, crop=crop._replace(top=(rows.start + top) / height, height=len(part) / height)
            )
            if by_quads:
                linear = self._quads(frame, down[rows][top : top + step], across)[0][:, columns]
            else:
                linear = self._demosaiced(band)
            part[:] = to_srgb8(self._shaded(linear, band, kelvin), gains, matrix, 1.0, self._tuning.contrast)
        if image.shape[1::-1] == size:
            return image
        return np.asarray(Image.fromarray(image).resize(size, Image.Resampling.BILINEAR))

    def _statistics(self, frame: RawFrame) -> Floats:
        whole = replace(frame, crop=WHOLE)
        cells, peaks = self._quads(whole, *_some_quads(whole, _STATISTICS_WIDTH))
        return self._shaded(cells * (peaks < CLIP_LEVEL)[..., None], whole, self.temperature_k)

    def _quads(self, frame: RawFrame, down: Places, across: Places) -> tuple[Floats, Floats]:
        """As RawFrame.quads, for some rows and columns of them."""
        layout, (rows, columns) = (
            frame.layout,
            ((2 * each[:, None] + (0, 1)).ravel() for each in (down, across)),
        )
        pixels = unpack(frame.buffer[rows], layout, frame.size[0]).take(columns, axis=1) << 16 - layout.bits
        words, size = pixels.view(np.uint8), (len(columns), len(rows))
        some = replace(frame, buffer=words, format=f"S{layout.order}16", size=size, white_level=frame.white)
        return some.quads(self._sensor, WHOLE)

    def _demosaiced(self, frame: RawFrame) -> Floats:
        """The crop at full size, from just its own rows and a quad on either side."""
        width, height = frame.size
        rows, columns = frame.crop.slices(height, width)
        top = max(rows.start // 2 * 2 - 2, 0)
        buffer = frame.buffer[top : min(rows.stop + 3, height)]
        black = frame.black_levels or self._sensor.black_levels
        strip = replace(frame, buffer=buffer, size=(width, len(buffer)), crop=WHOLE, black_levels=black)
        return strip.linear_rgb(Sensor.uncalibrated(), None)[rows.start - top : rows.stop - top, columns]

    def _shaded(self, linear: Floats, frame: RawFrame, kelvin: float) -> Floats:
        return linear * shading_gains(self._tuning.alsc, linear.shape[:2], kelvin, frame.framing)


def _some_quads(frame: RawFrame, least_width: int) -> tuple[Places, Places]:
    """Every so many rows and columns of a frame that is wider than need be, to save time and memory."""
    width, height = frame.size
    step = max(min(width // max(least_width, RUN_PIXELS), height // 2), 1)
    return np.arange(step // 2, height // 2, step), np.arange(step // 2, width // 2, step)
