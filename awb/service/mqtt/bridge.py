"""The service's commands and statuses over MQTT. The camera never waits for the broker."""

from __future__ import annotations

import logging
import math
import re
import socket
import sys
import time
from contextlib import suppress
from typing import Any

import msgspec
from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion

from awb.config import MqttSettings
from awb.control.status import Status
from awb.service.commands import Commands, Json
from awb.service.mqtt.entities import NO_PROFILE, announcement, entities, values
from awb.stored.records import LogOnce
from firmware_bridge.errors import AwbError, InputError
from firmware_bridge.support.command import describe

PERIOD_S = 2.0  # between values that only drift
_PROMPT = ("state", "scene", "lock", "profile")  # a change of these is sent at once
_FAREWELL_S = 1.0
_MAX_COMMAND_BYTES = 1024


class Bridge:
    """Starts at once, on a thread of its own, and keeps trying a broker that is away."""

    def __init__(self, settings: MqttSettings, commands: Commands) -> None:
        self._settings, self._commands, self._balance = settings, commands, commands.session.balance
        machine, camera = socket.gethostname().partition(".")[0], commands.entry.name
        self._name = settings.name or f"{machine} {camera}"
        self._topic = (settings.topic or f"pi-awb/{machine}/{camera}").rstrip("/")
        self._node = re.sub(r"[^a-zA-Z0-9_-]", "_", self._topic)
        self._problem, self._warn = "", LogOnce()
        self._announced: object = None  # the stamp of the profiles that the entities show
        self._sent: Json = {}
        self._sent_s = -math.inf
        self._client = client = Client(CallbackAPIVersion.VERSION2, self._node)
        is_secure = settings.tls or settings.ca_file
        if is_secure:
            try:
                client.tls_set(settings.ca_file)
            except OSError as error:
                raise InputError(
                    f"{settings.ca_file} can't be used ({error}): give a PEM certificate"
                ) from error
        if settings.username:
            client.username_pw_set(settings.username, settings.password)
        client.will_set(f"{self._topic}/availability", "offline", 1, retain=True)
        client.reconnect_delay_set(1, 30)
        client.on_connect, client.on_message = self._on_connect, self._on_message
        client.on_connect_fail = lambda *_: self._report(sys.exception())
        client.on_disconnect = lambda *details: self._report(
            details[3] if details[3].is_failure else None, first=True
        )
        client.connect_async(settings.host, settings.port or (8883 if is_secure else 1883))
        client.loop_start()
        commands.troubles.append(lambda: self._problem)

    def close(self) -> None:
        """Does not wait for the thread, which may be trying a broker that never answers."""
        with suppress(RuntimeError):  # it is not connected
            self._client.publish(f"{self._topic}/availability", "offline", 1, True).wait_for_publish(
                _FAREWELL_S
            )
        self._client.disconnect()

    def note(self, status: Status) -> None:
        """Call for each status, and several times a second."""
        if not self._client.is_connected():
            return
        if self._announced != (stamp := [self._balance.profiles.stamp()]):
            self._announced, self._sent = stamp, {}
            self._announce()
        latest, now_s = values(status), time.monotonic()
        is_due = now_s >= self._sent_s + PERIOD_S or any(
            latest[key] != self._sent.get(key) for key in _PROMPT
        )
        if is_due and latest != self._sent:
            self._sent, self._sent_s = latest, now_s
            self._client.publish(f"{self._topic}/state", msgspec.json.encode(latest), retain=True)

    def _announce(self) -> None:
        sensor = self._balance.sensor
        for (component, key), own in entities(
            self._balance.profiles.names(), sensor.locus is not None
        ).items():
            config = announcement(component, key, self._topic, self._node, self._name, sensor.name) | own
            topic = f"{self._settings.discovery_prefix}/{component}/{self._node}/{key}/config"
            self._client.publish(topic, msgspec.json.encode(config), retain=True)
        self._client.publish(f"{self._topic}/availability", "online", retain=True)

    def _on_connect(self, client: Client, _: object, flags: object, outcome: Any, properties: object) -> None:
        self._report(outcome if outcome.is_failure else None)
        if not outcome.is_failure:
            client.subscribe([(f"{self._topic}/+/set", 1), (f"{self._settings.discovery_prefix}/status", 0)])
            self._announced = None

    def _on_message(self, client: Client, _: object, message: MQTTMessage) -> None:
        if message.retain:  # a command from long ago would undo whatever the user has chosen since
            return
        if not message.topic.endswith("/set"):  # Home Assistant has restarted
            self._announced = None
            return
        key, text = (
            message.topic.split("/")[-2],
            message.payload[:_MAX_COMMAND_BYTES].decode(errors="replace").strip(),
        )
        try:
            name, arguments = _command(key, text)
            self._commands.changes[name](arguments)
        except (AwbError, OSError) as error:
            self._warn(f"an MQTT command was refused: {describe(error)}")
        self._sent, self._sent_s = {}, -math.inf

    def _report(self, cause: object, *, first: bool = False) -> None:
        """One line in the log for each outage. With `first`, a cause that is known already stands."""
        if first and self._problem:
            return
        problem = (
            f"the MQTT broker {self._settings.host} is not connected ({cause}): check [mqtt]; still trying"
        )
        if cause and not self._problem:
            logging.getLogger("awb").warning("%s", problem)
        self._problem = problem if cause else ""


def _command(key: str, text: str) -> tuple[str, Json]:
    match key, text.upper():
        case "lock", "ON":
            return "lock", {}
        case "lock", "OFF":
            return "auto", {}
        case "profile", _:
            return ("auto", {}) if text == NO_PROFILE else ("profiles/use", {"name": text})
        case "kelvin", _:
            return "settings", {"temperature_k": text}
    raise InputError(f"{key!r} can't be set to {text!r}: set lock to ON or OFF, profile to a name, or kelvin")
