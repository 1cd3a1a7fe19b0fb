"""Named settings: those of the configuration, and those that were saved."""

from __future__ import annotations

import hashlib
from collections.abc import Callable, Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from awb.config import Config
from awb.control.settings import Changes, Settings
from awb.scenes import SceneStore
from awb.stored.calibration import Calibration
from awb.stored.folders import state_folder
from awb.stored.names import checked_name, name_key
from awb.stored.records import LogOnce, Record, read_record, write_record
from awb.validation import convert, nearest
from firmware_bridge.cameras.interface import CameraIdentity
from firmware_bridge.errors import InputError
from firmware_bridge.sensor import Sensor
from firmware_bridge.sensor.locus import MAX_TINT
from firmware_bridge.support.command import describe

_FORMER = ".former"  # the suffix of what a name meant before it was last saved or deleted

_warn = LogOnce()


class SavedProfile(Record, frozen=True, kw_only=True):
    format_version: int = 1
    name: str
    settings: Settings
    camera: CameraIdentity
    calibration: Calibration
    light: tuple[float, float] | None = None  # the kelvin and tint of its gains, to carry to another sensor


class Profile(NamedTuple):
    name: str
    changes: Changes
    mismatch: str = ""  # in words, if it was measured under another calibration

    @property
    def settings(self) -> Settings:
        return Settings(**self.changes)


class UnknownProfileError(InputError):
    pass


class Profiles:
    """One camera's profiles. Each is a file of its own, so that no failed write can harm another.

    A real camera can use what another saved, since a module may move to another port or Pi; its own come first.
    """

    def __init__(
        self,
        camera: CameraIdentity,
        sensor: Sensor,
        configured: Mapping[str, Changes] | None = None,
        check_controls: Callable[[Mapping[str, Any]], None] = lambda controls: None,
    ) -> None:
        self._check_controls = check_controls
        self._camera, self.sensor = camera, sensor
        self._configured = {
            name_key(name): Profile(name, value) for name, value in (configured or {}).items()
        }

    def names(self) -> list[str]:
        saved = {name_key(profile.name): profile.name for _, profile in saved_profiles(self._camera.kind)}
        return sorted((saved | {key: p.name for key, p in self._configured.items()}).values(), key=name_key)

    def get(self, name: str) -> Profile:
        """Refuses one that this camera can't use."""
        profile = self._configured.get(name_key(name)) or self._carried_here(self._find(name)[1])
        try:
            self._check_controls(profile.settings.controls)
            profile.settings.fixed_gains(self.sensor)
        except InputError as error:
            raise InputError(f"profile {profile.name!r} can't be used: {error}") from None
        return profile

    def stamp(self) -> int | None:
        """Changes whenever any program saves or deletes a profile."""
        with suppress(OSError):
            return _folder(self._camera.kind).stat().st_mtime_ns
        return None

    def _carried_here(self, saved: SavedProfile) -> Profile:
        here = Calibration.of(self.sensor)
        if saved.settings.gains is None or saved.calibration.agrees_with(here):
            return Profile(saved.name, saved.settings.changes)
        settings, outcome = saved.settings, "its gains may give another colour"
        if saved.light and self.sensor.locus:
            kelvin, tint = saved.light
            settings = msgspec.structs.replace(settings, gains=None, temperature_k=kelvin, tint=tint)
            outcome = "its kelvin and tint are used instead of its gains"
        mismatch = f"profile {saved.name!r} was measured with {saved.calibration}, but this is {here}"
        return Profile(saved.name, settings.changes, f"{mismatch}: {outcome}; measure it again")

    def save(self, name: str, settings: Settings) -> tuple[str, bool]:
        """Returns the name, tidied, and whether it was in use. If so, `restore_profile` brings the old one back."""
        name, settings, light = checked_name(name, "profile"), convert(settings, Settings), None
        self._refuse_configured(name)
        self._check_controls(settings.controls)
        settings.fixed_gains(self.sensor)
        try:
            _, former = self._find(name)
        except UnknownProfileError:
            former = None
        if former and former.name != name:
            raise InputError(
                f"there is a profile {former.name!r}: give exactly that name to replace it, or another"
            )
        if settings.gains and self.sensor.locus:
            light = self.sensor.locus.temperature_and_tint(settings.gains.illuminant)
        record = SavedProfile(
            name=name,
            settings=settings,
            camera=self._camera,
            calibration=Calibration.of(self.sensor),
            light=light if light and abs(light[1]) <= MAX_TINT else None,
        )
        identity = msgspec.json.encode([name_key(name), self._camera])
        path = _folder(self._camera.kind) / f"{hashlib.sha256(identity).hexdigest()[:16]}.json"
        if former and former != record:
            write_record(path.with_suffix(_FORMER), former)
        write_record(path, record)
        return name, former is not None

    def delete(self, name: str, users: Iterable[str] = ()) -> None:
        self._refuse_configured(name)
        delete_profile(name, [self._find(name)[0]], users)

    def _refuse_configured(self, name: str) -> None:
        if name_key(name) in self._configured:
            raise InputError(f"profile {name!r} is set in the configuration: change it there")

    def _find(self, name: str) -> tuple[Path, SavedProfile]:
        found = saved_profiles(self._camera.kind, name)
        if not found:
            cure = (
                nearest(name, names) if (names := self.names()) else "save one with awb measure --save NAME"
            )
            raise UnknownProfileError(f"there is no profile {name!r}: {cure}")

        def fitness(entry: tuple[Path, SavedProfile]) -> tuple[bool, bool, float]:
            """One measured from a file has no port, and serves every camera of its model as its own."""
            path, camera = entry[0], entry[1].camera
            same_model = camera.model == self._camera.model
            return same_model and camera.port in ("", self._camera.port), same_model, path.stat().st_mtime

        return max(found, key=fitness)


def saved_profiles(
    kind: str, name: str | None = None, suffix: str = ".json"
) -> list[tuple[Path, SavedProfile]]:
    """Of every camera of one kind. A damaged file is logged, and left as it is."""
    saved = []
    for path in _folder(kind).glob(f"*{suffix}"):
        try:
            saved.append((path, read_record(path, SavedProfile, "profile")))
        except (InputError, OSError) as error:
            _warn(describe(error))
    return [entry for entry in saved if name is None or name_key(entry[1].name) == name_key(name)]


def users_of(name: str, kind: str, configs: Iterable[Config]) -> list[str]:
    """In words, each configuration and taught scene that relies on a profile."""
    uses = [
        (f"{key} in {c.path or 'the configuration'}", used)
        for c in configs
        for key, used in c.named_profiles.items()
    ]
    for store in SceneStore.all():
        if store.camera.startswith((kind, "files")):
            uses += [(f"the scene {scene.name!r}", scene.profile or "") for scene, _ in store.taught()]
    return [user for user, used in uses if name_key(used) == name_key(name)]


def delete_profile(name: str, paths: Iterable[Path], users: Iterable[str]) -> None:
    if named := " and ".join(dict.fromkeys(users)):
        raise InputError(f"profile {name!r} is used by {named}: change that first")
    for path in paths:
        path.replace(path.with_suffix(_FORMER))


def restore_profile(name: str, kind: str) -> None:
    """Undo the last save or deletion of a name. Doing it again undoes that."""
    if not (formers := saved_profiles(kind, name, _FORMER)):
        raise InputError(f"there is no earlier profile {name!r} to restore: see awb profiles")
    path, former = max(formers, key=lambda entry: entry[0].stat().st_ctime_ns)
    present = dict(saved_profiles(kind, name)).get(path.with_suffix(".json"))
    write_record(path.with_suffix(".json"), former)
    if present:
        write_record(path, present)


def _folder(kind: str) -> Path:
    return state_folder() / "profiles" / kind
