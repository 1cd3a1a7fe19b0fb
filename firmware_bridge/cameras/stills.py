"""A camera's picture as a file of any kind that we write."""

from __future__ import annotations

import io
from collections.abc import Iterable

import numpy as np

from firmware_bridge.cameras.interface import Part, Picture
from firmware_bridge.errors import InputError, within_memory
from firmware_bridge.files.dng_writing import dng_bytes, exposure_tags
from firmware_bridge.files.exif import SOFTWARE, balance_in_words, exif_bytes
from firmware_bridge.files.raspistill import JPEG_SUFFIXES
from firmware_bridge.frames.rendering import encode_picture, raw_bands
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.isp import srgb_encoded

FROM_RAW = (".dng", ".tif", ".tiff")


def parts_for(suffixes: Iterable[str]) -> set[Part]:
    return {"raw" if suffix.lower() in FROM_RAW else "pixels" for suffix in suffixes}


def check_available(suffixes: Iterable[str], streamer: str | None) -> None:
    if streamer and "raw" in parts_for(suffixes):
        raise InputError(f"{streamer} owns the camera, and gives no raw frames for a DNG or a TIFF: use JPEG")


def still_bytes(picture: Picture, sensor: Sensor, suffix: str) -> bytes:
    """A DNG or a TIFF needs the picture's raw frame."""
    gains, suffix = picture.gains, suffix.lower()
    temperature_k = sensor.temperature_and_tint(gains.illuminant)[0] if gains else None
    if suffix not in FROM_RAW:
        exif = exif_bytes(picture.exposure, gains, temperature_k)
        if picture.jpeg and suffix in JPEG_SUFFIXES:
            return b"\xff\xd8\xff\xe1" + (len(exif) + 2).to_bytes(2) + exif + picture.jpeg[2:]
        return encode_picture(picture.pixels, suffix, exif=exif)
    if not (picture.raw and gains):
        raise InputError(
            f"the camera gave no raw frame, so there can be no {suffix}: take a .jpg, and run awb doctor"
        )
    with within_memory("the picture"):
        if suffix == ".dng":
            return dng_bytes(picture.raw, sensor, gains, picture.exposure)
        import tifffile
        from PIL import ImageCms

        tones = (65535 * srgb_encoded(np.linspace(0, 1, 65536))).round().astype(np.uint16)
        shape, dtype, bands = raw_bands(picture.raw, sensor, gains, 1.0, tones)
        tifffile.imwrite(
            data := io.BytesIO(),
            (row.tobytes() for band in bands for row in band),  # the file is the only whole copy
            shape=shape,
            dtype=dtype,
            rowsperstrip=1,
            photometric="rgb",
            description=balance_in_words(gains, temperature_k),
            software=SOFTWARE,
            metadata=None,
            extratags=[
                *((*tag, True) for tag in exposure_tags(picture.exposure)),
                (34675, 7, 0, ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes(), True),
            ],
        )
        return data.getvalue()
