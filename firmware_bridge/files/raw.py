"""DNG and other cameras' raw files."""

from __future__ import annotations

import struct
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.errors import InputError
from firmware_bridge.files.dng import Tags, read_tags
from firmware_bridge.files.gain_maps import gain_grid
from firmware_bridge.files.limits import check_pixel_count
from firmware_bridge.frames.formats import parse_format
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.frames.stored import StoredFrame

_QUARTER_TURNS = {3: 2, 5: 1, 6: 3}  # LibRaw's `flip`, anticlockwise


def read_raw(
    path: Path, black_level: float | None, white_level: float | None
) -> tuple[RawFrame | StoredFrame, Tags]:
    """The visible pixels, the right way up. LibRaw decodes them, unless a Pi left them as they were."""
    tags = read_tags(path) if path.suffix.lower() == ".dng" else Tags()
    frame: RawFrame | StoredFrame
    if plain := tags.plain:
        check_pixel_count(path, plain.size[0] * plain.size[1])
        # Mapped, so that an estimate reads from the disk only the rows that it samples.
        pixels = np.asarray(np.memmap(path, "<u2", "r", plain.offset, plain.size[::-1]))
        frame = _frame(pixels, plain.order, plain.black_levels, plain.white_level)
    else:
        frame, tags = _decode(path, tags)
    if isinstance(frame, RawFrame):
        return with_levels(frame, black_level, white_level), tags
    blacks = frame.black_levels if black_level is None else (black_level,) * 3
    if not max(blacks) < (white := white_level or frame.white_level):
        raise InputError(f"the black level of {path} must be below its white level, {white:g}")
    return StoredFrame(frame.pixels, blacks, white), tags


def with_levels(frame: RawFrame, black_level: float | None, white_level: float | None) -> RawFrame:
    """The user's levels, which are in the file's units, in place of the frame's own."""
    scale = 2 ** (16 - frame.layout.bits)
    return replace(
        frame,
        black_levels=frame.black_levels if black_level is None else (scale * black_level,) * 4,
        white_level=scale * white_level if white_level else frame.white_level,
    )


def _decode(path: Path, tags: Tags) -> tuple[RawFrame | StoredFrame, Tags]:
    import rawpy

    try:
        raw = rawpy.imread(str(path))  # closed when the last view of its pixels goes
        check_pixel_count(path, raw.sizes.raw_width * raw.sizes.raw_height)
        pixels = raw.raw_image_visible
        pattern = raw.raw_pattern if pixels.ndim == 2 else None
    except rawpy.LibRawUnsufficientMemoryError as error:
        raise MemoryError from error
    except (rawpy.LibRawError, RuntimeError, OSError) as error:
        raise InputError(f"{path} is damaged or is not a raw file: give a whole DNG or camera raw") from error
    is_bayer = pattern is not None and pattern.shape == (2, 2)
    if raw.color_desc != b"RGBG" or not (is_bayer or (pixels.ndim == 3 and raw.num_colors == 3)):
        raise InputError(f"{path} is not a Bayer colour picture: convert it to a linear DNG or TIFF")
    if tags.xyz_to_camera is None and raw.rgb_xyz_matrix.any():
        tags = replace(tags, xyz_to_camera=raw.rgb_xyz_matrix[:3])

    turns, blacks = _QUARTER_TURNS.get(raw.sizes.flip, 0), raw.black_level_per_channel
    white = min([raw.white_level, *(raw.camera_white_level_per_channel or ())])
    if pattern is None:
        frame = StoredFrame(np.rot90(pixels[..., :3], turns), tuple(blacks[:3]), white)
        return frame, _with_gain_map(path, tags, pixels.shape, None, turns)
    # raw_pattern starts at the sensor's corner, which the visible part may not.
    pattern = np.roll(pattern, (raw.sizes.top_margin, raw.sizes.left_margin), axis=(0, 1))
    turned = np.rot90(pattern, turns).ravel()
    upright = np.ascontiguousarray(
        np.rot90(pixels[: len(pixels) // 2 * 2, : pixels.shape[1] // 2 * 2], turns)
    )
    mosaic = _frame(upright, _order(turned), [blacks[colour] for colour in turned], white)
    return mosaic, _with_gain_map(path, tags, pixels.shape, tags.order or _order(pattern), turns)


def _order(pattern: NDArray[np.uint8]) -> str:
    return "".join("RGBG"[colour] for colour in pattern.ravel())


def _with_gain_map(path: Path, tags: Tags, shape: Sequence[int], order: str | None, turns: int) -> Tags:
    try:
        gains = gain_grid(*tags.opcodes, shape, order)
    except (ValueError, struct.error) as error:
        raise InputError(
            f"{path} has a damaged map of lens shading: copy it from the camera again"
        ) from error
    return tags if gains is None else replace(tags, gain_map=np.rot90(gains, turns))


def _frame(pixels: NDArray[np.uint16], order: str, site_blacks: Sequence[float], white: float) -> RawFrame:
    name, (height, width) = f"S{order}16", pixels.shape
    blacks = tuple(site_blacks[site] for site in parse_format(name).sites)
    return RawFrame(pixels.view(np.uint8), name, (width, height), blacks, white)
