"""Which releases of picamera2 and libcamera we work with, and what we need of their insides."""

from __future__ import annotations

import re
from importlib import metadata
from operator import attrgetter
from typing import Any

from firmware_bridge.errors import CameraError

TO_ATTACH, TO_RECORD = "0.3.28", "0.3.31"  # the oldest picamera2 that will do

Version = tuple[int, ...]


def parsed(version: str) -> Version:
    """Its first three numbers; and one that can't be read counts as the newest.

    >>> parsed("v0.5.2+99-bfd68f78")
    (0, 5, 2)
    """
    found = re.search(r"(\d+)\.(\d+)\.(\d+)", version)
    return tuple(map(int, found.groups())) if found else (1 << 30,)


def libcamera_version(picam2: Any) -> Version:
    return parsed(str(picam2.camera_manager.version))


def require_picamera2(oldest: str, purpose: str) -> None:
    if parsed(installed := _picamera2_version()) < parsed(oldest):
        raise CameraError(
            f"picamera2 {installed} is too old {purpose}: get {TO_RECORD} or later, "
            "with sudo apt update && sudo apt full-upgrade"
        )


def require_parts(owner: Any, parts: dict[str, type]) -> None:
    """picamera2 promises nothing of its private parts, so each is checked before we rely on it."""
    for name, kind in parts.items():
        try:
            is_there = isinstance(attrgetter(name)(owner), kind)
        except AttributeError:
            is_there = False
        if not is_there:
            raise CameraError(
                f"picamera2 {_picamera2_version()} has changed its {name}, which pi-awb relies on: "
                f"upgrade pi-awb, or install a picamera2 from {TO_RECORD} to 0.3.38"
            )


def _picamera2_version() -> str:
    try:
        return metadata.version("picamera2")
    except metadata.PackageNotFoundError:  # it runs from a checkout
        return "(of no known version)"
