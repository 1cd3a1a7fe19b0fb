"""Network addresses as people write them: with a password that nobody has escaped, and that must not be shown."""

from __future__ import annotations

import re
from dataclasses import dataclass, field
from urllib.parse import quote, unquote

from firmware_bridge.errors import InputError

_PLACE = r"(?P<host>{host}|\[[0-9a-f:.]+(?:%\w+)?\])(?P<port>:\d{{1,5}})?(?P<path>/[^?#]*)?(?P<rest>[?#].*)?"
# By the standard, a login has no /, ? or #. That reading is believed only if it gives a host that could be one.
_BY_THE_STANDARD = re.compile(
    r"(?:(?P<login>[^/?#]*)@)?" + _PLACE.format(host=r"localhost|[\w-]+(?:\.[\w-]+)+"), re.I
)
_TO_THE_LAST_AT = re.compile(r"(?:(?P<login>.*)@)?" + _PLACE.format(host=r"[\w.-]+"), re.I)
_LOOKS_REMOTE = re.compile(r"\s*([a-z][a-z0-9+.-]*)://|.*:.*@", re.I)


@dataclass(frozen=True)
class Address:
    """As text, it has no login, and no query, where tokens go.

    >>> address = Address.parse("rtsp://pi:a/b#c@nas:8554/cam?token=1")
    >>> str(address), address.url
    ('rtsp://nas:8554/cam', 'rtsp://pi:a%2Fb%23c@nas:8554/cam?token=1')
    """

    scheme: str
    host: str
    port: int | None
    path: str
    rest: str = field(repr=False)
    login: str | None = field(repr=False)  # escaped

    @classmethod
    def parse(cls, text: str) -> Address:
        scheme, _, rest = text.strip().partition("://")
        parts = _BY_THE_STANDARD.fullmatch(rest) or _TO_THE_LAST_AT.fullmatch(rest)
        if not (parts and scheme.isalnum() and int((parts["port"] or ":0")[1:]) < 65536):
            form = f"{scheme.lower() if scheme.isalnum() else 'http'}://USER:PASSWORD@HOST:PORT/PATH"
            raise InputError(f"that address can't be read: write it as {form}")
        login = parts["login"] and quote(parts["login"], ":%", errors="surrogateescape")
        login = login and re.sub(r"%(?![0-9a-fA-F]{2})", "%25", login)  # what is escaped already stays so
        port = int(parts["port"][1:]) if parts["port"] else None
        return cls(scheme.lower(), parts["host"], port, parts["path"] or "", parts["rest"] or "", login)

    @property
    def place(self) -> str:
        return self.host + (f":{self.port}" if self.port else "") + self.path

    @property
    def url(self) -> str:
        return f"{self.scheme}://{'' if self.login is None else f'{self.login}@'}{self.place}{self.rest}"

    @property
    def user_and_password(self) -> tuple[str, str]:
        user, _, password = (self.login or "").partition(":")
        return unquote(user), unquote(password)

    def __str__(self) -> str:
        """After a further @, what we took for the host could be part of a password."""
        return f"{self.scheme}://{'…' if '@' in self.path + self.rest else self.place}"


def without_secrets(destination: str) -> str:
    """For a message about something that is not an RTSP address. Other streams keep their key in the path."""
    if not (found := _LOOKS_REMOTE.match(destination)):
        return destination
    return f"{found[1]}://…" if found[1] else "an address of that form"
