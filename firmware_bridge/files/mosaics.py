"""Raw buffers and Bayer arrays that a program saved: bare, or in a container that gives their shape."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.errors import InputError
from firmware_bridge.files.limits import check_pixel_count
from firmware_bridge.files.options import ReadOptions
from firmware_bridge.frames.formats import RUN_BYTES, RUN_PIXELS, Packing, RawFormat, parse_format
from firmware_bridge.frames.raw import RawFrame
from firmware_bridge.sensor.modes import MODE_SIZES, Size

_MAX_PADDING = 256  # bytes at the end of a row
_PAGE = 4096  # a buffer's length may be rounded up to this


def read_mosaic(path: Path, array: NDArray[Any], options: ReadOptions) -> RawFrame:
    """`array` is a buffer's bytes, in one run or in rows, or else one number for each pixel."""
    if not options.format or not (options.size or array.ndim == 2):
        what, more = ("a raw dump", " --size 1920x1080") if array.ndim == 1 else ("a raw mosaic, or grey", "")
        raise InputError(f"{path} is {what}: describe it, as in --format SRGGB10_CSI2P{more}")
    name, layout = options.format, parse_format(options.format)
    if array.dtype != np.uint8:
        array, name = _as_buffer(_as_words(path, array), name)
        layout = parse_format(name)
    rows = array if array.ndim == 2 else _in_rows(path, array, layout, options)
    size = options.size or _size_of(rows, layout)
    if len(rows) < size[1] or not 0 <= rows.shape[1] - layout.row_bytes(size[0]) <= _MAX_PADDING:
        if options.stride != rows.shape[1]:
            raise InputError(
                f"{path} has {len(rows)} rows of {rows.shape[1]} bytes, which is not {size[0]}×{size[1]} "
                f"{options.format}: check --format, and leave out --size"
            )
    elif options.stride not in (None, rows.shape[1]):
        raise InputError(f"{path} has rows of {rows.shape[1]} bytes: leave out --stride")
    check_pixel_count(path, size[0] * size[1])
    high_bytes = rows[: size[1] : 16, 1 : 2 * size[0] : 2]
    if (
        layout.packing == Packing.WORDS
        and np.count_nonzero(high_bytes >> (layout.bits - 8)) > high_bytes.size / 10
    ):
        name = f"S{layout.order}16"  # a Pi 5 delivers this, whatever depth was asked for
    bits = parse_format(name).bits

    def on_16_bits(level: float) -> float:
        """A level past the format's range can only be on picamera2's 16-bit scale already."""
        return float(level if level >= 2**bits else level * 2 ** (16 - bits))

    black = None if options.black_level is None else (on_16_bits(options.black_level),) * 4
    return RawFrame(rows, name, size, black, on_16_bits(options.white_level) if options.white_level else None)


def _as_buffer(words: NDArray[np.uint16], name: str) -> tuple[NDArray[np.uint8], str]:
    """People unpack a buffer, view it as words or widen its bytes, and go on calling it by the camera's format."""
    layout, some = parse_format(name), words[::16] if words.ndim == 2 else words
    if layout.packing in (Packing.BYTES, Packing.COMP1) and some.max() < 256:
        return words.astype(np.uint8), name
    # Unpacked values fit the format's depth, or are shifted up to 16 bits and so are even.
    is_too_deep = layout.packing == Packing.COMP1 or int(some.max()) >> layout.bits
    is_view = layout.packing != Packing.WORDS and is_too_deep and (some & 1).any()
    return words.view(np.uint8), name if is_view else f"S{layout.order}{max(layout.bits, 10)}"


def _as_words(path: Path, array: NDArray[Any]) -> NDArray[np.uint16]:
    if array.dtype != np.uint16 and not (array.min() >= 0 and 1 < array.max() < 65536):
        raise InputError(
            f"{path} holds no raw sensor values: save them as the camera gave them, black included"
        )
    return np.ascontiguousarray(array.round() if array.dtype.kind == "f" else array, "<u2")


def _in_rows(
    path: Path, data: NDArray[np.uint8], layout: RawFormat, options: ReadOptions
) -> NDArray[np.uint8]:
    assert options.size
    (width, height), length = options.size, len(data)
    row_bytes, wanted = layout.row_bytes(width), f"{width}×{height} {options.format}"
    stride = options.stride or max(length // height, row_bytes)
    if length < height * stride:
        raise InputError(
            f"{path} is too short: {wanted} takes {height * stride} bytes, not {length}; check both"
        )
    if not options.stride and (length % height or stride > row_bytes + _MAX_PADDING):
        raise InputError(f"{path} is not one frame of {wanted}: check the size and format, or add --stride")
    if length % stride and length % _PAGE:
        raise InputError(
            f"{path} has {length % stride} bytes besides its rows, which may be a header: "
            "save the buffer alone, or with numpy.save"
        )
    return data[: height * stride].reshape(height, stride)


def _size_of(rows: NDArray[np.uint8], layout: RawFormat) -> Size:
    """A sensor mode that fits; else as many pixels as the rows hold, less any padding of zeros."""
    height, stride = rows.shape
    for size in MODE_SIZES:
        if size[1] == height and 0 <= stride - layout.row_bytes(size[0]) < 64:
            return size
    used = np.flatnonzero(rows[:, -_MAX_PADDING:].any(axis=0))
    filled = max(stride - _MAX_PADDING, 0) + int(used[-1]) + 1 if len(used) else stride
    width = -(-filled * RUN_PIXELS // RUN_BYTES[layout.packing]) // 2 * 2
    while layout.row_bytes(width) > stride:
        width -= 2
    return width, height
