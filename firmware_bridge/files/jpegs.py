"""A camera's own JPEG, whose white balance and exposure can be corrected, though not estimated."""

from __future__ import annotations

import io
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from firmware_bridge.colour import Floats, Gains
from firmware_bridge.errors import InputError, within_memory
from firmware_bridge.files.limits import MAX_FILE_BYTES, check_pixel_count
from firmware_bridge.files.raspistill import JPEG_SUFFIXES, has_appended_raw
from firmware_bridge.frames.finished import CLIPPED
from firmware_bridge.frames.linear import LinearFrame
from firmware_bridge.support.storage import read_limited

_CODES = np.arange(256)
_SMALL = (256, 256)
_NEARLY_WHITE = (CLIPPED - 4, 254)  # between these, a darkened picture's highlights return to white


def is_finished(path: Path) -> bool:
    return path.suffix.lower() in JPEG_SUFFIXES and not has_appended_raw(path)


def small_linear(path: Path, linear: Floats) -> LinearFrame:
    """`linear` is the light that each of the 256 codes stands for."""
    levels = np.where(_CODES < CLIPPED, linear, 1).astype(np.float32)
    return LinearFrame(levels.take(np.asarray(_decoded(path, _SMALL))))


def corrected(
    path: Path, linear: Floats, gains: Gains, exposure: float
) -> tuple[NDArray[np.uint8], bytes, bytes]:
    """The upright pixels, with the file's own EXIF and colour profile."""
    table = np.interp(linear * exposure * np.array([[gains.red], [1], [gains.blue]]), linear, _CODES)
    table += np.interp(_CODES, _NEARLY_WHITE, (0, 1)) * np.maximum(_CODES - table, 0)
    with within_memory(str(path)):
        picture = _decoded(path, None)
        pixels = np.asarray(picture.point(table.round().astype(int).ravel().tolist()))
    return pixels, picture.info.get("exif", b""), picture.info.get("icc_profile") or b""


def _decoded(path: Path, least: tuple[int, int] | None) -> Image.Image:
    from PIL.JpegImagePlugin import JpegImageFile

    data = read_limited(path, MAX_FILE_BYTES, "image")
    try:
        picture = JpegImageFile(io.BytesIO(data))
        check_pixel_count(path, picture.width * picture.height)
        picture.draft("RGB", least)
        upright = ImageOps.exif_transpose(picture) or picture
        return upright if upright.mode == "RGB" else upright.convert("RGB")
    except (InputError, MemoryError):
        raise
    except Exception as error:  # damage trips Pillow in many ways
        raise InputError(f"{path} is truncated or is not a JPEG: copy it from the camera again") from error
