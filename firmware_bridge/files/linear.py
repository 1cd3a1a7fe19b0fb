"""Linear RGB pictures in PNG and TIFF files."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.errors import InputError
from firmware_bridge.files.raw import check_pixel_count

_SENSOR_WHITES = (1023, 4095, 16383)  # of 10, 12 and 14 bits, stored unscaled in 16


def read_linear(path: Path, black_level: float | None, white_level: float | None) -> NDArray[np.float32]:
    """(height, width, 3) with 0 for black and 1 for white. Levels are in the file's own units."""
    try:
        stored, gamma_encoded = _read_png(path) if path.suffix.lower() == ".png" else _read_tiff(path)
    except (InputError, PermissionError):
        raise
    except Exception as error:  # each decoder has exceptions of its own
        raise InputError(f"{path} can't be decoded ({error}): save it again, without compression") from error
    if stored.ndim != 3 or stored.shape[2] not in (3, 4):
        raise InputError(f"{path} is not one RGB picture: white balance needs colour")
    if white_level is None and (gamma_encoded or stored.dtype == np.uint8):
        raise InputError(
            f"{path} looks gamma-encoded: use the raw file or a linear 16-bit export, "
            "or say that it is linear by giving --white-level"
        )
    rgb = stored[..., :3]
    if white_level is None:
        peak = 1.0 if rgb.dtype.kind == "f" else float(rgb.max())
        white_level = peak if rgb.dtype.kind == "f" or peak in _SENSOR_WHITES else np.iinfo(rgb.dtype).max
    if black_level is None:
        _refuse_pedestal(path, rgb)
        black_level = 0.0
    if not 0 <= black_level < white_level:
        raise InputError(f"the black level of {path} must be from 0 to its white level, {white_level:g}")
    pixels = rgb.astype(np.float32)
    pixels -= np.float32(black_level)
    pixels /= np.float32(white_level - black_level)
    if stored.shape[2] == 4:
        pixels[stored[..., 3] == 0] = 0
    return np.maximum(pixels, 0, out=pixels)


def _refuse_pedestal(path: Path, rgb: NDArray[Any]) -> None:
    """Shadows that are bright and exactly neutral, in a picture that is not, are a black level."""
    step = max(1, min(rgb.shape[:2]) // 128)
    some = rgb[::step, ::step].reshape(-1, 3)
    some = some[(some > 0).all(axis=1)]
    if len(some) == 0:
        return
    floor, middle = some.min(axis=0), some.mean(axis=0)
    if floor.max() < 1.06 * floor.min() > 0.25 * middle.max() and middle.max() > 1.08 * middle.min():
        raise InputError(
            f"{path} seems to include a black level, since nothing in it is darker than {floor.min():g}: "
            "give --black-level (0 if it has none)"
        )


def _read_png(path: Path) -> tuple[NDArray[Any], bool]:
    """Pillow reads the header, and pyspng the pixels, because Pillow would cut them to 8 bits."""
    import pyspng
    from PIL.PngImagePlugin import PngImageFile

    with PngImageFile(path) as header:
        check_pixel_count(path, header.width * header.height)
        gamma_encoded = "srgb" in header.info or header.info.get("gamma", 1.0) < 0.9
        if header.mode not in ("RGB", "RGBA"):
            return np.zeros(0), gamma_encoded
    return pyspng.load(path.read_bytes()), gamma_encoded


def _read_tiff(path: Path) -> tuple[NDArray[Any], bool]:
    import tifffile

    with tifffile.TiffFile(path) as file:
        page = file.pages.first
        check_pixel_count(path, page.size // 3)
        pixels = page.asarray()
        profile = bytes(page.tags.valueof("InterColorProfile", b"")).replace(b"\0", b"").lower()
    gamma_encoded = bool(profile) and not any(word in profile for word in (b"linear", b"g10"))
    return np.moveaxis(pixels, 0, -1) if page.axes == "SYX" else pixels, gamma_encoded
