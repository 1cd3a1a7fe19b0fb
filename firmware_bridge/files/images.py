"""Any file of linear sensor data, with the sensor that took it."""

from __future__ import annotations

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.colour import Gains
from firmware_bridge.errors import InputError, within_memory
from firmware_bridge.files.arrays import container_of, read_array
from firmware_bridge.files.limits import MAX_FILE_BYTES
from firmware_bridge.files.linear import read_linear
from firmware_bridge.files.mosaics import read_mosaic
from firmware_bridge.files.options import ReadOptions
from firmware_bridge.files.origins import EARLIER_PI, UnknownSensorError, given_sensor, pi_sensor, placed
from firmware_bridge.files.raspistill import JPEG_SUFFIXES, appended_raw, has_appended_raw
from firmware_bridge.files.raw import read_raw, with_levels
from firmware_bridge.frames.interface import Frame
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.frames.stored import GainMappedFrame
from firmware_bridge.sensor import Sensor, lookup, modes
from firmware_bridge.support.storage import check_size

__all__ = [
    "IMAGE_SUFFIXES",
    "RAW_SUFFIXES",
    "ImageFile",
    "ReadOptions",
    "UnknownSensorError",
    "list_images",
    "list_series",
    "pictures_among",
    "read_image",
]

_DUMPS = {".raw", ".bin"}
_GAMMA_ENCODED = JPEG_SUFFIXES | {".webp", ".heic", ".avif", ".bmp", ".gif"}
RAW_SUFFIXES = {".dng", ".arw", ".cr2", ".cr3", ".nef", ".nrw", ".orf", ".pef", ".raf", ".rw2", ".srw"}
# These lie beside pictures for other reasons too.
_ARRAYS = {".npy", ".npz", ".pgm", ".fit", ".fits", ".fts"}
IMAGE_SUFFIXES = frozenset({".png", ".tif", ".tiff"} | _DUMPS | RAW_SUFFIXES)
_NOTHING_SAID = ReadOptions()
_with_matrix = lru_cache(maxsize=8)(Sensor.from_colour_matrix)  # so that the shots of a series share a sensor


@dataclass(frozen=True)
class ImageFile:
    image: Frame
    sensor: Sensor
    time_s: float | None = None  # when it was taken, by the camera's calendar
    as_shot: Gains | None = None  # the gains that were in force, right or wrong
    notes: tuple[str, ...] = ()  # what had to be guessed, each with the way to say otherwise


def read_image(path: Path, options: ReadOptions = _NOTHING_SAID) -> ImageFile:
    """A raw file that LibRaw knows, raspistill's JPEG+RAW, a linear picture, or a saved mosaic."""
    check_size(path, MAX_FILE_BYTES, "image")
    suffix = path.suffix.lower()
    with within_memory(str(path)):
        if suffix in _GAMMA_ENCODED:
            file = _from_jpeg(path, options)
        elif suffix not in RAW_SUFFIXES and (container := container_of(path)):
            array, gamma_encoded = read_array(path, container)
            if array.ndim < 3 or (options.format and _is_grey(array)):
                return _from_mosaic(path, array if array.ndim < 3 else array[..., 0], options)
            frame = read_linear(path, array, gamma_encoded, options.black_level, options.white_level)
            file = ImageFile(frame, given_sensor(options) or Sensor.uncalibrated())
        elif suffix in _DUMPS or (options.format and suffix not in RAW_SUFFIXES):
            return _from_mosaic(path, np.asarray(np.memmap(path, np.uint8, "r")), options)
        else:
            file = _from_raw(path, options)
    if options.format or options.stride:
        note = (
            f"--format and --stride describe mosaics, so they are not applied to {suffix} pictures like this"
        )
        return replace(file, notes=(*file.notes, note))
    return file


def list_images(folder: Path) -> list[Path]:
    """A folder's readable files, in the order of their names, with 9 before 10."""
    return _in_order(pictures_among(path for path in folder.iterdir() if not path.name.endswith("-plot.png")))


def list_series(folder: Path) -> list[Path]:
    """As `list_images`; but its JPEGs, if it has no raw files and those are the most. Results are left out."""
    stems, others = {path.stem for path in folder.iterdir()}, list_images(folder)
    jpegs = [
        path
        for path in folder.iterdir()
        if path.suffix.lower() in JPEG_SUFFIXES
        and not (path.name.startswith(".") or path.stem.rpartition("-balanced")[0] in stems)
    ]
    has_raw = any(path.suffix.lower() in RAW_SUFFIXES | _DUMPS for path in others)
    return others if has_raw or len(others) >= len(jpegs) else _in_order(jpegs)


def _in_order(files: list[Path]) -> list[Path]:
    return sorted(files, key=lambda path: re.sub(r"\d+", lambda number: number[0].zfill(20), path.name))


def pictures_among(paths: Iterable[Path]) -> list[Path]:
    """Saved arrays, and JPEGs that carry a raw frame, count only where there is nothing else."""
    shown = [(path, path.suffix.lower()) for path in paths if not path.name.startswith(".")]
    return [path for path, suffix in shown if suffix in IMAGE_SUFFIXES] or [
        path
        for path, suffix in shown
        if suffix in _ARRAYS or (suffix in JPEG_SUFFIXES and has_appended_raw(path))
    ]


def _is_grey(array: NDArray[Any]) -> bool:
    """A mosaic, as a program that knows only colour pictures saves it."""
    return array.ndim == 3 and bool((array[::16, :, :3] == array[::16, :, :1]).all())


def _module(options: ReadOptions) -> str | None:
    name = options.sensor if isinstance(options.sensor, str) else options.module
    return name and lookup.sensor_in_model(name)


def _from_mosaic(path: Path, array: NDArray[Any], options: ReadOptions) -> ImageFile:
    frame = read_mosaic(path, array, options)
    sensor = given_sensor(options, "pisp" if frame.layout.bits == 16 else "vc4") or Sensor.uncalibrated()
    if options.black_level is None and not sensor.tuning:
        raise InputError(f"{path} is a raw dump, which states no black level: add --sensor or --black-level")
    frame, notes = placed(frame, sensor, _module(options))
    return ImageFile(frame, sensor, notes=notes)


def _from_jpeg(path: Path, options: ReadOptions) -> ImageFile:
    if not (found := appended_raw(path) if path.suffix.lower() in JPEG_SUFFIXES else None):
        raise InputError(f"{path} is gamma-encoded and already balanced: use the raw file (DNG) of that shot")
    frame, model = found
    frame = with_levels(frame, options.black_level, options.white_level)
    # The first High Quality Cameras called themselves "testc".
    name = (
        "imx477"
        if model == "testc"
        else lookup.sensor_in_model(model) or next(iter(modes.chips_with(frame.size)), None)
    )
    sensor = pi_sensor(path, name, "vc4", frame, options)  # raspistill never ran on a Pi 5
    frame, notes = placed(frame, sensor, _module(options) or name)
    return ImageFile(frame, sensor, notes=notes)


def _from_raw(path: Path, options: ReadOptions) -> ImageFile:
    frame, tags = read_raw(path, options.black_level, options.white_level)
    name, notes = None, tuple[str, ...]()
    if tags.from_pi:
        # An earlier Pi never delivers 16 bits. A Pi 5 always does, but some programs store fewer.
        is_deep = (frame.white if isinstance(frame, RawFrame) else frame.white_level) >= 1 << 14
        name = lookup.sensor_in_model(tags.model)
        sensor = pi_sensor(path, name, tags.platform or ("pisp" if is_deep else "vc4"), frame, options)
        if not (is_deep or tags.platform or options.platform or isinstance(options.sensor, Sensor)):
            notes = (EARLIER_PI,)
    elif given := given_sensor(options):
        sensor = given
    elif tags.xyz_to_camera is None:
        sensor = Sensor.uncalibrated(tags.model)
    else:
        sensor = _with_matrix(tuple(tags.xyz_to_camera.flat), tags.model)
    image: Frame = frame
    if isinstance(frame, RawFrame) and sensor.tuning and (own := tags.framing):
        image = replace(frame, sensor_area=own.sensor_area, hflip=own.hflip, vflip=own.vflip)
    elif isinstance(frame, RawFrame) and sensor.tuning:  # a Pi's gains act on its tuning's shading alone
        image, more = placed(frame, sensor, _module(options) or name)
        notes += more
    elif tags.gain_map is not None:
        image = GainMappedFrame(frame, tags.gain_map)
    return ImageFile(image, sensor, tags.time_s, tags.as_shot, notes)
