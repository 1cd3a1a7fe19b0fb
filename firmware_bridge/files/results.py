"""A folder of balanced pictures, in which no source's result ever replaces another's."""

from __future__ import annotations

import hashlib
import itertools
import os
import threading
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.frames.rendering import encode_picture
from firmware_bridge.support.storage import write_atomically

_HEADER_BYTES = 1 << 20  # a JPEG's comment follows its EXIF and colour profile


class ResultFolder:
    """A picture's comment marks the file that it was made from, and only that file's next result replaces it."""

    def __init__(self, folder: Path, sources: Iterable[Path]) -> None:
        """Names are handed out in the order of `sources`, so that they don't depend on which is done first."""
        self._folder, self._taken, self._lock = folder, set[str](), threading.Lock()
        self._names = {source: self._choose(source) for source in dict.fromkeys(sources)}

    def save(self, source: Path, pixels: NDArray[np.uint8], exif: bytes, colour_profile: bytes) -> Path:
        mark = _mark(source)
        data = encode_picture(pixels, ".jpg", comment=mark, exif=exif, icc_profile=colour_profile)
        with self._lock:
            if not _is_free_for(self._names[source], mark):  # another run has taken it since
                self._names[source] = self._choose(source)
        write_atomically(self._names[source], data)
        return self._names[source]

    def _choose(self, source: Path) -> Path:
        """Never the name of the camera's own JPEG."""
        mark = _mark(source)
        endings = itertools.chain([""], (f"-{number}" for number in itertools.count(2)))
        paths = (self._folder / f"{source.stem}-balanced{ending}.jpg" for ending in endings)
        path = next(p for p in paths if p.name.lower() not in self._taken and _is_free_for(p, mark))
        self._taken.add(path.name.lower())  # some disks ignore case
        return path


def _mark(source: Path) -> bytes:
    """A new shot under an old name is another source. The digest keeps the path out of a shared picture."""
    facts: list[object] = [os.path.realpath(source)]
    with suppress(OSError):
        facts += [(found := source.stat()).st_size, found.st_mtime_ns]
    return b"pi-awb source " + hashlib.sha256(ascii(facts).encode()).hexdigest()[:32].encode()


def _is_free_for(path: Path, mark: bytes) -> bool:
    if not os.path.lexists(path):
        return True
    if not os.path.isfile(path) or not os.access(path, os.R_OK):  # noqa: PTH113
        return False
    with path.open("rb") as file:
        return mark in file.read(_HEADER_BYTES)
