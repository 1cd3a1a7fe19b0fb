"""The server's sockets. They are bound before the camera opens, so that a wrong address fails first."""

from __future__ import annotations

import errno
import socket

from tornado.netutil import bind_sockets

from awb.config import WebSettings, camera_key
from firmware_bridge.errors import InputError

FIRST_PORT = 8080  # mjpg-streamer's, where printer software looks for its first camera
_BESIDE_A_STREAMER = 8180  # it may be away as we start, and must find its own port free
_LOOPBACKS = {"0.0.0.0": "127.0.0.1", "::": "::1"}  # the way to a server that listens everywhere
_SEND_BUFFER_BYTES = 128 << 10  # a slow viewer should skip pictures, not watch old ones


class Listening:
    def __init__(self, settings: WebSettings, source: str | int) -> None:
        key = camera_key(source)
        usual = min(FIRST_PORT + int(key), 65535) if key.isdecimal() else FIRST_PORT
        usual = _BESIDE_A_STREAMER if "://" in key else usual
        try:
            self.sockets = _bound(settings, usual)
        except (OSError, UnicodeError) as error:
            place = settings.host if settings.port is None else f"{settings.host} port {settings.port}"
            raise InputError(
                f"can't listen on {place} ({getattr(error, 'strerror', error)}): "
                "choose another --port, or for --host an address of this machine"
            ) from error
        for listener in self.sockets:
            listener.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
        host, port, *_ = self.sockets[0].getsockname()
        self.url = self.page_url = _url(_LOOPBACKS.get(host, host), port)
        if host in _LOOPBACKS:
            self.page_url = _url(f"{socket.gethostname().partition('.')[0]}.local", port)

    def close(self) -> None:
        for listener in self.sockets:
            listener.close()


def _bound(settings: WebSettings, usual_port: int) -> list[socket.socket]:
    """A port that was not asked for by number is no reason to fail."""
    try:
        return bind_sockets(usual_port if settings.port is None else settings.port, settings.host)
    except OSError as error:
        if settings.port is None and error.errno == errno.EADDRINUSE:
            return bind_sockets(0, settings.host)
        raise


def _url(host: str, port: int) -> str:
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"
