"""All that `awb run` runs, started and stopped in order."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from awb.config import Config
from awb.control.status import State, Status
from awb.service.commands import Commands
from awb.service.registry import Claim
from awb.service.session import Session
from awb.service.systemd import Systemd
from awb.service.timelapse import Timelapse
from awb.service.web.listening import Listening
from awb.service.web.server import Server

if TYPE_CHECKING:
    from firmware_bridge.files.images import ReadOptions

_TICK_S = 0.1  # the longest between two looks at the camera, and the shortest between two statuses
_EAGER_S = 1.0  # for this long after the start, every status is passed on


class Service:
    """Starts at once. Follow `statuses`, which also watches over the camera, until `close`."""

    def __init__(self, config: Config, read_options: ReadOptions | None = None) -> None:
        self._systemd = Systemd()
        self.timelapse: Timelapse | None = None
        self._hearers: list[Callable[[Status], None]] = []
        with ExitStack() as parts:
            claim = parts.enter_context(closing(Claim(config.camera.source)))
            listening = parts.enter_context(closing(Listening(config.web, config.camera.source)))
            self.entry = claim.publish(listening.url, listening.page_url, config.path)
            self.session = parts.enter_context(closing(Session(config, read_options)))
            if config.timelapse:
                self.timelapse = Timelapse(self.session, config.timelapse, claim.name)
                parts.callback(self.timelapse.close)
            self.commands = Commands(self.session, self.entry, self.timelapse)
            if config.mqtt:
                from awb.service.mqtt.bridge import Bridge

                self._hearers.append(parts.enter_context(closing(Bridge(config.mqtt, self.commands))).note)
            parts.enter_context(closing(Server(self.commands, listening.sockets)))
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
            self.commands.history.note(status, time.monotonic())
        for hear in self._hearers:
            hear(status)
        self._systemd.keep_alive(next(iter(self.commands.problems), f"{status.state}: {status.reason}"))
        return status

    def statuses(self, is_over: Callable[[], object]) -> Iterator[Status]:
        """Each change of status, until `is_over` or the end of a replay."""
        stream, eager_until_s = self.session.balance.statuses, time.monotonic() + _EAGER_S
        while not (is_over() or self.session.camera.finished):
            yield (last := self.tick())
            if stream.wait_for(last.__ne__, _TICK_S) != last and time.monotonic() > eager_until_s:
                time.sleep(_TICK_S)
        if self.session.camera.finished:
            time.sleep(_TICK_S)  # for the last frame to be judged
        yield self.tick()
