"""Tunings by name: libcamera's own where they are installed, else our compact profiles."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from difflib import get_close_matches
from functools import cache
from pathlib import Path

import msgspec

from firmware_bridge.errors import InputError
from firmware_bridge.sensor.documents import member, number, read_document
from firmware_bridge.sensor.tuning import Tuning
from firmware_bridge.sensor.tuning_file import read_tuning

PLATFORMS = ("pisp", "vc4")

PROFILES = Path(__file__).with_name("built_in.json")
ROOT = Path("/")

_SENSOR_NAME = re.compile(r"(?:imx|ov|(?<![a-z])ar)\d{2}\w*|arducam[_-]\w+", re.ASCII)
_ONE_WORD = re.compile(r"(?:\S*/)?([a-z]+\d{2}\w*)(?:@\w+)?", re.ASCII)


class NoSuchTuningError(InputError):
    """Neither libcamera nor we have a tuning of that name."""


def this_platform() -> str:
    """This Pi's ISP: vc4 on a Pi 4 or earlier; pisp on a Pi 5, and on any other computer."""
    board = _contents(ROOT / "proc/device-tree/compatible")
    return "vc4" if b"raspberrypi" in board and b"bcm2712" not in board else "pisp"


def installed_tuning(name: str, platform: str) -> Path | None:
    """The file that libcamera would take for a sensor of that name."""
    own = _libcamera_folders()
    listed = os.environ.get("LIBCAMERA_IPA_CONFIG_PATH")
    chosen = listed.split(":") if listed else _configured_paths(own)
    folders = [*(Path(folder) for folder in chosen if folder), *(folder / "ipa" for folder in own)]
    paths = (folder / "rpi" / platform / f"{name}.json" for folder in folders)
    return next(filter(os.path.isfile, paths), None)


def _libcamera_folders() -> list[Path]:
    """Its settings, then its data. A build in /usr/local has its own, and never looks in apt's."""
    packaged = [ROOT / "etc/libcamera", ROOT / "usr/share/libcamera"]
    built = [ROOT / "usr/local/etc/libcamera", ROOT / "usr/local/share/libcamera"]
    loaded = re.search(rb" (/usr/local/)?\S*/libcamera\.so", _contents(ROOT / "proc/self/maps"))
    return packaged + built if loaded is None else built if loaded[1] else packaged


def _configured_paths(own: list[Path]) -> list[str]:
    """libcamera reads only the first configuration file that it finds, and goes on without a broken one."""
    user = Path(os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config"), "libcamera")  # noqa: PTH111
    files = (folder / "configuration.yaml" for folder in (user, *own))
    if path := next(filter(os.path.exists, files), None):
        with suppress(InputError, OSError):
            document = read_document(path, "configuration")
            paths = member(member(member(document, "configuration"), "ipa"), "config_paths")
            if number(document, "version", 0, int) == 1 and isinstance(paths, list):
                return list(map(str, paths))
    return []


def _contents(path: Path) -> bytes:
    return path.read_bytes() if path.exists() else b""


def built_in_names() -> list[str]:
    return sorted(_profiles()["pisp"])


@cache
def built_in(name: str, platform: str) -> Tuning:
    return msgspec.json.decode(_profiles()[platform][name], type=Tuning)


def name_within(text: str) -> str | None:
    """The built-in sensor that a text such as "imx477_wide_lens" names."""
    return max((name for name in built_in_names() if name in text.lower()), key=len, default=None)


def sensor_in_model(model: str) -> str | None:
    """The sensor that a Pi's file names as its camera, whether or not we know it.

    >>> [sensor_in_model(m) for m in ("/base/soc/i2c@1/imx462@1a", "RP_OV5647", "PiDNG / PiCamera2")]
    ['imx462', 'ov5647', None]
    """
    if found := _SENSOR_NAME.search(model.lower()):
        return found[0]
    return found[1] if (found := _ONE_WORD.fullmatch(model.lower())) else None


def find(name: str, platform: str | None = None) -> tuple[str, Tuning, str]:
    """A sensor's proper name, its tuning, and where that came from."""
    name, platform = name.strip().lower(), platform or this_platform()
    if platform not in PLATFORMS:
        raise InputError(f"unknown platform {platform!r}: use pisp (Pi 5) or vc4 (Pi 4 and earlier)")
    if path := installed_tuning(name, platform):
        return name, read_tuning(path), str(path)
    if name in _profiles()[platform]:
        return name, built_in(name, platform), f"built-in profile {platform}/{name}"
    choices = get_close_matches(name, built_in_names()) or built_in_names()
    raise NoSuchTuningError(
        f"unknown sensor {name!r}: give its tuning file with --tuning, or try {', '.join(choices)}"
    )


@cache
def _profiles() -> dict[str, dict[str, msgspec.Raw]]:
    return msgspec.json.decode(PROFILES.read_bytes(), type=dict[str, dict[str, msgspec.Raw]])
