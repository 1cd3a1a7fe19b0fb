"""The raw frame that `raspistill --raw` and picamera's `bayer=True` put after a JPEG."""

from __future__ import annotations

import re
import struct
from pathlib import Path

import numpy as np

from firmware_bridge.errors import InputError
from firmware_bridge.frames.formats import parse_format
from firmware_bridge.frames.raw import RawFrame

JPEG_SUFFIXES = frozenset({".jpg", ".jpeg"})

_HEADER_BYTES = 32768
_FIELDS = struct.Struct("<208x4H28x2B")  # width, height, padding of each, Bayer order and depth
_ORDERS = ("RGGB", "GBRG", "BGGR", "GRBG")
_BITS = {3: 10, 4: 12}


def appended_raw(path: Path) -> tuple[RawFrame, str] | None:
    """The frame, and the camera's model from the JPEG's tags. None for an ordinary JPEG."""
    data = np.asarray(np.memmap(path, np.uint8, "r"))
    for mark in re.finditer(b"BRCM", data.data):
        start = mark.start() + _HEADER_BYTES
        if start > len(data):
            break
        width, height, padding, _, order, depth = _FIELDS.unpack_from(data.data, mark.start())
        if order >= len(_ORDERS) or depth not in _BITS:
            continue  # the mark is in the JPEG's own data
        name = f"S{_ORDERS[order]}{_BITS[depth]}_CSI2P"
        stride = -(-parse_format(name).row_bytes(width + padding) // 32) * 32
        if len(data) < start + height * stride:
            raise InputError(f"{path} is truncated: copy it from the camera again")
        rows = data[start : start + height * stride].reshape(height, stride)
        model = re.search(rb"RP_(\w+)", data[:1024].data)
        return RawFrame(rows, name, (width, height)), model[1].decode() if model else ""
    return None


def has_appended_raw(path: Path) -> bool:
    try:
        return path.stat().st_size > _HEADER_BYTES and appended_raw(path) is not None
    except InputError:
        return True  # a damaged one is to be named, not passed over
    except OSError:
        return False
