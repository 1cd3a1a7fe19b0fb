"""DNG and other cameras' raw files: pixels through LibRaw, and DNG tags through tifffile."""

from __future__ import annotations

import logging
from contextlib import suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import numpy as np

from firmware_bridge.colour import Floats, Gains
from firmware_bridge.errors import InputError
from firmware_bridge.raw_frame import RawFrame

MAX_PIXELS = 160_000_000

_D65 = 21  # as a DNG's CalibrationIlluminant
_QUARTER_TURNS = {3: 2, 5: 1, 6: 3}  # LibRaw's `flip`, anticlockwise

logging.getLogger("tifffile").setLevel(logging.CRITICAL)  # we name a broken file's fault ourselves


@dataclass(frozen=True)
class Tags:
    model: str = "camera"
    from_pi: bool = False  # then its matrix follows the gains in force, and is no calibration
    xyz_to_camera: Floats | None = None
    time_s: float | None = None
    as_shot: Gains | None = None


def check_pixel_count(path: Path, count: int) -> None:
    if count > MAX_PIXELS:
        raise InputError(f"{path} is over the limit of {MAX_PIXELS // 10**6} megapixels: use a smaller copy")


def read_raw(path: Path, black_level: float | None, white_level: float | None) -> tuple[RawFrame, Tags]:
    """The visible pixels, the right way up."""
    import rawpy

    tags = _dng_tags(path) if path.suffix.lower() == ".dng" else Tags()
    try:
        raw = rawpy.imread(str(path))  # closed when the last view of its pixels goes
        check_pixel_count(path, raw.sizes.raw_width * raw.sizes.raw_height)
        pixels = raw.raw_image_visible
    except rawpy.LibRawError as error:
        raise InputError(f"{path} is damaged or is not a raw file: give a whole DNG or camera raw") from error
    pattern = raw.raw_pattern
    if pixels.ndim != 2 or pattern.shape != (2, 2) or raw.color_desc != b"RGBG":
        raise InputError(f"{path} is not a Bayer colour picture: give one, or convert it to a linear TIFF")

    turns = _QUARTER_TURNS.get(raw.sizes.flip, 0)
    # raw_pattern starts at the sensor's corner, which the visible part may not.
    pattern = np.roll(pattern, (raw.sizes.top_margin, raw.sizes.left_margin), axis=(0, 1))
    pattern = np.rot90(pattern, turns).ravel()
    pixels = np.ascontiguousarray(np.rot90(pixels[: len(pixels) // 2 * 2, : pixels.shape[1] // 2 * 2], turns))
    order = "".join("RGBG"[colour] for colour in pattern)
    blacks = [raw.black_level_per_channel[pattern[order.index("R") ^ site]] for site in range(4)]
    frame = RawFrame(
        pixels.view(np.uint8),
        f"S{order}16",
        pixels.shape[::-1],
        tuple(blacks if black_level is None else [black_level] * 4),
        white_level or min([raw.white_level, *(raw.camera_white_level_per_channel or ())]),
    )
    if tags.xyz_to_camera is None and raw.rgb_xyz_matrix.any():
        tags = replace(tags, xyz_to_camera=raw.rgb_xyz_matrix[:3])
    return frame, tags


def _dng_tags(path: Path) -> Tags:
    import tifffile

    damaged = InputError(f"{path} is truncated or is not a DNG: copy it from the camera again")
    try:
        with tifffile.TiffFile(path) as file:
            first = file.pages.first
            pages = [first, *(first.pages or ())]
            end = max(
                sum(piece) for p in pages for piece in zip(p.dataoffsets, p.databytecounts, strict=True)
            )
            tags = _interpret({name: first.tags.valueof(name) for name in _WANTED})
    except OSError:
        raise
    except Exception as error:  # a damaged header trips tifffile in many ways
        raise damaged from error
    if end > path.stat().st_size:
        raise damaged
    return tags


_WANTED = (
    *("Make", "Model", "Software", "DateTime", "ExifTag", "AsShotNeutral", "AnalogBalance"),
    *(f"{name}{n}" for name in ("ColorMatrix", "CameraCalibration", "CalibrationIlluminant") for n in (1, 2)),
)


def _interpret(tags: dict[str, Any]) -> Tags:
    def rationals(name: str, default: Any = None) -> Any:
        return np.divide(tags[name][::2], tags[name][1::2]) if tags[name] else default

    n = 1 if tags["CalibrationIlluminant1"] == _D65 or not tags["ColorMatrix2"] else 2
    matrix = rationals(f"ColorMatrix{n}", ())
    if len(matrix) == 9:
        unit = rationals(f"CameraCalibration{n}", np.eye(3)).reshape(3, 3)
        matrix = np.diag(rationals("AnalogBalance", np.ones(3))) @ unit @ matrix.reshape(3, 3)
    neutral = rationals("AsShotNeutral", np.zeros(3))
    time_s = None
    with suppress(TypeError, ValueError):
        stamp = (tags["ExifTag"] or {}).get("DateTimeOriginal") or tags["DateTime"]
        time_s = datetime.strptime(stamp, "%Y:%m:%d %H:%M:%S").replace(tzinfo=UTC).timestamp()
    maker = f"{tags['Make']} {tags['Software']}".lower()
    return Tags(
        model=tags["Model"] or "camera",
        from_pi=any(word in maker for word in ("raspberry", "pidng", "rpicam", "libcamera")),
        xyz_to_camera=matrix if np.shape(matrix) == (3, 3) else None,
        time_s=time_s,
        as_shot=Gains.checked(neutral[1] / neutral[::2]) if len(neutral) == 3 and neutral.min() > 0 else None,
    )
