"""The calibration that stored gains were measured under, and a camera's files that depend on it."""

from __future__ import annotations

from typing import Generic, TypeVar

import msgspec

from awb.stored.folders import camera_folder
from awb.stored.records import LogOnce, Record, read_record, write_record
from firmware_bridge.cameras.interface import CameraIdentity
from firmware_bridge.colour import Gains, angle_deg
from firmware_bridge.errors import InputError
from firmware_bridge.sensor import Sensor
from firmware_bridge.support.command import describe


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


class CalibratedRecord(Record, frozen=True, kw_only=True):
    calibration: Calibration


R = TypeVar("R", bound=CalibratedRecord)


class CalibratedFile(Generic[R]):
    """No trouble with it ever stops the camera: each is logged once."""

    def __init__(self, camera: CameraIdentity, sensor: Sensor, name: str, kind: type[R]) -> None:
        self.calibration = Calibration.of(sensor)
        self._path, self._name, self._kind = camera_folder(camera) / f"{name}.json", name, kind
        self._warn = LogOnce()

    def load(self) -> R | None:
        try:
            saved = read_record(self._path, self._kind, f"{self._name} file") if self._path.exists() else None
            if saved and not saved.calibration.agrees_with(self.calibration):
                raise InputError(f"the file is for {saved.calibration}, not {self.calibration}")
        except (InputError, OSError) as error:
            self._warn(f"starting without saved {self._name}: {describe(error)}")
            return None
        return saved

    def save(self, record: R) -> bool:
        try:
            write_record(self._path, record)
        except OSError as error:
            self._warn(f"the white balance works, but can't save its {self._name}: {describe(error)}")
            return False
        return True
