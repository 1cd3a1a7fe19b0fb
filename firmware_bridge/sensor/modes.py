"""Which part of its sensor a stored frame covers, and which way up: files say neither."""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from firmware_bridge.region import Region
from firmware_bridge.sensor import lookup
from firmware_bridge.sensor.shading import Framing
from firmware_bridge.sensor.tuning import Tuning

Size = tuple[int, int]


class Chip(NamedTuple):
    upright_order: str | None  # as libcamera delivers it with no transform; None if flips don't show in it
    whole: tuple[Size, ...]  # the modes that see the whole lens, largest first
    cropped: dict[Size, Size]  # the others, with the pixels in the middle of the sensor that each covers


CHIPS = {
    "imx219": Chip(
        "BGGR", ((3280, 2464), (1640, 1232)), {(1920, 1080): (1920, 1080), (640, 480): (1280, 960)}
    ),
    "imx296": Chip(None, ((1456, 1088),), {}),
    "imx477": Chip(
        "BGGR",
        ((4056, 3040), (2028, 1520)),
        {(4056, 2160): (4056, 2160), (2028, 1080): (4056, 2160), (1332, 990): (2664, 1980)},
    ),
    "imx500": Chip("RGGB", ((4056, 3040), (2028, 1520)), {}),
    "imx519": Chip(
        "RGGB",
        ((4656, 3496), (2328, 1748)),
        {(3840, 2160): (3840, 2160), (1920, 1080): (3840, 2160), (1280, 720): (2560, 1440)},
    ),
    "imx708": Chip("BGGR", ((4608, 2592), (2304, 1296)), {(1536, 864): (3072, 1728)}),
    "ov5647": Chip("GBRG", ((2592, 1944), (1296, 972), (640, 480)), {(1920, 1080): (1928, 1080)}),
}
MODE_SIZES = sorted({size for chip in CHIPS.values() for size in (*chip.whole, *chip.cropped)})


def framing_of(name: str, size: Size, order: str) -> Framing:
    """As far as a frame's size and Bayer order tell. libcamera counts flips from the upright picture."""
    if not (chip := CHIPS.get(name.split("_")[0])):
        return Framing()
    full = chip.whole[0]
    width, height = (seen / side for seen, side in zip(chip.cropped.get(size, full), full, strict=True))
    moved = order.index("R") ^ (chip.upright_order or order).index("R")
    area = Region((1 - width) / 2, (1 - height) / 2, width, height)
    return Framing(area, hflip=bool(moved & 1), vflip=bool(moved & 2))


def chips_with(size: Size) -> list[str]:
    return [name for name, chip in CHIPS.items() if size in chip.whole or size in chip.cropped]


def is_cropped_somewhere(size: Size) -> bool:
    return any(size in chip.cropped for chip in CHIPS.values())


def chip_tuned_by(tuning: Tuning, size: Size) -> str | None:
    """The sensor with a mode of that size whose stock tuning this is, or was made from."""
    marks = _marks(tuning)
    found = {chip for chip in chips_with(size) if marks & _stock_marks(chip, tuning.platform)}
    return found.pop() if len(found) == 1 else None


@lru_cache(maxsize=16)
def _stock_marks(chip: str, platform: str) -> frozenset[tuple[float, ...]]:
    names = (name for name in lookup.built_in_names() if name.split("_")[0] == chip)
    return frozenset(mark for name in names for mark in _marks(lookup.built_in(name, platform)))


def _marks(tuning: Tuning) -> set[tuple[float, ...]]:
    """Measurements that no two sensors share."""
    matrices = (tuple(round(term, 4) for term in entry.ccm) for entry in tuning.ccm.ccms)
    return {tuning.awb.ct_curve, *matrices} - {()}
