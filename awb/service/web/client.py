"""The command line's way to a running service. It needs neither Numba nor the camera."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPResponse
from typing import Any
from urllib.parse import urlsplit

import msgspec

from awb.control.settings import Settings
from awb.control.status import State, Status
from awb.estimation.estimate import Estimate, OtherLight
from awb.service.registry import Entry
from firmware_bridge.colour import Gains, Illuminant
from firmware_bridge.errors import CameraError, InputError

TIMEOUT_S = 60.0  # a service that has only just been started answers once its camera is open


class Client:
    def __init__(self, entry: Entry, timeout_s: float = TIMEOUT_S) -> None:
        self.entry, self._timeout_s = entry, timeout_s

    def get(self, name: str) -> dict[str, Any]:
        return msgspec.json.decode(self._ask("GET", f"/api/{name}")[1], type=dict)

    def post(self, name: str, /, **values: object) -> dict[str, Any]:
        return msgspec.json.decode(
            self._ask("POST", f"/api/{name}", msgspec.json.encode(values))[1], type=dict
        )

    def snapshot(self, kind: str = "jpg") -> tuple[bytes, Gains | None]:
        """The next frame as a picture file, and the gains that it got."""
        response, data = self._ask("GET", f"/snapshot?format={kind}")
        gains = response.getheader("X-Colour-Gains")
        return data, Gains(*map(float, gains.split(","))) if gains else None

    def _ask(self, method: str, path: str, body: bytes | None = None) -> tuple[HTTPResponse, bytes]:
        """Directly: urllib would hand the token to any proxy that the environment names."""
        headers = {"X-Token": self.entry.token, "Content-Type": "application/json"}
        try:
            with closing(
                HTTPConnection(urlsplit(self.entry.url).netloc, timeout=self._timeout_s)
            ) as connection:
                connection.request(method, path, body, headers)
                response = connection.getresponse()
                data = response.read()
            if response.status == 200:
                return response, data
            message = msgspec.json.decode(data)["error"]
        except (OSError, HTTPException, msgspec.DecodeError) as error:
            raise CameraError(
                f"the service at {self.entry.url} did not answer ({error}): try again, or restart it"
            ) from error
        raise InputError(message) if response.status in (400, 413) else CameraError(message)


class RemoteBalance:
    """The part of Balance that commands use, answered by the service that holds the camera."""

    def __init__(self, client: Client, metering: Mapping[str, object]) -> None:
        """`metering` is laid over the service's own settings, for measurements only."""
        self._client, self._metering = client, metering

    @property
    def status(self) -> Status:
        return status_from(self._client.get("status"))

    def measure(self, grey: Sequence[float] | str | None = None) -> Estimate:
        return _estimate_from(self._client.post("measure", **{**self._metering, "grey": grey}))

    def store_profile(self, name: str, settings: Settings | None = None) -> tuple[str, bool]:
        answer = self._client.post("profiles/save", name=name, settings=settings)
        return answer["name"], answer["replaced"]

    def teach(self, name: str, profile: str | None = None) -> str:
        return str(self._client.post("scenes/teach", name=name, profile=profile)["name"])


def status_from(answer: Mapping[str, Any]) -> Status:
    return Status(*(answer[name] for name in Status._fields))._replace(
        gains=Gains(*answer["gains"]),
        state=State(answer["state"]),
        estimate=_estimate_from(answer["estimate"]),
    )


def _estimate_from(answer: Mapping[str, Any]) -> Estimate:
    estimate = Estimate(*(answer[name] for name in Estimate._fields))
    other = answer["other_light"]
    return estimate._replace(
        illuminant=Illuminant(*answer["illuminant"]),
        other_light=other and OtherLight(**other | {"illuminant": Illuminant(*other["illuminant"])}),
    )
