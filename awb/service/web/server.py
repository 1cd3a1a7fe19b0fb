"""The addresses, and the thread that serves them. All of them work under any path prefix that a proxy leaves on."""

from __future__ import annotations

import asyncio
import socket
import threading
from importlib.resources import files
from typing import Any

from tornado.httpserver import HTTPServer
from tornado.httputil import HTTPConnection, HTTPMessageDelegate
from tornado.iostream import IOStream
from tornado.web import Application, HTTPError

from awb.service.commands import Commands
from awb.service.web.api import Api
from awb.service.web.handler import MAX_BODY_BYTES, Handler, Refusal
from awb.service.web.pictures import Feed, Pictures

MAX_CONNECTIONS = 256
_MAX_HEADER_BYTES = 32 << 10  # printer software's cookies come along through its proxy
_SLOW_REQUEST_S = 10.0
_FILES = {
    "index.html": "text/html; charset=utf-8",
    "page.css": "text/css; charset=utf-8",
    "icon.svg": "image/svg+xml",
} | {
    f"{script}.js": "text/javascript; charset=utf-8"
    for script in ("areas", "calibrate", "charts", "common", "lists", "page", "picture")
}


class Static(Handler):
    def get(self, name: str) -> None:
        _send_file(self, name)


class BeforeAndAfter(Handler):
    def get(self) -> None:
        if not (picture := self.commands.calibrator.picture):
            raise Refusal(404, "nothing has been calibrated since the start: calibrate first")
        self.set_header("Content-Type", "image/png")
        self.finish(picture)


class Root(Pictures):
    """The page, or mjpg-streamer's ?action=stream and ?action=snapshot."""

    async def get(self, action: str = "") -> None:
        action = self.get_query_argument("action", "").lower().partition("_")[0]
        if action in ("stream", "snapshot"):
            await super().get(action)
        elif action:
            raise Refusal(400, "there is no such action: use ?action=stream or ?action=snapshot")
        else:
            _send_file(self, "index.html" if self.request.path.endswith("/") else "")

    head = get


def _send_file(handler: Handler, name: str) -> None:
    if name not in _FILES:
        raise HTTPError(404)
    handler.set_header("Content-Type", _FILES[name])
    handler.finish((files("awb.service.web") / "static" / name).read_bytes())


class _BoundedServer(HTTPServer):
    """Leaves file descriptors for the camera, whatever comes, and yet turns no newcomer away.

    At the limit, the connection that has been longest in sending its request makes room; failing that, the oldest.
    """

    def initialize(self, *args: Any, **kwargs: Any) -> None:
        super().initialize(*args, **kwargs)
        self._is_served: dict[IOStream, bool] = {}  # in the order in which their latest requests began

    def handle_stream(self, stream: IOStream, address: Any) -> None:
        self._is_served = {other: served for other, served in self._is_served.items() if not other.closed()}
        if len(self._is_served) >= MAX_CONNECTIONS:
            min(self._is_served, key=self._is_served.__getitem__).close()
        self._is_served[stream] = False
        super().handle_stream(stream, address)

    def start_request(self, server_conn: Any, request_conn: HTTPConnection) -> HTTPMessageDelegate:
        self._is_served.pop(stream := server_conn.stream, None)
        self._is_served[stream] = False
        delegate = super().start_request(server_conn, request_conn)
        serve = delegate.finish

        def note_and_serve() -> None:
            self._is_served[stream] = True
            serve()

        delegate.finish = note_and_serve  # type: ignore[method-assign]
        return delegate


class Server:
    """Starts at once, on a thread of its own."""

    def __init__(self, commands: Commands, sockets: list[socket.socket]) -> None:
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        self._loop, self._closing = self._runner.get_loop(), asyncio.Event()
        self._thread = threading.Thread(
            target=self._run, args=(commands, sockets), name="awb-web", daemon=True
        )
        self._thread.start()

    def close(self) -> None:
        self._loop.call_soon_threadsafe(self._closing.set)
        self._thread.join()

    def _run(self, commands: Commands, sockets: list[socket.socket]) -> None:
        with self._runner:
            self._runner.run(self._serve(commands, sockets))

    async def _serve(self, commands: Commands, sockets: list[socket.socket]) -> None:
        application = Application(
            [
                (r".*/api/(.*)", Api),
                (r".*/static/([^/]*)", Static),
                (r".*/(stream|snapshot)(?:\.m?jpe?g)?", Pictures),
                (r".*/calibration\.png", BeforeAndAfter),
                (r".*", Root),
            ],
            log_function=lambda handler: None,
            commands=commands,
            feed=Feed(commands.session),
        )
        server = _BoundedServer(
            application,
            max_header_size=_MAX_HEADER_BYTES,
            max_body_size=MAX_BODY_BYTES,
            max_buffer_size=4 * _MAX_HEADER_BYTES,
            idle_connection_timeout=_SLOW_REQUEST_S,
            body_timeout=_SLOW_REQUEST_S,
        )
        server.add_sockets(sockets)
        await self._closing.wait()
        self._loop.set_exception_handler(lambda *_: None)  # requests that are cut off now are no fault
        server.stop()
        await server.close_all_connections()
