"""Whole files: read within a limit of size, written so that they survive a power cut."""

import errno
import os
import secrets
import stat
from contextlib import suppress
from pathlib import Path

from firmware_bridge.errors import InputError


def expanded(name: str) -> Path:
    """A path as a user wrote it. As in a shell, a ~ before a name that is no user's stays."""
    if "\0" in name:
        raise InputError(f"{name!r} can't be a path: remove its null character")
    return Path(os.path.expanduser(name))  # noqa: PTH111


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


def write_atomically(path: Path, data: bytes, *, mode: int | None = None) -> None:
    """Give `path` new contents, so that a reader sees the old or the new, never a mixture.

    Makes the folder if need be. As with any other program's output, a link is followed, and a file keeps its
    permissions and owner. With a `mode`, to which the umask applies, the file is instead made afresh in that
    very place: that is for our own files, in folders that others can write to.
    """
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        old = path.stat() if mode is None and path.exists() else None
        if old and not stat.S_ISREG(old.st_mode):
            path.write_bytes(data)  # a pipe or a device
        elif old and not os.access(path, os.W_OK):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        elif mode is None:
            _replace(Path(os.path.realpath(path)), data, 0o600 if old else 0o666, old)
        else:
            _replace(path, data, mode, None)
    except OSError as error:
        raise OSError(error.errno, error.strerror, str(path)) from error


def _replace(path: Path, data: bytes, mode: int, like: os.stat_result | None) -> None:
    draft = path.with_name(f".{path.name[:50]}.{secrets.token_hex(4)}.part")
    try:
        with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(data)
            file.flush()
            if like:
                # Only root may give a file away, and some disks have neither owners nor permissions.
                for owner in ((-1, like.st_gid), (like.st_uid, -1)):
                    with suppress(OSError):
                        os.fchown(file.fileno(), *owner)
                with suppress(OSError):
                    os.fchmod(file.fileno(), stat.S_IMODE(like.st_mode))
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        if draft.exists():
            draft.unlink()
