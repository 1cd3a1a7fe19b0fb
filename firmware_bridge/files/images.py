"""Any file of linear sensor data, with the sensor that took it."""

from __future__ import annotations

import re
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from firmware_bridge.colour import Floats, Gains
from firmware_bridge.errors import InputError
from firmware_bridge.files.linear import read_linear
from firmware_bridge.files.raw import read_raw
from firmware_bridge.frames.formats import parse_format
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.sensor import Sensor, lookup, modes
from firmware_bridge.support.storage import check_size

MAX_FILE_BYTES = 1 << 30
_MAX_PADDING = 256  # bytes at the end of a row

_LINEAR = {".png", ".tif", ".tiff"}
_DUMPS = {".raw", ".bin"}
_GAMMA_ENCODED = {".jpg", ".jpeg", ".webp", ".heic", ".avif", ".bmp", ".gif"}
_LIBRAW = {".dng", ".arw", ".cr2", ".cr3", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".srw"}
IMAGE_SUFFIXES = frozenset(_LINEAR | _DUMPS | _LIBRAW)


@dataclass(frozen=True)
class ReadOptions:
    """What a file may not say of itself. Levels are in the file's own units."""

    sensor: Sensor | str | None = None
    black_level: float | None = None
    white_level: float | None = None
    format: str | None = None  # this and the rest describe a raw dump
    size: tuple[int, int] | None = None
    stride: int | None = None


@dataclass(frozen=True)
class ImageFile:
    image: RawFrame | Floats
    sensor: Sensor
    time_s: float | None = None  # when it was taken, by the camera's calendar
    as_shot: Gains | None = None  # the gains that were in force, right or wrong


class UnknownSensorError(InputError):
    """A Pi DNG names no sensor. Its pixels are at hand all the same."""

    def __init__(self, path: Path, frame: RawFrame | None = None) -> None:
        super().__init__(f"{path} is a Pi DNG that names no sensor: add --sensor, such as --sensor imx708")
        self.path, self.frame = path, frame

    def __reduce__(self) -> tuple[type, tuple[Path]]:
        return type(self), (self.path,)


def read_image(path: Path, options: ReadOptions = ReadOptions()) -> ImageFile:
    """A Bayer file that LibRaw knows, a linear PNG or TIFF, or a dump of a raw buffer."""
    check_size(path, MAX_FILE_BYTES, "image")
    suffix = path.suffix.lower()
    if suffix in _GAMMA_ENCODED:
        raise InputError(f"{path} is gamma-encoded and already balanced: use the raw file (DNG) of that shot")
    if suffix in _LINEAR:
        pixels = read_linear(path, options.black_level, options.white_level)
        return ImageFile(pixels, _given_sensor(options, None) or Sensor.uncalibrated())
    if suffix in _DUMPS or (options.format and suffix not in _LIBRAW):
        return _read_dump(path, options)
    frame, tags = read_raw(path, options.black_level, options.white_level)
    # A Pi 5 always delivers 16 bits, and an earlier Pi never does.
    platform = ("pisp" if frame.white > 4095 else "vc4") if tags.from_pi else None
    if not (sensor := _given_sensor(options, platform)):
        if tags.from_pi:
            if not (name := lookup.name_within(tags.model)):
                raise UnknownSensorError(path, frame)
            sensor = Sensor.named(name, platform)
        elif tags.xyz_to_camera is None:
            sensor = Sensor.uncalibrated(tags.model)
        else:
            sensor = Sensor.from_colour_matrix(tags.xyz_to_camera, tags.model)
    return ImageFile(_framed(frame, sensor), sensor, tags.time_s, tags.as_shot)


def list_images(folder: Path) -> list[Path]:
    """A folder's readable files, in the order of their names, with 9 before 10."""
    files = (
        path for path in folder.iterdir() if path.suffix.lower() in IMAGE_SUFFIXES and path.name[0] != "."
    )
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), path.name))


def _given_sensor(options: ReadOptions, platform: str | None) -> Sensor | None:
    return Sensor.named(options.sensor, platform) if isinstance(options.sensor, str) else options.sensor


def _framed(frame: RawFrame, sensor: Sensor) -> RawFrame:
    area, _, hflip, vflip, _ = modes.framing_of(sensor.name, frame.size, frame.layout.order)
    return replace(frame, sensor_area=area, hflip=hflip, vflip=vflip)


def _read_dump(path: Path, options: ReadOptions) -> ImageFile:
    if not (options.format and options.size):
        raise InputError(f"{path} is a raw dump: describe it, as in --format SRGGB10_CSI2P --size 1920x1080")
    layout, (width, height) = parse_format(options.format), options.size
    sensor = _given_sensor(options, "pisp" if layout.bits == 16 else "vc4")
    if options.black_level is None and not (sensor and sensor.tuning):
        raise InputError(f"{path} is a raw dump, which states no black level: add --sensor or --black-level")
    length, row_bytes = path.stat().st_size, layout.row_bytes(width)
    stride = options.stride or max(length // height, row_bytes)
    wanted = f"{width}×{height} {options.format}"
    if length < height * stride:
        raise InputError(
            f"{path} is too short: {wanted} takes {height * stride} bytes, not {length}; check both"
        )
    if not options.stride and (length % height or stride > row_bytes + _MAX_PADDING):
        raise InputError(f"{path} is not one frame of {wanted}: check the size and format, or add --stride")

    def on_16_bits(level: float) -> float:
        """A level past the format's range can only be on picamera2's 16-bit scale already."""
        return level if level >= 2**layout.bits else level * 2 ** (16 - layout.bits)

    frame = RawFrame(
        np.fromfile(path, np.uint8, height * stride).reshape(height, stride),
        options.format,
        options.size,
        None if options.black_level is None else (on_16_bits(options.black_level),) * 4,
        on_16_bits(options.white_level) if options.white_level else None,
    )
    sensor = sensor or Sensor.uncalibrated()
    return ImageFile(_framed(frame, sensor), sensor)
