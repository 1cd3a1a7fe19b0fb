"""All that `awb run` runs, started and stopped in order."""

from __future__ import annotations

import time
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from awb.config import Config
from awb.control.status import State, Status
from awb.service.history import History
from awb.service.registry import Claim
from awb.service.session import Session
from awb.service.systemd import Systemd
from awb.service.timelapse import Timelapse
from awb.service.web.listening import Listening
from awb.service.web.server import Server

if TYPE_CHECKING:
    from firmware_bridge.files.images import ReadOptions


class Service:
    """Starts at once. Call `tick` several times a second until `close`."""

    def __init__(self, config: Config, read_options: ReadOptions | None = None) -> None:
        self._systemd = Systemd()
        self.history = History()
        self.timelapse: Timelapse | None = None
        with ExitStack() as parts:
            claim = parts.enter_context(closing(Claim(config.camera.source)))
            listening = parts.enter_context(closing(Listening(config.web, config.camera.source)))
            self.entry = claim.publish(listening.url, listening.page_url)
            self.session = parts.enter_context(closing(Session(config, read_options)))
            if config.timelapse:
                self.timelapse = Timelapse(self.session, config.timelapse, claim.name)
                parts.callback(self.timelapse.close)
            parts.enter_context(closing(Server(self, listening.sockets)))
            self._parts = parts.pop_all()
        self._systemd.notify("READY=1")

    def close(self) -> None:
        self._systemd.notify("STOPPING=1")
        self._parts.close()

    def tick(self) -> Status:
        """If a camera's driver hangs this call, systemd's watchdog restarts the service."""
        self.session.check()
        status = self.session.balance.status
        if status.state not in (State.STARTING, State.STALLED):
            self.history.note(status, time.monotonic())
        self._systemd.keep_alive(next(iter(self.problems), f"{status.state}: {status.reason}"))
        return status

    @property
    def problems(self) -> list[str]:
        """What is wrong with the camera and its outputs, each with its cure."""
        album = self.timelapse and self.timelapse.album
        return self.session.problems + ([album.problem] if album and album.problem else [])

    def describe(self) -> dict[str, object]:
        """What its owner may know of it, paths included."""
        timelapse = self.timelapse and {
            "folder": self.timelapse.settings.folder,
            "saved": self.timelapse.album.saved,
            "waiting": len(self.timelapse.album.waiting),
            "skipped": self.timelapse.album.skipped,
        }
        return {"problems": self.problems, "recordings": self.session.recordings, "timelapse": timelapse}
