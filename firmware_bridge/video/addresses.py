"""RTSP addresses as people write them: with a password that nobody has escaped, and that must not be shown."""

from __future__ import annotations

import re
from typing import NamedTuple
from urllib.parse import quote

from firmware_bridge.errors import InputError

_RTSP = re.compile(r"(rtsps?)://(.*)", re.IGNORECASE | re.DOTALL)
_PLACE = r"(?P<host>{host}|\[[0-9a-f:.]+(?:%\w+)?\])(?P<port>:\d{{1,5}})?(?P<path>/[^?#]*)?(?P<rest>[?#].*)?"
# By the standard, a login has no /, ? or #. That reading is believed only if it gives a host that could be one.
_BY_THE_STANDARD = re.compile(
    r"(?:(?P<login>[^/?#]*)@)?" + _PLACE.format(host=r"localhost|[\w-]+(?:\.[\w-]+)+"), re.I
)
_TO_THE_LAST_AT = re.compile(r"(?:(?P<login>.*)@)?" + _PLACE.format(host=r"[\w.-]+"), re.I)
_LOOKS_REMOTE = re.compile(r"\s*([a-z][a-z0-9+.-]*)://|.*:.*@", re.I)


class Address(NamedTuple):
    url: str  # for FFmpeg
    shown: str  # with no login, and no query, where tokens go


def rtsp_address(text: str) -> Address | None:
    """None for anything else.

    >>> rtsp_address("rtsp://pi:a/b#c@nas:8554/cam?token=1")
    Address(url='rtsp://pi:a%2Fb%23c@nas:8554/cam?token=1', shown='rtsp://nas:8554/cam')
    """
    if not (found := _RTSP.fullmatch(text.strip())):
        return None
    scheme, rest = found[1].lower(), found[2]
    if not (parts := _BY_THE_STANDARD.fullmatch(rest) or _TO_THE_LAST_AT.fullmatch(rest)):
        raise InputError("that RTSP address can't be read: write it as rtsp://USER:PASSWORD@HOST:PORT/PATH")
    login = "" if parts["login"] is None else quote(parts["login"], ":%", errors="surrogateescape") + "@"
    login = re.sub(r"%(?![0-9a-fA-F]{2})", "%25", login)  # what is escaped already stays so
    place = rest[parts.start("host") :]
    # After a further @, what we took for the host could be part of a password.
    shown = "…" if "@" in place else place.removesuffix(parts["rest"] or "")
    return Address(f"{scheme}://{login}{place}", f"{scheme}://{shown}")


def without_secrets(destination: str) -> str:
    """For a message about something that is not an RTSP address. Other streams keep their key in the path."""
    if not (found := _LOOKS_REMOTE.match(destination)):
        return destination
    return f"{found[1]}://…" if found[1] else "an address of that form"
