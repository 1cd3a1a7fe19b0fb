"""Whole files: read within a limit of size, written so that they survive a power cut."""

import os
import secrets
from pathlib import Path

from firmware_bridge.errors import InputError


def check_size(path: Path, max_bytes: int, what: str) -> None:
    """Refuse a file that is missing, empty or too large. `what` names its kind, such as "model"."""
    if not path.is_file():
        raise InputError(f"{path} is not a file: check the path of the {what}")
    size = path.stat().st_size
    if size == 0:
        raise InputError(f"{path} is empty: save or copy the {what} again")
    if size > max_bytes:
        raise InputError(f"{path} is over the limit of {max_bytes / 2**20:g} MiB: is it the right {what}?")


def read_limited(path: Path, max_bytes: int, what: str) -> bytes:
    check_size(path, max_bytes, what)
    return path.read_bytes()


def write_atomically(path: Path, data: bytes, *, mode: int = 0o666) -> None:
    """Replace `path` with `data`, so that a reader sees the old contents or the new, never a mixture.

    Makes the folder if need be. The umask applies to `mode`.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{secrets.token_hex(4)}.part")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error
    finally:
        if draft.exists():
            draft.unlink()
