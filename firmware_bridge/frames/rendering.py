"""Pictures for people to look at, from linear sensor data."""

from __future__ import annotations

import io
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from firmware_bridge.colour import Floats, Gains
from firmware_bridge.errors import InputError
from firmware_bridge.frames.decoding import unpack
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.region import WHOLE, Region
from firmware_bridge.sensor import REFERENCE_K, Sensor
from firmware_bridge.sensor.shading import shading_gains
from firmware_bridge.support.storage import write_atomically

_LINEAR = np.linspace(0, 1, 4096)
_SRGB = np.round(255 * np.where(_LINEAR <= 0.0031308, 12.92 * _LINEAR, 1.055 * _LINEAR ** (1 / 2.4) - 0.055))
_SRGB8 = _SRGB.astype(np.uint8)
_JPEG_QUALITY = 92


def to_srgb8(
    linear_rgb: Floats, gains: Gains, matrix: Floats, exposure: float | None = None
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
    return np.asarray(_SRGB8[srgb.clip(0, 4095, out=srgb).astype(np.uint16)])


def render(
    image: RawFrame | Floats, sensor: Sensor, gains: Gains, exposure: float | None = None
) -> NDArray[np.uint8]:
    """The sRGB picture that the camera would make with these gains, at full size."""
    temperature_k, _ = sensor.temperature_and_tint(gains.illuminant)
    linear = demosaic(image, sensor, temperature_k) if isinstance(image, RawFrame) else image
    return to_srgb8(linear, gains, sensor.to_srgb(temperature_k), exposure)


def demosaic(frame: RawFrame, sensor: Sensor, temperature_k: float | None) -> NDArray[np.float32]:
    """The visible crop as linear RGB, bilinear, with black removed and shading corrected."""
    planes = site_planes(frame, sensor)
    height, width = 2 * planes.shape[1], 2 * planes.shape[2]
    rgb = np.zeros((height, width, 3), np.float32)
    for plane, site, channel, share in zip(
        planes, frame.layout.sites, (0, 1, 1, 2), (1, 0.5, 0.5, 1), strict=True
    ):
        left, top = 1.25 - site % 2 / 2, 1.25 - site // 2 / 2  # a site lies off its quad's centre
        box = (left, top, left + width / 2, top + height / 2)
        padded = Image.fromarray(np.pad(plane * np.float32(share), 1, mode="edge"))
        rgb[..., channel] += np.asarray(padded.resize((width, height), Image.Resampling.BILINEAR, box))
    rgb = rgb[frame.crop.slices(height, width)]
    if sensor.tuning:
        rgb *= shading_gains(sensor.tuning.alsc, rgb.shape[:2], temperature_k or REFERENCE_K, frame.framing)
    return rgb


def site_planes(frame: RawFrame, sensor: Sensor, area: Region = WHOLE) -> NDArray[np.float32]:
    """(4, rows, columns): R, Gr, Gb and B of the quads in `area`, with 0 for black and 1 for white."""
    width, height = frame.size
    rows, columns = area.slices(height // 2, width // 2)
    band = frame.buffer[2 * rows.start : 2 * rows.stop]
    pixels = unpack(replace(frame, buffer=band, size=(width, len(band))))[
        :, 2 * columns.start : 2 * columns.stop
    ]
    black = np.array(frame.black_levels or (sensor.black_level,) * 4, np.float32)
    sites = [pixels[site // 2 :: 2, site % 2 :: 2] for site in frame.layout.sites]
    planes = np.array(sites, np.float32)
    planes *= 2 ** (16 - frame.layout.bits)
    planes -= black[:, None, None]
    planes /= frame.white - black.min()
    return planes


def encode_picture(pixels: NDArray[np.uint8], suffix: str) -> bytes:
    """The bytes of a picture file of the kind that `suffix`, such as ".jpg", names."""
    kind = {".jpg": "JPEG", ".jpeg": "JPEG", ".png": "PNG", ".bmp": "BMP"}.get(suffix.lower())
    if kind is None:
        raise InputError(
            f"can't write a picture as {suffix or 'a file with no extension'}: use .jpg, .png or .bmp"
        )
    data = io.BytesIO()
    Image.fromarray(pixels).save(data, kind, quality=_JPEG_QUALITY, compress_level=1)
    return data.getvalue()


def save_picture(pixels: NDArray[np.uint8], path: Path) -> None:
    write_atomically(path, encode_picture(pixels, path.suffix))
