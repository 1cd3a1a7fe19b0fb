"""Named settings: those of the configuration, and those that were saved."""

from __future__ import annotations

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

import msgspec

from awb.control.settings import Settings
from awb.stored.folders import state_folder
from awb.stored.names import checked_name, name_key
from awb.stored.records import Calibration, LogOnce, Record, read_record, write_record
from awb.validation import nearest
from firmware_bridge.cameras.interface import CameraIdentity
from firmware_bridge.errors import InputError
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.locus import MAX_TINT
from firmware_bridge.support.command import describe

_warn = LogOnce()


class SavedProfile(Record, frozen=True, kw_only=True):
    name: str
    settings: Settings
    camera: CameraIdentity
    calibration: Calibration
    light: tuple[float, float] | None = None  # the kelvin and tint of its gains, to carry to another sensor


class Profile(NamedTuple):
    name: str
    settings: Settings
    mismatch: str = ""  # in words, if it was measured under another calibration


class Profiles:
    """One camera's profiles. Each is a file of its own, so that no failed write can harm another.

    A real camera can use what another saved, since a module may move to another port or Pi; its own come first.
    """

    def __init__(
        self, camera: CameraIdentity, sensor: Sensor, configured: Mapping[str, Settings] | None = None
    ) -> None:
        self._camera, self._sensor = camera, sensor
        self._configured = {
            name_key(name): Profile(name, value) for name, value in (configured or {}).items()
        }

    def names(self) -> list[str]:
        saved = {name_key(profile.name): profile.name for _, profile in saved_profiles(self._camera.kind)}
        return sorted((saved | {key: p.name for key, p in self._configured.items()}).values(), key=name_key)

    def get(self, name: str) -> Profile:
        if configured := self._configured.get(name_key(name)):
            return configured
        _, saved = self._find(name)
        if saved.settings.gains is None or saved.calibration.agrees_with(
            here := Calibration.of(self._sensor)
        ):
            return Profile(saved.name, saved.settings)
        settings, outcome = saved.settings, "its gains may give another colour"
        if saved.light and self._sensor.locus:
            kelvin, tint = saved.light
            settings = msgspec.structs.replace(settings, gains=None, temperature_k=kelvin, tint=tint)
            outcome = "its kelvin and tint are used instead of its gains"
        mismatch = f"profile {saved.name!r} was measured with {saved.calibration}, but this is {here}"
        return Profile(saved.name, settings, f"{mismatch}: {outcome}; measure it again")

    def save(self, name: str, settings: Settings) -> str:
        """Replaces this camera's profile of that name. Returns the name, tidied."""
        name, settings, light = checked_name(name, "profile"), Settings.checked(settings), None
        if name_key(name) in self._configured:
            raise InputError(
                f"profile {name!r} is set in the configuration: change it there, or use another name"
            )
        if settings.gains and self._sensor.locus:
            light = self._sensor.locus.temperature_and_tint(settings.gains.illuminant)
        record = SavedProfile(
            name=name,
            settings=settings,
            camera=self._camera,
            calibration=Calibration.of(self._sensor),
            light=light if light and abs(light[1]) <= MAX_TINT else None,
        )
        identity = msgspec.json.encode([name_key(name), self._camera])
        write_record(_folder(self._camera.kind) / f"{hashlib.sha256(identity).hexdigest()[:16]}.json", record)
        return name

    def delete(self, name: str) -> None:
        if name_key(name) in self._configured:
            raise InputError(f"profile {name!r} is set in the configuration: remove it there")
        self._find(name)[0].unlink()

    def _find(self, name: str) -> tuple[Path, SavedProfile]:
        found = [
            (path, saved)
            for path, saved in saved_profiles(self._camera.kind)
            if name_key(saved.name) == name_key(name)
        ]
        if not found:
            cure = (
                nearest(name, names) if (names := self.names()) else "save one with awb measure --save NAME"
            )
            raise InputError(f"there is no profile {name!r}: {cure}")

        def fitness(entry: tuple[Path, SavedProfile]) -> tuple[bool, bool, float]:
            """One measured from a file has no port, and serves every camera of its model as its own."""
            path, camera = entry[0], entry[1].camera
            same_model = camera.model == self._camera.model
            return same_model and camera.port in ("", self._camera.port), same_model, path.stat().st_mtime

        return max(found, key=fitness)


def saved_profiles(kind: str) -> list[tuple[Path, SavedProfile]]:
    """Of every camera of one kind. A damaged file is logged, and left as it is."""
    saved = []
    for path in _folder(kind).glob("*.json"):
        try:
            saved.append((path, read_record(path, SavedProfile, "profile")))
        except (InputError, OSError) as error:
            _warn(describe(error))
    return saved


def _folder(kind: str) -> Path:
    return state_folder() / "profiles" / kind
