"""The JSON API. GET only reads; POST needs the token."""

from __future__ import annotations

import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import msgspec
from tornado.web import HTTPError

from awb.control.settings import Settings, checked_changes
from awb.service.web.handler import Handler, in_thread
from awb.service.web.histogram import histogram
from awb.validation import convert
from firmware_bridge.errors import InputError
from firmware_bridge.region import Region

if TYPE_CHECKING:
    from awb.live.balance import Balance

Json = dict[str, Any]


class Body(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """A request's JSON."""


class Patch(Body, frozen=True):
    grey: Region


class Metering(Body, frozen=True, omit_defaults=True):
    grey: Region | None = None
    region: Region | None = None
    mask: tuple[Region, ...] | None = None
    infrared: bool | None = None


class Named(Body, frozen=True):
    name: str


class NewProfile(Named, frozen=True):
    settings: Settings | None = None


class NewScene(Named, frozen=True):
    profile: str | None = None


class Api(Handler):
    @property
    def balance(self) -> Balance:
        return self.service.session.balance

    async def get(self, name: str) -> None:
        if name not in _READINGS:
            raise HTTPError(405 if name in _CHANGES else 404)
        self.send_json(_READINGS[name](self))

    async def post(self, name: str) -> None:
        if name not in _CHANGES:
            raise HTTPError(405 if name in _READINGS else 404)
        try:
            values = msgspec.json.decode(self.body or b"{}", type=Json)
        except (ValueError, RecursionError) as error:
            raise InputError(f"the request is not a JSON object ({error}): see docs/web.md") from None
        self.send_json(await in_thread(_CHANGES[name], self, values))

    def status(self) -> Json:
        service, balance = self.service, self.balance
        return (
            balance.status.to_json()
            | {
                "camera": service.entry.name,
                "sensor": balance.sensor.name,
                "settings": balance.settings,
                "viewers": self.settings["feed"].viewers,
                "authorised": self.is_authorised,
            }
            | (service.describe() if self.is_authorised else {})
        )

    def history(self) -> Json:
        return self.service.history.to_json(time.monotonic())

    def histogram(self) -> Json:
        return histogram(self.balance.thumbnail, self.balance.sensor, self.balance.status)

    def profiles(self) -> Json:
        return {"profiles": self.balance.profiles.names()}

    def scenes(self) -> Json:
        return {"scenes": self.balance.scenes.names()}

    def lock(self, values: Json) -> Json:
        _check_empty(values)
        self.balance.lock()
        return self.status()

    def unlock(self, values: Json) -> Json:
        _check_empty(values)
        self.balance.unlock()
        return self.status()

    def configure(self, values: Json) -> Json:
        self.balance.configure(**checked_changes(values))
        return self.status()

    def measure(self, values: Json) -> Json:
        metering = msgspec.to_builtins(convert(values, Metering))
        return self.balance.measure(timeout_s=self.service.session.patience_s, **metering).to_json()

    def balance_on(self, values: Json) -> Json:
        self.balance.balance_on(convert(values, Patch).grey, self.service.session.patience_s)
        return self.status()

    def use_profile(self, values: Json) -> Json:
        self.balance.use_profile(convert(values, Named).name)
        return self.status()

    def save_profile(self, values: Json) -> Json:
        profile = convert(values, NewProfile)
        return {"name": self.balance.save_profile(profile.name, profile.settings)} | self.profiles()

    def delete_profile(self, values: Json) -> Json:
        self.balance.delete_profile(convert(values, Named).name)
        return self.profiles()

    def teach(self, values: Json) -> Json:
        scene = convert(values, NewScene)
        name = self.balance.teach(scene.name, scene.profile, self.service.session.patience_s)
        return {"name": name} | self.scenes()

    def forget(self, values: Json) -> Json:
        self.balance.scenes.forget(convert(values, Named).name)
        return self.scenes()


def _check_empty(values: Json) -> None:
    if values:
        raise InputError("this address takes no values: send them to api/settings")


_READINGS: dict[str, Callable[[Api], Json]] = {
    "status": Api.status,
    "history": Api.history,
    "histogram": Api.histogram,
    "profiles": Api.profiles,
    "scenes": Api.scenes,
}
_CHANGES: dict[str, Callable[[Api, Json], Json]] = {
    "lock": Api.lock,
    "unlock": Api.unlock,
    "settings": Api.configure,
    "measure": Api.measure,
    "balance": Api.balance_on,
    "profiles/use": Api.use_profile,
    "profiles/save": Api.save_profile,
    "profiles/delete": Api.delete_profile,
    "scenes/teach": Api.teach,
    "scenes/forget": Api.forget,
}
