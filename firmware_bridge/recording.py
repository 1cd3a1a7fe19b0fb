"""H.264 on its way to a file that is never overwritten, or to an RTSP server that may come and go."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple, Protocol
from urllib.parse import urlsplit

from firmware_bridge.errors import InputError, require_extra
from firmware_bridge.video import Output

RETRY_S = 2.0

# A fragmented MP4 plays up to its last key frame even if the power is cut.
_FILE_FORMATS: dict[str, tuple[str, dict[str, str]]] = {
    ".mp4": ("mp4", {"movflags": "frag_keyframe+empty_moov+default_base_moof", "flush_packets": "1"}),
    ".mkv": ("matroska", {}),
    ".ts": ("mpegts", {}),
    ".h264": ("h264", {}),
}
_RTSP_OPTIONS = {"rtsp_transport": "tcp", "timeout": "5000000"}


class Target(NamedTuple):
    """A destination in FFmpeg's terms."""

    url: str
    format: str
    options: Mapping[str, str]


class Writer(Protocol):
    def write(self, frame: Any, keyframe: bool, timestamp_us: int) -> None: ...

    def close(self) -> None: ...


class Recording(Output):
    """After a failure, a server is tried again. A file is left as it is, playable up to that point."""

    def __init__(self, destination: str, open_writer: Callable[[Target], Writer], queue_frames: int) -> None:
        require_extra("video", "av")
        self._path = None
        if destination.lower().startswith(("rtsp://", "rtsps://")):
            scheme, place, path, *_ = urlsplit(destination)
            self._target = Target(scheme + destination[len(scheme) :], "rtsp", _RTSP_OPTIONS)
            destination = f"{scheme}://{place.rpartition('@')[2]}{path}"
        else:
            path_ = Path(destination).expanduser()
            if "://" in destination or path_.suffix.lower() not in _FILE_FORMATS:
                raise InputError(
                    f"can't record to {destination}: give an rtsp:// address, "
                    f"or a file that ends in {', '.join(_FILE_FORMATS)}"
                )
            self._path = _claim_name(path_)
            self._target = Target(f"file:{self._path.resolve()}", *_FILE_FORMATS[path_.suffix.lower()])
            destination = str(self._path)
        self._open_writer = open_writer
        self._writer: Writer | None = None
        self._retry_at, self._start_us = 0.0, 0
        self._numbers, self._expected = itertools.count(), -1
        super().__init__(destination, queue_frames)

    def write(self, frame: object, keyframe: bool, timestamp_us: int) -> None:
        self.put((next(self._numbers), frame, keyframe, timestamp_us))

    def _handle(self, frame: Any) -> None:
        number, data, keyframe, timestamp_us = frame
        # Frames can't be decoded without those before them, back to a key frame.
        if not (keyframe or number == self._expected) or time.monotonic() < self._retry_at:
            return
        try:
            if self._writer is None:
                self._writer, self._start_us = self._open_writer(self._target), timestamp_us
            self._writer.write(data, keyframe, timestamp_us - self._start_us)
        except Exception as error:  # PyAV's errors share no built-in base but this
            self._close_writer()
            self._retry_at = float("inf") if self._path or self.closed else time.monotonic() + RETRY_S
            cause = getattr(error, "strerror", None) or type(error).__name__  # its text holds the password
            cure = "free some space, then record again" if self._path else "check the server; still trying"
            self._report(f"can't record to {self.destination} ({cause}): {cure}")
        else:
            self._expected = number + 1
            self._report("")

    def _finish(self) -> None:
        self._close_writer()
        with suppress(OSError):
            if self._path and self._path.stat().st_size == 0:
                self._path.unlink()

    def _close_writer(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            with suppress(Exception):  # a writer that has failed may fail again
                writer.close()


def _claim_name(path: Path) -> Path:
    """Create `path`, or else the first of name-1, name-2 and so on that is free."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for number in itertools.count():
        free = path.with_stem(f"{path.stem}-{number}") if number else path
        with suppress(FileExistsError):
            free.touch(exist_ok=False)
            break
    return free
