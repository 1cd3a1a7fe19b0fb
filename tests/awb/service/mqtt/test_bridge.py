"""Against a real Mosquitto, which each test starts on loopback."""

import getpass
import json
import os
import shutil
import socket
import subprocess
from contextlib import contextmanager, suppress

import pytest
from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion

from awb.config import read_config
from firmware_bridge.errors import InputError
from tests.libcamera_stand_in.fixtures import wait_until
from tests.serving import SMALL_SIM, ask, free_port, serving

MOSQUITTO = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
needs_broker = pytest.mark.skipif(not MOSQUITTO, reason="needs mosquitto")
PROFILES = {"Flash {{ 1 }}": {"gains": [2.0, 1.5]}}


@contextmanager
def broker(folder, port, *lines):
    config = [f"user {getpass.getuser()}", f"listener {port} 127.0.0.1", *(lines or ["allow_anonymous true"])]
    (folder / "broker.conf").write_text("\n".join(config) + "\n")

    def answers():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port)):
            return True

    with subprocess.Popen([MOSQUITTO, "-c", folder / "broker.conf"], stderr=subprocess.DEVNULL) as process:
        try:
            wait_until(answers)
            yield
        finally:
            process.kill()


@contextmanager
def home(port):
    """A client, with the latest payload of every topic as `heard`."""
    client = Client(CallbackAPIVersion.VERSION2)
    client.heard = {}
    client.on_message = lambda client, _, message: client.heard.update(
        {message.topic: message.payload.decode("latin-1")}
    )
    client.value = lambda key: json.loads(client.heard.get("cam/state", "{}")).get(key)
    client.connect("127.0.0.1", port)
    client.subscribe("#")
    client.loop_start()
    try:
        yield client
    finally:
        client.disconnect()
        client.loop_stop()


def mqtt(port, **more):
    return {"host": "127.0.0.1", "port": port, "topic": "cam"} | more


def announced(client):
    return {
        tuple(topic.split("/")[1:4:2]): json.loads(text)
        for topic, text in client.heard.copy().items()
        if "config" in topic
    }


@needs_broker
def test_its_entities_show_and_change_the_colour_and_old_commands_are_ignored(tmp_path, caplog):
    with broker(tmp_path, port := free_port()), home(port) as client:
        client.publish("cam/kelvin/set", "9000", 1, retain=True).wait_for_publish(30)
        with serving(mqtt=mqtt(port), profiles=PROFILES) as service:
            wait_until(lambda: client.value("state") == "settled")
            entities, balance = announced(client), service.session.balance
            assert client.heard["cam/availability"] == "online"
            assert len({entity["unique_id"] for entity in entities.values()}) == len(entities) == 10
            assert all(key in json.loads(client.heard["cam/state"]) for _, key in entities)
            assert (2500 < client.value("kelvin") < 3400, client.value("lux")) == (True, 400)
            assert 1 < client.value("brightness") < 60

            for entity, payload, source, key, shown in [
                (("switch", "lock"), "ON", "lock", "lock", "ON"),
                (("number", "kelvin"), "5875.0", "fixed", "kelvin", pytest.approx(5875, abs=2)),
                (("select", "profile"), "Flash {{ 1 }}", "fixed", "profile", "Flash {{ 1 }}"),
                (("switch", "lock"), "OFF", "tracker", "lock", "OFF"),
            ]:
                client.publish("cam/kelvin/set", b"\xff")
                client.publish(entities[entity]["command_topic"], payload)
                wait_until(lambda key=key, shown=shown: client.value(key) == shown)
                assert balance.status.source == source
            assert len(caplog.records) == 1

            ask(service.entry, "/api/profiles/save", {"name": "New"})
            wait_until(lambda: "New" in announced(client)["select", "profile"]["options"])
        wait_until(lambda: client.heard["cam/availability"] == "offline")


@needs_broker
def test_it_carries_on_while_the_broker_is_away(tmp_path, caplog):
    with serving(mqtt=mqtt(port := free_port()), camera=SMALL_SIM | {"sensor": "imx219_noir"}) as service:
        for _ in range(2):
            wait_until(lambda: "MQTT" in "".join(service.commands.problems))
            assert ask(service.entry, "/snapshot").status == 200
            with broker(tmp_path, port), home(port) as client:
                wait_until(lambda: client.value("state") and not service.commands.problems)
                assert ("number", "kelvin") not in announced(client)
    assert 2 <= len(caplog.records) <= 3


@needs_broker
def test_a_password_and_tls(tmp_path, caplog):
    def run(command):
        subprocess.run(command.split(), cwd=tmp_path, check=True, capture_output=True)

    run("mosquitto_passwd -b -c passwords bird s3cret")
    run("openssl req -x509 -nodes -keyout key -out cert -subj /CN=b -addext subjectAltName=IP:127.0.0.1")
    lines = f"password_file {tmp_path}/passwords", f"certfile {tmp_path}/cert", f"keyfile {tmp_path}/key"
    right = mqtt(port := free_port(), username="bird", password="s3cret", ca_file=tmp_path / "cert")
    with broker(tmp_path, port, *lines):
        for wrong, cause in (
            ({"password": "s3cret2"}, "authorized"),
            ({"ca_file": None, "tls": True}, "certificate"),
        ):
            with serving(mqtt=right | wrong) as service:
                wait_until(lambda cause=cause: cause in "".join(service.commands.problems))
                assert b"s3cret" not in ask(service.entry, "/api/status").data
        with serving(mqtt=right) as service:
            wait_until(service._hearers[0].__self__._client.is_connected)
    assert "s3cret" not in caplog.text


@pytest.mark.parametrize(
    "line", ["host = 'mqtt://a:s3cret@b'", "host = 'a'\npassword = 's3cret'", "host = 'a'\ntopic = 'a/#'"]
)
def test_a_mistake_is_named_without_the_password(tmp_path, line):
    (tmp_path / "a.toml").write_text(f"[mqtt]\n{line}")
    with pytest.raises(InputError, match="mqtt") as refusal:
        read_config(tmp_path / "a.toml")
    assert "s3cret" not in str(refusal.value)
