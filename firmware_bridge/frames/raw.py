"""One raw Bayer frame, in the camera's own buffer."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.errors import InputError
from firmware_bridge.frames.formats import RUN_PIXELS, RawFormat, parse_format
from firmware_bridge.region import WHOLE, Region
from firmware_bridge.sensor.shading import Framing


@dataclass(frozen=True, eq=False)
class RawFrame:
    """A view of raw pixels, with picamera2's conventions. Nothing is copied.

    The pixels lie the same way up as the picture, since the sensor does the flipping; the flips
    matter only because lens shading is fixed to the sensor.
    """

    buffer: NDArray[np.uint8]  # (height, stride), padding included
    format: str  # libcamera's name, such as "SRGGB10_CSI2P"
    size: tuple[int, int]  # width, height in pixels
    black_levels: tuple[float, ...] | None = None  # R, Gr, Gb, B on the 16-bit scale; else the sensor's
    white_level: float | None = None  # on the 16-bit scale; else the format's largest value
    crop: Region = WHOLE  # the part of this frame that the picture shows
    sensor_area: Region = WHOLE  # the part of the unflipped sensor that this frame covers
    hflip: bool = False
    vflip: bool = False
    temperature_k: float | None = None  # selects the shading table; else the frame's mean colour does

    def __post_init__(self) -> None:
        # Compiled code checks no bounds: these tests are all that keeps it inside the buffer.
        buffer, (width, height) = self.buffer, self.size
        if not isinstance(buffer, np.ndarray) or buffer.dtype != np.uint8 or buffer.ndim != 2:
            raise InputError(
                "a raw buffer must be a uint8 array of shape (height, stride), as picamera2's is"
            )
        if width < RUN_PIXELS or height < 2:
            raise InputError(f"a raw frame must be at least {RUN_PIXELS}×2 pixels, not {width}×{height}")
        row_bytes = self.layout.row_bytes(width)
        if buffer.shape[0] < height or buffer.shape[1] < row_bytes:
            raise InputError(
                f"the raw buffer is too short: {width}×{height} {self.format} needs {height} rows of "
                f"{row_bytes} bytes, not {buffer.shape[0]} of {buffer.shape[1]}; check the size and format"
            )
        if not buffer.flags.c_contiguous:
            object.__setattr__(self, "buffer", np.ascontiguousarray(buffer))
        if self.black_levels is not None:
            levels = tuple(map(float, self.black_levels))
            if len(levels) != 4 or not all(0 <= level < self.white for level in levels):
                raise InputError(
                    f"black levels must be four numbers (R, Gr, Gb, B) on the 16-bit scale, "
                    f"below the white level {self.white:g}, not {self.black_levels!r}"
                )
            object.__setattr__(self, "black_levels", levels)
        for name in ("crop", "sensor_area"):
            if (region := getattr(self, name)) is not WHOLE:
                object.__setattr__(self, name, Region.checked(region))

    @property
    def layout(self) -> RawFormat:
        return parse_format(self.format)

    @property
    def framing(self) -> Framing:
        return Framing(self.sensor_area, self.crop, self.hflip, self.vflip)

    @property
    def white(self) -> float:
        """The level at which pixels clip, on the 16-bit scale."""
        return self.white_level or 65536.0 - 2 ** (16 - self.layout.bits)
