"""Small versioned JSON files, and the calibration that their gains were measured under."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import TypeVar

import msgspec

from awb.validation import plain_value
from firmware_bridge.colour import Gains, angle_deg
from firmware_bridge.errors import InputError
from firmware_bridge.sensor import Sensor
from firmware_bridge.support.storage import read_limited, write_atomically

FORMAT_VERSION = 1
MAX_RECORD_BYTES = 1 << 20


class Record(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION


R = TypeVar("R", bound=Record)


class Calibration(msgspec.Struct, frozen=True):
    sensor: str
    platform: str | None
    tuning: str
    daylight: Gains | None

    @classmethod
    def of(cls, sensor: Sensor) -> Calibration:
        return cls(sensor.name, sensor.platform, sensor.source, sensor.white.gains if sensor.white else None)

    def agrees_with(self, other: Calibration) -> bool:
        """Whether gains mean the same under both. A tuning may go by another name or path."""
        if self.daylight and other.daylight:
            same = bool(angle_deg(self.daylight.illuminant, other.daylight.illuminant) < 0.1)
        else:
            same = self.sensor == other.sensor
        return same and self.platform == other.platform

    def __str__(self) -> str:
        board = {"pisp": " on a Pi 5", "vc4": " on a Pi 4 or earlier"}.get(self.platform or "", "")
        return f"{self.sensor}{board} ({self.tuning})"


def read_record(path: Path, kind: type[R], what: str, max_bytes: int = MAX_RECORD_BYTES) -> R:
    data = read_limited(path, max_bytes, what)
    try:
        if msgspec.json.decode(data, type=Record).format_version > FORMAT_VERSION:
            raise InputError(f"{path} was saved by a later pi-awb: upgrade to use it")
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is a damaged {what} ({error}): restore or delete it") from error


def write_record(path: Path, record: Record) -> None:
    write_atomically(path, msgspec.json.format(msgspec.json.encode(record, enc_hook=plain_value)) + b"\n")


class LogOnce:
    """Logs each trouble once, however often it comes back: a Pi's log is on its SD card."""

    def __init__(self) -> None:
        self._logged: dict[str, None] = {}

    def __call__(self, message: str) -> None:
        if message not in self._logged and len(self._logged) < 100:
            self._logged[message] = None
            logging.getLogger("awb").warning("%s", message)
