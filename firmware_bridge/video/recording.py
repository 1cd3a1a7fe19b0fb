"""H.264 on its way to a file that is never overwritten, or to an RTSP server that may come and go."""

from __future__ import annotations

import itertools
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, NamedTuple, Protocol

from firmware_bridge.errors import InputError, require_extra
from firmware_bridge.support.addresses import Address, without_secrets
from firmware_bridge.support.storage import expanded
from firmware_bridge.video.outputs import Output
from firmware_bridge.video.rtsp import Publisher

RETRY_S = 5.0

# Each is written as it goes, so that it plays to within a second of a crash.
_FILE_FORMATS: dict[str, tuple[str, dict[str, str]]] = {
    ".mp4": (
        "mp4",
        {
            "movflags": "frag_keyframe+empty_moov+default_base_moof",
            "frag_duration": "500000",
            "flush_packets": "1",
        },
    ),
    ".mkv": ("matroska", {"cluster_time_limit": "500", "flush_packets": "1"}),
    ".ts": ("mpegts", {"flush_packets": "1"}),
    ".h264": ("h264", {"flush_packets": "1"}),
}


class Target(NamedTuple):
    """A destination in FFmpeg's terms."""

    url: str | IO[bytes]
    format: str
    options: Mapping[str, str]


class Writer(Protocol):
    def write(self, frame: Any, keyframe: bool, timestamp_us: int) -> None: ...

    def close(self) -> None: ...


class Recording(Output):
    """After a failure, a server is tried again. A file is left as it is, playable up to that point."""

    def __init__(self, destination: str, open_writer: Callable[[Target], Writer], queue_frames: int) -> None:
        require_extra("video", "av")
        self._path: Path | None = None
        if destination.strip().lower().startswith(("rtsp://", "rtsps://")):
            address = Address.parse(destination)
            self._address, destination = address.url, str(address)
        elif "://" not in destination and Path(destination).suffix.lower() in _FILE_FORMATS:
            self._path = _claim_name(expanded(destination))
            destination = str(self._path)
        else:
            raise InputError(
                f"can't record to {without_secrets(destination)}: give an rtsp:// address, "
                f"or a file that ends in {', '.join(_FILE_FORMATS)}"
            )
        self._publisher: Publisher | None = None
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
                self._writer, self._start_us = self._open_writer(self._open_target()), timestamp_us
            self._writer.write(data, keyframe, timestamp_us - self._start_us)
        except Exception as error:  # PyAV's errors share no built-in base but this
            cause = self._close_writer() or getattr(error, "strerror", None) or error
            self._retry_at = float("inf") if self._path or self.closed else time.monotonic() + RETRY_S
            cure = "free some space, then record again" if self._path else "check the server; still trying"
            self._report(f"can't record to {self.destination} ({cause}): {cure}")
        else:
            self._expected = number + 1
            if self._publisher and self._publisher.connected:
                self._report("")

    def _open_target(self) -> Target:
        if self._path:
            return Target(f"file:{self._path}", *_FILE_FORMATS[self._path.suffix.lower()])
        self._publisher = Publisher(self._address)
        return Target(self._publisher.pipe, *_FILE_FORMATS[".ts"])

    def _finish(self) -> None:
        self._close_writer()
        with suppress(OSError):
            if self._path and self._path.stat().st_size == 0:
                self._path.unlink()

    def _close_writer(self) -> str:
        """Returns the server's complaint, if there was one."""
        writer, publisher, self._writer, self._publisher = self._writer, self._publisher, None, None
        if writer:
            with suppress(Exception):  # a writer that has failed may fail again
                writer.close()
        return publisher.close() if publisher else ""


def _claim_name(path: Path) -> Path:
    """Create `path`, or else the first of name-1, name-2 and so on that is free."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for number in itertools.count():
        free = path.with_stem(f"{path.stem}-{number}") if number else path
        with suppress(FileExistsError):
            free.touch(exist_ok=False)
            break
    return free
