"""Which services are running, and how to reach them. Each holds a lock, beside a record of its address and token."""

from __future__ import annotations

import hashlib
import itertools
import logging
import secrets
import stat
from contextlib import suppress
from pathlib import Path

import msgspec
from filelock import BaseFileLock, FileLock, Timeout

from awb.config import camera_key
from awb.stored.folders import state_folder
from firmware_bridge.errors import CameraError, InputError
from firmware_bridge.support.command import describe
from firmware_bridge.support.storage import read_limited, write_atomically

_MAX_ENTRY_BYTES = 1 << 16
_GLANCE_S = 0.02  # longer than anybody who is only looking holds a lock


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = 1
    name: str  # such as "camera0"; fit for a file's name
    source: str  # as camera_key spells it
    url: str  # for programs on this machine
    page_url: str  # for people, who may be on another
    token: str
    config: str | None = None  # the path of its configuration file

    @property
    def login_link(self) -> str:
        """Browsers never send the part after #, so the token reaches no proxy's log."""
        return f"{self.page_url}#token={self.token}"


class Claim:
    """One service's place in the registry. A real camera has one place; a simulator or replay has any number.

    A full or read-only disk hides the service from the command line, but never stops it.
    """

    def __init__(self, source: str | int) -> None:
        self._source = camera_key(source)
        self._lock: BaseFileLock | None = None
        for copy in itertools.count(1):
            self.name = _name(self._source) + (f"-{copy}" if copy > 1 else "")
            self._path = _folder() / f"{self.name}.json"
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                self._lock = _locked(self._path, 5 * _GLANCE_S)
            except Timeout:
                if not (self._source.isdecimal() or "://" in self._source):
                    continue
                raise CameraError(
                    f"camera {self._source} is busy, since awb run already has it: see awb status"
                ) from None
            except OSError as error:
                _report(error)
            break

    def publish(self, url: str, page_url: str, config: str | None = None) -> Entry:
        """The token outlasts a restart, so that browsers stay logged in."""
        before = read_entry(self._path)
        token = before.token if before and before.token else secrets.token_urlsafe(24)
        entry = Entry(
            name=self.name, source=self._source, url=url, page_url=page_url, token=token, config=config
        )
        if entry != before and self._lock:
            try:
                write_atomically(self._path, msgspec.json.encode(entry) + b"\n", mode=_mode())
            except OSError as error:
                _report(error)
                with suppress(OSError):
                    self._path.unlink()  # its address may be another program's by now
        return entry

    def close(self) -> None:
        if self._lock:
            self._lock.release()


def running() -> list[Entry]:
    entries = [read_entry(path) for path in _folder().glob("*.json") if _is_held(path)]
    return sorted(filter(None, entries), key=lambda entry: entry.name)


def holder(source: str | int) -> Entry | None:
    """The service that has this camera, if one does."""
    return next((entry for entry in running() if entry.source == camera_key(source)), None)


def read_entry(path: Path) -> Entry | None:
    """None if it is missing or damaged: the next service to start writes it anew."""
    try:
        return msgspec.json.decode(read_limited(path, _MAX_ENTRY_BYTES, "service record"), type=Entry)
    except (InputError, OSError, msgspec.DecodeError, UnicodeDecodeError):
        return None


def _is_held(path: Path) -> bool:
    try:
        _locked(path, _GLANCE_S).release()
    except OSError as error:
        return isinstance(error, Timeout)
    return False


def _locked(path: Path, timeout_s: float) -> BaseFileLock:
    lock = FileLock(path.with_suffix(".lock"), mode=_mode(), thread_local=False)
    lock.acquire(timeout_s, poll_interval=_GLANCE_S / 4)
    return lock


def _name(source: str) -> str:
    if source.isdecimal():
        return f"camera{source}"
    kind = "streamer" if "://" in source else "replay"
    return source if source == "sim" else f"{kind}-{hashlib.sha256(source.encode()).hexdigest()[:8]}"


def _folder() -> Path:
    return state_folder() / "services"


def _mode() -> int:
    """The token is its owner's alone, unless the state folder was set up for a group to share."""
    return 0o660 if state_folder().stat().st_mode & stat.S_ISGID else 0o600


def _report(error: OSError) -> None:
    logging.getLogger("awb").warning("other awb commands will not find this service: %s", describe(error))
