"""Network addresses as people type them, with the password kept apart from all that is shown."""

from __future__ import annotations

from dataclasses import dataclass, field
from urllib.parse import quote, unquote, urlsplit

from firmware_bridge.errors import InputError


@dataclass(frozen=True)
class Address:
    """
    >>> address = Address.parse("RTSP://me:a/b#c@d@pi.local:8554/cam?key=1")
    >>> str(address), address.password
    ('rtsp://pi.local:8554/cam', 'a/b#c@d')
    """

    scheme: str
    host: str  # with its brackets, if it has any
    port: int | None
    path: str
    query: str = field(default="", repr=False)  # it may hold a key
    user: str = field(default="", repr=False)
    password: str = field(default="", repr=False)

    @classmethod
    def parse(cls, text: str) -> Address:
        """All before the last @ is the user and the password, whatever characters they hold."""
        scheme, _, rest = text.strip().partition("://")
        secret, _, place = rest.rpartition("@")
        try:
            parts = urlsplit(f"//{place}")
            host, port = (parts.hostname or "").encode("idna").decode(), parts.port
        except ValueError:
            host = ""
        if not (host and scheme.isalnum()):
            raise InputError(
                "that address has no valid host and port: give one like http://raspberrypi.local:8080"
            )
        user, _, password = map(unquote, secret.partition(":"))
        return cls(
            scheme.lower(),
            f"[{host}]" if ":" in host else host,
            port,
            parts.path,
            parts.query,
            user,
            password,
        )

    @property
    def place(self) -> str:
        return f"{self.host}:{self.port}" if self.port else self.host

    def __str__(self) -> str:
        return f"{self.scheme}://{self.place}{self.path}"

    def with_secrets(self) -> str:
        secret = f"{quote(self.user, safe='')}:{quote(self.password, safe='')}@" if self.user else ""
        return f"{self.scheme}://{secret}{self.place}{self.path}{'?' * bool(self.query)}{self.query}"
