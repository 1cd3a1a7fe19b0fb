"""A picture that an ISP has finished, turned back into the sensor's linear RGB."""

from __future__ import annotations

import io
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from firmware_bridge.colour import Floats, Gains
from firmware_bridge.errors import InputError
from firmware_bridge.frames.linear import LinearFrame
from firmware_bridge.frames.sample import COLUMNS, ROWS, Sample
from firmware_bridge.region import WHOLE, Region
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.isp import LINEAR_LEVELS, temperature_of, tone_curve

MAX_PIXELS = 70_000_000  # more than any Pi camera has
CLIPPED = 250  # of 255: compression spreads a clipped value about this far
_LUMA = np.array([0.299, 0.587, 0.114])
_AREA_PIXELS = 32  # across even a small area, since colour is stored at half the size and bleeds

Pixels = NDArray[np.uint8]
Size = tuple[int, int]


class Look(NamedTuple):
    """libcamera's controls of those names, as the camera's owner has set them."""

    contrast: float = 1.0
    saturation: float = 1.0


class FinishedPicture:
    """It is decoded only when it is asked for, and only as finely as need be."""

    def __init__(self, decode: Callable[[Size | None], Pixels], jpeg: bytes | None = None) -> None:
        """`decode` gives RGB of at least a width and height, if it has that many pixels; or with None, all."""
        self.decode, self.jpeg = decode, jpeg
        self._cells: dict[tuple[Region, float], Sample] = {}

    @classmethod
    def of_jpeg(cls, data: bytes) -> FinishedPicture:
        def decode(least: Size | None) -> Pixels:
            try:
                image = Image.open(io.BytesIO(data), formats=["JPEG"])
                if image.width * image.height > MAX_PIXELS:
                    raise OSError("it is too large")
                image.draft("RGB", least)
                return np.asarray(image.convert("RGB"))
            except (OSError, Image.DecompressionBombError) as error:
                raise InputError("its picture is not a whole JPEG of a camera's size") from error

        return cls(decode, data)

    def cells(self, sensor: Sensor, area: Region, contrast: float) -> Sample:
        """With only the tone curve undone, which takes no knowledge of the gains."""
        if (area, contrast) not in self._cells:
            least = max(2 * COLUMNS, _AREA_PIXELS / area.width), max(2 * ROWS, _AREA_PIXELS / area.height)
            pixels = self.decode((round(min(least[0], 1e5)), round(min(least[1], 1e5))))
            linear = linear_levels(sensor, contrast).take(pixels[area.slices(*pixels.shape[:2])])
            cells = LinearFrame(linear).sample(sensor)
            if cells.clipped > 0.5:
                # It may be the gains that clip red or blue. What is left of them still shows the way out.
                cells = LinearFrame(np.minimum(linear, np.array([0.999, 1, 0.999], "f4"))).sample(sensor)
            self._cells[area, contrast] = cells
        return self._cells[area, contrast]


class FinishedFrame(NamedTuple):
    """The ISP has corrected the lens's shading already."""

    picture: FinishedPicture
    gains: Gains  # that made it
    look: Look = Look()

    def sample(self, sensor: Sensor, area: Region = WHOLE) -> Sample:
        cells, clipped, *_ = self.picture.cells(sensor, area, self.look.contrast)
        return Sample(self._unbalanced(cells, sensor), clipped)

    def gather(self, sensor: Sensor, area: Region = WHOLE) -> Callable[[], Sample]:
        """At once, since a picture that does not decode is its camera's to report."""
        sample = self.sample(sensor, area)
        return lambda: sample

    def linear_rgb(self, sensor: Sensor, temperature_k: float | None) -> Floats:
        return self._unbalanced(
            linear_levels(sensor, self.look.contrast).take(self.picture.decode(None)), sensor
        )

    def _unbalanced(self, linear: NDArray[np.float32], sensor: Sensor) -> NDArray[np.float32]:
        return (
            np.asarray(linear.reshape(-1, 3) @ undoing(sensor, self.gains, self.look.saturation))
            .reshape(linear.shape)
            .clip(0, 0.999)
        )


@lru_cache(maxsize=32)
def linear_levels(sensor: Sensor, contrast: float) -> NDArray[np.float32]:
    """For each 8-bit value. One that is clipped gives 1. Contrast stretches the tone curve about its middle."""
    curve, shown = tone_curve(sensor.tuning.contrast if sensor.tuning else None), np.arange(256)
    encoded = (shown - 127.5) / contrast + 127.5
    return np.where(np.maximum(shown, encoded) < CLIPPED, np.interp(encoded, curve, LINEAR_LEVELS), 1).astype(
        "f4"
    )


@lru_cache(maxsize=64)
def undoing(sensor: Sensor, gains: Gains, saturation: float) -> NDArray[np.float32]:
    """From rows of linear sRGB to rows of sensor RGB. The ISP scales gains so that none is under 1."""
    matrix = sensor.to_srgb(temperature_of(gains, sensor.tuning) if sensor.tuning else None)
    matrix = (saturation * np.eye(3) + (1 - saturation) * _LUMA) @ matrix
    return np.asarray(np.linalg.pinv(matrix * (gains.red, 1, gains.blue) / min(*gains, 1)).T, np.float32)
