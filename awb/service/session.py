"""A camera with its white balance and its video, brought back whenever either fails."""

from __future__ import annotations

import logging
import threading
import time
from collections.abc import Callable, Collection
from contextlib import ExitStack, closing, nullcontext
from typing import TYPE_CHECKING

from awb.calibration.kept import with_kept_tuning
from awb.config import Config
from awb.control.status import State
from awb.live.balance import Balance
from firmware_bridge.cameras.interface import PIXELS, OwnedCamera, Part, Picture
from firmware_bridge.errors import AwbError, CameraError
from firmware_bridge.opening import open_camera
from firmware_bridge.support.command import describe
from firmware_bridge.video.outputs import Output

if TYPE_CHECKING:
    from firmware_bridge.files.images import ReadOptions

_STALL_MARGIN = 1.5  # the status tells of a stall before the camera is reopened for it
FIRST_RETRY_S, LAST_RETRY_S = 0.5, 30.0
_HEALTHY_S = 60.0  # after this long without a fault, the next one is retried quickly again

_log = logging.getLogger("awb")


class Session:
    """Starts at once. One thread calls `check` and `close`; any may call the rest."""

    def __init__(self, config: Config, read_options: ReadOptions | None = None) -> None:
        self.config, self._read_options = config, read_options
        self._lock = threading.Lock()  # over the camera's opening and closing, and its stream
        self._overseeing = threading.Lock()  # so that a deliberate reopening is not taken for a fault
        self._sink: Callable[[bytes], None] | None = None
        self._stream: Output | None = None
        self.viewers = 0  # of the stream
        self._is_open, self._is_closed = True, False
        self._fault = ""  # until frames come again
        self._retry_s, self._retry_at_s = FIRST_RETRY_S, 0.0
        self._silent_starts = 0
        self._cut_short: list[str] = []  # recordings, before the camera was last reopened
        with ExitStack() as undo:
            self.camera = undo.enter_context(closing(self._open()))
            self.balance = undo.enter_context(Balance(self.camera, config, keep_choices=True))
            self._recordings = [self.camera.record(place) for place in config.video.destinations]
            self.camera.start()
            undo.pop_all()

    def close(self) -> None:
        with self._overseeing, self._lock, closing(self.camera):
            self._is_open, self._is_closed = False, True
            self.balance.close()

    @property
    def is_lost(self) -> bool:
        return bool(self._fault)

    @property
    def problems(self) -> list[str]:
        return list(filter(None, [self._fault, *(recording.problem for recording in self._recordings)]))

    @property
    def recordings(self) -> list[str]:
        return [recording.destination for recording in self._recordings if not recording.closed]

    @property
    def cut_short(self) -> list[str]:
        """The files whose recording failed. A server is tried again, so it is never among them."""
        failed = [recording.destination for recording in self._recordings if recording.problem]
        return self._cut_short + [place for place in failed if "://" not in place]

    @property
    def patience_s(self) -> float:
        """It grows while the camera stays silent, in case a tuning file allows very long exposures."""
        return self.balance.pulse.patience_s * 2.0 ** min(self._silent_starts, 4)

    def take_picture(self, parts: Collection[Part] = PIXELS) -> Picture:
        with self._overseeing if not self._fault else nullcontext():
            self._check_open()
        return self.camera.take_picture(self.patience_s, parts)

    def reopen(self) -> None:
        """With the newest of `kept_tunings`. If that fails, `check` goes on trying."""
        with self._overseeing:
            if self._is_closed:
                self._check_open()
            self._shut()
            self._reopen()

    def stream_to(self, sink: Callable[[bytes], None] | None) -> None:
        """Encode JPEGs for `sink`, through any reopening of the camera; or, with None, stop encoding."""
        with self._lock:
            if sink != self._sink:
                if self._stream:
                    self._stream.close()
                self._sink = self._stream = None
                if sink and self._is_open:
                    self._stream = self.camera.stream_jpegs(sink)
                self._sink = sink

    def check(self) -> None:
        """Call several times a second."""
        with self._overseeing:
            self._check()

    def _open(self) -> OwnedCamera:
        settings, options = self.config.camera, self._read_options
        camera, self.kept_tunings = with_kept_tuning(open_camera(settings, options), settings, options)
        return camera

    def _check_open(self) -> None:
        if not self._is_open:
            raise CameraError(self._fault or "the service is stopping: start it again")

    def _check(self) -> None:
        now_s, state, pulse = time.monotonic(), self.balance.status.state, self.balance.pulse
        if not self._is_open or state is State.STOPPED:
            if now_s >= self._retry_at_s:
                self._back_off()
                self._revive()
        elif not pulse.has_frames:
            if pulse.silent_s > self.patience_s:
                self._silent_starts += 1
                self._lose("the camera sends no frames: check its cable; still trying")
        elif pulse.has_stalled(_STALL_MARGIN):
            self._lose("the camera stopped sending frames: check its cable; reopening it")
        elif state is State.STALLED and self.config.camera.streamer:
            self._report(self.balance.status.reason)
        else:
            if self._fault:
                _log.warning("the camera is back")
            self._fault, self._silent_starts = "", 0
            if now_s > self._retry_at_s + _HEALTHY_S:
                self._retry_s = FIRST_RETRY_S

    def _back_off(self) -> None:
        self._retry_at_s = max(self._retry_at_s, time.monotonic() + self._retry_s)
        self._retry_s = min(2 * self._retry_s, LAST_RETRY_S)

    def _lose(self, fault: str) -> None:
        self._report(fault)
        self._shut()

    def _shut(self) -> None:
        with self._lock:
            self._is_open, self._stream = False, None
            self.camera.close()

    def _revive(self) -> None:
        try:
            if not self._is_open:
                self._reopen()
            else:
                self.balance.restart()
        except (AwbError, OSError) as error:
            self._report(describe(error))

    def _reopen(self) -> None:
        camera = self._open()
        with self._lock, ExitStack() as undo:
            undo.callback(camera.close)
            # When one of two cameras goes, the other takes over its number.
            if camera.identity != self.camera.identity:
                raise CameraError(f"the {self.camera.identity.model} is gone: check its cable; still trying")
            self.balance.move_to(camera)
            camera.start()
            undo.pop_all()
            self._cut_short = self.cut_short
            self.camera, self._is_open, self._recordings = camera, True, []
            if self._sink:
                self._stream = camera.stream_jpegs(self._sink)
        self._recordings = [camera.record(place) for place in self.config.video.destinations]

    def _report(self, fault: str) -> None:
        """One line in the log for each outage, however long it lasts."""
        if not self._fault:
            _log.warning("%s", fault)
        self._fault = fault
