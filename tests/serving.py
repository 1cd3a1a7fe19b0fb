"""Services for tests and benchmarks: in this process or as a command, always on a free loopback port."""

import io
import json
import socket
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from urllib.parse import urlsplit

import numpy as np
from PIL import Image

from awb.config import Config
from awb.service.service import Service
from awb.validation import convert
from firmware_bridge.sensor import Sensor
from firmware_bridge.simulator.imager import Imager, Mode
from firmware_bridge.simulator.scenes import Studio

CARD = (0.76, 0.76, 0.12, 0.12)  # well inside the simulator's grey card
SMALL_SIM = {"source": "sim", "size": (256, 192), "frame_rate": 20}


@contextmanager
def serving(**tables):
    """A running Service, from the tables of a configuration."""
    tables = {"camera": SMALL_SIM} | tables | {"web": {"port": 0} | tables.get("web", {})}
    done = threading.Event()
    with closing(Service(convert(tables, Config))) as service:

        def tick():
            while not done.wait(0.02):
                service.tick()

        ticker = threading.Thread(target=tick)
        ticker.start()
        try:
            assert service.session.balance.wait_until_settled(60)
            yield service
        finally:
            done.set()
            ticker.join()


@contextmanager
def started(*arguments, **options):
    """The awb command in a process of its own, which is killed if the test leaves it running."""
    options = {"args": [sys.executable, "-m", "awb", *map(str, arguments)]} | options
    with subprocess.Popen(stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


def free_port():
    with socket.socket() as trial:
        trial.bind(("127.0.0.1", 0))
        return trial.getsockname()[1]


def replay_of(folder, *lights, size=(256, 192)):
    """Write raw dumps of a scene with a grey card, and give the options that replay them."""
    sensor = Sensor.named("imx708")
    folder.mkdir(exist_ok=True)
    for index, light in enumerate(lights):
        frame = Imager(sensor).expose(Studio(sensor).view("temple", light, card=True), Mode(size))
        (folder / f"{index:03}.raw").write_bytes(frame.buffer.tobytes())
    dump = ["--format", frame.format, "--size", "{}x{}".format(*size), "--sensor", "imx708"]
    return ["--camera", str(folder), *dump]


def ask(entry, path, body=None, *, token=True, method=None, **headers):
    """The response, with its body as `data` and, if that is JSON, as `json`. A body makes it a POST."""
    headers = {name.replace("_", "-"): value for name, value in headers.items()}
    if token:
        headers["X-Token"] = entry.token if token is True else token
    with closing(HTTPConnection(urlsplit(entry.url).netloc, timeout=60)) as connection:
        data = json.dumps(body) if isinstance(body, dict) else body
        connection.request(method or ("GET" if body is None else "POST"), path, data, headers)
        response = connection.getresponse()
        response.data = response.read()
    if response.getheader("Content-Type") == "application/json":
        response.json = json.loads(response.data)
    return response


def connect(entry, request=b""):
    """A bare connection that has sent `request`. Its small buffer soon fills if nobody reads."""
    address, connection = urlsplit(entry.url), socket.socket()
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4096)
    connection.settimeout(60)
    connection.connect((address.hostname, address.port))
    connection.sendall(request)
    return connection


def stalled_viewer(entry):
    return connect(entry, b"GET /stream HTTP/1.1\r\nHost: localhost\r\n\r\n")


def jpegs(entry, path="/stream"):
    """The pictures of an MJPEG stream. Close the generator to leave."""
    with closing(HTTPConnection(urlsplit(entry.url).netloc, timeout=60)) as connection:
        connection.request("GET", path)
        response = connection.getresponse()
        assert response.status == 200
        while line := response.readline():
            if line.startswith(b"Content-Length:"):
                while response.readline().strip():
                    pass
                yield response.read(int(line.split()[1]))


def card_cast(picture):
    """How far the grey card is from grey: the spread of its R, G and B, as a share of their mean."""
    pixels = np.asarray(Image.open(io.BytesIO(picture)).convert("RGB"))
    (height, width, _), (left, top, across, down) = pixels.shape, CARD
    card = pixels[
        int(top * height) : int((top + down) * height), int(left * width) : int((left + across) * width)
    ]
    colour = card.mean(axis=(0, 1))
    return np.ptp(colour) / colour.mean()
