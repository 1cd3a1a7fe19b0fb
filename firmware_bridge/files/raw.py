"""DNG and other cameras' raw files."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.errors import InputError
from firmware_bridge.files.dng import Tags, read_tags
from firmware_bridge.frames.formats import parse_format
from firmware_bridge.frames.raw import RawFrame

MAX_PIXELS = 160_000_000

_QUARTER_TURNS = {3: 2, 5: 1, 6: 3}  # LibRaw's `flip`, anticlockwise


def check_pixel_count(path: Path, count: int) -> None:
    if count > MAX_PIXELS:
        raise InputError(f"{path} is over the limit of {MAX_PIXELS // 10**6} megapixels: use a smaller copy")


def read_raw(path: Path, black_level: float | None, white_level: float | None) -> tuple[RawFrame, Tags]:
    """The visible pixels, the right way up. LibRaw decodes them, unless a Pi left them as they were."""
    tags = read_tags(path) if path.suffix.lower() == ".dng" else Tags()
    if plain := tags.plain:
        # Mapped, so that an estimate reads from the disk only the rows that it samples.
        pixels = np.asarray(np.memmap(path, "<u2", "r", plain.offset, plain.size[::-1]))
        check_pixel_count(path, pixels.size)
        frame = _frame(pixels, plain.order, plain.black_levels, plain.white_level)
    else:
        frame, tags = _decode(path, tags)
    blacks = frame.black_levels if black_level is None else (black_level,) * 4
    return replace(frame, black_levels=blacks, white_level=white_level or frame.white_level), tags


def _decode(path: Path, tags: Tags) -> tuple[RawFrame, Tags]:
    import rawpy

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
    blacks = [raw.black_level_per_channel[colour] for colour in pattern]
    white = min([raw.white_level, *(raw.camera_white_level_per_channel or ())])
    if tags.xyz_to_camera is None and raw.rgb_xyz_matrix.any():
        tags = replace(tags, xyz_to_camera=raw.rgb_xyz_matrix[:3])
    return _frame(pixels, order, blacks, white), tags


def _frame(pixels: NDArray[np.uint16], order: str, site_blacks: Sequence[float], white: float) -> RawFrame:
    name, (height, width) = f"S{order}16", pixels.shape
    blacks = tuple(site_blacks[site] for site in parse_format(name).sites)
    return RawFrame(pixels.view(np.uint8), name, (width, height), blacks, white)
