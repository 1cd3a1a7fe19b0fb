"""HTTP to one streamer. Its errors name the address, and never the password."""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager
from http.client import HTTPException, HTTPResponse
from typing import TypeVar
from urllib import request
from urllib.error import HTTPError, URLError

import msgspec

from firmware_bridge.errors import CameraError
from firmware_bridge.support.addresses import Address

TIMEOUT_S = 5.0
MAX_BYTES = 32 << 20
_MAX_HEADER_LINES = 20

T = TypeVar("T")


class Link:
    def __init__(self, address: Address) -> None:
        self.address, self._base = address, f"{address.scheme}://{address.place}".rstrip("/")
        self._passwords = request.HTTPPasswordMgrWithDefaultRealm()
        if address.login:
            self._passwords.add_password(None, self._base, *address.user_and_password)

    def fetch(self, path: str, method: str = "GET", body: bytes | None = None) -> bytes:
        """The answer; of an MJPEG stream, its first picture."""
        with self._open(path, method, body) as answer:
            if not answer.headers.get_content_type().startswith("multipart/"):
                return answer.read(MAX_BYTES)
            head = b""
            for _ in range(_MAX_HEADER_LINES):
                head += answer.readline(1024)
                if found := re.search(rb"content-length:\s*(\d{1,9})\s.*\n\r?\n\Z", head, re.I | re.S):
                    return answer.read(min(int(found[1]), MAX_BYTES))
            raise HTTPException("its stream states no length")

    def read(self, path: str, kind: type[T]) -> T:
        try:
            return msgspec.json.decode(self.fetch(path), type=kind)
        except ValueError as error:
            raise CameraError(
                f"{self.address} is another program's: check --streamer and the port"
            ) from error

    @contextmanager
    def _open(self, path: str, method: str, body: bytes | None) -> Iterator[HTTPResponse]:
        """With no proxy and no redirection, either of which could take the password elsewhere."""
        opener, url = request.OpenerDirector(), self._base + path
        for handler in (
            request.HTTPSHandler() if self.address.scheme == "https" else request.HTTPHandler(),
            request.HTTPDigestAuthHandler(self._passwords),
            request.HTTPBasicAuthHandler(self._passwords),
            request.HTTPDefaultErrorHandler(),
            request.HTTPErrorProcessor(),
        ):
            opener.add_handler(handler)
        headers = {"Content-Type": "application/json"} if method == "PATCH" else {}
        try:
            with opener.open(request.Request(url, body, headers, method=method), timeout=TIMEOUT_S) as answer:
                yield answer
        except HTTPError as error:
            cure = (
                "give user:password@ in the address"
                if error.code in (401, 403)
                else "check --streamer and its log"
            )
            raise CameraError(f"{self.address} answered with status {error.code}: {cure}") from None
        except (OSError, HTTPException, ValueError) as error:
            cause = error.reason if isinstance(error, URLError) else error
            cause = getattr(cause, "strerror", None) or cause
            raise CameraError(
                f"{self.address} does not answer ({cause}): start the streamer, or check the address"
            ) from None
