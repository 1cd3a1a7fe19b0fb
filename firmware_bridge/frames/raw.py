"""One raw Bayer frame, in the camera's own buffer."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from firmware_bridge.errors import InputError
from firmware_bridge.frames.decoding import Pixels, sample_cells, unpack
from firmware_bridge.frames.formats import COMP1_FLOOR, RUN_PIXELS, Packing, RawFormat, parse_format
from firmware_bridge.frames.grid import CLIP_LEVEL, Grid, gathering_grid, levels, sampling_grid
from firmware_bridge.frames.linear import LinearFrame
from firmware_bridge.frames.sample import Sample, Thumbnail
from firmware_bridge.region import WHOLE, Region
from firmware_bridge.sensor import REFERENCE_K, Sensor
from firmware_bridge.sensor.shading import NO_LIFT, Framing, shading_gains
from firmware_bridge.support.compiled import read_only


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
    lift: tuple[float, float] = NO_LIFT  # of red and blue, by the ISP's adaptive shading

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
        return Framing(self.sensor_area, self.crop, self.hflip, self.vflip, self.lift)

    @property
    def white(self) -> float:
        """The level at which pixels clip, on the 16-bit scale."""
        return self.white_level or 65536.0 - 2 ** (16 - self.layout.bits)

    def sample(self, sensor: Sensor, area: Region = WHOLE) -> Sample:
        crop = self.crop if area is WHOLE else self.crop.part(area)
        if self._is_narrow(crop):
            quads, peaks = self.quads(sensor, crop)
            cells, clipped, *_ = LinearFrame(quads + (peaks >= CLIP_LEVEL)[..., None]).sample(sensor)
            return self._framed(sensor, crop, cells, clipped)
        return self._decoded(sensor, crop, self.buffer, sampling_grid(self.layout, *self.size, crop))

    def gather(self, sensor: Sensor, area: Region = WHOLE) -> Callable[[], Sample]:
        """`sample`, for later: copies only the rows that it reads, so the buffer can go back to the camera."""
        crop = self.crop if area is WHOLE else self.crop.part(area)
        if self._is_narrow(crop):
            sample = self.sample(sensor, area)
            return lambda: sample
        rows, grid = gathering_grid(self.layout, *self.size, crop)
        return partial(self._decoded, sensor, crop, self.buffer.take(rows, axis=0), grid)

    def linear_rgb(self, sensor: Sensor, temperature_k: float | None) -> NDArray[np.float32]:
        """Demosaiced bilinearly."""
        planes = self._site_planes(sensor, WHOLE)
        height, width = 2 * planes.shape[1], 2 * planes.shape[2]
        rgb = np.zeros((height, width, 3), np.float32)
        for plane, site, channel, share in zip(
            planes, self.layout.sites, (0, 1, 1, 2), (1, 0.5, 0.5, 1), strict=True
        ):
            left, top = 1.25 - site % 2 / 2, 1.25 - site // 2 / 2  # a site lies off its quad's centre
            box = (left, top, left + width / 2, top + height / 2)
            padded = Image.fromarray(np.pad(plane * np.float32(share), 1, mode="edge"))
            rgb[..., channel] += np.asarray(padded.resize((width, height), Image.Resampling.BILINEAR, box))
        rgb = rgb[self.crop.slices(height, width)]
        if sensor.tuning:
            kelvin = sensor.tuning.shading_k(temperature_k or REFERENCE_K)
            rgb *= shading_gains(sensor.tuning.alsc, rgb.shape[:2], kelvin, self.framing)
        return rgb

    def shading(self, sensor: Sensor, temperature_k: float | None) -> NDArray[np.float32]:
        """(rows, columns, 3) gains that correct the lens, on a grid of cells over the whole frame."""
        if sensor.tuning is None:
            return np.ones((1, 1, 3), np.float32)
        kelvin = sensor.tuning.shading_k(temperature_k or REFERENCE_K)
        return shading_gains(sensor.tuning.alsc, (96, 128), kelvin, self.framing._replace(crop=WHOLE))

    def quads(self, sensor: Sensor, part: Region) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
        """A part of the frame with an RGB pixel for each quad, and each quad's brightest level."""
        planes = self._site_planes(sensor, part)
        return np.stack([planes[0], (planes[1] + planes[2]) / 2, planes[3]], -1).clip(0), planes.max(axis=0)

    def unpacked(self) -> Pixels:
        """(height, width) values at the format's own depth. Black is still included."""
        return unpack(self.buffer[: self.size[1]], self.layout, self.size[0])

    def _is_narrow(self, crop: Region) -> bool:
        """Whether it may hold no whole run of pixels."""
        return crop.width * self.size[0] < 2 * RUN_PIXELS

    def _decoded(self, sensor: Sensor, crop: Region, buffer: NDArray[np.uint8], grid: Grid) -> Sample:
        mixing = levels(self.layout, self.black_levels or sensor.black_levels, self.white)
        cells, count = sample_cells(read_only(buffer), int(self.layout.packing), *grid, *mixing)
        return self._framed(sensor, crop, cells, 3 * count / cells.size)

    def _framed(self, sensor: Sensor, crop: Region, cells: Thumbnail, clipped: float) -> Sample:
        black = min(self.black_levels or sensor.black_levels)
        if self.layout.packing == Packing.COMP1 and black < COMP1_FLOOR:
            # The OV5647's shadows lie below anything that the format holds, and would all look pink.
            cells[cells.min(axis=2) < 1.25 * (COMP1_FLOOR - black) / (self.white - black)] = 0
        framing = Framing(self.sensor_area, crop, self.hflip, self.vflip, self.lift)
        return Sample(cells, clipped, framing, self.temperature_k)

    def _site_planes(self, sensor: Sensor, part: Region) -> NDArray[np.float32]:
        """(4, rows, columns): R, Gr, Gb and B of the quads, with 0 for black and 1 for white."""
        width, height = self.size
        rows, columns = part.slices(height // 2, width // 2)
        band = unpack(self.buffer[2 * rows.start : 2 * rows.stop], self.layout, 2 * columns.stop)
        black = np.array(self.black_levels or sensor.black_levels, np.float32)
        sites = [band[site // 2 :: 2, 2 * columns.start + site % 2 :: 2] for site in self.layout.sites]
        planes = np.array(sites, np.float32)
        planes *= 2 ** (16 - self.layout.bits)
        planes -= black[:, None, None]
        planes /= self.white - black.min()
        return planes
