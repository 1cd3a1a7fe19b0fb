"""A picture at each interval, and a table of the gains that each one got."""

from __future__ import annotations

import errno
import logging
import math
import os
import re
import threading
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from awb.config import TimelapseSettings
from awb.live.waiting import wait_until_ready
from awb.service.session import Session
from awb.stored.records import LogOnce
from firmware_bridge.cameras.stills import check_available, parts_for, still_bytes
from firmware_bridge.errors import AwbError, CameraError
from firmware_bridge.support.storage import expanded, write_atomically

MAX_WAITING_BYTES = 16 << 20
MAX_WAITING_ROWS = 20_000
COLUMNS = "file,time,red_gain,blue_gain,temperature_k,tint,confidence,state"
_RETRY_S = 1.0

T = TypeVar("T")

_log = logging.getLogger("awb")


@dataclass
class TakenPicture:
    taken: datetime
    data: bytes
    row: str  # from the third column on
    dng: bytes = b""  # to go beside it


class Album:
    """One camera's pictures in a folder. They are numbered, since a Pi's clock can jump back.

    Whatever the disk refuses waits in memory, in order, until it is taken. No picture waits for its row.
    """

    def __init__(self, folder: Path, camera: str, suffix: str) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder, self._camera, self._suffix = folder, camera, suffix
        self._table = folder / f"{camera}_gains.csv"
        pattern = re.compile(rf"{re.escape(camera)}_(\d+)_")
        self._number = max(
            (int(found[1]) for path in folder.iterdir() if (found := pattern.match(path.name))), default=0
        )
        self.waiting: deque[TakenPicture] = deque()
        self._rows: deque[str] = deque()
        self.saved = self.skipped = self._skipped_rows = 0
        self.problem = ""

    def add(self, shot: TakenPicture) -> None:
        self.flush()
        if sum(len(waiting.data) + len(waiting.dng) for waiting in self.waiting) < MAX_WAITING_BYTES:
            self.waiting.append(shot)
        else:
            self.skipped += 1
        self.flush()

    def flush(self) -> None:
        on_pictures = _drain(self.waiting, self._save, f"its pictures to {self._folder}")
        on_rows = _drain(self._rows, self._append, f"its table {self._table}")
        problem = on_pictures or (on_rows and f"{on_rows}, and the pictures are being saved")
        if problem and problem != self.problem:
            _log.warning("%s", problem)
        elif self.problem and not problem:
            _log.warning("the timelapse is writing again; pictures skipped so far: %d", self.skipped)
        self.problem = problem

    @property
    def losses(self) -> str:
        """What would be missing if it ended now; or nothing."""
        counts = {
            "pictures": self.skipped + len(self.waiting),
            f"rows of {self._table.name}": self._skipped_rows + len(self._rows),
        }
        return " and ".join(f"{count} {what}" for what, count in counts.items() if count)

    def _save(self, shot: TakenPicture) -> None:
        def named(number: int) -> Path:
            return self._folder / f"{self._camera}_{number:06d}_{shot.taken:%Y%m%d-%H%M%S}{self._suffix}"

        while os.path.lexists(path := named(self._number + 1)) or os.path.lexists(path.with_suffix(".dng")):
            self._number += 1
        write_atomically(path, shot.data)
        try:
            if shot.dng:
                write_atomically(path.with_suffix(".dng"), shot.dng)
        except OSError:
            path.unlink()  # the pair waits together
            raise
        self._number, self.saved = self._number + 1, self.saved + 1
        if len(self._rows) < MAX_WAITING_ROWS:
            self._rows.append(f"{path.name},{shot.taken.isoformat(timespec='milliseconds')},{shot.row}\n")
        else:
            self._skipped_rows += 1

    def _append(self, row: str) -> None:
        """All of the row or none of it, and on a line of its own even after a power cut."""
        with self._table.open("a+b", buffering=0) as table:
            size = table.seek(0, os.SEEK_END)
            table.seek(max(size - 1, 0))
            lead = {b"": f"{COLUMNS}\n", b"\n": ""}.get(table.read(1), "\n")
            rest = (lead + row).encode()
            try:
                while rest:
                    rest = rest[table.write(rest) :]
            except OSError:
                table.truncate(size)
                raise


def _drain(queue: deque[T], write: Callable[[T], None], what: str) -> str:
    """Write from the front for as long as that works. Returns what stopped it, with the cure."""
    try:
        while queue:
            write(queue[0])
            queue.popleft()
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        cure = (
            "check the disk" if error.errno in (errno.EIO, errno.EROFS) else "check its path and permissions"
        )
        cure = "free some space" if is_full else cure
        return f"the timelapse can't write {what} ({error.strerror}): {cure}; still trying"
    return ""


class Timelapse:
    """Starts at once, on a thread of its own."""

    def __init__(self, session: Session, settings: TimelapseSettings, camera: str) -> None:
        check_available(settings.suffixes, session.config.camera.streamer)
        self._session, self.settings = session, settings
        self.album = Album(expanded(settings.folder), camera, f".{settings.format}")
        self._closed, self._saving = threading.Event(), threading.Lock()
        self._warn = LogOnce()
        threading.Thread(target=self._run, name="awb-timelapse", daemon=True).start()

    def close(self) -> None:
        """Finishes a picture that is being saved, but does not wait for one that is being exposed."""
        self._closed.set()
        with self._saving:
            self.album.flush()

    def check_nothing_lost(self) -> None:
        """Call once it is closed."""
        if losses := self.album.losses:
            raise AwbError(
                f"the timelapse lost {losses}: see that {self.settings.folder} has room and can be written"
            )

    def _run(self) -> None:
        interval_s, due_s = self.settings.interval_s, None
        while not self._closed.is_set():
            if due_s is None or not self._session.camera.exposure_settled:
                wait_until_ready(
                    self._session.camera, self._session.balance.statuses, self._session.balance.pulse.settle_s
                )
            due_s = due_s or time.monotonic()
            try:
                self._shoot()
            except Exception as error:  # a month's pictures must not end with one frame
                if not isinstance(error, CameraError):  # the session reports those, and reopens the camera
                    self._warn(f"the timelapse could not take a picture ({error!r}); still trying")
                self._closed.wait(_RETRY_S)
                continue
            due_s += interval_s * (math.floor((time.monotonic() - due_s) / interval_s) + 1)
            while (left_s := due_s - time.monotonic()) > 0 and not self._closed.wait(
                min(left_s, 5 * _RETRY_S)
            ):
                with self._saving:
                    self.album.flush()

    def _shoot(self) -> None:
        picture = self._session.take_picture(parts_for(self.settings.suffixes))
        taken, balance = datetime.now().astimezone(), self._session.balance
        status = balance.status
        red, blue = gains = picture.gains or status.gains
        kelvin, tint = balance.sensor.temperature_and_tint(gains.illuminant)
        light = "," if kelvin is None else f"{kelvin:.0f},{tint:.4f}"
        row = f"{red:.4f},{blue:.4f},{light},{status.estimate.confidence:.2f},{status.state}"
        data, *dng = (
            still_bytes(picture, self._session.camera.sensor, each) for each in self.settings.suffixes
        )
        with self._saving:
            if not self._closed.is_set():
                self.album.add(TakenPicture(taken, data, row, *dng))
