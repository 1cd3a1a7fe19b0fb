"""All that can be asked of a running service, as JSON in and JSON out. It knows no transport."""

from __future__ import annotations

import re
import time
from collections.abc import Callable
from typing import Any

import msgspec

from awb.control.settings import Settings, checked_changes
from awb.control.status import Origin, Source
from awb.control.syntax import lines_for
from awb.estimation.area import Grey
from awb.service.calibrating import Calibrator
from awb.service.histogram import histogram
from awb.service.history import History
from awb.service.registry import Entry
from awb.service.session import Session
from awb.service.timelapse import Timelapse
from awb.validation import convert
from firmware_bridge.errors import InputError
from firmware_bridge.region import Region

_FOLDERS = re.compile(r"(?<![^\s(])/[^:;]*/")

Json = dict[str, Any]


class Body(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A request's JSON."""


class Patch(Body, frozen=True):
    grey: Grey


class Measurement(Body, frozen=True, omit_defaults=True):
    grey: Grey | None = None
    region: Region | None = None
    mask: tuple[Region, ...] | None = None
    infrared: bool | None = None


class Named(Body, frozen=True):
    name: str


class NewProfile(Named, frozen=True):
    settings: Settings | None = None


class NewScene(Named, frozen=True):
    profile: str | None = None


class Commands:
    """`readings` are quick, and change nothing. `changes` may wait for a frame, and are for the owner alone."""

    def __init__(self, session: Session, entry: Entry, timelapse: Timelapse | None) -> None:
        self.session, self.entry, self._timelapse = session, entry, timelapse
        self.history, self.calibrator = History(), Calibrator(session)
        self.troubles: list[Callable[[], str]] = []  # of its transports: each gives a problem, or nothing
        self._balance = balance = session.balance
        self.readings: dict[str, Callable[[bool], Json]] = {  # each is told whether the owner is asking
            "status": self.status,
            "history": lambda _: self.history.to_json(time.monotonic()),
            "histogram": lambda _: histogram(balance.thumbnail, balance.sensor, balance.status),
            "syntax": lambda _: dict(lines_for(balance.status.gains)),
            "profiles": lambda _: self._profiles(),
            "scenes": lambda _: self._scenes(),
            "calibration": self.calibrator.state,
        }
        self.changes: dict[str, Callable[[Json], Json]] = {
            "lock": lambda values: self._bare(balance.lock, values),
            "unlock": lambda values: self._bare(balance.unlock, values),
            "auto": lambda values: self._bare(self._go_automatic, values),
            "reset": lambda values: self._bare(balance.reset, values),
            "settings": lambda values: self._bare(lambda: balance.configure(**checked_changes(values))),
            "measure": self._measure,
            "balance": lambda values: self._bare(
                lambda: balance.balance_on(convert(values, Patch).grey, session.patience_s)
            ),
            "profiles/use": _by_name(balance.use_profile, self.status),
            "profiles/save": self._save_profile,
            "profiles/delete": _by_name(balance.delete_profile, self._profiles),
            "profiles/restore": _by_name(balance.restore_profile, self._profiles),
            "scenes/tie": self._tie,
            "scenes/teach": self._teach,
            "scenes/forget": _by_name(balance.scenes.forget, self._scenes),
            **self.calibrator.changes,
        }

    @property
    def problems(self) -> list[str]:
        """What is wrong with the camera, its profiles and its outputs, each with its cure."""
        others = [self._timelapse.album.problem if self._timelapse else "", *(ask() for ask in self.troubles)]
        return [*self.session.problems, *self._balance.problems, *filter(None, others)]

    def status(self, is_owner: bool = True) -> Json:
        """Only the owner is told of paths."""
        balance, timelapse = self._balance, self._timelapse
        answer: Json = balance.status.to_json() | {
            "camera": self.entry.name,
            "sensor": balance.sensor.name,
            "settings": balance.settings,
            "viewers": self.session.viewers,
            "authorised": is_owner,
        }
        if not is_owner:
            return answer | {key: _FOLDERS.sub("", answer[key]) for key in ("tuning", "reason", "advice")}
        pictures = timelapse and {
            "folder": timelapse.settings.folder,
            "saved": timelapse.album.saved,
            "waiting": len(timelapse.album.waiting),
            "skipped": timelapse.album.skipped,
        }
        return answer | {
            "problems": self.problems,
            "recordings": self.session.recordings,
            "timelapse": pictures,
        }

    def _profiles(self) -> Json:
        return {"profiles": self._balance.profiles.names()}

    def _scenes(self) -> Json:
        scenes = self._balance.scenes.scenes()
        return {"scenes": [scene.name for scene in scenes], "profiles": dict(scenes)}

    def _bare(self, change: Callable[[], object], values: Json | None = None) -> Json:
        if values:
            raise InputError("this command takes no values: send them to api/settings")
        change()
        return self.status()

    def _go_automatic(self) -> None:
        """Unlocking ends the user's own hold. One that the configuration asks for has to be overruled."""
        status = self._balance.unlock()
        is_configured = status.layer in (Origin.CONFIGURATION, Origin.CONFIGURED_PROFILE)
        if is_configured and status.source in (Source.LOCK, Source.FIXED):
            self._balance.configure(mode="auto")

    def _measure(self, values: Json) -> Json:
        metering = msgspec.to_builtins(convert(values, Measurement))
        return self._balance.measure(timeout_s=self.session.patience_s, **metering).to_json()

    def _save_profile(self, values: Json) -> Json:
        profile = convert(values, NewProfile)
        name, replaced = self._balance.store_profile(profile.name, profile.settings)
        return {"name": name, "replaced": replaced} | self._profiles()

    def _tie(self, values: Json) -> Json:
        scene = convert(values, NewScene)
        self._balance.tie(scene.name, scene.profile)
        return self._scenes()

    def _teach(self, values: Json) -> Json:
        scene = convert(values, NewScene)
        return {
            "name": self._balance.teach(scene.name, scene.profile, self.session.patience_s)
        } | self._scenes()


def _by_name(change: Callable[[str], object], answer: Callable[[], Json]) -> Callable[[Json], Json]:
    def command(values: Json) -> Json:
        change(convert(values, Named).name)
        return answer()

    return command
