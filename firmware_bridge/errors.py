"""Errors for users. Each message is one line that names the cause and the cure."""

import errno
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec


class AwbError(Exception):
    """Something that the user can put right; commands print it without a traceback."""


class InputError(AwbError, ValueError):
    """A file, setting or argument can't be used."""


class CameraError(AwbError, RuntimeError):
    """A camera is missing, busy, stalled or of a kind that has no white balance."""


@contextmanager
def within_memory(what: str) -> Iterator[None]:
    """A picture that this machine can't hold is one bad input, and no reason to lose the others."""
    try:
        yield
    except (MemoryError, OSError) as error:
        if isinstance(error, OSError) and error.errno != errno.ENOMEM:
            raise
        raise InputError(
            f"{what} does not fit in the free memory: use a smaller copy, or work on one file at a time"
        ) from None


def require_extra(extra: str, *modules: str) -> None:
    """Say which extra to install unless all of `modules` are there. Imports nothing."""
    for module in modules:
        if find_spec(module) is None:
            raise AwbError(f"{module} is not installed: in the pi-awb folder, run pip install '.[{extra}]'")
