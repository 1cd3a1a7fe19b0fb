"""What every request goes through: who may ask, how much they may send, and how errors are worded."""

from __future__ import annotations

import asyncio
import hmac
import ipaddress
import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future
from typing import Any, TypeVar

import msgspec
from tornado.httputil import split_host_and_port
from tornado.web import HTTPError, RequestHandler, stream_request_body

from awb.service.commands import Commands
from firmware_bridge.errors import AwbError, InputError
from firmware_bridge.support.command import describe

MAX_BODY_BYTES = 16 << 10

_PRIVATE_DOMAINS = (".local", ".localhost", ".localdomain", ".lan", ".home", ".home.arpa", ".internal")
_HEADERS = {
    "Server": "pi-awb",
    "Cache-Control": "no-store",
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'",
    "Referrer-Policy": "no-referrer",
    "X-Content-Type-Options": "nosniff",
}
_STANDARD_ERRORS = {
    404: "there is no such address: see docs/web.md",
    405: "this address does not take that method: see docs/web.md",
    500: "the service failed: see its log",
}

T = TypeVar("T")


class Refusal(HTTPError):
    def __init__(self, status_code: int, message: str) -> None:
        super().__init__(status_code)
        self.message = message


def is_our_name(host: str, names: Iterable[str]) -> bool:
    """Whether no stranger's web site can have this Host.

    A site could point its own domain at this machine, and its scripts might then read our pictures.

    >>> [is_our_name(host, ()) for host in ("octopi.local", "[::1]:8080", "octopi.example.com")]
    [True, True, False]
    """
    name = split_host_and_port(host.lower())[0].removesuffix(".")
    try:
        return ipaddress.ip_address(name.strip("[]")) is not None
    except ValueError:
        return "." not in name or name.endswith(_PRIVATE_DOMAINS) or name in map(str.lower, names)


async def in_thread(function: Callable[..., T], *arguments: object) -> T:
    """Unlike asyncio.to_thread, this never holds up the program's exit for the end of a long exposure."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(function(*arguments))
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, name="awb-request", daemon=True).start()
    return await asyncio.wrap_future(future)


@stream_request_body  # so that a request is refused before its body is read
class Handler(RequestHandler):
    """The token travels in a header, never a cookie, and no CORS is granted: other sites can't send it."""

    @property
    def commands(self) -> Commands:
        commands: Commands = self.settings["commands"]
        return commands

    @property
    def is_authorised(self) -> bool:
        """Its own header leaves Authorization to a proxy's log-in."""
        token = self.request.headers.get("X-Token", "")
        return hmac.compare_digest(token.encode(), self.commands.entry.token.encode())

    def set_default_headers(self) -> None:
        for name, value in _HEADERS.items():
            self.set_header(name, value)

    def compute_etag(self) -> None:
        """Nothing is cached, so nothing needs hashing."""

    def prepare(self) -> None:
        self.body = b""
        if not self.is_authorised:
            if not is_our_name(self.request.host, self.commands.session.config.web.names):
                raise Refusal(403, "this host name is not known here: add it to names under [web]")
            if self.request.method == "POST":
                raise Refusal(
                    403, "this needs the token: open the link from awb status, or send it as X-Token"
                )
        length = self.request.headers.get("Content-Length", "0")
        if length.isdecimal() and float(length) > MAX_BODY_BYTES:
            raise Refusal(413, f"the request is over the limit of {MAX_BODY_BYTES >> 10} KiB: send less")

    def data_received(self, chunk: bytes) -> None:
        self.body += chunk

    def send_json(self, answer: object) -> None:
        self.set_header("Content-Type", "application/json")
        self.finish(msgspec.json.encode(answer))

    def write_error(self, status_code: int, **details: Any) -> None:
        error = details.get("exc_info", (None, None))[1]
        message = _STANDARD_ERRORS.get(status_code, "the request is malformed: see docs/web.md")
        if isinstance(error, Refusal):
            message = error.message
        elif isinstance(error, AwbError | OSError):
            message = describe(error)
            self.set_status(400 if isinstance(error, InputError) else 503)
        self.send_json({"error": message})

    def log_exception(self, kind: Any, error: BaseException | None, trace: Any) -> None:
        """The asker is told of a refusal. Only our own faults belong on the SD card."""
        if not isinstance(error, HTTPError | AwbError | OSError):
            super().log_exception(kind, error, trace)
