"""A simulated lens and sensor: shading, mosaic, shot and read noise, black level, clipping and packing."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.colour import Floats, Illuminant
from firmware_bridge.frames.encoding import pack
from firmware_bridge.frames.formats import parse_format
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.region import WHOLE, Region
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.isp import temperature_of
from firmware_bridge.sensor.shading import Framing, shading_gains
from firmware_bridge.simulator.world import View
from firmware_bridge.support.compiled import kernel, read_only

FULL_WELL_ELECTRONS = 6000.0
READ_NOISE_ELECTRONS = 2.5

_SHADING_GRID = (96, 128)
_NOISE_SAMPLES = 1 << 18
_STRIDE_MULTIPLE = 64


@dataclass(frozen=True)
class Mode:
    """How the sensor is read. See RawFrame for the geometry."""

    size: tuple[int, int] = (512, 384)
    format: str = "SRGGB10_CSI2P"
    sensor_area: Region = WHOLE
    crop: Region = WHOLE
    hflip: bool = False
    vflip: bool = False
    sensor_bits: int = 12  # a deeper format holds these in its high bits


class Imager:
    def __init__(
        self,
        sensor: Sensor,
        *,
        sensitivity: tuple[float, float] = (1.0, 1.0),
        noise: float = 1.0,
        seed: int = 0,
    ) -> None:
        """`sensitivity` is this unit's error in red and blue; `noise` scales the noise, and 0 removes it."""
        self._sensor, self._noise = sensor, noise
        self._sensitivity = np.array([sensitivity[0], 1.0, sensitivity[1]])
        self._random = np.random.default_rng(seed)

    def sees(self, light: Illuminant) -> Illuminant:
        """The light as this unit records it."""
        return Illuminant.from_rgb(self._sensitivity * light)

    def expose(self, view: View, mode: Mode) -> RawFrame:
        layout, (width, height), area = parse_format(mode.format), mode.size, mode.sensor_area
        bits = min(layout.bits, mode.sensor_bits)
        black, white = self._sensor.black_level / 2 ** (16 - bits), 2**bits - 1
        image = read_only(np.ascontiguousarray(view.image, np.float32))
        rows = _nearest(area.top, area.height, len(image), height)[:: -1 if mode.vflip else 1]
        columns = _nearest(area.left, area.width, image.shape[1], width)[:: -1 if mode.hflip else 1]

        kelvin = temperature_of(view.light.gains, self._sensor.tuning) if self._sensor.tuning else 0.0
        correction = _shading(self._sensor, Framing(area, WHOLE, mode.hflip, mode.vflip), round(kelvin, -1))
        response = self._sensitivity * view.exposure * view.gain * (white - black)
        signal = _mosaic(
            image,
            np.ascontiguousarray(rows),
            np.ascontiguousarray(columns),
            np.array(["RGB".index(colour) for colour in layout.order]),
            response.astype(np.float32) / correction,
        )

        # Drawing fresh noise would take most of the time, so each row starts at a random place in a table.
        starts = self._random.integers(_NOISE_SAMPLES - width, size=height)
        electron = view.gain * (white - black) / FULL_WELL_ELECTRONS
        variances = self._noise**2 * np.array([electron, (READ_NOISE_ELECTRONS * electron) ** 2])
        pixels = _digitise(signal, _noise_table(), starts, variances, black, white)
        pixels <<= layout.bits - bits
        return RawFrame(
            pack(pixels, mode.format, _STRIDE_MULTIPLE),
            mode.format,
            mode.size,
            (self._sensor.black_level,) * 4,
            crop=mode.crop,
            sensor_area=area,
            hflip=mode.hflip,
            vflip=mode.vflip,
        )


def _nearest(start: float, size: float, known: int, wanted: int) -> NDArray[np.int64]:
    """Which of `known` pixels lies under each of `wanted` pixels that cover a span, given in fractions."""
    centres = np.arange(wanted) + 0.5
    if size * known > wanted:  # detail finer than the pixels would give false colours: a quad sees one point
        centres = centres // 2 * 2 + 1
    places = (start + size * centres / wanted) * known
    return places.astype(np.int64).clip(0, known - 1)


@lru_cache(maxsize=16)
def _shading(sensor: Sensor, framing: Framing, temperature_k: float) -> NDArray[np.float32]:
    """The ISP's correction on a fine grid. A simulated lens darkens by just as much."""
    if sensor.tuning is None:
        return np.ones((1, 1, 3), np.float32)
    return shading_gains(sensor.tuning.alsc, _SHADING_GRID, temperature_k, framing)


@cache
def _noise_table() -> NDArray[np.float32]:
    return np.random.default_rng(0).standard_normal(_NOISE_SAMPLES, np.float32)


@kernel
def _mosaic(
    image: Floats,
    rows: NDArray[np.int64],
    columns: NDArray[np.int64],
    order: NDArray[np.int64],
    gains: Floats,
) -> NDArray[np.float32]:
    height, width = len(rows), len(columns)
    signal = np.empty((height, width), np.float32)
    cells = np.arange(width) * gains.shape[1] // width
    for y in range(height):
        seen, shading = image[rows[y]], gains[y * len(gains) // height]
        for x in range(width):
            channel = order[2 * (y & 1) + (x & 1)]
            signal[y, x] = seen[columns[x], channel] * shading[cells[x], channel]
    return signal


@kernel
def _digitise(
    signal: Floats, noise: Floats, starts: NDArray[np.int64], variances: Floats, black: float, white: int
) -> NDArray[np.uint16]:
    """`variances` are the shot noise's for each unit of signal, and the read noise's."""
    pixels = np.empty(signal.shape, np.uint16)
    shot, read = np.float32(variances[0]), np.float32(variances[1])
    zero, offset, top = np.float32(0), np.float32(black + 0.5), np.float32(white)
    for y in range(len(signal)):
        row, draws = signal[y], noise[starts[y] :]
        for x in range(len(row)):
            level = min(row[x], 2 * top) if row[x] > zero else zero
            level += offset + draws[x] * np.sqrt(shot * level + read)
            pixels[y, x] = np.int32(min(max(level, zero), top))
    return pixels
