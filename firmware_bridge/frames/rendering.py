"""Pictures for people to look at, from linear sensor data."""

from __future__ import annotations

import io
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL.Image import fromarray

from firmware_bridge.colour import Floats, Gains
from firmware_bridge.errors import InputError, within_memory
from firmware_bridge.frames.interface import Image, as_frame
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.isp import tone_curve
from firmware_bridge.sensor.tuning import Contrast
from firmware_bridge.support.storage import write_atomically

_JPEG_QUALITY = 92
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
    multipliers = np.array([gains.red, 1.0, gains.blue], np.float32) / np.float32(min(*gains, 1.0))
    if exposure is None:
        step = max(1, len(linear_rgb) // 128)
        some = np.nan_to_num(linear_rgb[::step, ::step] * multipliers)
        exposure = 1 / float(np.clip(np.percentile(some.max(axis=2), 99), 0.02, 1))
    to_codes, tones = (4095 * matrix.T).astype(np.float32), tone_curve(contrast).round().astype(np.uint8)
    picture, rows = np.empty(linear_rgb.shape, np.uint8), max(_BAND_PIXELS // linear_rgb.shape[1], 1)
    for top in range(0, len(picture), rows):
        balanced = np.nan_to_num(linear_rgb[top : top + rows] * multipliers, copy=False)
        balanced *= exposure
        np.minimum(balanced, 1, out=balanced)  # before the matrix, or clipped highlights turn pink
        srgb = balanced @ to_codes + 0.5
        picture[top : top + rows] = tones[srgb.clip(0, 4095, out=srgb).astype(np.uint16)]
    return picture


def render(image: Image, sensor: Sensor, gains: Gains, exposure: float | None = None) -> NDArray[np.uint8]:
    """The sRGB picture that the camera would make with these gains, at full size."""
    temperature_k, _ = sensor.temperature_and_tint(gains.illuminant)
    with within_memory("the balanced picture"):
        linear = as_frame(image).linear_rgb(sensor, temperature_k)
        return to_srgb8(linear, gains, sensor.to_srgb(temperature_k), exposure)


def encode_picture(pixels: NDArray[np.uint8], suffix: str, comment: bytes = b"") -> bytes:
    """The bytes of a picture file of the kind that `suffix`, such as ".jpg", names. A JPEG keeps `comment`."""
    kind = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".bmp": "BMP"}.get(suffix.lower())
    if kind is None:
        raise InputError(
            f"can't write a picture as {suffix or 'a file with no extension'}: use .jpg, .png or .bmp"
        )
    data = io.BytesIO()
    with within_memory("the balanced picture"):
        fromarray(pixels).save(data, kind, quality=_JPEG_QUALITY, compress_level=1, comment=comment)
    return data.getvalue()


def save_picture(pixels: NDArray[np.uint8], path: Path) -> None:
    write_atomically(path, encode_picture(pixels, path.suffix))
