"""Tunings by name: libcamera's own where they are installed, else our compact profiles."""

from __future__ import annotations

from difflib import get_close_matches
from functools import cache
from pathlib import Path

import msgspec

from firmware_bridge.errors import InputError
from firmware_bridge.region import Region
from firmware_bridge.sensor.tuning import Tuning, read_tuning

PLATFORMS = ("pisp", "vc4")

PROFILES = Path(__file__).with_name("built_in.json")
_DEVICE_TREE = Path("/proc/device-tree/compatible")

# The sensor modes that see only the middle of the lens: the share of the width and of the height.
_CROPPED_MODES = {
    ("imx219", (1920, 1080)): (1920 / 3280, 1080 / 2464),
    ("imx219", (640, 480)): (1280 / 3280, 960 / 2464),
    ("imx477", (4056, 2160)): (1.0, 2160 / 3040),
    ("imx477", (2028, 1080)): (1.0, 2160 / 3040),
    ("imx477", (1332, 990)): (2664 / 4056, 1980 / 3040),
    ("imx708", (1536, 864)): (2 / 3, 2 / 3),
    ("ov5647", (1920, 1080)): (1928 / 2592, 1080 / 1944),
}
_RGGB_UNLESS_FLIPPED = ("imx219", "imx477", "imx500", "imx519", "imx708")


def this_platform() -> str:
    """This Pi's ISP: vc4 on a Pi 4 or earlier; pisp on a Pi 5, and on any other computer."""
    board = _DEVICE_TREE.read_bytes() if _DEVICE_TREE.exists() else b""
    return "vc4" if b"raspberrypi" in board and b"bcm2712" not in board else "pisp"


def installed_tuning(name: str, platform: str) -> Path | None:
    """Look where picamera2 looks."""
    folders = [Path(f"{prefix}/share/libcamera/ipa/rpi/{platform}") for prefix in ("/usr/local", "/usr")]
    folders.insert(0, Path.home() / f"libcamera/src/ipa/rpi/{platform}/data")
    return next((path for folder in folders if (path := folder / f"{name}.json").is_file()), None)


def built_in_names() -> list[str]:
    return sorted(_profiles()["pisp"])


def name_within(text: str) -> str | None:
    """The sensor that a text such as "/base/soc/i2c0mux/i2c@1/imx477@1a" names."""
    return max((name for name in built_in_names() if name in text.lower()), key=len, default=None)


def mode_geometry(name: str, size: tuple[int, int], order: str) -> tuple[Region, bool, bool]:
    """The sensor area and flips of a stored frame, as far as its size and Bayer order tell."""
    chip = name.split("_")[0]
    width, height = _CROPPED_MODES.get((chip, size), (1.0, 1.0))
    red = order.index("R") if chip in _RGGB_UNLESS_FLIPPED else 0
    return Region((1 - width) / 2, (1 - height) / 2, width, height), bool(red & 1), bool(red & 2)


def find(name: str, platform: str | None = None) -> tuple[str, Tuning, str]:
    """A sensor's proper name, its tuning, and where that came from."""
    name, platform = name.strip().lower(), platform or this_platform()
    if platform not in PLATFORMS:
        raise InputError(f"unknown platform {platform!r}: use pisp (Pi 5) or vc4 (Pi 4 and earlier)")
    if path := installed_tuning(name, platform):
        return name, read_tuning(path), str(path)
    if profile := _profiles()[platform].get(name):
        return name, msgspec.json.decode(profile, type=Tuning), f"built-in profile {platform}/{name}"
    choices = get_close_matches(name, built_in_names()) or built_in_names()
    raise InputError(f"unknown sensor {name!r}: give its tuning file, or try {', '.join(choices)}")


@cache
def _profiles() -> dict[str, dict[str, msgspec.Raw]]:
    return msgspec.json.decode(PROFILES.read_bytes(), type=dict[str, dict[str, msgspec.Raw]])
