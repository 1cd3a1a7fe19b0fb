"""Pictures for people to look at, from linear sensor data."""

from __future__ import annotations

import io
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL.Image import fromarray

from firmware_bridge.colour import Floats, Gains
from firmware_bridge.errors import InputError, within_memory
from firmware_bridge.frames.developing import Bands, Code, develop
from firmware_bridge.frames.grid import CLIP_LEVEL
from firmware_bridge.frames.interface import Image, as_frame
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.frames.stored import GainMappedFrame
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.isp import tone_curve
from firmware_bridge.sensor.tuning import Contrast
from firmware_bridge.support.storage import write_atomically

JPEG_QUALITY = 92
_BAND_PIXELS = 1 << 18  # converted at a time, so that a large picture needs no further copies


def to_srgb8(
    linear_rgb: Floats,
    gains: Gains,
    matrix: Floats,
    exposure: float | None = None,
    contrast: Contrast | None = None,
) -> NDArray[np.uint8]:
    """Balance, convert with `matrix` (see Sensor.to_srgb) and encode.

    Without an `exposure` factor, a dim picture is lifted until a hundredth of it is white.
    """
    multipliers = _multipliers(gains)
    step = max(1, len(linear_rgb) // 128)
    exposure = _lift(linear_rgb[::step, ::step] * multipliers) if exposure is None else exposure
    to_codes, tones = (4095 * matrix.T).astype(np.float32), tone_curve(contrast).round().astype(np.uint8)
    picture, rows = np.empty(linear_rgb.shape, np.uint8), max(_BAND_PIXELS // linear_rgb.shape[1], 1)
    for top in range(0, len(picture), rows):
        balanced = np.nan_to_num(linear_rgb[top : top + rows] * multipliers, copy=False)
        balanced *= exposure
        if exposure < 1:
            balanced[linear_rgb[top : top + rows] >= CLIP_LEVEL] = 1
        np.minimum(balanced, 1, out=balanced)  # before the matrix, or clipped highlights turn pink
        srgb = balanced @ to_codes + 0.5
        picture[top : top + rows] = tones[srgb.clip(0, 4095, out=srgb).astype(np.uint16)]
    return picture


def render(image: Image, sensor: Sensor, gains: Gains, exposure: float | None = None) -> NDArray[np.uint8]:
    """The sRGB picture that the camera would make with these gains, at full size."""
    temperature_k, _ = sensor.temperature_and_tint(gains.illuminant)
    with within_memory("the balanced picture"):
        frame, lens = (image.frame, image.gains) if isinstance(image, GainMappedFrame) else (image, 1.0)
        if isinstance(frame, RawFrame):
            tones = tone_curve(None).round().astype(np.uint8)
            return raw_bands(frame, sensor, gains, exposure, tones, lens).whole()
        linear = as_frame(image).linear_rgb(sensor, temperature_k)
        return to_srgb8(linear, gains, sensor.to_srgb(temperature_k), exposure)


def raw_bands(
    frame: RawFrame,
    sensor: Sensor,
    gains: Gains,
    exposure: float | None,
    tones: NDArray[Code],
    lens: Floats | float = 1.0,
) -> Bands[Code]:
    """`tones` encodes evenly spaced levels. `lens` is a file's own map of gains, for a sensor with no tuning."""
    temperature_k, _ = sensor.temperature_and_tint(gains.illuminant)
    table = _multipliers(gains) * (lens * frame.shading(sensor, temperature_k))
    if exposure is None:
        cells, clipped, *_ = frame.sample(sensor).shaded(sensor, temperature_k)
        exposure = 1.0 if clipped > 0.01 else _lift(cells * _multipliers(gains) * np.mean(lens))
    return develop(frame, sensor, table * exposure, sensor.to_srgb(temperature_k), tones)


def _multipliers(gains: Gains) -> NDArray[np.float32]:
    return np.array([gains.red, 1.0, gains.blue], np.float32) / np.float32(min(*gains, 1.0))


def _lift(balanced: Floats) -> float:
    return 1 / float(np.clip(np.percentile(np.nan_to_num(balanced).max(axis=2), 99), 0.02, 1))


def encode_picture(pixels: NDArray[np.uint8], suffix: str, **metadata: bytes) -> bytes:
    """The bytes of a picture file of the kind that `suffix`, such as ".jpg", names. `metadata` is Pillow's."""
    kind = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".bmp": "BMP"}.get(suffix.lower())
    if kind is None:
        raise InputError(
            f"can't write a picture as {suffix or 'a file with no extension'}: use .jpg, .png or .bmp"
        )
    data = io.BytesIO()
    with within_memory("the balanced picture"):
        fromarray(pixels).save(data, kind, quality=JPEG_QUALITY, compress_level=1, **metadata)
    return data.getvalue()


def save_picture(pixels: NDArray[np.uint8], path: Path) -> None:
    write_atomically(path, encode_picture(pixels, path.suffix))
