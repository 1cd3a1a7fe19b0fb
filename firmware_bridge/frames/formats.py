"""libcamera's names for Bayer formats, and what they say about the bytes."""

from __future__ import annotations

import re
from enum import IntEnum
from functools import lru_cache
from typing import NamedTuple

from firmware_bridge.errors import InputError

_NAME = re.compile(r"S(RGGB|GRBG|GBRG|BGGR)(8|10|12|14|16)(_CSI2P)?|(RGGB|GRBG|GBRG|BGGR)_PISP_COMP1")
_MONO = re.compile(r"R\d+(_CSI2P)?|MONO_\w+")


class Packing(IntEnum):
    BYTES = 0
    WORDS = 1  # 16 bits, little-endian, data in the low bits
    CSI2_10 = 2
    CSI2_12 = 3
    COMP1 = 4  # the Pi 5's lossy compression
    CSI2_14 = 5


# A run is eight neighbouring pixels of one row: the shortest stretch that every packing stores whole.
RUN_PIXELS = 8
RUN_BYTES = (8, 16, 10, 12, 8, 14)

COMP1_FLOOR = 2048  # nothing decodes to less


class RawFormat(NamedTuple):
    order: str  # the colours of a 2×2 quad, row by row, flips included
    bits: int  # the depth of decoded values
    packing: Packing

    def row_bytes(self, width: int) -> int:
        """The least stride that holds `width` pixels."""
        group = (1, 1, 4, 2, 8, 4)[self.packing]
        return -(-width // group) * group * RUN_BYTES[self.packing] // RUN_PIXELS

    @property
    def sites(self) -> tuple[int, int, int, int]:
        """Where R, Gr, Gb and B lie in a quad, as 2 × row + column."""
        red = self.order.index("R")
        return red, red ^ 1, red ^ 2, red ^ 3


@lru_cache(maxsize=64)
def parse_format(name: str) -> RawFormat:
    """Read a name such as SRGGB10_CSI2P, SBGGR16 or RGGB_PISP_COMP1, in any letter case."""
    spelled = name.strip().upper()
    if _MONO.fullmatch(spelled):
        raise InputError(f"{name} is a mono format: white balance needs a colour camera")
    if match := _NAME.fullmatch(spelled):
        order, depth, packed, compressed_order = match.groups()
        if compressed_order:
            return RawFormat(compressed_order, 16, Packing.COMP1)
        if not packed:
            return RawFormat(order, int(depth), Packing.BYTES if depth == "8" else Packing.WORDS)
        if depth in ("10", "12", "14"):
            return RawFormat(order, int(depth), Packing[f"CSI2_{depth}"])
    raise InputError(
        f"unknown raw format {name!r}: use a Bayer format such as SRGGB10_CSI2P, SBGGR12 or RGGB_PISP_COMP1"
    )
