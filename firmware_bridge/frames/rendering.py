"""Pictures for people to look at, from linear sensor data."""

from __future__ import annotations

import io
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL.Image import fromarray

from firmware_bridge.colour import Floats, Gains
from firmware_bridge.errors import InputError
from firmware_bridge.frames.interface import Image, as_frame
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.isp import tone_curve
from firmware_bridge.sensor.tuning import Contrast
from firmware_bridge.support.storage import write_atomically

_JPEG_QUALITY = 92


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
    balanced = np.nan_to_num(linear_rgb * multipliers, copy=False)
    if exposure is None:
        step = max(1, len(balanced) // 128)
        exposure = 1 / float(np.clip(np.percentile(balanced[::step, ::step].max(axis=2), 99), 0.02, 1))
    balanced *= exposure
    np.minimum(balanced, 1, out=balanced)  # before the matrix, or clipped highlights turn pink
    srgb = balanced @ (4095 * matrix.T).astype(np.float32) + 0.5
    return np.asarray(
        tone_curve(contrast).round().astype(np.uint8)[srgb.clip(0, 4095, out=srgb).astype(np.uint16)]
    )


def render(image: Image, sensor: Sensor, gains: Gains, exposure: float | None = None) -> NDArray[np.uint8]:
    """The sRGB picture that the camera would make with these gains, at full size."""
    temperature_k, _ = sensor.temperature_and_tint(gains.illuminant)
    linear = as_frame(image).linear_rgb(sensor, temperature_k)
    return to_srgb8(linear, gains, sensor.to_srgb(temperature_k), exposure)


def encode_picture(pixels: NDArray[np.uint8], suffix: str) -> bytes:
    """The bytes of a picture file of the kind that `suffix`, such as ".jpg", names."""
    kind = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".bmp": "BMP"}.get(suffix.lower())
    if kind is None:
        raise InputError(
            f"can't write a picture as {suffix or 'a file with no extension'}: use .jpg, .png or .bmp"
        )
    data = io.BytesIO()
    fromarray(pixels).save(data, kind, quality=_JPEG_QUALITY, compress_level=1)
    return data.getvalue()


def save_picture(pixels: NDArray[np.uint8], path: Path) -> None:
    write_atomically(path, encode_picture(pixels, path.suffix))
