"""Linear RGB pictures in PNG, TIFF and NumPy files."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.errors import InputError
from firmware_bridge.frames.stored import StoredFrame

_SENSOR_WHITES = (1023, 4095, 16383)  # of 10, 12 and 14 bits, stored unscaled in 16


def read_linear(
    path: Path,
    stored: NDArray[Any],
    gamma_encoded: bool,
    black_level: float | None,
    white_level: float | None,
) -> StoredFrame:
    """Levels are in the file's own units."""
    if stored.ndim != 3 or stored.shape[2] not in (3, 4):
        raise InputError(f"{path} is not one RGB picture: white balance needs colour")
    if white_level is None and (gamma_encoded or stored.dtype == np.uint8):
        raise InputError(
            f"{path} looks gamma-encoded: use the raw file or a linear 16-bit export, "
            "or say that it is linear by giving --white-level"
        )
    rgb = stored[..., :3]
    if white_level is None and rgb.dtype.kind == "f":
        white_level = 1.0
        if (rgb[::16, ::16] > 2).mean() > 0.5:
            raise InputError(f"{path} holds floats far above 1: give the value that clips as --white-level")
    elif white_level is None:
        peak = float(rgb.max())
        white_level = peak if peak in _SENSOR_WHITES else _deepest(rgb.dtype, peak)
    if black_level is None:
        _refuse_pedestal(path, rgb)
        black_level = 0.0
    if not 0 <= black_level < white_level:
        raise InputError(f"the black level of {path} must be from 0 to its white level, {white_level:g}")
    return StoredFrame(stored, (black_level,) * 3, white_level)


def _deepest(kind: np.dtype[Any], peak: float) -> float:
    """Sums and casts leave 16-bit values in wider integers."""
    return float(min(np.iinfo(kind).max, 65535 if peak <= 65535 else np.inf))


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
