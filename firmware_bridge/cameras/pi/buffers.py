"""A request's buffers as arrays, with no copy and no further work for the kernel."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import numpy as np
from libcamera import ColorSpace
from numpy.typing import NDArray
from picamera2 import MappedArray

from firmware_bridge.colour import Floats

# Where red, green and blue lie in a pixel, and its length. libcamera names bytes from the last to the first.
_PACKED = {
    "BGR888": ((0, 1, 2), 3),
    "RGB888": ((2, 1, 0), 3),
    "XBGR8888": ((0, 1, 2), 4),
    "XRGB8888": ((2, 1, 0), 4),
}
_POINTS = 2  # along each side of a cell


@contextmanager
def mapped(request: Any, stream: str) -> Iterator[NDArray[np.uint8]]:
    """Its bytes, in one run. picamera2 has synced them by now, and MappedArray would do so twice more."""
    try:
        memory = request.picam2.allocator.mapped_buffers[request.request.buffers[request.stream_map[stream]]]
    except (AttributeError, KeyError):  # an allocator that maps a buffer only when asked
        with MappedArray(request, stream, reshape=False, write=False) as buffer:
            yield buffer.array
    else:
        yield np.frombuffer(memory, np.uint8)


def picture_cells(request: Any, shape: tuple[int, ...]) -> Floats | None:
    """The main picture's RGB, from 0 to 255, on a grid of cells. None for a format that is seldom used."""
    main = request.config["main"]
    (width, height), stride, name = main["size"], main["stride"], main["format"]
    y, x = (
        (2 * np.arange(_POINTS * cells) + 1) * pixels // (2 * _POINTS * cells)
        for cells, pixels in zip(shape[:2], (height, width), strict=True)
    )
    if name in _PACKED:
        channels, length = _PACKED[name]
        starts = np.add.outer(y * stride, x * length)
        places = [starts + channel for channel in channels]
    elif name == "YUV420":
        u = height * stride + np.add.outer(y // 2 * (stride // 2), x // 2)
        places = [np.add.outer(y * stride, x), u, u + height // 2 * (stride // 2)]
    else:
        return None
    with mapped(request, "main") as data:
        points = np.array([data.take(at) for at in places], np.float32)
        del data  # or a buffer that was mapped for us could not be unmapped
    sums = sum(points[:, down::_POINTS, across::_POINTS] for down, across in np.ndindex(_POINTS, _POINTS))
    cells = np.moveaxis(np.asarray(sums) / _POINTS**2, 0, -1)
    return _from_yuv(cells, request.config["colour_space"]) if name == "YUV420" else cells


def _from_yuv(cells: Floats, space: Any) -> Floats:
    red, blue = (0.2126, 0.0722) if space.ycbcrEncoding == ColorSpace.YcbcrEncoding.Rec709 else (0.299, 0.114)
    luma, u, v = np.moveaxis(cells - (0, 128, 128), -1, 0)
    if space.range == ColorSpace.Range.Limited:
        luma, u, v = (luma - 16) * 255 / 219, u * 255 / 224, v * 255 / 224
    r, b = luma + 2 * (1 - red) * v, luma + 2 * (1 - blue) * u
    return np.stack([r, (luma - red * r - blue * b) / (1 - red - blue), b], axis=-1)
