"""Imitations of streamers on loopback. Each renders through the simulator's ISP, and shows its pictures late."""

import io
import json
import threading
import time
from base64 import b64encode
from contextlib import contextmanager, suppress
from functools import lru_cache
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlsplit

import numpy as np
from PIL import Image

from firmware_bridge.colour import Gains, angle_deg
from firmware_bridge.simulator.imager import Imager, Mode
from firmware_bridge.simulator.isp import VirtualIsp
from tests.photographs import SENSOR

STOCK = Gains(1.9, 1.9)  # a stock white balance that is wrong enough to notice


def jpeg_of(pixels, quality=80):
    data = io.BytesIO()
    Image.fromarray(pixels).save(data, "JPEG", quality=quality)
    return data.getvalue()


class LateCamera:
    """Whatever happens, to the light or to the gains, shows `delay_s` later."""

    def __init__(self, view, delay_s=0.1, size=(256, 192), clock=time.monotonic, sensor=SENSOR):
        self.delay_s, self.clock, self.writes, self.is_deaf = delay_s, clock, [], False
        self._events = [(-np.inf, view, STOCK)]
        imager, isp = Imager(sensor), VirtualIsp(sensor)
        expose = lru_cache(8)(lambda view, _: imager.expose(view, Mode((2 * size[0], 2 * size[1]))))
        self._render = lru_cache(8)(lambda view, gains, noise: isp.picture(expose(view, noise), gains, size))
        self._count = 0

    @property
    def view(self):
        return self._events[-1][1]

    @property
    def gains(self):
        return self._events[-1][2]

    @property
    def error_deg(self):
        return float(angle_deg(self.gains.illuminant, self.view.light))

    def change(self, view=None, gains=None):
        self._events.append((self.clock(), view or self.view, gains or self.gains))

    def write(self, red, blue):
        self.writes.append(gains := Gains(float(red), float(blue)))
        if not self.is_deaf:
            self.change(gains=gains if all(gains) else STOCK)

    def pixels(self):
        self._count += 1
        _, view, gains = next(
            event for event in self._events[::-1] if event[0] <= self.clock() - self.delay_s
        )
        return self._render(view, gains, self._count % 3)


class Imitation(BaseHTTPRequestHandler):
    """Its routes follow each program's source. The server holds `camera`, `program` and the program's settings."""

    def do_GET(self):
        server, address = self.server, urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        values = dict(parse_qsl(address.query or body))
        if (
            server.password
            and self.headers["Authorization"] != f"Basic {b64encode(server.password).decode()}"
        ):
            return self.answer(b"", 401, {"WWW-Authenticate": 'Basic realm="camera"'})
        match server.program, self.command, address.path:
            case "camera-streamer" | "spyglass", "GET", "/snapshot":
                return self.answer(server.snapshot())
            case "camera-streamer", _, "/option" if (values["device"], values["key"]) == (
                "CAMERA",
                "ColourGains",
            ):
                server.camera.write(*values["value"].split(","))
            case "spyglass", "GET", "/controls":
                server.camera.write(*values["ColourGains"].strip("()").split(","))
            case "motion", "GET", "/2/mjpg/stream":
                data = server.snapshot()
                head = b"--BoundaryString\r\nContent-type: image/jpeg\r\nContent-Length: %9d\r\n\r\n" % len(
                    data
                )
                return self.answer(
                    2 * (head + data + b"\r\n"), 200, {"Content-Type": "multipart/x-mixed-replace"}
                )
            case "motion", "GET", "/0/config.json":
                own = {"libcam_params": {"value": server.libcam_params, "enabled": True}}
                return self.answer(json.dumps({"configuration": {"default": {}, "cam2": own}}).encode())
            case "motion", "POST", "/" if (values["command"], values["camid"]) == ("config", "2"):
                server.libcam_params = values.get("libcam_params", "")
                if gains := dict(pair.split("=") for pair in server.libcam_params.split(",")).get(
                    "ColourGains"
                ):
                    server.camera.write(*gains.split("|"))
            case _:
                return self.answer(b"", 404)
        return self.answer(b"")

    do_POST = do_GET

    def answer(self, data, status=200, headers=None):
        self.send_response(status)
        for name, value in (headers or {}).items():
            self.send_header(name, value)
        with suppress(OSError):
            self.end_headers()
            self.wfile.write(data)

    def log_message(self, *arguments):
        pass


@contextmanager
def streaming(program, camera, port=0, password=b"", libcam_params="AfMode=0"):
    with ThreadingHTTPServer(("127.0.0.1", port), Imitation) as server:
        server.program, server.camera, server.password = program, camera, password
        server.libcam_params, server.snapshot = libcam_params, lambda: jpeg_of(camera.pixels())
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
