"""Small versioned JSON files."""

from __future__ import annotations

import logging
from pathlib import Path
from typing import TypeVar

import msgspec

from awb.validation import plain_value
from firmware_bridge.errors import InputError
from firmware_bridge.support.storage import read_limited, write_atomically

MAX_RECORD_BYTES = 1 << 20


class Record(msgspec.Struct, frozen=True, kw_only=True):
    """Each kind states the version that it writes, as this field's default."""

    format_version: int


R = TypeVar("R", bound=Record)


def read_record(path: Path, kind: type[R], what: str, max_bytes: int = MAX_RECORD_BYTES) -> R:
    data = read_limited(path, max_bytes, what)
    try:
        (newest,) = (
            field.default for field in msgspec.structs.fields(kind) if field.name == "format_version"
        )
        if msgspec.json.decode(data, type=Record).format_version > newest:
            raise InputError(f"{path} was saved by a later pi-awb: upgrade to use it")
        return msgspec.json.decode(data, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"{path} is a damaged {what} ({error}): restore or delete it") from error


def write_record(path: Path, record: Record) -> None:
    text = msgspec.json.format(msgspec.json.encode(record, enc_hook=plain_value))
    write_atomically(path, text + b"\n", mode=0o666)


class LogOnce:
    """Logs each trouble once, however often it comes back: a Pi's log is on its SD card."""

    def __init__(self) -> None:
        self._logged: dict[str, None] = {}

    def __call__(self, message: str) -> None:
        if message not in self._logged and len(self._logged) < 100:
            self._logged[message] = None
            logging.getLogger("awb").warning("%s", message)
