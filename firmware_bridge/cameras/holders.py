"""Which program has a camera now, and how to balance it without taking it away."""

from __future__ import annotations

import os
import re
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

DEVICES = Path("/dev")

# A word in its command line, to its name and the usual port of its interface.
_STREAMERS = {
    "camera-streamer": ("camera-streamer", 8080),
    "spyglass": ("spyglass", 8080),
    "mtxrpicam": ("mediamtx", 9997),
    "motion": ("motion", 8080),
}


class Holder(NamedTuple):
    process: int
    name: str
    words: list[str]  # of its command line, which may hold a password
    service: str | None

    def cure(self, sensor: str = "SENSOR") -> str:
        stop = f"run sudo systemctl stop {self.service}" if self.service else "close it"
        programs = {part for word in self.words[:3] for part in word.split("/")}
        if known := next((_STREAMERS[word] for word in _STREAMERS if word in programs), None):
            given = re.search(r" (?:--http-port|--port|-p)[= ](\d+)", " ".join(self.words))
            address = f"http://127.0.0.1:{given[1] if given and known[0] != 'motion' else known[1]}"
            command = f"awb run --camera {address} --streamer {known[0]} --sensor {sensor}"
            return f"balance it there with {command}; or {stop}"
        is_python = self.words[0].rpartition("/")[2].startswith("python") and "awb" not in programs
        return f"start it with awb exec in place of python; or {stop}" if is_python else stop

    def __str__(self) -> str:
        return f"{self.name} (process {self.process})"


def media_devices() -> list[Path]:
    return sorted(DEVICES.glob("media[0-9]*"))


def holders() -> list[Holder]:
    """libcamera locks the media devices of a camera in use; programs that only list cameras do not.

    Unlike other users' open files, their locks are there for all to see.
    """
    stats = [device.stat() for device in media_devices()]
    files = {f"{os.major(s.st_dev):02x}:{os.minor(s.st_dev):02x}:{s.st_ino}" for s in stats}
    locks = [line.split() for line in Path("/proc/locks").read_text().splitlines()] if files else []
    found = []
    for number in sorted({lock[4] for lock in locks if lock[5] in files}):
        with suppress(OSError):  # it has gone, or a sandbox hides it
            name, words, group = (
                Path("/proc", number, f).read_text(errors="replace") for f in ("comm", "cmdline", "cgroup")
            )
            service = re.search(r"/system\.slice/(?:.*/)?(.+)\.service$", group, re.M)
            found.append(
                Holder(int(number), name.strip(), words.split("\0"), service[1] if service else None)
            )
    return found
