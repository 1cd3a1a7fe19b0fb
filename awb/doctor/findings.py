"""What one check found."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Literal, NamedTuple

from firmware_bridge.errors import AwbError
from firmware_bridge.support.command import describe


class Finding(NamedTuple):
    check: str
    verdict: Literal["ok", "warning", "failed"]
    message: str  # unless all is well: the cause, and the cure


def guarded(check: str, findings: Iterable[Finding]) -> Iterator[Finding]:
    """An error becomes the last finding of its check, so that the report goes on."""
    try:
        yield from findings
    except (AwbError, OSError) as error:
        yield Finding(check, "failed", describe(error))
    except Exception as error:
        yield Finding(check, "failed", f"{error!r}: this is a fault in pi-awb, so please report it")
